//! The passwords in `.netrc`, which modules at HTTP URLs are fetched with.

use super::request::{authority, basic};
use crate::diag::Diagnostic;
use crate::install::environment::Environment;
use crate::install::literal;
use reqwest::Url;

#[derive(Default)]
struct Entry<'a> {
    /// `None` for the default entry.
    machine: Option<&'a str>,
    login: &'a str,
    password: &'a str,
}

/// The `Authorization` header for a URL that has no user of its own.
pub(in crate::install::download) fn netrc_authorization(
    env: &Environment,
    url: &Url,
) -> Result<Option<String>, Diagnostic> {
    if !url.username().is_empty() {
        return Ok(None);
    }
    let Some(path) = env.path("NETRC").or_else(|| env.under("HOME", ".netrc")) else {
        return Ok(None);
    };
    let text = literal::read(&path)?.unwrap_or_default();
    let entries = parse(&text);
    let host = authority(url);
    let entry_for = |machine| entries.iter().find(|entry| entry.machine == machine);
    let entry = entry_for(Some(&*host)).or(entry_for(url.host_str())).or(entry_for(None));
    Ok(entry.map(|entry| basic(entry.login, entry.password)))
}

fn parse(text: &str) -> Vec<Entry<'_>> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(str::split_whitespace);
    let mut entries: Vec<Entry<'_>> = Vec::new();
    while let Some(word) = words.next() {
        match (word, entries.last_mut()) {
            ("machine", _) => {
                let machine = Some(words.next().unwrap_or_default());
                entries.push(Entry { machine, ..Entry::default() });
            }
            ("default", _) => entries.push(Entry::default()),
            ("login", Some(entry)) => entry.login = words.next().unwrap_or_default(),
            ("password", Some(entry)) => entry.password = words.next().unwrap_or_default(),
            _ => {}
        }
    }
    entries
}
