//! Whom to act as at Google, and that identity's tokens.

use crate::backend::Settings;
use crate::backend::cloud::{
    Expiring, INSTANCE_IDENTITY_FORBIDDEN, LARGEST_FILE, Renewed, context, from_reqsign,
};
use crate::backend::settings::{InstanceIdentity, Surroundings};
use crate::backend::web::{Anonymous, Authorize, Request, Web};
use crate::diag::Diagnostic;
use crate::files::read_text;
use crate::state::{StoreCall, StoreError};
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderValue, Method};
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, ProvideCredential};
use reqsign_google::{
    AuthorizedUserCredentialProvider, Credential, ServiceAccountTokenCredentialProvider,
    StaticCredentialProvider, VmMetadataCredentialProvider,
};
use serde::Deserialize;
use serde_json::json;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

enum Source {
    /// An emulator, which asks for nothing.
    Nobody,
    Token(String),
    /// The JSON of a service account's key, a user's login or a federated account.
    File {
        text: String,
        summary: Summary,
    },
    Instance,
}

/// What we read of a credentials file ourselves.
#[derive(Deserialize)]
struct Summary {
    #[serde(rename = "type")]
    kind: String,
    token_uri: Option<String>,
    quota_project_id: Option<String>,
}

struct Impersonation {
    account: String,
    delegates: Vec<String>,
    service_url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generated {
    access_token: String,
    expire_time: String,
}

pub(super) struct Identity {
    web: Web,
    surroundings: Surroundings,
    source: Source,
    impersonation: Option<Impersonation>,
    token: Renewed<String>,
}

impl Identity {
    /// Reads files. `domain` is that of Google's services.
    pub fn new(settings: &mut Settings<'_>, web: Web, domain: &str) -> Result<Self, Diagnostic> {
        let variables =
            ["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"];
        let account = settings.string("impersonate_service_account", &variables)?;
        let delegates = settings.strings("impersonate_service_account_delegates")?;
        let service_url = format!("https://iamcredentials.{domain}/v1/projects/-/serviceAccounts");
        Ok(Self {
            web,
            surroundings: settings.surroundings.clone(),
            source: source(settings)?,
            impersonation: account.map(|account| Impersonation { account, delegates, service_url }),
            token: Renewed::default(),
        })
    }

    async fn fetch(&self) -> Result<Expiring<String>, StoreError> {
        let own = self.own_token().await?;
        let Some(Impersonation { account, delegates, service_url }) = &self.impersonation else {
            return Ok(own);
        };
        let delegates: Vec<String> =
            delegates.iter().map(|name| format!("projects/-/serviceAccounts/{name}")).collect();
        let url = Request::new(Method::POST, service_url).segment(account).into_url();
        let request = Request::new(Method::POST, url + ":generateAccessToken")
            .header("authorization", format!("Bearer {}", own.value))
            .json(&json!({"scope": [SCOPE], "delegates": delegates}));
        let answer = self.web.send(request, &Anonymous).await;
        let generated = answer.and_then(|answer| answer.accepted()?.json::<Generated>());
        let generated = generated
            .map_err(|error| error.while_signing_in(format!("impersonating {account}")))?;
        let end: Timestamp = generated.expire_time.parse().map_err(from_reqsign)?;
        Ok(Expiring { value: generated.access_token, expires: Some(end.as_system_time()) })
    }

