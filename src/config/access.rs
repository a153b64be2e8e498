//! Which files a configuration's expressions can reach, and how much they may compute.

use crate::confinement::Confinement;
use crate::eval::Environment;
use crate::files::{FileSystem, Files};
use crate::limits::Limits;
use std::path::{Path, PathBuf};

/// The files that a configuration was loaded from, if they are in memory.
#[derive(Clone, Debug)]
pub(crate) struct InMemory {
    pub files: Files,
    /// The root module's folder among them.
    pub root: PathBuf,
}

impl InMemory {
    /// Where the root module appears to be.
    pub fn base_dir(&self) -> PathBuf {
        FileSystem::mounted(&self.root)
    }
}

/// The terms on which a configuration is loaded or run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    pub limits: Limits,
    pub confinement: Option<Confinement>,
}

impl Access {
    /// With a budget of its own. Files from memory take the place of the disk and of `base_dir`.
    pub fn environment(&self, memory: Option<&InMemory>, base_dir: &Path) -> Environment {
        let (files, base_dir) = match (memory, &self.confinement) {
            (Some(memory), _) => (FileSystem::Memory(memory.files.clone()), memory.base_dir()),
            (None, Some(confinement)) => (confinement.disk(base_dir), base_dir.to_owned()),
            (None, None) => (FileSystem::Disk, base_dir.to_owned()),
        };
        Environment { files, base_dir, limits: self.limits.clone(), ..Environment::default() }
    }
}
