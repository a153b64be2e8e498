//! `format` and `formatlist`.

use super::args::{
    Args, Outcome, STRING, STRINGS, any, bad, check_bytes, known_length, pending,
    pending_with_prefix, string,
};
use super::decimal::Decimal;
use super::{Builtin, Param, Problem, builtin};
use super::{graphemes, json};
use crate::eval::Evaluator;
use crate::value::{Number, Type, Value, View};
use dashu_int::IBig;
use dashu_int::ops::UnsignedAbs;
use std::iter::repeat_n;

const VALUES: Param = any("args").nullable().unknown();

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("format", &[string("format")], STRING, format).variadic(VALUES),
    builtin("formatlist", &[string("format")], STRINGS, formatlist).variadic(VALUES),
];

fn format(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    if args.iter().all(Value::is_wholly_known) {
        return render(cx, args).map(Value::from);
    }
    let literal = args.text(0)?.split_once('%').map_or("", |(literal, _)| literal);
    // What follows could combine with the last character, unless that is a common delimiter.
    let is_delimited = literal.ends_with(|c| "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'".contains(c));
    let certain = graphemes::count(literal).saturating_sub(usize::from(!is_delimited));
    Ok(pending_with_prefix(graphemes::split_at(literal, certain).0))
}

fn formatlist(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let mut rows = None;
    let mut is_known = true;
    for (index, value) in args.iter().enumerate().filter(|(_, value)| !value.is_null()) {
        if matches!(value.ty(), Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_)) {
            let length = known_length(value);
            is_known &= value.is_known() && length.is_some();
            if let Some((length, rows)) = length.zip(rows).filter(|(length, rows)| length != rows) {
                return Err(bad(
                    index,
                    format!("it has {length} elements, but an earlier list has {rows}"),
                ));
            }
            rows = rows.or(length);
        }
    }
    if !is_known {
        return Ok(pending(Type::list(Type::String)));
    }
    let mut lines = Vec::new();
    let mut bytes = 0;
    for at in 0..rows.unwrap_or(1) {
        let pick = |value: &Value| {
            value.elements().and_then(|items| items.get(at)).unwrap_or(value).clone()
        };
        let row: Vec<Value> = args.iter().map(pick).collect();
        if !row.iter().all(Value::is_wholly_known) {
            lines.push(pending(Type::String));
            continue;
        }
        let line = render(cx, &row)?;
        bytes += line.len();
        check_bytes(cx, bytes)?;
        lines.push(line.into());
    }
    Ok(Value::list(Type::String, lines))
}

/// Fills in the format, which is the first argument, from the others.
fn render(cx: &Evaluator<'_>, args: &[Value]) -> Outcome<String> {
    let mut rest = args.text(0)?;
    let mut out = String::with_capacity(rest.len());
    let mut last = 0;
    let mut highest = 0;
    while let Some((literal, after)) = rest.split_once('%') {
        out.push_str(literal);
        if let Some(after) = after.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        rest = after;
        let verb = Verb::parse(&mut rest, last + 1)?;
        let value = args.get(verb.index).ok_or_else(|| {
            bad(
                0,
                format!(
                    "%{} needs value {}, but {} are given",
                    verb.letter,
                    verb.index,
                    args.len() - 1
                ),
            )
        })?;
        verb.write(cx, value, &mut out)?;
        check_bytes(cx, out.len())?;
        (last, highest) = (verb.index, highest.max(verb.index));
    }
    if highest + 1 < args.len() {
        return Err(bad(highest + 1, "the format has no verb for it"));
    }
    Ok(out + rest)
}

/// One `%` directive.
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// The argument that it formats.
    index: usize,
    letter: char,
}

/// Takes the leading characters that `matches` accepts.
fn take<'a>(rest: &mut &'a str, matches: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.len() - rest.trim_start_matches(matches).len());
    taken
}

fn take_number(rest: &mut &str) -> usize {
    let digits = take(rest, |c| c.is_ascii_digit()).bytes();
    digits.fold(0, |sum: usize, digit| {
        sum.saturating_mul(10).saturating_add(usize::from(digit - b'0'))
    })
}

fn skip(rest: &mut &str, wanted: char) -> bool {
    rest.strip_prefix(wanted).map(|after| *rest = after).is_some()
}

