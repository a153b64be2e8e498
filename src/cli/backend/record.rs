//! What `init` remembers of the backend. It may hold credentials, so the file is private.

use super::{LOCAL, tofu};
use crate::failure::{Failure, Result};
use crate::files;
use serde::{Deserialize, Serialize};
use std::path::Path;

const FILE_NAME: &str = "opgraph-backend.json";
const VERSION: u32 = 1;

pub type Settings = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    #[serde(rename = "type")]
    pub kind: String,
    /// Those of the block and the overrides together, without nulls.
    pub settings: Settings,
    /// What `-backend-config` gave.
    pub overrides: Settings,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    backend: Record,
    /// The checksum of OpenTofu's record when this one was written. Another means that `tofu init` came later.
    tofu_checksum: Option<u32>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Record {
    pub fn new(kind: &str, mut settings: Settings, overrides: Settings) -> Self {
        settings.extend(overrides.clone());
        drop_nulls(&mut settings);
        Self { kind: kind.to_owned(), settings, overrides }
    }

    /// What holds when there is no backend block.
    pub fn local() -> Self {
        Self::new(LOCAL, Settings::new(), Settings::new())
    }

    pub fn is_same_backend(&self, other: &Self) -> bool {
        self.kind == other.kind && self.settings == other.settings
    }

    /// The record of the later of the last `opgraph init` and the last `tofu init`. `block` is what the
    /// backend block sets now.
    pub fn load(data_dir: &Path, block: &Settings) -> Result<Option<Self>> {
        let path = data_dir.join(FILE_NAME);
        let ours = files::read_optional(&path)?
            .map(|text| parse(&text).map_err(|why| unreadable(&path, &why)));
        let (ours, theirs) = (ours.transpose()?, tofu::File::read(data_dir)?);
        match (ours, theirs) {
            (Some(ours), Some(theirs)) if ours.tofu_checksum == Some(theirs.checksum()) => {
                Ok(Some(ours.backend))
            }
            (_, Some(theirs)) => theirs.record(block),
            (ours, None) => Ok(ours.map(|ours| ours.backend)),
        }
    }

    pub fn save(&self, data_dir: &Path) -> Result {
        let tofu_checksum = tofu::File::read(data_dir)?.map(|theirs| theirs.checksum());
        let stored = Stored { version: VERSION, backend: self.clone(), tofu_checksum };
        Ok(files::write_private(
            &data_dir.join(FILE_NAME),
            &format!("{:#}\n", serde_json::json!(stored)),
        )?)
    }
}

fn parse(text: &str) -> Result<Stored, String> {
    match serde_json::from_str(text).map_err(|error| damage(&error))? {
        Versioned { version: VERSION } => {
            serde_json::from_str(text).map_err(|error| damage(&error))
        }
        Versioned { version } => {
            Err(format!("Its format, version {version}, is not one that this release reads."))
        }
    }
}

/// The parser's own words could quote a credential.
pub fn damage(error: &serde_json::Error) -> String {
    format!("It is damaged at line {}.", error.line())
}

pub fn unreadable(path: &Path, why: &str) -> Failure {
    let detail = format!("{why} Run `opgraph init -reconfigure`, with any -backend-config flags.");
    Failure::new(format!("Cannot read the backend's settings in {}", path.display()), detail)
}

fn drop_nulls(settings: &mut Settings) {
    settings.retain(|_, value| !value.is_null());
    settings.values_mut().filter_map(serde_json::Value::as_object_mut).for_each(drop_nulls);
}
