//! An identity in Microsoft Entra, chosen in OpenTofu's order, and its tokens.

use super::cloud::Addresses;
use crate::backend::Settings;
use crate::backend::cloud::{Expiring, INSTANCE_IDENTITY_FORBIDDEN, LARGEST_FILE, read_token, run};
use crate::backend::settings::{InstanceIdentity, Surroundings};
use crate::backend::web::{Anonymous, Request, Web};
use crate::diag::Diagnostic;
use crate::files::read_text;
use crate::state::StoreError;
use http::Method;
use serde_json::Value as Json;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// For how long a token is used whose end is not given.
const SHORTEST_LIFE: Duration = Duration::from_secs(240);

enum Source {
    /// An application, and how it proves that it is.
    Application { tenant_id: String, client_id: String, proof: Proof },
    /// The machine's managed identity.
    Managed { client_id: Option<String>, endpoint: Option<String> },
    /// Whoever is signed in to the `az` command.
    Cli { tenant_id: Option<String> },
}

enum Proof {
    Secret(String),
    Token(String),
    /// Read each time, because its issuer replaces it.
    TokenFile(PathBuf),
    /// A CI service that issues tokens.
    Issuer {
        url: String,
        bearer: String,
    },
}

pub(super) struct Identity {
    source: Source,
    pub subscription_id: Option<String>,
    surroundings: Surroundings,
}

/// All that the settings say of an identity.
struct Given {
    tenant_id: Option<String>,
    client_id: Option<String>,
    proof: Option<Proof>,
    has_certificate: bool,
    uses_managed: bool,
    managed_endpoint: Option<String>,
    uses_workload_identity: bool,
    uses_cli: bool,
}

/// A setting, or the variable that is named after it.
pub(super) fn setting(
    settings: &mut Settings<'_>,
    name: &'static str,
) -> Result<Option<String>, Diagnostic> {
    settings.string(name, &[&format!("ARM_{}", name.to_uppercase())])
}

fn given_or_in_file(
    settings: &mut Settings<'_>,
    name: &'static str,
    file: &'static str,
) -> Result<Option<String>, Diagnostic> {
    let given = setting(settings, name)?;
    let Some(path) = setting(settings, file)? else { return Ok(given) };
    let text = read_text(&settings.path(&path), LARGEST_FILE).map_err(|error| {
        settings.invalid(file, format!("names a file that cannot be read: {error}"))
    })?;
    if given.is_some_and(|given| given != text.trim()) {
        return Err(settings.invalid(name, format!("differs from what is in {file:?}")));
    }
    Ok(Some(text.trim().to_owned()))
}

impl Given {
    fn read(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let secret = given_or_in_file(settings, "client_secret", "client_secret_file_path")?;
        let token = setting(settings, "oidc_token")?;
        let file = setting(settings, "oidc_token_file_path")?;
        let url = settings.string(
            "oidc_request_url",
            &["ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL"],
        )?;
        let variables = ["ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"];
        let bearer = settings.string("oidc_request_token", &variables)?;
        let uses_oidc = settings.flag("use_oidc", &["ARM_USE_OIDC"])?;
        let proof = match (secret, file, token, url.zip(bearer)) {
            (Some(secret), ..) => Some(Proof::Secret(secret)),
            _ if !uses_oidc => None,
            (_, Some(file), ..) => Some(Proof::TokenFile(settings.path(&file))),
            (_, _, Some(token), _) => Some(Proof::Token(token)),
            (.., issuer) => issuer.map(|(url, bearer)| Proof::Issuer { url, bearer }),
        };
        setting(settings, "client_certificate_password")?;
        let certificate = setting(settings, "client_certificate")?;
        let certificate_path = setting(settings, "client_certificate_path")?;
        Ok(Self {
            tenant_id: setting(settings, "tenant_id")?,
            client_id: given_or_in_file(settings, "client_id", "client_id_file_path")?,
            proof,
            has_certificate: certificate.is_some() || certificate_path.is_some(),
            uses_managed: settings.flag("use_msi", &["ARM_USE_MSI"])?,
            managed_endpoint: setting(settings, "msi_endpoint")?,
            uses_workload_identity: settings
                .flag("use_aks_workload_identity", &["ARM_USE_AKS_WORKLOAD_IDENTITY"])?,
            uses_cli: settings.optional_flag("use_cli", &["ARM_USE_CLI"])?.unwrap_or(true),
        })
    }

