//! The difference between objects that a schema describes.

use super::align::{align_by_position, index_of};
use super::{BlockNode, Edit, Node, Pair, Place, RecordKind, Shape};
use crate::schema::{Attribute, NestedBlock, Nesting, Schema};
use crate::value::{Type, Value};

impl<'a> Pair<'a> {
    pub fn diff_block(&self, schema: &'a Schema) -> Node<'a> {
        self.object(schema, RecordKind::Block)
    }

    fn object(&self, schema: &'a Schema, kind: RecordKind) -> Node<'a> {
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
                let is_sent = self.after.is_some() && self.sent.contains(name);
                if is_sent || !entry.forcing.is_empty() {
                    let unseen = Pair { before: None, after: None, ..entry };
                    members.push((&**name, unseen.whole(false, Shape::WriteOnly)));
                }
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

    fn attribute(&self, attribute: &'a Attribute) -> Node<'a> {
        let Some((nesting, schema)) = &attribute.nested else { return self.diff(&attribute.ty) };
        if let Some(hidden) = self.hidden(false) {
            return hidden;
        }
        if self.is_unknown() {
            return self.unknown(|side| side.attribute(attribute));
        }
        match nesting {
            Nesting::Single | Nesting::Group => self.nested_attribute(schema),
            Nesting::List | Nesting::Set => {
                let objects = self.indexed_objects(*nesting);
                let elements =
                    objects.map(|(index, pair)| (index, pair.nested_attribute(schema))).collect();
                self.container(Shape::Sequence { is_ordered: false, elements })
            }
            Nesting::Map => {
                let keys = self.keys().into_iter();
                let members =
                    keys.map(|key| (key, self.entry(key).nested_attribute(schema))).collect();
                self.container(Shape::Record { kind: RecordKind::Map, members, blocks: Vec::new() })
            }
        }
    }

    fn nested_attribute(&self, schema: &'a Schema) -> Node<'a> {
        let present = self.clone().without(Value::is_null);
        if present.is_absent() {
            self.diff(&Type::Dynamic)
        } else {
            present.object(schema, RecordKind::NestedAttribute)
        }
    }

    fn add_blocks(&self, name: &'a str, nested: &'a NestedBlock, blocks: &mut Vec<BlockNode<'a>>) {
        let mut add = |place, mut diff: Node<'a>| {
            diff.forces_replacement |= self.forces() && diff.is_edited();
            blocks.push(BlockNode { name, place, diff });
        };
        if let Some(hidden) = self.hidden(true) {
            // One stands for all, since their number and labels are part of the secret.
            return add(Place::Whole, hidden);
        }
        let known = if self.is_unknown() { Self::new(self.before, None) } else { self.clone() };
        for (place, pair) in
            known.objects(nested.nesting).into_iter().filter(|(_, pair)| !pair.is_absent())
        {
            add(place, pair.diff_block(&nested.schema));
        }
        if self.is_unknown() {
            add(Place::Whole, Self::new(None, self.after).whole(true, Shape::Unknown));
        }
    }

    /// The objects of one kind of block.
    fn objects(&self, nesting: Nesting) -> Vec<(Place<'a>, Self)> {
        match nesting {
            Nesting::Single | Nesting::Group => vec![(Place::Whole, self.clone())],
            Nesting::Map => {
                self.keys().into_iter().map(|key| (Place::Key(key), self.entry(key))).collect()
            }
            Nesting::List | Nesting::Set => {
                let objects = self.indexed_objects(nesting);
                objects.map(|(index, pair)| (Place::Index(index), pair)).collect()
            }
        }
    }

    /// The objects of a list or a set.
    fn indexed_objects(&self, nesting: Nesting) -> impl Iterator<Item = (usize, Self)> {
        let [before, after] = self.elements();
        let alignment = if nesting == Nesting::Set {
            self.unordered_alignment()
        } else {
            align_by_position(before.len(), after.len())
        };
        alignment.into_iter().map(|positions| (index_of(positions), self.element(positions)))
    }
}

impl Node<'_> {
    /// A write-only value is never kept, so all that can be said is that it is sent when its object is.
    fn mark_write_only(&mut self) {
        let Shape::Record { members, .. } = &mut self.shape else { return };
        let is_write_only = |member: &Node<'_>| matches!(member.shape, Shape::WriteOnly);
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
