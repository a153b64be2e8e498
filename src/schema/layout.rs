//! What is worked out once per schema, so that the work per instance is small.

use super::{Attribute, NestedBlock, Nesting, Schema};
use crate::addr::Name;
use crate::value::{PathStep, Type, Value};
use std::collections::BTreeMap;

#[derive(Clone)]
pub(crate) struct Layout {
    pub(super) ty: Type,
    pub(super) null: Value,
    pub(super) empty: Value,
    /// In name order, as an object's attributes are.
    pub(super) members: Vec<Member>,
    // Each of these looks at every depth.
    pub(super) has_dynamic: bool,
    pub(super) has_computed: bool,
    pub(super) has_sensitive: bool,
    pub(super) has_write_only: bool,
    pub(super) has_replacing: bool,
    pub(super) has_defaults: bool,
}

/// An attribute or a kind of nested block. A block is described as a nested attribute with no flags.
#[derive(Clone)]
pub(super) struct Member {
    pub name: Name,
    pub attribute: Attribute,
    pub is_block: bool,
    /// Its value in an empty body.
    pub empty: Value,
    null: Value,
    unknown: Value,
    position: usize,
}

impl Layout {
    pub(super) fn of(schema: &Schema) -> Self {
        let blocks = schema.blocks.iter().map(|(name, block)| (name, Member::block(name, block)));
        let attributes =
            schema.attributes.iter().map(|(name, it)| (name, Member::attribute(name, it)));
        let sorted: BTreeMap<_, _> = blocks.chain(attributes).collect();
        let members: Vec<_> = sorted
            .into_values()
            .enumerate()
            .map(|(position, member)| Member { position, ..member })
            .collect();

        let anywhere = |own: fn(&Attribute) -> bool, within: fn(&Layout) -> bool| {
            members.iter().any(|member| own(&member.attribute) || member.holds(within))
        };
        let ty = Type::object(
            members.iter().map(|member| (member.name.clone(), member.attribute.ty.clone())),
        );
        Self {
            null: Value::null(ty.clone()),
            ty,
            empty: Value::object(
                members.iter().map(|member| (member.name.clone(), member.empty.clone())),
            ),
            has_dynamic: anywhere(
                |it| it.nested.is_none() && it.ty.has_dynamic(),
                |it| it.has_dynamic,
            ),
            has_computed: anywhere(|it| it.computed, |it| it.has_computed),
            has_sensitive: anywhere(|it| it.sensitive, |it| it.has_sensitive),
            has_write_only: anywhere(|it| it.write_only, |it| it.has_write_only),
            has_replacing: anywhere(|it| it.forces_replacement, |it| it.has_replacing),
            has_defaults: anywhere(|it| it.default.is_some(), |it| it.has_defaults),
            members,
        }
    }

    pub(super) fn member(&self, name: &str) -> Option<&Member> {
        self.members.get(self.members.binary_search_by(|member| (*member.name).cmp(name)).ok()?)
    }
}

// It repeats the schema at every depth, which would make the output exponential.
impl std::fmt::Debug for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Layout").finish_non_exhaustive()
    }
}

impl Member {
    fn attribute(name: &Name, attribute: &Attribute) -> Self {
        Self {
            name: name.clone(),
            attribute: attribute.clone(),
            is_block: false,
            empty: Value::null(attribute.ty.clone()),
            null: Value::null(attribute.ty.clone()),
            unknown: Value::unknown(attribute.ty.clone()),
            position: 0,
        }
    }

    fn block(name: &Name, block: &NestedBlock) -> Self {
        let nested = Some((block.nesting, block.schema.clone()));
        let attribute = Attribute { nested, optional: false, ..Attribute::optional(block.ty()) };
        Self { is_block: true, empty: block.empty_value(), ..Self::attribute(name, &attribute) }
    }

    pub fn nested(&self) -> Option<(Nesting, &Schema)> {
        self.attribute.nested_schema()
    }

    /// Like `nested`, but `None` for a nested attribute.
    pub fn as_block(&self) -> Option<(Nesting, &Schema)> {
        if self.is_block { self.nested() } else { None }
    }

    /// Whether it is nested, and its schema passes the test.
    pub fn holds(&self, test: fn(&Layout) -> bool) -> bool {
        self.nested().is_some_and(|(_, schema)| test(schema.layout()))
    }

    pub fn step(&self) -> PathStep {
        PathStep::Attribute(self.name.clone())
    }

    /// Its position and value among an object's attributes.
    #[inline]
    pub fn find<'a>(&self, object: &'a Value) -> Option<(usize, &'a Value)> {
        let entries = object.entries()?;
        let position = match entries.keys().get(self.position) {
            Some(key) if Name::ptr_eq(key, &self.name) => self.position,
            _ => self.search(entries.keys())?,
        };
        Some((position, entries.values().get(position)?))
    }

    /// For an object that was not made from this schema's type.
    fn search(&self, keys: &[Name]) -> Option<usize> {
        if keys.get(self.position) == Some(&self.name) {
            return Some(self.position);
        }
        keys.binary_search(&self.name).ok()
    }

    /// Its value in an object: null in a null one, and unknown in an unknown one.
    #[inline]
    pub fn of<'a>(&'a self, object: &'a Value) -> &'a Value {
        match self.find(object) {
            Some((_, value)) => value,
            None if object.is_known() => &self.null,
            None => &self.unknown,
        }
    }
}
