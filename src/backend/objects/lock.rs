//! A lock that lasts until it is released, also when its holder dies.

use crate::state::{LockInfo, StoreCall};

pub(in crate::backend) struct Holder {
    /// As its holder wrote it. Empty if it cannot be understood.
    pub note: LockInfo,
    /// The id that people are shown, and give to break it.
    pub shown_id: String,
    /// What [`Lock::release`] needs so as to remove this lock and no later one.
    pub receipt: String,
}

impl Holder {
    pub fn new(note: &[u8], receipt: String) -> Self {
        let note = LockInfo::from_json(note).unwrap_or_default();
        // A lock whose note is missing or damaged needs some id by which to break it.
        let shown_id = if note.id.is_empty() { "unknown".into() } else { note.id.clone() };
        Self { shown_id, note, receipt }
    }

    pub fn shown(&self) -> LockInfo {
        LockInfo { id: self.shown_id.clone(), ..self.note.clone() }
    }
}

pub(in crate::backend) trait Lock: Send + Sync {
    /// False if it is held, which may be by this very request, repeated after its answer was lost.
    fn acquire<'a>(&'a self, note: &'a LockInfo) -> StoreCall<'a, bool>;

    fn holder(&self) -> StoreCall<'_, Option<Holder>>;

    fn release<'a>(&'a self, holder: &'a Holder) -> StoreCall<'a, ()>;
}
