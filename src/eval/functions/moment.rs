//! Timestamps and durations, in the forms that OpenTofu reads.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use std::fmt;
use std::ops::RangeInclusive;

/// The calendar repeats after 400 years, which is this many seconds.
const CYCLE: i64 = 146_097 * 86_400;

/// A time on the clock at some offset from UTC.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    /// Moved near to the present by whole cycles, as a sum may fall outside the years that `jiff` has.
    pub clock: DateTime,
    cycles: i16,
    /// In minutes.
    pub offset: i16,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// RFC 3339.
    Strict,
    /// Also an hour of one digit, a decimal comma and an offset of 24 hours.
    Lenient,
    /// Also other short fields, a small `t`, a space with no offset, and a date alone.
    Yaml,
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn symbol(&mut self, choices: &str) -> Option<char> {
        let c = self.0.chars().next().filter(|c| choices.contains(*c))?;
        self.0 = &self.0[c.len_utf8()..];
        Some(c)
    }

    fn run(&mut self, matches: impl Fn(char) -> bool) -> &'a str {
        let run;
        (run, self.0) = self.0.split_at(self.0.len() - self.0.trim_start_matches(matches).len());
        run
    }

    fn digits(&mut self) -> &'a str {
        self.run(|c| c.is_ascii_digit())
    }

    fn field<T: std::str::FromStr>(&mut self, lengths: RangeInclusive<usize>) -> Option<T> {
        let digits = self.digits();
        if lengths.contains(&digits.len()) { digits.parse().ok() } else { None }
    }

    fn field_after(&mut self, symbol: &str, shortest: usize) -> Option<i8> {
        self.symbol(symbol)?;
        self.field(shortest..=2)
    }

    fn nanoseconds(&mut self, dialect: Dialect) -> Option<i32> {
        if self.symbol(if dialect == Dialect::Strict { "." } else { ".," }).is_none() {
            return Some(0);
        }
        match self.digits() {
            "" => None,
            digits => format!("{digits:0<9.9}").parse().ok(),
        }
    }

    fn offset(&mut self, dialect: Dialect) -> Option<i16> {
        let sign = match self.symbol("Z+-")? {
            'Z' => return Some(0),
            '+' => 1,
            _ => -1,
        };
        let (hours, minutes): (i16, i16) = (self.field(2..=2)?, self.field_after(":", 2)?.into());
        let slack = i16::from(dialect != Dialect::Strict);
        (hours < 24 + slack && minutes < 60 + slack).then_some(sign * (hours * 60 + minutes))
    }
}

impl Moment {
    pub fn parse(text: &str, dialect: Dialect) -> Option<Self> {
        let is_yaml = dialect == Dialect::Yaml;
        let shortest = if is_yaml { 1 } else { 2 };
        let mut at = Cursor(text);
        let year: i16 = at.field(4..=4)?;
        let month = at.field_after("-", shortest)?;
        let day = at.field_after("-", shortest)?;
        let mut time = (0, 0, 0, 0);
        let mut offset = 0;
        if !(is_yaml && at.0.is_empty()) {
            let is_spaced = is_yaml && !at.run(|c| c == ' ').is_empty();
            if !is_spaced {
                at.symbol(if is_yaml { "Tt" } else { "T" })?;
            }
            let hour = at.field(if dialect == Dialect::Strict { 2..=2 } else { 1..=2 })?;
            time = (
                hour,
                at.field_after(":", shortest)?,
                at.field_after(":", shortest)?,
                at.nanoseconds(dialect)?,
            );
            offset = if is_spaced { 0 } else { at.offset(dialect)? };
        }
        let clock =
            DateTime::new(2000 + year % 400, month, day, time.0, time.1, time.2, time.3).ok()?;
        at.0.is_empty().then_some(Self { clock, cycles: year / 400 - 5, offset })
    }

    pub fn year(self) -> i32 {
        i32::from(self.clock.year()) + i32::from(self.cycles) * 400
    }

    pub fn after(self, duration: SignedDuration) -> Self {
        Self { clock: self.clock.saturating_add(duration), ..self }
    }

    /// The time since a fixed instant, by which moments compare.
    pub fn instant(self) -> SignedDuration {
        let shift = i64::from(self.cycles) * CYCLE - i64::from(self.offset) * 60;
        self.clock.duration_since(date(2000, 1, 1).into()) + SignedDuration::from_secs(shift)
    }

    /// The offset as `+01:00`, with this between the hours and the minutes.
    pub fn zone(self, separator: &str) -> String {
        let sign = if self.offset < 0 { '-' } else { '+' };
        let minutes = self.offset.abs();
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }
}

/// RFC 3339, in whole seconds.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.year() < 0 { "-" } else { "" };
        let zone = if self.offset == 0 { "Z".to_owned() } else { self.zone(":") };
        write!(f, "{sign}{:04}-{}{zone}", self.year().abs(), self.clock.strftime("%m-%dT%H:%M:%S"))
    }
}

/// Reads a duration such as `-1h30m` or `1.5s`, of at most about 292 years.
pub(super) fn parse_duration(text: &str) -> Option<SignedDuration> {
    let mut at = Cursor(text);
    let sign = if at.symbol("+-") == Some('-') { -1 } else { 1 };
    if at.0 == "0" {
        return Some(SignedDuration::ZERO);
    }
    let mut total = duration_term(&mut at)?;
    while !at.0.is_empty() {
        total = total.checked_add(duration_term(&mut at)?)?;
    }
    i64::try_from(sign * total).ok().map(SignedDuration::from_nanos)
}

/// One number and its unit, in nanoseconds.
fn duration_term(at: &mut Cursor<'_>) -> Option<i128> {
    let whole = at.digits();
    let fraction = if at.symbol(".").is_some() { at.digits() } else { "" };
    let unit: i128 = match at.run(|c| c != '.' && !c.is_ascii_digit()) {
        _ if whole.is_empty() && fraction.is_empty() => return None,
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };
    let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
    let fraction: i128 = format!("{fraction:0<18.18}").parse().ok()?;
    Some(i128::from(whole) * unit + fraction * unit / 10_i128.pow(18))
}
