//! What a scalar means: OpenTofu takes the numbers of YAML 1.2, and the booleans and dates of 1.1.

use crate::eval::functions::base64;
use crate::eval::functions::moment::{Dialect, Moment};
use crate::value::{Number, Type, Value};

/// The value of a scalar. `tag` is a name from the core schema, such as `int`, or empty.
pub(super) fn resolve(text: &str, tag: &str, is_quoted: bool) -> Result<Value, String> {
    let unfit = || format!("the scalar is not a valid !!{tag}");
    match tag {
        "str" => return Ok(text.into()),
        "binary" => return base64::decode(text).map(|_| text.into()).ok_or_else(unfit),
        "" | "bool" | "int" | "float" | "null" | "timestamp" => {}
        _ => return Err(format!("the tag !!{tag} is not supported on a scalar")),
    }
    // The look of a scalar counts for more than its tag.
    if text.is_empty()
        || text.starts_with(|c: char| c.is_ascii_digit() || "+-.~yYnNtTfFoO".contains(c))
    {
        if is_quoted {
            return Ok(text.into());
        }
        if let Some(value) = keyword(text) {
            return Ok(value);
        }
        if text.starts_with('.')
            && let Ok(number) = text.parse::<Number>()
        {
            return Ok(number.into());
        }
        if is_number(text) {
            return number(text).ok_or_else(|| "the number is too large".to_owned());
        }
    }
    let timestamp =
        || Moment::parse(text, Dialect::Yaml).map(|moment| Value::from(moment.to_string()));
    match tag {
        "" if matches!(text, ".nan" | ".NaN" | ".NAN") => Err("NaN is not supported".to_owned()),
        "" => Ok(timestamp().unwrap_or_else(|| text.into())),
        "null" => Ok(Value::null(Type::Dynamic)),
        "timestamp" => timestamp().ok_or_else(unfit),
        "int" | "float" => number(&text.replace('_', "")).ok_or_else(unfit),
        _ => Err(unfit()),
    }
}

fn keyword(text: &str) -> Option<Value> {
    let infinity = |sign: f64| Number::from_f64(sign * f64::INFINITY).map(Value::from);
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::null(Type::Dynamic)),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => infinity(1.0),
        "-.inf" | "-.Inf" | "-.INF" => infinity(-1.0),
        _ => None,
    }
}

fn is_number(text: &str) -> bool {
    let are_digits =
        |digits: &str, radix| !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix));
    match text.split_at_checked(2) {
        Some(("0x", digits)) => are_digits(digits, 16),
        Some(("0o", digits)) => are_digits(digits, 8),
        _ => {
            text.chars().all(|c| c.is_ascii_digit() || "+-.eE".contains(c))
                && text.parse::<f64>().is_ok()
        }
    }
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => return text.parse::<Number>().ok().map(Value::from),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') {
        0_i64.checked_sub_unsigned(magnitude).map(Value::from)
    } else {
        Some(magnitude.into())
    }
}
