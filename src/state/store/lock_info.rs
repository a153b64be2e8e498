//! The note that says who holds a lock.

use crate::diag::printable;
use crate::json::{Escaping, Writer};
use std::fmt;

/// Who holds a lock, and why.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LockInfo {
    pub(crate) id: String,
    pub(crate) operation: String,
    pub(crate) who: String,
    pub(crate) created: String,
    pub(crate) info: String,
}

impl LockInfo {
    /// A note for this process, with a new id. `operation` says what the lock is for, such as "apply".
    ///
    /// It looks up the user's name, which may block on a directory service.
    pub fn new(operation: &str) -> Self {
        let user = whoami::username().unwrap_or_default();
        let host = whoami::hostname().unwrap_or_default();
        let note = Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            who: format!("{user}@{host}"),
            created: String::new(),
            info: format!("opgraph, process {}", std::process::id()),
        };
        note.dated_now()
    }

    /// The same note, for a lock that is taken at this moment.
    pub(in crate::state) fn dated_now(&self) -> Self {
        Self { created: format!("{:.0}", jiff::Timestamp::now()), ..self.clone() }
    }

    /// What [`Store::force_unlock`](super::Store::force_unlock) takes to break this lock.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What the lock is for, as its holder said.
    pub fn operation(&self) -> &str {
        &self.operation
    }

    /// The holder's user and host, as `user@host`.
    pub fn who(&self) -> &str {
        &self.who
    }

    /// The note as OpenTofu writes it, for the state at `path`.
    pub fn to_json(&self, path: &str) -> String {
        // OpenTofu removes a DynamoDB lock only if its own form of the note is the stored one, byte for byte.
        let fields = [
            ("ID", self.id.as_str()),
            ("Operation", &self.operation),
            ("Info", &self.info),
            ("Who", &self.who),
            ("Version", crate::version::COMPATIBLE_WITH),
            ("Created", &self.created),
            ("Path", path),
        ];
        let mut note = String::new();
        Writer::new(&mut note, Escaping::Go).object(|json| {
            for (name, text) in fields {
                json.key(name).string(text);
            }
        });
        note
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
            (", with lock ID ", &self.id, ""),
        ];
        for (before, part, after) in parts {
            if !part.is_empty() {
                text.extend([before, part, after]);
            }
        }
        f.write_str(&printable(&text))
    }
}
