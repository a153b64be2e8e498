//! Arithmetic. A result has the greater precision of its operands, and is an error if it has no value.

use super::float::Float;
use super::{Number, PARSED_PRECISION, Repr, holds};
use crate::value::ValueError;
use dashu_int::ops::BitTest;

type Outcome = Result<Number, ValueError>;

impl Number {
    pub(crate) fn add(&self, other: &Self) -> Outcome {
        if let Some(sum) = self.small(other, i64::checked_add) {
            return Ok(sum);
        }
        match (self.float(), other.float()) {
            (Some(left), Some(right)) => {
                Self::in_range(left.sum(&right, left.precision.max(right.precision)))
            }
            (None, None) if self != other => {
                Err(ValueError::new("infinities of opposite sign have no sum"))
            }
            (None, _) => Ok(self.clone()),
            (_, None) => Ok(other.clone()),
        }
    }

    pub(crate) fn sub(&self, other: &Self) -> Outcome {
        self.small(other, i64::checked_sub).map_or_else(|| self.add(&other.neg()), Ok)
    }

    pub(crate) fn mul(&self, other: &Self) -> Outcome {
        let negative = self.is_sign_negative() != other.is_sign_negative();
        let exact =
            |left: i64, right| left.checked_mul(right).filter(|product| *product != 0 || !negative);
        if let Some(product) = self.small(other, exact) {
            return Ok(product);
        }
        let (Some(left), Some(right)) = (self.float(), other.float()) else {
            return match self.sign() * other.sign() {
                0 => Err(ValueError::new("zero times infinity has no value")),
                _ => Ok(Self::infinity(negative)),
            };
        };
        // Unlike the other operations, a product gains the precision that it needs.
        let product = left.product(&right, PARSED_PRECISION);
        let precision = left.precision.max(right.precision).max(product.mantissa.bit_len() as u32);
        Self::in_range(Float { precision, ..product })
    }

    pub(crate) fn div(&self, other: &Self) -> Outcome {
        let negative = self.is_sign_negative() != other.is_sign_negative();
        let exact = |left: i64, right| {
            (left.checked_rem(right)? == 0 && (left != 0 || !negative)).then(|| left / right)
        };
        if let Some(quotient) = self.small(other, exact) {
            return Ok(quotient);
        }
        match (self.float(), other.float()) {
            (None, None) => Err(ValueError::new("infinity divided by infinity has no value")),
            (Some(left), None) => {
                Self::in_range(Float::rounded(negative, 0u8.into(), 0, left.precision))
            }
            (Some(left), Some(right)) if !right.is_zero() => Self::in_range(left.divided(&right)),
            _ if self.sign() == 0 => Err(ValueError::new("zero divided by zero has no value")),
            _ => Ok(Self::infinity(negative)),
        }
    }

    /// Takes the sign of `self`. The remainder after dividing by zero is `self`.
    pub(crate) fn rem(&self, other: &Self) -> Outcome {
        if let (Repr::Small { value, precision }, Some(divisor)) = (&self.0, other.as_i64())
            && holds(*precision, *value)
        {
            let value = if divisor == 0 { *value } else { value.wrapping_rem(divisor) };
            return Ok(Self(Repr::Small { value, precision: *precision }));
        }
        match (self.float(), other.float()) {
            (_, Some(right)) if right.is_zero() => Ok(self.clone()),
            (Some(left), Some(right)) => {
                let times = Float::from_integer(left.divided(&right).in_units(0), left.precision);
                Self::in_range(
                    left.sum(&right.product(&times, left.precision).negated(), left.precision),
                )
            }
            _ => Err(ValueError::new("a remainder with infinity has no value")),
        }
    }

    pub(crate) fn neg(&self) -> Self {
        let exact = |value: i64, _| value.checked_neg().filter(|negated| *negated != 0);
        self.small(self, exact).unwrap_or_else(|| match self.float() {
            Some(float) => Self::from_float(float.negated()),
            None => Self::infinity(!self.is_sign_negative()),
        })
    }

    pub(crate) fn abs(&self) -> Self {
        if self.is_sign_negative() { self.neg() } else { self.clone() }
    }

    pub(crate) fn floor(&self) -> Self {
        self.whole_towards(-1)
    }

    pub(crate) fn ceil(&self) -> Self {
        self.whole_towards(1)
    }

    /// -1, 0 or 1.
    pub(crate) fn sign(&self) -> i64 {
        match self.as_i64() {
            Some(value) => value.signum(),
            None if self.is_sign_negative() => -1,
            None => 1,
        }
    }

    fn whole_towards(&self, direction: i64) -> Self {
        let Repr::Large(large) = &self.0 else { return self.clone() };
        let step = if !large.float.is_whole() && self.sign() == direction { direction } else { 0 };
        Self::from_float(Float::from_integer(large.float.in_units(0) + step, large.float.precision))
    }

    /// The result of an operation on two small numbers, if it needs no rounding.
    fn small(&self, other: &Self, operation: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let (
            Repr::Small { value: left, precision },
            Repr::Small { value: right, precision: other },
        ) = (&self.0, &other.0)
        else {
            return None;
        };
        let value = operation(*left, *right)?;
        let precision = *precision.max(other);
        holds(precision, value).then_some(Self(Repr::Small { value, precision }))
    }
}
