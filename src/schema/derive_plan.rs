//! The plan that follows from a schema alone, for providers that do no planning of their own.

use super::layout::Member;
use super::walk::{children, counterpart, edit_objects, step_to};
use super::{Nesting, Schema};
use crate::collections::Set;
use crate::value::{Path, Value};

impl Schema {
    /// Makes the computed attributes that have no value unknown, at every depth.
    pub(crate) fn await_computed(&self, proposed: &Value) -> Value {
        let leave_open = |member: &Member, value: &Value| {
            (member.attribute.computed && value.is_null())
                .then(|| Value::unknown(member.attribute.ty.clone()))
        };
        self.edit_deep(proposed, |layout| layout.has_computed, leave_open)
            .unwrap_or_else(|| proposed.clone())
    }

    /// The places where an attribute that forces replacement changes. Each exists in both values.
    pub(crate) fn replacement_paths(&self, prior: &Value, proposed: &Value) -> Vec<Path> {
        if prior.is_null() || !self.layout().has_replacing {
            return Vec::new();
        }
        let changed = |member: &Member| {
            let within = replacements_in(member, member.of(prior), member.of(proposed));
            let from_here = |path: Path| {
                [member.step()].into_iter().chain(path.steps().iter().cloned()).collect()
            };
            within.into_iter().map(from_here).collect::<Vec<Path>>()
        };
        self.layout().members.iter().flat_map(changed).collect()
    }

    /// The object with only the attributes that force replacement.
    fn replacing_part(&self, object: &Value) -> Value {
        let part = self.edit_members(object, |member, value| match member.nested() {
            _ if member.attribute.forces_replacement => None,
            Some((nesting, schema)) if schema.layout().has_replacing => {
                edit_objects(nesting, value, |object| Some(schema.replacing_part(object)))
            }
            _ => Some(Value::null(value.ty())),
        });
        part.unwrap_or_else(|| object.clone())
    }
}

fn replacements_in(member: &Member, prior: &Value, proposed: &Value) -> Vec<Path> {
    let whole = || vec![Path::default()];
    let (nesting, schema) = match member.nested() {
        _ if prior == proposed => return Vec::new(),
        _ if member.attribute.forces_replacement => return whole(),
        Some((nesting, schema)) if schema.layout().has_replacing => (nesting, schema),
        _ => return Vec::new(),
    };
    if nesting.is_single() && prior.entries().is_some() && proposed.entries().is_some() {
        return schema.replacement_paths(prior, proposed);
    }
    let pairs = children(proposed).iter().enumerate().map(|(position, object)| {
        Some((step_to(proposed, position), counterpart(proposed, position, prior)?, object))
    });
    let pairs_up = matches!(nesting, Nesting::List | Nesting::Map)
        && proposed.is_known()
        && children(prior).len() == children(proposed).len();
    if pairs_up && let Some(pairs) = pairs.collect::<Option<Vec<_>>>() {
        let paths = pairs.into_iter().flat_map(|(step, prior, proposed)| {
            let within = schema.replacement_paths(prior, proposed).into_iter();
            within.map(move |path| {
                [step.clone()].into_iter().chain(path.steps().iter().cloned()).collect()
            })
        });
        return paths.collect();
    }
    // Objects came or went. In a set that is also how one changes, so there only the replacing parts count.
    let parts =
        |set| children(set).iter().map(|object| schema.replacing_part(object)).collect::<Set<_>>();
    let is_same = nesting == Nesting::Set && proposed.is_known() && parts(prior) == parts(proposed);
    if is_same { Vec::new() } else { whole() }
}
