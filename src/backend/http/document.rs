//! A state and its journal as one JSON object: the state, with one more field, which OpenTofu ignores.

use crate::state::StoreError;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

const FIELD: &str = "opgraph_journal";

#[derive(Clone, Default)]
pub(super) struct Document {
    pub state: Bytes,
    pub journal: Vec<u8>,
}

/// Tells one writer's document from another's, also on a server that lays the JSON out anew.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Stamp {
    lineage: String,
    serial: u64,
    opgraph_journal: String,
}

impl Stamp {
    pub fn of(text: &[u8]) -> Self {
        serde_json::from_slice(text).unwrap_or_default()
    }
}

impl Document {
    /// What is not JSON is passed on as the state, whose reader says what is wrong with it.
    pub fn parse(text: Bytes) -> Self {
        let journal = Stamp::of(&text).opgraph_journal;
        if journal.is_empty() {
            return Self { state: text, journal: Vec::new() };
        }
        let state = match text.strip_prefix(opening(&journal).as_bytes()) {
            Some([b',', rest @ ..]) => [b"{", rest].concat(),
            Some(_) => Vec::new(),
            None => {
                let mut fields: BTreeMap<String, &RawValue> =
                    serde_json::from_slice(&text).unwrap_or_default();
                fields.remove(FIELD);
                serde_json::to_vec(&fields).unwrap_or_default()
            }
        };
        Self { state: state.into(), journal: journal.into_bytes() }
    }

    pub fn text(&self) -> Result<Bytes, StoreError> {
        if self.journal.is_empty() {
            return Ok(self.state.clone());
        }
        let opening = opening(std::str::from_utf8(&self.journal).map_err(StoreError::failed)?);
        let text = match self.state.trim_ascii_start() {
            [] => [opening.as_bytes(), b"}"].concat(),
            [b'{', rest @ ..] => [opening.as_bytes(), b",", rest].concat(),
            _ => return Err(StoreError::failed("the state is not a JSON object")),
        };
        Ok(text.into())
    }
}

fn opening(journal: &str) -> String {
    format!("{{\"{FIELD}\":{}", serde_json::Value::from(journal))
}
