//! What documents hold. These types are a stored format, whose version is that of the envelope in `key`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::path::PathBuf;

/// All that a worker needs to plan a stack.
#[derive(Serialize, Deserialize)]
pub(crate) struct Bundle {
    pub source: Source,
    pub settings: Settings,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Address(String),
    /// In the format of tar.
    Archive(Bytes),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// The root module's folder within the source.
    pub dir: PathBuf,
    pub workspace: String,
    /// Names and texts.
    pub variable_files: Vec<(String, String)>,
    pub variables: Vec<(String, String)>,
    pub backend_config: Vec<(String, String)>,
    pub is_destroy: bool,
    /// Whether the configuration may put its folder's absolute path into a value.
    pub needs_fixed_path: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedPlan {
    /// The folder as planning left it, since a data source may write a file that the apply reads.
    pub bundle: Bundle,
    pub plan: Bytes,
}

/// What a person found of a pending create.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    pub import_id: Option<String>,
}

/// Written in base64.
pub(crate) struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        BASE64_STANDARD.decode(text).map(Self).map_err(serde::de::Error::custom)
    }
}
