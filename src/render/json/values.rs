//! A value as three parallel structures: what is known, what is unknown, and what is sensitive.

use super::writer::Json;
use crate::value::{Marks, Path, PathStep, Type, Value, View};

impl Json<'_> {
    /// Unknown entries are left out. Unknown elements are null, so that the others keep their places.
    pub fn value(&mut self, value: &Value) {
        match value.view() {
            _ if value.marks().has(Marks::EPHEMERAL) => self.literal("null"),
            View::Null | View::Unknown => self.literal("null"),
            View::Bool(value) => self.bool(value),
            View::Number(number) if number.is_infinite() => self.string_of(number),
            View::Number(number) => self.literal(number),
            View::String(text) => self.string(text),
            View::List(elements) | View::Set(elements) | View::Tuple(elements) => {
                self.array(elements, Self::value);
            }
            View::Map(entries) | View::Object(entries) => self.object(|json| {
                for (key, entry) in entries.iter().filter(|(_, entry)| entry.is_known()) {
                    json.key(key).value(entry);
                }
            }),
        }
    }

    /// `true` wherever the value is unknown.
    pub fn unknowns(&mut self, value: &Value) {
        self.mask(value, |value| match value.view() {
            View::Unknown => Mask::Flag(true),
            _ => Mask::of_container(value),
        });
    }

    /// `true` wherever the value is sensitive.
    pub fn sensitivity(&mut self, value: &Value) {
        self.mask(value, |value| match value.view() {
            _ if value.marks().has(Marks::SENSITIVE) => Mask::Flag(true),
            View::Unknown => match value.ty() {
                Type::List(_) | Type::Set(_) | Type::Tuple(_) => Mask::Array,
                Type::Map(_) | Type::Object(_) => Mask::Object,
                _ => Mask::Flag(false),
            },
            _ => Mask::of_container(value),
        });
    }

    /// Entries that would be `false` are left out.
    fn mask(&mut self, value: &Value, classify: fn(&Value) -> Mask) {
        match classify(value) {
            Mask::Flag(flag) => self.bool(flag),
            Mask::Array => {
                self.array(value.elements().unwrap_or_default(), |json, element| {
                    json.mask(element, classify)
                });
            }
            Mask::Object => self.object(|json| {
                for (key, entry) in value.entries().into_iter().flat_map(|entries| entries.iter()) {
                    if classify(entry) != Mask::Flag(false) {
                        json.key(key).mask(entry, classify);
                    }
                }
            }),
        }
    }

    pub fn path(&mut self, path: &Path) {
        self.array(path.steps(), |json, step| match step {
            PathStep::Attribute(name) | PathStep::Key(name) => json.string(name),
            PathStep::Index(index) => json.literal(index),
        });
    }

    pub fn ty(&mut self, ty: &Type) {
        match ty {
            Type::Dynamic => self.string("dynamic"),
            Type::Bool => self.string("bool"),
            Type::Number => self.string("number"),
            Type::String => self.string("string"),
            Type::List(element) => self.type_of_kind("list", |json| json.ty(element)),
            Type::Set(element) => self.type_of_kind("set", |json| json.ty(element)),
            Type::Map(element) => self.type_of_kind("map", |json| json.ty(element)),
            Type::Tuple(elements) => {
                self.type_of_kind("tuple", |json| json.array(elements.iter(), Self::ty))
            }
            Type::Object(attributes) => self.type_of_kind("object", |json| {
                json.object(|json| attributes.iter().for_each(|(name, ty)| json.key(name).ty(ty)));
            }),
        }
    }

    /// An array of the kind's name and whatever `parameters` writes.
    pub fn type_of_kind(&mut self, kind: &str, parameters: impl FnOnce(&mut Self)) {
        self.array([parameters], |json, parameters| {
            json.string(kind);
            parameters(json);
        });
    }

    /// A root output. One that is not wholly known has neither type nor value.
    pub fn output(&mut self, value: &Value, is_sensitive: bool) {
        self.object(|json| {
            json.key("sensitive").bool(is_sensitive);
            if value.is_wholly_known() {
                json.key("type").ty(&value.ty());
                json.key("value").value(value);
            }
        });
    }
}

#[derive(PartialEq)]
enum Mask {
    Flag(bool),
    Array,
    Object,
}

impl Mask {
    fn of_container(value: &Value) -> Self {
        match value.view() {
            View::List(_) | View::Set(_) | View::Tuple(_) => Self::Array,
            View::Map(_) | View::Object(_) => Self::Object,
            _ => Self::Flag(false),
        }
    }
}
