//! The hashes of a lock file: `zh:` of an archive's bytes, and `h1:` of a package's content.

use super::unpack::Budget;
use crate::Stop;
use crate::provider::plugin::FileId;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use zip::ZipArchive;

pub(super) fn hex(digest: &[u8]) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(feature = "download")]
pub(super) fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Hashes what is written to it.
#[derive(Default)]
struct Hasher<D>(D);

impl<D: Digest> Write for Hasher<D> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The digest of all that a reader has, in hexadecimal.
pub(super) fn digest<D: Digest>(reader: impl Read) -> io::Result<String> {
    let mut hasher = Hasher(D::new());
    io::copy(&mut BufReader::with_capacity(256 << 10, reader), &mut hasher)?;
    Ok(hex(&hasher.0.finalize()))
}

/// The `zh:` hash.
pub(super) fn of_archive(mut archive: &File) -> io::Result<String> {
    archive.rewind()?;
    Ok(format!("zh:{}", digest::<Sha256>(archive)?))
}

/// The `h1:` hash that an archive will have once it is unpacked, and the one that counts its folders too.
/// OpenTofu's releases have recorded both.
pub(super) fn of_archive_content(archive: &File, stop: &Stop) -> io::Result<[String; 2]> {
    let mut budget = Budget::for_archive(archive, stop)?;
    let mut archive = ZipArchive::new(BufReader::new(archive))?;
    let mut digests = BTreeMap::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let mut hasher = Hasher(Sha256::new());
        budget.copy(&mut entry, &mut hasher)?;
        digests.insert(entry.name_raw().to_vec(), hex(&hasher.0.finalize()));
    }
    let with_folders = of_listing(&digests);
    digests.retain(|name, _| !name.ends_with(b"/"));
    Ok([of_listing(&digests), with_folders])
}

/// Whether an archive's content has one of these hashes. Nothing is unpacked.
pub(super) fn has_content(
    archive: &File,
    hashes: &BTreeSet<String>,
    stop: &Stop,
) -> io::Result<bool> {
    if !hashes.iter().any(|hash| hash.starts_with("h1:")) {
        return Ok(false);
    }
    Ok(of_archive_content(archive, stop)?.iter().any(|hash| hashes.contains(hash)))
}

/// The `h1:` hash of files with these digests, as Go modules have it.
fn of_listing(digests: &BTreeMap<Vec<u8>, String>) -> String {
    let mut listing = Sha256::new();
    for (name, digest) in digests {
        listing.update([digest.as_bytes(), b"  ", name, b"\n"].concat());
    }
    format!("h1:{}", BASE64_STANDARD.encode(listing.finalize()))
}

/// The files of an unpacked package, by their names within it.
pub(super) struct Files(BTreeMap<Vec<u8>, FileId>);

impl Files {
    pub fn list(dir: &Path) -> io::Result<Self> {
        let mut files = BTreeMap::new();
        let mut unvisited = vec![PathBuf::new()];
        while let Some(folder) = unvisited.pop() {
            for entry in fs::read_dir(dir.join(&folder))? {
                let entry = entry?;
                let name = folder.join(entry.file_name());
                if entry.file_type()?.is_dir() {
                    unvisited.push(name);
                } else if entry.path().is_file() {
                    files.insert(name.as_os_str().as_bytes().to_vec(), FileId::of(&entry.path())?);
                } else {
                    return Err(io::Error::other(format!("{} is not a file", name.display())));
                }
            }
        }
        Ok(Self(files))
    }

    /// Changes whenever the content does, and costs no reading.
    pub fn fingerprint(&self) -> String {
        let mut hasher = Sha256::new();
        for (name, file) in &self.0 {
            let path = file.path.as_os_str().as_bytes();
            hasher.update([name, path, file.stamp.as_bytes(), b""].join(&0));
        }
        hex(&hasher.finalize())
    }

    /// The `h1:` hash.
    pub fn content_hash(&self) -> io::Result<String> {
        let mut digests = BTreeMap::new();
        for (name, file) in &self.0 {
            digests.insert(name.clone(), digest::<Sha256>(File::open(&file.path)?)?);
        }
        Ok(of_listing(&digests))
    }
}
