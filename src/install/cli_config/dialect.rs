//! The first version of HCL, in which the CLI configuration is written.
//!
//! It has only constants, ignores line breaks, allows commas between settings and quotes around their
//! names, and reads `a "b" { .. }` as `a = { b = { .. } }`. So a file is an object, as a JSON one is.

use crate::diag::{Code, Diagnostic, Source, Span};
use crate::syntax::{Expr, ExprKind};
use crate::value::Value;
use std::sync::Arc;

const MAX_DEPTH: usize = 32;

type Parsed<T> = Result<T, Diagnostic>;

pub(super) fn parse(source: &Arc<Source>) -> Parsed<Expr> {
    let mut parser = Parser { source, at: 0 };
    let entries = parser.entries(0)?;
    if parser.peek()?.is_some() {
        return Err(parser.error("This brace closes nothing."));
    }
    Ok(Expr { kind: ExprKind::Object(entries.into()), span: Span::new(source, 0..0) })
}

struct Parser<'a> {
    source: &'a Arc<Source>,
    at: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.source.text[self.at..]
    }

    fn error(&self, detail: &str) -> Diagnostic {
        Code::Syntax
            .error(format!("Invalid syntax in {}", self.source.name))
            .with_detail(detail)
            .at(&Span::new(self.source, self.at..self.at))
    }

    fn since(&self, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: Span::new(self.source, start..self.at) }
    }

    /// The first character of the next token, after skipping space and comments.
    fn peek(&mut self) -> Parsed<Option<char>> {
        loop {
            self.at += self.rest().len() - self.rest().trim_start().len();
            let rest = self.rest();
            if rest.starts_with('#') || rest.starts_with("//") {
                self.at += rest.find('\n').unwrap_or(rest.len());
            } else if let Some(comment) = rest.strip_prefix("/*") {
                let length =
                    comment.find("*/").ok_or_else(|| self.error("A comment never ends."))?;
                self.at += length + "/**/".len();
            } else {
                return Ok(rest.chars().next());
            }
        }
    }

    fn take(&mut self, symbol: char) -> Parsed<bool> {
        let is_next = self.peek()? == Some(symbol);
        if is_next {
            self.at += symbol.len_utf8();
        }
        Ok(is_next)
    }

    /// Settings and blocks, up to a closing brace or the end.
    fn entries(&mut self, depth: usize) -> Parsed<Vec<(Expr, Expr)>> {
        let mut entries = Vec::new();
        while !matches!(self.peek()?, None | Some('}')) {
            entries.push(self.entry(depth)?);
            self.take(',')?;
        }
        Ok(entries)
    }

    fn entry(&mut self, depth: usize) -> Parsed<(Expr, Expr)> {
        self.check_depth(depth)?;
        let name = self.text("A name, an equals sign or a brace is expected here.")?;
        if self.take('=')? || self.peek()? == Some('{') {
            return Ok((name, self.value(depth + 1)?));
        }
        let start = self.at;
        let labelled = self.entry(depth + 1)?;
        Ok((name, self.since(start, ExprKind::Object([labelled].into()))))
    }

    fn value(&mut self, depth: usize) -> Parsed<Expr> {
        self.check_depth(depth)?;
        let first = self.peek()?;
        let start = self.at;
        if self.take('{')? {
            let entries = self.entries(depth)?;
            if !self.take('}')? {
                return Err(self.error("A closing brace is missing."));
            }
            return Ok(self.since(start, ExprKind::Object(entries.into())));
        }
        if self.take('[')? {
            let elements = self.elements(depth)?;
            return Ok(self.since(start, ExprKind::Tuple(elements.into())));
        }
        if self.rest().starts_with("<<") {
            let text = self.heredoc()?;
            return Ok(self.since(start, ExprKind::Literal(text.into())));
        }
        // Numbers and bools are kept as text, since a setting converts its value anyway.
        let is_constant = first.is_some_and(|c| c == '"' || c == '-' || c.is_ascii_digit())
            || ["true", "false"].contains(&self.word());
        if !is_constant {
            return Err(self.error("A value is expected here. A string needs quotes."));
        }
        self.text("A value is expected here.")
    }

    fn check_depth(&self, depth: usize) -> Parsed<()> {
        if depth > MAX_DEPTH {
            return Err(self.error("This is nested too deeply."));
        }
        Ok(())
    }

    /// The rest of a list, with its closing bracket.
    fn elements(&mut self, depth: usize) -> Parsed<Vec<Expr>> {
        let mut elements = Vec::new();
        while !self.take(']')? {
            elements.push(self.value(depth + 1)?);
            if !self.take(',')? && self.peek()? != Some(']') {
                return Err(self.error("A comma or a closing bracket is expected here."));
            }
        }
        Ok(elements)
    }

    fn word(&self) -> &'a str {
        let rest = self.rest();
        let end = rest.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
        &rest[..end.unwrap_or(rest.len())]
    }

    /// A quoted string or a bare word.
    fn text(&mut self, complaint: &str) -> Parsed<Expr> {
        let first = self.peek()?;
        let start = self.at;
        let text = if first == Some('"') {
            self.quoted()?
        } else if self.word().is_empty() {
            return Err(self.error(complaint));
        } else {
            let word = self.word();
            self.at += word.len();
            word.to_owned()
        };
        Ok(self.since(start, ExprKind::Literal(Value::from(text))))
    }

    /// What stands within `${ }` is kept as it is, quotes included, for the setting to interpret.
    fn quoted(&mut self) -> Parsed<String> {
        let mut chars = self.rest()[1..].chars();
        let mut text = String::new();
        let mut open_braces = 0;
        loop {
            match chars.next() {
                Some('"') if open_braces == 0 => break,
                Some('\\') if open_braces == 0 => {
                    let escaped = unescape(&mut chars);
                    text.push(escaped.ok_or_else(|| self.error("This string has a bad escape."))?);
                }
                Some(c) if c != '\n' || open_braces > 0 => {
                    if c == '{' && (open_braces > 0 || text.ends_with('$')) {
                        open_braces += 1;
                    } else if c == '}' && open_braces > 0 {
                        open_braces -= 1;
                    }
                    text.push(c);
                }
                _ => return Err(self.error("This string never ends.")),
            }
        }
        self.at = self.source.text.len() - chars.as_str().len();
        Ok(text)
    }

    fn heredoc(&mut self) -> Parsed<String> {
        let mut lines = self.rest().split_inclusive('\n');
        let opening = lines.next().unwrap_or_default();
        let marker = opening.trim_start_matches(['<', '-']).trim_end();
        let mut length = opening.len();
        let mut body: Vec<&str> = Vec::new();
        for line in lines {
            length += line.len();
            if line.trim() != marker {
                body.push(line);
                continue;
            }
            self.at += length;
            let indent = &line[..line.len() - line.trim_start().len()];
            if opening.starts_with("<<-") && body.iter().all(|line| line.starts_with(indent)) {
                return Ok(body.iter().map(|line| &line[indent.len()..]).collect());
            }
            return Ok(body.concat());
        }
        Err(self.error("This heredoc never ends."))
    }
}

/// The character that an escape stands for, given what follows its backslash.
fn unescape(chars: &mut std::str::Chars<'_>) -> Option<char> {
    let digits = match chars.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        c @ ('"' | '\\') => return Some(c),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    let digits: String = chars.take(digits).collect();
    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
}
