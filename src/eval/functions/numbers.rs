//! Arithmetic.

use super::args::{
    Args, NUMBER, Outcome, any, bad, check_elements, failed, mismatch, number, pending,
};
use super::{Builtin, Kind, Param, Returns, builtin};
use crate::eval::Evaluator;
use crate::value::{Number, Type, Value};
use dashu_int::IBig;

const NUM: &[Param] = &[number("num")];

/// The most numbers that `range` makes, as in OpenTofu.
const LONGEST_RANGE: usize = 1024;
/// The most digits that `parseint` reads, since the work grows with their square.
const MOST_DIGITS: usize = 1 << 16;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("abs", NUM, NUMBER, |_, args| Ok(args.number(0)?.abs().into())),
    builtin("ceil", NUM, NUMBER, |_, args| Ok(args.number(0)?.ceil().into())),
    builtin("floor", NUM, NUMBER, |_, args| Ok(args.number(0)?.floor().into())),
    builtin("signum", NUM, NUMBER, |_, args| Ok(args.integer(0)?.signum().into())),
    builtin("log", &[number("num"), number("base")], NUMBER, |_, args| {
        real(ln(float(args, 0)?) / ln(float(args, 1)?))
    }),
    builtin("pow", &[number("num"), number("power")], NUMBER, |_, args| {
        real(pow(float(args, 0)?, float(args, 1)?))
    }),
    builtin("max", &[], NUMBER, |_, args| extreme(args.iter().max_by_key(|n| n.as_number())))
        .variadic(number("numbers")),
    builtin("min", &[], NUMBER, |_, args| extreme(args.iter().min_by_key(|n| n.as_number())))
        .variadic(number("numbers")),
    builtin("parseint", &[any("number"), number("base")], NUMBER, parseint),
    builtin("sum", &[any("list")], NUMBER, sum),
    builtin("range", &[], Returns::Fixed(Kind::List(&Kind::Number)), range)
        .variadic(number("params")),
];

fn float(args: &[Value], index: usize) -> Outcome<f64> {
    let number = args.number(index)?;
    Some(number.to_f64())
        .filter(|float| float.is_finite() || number.is_infinite())
        .ok_or_else(|| bad(index, "it is too large for a 64-bit floating-point number"))
}

fn real(result: f64) -> Outcome {
    Number::from_f64(result)
        .map(Value::from)
        .ok_or_else(|| failed("the result is not a real number"))
}

/// Splits a finite number above zero into a fraction in `[0.5, 1)` and a power of two.
fn split_exponent(x: f64) -> (f64, i32) {
    const EXPONENT: u64 = 0x7ff << 52;
    if x < f64::MIN_POSITIVE {
        let (fraction, exponent) = split_exponent(x * 2f64.powi(64));
        return (fraction, exponent - 64);
    }
    let bits = x.to_bits();
    (f64::from_bits(bits & !EXPONENT | 1022 << 52), (bits >> 52) as i32 - 1022)
}

/// The natural logarithm by fdlibm's method. The last digit reaches the state, so it must be the one that
/// OpenTofu finds, whatever the platform's own library would give.
fn ln(x: f64) -> f64 {
    const LN2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    const ODD: [f64; 4] = [
        0.666_666_666_666_673_5,
        0.285_714_287_436_623_9,
        0.181_835_721_616_180_5,
        0.147_981_986_051_165_86,
    ];
    const EVEN: [f64; 3] =
        [0.399_999_999_994_094_2, 0.222_221_984_321_497_84, 0.153_138_376_992_093_73];
    if !(x > 0.0 && x.is_finite()) {
        return x.ln();
    }
    let (f, k) = match split_exponent(x) {
        (fraction, k) if fraction < std::f64::consts::FRAC_1_SQRT_2 => {
            (fraction * 2.0 - 1.0, f64::from(k - 1))
        }
        (fraction, k) => (fraction - 1.0, f64::from(k)),
    };
    let s = f / (2.0 + f);
    let s2 = s * s;
    let half_square = 0.5 * f * f;
    let series = |terms: &[f64]| terms.iter().rev().fold(0.0, |sum, term| term + s2 * s2 * sum);
    let rest = s2 * series(&ODD) + s2 * s2 * series(&EVEN);
    k * LN2_HIGH - ((half_square - (s * (half_square + rest) + k * LN2_LOW)) - f)
}

/// The exponential of a moderate number, rounded as OpenTofu's is on x86-64: Taylor's series for a
/// sixteenth of the remainder by ln 2, then squared four times.
fn exp(x: f64) -> f64 {
    const LN2_HIGH: f64 = 0.693_147_180_559_663;
    const LN2_LOW: f64 = 2.823_529_056_303_157_7e-13;
    const FACTORIALS: [f64; 8] = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let k = (x * std::f64::consts::LOG2_E).round_ties_even();
    let r = k.mul_add(-LN2_LOW, k.mul_add(-LN2_HIGH, x)) / 16.0;
    let less_one =
        r * FACTORIALS.iter().fold(0.0, |sum, factorial| r.mul_add(sum, 1.0 / factorial));
    let less_one = (0..3).fold(less_one, |less_one, _| less_one * (less_one + 2.0));
    less_one.mul_add(less_one + 2.0, 1.0) * 2f64.powi(k as i32)
}

