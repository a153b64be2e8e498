//! A text buffer that empties itself into a writer.

use crate::addr::{Escaped, is_visible};
use std::fmt::{Display, Write as _};
use std::io;

const SPILL_AT: usize = 64 << 10;
const SPACES: &str = "                                ";

/// Appending cannot fail: the first error of the writer is kept for [`Sink::finish`].
pub(super) struct Sink<'w> {
    pub text: String,
    out: Option<&'w mut dyn io::Write>,
    result: io::Result<()>,
}

impl<'w> Sink<'w> {
    pub fn new(out: &'w mut dyn io::Write) -> Self {
        Self { out: Some(out), ..Self::in_memory() }
    }

    /// One that keeps everything in `text`.
    pub fn in_memory() -> Self {
        Self { text: String::new(), out: None, result: Ok(()) }
    }

    pub fn put(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn show(&mut self, item: impl Display) {
        let _ = write!(self.text, "{item}");
    }

    pub fn spaces(&mut self, count: usize) {
        for _ in 0..count / SPACES.len() {
            self.put(SPACES);
        }
        self.put(&SPACES[..count % SPACES.len()]);
    }

    /// Passes the text on if there is enough of it.
    pub fn spill(&mut self) {
        if self.text.len() >= SPILL_AT {
            self.pass_on();
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.pass_on();
        self.result
    }

    fn pass_on(&mut self) {
        let Some(out) = &mut self.out else { return };
        if self.result.is_ok() {
            self.result = out.write_all(self.text.as_bytes());
        }
        self.text.clear();
    }

    /// A string between double quotes, with an escape for each character that does not show.
    pub fn quoted(&mut self, text: &str) {
        self.put("\"");
        let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        let (plain, rest) = text.split_at(text.bytes().take_while(is_plain).count());
        self.put(plain);
        for c in rest.chars() {
            match c {
                '"' => self.put("\\\""),
                '\\' => self.put("\\\\"),
                '\n' => self.put("\\n"),
                '\r' => self.put("\\r"),
                '\t' => self.put("\\t"),
                _ if is_visible(c) => self.text.push(c),
                _ => self.show(Escaped(c)),
            }
        }
        self.put("\"");
    }
}
