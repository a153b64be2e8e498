//! Prints primitives, looking inside strings that hold several lines or JSON.

use super::printer::{Color, Printer, line_text};
use super::tree::Place;
use crate::render::diff::{Diff, Edit, Pair, Shape, align};
use crate::value::{Type, Value, View};

/// JSON may hold strings that hold JSON. Beyond this depth it stays a string, which bounds the stack.
const MAX_JSON_DEPTH: usize = 64;

impl Printer<'_> {
    pub fn leaf(
        &mut self,
        diff: &Diff<'_>,
        before: Option<&Value>,
        after: Option<&Value>,
        place: Place,
    ) {
        let texts = [before, after].map(|side| side.and_then(Value::as_str));
        let documents = texts.map(|text| document(text?, place));
        match documents.iter().flatten().count() {
            0 if texts.iter().flatten().any(|text| text.contains('\n')) => {
                return self.heredoc(diff, texts, place);
            }
            0 => self.primitives(before.filter(|_| diff.is_edited()), after),
            1 if diff.edit == Edit::Change => {
                let [removed, added] = [Pair::new(before, None), Pair::new(None, after)];
                self.swap(&removed.diff(&Type::Dynamic), &added.diff(&Type::Dynamic), place);
            }
            _ => return self.json(diff, &documents, place),
        }
        self.null_note(
            diff,
            Place { says_null: place.says_null && !before.is_some_and(Value::is_null), ..place },
        );
        self.replacement_note(diff);
    }

    fn primitives(&mut self, before: Option<&Value>, after: Option<&Value>) {
        for (index, value) in before.into_iter().chain(after).enumerate() {
            if index > 0 {
                self.arrow();
            }
            match value.view() {
                View::Bool(value) => self.sink.show(value),
                View::Number(number) => self.sink.show(number),
                View::String(text) => self.sink.quoted(text),
                _ => self.paint(Color::Dim, "null"),
            }
        }
    }

    fn heredoc(&mut self, diff: &Diff<'_>, texts: [Option<&str>; 2], place: Place) {
        let [before, after] =
            texts.map(|text| text.map_or(Vec::new(), |text| text.trim().split('\n').collect()));
        self.put("<<-EOT");
        let shown = |lines: &[&str]| {
            lines.iter().map(|line| line_text(line).into_owned()).collect::<Vec<_>>()
        };
        self.whitespace_note(diff.edit == Edit::Change && shown(&before) == shown(&after));
        self.replacement_note(diff);
        for positions in align(&before, &after, |_, _| false) {
            let (line, edit) = match positions {
                (Some(old), Some(_)) => (before[old], Edit::Keep),
                (Some(old), None) => (before[old], Edit::Remove),
                (None, Some(new)) => (after[new], Edit::Add),
                (None, None) => continue,
            };
            self.line(place.depth + 1, if diff.edit == Edit::Change { edit } else { Edit::Keep });
            self.put(&line_text(line));
        }
        self.close("EOT", diff, place);
    }

    fn json(&mut self, diff: &Diff<'_>, [before, after]: &[Option<Value>; 2], place: Place) {
        let content = Pair::new(before.as_ref(), after.as_ref()).diff(&Type::Dynamic);
        let only_whitespace = diff.edit == Edit::Change && !content.is_edited();
        let inner = place.inner(false).unfolded_if(only_whitespace);
        self.put("jsonencode(");
        if is_empty(&content) {
            self.diff(&content, inner);
            self.put(")");
            self.null_note(diff, place);
            self.whitespace_note(only_whitespace);
            return self.replacement_note(diff);
        }
        self.whitespace_note(only_whitespace);
        self.line(
            inner.depth,
            if content.edit == Edit::Change { Edit::Change } else { Edit::Keep },
        );
        self.diff(&content, inner);
        self.replacement_note(diff);
        self.close(")", diff, place);
    }

    fn whitespace_note(&mut self, applies: bool) {
        if applies {
            self.put(" # whitespace changes");
        }
    }
}

/// The array or object that the text spells, if it spells one.
fn document(text: &str, place: Place) -> Option<Value> {
    let parsed = text.starts_with(['{', '[']).then(|| Value::parse_plain_json(text).ok())??;
    (place.depth + parsed.depth() <= MAX_JSON_DEPTH).then_some(parsed)
}

fn is_empty(diff: &Diff<'_>) -> bool {
    match &diff.shape {
        Shape::Sequence { elements, .. } => elements.is_empty(),
        Shape::Record { members, .. } => members.is_empty(),
        _ => false,
    }
}
