//! The escaping of query strings.

use super::args::{Args, Outcome, STRING, bad, check_bytes, string};
use super::base64::decoded_text;
use super::{Builtin, builtin};
use crate::eval::Evaluator;
use crate::value::Value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("urlencode", &[string("str")], STRING, encode),
    builtin("urldecode", &[string("str")], STRING, decode),
];

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');

fn encode(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let pieces = utf8_percent_encode(args.text(0)?, ESCAPED);
    check_bytes(cx, pieces.clone().map(str::len).sum())?;
    Ok(pieces.collect::<String>().replace(' ', "+").into())
}

fn decode(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let text = args.text(0)?;
    let is_escape =
        |rest: &str| rest.get(..2).is_some_and(|two| two.bytes().all(|b| b.is_ascii_hexdigit()));
    if !text.split('%').skip(1).all(is_escape) {
        return Err(bad(0, "each % must be followed by two hexadecimal digits"));
    }
    decoded_text(percent_decode_str(&text.replace('+', " ")).collect())
}
