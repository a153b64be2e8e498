//! Chooses whom to act as, in the order of the AWS SDKs. One source is chosen, and if that fails no other
//! is tried, since another would be somebody else.

use super::profiles::{Profiles, Section};
use super::role::Role;
use super::sso::Sso;
use crate::backend::Settings;
use crate::backend::cloud::INSTANCE_IDENTITY_FORBIDDEN;
use crate::backend::settings::{InstanceIdentity, Surroundings};
use crate::diag::Diagnostic;
use reqsign_aws_v4::Credential;
use std::path::PathBuf;

/// Where the first credentials come from, and the roles that are then assumed, each with the one before.
pub(super) struct Identity {
    pub source: Source,
    pub roles: Vec<Role>,
}

pub(super) enum Source {
    Keys(Credential),
    WebIdentity(Box<Role>, WebToken),
    Sso(Sso),
    /// A shell command.
    Process(String),
    Container,
    /// The URL of the metadata service.
    Instance(String),
}

pub(super) enum WebToken {
    Given(String),
    /// Read each time, because its issuer replaces it.
    File(PathBuf),
}

impl Identity {
    /// `profile` is what the setting of that name gave, which comes ahead of the environment's keys.
    pub fn choose(
        settings: &mut Settings<'_>,
        profiles: &Profiles,
        profile: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        let given = [
            settings.string("access_key", &[])?,
            settings.string("secret_key", &[])?,
            settings.string("token", &[])?,
        ];
        let web_identity = web_identity(settings)?;
        let last_role = Role::of_settings(settings)?;
        let chooser = Chooser {
            instance: instance(settings)?,
            surroundings: settings.surroundings,
            profiles,
        };
        let chosen = if let Some(source) = web_identity {
            Ok(source.into())
        } else if given[0].is_some() || given[1].is_some() {
            keys(given.each_ref().map(Option::as_deref)).map(Self::from)
        } else if let Some(name) = profile {
            chooser.of_profile(name, &mut Vec::new())
        } else {
            chooser.of_environment()
        };
        let mut identity = chosen.map_err(|fault| settings.error(fault))?;
        identity.roles.extend(last_role);
        Ok(identity)
    }
}

impl From<Source> for Identity {
    fn from(source: Source) -> Self {
        Self { source, roles: Vec::new() }
    }
}

/// The profile that the environment names.
pub(super) fn named_profile(surroundings: &Surroundings) -> Option<&str> {
    surroundings.variable("AWS_PROFILE").or(surroundings.variable("AWS_DEFAULT_PROFILE"))
}

struct Chooser<'a> {
    surroundings: &'a Surroundings,
    profiles: &'a Profiles,
    /// The metadata service's URL, or why it is not asked.
    instance: Result<String, &'static str>,
}

/// Errors are whole sentences.
impl Chooser<'_> {
    fn of_environment(&self) -> Result<Identity, String> {
        let variable = |name| self.surroundings.variable(name);
        if let Some(keys) = self.environment_keys() {
            return Ok(keys?.into());
        }
        if let Some(path) = variable("AWS_WEB_IDENTITY_TOKEN_FILE") {
            let arn = variable("AWS_ROLE_ARN")
                .ok_or("AWS_WEB_IDENTITY_TOKEN_FILE is set, and AWS_ROLE_ARN is not.")?;
            let role = Box::new(Role::named(arn, variable("AWS_ROLE_SESSION_NAME")));
            return Ok(
                Source::WebIdentity(role, WebToken::File(self.surroundings.path(path))).into()
            );
        }
        match named_profile(self.surroundings) {
            Some(name) => self.of_profile(name, &mut Vec::new()),
            None if self.profiles.section("profile", "default").is_some() => {
                self.of_profile("default", &mut Vec::new())
            }
            None => Ok(self.of_machine()?.into()),
        }
    }

    fn environment_keys(&self) -> Option<Result<Source, String>> {
        let variable = |name| self.surroundings.variable(name);
        let id = variable("AWS_ACCESS_KEY_ID").or(variable("AWS_ACCESS_KEY"))?;
        let secret = variable("AWS_SECRET_ACCESS_KEY").or(variable("AWS_SECRET_KEY"));
        Some(keys([Some(id), secret, variable("AWS_SESSION_TOKEN")]))
    }

    /// `seen` are the profiles that led here.
    fn of_profile(&self, name: &str, seen: &mut Vec<String>) -> Result<Identity, String> {
        let fault = |fault: &str| format!("The AWS profile {name:?} {fault}.");
        let profile =
            self.profiles.section("profile", name).ok_or_else(|| fault("does not exist"))?;
        if seen.iter().any(|earlier| earlier == name) {
            // A profile may be its own source, and then lends its keys.
            let keys =
                profile_keys(profile).ok_or_else(|| fault("is its own source, and has no keys"))?;
            return Ok(keys?.into());
        }
        let is_source = !seen.is_empty();
        seen.push(name.to_owned());
        let mut role = Role::of_profile(profile).map_err(|why| fault(&why))?;
        let own_keys = profile_keys(profile);
        let mut identity = match (profile.get("source_profile"), own_keys) {
            (Some(source), None) => self.of_profile(source, seen)?,
            (Some(source), Some(_)) if !is_source => self.of_profile(source, seen)?,
            (_, Some(keys)) => keys?.into(),
            (None, None) => self.source_in(profile, &mut role).map_err(|why| fault(&why))?.into(),
        };
        identity.roles.extend(role);
        Ok(identity)
    }

    /// The source of a profile that has no keys. A web identity takes the role. The error is a predicate.
    fn source_in(&self, profile: &Section, role: &mut Option<Role>) -> Result<Source, String> {
        let no_source = |why: String| format!("has no credentials. {}", why.trim_end_matches('.'));
        match profile.get("credential_source").map(String::as_str) {
            Some("Environment") => {
                let keys = self
                    .environment_keys()
                    .ok_or("takes its keys from the environment, which has none")?;
                return keys.map_err(no_source);
            }
            Some("EcsContainer") => return Ok(Source::Container),
            Some("Ec2InstanceMetadata") => {
                return self
                    .instance
                    .clone()
                    .map(Source::Instance)
                    .map_err(|why| no_source(why.into()));
            }
            Some(_) => return Err("has a credential_source that is not known".into()),
            None => {}
        }
        if let Some(path) = profile.get("web_identity_token_file") {
            let role = role.take().ok_or("has a web_identity_token_file, and no role_arn")?;
            return Ok(Source::WebIdentity(
                Box::new(role),
                WebToken::File(self.surroundings.path(path)),
            ));
        }
        if let Some(sso) = Sso::of_profile(profile, self.profiles)? {
            return Ok(Source::Sso(sso));
        }
        match profile.get("credential_process") {
            Some(command) => Ok(Source::Process(command.clone())),
            None => self.of_machine().map_err(no_source),
        }
    }

    fn of_machine(&self) -> Result<Source, String> {
        let container =
            ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];
        if container.iter().any(|name| self.surroundings.variable(name).is_some()) {
            return Ok(Source::Container);
        }
        self.instance.clone().map(Source::Instance).map_err(|why| {
            format!(
                "No credentials were found in the settings, the environment or a profile. {why}"
            )
        })
    }
}

