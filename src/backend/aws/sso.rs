//! Single sign-on, from the token that `aws sso login` has left.

use super::endpoints::{Endpoints, Service, is_label};
use super::profiles::{Profiles, Section};
use crate::backend::cloud::read_token;
use crate::backend::settings::Surroundings;
use crate::backend::web::{Anonymous, Request, Web};
use crate::state::{StoreError, blocking};
use http::Method;
use jiff::{SignedDuration, Timestamp};
use reqsign_aws_v4::Credential;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::io::Write;
use std::path::{Path, PathBuf};

pub(super) struct Sso {
    account_id: String,
    role_name: String,
    region: String,
    /// What the cached token's file is named after.
    cache_key: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    role_credentials: RoleCredentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RoleCredentials {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
    /// In milliseconds.
    expiration: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Refreshed {
    access_token: String,
    expires_in: i32,
    refresh_token: Option<String>,
}

impl Sso {
    /// The error continues a sentence that begins with the profile's name.
    pub fn of_profile(profile: &Section, profiles: &Profiles) -> Result<Option<Self>, String> {
        let session_name = profile.get("sso_session");
        let session = match session_name {
            Some(name) => profiles
                .section("sso-session", name)
                .ok_or_else(|| format!("names the sso-session {name:?}, which does not exist"))?,
            None if profile.contains_key("sso_start_url") => profile,
            None => return Ok(None),
        };
        let required = |section: &Section, name: &str| {
            section.get(name).cloned().ok_or_else(|| format!("has no {name}"))
        };
        let region = required(session, "sso_region")?;
        if !is_label(&region) {
            return Err("has an invalid sso_region".into());
        }
        Ok(Some(Self {
            account_id: required(profile, "sso_account_id")?,
            role_name: required(profile, "sso_role_name")?,
            region,
            cache_key: match session_name {
                Some(name) => name.clone(),
                None => required(profile, "sso_start_url")?,
            },
        }))
    }

    pub async fn credential(
        &self,
        web: &Web,
        endpoints: &Endpoints,
        surroundings: &Surroundings,
    ) -> Result<Credential, StoreError> {
        let token = self.token(web, endpoints, self.cache_file(surroundings)).await?;
        let request = Request::new(Method::GET, endpoints.url(Service::Sso, &self.region))
            .path("federation/credentials")
            .query("account_id", &self.account_id)
            .query("role_name", &self.role_name)
            .header("x-amz-sso_bearer_token", token);
        let answer: Answer = web.send(request, &Anonymous).await?.accepted()?.json()?;
        let found = answer.role_credentials;
        Ok(Credential {
            access_key_id: found.access_key_id,
            secret_access_key: found.secret_access_key,
            session_token: Some(found.session_token),
            expires_in: reqsign_core::time::Timestamp::from_millisecond(found.expiration).ok(),
        })
    }

    fn cache_file(&self, surroundings: &Surroundings) -> PathBuf {
        let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, self.cache_key.as_bytes());
        surroundings.path(&format!("~/.aws/sso/cache/{}.json", hex::encode(hash)))
    }

    /// The cached token, which is refreshed if it has expired and can be.
    async fn token(
        &self,
        web: &Web,
        endpoints: &Endpoints,
        path: PathBuf,
    ) -> Result<String, StoreError> {
        let expired =
            || StoreError::failed("the session has expired, or there is none; sign in again");
        let text = read_token(path.clone()).await.map_err(|_| expired())?;
        let mut cached: serde_json::Map<String, Json> =
            serde_json::from_str(&text).map_err(|_| expired())?;
        let field = |name: &str| cached.get(name).and_then(Json::as_str).ok_or_else(expired);
        if field("expiresAt")?.parse().is_ok_and(|end: Timestamp| Timestamp::now() < end) {
            return Ok(field("accessToken")?.to_owned());
        }
        let grant = json!({
            "grantType": "refresh_token",
            "refreshToken": field("refreshToken")?,
            "clientId": field("clientId")?,
            "clientSecret": field("clientSecret")?,
        });
        let url = endpoints.url(Service::SsoOidc, &self.region);
        let request = Request::new(Method::POST, url).path("token").json(&grant);
        let new: Refreshed = web.send(request, &Anonymous).await?.accepted()?.json()?;
        let end = Timestamp::now() + SignedDuration::from_secs(new.expires_in.into());
        cached.insert("accessToken".into(), new.access_token.clone().into());
        cached.insert("expiresAt".into(), format!("{end:.0}").into());
        if let Some(token) = new.refresh_token {
            cached.insert("refreshToken".into(), token.into());
        }
        // The old refresh token may no longer work, so other tools need the new one.
        if let Err(error) =
            blocking(move || replace(&path, &Json::Object(cached).to_string())).await
        {
            tracing::warn!(%error, "the single sign-on token could not be saved");
        }
        Ok(new.access_token)
    }
}

fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
