//! Modules in git, by the `git` program, so that users' credential helpers, SSH settings and `insteadOf` work.

use super::query::take_parameter;
use crate::config::installed::source::{ModuleSource, PackageAddr, split_getter};
use crate::diag::{Code, Diagnostic};
use crate::install::disk;
use crate::install::download::net::{Network, Program};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use std::io::Write;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// The others run a program that the address chooses.
const TRANSPORTS: [&str; 5] = ["https", "http", "ssh", "git", "file"];
const MAX_SUBMODULE_DEPTH: usize = 16;
/// Set when a git hook runs, and would turn our commands on the user's own repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

/// Clones into a new folder.
pub(super) async fn fetch(network: &Network, mut url: Url, into: &Path) -> Result<(), Diagnostic> {
    let parent = into.with_file_name("");
    let reference = take_parameter(&mut url, "ref");
    let depth = take_parameter(&mut url, "depth").map(|text| parse_depth(&text)).transpose()?;
    let key = take_parameter(&mut url, "sshkey").map(|key| key_file(&key, &parent)).transpose()?;
    check(network, &url)?;
    if let Some(reference) = &reference
        && reference.starts_with('-')
    {
        return Err(option_like("Its ref"));
    }
    let git = Git { network, key, depth: depth.flatten() };
    let outcome = git.clone_into(&url, reference.as_deref(), into).await;
    // A lone user of an HTTP URL is usually a token.
    let user = if url.scheme().starts_with("http") { url.username() } else { "" };
    let mut secrets = vec![url.password().unwrap_or(user), url.query().unwrap_or_default()];
    secrets.retain(|secret| !secret.is_empty());
    outcome.map_err(|error| error.redacted(&secrets))
}

/// Refuses what git or ssh could misread, and what the host does not allow.
fn check(network: &Network, url: &Url) -> Result<(), Diagnostic> {
    if !TRANSPORTS.contains(&url.scheme()) || url.cannot_be_a_base() {
        let summary = format!("Git's transport {:?} is not allowed", url.scheme());
        let detail =
            format!("The URL must start with one of {}, and \"://\".", TRANSPORTS.join(", "));
        return Err(Code::Forbidden.error(summary).with_detail(detail));
    }
    let path = url.path().trim_start_matches('/');
    for part in [url.username(), url.host_str().unwrap_or_default(), path] {
        if percent_decode_str(part).next() == Some(b'-') {
            return Err(option_like("A part of its URL"));
        }
    }
    // Git decodes these before it looks for the host, and so could find another than we do.
    let authority = format!("{}{}", url.username(), url.password().unwrap_or_default());
    let hides_host = percent_decode_str(&authority).any(|byte| b"/[]".contains(&byte))
        || url.host_str().is_some_and(|host| host.contains('%'));
    if hides_host && !url.scheme().starts_with("http") {
        return Err(Code::Forbidden.error("Its URL has an escape that would change its host"));
    }
    network.restrictions.check_url(url)
}

fn option_like(what: &str) -> Diagnostic {
    Code::Forbidden.error(format!("{what} starts with a dash, so git could read it as an option"))
}

/// Zero means the whole history.
fn parse_depth(text: &str) -> Result<Option<u32>, Diagnostic> {
    match text.parse() {
        Ok(0) => Ok(None),
        Ok(depth) => Ok(Some(depth)),
        Err(_) => Err(Code::InvalidConfig.error("Its depth is not a whole number")),
    }
}

/// Only its owner can read the file.
fn key_file(encoded: &str, dir: &Path) -> Result<NamedTempFile, Diagnostic> {
    // A plus sign in a query is read as a space.
    let key = BASE64_STANDARD
        .decode(encoded.replace(' ', "+"))
        .map_err(|_| Code::InvalidConfig.error("Its sshkey is not in base64"))?;
    let mut file = NamedTempFile::new_in(dir).map_err(|error| disk::cannot_write(dir, &error))?;
    file.write_all(&key).map_err(|error| disk::cannot_write(dir, &error))?;
    Ok(file)
}

struct Git<'a> {
    network: &'a Network,
    key: Option<NamedTempFile>,
    depth: Option<u32>,
}

impl Git<'_> {
    fn command(&self, dir: &Path, arguments: &[&str]) -> Program {
        let env = &self.network.config.env;
        let mut git = Program::new("git", env);
        for name in REPOSITORY_VARIABLES {
            git.command.env_remove(name);
        }
        if let Some(key) = &self.key {
            let ssh = env.text("GIT_SSH_COMMAND").unwrap_or("ssh");
            git.command.env("GIT_SSH_COMMAND", format!("{ssh} -i \"$OPGRAPH_SSH_KEY\""));
            git.command.env("OPGRAPH_SSH_KEY", key.path());
        }
        if self.network.restrictions.hosts.is_some() {
            git.command.args(["-c", "http.followRedirects=false"]);
        }
        git.command.current_dir(dir).args(arguments);
        git
    }

    async fn clone_into(
        &self,
        url: &Url,
        reference: Option<&str>,
        into: &Path,
    ) -> Result<(), Diagnostic> {
        let mut clone = self.command(&into.with_file_name(""), &["clone", "--quiet"]);
        if let Some(depth) = self.depth {
            clone.command.arg(format!("--depth={depth}"));
            clone.command.args(reference.map(|reference| format!("--branch={reference}")));
        }
        clone.command.arg("--").arg(url.as_str()).arg(into);
        clone.run().await?;
        if let (Some(reference), None) = (reference, self.depth) {
            self.command(into, &["checkout", "--quiet", reference, "--"]).run().await?;
        }
        let mut unvisited = vec![(into.to_owned(), 0)];
        while let Some((dir, depth)) = unvisited.pop() {
            if depth > MAX_SUBMODULE_DEPTH {
                return Err(Code::LimitExceeded.error("Its submodules are nested too deeply"));
            }
            for submodule in self.fetch_submodules(&dir).await? {
                unvisited.push((submodule, depth + 1));
            }
        }
        Ok(())
    }

    /// One level of submodules, so that each address is checked before it is used. Gives their folders.
    async fn fetch_submodules(&self, dir: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        if !dir.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        self.command(dir, &["submodule", "--quiet", "init"]).run().await?;
        let settings = self.command(dir, &["config", "--local", "--null", "--list"]).run().await?;
        for setting in String::from_utf8_lossy(&settings).split('\0') {
            if let Some((name, address)) = setting.split_once('\n')
                && name.starts_with("submodule.")
                && name.ends_with(".url")
            {
                check(self.network, &submodule_url(address)?)?;
            }
        }
        let mut update = self.command(dir, &["submodule", "--quiet", "update"]);
        update.command.args(self.depth.map(|depth| format!("--depth={depth}")));
        update.run().await?;
        let list = ["submodule", "--quiet", "foreach", r#"printf '%s\0' "$sm_path""#];
        let paths = self.command(dir, &list).run().await?;
        Ok(String::from_utf8_lossy(&paths)
            .split_terminator('\0')
            .map(|path| dir.join(path))
            .collect())
    }
}

fn submodule_url(address: &str) -> Result<Url, Diagnostic> {
    let invalid =
        || Code::Forbidden.error("The address of one of its submodules is not a plain URL");
    let Ok(ModuleSource { package: PackageAddr::Url(url), .. }) =
        ModuleSource::parse(&format!("git::{address}"))
    else {
        return Err(invalid());
    };
    // Git is given this address as it is, and reads a backslash otherwise than a URL's parser does.
    if address.contains('\\') {
        return Err(invalid());
    }
    Url::parse(split_getter(&url).1).map_err(|_| invalid())
}
