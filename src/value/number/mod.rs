//! Numbers. Each remembers its precision, because that decides how a quotient rounds and how it prints.

mod arithmetic;
mod decimal;
mod float;

use super::ValueError;
use dashu_int::IBig;
use dashu_int::ops::BitTest;
use decimal::Decimal;
use float::Float;
use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

/// The precision in bits of a number that was read from text.
const PARSED_PRECISION: u32 = 512;
/// The precision in bits of a number that was made from an integer.
const INTEGER_PRECISION: u32 = 64;
/// Bounds the binary exponent, and with it the cost of arithmetic and the length of the text.
const MAX_MAGNITUDE: u64 = 1 << 16;

fn out_of_range() -> ValueError {
    ValueError::new("the number is out of range: it must lie between 1e-19728 and 1e19728 in size")
}

/// A number as OpenTofu has it: binary floating point with up to 512 bits, or an infinity.
///
/// Two fractions are equal if they print alike, so `0.1` from text equals `0.1` from an `f64`.
#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    /// Every whole number that fits, but for negative zero.
    Small {
        value: i64,
        precision: u32,
    },
    Large(Arc<Large>),
    Infinite {
        negative: bool,
    },
}

struct Large {
    float: Float,
    shortest: OnceLock<Decimal>,
}

impl Large {
    fn shortest(&self) -> &Decimal {
        self.shortest.get_or_init(|| Decimal::shortest(&self.float))
    }
}

impl Number {
    /// The number that an `f64` holds; `None` for NaN.
    pub fn from_f64(number: f64) -> Option<Self> {
        match number {
            _ if number.is_nan() => None,
            _ if number.is_infinite() => Some(Self::infinity(number < 0.0)),
            _ => Some(Self::from_float(Float::from_f64(number))),
        }
    }

    /// The number, if it is whole and fits.
    pub fn as_i64(&self) -> Option<i64> {
        match &self.0 {
            Repr::Small { value, .. } => Some(*value),
            Repr::Large(large) if large.float.is_zero() => Some(0),
            _ => None,
        }
    }

