//! An object's three forms: as its provider has it, as expressions see it, and as it is stored.

use crate::addr::ProviderAddr;
use crate::provider::RemoteObject;
use crate::schema::Schema;
use crate::state::{Attached, Extra, Object};
use crate::value::{Marks, Value, ValueError};
use std::sync::Arc;

/// An object, or none, in the first two forms.
#[derive(Clone)]
pub(crate) struct Existing {
    pub remote: RemoteObject,
    /// The same value, marked.
    pub value: Value,
}

impl Existing {
    pub fn none(schema: &Schema) -> Self {
        Self::plain(Value::null(schema.ty().clone()))
    }

    /// One that its provider has attached nothing to.
    pub fn plain(value: Value) -> Self {
        Self { remote: value.unmarked().into(), value }
    }

    /// `value` is that of the stored object.
    pub fn stored(object: &Object, value: Value) -> Self {
        let remote = RemoteObject {
            value: value.unmarked(),
            private: object.attachments.private.clone(),
            identity: object.attachments.identity.clone(),
            legacy: false,
        };
        Self { remote, value }
    }
}

/// `value`, sensitive wherever `model` or the schema is.
pub(crate) fn mark_like(schema: &Schema, value: &Value, model: &Value) -> Value {
    if !model.deep_marks().has(Marks::SENSITIVE) {
        return schema.mark_sensitive(value);
    }
    schema.mark_sensitive(&value.marked_at(&model.marked_paths(Marks::SENSITIVE), Marks::SENSITIVE))
}

/// A stored object's value, marked sensitive where the state or the schema says so.
pub(crate) fn decode(object: &Object, schema: &Schema) -> Result<Value, ValueError> {
    let value = Value::parse_json(&object.attributes, schema.ty())
        .or_else(|_| Value::parse_json(&schema.strip_removed(&object.attributes), schema.ty()))?;
    Ok(schema
        .mark_sensitive(&value.marked_at(&object.attachments.sensitive_paths, Marks::SENSITIVE)))
}

/// The stored form of a known object. It has no dependencies or flags yet.
pub(crate) fn encode(
    provider: &ProviderAddr,
    schema: &Schema,
    Existing { remote, value }: &Existing,
) -> Result<Object, ValueError> {
    let mut attributes = String::with_capacity(256);
    schema.without_write_only(value).write_json(schema.ty(), &mut attributes)?;
    let attached = Attached {
        sensitive_paths: value.marked_paths(Marks::SENSITIVE),
        private: remote.private.clone(),
        identity: remote.identity.clone(),
        extra: Extra::default(),
    };
    Ok(Object {
        provider: provider.clone(),
        // A copy, since an allocator may leave a string that is shrunk in its larger place.
        attributes: attributes.as_str().into(),
        schema_version: schema.version,
        tainted: false,
        create_before_destroy: false,
        dependencies: Arc::default(),
        attachments: attached.into(),
    })
}
