//! Quoted strings, heredocs and template files.
//!
//! A template is read as a flat row of pieces, because `~` and `<<-` act on neighbours whatever directive
//! they stand in. Only then are the directives matched up.

use super::Parsed;
use super::cursor::{Parser, leading_name};
use crate::addr::Name;
use crate::diag::{Diagnostic, did_you_mean};
use crate::syntax::{Expr, ExprKind, For};
use std::borrow::Cow;
use std::iter::Peekable;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
enum Form<'a> {
    Quoted,
    Heredoc { marker: &'a str },
    Bare,
}

enum Piece<'a> {
    /// Outside quotes, at most one line: a `~` strips no further than that.
    Text(Cow<'a, str>),
    Interpolation(Expr),
    If(Expr),
    For(Box<(Option<Name>, Name, Expr)>),
    /// `else`, `endif` or `endfor`.
    End(&'a str),
}

type Placed<'a> = (Piece<'a>, Range<usize>);
type Pieces<'a> = Peekable<std::vec::IntoIter<Placed<'a>>>;

impl<'a> Parser<'a> {
    pub fn bare_template(mut self) -> Parsed<Expr> {
        let start = self.at;
        let pieces = self.pieces(Form::Bare, start)?;
        self.assemble(start, pieces)
    }

    pub fn quote_bare_template(mut self) -> Parsed<String> {
        let pieces = self.pieces(Form::Bare, self.at)?;
        let mut quoted = String::from('"');
        for (piece, place) in &pieces {
            match piece {
                Piece::Text(_) => escape_into(&self.text[place.clone()], &mut quoted),
                _ => quoted += &self.text[place.clone()],
            }
        }
        self.assemble(0, pieces).map(|_| quoted + "\"")
    }

    pub fn quoted_template(&mut self) -> Parsed<Expr> {
        let start = self.at;
        if let Some(text) = self.plain_string() {
            return Ok(self.finished(start, ExprKind::Literal(text.into())));
        }
        self.advance(1);
        let pieces = self.pieces(Form::Quoted, start)?;
        self.assemble(start, pieces)
    }

