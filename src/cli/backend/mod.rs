//! Which backend a command uses. A backend other than the one that `init` set up is an error, since its
//! state would not know the objects that exist.

pub mod encryption;
mod migrate;
mod record;
mod tofu;

use crate::args::Init;
use crate::failure::{Failure, Result};
use crate::flags::VariableFlags;
use crate::project::Project;
use opgraph::config::{LoadOptions, Variables};
use opgraph::diag::Diagnostic;
use opgraph::state::{Backend, BackendBlock, Backends, Encryption};
use opgraph::{Config, Value};
use record::{Record, Settings};
use std::env::vars_os;

pub const LOCAL: &str = "local";

/// The command acts as the machine that it runs on where it has no other credentials, as OpenTofu does.
pub fn backends() -> Backends {
    Backends::new().allow_instance_identity()
}

/// A configuration's backend block, if it has one, and what that sets.
pub struct Block {
    written: Option<BackendBlock>,
    settings: Settings,
    encryption: Encryption,
}

impl Block {
    pub fn of(project: &Project<'_>, config: &Config, variables: &Variables) -> Result<Self> {
        let encryption = encryption::of(project, config, variables)?;
        Self::new(project, BackendBlock::of(config), Some(variables), encryption)
    }

    /// Reads no more of the folder than it must, so that the state can be reached while the rest is broken.
    pub fn load(project: &Project<'_>, flags: &VariableFlags) -> Result<Self> {
        let written = BackendBlock::load(&project.dir, &LoadOptions::new())?;
        Self::new(project, written, None, encryption::load(project, flags)?).or_else(|_| {
            let variables = project.variables(flags)?;
            Self::of(project, project.config(&project.load_options(&variables))?, &variables)
        })
    }

    fn new(
        project: &Project<'_>,
        written: Option<BackendBlock>,
        variables: Option<&Variables>,
        encryption: Encryption,
    ) -> Result<Self> {
        let settings = match &written {
            Some(block) => from_value(&block.settings(variables, &project.dir)?)?,
            None => Settings::new(),
        };
        Ok(Self { written, settings, encryption })
    }

    fn kind(&self) -> Option<&str> {
        self.written.as_ref().map(BackendBlock::kind)
    }

    /// The backend, with what `init` added to the block.
    pub fn backend(&self, project: &Project<'_>) -> Result<Backend> {
        let found = self.find_initialized(project)?;
        if found.has_changed() {
            let detail = "It is not what it was at the last init. Run `opgraph init`.";
            return Err(Failure::new("The backend configuration has changed", detail));
        }
        Ok(found.backend)
    }

    /// The backend that `init` last set up, even if the block has changed since, so that its state can be moved.
    pub fn last_initialized(&self, project: &Project<'_>) -> Result<Backend> {
        let found = self.find_initialized(project)?;
        let Some(earlier) = found.earlier.as_ref().filter(|_| found.has_changed()) else {
            return Ok(found.backend);
        };
        let detail = format!(
            "This is the state in the {:?} backend that the last init set up.",
            earlier.kind
        );
        project.ui.diagnostics(&[
            Diagnostic::warning("The backend configuration has changed").with_detail(detail)
        ]);
        self.open(project, earlier)
    }

    /// Sets the backend up for later commands, unless that would leave a state behind.
    pub async fn initialize(&self, project: &Project<'_>, args: &Init) -> Result<Backend> {
        let arguments = &args.backend_config;
        let reconfigure = args.reconfigure;
        let has_block = self.written.is_some();
        if !has_block && !arguments.is_empty() {
            let detail = "The configuration has no backend block for it to add to.";
            project.ui.diagnostics(&[
                Diagnostic::warning("-backend-config is ignored").with_detail(detail)
            ]);
        }
        let mut given = None;
        if has_block && !arguments.is_empty() {
            given = Some(overrides(project, arguments)?);
        }
        let earlier =
            if reconfigure { None } else { Record::load(&project.data_dir, &self.settings)? };
        let found = self.find(project, earlier, given)?;
        // An unreachable backend is better found out now than remembered.
        found.backend.workspaces().await?;
        if !reconfigure && found.has_changed() {
            let old = self.open(project, found.earlier.as_ref().unwrap_or(&Record::local()));
            migrate::carry_over(project, old, &found.backend, args).await?;
        }
        if has_block || found.has_changed() || (reconfigure && project.data_dir.exists()) {
            found.now.save(&project.data_dir)?;
        }
        Ok(found.backend)
    }

