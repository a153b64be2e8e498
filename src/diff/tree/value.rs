//! The difference between values that have a type and no schema.

use super::align::{Positions, align, align_by_position, align_unordered, index_of};
use super::{Edit, Node, Pair, RecordKind, Shape};
use crate::collections::Set;
use crate::value::{Type, Value, View};

#[derive(Clone, Copy, PartialEq)]
enum JsonKind {
    Null,
    Bool,
    Number,
    String,
    Sequence,
    Record,
}

impl JsonKind {
    fn of(value: &Value) -> Self {
        match value.view() {
            View::Null | View::Unknown => Self::Null,
            View::Bool(_) => Self::Bool,
            View::Number(_) => Self::Number,
            View::String(_) => Self::String,
            View::List(_) | View::Set(_) | View::Tuple(_) => Self::Sequence,
            View::Map(_) | View::Object(_) => Self::Record,
        }
    }
}

impl<'a> Pair<'a> {
    /// The tree of an output whose value changes.
    pub fn diff_output(before: &'a Value, after: &'a Value) -> Node<'a> {
        let pair =
            if before.is_null() { Self::new(None, Some(after)) } else { Self::of(before, after) };
        let mut node = pair.diff(&Type::Dynamic);
        if !node.is_edited() {
            // Only its type changes.
            node.edit = Edit::Change;
        }
        node
    }

    /// Where the declared type is dynamic, values are shown as JSON sees them: as arrays and objects.
    pub fn diff(&self, ty: &Type) -> Node<'a> {
        if let Some(hidden) = self.hidden(false) {
            return hidden;
        }
        if self.is_unknown() {
            return self.unknown(|side| side.diff(ty));
        }
        match self.sides().map(|side| side.map(JsonKind::of)) {
            [Some(before), Some(after)] if before != after => self.swap(|side| side.diff(ty)),
            [Some(JsonKind::Sequence), _] | [_, Some(JsonKind::Sequence)] => self.sequence(ty),
            [Some(JsonKind::Record), _] | [_, Some(JsonKind::Record)] => self.record(ty),
            _ => self.leaf(),
        }
    }

    fn leaf(&self) -> Node<'a> {
        let differs =
            self.before.zip(self.after).is_some_and(|(old, new)| !old.is_null() && old != new);
        self.whole(differs, Shape::Leaf { before: self.before, after: self.after })
    }

    fn sequence(&self, ty: &Type) -> Node<'a> {
        let mut elements = Vec::new();
        let secrets = self.elements().map(secret_elements);
        for positions in self.alignment(ty) {
            let element = self.element(positions);
            let element_type = match ty {
                Type::List(element) | Type::Set(element) => Some(&**element),
                Type::Tuple(types) => positions.0.or(positions.1).and_then(|at| types.get(at)),
                _ => None,
            };
            let node = if element.moves_secret(&secrets) {
                element.whole(true, Shape::Hidden { is_block: false, mark: None })
            } else {
                element.diff(element_type.unwrap_or(&Type::Dynamic))
            };
            elements.push((index_of(positions), node));
        }
        self.container(Shape::Sequence { is_ordered: !matches!(ty, Type::Set(_)), elements })
    }

    /// Whether this is the unmarked end of a move, whose other end is among the secrets before or after.
    fn moves_secret(&self, [old_secrets, new_secrets]: &[Set<Value>; 2]) -> bool {
        match self.sides() {
            [Some(removed), None] => new_secrets.contains(removed),
            [None, Some(added)] => old_secrets.contains(added),
            _ => false,
        }
    }

    fn alignment(&self, ty: &Type) -> Vec<Positions> {
        let [before, after] = self.elements();
        match ty {
            Type::Set(_) => self.unordered_alignment(),
            Type::List(_) | Type::Dynamic if !before.is_empty() && !after.is_empty() => {
                align(&unmarked(before), &unmarked(after), are_alike)
            }
            _ => align_by_position(before.len(), after.len()),
        }
    }

    pub(super) fn unordered_alignment(&self) -> Vec<Positions> {
        let [before, after] = self.elements().map(unmarked);
        align_unordered(&before, &after)
    }

    fn record(&self, ty: &Type) -> Node<'a> {
        let mut members = Vec::new();
        for key in self.keys() {
            let (entry, entry_type) = match ty {
                Type::Map(element) => (self.entry(key), Some(&**element)),
                Type::Object(attributes) => {
                    (self.entry(key).without(Value::is_null), attributes.get(key))
                }
                _ => (self.entry(key), None),
            };
            if !entry.is_absent() {
                members.push((key, entry.diff(entry_type.unwrap_or(&Type::Dynamic))));
            }
        }
        let kind = if matches!(ty, Type::Map(_)) { RecordKind::Map } else { RecordKind::Object };
        self.container(Shape::Record { kind, members, blocks: Vec::new() })
    }
}

/// Elements are paired without their marks, lest one that becomes sensitive be shown as removed.
fn unmarked(elements: &[Value]) -> Vec<Value> {
    elements.iter().map(Value::unmarked).collect()
}

#[allow(clippy::mutable_key_type, reason = "the type that a value caches is not hashed")]
fn secret_elements(elements: &[Value]) -> Set<Value> {
    elements.iter().filter(|element| element.is_sensitive()).map(Value::unmarked).collect()
}

/// Whether one element is better shown as an edit of the other than as its replacement.
fn are_alike(before: &Value, after: &Value) -> bool {
    match (before.as_str(), after.as_str()) {
        (Some(before), Some(after)) if before.contains('\n') || after.contains('\n') => {
            let lines: Set<&str> = after.lines().collect();
            before.lines().any(|line| lines.contains(line))
        }
        _ => [before, after].map(JsonKind::of) == [JsonKind::Record; 2],
    }
}
