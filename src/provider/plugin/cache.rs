//! Schemas kept from one process to the next, in memory and on disk.
//!
//! A cache file is the line [`MAGIC`], a line with the program's stamp and path, the CRC-32 of the rest
//! in four big-endian bytes, and a [`Described`] message. Any other content counts as no file.

use super::FileId;
use super::described::{Described, PluginSchemas};
use bytes::Bytes;
use dashmap::DashMap;
use prost::Message;
use std::fmt;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

const MAGIC: &str = "opgraph schema cache 2\n";
/// That format names no environment, so a run asks once more and replaces it.
const FIRST_MAGIC: &str = "opgraph schema cache 1\n";

/// Plugins' schemas, shared in memory by any number of runs. Clones are the same cache.
///
/// It holds one schema for each distinct program, and never a process or a credential.
#[derive(Clone, Default)]
pub struct SchemaCache(Arc<DashMap<Key, Arc<PluginSchemas>>>);

/// What tells one program from another.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// The hash of its package, which copies in different folders have in common.
    Package(String),
    File(FileId),
}

impl SchemaCache {
    /// An empty cache.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn get(&self, program: &Key) -> Option<Arc<PluginSchemas>> {
        self.0.get(program).map(|schemas| Arc::clone(&schemas))
    }

    pub(super) fn insert(&self, program: Key, schemas: &Arc<PluginSchemas>) {
        self.0.insert(program, Arc::clone(schemas));
    }
}

impl fmt::Debug for SchemaCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchemaCache").field("schemas", &self.0.len()).finish()
    }
}

fn program_line(program: &FileId) -> Vec<u8> {
    [program.stamp.as_bytes(), b" ", program.path.as_os_str().as_bytes(), b"\n"].concat()
}

pub(super) fn read(file: &Path, program: &FileId) -> Option<Described> {
    let content = Bytes::from(std::fs::read(file).ok()?);
    let rest =
        [MAGIC, FIRST_MAGIC].iter().find_map(|magic| content.strip_prefix(magic.as_bytes()))?;
    let (checksum, body) =
        rest.strip_prefix(program_line(program).as_slice())?.split_first_chunk()?;
    if crc32fast::hash(body) != u32::from_be_bytes(*checksum) {
        return None;
    }
    Described::decode(content.slice_ref(body)).ok()
}

pub(super) fn write(file: &Path, program: &FileId, described: &Described) -> io::Result<()> {
    let body = described.encode_to_vec();
    let checksum = crc32fast::hash(&body).to_be_bytes();
    write_atomically(file, &[MAGIC.as_bytes(), &program_line(program), &checksum, &body])
}

/// Replaces a file, making its folder if need be, so that readers see the old content or the new.
pub(crate) fn write_atomically(file: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let dir = file.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(dir)?;
    let mut new =
        tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o644)).tempfile_in(dir)?;
    parts.iter().try_for_each(|part| new.write_all(part))?;
    new.persist(file)?;
    Ok(())
}
