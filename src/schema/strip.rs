//! Drops from a stored object the attributes that its schema has since lost.

use super::Schema;
use crate::value::Type;
use serde_json::value::{RawValue, to_raw_value};
use std::borrow::Cow;
use std::collections::BTreeMap;

impl Schema {
    /// Stored attributes without those that the schema no longer has. Borrowed if nothing is to go.
    /// JSON of the wrong shape is left for its decoder to complain about.
    pub(crate) fn strip_removed<'a>(&self, json: &'a str) -> Cow<'a, str> {
        strip(json, self.ty())
            .map_or(Cow::Borrowed(json), |stripped| Cow::Owned(stripped.get().into()))
    }
}

/// `None` if nothing goes. What stays is kept as text, so numbers lose no digits.
fn strip(json: &str, ty: &Type) -> Option<Box<RawValue>> {
    match ty {
        _ if matches!(json, "null" | "[]" | "{}") || !holds_objects(ty) => None,
        Type::Object(object) => strip_entries(json, |name| object.get(name)),
        Type::Map(element) => strip_entries(json, |_| Some(element)),
        Type::List(element) | Type::Set(element) => {
            let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            let mut changed = false;
            let kept: Vec<_> =
                elements.into_iter().map(|it| strip_part(it, element, &mut changed)).collect();
            changed.then(|| to_raw_value(&kept).ok())?
        }
        _ => None,
    }
}

fn strip_entries<'a>(
    json: &str,
    type_of: impl Fn(&str) -> Option<&'a Type>,
) -> Option<Box<RawValue>> {
    let entries: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    let mut changed = false;
    let kept = entries
        .iter()
        .filter_map(|(key, it)| Some((key, strip_part(it, type_of(key)?, &mut changed))));
    let kept: BTreeMap<_, _> = kept.collect();
    (changed || kept.len() < entries.len()).then(|| to_raw_value(&kept).ok())?
}

fn strip_part<'a>(json: &'a RawValue, ty: &Type, changed: &mut bool) -> Cow<'a, RawValue> {
    let stripped = strip(json.get(), ty);
    *changed |= stripped.is_some();
    stripped.map_or(Cow::Borrowed(json), Cow::Owned)
}

fn holds_objects(ty: &Type) -> bool {
    match ty {
        Type::List(element) | Type::Set(element) | Type::Map(element) => holds_objects(element),
        _ => matches!(ty, Type::Object(_)),
    }
}
