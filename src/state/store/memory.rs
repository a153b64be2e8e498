//! A store in memory.

use super::{LockInfo, Store, StoreCall, StoreError, StoreSession, Stored};
use crate::state::State;
use bytes::Bytes;
use futures::future::ready;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// State that lives as long as the value and its clones.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Content>>);

#[derive(Default)]
struct Content {
    state: Bytes,
    journal: Vec<Bytes>,
    holder: Option<LockInfo>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn content(&self) -> MutexGuard<'_, Content> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A store that begins with these objects and outputs.
impl From<&State> for MemoryStore {
    fn from(state: &State) -> Self {
        let store = Self::new();
        store.content().state = state.to_tfstate().into();
        store
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

impl Store for MemoryStore {
    fn location(&self) -> String {
        "memory".into()
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        let content = self.content();
        Box::pin(ready(Ok(Stored::new(content.state.to_vec(), content.journal.concat()))))
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        Box::pin(async move {
            if let Some(lock) = &lock {
                let holder = &mut self.content().holder;
                if holder.is_some() {
                    return Err(StoreError::locked(holder.clone()));
                }
                *holder = Some(lock.clone());
            }
            Ok(Box::new(MemorySession { store: self.clone(), lock }) as Box<dyn StoreSession>)
        })
    }

    fn force_unlock<'a>(&'a self, id: &'a str) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let broken = self.content().holder.take_if(|holder| holder.id == id);
            broken.map(drop).ok_or_else(|| StoreError::failed(format!("no lock has the id {id:?}")))
        })
    }
}

struct MemorySession {
    store: MemoryStore,
    lock: Option<LockInfo>,
}

impl MemorySession {
    fn write(&self, change: impl FnOnce(&mut Content)) -> StoreCall<'_, ()> {
        let mut content = self.store.content();
        if self.lock.is_some() && self.lock != content.holder {
            return Box::pin(ready(Err(StoreError::failed("this run's lock was broken"))));
        }
        change(&mut content);
        Box::pin(ready(Ok(())))
    }
}

impl StoreSession for MemorySession {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        self.store.load()
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        self.write(|content| content.journal.push(bytes))
    }

    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()> {
        self.write(|content| {
            content.state = state.unwrap_or_else(|| content.state.clone());
            content.journal = vec![journal];
        })
    }

    fn close(self: Box<Self>) -> StoreCall<'static, ()> {
        Box::pin(ready(Ok(())))
    }
}

impl Drop for MemorySession {
    fn drop(&mut self) {
        self.store.content().holder.take_if(|holder| Some(&*holder) == self.lock.as_ref());
    }
}
