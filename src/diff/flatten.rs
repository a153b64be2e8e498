//! From the tree to a list of attributes. It reads only the tree, so it cannot show more than that holds.

use super::tree::{BlockNode, Node, Pair, Place, RecordKind, Shape};
use super::{AttributeDiff, Diff, Edit, Side};
use crate::addr::Name;
use crate::schema::Schema;
use crate::value::{Path, PathStep, Type, Value};

impl Diff {
    /// A null value means that there is no object. The values must have the marks that the configuration
    /// and the state give them; those that follow from the schema are added here.
    pub(crate) fn of_object(
        schema: &Schema,
        before: &Value,
        after: &Value,
        replace_paths: &[Path],
        write_only: &[Name],
    ) -> Self {
        let before = schema.mark_sensitive(before);
        let after = schema.mark_sensitive(after);
        let root = Pair::of(&before, &after)
            .forced_by(replace_paths)
            .sending(write_only)
            .diff_block(schema);
        let mut listing = Listing::default();
        if matches!(root.shape, Shape::Record { .. }) {
            listing.add_parts(&root, root.forces_replacement);
        } else {
            listing.add(&[], &root, false);
        }
        Self { attributes: listing.attributes }
    }

    /// For an output whose value changes.
    pub(crate) fn of_output(name: &Name, before: &Value, after: &Value) -> Self {
        let mut listing = Listing::default();
        listing.add(&[PathStep::Attribute(name.clone())], &Pair::diff_output(before, after), false);
        Self { attributes: listing.attributes }
    }
}

#[derive(Default)]
struct Listing {
    /// The path of the node that is being listed.
    here: Vec<PathStep>,
    attributes: Vec<AttributeDiff>,
}

impl Listing {
    /// Lists the node that `steps` lead to. `is_forced` says that a node around it forces a replacement.
    fn add(&mut self, steps: &[PathStep], node: &Node<'_>, is_forced: bool) {
        if !node.is_edited() && !node.forces_replacement {
            return;
        }
        let forces_replacement = is_forced || node.forces_replacement;
        let listed = self.attributes.len();
        self.here.extend_from_slice(steps);
        self.add_parts(node, forces_replacement);
        // A node with no part to list stands for itself.
        if self.attributes.len() == listed {
            self.attributes.push(AttributeDiff {
                path: self.here.iter().cloned().collect(),
                edit: node.edit,
                before: side(node, When::Before),
                after: side(node, When::After),
                forces_replacement,
            });
        }
        self.here.truncate(self.here.len() - steps.len());
    }

    fn add_parts(&mut self, node: &Node<'_>, is_forced: bool) {
        match &node.shape {
            Shape::Sequence { elements, .. } => {
                for (index, element) in elements {
                    self.add(&[PathStep::Index(*index)], element, is_forced);
                }
            }
            Shape::Record { kind, members, blocks } => {
                let step =
                    if *kind == RecordKind::Map { PathStep::Key } else { PathStep::Attribute };
                for (name, member) in members {
                    self.add(&[step(Name::from(*name))], member, is_forced);
                }
                for block in blocks {
                    self.add(&steps_to(block), &block.diff, is_forced);
                }
            }
            _ => {}
        }
    }
}

fn steps_to(block: &BlockNode<'_>) -> Vec<PathStep> {
    let name = PathStep::Attribute(block.name.into());
    match block.place {
        Place::Whole => vec![name],
        Place::Key(label) => vec![name, PathStep::Key(label.into())],
        Place::Index(index) => vec![name, PathStep::Index(index)],
    }
}

#[derive(Clone, Copy)]
enum When {
    Before,
    After,
}

fn side(node: &Node<'_>, when: When) -> Side {
    if matches!((node.edit, when), (Edit::Add, When::Before) | (Edit::Remove, When::After)) {
        return Side::Absent;
    }
    match (&node.shape, when) {
        (Shape::Leaf { before: value, .. }, When::Before)
        | (Shape::Leaf { after: value, .. }, When::After) => {
            value.cloned().map_or(Side::Absent, Side::Shown)
        }
        (Shape::Unknown, _) => Side::Unknown,
        (Shape::WriteOnly, _) => Side::WriteOnly,
        (Shape::Hidden { .. }, _) => Side::Sensitive,
        (Shape::Swap(halves), When::Before) => side(&halves[0], when),
        (Shape::Swap(halves), When::After) => side(&halves[1], when),
        (Shape::Sequence { elements, .. }, _) => Side::Shown(Value::tuple(
            elements.iter().filter_map(|(_, element)| part(element, when)),
        )),
        (Shape::Record { members, blocks, .. }, _) => {
            let members =
                members.iter().filter_map(|(name, member)| Some((*name, part(member, when)?)));
            let kinds = blocks.chunk_by(|left, right| left.name == right.name);
            Side::Shown(Value::object(
                members.chain(kinds.filter_map(|kind| blocks_part(kind, when))),
            ))
        }
    }
}

/// One side of a node, as a part of the value around it.
fn part(node: &Node<'_>, when: When) -> Option<Value> {
    match side(node, when) {
        Side::Absent | Side::WriteOnly => None,
        Side::Shown(value) => Some(value),
        Side::Sensitive => Some(Value::null(Type::Dynamic).sensitive()),
        Side::Unknown => Some(Value::unknown(Type::Dynamic)),
    }
}

/// The name and the value of all the blocks of one kind.
fn blocks_part<'a>(blocks: &[BlockNode<'a>], when: When) -> Option<(&'a str, Value)> {
    let name = blocks.first()?.name;
    let mut labelled = Vec::new();
    let mut indexed = Vec::new();
    for block in blocks {
        let Some(value) = part(&block.diff, when) else { continue };
        match block.place {
            Place::Whole => return Some((name, value)),
            Place::Key(label) => labelled.push((label, value)),
            Place::Index(_) => indexed.push(value),
        }
    }
    let value = if labelled.is_empty() { Value::tuple(indexed) } else { Value::object(labelled) };
    Some((name, value))
}
