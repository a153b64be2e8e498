//! Gzip in Base64.
//!
//! Compressed bytes end up in arguments such as `user_data`, where any difference from what OpenTofu made
//! would replace a machine. No crate makes the same choices as its compressor, so this one is our own.

mod blocks;
mod huffman;
mod matches;

use super::base64;
use crate::eval::Evaluator;
use crate::eval::functions::args::{Args, Outcome, STRING, bad, check_bytes, string};
use crate::eval::functions::{Builtin, builtin};
use crate::value::Value;
use std::io::Read;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("base64gzip", &[string("str")], STRING, |cx, args| {
        base64::encode(cx, &gzip(args.text(0)?.as_bytes()))
    }),
    builtin("base64gunzip", &[string("str")], STRING, gunzip),
];

/// Deflate, with no name, time or operating system.
const HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

fn gzip(input: &[u8]) -> Vec<u8> {
    let mut writer = blocks::Writer::default();
    matches::in_blocks(input, |tokens, source| writer.block(tokens, source));
    let checksum = crc32fast::hash(input);
    let length = input.len() as u32;
    [HEADER, &writer.finish(), &checksum.to_le_bytes(), &length.to_le_bytes()].concat()
}

fn gunzip(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let compressed = base64::first_argument(args)?;
    let mut bytes = Vec::new();
    let most = (cx.env.limits.string_size as u64).saturating_add(1);
    let read =
        flate2::read::MultiGzDecoder::new(&compressed[..]).take(most).read_to_end(&mut bytes);
    check_bytes(cx, read.map_err(|error| bad(0, format!("it is not valid gzip data: {error}")))?)?;
    base64::decoded_text(bytes)
}
