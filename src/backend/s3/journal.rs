//! A journal in a bucket.
//!
//! One object, the head, holds a line of JSON and then the latest batches. Each append replaces it, on
//! condition that nobody else has. Older batches move to objects of their own, which the head lists. A new
//! lock holder rewrites the head, and so shuts out the last one. The head is never deleted while its
//! workspace lives, because that cannot be done on condition.

use super::bucket::{Bucket, ETag};
use crate::state::StoreError;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// Every append sends the head again, so it stays small.
const LARGEST_HEAD: usize = 32 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Header {
    version: u32,
    /// With `write`, makes each head's content, and so its ETag, unlike any before it.
    writer: String,
    write: u64,
    batches: Vec<String>,
}

/// The head as one session last read or wrote it.
pub(super) struct Head {
    key: String,
    writer: String,
    header: Header,
    latest: Vec<u8>,
    tag: Option<ETag>,
}

impl Head {
    pub fn new(state_key: &str) -> Self {
        let writer = uuid::Uuid::new_v4().to_string();
        Self {
            key: format!("{state_key}.journal"),
            writer,
            header: Header::default(),
            latest: Vec::new(),
            tag: None,
        }
    }

    pub fn exists(&self) -> bool {
        self.tag.is_some()
    }

    async fn fetch(&self, bucket: &Bucket) -> Result<(Header, Vec<u8>, Option<ETag>), StoreError> {
        let Some((bytes, tag)) = bucket.get(&self.key).await? else {
            return Ok(Default::default());
        };
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        let header = parts.next().and_then(|line| serde_json::from_slice::<Header>(line).ok());
        let header = header.filter(|header| header.version == VERSION).ok_or_else(|| {
            StoreError::failed(format!(
                "{} is damaged, or is not a journal of format version {VERSION}",
                self.key
            ))
        })?;
        Ok((header, parts.next().unwrap_or_default().to_vec(), Some(tag)))
    }

    /// Reads the whole journal. With `claim`, first makes sure that no earlier session can add to it.
    pub async fn load(&mut self, bucket: &Bucket, claim: bool) -> Result<Vec<u8>, StoreError> {
        for _ in 0..8 {
            (self.header, self.latest, self.tag) = self.fetch(bucket).await?;
            let (batches, latest) = (self.header.batches.clone(), self.latest.clone());
            if claim && self.exists() && !self.commit(bucket, batches, latest).await? {
                continue;
            }
            if let Some(journal) = self.gather(bucket).await? {
                return Ok(journal);
            }
        }
        Err(StoreError::unavailable(format!(
            "{} keeps changing, or lists a batch that is missing",
            self.key
        )))
    }

    /// `None` if a batch is gone, as it is after a checkpoint.
    async fn gather(&self, bucket: &Bucket) -> Result<Option<Vec<u8>>, StoreError> {
        let mut journal = Vec::new();
        for name in &self.header.batches {
            let Some((bytes, _)) = bucket.get(&self.batch_key(name)).await? else {
                return Ok(None);
            };
            journal.extend(bytes);
        }
        journal.extend(&self.latest);
        Ok(Some(journal))
    }

    fn batch_key(&self, name: &str) -> String {
        format!("{}.d/{name}", self.key)
    }

    pub async fn append(&mut self, bucket: &Bucket, bytes: &[u8]) -> Result<(), StoreError> {
        let (mut batches, mut latest) =
            (self.header.batches.clone(), [&self.latest, bytes].concat());
        if latest.len() > LARGEST_HEAD {
            let name = uuid::Uuid::new_v4().to_string();
            // Under a new name, only a repeat of this very request can be refused.
            bucket.put_if(&self.batch_key(&name), &std::mem::take(&mut latest), None).await?;
            batches.push(name);
        }
        self.commit(bucket, batches, latest).await?.then_some(()).ok_or_else(taken_over)
    }

    pub async fn replace(&mut self, bucket: &Bucket, journal: &[u8]) -> Result<(), StoreError> {
        let old = self.header.batches.clone();
        if !(old.is_empty() && self.latest.is_empty() && journal.is_empty() && !self.exists()) {
            self.commit(bucket, Vec::new(), journal.to_vec())
                .await?
                .then_some(())
                .ok_or_else(taken_over)?;
        }
        for name in old {
            // One that stays is litter, which nothing lists.
            _ = bucket.delete(&self.batch_key(&name)).await;
        }
        Ok(())
    }

    /// False if another session has written the head since we last did.
    async fn commit(
        &mut self,
        bucket: &Bucket,
        batches: Vec<String>,
        latest: Vec<u8>,
    ) -> Result<bool, StoreError> {
        let write = self.header.write.wrapping_add(1);
        let header = Header { version: VERSION, writer: self.writer.clone(), write, batches };
        let bytes = [&serde_json::to_vec(&header).map_err(StoreError::failed)?[..], b"\n", &latest]
            .concat();
        let mut tag = bucket.put_if(&self.key, &bytes, self.tag.as_ref()).await?;
        if tag.is_none() {
            // A write of ours may have landed although its answer never came.
            let (found, _, found_tag) = self.fetch(bucket).await?;
            if found.writer == self.writer {
                tag = bucket.put_if(&self.key, &bytes, found_tag.as_ref()).await?;
            }
        }
        let is_written = tag.is_some();
        if is_written {
            (self.header, self.latest, self.tag) = (header, latest, tag);
        }
        Ok(is_written)
    }
}

pub(super) fn taken_over() -> StoreError {
    StoreError::failed("another run has taken the state over")
}

pub(super) async fn delete(bucket: &Bucket, state_key: &str) -> Result<(), StoreError> {
    let head = Head::new(state_key);
    bucket.delete(&head.key).await?;
    for key in bucket.list(head.batch_key("").trim_end_matches('/')).await? {
        bucket.delete(&key).await?;
    }
    Ok(())
}
