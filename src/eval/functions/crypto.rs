//! Hashes and identifiers.

use super::args::{Args, Outcome, STRING, bad, failed, number, spend, string};
use super::{Builtin, Param, builtin};
use super::{base64, files};
use crate::eval::Evaluator;
use crate::value::Value;
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

const STR: &[Param] = &[string("str")];
const PATH: &[Param] = &[string("path")];

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("md5", STR, STRING, |_, args| hex(&of_text::<Md5>(args)?)),
    builtin("sha1", STR, STRING, |_, args| hex(&of_text::<Sha1>(args)?)),
    builtin("sha256", STR, STRING, |_, args| hex(&of_text::<Sha256>(args)?)),
    builtin("sha512", STR, STRING, |_, args| hex(&of_text::<Sha512>(args)?)),
    builtin("base64sha256", STR, STRING, |cx, args| base64::encode(cx, &of_text::<Sha256>(args)?)),
    builtin("base64sha512", STR, STRING, |cx, args| base64::encode(cx, &of_text::<Sha512>(args)?)),
    builtin("filemd5", PATH, STRING, |cx, args| hex(&of_file::<Md5>(cx, args)?)),
    builtin("filesha1", PATH, STRING, |cx, args| hex(&of_file::<Sha1>(cx, args)?)),
    builtin("filesha256", PATH, STRING, |cx, args| hex(&of_file::<Sha256>(cx, args)?)),
    builtin("filesha512", PATH, STRING, |cx, args| hex(&of_file::<Sha512>(cx, args)?)),
    builtin("filebase64sha256", PATH, STRING, |cx, args| {
        base64::encode(cx, &of_file::<Sha256>(cx, args)?)
    }),
    builtin("filebase64sha512", PATH, STRING, |cx, args| {
        base64::encode(cx, &of_file::<Sha512>(cx, args)?)
    }),
    builtin("bcrypt", STR, STRING, bcrypt).variadic(number("cost")).impure(),
    builtin("uuid", &[], STRING, |_, _| Ok(Uuid::new_v4().to_string().into())).impure(),
    builtin("uuidv5", &[string("namespace"), string("name")], STRING, uuidv5),
];

fn of_text<D: Digest>(args: &[Value]) -> Outcome<Vec<u8>> {
    Ok(D::digest(args.text(0)?).to_vec())
}

fn of_file<D: Digest>(cx: &Evaluator<'_>, args: &[Value]) -> Outcome<Vec<u8>> {
    let mut digest = D::new();
    files::stream(cx, args.text(0)?, |piece| digest.update(piece))?;
    Ok(digest.finalize().to_vec())
}

fn hex(bytes: &[u8]) -> Outcome {
    let halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    Ok(halves.filter_map(|half| char::from_digit(half.into(), 16)).collect::<String>().into())
}

fn bcrypt(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    const USUAL_COST: u32 = 10;
    const STEPS_PER_ROUND: usize = 256;
    let cost = match args.len() {
        1 => USUAL_COST,
        2 => match args.integer(1)? {
            ..4 => USUAL_COST,
            cost @ 4..32 => cost as u32,
            _ => return Err(bad(1, "the cost must be at most 31")),
        },
        _ => return Err(bad(2, "there can be only one cost")),
    };
    if args.text(0)?.len() > 72 {
        return Err(bad(0, "it must be at most 72 bytes long"));
    }
    spend(cx, STEPS_PER_ROUND.saturating_mul(1 << cost))?;
    let hash =
        bcrypt::hash_with_result(args.text(0)?, cost).map_err(|error| failed(error.to_string()))?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA).into())
}

fn uuidv5(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let namespace = match args.text(0)? {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(other)
            .map_err(|_| bad(0, "it must be dns, url, oid, x500 or a UUID"))?,
    };
    let digest = Sha1::new().chain_update(namespace).chain_update(args.text(1)?).finalize();
    Ok(uuid::Builder::from_sha1_bytes(std::array::from_fn(|at| digest[at]))
        .into_uuid()
        .to_string()
        .into())
}
