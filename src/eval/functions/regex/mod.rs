//! Regular expressions.

mod translate;

use crate::eval::Evaluator;
use crate::eval::functions::args::{
    Args, Outcome, bad, check_bytes, check_elements, failed, string,
};
use crate::eval::functions::{Builtin, Param, Returns, builtin};
use crate::value::{Type, Value};
use regex::{Captures, Regex, RegexBuilder};
use std::sync::Arc;

const PARAMS: &[Param] = &[string("pattern"), string("string")];

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("regex", PARAMS, Returns::Computed(match_type), first_match),
    builtin(
        "regexall",
        PARAMS,
        Returns::Computed(|args| match_type(args).map(Type::list)),
        all_matches,
    ),
];

/// The most memory that one compiled pattern may take.
const SIZE_LIMIT: usize = 32 << 20;

pub(super) struct Pattern {
    regex: Regex,
    /// Of the groups from 1, empty for one without. Unlike the crate's names, these may repeat.
    names: Vec<String>,
}

pub(super) fn compile(cx: &Evaluator<'_>, source: &str) -> Result<Arc<Pattern>, String> {
    let build = || {
        let (translated, names) = translate::translate(source).map_err(invalid)?;
        let regex = RegexBuilder::new(&translated).size_limit(SIZE_LIMIT).nest_limit(100).build();
        // The rest of the crate's message would quote the translation.
        let reason = |error: regex::Error| {
            invalid(
                error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: "),
            )
        };
        Ok(Pattern { regex: regex.map_err(reason)?, names })
    };
    cx.env.caches.patterns.get(source, build)
}

fn invalid(reason: &str) -> String {
    format!("it is not a valid regular expression: {reason}")
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    fn value(&self, found: &Captures<'_>) -> Value {
        let groups = found.iter().skip(1).map(|group| match group {
            Some(group) => group.as_str().into(),
            None => Value::null(Type::String),
        });
        match self.names.first() {
            None => found[0].into(),
            Some(name) if name.is_empty() => Value::tuple(groups),
            Some(_) => Value::object(self.names.iter().map(String::as_str).zip(groups)),
        }
    }

    /// What `$name` stands for in a replacement.
    fn group<'t>(&self, found: &Captures<'t>, name: &str) -> Option<regex::Match<'t>> {
        match name.parse::<usize>() {
            Ok(number) if name == "0" || !name.starts_with('0') => found.get(number),
            _ => self
                .names
                .iter()
                .zip(1..)
                .filter(|(it, _)| *it == name)
                .find_map(|(_, at)| found.get(at)),
        }
    }
}

/// The type of one match: the text, or its groups by place or by name.
fn shape(names: &[String]) -> Outcome<Type> {
    match names.iter().filter(|name| name.is_empty()).count() {
        _ if names.is_empty() => Ok(Type::String),
        0 => Ok(Type::object(names.iter().map(|name| (name.as_str(), Type::String)))),
        all if all == names.len() => Ok(Type::tuple(vec![Type::String; all])),
        _ => Err(bad(0, "its groups must be either all named or all unnamed")),
    }
}

fn match_type(args: &[Value]) -> Outcome<Type> {
    let Some(source) = args[0].as_str() else { return Ok(Type::Dynamic) };
    shape(&translate::translate(source).map_err(|reason| bad(0, invalid(reason)))?.1)
}

fn first_match(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let pattern = compile(cx, args.text(0)?).map_err(|message| bad(0, message))?;
    shape(&pattern.names)?;
    let found = pattern.regex.captures(args.text(1)?);
    Ok(pattern.value(&found.ok_or_else(|| failed("the pattern matches no part of the string"))?))
}

fn all_matches(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let pattern = compile(cx, args.text(0)?).map_err(|message| bad(0, message))?;
    let ty = shape(&pattern.names)?;
    let mut matches = Vec::new();
    for found in pattern.regex.captures_iter(args.text(1)?) {
        check_elements(cx, (matches.len() + 1).saturating_mul(pattern.names.len().max(1)))?;
        matches.push(pattern.value(&found));
    }
    Ok(Value::list(ty, matches))
}

/// The name at the start of `name…` or `{name}…`, and what follows it.
fn reference(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{');
    let start = inner.unwrap_or(text);
    let rest = start.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    let name = &start[..start.len() - rest.len()];
    if name.is_empty() {
        return None;
    }
    Some((name, if inner.is_some() { rest.strip_prefix('}')? } else { rest }))
}

/// `replace` with a pattern between slashes.
pub(super) fn replace_pattern(
    cx: &Evaluator<'_>,
    text: &str,
    source: &str,
    replacement: &str,
) -> Outcome {
    let pattern = compile(cx, source).map_err(|message| bad(1, message))?;
    let mut out = String::new();
    let mut copied = 0;
    let mut push =
        |piece: &str| check_bytes(cx, out.len() + piece.len()).map(|()| out.push_str(piece));
    for found in pattern.regex.captures_iter(text) {
        let whole = found.get_match();
        push(&text[copied..whole.start()])?;
        copied = whole.end();
        let mut rest = replacement;
        while let Some((literal, after)) = rest.split_once('$') {
            let piece;
            (piece, rest) = match reference(after) {
                Some((name, after)) => {
                    (pattern.group(&found, name).map_or("", |it| it.as_str()), after)
                }
                None => ("$", after.strip_prefix('$').unwrap_or(after)),
            };
            push(literal)?;
            push(piece)?;
        }
        push(rest)?;
    }
    push(&text[copied..])?;
    Ok(out.into())
}
