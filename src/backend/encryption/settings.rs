//! The public face of encryption.

use super::assemble::Assembler;
use super::blocks::{self, Blocks};
use super::envelope::Envelope;
use super::scheme::Scheme;
use crate::backend::Backends;
use crate::config::{Config, Early, Variables};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::eval::Environment;
use crate::provider::StartRequest;
use crate::state::{Codec, Plain, State, blocking};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// What a configuration's `encryption` block and the variable `TF_ENCRYPTION` ask for. The default
/// encrypts nothing.
///
/// Give it to [`Engine::encryption`](crate::Engine::encryption), for the state, its journal and other stacks'
/// states. Pass the bytes of a saved plan through it yourself. Its clones share their keys, which are fetched
/// when they are first needed.
///
/// # Cancel safety
///
/// Dropping a future has no effect.
#[derive(Clone, Default)]
pub struct Encryption {
    /// `None` where nothing is configured.
    state: Option<Arc<Scheme>>,
    remote_states: Option<Arc<Scheme>>,
    plan: Scheme,
}

impl Encryption {
    /// The block may refer to `variables`. `backends` has any key providers of your own, and says whether
    /// `aws_kms` may use the machine's identity. `TF_ENCRYPTION` and credentials come from `env`.
    pub fn from_config(
        config: &Config,
        variables: &Variables,
        backends: &Backends,
        base_dir: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Diagnostics> {
        Self::new(config, Some(variables), backends, StartRequest::new(base_dir, env))
    }

    /// Reads just the block from a folder, so that the state can be reached while resources are broken or
    /// modules are missing. Variables and locals are not read, so a setting that refers to one is an error.
    #[cfg(feature = "hcl")]
    pub fn load(
        dir: impl AsRef<Path>,
        options: &crate::config::LoadOptions,
        backends: &Backends,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Diagnostics> {
        let config = Config::load_settings(dir.as_ref(), options)?;
        Self::new(&config, None, backends, StartRequest::new(dir, env))
    }

    fn new(
        config: &Config,
        variables: Option<&Variables>,
        backends: &Backends,
        process: StartRequest,
    ) -> Result<Self, Diagnostics> {
        let mut blocks = Blocks::default();
        for body in &config.root().encryption {
            blocks.merge(body.clone())?;
        }
        if let Some(text) = process.var(blocks::VARIABLE) {
            let not_text =
                || Code::InvalidBackend.error(format!("{} is not valid UTF-8", blocks::VARIABLE));
            blocks.merge(blocks::parse_variable(text.to_str().ok_or_else(not_text)?)?)?;
        }
        let env = Environment {
            home_dir: process.var("HOME").map(Into::into),
            ..config.environment(process.base_dir())
        };
        let mut assembler = Assembler {
            blocks: &blocks,
            early: &Early::root(config.root(), variables, &env),
            backends,
            surroundings: backends.surroundings(process),
            sources: BTreeMap::new(),
            is_confined: config.access().confinement.is_some()
                && !config.root().encryption.is_empty(),
        };
        let mut encryption =
            Self { plan: assembler.scheme(blocks.plan.as_ref())?, ..Self::default() };
        if blocks.state.is_some() {
            encryption.state = Some(Arc::new(assembler.scheme(blocks.state.as_ref())?));
        }
        if blocks.remote_default.is_some() || !blocks.remotes.is_empty() {
            // A key proves itself by decrypting, so every data source may try them all.
            let mut scheme = assembler.scheme(blocks.remote_default.as_ref())?;
            for target in blocks.remotes.values() {
                scheme.0.extend(assembler.scheme(Some(target))?.0);
            }
            encryption.remote_states = Some(Arc::new(scheme));
        }
        Ok(encryption)
    }

    /// Whether these bytes are an encrypted state or plan.
    pub fn is_encrypted(bytes: &[u8]) -> bool {
        Envelope::parse(bytes).is_some()
    }

    /// Whether [`encrypt_plan`](Self::encrypt_plan) changes anything.
    pub fn encrypts_plans(&self) -> bool {
        self.plan.encrypts()
    }

    /// What to store for [`Plan::to_bytes`](crate::Plan::to_bytes).
    pub async fn encrypt_plan(&self, plan: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        let Some(sealer) = self.plan.sealer().await? else { return Ok(plan) };
        let sealed = blocking(move || sealer.seal(plan, None)).await.map_err(|error| {
            Code::Io.error("Cannot encrypt the plan").with_detail(format!("It failed: {error}."))
        });
        Ok(sealed?.into_bytes())
    }

    /// What to give [`Plan::from_bytes`](crate::Plan::from_bytes). Where plans are to be encrypted, one in
    /// the clear is refused, unless a fallback allows it.
    pub async fn decrypt_plan(&self, stored: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        let decoded = self.plan.decode(stored.into(), "The saved plan").await;
        Ok(decoded.map_err(|error| error.with_code(Code::InvalidPlan))?.text.into())
    }

    /// Reads a state file, such as a backup or a rescue file, whether it is encrypted or not.
    pub async fn read_state(&self, stored: Vec<u8>) -> Result<State, Diagnostic> {
        if !Self::is_encrypted(&stored) {
            return State::from_tfstate(&stored);
        }
        State::from_tfstate(&self.state_codec().decode(stored.into(), "The state file").await?.text)
    }

    pub(crate) fn state_codec(&self) -> Arc<dyn Codec> {
        codec(self.state.clone())
    }

    pub(crate) fn remote_state_codec(&self) -> Arc<dyn Codec> {
        codec(self.remote_states.clone())
    }
}

fn codec(scheme: Option<Arc<Scheme>>) -> Arc<dyn Codec> {
    match scheme {
        Some(scheme) => scheme,
        None => Arc::new(Plain),
    }
}

impl fmt::Debug for Encryption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encryption")
            .field("state", &self.state.as_ref().is_some_and(|scheme| scheme.encrypts()))
            .field("plan", &self.plan.encrypts())
            .finish_non_exhaustive()
    }
}
