//! Repairs the blocks in values from providers on the legacy SDK.

use super::layout::Member;
use super::walk::edit_children;
use super::{Nesting, Schema};
use crate::value::Value;

impl Schema {
    /// Makes null collections of blocks empty, and an unknown one a single block of unknown attributes.
    pub(crate) fn normalize_blocks(&self, value: &Value) -> Value {
        self.normalize(value).unwrap_or_else(|| value.clone())
    }

    fn normalize(&self, object: &Value) -> Option<Value> {
        if !object.is_known() {
            return Some(self.unknown_block());
        }
        if self.blocks.is_empty() {
            return None;
        }
        self.edit_members(object, |member, value| {
            let (nesting, schema) = member.as_block()?;
            match nesting {
                // That SDK has neither maps of blocks nor dynamic types.
                _ if nesting == Nesting::Map || schema.layout().has_dynamic => None,
                _ if !value.is_known() => Some(unknown_member(member)),
                Nesting::Single => schema.normalize(value),
                _ if value.is_null() => Some(member.empty.clone()),
                Nesting::Group => schema.normalize(value),
                _ => edit_children(value, |_, block| schema.normalize(block)),
            }
        })
    }

    fn unknown_block(&self) -> Value {
        Value::object(
            self.layout()
                .members
                .iter()
                .map(|member| (member.name.clone(), unknown_member(member))),
        )
    }
}

fn unknown_member(member: &Member) -> Value {
    let Some((nesting, schema)) = member.as_block() else {
        return Value::unknown(member.attribute.ty.clone());
    };
    match nesting {
        Nesting::Single | Nesting::Group => schema.unknown_block(),
        Nesting::List => Value::list(schema.ty().clone(), vec![schema.unknown_block()]),
        Nesting::Set => Value::set(schema.ty().clone(), vec![schema.unknown_block()]),
        Nesting::Map => member.empty.clone(),
    }
}
