//! A disk in memory that keeps only the promises that POSIX makes, and fails where it is told to.

use super::FileStore;
use super::disk::{Disk, DiskFile, LockGuard};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

/// Far smaller than a real one, so that small files tear too.
const SECTOR: usize = 64;

/// What happens to one operation. A write that fails is half done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::state) enum Fault {
    /// It fails, and later ones work.
    Once,
    /// It and all later ones fail, as when the disk is full, the process dead or the power off.
    Stop,
}

/// What a restart does to all that was not synced.
#[derive(Clone, Copy, Debug)]
pub(in crate::state) enum Loss {
    /// Only the process died, so it is still there, and still not synced.
    Nothing,
    Everything,
    /// Each sector, length and directory entry survives or not, by this seed.
    #[cfg_attr(
        not(all(feature = "hcl", feature = "sim")),
        allow(dead_code, reason = "only the crash tests tear")
    )]
    Torn(u64),
}

#[derive(Clone, Default)]
pub(in crate::state) struct FakeDisk(Arc<Mutex<Machine>>);

#[derive(Clone, Default)]
struct Machine {
    inodes: Vec<Cached<Vec<u8>, Edit>>,
    dir: Cached<BTreeMap<PathBuf, usize>, Link>,
    is_locked: bool,
    log: Vec<String>,
    fault: Option<(usize, Fault)>,
}

#[derive(Clone)]
enum Edit {
    Write(usize, Vec<u8>),
    Resize(usize),
}

/// Adds a name, removes one, or does both at once.
#[derive(Clone)]
struct Link(Option<(PathBuf, usize)>, Option<PathBuf>);

trait Change<T>: Clone {
    fn apply(&self, target: &mut T);
}

impl Change<Vec<u8>> for Edit {
    fn apply(&self, file: &mut Vec<u8>) {
        match self {
            Self::Write(offset, bytes) => {
                file.resize(file.len().max(offset + bytes.len()), 0);
                file[*offset..][..bytes.len()].copy_from_slice(bytes);
            }
            Self::Resize(length) => file.resize(*length, 0),
        }
    }
}

impl Change<BTreeMap<PathBuf, usize>> for Link {
    fn apply(&self, dir: &mut BTreeMap<PathBuf, usize>) {
        self.1.as_ref().map(|name| dir.remove(name));
        dir.extend(self.0.clone());
    }
}

#[derive(Clone)]
struct Cached<T, C> {
    seen: T,
    durable: T,
    unsynced: Vec<C>,
}

impl<T: Default, C> Default for Cached<T, C> {
    fn default() -> Self {
        Self { seen: T::default(), durable: T::default(), unsynced: Vec::new() }
    }
}

impl<T: Clone, C: Change<T>> Cached<T, C> {
    fn change(&mut self, change: C) {
        change.apply(&mut self.seen);
        self.unsynced.push(change);
    }

    fn flush(&mut self, mut survives: impl FnMut() -> bool) {
        self.unsynced
            .drain(..)
            .filter(|_| survives())
            .for_each(|change| change.apply(&mut self.durable));
    }

    fn lose_power(&mut self, survives: impl FnMut() -> bool) {
        self.flush(survives);
        self.seen = self.durable.clone();
    }
}

impl Machine {
    fn attempt(&mut self, verb: &str, path: &Path) -> io::Result<()> {
        let step = self.log.len();
        self.log.push(format!("{verb} {}", path.display()));
        match self.fault {
            Some((at, fault)) if step == at || (step > at && fault == Fault::Stop) => {
                Err(io::ErrorKind::StorageFull.into())
            }
            _ => Ok(()),
        }
    }
}

