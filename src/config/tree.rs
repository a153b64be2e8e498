//! A root module and every module that it calls.
#![allow(unused_variables, missing_docs)]

use super::Module;
use crate::addr::{ModuleAddr, ProviderSource};
use crate::diag::{Diagnostics, Source};
use crate::limits::Limits;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A position in [`Config::modules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ModuleId(pub usize);

impl ModuleId {
    pub const ROOT: Self = Self(0);
}

/// One module at one place in the tree of calls.
#[derive(Debug)]
pub(crate) struct ModuleNode {
    /// Has no keys.
    pub path: ModuleAddr,
    /// The caller, and the position of the call in its `calls`.
    pub parent: Option<(ModuleId, usize)>,
    /// One for each of `module.calls`, in order.
    pub children: Vec<ModuleId>,
    /// `path.module`: relative to the root module, whose own is ".".
    pub dir: String,
    /// Shared by calls of the same folder.
    pub module: Arc<Module>,
}

/// The text that a configuration was read from, which is how a saved plan holds it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Snapshot {
    /// The folder of each module, by its path of calls such as "network.subnets"; "" is the root.
    pub dirs: BTreeMap<String, String>,
    /// The files of each folder.
    pub files: BTreeMap<String, Vec<Arc<Source>>>,
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Config(Arc<(Vec<ModuleNode>, Snapshot, Diagnostics)>);

impl Config {
    /// In pre-order: each module is followed at once by all that it calls.
    pub(crate) fn modules(&self) -> &[ModuleNode] {
        &self.0.0
    }
    pub(crate) fn module(&self, id: ModuleId) -> &ModuleNode {
        &self.modules()[id.0]
    }
    pub(crate) fn root(&self) -> &Module {
        &self.module(ModuleId::ROOT).module
    }
    /// The module that an instance's address belongs to, whatever its keys.
    pub(crate) fn find(&self, addr: &ModuleAddr) -> Option<ModuleId> {
        addr.steps().iter().try_fold(ModuleId::ROOT, |id, step| {
            let node = self.module(id);
            Some(node.children[node.module.calls.get_index_of(&step.call)?])
        })
    }
    pub(crate) fn snapshot(&self) -> &Snapshot {
        &self.0.1
    }
    pub(crate) fn from_snapshot(snapshot: Snapshot, limits: &Limits) -> Result<Self, Diagnostics> {
        todo!()
    }
    /// One root module from HCL text, with `main.tf` as its name in messages.
    pub fn parse(text: &str) -> Result<Self, Diagnostics> {
        todo!()
    }
    /// Every provider that it needs, but for the built-in one, with the version constraints on it.
    pub fn required_providers(&self) -> BTreeMap<ProviderSource, Vec<String>> {
        todo!()
    }
    pub fn warnings(&self) -> &Diagnostics {
        &self.0.2
    }
}