    async fn own_token(&self) -> Result<Expiring<String>, StoreError> {
        let (found, action) = match &self.source {
            Source::Nobody => return Ok(Expiring { value: String::new(), expires: None }),
            Source::Token(token) => return Ok(Expiring { value: token.clone(), expires: None }),
            Source::File { text, summary } => {
                let context = context(&self.web, &self.surroundings);
                (exchange(text, summary, &context).await, "getting a token for the credentials")
            }
            Source::Instance => {
                let context = context(&self.web.impatient(), &self.surroundings);
                let provider = VmMetadataCredentialProvider::new().with_scope(SCOPE);
                let action = "no credentials were found in the settings, the environment or gcloud's \
                              login, and asking the metadata service";
                (provider.provide_credential(&context).await, action)
            }
        };
        let token = match found {
            Ok(Some(Credential { token: Some(token), .. })) => Ok(token),
            Ok(_) => Err(StoreError::failed("it gave no token")),
            Err(error) => Err(from_reqsign(error)),
        };
        let token = token.map_err(|error| error.while_signing_in(action))?;
        Ok(Expiring {
            value: token.access_token,
            expires: token.expires_at.map(|end| end.as_system_time()),
        })
    }
}

/// `reqsign` passes over a file's `token_uri`, which Google's own clients heed.
async fn exchange(
    text: &str,
    summary: &Summary,
    context: &Context,
) -> reqsign_core::Result<Option<Credential>> {
    let file = StaticCredentialProvider::new(text).with_scope(SCOPE);
    match (summary.kind.as_str(), &summary.token_uri) {
        ("service_account", uri) => {
            let mut provider =
                ServiceAccountTokenCredentialProvider::from_provider(file).with_scope(SCOPE);
            if let Some(uri) = uri {
                provider = provider.with_token_uri(uri)?;
            }
            provider.provide_credential(context).await
        }
        ("authorized_user", Some(uri)) => {
            let login = serde_json::from_str(text)
                .map_err(|_| reqsign_core::Error::config_invalid("the login is incomplete"))?;
            let provider = AuthorizedUserCredentialProvider::new(login).with_token_uri(uri)?;
            provider.provide_credential(context).await
        }
        _ => file.provide_credential(context).await,
    }
}

fn source(settings: &mut Settings<'_>) -> Result<Source, Diagnostic> {
    let token = settings.string("access_token", &["GOOGLE_OAUTH_ACCESS_TOKEN"])?;
    let variables =
        ["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"];
    let given = settings.string("credentials", &variables)?;
    if let Some(token) = token {
        return Ok(Source::Token(token.trim().to_owned()));
    }
    if settings.variable("STORAGE_EMULATOR_HOST").is_some() {
        return Ok(Source::Nobody);
    }
    let folder = settings.variable("CLOUDSDK_CONFIG").unwrap_or("~/.config/gcloud");
    let login = format!("{folder}/application_default_credentials.json");
    let text = match given {
        Some(given) => file_or_content(settings, "credentials", given)?,
        None if settings.path(&login).is_file() => file_or_content(settings, "credentials", login)?,
        None if settings.surroundings.instance_identity == InstanceIdentity::Allowed => {
            return Ok(Source::Instance);
        }
        None => {
            return Err(settings.error(format!(
                "No credentials were found in the settings, the environment or gcloud's login. \
                 {INSTANCE_IDENTITY_FORBIDDEN}"
            )));
        }
    };
    match serde_json::from_str(&text) {
        Ok(summary) => Ok(Source::File { text, summary }),
        Err(_) => {
            Err(settings
                .invalid("credentials", "is neither credentials in JSON nor a file of them"))
        }
    }
}

/// The content of the file that a setting names, or else the setting itself.
pub(super) fn file_or_content(
    settings: &Settings<'_>,
    name: &str,
    given: String,
) -> Result<String, Diagnostic> {
    let path = settings.path(&given);
    if !path.is_file() {
        return Ok(given);
    }
    read_text(&path, LARGEST_FILE).map_err(|error| {
        settings.invalid(name, format!("names a file that cannot be read: {error}"))
    })
}

impl Authorize for Identity {
    fn authorize<'a>(&'a self, request: &'a mut Parts, _: &'a Bytes) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let header = |text: String| {
                HeaderValue::try_from(text).map_err(|_| {
                    StoreError::failed("the credentials have a character that none can have")
                })
            };
            let token = self.token.get(self.fetch()).await?;
            if !token.is_empty() {
                request.headers.insert("authorization", header(format!("Bearer {token}"))?);
            }
            if let Source::File { summary, .. } = &self.source
                && let Some(project) = &summary.quota_project_id
                && self.impersonation.is_none()
            {
                request.headers.insert("x-goog-user-project", header(project.clone())?);
            }
            Ok(())
        })
    }
}
