//! How requests to a storage account are authorized.

use super::cloud::Cloud;
use super::identity::{Identity, setting};
use crate::backend::Settings;
use crate::backend::cloud::{Expiring, Renewed, context, from_reqsign};
use crate::backend::web::{Anonymous, Authorize, Request, Web, WebOptions};
use crate::diag::Diagnostic;
use crate::state::{StoreCall, StoreError};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::Method;
use http::request::Parts;
use reqsign_azure_storage::{Credential, RequestSigner};
use reqsign_core::{Context, SignRequest};
use serde_json::Value as Json;
use std::time::Duration;

const STORAGE_AUDIENCE: &str = "https://storage.azure.com";

enum Way {
    /// An account's key, or a SAS token.
    Given(Credential),
    /// The identity's own token.
    Token(Identity),
    /// The account's key, which the identity looks up.
    LookedUpKey { identity: Identity, resource_group: String },
}

pub(super) struct Access {
    pub account: String,
    pub cloud: Cloud,
    pub web: Web,
    context: Context,
    way: Way,
    credential: Renewed<Credential>,
}

impl Access {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let account = settings.required("storage_account_name", &[])?;
        let is_plain = account.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        if !is_plain || !(3..=24).contains(&account.len()) {
            return Err(settings
                .invalid("storage_account_name", "must be 3 to 24 small letters and digits"));
        }
        // OpenTofu still accepts this setting, and no longer uses it.
        settings.take("endpoint");
        let mut options = WebOptions::new(settings.surroundings);
        if let Some(seconds @ 1..) = settings.number("timeout_seconds", &["ARM_TIMEOUT_SECONDS"])? {
            options.silence = Duration::from_secs(seconds.into());
        }
        let web = Web::new(options);
        Ok(Self {
            cloud: Cloud::new(settings)?,
            way: Way::choose(settings, &account)?,
            context: context(&web, settings.surroundings),
            account,
            web,
            credential: Renewed::default(),
        })
    }

    async fn fetch(&self) -> Result<Expiring<Credential>, StoreError> {
        match &self.way {
            Way::Given(credential) => Ok(Expiring { value: credential.clone(), expires: None }),
            Way::Token(identity) => {
                let cloud = self.cloud.addresses(&self.web).await?;
                let Expiring { value, expires } =
                    identity.token(&self.web, cloud, STORAGE_AUDIENCE).await?;
                Ok(Expiring { value: Credential::with_bearer_token(&value, None), expires })
            }
            Way::LookedUpKey { identity, resource_group } => {
                let key = self.look_up_key(identity, resource_group).await?;
                Ok(Expiring {
                    value: Credential::with_shared_key(&self.account, &key),
                    expires: None,
                })
            }
        }
    }

    async fn look_up_key(
        &self,
        identity: &Identity,
        resource_group: &str,
    ) -> Result<String, StoreError> {
        let cloud = self.cloud.addresses(&self.web).await?;
        let token = identity.token(&self.web, cloud, &cloud.management_audience).await?;
        let request = Request::new(Method::POST, &cloud.management_url)
            .path("subscriptions")
            .segment(&identity.subscription().await?)
            .path("resourceGroups")
            .segment(resource_group)
            .path("providers/Microsoft.Storage/storageAccounts")
            .segment(&self.account)
            .path("listKeys")
            .query("api-version", "2023-05-01")
            .header("authorization", format!("Bearer {}", token.value));
        let key = self.web.send(request, &Anonymous).await.and_then(|answer| {
            let answer: Json = answer.accepted()?.json()?;
            let key = answer.pointer("/keys/0/value").and_then(Json::as_str).map(str::to_owned);
            key.ok_or_else(|| StoreError::failed("it has none"))
        });
        key.map_err(|error| {
            error.while_signing_in(format!("listing the keys of the account {}", self.account))
        })
    }
}

impl Way {
    fn choose(settings: &mut Settings<'_>, account: &str) -> Result<Self, Diagnostic> {
        let key = setting(settings, "access_key")?;
        let sas_token = setting(settings, "sas_token")?;
        let resource_group = settings.string("resource_group_name", &[])?;
        let uses_token = settings.flag("use_azuread_auth", &["ARM_USE_AZUREAD"])?;
        let identity = Identity::new(settings)?;
        if let Some(key) = key {
            if BASE64_STANDARD.decode(&key).is_err() {
                return Err(settings.invalid("access_key", "is not base64"));
            }
            return Ok(Self::Given(Credential::with_shared_key(account, &key)));
        }
        if let Some(token) = sas_token {
            return Ok(Self::Given(Credential::with_sas_token(
                token.trim().trim_start_matches('?'),
            )));
        }
        let identity = identity?;
        if uses_token {
            return Ok(Self::Token(identity));
        }
        let needed = "is required to look up the account's key, unless \"use_azuread_auth\" is set";
        if identity.subscription_id.is_none() && !identity.is_cli() {
            return Err(settings.invalid("subscription_id", needed));
        }
        let resource_group =
            resource_group.ok_or_else(|| settings.invalid("resource_group_name", needed))?;
        Ok(Self::LookedUpKey { identity, resource_group })
    }
}

impl Authorize for Access {
    fn authorize<'a>(&'a self, request: &'a mut Parts, _: &'a Bytes) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let credential = self.credential.get(self.fetch()).await?;
            let signer = RequestSigner::new();
            signer
                .sign_request(&self.context, request, Some(&credential), None)
                .await
                .map_err(from_reqsign)
        })
    }
}
