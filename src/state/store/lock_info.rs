//! The note that says who holds a lock.

use crate::diag::printable;
use std::ffi::CStr;
use std::fmt;

/// Who holds a lock, and why.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LockInfo {
    pub(in crate::state) id: String,
    pub(in crate::state) operation: String,
    pub(in crate::state) who: String,
    pub(in crate::state) created: String,
    pub(in crate::state) info: String,
}

impl LockInfo {
    /// A note for this process, with a new id. `operation` says what the lock is for, such as "apply".
    pub fn new(operation: &str) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            who: format!("{}@{}", user_name().unwrap_or_default(), host_name().unwrap_or_default()),
            created: format!("{:.0}", jiff::Timestamp::now()),
            info: format!("opgraph, process {}", std::process::id()),
        }
    }

    /// What [`Store::force_unlock`](super::Store::force_unlock) takes to break this lock.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The note as OpenTofu writes it, for the state at `path`.
    pub fn to_json(&self, path: &str) -> String {
        let note = serde_json::json!({
            "ID": self.id, "Operation": self.operation, "Info": self.info, "Who": self.who,
            "Version": crate::version::COMPATIBLE_WITH, "Created": self.created, "Path": path,
        });
        note.to_string()
    }

    /// Reads a note that either tool wrote.
    pub fn from_json(json: &[u8]) -> Option<Self> {
        let note: serde_json::Value = serde_json::from_slice(json).ok()?;
        let field = |name: &str| note.get(name).and_then(|value| value.as_str()).map(str::to_owned);
        let [operation, who, created, info] =
            ["Operation", "Who", "Created", "Info"].map(|name| field(name).unwrap_or_default());
        Some(Self { id: field("ID")?, operation, who, created, info })
    }
}

impl fmt::Display for LockInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text =
            if self.who.is_empty() { "another run".to_owned() } else { self.who.clone() };
        let parts = [
            (" (", &self.info, ")"),
            (" for ", &self.operation, ""),
            (" since ", &self.created, ""),
        ];
        for (before, part, after) in parts.into_iter().chain([(", with lock ID ", &self.id, "")]) {
            if !part.is_empty() {
                text.extend([before, part, after]);
            }
        }
        f.write_str(&printable(&text))
    }
}

fn host_name() -> Option<String> {
    let mut name = [0u8; 256];
    // SAFETY: the pointer and the length are those of one live buffer.
    (unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) } == 0).then_some(())?;
    Some(CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned())
}

fn user_name() -> Option<String> {
    let mut entry = std::mem::MaybeUninit::<libc::passwd>::uninit();
    let (mut strings, mut found) = ([0; 4096], std::ptr::null_mut());
    // SAFETY: each pointer is to live memory of the size given. `found` is null, or else points to `entry`,
    // filled in, whose name is a C string inside `strings`.
    unsafe {
        libc::getpwuid_r(
            libc::getuid(),
            entry.as_mut_ptr(),
            strings.as_mut_ptr(),
            strings.len(),
            &mut found,
        );
        found.as_ref().map(|entry| CStr::from_ptr(entry.pw_name).to_string_lossy().into_owned())
    }
}
