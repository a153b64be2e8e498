//! The serialised form of a diff. It is written by hand, so that a refactor cannot change it.

use super::{AttributeDiff, Diff, Edit, Side};
use crate::value::PathStep;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value as Json;

const VERSION: u32 = 1;

impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("version", &VERSION)?;
        map.serialize_entry("attributes", &self.attributes)?;
        map.end()
    }
}

impl Serialize for AttributeDiff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let steps: Vec<Json> = self.path.steps().iter().map(step_json).collect();
        let mut map = serializer.serialize_map(Some(6))?;
        map.serialize_entry("path", &self.path.to_string())?;
        map.serialize_entry("steps", &steps)?;
        map.serialize_entry("edit", &self.edit)?;
        map.serialize_entry("before", &self.before)?;
        map.serialize_entry("after", &self.after)?;
        map.serialize_entry("forces_replacement", &self.forces_replacement)?;
        map.end()
    }
}

fn step_json(step: &PathStep) -> Json {
    match step {
        PathStep::Attribute(name) | PathStep::Key(name) => Json::from(&**name),
        PathStep::Index(index) => Json::from(*index),
    }
}

impl Serialize for Edit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(match self {
            Self::Keep => "keep",
            Self::Add => "add",
            Self::Remove => "remove",
            Self::Change => "change",
        })
    }
}

impl Serialize for Side {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let kind = match self {
            Self::Absent => "absent",
            Self::Shown(_) => "shown",
            Self::Sensitive => "sensitive",
            Self::Unknown => "unknown",
            Self::WriteOnly => "write_only",
        };
        let mut entries = vec![("kind", Json::from(kind))];
        if let Self::Shown(value) = self {
            entries.push(("value", value.to_redacted_json()));
        }
        serializer.collect_map(entries)
    }
}
