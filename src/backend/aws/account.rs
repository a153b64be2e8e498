//! Requests to AWS, as one identity in one region.

use super::endpoints::{Endpoints, Service, is_label};
use super::identity::{Identity, named_profile};
use super::profiles::{Profiles, Section};
use super::session::Session;
use super::signer::Signer;
use crate::backend::Settings;
use crate::backend::cloud::{Expiring, Renewed, context};
use crate::backend::tls::{Checks, Pem};
use crate::backend::web::{Request, Response, Web, WebOptions};
use crate::diag::Diagnostic;
use crate::state::StoreError;
use http::Method;
use reqsign_aws_v4::Credential;

/// These turn off checks that OpenTofu makes before its first request, and that we leave to that request.
const MOOT: [&str; 3] =
    ["skip_credentials_validation", "skip_region_validation", "skip_requesting_account_id"];

pub(in crate::backend) struct Account {
    session: Session,
    region: String,
    allowed_ids: Vec<String>,
    forbidden_ids: Vec<String>,
    credential: Renewed<Credential>,
}

impl Account {
    /// Reads the shared files.
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        for name in MOOT {
            settings.flag(name, &[])?;
        }
        let profiles = Profiles::load(settings)?;
        let given_profile = settings.string("profile", &[])?;
        let name = given_profile.as_deref().or(named_profile(settings.surroundings));
        let profile =
            profiles.section("profile", name.unwrap_or("default")).cloned().unwrap_or_default();
        let region = settings.string("region", &["AWS_REGION", "AWS_DEFAULT_REGION"])?;
        let region = region.or(profile.get("region").cloned());
        let region = region.ok_or_else(|| settings.invalid("region", "is required"))?;
        let sts_region = settings.string("sts_region", &[])?.unwrap_or_else(|| region.clone());
        for (name, text) in [("region", &region), ("sts_region", &sts_region)] {
            if !is_label(text) {
                return Err(settings.invalid(name, "is not the name of a region"));
            }
        }
        let web = Web::new(web_options(settings, &profile)?);
        let session = Session {
            context: context(&web, settings.surroundings),
            web,
            surroundings: settings.surroundings.clone(),
            endpoints: Endpoints::new(settings, &profiles, &profile)?,
            sts_region,
            identity: Identity::choose(settings, &profiles, given_profile.as_deref())?,
        };
        Ok(Self {
            session,
            region,
            allowed_ids: settings.strings("allowed_account_ids")?,
            forbidden_ids: settings.strings("forbidden_account_ids")?,
            credential: Renewed::default(),
        })
    }

    /// With no slash at the end.
    pub fn url(&self, service: Service) -> String {
        self.session.endpoints.url(service, &self.region)
    }

    /// The service's URL, if it is not Amazon's own.
    pub fn custom_url(&self, service: Service) -> Option<&str> {
        self.session.endpoints.custom(service)
    }

    /// The server's answer, whatever its status.
    pub async fn send(&self, service: Service, request: Request) -> Result<Response, StoreError> {
        let credential = self.credential.get(self.checked_credential()).await?;
        let Session { web, context, .. } = &self.session;
        web.send(
            request,
            &Signer { context, service, region: &self.region, credential: &credential },
        )
        .await
    }

    /// A call to DynamoDB or KMS.
    pub async fn call(
        &self,
        service: Service,
        operation: &str,
        input: &serde_json::Value,
    ) -> Result<Response, StoreError> {
        let (target, version) = match service {
            Service::Kms => ("TrentService", "1.1"),
            _ => ("DynamoDB_20120810", "1.0"),
        };
        let request = Request::new(Method::POST, self.url(service) + "/")
            .header("x-amz-target", format!("{target}.{operation}"))
            .body(&format!("application/x-amz-json-{version}"), input.to_string());
        self.send(service, request).await
    }

    async fn checked_credential(&self) -> Result<Expiring<Credential>, StoreError> {
        let credential = self.session.credential().await?;
        if self.allowed_ids.is_empty() && self.forbidden_ids.is_empty() {
            return Ok(credential);
        }
        let id = self.session.account_id(&credential.value).await?;
        let is_allowed = self.allowed_ids.is_empty() || self.allowed_ids.contains(&id);
        if !is_allowed || self.forbidden_ids.contains(&id) {
            return Err(StoreError::failed(format!(
                "the credentials are for the AWS account {id}, which the settings do not allow"
            )));
        }
        Ok(credential)
    }
}

fn web_options(settings: &mut Settings<'_>, profile: &Section) -> Result<WebOptions, Diagnostic> {
    let mut options = WebOptions::new(settings.surroundings);
    let bundle = settings.string("custom_ca_bundle", &["AWS_CA_BUNDLE"])?;
    if let Some(path) = bundle.as_ref().or(profile.get("ca_bundle")) {
        options.tls.authorities = Some(Pem::File(settings.path(path)));
    }
    if settings.flag("insecure", &[])? {
        options.tls.checks = Checks::Nothing;
    }
    let proxies = &mut options.proxies;
    for (name, proxy) in [
        ("http_proxy", &mut proxies.http),
        ("https_proxy", &mut proxies.https),
        ("no_proxy", &mut proxies.exempt),
    ] {
        if let Some(given) = settings.string_or_empty(name)? {
            *proxy = Some(given);
        }
    }
    options.retries.most = settings.number("max_retries", &[])?;
    // Both modes back off when the server is busy. We make too few requests at once for them to differ.
    match settings.string("retry_mode", &[])?.as_deref() {
        None | Some("standard" | "adaptive") => Ok(options),
        Some(_) => Err(settings.invalid("retry_mode", "must be \"standard\" or \"adaptive\"")),
    }
}
