//! HCL's JSON syntax.
//!
//! Whether a string is plain text, a template or an expression depends on where it stands, so parsing
//! leaves every string a literal, and the decoder asks for the other readings.

use super::Parsed;
use super::cursor::Parser;
use crate::addr::Name;
use crate::diag::{Diagnostic, Source};
use crate::limits::Limits;
use crate::syntax::{Argument, Block, Body, Expr, ExprKind};
use crate::value::{Type, Value};
use std::borrow::Cow;
use std::sync::Arc;

/// The name of a property that only holds a comment.
const COMMENT: &str = "//";

/// A whole file, with every string a literal.
pub(crate) fn parse_body(source: &Arc<Source>, limits: &Limits) -> Parsed<Body> {
    let mut parser = Parser::new(source, limits);
    let root = parser.json_value()?;
    if parser.json_peek().is_some() {
        return Err(parser.invalid_json("Nothing may follow the outermost value."));
    }
    let mut body = Body { is_json: true, ..Body::empty(parser.span(0..0)) };
    body.arguments = properties(root)?;
    body.arguments.retain(|argument| &*argument.name != COMMENT);
    Ok(body)
}

/// Reads each string in the value as a template.
pub(crate) fn read_templates(expr: &mut Expr, limits: &Limits) -> Parsed<()> {
    read_templates_at(expr, 0, limits)
}

