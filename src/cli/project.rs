//! The folder that a command works in, and what can be found there.

use crate::backend;
use crate::failure::{Failure, Result};
use crate::flags::{CallFlags, Setting, StateFlags, VariableFlags};
use crate::signals::Signals;
use crate::ui::Ui;
use crate::ui::prompt::{self, Echo};
use crate::{environment, files};
use opgraph::addr::ProviderSource;
use opgraph::config::{DeclaredVariable, LoadOptions, Variables};
use opgraph::diag::{Code, Diagnostic};
use opgraph::install::{Installed, Sources};
use opgraph::state::{Backend, FileStore, State, Store};
use opgraph::{Calls, Config, Engine, Plan, Retry};
use std::io::{self, IsTerminal};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const DEFAULT_WORKSPACE: &str = "default";

/// All that a command starts from. The process's own working directory never changes.
pub struct Project<'a> {
    pub ui: &'a Ui,
    pub signals: &'a Signals,
    /// The root module's folder, as an absolute path.
    pub dir: PathBuf,
    /// `.terraform`, or what `TF_DATA_DIR` says.
    pub data_dir: PathBuf,
    /// The same as the user wrote it, which is how `path.module` has it.
    spelled_data_dir: String,
    original_dir: PathBuf,
}

impl<'a> Project<'a> {
    pub fn new(chdir: Option<PathBuf>, ui: &'a Ui, signals: &'a Signals) -> Result<Self> {
        let original_dir = working_dir()?;
        let dir = match chdir {
            Some(dir) if !is_working_dir(&dir) => dir
                .join(".")
                .canonicalize()
                .map_err(|error| files::error("work in", &dir, &error))?,
            _ => original_dir.clone(),
        };
        let spelled_data_dir = environment::text("TF_DATA_DIR")?.unwrap_or(".terraform".into());
        let data_dir = dir.join(&spelled_data_dir);
        Ok(Self { ui, signals, dir, data_dir, spelled_data_dir, original_dir })
    }

    /// A path from the command line.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.join(path)
    }

    /// The values from the environment, the automatic files and the flags, of which the later wins.
    pub fn variables(&self, flags: &VariableFlags) -> Result<Variables> {
        let mut variables = Variables::from_env(std::env::vars_os())?;
        variables.add_auto_files(&self.dir)?;
        for setting in &flags.0 {
            match setting {
                Setting::File(path) => variables.add_file(self.path(path))?,
                Setting::Text(text) => {
                    // The text may be a secret, so the error leaves it out.
                    let malformed = || {
                        Failure::coded(
                            Code::InvalidOption,
                            "Invalid -var",
                            "It takes NAME=VALUE, as in -var region=eu.",
                        )
                    };
                    let (name, value) = text.split_once('=').ok_or_else(malformed)?;
                    variables.set_text(name, value)
                }
            };
        }
        Ok(variables)
    }

    /// On a terminal, asks for each required variable that has no value and that `wanted` accepts.
    pub async fn ask_for_missing(
        &self,
        config: &Config,
        variables: &mut Variables,
        wanted: impl Fn(DeclaredVariable<'_>) -> bool,
    ) {
        for variable in
            config.variables().filter(|variable| variable.is_required() && wanted(*variable))
        {
            if variables.contains(variable.name()) || !io::stdin().is_terminal() {
                continue;
            }
            let description =
                variable.description().map(|text| format!("\n  {text}")).unwrap_or_default();
            let echo = if variable.is_sensitive() || variable.is_ephemeral() {
                Echo::Off
            } else {
                Echo::On
            };
            match prompt::ask(self.ui, &format!("var.{}{description}", variable.name()), echo).await
            {
                Some(answer) => variables.set_text(variable.name(), &answer),
                None => return,
            };
        }
    }

    pub fn load_options(&self, variables: &Variables) -> LoadOptions {
        let options =
            LoadOptions::new().data_dir(&self.spelled_data_dir).variables(variables.clone());
        // A workspace that cannot be read is reported where the state is opened.
        match self.workspace() {
            Ok(name) => options.workspace(&name),
            Err(_) => options,
        }
    }

    pub fn config(&self, options: &LoadOptions) -> Result<&'static Config> {
        Ok(crate::keep(Config::load_with(&self.dir, options)?))
    }

    /// The backend, for a command that needs no configuration.
    pub fn backend(&self, flags: &VariableFlags) -> Result<Backend> {
        backend::Block::load(self, flags)?.backend(self)
    }

    pub async fn saved_plan(&self, path: &Path, flags: &VariableFlags) -> Result<&'static Plan> {
        let bytes = files::read(&self.path(path))?;
        Ok(crate::keep(backend::encryption::plan(self, flags, bytes).await?))
    }

    /// The workspace that `TF_WORKSPACE` names, or else the selected one.
    pub fn workspace(&self) -> Result<String> {
        if let Some(name) = environment::text("TF_WORKSPACE")? {
            return Ok(name);
        }
        let selected = files::read_optional(&self.workspace_file())?.unwrap_or_default();
        let name = selected.trim();
        Ok(if name.is_empty() { DEFAULT_WORKSPACE } else { name }.to_owned())
    }

    /// Where OpenTofu, too, keeps the selected workspace's name.
    pub fn workspace_file(&self) -> PathBuf {
        self.data_dir.join("environment")
    }

    /// An engine with no store and no plugins yet.
    pub fn engine(&self) -> Engine {
        Engine::new().base_dir(&self.dir).path_cwd(&self.original_dir).backends(backend::backends())
    }

    /// An engine on a workspace's state, or on the file that `-state` names.
    pub fn engine_on(
        &self,
        backend: &Backend,
        workspace: &str,
        file: Option<&Path>,
    ) -> Result<Engine> {
        let store: Arc<dyn Store> = match file {
            None => backend.store(workspace)?,
            Some(file) if backend.kind() == backend::LOCAL => {
                Arc::new(FileStore::new(self.path(file)))
            }
            Some(_) => {
                let detail = format!(
                    "This configuration keeps its state in the {:?} backend.",
                    backend.kind()
                );
                return Err(Failure::coded(
                    Code::InvalidOption,
                    "-state works only with the local backend",
                    detail,
                ));
            }
        };
        Ok(self.engine().store(store).encryption(backend.encryption()).workspace(workspace))
    }

    /// An engine on the current state, for a command that needs no configuration.
    pub fn state_engine(&self, flags: &StateFlags) -> Result<Engine> {
        self.engine_on(&self.backend(&flags.variables)?, &self.workspace()?, flags.state.as_deref())
    }

    /// The recovered state, without the lock. Says what recovery had to say.
    pub async fn read_state(&self, engine: &Engine) -> Result<&'static State> {
        let (state, warnings) = engine.state().await?;
        self.ui.diagnostics(&warnings);
        Ok(crate::keep(state))
    }

    pub fn installed(&self) -> Installed {
        Installed::new(&self.dir, &self.data_dir)
    }

    /// What the CLI configuration says. It is found from where the command was started.
    pub fn sources(&self) -> Result<Sources> {
        Ok(Sources::from_env_with_cwd(&self.dir, &self.original_dir, std::env::vars_os())?)
    }

    /// Lets an engine run the providers that `init` installed.
    pub fn with_plugins(&self, engine: Engine) -> Result<Engine> {
        let sources = self.sources()?;
        let overridden = sources.overrides().map(|(source, dir)| {
            let detail = format!(
                "dev_overrides takes it from {}, whatever the lock file says.",
                dir.display()
            );
            Diagnostic::warning(format!("The provider {source} is overridden"))
                .with_code(Code::ProviderOverridden)
                .with_detail(detail)
        });
        self.ui.diagnostics(&overridden.collect::<Vec<_>>());
        Ok(engine.plugins(self.installed().dev_overrides(&sources)))
    }
}

