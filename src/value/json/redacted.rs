//! Values as JSON that is safe to log.

use crate::value::{Number, Value, View};
use serde_json::Value as Json;

impl Value {
    /// The value as JSON that holds no secret. A part that is sensitive, ephemeral or unknown becomes the
    /// string that `Display` gives for it, such as `"(sensitive value)"`. A number that is not a 64-bit
    /// integer becomes the nearest `f64`.
    ///
    /// It knows only this value's marks. To show a change, use [`Change::diff`](crate::plan::Change::diff),
    /// which also hides the old value of what becomes sensitive.
    pub fn to_redacted_json(&self) -> Json {
        match self.view() {
            _ if !self.marks().is_empty() => Json::String(self.to_string()),
            View::Unknown => Json::String(self.to_string()),
            View::Null => Json::Null,
            View::Bool(flag) => Json::Bool(flag),
            View::Number(number) => number_json(number),
            View::String(text) => Json::String(text.into()),
            View::List(elements) | View::Set(elements) | View::Tuple(elements) => {
                elements.iter().map(Self::to_redacted_json).collect()
            }
            View::Map(entries) | View::Object(entries) => {
                entries.iter().map(|(key, entry)| (key, entry.to_redacted_json())).collect()
            }
        }
    }
}

/// A number beyond the range of `f64` stays text.
fn number_json(number: &Number) -> Json {
    let text = number.to_string();
    match text.parse() {
        Ok(number) => Json::Number(number),
        Err(_) => Json::String(text),
    }
}