    pub fn quoted_label(&mut self) -> Parsed<Cow<'a, str>> {
        let start = self.at;
        self.advance(1);
        let text = self.text_piece(Form::Quoted)?;
        match self.byte(0) {
            Some(b'"') => self.advance(1),
            Some(b'$' | b'%') => {
                return Err(self
                    .error_here("Invalid block label", "A label is fixed text, not a template."));
            }
            _ => return Err(self.unterminated(Form::Quoted, start)),
        }
        Ok(text)
    }

    /// Takes a quoted string that has no escapes or sequences, as most have not.
    fn plain_string(&mut self) -> Option<&'a str> {
        let rest = &self.rest()[1..];
        let length = rest.bytes().position(|byte| b"\"\\$%\r\n".contains(&byte))?;
        rest[length..].starts_with('"').then(|| {
            self.advance(length + 2);
            &rest[..length]
        })
    }

    pub fn heredoc(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let indented = self.rest().starts_with("<<-");
        self.advance(2 + usize::from(indented));
        let marker = leading_name(self.rest());
        self.advance(marker.len());
        let line_break = ["\n", "\r\n"].into_iter().find(|ending| self.rest().starts_with(ending));
        let Some(line_break) = line_break.filter(|_| !marker.is_empty()) else {
            let detail =
                "A heredoc starts with <<NAME or <<-NAME, and nothing after that on the line.";
            return Err(self.error(start..self.at, "Invalid heredoc", detail));
        };
        self.advance(line_break.len());
        let mut pieces = self.pieces(Form::Heredoc { marker }, start)?;
        if indented {
            remove_indentation(&mut pieces);
        }
        self.assemble(start, pieces)
    }

    fn pieces(&mut self, form: Form<'a>, opened: usize) -> Parsed<Vec<Placed<'a>>> {
        let mut pieces = Vec::new();
        let mut strips_next = false;
        while !self.template_ends(form, opened)? {
            let start = self.at;
            let piece = if self.rest().starts_with("${") || self.rest().starts_with("%{") {
                if let (Some(b'~'), Some((Piece::Text(text), _))) =
                    (self.byte(2), pieces.last_mut())
                {
                    keep(text, 0..text.trim_end().len());
                }
                let piece = self.nested(true, Self::sequence)?;
                strips_next = self.text[..self.at].ends_with("~}");
                piece
            } else {
                let mut text = self.text_piece(form)?;
                if std::mem::take(&mut strips_next) {
                    let kept = text.len() - text.trim_start().len()..text.len();
                    keep(&mut text, kept);
                }
                Piece::Text(text)
            };
            pieces.push((piece, start..self.at));
        }
        Ok(pieces)
    }

    /// Takes the closing quote or marker, if that comes next.
    fn template_ends(&mut self, form: Form<'_>, opened: usize) -> Parsed<bool> {
        let closer = match (form, self.byte(0)) {
            (Form::Bare, next) => return Ok(next.is_none()),
            (_, None) | (Form::Quoted, Some(b'\r' | b'\n')) => {
                return Err(self.unterminated(form, opened));
            }
            (Form::Quoted, next) => (next == Some(b'"')).then_some(1),
            (Form::Heredoc { marker }, _) if self.text[..self.at].ends_with('\n') => {
                self.rest().lines().next().filter(|line| line.trim() == marker).map(str::len)
            }
            (Form::Heredoc { .. }, _) => None,
        };
        Ok(closer.map(|length| self.advance(length)).is_some())
    }

    fn unterminated(&self, form: Form<'_>, opened: usize) -> Diagnostic {
        match form {
            Form::Heredoc { .. } => self.error(
                opened..self.at,
                "Unterminated heredoc",
                "No line holds only the name that started this heredoc.",
            ),
            _ => self.error(
                opened..self.at,
                "Unterminated string",
                "A quoted string ends on the line where it starts. For a line break, write \\n or use a heredoc.",
            ),
        }
    }

    /// Literal text, up to the next sequence or the end of the line or string.
    fn text_piece(&mut self, form: Form<'_>) -> Parsed<Cow<'a, str>> {
        let quoted = form == Form::Quoted;
        let mut decoded = String::new();
        let mut run = self.at;
        while let Some(byte) = self.byte(0) {
            match (byte, self.byte(1)) {
                (b'$' | b'%', Some(b'{')) => break,
                (b'$' | b'%', Some(second)) if second == byte && self.byte(2) == Some(b'{') => {
                    decoded.push_str(&self.text[run..self.at]);
                    run = self.at + 1;
                    self.advance(3);
                }
                (b'"' | b'\r' | b'\n', _) if quoted => break,
                (b'\\', _) if quoted => {
                    decoded.push_str(&self.text[run..self.at]);
                    decoded.push(self.escape()?);
                    run = self.at;
                }
                (b'\n', _) => {
                    self.advance(1);
                    break;
                }
                _ => self.advance(1),
            }
        }
        let last = &self.text[run..self.at];
        Ok(if decoded.is_empty() { Cow::Borrowed(last) } else { Cow::Owned(decoded + last) })
    }

    fn escape(&mut self) -> Parsed<char> {
        let (character, length) = match self.byte(1) {
            Some(b'n') => (Some('\n'), 2),
            Some(b'r') => (Some('\r'), 2),
            Some(b't') => (Some('\t'), 2),
            Some(byte @ (b'"' | b'\\')) => (Some(char::from(byte)), 2),
            Some(b'u') => (self.hexadecimal(2..6).and_then(char::from_u32), 6),
            Some(b'U') => (self.hexadecimal(2..10).and_then(char::from_u32), 10),
            _ => (None, 0),
        };
        character.inspect(|_| self.advance(length)).ok_or_else(|| {
            self.error_here(
                "Invalid escape sequence",
                r#"The escapes are \n, \r, \t, \", \\ for a backslash, and \uNNNN or \UNNNNNNNN for a character."#,
            )
        })
    }

    /// The number that these bytes ahead spell.
    fn hexadecimal(&self, ahead: Range<usize>) -> Option<u32> {
        self.rest().get(ahead)?.chars().try_fold(0, |number, c| Some(number * 16 + c.to_digit(16)?))
    }

    /// `${ }` or `%{ }`.
    fn sequence(&mut self) -> Parsed<Piece<'a>> {
        let opened = self.at;
        let is_directive = self.byte(0) == Some(b'%');
        self.advance(2 + usize::from(self.byte(2) == Some(b'~')));
        let piece =
            if is_directive { self.directive()? } else { Piece::Interpolation(self.expression()?) };
        if !self.eat("~}") {
            let detail = "A \"}\" is expected here. For a literal \"${\" or \"%{\", write \"$${\" or \"%%{\".";
            self.close(opened, "}", "Unclosed template sequence", detail)?;
        }
        Ok(piece)
    }

    fn directive(&mut self) -> Parsed<Piece<'a>> {
        let start = self.start();
        match self.word().unwrap_or_default() {
            "if" => self.expression().map(Piece::If),
            "for" => {
                let (key, value) = self.for_names()?;
                Ok(Piece::For(Box::new((key, value, self.expression()?))))
            }
            word @ ("else" | "endif" | "endfor") => Ok(Piece::End(word)),
            word => Err(self.unknown_directive(start, word)),
        }
    }

    fn unknown_directive(&self, start: usize, word: &str) -> Diagnostic {
        let detail = format!(
            "The directives are if, else, endif, for and endfor. For a literal \"%{{\", write \"%%{{\".{}",
            did_you_mean(word, ["if", "else", "endif", "for", "endfor"])
        );
        self.error(start..self.at, "Invalid template directive", &detail)
    }

    fn assemble(&mut self, start: usize, mut pieces: Vec<Placed<'a>>) -> Parsed<Expr> {
        if let [(Piece::Interpolation(_), _)] = pieces[..]
            && let Some((Piece::Interpolation(inner), _)) = pieces.pop()
        {
            return Ok(self.finished(start, ExprKind::Wrapped(Box::new(inner))));
        }
        let mut pieces = pieces.into_iter().peekable();
        let kind = self.joined(&mut pieces, 0)?;
        match pieces.next() {
            Some((_, place)) => Err(self.unbalanced(place, "No open directive matches this one.")),
            None => Ok(self.finished(start, kind)),
        }
    }

    fn unbalanced(&self, place: Range<usize>, detail: &str) -> Diagnostic {
        self.error(place, "Unbalanced template directive", detail)
    }

    /// The pieces up to the next `End` of this level, as one string.
    fn joined(&mut self, pieces: &mut Pieces<'a>, level: usize) -> Parsed<ExprKind> {
        let mut parts = Vec::new();
        let mut only_text = true;
        while let Some((piece, place)) =
            pieces.next_if(|(piece, _)| !matches!(piece, Piece::End(_)))
        {
            only_text &= matches!(piece, Piece::Text(_));
            parts.push(match piece {
                Piece::Text(text) => self.text_run(text, place, pieces),
                Piece::Interpolation(expr) => expr,
                Piece::If(condition) => self.if_directive(condition, place, pieces, level + 1)?,
                Piece::For(header) => self.for_directive(*header, place, pieces, level + 1)?,
                Piece::End(_) => break,
            });
        }
        Ok(if only_text {
            parts.pop().map_or_else(|| ExprKind::Literal("".into()), |text| text.kind)
        } else {
            ExprKind::Template(parts.into())
        })
    }

    fn text_run(
        &self,
        mut text: Cow<'_, str>,
        mut place: Range<usize>,
        pieces: &mut Pieces<'a>,
    ) -> Expr {
        while let Some((Piece::Text(more), next)) =
            pieces.next_if(|next| matches!(next.0, Piece::Text(_)))
        {
            text.to_mut().push_str(&more);
            place.end = next.end;
        }
        Expr { kind: ExprKind::Literal((&*text).into()), span: self.span(place) }
    }

    /// What stands inside the directive at `place`.
    fn inside(
        &mut self,
        place: &Range<usize>,
        pieces: &mut Pieces<'a>,
        level: usize,
    ) -> Parsed<Expr> {
        // Each directive makes two levels of the tree: itself and its content.
        self.reach(self.depth + 2 * level)?;
        let kind = self.joined(pieces, level)?;
        let end = pieces.peek().map_or(place.end, |(_, next)| next.start);
        Ok(Expr { kind, span: self.span(place.end..end) })
    }

    /// Takes the directive that ends the one at `place`, and gives the place of the two together.
    fn end(
        &self,
        word: &str,
        place: Range<usize>,
        pieces: &mut Pieces<'a>,
    ) -> Parsed<Range<usize>> {
        match pieces.next() {
            Some((Piece::End(found), end)) if found == word => Ok(place.start..end.end),
            Some((_, other)) => {
                Err(self.unbalanced(other, &format!("%{{ {word} }} is expected here.")))
            }
            None => Err(self.unbalanced(place, &format!("No %{{ {word} }} ends this directive."))),
        }
    }

    fn if_directive(
        &mut self,
        condition: Expr,
        place: Range<usize>,
        pieces: &mut Pieces<'a>,
        level: usize,
    ) -> Parsed<Expr> {
        let if_true = self.inside(&place, pieces, level)?;
        let if_false = match pieces.next_if(|(piece, _)| matches!(piece, Piece::End("else"))) {
            Some((_, place)) => self.inside(&place, pieces, level)?,
            None => Expr { kind: ExprKind::Literal("".into()), span: self.span(place.clone()) },
        };
        let span = self.span(self.end("endif", place, pieces)?);
        Ok(Expr { kind: ExprKind::Conditional(Box::new([condition, if_true, if_false])), span })
    }

    fn for_directive(
        &mut self,
        (key_name, value_name, collection): (Option<Name>, Name, Expr),
        place: Range<usize>,
        pieces: &mut Pieces<'a>,
        level: usize,
    ) -> Parsed<Expr> {
        let value = self.inside(&place, pieces, level)?;
        let span = self.span(self.end("endfor", place, pieces)?);
        let each = For {
            key_name,
            value_name,
            collection,
            key: None,
            value,
            group: false,
            condition: None,
        };
        let strings = Expr { kind: ExprKind::For(Box::new(each)), span: span.clone() };
        Ok(Expr { kind: ExprKind::Join(Box::new(strings)), span })
    }
}

