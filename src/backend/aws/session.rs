//! Turns an identity into credentials.

use super::endpoints::{Endpoints, Service};
use super::identity::{Identity, Source, WebToken};
use super::signer::Signer;
use crate::backend::cloud::{Expiring, context, from_reqsign, read_token, run};
use crate::backend::settings::Surroundings;
use crate::backend::web::{Anonymous, Request, Response, Web};
use crate::state::StoreError;
use http::Method;
use reqsign_aws_v4::{Credential, ECSCredentialProvider, IMDSv2CredentialProvider};
use reqsign_core::{Context, ProvideCredential};
use serde::Deserialize;

pub(super) struct Session {
    pub web: Web,
    pub context: Context,
    pub surroundings: Surroundings,
    pub endpoints: Endpoints,
    pub sts_region: String,
    pub identity: Identity,
}

/// As STS and a `credential_process` give them.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issued {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

#[derive(Deserialize)]
struct StsAnswer<T> {
    #[serde(
        rename = "AssumeRoleResult",
        alias = "AssumeRoleWithWebIdentityResult",
        alias = "GetCallerIdentityResult"
    )]
    result: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Assumed {
    credentials: Issued,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Caller {
    account: String,
}

impl Issued {
    fn credential(self) -> Result<Credential, StoreError> {
        let expires_in = self.expiration.map(|text| text.parse()).transpose();
        Ok(Credential {
            access_key_id: self.access_key_id,
            secret_access_key: self.secret_access_key,
            session_token: self.session_token.filter(|token| !token.is_empty()),
            expires_in: expires_in
                .map_err(|_| StoreError::failed("the expiration is not a time"))?,
        })
    }
}

impl Session {
    /// Goes through the whole chain again, since its earlier links expire too.
    pub async fn credential(&self) -> Result<Expiring<Credential>, StoreError> {
        let mut credential = self.first_credential().await?;
        for role in &self.identity.roles {
            let answer = self.sts("AssumeRole", role.fields(), Some(&credential)).await;
            credential =
                assumed(answer).map_err(during(format!("assuming the role {}", role.arn)))?;
        }
        // The signer refuses credentials that are near their end, and the server is the better judge.
        let expires = credential.expires_in.take().map(|end| end.as_system_time());
        Ok(Expiring { value: credential, expires })
    }

    async fn first_credential(&self) -> Result<Credential, StoreError> {
        match &self.identity.source {
            Source::Keys(keys) => Ok(keys.clone()),
            Source::WebIdentity(role, token) => {
                let token = match token {
                    WebToken::Given(token) => token.clone(),
                    WebToken::File(path) => read_token(path.clone()).await?,
                };
                let mut fields = role.fields();
                fields.push(("WebIdentityToken".into(), token));
                let answer = self.sts("AssumeRoleWithWebIdentity", fields, None).await;
                assumed(answer)
                    .map_err(during(format!("assuming the role {} by web identity", role.arn)))
            }
            Source::Sso(sso) => {
                let found = sso.credential(&self.web, &self.endpoints, &self.surroundings).await;
                found.map_err(during("single sign-on"))
            }
            Source::Process(command) => {
                self.run_process(command).await.map_err(during("the credential_process"))
            }
            Source::Container => {
                let found = self.ask_machine(ECSCredentialProvider::new()).await;
                found.map_err(during("asking for the container's credentials"))
            }
            Source::Instance(url) => {
                let provider =
                    IMDSv2CredentialProvider::new().with_endpoint(url.trim_end_matches('/'));
                self.ask_machine(provider.with_imdsv1_fallback()).await.map_err(during(
                    "no credentials were found in the settings, the environment or a profile, and asking \
                     the metadata service",
                ))
            }
        }
    }

    async fn run_process(&self, command: &str) -> Result<Credential, StoreError> {
        let output = run("/bin/sh", &["-c", command], &self.surroundings).await?;
        let issued: Issued = serde_json::from_slice(&output)
            .map_err(|_| StoreError::failed("what it printed is not credentials in JSON"))?;
        issued.credential()
    }

    async fn ask_machine(
        &self,
        provider: impl ProvideCredential<Credential = Credential>,
    ) -> Result<Credential, StoreError> {
        let context = context(&self.web.impatient(), &self.surroundings);
        let found = provider.provide_credential(&context).await.map_err(from_reqsign)?;
        found.ok_or_else(|| StoreError::failed("there are none"))
    }

    pub async fn account_id(&self, credential: &Credential) -> Result<String, StoreError> {
        let answer = self.sts("GetCallerIdentity", Vec::new(), Some(credential)).await;
        let caller = answer.and_then(|answer| answer.xml::<StsAnswer<Caller>>());
        Ok(caller.map_err(during("asking for the account's id"))?.result.account)
    }

    async fn sts(
        &self,
        action: &str,
        mut fields: Vec<(String, String)>,
        credential: Option<&Credential>,
    ) -> Result<Response, StoreError> {
        fields.insert(0, ("Action".into(), action.into()));
        fields.push(("Version".into(), "2011-06-15".into()));
        let region = &self.sts_region;
        let url = self.endpoints.url(Service::Sts, region) + "/";
        let request = Request::new(Method::POST, url).form(&fields);
        let Some(credential) = credential else {
            return self.web.send(request, &Anonymous).await?.accepted();
        };
        let signer = Signer { context: &self.context, service: Service::Sts, region, credential };
        self.web.send(request, &signer).await?.accepted()
    }
}

fn assumed(answer: Result<Response, StoreError>) -> Result<Credential, StoreError> {
    answer?.xml::<StsAnswer<Assumed>>()?.result.credentials.credential()
}

fn during(action: impl std::fmt::Display) -> impl FnOnce(StoreError) -> StoreError {
    move |error| error.while_signing_in(action)
}