    /// The error is a sentence.
    fn choose(self, surroundings: &Surroundings) -> Result<Source, String> {
        let variable = |name| surroundings.variable(name).map(str::to_owned);
        if self.has_certificate {
            return Err("Signing in with \"client_certificate\" or \"client_certificate_path\" is not supported.".into());
        }
        if let (Some(proof), Some(tenant_id), Some(client_id)) =
            (self.proof, &self.tenant_id, &self.client_id)
        {
            return Ok(Source::Application {
                tenant_id: tenant_id.clone(),
                client_id: client_id.clone(),
                proof,
            });
        }
        if self.uses_managed {
            if surroundings.instance_identity == InstanceIdentity::Forbidden {
                return Err(INSTANCE_IDENTITY_FORBIDDEN.into());
            }
            let endpoint = variable("MSI_ENDPOINT").or(self.managed_endpoint);
            return Ok(Source::Managed { client_id: self.client_id, endpoint });
        }
        if self.uses_workload_identity {
            let required =
                |name| variable(name).ok_or(format!("A workload identity needs {name}."));
            return Ok(Source::Application {
                tenant_id: required("AZURE_TENANT_ID")?,
                client_id: required("AZURE_CLIENT_ID")?,
                proof: Proof::TokenFile(
                    surroundings.path(&required("AZURE_FEDERATED_TOKEN_FILE")?),
                ),
            });
        }
        if self.uses_cli {
            return Ok(Source::Cli { tenant_id: self.tenant_id });
        }
        Err("No credentials were found, and \"use_cli\" is off.".into())
    }
}

impl Identity {
    /// Takes the settings in any case. The inner error matters only if there is no key or SAS token.
    pub fn new(settings: &mut Settings<'_>) -> Result<Result<Self, Diagnostic>, Diagnostic> {
        let subscription_id = setting(settings, "subscription_id")?;
        let surroundings = settings.surroundings.clone();
        Ok(match Given::read(settings)?.choose(&surroundings) {
            Ok(source) => Ok(Self { source, subscription_id, surroundings }),
            Err(fault) => Err(settings.error(fault)),
        })
    }

    pub fn is_cli(&self) -> bool {
        matches!(self.source, Source::Cli { .. })
    }

    /// The subscription that is given, or else the `az` command's.
    pub async fn subscription(&self) -> Result<String, StoreError> {
        if let Some(id) = &self.subscription_id {
            return Ok(id.clone());
        }
        let account = self.az(&["account", "show"]).await;
        let id = account.and_then(|account| text(&account, "id"));
        id.map_err(|error| error.while_signing_in("asking the az command for its subscription"))
    }

    /// A token for the service at `audience`.
    pub async fn token(
        &self,
        web: &Web,
        cloud: &Addresses,
        audience: &str,
    ) -> Result<Expiring<String>, StoreError> {
        let (answer, action) = match &self.source {
            Source::Application { tenant_id, client_id, proof } => {
                let url = Request::new(Method::POST, &cloud.login_url)
                    .segment(tenant_id)
                    .path("oauth2/v2.0/token");
                (
                    sign_in(web, url, client_id, proof, audience).await,
                    "signing in as the application",
                )
            }
            Source::Managed { client_id, endpoint } => {
                let request =
                    self.managed_request(client_id.as_deref(), endpoint.as_deref(), audience);
                (json(web, request).await, "asking for the managed identity's token")
            }
            Source::Cli { tenant_id } => {
                let mut arguments = vec!["account", "get-access-token", "--resource", audience];
                match (&self.subscription_id, tenant_id) {
                    (Some(id), _) => arguments.extend(["--subscription", id]),
                    (None, Some(id)) => arguments.extend(["--tenant", id]),
                    (None, None) => {}
                }
                let action =
                    "no other credentials were found, and asking the az command for a token";
                (self.az(&arguments).await, action)
            }
        };
        answer.and_then(|answer| token_in(&answer)).map_err(|error| error.while_signing_in(action))
    }

