//! Finding a built-in function by name.

use super::Builtin;
use crate::addr::Name;
use crate::collections::Map;
use crate::diag::did_you_mean;
use std::sync::LazyLock;

pub(super) const FAMILIES: &[&[Builtin]] = &[
    super::assume::FUNCTIONS,
    super::base64::FUNCTIONS,
    super::choose::FUNCTIONS,
    super::cidr::FUNCTIONS,
    super::conversion::FUNCTIONS,
    super::csv::FUNCTIONS,
    super::files::FUNCTIONS,
    super::format::FUNCTIONS,
    super::json::FUNCTIONS,
    super::lists::FUNCTIONS,
    super::maps::FUNCTIONS,
    super::numbers::FUNCTIONS,
    super::paths::FUNCTIONS,
    super::search::FUNCTIONS,
    super::sets::FUNCTIONS,
    super::strings::FUNCTIONS,
    super::templates::FUNCTIONS,
    super::time::FUNCTIONS,
    #[cfg(feature = "functions")]
    super::charsets::FUNCTIONS,
    #[cfg(feature = "functions")]
    super::crypto::FUNCTIONS,
    #[cfg(feature = "functions")]
    super::fileset::FUNCTIONS,
    #[cfg(feature = "functions")]
    super::gzip::FUNCTIONS,
    #[cfg(feature = "functions")]
    super::regex::FUNCTIONS,
    #[cfg(feature = "functions")]
    super::rsa::FUNCTIONS,
    #[cfg(feature = "functions")]
    super::url::FUNCTIONS,
    #[cfg(feature = "functions")]
    super::yaml::FUNCTIONS,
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

static BY_NAME: LazyLock<Map<&str, &Builtin>> = LazyLock::new(|| {
    FAMILIES.iter().copied().flatten().map(|builtin| (builtin.name, builtin)).collect()
});

pub(super) fn find(name: &str) -> Option<&'static Builtin> {
    BY_NAME.get(name).copied()
}

/// Whether the function is one of those that this build leaves out.
pub(super) fn needs_feature(name: &str) -> bool {
    NEED_FEATURE.contains(&name)
}

pub(super) fn suggestion<'a>(name: &str, registered: impl Iterator<Item = &'a Name>) -> String {
    did_you_mean(
        name,
        registered.map(|name| &**name).chain(BY_NAME.keys().copied()).chain(["try", "can"]),
    )
}
