//! Which of Azure's clouds, and where its services are.

use crate::backend::Settings;
use crate::backend::web::{Anonymous, Request, Web};
use crate::diag::Diagnostic;
use crate::state::StoreError;
use http::Method;
use serde_json::Value as Json;
use tokio::sync::OnceCell;

pub(super) struct Addresses {
    pub login_url: String,
    pub management_url: String,
    /// What a token for the management service is asked for.
    pub management_audience: String,
    /// Such as `core.windows.net`.
    pub storage_domain: String,
}

pub(super) struct Cloud {
    /// The storage domain, or the host that gives it. Names the cloud in messages.
    pub name: String,
    addresses: OnceCell<Addresses>,
}

impl Cloud {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let environment = settings.string("environment", &["ARM_ENVIRONMENT"])?;
        if let Some(host) = settings.string("metadata_host", &["ARM_METADATA_HOST"])? {
            if !host.chars().all(|c| c.is_ascii_alphanumeric() || "-.:[]".contains(c)) {
                return Err(
                    settings.invalid("metadata_host", "must be a host's name, with any port")
                );
            }
            return Ok(Self { name: host, addresses: OnceCell::new() });
        }
        let (login, management, storage) = match environment.as_deref() {
            None | Some("public" | "global" | "canary") => {
                ("login.microsoftonline.com", "management.azure.com", "core.windows.net")
            }
            Some("usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod") => (
                "login.microsoftonline.us",
                "management.usgovcloudapi.net",
                "core.usgovcloudapi.net",
            ),
            Some("china") => {
                ("login.chinacloudapi.cn", "management.chinacloudapi.cn", "core.chinacloudapi.cn")
            }
            Some(_) => {
                return Err(
                    settings.invalid("environment", "must be public, usgovernment or china")
                );
            }
        };
        let addresses = Addresses {
            login_url: format!("https://{login}"),
            management_url: format!("https://{management}"),
            management_audience: format!("https://{management}"),
            storage_domain: storage.into(),
        };
        Ok(Self { name: storage.into(), addresses: OnceCell::from(addresses) })
    }

    pub async fn addresses(&self, web: &Web) -> Result<&Addresses, StoreError> {
        let found = self.addresses.get_or_try_init(|| self.ask(web)).await;
        found.map_err(|error| {
            error.while_signing_in(format!("asking {} for the cloud's addresses", self.name))
        })
    }

    async fn ask(&self, web: &Web) -> Result<Addresses, StoreError> {
        let request =
            Request::new(Method::GET, format!("https://{}/metadata/endpoints", self.name))
                .query("api-version", "2023-11-01");
        let answer: Json = web.send(request, &Anonymous).await?.accepted()?.json()?;
        let field = |place: &str| match answer.pointer(place).and_then(Json::as_str) {
            Some(text) => Ok(text.to_owned()),
            None => Err(StoreError::failed(format!("its answer lacks {place}"))),
        };
        Ok(Addresses {
            login_url: field("/authentication/loginEndpoint")?,
            management_url: field("/resourceManager")?,
            management_audience: field("/authentication/audiences/0")?,
            storage_domain: field("/suffixes/storage")?,
        })
    }
}