/// Adds the text as it is written between quotes. Template sequences are left as they are.
pub(crate) fn escape_into(text: &str, quoted: &mut String) {
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if c.is_control() => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
}

fn keep(text: &mut Cow<'_, str>, range: Range<usize>) {
    *text = match text {
        Cow::Borrowed(text) => Cow::Borrowed(&text[range]),
        Cow::Owned(text) => Cow::Owned(text[range].to_owned()),
    };
}

/// Removes the indentation that all lines share. Blank lines neither count nor change, and a line
/// whose preceding line break was stripped by `~` is not seen as a line.
fn remove_indentation(pieces: &mut [Placed<'_>]) {
    let mut shared = usize::MAX;
    let mut lines = Vec::new();
    let mut starts_line = true;
    for (piece, _) in pieces {
        let Piece::Text(text) = piece else {
            if std::mem::take(&mut starts_line) {
                return;
            }
            continue;
        };
        let is_blank = text.ends_with('\n') && text.trim_start().is_empty();
        if std::mem::replace(&mut starts_line, text.ends_with('\n')) && !is_blank {
            shared = shared.min(text.chars().take_while(|c| c.is_whitespace()).count());
            lines.push(text);
        }
    }
    for line in lines {
        keep(line, line.chars().take(shared).map(char::len_utf8).sum()..line.len());
    }
}
