//! Sensitive and write-only attributes. The values here may be marked.

use super::layout::Member;
use super::walk::{counterpart, edit_children, objects};
use super::{Nesting, Schema};
use crate::addr::Name;
use crate::value::{Marks, Path, PathStep, Value};

impl Schema {
    /// Adds the sensitive mark wherever the schema says so, to nulls too.
    pub(crate) fn mark_sensitive(&self, value: &Value) -> Value {
        let mark = |member: &Member, value: &Value| {
            (member.attribute.sensitive && !value.marks().has(Marks::SENSITIVE))
                .then(|| value.clone().sensitive())
        };
        self.edit_deep(value, |layout| layout.has_sensitive, mark).unwrap_or_else(|| value.clone())
    }

    /// Nulls write-only attributes, which then are no longer ephemeral.
    pub(crate) fn without_write_only(&self, value: &Value) -> Value {
        let clear = |member: &Member, value: &Value| {
            let is_clear = value.is_null() && !value.marks().has(Marks::EPHEMERAL);
            (member.attribute.write_only && !is_clear)
                .then(|| member.empty.clone().marked(value.marks()).without(Marks::EPHEMERAL))
        };
        self.edit_deep(value, |layout| layout.has_write_only, clear)
            .unwrap_or_else(|| value.clone())
    }

    /// The names of the write-only attributes that a configuration sets, at any depth, in order.
    pub(crate) fn write_only_names(&self, config: &Value) -> Vec<Name> {
        let mut names = Vec::new();
        if !self.layout().has_write_only {
            return names;
        }
        for member in &self.layout().members {
            let Some((_, value)) = member.find(config) else { continue };
            if value.is_null() {
                continue;
            }
            if member.attribute.write_only {
                names.push(member.name.clone());
            } else if let Some((nesting, schema)) = member.nested() {
                names.extend(
                    objects(nesting, value).iter().flat_map(|it| schema.write_only_names(it)),
                );
            }
        }
        names.sort();
        names.dedup();
        names
    }

    /// Puts back the write-only values of the configuration, except inside sets.
    pub(crate) fn with_write_only(&self, planned: &Value, config: &Value) -> Value {
        self.restore_write_only(planned, config).unwrap_or_else(|| planned.clone())
    }

    fn restore_write_only(&self, planned: &Value, config: &Value) -> Option<Value> {
        if !self.layout().has_write_only {
            return None;
        }
        self.edit_members(planned, |member, planned| {
            let (_, config) = member.find(config)?;
            match member.nested() {
                _ if member.attribute.write_only => Some(config.clone()),
                Some((Nesting::Single | Nesting::Group, schema)) => {
                    schema.restore_write_only(planned, config)
                }
                Some((Nesting::List | Nesting::Map, schema)) => {
                    edit_children(planned, |position, object| {
                        schema.restore_write_only(object, counterpart(planned, position, config)?)
                    })
                }
                _ => None,
            }
        })
    }

    /// Whether the path leads to, or into, a write-only attribute.
    pub(crate) fn is_write_only(&self, path: &Path) -> bool {
        let mut schema = self;
        let mut steps = path.steps().iter();
        while let Some(PathStep::Attribute(name) | PathStep::Key(name)) = steps.next() {
            let Some(member) = schema.layout().member(name) else { break };
            if member.attribute.write_only {
                return true;
            }
            let Some((nesting, inner)) = member.nested() else { break };
            if !nesting.is_single() {
                steps.next();
            }
            schema = inner;
        }
        false
    }
}
