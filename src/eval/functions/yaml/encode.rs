//! Writes YAML in OpenTofu's layout: block style, with every string quoted or literal.

use crate::eval::Evaluator;
use crate::eval::functions::args::{Outcome, check_bytes};
use crate::value::{Value, View};
use std::iter::repeat_n;

/// A quoted string is folded at the first space after this column.
const WIDTH: usize = 80;
/// A longer key is written after a `?`.
const LONGEST_SIMPLE_KEY: usize = 128;

pub(super) fn encode(cx: &Evaluator<'_>, value: &Value) -> Outcome {
    let mut writer = Writer { cx, out: String::new(), column: 0 };
    writer.node(value, Place::Root)?;
    writer.start_line(0);
    if matches!(value.view(), View::Null | View::Bool(_) | View::Number(_)) {
        writer.push("...\n");
    }
    Ok(writer.out.into())
}

/// What a node follows, with the indentation of that.
#[derive(Clone, Copy)]
enum Place {
    Root,
    /// A `-`, `?` or lone `:`, on whose line a collection may start.
    Indicator(usize),
    Key(usize),
}

struct Writer<'a> {
    cx: &'a Evaluator<'a>,
    out: String,
    column: usize,
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

fn suits_literal(text: &str) -> bool {
    let has_space_before_break = text.split(is_break).any(|line| line.ends_with(' '));
    text.contains('\n') && text.chars().all(is_printable) && !has_space_before_break
}

fn escape(c: char) -> Option<String> {
    let mut named = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}"
        .chars()
        .zip("0abtnvfre\"\\NLP".chars());
    if is_printable(c) && !is_break(c) && c != '"' && c != '\\' {
        return None;
    }
    Some(match (named.find(|(named, _)| *named == c), u32::from(c)) {
        (Some((_, letter)), _) => format!("\\{letter}"),
        (None, code @ ..=0xff) => format!("\\x{code:02X}"),
        (None, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (None, code) => format!("\\U{code:08X}"),
    })
}

impl Writer<'_> {
    fn push(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
    }

    fn start_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.out.push('\n');
        }
        self.out.extend(repeat_n(' ', indent));
        self.column = indent;
    }

    /// Moves to where a collection's element at position `at` starts.
    fn start_element(&mut self, at: usize, place: Place, indent: usize) {
        match (at, place) {
            (0, Place::Indicator(_)) => self.push(" "),
            _ => self.start_line(indent),
        }
    }

    fn node(&mut self, value: &Value, place: Place) -> Outcome<()> {
        let inner = match place {
            Place::Root => 0,
            Place::Indicator(indent) | Place::Key(indent) => indent + 2,
        };
        match value.view() {
            View::List(items) | View::Set(items) | View::Tuple(items) if !items.is_empty() => {
                let indent = if let Place::Key(indent) = place { indent } else { inner };
                for (at, item) in items.iter().enumerate() {
                    self.start_element(at, place, indent);
                    self.push("-");
                    self.node(item, Place::Indicator(indent))?;
                }
            }
            View::Map(entries) | View::Object(entries) if !entries.is_empty() => {
                for (at, (key, item)) in entries.iter().enumerate() {
                    self.start_element(at, place, inner);
                    let after_key = self.key(key, inner)?;
                    self.node(item, after_key)?;
                }
            }
            leaf => {
                self.push(if inner == 0 { "" } else { " " });
                match leaf {
                    View::String(text) => self.string(text, inner.max(2))?,
                    View::Number(number) => self.push(&number.to_string()),
                    View::Bool(flag) => self.push(&flag.to_string()),
                    View::List(_) | View::Set(_) | View::Tuple(_) => self.push("[]"),
                    View::Map(_) | View::Object(_) => self.push("{}"),
                    View::Null | View::Unknown => self.push("null"),
                }
            }
        }
        check_bytes(self.cx, self.out.len())
    }

    fn key(&mut self, key: &str, indent: usize) -> Outcome<Place> {
        let is_simple = key.len() <= LONGEST_SIMPLE_KEY && !key.contains(is_break);
        if is_simple {
            self.quoted(key, None)?;
        } else {
            self.push("? ");
            self.string(key, indent + 2)?;
            self.start_line(indent);
        }
        self.push(":");
        Ok(if is_simple { Place::Key(indent) } else { Place::Indicator(indent) })
    }

    fn string(&mut self, text: &str, indent: usize) -> Outcome<()> {
        if suits_literal(text) {
            self.literal(text, indent)
        } else {
            self.quoted(text, Some(indent))
        }
    }

    fn literal(&mut self, text: &str, indent: usize) -> Outcome<()> {
        let chomping = match text.strip_suffix(is_break) {
            None => "-",
            Some(body) if body.is_empty() || body.ends_with(is_break) => "+",
            Some(_) => "",
        };
        self.push(if text.starts_with(|c| c == ' ' || is_break(c)) { "|2" } else { "|" });
        self.push(chomping);
        self.start_line(0);
        for line in text.split_inclusive(is_break) {
            if !line.starts_with(is_break) {
                self.start_line(indent);
            }
            self.push(line);
            if line.ends_with(is_break) {
                self.column = 0;
            }
            check_bytes(self.cx, self.out.len())?;
        }
        Ok(())
    }

    /// A string in double quotes, folded onto lines of this indentation if there is one.
    fn quoted(&mut self, text: &str, indent: Option<usize>) -> Outcome<()> {
        self.push("\"");
        for (at, c) in text.char_indices() {
            let is_inner_space =
                c == ' ' && at > 0 && at + 1 < text.len() && !text[..at].ends_with(' ');
            match (indent, escape(c)) {
                (Some(indent), _) if is_inner_space && self.column > WIDTH => {
                    check_bytes(self.cx, self.out.len())?;
                    self.start_line(indent);
                    self.push(if text[at + 1..].starts_with(' ') { "\\" } else { "" });
                }
                (_, Some(escaped)) => self.push(&escaped),
                (_, None) => self.push(c.encode_utf8(&mut [0; 4])),
            }
        }
        self.push("\"");
        Ok(())
    }
}
