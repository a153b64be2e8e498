//! Prints a diff, folding what is unchanged.

use super::printer::{Color, Key, Printer, plural};
use crate::render::diff::{Diff, Edit, MarkChange, NestedDiff, RecordKind, Shape};

/// Attributes that help to recognise an object, and so are shown even when they do not change.
const LANDMARKS: [&str; 3] = ["id", "name", "tags"];

/// Where and how a diff is printed.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub depth: usize,
    pub unfolded: bool,
    /// Whether a removed value is followed by `-> null`.
    pub says_null: bool,
}

impl Place {
    pub fn inner(self, says_null: bool) -> Self {
        Self { depth: self.depth + 1, says_null, ..self }
    }

    pub fn unfolded_if(self, condition: bool) -> Self {
        Self { unfolded: self.unfolded || condition, ..self }
    }

    fn shows(self, diff: &Diff<'_>) -> bool {
        self.unfolded || diff.is_edited() || diff.forces_replacement
    }
}

impl Printer<'_> {
    /// Continues the current line, and leaves its last line open.
    pub fn diff(&mut self, diff: &Diff<'_>, place: Place) {
        match &diff.shape {
            Shape::Leaf { before, after } => return self.leaf(diff, *before, *after, place),
            Shape::Sequence { elements, .. } if elements.is_empty() => self.put("[]"),
            Shape::Sequence { is_ordered, elements } => {
                return self.sequence(diff, elements, *is_ordered, place);
            }
            Shape::Record { members, blocks, .. } if members.is_empty() && blocks.is_empty() => {
                self.put("{}")
            }
            Shape::Record { kind, members, blocks } => {
                return self.record(diff, *kind, members, blocks, place);
            }
            Shape::Hidden { is_block: true, .. } => return self.hidden_block(diff, place),
            Shape::Hidden { .. } => self.put("(sensitive value)"),
            Shape::Unknown => self.put("(known after apply)"),
            Shape::WriteOnly => self.put("(write-only attribute)"),
            Shape::Swap(halves) => self.swap(&halves[0], &halves[1], place),
        }
        self.null_note(diff, place);
        self.replacement_note(diff);
    }

    pub fn swap(&mut self, removed: &Diff<'_>, added: &Diff<'_>, place: Place) {
        let place = Place { says_null: false, ..place };
        self.diff(removed, place);
        self.arrow();
        self.diff(added, place);
    }

    pub fn arrow(&mut self) {
        self.paint(Color::Yellow, " -> ");
    }

    pub fn null_note(&mut self, diff: &Diff<'_>, place: Place) {
        if place.says_null && diff.edit == Edit::Remove {
            self.paint(Color::Dim, " -> null");
        }
    }

    pub fn replacement_note(&mut self, diff: &Diff<'_>) {
        if diff.forces_replacement {
            self.paint(Color::Red, " # forces replacement");
        }
    }

    /// Begins the line of a part, after any warning about it.
    pub fn part(&mut self, diff: &Diff<'_>, depth: usize) {
        if let Shape::Hidden {
            mark: Some(MarkChange { becomes_sensitive, value_is_same }), ..
        } = diff.shape
        {
            self.line(depth, Edit::Keep);
            self.put("# ");
            self.paint(Color::Yellow, "Warning:");
            self.put(if becomes_sensitive {
                " this becomes sensitive"
            } else {
                " this stops being sensitive"
            });
            self.put(if value_is_same { "; its value does not change." } else { "." });
        }
        self.line(depth, diff.edit);
    }

    pub fn open(&mut self, bracket: &str, diff: &Diff<'_>) {
        self.put(bracket);
        self.replacement_note(diff);
    }

    pub fn close(&mut self, bracket: &str, diff: &Diff<'_>, place: Place) {
        self.line(place.depth, Edit::Keep);
        self.put(bracket);
        self.null_note(diff, place);
    }

    fn fold(&mut self, count: usize, noun: &str, depth: usize) {
        if count > 0 {
            self.line(depth, Edit::Keep);
            self.paint(
                Color::Dim,
                format_args!("# ({count} unchanged {noun}{} hidden)", plural(count)),
            );
        }
    }

    fn hidden_block(&mut self, diff: &Diff<'_>, place: Place) {
        self.open("{", diff);
        self.line(place.depth + 1, Edit::Keep);
        self.put("# (contents hidden, because some are or were sensitive)");
        self.close("}", diff, place);
    }

    /// Where order matters, the neighbours of an edit are shown with it.
    fn sequence(&mut self, diff: &Diff<'_>, elements: &[Diff<'_>], is_ordered: bool, place: Place) {
        let inner = place.inner(false);
        let mut folded = 0;
        self.open("[", diff);
        for (index, element) in elements.iter().enumerate() {
            let neighbours = &elements[index.saturating_sub(1)..elements.len().min(index + 2)];
            let is_context = is_ordered && neighbours.iter().any(Diff::is_edited);
            if !is_context && !place.shows(element) {
                folded += 1;
                continue;
            }
            if is_ordered {
                self.fold(std::mem::take(&mut folded), "element", inner.depth);
            }
            self.part(element, inner.depth);
            self.diff(element, inner.unfolded_if(!element.is_edited()));
            self.put(",");
        }
        self.fold(folded, "element", inner.depth);
        self.close("]", diff, place);
    }

    fn record(
        &mut self,
        diff: &Diff<'_>,
        kind: RecordKind,
        members: &[(&str, Diff<'_>)],
        blocks: &[NestedDiff<'_>],
        place: Place,
    ) {
        let is_map = kind == RecordKind::Map;
        let key = |name| if is_map { Key::Quoted(name) } else { Key::name(name) };
        let width = members.iter().map(|(name, _)| key(name).width()).max().unwrap_or(0);
        let inner = place.inner(match kind {
            RecordKind::Map => diff.edit != Edit::Remove,
            RecordKind::Object => false,
            RecordKind::NestedAttribute | RecordKind::Block => true,
        });
        let mut folded = 0;
        self.open("{", diff);
        for (name, member) in members {
            let inner = inner.unfolded_if(!is_map && LANDMARKS.contains(name));
            if !inner.shows(member) {
                folded += 1;
                continue;
            }
            self.part(member, inner.depth);
            self.key(key(name), width);
            self.diff(member, inner);
            if is_map
                && matches!(member.shape, Shape::Record { kind, .. } if kind != RecordKind::Map)
            {
                self.put(",");
            }
        }
        self.fold(folded, if is_map { "element" } else { "attribute" }, inner.depth);
        self.blocks(blocks, !members.is_empty(), place.inner(false));
        self.close("}", diff, place);
    }

    fn blocks(&mut self, blocks: &[NestedDiff<'_>], follows_attributes: bool, place: Place) {
        let mut folded = blocks.len();
        let mut last_name = None;
        for block in blocks.iter().filter(|block| place.shows(&block.diff)) {
            if last_name.replace(block.name) != Some(block.name) && follows_attributes {
                self.put("\n");
            }
            folded -= 1;
            self.part(&block.diff, place.depth);
            self.sink.show(format_args!("{} ", Key::name(block.name)));
            if let Some(label) = block.label {
                self.sink.quoted(label);
                self.put(" ");
            }
            self.diff(&block.diff, place);
        }
        if folded > 0 {
            self.put("\n");
        }
        self.fold(folded, "block", place.depth);
    }
}
