//! The difference between objects that a schema describes.

use super::align::align_by_position;
use super::{Diff, Edit, NestedDiff, Pair, RecordKind, Shape};
use crate::schema::{Attribute, NestedBlock, Nesting, Schema};
use crate::value::{Type, Value};

impl<'a> Pair<'a> {
    pub fn diff_block(&self, schema: &'a Schema) -> Diff<'a> {
        self.object(schema, RecordKind::Block)
    }

    fn object(&self, schema: &'a Schema, kind: RecordKind) -> Diff<'a> {
        if let Some(hidden) = self.hidden(kind == RecordKind::Block) {
            return hidden;
        }
        if self.is_unknown() {
            return self.unknown(|side| side.object(schema, kind));
        }
        let mut members = Vec::with_capacity(schema.attributes.len());
        for (name, attribute) in &schema.attributes {
            let mut entry = self.entry(name).without(Value::is_null);
            // Providers built on the old SDK store an unset string as an empty one.
            if kind == RecordKind::Block && entry.forcing.is_empty() {
                entry = entry.without(|value| value.as_str() == Some(""));
            }
            if attribute.write_only {
                members.push((
                    &**name,
                    Pair { before: None, after: None, ..entry }.whole(false, Shape::WriteOnly),
                ));
            } else if !entry.is_absent() {
                members.push((&**name, entry.attribute(attribute)));
            }
        }
        let mut blocks = Vec::new();
        for (name, nested) in &schema.blocks {
            self.entry(name).without(Value::is_null).add_blocks(name, nested, &mut blocks);
        }
        let mut diff = self.container(Shape::Record { kind, members, blocks });
        diff.mark_write_only();
        diff
    }

    fn attribute(&self, attribute: &'a Attribute) -> Diff<'a> {
        let Some((nesting, schema)) = &attribute.nested else { return self.diff(&attribute.ty) };
        if let Some(hidden) = self.hidden(false) {
            return hidden;
        }
        if self.is_unknown() {
            return self.unknown(|side| side.attribute(attribute));
        }
        let objects = self.objects(*nesting).into_iter();
        let objects =
            objects.map(|(key, pair)| (key.unwrap_or_default(), pair.nested_attribute(schema)));
        match nesting {
            Nesting::Single | Nesting::Group => self.nested_attribute(schema),
            Nesting::List | Nesting::Set => {
                let elements = objects.map(|(_, diff)| diff).collect();
                self.container(Shape::Sequence { is_ordered: false, elements })
            }
            Nesting::Map => self.container(Shape::Record {
                kind: RecordKind::Map,
                members: objects.collect(),
                blocks: Vec::new(),
            }),
        }
    }

    fn nested_attribute(&self, schema: &'a Schema) -> Diff<'a> {
        let present = self.clone().without(Value::is_null);
        if present.is_absent() {
            self.diff(&Type::Dynamic)
        } else {
            present.object(schema, RecordKind::NestedAttribute)
        }
    }

    fn add_blocks(&self, name: &'a str, nested: &'a NestedBlock, blocks: &mut Vec<NestedDiff<'a>>) {
        let mut add = |label, mut diff: Diff<'a>| {
            diff.forces_replacement |= self.forces() && diff.is_edited();
            blocks.push(NestedDiff { name, label, diff });
        };
        if let Some(hidden) = self.hidden(true) {
            // One stands for all, since their number and labels are part of the secret.
            return add(None, hidden);
        }
        let known = if self.is_unknown() { Self::new(self.before, None) } else { self.clone() };
        for (label, pair) in
            known.objects(nested.nesting).into_iter().filter(|(_, pair)| !pair.is_absent())
        {
            add(label, pair.diff_block(&nested.schema));
        }
        if self.is_unknown() {
            add(None, Self::new(None, self.after).whole(true, Shape::Unknown));
        }
    }

    /// The objects of a nested attribute or block, each with its key if it has one.
    fn objects(&self, nesting: Nesting) -> Vec<(Option<&'a str>, Self)> {
        let [before, after] = self.elements();
        let alignment = match nesting {
            Nesting::Single | Nesting::Group => return vec![(None, self.clone())],
            Nesting::Map => {
                return self.keys().into_iter().map(|key| (Some(key), self.entry(key))).collect();
            }
            Nesting::List => align_by_position(before.len(), after.len()),
            Nesting::Set => self.unordered_alignment(),
        };
        alignment.into_iter().map(|positions| (None, self.element(positions))).collect()
    }
}

impl Diff<'_> {
    /// A write-only value is never kept, so all that can be said is that it is sent when its object is.
    fn mark_write_only(&mut self) {
        let Shape::Record { members, .. } = &mut self.shape else { return };
        let is_write_only = |member: &Diff<'_>| matches!(member.shape, Shape::WriteOnly);
        let forces =
            members.iter().any(|(_, member)| is_write_only(member) && member.forces_replacement);
        if forces && self.edit == Edit::Keep {
            self.edit = Edit::Change;
        }
        for (_, member) in members.iter_mut().filter(|(_, member)| is_write_only(member)) {
            member.edit = self.edit;
        }
    }
}
