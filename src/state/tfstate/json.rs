//! Reads JSON without a tree, as pieces borrowed from the text.

use crate::state::Extra;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;

/// A string, borrowed unless it has escapes.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The text of a field, which is empty if the field is absent.
pub(super) fn text<'a>(field: &'a Option<Text<'_>>) -> &'a str {
    field.as_ref().map_or("", |text| &text.0)
}

/// Declares a struct of optional fields that also keeps those it does not know, which serde's derive
/// cannot do without building a tree.
macro_rules! open_struct {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident<$a:lifetime> { $($field:ident: $ty:ty,)* }) => {
        $(#[$doc])*
        #[derive(Default)]
        $visibility struct $name<$a> {
            $(pub $field: Option<$ty>,)*
            pub unknown: Vec<(Text<$a>, &$a RawValue)>,
        }

        impl<$a> serde::Deserialize<$a> for $name<$a> {
            fn deserialize<D: serde::Deserializer<$a>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_map(Self::default())
            }
        }

        impl<$a> serde::de::Visitor<$a> for $name<$a> {
            type Value = Self;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a JSON object")
            }

            fn visit_map<M: serde::de::MapAccess<$a>>(mut self, mut map: M) -> Result<Self, M::Error> {
                while let Some(key) = map.next_key::<Text<$a>>()? {
                    $(
                        let name = stringify!($field).strip_prefix("r#").unwrap_or(stringify!($field));
                        if key.0 == name {
                            if std::mem::replace(&mut self.$field, map.next_value()?).is_some() {
                                return Err(serde::de::Error::duplicate_field(name));
                            }
                            continue;
                        }
                    )*
                    self.unknown.push((key, map.next_value()?));
                }
                Ok(self)
            }
        }
    };
}
pub(super) use open_struct;

pub(super) fn extra(unknown: &[(Text<'_>, &RawValue)]) -> Extra {
    let members =
        unknown.iter().map(|(name, value)| (name.0.to_string(), compact(value).into_owned()));
    Extra::new(members.collect())
}

/// The value without the white space between its tokens.
pub(super) fn compact(value: &RawValue) -> Cow<'_, str> {
    let json = value.get();
    if !json.bytes().fold(false, |found, byte| found | (byte <= b' ')) {
        return Cow::Borrowed(json);
    }
    let mut out = String::with_capacity(json.len());
    let mut kept_from = 0;
    let mut in_string = false;
    let mut escaped = false;
    for (at, byte) in json.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            ..=b' ' if !in_string => {
                out.push_str(&json[kept_from..at]);
                kept_from = at + 1;
            }
            _ => {}
        }
    }
    Cow::Owned(out + &json[kept_from..])
}

/// An error's message without its position, which would be relative to a piece of the file.
pub(super) fn cause(error: serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}
