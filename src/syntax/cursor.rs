//! The parser's position in the text, and the smallest pieces of syntax.
//!
//! There is no separate token stream: what a character means depends on whether it stands in a template,
//! which only the parser knows.

use super::Parsed;
use crate::addr::Name;
use crate::collections::Set;
use crate::diag::{Code, Diagnostic, Diagnostics, Source, Span};
use crate::limits::Limits;
use std::ops::Range;
use std::sync::Arc;

pub(super) struct Parser<'a> {
    pub source: &'a Arc<Source>,
    pub text: &'a str,
    /// Set if `text` is the content of a JSON string rather than the whole source.
    enclosing: Option<Range<usize>>,
    pub at: usize,
    /// The end of the last token taken, before any space after it.
    pub taken: usize,
    /// Inside most brackets a line break is only space.
    pub skips_newlines: bool,
    pub depth: usize,
    /// The greatest depth reached by the operand being parsed.
    pub deepest: usize,
    max_depth: usize,
    names: Set<Name>,
    /// Errors after which parsing went on.
    pub errors: Diagnostics,
    /// The comments that were skipped, if the caller wants them.
    pub comments: Option<Vec<Range<usize>>>,
}

fn starts_name(c: char) -> bool {
    c == '_' || unicode_ident::is_xid_start(c)
}

fn continues_name(c: char) -> bool {
    c == '-' || unicode_ident::is_xid_continue(c)
}

/// The name that the text starts with; empty if there is none.
pub(super) fn leading_name(text: &str) -> &str {
    if text.starts_with(starts_name) {
        &text[..text.find(|c| !continues_name(c)).unwrap_or(text.len())]
    } else {
        ""
    }
}