impl FakeDisk {
    fn machine(&self) -> MutexGuard<'_, Machine> {
        self.0.lock().unwrap()
    }

    pub fn store(&self) -> FileStore {
        FileStore::on(Arc::new(self.clone()), "state".into())
    }

    /// Counts operations from the last restart.
    pub fn fail(&self, step: usize, fault: Fault) {
        self.machine().fault = Some((step, fault));
    }

    /// Every operation since the last restart that changes or syncs something.
    pub fn log(&self) -> Vec<String> {
        self.machine().log.clone()
    }

    pub fn names(&self) -> Vec<String> {
        self.machine().dir.seen.keys().map(|path| path.display().to_string()).collect()
    }

    /// The disk as the next process finds it. This one is left as it is.
    pub fn restart(&self, loss: Loss) -> Self {
        let mut machine =
            Machine { is_locked: false, log: Vec::new(), fault: None, ..self.machine().clone() };
        let mut rng = match loss {
            Loss::Nothing => return Self(Arc::new(Mutex::new(machine))),
            Loss::Everything => None,
            Loss::Torn(seed) => Some(fastrand::Rng::with_seed(seed)),
        };
        let mut survives = || rng.as_mut().is_some_and(|rng| rng.u8(..4) > 0);
        machine.dir.lose_power(&mut survives);
        machine.inodes.iter_mut().for_each(|inode| inode.lose_power(&mut survives));
        Self(Arc::new(Mutex::new(machine)))
    }
}

impl Disk for FakeDisk {
    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let machine = self.machine();
        Ok(machine.dir.seen.get(path).map(|inode| machine.inodes[*inode].seen.clone()))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let mut machine = self.machine();
        if !machine.dir.seen.contains_key(path) {
            machine.attempt("create", path)?;
            let inode = machine.inodes.len();
            machine.inodes.push(Cached::default());
            machine.dir.change(Link(Some((path.into(), inode)), None));
        }
        Ok(Box::new(FakeFile {
            disk: self.clone(),
            path: path.into(),
            inode: machine.dir.seen[path],
        }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut machine = self.machine();
        machine.attempt("rename", from)?;
        let inode = machine.dir.seen[from];
        machine.dir.change(Link(Some((to.into(), inode)), Some(from.into())));
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<bool> {
        let mut machine = self.machine();
        let exists = machine.dir.seen.contains_key(path);
        if exists {
            machine.attempt("remove", path)?;
            machine.dir.change(Link(None, Some(path.into())));
        }
        Ok(exists)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let mut machine = self.machine();
        machine.attempt("sync", dir).map(|()| machine.dir.flush(|| true))
    }

    fn try_lock(&self, _: &Path) -> io::Result<Option<LockGuard>> {
        let was_locked = std::mem::replace(&mut self.machine().is_locked, true);
        Ok((!was_locked).then(|| Box::new(FakeLock(self.clone())) as LockGuard))
    }
}

struct FakeLock(FakeDisk);

impl Drop for FakeLock {
    fn drop(&mut self) {
        self.0.machine().is_locked = false;
    }
}

struct FakeFile {
    disk: FakeDisk,
    path: PathBuf,
    inode: usize,
}

impl DiskFile for FakeFile {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut machine = self.disk.machine();
        let is_first_fault = machine.fault.is_some_and(|(at, _)| at == machine.log.len());
        let outcome = machine.attempt("write", &self.path);
        let done = if outcome.is_ok() {
            bytes.len()
        } else {
            usize::from(is_first_fault) * bytes.len() / 2
        };
        for (index, sector) in bytes[..done].chunks(SECTOR).enumerate() {
            machine.inodes[self.inode]
                .change(Edit::Write(offset as usize + index * SECTOR, sector.into()));
        }
        outcome
    }

    fn set_len(&self, length: u64) -> io::Result<()> {
        let mut machine = self.disk.machine();
        machine.attempt("resize", &self.path)?;
        machine.inodes[self.inode].change(Edit::Resize(length as usize));
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let mut machine = self.disk.machine();
        let outcome = machine.attempt("sync", &self.path);
        // Linux forgets that pages were dirty when it fails to write them, so syncing again proves nothing.
        if outcome.is_ok() || machine.fault.is_some_and(|(_, fault)| fault == Fault::Once) {
            machine.inodes[self.inode].flush(|| outcome.is_ok());
        }
        outcome
    }
}
