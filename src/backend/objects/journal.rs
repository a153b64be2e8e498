//! A journal in a bucket.
//!
//! One object, the head, holds a line of JSON and then the latest batches. Each append replaces it, on
//! condition that nobody else has. Older batches move to objects of their own, which the head lists. A new
//! lock holder rewrites the head, and so shuts out the last one. The head is never deleted while its
//! workspace lives, because not every server can do that on condition.

use super::{Bucket, Object, Put, Role, Version};
use crate::state::StoreError;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const VERSION: u32 = 1;
/// Every append sends the head again, so it stays small.
const LARGEST_HEAD: usize = 32 << 10;
/// How often a head is read that changes before it can be used.
const READS: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Header {
    version: u32,
    /// With `write`, makes each head's content, and so its ETag, unlike any before it.
    writer: String,
    write: u64,
    batches: Vec<String>,
    /// Whether its writer keeps the state's digest up to date. The first release did not.
    #[serde(default)]
    keeps_digest: bool,
}

#[derive(Default)]
struct Head {
    header: Header,
    latest: Bytes,
    /// `None` if there is no head yet.
    version: Option<Version>,
}

/// One session's view of the journal.
pub(super) struct Journal {
    bucket: Arc<dyn Bucket>,
    key: String,
    writer: String,
    /// Whether this session keeps the state's digest up to date.
    pub keeps_digest: bool,
    /// As this session last read or wrote it.
    head: Head,
    /// Whether the head, before this session touched it, came from a writer that kept no digest.
    had_careless_writer: bool,
}

impl Journal {
    pub fn new(bucket: Arc<dyn Bucket>, key: String) -> Self {
        Self {
            bucket,
            key,
            writer: uuid::Uuid::new_v4().to_string(),
            keeps_digest: false,
            head: Head::default(),
            had_careless_writer: false,
        }
    }

    /// Whether opgraph may have changed the state and not its digest.
    pub fn may_have_outdated_digest(&self) -> bool {
        self.had_careless_writer
    }

    fn parse(&self, found: Option<Object>) -> Result<Head, StoreError> {
        let Some(Object { bytes, version }) = found else { return Ok(Head::default()) };
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        match parts.next().map(serde_json::from_slice::<Header>) {
            Some(Ok(header)) if header.version == VERSION => {
                let latest = bytes.slice_ref(parts.next().unwrap_or_default());
                Ok(Head { header, latest, version: Some(version) })
            }
            _ => Err(StoreError::failed(format!(
                "{} is damaged, or is not a journal of format version {VERSION}",
                self.bucket.url(&self.key)
            ))),
        }
    }

    async fn fetch(&mut self) -> Result<(), StoreError> {
        self.head = self.parse(self.bucket.read(&self.key, Role::Journal).await?)?;
        self.had_careless_writer |= self.head.version.is_some() && !self.head.header.keeps_digest;
        Ok(())
    }

    /// Makes sure that no earlier session can add to the journal.
    pub async fn claim(&mut self) -> Result<(), StoreError> {
        for _ in 0..READS {
            self.fetch().await?;
            if self.head.version.is_none() || self.rewrite().await? {
                return Ok(());
            }
        }
        Err(self.keeps_changing())
    }

    pub async fn load(&mut self) -> Result<Vec<u8>, StoreError> {
        for _ in 0..READS {
            // Once the head is ours, a newer one must fail our next write.
            if self.head.header.writer != self.writer {
                self.fetch().await?;
            }
            if let Some(journal) = self.gather().await? {
                return Ok(journal);
            }
        }
        Err(self.keeps_changing())
    }

    fn keeps_changing(&self) -> StoreError {
        let url = self.bucket.url(&self.key);
        StoreError::unavailable(format!("{url} keeps changing, or lists a batch that is missing"))
    }

