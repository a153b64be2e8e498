//! Differences that are only two ways to say that an attribute is unset.

use crate::value::{Marks, Value, View};

/// Whether two objects differ in nothing but attributes that are null in one and empty in the other.
///
/// This compares values and not their tree, in which such an edit to a member of a set is a removal and
/// an addition.
pub(crate) fn is_noise(before: &Value, after: &Value) -> bool {
    // JSON leaves out the types, which differ between a null and an empty value where any type is allowed.
    let content = |value: &Value| empty_as_null(&value.unmarked()).to_json_string();
    after.is_wholly_known()
        && before.marked_paths(Marks::ALL) == after.marked_paths(Marks::ALL)
        && content(before) == content(after)
}

/// Only attributes become null: an empty element of a list or a map is there on purpose.
fn empty_as_null(value: &Value) -> Value {
    if value.children().is_empty() {
        return value.clone();
    }
    let is_object = matches!(value.view(), View::Object(_));
    let children = value.children().iter().map(|child| {
        if is_object && is_empty(child) { Value::null(child.ty()) } else { empty_as_null(child) }
    });
    value.with_children(children.collect())
}

fn is_empty(value: &Value) -> bool {
    match value.view() {
        View::String(text) => text.is_empty(),
        View::List(elements) | View::Set(elements) | View::Tuple(elements) => elements.is_empty(),
        View::Map(entries) => entries.is_empty(),
        _ => false,
    }
}
