//! The difference between two values, as a tree that holds only what may be shown.
//!
//! Sensitivity is decided here and nowhere else: a value that is sensitive on either side becomes a
//! [`Shape::Hidden`], which keeps nothing of it.

mod align;
mod schema;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use align::align;

use super::Edit;
use crate::addr::Name;
use crate::value::{Marks, Path, PathStep, Value};

pub(crate) struct Node<'a> {
    pub edit: Edit,
    pub forces_replacement: bool,
    pub shape: Shape<'a>,
}

pub(crate) enum Shape<'a> {
    /// Primitives or nulls of one kind, on one side at least.
    Leaf {
        before: Option<&'a Value>,
        after: Option<&'a Value>,
    },
    Unknown,
    WriteOnly,
    Hidden {
        is_block: bool,
        mark: Option<MarkChange>,
    },
    /// The removal of a value, and the addition of one that is unknown or of another kind.
    Swap(Box<[Node<'a>; 2]>),
    Sequence {
        is_ordered: bool,
        /// Each with its position after, or before if it is removed.
        elements: Vec<(usize, Node<'a>)>,
    },
    Record {
        kind: RecordKind,
        members: Vec<(&'a str, Node<'a>)>,
        blocks: Vec<BlockNode<'a>>,
    },
}

/// A value that stays in place begins or ceases to be sensitive.
#[derive(Clone, Copy)]
pub(crate) struct MarkChange {
    pub becomes_sensitive: bool,
    pub value_is_same: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RecordKind {
    Map,
    Object,
    NestedAttribute,
    Block,
}

pub(crate) struct BlockNode<'a> {
    pub name: &'a str,
    pub place: Place<'a>,
    pub diff: Node<'a>,
}

/// Which of the objects of a nested block or attribute is meant.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// The only one, or all of them at once.
    Whole,
    Key(&'a str),
    Index(usize),
}

/// What stands at one place before and after. `None` is absence, which is not the same as null.
#[derive(Clone, Default)]
pub(crate) struct Pair<'a> {
    before: Option<&'a Value>,
    after: Option<&'a Value>,
    /// What is left of the paths that force a replacement and lead to or through this place.
    forcing: Vec<&'a [PathStep]>,
    /// The names of the write-only attributes that are set.
    sent: &'a [Name],
}

impl<'a> Pair<'a> {
    pub fn new(before: Option<&'a Value>, after: Option<&'a Value>) -> Self {
        Self { before, after, forcing: Vec::new(), sent: &[] }
    }

    /// Nulls count as absent.
    pub fn of(before: &'a Value, after: &'a Value) -> Self {
        Self::new(Some(before), Some(after)).without(Value::is_null)
    }

    pub fn forced_by(self, paths: &'a [Path]) -> Self {
        Self { forcing: paths.iter().map(Path::steps).collect(), ..self }
    }

    pub fn sending(self, sent: &'a [Name]) -> Self {
        Self { sent, ..self }
    }

    fn without(self, is_absent: fn(&Value) -> bool) -> Self {
        let [before, after] = self.sides().map(|side| side.filter(|value| !is_absent(value)));
        Self { before, after, ..self }
    }

    fn sides(&self) -> [Option<&'a Value>; 2] {
        [self.before, self.after]
    }

    fn is_absent(&self) -> bool {
        self.before.is_none() && self.after.is_none()
    }

    /// Whether this very place forces a replacement.
    fn forces(&self) -> bool {
        self.forcing.iter().any(|steps| steps.is_empty())
    }

    fn inside(
        &self,
        [before, after]: [Option<&'a Value>; 2],
        leads_there: impl Fn(&PathStep) -> bool,
    ) -> Self {
        let follow = |steps: &&'a [PathStep]| {
            Some(steps.split_first().filter(|(step, _)| leads_there(step))?.1)
        };
        let forcing = self.forcing.iter().filter_map(follow).collect();
        Self { before, after, forcing, sent: self.sent }
    }

    fn entry(&self, key: &str) -> Self {
        self.inside(
            self.sides().map(|side| side?.get(key)),
            |step| matches!(step, PathStep::Attribute(name) | PathStep::Key(name) if **name == *key),
        )
    }

    fn elements(&self) -> [&'a [Value]; 2] {
        self.sides().map(|side| side.and_then(Value::elements).unwrap_or_default())
    }

    fn element(&self, (old, new): align::Positions) -> Self {
        let [before, after] = self.elements();
        self.inside(
            [old.and_then(|at| before.get(at)), new.and_then(|at| after.get(at))],
            |step| matches!(step, PathStep::Index(at) if old == Some(*at) || new == Some(*at)),
        )
    }

    /// The keys of both sides, in order.
    fn keys(&self) -> Vec<&'a str> {
        let sides = self.sides().into_iter().filter_map(|side| side?.entries());
        let mut keys: Vec<&str> =
            sides.flat_map(|entries| entries.iter().map(|(key, _)| key)).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    fn edit(&self, differs: impl FnOnce() -> bool) -> Edit {
        match self.sides() {
            [None, Some(_)] => Edit::Add,
            [Some(_), None] => Edit::Remove,
            _ if differs() => Edit::Change,
            _ => Edit::Keep,
        }
    }

    /// A node that shows no parts, and so answers for the paths that lead into it.
    fn whole(&self, differs: bool, shape: Shape<'a>) -> Node<'a> {
        Node { edit: self.edit(|| differs), forces_replacement: !self.forcing.is_empty(), shape }
    }

    fn container(&self, shape: Shape<'a>) -> Node<'a> {
        Node {
            edit: self.edit(|| shape.has_edited_part()),
            forces_replacement: self.forces(),
            shape,
        }
    }

    fn hidden(&self, is_block: bool) -> Option<Node<'a>> {
        let is_secret = |value: &Value| value.marks().has(Marks::SENSITIVE | Marks::EPHEMERAL);
        let [was, is] = self.sides().map(|side| side.is_some_and(is_secret));
        if !was && !is {
            return None;
        }
        let both = self.before.zip(self.after);
        let value_is_same = both.is_some_and(|(before, after)| before.equals(after) == Some(true));
        let mark = (both.is_some() && was != is)
            .then_some(MarkChange { becomes_sensitive: is, value_is_same });
        Some(self.whole(!value_is_same || was != is, Shape::Hidden { is_block, mark }))
    }

    fn is_unknown(&self) -> bool {
        self.after.is_some_and(|after| !after.is_known())
    }

    /// `side` gives the diff of a pair that has only one side.
    fn swap(&self, side: impl Fn(&Self) -> Node<'a>) -> Node<'a> {
        let halves = [side(&Self::new(self.before, None)), side(&Self::new(None, self.after))];
        self.whole(true, Shape::Swap(Box::new(halves)))
    }

    fn unknown(&self, side: impl Fn(&Self) -> Node<'a>) -> Node<'a> {
        match self.before {
            Some(_) => self.swap(side),
            None => self.whole(true, Shape::Unknown),
        }
    }
}

impl Shape<'_> {
    fn has_edited_part(&self) -> bool {
        match self {
            Self::Sequence { elements, .. } => {
                elements.iter().any(|(_, element)| element.is_edited())
            }
            Self::Record { members, blocks, .. } => {
                members.iter().any(|(_, member)| member.is_edited())
                    || blocks.iter().any(|block| block.diff.is_edited())
            }
            _ => false,
        }
    }
}

impl Node<'_> {
    pub fn is_edited(&self) -> bool {
        self.edit != Edit::Keep
    }
}
