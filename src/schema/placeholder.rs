//! Elements that stand for an unknown number of elements.
//!
//! A list or set of objects may be written as `dynamic` blocks whose `for_each` is unknown. Were the whole
//! attribute then unknown, the legacy SDK would take it for unset and plan to keep the old elements. So the
//! provider is shown one element of which every attribute is unknown.

use super::Schema;
use super::walk::{children, edit_objects};
use crate::value::{Value, View};

impl Schema {
    /// The element that stands for any number of objects of this schema.
    pub(crate) fn placeholder(&self) -> Value {
        let members = self.layout().members.iter();
        Value::object(members.map(|it| (it.name.clone(), Value::unknown(it.attribute.ty.clone()))))
    }

    /// A planned object in which collections that hold a placeholder are unknown, so that nothing comes to
    /// rely on their length.
    pub(crate) fn without_placeholders(&self, planned: &Value) -> Value {
        self.open_collections(planned).unwrap_or_else(|| planned.clone())
    }

    fn open_collections(&self, object: &Value) -> Option<Value> {
        if object.is_wholly_known() {
            return None;
        }
        self.edit_members(object, |member, value| match member.nested() {
            Some((nesting, schema)) => {
                edit_objects(nesting, value, |it| schema.open_collections(it))
            }
            None if holds_placeholder(value) => {
                Some(Value::unknown(value.ty()).marked(value.deep_marks()))
            }
            None => None,
        })
    }
}

/// Whether this is a list or set whose length is open.
pub(super) fn holds_placeholder(collection: &Value) -> bool {
    let is_placeholder = |element: &Value| {
        matches!(element.view(), View::Object(_))
            && !element.is_wholly_known()
            && !children(element).iter().any(Value::is_known)
    };
    match collection.view() {
        View::List(elements) | View::Set(elements) => elements.iter().any(is_placeholder),
        _ => false,
    }
}
