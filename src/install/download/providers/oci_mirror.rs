//! Providers in an OCI registry.

use super::release::Release;
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic, Source};
use crate::eval::{Environment, Evaluator, NoReferences};
use crate::install::download::net::Repository;
use crate::install::literal::{self, invalid};
use crate::limits::Limits;
use crate::syntax::{Expr, parse_template};
use crate::value::Value;
use crate::version::Version;

const PROVIDER: &str = "application/vnd.opentofu.provider";
const TARGET: &str = "application/vnd.opentofu.provider-target";

/// The repository that a `repository_template` gives for a provider.
pub(super) fn address(template: &Expr, source: &ProviderSource) -> Result<String, Diagnostic> {
    let wrong = || {
        let detail = format!(
            "This template gives no repository for {source}. It may use hostname, namespace and type."
        );
        invalid(&template.span, detail)
    };
    let text = Source::secret("repository_template", literal::string(template)?);
    let parsed = parse_template(&text, &Limits::default()).map_err(|_| wrong())?;
    let variables = Value::object([
        ("hostname", Value::from(source.host())),
        ("namespace", source.namespace().into()),
        ("type", source.name().into()),
    ]);
    let evaluator = Evaluator { env: &Environment::default(), scope: &NoReferences };
    let address = evaluator.template(&parsed, &variables).map_err(|_| wrong())?;
    Ok(address.as_str().ok_or_else(wrong)?.to_owned())
}

/// A tag cannot hold a plus sign, so it has an underscore in its place.
pub(super) async fn versions(mut repository: Repository<'_>) -> Result<Vec<String>, Diagnostic> {
    let mut versions = Vec::new();
    for tag in repository.tags().await? {
        let version = tag.replace('_', "+");
        // Tags such as `v1` or `1.2` parse too, but the version would not lead back to them.
        if version.parse::<Version>().is_ok_and(|parsed| parsed.to_string() == version) {
            versions.push(version);
        }
    }
    Ok(versions)
}

pub(super) async fn release(
    mut repository: Repository<'_>,
    version: &Version,
    platform: &str,
) -> Result<Option<Release>, Diagnostic> {
    let tag = version.to_string().replace('+', "_");
    let Some(index) = repository.manifest(&tag, PROVIDER).await? else { return Ok(None) };
    let mut targets = index.manifests.unwrap_or_default();
    targets.retain(|target| {
        let Some(built_for) = &target.platform else { return false };
        target.artifact_type.as_deref() == Some(TARGET)
            && format!("{}_{}", built_for.os, built_for.architecture) == platform
    });
    let target = match &targets[..] {
        [] => return Ok(None),
        [target] => target,
        _ => return Err(Code::Download.error(format!("The tag {tag} lists {platform} twice"))),
    };
    let Some(manifest) = repository.manifest(&target.digest, TARGET).await? else {
        return Ok(None);
    };
    let (request, sha256) = repository.archive(&manifest)?;
    Ok(Some(Release::new(request, [format!("zh:{sha256}")])))
}