/// A power by repeated squaring, which rounds as OpenTofu does: `pow(1.1, 10)` differs from `powf`.
fn pow(x: f64, y: f64) -> f64 {
    let exact = x.powf(y);
    if !exact.is_normal() || !y.is_finite() || x.abs() == 1.0 || y == 0.0 {
        return exact;
    }
    if y.abs() == 0.5 {
        return if y > 0.0 { x.sqrt() } else { 1.0 / x.sqrt() };
    }
    let mut whole = y.abs() as u64;
    let mut fraction = y.abs().fract();
    if fraction > 0.5 {
        (whole, fraction) = (whole + 1, fraction - 1.0);
    }
    let mut result = if fraction == 0.0 { 1.0 } else { exp(fraction * ln(x)) };
    let mut square = x;
    while whole > 0 {
        if whole & 1 == 1 {
            result *= square;
        }
        square *= square;
        whole >>= 1;
    }
    Some(if y < 0.0 { 1.0 / result } else { result })
        .filter(|result| result.is_normal())
        .unwrap_or(exact)
}

fn extreme(found: Option<&Value>) -> Outcome {
    found.cloned().ok_or_else(|| failed("at least one number is required"))
}

fn parseint(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let text = args.text(0)?;
    let base = args.integer(1)?;
    let base = u8::try_from(base).ok().filter(|base| (2..=62).contains(base));
    let base = base.ok_or_else(|| bad(1, "the base must be from 2 to 62"))?;
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if digits.len() > MOST_DIGITS {
        return Err(bad(0, format!("it has more than {MOST_DIGITS} digits")));
    }
    let digit = |byte: u8| match byte {
        b'0'..=b'9' => Some(byte - b'0'),
        b'a'..=b'z' => Some(byte - b'a' + 10),
        b'A'..=b'Z' => Some(byte - b'A' + if base > 36 { 36 } else { 10 }),
        _ => None,
    };
    let magnitude = digits
        .bytes()
        .try_fold(IBig::ZERO, |sum, byte| {
            Some(sum * base + digit(byte).filter(|digit| *digit < base)?)
        })
        .filter(|_| !digits.is_empty())
        .ok_or_else(|| bad(0, format!("{text:?} is not a whole number in base {base}")))?;
    let number = Number::from_integer(if text.starts_with('-') { -magnitude } else { magnitude });
    if number.is_infinite() { Err(bad(0, "the number is too large")) } else { Ok(number.into()) }
}

fn add(a: &Number, b: &Number) -> Outcome<Number> {
    a.add(b).map_err(|error| failed(error.to_string()))
}

fn sum(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let items = args.items(0)?;
    if !args[0].is_wholly_known() {
        return Ok(pending(Type::Number));
    }
    let mut terms = items.iter().map(|item| {
        let term = item.convert(&Type::Number).ok().and_then(|term| term.as_number().cloned());
        term.ok_or_else(|| {
            if item.is_null() {
                bad(0, "a null cannot be added")
            } else {
                mismatch(0, "a collection of numbers", &args[0])
            }
        })
    });
    let first = terms.next().ok_or_else(|| bad(0, "an empty collection has no sum"))??;
    terms.try_fold(first, |sum, term| add(&sum, &term?)).map(Value::from)
}

fn range(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let zero = Number::from(0);
    let (start, end) = match args.len() {
        1 => (&zero, args.number(0)?),
        2 | 3 => (args.number(0)?, args.number(1)?),
        _ => return Err(failed("one, two or three numbers are required")),
    };
    let step = match args.len() {
        3 => args.number(2)?.clone(),
        _ => Number::from(if end < start { -1 } else { 1 }),
    };
    let descends = step < zero;
    if start != end && (end < start) != descends {
        return Err(bad(1, "the step leads away from the end"));
    }
    if start != end && step == zero {
        return Err(bad(2, "the step must not be zero"));
    }
    let mut numbers = Vec::new();
    let mut next = start.clone();
    while next != *end && next.compare(end).is_gt() == descends {
        if numbers.len() == LONGEST_RANGE {
            return Err(failed(format!("a range may have at most {LONGEST_RANGE} numbers")));
        }
        let following = add(&next, &step)?;
        numbers.push(Value::from(std::mem::replace(&mut next, following)));
    }
    check_elements(cx, numbers.len())?;
    Ok(Value::list(Type::Number, numbers))
}
