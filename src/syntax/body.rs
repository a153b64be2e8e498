//! Arguments and blocks, and going on after an error.

use super::Parsed;
use super::cursor::{Parser, leading_name};
use crate::addr::Name;
use crate::collections::Map;
use crate::diag::{Diagnostic, Diagnostics};
use crate::syntax::{Argument, Block, Body};

/// Past this many, further errors are more noise than help.
const MAX_ERRORS: usize = 20;

impl Parser<'_> {
    pub fn file(&mut self) -> Result<Body, Diagnostics> {
        let mut body = Body::empty(self.span(self.at..self.at));
        while self.skip_blank_lines().is_some() && self.errors.len() < MAX_ERRORS {
            let start = self.at;
            if let Err(error) = self.item(&mut body) {
                self.errors.push(error);
                self.skip_to_next_unindented_item(start);
            }
        }
        self.finish(&mut body);
        std::mem::take(&mut self.errors).or_ok(body)
    }

    fn skip_blank_lines(&mut self) -> Option<u8> {
        while self.eat("\n") {}
        self.peek()
    }

    fn item(&mut self, body: &mut Body) -> Parsed<()> {
        let start = self.start();
        let name = self.item_name()?;
        let name_span = self.span_from(start);
        if self.eat_equals() {
            body.arguments.push(Argument { name, name_span, expr: self.expression()? });
            self.end_of_line("Missing line break after argument")
        } else {
            body.blocks.push(self.block(name, start)?);
            self.end_of_line("Missing line break after block")
        }
    }

    fn item_name(&mut self) -> Parsed<Name> {
        self.name().ok_or_else(|| match self.peek() {
            Some(b'"') => {
                self.error_here("Invalid argument name", "Argument names are not quoted.")
            }
            Some(b'}') => {
                self.error_here("Unexpected closing brace", "There is no open block to close.")
            }
            _ => self.unexpected("Argument or block expected", "Each starts with a name."),
        })
    }

    fn end_of_line(&mut self, summary: &str) -> Parsed<()> {
        match self.peek() {
            None | Some(b'\n') => Ok(()),
            Some(b',') => {
                Err(self.error_here("Unexpected comma", "Line breaks alone separate arguments."))
            }
            Some(_) => Err(self.unexpected(summary, "Nothing more may follow on the same line.")),
        }
    }

    fn block(&mut self, kind: Name, start: usize) -> Parsed<Block> {
        let labels = self.labels()?;
        let mut body = Body::empty(self.span_from(start));
        let opened = self.start();
        if !self.eat("{") {
            return Err(self.missing_brace(labels.is_empty()));
        }
        self.nested(false, |parser| match parser.peek() {
            None | Some(b'\n' | b'}') => parser.block_content(opened, &mut body),
            Some(_) => parser.one_line_content(opened, &mut body),
        })?;
        self.finish(&mut body);
        Ok(Block { kind, labels, body })
    }

    fn missing_brace(&mut self, could_be_argument: bool) -> Diagnostic {
        if could_be_argument {
            self.unexpected(
                "Argument or block expected",
                "A name is followed by \"=\" to set an argument, or by \"{\" to start a block.",
            )
        } else {
            self.unexpected(
                "Invalid block definition",
                "A block's labels are followed by \"{\", on the same line and without \"=\".",
            )
        }
    }

    fn labels(&mut self) -> Parsed<Vec<Name>> {
        let mut labels = Vec::new();
        loop {
            let label = match self.name() {
                Some(name) => name,
                None if self.sees("\"") => {
                    let text = self.quoted_label()?;
                    self.intern(&text)
                }
                None => return Ok(labels),
            };
            if labels.is_empty() {
                labels.reserve_exact(2);
            }
            labels.push(label);
        }
    }

    fn block_content(&mut self, opened: usize, body: &mut Body) -> Parsed<()> {
        loop {
            if self.skip_blank_lines().is_none() {
                return Err(self.error(
                    opened..opened + 1,
                    "Unclosed block",
                    "No \"}\" ends this block.",
                ));
            }
            if self.eat("}") {
                return Ok(());
            }
            let start = self.at;
            if let Err(error) = self.item(body) {
                if self.errors.len() >= MAX_ERRORS || !self.skip_self_contained_line(start) {
                    return Err(error);
                }
                self.errors.push(error);
            }
        }
    }

    fn one_line_content(&mut self, opened: usize, body: &mut Body) -> Parsed<()> {
        const SUMMARY: &str = "Invalid one-line block";
        const DETAIL: &str = "A block on one line holds one argument and closes on that line. \
            For anything more, start a new line after the \"{\".";
        let start = self.start();
        let name = self.item_name()?;
        let name_span = self.span_from(start);
        if !self.eat_equals() {
            return Err(self.unexpected(SUMMARY, DETAIL));
        }
        body.arguments.push(Argument { name, name_span, expr: self.expression()? });
        self.close(opened, "}", SUMMARY, DETAIL)
    }

    fn finish(&mut self, body: &mut Body) {
        body.arguments.shrink_to_fit();
        body.blocks.shrink_to_fit();
        if body.arguments.len() < 2 {
            return;
        }
        let mut seen = Map::with_capacity_and_hasher(body.arguments.len(), Default::default());
        for argument in &body.arguments {
            if let Some(first) = seen.insert(&*argument.name, argument)
                && self.errors.len() < MAX_ERRORS
            {
                self.errors.push(argument.repeats(first));
            }
        }
    }

    /// Moves past the faulty item at `start`, if it plainly ends with its line.
    fn skip_self_contained_line(&mut self, start: usize) -> bool {
        let Some((line, _)) = self.text[start..].split_once('\n') else { return false };
        let contained = self.at <= start + line.len()
            && line.matches(['{', '[', '(']).count() == line.matches(['}', ']', ')']).count()
            && line.contains('=')
            && !line.contains("<<")
            && !line.contains("/*");
        if contained {
            self.at = start + line.len();
        }
        contained
    }

    /// Moves to the next line that starts a block in its first column, or an argument if one just failed.
    fn skip_to_next_unindented_item(&mut self, failed: usize) {
        let after_name = |line: &str| match leading_name(line).len() {
            0 => None,
            length => line[length..].trim_start_matches([' ', '\t']).bytes().next(),
        };
        let wants_argument = after_name(&self.text[failed..]) == Some(b'=');
        let rest = self.rest();
        let resumes = |start: &usize| match after_name(&rest[*start..]) {
            Some(b'"' | b'{') => true,
            Some(b'=') => wants_argument,
            _ => false,
        };
        self.at +=
            rest.match_indices('\n').map(|(at, _)| at + 1).find(resumes).unwrap_or(rest.len());
    }
}
