//! A provider's package: its files, its hashes, and putting it in place.

use crate::provider::plugin::FileId;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use zip::ZipArchive;

/// The most that an archive may unpack to.
const MAX_UNPACKED: u64 = 16 << 30;

#[derive(Clone, Debug)]
pub(super) enum Package {
    Folder(PathBuf),
    Archive(PathBuf),
}

impl Package {
    pub fn path(&self) -> &Path {
        let (Self::Folder(path) | Self::Archive(path)) = self;
        path
    }
}

fn hex(digest: &[u8]) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn sha256(mut file: impl Read) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 256 << 10]);
    loop {
        match file.read(&mut buffer) {
            Ok(0) => return Ok(hex(&hasher.finalize())),
            Ok(length) => hasher.update(&buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// The `zh:` hash: that of the archive's own bytes.
pub(super) fn archive_hash(archive: &Path) -> io::Result<String> {
    Ok(format!("zh:{}", sha256(File::open(archive)?)?))
}

/// The files of an unpacked package, by their names within it.
pub(super) struct Files(BTreeMap<Vec<u8>, FileId>);

impl Files {
    pub fn list(dir: &Path) -> io::Result<Self> {
        let (mut files, mut unvisited) = (BTreeMap::new(), vec![PathBuf::new()]);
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
            hasher.update(
                [name, file.path.as_os_str().as_bytes(), file.stamp.as_bytes(), b""].join(&0),
            );
        }
        hex(&hasher.finalize())
    }

    /// The `h1:` hash: that of a sorted listing of the files' hashes, as Go modules have it.
    pub fn content_hash(&self) -> io::Result<String> {
        let mut listing = Sha256::new();
        for (name, file) in &self.0 {
            listing
                .update([sha256(File::open(&file.path)?)?.as_bytes(), b"  ", name, b"\n"].concat());
        }
        Ok(format!("h1:{}", BASE64_STANDARD.encode(listing.finalize())))
    }
}

/// The provider's program in an unpacked package.
pub(super) fn program(dir: &Path, provider: &str) -> io::Result<PathBuf> {
    let wanted = format!("terraform-provider-{provider}");
    let is_program = |path: &PathBuf| {
        let rest = path.file_name().and_then(|name| name.to_str()?.strip_prefix(&wanted));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.'])) && path.is_file()
    };
    let found = fs::read_dir(dir)?.flatten().map(|entry| entry.path()).filter(is_program).min();
    found.ok_or_else(|| io::Error::other(format!("it holds no program named {wanted}")))
}

/// Unpacks into an empty folder. Only plain files and folders are made, so nothing can land outside it.
pub(super) fn unpack(archive: &Path, into: &Path) -> io::Result<()> {
    fs::set_permissions(into, PermissionsExt::from_mode(0o755))?;
    let mut archive = ZipArchive::new(BufReader::new(File::open(archive)?))?;
    let mut room = MAX_UNPACKED;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = entry
            .enclosed_name()
            .ok_or_else(|| io::Error::other("a file's name leads out of the package"))?;
        let path = into.join(name);
        if entry.is_dir() {
            fs::create_dir_all(path)?;
            continue;
        }
        path.parent().map(fs::create_dir_all).transpose()?;
        let mode = entry.unix_mode().map_or(0o755, |mode| mode & 0o755 | 0o400);
        let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
        room -= io::copy(&mut (&mut entry).take(room), &mut file)?;
        if room == 0 {
            return Err(io::Error::other(format!("it unpacks to more than {MAX_UNPACKED} bytes")));
        }
    }
    Ok(())
}

/// Removes a folder, or a link without following it.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
