//! What a client hands to a stack.

use crate::protocol::Request;
use crate::storage::archive::{self, Origin};
use crate::storage::{Bundle, Bytes, DocumentName, Settings, Source};
use crate::{Error, Name};
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

const SHORTEST_HEARTBEAT_TIMEOUT: u32 = 3;

/// A configuration to plan and apply, with its variables and options.
///
/// It must have a `backend` block that all workers can reach.
#[derive(Clone)]
pub struct Submission {
    place: Place,
    dir: PathBuf,
    workspace: String,
    variable_files: Vec<PathBuf>,
    variables: Vec<(String, String)>,
    backend_config: Vec<(String, String)>,
    after: Vec<Name>,
    is_auto_approved: bool,
    is_destroy: bool,
    drift_interval: Option<Duration>,
    heartbeat_timeout: Duration,
}

#[derive(Clone)]
enum Place {
    Folder(PathBuf),
    Address(String),
}

impl Submission {
    /// A folder on this machine, which is copied when it is submitted.
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self::new(Place::Folder(path.into()))
    }

    /// An address as a `module` block takes it, such as `git::https://example.com/stacks.git?ref=v2`.
    /// A worker fetches it once.
    pub fn address(address: impl Into<String>) -> Self {
        Self::new(Place::Address(address.into()))
    }

    fn new(place: Place) -> Self {
        Self {
            place,
            dir: PathBuf::new(),
            workspace: "default".into(),
            variable_files: Vec::new(),
            variables: Vec::new(),
            backend_config: Vec::new(),
            after: Vec::new(),
            is_auto_approved: false,
            is_destroy: false,
            drift_interval: None,
            heartbeat_timeout: Duration::from_secs(30),
        }
    }

    /// Where the root module lies within the source, if not at its top. It can then call modules by `../`.
    #[must_use]
    pub fn dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), ..self }
    }

    /// The backend's workspace, if not `default`.
    #[must_use]
    pub fn workspace(self, name: &str) -> Self {
        Self { workspace: name.into(), ..self }
    }

    /// Sets a variable, as `-var` does. It wins over any file.
    #[must_use]
    pub fn variable(mut self, name: &str, text: &str) -> Self {
        self.variables.push((name.into(), text.into()));
        self
    }

    /// Adds a file of variables from this machine, as `-var-file` does.
    #[must_use]
    pub fn variable_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.variable_files.push(path.into());
        self
    }

    /// Overrides a setting of the `backend` block.
    #[must_use]
    pub fn backend_config(mut self, name: &str, text: &str) -> Self {
        self.backend_config.push((name.into(), text.into()));
        self
    }

    /// Waits until the latest submission of another stack is applied.
    #[must_use]
    pub fn after(mut self, stack: Name) -> Self {
        if !self.after.contains(&stack) {
            self.after.push(stack);
        }
        self
    }

    /// Whether to approve every plan of this submission in advance.
    #[must_use]
    pub fn auto_approve(self, is_auto_approved: bool) -> Self {
        Self { is_auto_approved, ..self }
    }

    /// Whether to destroy all of the stack's objects.
    #[must_use]
    pub fn destroy(self, is_destroy: bool) -> Self {
        Self { is_destroy, ..self }
    }

    /// Once it is applied, checks for drift with this pause between two checks.
    #[must_use]
    pub fn check_drift_every(self, interval: Duration) -> Self {
        Self { drift_interval: Some(interval), ..self }
    }

    /// How long a worker may be silent before another takes over; 30 seconds by default.
    #[must_use]
    pub fn heartbeat_timeout(self, heartbeat_timeout: Duration) -> Self {
        Self { heartbeat_timeout, ..self }
    }

    pub(crate) fn request(&self, bundle: DocumentName) -> Result<Request, Error> {
        if self.is_destroy && self.drift_interval.is_some() {
            return Err(Error::Invalid("A destroyed stack cannot be checked for drift.".into()));
        }
        let drift = self.drift_interval.map(|pause| seconds(pause, 1, "The drift interval"));
        Ok(Request {
            bundle,
            after: self.after.clone(),
            is_auto_approved: self.is_auto_approved,
            is_destroy: self.is_destroy,
            drift_seconds: drift.transpose()?,
            heartbeat_seconds: seconds(
                self.heartbeat_timeout,
                SHORTEST_HEARTBEAT_TIMEOUT,
                "The heartbeat timeout",
            )?,
        })
    }

    /// Blocks while it reads the files.
    pub(crate) fn into_bundle(self) -> Result<Bundle, Error> {
        let settings = Settings {
            dir: inner_path(&self.dir)?,
            workspace: self.workspace,
            variable_files: self
                .variable_files
                .iter()
                .map(|path| read(path))
                .collect::<Result<_, _>>()?,
            variables: self.variables,
            backend_config: self.backend_config,
            is_destroy: self.is_destroy,
            needs_fixed_path: false,
        };
        let source = match self.place {
            Place::Address(address) => Source::Address(address),
            Place::Folder(path) => {
                let packed = archive::pack(&path, Origin::Submitted);
                let bytes = packed.map_err(|error| Error::Invalid(error.to_string()))?;
                if !path.join(&settings.dir).is_dir() {
                    return Err(Error::Invalid(format!(
                        "{path:?} has no folder {:?}.",
                        settings.dir
                    )));
                }
                Source::Archive(Bytes(bytes))
            }
        };
        Ok(Bundle { source, settings })
    }
}

/// Leaves out the source and the variables, which may hold secrets.
impl fmt::Debug for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submission").field("workspace", &self.workspace).finish_non_exhaustive()
    }
}

fn seconds(duration: Duration, least: u32, what: &str) -> Result<u32, Error> {
    match u32::try_from(duration.as_secs()) {
        Ok(seconds) if seconds >= least => Ok(seconds),
        Ok(_) => Err(Error::Invalid(format!("{what} must be at least {least} s."))),
        Err(_) => Err(Error::Invalid(format!("{what} is too long."))),
    }
}

fn inner_path(dir: &Path) -> Result<PathBuf, Error> {
    let parts = dir.components().filter(|part| *part != Component::CurDir);
    let path: PathBuf = parts.collect();
    if archive::is_inner(&path) && path.to_str().is_some() {
        return Ok(path);
    }
    Err(Error::Invalid(format!("The folder {dir:?} must be a path in UTF-8 within the source.")))
}

/// The file's name, which says whether it is JSON, and its text.
fn read(path: &Path) -> Result<(String, String), Error> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| Error::Invalid(format!("Cannot read {path:?}: {error}.")))?;
    Ok((path.file_name().unwrap_or_default().to_string_lossy().into_owned(), text))
}

/// What a person found on looking for the object of a pending create.
#[derive(Clone)]
#[non_exhaustive]
pub enum Resolution {
    /// There is none, or it has been deleted. The approved plan goes on, and creates it.
    Absent,
    /// It exists, with this import id. It is imported, and what is left is planned and approved anew.
    Exists(String),
}

/// Leaves out the id, which for some resources is their secret.
impl fmt::Debug for Resolution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Absent => "Absent",
            Self::Exists(_) => "Exists(..)",
        })
    }
}