    /// The nearest `f64`, which is an infinity if the number is too large.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Small { value, .. } => *value as f64,
            Repr::Large(large) => large.float.to_f64(),
            Repr::Infinite { negative: true } => f64::NEG_INFINITY,
            Repr::Infinite { negative: false } => f64::INFINITY,
        }
    }

    /// If an `f64` holds it exactly.
    #[cfg_attr(not(feature = "plugin"), allow(dead_code, reason = "only plugins need it"))]
    pub(crate) fn exact_f64(&self) -> Option<f64> {
        let near = self.to_f64();
        Self::from_f64(near)?.compare(self).is_eq().then_some(near)
    }

    /// If it is whole.
    pub(crate) fn to_integer(&self) -> Option<IBig> {
        self.float().filter(|float| float.is_whole()).map(|float| float.in_units(0))
    }

    /// Exact; an integer that is out of range becomes an infinity.
    pub(crate) fn from_integer(integer: IBig) -> Self {
        let (sign, magnitude) = integer.into_parts();
        let negative = sign == dashu_int::Sign::Negative;
        let bits = magnitude.bit_len() as u64;
        if bits > MAX_MAGNITUDE {
            return Self::infinity(negative);
        }
        Self::from_float(Float::rounded(negative, magnitude, 0, INTEGER_PRECISION.max(bits as u32)))
    }

    pub(crate) fn infinity(negative: bool) -> Self {
        Self(Repr::Infinite { negative })
    }

    pub(crate) fn is_infinite(&self) -> bool {
        matches!(self.0, Repr::Infinite { .. })
    }

    pub(crate) fn is_whole(&self) -> bool {
        match &self.0 {
            Repr::Small { .. } => true,
            Repr::Large(large) => large.float.is_whole(),
            Repr::Infinite { .. } => false,
        }
    }

    /// Also true of negative zero.
    pub(crate) fn is_sign_negative(&self) -> bool {
        match &self.0 {
            Repr::Small { value, .. } => *value < 0,
            Repr::Large(large) => large.float.negative,
            Repr::Infinite { negative } => *negative,
        }
    }

    /// Compares the exact values, as `<` does in the language. `Ord` compares fractions as they print.
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        if let (Repr::Small { value: left, .. }, Repr::Small { value: right, .. }) =
            (&self.0, &other.0)
        {
            return left.cmp(right);
        }
        let rank = |number: &Self| if number.is_infinite() { number.sign() } else { 0 };
        match (self.float(), other.float()) {
            (Some(left), Some(right)) => left.compare(&right),
            _ => rank(self).cmp(&rank(other)),
        }
    }

    /// Every digit of the exact value, with no exponent, for formats that round by themselves.
    pub(crate) fn to_exact_string(&self) -> String {
        let Some(float) = self.float() else { return self.to_string() };
        format!(
            "{}{}",
            if float.negative { "-" } else { "" },
            Decimal::exact(&float.mantissa, float.exponent)
        )
    }

    /// Ten significant digits, which is all that the order of sets looks at.
    pub(super) fn write_ten_digits(&self, out: &mut String) {
        let is_short =
            matches!(self.0, Repr::Small { value, .. } if value.unsigned_abs() < 10_000_000_000);
        match if is_short { None } else { self.float() } {
            None => _ = write!(out, "{self}"),
            Some(float) => {
                out.push_str(if float.negative { "-" } else { "" });
                Decimal::exact(&float.mantissa, float.exponent).write_ten_digits(out);
            }
        }
    }

    /// `None` for an infinity.
    fn float(&self) -> Option<Cow<'_, Float>> {
        match &self.0 {
            Repr::Small { value, precision } => {
                Some(Cow::Owned(Float::from_integer((*value).into(), *precision)))
            }
            Repr::Large(large) => Some(Cow::Borrowed(&large.float)),
            Repr::Infinite { .. } => None,
        }
    }

    fn from_float(float: Float) -> Self {
        let may_be_small =
            float.is_whole() && float.magnitude() <= 64 && !(float.is_zero() && float.negative);
        match may_be_small.then(|| i64::try_from(float.in_units(0))) {
            Some(Ok(value)) => Self(Repr::Small { value, precision: float.precision }),
            _ => Self(Repr::Large(Arc::new(Large { float, shortest: OnceLock::new() }))),
        }
    }

    fn in_range(float: Float) -> Result<Self, ValueError> {
        if float.magnitude().unsigned_abs() <= MAX_MAGNITUDE {
            Ok(Self::from_float(float))
        } else {
            Err(out_of_range())
        }
    }
}

/// Whether this precision tells the integer from its neighbours.
fn holds(precision: u32, value: i64) -> bool {
    precision >= 64 || value.unsigned_abs() >> precision == 0
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self(Repr::Small { value, precision: INTEGER_PRECISION })
    }
}

impl std::str::FromStr for Number {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let negative = text.starts_with('-');
        match text.parse::<i64>() {
            Ok(0) if negative => {}
            Ok(value) => return Ok(Self(Repr::Small { value, precision: PARSED_PRECISION })),
            Err(_) => {}
        }
        match text.strip_prefix(['-', '+']).unwrap_or(text) {
            "Inf" | "inf" => Ok(Self::infinity(negative)),
            unsigned => Self::in_range(decimal::parse(negative, unsigned)?),
        }
    }
}

/// The shortest decimal that identifies the number at its precision, with no exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_sign_negative() { "-" } else { "" };
        match &self.0 {
            Repr::Small { value, precision } if holds(*precision, *value) => write!(f, "{value}"),
            Repr::Small { value, precision } => {
                write!(
                    f,
                    "{sign}{}",
                    Decimal::shortest(&Float::from_integer((*value).into(), *precision))
                )
            }
            Repr::Large(large) => write!(f, "{sign}{}", large.shortest()),
            Repr::Infinite { negative } => f.write_str(if *negative { "-Inf" } else { "+Inf" }),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Large(left), Repr::Large(right))
                if left.float.precision != right.float.precision
                    && left.float.negative == right.float.negative
                    && !left.float.is_whole()
                    && !right.float.is_whole() =>
            {
                let by_size = left.shortest().cmp(right.shortest());
                if left.float.negative { by_size.reverse() } else { by_size }
            }
            _ => self.compare(other),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match (self.as_i64(), &self.0) {
            (None, Repr::Large(large)) if large.float.is_whole() => {
                large.float.in_units(0).hash(state)
            }
            (None, Repr::Large(large)) => (large.float.negative, large.shortest()).hash(state),
            (small, _) => small.hash(state),
        }
    }
}
