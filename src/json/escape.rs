//! Strings in JSON.

use std::fmt::Write;

/// Which characters are written as escapes, beyond those that must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Escaping {
    /// Those that matter to HTML, byte for byte as Go's encoder does it. Stored values and `jsonencode`
    /// need that to match OpenTofu's, and the text is safe inside a `script` element.
    Go,
    /// Those that could drive a terminal, or break or reorder a line.
    Printable,
}

impl Escaping {
    fn escapes(self, c: char) -> bool {
        match c {
            '\0'..='\x1f' | '"' | '\\' | '\u{2028}' | '\u{2029}' => true,
            '<' | '>' | '&' => self == Self::Go,
            '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                self == Self::Printable
            }
            _ => false,
        }
    }
}

/// Most text has only such bytes as no escaping touches. They are much quicker to look up than characters.
const IS_PLAIN: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = b' ';
    while byte <= b'~' {
        table[byte as usize] = !matches!(byte, b'"' | b'\\' | b'<' | b'>' | b'&');
        byte += 1;
    }
    table
};

/// Appends the text between double quotes.
#[inline]
pub(crate) fn write_string(text: &str, escaping: Escaping, out: &mut String) {
    out.push('"');
    if text.bytes().all(|byte| IS_PLAIN[usize::from(byte)]) {
        out.push_str(text);
    } else {
        write_escaped(text, escaping, out);
    }
    out.push('"');
}

fn write_escaped(text: &str, escaping: Escaping, out: &mut String) {
    let mut written = 0;
    for (at, c) in text.char_indices() {
        if !escaping.escapes(c) {
            continue;
        }
        out.push_str(&text[written..at]);
        written = at + c.len_utf8();
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            _ => _ = write!(out, "\\u{:04x}", u32::from(c)),
        }
    }
    out.push_str(&text[written..]);
}
