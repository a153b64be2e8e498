//! What `tofu init` remembers of the backend. This file is only ever read.

use super::record::{Record, Settings, damage, unreadable};
use crate::failure::Result;
use crate::files;
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};

pub struct File {
    path: PathBuf,
    text: String,
}

#[derive(Deserialize)]
struct Stored {
    backend: Option<StoredBackend>,
}

#[derive(Deserialize)]
struct StoredBackend {
    #[serde(rename = "type")]
    kind: String,
    /// Every setting of the backend, with null for those that are unset, and with overrides merged in.
    config: Settings,
    /// Of the block alone.
    hash: u64,
}

impl File {
    pub fn read(data_dir: &Path) -> Result<Option<Self>> {
        let path = data_dir.join("terraform.tfstate");
        Ok(files::read_optional(&path)?
            .filter(|text| !text.trim().is_empty())
            .map(|text| Self { path, text }))
    }

    pub fn checksum(&self) -> u32 {
        crc32fast::hash(self.text.as_bytes())
    }

    /// The file does not say which settings were overrides. While the block is as it was, all of them hold.
    pub fn record(&self, block: &Settings) -> Result<Option<Record>> {
        let stored = serde_json::from_str(&self.text)
            .map_err(|error| unreadable(&self.path, &damage(&error)));
        let Stored { backend: Some(backend) } = stored? else { return Ok(None) };
        let mut record = Record::new(&backend.kind, backend.config.clone(), Settings::new());
        if u64::from(block_hash(&backend, block)) == backend.hash {
            let overrides =
                record.settings.iter().filter(|(name, value)| block.get(*name) != Some(value));
            record.overrides =
                overrides.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        Ok(Some(record))
    }
}

/// OpenTofu's hash of a block: the CRC-32 of a text form of its type and of every setting that it could have.
fn block_hash(backend: &StoredBackend, block: &Settings) -> u32 {
    crc32fast::hash(
        format!("<{:?};{};>", backend.kind, object_text(block, &backend.config)).as_bytes(),
    )
}

/// `stored` stands in for the backend's schema, by naming every attribute and showing its type.
fn object_text(given: &Settings, stored: &Settings) -> String {
    let names: std::collections::BTreeSet<&String> = stored.keys().chain(given.keys()).collect();
    let texts = names.into_iter().map(|name| {
        value_text(
            given.get(name).unwrap_or(&Value::Null),
            stored.get(name).unwrap_or(&Value::Null),
        ) + ";"
    });
    format!("<{}>", texts.collect::<String>())
}

fn value_text(given: &Value, stored: &Value) -> String {
    match (given, stored) {
        (Value::Null, _) => "~".into(),
        (Value::Bool(_) | Value::String(_), Value::Bool(_)) | (Value::Bool(_), Value::Null) => {
            if given == true || given == "true" { "T" } else { "F" }.into()
        }
        (Value::String(number), Value::Number(_)) => number.clone(),
        (Value::String(text), _) => format!("{text:?}"),
        (Value::Bool(_) | Value::Number(_), Value::String(_)) => format!("\"{given}\""),
        (Value::Array(items), _) => {
            format!(
                "[{}]",
                items.iter().map(|item| value_text(item, &Value::Null) + ";").collect::<String>()
            )
        }
        (Value::Object(given), _) => {
            object_text(given, stored.as_object().unwrap_or(&Settings::new()))
        }
        _ => given.to_string(),
    }
}
