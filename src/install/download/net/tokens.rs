//! The token for a registry or a network mirror.

use super::program::Program;
use super::request::{authority, names_host};
use crate::diag::{Code, Diagnostic};
use crate::install::cli_config::CliConfig;
use crate::install::environment::Environment;
use crate::install::literal::{self, invalid};
use crate::install::mirror::platform;
use reqwest::Url;
use serde::Deserialize;
use std::path::PathBuf;

/// From a `TF_TOKEN_` variable, or else a `credentials` block, or else the credentials helper.
pub(super) async fn find(config: &CliConfig, host: &Url) -> Result<Option<String>, Diagnostic> {
    if let Some(token) = from_variable(&config.env, host) {
        return Ok(Some(token.to_owned()));
    }
    let blocks = config.labelled_blocks("credentials")?;
    if let Some((_, block)) = blocks.iter().rfind(|(name, _)| names_host(name, host)) {
        return Ok(block.string("token")?.map(str::to_owned));
    }
    from_helper(config, host).await
}

fn from_variable<'a>(env: &'a Environment, host: &Url) -> Option<&'a str> {
    let mut names = env.variables.keys().filter_map(|name| name.to_str());
    let name = names.find(|name| {
        let Some(spelled) = name.strip_prefix("TF_TOKEN_") else { return false };
        names_host(&spelled.replace("__", "-").replace('_', "."), host)
    })?;
    env.text(name)
}

async fn from_helper(config: &CliConfig, host: &Url) -> Result<Option<String>, Diagnostic> {
    #[derive(Deserialize)]
    struct Credentials {
        token: Option<String>,
    }

    let (name, block) = match config.labelled_blocks("credentials_helper")?[..] {
        [] => return Ok(None),
        [helper] => helper,
        [_, (_, second), ..] => {
            return Err(invalid(second.span, "Only one credentials_helper block is allowed."));
        }
    };
    let file = format!("terraform-credentials-{name}");
    let path = find_helper(&config.env, &file)
        .ok_or_else(|| invalid(block.span, format!("There is no {file} in a plugins folder.")))?;
    let mut helper = Program::new(path, &config.env);
    for argument in block.list("args")? {
        helper.command.arg(literal::string(argument)?);
    }
    helper.command.arg("get").arg(authority(host));
    let credentials: Credentials = serde_json::from_slice(&helper.run().await?)
        .map_err(|_| Code::Unauthorized.error(format!("{file} did not print a JSON object")))?;
    Ok(credentials.token)
}

/// Its name may end with a version, as in `_v1.2.0`.
fn find_helper(env: &Environment, file: &str) -> Option<PathBuf> {
    let homes =
        [env.under("HOME", ".terraform.d/plugins"), env.under("XDG_DATA_HOME", "opentofu/plugins")];
    let mut found = Vec::new();
    for dir in homes.into_iter().flatten().flat_map(|dir| [dir.join(platform()), dir]) {
        for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some(rest) = name.strip_prefix(file) else { continue };
            if rest.is_empty() || rest.starts_with("_v") {
                let version = rest.split('_').nth(1).and_then(|text| text.parse().ok());
                found.push((version, entry.path()));
            }
        }
    }
    let (_, newest): (Option<crate::version::Version>, _) = found.into_iter().max()?;
    Some(newest)
}
