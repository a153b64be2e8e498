//! Base64.

use super::args::{Args, Outcome, STRING, bad, check_bytes, string};
use super::{Builtin, builtin};
use crate::eval::Evaluator;
use crate::value::Value;
use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("base64encode", &[string("str")], STRING, |cx, args| {
        encode(cx, args.text(0)?.as_bytes())
    }),
    builtin("base64decode", &[string("str")], STRING, |_, args| {
        decoded_text(first_argument(args)?)
    }),
];

const ENGINE: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

pub(super) fn encode(cx: &Evaluator<'_>, bytes: &[u8]) -> Outcome {
    check_bytes(cx, bytes.len().div_ceil(3).saturating_mul(4))?;
    Ok(ENGINE.encode(bytes).into())
}

/// Padding is required, and line breaks are skipped.
pub(super) fn decode(text: &str) -> Option<Vec<u8>> {
    ENGINE.decode(text.replace(['\r', '\n'], "")).ok()
}

pub(super) fn first_argument(args: &[Value]) -> Outcome<Vec<u8>> {
    decode(args.text(0)?).ok_or_else(|| bad(0, "it is not valid Base64"))
}

/// The string of the bytes that the first argument decoded to.
pub(super) fn decoded_text(bytes: Vec<u8>) -> Outcome {
    String::from_utf8(bytes)
        .map(Value::from)
        .map_err(|_| bad(0, "it does not decode to UTF-8 text"))
}
