//! Loading a configuration while finding out which of its modules must be fetched.

use super::fetcher::{Call, Fetched};
use super::staging::Staging;
use crate::config::installed::source::ModuleSource;
use crate::config::installed::{MANIFEST, Manifest, Record};
use crate::config::{Config, LoadOptions, Packages};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::files::{self, FileSystem, Kind};
use crate::install::disk;
use crate::install::lock::LockMode;
use crate::provider::plugin::write_atomically;
use crate::syntax::is_identifier;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What became of a call that this job has fetched for.
enum Outcome {
    /// The record to be, and the module's folder meanwhile.
    Staged(Record, PathBuf),
    Committed,
    Failed(Diagnostic),
}

pub(super) struct Walk {
    root: PathBuf,
    files: FileSystem,
    options: LoadOptions,
    mode: LockMode,
    /// As it is on disk.
    written: Manifest,
    /// As it should be.
    manifest: Manifest,
    outcomes: BTreeMap<String, Outcome>,
    /// What each call that is not local asked for in this round.
    calls: BTreeMap<String, Call>,
    wants: Vec<Call>,
}

impl Walk {
    pub fn new(root: &Path, options: &LoadOptions, mode: LockMode) -> Result<Self, Diagnostic> {
        if options.files.is_some() {
            let detail = "The options name files in memory, and modules are installed in a folder.";
            return Err(Code::InvalidOption.error("Cannot install modules").with_detail(detail));
        }
        let env = options.environment(root);
        let data_dir = root.join(options.data_dir_path());
        // A link on the way to these must not lead the installer to write elsewhere.
        for path in [data_dir.join(MANIFEST), Staging::path(&data_dir.join("modules"))] {
            env.files.check(&path).map_err(|error| error.diagnostic(path.display()))?;
        }
        // A damaged manifest vouches for nothing, so its modules are fetched again.
        let manifest = Manifest::read(&data_dir, &env).unwrap_or_default();
        Ok(Self {
            root: root.to_owned(),
            files: env.files,
            options: options.clone(),
            mode,
            written: manifest.clone(),
            manifest,
            outcomes: BTreeMap::new(),
            calls: BTreeMap::new(),
            wants: Vec::new(),
        })
    }

    pub fn modules_dir(&self) -> PathBuf {
        self.root.join(self.options.data_dir_path()).join("modules")
    }

    /// One round. It fails while there are wants.
    pub fn load(&mut self) -> Result<Config, Diagnostics> {
        self.calls.clear();
        let root = self.root.clone();
        self.options.clone().load_through(&root, self)
    }

    pub fn has_wants(&self) -> bool {
        !self.wants.is_empty()
    }

    pub fn take_wants(&mut self) -> Vec<Call> {
        std::mem::take(&mut self.wants)
    }

    pub fn has_failures(&self) -> bool {
        self.outcomes.values().any(|outcome| matches!(outcome, Outcome::Failed(_)))
    }

    pub fn note_fetched(&mut self, call: Call, fetched: Result<Fetched, Diagnostic>) {
        let outcome = match fetched {
            Ok(Fetched { package, subfolder, version }) => {
                // As the data folder is spelled, since this becomes `path.module`.
                let dir =
                    self.options.data_dir_path().join("modules").join(&call.key).join(&subfolder);
                let dir = files::clean(&dir).to_string_lossy().into_owned();
                let source = call.source.to_string();
                let record = Record { key: call.key.clone(), source, version, dir };
                Outcome::Staged(record, package.join(subfolder))
            }
            Err(error) => Outcome::Failed(error),
        };
        self.outcomes.insert(call.key, outcome);
    }