    fn find_initialized(&self, project: &Project<'_>) -> Result<Found> {
        let earlier = Record::load(&project.data_dir, &self.settings)?;
        match self.kind() {
            Some(kind) if earlier.is_none() => {
                let missing = Failure::new(
                    format!("The {kind:?} backend is not initialized"),
                    "Run `opgraph init`.",
                );
                // What is wrong with the block, such as an unknown type, is worth knowing first.
                Err(self.find(project, None, None).err().unwrap_or_default().and(missing))
            }
            _ => self.find(project, earlier, None),
        }
    }

    /// Without `given`, the overrides are those that were remembered.
    fn find(
        &self,
        project: &Project<'_>,
        earlier: Option<Record>,
        given: Option<Settings>,
    ) -> Result<Found> {
        let kind = self.kind();
        let remembered = || {
            Some(earlier.as_ref().filter(|earlier| Some(&*earlier.kind) == kind)?.overrides.clone())
        };
        let overrides = given.or_else(remembered).unwrap_or_default();
        let all = self.settings.clone().into_iter().chain(overrides.clone()).collect();
        let backend = match &self.written {
            Some(block) => backends()
                .open_block(block, &to_value(&all), &project.dir, vars_os())?
                .with_encryption(self.encryption.clone()),
            None => self.open(project, &Record::local())?,
        };
        Ok(Found { backend, now: Record::new(kind.unwrap_or(LOCAL), all, overrides), earlier })
    }

    fn open(&self, project: &Project<'_>, record: &Record) -> Result<Backend> {
        let backend =
            backends().open(&record.kind, &to_value(&record.settings), &project.dir, vars_os())?;
        Ok(backend.with_encryption(self.encryption.clone()))
    }
}

/// The backend of a saved plan's own configuration, whatever the files say by now.
pub fn of_saved_plan(
    project: &Project<'_>,
    config: &Config,
    flags: &VariableFlags,
) -> Result<Backend> {
    let encryption = encryption::of(project, config, &project.variables(flags)?)?;
    let written = BackendBlock::of(config);
    let block = match Block::new(project, written.clone(), None, encryption.clone()) {
        Ok(block) => block,
        // If the block refers to variables, the plan was made with the values that `init` had.
        Err(failure) => match Record::load(&project.data_dir, &Settings::new())? {
            Some(earlier) if Some(&*earlier.kind) == written.as_ref().map(BackendBlock::kind) => {
                Block { written, settings: earlier.settings, encryption }
            }
            _ => return Err(failure),
        },
    };
    Ok(block.find_initialized(project)?.backend)
}

/// The backend as it is configured now, and as it was at the last `init` by either tool.
struct Found {
    backend: Backend,
    now: Record,
    earlier: Option<Record>,
}

impl Found {
    fn has_changed(&self) -> bool {
        !self.now.is_same_backend(self.earlier.as_ref().unwrap_or(&Record::local()))
    }
}

/// The `-backend-config` flags, of which the later wins.
fn overrides(project: &Project<'_>, arguments: &[String]) -> Result<Settings> {
    let mut settings = Settings::new();
    for argument in arguments.iter().filter(|argument| !argument.is_empty()) {
        match argument.split_once('=') {
            Some((name, value)) => drop(settings.insert(name.trim().to_owned(), value.into())),
            None => {
                settings.extend(from_value(&BackendBlock::read_overrides(project.path(argument))?)?)
            }
        }
    }
    Ok(settings)
}

fn from_value(settings: &Value) -> Result<Settings> {
    match settings.to_json() {
        Ok(serde_json::Value::Object(settings)) => Ok(settings),
        _ => Err(Failure::new("Invalid backend settings", "Every value must be known.")),
    }
}

fn to_value(settings: &Settings) -> Value {
    serde_json::Value::Object(settings.clone()).into()
}
