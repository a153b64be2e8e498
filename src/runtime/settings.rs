//! What the embedder has said about one stack.

use super::hooks::Hooks;
use super::providers::ProviderPool;
use super::retry::Retry;
use crate::addr::{Name, ProviderSource};
use crate::collections::Map;
use crate::config::{Access, InMemory};
use crate::confinement::Confinement;
use crate::diag::Diagnostics;
use crate::eval::{Environment, Function, Phase};
use crate::exec::{RateLimit, SharedLimit, Stop};
use crate::limits::Limits;
use crate::provider::{ProviderFactory, StartRequest};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// The provider calls that a limit applies to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Calls {
    /// All of them.
    All,
    /// Those to any configuration of this provider.
    Provider(ProviderSource),
    /// Those about resources of this type.
    ResourceType(String),
}

impl Calls {
    /// A call that is about no resource, such as a function's, has no type.
    pub(crate) fn include(&self, source: &ProviderSource, type_name: Option<&str>) -> bool {
        match self {
            Self::All => true,
            Self::Provider(limited) => limited == source,
            Self::ResourceType(limited) => Some(limited.as_str()) == type_name,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Limit {
    Own(usize),
    Shared(SharedLimit),
}

#[derive(Clone)]
pub(crate) struct Settings {
    /// The base folder and the environment.
    pub process: StartRequest,
    pub original_dir: Option<PathBuf>,
    pub workspace: Name,
    pub parallelism: usize,
    pub call_limits: Vec<(Calls, Limit)>,
    pub rate_limits: Vec<(Calls, RateLimit)>,
    pub hooks: Hooks,
    pub call_timeout: Option<Duration>,
    pub retry: Option<Retry>,
    pub input_limits: Limits,
    pub confinement: Option<Confinement>,
    /// The files of the configuration that is being run, if they are in memory.
    pub memory: Option<InMemory>,
    /// That of the run, for what is evaluated before its steps begin.
    pub stop: Option<Stop>,
    pub functions: Arc<Map<Name, Function>>,
    pub factories: Map<ProviderSource, Arc<dyn ProviderFactory>>,
    pub provider_pool: Option<ProviderPool>,
    pub remote_states: crate::backend::RemoteStates,
    #[cfg(feature = "plugin")]
    pub installed: Option<crate::install::Installed>,
    /// Mistakes in the settings themselves, which every run reports.
    pub faults: Diagnostics,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            process: StartRequest {
                base_dir: PathBuf::from(".").into(),
                env: Arc::new(std::env::vars_os().collect()),
            },
            original_dir: None,
            workspace: "default".into(),
            parallelism: 10,
            call_limits: Vec::new(),
            rate_limits: Vec::new(),
            hooks: Hooks::default(),
            call_timeout: None,
            retry: None,
            input_limits: Limits::default(),
            confinement: None,
            memory: None,
            stop: None,
            functions: Arc::default(),
            factories: Map::default(),
            provider_pool: None,
            remote_states: Default::default(),
            #[cfg(feature = "plugin")]
            installed: None,
            faults: Diagnostics::new(),
        }
    }
}

impl Settings {
    pub fn environment(&self, phase: Phase, plan_time: jiff::Timestamp) -> Environment {
        let access =
            Access { limits: self.input_limits.clone(), confinement: self.confinement.clone() };
        Environment {
            phase,
            home_dir: self.process.env.get(OsStr::new("HOME")).map(PathBuf::from),
            plan_time,
            stop: self.stop.clone(),
            functions: Arc::clone(&self.functions),
            ..access.environment(self.memory.as_ref(), &self.process.base_dir)
        }
    }

    /// `path.cwd`.
    pub fn cwd(&self) -> String {
        let in_memory = self.memory.as_ref().map(InMemory::base_dir);
        let base_dir = in_memory.as_deref().unwrap_or(&self.process.base_dir);
        let dir = self.original_dir.as_deref().unwrap_or(base_dir);
        std::path::absolute(dir).as_deref().unwrap_or(dir).to_string_lossy().into_owned()
    }
}
