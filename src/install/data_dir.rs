//! The providers in a data folder, and what is remembered of their hashes.

use super::hash::Files;
use super::lock::Locked;
use super::mirror;
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic};
use crate::provider::plugin::write_atomically;
use crate::version::Version;
use dashmap::DashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

/// The first line of a file that remembers a package's hash. Its fingerprint, its hash and the
/// CRC-32 of that hash follow, a line each.
const HASH_MAGIC: &str = "opgraph package hash 1";

/// Usually `.terraform`. Clones share the hashes that any of them has found.
#[derive(Clone, Debug)]
pub(super) struct DataDir {
    pub path: PathBuf,
    /// The fingerprint and the hash of each provider's package that was last hashed.
    hashes: Arc<DashMap<ProviderSource, (String, String)>>,
}

impl DataDir {
    pub fn new(path: PathBuf) -> Self {
        Self { path, hashes: Arc::default() }
    }

    pub fn package_dir(&self, source: &ProviderSource, version: &Version) -> PathBuf {
        mirror::package_dir(&self.path.join("providers"), source, version)
    }

    /// Where opgraph keeps what it has worked out about a provider.
    pub fn own_dir(&self, source: &ProviderSource) -> PathBuf {
        mirror::provider_dir(&self.path.join("opgraph"), source)
    }

    /// Whether the package that an entry of the lock file vouches for is installed.
    pub fn holds(&self, source: &ProviderSource, locked: &Locked) -> bool {
        let dir = self.package_dir(source, &locked.version);
        locked.is_checkable()
            && self.content_hash(source, &dir).is_ok_and(|hash| locked.hashes.contains(&hash))
    }

    /// A package's `h1:` hash. Programs reach a gigabyte, so it is worked out only when the files have changed.
    pub fn content_hash(&self, source: &ProviderSource, dir: &Path) -> io::Result<String> {
        let files = Files::list(dir)?;
        let fingerprint = files.fingerprint();
        if let Some(hash) = self.recall_hash(source, &fingerprint) {
            return Ok(hash);
        }
        let hash = files.content_hash()?;
        self.remember_hash(source, fingerprint, &hash);
        Ok(hash)
    }

    fn recall_hash(&self, source: &ProviderSource, fingerprint: &str) -> Option<String> {
        if let Some(known) = self.hashes.get(source)
            && known.0 == fingerprint
        {
            return Some(known.1.clone());
        }
        parse_hash(&fs::read_to_string(self.own_dir(source).join("hash")).ok()?, fingerprint)
    }

    pub fn remember_hash(&self, source: &ProviderSource, fingerprint: String, hash: &str) {
        let text = hash_text(&fingerprint, hash);
        let file = self.own_dir(source).join("hash");
        if let Err(error) = write_atomically(&file, &[text.as_bytes()]) {
            tracing::debug!(provider = %source, %error, "the package's hash could not be cached");
        }
        self.hashes.insert(source.clone(), (fingerprint, hash.to_owned()));
    }
}

fn hash_text(fingerprint: &str, hash: &str) -> String {
    format!("{HASH_MAGIC}\n{fingerprint}\n{hash}\n{:08x}\n", crc32fast::hash(hash.as_bytes()))
}

pub(super) fn parse_hash(text: &str, fingerprint: &str) -> Option<String> {
    let hash = text.lines().nth(2)?;
    if text == hash_text(fingerprint, hash) { Some(hash.to_owned()) } else { None }
}

/// The provider's program in an unpacked package.
pub(super) fn program(dir: &Path, source: &ProviderSource) -> io::Result<PathBuf> {
    let wanted = format!("terraform-provider-{}", source.name());
    let is_program = |path: &PathBuf| {
        let rest = path.file_name().and_then(|name| name.to_str()?.strip_prefix(&wanted));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.'])) && path.is_file()
    };
    let found = fs::read_dir(dir)?.flatten().map(|entry| entry.path()).filter(is_program).min();
    found.ok_or_else(|| io::Error::other(format!("it holds no program named {wanted}")))
}

/// `package` is where it lies or came from.
pub(super) fn unusable(source: &ProviderSource, package: &str, error: &io::Error) -> Diagnostic {
    let is_hostile = error.kind() == io::ErrorKind::InvalidData;
    let code = if is_hostile { Code::Verification } else { Code::Io };
    code.error(format!("Cannot use the package of the provider {source}"))
        .with_detail(format!("{package}: {error}."))
}