/// The working directory as the shell spells it, links and all, since that is OpenTofu's `path.cwd`.
fn working_dir() -> Result<PathBuf> {
    if let Some(spelled) = std::env::var_os("PWD").map(PathBuf::from)
        && spelled.is_absolute()
        && is_working_dir(&spelled)
    {
        return Ok(spelled);
    }
    Ok(std::env::current_dir().map_err(|error| files::error("use", ".".as_ref(), &error))?)
}

fn is_working_dir(path: &Path) -> bool {
    match (path.metadata(), Path::new(".").metadata()) {
        (Ok(named), Ok(current)) => (named.dev(), named.ino()) == (current.dev(), current.ino()),
        _ => false,
    }
}

/// Gives an engine the limits, the deadline and the retries that the flags ask for.
pub fn with_call_flags(mut engine: Engine, flags: &CallFlags, config: &Config) -> Result<Engine> {
    if let Some(calls) = flags.parallelism {
        engine = engine.parallelism(calls.get());
    }
    if let Some(timeout) = flags.call_timeout {
        engine = engine.call_timeout(timeout);
    }
    if !flags.retry.is_empty() {
        let retry = Retry::matching(&flags.retry)?;
        engine = engine.retry(match flags.retry_attempts {
            Some(attempts) => retry.attempts(attempts.get()),
            None => retry,
        });
    }
    for (name, at_once) in &flags.limit {
        for calls in limited_calls(name, config)? {
            engine = engine.limit(calls, at_once.get());
        }
    }
    Ok(engine)
}

/// What the name in a `-limit` stands for: a provider's source, the last part of one, or a resource type.
pub fn limited_calls(name: &str, config: &Config) -> Result<Vec<Calls>> {
    if name.contains('/') {
        return Ok(vec![Calls::Provider(name.parse::<ProviderSource>()?)]);
    }
    let providers = config.required_providers().into_keys().filter(|source| source.name() == name);
    let providers: Vec<Calls> = providers.map(Calls::Provider).collect();
    Ok(if providers.is_empty() { vec![Calls::ResourceType(name.to_owned())] } else { providers })
}
