//! A tree of files that is held in memory.

use super::clean;
use super::system::{Entry, Kind};
use crate::diag::{Code, Diagnostic};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Bound;
use std::path::{Component, Path};
use std::sync::Arc;

/// Files by path, for a configuration that is in no folder. Cheap to clone. `Debug` shows only the paths.
///
/// Paths are relative, with `/` between their names. A folder exists if a file is in it.
///
/// ```
/// let mut files = opgraph::config::Files::new();
/// files.insert("main.tf", r#"module "web" { source = "./web" }"#)?;
/// files.insert("web/main.tf", "")?;
/// assert!(files.insert("../main.tf", "").is_err());
/// # Ok::<(), opgraph::diag::Diagnostic>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Files(Arc<BTreeMap<String, Arc<[u8]>>>);

impl Files {
    /// No files.
    pub fn new() -> Self {
        Self::default()
    }

    /// The files of these paths and contents, each added as by [`Files::insert`].
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
    ) -> Result<Self, Diagnostic> {
        let mut files = Self::new();
        for (path, content) in pairs {
            files.insert(path.as_ref(), content)?;
        }
        Ok(files)
    }

    /// Adds a file, or replaces the one at that path. It is an error if the path is absolute or has `..`,
    /// or if one name would be both a file and a folder.
    pub fn insert(
        &mut self,
        path: &str,
        content: impl AsRef<[u8]>,
    ) -> Result<&mut Self, Diagnostic> {
        let invalid = |why: &str| Code::InvalidOption.error("Invalid file path").with_detail(why);
        if path.len() > super::LONGEST_PATH {
            return Err(invalid(&format!("It is longer than {} bytes.", super::LONGEST_PATH)));
        }
        let leaves = |part| matches!(part, Component::RootDir | Component::ParentDir);
        if Path::new(path).components().any(leaves) {
            return Err(invalid(&format!("{path:?} must be relative, and may not have \"..\".")));
        }
        let name = clean(Path::new(path)).to_string_lossy().into_owned();
        if name == "." || path.ends_with('/') || self.kind(&name) == Some(Kind::Folder) {
            return Err(invalid(&format!("{path:?} is a folder.")));
        }
        let mut folders = name.match_indices('/').map(|(at, _)| &name[..at]);
        if let Some(file) = folders.find(|folder| self.0.contains_key(*folder)) {
            return Err(invalid(&format!("{path:?} lies in {file:?}, which is a file.")));
        }
        Arc::make_mut(&mut self.0).insert(name, content.as_ref().into());
        Ok(self)
    }

    /// The paths in order, each with its content.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(path, content)| (path.as_str(), &**content))
    }

    #[cfg(feature = "hcl")]
    pub(crate) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        Arc::make_mut(&mut self.0).retain(|path, _| keep(path));
    }

    /// Here and below, a path is clean, and that of the top folder is empty.
    pub(super) fn content(&self, path: &str) -> Option<&[u8]> {
        self.0.get(path).map(|content| &**content)
    }

    pub(super) fn kind(&self, path: &str) -> Option<Kind> {
        if self.0.contains_key(path) {
            return Some(Kind::File);
        }
        let prefix = prefix_of(path);
        let first = self.first_after(Bound::Included(&prefix));
        let is_folder = path.is_empty() || first.is_some_and(|first| first.starts_with(&prefix));
        if is_folder { Some(Kind::Folder) } else { None }
    }

    pub(super) fn entries(&self, folder: &str) -> Vec<Entry> {
        let prefix = prefix_of(folder);
        let mut entries = Vec::new();
        let mut next = self.first_after(Bound::Included(&prefix));
        while let Some(path) = next
            && let Some(rest) = path.strip_prefix(&prefix)
        {
            if let Some((name, _)) = rest.split_once('/') {
                entries.push(Entry { name: name.into(), kind: Some(Kind::Folder) });
                // "0" follows "/", so this passes over all that the folder holds.
                next = self.first_after(Bound::Included(&format!("{prefix}{name}0")));
            } else {
                entries.push(Entry { name: rest.into(), kind: Some(Kind::File) });
                next = self.first_after(Bound::Excluded(path));
            }
        }
        entries
    }

    fn first_after(&self, start: Bound<&str>) -> Option<&str> {
        self.0.range::<str, _>((start, Bound::Unbounded)).next().map(|(path, _)| path.as_str())
    }
}

/// What the paths in a folder start with.
fn prefix_of(folder: &str) -> String {
    if folder.is_empty() { String::new() } else { format!("{folder}/") }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Files").field(&self.0.keys()).finish()
    }
}