    /// `None` if a batch is gone, as it is after a checkpoint.
    async fn gather(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let mut journal = Vec::new();
        for name in &self.head.header.batches {
            let Some(batch) = self.bucket.read(&self.batch_key(name), Role::Journal).await? else {
                return Ok(None);
            };
            journal.extend_from_slice(&batch.bytes);
        }
        journal.extend_from_slice(&self.head.latest);
        Ok(Some(journal))
    }

    fn batch_key(&self, name: &str) -> String {
        format!("{}.d/{name}", self.key)
    }

    /// Before a session's first write: makes the head exist and be ours, and sees that the server heeds
    /// conditions. Whatever would stop the journal from being kept then shows before anything has changed.
    pub async fn prepare(&mut self) -> Result<(), StoreError> {
        if self.head.header.writer != self.writer && !self.rewrite().await? {
            return Err(taken_over());
        }
        let bytes = encode(&self.head.header, &self.head.latest)?;
        let impossible = self.bucket.impossible_version();
        let put =
            Put { key: &self.key, role: Role::Journal, bytes: &bytes, expected: Some(&impossible) };
        self.bucket.check_refuses(put).await
    }

    pub async fn append(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        let mut batches = self.head.header.batches.clone();
        let mut latest = Bytes::from([&self.head.latest, bytes].concat());
        if latest.len() > LARGEST_HEAD {
            let name = uuid::Uuid::new_v4().to_string();
            let key = self.batch_key(&name);
            let put = Put { key: &key, role: Role::Journal, bytes: &latest, expected: None };
            self.bucket.write(put).await?.map_err(|_| taken_over())?;
            batches.push(name);
            latest = Bytes::new();
        }
        if self.commit(batches, latest).await? { Ok(()) } else { Err(taken_over()) }
    }

    pub async fn replace(&mut self, journal: Bytes) -> Result<(), StoreError> {
        let old = self.head.header.batches.clone();
        if !self.commit(Vec::new(), journal).await? {
            return Err(taken_over());
        }
        for name in old {
            // One that stays is litter, which nothing lists.
            _ = self.bucket.remove(&self.batch_key(&name), None).await;
        }
        Ok(())
    }

    /// Commits the head as it is, in our name.
    async fn rewrite(&mut self) -> Result<bool, StoreError> {
        self.commit(self.head.header.batches.clone(), self.head.latest.clone()).await
    }

    /// False if another session has written the head since we last did.
    async fn commit(&mut self, batches: Vec<String>, latest: Bytes) -> Result<bool, StoreError> {
        let header = Header {
            version: VERSION,
            writer: self.writer.clone(),
            write: self.head.header.write.wrapping_add(1),
            batches,
            keeps_digest: self.keeps_digest,
        };
        let bytes = encode(&header, &latest)?;
        let expected = self.head.version.as_ref();
        let put = Put { key: &self.key, role: Role::Journal, bytes: &bytes, expected };
        let version = match self.bucket.write(put).await? {
            Ok(version) => version,
            Err(found) => {
                // An earlier write of ours may have landed although its answer never came.
                let found = self.parse(found)?;
                if found.header.writer != self.writer {
                    return Ok(false);
                }
                let again = Put { expected: found.version.as_ref(), ..put };
                let Ok(version) = self.bucket.write(again).await? else { return Ok(false) };
                version
            }
        };
        self.head = Head { header, latest, version: Some(version) };
        Ok(true)
    }

    /// Deletes the head and every batch.
    pub async fn delete(&self) -> Result<(), StoreError> {
        self.bucket.remove(&self.key, None).await?;
        for key in self.bucket.keys(&self.batch_key("")).await? {
            self.bucket.remove(&key, None).await?;
        }
        Ok(())
    }
}

fn encode(header: &Header, latest: &[u8]) -> Result<Bytes, StoreError> {
    let line = serde_json::to_vec(header).map_err(StoreError::failed)?;
    Ok([&line[..], b"\n", latest].concat().into())
}

pub(super) fn taken_over() -> StoreError {
    StoreError::failed("another run has taken the state over")
}
