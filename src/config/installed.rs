//! The record of the modules that `tofu init` has downloaded.

use super::files;
use crate::addr::{Map, ProviderSource};
use crate::diag::Diagnostic;
use crate::limits::Limits;
use crate::version;
use serde::Deserialize;
use std::path::Path;

const ADVICE: &str =
    "Run \"tofu init\" or \"tofu get\" to install it; opgraph downloads no modules.";

/// By path of calls.
#[derive(Default)]
pub(super) struct Manifest(Map<String, Record>);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Stored {
    modules: Option<Vec<Record>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    #[serde(default)]
    source: String,
    version: Option<String>,
    dir: String,
}

impl Manifest {
    pub fn read(data_dir: &Path, limits: &Limits) -> Result<Self, Diagnostic> {
        let path = data_dir.join("modules/modules.json");
        if !path.exists() {
            return Ok(Self::default());
        }
        let text = files::read(&path, &path.to_string_lossy(), limits)?;
        let stored: Stored =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                Diagnostic::error(format!("Invalid module manifest {}", path.display()))
                    .with_detail(format!(
                        "It is damaged at line {}. Delete it and run \"tofu get\".",
                        error.line()
                    ))
            })?;
        Ok(Self(
            stored
                .modules
                .into_iter()
                .flatten()
                .map(|record| (record.key.clone(), record))
                .collect(),
        ))
    }

    /// The folder of a call's module, if what is installed is still what the call asks for.
    /// Sources can hold credentials, so the errors do not repeat them.
    pub fn folder(
        &self,
        key: &str,
        source: &str,
        constraint: Option<&str>,
    ) -> Result<&str, Diagnostic> {
        let Some(record) = self.0.get(key) else {
            let hint = if source.contains([':', '.']) {
                ""
            } else {
                " If a local folder is meant, start its path with \"./\"."
            };
            return Err(
                Diagnostic::error("Module not installed").with_detail(format!("{ADVICE}{hint}"))
            );
        };
        if canonical(source) != canonical(&record.source) {
            return Err(Diagnostic::error("Module source has changed since it was installed")
                .with_detail(ADVICE));
        }
        let Some(constraint) = constraint else { return Ok(&record.dir) };
        let installed = record.version.as_deref().ok_or_else(|| {
            Diagnostic::error("Invalid module version")
                .with_detail("Only a module from a registry has versions.")
        })?;
        match version::meets(installed, constraint) {
            Ok(true) => Ok(&record.dir),
            Ok(false) => Err(Diagnostic::error("Module version requirements have changed")
                .with_detail(format!(
                    "The installed version, {installed}, does not meet {constraint:?}. {ADVICE}"
                ))),
            Err(why) => Err(Diagnostic::error("Invalid version constraint").with_detail(why)),
        }
    }
}

/// The parts of an address that its short forms share with the full one that OpenTofu records:
/// the host and path, and the query's parameters.
fn canonical(source: &str) -> (Vec<String>, Vec<String>) {
    let decoded =
        |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (place, query) = source.split_once('?').unwrap_or((source, ""));
    let place = place.split_once("::").map_or(place, |(_getter, rest)| rest);
    let place = place.split_once("://").map_or(place, |(_scheme, rest)| rest);
    let place = with_bucket_in_path(place).unwrap_or_else(|| place.to_owned());
    let parts = place
        .split(['/', ':'])
        .filter(|part| !matches!(*part, "" | "." | ProviderSource::DEFAULT_HOST));
    let mut parameters: Vec<String> = query.split('&').map(decoded).collect();
    parameters.sort();
    (parts.map(|part| decoded(part.trim_end_matches(".git"))).collect(), parameters)
}

/// OpenTofu records `BUCKET.s3-REGION.amazonaws.com/KEY` as `s3-REGION.amazonaws.com/BUCKET/KEY`.
fn with_bucket_in_path(place: &str) -> Option<String> {
    let (host, key) = place.split_once('/')?;
    let (bucket, service) = host.split_once('.')?;
    (service.starts_with("s3") && service.ends_with(".amazonaws.com"))
        .then(|| format!("{service}/{bucket}/{key}"))
}

#[cfg(test)]
mod tests {
    use super::canonical;

    #[test]
    fn short_forms_match_the_address_that_is_recorded() {
        for (short, recorded) in [
            (
                "b.s3-eu-west-1.amazonaws.com/m.zip",
                "s3::https://s3-eu-west-1.amazonaws.com/b/m.zip",
            ),
            (
                "b.s3.eu-west-1.amazonaws.com/m.zip",
                "s3::https://s3.eu-west-1.amazonaws.com/b/m.zip",
            ),
            ("www.googleapis.com/storage/v1/b/m", "gcs::https://www.googleapis.com/storage/v1/b/m"),
            ("git@example.com:b/m.git//sub?ref=1", "git::ssh://git@example.com/b/m.git//sub?ref=1"),
        ] {
            assert_eq!(canonical(short), canonical(recorded));
            assert_ne!(canonical(&short.replacen('b', "c", 1)), canonical(recorded));
        }
    }
}
