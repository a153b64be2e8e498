//! A state, its journal and its lock in any object store.

mod bucket;
mod journal;
mod lock;
#[cfg(any(feature = "s3", feature = "gcs"))]
mod lock_file;
mod session;
mod store;

pub(super) use bucket::{Bucket, Object, Put, Role, Version};
pub(super) use lock::{Holder, Lock};
#[cfg(any(feature = "s3", feature = "gcs"))]
pub(super) use lock_file::{LockFile, ShownId};
#[cfg(feature = "s3")]
pub(super) use store::Digest;
pub(super) use store::ObjectStore;

/// Parts of a key, joined as OpenTofu joins them: without the parts that are empty, `.` or undone by `..`.
#[cfg(any(feature = "s3", feature = "gcs"))]
pub(super) fn joined(parts: &[&str]) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for part in parts.iter().flat_map(|part| part.split('/')) {
        match part {
            "" | "." => {}
            ".." if kept.last().is_some_and(|last| *last != "..") => _ = kept.pop(),
            _ => kept.push(part),
        }
    }
    kept.join("/")
}