fn profile_keys(profile: &Section) -> Option<Result<Source, String>> {
    let names = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
    match names.map(|name| profile.get(name).map(String::as_str)) {
        [None, None, _] => None,
        found => Some(keys(found)),
    }
}

/// From an access key's id, its secret and a session's token.
fn keys(parts: [Option<&str>; 3]) -> Result<Source, String> {
    if parts.iter().flatten().any(|text| !text.chars().all(|c| c.is_ascii_graphic())) {
        return Err(
            "The access key, secret key or token has a space or another character that none can have.".into(),
        );
    }
    let [Some(id), Some(secret), token] = parts else {
        return Err("No credentials were found, but for half of an access key.".into());
    };
    Ok(Source::Keys(Credential {
        access_key_id: id.to_owned(),
        secret_access_key: secret.to_owned(),
        session_token: token.map(str::to_owned),
        expires_in: None,
    }))
}

fn web_identity(settings: &mut Settings<'_>) -> Result<Option<Source>, Diagnostic> {
    let Some(mut nested) = settings.nested("assume_role_with_web_identity")? else {
        return Ok(None);
    };
    let role = Role::of_web_identity(&mut nested)?;
    let token = nested.string("web_identity_token", &["AWS_WEB_IDENTITY_TOKEN"])?;
    let file = nested.string("web_identity_token_file", &["AWS_WEB_IDENTITY_TOKEN_FILE"])?;
    nested.finish()?;
    let token = match (token, file) {
        (Some(token), _) => WebToken::Given(token),
        (None, Some(file)) => WebToken::File(settings.path(&file)),
        (None, None) => {
            return Err(
                nested.invalid("web_identity_token", "or \"web_identity_token_file\" is required")
            );
        }
    };
    Ok(Some(Source::WebIdentity(Box::new(role), token)))
}

/// The URL of the metadata service, or why it is not asked.
fn instance(settings: &mut Settings<'_>) -> Result<Result<String, &'static str>, Diagnostic> {
    let is_off = settings.flag("skip_metadata_api_check", &["AWS_EC2_METADATA_DISABLED"])?;
    let custom =
        settings.string("ec2_metadata_service_endpoint", &["AWS_EC2_METADATA_SERVICE_ENDPOINT"])?;
    let name = "ec2_metadata_service_endpoint_mode";
    let mode = settings.string(name, &["AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"])?;
    let usual = match mode.map(|mode| mode.to_lowercase()).as_deref() {
        None | Some("ipv4") => "http://169.254.169.254",
        Some("ipv6") => "http://[fd00:ec2::254]",
        Some(_) => return Err(settings.invalid(name, "must be IPv4 or IPv6")),
    };
    Ok(if is_off {
        Err("The metadata service is turned off.")
    } else if settings.surroundings.instance_identity == InstanceIdentity::Forbidden {
        Err(INSTANCE_IDENTITY_FORBIDDEN)
    } else {
        Ok(custom.unwrap_or_else(|| usual.into()))
    })
}
