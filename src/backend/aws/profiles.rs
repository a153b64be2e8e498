//! The shared configuration and credentials files.
//!
//! Their dialect is not quite INI: names ignore case, a repeated section adds to the first, and a name
//! with no value opens a group of indented ones.

use crate::backend::Settings;
use crate::backend::cloud::LARGEST_FILE;
use crate::diag::Diagnostic;
use crate::files::read_text;
use std::collections::BTreeMap;

/// A name in a group is `GROUP.NAME`.
pub(super) type Section = BTreeMap<String, String>;

/// By heading, as the configuration file spells it: `profile NAME`, `sso-session NAME` or `services NAME`.
#[derive(Default)]
pub(super) struct Profiles(BTreeMap<String, Section>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum File {
    Config,
    Credentials,
}

impl Profiles {
    /// Later files win, and credentials files win over the others. A file that is not there is empty.
    pub fn load(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let mut config = settings.strings("shared_config_files")?;
        if config.is_empty() {
            let named =
                ["AWS_SHARED_CONFIG_FILE", "AWS_CONFIG_FILE"].map(|name| settings.variable(name));
            config.push(named[0].or(named[1]).unwrap_or("~/.aws/config").into());
        }
        let mut credentials = settings.strings("shared_credentials_files")?;
        let single =
            settings.string("shared_credentials_file", &["AWS_SHARED_CREDENTIALS_FILE"])?;
        if credentials.is_empty() {
            credentials.push(single.unwrap_or_else(|| "~/.aws/credentials".into()));
        }
        let mut profiles = Self::default();
        for (file, names) in [(File::Config, config), (File::Credentials, credentials)] {
            for path in names.iter().map(|name| settings.path(name)) {
                match read_text(&path, LARGEST_FILE) {
                    Ok(text) => profiles.add(&text, file),
                    // A home of /dev/null, as services often have, is no folder.
                    Err(_) if !path.exists() => {}
                    Err(error) => {
                        return Err(
                            settings.error(format!("Cannot read {}: {error}.", path.display()))
                        );
                    }
                }
            }
        }
        Ok(profiles)
    }

    fn add(&mut self, text: &str, file: File) {
        let mut section: Option<&mut Section> = None;
        let mut group: Option<String> = None;
        for line in text.lines() {
            let content = without_comment(line).trim();
            if let Some(rest) = content.strip_prefix('[') {
                let heading = rest.split(']').next().unwrap_or_default();
                let words: Vec<&str> = heading.split_whitespace().collect();
                let heading = if file == File::Credentials || words == ["default"] {
                    format!("profile {}", words.join(" "))
                } else {
                    words.join(" ")
                };
                section = Some(self.0.entry(heading).or_default());
                group = None;
                continue;
            }
            let Some((name, value)) = content.split_once('=') else { continue };
            let Some(section) = &mut section else { continue };
            let name = name.trim().to_lowercase();
            let value = unquoted(value.trim()).to_owned();
            match &group {
                Some(group) if line.starts_with([' ', '\t']) => {
                    section.insert(format!("{group}.{name}"), value);
                }
                _ if value.is_empty() => group = Some(name),
                _ => {
                    group = None;
                    section.insert(name, value);
                }
            }
        }
    }

    /// `kind` is `profile`, `sso-session` or `services`.
    pub fn section(&self, kind: &str, name: &str) -> Option<&Section> {
        self.0.get(&format!("{kind} {name}"))
    }
}

/// A comment begins a line, or follows white space.
fn without_comment(line: &str) -> &str {
    let begins_comment = |(at, _): &(usize, &str)| *at == 0 || line[..*at].ends_with([' ', '\t']);
    match line.match_indices(['#', ';']).find(begins_comment) {
        Some((at, _)) => &line[..at],
        None => line,
    }
}

fn unquoted(value: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(inner) = value.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote))
            && !inner.contains(quote)
        {
            return inner;
        }
    }
    value
}