    fn managed_request(
        &self,
        client_id: Option<&str>,
        endpoint: Option<&str>,
        audience: &str,
    ) -> Request {
        let variable = |name| self.surroundings.variable(name);
        let request = match (variable("IDENTITY_ENDPOINT"), variable("IDENTITY_HEADER"), endpoint) {
            // App Service, Functions and Container Apps.
            (Some(url), Some(secret), _) => Request::new(Method::GET, url)
                .query("api-version", "2019-08-01")
                .header("x-identity-header", secret),
            // Cloud Shell.
            (_, _, Some(url)) => {
                return Request::new(Method::POST, url)
                    .header("metadata", "true")
                    .form(&[("resource", audience)]);
            }
            _ => Request::new(Method::GET, "http://169.254.169.254/metadata/identity/oauth2/token")
                .query("api-version", "2018-02-01")
                .header("metadata", "true"),
        };
        let request = request.query("resource", audience);
        match client_id {
            Some(id) => request.query("client_id", id),
            None => request,
        }
    }

    async fn az(&self, arguments: &[&str]) -> Result<Json, StoreError> {
        let output =
            run("az", &[arguments, &["--output", "json"]].concat(), &self.surroundings).await?;
        serde_json::from_slice(&output)
            .map_err(|_| StoreError::failed("what it printed is not JSON"))
    }
}

async fn sign_in(
    web: &Web,
    request: Request,
    client_id: &str,
    proof: &Proof,
    audience: &str,
) -> Result<Json, StoreError> {
    let mut fields = vec![
        ("grant_type", "client_credentials".to_owned()),
        ("client_id", client_id.to_owned()),
        ("scope", format!("{audience}/.default")),
    ];
    let assertion = match proof {
        Proof::Secret(secret) => {
            fields.push(("client_secret", secret.clone()));
            return json(web, request.form(&fields)).await;
        }
        Proof::Token(token) => token.clone(),
        Proof::TokenFile(path) => read_token(path.clone()).await?,
        Proof::Issuer { url, bearer } => {
            let asking = Request::new(Method::GET, url)
                .query("audience", "api://AzureADTokenExchange")
                .header("authorization", format!("Bearer {bearer}"))
                .header("accept", "application/json; api-version=2.0");
            text(&json(web, asking).await?, "value")?
        }
    };
    fields.push((
        "client_assertion_type",
        "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".into(),
    ));
    fields.push(("client_assertion", assertion));
    json(web, request.form(&fields)).await
}

async fn json(web: &Web, request: Request) -> Result<Json, StoreError> {
    web.send(request, &Anonymous).await?.accepted()?.json()
}

fn text(answer: &Json, name: &str) -> Result<String, StoreError> {
    let text = answer[name].as_str().map(str::to_owned);
    text.ok_or_else(|| StoreError::failed(format!("the answer has no {name:?}")))
}

/// Each source spells its answer in a way of its own.
fn token_in(answer: &Json) -> Result<Expiring<String>, StoreError> {
    let seconds = |name: &str| {
        let number = answer[name].as_u64().or_else(|| answer[name].as_str()?.parse().ok());
        number.map(Duration::from_secs)
    };
    let expires = match (seconds("expires_on"), seconds("expires_in")) {
        (Some(since_1970), _) => SystemTime::UNIX_EPOCH.checked_add(since_1970),
        (None, life) => SystemTime::now().checked_add(life.unwrap_or(SHORTEST_LIFE)),
    };
    let value = text(answer, "accessToken").or_else(|_| text(answer, "access_token"))?;
    Ok(Expiring { value, expires })
}