/// Whether the text can be written as a bare name.
pub(crate) fn is_identifier(text: &str) -> bool {
    !text.is_empty() && leading_name(text).len() == text.len()
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a Arc<Source>, limits: &Limits) -> Self {
        let at = if source.text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        Self { at, taken: at, ..Self::over(source, &source.text, limits) }
    }

    /// A parser for the decoded content of the JSON string at `span`, which is `depth` levels deep.
    pub fn within(span: &'a Span, content: &'a str, depth: usize, limits: &Limits) -> Self {
        Self { enclosing: Some(span.range()), depth, ..Self::over(span.source(), content, limits) }
    }

    fn over(source: &'a Arc<Source>, text: &'a str, limits: &Limits) -> Self {
        Self {
            source,
            text,
            enclosing: None,
            at: 0,
            taken: 0,
            skips_newlines: false,
            depth: 0,
            deepest: 0,
            max_depth: limits.nesting(),
            names: Set::default(),
            errors: Diagnostics::new(),
            comments: None,
        }
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        let range = match &self.enclosing {
            None => range,
            Some(string) if string.len() == self.text.len() + 2 => {
                string.start + 1 + range.start..string.start + 1 + range.end
            }
            // Escapes shift the offsets, so only the string as a whole can be pointed at.
            Some(string) => string.clone(),
        };
        Span::new(self.source, range)
    }

    /// From `start` to the end of the last token taken.
    pub fn span_from(&self, start: usize) -> Span {
        self.span(start..self.taken.max(start))
    }

    pub fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub fn byte(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    pub fn advance(&mut self, bytes: usize) {
        self.at += bytes;
        self.taken = self.at;
    }

    /// The first byte of the next token, after skipping space and comments. A line break is `\n`.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match (self.byte(0)?, self.byte(1)) {
                (b' ' | b'\t', _) | (b'\r', Some(b'\n')) => self.at += 1,
                (b'\n', _) if self.skips_newlines => self.at += 1,
                (b'#', _) | (b'/', Some(b'/')) => {
                    self.skip_comment(self.rest().find('\n').unwrap_or(self.rest().len()));
                }
                (b'/', Some(b'*')) => match self.rest()[2..].find("*/") {
                    Some(length) => self.skip_comment(length + 4),
                    None => return Some(b'/'),
                },
                (byte, _) => return Some(byte),
            }
        }
    }

    fn skip_comment(&mut self, length: usize) {
        if let Some(comments) = &mut self.comments {
            comments.push(self.at..self.at + length);
        }
        self.at += length;
    }

    /// Where the next token starts.
    pub fn start(&mut self) -> usize {
        self.peek();
        self.at
    }

    pub fn sees(&mut self, symbol: &str) -> bool {
        self.peek();
        self.rest().starts_with(symbol)
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        let found = self.sees(symbol);
        if found {
            self.advance(symbol.len());
        }
        found
    }

    /// Takes `=`, but not the start of `==` or `=>`.
    pub fn eat_equals(&mut self) -> bool {
        !self.sees("==") && !self.sees("=>") && self.eat("=")
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek();
        leading_name(self.rest()) == keyword && self.eat(keyword)
    }

    pub fn word(&mut self) -> Option<&'a str> {
        self.peek();
        let word = leading_name(self.rest());
        if word.is_empty() {
            return None;
        }
        self.advance(word.len());
        Some(word)
    }

    pub fn name(&mut self) -> Option<Name> {
        self.word().map(|word| self.intern(word))
    }

    pub fn intern(&mut self, text: &str) -> Name {
        self.names.get(text).cloned().unwrap_or_else(|| {
            let name = Name::from(text);
            self.names.insert(name.clone());
            name
        })
    }

    /// Parses something one level further in, where line breaks may count differently.
    pub fn nested<T>(
        &mut self,
        skips_newlines: bool,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.reach(self.depth + 1)?;
        self.depth += 1;
        let outer = std::mem::replace(&mut self.skips_newlines, skips_newlines);
        let parsed = parse(self);
        self.skips_newlines = outer;
        self.depth -= 1;
        parsed
    }

    /// Notes that the tree is now this deep.
    pub fn reach(&mut self, depth: usize) -> Parsed<()> {
        self.deepest = self.deepest.max(depth);
        if depth <= self.max_depth {
            return Ok(());
        }
        let detail =
            format!("Expressions and blocks may be nested at most {} levels deep.", self.max_depth);
        Err(self
            .error_here("The text is nested too deeply", &detail)
            .with_code(Code::LimitExceeded))
    }

    pub fn error(&self, range: Range<usize>, summary: &str, detail: &str) -> Diagnostic {
        Code::Syntax.error(summary).with_detail(detail).at(&self.span(range))
    }

    /// An error at the name or character that comes next.
    pub fn error_here(&self, summary: &str, detail: &str) -> Diagnostic {
        let character = self.rest().chars().next().map_or(0, char::len_utf8);
        self.error(
            self.at..self.at + leading_name(self.rest()).len().max(character),
            summary,
            detail,
        )
    }

    /// An error at the next token, unless that is no token at all, which is then the better complaint.
    pub fn unexpected(&mut self, summary: &str, detail: &str) -> Diagnostic {
        self.peek();
        if self.rest().starts_with("/*") {
            return self.error(
                self.at..self.at + 2,
                "Unclosed comment",
                "No \"*/\" ends this comment.",
            );
        }
        let advice = match self.rest().chars().next() {
            Some('\'' | '`' | '“' | '”' | '‘' | '’') => {
                "Strings are written in straight double quotes."
            }
            Some(';') => {
                "Put each argument on a line of its own, and commas between the items of a list."
            }
            Some('&' | '|' | '^') if !self.sees("&&") && !self.sees("||") => {
                "There are no bitwise operators. The logical ones are \"&&\" and \"||\"."
            }
            Some('$') => {
                "Interpolation is only for strings. Elsewhere, write the expression alone."
            }
            Some(c) if !c.is_ascii_graphic() && c != '\n' && !continues_name(c) => {
                &format!("U+{:04X} may appear only in strings and comments.", u32::from(c))
            }
            _ => return self.error_here(summary, detail),
        };
        self.error_here("Invalid character", advice)
    }

    /// Takes the closer of the bracket at `opened`. If the text ends first, that bracket is to blame.
    pub fn close(
        &mut self,
        opened: usize,
        closer: &str,
        summary: &str,
        detail: &str,
    ) -> Parsed<()> {
        if self.eat(closer) {
            return Ok(());
        }
        Err(match self.peek() {
            None => self.unclosed(opened, closer),
            Some(_) => self.unexpected(summary, detail),
        })
    }

    pub fn unclosed(&self, opened: usize, closer: &str) -> Diagnostic {
        let detail = format!("The text ends before the \"{closer}\" that should close this.");
        self.error(opened..opened + 1, "Unclosed bracket", &detail)
    }
}
