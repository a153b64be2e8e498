//! A value as three parallel structures: what is known, what is unknown, and what is sensitive.

use crate::json::Writer;
use crate::plan::Action;
use crate::value::{Marks, Path, PathStep, Type, Value, View};

/// Unknown entries are left out. Unknown elements are null, so that the others keep their places.
pub(super) fn write_value(json: &mut Writer<'_>, value: &Value) {
    match value.view() {
        _ if value.marks().has(Marks::EPHEMERAL) => json.null(),
        View::Null | View::Unknown => json.null(),
        View::Bool(value) => json.bool(value),
        View::Number(number) if number.is_infinite() => json.string_of(number),
        View::Number(number) => json.literal(number),
        View::String(text) => json.string(text),
        View::List(elements) | View::Set(elements) | View::Tuple(elements) => {
            json.array(elements, write_value);
        }
        View::Map(entries) | View::Object(entries) => json.object(|json| {
            for (key, entry) in entries.iter().filter(|(_, entry)| entry.is_known()) {
                write_value(json.key(key), entry);
            }
        }),
    }
}

/// `true` wherever the value is unknown.
pub(super) fn write_unknowns(json: &mut Writer<'_>, value: &Value) {
    write_mask(json, value, |value| match value.view() {
        View::Unknown => Mask::Flag(true),
        _ => Mask::of_container(value),
    });
}

/// `true` wherever the value is sensitive.
pub(super) fn write_sensitivity(json: &mut Writer<'_>, value: &Value) {
    write_mask(json, value, |value| match value.view() {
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
fn write_mask(json: &mut Writer<'_>, value: &Value, classify: fn(&Value) -> Mask) {
    match classify(value) {
        Mask::Flag(flag) => json.bool(flag),
        Mask::Array => json.array(value.elements().unwrap_or_default(), |json, element| {
            write_mask(json, element, classify);
        }),
        Mask::Object => json.object(|json| {
            for (key, entry) in value.entries().into_iter().flat_map(|entries| entries.iter()) {
                if classify(entry) != Mask::Flag(false) {
                    write_mask(json.key(key), entry, classify);
                }
            }
        }),
    }
}

pub(super) fn write_path(json: &mut Writer<'_>, path: &Path) {
    json.array(path.steps(), |json, step| match step {
        PathStep::Attribute(name) | PathStep::Key(name) => json.string(name),
        PathStep::Index(index) => json.literal(index),
    });
}

/// The members of a root output that say what it is. One that is not wholly known has none.
pub(super) fn write_type_and_value(json: &mut Writer<'_>, value: &Value) {
    if value.is_wholly_known() {
        value.ty().write_to(json.key("type"));
        write_value(json.key("value"), value);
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

pub(super) fn action_names(action: Action) -> &'static [&'static str] {
    match action {
        Action::NoOp => &["no-op"],
        Action::Create => &["create"],
        Action::Read => &["read"],
        Action::Update => &["update"],
        Action::Delete => &["delete"],
        Action::DeleteThenCreate => &["delete", "create"],
        Action::CreateThenDelete => &["create", "delete"],
        Action::Forget => &["forget"],
        Action::ForgetThenCreate => &["forget", "create"],
    }
}
