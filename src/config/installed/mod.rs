//! The record of the modules that have been installed, which OpenTofu reads and writes too.

pub(crate) mod source;
#[cfg(test)]
mod tests;

use crate::diag::{Code, Diagnostic};
use crate::eval::Environment;
use crate::files::{self, ReadError};
use crate::version;
use serde::{Deserialize, Serialize};
use source::ModuleSource;
use std::collections::BTreeMap;
use std::path::Path;

/// Where the manifest is, within the data folder.
pub(crate) const MANIFEST: &str = "modules/modules.json";

/// The records by path of calls, such as "network.subnets".
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Manifest(pub BTreeMap<String, Record>);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ManifestFile {
    modules: Option<Vec<Record>>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Record {
    pub key: String,
    #[serde(default)]
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The module's own folder, which may lie inside its package.
    pub dir: String,
}

impl Manifest {
    pub fn read(data_dir: &Path, env: &Environment) -> Result<Self, Diagnostic> {
        let path = data_dir.join(MANIFEST);
        if let Err(ReadError::Io(_)) = env.files.kind(&path) {
            return Ok(Self::default());
        }
        let unreadable = |error: ReadError| error.diagnostic(path.display());
        let bytes = env.files.read(&path, env.limits.file_size).map_err(unreadable)?;
        let text = files::text_of(&bytes).map_err(unreadable)?;
        let file: ManifestFile = serde_json::from_str(text).map_err(|error| {
            Code::ModuleNotInstalled
                .error(format!("Invalid module manifest {}", path.display()))
                .with_detail(format!("It is damaged at line {}.", error.line()))
        })?;
        let records = file.modules.into_iter().flatten();
        Ok(Self(records.map(|record| (record.key.clone(), record)).collect()))
    }

    /// The folder of a call's module, if what is installed is still what the call asks for.
    pub fn folder(
        &self,
        key: &str,
        source: &str,
        constraint: Option<&str>,
    ) -> Result<&str, Diagnostic> {
        let source = ModuleSource::parse(source)?;
        let Some(record) = self.0.get(key) else {
            return Err(Code::ModuleNotInstalled.error("Module not installed"));
        };
        if !source.is_recorded_as(&record.source) {
            return Err(Code::ModuleNotInstalled
                .error("Module source has changed since it was installed")
                .with_detail("The installed module came from another address."));
        }
        let Some(constraint) = constraint else { return Ok(&record.dir) };
        let Some(installed) = &record.version else { return Err(has_no_versions()) };
        if version::meets(installed, constraint).map_err(invalid_constraint)? {
            return Ok(&record.dir);
        }
        let detail = format!("The installed version, {installed}, does not meet {constraint:?}.");
        Err(Code::ModuleNotInstalled
            .error("Module version requirements have changed")
            .with_detail(detail))
    }
}

pub(crate) fn has_no_versions() -> Diagnostic {
    Code::InvalidConfig
        .error("Invalid module version")
        .with_detail("Only a module from a registry has versions.")
}

pub(crate) fn invalid_constraint(why: String) -> Diagnostic {
    Code::InvalidConfig.error("Invalid version constraint").with_detail(why)
}
