//! Where each service is.

use super::profiles::{Profiles, Section};
use crate::backend::Settings;
use crate::backend::web::parse_url;
use crate::diag::Diagnostic;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::backend) enum Service {
    S3,
    DynamoDb,
    Sts,
    Kms,
    Sso,
    SsoOidc,
}

impl Service {
    const ALL: [Self; 6] =
        [Self::S3, Self::DynamoDb, Self::Sts, Self::Kms, Self::Sso, Self::SsoOidc];

    /// As signatures, settings and variables have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::S3 => "s3",
            Self::DynamoDb => "dynamodb",
            Self::Sts => "sts",
            Self::Kms => "kms",
            Self::Sso => "sso",
            Self::SsoOidc => "sso_oidc",
        }
    }

    /// The setting that came before `endpoints`.
    fn old_setting(self) -> Option<&'static str> {
        match self {
            Self::S3 => Some("endpoint"),
            Self::DynamoDb => Some("dynamodb_endpoint"),
            Self::Sts => Some("sts_endpoint"),
            Self::Kms | Self::Sso | Self::SsoOidc => None,
        }
    }
}

pub(super) struct Endpoints {
    /// URLs with no slash at the end.
    custom: BTreeMap<Service, String>,
    uses_fips: bool,
    uses_dual_stack: bool,
}

impl Endpoints {
    /// A setting comes first, then a variable, then the profile.
    pub fn new(
        settings: &mut Settings<'_>,
        profiles: &Profiles,
        profile: &Section,
    ) -> Result<Self, Diagnostic> {
        let is_true = |text: &str| text.eq_ignore_ascii_case("true");
        let in_profile = |name: &str| profile.get(name).map(String::as_str);
        let ignores_configured = settings
            .variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
            .or(in_profile("ignore_configured_endpoint_urls"))
            .is_some_and(is_true);
        let services = in_profile("services").and_then(|name| profiles.section("services", name));
        let mut nested = settings.nested("endpoints")?;
        let mut custom = BTreeMap::new();
        for service in Service::ALL {
            let name = service.name();
            let mut found = None;
            if let Some(old) = service.old_setting() {
                found = settings.string(old, &[])?;
                if let Some(nested) = &mut nested {
                    found = nested.string(name, &[])?.or(found);
                }
            }
            let upper = name.to_uppercase();
            let mut fallbacks = vec![
                settings.variable(&format!("AWS_ENDPOINT_URL_{upper}")),
                settings.variable(&format!("AWS_{upper}_ENDPOINT")),
            ];
            if !ignores_configured {
                let of_service = services.and_then(|all| all.get(&format!("{name}.endpoint_url")));
                fallbacks.push(settings.variable("AWS_ENDPOINT_URL"));
                fallbacks.extend([of_service.map(String::as_str), in_profile("endpoint_url")]);
            }
            if let Some(text) = found.as_deref().or(fallbacks.into_iter().flatten().next()) {
                custom.insert(service, plain_url(text).ok_or_else(|| invalid(settings, name))?);
            }
        }
        // IAM is only ever asked for the account's id, which STS gives.
        settings.take("iam_endpoint");
        if let Some(mut nested) = nested {
            nested.take("iam");
            nested.finish()?;
        }
        let mut flag = |name: &'static str| -> Result<bool, Diagnostic> {
            let given = settings.optional_flag(name, &[&format!("AWS_{}", name.to_uppercase())])?;
            Ok(given.unwrap_or_else(|| in_profile(name).is_some_and(is_true)))
        };
        Ok(Self {
            custom,
            uses_fips: flag("use_fips_endpoint")?,
            uses_dual_stack: flag("use_dualstack_endpoint")?,
        })
    }

    pub fn custom(&self, service: Service) -> Option<&str> {
        self.custom.get(&service).map(String::as_str)
    }

    /// With no slash at the end.
    pub fn url(&self, service: Service, region: &str) -> String {
        if let Some(custom) = self.custom(service) {
            return custom.to_owned();
        }
        let (domain, dual_stack_domain) = domains(region);
        // In GovCloud the usual endpoints of these two are the FIPS ones.
        let is_always_fips =
            region.starts_with("us-gov-") && matches!(service, Service::Sts | Service::DynamoDb);
        let fips = if self.uses_fips && !is_always_fips { "-fips" } else { "" };
        let host = match service {
            Service::Sso => "portal.sso",
            Service::SsoOidc => "oidc",
            other => other.name(),
        };
        if !self.uses_dual_stack {
            format!("https://{host}{fips}.{region}.{domain}")
        } else if service == Service::S3 {
            format!("https://{host}{fips}.dualstack.{region}.{domain}")
        } else {
            format!("https://{host}{fips}.{region}.{dual_stack_domain}")
        }
    }
}

/// The domains of a region's partition: the usual one, and that for IPv6 too.
fn domains(region: &str) -> (&'static str, &'static str) {
    let partitions = [
        ("cn-", ("amazonaws.com.cn", "api.amazonwebservices.com.cn")),
        ("eusc-", ("amazonaws.eu", "api.amazonwebservices.eu")),
        ("us-iso-", ("c2s.ic.gov", "api.aws.ic.gov")),
        ("us-isob-", ("sc2s.sgov.gov", "api.aws.scloud")),
    ];
    let partition = partitions.into_iter().find(|(prefix, _)| region.starts_with(prefix));
    partition.map_or(("amazonaws.com", "api.aws"), |(_, domains)| domains)
}

fn plain_url(text: &str) -> Option<String> {
    let url =
        if text.contains("://") { parse_url(text) } else { parse_url(&format!("https://{text}")) }?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    if has_login || url.query().is_some() || url.fragment().is_some() {
        return None;
    }
    Some(url.as_str().trim_end_matches('/').to_owned())
}

fn invalid(settings: &Settings<'_>, service: &str) -> Diagnostic {
    settings.error(format!(
        "The {service} endpoint must be an http or https URL, with no password or query in it."
    ))
}

/// Whether a name can be part of a host's.
pub(in crate::backend) fn is_label(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}
