//! From a value that was written by hand, with only some attributes, to one of a schema's type.

use super::walk::{children, step_to};
use super::{Attribute, Nesting, Schema};
use crate::value::{Value, ValueError};

impl Schema {
    /// Converts what is given. The attributes that are left out become null, and the blocks empty.
    /// It keeps marks.
    pub(crate) fn complete(&self, given: &Value) -> Result<Value, ValueError> {
        let Some(entries) = given.entries() else { return given.convert(self.ty()) };
        let mut object = self.empty_value();
        for (name, value) in entries.iter() {
            let Some(member) = self.layout().member(name) else {
                let error = ValueError::new(format!("the schema has no attribute {name:?}"));
                return Err(discreet(error, given));
            };
            let completed = if value.is_null() {
                Ok(member.empty.clone().marked(value.marks()))
            } else {
                member.attribute.complete(value)
            };
            let completed =
                completed.map_err(|error| discreet(error.inside(member.step()), given))?;
            object = object.with(name, completed);
        }
        Ok(object.marked(given.marks()))
    }
}

impl Attribute {
    pub(super) fn complete(&self, given: &Value) -> Result<Value, ValueError> {
        match self.nested_schema() {
            Some((nesting, schema)) if nesting.is_single() => schema.complete(given),
            Some((nesting, schema)) if given.is_known() => {
                complete_each(nesting, schema, given)?.marked(given.marks()).convert(&self.ty)
            }
            _ => given.convert(&self.ty),
        }
    }
}

/// Gives a tuple or an object, since the elements may differ in type.
fn complete_each(nesting: Nesting, schema: &Schema, given: &Value) -> Result<Value, ValueError> {
    if nesting == Nesting::Map && given.entries().is_none() {
        return Err(ValueError::new("a map of objects is required"));
    }
    if nesting != Nesting::Map && given.elements().is_none() {
        return Err(ValueError::new("a list of objects is required"));
    }
    let mut objects = Vec::new();
    for (position, object) in children(given).iter().enumerate() {
        let object = schema.complete(object);
        objects
            .push(object.map_err(|error| discreet(error.inside(step_to(given, position)), given))?);
    }
    Ok(match given.entries() {
        Some(entries) => Value::object(entries.keys().iter().cloned().zip(objects)),
        None => Value::tuple(objects),
    })
}

/// The keys of a marked value are part of its secret.
fn discreet(error: ValueError, container: &Value) -> ValueError {
    if container.marks().is_empty() {
        error
    } else {
        ValueError::new("a sensitive value does not fit the schema")
    }
}
