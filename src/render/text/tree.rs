//! Prints a diff, folding what is unchanged.

use super::printer::{Color, Key, Printer, line_text, plural};
use crate::diff::Edit;
use crate::diff::tree::{BlockNode, MarkChange, Node, Pair, Place, RecordKind, Shape, align};
use crate::value::{Type, Value, View};

/// JSON may hold strings that hold JSON. Beyond this depth it stays a string, which bounds the stack.
const MAX_JSON_DEPTH: usize = 64;

/// Attributes that help to recognise an object, and so are shown even when they do not change.
const LANDMARKS: [&str; 3] = ["id", "name", "tags"];

/// Where and how a diff is printed.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub depth: usize,
    pub unfolded: bool,
    /// Whether a removed value is followed by `-> null`.
    pub says_null: bool,
}

impl Position {
    pub fn inner(self, says_null: bool) -> Self {
        Self { depth: self.depth + 1, says_null, ..self }
    }

    pub fn unfolded_if(self, condition: bool) -> Self {
        Self { unfolded: self.unfolded || condition, ..self }
    }

    fn shows(self, diff: &Node<'_>) -> bool {
        self.unfolded || diff.is_edited() || diff.forces_replacement
    }
}

/// Continues the current line, and leaves its last line open.
pub(super) fn print_diff(printer: &mut Printer<'_>, diff: &Node<'_>, position: Position) {
    match &diff.shape {
        Shape::Leaf { before, after } => {
            return print_leaf(printer, diff, *before, *after, position);
        }
        Shape::Sequence { elements, .. } if elements.is_empty() => printer.put("[]"),
        Shape::Sequence { is_ordered, elements } => {
            return print_sequence(printer, diff, elements, *is_ordered, position);
        }
        Shape::Record { members, blocks, .. } if members.is_empty() && blocks.is_empty() => {
            printer.put("{}")
        }
        Shape::Record { kind, members, blocks } => {
            return print_record(printer, diff, *kind, members, blocks, position);
        }
        Shape::Hidden { is_block: true, .. } => return print_hidden_block(printer, diff, position),
        Shape::Hidden { .. } => printer.put("(sensitive value)"),
        Shape::Unknown => printer.put("(known after apply)"),
        Shape::WriteOnly => printer.put("(write-only attribute)"),
        Shape::Swap(halves) => print_swap(printer, &halves[0], &halves[1], position),
    }
    print_null_note(printer, diff, position);
    print_replacement_note(printer, diff);
}

fn print_swap(printer: &mut Printer<'_>, removed: &Node<'_>, added: &Node<'_>, position: Position) {
    let position = Position { says_null: false, ..position };
    print_diff(printer, removed, position);
    print_arrow(printer);
    print_diff(printer, added, position);
}

fn print_arrow(printer: &mut Printer<'_>) {
    printer.paint(Color::Yellow, " -> ");
}

fn print_null_note(printer: &mut Printer<'_>, diff: &Node<'_>, position: Position) {
    if position.says_null && diff.edit == Edit::Remove {
        printer.paint(Color::Dim, " -> null");
    }
}

fn print_replacement_note(printer: &mut Printer<'_>, diff: &Node<'_>) {
    if diff.forces_replacement {
        printer.paint(Color::Red, " # forces replacement");
    }
}

/// Begins the line of a part, after any warning about it.
pub(super) fn begin_part(printer: &mut Printer<'_>, diff: &Node<'_>, depth: usize) {
    if let Shape::Hidden { mark: Some(MarkChange { becomes_sensitive, value_is_same }), .. } =
        diff.shape
    {
        printer.line(depth, Edit::Keep);
        printer.put("# ");
        printer.paint(Color::Yellow, "Warning:");
        printer.put(if becomes_sensitive {
            " this becomes sensitive"
        } else {
            " this stops being sensitive"
        });
        printer.put(if value_is_same { "; its value does not change." } else { "." });
    }
    printer.line(depth, diff.edit);
}

fn open_bracket(printer: &mut Printer<'_>, bracket: &str, diff: &Node<'_>) {
    printer.put(bracket);
    print_replacement_note(printer, diff);
}

fn close_bracket(printer: &mut Printer<'_>, bracket: &str, diff: &Node<'_>, position: Position) {
    printer.line(position.depth, Edit::Keep);
    printer.put(bracket);
    print_null_note(printer, diff, position);
}

