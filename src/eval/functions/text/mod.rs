//! Functions on strings, encodings, time, addresses and files.

mod base64;
mod cache;
mod cidr;
mod csv;
mod decimal;
mod files;
mod format;
pub(super) mod graphemes;
mod json;
mod moment;
mod paths;
mod strings;
mod templates;
#[cfg(all(test, feature = "functions"))]
mod tests;
mod tfvars;
mod time;

#[cfg(feature = "functions")]
mod charsets;
#[cfg(feature = "functions")]
mod crypto;
#[cfg(feature = "functions")]
mod fileset;
#[cfg(feature = "functions")]
mod gzip;
#[cfg(feature = "functions")]
mod regex;
#[cfg(feature = "functions")]
mod rsa;
#[cfg(feature = "functions")]
mod url;
#[cfg(feature = "functions")]
mod yaml;

use super::Builtin;
pub(crate) use cache::Caches;
pub(crate) use tfvars::decode_tfvars;

pub(super) const FAMILIES: &[&[Builtin]] = &[
    base64::FUNCTIONS,
    cidr::FUNCTIONS,
    csv::FUNCTIONS,
    files::FUNCTIONS,
    format::FUNCTIONS,
    json::FUNCTIONS,
    paths::FUNCTIONS,
    strings::FUNCTIONS,
    templates::FUNCTIONS,
    time::FUNCTIONS,
    #[cfg(feature = "functions")]
    charsets::FUNCTIONS,
    #[cfg(feature = "functions")]
    crypto::FUNCTIONS,
    #[cfg(feature = "functions")]
    fileset::FUNCTIONS,
    #[cfg(feature = "functions")]
    gzip::FUNCTIONS,
    #[cfg(feature = "functions")]
    regex::FUNCTIONS,
    #[cfg(feature = "functions")]
    rsa::FUNCTIONS,
    #[cfg(feature = "functions")]
    url::FUNCTIONS,
    #[cfg(feature = "functions")]
    yaml::FUNCTIONS,
];

/// The functions that exist only with the `functions` feature, so that a call can say so.
pub(super) const NEED_FEATURE: &[&str] = &[
    "base64gunzip",
    "base64gzip",
    "base64sha256",
    "base64sha512",
    "bcrypt",
    "filebase64sha256",
    "filebase64sha512",
    "filemd5",
    "fileset",
    "filesha1",
    "filesha256",
    "filesha512",
    "md5",
    "regex",
    "regexall",
    "rsadecrypt",
    "sha1",
    "sha256",
    "sha512",
    "textdecodebase64",
    "textencodebase64",
    "urldecode",
    "urlencode",
    "uuid",
    "uuidv5",
    "yamldecode",
    "yamlencode",
];
