//! Where a stack's state is, and the settings of its runs.

use crate::config::Config;
use crate::diag::{Code, Diagnostic};
use crate::runtime::Settings;
use crate::state::{Codec, MemoryStore, Plain, Store};
use std::path::Path;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Stack {
    pub settings: Arc<Settings>,
    pub store: Arc<dyn Store>,
    /// Whether the embedder named the store, and so has dealt with any `backend` block.
    pub has_chosen_store: bool,
    /// `None` until the embedder has dealt with any `encryption` block.
    pub codec: Option<Arc<dyn Codec>>,
}

impl Stack {
    pub fn in_memory() -> Self {
        let store = Arc::new(MemoryStore::new());
        Self { settings: Arc::default(), store, has_chosen_store: false, codec: None }
    }

    /// A stack that has its state elsewhere must never be run against an empty one by accident.
    pub fn check_store(&self, config: &Config) -> Result<(), Diagnostic> {
        if let Some(block) = config.root().encryption.first()
            && self.codec.is_none()
        {
            let detail = "The state would be written in the clear. Give the engine a state::Encryption, \
                          which needs the \"encryption\" feature.";
            let error = Code::InvalidBackend.error("No encryption was chosen");
            return Err(error.with_detail(detail).at(&block.span));
        }
        if self.has_chosen_store {
            return Ok(());
        }
        let error =
            |detail: String| Code::InvalidBackend.error("No store was chosen").with_detail(detail);
        let base_dir = &self.settings.process.base_dir;
        let advice = "Give the engine that store, from state::Backend, or another.";
        let local = base_dir.join("terraform.tfstate");
        match &config.root().backend {
            Some(backend) => {
                Err(error(format!("The state is in a {:?} backend. {advice}", backend.kind))
                    .at(&backend.body.span))
            }
            None if **base_dir != *Path::new(".") && local.exists() => {
                Err(error(format!("There is a state in {}. {advice}", local.display())))
            }
            None => Ok(()),
        }
    }

    pub fn codec(&self) -> Arc<dyn Codec> {
        self.codec.clone().unwrap_or_else(|| Arc::new(Plain))
    }
}
