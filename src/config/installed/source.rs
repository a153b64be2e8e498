//! The address of a module that is not local, in the one spelling that OpenTofu records.

use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::fmt;

const ESCAPED_IN_QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A package, and the module's folder within it. It can hold credentials, so errors do not repeat it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct ModuleSource {
    pub package: PackageAddr,
    /// Cleaned, and empty for the package's root.
    pub subfolder: String,
}

/// What is downloaded as a whole.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum PackageAddr {
    /// `path` is `NAMESPACE/NAME/SYSTEM`.
    Registry { host: String, path: String },
    /// A URL, which may start with the way to fetch it, such as `git::`.
    Url(String),
}

impl ModuleSource {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let (package, subfolder) = split_subfolder(text);
        let package = match registry_package(&package) {
            Some(package) => package,
            None => PackageAddr::Url(full_url(&package)?),
        };
        let PackageAddr::Url(url) = package else {
            return Ok(Self { package, subfolder: join_subfolders("", subfolder)? });
        };
        // A short form can itself name a folder, as `github.com/OWNER/REPO/FOLDER` does.
        let (url, outer) = split_subfolder(&url);
        Ok(Self { package: PackageAddr::Url(url), subfolder: join_subfolders(outer, subfolder)? })
    }

    /// Whether a manifest's record names this address, however either escapes its characters.
    pub fn is_recorded_as(&self, recorded: &str) -> bool {
        let Ok(recorded) = Self::parse(recorded) else { return false };
        percent_decode_str(&self.to_string()).eq(percent_decode_str(&recorded.to_string()))
    }
}

impl fmt::Display for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let package = self.package.to_string();
        if self.subfolder.is_empty() {
            return f.write_str(&package);
        }
        let (place, query) = split_query(&package);
        write!(f, "{place}//{}{query}", self.subfolder)
    }
}

impl fmt::Display for PackageAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry { host, path } => write!(f, "{host}/{path}"),
            Self::Url(url) => f.write_str(url),
        }
    }
}

fn invalid(detail: &str) -> Diagnostic {
    Code::InvalidConfig.error("Invalid module source").with_detail(detail)
}

/// The text before the query, and the query with its question mark.
fn split_query(text: &str) -> (&str, &str) {
    text.split_at(text.find('?').unwrap_or(text.len()))
}

/// `PACKAGE//SUBFOLDER?QUERY` as `PACKAGE?QUERY` and `SUBFOLDER`.
fn split_subfolder(text: &str) -> (String, &str) {
    let (place, query) = split_query(text);
    let after_scheme = place.find("://").map_or(0, |at| at + "://".len());
    match place[after_scheme..].split_once("//") {
        Some((package, subfolder)) => {
            (format!("{}{package}{query}", &place[..after_scheme]), subfolder)
        }
        None => (text.to_owned(), ""),
    }
}

/// One subfolder within another, without `.`, `..` or spare slashes.
pub(crate) fn join_subfolders(outer: &str, inner: &str) -> Result<String, Diagnostic> {
    let mut parts = Vec::new();
    for part in outer.split('/').chain(inner.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop().ok_or_else(|| invalid("Its subfolder leads out of the package."))?;
            }
            _ => parts.push(part),
        }
    }
    let is_written_as_dot = parts.is_empty() && !(outer.is_empty() && inner.is_empty());
    Ok(if is_written_as_dot { ".".to_owned() } else { parts.join("/") })
}

fn registry_package(text: &str) -> Option<PackageAddr> {
    let parts: Vec<&str> = text.split('/').collect();
    let (host, namespace, name, system) = match parts[..] {
        [namespace, name, system] => (ProviderSource::DEFAULT_HOST, namespace, name, system),
        [host, namespace, name, system] => (host, namespace, name, system),
        _ => return None,
    };
    let host = host.to_lowercase();
    let host = host.strip_suffix(":443").unwrap_or(&host);
    let is_system = is_registry_name(system)
        && system.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    if !(is_registry_host(host)
        && is_registry_name(namespace)
        && is_registry_name(name)
        && is_system)
    {
        return None;
    }
    let path = format!("{namespace}/{name}/{system}");
    Some(PackageAddr::Registry { host: host.to_owned(), path })
}

fn is_registry_host(host: &str) -> bool {
    let (name, port) = host.split_once(':').unwrap_or((host, "443"));
    let is_label =
        |label: &str| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || c == '-');
    name.contains('.')
        && name.split('.').all(is_label)
        && port.parse::<u16>().is_ok()
        && !["github.com", "bitbucket.org"].contains(&name)
}

