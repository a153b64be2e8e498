//! Finding a built-in function by name.

use super::{Builtin, core, text};
use crate::addr::{Map, Name};
use crate::diag::did_you_mean;
use std::sync::LazyLock;

static BY_NAME: LazyLock<Map<&str, &Builtin>> = LazyLock::new(|| {
    let families = core::FAMILIES.iter().chain(text::FAMILIES);
    families.flat_map(|family| family.iter()).map(|builtin| (builtin.name, builtin)).collect()
});

pub(super) fn find(name: &str) -> Option<&'static Builtin> {
    BY_NAME.get(name).copied()
}

/// Whether the function is one of those that this build leaves out.
pub(super) fn needs_feature(name: &str) -> bool {
    text::NEED_FEATURE.contains(&name)
}

pub(super) fn suggestion<'a>(name: &str, registered: impl Iterator<Item = &'a Name>) -> String {
    did_you_mean(
        name,
        registered.map(|name| &**name).chain(BY_NAME.keys().copied()).chain(["try", "can"]),
    )
}
