//! Numbers to and from decimal digits.

use super::float::Float;
use super::{MAX_MAGNITUDE, PARSED_PRECISION, out_of_range};
use crate::value::ValueError;
use dashu_int::UBig;
use dashu_int::ops::BitTest;
use std::fmt::{self, Write};

/// `0.digits * 10^point`, with no zero at either end of the digits. The derived order is that of size.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Decimal {
    point: i64,
    digits: Vec<u8>,
}

impl Decimal {
    /// Exactly `mantissa * 2^exponent`.
    pub fn exact(mantissa: &UBig, exponent: i64) -> Self {
        let shift = exponent.unsigned_abs() as usize;
        let scaled =
            if exponent >= 0 { mantissa << shift } else { mantissa * UBig::from(5u8).pow(shift) };
        let digits = scaled.to_string().into_bytes();
        Self { point: digits.len() as i64 + exponent.min(0), digits }.trimmed()
    }

    /// The fewest digits that identify the number among those of its precision.
    pub fn shortest(number: &Float) -> Self {
        let exact = Self::exact(&number.mantissa, number.exponent);
        if number.is_zero() {
            return exact;
        }
        // Scaled so that one is half a unit in the last place.
        let shift = (number.precision as usize + 1).saturating_sub(number.mantissa.bit_len());
        let middle = &number.mantissa << shift;
        let exponent = number.exponent - shift as i64;
        let bounds_read_back = !middle.bit(1);
        let low = Self::exact(&(&middle - 1u8), exponent);
        let high = Self::exact(&(&middle + 1u8), exponent);
        for (at, &digit) in exact.digits.iter().enumerate() {
            let length = at + 1;
            let ceiling = high.digit(at);
            let may_cut =
                low.digit(at) != digit || (bounds_read_back && length == low.digits.len());
            let may_raise = digit != ceiling
                && (bounds_read_back || digit + 1 < ceiling || length < high.digits.len());
            match (may_cut, may_raise) {
                (true, true) => return exact.rounded(length),
                (false, false) => {}
                _ => return exact.cut(length, may_raise),
            }
        }
        exact
    }

    fn digit(&self, at: usize) -> u8 {
        self.digits.get(at).copied().unwrap_or(b'0')
    }

    fn trimmed(mut self) -> Self {
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
        self
    }

    /// To at least one digit, half to even.
    fn rounded(self, length: usize) -> Self {
        let is_tie = self.digit(length) == b'5' && self.digits.len() == length + 1;
        let raise =
            if is_tie { self.digit(length - 1) % 2 == 1 } else { self.digit(length) >= b'5' };
        self.cut(length, raise)
    }

    fn cut(mut self, length: usize, raise: bool) -> Self {
        if length >= self.digits.len() {
            return self;
        }
        self.digits.truncate(length);
        if raise {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => return Self { point: self.point + 1, digits: vec![b'1'] },
            }
        }
        self.trimmed()
    }

    /// Go's `%.10g`.
    pub fn write_ten_digits(self, out: &mut String) {
        let short = self.rounded(10);
        let exponent = short.point - 1;
        _ = if (-4..10).contains(&exponent) {
            write!(out, "{short}")
        } else {
            write!(out, "{}e{exponent:+03}", Self { point: 1, ..short })
        };
    }
}

/// Never with an exponent.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digit = |at: i64| char::from(usize::try_from(at).map_or(b'0', |at| self.digit(at)));
        if self.point <= 0 {
            f.write_char('0')?;
        }
        (0..self.point).try_for_each(|at| f.write_char(digit(at)))?;
        let mut fraction = self.point..self.digits.len() as i64;
        if !fraction.is_empty() {
            f.write_char('.')?;
        }
        fraction.try_for_each(|at| f.write_char(digit(at)))
    }
}

/// Digits beyond these are far below the precision, so only whether they are all zero is kept.
const SIGNIFICANT_DIGITS: usize = 1000;

/// Reads digits with an optional point, and a decimal (`e`) or binary (`p`) exponent.
pub(super) fn parse(negative: bool, text: &str) -> Result<Float, ValueError> {
    let invalid = || ValueError::new("a number is required");
    let (number, exponent) = match text.split_once(['e', 'E', 'p', 'P']) {
        Some((number, exponent)) => (number, exponent.parse::<i64>().map_err(|_| invalid())?),
        None => (text, 0),
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let all_digits = [whole, fraction].concat();
    if all_digits.is_empty() || !all_digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(invalid());
    }
    let digits = all_digits.trim_start_matches('0');
    if digits.is_empty() {
        return Ok(Float::rounded(negative, UBig::ZERO, 0, PARSED_PRECISION));
    }
    let (kept, dropped) = digits.split_at(digits.len().min(SIGNIFICANT_DIGITS));
    let mut mantissa: UBig = kept.parse().map_err(|_| invalid())?;
    let mut tens = dropped.len() as i64 - fraction.len() as i64;
    if dropped.bytes().any(|digit| digit != b'0') {
        mantissa = mantissa * 10u8 + 1u8;
        tens -= 1;
    }
    let twos = tens.saturating_add(exponent);
    let fives = if text.contains(['p', 'P']) { tens } else { twos };
    if twos.unsigned_abs().max(fives.unsigned_abs()) > MAX_MAGNITUDE {
        return Err(out_of_range());
    }
    let power = UBig::from(5u8).pow(fives.unsigned_abs() as usize);
    Ok(if fives >= 0 {
        Float::rounded(negative, mantissa * power, twos, PARSED_PRECISION)
    } else {
        Float::quotient(negative, &mantissa, &power, twos, PARSED_PRECISION)
    })
}
