//! A role to assume, and the terms on which.

use super::profiles::Section;
use crate::backend::Settings;
use crate::diag::Diagnostic;
use std::time::Duration;

#[derive(Default)]
pub(super) struct Role {
    pub arn: String,
    session_name: Option<String>,
    duration: Option<Duration>,
    external_id: Option<String>,
    policy: Option<String>,
    policy_arns: Vec<String>,
    tags: Vec<(String, String)>,
    transitive_tag_keys: Vec<String>,
}

impl Role {
    pub fn named(arn: &str, session_name: Option<&str>) -> Self {
        Self {
            arn: arn.to_owned(),
            session_name: session_name.map(str::to_owned),
            ..Self::default()
        }
    }

    pub fn of_profile(profile: &Section) -> Result<Option<Self>, String> {
        let Some(arn) = profile.get("role_arn") else { return Ok(None) };
        if profile.contains_key("mfa_serial") {
            return Err("has an mfa_serial, and there is nobody to ask for the code".into());
        }
        let seconds = profile.get("duration_seconds").map(|text| text.parse()).transpose();
        Ok(Some(Self {
            duration: seconds
                .map_err(|_| "has an invalid duration_seconds")?
                .map(Duration::from_secs),
            external_id: profile.get("external_id").cloned(),
            ..Self::named(arn, profile.get("role_session_name").map(String::as_str))
        }))
    }

    /// `assume_role`, or the settings that came before it.
    pub fn of_settings(settings: &mut Settings<'_>) -> Result<Option<Self>, Diagnostic> {
        let Some(mut nested) = settings.nested("assume_role")? else {
            return Self::of_old_settings(settings);
        };
        if settings.has("role_arn") {
            return Err(settings.invalid("role_arn", "cannot be given beside \"assume_role\""));
        }
        let role = Self {
            arn: nested.required("role_arn", &[])?,
            session_name: nested.string("session_name", &[])?,
            duration: nested.duration("duration")?,
            external_id: nested.string("external_id", &[])?,
            policy: nested.string("policy", &[])?,
            policy_arns: nested.strings("policy_arns")?,
            tags: nested.map("tags")?,
            transitive_tag_keys: nested.strings("transitive_tag_keys")?,
        };
        nested.finish()?;
        Ok(Some(role))
    }

    fn of_old_settings(settings: &mut Settings<'_>) -> Result<Option<Self>, Diagnostic> {
        let seconds = settings.number("assume_role_duration_seconds", &[])?;
        let role = Self {
            arn: settings.string("role_arn", &[])?.unwrap_or_default(),
            session_name: settings.string("session_name", &[])?,
            duration: seconds.map(|seconds| Duration::from_secs(seconds.into())),
            external_id: settings.string("external_id", &[])?,
            policy: settings.string("assume_role_policy", &[])?,
            policy_arns: settings.strings("assume_role_policy_arns")?,
            tags: settings.map("assume_role_tags")?,
            transitive_tag_keys: settings.strings("assume_role_transitive_tag_keys")?,
        };
        Ok(if role.arn.is_empty() { None } else { Some(role) })
    }

    /// The role in `assume_role_with_web_identity`.
    pub fn of_web_identity(nested: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        Ok(Self {
            arn: nested.required("role_arn", &["AWS_ROLE_ARN"])?,
            session_name: nested.string("session_name", &["AWS_ROLE_SESSION_NAME"])?,
            duration: nested.duration("duration")?,
            policy: nested.string("policy", &[])?,
            policy_arns: nested.strings("policy_arns")?,
            ..Self::default()
        })
    }

    /// The fields of a request to STS.
    pub fn fields(&self) -> Vec<(String, String)> {
        let session_name = match &self.session_name {
            Some(name) => name.clone(),
            None => format!("opgraph-{}", jiff::Timestamp::now().as_second()),
        };
        let mut fields =
            vec![("RoleArn".into(), self.arn.clone()), ("RoleSessionName".into(), session_name)];
        if let Some(duration) = self.duration.filter(|duration| !duration.is_zero()) {
            fields.push(("DurationSeconds".into(), duration.as_secs().to_string()));
        }
        if let Some(id) = &self.external_id {
            fields.push(("ExternalId".into(), id.clone()));
        }
        if let Some(policy) = &self.policy {
            fields.push(("Policy".into(), policy.trim().to_owned()));
        }
        for (number, arn) in (1..).zip(&self.policy_arns) {
            fields.push((format!("PolicyArns.member.{number}.arn"), arn.clone()));
        }
        for (number, (key, value)) in (1..).zip(&self.tags) {
            fields.push((format!("Tags.member.{number}.Key"), key.clone()));
            fields.push((format!("Tags.member.{number}.Value"), value.clone()));
        }
        for (number, key) in (1..).zip(&self.transitive_tag_keys) {
            fields.push((format!("TransitiveTagKeys.member.{number}"), key.clone()));
        }
        fields
    }
}
