//! Finite binary floating-point numbers that carry their own precision and round half to even.

use dashu_int::ops::{BitTest, DivRem};
use dashu_int::{IBig, Sign, UBig};
use std::cmp::Ordering;

/// `mantissa * 2^exponent`. The mantissa is odd, or zero with an exponent of zero.
#[derive(Clone, Debug)]
pub(super) struct Float {
    pub negative: bool,
    pub mantissa: UBig,
    pub exponent: i64,
    /// In bits.
    pub precision: u32,
}

impl Float {
    pub fn rounded(negative: bool, mut mantissa: UBig, mut exponent: i64, precision: u32) -> Self {
        let surplus = mantissa.bit_len().saturating_sub(precision as usize);
        if surplus > 0 {
            let is_tie = mantissa.trailing_zeros() == Some(surplus - 1);
            let rounds_up = mantissa.bit(surplus - 1) && (!is_tie || mantissa.bit(surplus));
            mantissa = (mantissa >> surplus) + u8::from(rounds_up);
            exponent += surplus as i64;
        }
        match mantissa.trailing_zeros() {
            Some(zeros) => Self {
                negative,
                mantissa: mantissa >> zeros,
                exponent: exponent + zeros as i64,
                precision,
            },
            None => Self { negative, mantissa, exponent: 0, precision },
        }
    }

    pub fn from_integer(integer: IBig, precision: u32) -> Self {
        let (sign, magnitude) = integer.into_parts();
        Self::rounded(sign == Sign::Negative, magnitude, 0, precision)
    }

    /// `dividend / divisor * 2^exponent`, for a divisor that is not zero.
    pub fn quotient(
        negative: bool,
        dividend: &UBig,
        divisor: &UBig,
        exponent: i64,
        precision: u32,
    ) -> Self {
        let shift = (precision as usize + 2 + divisor.bit_len()).saturating_sub(dividend.bit_len());
        let (quotient, remainder) = (dividend << shift).div_rem(divisor);
        // One more bit records that something was left over, so that it is not mistaken for a tie.
        let mantissa = (quotient << 1) + u8::from(!remainder.is_zero());
        Self::rounded(negative, mantissa, exponent - shift as i64 - 1, precision)
    }

    pub fn is_zero(&self) -> bool {
        self.mantissa.is_zero()
    }

    pub fn is_whole(&self) -> bool {
        self.exponent >= 0
    }

    /// The position just above the highest bit.
    pub fn magnitude(&self) -> i64 {
        self.exponent + self.mantissa.bit_len() as i64
    }

    /// The number as a count of units of `2^exponent`, rounded towards zero.
    pub fn in_units(&self, exponent: i64) -> IBig {
        let shift = (self.exponent - exponent).unsigned_abs() as usize;
        let units = if self.exponent >= exponent {
            &self.mantissa << shift
        } else {
            &self.mantissa >> shift
        };
        IBig::from_parts(if self.negative { Sign::Negative } else { Sign::Positive }, units)
    }

    pub fn negated(&self) -> Self {
        Self { negative: !self.negative, ..self.clone() }
    }

    pub fn sum(&self, other: &Self, precision: u32) -> Self {
        let exponent = self.exponent.min(other.exponent);
        let (sign, total) = (self.in_units(exponent) + other.in_units(exponent)).into_parts();
        let negative = sign == Sign::Negative || (self.negative && other.negative);
        Self::rounded(negative, total, exponent, precision)
    }

    pub fn product(&self, other: &Self, precision: u32) -> Self {
        let mantissa = &self.mantissa * &other.mantissa;
        Self::rounded(
            self.negative != other.negative,
            mantissa,
            self.exponent + other.exponent,
            precision,
        )
    }

    /// For a divisor that is not zero.
    pub fn divided(&self, other: &Self) -> Self {
        let negative = self.negative != other.negative;
        let exponent = self.exponent - other.exponent;
        let precision = self.precision.max(other.precision);
        Self::quotient(negative, &self.mantissa, &other.mantissa, exponent, precision)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        self.in_units(exponent).cmp(&other.in_units(exponent))
    }

    /// For a finite `f64`.
    pub fn from_f64(number: f64) -> Self {
        let bits = number.to_bits();
        let biased = (bits >> 52 & 0x7ff) as i64;
        let fraction = bits & ((1 << 52) - 1);
        let mantissa = if biased == 0 { fraction } else { fraction | 1 << 52 };
        Self::rounded(
            number.is_sign_negative(),
            mantissa.into(),
            biased.max(1) - 1075,
            f64::MANTISSA_DIGITS,
        )
    }

    pub fn to_f64(&self) -> f64 {
        // Subnormal numbers have fewer bits.
        let magnitude = match u32::try_from(self.magnitude() + 1074) {
            Ok(bits) => {
                let near = Self::rounded(false, self.mantissa.clone(), self.exponent, bits.min(53));
                let half = (near.exponent / 2) as i32;
                near.mantissa.to_f64().value()
                    * 2f64.powi(half)
                    * 2f64.powi(near.exponent as i32 - half)
            }
            Err(_) => 0.0,
        };
        if self.negative { -magnitude } else { magnitude }
    }
}
