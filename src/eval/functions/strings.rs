//! Plain operations on strings.

use super::args::{
    Args, BOOL, Outcome, STRING, STRINGS, bad, check_bytes, check_elements, failed, known_prefix,
    number, pending, string,
};
use super::graphemes;
#[cfg(feature = "functions")]
use super::regex::replace_pattern;
use super::{Builtin, Kind, Param, builtin, param};
use crate::collections::Set;
use crate::eval::Evaluator;
use crate::value::{Type, Value};

const STR: Param = string("str");

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("upper", &[STR], STRING, |_, args| {
        Ok(args.text(0)?.chars().map(upper).collect::<String>().into())
    }),
    builtin("lower", &[STR], STRING, |_, args| {
        Ok(args.text(0)?.chars().map(lower).collect::<String>().into())
    }),
    builtin("title", &[STR], STRING, title),
    builtin("strrev", &[STR], STRING, strrev),
    builtin("substr", &[STR, number("offset"), number("length")], STRING, substr),
    builtin("chomp", &[STR], STRING, |_, args| {
        Ok(args.text(0)?.trim_end_matches(['\r', '\n']).into())
    }),
    builtin("trimspace", &[STR], STRING, |_, args| Ok(args.text(0)?.trim().into())),
    builtin("trim", &[STR, string("cutset")], STRING, trim),
    builtin("trimprefix", &[STR, string("prefix")], STRING, |_, args| {
        Ok(args.text(0)?.strip_prefix(args.text(1)?).map_or_else(|| args[0].clone(), Value::from))
    }),
    builtin("trimsuffix", &[STR, string("suffix")], STRING, |_, args| {
        Ok(args.text(0)?.strip_suffix(args.text(1)?).map_or_else(|| args[0].clone(), Value::from))
    }),
    builtin("startswith", &[STR.unknown(), string("prefix")], BOOL, startswith),
    builtin("endswith", &[STR, string("suffix")], BOOL, |_, args| {
        Ok(args.text(0)?.ends_with(args.text(1)?).into())
    }),
    builtin("strcontains", &[STR, string("substr")], BOOL, |_, args| {
        Ok(args.text(0)?.contains(args.text(1)?).into())
    })
    .may_return_null(),
    builtin("indent", &[number("spaces"), STR], STRING, indent),
    builtin("replace", &[STR, string("substr"), string("replace")], STRING, replace),
    builtin("split", &[string("separator"), STR], STRINGS, split),
    builtin("join", &[string("separator")], STRING, join)
        .variadic(param("lists", Kind::List(&Kind::String)).wholly_known()),
];

/// The one character that a case mapping gives, or `c` itself if it gives several, as for `ß`.
fn single(c: char, mut mapped: impl ExactSizeIterator<Item = char>) -> char {
    if mapped.len() == 1 { mapped.next().unwrap_or(c) } else { c }
}

fn upper(c: char) -> char {
    let shifted = |by: u32| char::from_u32(u32::from(c) + by).unwrap_or(c);
    match c {
        // Greek with an iota subscript has a one-character capital besides the longer one.
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => shifted(8),
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => shifted(9),
        _ => single(c, c.to_uppercase()),
    }
}

fn lower(c: char) -> char {
    if c == 'İ' { 'i' } else { single(c, c.to_lowercase()) }
}

/// The form that starts a word, which for digraphs and Georgian is not the upper case.
fn initial(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        '\u{10d0}'..='\u{10ff}' => c,
        _ => upper(c),
    }
}

fn title(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let text = args.text(0)?;
    let ends_word =
        |c: char| c.is_whitespace() || (c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_');
    let pairs = std::iter::once(' ').chain(text.chars()).zip(text.chars());
    Ok(pairs
        .map(|(before, c)| if ends_word(before) { initial(c) } else { c })
        .collect::<String>()
        .into())
}

fn strrev(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let characters: Vec<&str> = graphemes::split(args.text(0)?).collect();
    Ok(characters.into_iter().rev().collect::<String>().into())
}

fn substr(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let text = args.text(0)?;
    let offset = args.integer(1)?;
    let length = args.integer(2)?;
    let magnitude = |number: i64| usize::try_from(number.unsigned_abs()).unwrap_or(usize::MAX);
    let skipped = if offset < 0 {
        graphemes::count(text).saturating_sub(magnitude(offset))
    } else {
        magnitude(offset)
    };
    let (_, rest) = graphemes::split_at(text, skipped);
    // OpenTofu takes a zero length after a negative offset to mean the rest.
    let takes_rest = length < 0 || (length == 0 && offset < 0);
    Ok(if takes_rest { rest } else { graphemes::split_at(rest, magnitude(length)).0 }.into())
}

fn trim(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let unwanted: Set<char> = args.text(1)?.chars().collect();
    Ok(args.text(0)?.trim_matches(|c| unwanted.contains(&c)).into())
}

fn startswith(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let prefix = args.text(1)?;
    let start = args[0].as_str().unwrap_or_else(|| known_prefix(&args[0]));
    let is_decided = args[0].is_known() || start.len() >= prefix.len();
    Ok(if is_decided { start.starts_with(prefix).into() } else { pending(Type::Bool) })
}

fn indent(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let spaces = args.size(0)?;
    let text = args.text(1)?;
    let breaks = text.matches('\n').count();
    if breaks == 0 {
        return Ok(args[1].clone());
    }
    check_bytes(cx, breaks.saturating_mul(spaces).saturating_add(text.len()))?;
    Ok(text.replace('\n', &format!("\n{}", " ".repeat(spaces))).into())
}

fn replace(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let text = args.text(0)?;
    let old = args.text(1)?;
    let new = args.text(2)?;
    if let Some(pattern) = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        return replace_pattern(cx, text, pattern, new);
    }
    if new.len() > old.len() {
        let growth = text.matches(old).count().saturating_mul(new.len() - old.len());
        check_bytes(cx, growth.saturating_add(text.len()))?;
    }
    Ok(text.replace(old, new).into())
}

#[cfg(not(feature = "functions"))]
fn replace_pattern(_: &Evaluator<'_>, _: &str, _: &str, _: &str) -> Outcome {
    Err(bad(1, "a pattern between slashes needs the \"functions\" feature of opgraph"))
}

fn split(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let separator = args.text(0)?;
    let text = args.text(1)?;
    let parts = || text.split(separator).filter(|part| !(separator.is_empty() && part.is_empty()));
    if text.len() >= cx.env.limits.collection_size {
        check_elements(cx, parts().count())?;
    }
    Ok(Value::list(Type::String, parts().map(Value::from).collect()))
}

fn join(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let separator = args.text(0)?;
    if args.len() < 2 {
        return Err(failed("at least one list is required"));
    }
    let mut parts = Vec::new();
    let mut bytes = 0_usize;
    for index in 1..args.len() {
        for (at, item) in args.items(index)?.iter().enumerate() {
            let part = item.as_str().ok_or_else(|| bad(index, format!("element {at} is null")))?;
            bytes = bytes.saturating_add(part.len() + separator.len());
            parts.push(part);
        }
        check_elements(cx, parts.len())?;
    }
    check_bytes(cx, bytes.saturating_sub(separator.len()))?;
    Ok(parts.join(separator).into())
}
