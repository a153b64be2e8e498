//! A provider that is needed, and the choice of its version.

use super::data_dir::DataDir;
use super::lock::{FILE_NAME, LockMode, Locked};
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic};
use crate::version::{Constraints, Version};
use std::collections::BTreeSet;

#[derive(Clone)]
pub(super) struct Requirement {
    pub source: ProviderSource,
    constraints: Constraints,
    locked: Option<Locked>,
    mode: LockMode,
}

impl Requirement {
    /// Fails if the lock file selects a version that must be kept, and that the constraints exclude.
    pub fn new<'a>(
        source: &ProviderSource,
        constraints: impl IntoIterator<Item = &'a str>,
        locked: Option<Locked>,
        mode: LockMode,
    ) -> Result<Self, Diagnostic> {
        let constraints = Constraints::all(constraints).map_err(|why| {
            Code::InvalidConfig
                .error(format!("Invalid version constraint on the provider {source}"))
                .with_detail(format!("{why}."))
        })?;
        let requirement = Self { source: source.clone(), constraints, locked, mode };
        match requirement.pinned() {
            Some(version) if !requirement.constraints.allows(version) => Err(Code::LockedVersion
                .error(format!("The locked version of the provider {source} is not allowed"))
                .with_detail(format!(
                    "{FILE_NAME} selects {version}, which does not meet the constraints \"{}\".",
                    requirement.constraints
                ))),
            _ => Ok(requirement),
        }
    }

    /// The version that the lock file leaves no choice about.
    pub fn pinned(&self) -> Option<&Version> {
        if self.mode == LockMode::Upgrade {
            return None;
        }
        Some(&self.locked.as_ref()?.version)
    }

    /// The locked version, if its package is installed.
    pub fn installed(&self, data_dir: &DataDir) -> Option<Version> {
        let locked = self.locked.as_ref()?;
        if data_dir.holds(&self.source, locked) { Some(locked.version.clone()) } else { None }
    }

    /// The pinned version, or else the newest allowed one, if it is among these.
    pub fn select<'a>(&self, versions: impl IntoIterator<Item = &'a Version>) -> Option<Version> {
        let is_wanted = |version: &&Version| match self.pinned() {
            Some(pinned) => pinned == *version,
            None => self.constraints.allows(version) && !version.is_zero(),
        };
        versions.into_iter().filter(is_wanted).max().cloned()
    }

    /// The entry for the lock file. Hashes are kept while the version stays.
    pub fn entry(&self, version: Version) -> Locked {
        let hashes = match &self.locked {
            Some(locked) if locked.version == version => locked.hashes.clone(),
            _ => BTreeSet::new(),
        };
        Locked { version, constraints: self.constraints.clone(), hashes }
    }

    /// The warning when only the installed version was found.
    pub fn not_upgraded(&self) -> Diagnostic {
        let summary = format!("The provider {} was not upgraded", self.source);
        Code::Download.warning(summary).with_detail("None of the places that were searched has it.")
    }

    /// The error when none of the versions that were found in these places will do.
    pub fn not_found<'a>(
        &self,
        platform: &str,
        places: &[String],
        found: impl IntoIterator<Item = &'a Version>,
    ) -> Diagnostic {
        let wanted = match (self.pinned(), self.constraints.to_string().as_str()) {
            (Some(version), _) => format!("the locked version {version}"),
            (None, "") => "a release".to_owned(),
            (None, text) => format!("a version that meets \"{text}\""),
        };
        let searched = match (places.join(", ").as_str(), newest_few(found).as_str()) {
            ("", _) => "no mirror is set up for it".to_owned(),
            (places, "") => format!("there is none in {places}"),
            (places, versions) => format!("there is only {versions} in {places}"),
        };
        Code::Download
            .error(format!("Cannot find the provider {}", self.source))
            .with_detail(format!("It needs {wanted} for {platform}, and {searched}."))
    }
}

/// The last few of a sorted list of versions, which at a registry has hundreds.
pub(super) fn newest_few<'a>(versions: impl IntoIterator<Item = &'a Version>) -> String {
    const SHOWN: usize = 8;
    let mut versions: Vec<String> = versions.into_iter().map(Version::to_string).collect();
    if versions.len() > SHOWN {
        let older = versions.len() - SHOWN;
        versions.splice(..older, [format!("{older} older")]);
    }
    versions.join(", ")
}