fn print_fold(printer: &mut Printer<'_>, count: usize, noun: &str, depth: usize) {
    if count > 0 {
        printer.line(depth, Edit::Keep);
        printer.paint(
            Color::Dim,
            format_args!("# ({count} unchanged {noun}{} hidden)", plural(count)),
        );
    }
}

fn print_hidden_block(printer: &mut Printer<'_>, diff: &Node<'_>, position: Position) {
    open_bracket(printer, "{", diff);
    printer.line(position.depth + 1, Edit::Keep);
    printer.put("# (contents hidden, because some are or were sensitive)");
    close_bracket(printer, "}", diff, position);
}

/// Where order matters, the neighbours of an edit are shown with it.
fn print_sequence(
    printer: &mut Printer<'_>,
    diff: &Node<'_>,
    elements: &[(usize, Node<'_>)],
    is_ordered: bool,
    position: Position,
) {
    let inner = position.inner(false);
    let mut folded = 0;
    open_bracket(printer, "[", diff);
    for (index, (_, element)) in elements.iter().enumerate() {
        let neighbours = &elements[index.saturating_sub(1)..elements.len().min(index + 2)];
        let is_context =
            is_ordered && neighbours.iter().any(|(_, neighbour)| neighbour.is_edited());
        if !is_context && !position.shows(element) {
            folded += 1;
            continue;
        }
        if is_ordered {
            print_fold(printer, std::mem::take(&mut folded), "element", inner.depth);
        }
        begin_part(printer, element, inner.depth);
        print_diff(printer, element, inner.unfolded_if(!element.is_edited()));
        printer.put(",");
    }
    print_fold(printer, folded, "element", inner.depth);
    close_bracket(printer, "]", diff, position);
}

fn print_record(
    printer: &mut Printer<'_>,
    diff: &Node<'_>,
    kind: RecordKind,
    members: &[(&str, Node<'_>)],
    blocks: &[BlockNode<'_>],
    position: Position,
) {
    let is_map = kind == RecordKind::Map;
    let key = |name| if is_map { Key::Quoted(name) } else { Key::name(name) };
    let width = members.iter().map(|(name, _)| key(name).width()).max().unwrap_or(0);
    let inner = position.inner(match kind {
        RecordKind::Map => diff.edit != Edit::Remove,
        RecordKind::Object => false,
        RecordKind::NestedAttribute | RecordKind::Block => true,
    });
    let mut folded = 0;
    open_bracket(printer, "{", diff);
    for (name, member) in members {
        let inner = inner.unfolded_if(!is_map && LANDMARKS.contains(name));
        if !inner.shows(member) {
            folded += 1;
            continue;
        }
        begin_part(printer, member, inner.depth);
        printer.key(key(name), width);
        print_diff(printer, member, inner);
        if is_map && matches!(member.shape, Shape::Record { kind, .. } if kind != RecordKind::Map) {
            printer.put(",");
        }
    }
    print_fold(printer, folded, if is_map { "element" } else { "attribute" }, inner.depth);
    print_blocks(printer, blocks, !members.is_empty(), position.inner(false));
    close_bracket(printer, "}", diff, position);
}

fn print_blocks(
    printer: &mut Printer<'_>,
    blocks: &[BlockNode<'_>],
    follows_attributes: bool,
    position: Position,
) {
    let mut folded = blocks.len();
    let mut last_name = None;
    for block in blocks.iter().filter(|block| position.shows(&block.diff)) {
        if last_name.replace(block.name) != Some(block.name) && follows_attributes {
            printer.put("\n");
        }
        folded -= 1;
        begin_part(printer, &block.diff, position.depth);
        printer.sink.show(format_args!("{} ", Key::name(block.name)));
        if let Place::Key(label) = block.place {
            printer.sink.quoted(label);
            printer.put(" ");
        }
        print_diff(printer, &block.diff, position);
    }
    if folded > 0 {
        printer.put("\n");
    }
    print_fold(printer, folded, "block", position.depth);
}

/// Looks inside strings that hold several lines or JSON.
fn print_leaf(
    printer: &mut Printer<'_>,
    diff: &Node<'_>,
    before: Option<&Value>,
    after: Option<&Value>,
    position: Position,
) {
    let texts = [before.and_then(Value::as_str), after.and_then(Value::as_str)];
    let document = |text: Option<&str>| document(text?, position);
    let documents = [document(texts[0]), document(texts[1])];
    match documents.iter().flatten().count() {
        0 if texts.iter().flatten().any(|text| text.contains('\n')) => {
            return print_heredoc(printer, diff, texts, position);
        }
        0 if diff.is_edited() => print_primitives(printer, before, after),
        0 => print_primitives(printer, None, after),
        1 if diff.edit == Edit::Change => {
            let [removed, added] = [Pair::new(before, None), Pair::new(None, after)];
            print_swap(
                printer,
                &removed.diff(&Type::Dynamic),
                &added.diff(&Type::Dynamic),
                position,
            );
        }
        _ => return print_json(printer, diff, &documents, position),
    }
    print_null_note(
        printer,
        diff,
        Position {
            says_null: position.says_null && !before.is_some_and(Value::is_null),
            ..position
        },
    );
    print_replacement_note(printer, diff);
}

fn print_primitives(printer: &mut Printer<'_>, before: Option<&Value>, after: Option<&Value>) {
    for (index, value) in before.into_iter().chain(after).enumerate() {
        if index > 0 {
            print_arrow(printer);
        }
        match value.view() {
            View::Bool(value) => printer.sink.show(value),
            View::Number(number) => printer.sink.show(number),
            View::String(text) => printer.sink.quoted(text),
            _ => printer.paint(Color::Dim, "null"),
        }
    }
}

fn print_heredoc(
    printer: &mut Printer<'_>,
    diff: &Node<'_>,
    texts: [Option<&str>; 2],
    position: Position,
) {
    let [before, after] =
        texts.map(|text| text.map_or(Vec::new(), |text| text.trim().split('\n').collect()));
    printer.put("<<-EOT");
    let shown =
        |lines: &[&str]| lines.iter().map(|line| line_text(line).into_owned()).collect::<Vec<_>>();
    print_whitespace_note(printer, diff.edit == Edit::Change && shown(&before) == shown(&after));
    print_replacement_note(printer, diff);
    for positions in align(&before, &after, |_, _| false) {
        let (line, edit) = match positions {
            (Some(old), Some(_)) => (before[old], Edit::Keep),
            (Some(old), None) => (before[old], Edit::Remove),
            (None, Some(new)) => (after[new], Edit::Add),
            (None, None) => continue,
        };
        printer.line(position.depth + 1, if diff.edit == Edit::Change { edit } else { Edit::Keep });
        printer.put(&line_text(line));
    }
    close_bracket(printer, "EOT", diff, position);
}

fn print_json(
    printer: &mut Printer<'_>,
    diff: &Node<'_>,
    [before, after]: &[Option<Value>; 2],
    position: Position,
) {
    let content = Pair::new(before.as_ref(), after.as_ref()).diff(&Type::Dynamic);
    let only_whitespace = diff.edit == Edit::Change && !content.is_edited();
    let inner = position.inner(false).unfolded_if(only_whitespace);
    printer.put("jsonencode(");
    if is_empty(&content) {
        print_diff(printer, &content, inner);
        printer.put(")");
        print_null_note(printer, diff, position);
        print_whitespace_note(printer, only_whitespace);
        return print_replacement_note(printer, diff);
    }
    print_whitespace_note(printer, only_whitespace);
    printer.line(inner.depth, if content.edit == Edit::Change { Edit::Change } else { Edit::Keep });
    print_diff(printer, &content, inner);
    print_replacement_note(printer, diff);
    close_bracket(printer, ")", diff, position);
}

fn print_whitespace_note(printer: &mut Printer<'_>, applies: bool) {
    if applies {
        printer.put(" # whitespace changes");
    }
}

/// The array or object that the text spells, if it spells one.
fn document(text: &str, position: Position) -> Option<Value> {
    if !text.starts_with(['{', '[']) {
        return None;
    }
    let parsed = Value::parse_plain_json(text).ok()?;
    (position.depth + parsed.depth() <= MAX_JSON_DEPTH).then_some(parsed)
}

fn is_empty(diff: &Node<'_>) -> bool {
    match &diff.shape {
        Shape::Sequence { elements, .. } => elements.is_empty(),
        Shape::Record { members, .. } => members.is_empty(),
        _ => false,
    }
}
