//! Ways to visit and edit values along a schema. An edit gives `None` for "unchanged", so that what
//! it leaves alone is shared and nothing is allocated.

use super::layout::{Layout, Member};
use super::{Nesting, Schema};
use crate::collections::Map;
use crate::value::{PathStep, Value};
use std::hash::{BuildHasher, Hash, Hasher};

/// The elements or attributes of a value, in order; none if it is null, unknown or primitive.
pub(super) fn children(value: &Value) -> &[Value] {
    value.children()
}

/// The step to the child at this position of a collection.
pub(super) fn step_to(collection: &Value, position: usize) -> PathStep {
    let key = collection.entries().and_then(|entries| entries.keys().get(position));
    key.map_or(PathStep::Index(position), |key| PathStep::Key(key.clone()))
}

/// The child of `other` with the key or index that the child at this position of `collection` has.
pub(super) fn counterpart<'a>(
    collection: &Value,
    position: usize,
    other: &'a Value,
) -> Option<&'a Value> {
    match collection.entries() {
        Some(entries) => other.get(entries.keys().get(position)?),
        None => other.elements()?.get(position),
    }
}

/// The value with the children at some positions replaced.
fn replace_children(value: &Value, edits: impl Iterator<Item = (usize, Value)>) -> Option<Value> {
    let mut edited: Option<Vec<Value>> = None;
    for (position, child) in edits {
        *edited.get_or_insert_with(|| children(value).to_vec()).get_mut(position)? = child;
    }
    edited.map(|children| value.with_children(children))
}

pub(super) fn edit_children(
    value: &Value,
    mut edit: impl FnMut(usize, &Value) -> Option<Value>,
) -> Option<Value> {
    let edits = children(value).iter().enumerate();
    replace_children(
        value,
        edits.filter_map(|(position, child)| Some((position, edit(position, child)?))),
    )
}

/// Edits each object in the value of a nested block or attribute.
pub(super) fn edit_objects(
    nesting: Nesting,
    value: &Value,
    mut edit: impl FnMut(&Value) -> Option<Value>,
) -> Option<Value> {
    if nesting.is_single() { edit(value) } else { edit_children(value, |_, object| edit(object)) }
}

/// The objects in the value of a nested block or attribute.
pub(super) fn objects(nesting: Nesting, value: &Value) -> &[Value] {
    if nesting.is_single() { std::slice::from_ref(value) } else { children(value) }
}

impl Schema {
    pub(super) fn edit_members(
        &self,
        object: &Value,
        mut edit: impl FnMut(&Member, &Value) -> Option<Value>,
    ) -> Option<Value> {
        let edits = self.layout().members.iter().filter_map(|member| {
            let (position, value) = member.find(object)?;
            Some((position, edit(member, value)?))
        });
        replace_children(object, edits)
    }

    /// Edits members at every depth, innermost first, entering only the schemas that are `relevant`.
    pub(super) fn edit_deep(
        &self,
        object: &Value,
        relevant: fn(&Layout) -> bool,
        edit: fn(&Member, &Value) -> Option<Value>,
    ) -> Option<Value> {
        if !relevant(self.layout()) {
            return None;
        }
        self.edit_members(object, |member, value| {
            let within = member.nested().and_then(|(nesting, schema)| {
                edit_objects(nesting, value, |object| schema.edit_deep(object, relevant, edit))
            });
            edit(member, within.as_ref().unwrap_or(value)).or(within)
        })
    }
}

/// A set's elements grouped by attributes that any match must share, so that pairing two sets does not
/// compare every element with every other.
pub(super) struct Candidates<'a> {
    shared: &'a [&'a str],
    groups: Map<u64, Vec<&'a Value>>,
}

impl<'a> Candidates<'a> {
    pub fn new(elements: &'a [Value], shared: &'a [&'a str]) -> Self {
        let mut candidates = Self { shared, groups: Map::default() };
        for element in elements {
            candidates.like(element).push(element);
        }
        candidates
    }

    /// The elements that may match this one, in their order.
    pub fn like(&mut self, element: &Value) -> &mut Vec<&'a Value> {
        let mut hasher = self.groups.hasher().build_hasher();
        for name in self.shared.iter() {
            element.get(name).hash(&mut hasher);
        }
        self.groups.entry(hasher.finish()).or_default()
    }
}