impl<'a> Verb<'a> {
    fn parse(rest: &mut &'a str, mut index: usize) -> Outcome<Self> {
        let flags = take(rest, |c| "0#-+ ".contains(c));
        let width = take_number(rest);
        let precision = skip(rest, '.').then(|| take_number(rest));
        if skip(rest, '[') {
            index = if rest.starts_with('0') { 0 } else { take_number(rest) };
            if index == 0 || !skip(rest, ']') {
                return Err(bad(
                    0,
                    "brackets in a verb must hold the number of a value, counted from 1",
                ));
            }
        }
        let letter =
            rest.chars().next().ok_or_else(|| bad(0, "it ends inside a verb; write %% for a %"))?;
        *rest = &rest[letter.len_utf8()..];
        Ok(Self { flags, width, precision, index, letter })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn unfit(&self, wanted: &str) -> Problem {
        bad(self.index, format!("%{} needs {wanted}", self.letter))
    }

    /// The value as a `ty`, read out by `read`.
    fn operand<T>(
        &self,
        value: &Value,
        ty: &Type,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Outcome<T> {
        let found = read(value).or_else(|| read(&value.convert(ty).ok()?));
        found.ok_or_else(|| {
            self.unfit(&format!("a {ty}{}", if value.is_null() { ", not null" } else { "" }))
        })
    }

    fn write(&self, cx: &Evaluator<'_>, value: &Value, out: &mut String) -> Outcome<()> {
        check_bytes(cx, self.width.saturating_add(out.len()))?;
        let number = || {
            check_bytes(cx, self.precision.unwrap_or(0).saturating_add(out.len()))?;
            self.operand(value, &Type::Number, |value| value.as_number().cloned())
        };
        match self.letter {
            'v' => self.pad_text(&self.natural(cx, value)?, out),
            't' => out.push_str(&self.operand(value, &Type::Bool, Value::as_bool)?.to_string()),
            'b' | 'd' | 'o' | 'x' | 'X' => {
                let integer = number()?.to_integer().ok_or_else(|| self.unfit("a whole number"))?;
                self.write_integer(integer, out);
            }
            'e' | 'E' | 'f' | 'g' | 'G' => self.write_float(&number()?, out),
            's' | 'q' => self
                .write_string(&self.operand(value, &Type::String, |v| v.as_name().cloned())?, out),
            other => return Err(bad(0, format!("there is no verb {other:?}; write %% for a %"))),
        }
        Ok(())
    }

    /// What `%v` gives.
    fn natural(&self, cx: &Evaluator<'_>, value: &Value) -> Outcome<String> {
        Ok(match value.view() {
            View::String(text) if !self.has('#') => text.to_owned(),
            View::Number(number) if !self.has('#') && number.is_infinite() => number.to_string(),
            View::Number(number) if !self.has('#') => {
                let sign = if number.is_sign_negative() { "-" } else { "" };
                format!("{sign}{}", Decimal::shortest(number).general(None))
            }
            _ => {
                let mut text = String::new();
                json::write(cx, value, &mut text)?;
                text
            }
        })
    }

    fn write_string(&self, text: &str, out: &mut String) {
        let most = self.precision.filter(|most| *most > 0);
        let text = most.map_or(text, |most| graphemes::split_at(text, most).0);
        if self.letter == 's' {
            return self.pad_text(text, out);
        }
        let mut quoted = String::new();
        crate::json::write_string(text, crate::json::Escaping::Go, &mut quoted);
        self.pad_text(&quoted, out);
    }

    fn pad_text(&self, text: &str, out: &mut String) {
        let missing =
            if self.width == 0 { 0 } else { self.width.saturating_sub(graphemes::count(text)) };
        let (before, after) = if self.has('-') { (0, missing) } else { (missing, 0) };
        let filler = if self.has('0') { '0' } else { ' ' };
        out.extend(repeat_n(filler, before));
        out.push_str(text);
        out.extend(repeat_n(filler, after));
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match is_negative {
            true => "-",
            false if self.has('+') => "+",
            false if self.has(' ') => " ",
            false => "",
        }
    }

    /// Pads to the width with zeros after the `lead`, or else with spaces.
    fn pad_number(&self, lead: &str, digits: &str, with_zeros: bool, out: &mut String) {
        let missing = self.width.saturating_sub(lead.len() + digits.len());
        let (before, zeros, after) = match (with_zeros, self.has('-')) {
            (true, _) => (0, missing, 0),
            (false, true) => (0, 0, missing),
            (false, false) => (missing, 0, 0),
        };
        out.extend(repeat_n(' ', before));
        out.push_str(lead);
        out.extend(repeat_n('0', zeros));
        out.push_str(digits);
        out.extend(repeat_n(' ', after));
    }

    fn write_integer(&self, integer: IBig, out: &mut String) {
        if self.precision == Some(0) && integer.is_zero() {
            return;
        }
        let sign = self.sign(integer < IBig::ZERO);
        let magnitude = integer.unsigned_abs();
        let (base, digits) = match self.letter {
            'b' => ("0b", format!("{magnitude:b}")),
            'o' => ("0", format!("{magnitude:o}")),
            'x' => ("0x", format!("{magnitude:x}")),
            'X' => ("0X", format!("{magnitude:X}")),
            _ => ("", magnitude.to_string()),
        };
        let lead = [sign, if self.has('#') { base } else { "" }].concat();
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        self.pad_number(
            &lead,
            &digits,
            self.has('0') && !self.has('-') && self.precision.is_none(),
            out,
        );
    }

    fn write_float(&self, number: &Number, out: &mut String) {
        let sign = self.sign(number.is_sign_negative());
        if number.is_infinite() {
            let sign = if sign == "-" {
                sign
            } else if self.has(' ') {
                " "
            } else {
                "+"
            };
            return self.pad_number(sign, "Inf", false, out);
        }
        let precision =
            self.precision.map(|count| i64::from(i32::try_from(count).unwrap_or(i32::MAX)));
        let mut digits = match (self.letter, precision) {
            ('f', _) => Decimal::exact(number).fixed(precision.unwrap_or(6)),
            ('e' | 'E', _) => Decimal::exact(number).scientific(precision.unwrap_or(6)),
            (_, Some(_)) => Decimal::exact(number).general(precision),
            (_, None) => Decimal::shortest(number).general(None),
        };
        if self.letter.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        self.pad_number(sign, &digits, self.has('0'), out);
    }
}
