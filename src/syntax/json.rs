//! HCL's JSON syntax.
//!
//! Whether a string is plain text, a template or an expression depends on where it stands, so parsing
//! leaves every string a literal, and the decoder asks for the other readings.

use super::Parsed;
use super::cursor::Parser;
use crate::addr::Name;
use crate::diag::{Diagnostic, Source};
use crate::json::{self, Reader, Token};
use crate::limits::Limits;
use crate::syntax::{Argument, Block, Body, Expr, ExprKind};
use crate::value::{Number, Type, Value};
use std::sync::Arc;

/// The name of a property that only holds a comment.
const COMMENT: &str = "//";

/// A whole file, with every string a literal.
pub(crate) fn parse_body(source: &Arc<Source>, limits: &Limits) -> Parsed<Body> {
    let mut parser = Parser::new(source, limits);
    let mut reader = Reader::starting_at(parser.text, parser.at);
    let root = value(&mut parser, &mut reader)?;
    if reader.peek().is_some() {
        return Err(invalid(
            &mut parser,
            reader.offset(),
            "Nothing may follow the outermost value.",
        ));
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

/// The reader finds the tokens. The parser only lends its spans, its names and its bound on depth.
fn value(parser: &mut Parser<'_>, reader: &mut Reader<'_>) -> Parsed<Expr> {
    let is_number = matches!(reader.peek(), Some(b'-' | b'0'..=b'9'));
    let start = reader.offset();
    let token = reader.token();
    let runs_on = matches!(parser.text.as_bytes().get(reader.offset()), Some(b'0'..=b'9' | b'.'));
    if is_number && (token.is_err() || runs_on) {
        return Err(invalid(parser, start, "This number is malformed."));
    }
    parser.at = start;
    let kind = match token.map_err(|error| unexpected(parser, error))? {
        Token::Null => ExprKind::Literal(Value::null(Type::Dynamic)),
        Token::Bool(flag) => ExprKind::Literal(flag.into()),
        Token::String(text) => ExprKind::Literal((&*text).into()),
        Token::Number(text) => match text.parse::<Number>() {
            Ok(number) => ExprKind::Literal(number.into()),
            Err(_) => {
                let place = start..reader.offset();
                return Err(parser.error(place, "Invalid number", "It is out of range."));
            }
        },
        Token::Array => ExprKind::Tuple(items(parser, reader, b']', value)?),
        Token::Object => ExprKind::Object(items(parser, reader, b'}', property)?),
    };
    Ok(Expr { kind, span: parser.span(start..reader.offset()) })
}

fn items<T>(
    parser: &mut Parser<'_>,
    reader: &mut Reader<'_>,
    closer: u8,
    item: fn(&mut Parser<'_>, &mut Reader<'_>) -> Parsed<T>,
) -> Parsed<Box<[T]>> {
    parser.nested(true, |parser| {
        let mut items = Vec::new();
        while reader.has_item(items.len(), closer).map_err(|error| unexpected(parser, error))? {
            items.push(item(parser, reader)?);
        }
        Ok(items.into())
    })
}

fn property(parser: &mut Parser<'_>, reader: &mut Reader<'_>) -> Parsed<(Expr, Expr)> {
    if reader.peek() != Some(b'"') {
        let detail = "A quoted name is expected here; no comma follows the last property.";
        return Err(invalid(parser, reader.offset(), detail));
    }
    let start = reader.offset();
    let name = reader.string().map_err(|error| unexpected(parser, error))?;
    let kind = ExprKind::Literal(parser.intern(&name).into());
    let key = Expr { kind, span: parser.span(start..reader.offset()) };
    reader.expect(b':').map_err(|error| unexpected(parser, error))?;
    Ok((key, value(parser, reader)?))
}

fn unexpected(parser: &mut Parser<'_>, error: json::Error) -> Diagnostic {
    match error {
        json::Error::Expected { offset, what } => {
            invalid(parser, offset, &format!("JSON needs {what} here."))
        }
        json::Error::TooDeep => invalid(parser, parser.at, "It is nested too deeply."),
    }
}

fn invalid(parser: &mut Parser<'_>, offset: usize, detail: &str) -> Diagnostic {
    parser.at = offset;
    let detail = if parser.rest().is_empty() { "The text ends too early." } else { detail };
    parser.error_here("Invalid JSON", detail)
}
