//! The decimal digits of a number, in the notations of `format`.

use crate::value::Number;

/// The magnitude `0.digits × 10^point`, with no zero at either end of the digits.
pub(super) struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    fn read(text: &str) -> Self {
        let decimals = text.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let digits = text.replace(['-', '.'], "");
        let digits = digits.trim_start_matches('0');
        let point = if digits.is_empty() { 0 } else { digits.len() as i64 - decimals as i64 };
        Self { digits: digits.trim_end_matches('0').into(), point }
    }

    /// The fewest digits that tell a finite number from its neighbours.
    pub fn shortest(number: &Number) -> Self {
        Self::read(&number.to_string())
    }

    /// Every digit of a finite number, so that rounding goes the way that its binary value leans.
    pub fn exact(number: &Number) -> Self {
        Self::read(&number.to_exact_string())
    }

    /// Keeps so many digits, with halves going to the even one.
    fn round(&mut self, kept: i64) {
        let Some(kept) = usize::try_from(kept).ok().filter(|kept| *kept < self.digits.len()) else {
            return;
        };
        let is_up = match &self.digits[kept..] {
            [b'5'] => self.digits[..kept].last().is_some_and(|digit| digit % 2 == 1),
            dropped => dropped[0] >= b'5',
        };
        self.digits.truncate(kept);
        while self.digits.pop_if(|digit| *digit == if is_up { b'9' } else { b'0' }).is_some() {}
        match self.digits.last_mut() {
            Some(last) => *last += u8::from(is_up),
            None if is_up => (self.digits, self.point) = (vec![b'1'], self.point + 1),
            None => self.point = 0,
        }
    }

    fn digit(&self, at: i64) -> char {
        usize::try_from(at)
            .ok()
            .and_then(|at| self.digits.get(at))
            .map_or('0', |digit| char::from(*digit))
    }

    fn push_decimals(&self, from: i64, count: i64, out: &mut String) {
        if count > 0 {
            out.push('.');
        }
        out.extend((from..from + count).map(|at| self.digit(at)));
    }

    /// As `12.50`.
    pub fn fixed(mut self, decimals: i64) -> String {
        self.round(self.point + decimals);
        let mut out: String =
            (self.point.min(1) - 1..self.point).map(|at| self.digit(at)).collect();
        self.push_decimals(self.point, decimals, &mut out);
        out
    }

    /// As `1.25e+01`.
    pub fn scientific(mut self, decimals: i64) -> String {
        self.round(decimals + 1);
        let mut out = String::from(self.digit(0));
        self.push_decimals(1, decimals, &mut out);
        out + &format!("e{:+03}", if self.digits.is_empty() { 0 } else { self.point - 1 })
    }

    /// Scientific for large exponents and fixed otherwise, with at most so many significant digits.
    pub fn general(mut self, significant: Option<i64>) -> String {
        let significant = significant.map(|count| count.max(1));
        self.round(significant.unwrap_or(i64::MAX));
        let length = self.digits.len() as i64;
        if (-4..significant.unwrap_or(6)).contains(&(self.point - 1)) {
            let decimals = (length - self.point).max(0);
            self.fixed(decimals)
        } else {
            self.scientific(length - 1)
        }
    }
}
