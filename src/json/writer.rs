//! Writes JSON as it goes, minding the commas.

use super::{Escaping, write_string};
use std::fmt::{Display, Write as _};
use std::io;

/// How much text a streaming writer gathers before it passes that on.
const CHUNK: usize = 64 << 10;

/// Appends one JSON value to a string. In an object, call [`key`](Self::key) before each value.
pub(crate) struct Writer<'a> {
    text: &'a mut String,
    escaping: Escaping,
    is_indented: bool,
    depth: usize,
    position: Position,
    scratch: String,
    /// Takes the text whenever there is a chunk of it.
    drain: Option<&'a mut dyn FnMut(&str)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// At the top, or after a key.
    Value,
    FirstMember,
    LaterMember,
}

impl<'a> Writer<'a> {
    pub fn new(text: &'a mut String, escaping: Escaping) -> Self {
        Self {
            text,
            escaping,
            is_indented: false,
            depth: 0,
            position: Position::Value,
            scratch: String::new(),
            drain: None,
        }
    }

    /// Puts each member on a line of its own.
    pub fn indented(self) -> Self {
        Self { is_indented: true, ..self }
    }

    /// Writes a value of any size to `out`, holding little of it at a time.
    pub fn stream(
        out: &mut dyn io::Write,
        escaping: Escaping,
        write: impl FnOnce(&mut Writer<'_>),
    ) -> io::Result<()> {
        Self::in_pieces(|text| out.write_all(text.as_bytes()), escaping, write)
    }

    /// The same, for any taker of text. It gets no more after an error.
    pub fn in_pieces<E>(
        mut take: impl FnMut(&str) -> Result<(), E>,
        escaping: Escaping,
        write: impl FnOnce(&mut Writer<'_>),
    ) -> Result<(), E> {
        let mut result = Ok(());
        let mut drain = |text: &str| {
            if result.is_ok() {
                result = take(text);
            }
        };
        let mut text = String::new();
        write(&mut Writer { drain: Some(&mut drain), ..Writer::new(&mut text, escaping) });
        drain(&text);
        result
    }

    /// The length of the string that is being appended to.
    pub fn text_len(&self) -> usize {
        self.text.len()
    }

    pub fn object<R>(&mut self, members: impl FnOnce(&mut Self) -> R) -> R {
        self.container('{', '}', members)
    }

    /// An array of whatever values `elements` writes.
    pub fn sequence<R>(&mut self, elements: impl FnOnce(&mut Self) -> R) -> R {
        self.container('[', ']', elements)
    }

    /// An array with a value for each item.
    pub fn array<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.sequence(|json| {
            for item in items {
                write(json, item);
            }
        });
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
        if entries.is_empty() {
            return;
        }
        entries.sort_by_key(|(key, _)| *key);
        self.key(key).object(|json| {
            for (key, item) in entries {
                write(json.key(key), item);
            }
        });
    }

    /// A member that is a string, unless that is absent or empty.
    pub fn optional_string(&mut self, key: &str, text: Option<&str>) {
        if let Some(text) = text
            && !text.is_empty()
        {
            self.key(key).string(text);
        }
    }

    /// A member that is `true`, or none.
    pub fn flag(&mut self, key: &str, is_set: bool) {
        if is_set {
            self.key(key).bool(true);
        }
    }

    #[inline]
    pub fn key(&mut self, key: &str) -> &mut Self {
        self.string(key);
        self.end_key()
    }

    /// The same for a key that is spelt out in the code, and so needs no escapes.
    #[inline]
    pub fn field(&mut self, key: &'static str) -> &mut Self {
        self.word(key);
        self.end_key()
    }

    #[inline]
    fn end_key(&mut self) -> &mut Self {
        self.text.push(':');
        if self.is_indented {
            self.text.push(' ');
        }
        self.position = Position::Value;
        self
    }

    /// A string that is spelt out in the code, and so needs no escapes.
    #[inline]
    pub fn word(&mut self, word: &'static str) {
        debug_assert!(word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'));
        self.begin_item();
        self.text.push('"');
        self.text.push_str(word);
        self.text.push('"');
    }

    #[inline]
    pub fn string(&mut self, text: &str) {
        self.begin_item();
        write_string(text, self.escaping, self.text);
    }

    /// A string of what the item displays as.
    pub fn string_of(&mut self, item: impl Display) {
        self.begin_item();
        self.scratch.clear();
        _ = write!(self.scratch, "{item}");
        write_string(&self.scratch, self.escaping, self.text);
    }

    pub fn bool(&mut self, value: bool) {
        self.raw(if value { "true" } else { "false" });
    }

    pub fn null(&mut self) {
        self.raw("null");
    }

    pub fn integer(&mut self, number: impl itoa::Integer) {
        self.raw(itoa::Buffer::new().format(number));
    }

    /// Something that displays as valid JSON, such as a fraction.
    pub fn literal(&mut self, item: impl Display) {
        self.begin_item();
        _ = write!(self.text, "{item}");
    }

    /// Text that is a valid JSON value already.
    pub fn raw(&mut self, json: &str) {
        self.begin_item();
        self.text.push_str(json);
    }

    fn container<R>(&mut self, open: char, close: char, members: impl FnOnce(&mut Self) -> R) -> R {
        self.begin_item();
        self.text.push(open);
        self.position = Position::FirstMember;
        self.depth += 1;
        let result = members(self);
        self.depth -= 1;
        if self.is_indented && self.position == Position::LaterMember {
            self.new_line();
        }
        self.text.push(close);
        self.position = Position::LaterMember;
        if let Some(drain) = &mut self.drain
            && self.text.len() >= CHUNK
        {
            drain(self.text);
            self.text.clear();
        }
        result
    }

    #[inline]
    fn begin_item(&mut self) {
        if self.position == Position::LaterMember {
            self.text.push(',');
        }
        if self.is_indented && self.position != Position::Value {
            self.new_line();
        }
        self.position = Position::LaterMember;
    }

    fn new_line(&mut self) {
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n("  ", self.depth));
    }
}
