//! Provider plugins: running, serving and installing them.
#![allow(missing_docs, unused_variables)]

use super::ProviderFactory;
use crate::addr::ProviderSource;
use crate::diag::Diagnostic;
use std::sync::Arc;

/// The plugins that `init` installed for one folder.
#[derive(Clone, Debug)]
pub struct Installed(());

impl Installed {
    /// Reads nothing until a plugin is needed. `data_dir` is usually `.terraform` inside `root`.
    pub fn new(root: impl Into<std::path::PathBuf>, data_dir: impl Into<std::path::PathBuf>) -> Self {
        todo!()
    }

    /// The locked version of a provider, which must meet every constraint. The error says how to get it.
    pub(crate) fn factory(
        &self,
        source: &ProviderSource,
        constraints: &[&str],
    ) -> Result<Arc<dyn ProviderFactory>, Diagnostic> {
        todo!()
    }
}
