//! The credentials for an OCI repository, from the CLI configuration or from Docker's files.

use super::program::Program;
use super::request::basic;
use crate::diag::{Code, Diagnostic};
use crate::install::cli_config::{CliConfig, Table};
use crate::install::environment::Environment;
use crate::install::literal::{self, invalid};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

pub(super) enum Credentials {
    /// A user and password, as a whole `Authorization` header.
    Basic(String),
    OAuth {
        access_token: Option<String>,
        refresh_token: String,
    },
}

enum Source {
    Given(Credentials),
    /// The `NAME` of `docker-credential-NAME`.
    Helper(String),
}

/// Each source, after the `HOST[/PATH]` that it is for; an empty one is for all.
type Sources = Vec<(String, Source)>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DockerFile {
    auths: Option<BTreeMap<String, DockerAuth>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Deserialize)]
struct DockerAuth {
    auth: Option<String>,
}

/// The longest prefix of the repository's address wins, and among equals the first.
pub(super) async fn find(
    config: &CliConfig,
    host: &str,
    name: &str,
) -> Result<Option<Credentials>, Diagnostic> {
    let address = format!("{host}/{name}/");
    let mut sources = all_sources(config)?;
    sources.retain(|(prefix, _)| prefix.is_empty() || address.starts_with(&format!("{prefix}/")));
    match sources.into_iter().rev().max_by_key(|(prefix, _)| prefix.len()) {
        None => Ok(None),
        Some((_, Source::Given(credentials))) => Ok(Some(credentials)),
        Some((_, Source::Helper(helper))) => ask_helper(&config.env, &helper, host).await,
    }
}

fn all_sources(config: &CliConfig) -> Result<Sources, Diagnostic> {
    let mut sources = Sources::new();
    for (prefix, block) in config.labelled_blocks("oci_credentials")? {
        sources.push((prefix.to_owned(), configured(block)?));
    }
    let mut files = usual_docker_files(&config.env);
    if let Some(defaults) = config.only_block("oci_default_credentials")? {
        if let Some(helper) = defaults.string("docker_credentials_helper")? {
            sources.push((String::new(), Source::Helper(helper.to_owned())));
        }
        if let Some(listed) = defaults.get("docker_style_config_files") {
            let own_file = PathBuf::from(&defaults.span.source().name);
            files.clear();
            for name in literal::list(Some(listed))? {
                files.push(own_file.with_file_name("").join(literal::string(name)?));
            }
        }
        if defaults.flag("discover_ambient_credentials")? == Some(false) {
            files.clear();
        }
    }
    for path in files {
        let Some(text) = literal::read(&path)? else { continue };
        let file = serde_json::from_str(&text).map_err(|error| {
            let detail = format!("It is damaged at line {}.", error.line());
            Code::InvalidSettings
                .error(format!("Cannot read {}", path.display()))
                .with_detail(detail)
        })?;
        sources.extend(docker_sources(file));
    }
    Ok(sources)
}

fn configured(block: Table<'_>) -> Result<Source, Diagnostic> {
    if let (Some(user), Some(password)) = (block.string("username")?, block.string("password")?) {
        return Ok(Source::Given(Credentials::Basic(basic(user, password))));
    }
    if let Some(refresh_token) = block.string("refresh_token")? {
        let access_token = block.string("access_token")?.map(str::to_owned);
        let refresh_token = refresh_token.to_owned();
        return Ok(Source::Given(Credentials::OAuth { access_token, refresh_token }));
    }
    let detail = "It needs username and password, access_token and refresh_token, or \
                  docker_credentials_helper.";
    let helper = block.string("docker_credentials_helper")?;
    Ok(Source::Helper(helper.ok_or_else(|| invalid(block.span, detail))?.to_owned()))
}

fn usual_docker_files(env: &Environment) -> Vec<PathBuf> {
    let config_home = env.path("XDG_CONFIG_HOME").or_else(|| env.under("HOME", ".config"));
    let files = [
        env.under("XDG_RUNTIME_DIR", "containers/auth.json"),
        config_home.map(|dir| dir.join("containers/auth.json")),
        env.under("HOME", ".docker/config.json"),
        env.under("HOME", ".dockercfg"),
    ];
    files.into_iter().flatten().collect()
}

fn docker_sources(file: DockerFile) -> Sources {
    let mut sources = Sources::new();
    for (prefix, entry) in file.auths.unwrap_or_default() {
        // An entry without a password only marks a host whose password a helper has.
        let encoded = entry.auth.unwrap_or_default();
        if !encoded.is_empty() {
            sources.push((prefix, Source::Given(Credentials::Basic(format!("Basic {encoded}")))));
        }
    }
    let helpers = file.cred_helpers.unwrap_or_default().into_iter();
    for (host, helper) in helpers.chain(file.creds_store.map(|helper| (String::new(), helper))) {
        if !helper.is_empty() {
            sources.push((host, Source::Helper(helper)));
        }
    }
    sources
}

async fn ask_helper(
    env: &Environment,
    helper: &str,
    host: &str,
) -> Result<Option<Credentials>, Diagnostic> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Stored {
        username: String,
        secret: String,
    }

    let name = format!("docker-credential-{helper}");
    let mut program = Program::new(&name, env);
    program.command.arg("get");
    let output = program.output(&format!("https://{host}")).await?;
    if !output.status.success() {
        let has_none = output.stdout.starts_with(b"credentials not found");
        return if has_none { Ok(None) } else { Err(program.failure(&output)) };
    }
    let stored: Stored = serde_json::from_slice(&output.stdout)
        .map_err(|_| Code::Unauthorized.error(format!("{name} did not print credentials")))?;
    Ok(Some(if stored.username == "<token>" {
        Credentials::OAuth { access_token: None, refresh_token: stored.secret }
    } else {
        Credentials::Basic(basic(&stored.username, &stored.secret))
    }))
}
