//! Dates and times.

use super::args::{Args, NUMBER, Outcome, STRING, bad, check_bytes, string};
use super::moment::{Dialect, Moment, parse_duration};
use super::{Builtin, builtin};
use crate::eval::{Evaluator, Phase};
use crate::value::{Type, Value};
use jiff::Timestamp;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("timestamp", &[], STRING, |_, _| Ok(stamp(Timestamp::now()))).impure(),
    builtin("plantimestamp", &[], STRING, |cx, _| {
        Ok(if cx.env.phase == Phase::Validate {
            Value::unknown(Type::String)
        } else {
            stamp(cx.env.plan_time)
        })
    })
    .may_return_null(),
    builtin("timeadd", &[string("timestamp"), string("duration")], STRING, timeadd)
        .may_return_null(),
    builtin("timecmp", &[string("timestamp_a"), string("timestamp_b")], NUMBER, |_, args| {
        let instant = |index| moment(args, index, Dialect::Lenient).map(Moment::instant);
        Ok((instant(0)?.cmp(&instant(1)?) as i64).into())
    }),
    builtin("formatdate", &[string("format"), string("time")], STRING, formatdate),
];

fn stamp(time: Timestamp) -> Value {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into()
}

fn moment(args: &[Value], index: usize, dialect: Dialect) -> Outcome<Moment> {
    let text = args.text(index)?;
    Moment::parse(text, dialect).ok_or_else(|| {
        bad(index, format!("{text:?} is not an RFC 3339 timestamp such as 2030-01-31T09:30:00Z"))
    })
}

fn timeadd(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let start = moment(args, 0, Dialect::Strict)?;
    let text = args.text(1)?;
    let duration = parse_duration(text).ok_or_else(|| {
        bad(
            1,
            format!(
                "{text:?} is not a duration such as 1h30m, in ns, us, ms, s, m and h, of at most 292 years"
            ),
        )
    })?;
    Ok(start.after(duration).to_string().into())
}

fn formatdate(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let mut rest = args.text(0)?;
    let moment = moment(args, 1, Dialect::Strict)?;
    let mut out = String::new();
    while let Some(c) = rest.chars().next() {
        if c == '\'' {
            rest = quoted(&rest[1..], &mut out)
                .ok_or_else(|| bad(0, "a quoted part is never closed"))?;
        } else if c.is_ascii_alphabetic() {
            let verb;
            (verb, rest) = rest.split_at(rest.len() - rest.trim_start_matches(c).len());
            let unknown = || {
                bad(0, format!("{verb:?} is not a part of a date; put plain letters in 'quotes'"))
            };
            out.push_str(&date_part(verb, moment).ok_or_else(unknown)?);
            check_bytes(cx, out.len())?;
        } else {
            out.push(c);
            rest = &rest[c.len_utf8()..];
        }
    }
    Ok(out.into())
}

/// Copies the literal that follows a quote, and returns what is after it. Two quotes stand for one.
fn quoted<'a>(mut rest: &'a str, out: &mut String) -> Option<&'a str> {
    if let Some(after) = rest.strip_prefix('\'') {
        out.push('\'');
        return Some(after);
    }
    loop {
        let (literal, after) = rest.split_once('\'')?;
        out.push_str(literal);
        match after.strip_prefix('\'') {
            Some(more) if !more.is_empty() => rest = more,
            Some(_) => rest = "'",
            None => return Some(after),
        }
        out.push('\'');
    }
}

fn date_part(verb: &str, moment: Moment) -> Option<String> {
    let conversion = match verb {
        "YYYY" => return Some(format!("{:04}", moment.year())),
        "Z" if moment.offset == 0 => "Z",
        "ZZZ" if moment.offset == 0 => "UTC",
        "Z" | "ZZZZZ" => return Some(moment.zone(":")),
        "ZZZ" | "ZZZZ" => return Some(moment.zone("")),
        "YY" => return Some(format!("{:02}", moment.year() % 100)),
        "M" => "%-m",
        "MM" => "%m",
        "MMM" => "%b",
        "MMMM" => "%B",
        "D" => "%-d",
        "DD" => "%d",
        "EEE" => "%a",
        "EEEE" => "%A",
        "h" => "%-H",
        "hh" => "%H",
        "H" => "%-I",
        "HH" => "%I",
        "AA" => "%p",
        "aa" => "%P",
        "m" => "%-M",
        "mm" => "%M",
        "s" => "%-S",
        "ss" => "%S",
        _ => return None,
    };
    Some(moment.clock.strftime(conversion).to_string())
}
