//! The environment that the host gives, which is the only one that installing uses.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

#[derive(Default)]
pub(super) struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    /// Where the relative paths in variables start.
    pub cwd: PathBuf,
}

impl Environment {
    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(OsStr::new(name))?;
        if value.is_empty() { None } else { Some(value) }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        Some(self.cwd.join(self.get(name)?))
    }

    /// A path within the folder that a variable names.
    pub fn under(&self, name: &str, rest: &str) -> Option<PathBuf> {
        Some(self.path(name)?.join(rest))
    }

    /// The text with each `$NAME` and `${NAME}` replaced by that variable.
    pub fn expand(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (name, rest) = braced.unwrap_or_else(|| {
                let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
                piece.split_at(end.unwrap_or(piece.len()))
            });
            expanded += if name.is_empty() { "$" } else { self.text(name).unwrap_or_default() };
            expanded += rest;
        }
        expanded
    }

    /// The folders that serve as mirrors when no file says otherwise.
    pub fn implied_mirrors(&self) -> Vec<PathBuf> {
        let mut dirs = vec![self.cwd.join("terraform.d/plugins")];
        dirs.extend(self.under("HOME", ".terraform.d/plugins"));
        dirs.extend(self.under("XDG_DATA_HOME", "opentofu/plugins"));
        let own = self.path("XDG_DATA_HOME").or_else(|| self.under("HOME", ".local/share"));
        let shared = self.get("XDG_DATA_DIRS").unwrap_or(OsStr::new("/usr/local/share:/usr/share"));
        for dir in own.into_iter().chain(std::env::split_paths(shared)) {
            dirs.push(dir.join("terraform/plugins"));
        }
        dirs.retain(|dir| dir.is_dir());
        dirs
    }
}