fn read_templates_at(expr: &mut Expr, depth: usize, limits: &Limits) -> Parsed<()> {
    match &mut expr.kind {
        ExprKind::Literal(value) => {
            if let Some(text) =
                value.as_str().filter(|text| text.contains("${") || text.contains("%{"))
            {
                expr.kind = Parser::within(&expr.span, text, depth, limits).bare_template()?.kind;
            }
        }
        ExprKind::Tuple(items) => {
            items.iter_mut().try_for_each(|item| read_templates_at(item, depth + 1, limits))?;
        }
        ExprKind::Object(entries) => {
            for (key, value) in entries.iter_mut().filter(|(key, _)| key.as_text() != Some(COMMENT))
            {
                read_templates_at(key, depth + 1, limits)?;
                read_templates_at(value, depth + 1, limits)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Reads each string in the value as an expression in the native syntax, such as a type or an address.
pub(crate) fn read_expressions(expr: &mut Expr, limits: &Limits) -> Parsed<()> {
    match &mut expr.kind {
        ExprKind::Literal(value) => {
            if let Some(text) = value.as_str() {
                expr.kind = Parser::within(&expr.span, text, 0, limits).lone_expression()?.kind;
            }
        }
        ExprKind::Tuple(items) => {
            items.iter_mut().try_for_each(|item| read_expressions(item, limits))?
        }
        ExprKind::Object(entries) => {
            for (key, value) in entries {
                read_expressions(key, limits)?;
                read_expressions(value, limits)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// The blocks, each with this many labels, that a property stands for.
pub(crate) fn blocks(property: Argument, labels: usize) -> Parsed<Vec<Block>> {
    let mut found = Vec::new();
    collect_blocks(&property.name.clone(), &[], labels, property, &mut found)?;
    Ok(found)
}

fn collect_blocks(
    kind: &Name,
    labels: &[Name],
    missing_labels: usize,
    property: Argument,
    found: &mut Vec<Block>,
) -> Parsed<()> {
    if missing_labels > 0 {
        let labelled = properties(property.expr)?;
        if labelled.is_empty() {
            let detail =
                format!("Each {kind} block needs a label here, as the name of a property.");
            return Err(Diagnostic::error("Missing block label")
                .with_detail(detail)
                .at(&property.name_span));
        }
        return labelled.into_iter().try_for_each(|inner| {
            let labels = [labels, std::slice::from_ref(&inner.name)].concat();
            collect_blocks(kind, &labels, missing_labels - 1, inner, found)
        });
    }
    let contents = match property.expr.kind {
        ExprKind::Literal(value) if value.is_null() => Vec::new(),
        ExprKind::Tuple(items) => items.into_vec(),
        _ => vec![property.expr],
    };
    for content in contents {
        let mut arguments = properties(content)?;
        arguments.retain(|argument| &*argument.name != COMMENT);
        arguments.shrink_to_fit();
        let body = Body { arguments, is_json: true, ..Body::empty(property.name_span.clone()) };
        found.push(Block { kind: kind.clone(), labels: labels.to_vec(), body });
    }
    Ok(())
}

/// The properties of an object, or of an array of objects.
fn properties(expr: Expr) -> Parsed<Vec<Argument>> {
    let objects = match expr.kind {
        ExprKind::Literal(value) if value.is_null() => Vec::new(),
        ExprKind::Tuple(items) => items.into_vec(),
        _ => vec![expr],
    };
    let mut arguments = Vec::new();
    for object in objects {
        let ExprKind::Object(entries) = object.kind else {
            return Err(Diagnostic::error("Incorrect JSON value")
                .with_detail("An object, or an array of objects, is expected here.")
                .at(&object.span));
        };
        arguments.reserve(entries.len());
        for (key, expr) in entries {
            let name = key.as_literal().and_then(Value::as_name).cloned();
            let name = name.unwrap_or_else(|| key.span.text().trim_matches('"').into());
            arguments.push(Argument { name, name_span: key.span, expr });
        }
    }
    Ok(arguments)
}

impl<'a> Parser<'a> {
    fn json_peek(&mut self) -> Option<u8> {
        while matches!(self.byte(0)?, b' ' | b'\t' | b'\r' | b'\n') {
            self.at += 1;
        }
        self.byte(0)
    }

    fn json_eat(&mut self, byte: u8) -> bool {
        let found = self.json_peek() == Some(byte);
        if found {
            self.advance(1);
        }
        found
    }

    fn invalid_json(&self, detail: &str) -> Diagnostic {
        self.error_here(
            "Invalid JSON",
            if self.rest().is_empty() { "The text ends too early." } else { detail },
        )
    }

    fn json_value(&mut self) -> Parsed<Expr> {
        let next = self.json_peek();
        let start = self.at;
        let kind = match next {
            Some(b'{') => ExprKind::Object(self.json_items(b'}', Self::json_property)?),
            Some(b'[') => ExprKind::Tuple(self.json_items(b']', Self::json_value)?),
            Some(b'"') => ExprKind::Literal((&*self.json_string()?).into()),
            Some(b'-' | b'0'..=b'9') => return self.json_number(),
            _ => ExprKind::Literal(self.json_keyword()?),
        };
        Ok(self.finished(start, kind))
    }

    fn json_items<T>(&mut self, closer: u8, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Box<[T]>> {
        self.nested(true, |parser| {
            parser.advance(1);
            let mut items = Vec::new();
            while !parser.json_eat(closer) {
                if !items.is_empty() && !parser.json_eat(b',') {
                    return Err(
                        parser.invalid_json("A comma or a closing bracket is expected here.")
                    );
                }
                items.push(item(parser)?);
            }
            Ok(items.into())
        })
    }

    fn json_property(&mut self) -> Parsed<(Expr, Expr)> {
        if self.json_peek() != Some(b'"') {
            return Err(self.invalid_json(
                "A quoted name is expected here; no comma follows the last property.",
            ));
        }
        let start = self.at;
        let name = self.json_string()?;
        let kind = ExprKind::Literal(self.intern(&name).into());
        let key = self.finished(start, kind);
        if !self.json_eat(b':') {
            return Err(self.invalid_json("A colon must follow the name of a property."));
        }
        Ok((key, self.json_value()?))
    }

    fn json_keyword(&mut self) -> Parsed<Value> {
        let word = super::cursor::leading_name(self.rest());
        let value = match word {
            "true" | "false" => Value::from(word == "true"),
            "null" => Value::null(Type::Dynamic),
            _ => return Err(self.invalid_json("A value is expected here.")),
        };
        self.advance(word.len());
        Ok(value)
    }

    fn json_number(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let length =
            self.rest().bytes().take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
        if serde_json::from_str::<serde::de::IgnoredAny>(&self.rest()[..length]).is_err() {
            return Err(self.invalid_json("This number is malformed."));
        }
        self.advance(length);
        self.number_from(start)
    }

    fn json_string(&mut self) -> Parsed<Cow<'a, str>> {
        let start = self.at;
        let mut has_escapes = false;
        let mut ahead = 1;
        loop {
            ahead += match self.byte(ahead) {
                Some(b'"') => break,
                Some(b'\\') => {
                    has_escapes = true;
                    2
                }
                Some(b' '..) => 1,
                _ => {
                    return Err(self
                        .invalid_json("This string is not closed, or holds a control character."));
                }
            };
        }
        let quoted = &self.text[start..=start + ahead];
        let text =
            if !has_escapes {
                Cow::Borrowed(&quoted[1..ahead])
            } else {
                Cow::Owned(serde_json::from_str(quoted).map_err(|_| {
                    self.invalid_json("This string holds an invalid escape sequence.")
                })?)
            };
        self.advance(quoted.len());
        Ok(text)
    }
}