    /// Moves the staged packages into place. Their old records go first, so that a kill in between leaves
    /// them as not installed, and never as something that they are not.
    pub fn commit(&mut self, staging: &Staging) -> Result<(), Diagnostic> {
        let mut staged = Vec::new();
        for outcome in self.outcomes.values_mut() {
            if let Outcome::Staged(record, _) = std::mem::replace(outcome, Outcome::Committed) {
                staged.push(record);
            }
        }
        let is_replaced = |key: &str| {
            let mut keys = ancestors(key).chain([key]);
            keys.any(|key| staged.binary_search_by(|record| record.key.as_str().cmp(key)).is_ok())
        };
        self.manifest.0.retain(|key, _| !is_replaced(key));
        self.write_manifest()?;
        for record in staged {
            let dir = self.modules_dir().join(&record.key);
            disk::replace(&staging.dir().join(&record.key), &dir)
                .map_err(|error| disk::cannot_write(&dir, &error))?;
            self.record(record);
        }
        self.write_manifest()
    }

    pub fn write_manifest(&mut self) -> Result<(), Diagnostic> {
        if self.manifest == self.written {
            return Ok(());
        }
        let path = self.root.join(self.options.data_dir_path()).join(MANIFEST);
        let file = serde_json::json!({"Modules": Vec::from_iter(self.manifest.0.values())});
        write_atomically(&path, &[file.to_string().as_bytes()])
            .map_err(|error| disk::cannot_write(&path, &error))?;
        self.written = self.manifest.clone();
        Ok(())
    }

    fn record(&mut self, record: Record) {
        let root =
            Record { key: String::new(), source: String::new(), version: None, dir: ".".into() };
        self.manifest.0.entry(String::new()).or_insert(root);
        self.manifest.0.insert(record.key.clone(), record);
    }

    /// The folder of what an earlier run installed, if that may stay.
    fn kept(&self, key: &str, source: &str, constraint: Option<&str>) -> Option<&str> {
        if self.mode == LockMode::Upgrade
            || ancestors(key).any(|key| self.outcomes.contains_key(key))
        {
            return None;
        }
        let dir = self.manifest.folder(key, source, constraint).ok()?;
        let kind = self.files.kind(&self.root.join(dir)).ok()?;
        if kind == Kind::Folder { Some(dir) } else { None }
    }

    fn check_call(&self, call: &Call) -> Result<(), Diagnostic> {
        if !call.key.split('.').all(is_identifier) {
            return Err(Code::InvalidConfig.error("A module with this name cannot be installed"));
        }
        let is_same =
            |caller: &Call| caller.source == call.source && caller.constraint == call.constraint;
        if ancestors(&call.key).filter_map(|key| self.calls.get(key)).any(is_same) {
            let detail = "This module calls itself, directly or through others.";
            return Err(Code::Cycle.error("Recursive module call").with_detail(detail));
        }
        Ok(())
    }
}

impl Packages for Walk {
    fn folder(
        &mut self,
        key: &str,
        source: &str,
        constraint: Option<&str>,
    ) -> Result<String, Diagnostic> {
        let call = Call {
            key: key.to_owned(),
            source: ModuleSource::parse(source)?,
            constraint: constraint.map(str::to_owned),
        };
        self.check_call(&call)?;
        self.calls.insert(key.to_owned(), call.clone());
        match self.outcomes.get(key) {
            Some(Outcome::Staged(_, dir)) => Ok(dir.to_string_lossy().into_owned()),
            Some(Outcome::Committed) => {
                self.manifest.folder(key, source, constraint).map(str::to_owned)
            }
            Some(Outcome::Failed(error)) => Err(error.clone()),
            None => {
                if let Some(dir) = self.kept(key, source, constraint) {
                    return Ok(dir.to_owned());
                }
                self.wants.push(call);
                Err(Code::ModuleNotInstalled.error("Module not installed"))
            }
        }
    }

    /// opgraph finds local modules afresh each time, but OpenTofu needs them listed.
    fn note_local(&mut self, key: &str, source: &str, folder: &str) {
        let cleaned = files::clean(source.replace('\\', "/").as_ref());
        let cleaned = cleaned.to_string_lossy();
        let source =
            if cleaned.starts_with("../") { cleaned.into() } else { format!("./{cleaned}") };
        self.record(Record { key: key.to_owned(), source, version: None, dir: folder.to_owned() });
    }
}

/// The keys of the calls that lead to this one.
fn ancestors(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices('.').map(|(at, _)| &key[..at])
}
