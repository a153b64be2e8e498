//! Lines, margins and colours.

use crate::diag::printable;
use crate::diff::Edit;
use crate::plan::Action;
use crate::render::Style;
use crate::render::sink::Sink;
use std::borrow::Cow;
use std::fmt::Display;

/// Enough items to be worth starting a thread for.
const BATCH: usize = 2048;

#[derive(Clone, Copy)]
pub(super) enum Color {
    Bold,
    Dim,
    Red,
    Green,
    Yellow,
    Cyan,
}

pub(super) struct Printer<'w> {
    pub sink: Sink<'w>,
    style: Style,
    /// Whether lines leave room for a symbol such as `+`.
    has_margin: bool,
}

impl<'w> Printer<'w> {
    pub fn for_changes(sink: Sink<'w>, style: Style) -> Self {
        Self { sink, style, has_margin: true }
    }

    pub fn for_state() -> Self {
        Self { sink: Sink::in_memory(), style: Style::Plain, has_margin: false }
    }

    pub fn put(&mut self, text: &str) {
        self.sink.put(text);
    }

    /// Prints each item in turn. Of a very long list, another thread prepares every second batch.
    pub fn print_each<T: Sync>(
        &mut self,
        items: &[T],
        print_one: impl Fn(&mut Printer<'_>, &T) + Sync,
    ) {
        let Self { style, has_margin, .. } = *self;
        let prepare = |batch: &[T]| {
            let mut printer = Printer { sink: Sink::in_memory(), style, has_margin };
            for item in batch {
                print_one(&mut printer, item);
            }
            printer.sink.text
        };
        for batches in items.chunks(2 * BATCH) {
            let (first, second) = batches.split_at(batches.len().min(BATCH));
            std::thread::scope(|scope| {
                let start =
                    || std::thread::Builder::new().spawn_scoped(scope, || prepare(second)).ok();
                let helper = if second.is_empty() { None } else { start() };
                for item in first {
                    print_one(self, item);
                }
                let prepared = helper.and_then(|helper| helper.join().ok());
                self.put(&prepared.unwrap_or_else(|| prepare(second)));
            });
        }
    }

    pub fn paint(&mut self, color: Color, item: impl Display) {
        let code = match color {
            _ if self.style == Style::Plain => return self.sink.show(item),
            Color::Bold => 1,
            Color::Dim => 90,
            Color::Red => 31,
            Color::Green => 32,
            Color::Yellow => 33,
            Color::Cyan => 36,
        };
        self.sink.show(format_args!("\x1b[{code}m{item}\x1b[0m"));
    }

    /// Ends the line, and begins another with the symbol of this edit.
    pub fn line(&mut self, depth: usize, edit: Edit) {
        self.put("\n");
        self.sink.spill();
        self.sink.spaces(4 * depth);
        if self.has_margin {
            self.symbol(match edit {
                Edit::Keep => Action::NoOp,
                Edit::Add => Action::Create,
                Edit::Remove => Action::Delete,
                Edit::Change => Action::Update,
            });
        }
    }

    /// Takes four columns.
    pub fn symbol(&mut self, action: Action) {
        let create = (Color::Green, "+");
        let delete = (Color::Red, "-");
        let forget = (Color::Red, ".");
        let (first, last) = match action {
            Action::NoOp => return self.put("    "),
            Action::Create => (None, create),
            Action::Read => (None, (Color::Cyan, "<=")),
            Action::Update => (None, (Color::Yellow, "~")),
            Action::Delete => (None, delete),
            Action::Forget => (None, forget),
            Action::DeleteThenCreate => (Some(delete), create),
            Action::CreateThenDelete => (Some(create), delete),
            Action::ForgetThenCreate => (Some(forget), create),
        };
        match first {
            Some(first) => {
                self.sign(first);
                self.put("/");
            }
            None => self.sink.spaces(3 - last.1.len()),
        }
        self.sign(last);
        self.put(" ");
    }

    /// Nearly every line has one, so a plain one is not formatted.
    fn sign(&mut self, (color, sign): (Color, &str)) {
        if self.style == Style::Plain { self.put(sign) } else { self.paint(color, sign) }
    }

    /// The name of an attribute or entry, padded to a width, and its equals sign.
    pub fn key(&mut self, key: Key<'_>, width: usize) {
        match key {
            Key::Bare(name) => self.put(name),
            Key::Quoted(name) => self.sink.quoted(name),
        }
        self.sink.spaces(width.saturating_sub(key.width()));
        self.put(" = ");
    }
}

#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    Bare(&'a str),
    Quoted(&'a str),
}

impl<'a> Key<'a> {
    /// Quoted only if it is not an identifier.
    pub fn name(name: &'a str) -> Self {
        let is_usual = || name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let is_identifier = name.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c))
            && (is_usual() || name.chars().all(|c| c == '-' || unicode_ident::is_xid_continue(c)));
        if is_identifier { Self::Bare(name) } else { Self::Quoted(name) }
    }

    pub fn width(self) -> usize {
        match self {
            Self::Bare(name) => name.chars().count(),
            Self::Quoted(name) => quoted(name).chars().count(),
        }
    }
}

impl Display for Key<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bare(name) => f.write_str(name),
            Self::Quoted(name) => f.write_str(&quoted(name)),
        }
    }
}

pub(super) fn quoted(text: &str) -> String {
    let mut sink = Sink::in_memory();
    sink.quoted(text);
    sink.text
}

/// One line of a longer text. The carriage return of a CRLF is part of the line's end, not of the line.
pub(super) fn line_text(line: &str) -> Cow<'_, str> {
    printable(line.strip_suffix('\r').unwrap_or(line))
}

pub(super) fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
