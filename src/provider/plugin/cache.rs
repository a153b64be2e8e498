//! Schemas kept from one process to the next, in memory and on disk.
//!
//! A cache file is the line [`MAGIC`], a line with the program's stamp and path, the CRC-32 of the rest
//! in four big-endian bytes, and a [`Described`] message. Any other content counts as no file.

use super::FileId;
use super::catalog::{Catalog, Described};
use bytes::Bytes;
use dashmap::DashMap;
use prost::Message;
use std::fmt;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

const MAGIC: &str = "opgraph schema cache 1\n";

/// Plugins' schemas, shared in memory by any number of runs. Clones are the same cache.
///
/// It holds one schema for each distinct program, and never a process or a credential.
#[derive(Clone, Default)]
pub struct SchemaCache(Arc<DashMap<Key, Arc<Catalog>>>);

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

    pub(super) fn get(&self, program: &Key) -> Option<Arc<Catalog>> {
        self.0.get(program).map(|catalog| Arc::clone(&catalog))
    }

    pub(super) fn insert(&self, program: Key, catalog: &Arc<Catalog>) {
        self.0.insert(program, Arc::clone(catalog));
    }
}

impl fmt::Debug for SchemaCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchemaCache").field("schemas", &self.0.len()).finish()
    }
}

fn header(program: &FileId) -> Vec<u8> {
    [MAGIC.as_bytes(), program.stamp.as_bytes(), b" ", program.path.as_os_str().as_bytes(), b"\n"]
        .concat()
}

pub(super) fn read(file: &Path, program: &FileId) -> Option<Described> {
    let content = Bytes::from(std::fs::read(file).ok()?);
    let (checksum, body) = content.strip_prefix(header(program).as_slice())?.split_first_chunk()?;
    let intact = crc32fast::hash(body) == u32::from_be_bytes(*checksum);
    intact.then(|| Described::decode(content.slice_ref(body)).ok())?
}

pub(super) fn write(file: &Path, program: &FileId, described: &Described) -> io::Result<()> {
    let body = described.encode_to_vec();
    write_atomically(file, &[&header(program), &crc32fast::hash(&body).to_be_bytes(), &body])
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::addr::ResourceMode;

    #[test]
    fn the_first_format_is_still_read_and_only_for_its_own_program() {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/schema-cache-1.bin");
        let program = FileId { path: "/plugins/example".into(), stamp: "1 2 3 4 5 6".into() };
        let catalog = Catalog::new(&"example".into(), read(&file, &program).unwrap()).unwrap();
        let thing = catalog.schema.get(ResourceMode::Managed, "example_thing").unwrap().unwrap();
        assert_eq!((thing.version, catalog.reusable), (3, true));
        assert!(thing.attributes["secret"].write_only);
        assert_eq!(catalog.identity("example_thing").unwrap().0, 2);
        assert!(read(&file, &FileId { stamp: "1 2 3 4 5 7".into(), ..program }).is_none());
    }
}