fn is_registry_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    name.len() <= 64
        && name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|c| is_plain(c) || c == '-' || c == '_')
}

/// `git::URL` as `git` and `URL`.
pub(crate) fn split_getter(text: &str) -> (Option<&str>, &str) {
    match text.split_once("::") {
        Some((getter, url)) if getter.chars().all(|c| c.is_ascii_alphanumeric()) => {
            (Some(getter), url)
        }
        _ => (None, text),
    }
}

/// Spells a short form out.
fn full_url(text: &str) -> Result<String, Diagnostic> {
    let (getter, rest) = split_getter(text);
    if has_scheme(rest) {
        return Ok(text.to_owned());
    }
    let (place, query) = split_query(rest);
    let (implied, url) = if let Some(url) = hosted_repository(place) {
        (Some("git"), url + query)
    } else if let Some(url) = ssh_repository(place, getter) {
        (Some("git"), url + &sorted_query(query))
    } else if let Some(url) = gcs_object(place) {
        (Some("gcs"), url + query)
    } else if let Some(url) = s3_object(place) {
        (Some("s3"), url + query)
    } else if place.starts_with('/') {
        (None, format!("file://{rest}"))
    } else {
        return Err(invalid(
            "It is neither a registry's address nor a URL. If a local folder is meant, start its \
             path with \"./\".",
        ));
    };
    Ok(match getter.or(implied) {
        Some(getter) => format!("{getter}::{url}"),
        None => url,
    })
}

fn has_scheme(text: &str) -> bool {
    let Some((scheme, _)) = text.split_once(':') else { return false };
    scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

/// `github.com/OWNER/REPO[/FOLDER]`, and the same on Bitbucket.
fn hosted_repository(place: &str) -> Option<String> {
    let mut parts = place.splitn(4, '/');
    let host = parts.next()?;
    if !["github.com", "bitbucket.org"].contains(&host) {
        return None;
    }
    let owner = parts.next()?;
    let repository = parts.next()?;
    let repository = repository.strip_suffix(".git").unwrap_or(repository);
    let url = format!("https://{host}/{owner}/{repository}.git");
    Some(match parts.next() {
        Some(folder) => format!("{url}//{folder}"),
        None => url,
    })
}

/// `USER@HOST:PATH`. Only the user `git` implies git.
fn ssh_repository(place: &str, getter: Option<&str>) -> Option<String> {
    let (user, rest) = place.split_once('@')?;
    let (host, path) = rest.split_once(':')?;
    if user != "git" && getter != Some("git") {
        return None;
    }
    Some(format!("ssh://{user}@{host}/{}", path.strip_prefix('/').unwrap_or(path)))
}

/// The query with its parameters sorted by name and escaped anew.
fn sorted_query(query: &str) -> String {
    let respell = |text: &str| {
        let text = text.replace('+', " ");
        let decoded = percent_decode_str(&text).decode_utf8_lossy();
        utf8_percent_encode(&decoded, ESCAPED_IN_QUERY).to_string().replace("%20", "+")
    };
    let mut parameters = Vec::new();
    for parameter in query.trim_start_matches('?').split('&').filter(|text| !text.is_empty()) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        parameters.push((respell(name), respell(value)));
    }
    parameters.sort_by(|a, b| a.0.cmp(&b.0));
    let mut sorted = String::new();
    for (name, value) in parameters {
        sorted.push(if sorted.is_empty() { '?' } else { '&' });
        sorted += &format!("{name}={value}");
    }
    sorted
}

fn gcs_object(place: &str) -> Option<String> {
    let (host, path) = place.split_once('/')?;
    let (_, object) = path.split_once('/')?;
    if !host.ends_with(".googleapis.com") {
        return None;
    }
    Some(format!("https://www.googleapis.com/storage/{object}"))
}

/// Moves a bucket from the host's name into the path.
fn s3_object(place: &str) -> Option<String> {
    let (host, path) = place.split_once('/')?;
    let labels: Vec<&str> = host.strip_suffix(".amazonaws.com")?.split('.').collect();
    match labels[..] {
        [service] => Some(format!("https://{service}.amazonaws.com/{path}")),
        [bucket, service] => Some(format!("https://{service}.amazonaws.com/{bucket}/{path}")),
        [bucket, "s3", region] => {
            Some(format!("https://s3.{region}.amazonaws.com/{bucket}/{path}"))
        }
        _ => None,
    }
}
