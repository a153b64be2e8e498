//! Streams JSON, minding the commas.

use crate::render::sink::Sink;
use std::fmt::{Display, Write as _};

pub(super) struct Json<'w> {
    pub sink: Sink<'w>,
    indented: bool,
    depth: usize,
    position: Position,
    scratch: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// At the top, or after a key.
    Value,
    FirstMember,
    LaterMember,
}

impl<'w> Json<'w> {
    pub fn new(sink: Sink<'w>) -> Self {
        Self { sink, indented: false, depth: 0, position: Position::Value, scratch: String::new() }
    }

    pub fn indented(sink: Sink<'w>) -> Self {
        Self { indented: true, ..Self::new(sink) }
    }

    pub fn object(&mut self, members: impl FnOnce(&mut Self)) {
        self.container("{", "}", members);
    }

    pub fn array<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.container("[", "]", |json| items.into_iter().for_each(|item| write(json, item)));
    }

    /// A member that is an array, unless there are no items.
    pub fn optional_array<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T),
    ) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.key(key).array(items, write);
        }
    }

    /// A member that is an object with its keys in order, unless there are no entries.
    pub fn optional_map<'k, T>(
        &mut self,
        key: &str,
        entries: impl IntoIterator<Item = (&'k str, T)>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|(key, _)| *key);
        if !entries.is_empty() {
            self.key(key).object(|json| {
                entries.into_iter().for_each(|(key, item)| write(json.key(key), item))
            });
        }
    }

    /// A member that is a string, unless that is absent or empty.
    pub fn optional_string(&mut self, key: &str, text: Option<&str>) {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            self.key(key).string(text);
        }
    }

    /// A member that is `true`, or none.
    pub fn flag(&mut self, key: &str, is_set: bool) {
        if is_set {
            self.key(key).bool(true);
        }
    }

    pub fn key(&mut self, key: &str) -> &mut Self {
        self.string(key);
        self.sink.put(if self.indented { ": " } else { ":" });
        self.position = Position::Value;
        self
    }

    pub fn string(&mut self, text: &str) {
        self.begin_item();
        self.sink.quoted(text);
    }

    pub fn string_of(&mut self, item: impl Display) {
        self.begin_item();
        self.scratch.clear();
        let _ = write!(self.scratch, "{item}");
        self.sink.quoted(&self.scratch);
    }

    pub fn bool(&mut self, value: bool) {
        self.literal(value);
    }

    /// Something that displays as valid JSON.
    pub fn literal(&mut self, item: impl Display) {
        self.begin_item();
        self.sink.show(item);
    }

    fn container(&mut self, open: &str, close: &str, members: impl FnOnce(&mut Self)) {
        self.begin_item();
        self.sink.put(open);
        self.position = Position::FirstMember;
        self.depth += 1;
        members(self);
        self.depth -= 1;
        if self.position == Position::LaterMember {
            self.new_line();
        }
        self.sink.put(close);
        self.position = Position::LaterMember;
        self.sink.spill();
    }

    fn begin_item(&mut self) {
        if self.position == Position::LaterMember {
            self.sink.put(",");
        }
        if self.position != Position::Value {
            self.new_line();
        }
        self.position = Position::LaterMember;
    }

    fn new_line(&mut self) {
        if self.indented {
            self.sink.put("\n");
            self.sink.spaces(2 * self.depth);
        }
    }
}
