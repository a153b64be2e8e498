//! Values as JSON with no types, and to and from serde.

use super::Read;
use crate::addr::Name;
use crate::json::{Escaping, Reader, Token, Writer};
use crate::value::{Number, Type, Value, ValueError};

impl Value {
    /// Plain JSON with exact numbers. Unknown values and infinities are `null`; sensitive values are shown.
    pub fn to_json_string(&self) -> String {
        let mut out = String::new();
        self.write_plain(&mut Writer::new(&mut out, Escaping::Go));
        out
    }

    fn write_plain(&self, json: &mut Writer<'_>) {
        if let Some(entries) = self.entries() {
            json.object(|json| {
                for (key, entry) in entries.iter() {
                    entry.write_plain(json.key(key));
                }
            });
        } else if self.container().is_some() {
            json.array(self.children(), |json, element| element.write_plain(json));
        } else if self.write_conforming(None, json).is_err() {
            json.null();
        }
    }

    /// Arrays become tuples and objects objects, as in `jsondecode`.
    pub(crate) fn parse_plain_json(text: &str) -> Result<Value, ValueError> {
        Reader::whole(text, read_plain)
    }

    /// The value as JSON, in which a number that is not a 64-bit integer becomes the nearest `f64`.
    /// Fails if any of it is unknown. Sensitive values are shown.
    pub fn to_json(&self) -> Result<serde_json::Value, ValueError> {
        self.deserialize()
    }

    /// The value as a Rust type, by way of JSON. Fails if any of it is unknown, so give a planned object to
    /// [`unknowns_as_null`](Self::unknowns_as_null) first.
    pub fn deserialize<T: serde::de::DeserializeOwned>(&self) -> Result<T, ValueError> {
        let mut text = String::new();
        self.write_conforming(None, &mut Writer::new(&mut text, Escaping::Go))?;
        serde_json::from_str(&text).map_err(|error| {
            if self.deep_marks().is_empty() {
                return ValueError::new(error.to_string());
            }
            // serde's message may quote the value.
            ValueError::new(format!("the value does not fit {}", std::any::type_name::<T>()))
        })
    }

    /// The value of a Rust type, by way of JSON: sequences become tuples, and structs and maps objects.
    pub fn from_serialize(source: &(impl serde::Serialize + ?Sized)) -> Result<Value, ValueError> {
        Self::parse_plain_json(
            &serde_json::to_string(source).map_err(|error| ValueError::new(error.to_string()))?,
        )
    }
}

fn read_plain(reader: &mut Reader<'_>) -> Read<Value> {
    match reader.token()? {
        Token::Null => Ok(Value::null(Type::Dynamic)),
        Token::Bool(flag) => Ok(flag.into()),
        Token::Number(text) => text.parse::<Number>().map(Value::from),
        Token::String(text) => Ok(Value::from(&*text)),
        Token::Array => reader.array(|reader, _| read_plain(reader)).map(Value::tuple),
        Token::Object => reader
            .object(|reader, key| Ok((Name::from(key), read_plain(reader)?)))
            .and_then(plain_object),
    }
}

/// A key may repeat only with values of one type, and then the last one counts.
fn plain_object(entries: Vec<(Name, Value)>) -> Read<Value> {
    let object = Value::object(entries.iter().cloned());
    let differs =
        |(key, value): &(Name, Value)| object.get(key).is_some_and(|kept| kept.ty() != value.ty());
    if object.children().len() < entries.len() && entries.iter().any(differs) {
        Err(ValueError::new("an object repeats a key, with values of different types"))
    } else {
        Ok(object)
    }
}

/// Arrays become tuples, and objects objects.
impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::null(Type::Dynamic),
            Json::Bool(flag) => (*flag).into(),
            Json::Number(number) => {
                number.to_string().parse::<Number>().map_or(Self::null(Type::Number), Self::from)
            }
            Json::String(text) => text.as_str().into(),
            Json::Array(elements) => Self::tuple(elements.iter().map(Self::from)),
            Json::Object(entries) => {
                Self::object(entries.iter().map(|(key, value)| (key.as_str(), value.into())))
            }
        }
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        Self::from(&json)
    }
}
