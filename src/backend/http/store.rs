//! The store. The protocol has no conditional write, and a server need not check the lock's id, so before
//! each write a session looks for itself whether the document is still its own.

use super::document::{Document, Stamp};
use super::server::{LockAnswer, Server};
use crate::state::{LockInfo, Store, StoreCall, StoreError, StoreSession, Stored, blocking};
use bytes::Bytes;
use std::sync::Arc;

pub(super) struct HttpStore(pub Arc<Server>);

impl Store for HttpStore {
    fn location(&self) -> String {
        self.0.location()
    }

    fn identity(&self) -> Option<String> {
        Some(self.0.identity())
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        Box::pin(async { HttpSession::new(self.0.clone(), None).load().await })
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        Box::pin(async move {
            if let Some(note) = &lock
                && let LockAnswer::Held(holder) = self.0.lock(note).await?
                // It may be our own request, repeated after its answer was lost.
                && holder.as_ref().is_none_or(|holder| holder.id() != note.id())
            {
                return Err(StoreError::locked(holder));
            }
            Ok(Box::new(HttpSession::new(self.0.clone(), lock)) as Box<dyn StoreSession>)
        })
    }

    /// Asking for the lock is the only way to learn who holds it.
    fn force_unlock<'a>(&'a self, id: &'a str) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let note = blocking(|| LockInfo::new("force-unlock")).await;
            match self.0.lock(&note).await? {
                LockAnswer::Granted => {
                    self.0.unlock(&note).await?;
                    Err(StoreError::failed("it is not locked"))
                }
                LockAnswer::Held(Some(holder)) if holder.id() != id => Err(StoreError::failed(
                    format!("{id:?} is not the lock's id: it is held by {holder}"),
                )),
                LockAnswer::Held(_) => self.0.unlock(&LockInfo { id: id.to_owned(), ..note }).await,
            }
        })
    }

    fn can_lock(&self) -> bool {
        self.0.can_lock()
    }

    fn is_one_document(&self) -> bool {
        true
    }
}

struct HttpSession {
    server: Arc<Server>,
    lock: Option<LockInfo>,
    document: Document,
    /// That of the document as we last read or wrote it, and then of those whose writes got no answer.
    stamps: Vec<Stamp>,
}

impl HttpSession {
    fn new(server: Arc<Server>, lock: Option<LockInfo>) -> Self {
        Self { server, lock, document: Document::default(), stamps: Vec::new() }
    }

    /// Whether the lock has been ours all along. If it was free, it is ours again.
    async fn has_kept_lock(&self) -> Result<bool, StoreError> {
        let Some(note) = &self.lock else { return Ok(false) };
        match self.server.lock(note).await? {
            LockAnswer::Granted => Ok(false),
            LockAnswer::Held(Some(holder)) if holder.id() != note.id() => {
                Err(StoreError::failed("this run's lock was broken"))
            }
            LockAnswer::Held(holder) => Ok(holder.is_some()),
        }
    }

    async fn write(&mut self, document: Document) -> Result<(), StoreError> {
        let text = document.text()?;
        let stamp = stamp_of(text.clone()).await;
        let is_in_doubt = self.stamps.len() > 1;
        let mut is_stored = false;
        if !self.has_kept_lock().await? || is_in_doubt {
            let found = self.server.get().await?;
            is_stored = found == text;
            if !self.stamps.contains(&stamp_of(found).await) {
                return Err(StoreError::failed("another run has taken the state over"));
            }
        }
        self.stamps.push(stamp);
        // Some servers refuse a serial that they already have.
        if !is_stored {
            self.server.put(text, self.lock.as_ref()).await?;
        }
        self.stamps.drain(..self.stamps.len() - 1);
        self.document = document;
        Ok(())
    }
}

async fn stamp_of(text: Bytes) -> Stamp {
    blocking(move || Stamp::of(&text)).await
}

impl StoreSession for HttpSession {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        Box::pin(async move {
            let text = self.server.get().await?;
            self.stamps = vec![stamp_of(text.clone()).await];
            self.document = blocking(move || Document::parse(text)).await;
            Ok(Stored::new(self.document.state.to_vec(), self.document.journal.clone()))
        })
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        let mut document = self.document.clone();
        document.journal.extend_from_slice(&bytes);
        Box::pin(self.write(document))
    }

    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()> {
        let state = state.unwrap_or_else(|| self.document.state.clone());
        Box::pin(self.write(Document { state, journal: journal.into() }))
    }

    fn close(self: Box<Self>) -> StoreCall<'static, ()> {
        Box::pin(async move {
            let Some(note) = &self.lock else { return Ok(()) };
            self.has_kept_lock().await?;
            self.server.unlock(note).await
        })
    }
}
