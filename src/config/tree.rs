//! A root module and every module that it calls.

use super::assemble::assemble;
use super::{Access, InMemory, Module, Variables};
use crate::addr::{ModuleAddr, ProviderSource};
use crate::diag::{Diagnostics, Source};
use crate::eval::Environment;
use crate::limits::Limits;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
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
    /// The full address of each module that is not local, by its path of calls. `None` if they were not
    /// recorded.
    pub packages: Option<BTreeMap<String, String>>,
    pub memory: Option<InMemory>,
}

impl Snapshot {
    /// The root module's folder.
    pub const ROOT: &str = ".";

    /// The stand-in for the folder of a child module that was built in Rust.
    pub fn built_folder(key: &str) -> String {
        format!("<{key}>")
    }

    /// The folder that a module's paths are relative to.
    pub fn dir_of(folder: &str) -> &str {
        if folder.starts_with('<') && folder.ends_with('>') { Self::ROOT } else { folder }
    }
}

/// A root module and every module that it calls, checked but not yet evaluated. Cheap to clone.
#[derive(Clone)]
pub struct Config(Arc<Parts>);

struct Parts {
    modules: Vec<ModuleNode>,
    snapshot: Snapshot,
    access: Access,
    warnings: Diagnostics,
}

impl Config {
    pub(super) fn new(
        modules: Vec<ModuleNode>,
        snapshot: Snapshot,
        access: Access,
        warnings: Diagnostics,
    ) -> Self {
        Self(Arc::new(Parts { modules, snapshot, access, warnings }))
    }

    /// One root module from HCL text, with `main.tf` as its name in messages. It cannot call other modules.
    ///
    /// ```
    /// let config = opgraph::config::Config::parse(r#"variable "region" {}"#)?;
    /// assert!(config.variables().all(|variable| variable.is_required()));
    /// # Ok::<(), opgraph::diag::Diagnostics>(())
    /// ```
    pub fn parse(text: &str) -> Result<Self, Diagnostics> {
        let files = BTreeMap::from([(Snapshot::ROOT.into(), vec![Source::new("main.tf", text)])]);
        Self::from_snapshot(Snapshot { files, ..Snapshot::default() }, &Limits::default())
    }

    pub(crate) fn from_snapshot(
        mut snapshot: Snapshot,
        limits: &Limits,
    ) -> Result<Self, Diagnostics> {
        let access = Access { limits: limits.clone(), confinement: None };
        let env = access.environment(None, Path::new(""));
        assemble(&mut snapshot, &Variables::new(), None, &access, &env)
    }

    /// Every provider that it needs, but for the built-in one, with the version constraints on it.
    pub fn required_providers(&self) -> BTreeMap<ProviderSource, Vec<String>> {
        let mut providers = BTreeMap::<_, Vec<String>>::new();
        let required =
            self.modules().iter().flat_map(|node| node.module.required_providers.values());
        for provider in required.filter(|provider| !provider.source.is_builtin()) {
            providers
                .entry(provider.source.clone())
                .or_default()
                .extend(provider.constraints.iter().cloned());
        }
        for constraints in providers.values_mut() {
            constraints.sort();
            constraints.dedup();
        }
        providers
    }

    /// What was noticed while loading, such as deprecated syntax.
    pub fn warnings(&self) -> &Diagnostics {
        &self.0.warnings
    }

    /// In pre-order: each module is followed at once by all that it calls.
    pub(crate) fn modules(&self) -> &[ModuleNode] {
        &self.0.modules
    }

    pub(crate) fn module(&self, id: ModuleId) -> &ModuleNode {
        &self.modules()[id.0]
    }

    pub(crate) fn root(&self) -> &Module {
        &self.module(ModuleId::ROOT).module
    }

    /// The module that an instance's address belongs to, whatever its keys.
    pub(crate) fn find(&self, addr: &ModuleAddr) -> Option<ModuleId> {
        self.find_from(ModuleId::ROOT, addr)
    }

    /// The same for an address that is relative to `start`.
    pub(crate) fn find_from(&self, start: ModuleId, addr: &ModuleAddr) -> Option<ModuleId> {
        addr.steps().iter().try_fold(start, |id, step| {
            let node = self.module(id);
            Some(node.children[node.module.calls.get_index_of(&step.call)?])
        })
    }

    pub(crate) fn snapshot(&self) -> &Snapshot {
        &self.0.snapshot
    }

    /// The terms on which it was loaded.
    pub(crate) fn access(&self) -> &Access {
        &self.0.access
    }

    /// For the blocks that are evaluated outside any run, on the terms on which it was loaded.
    pub(crate) fn environment(&self, base_dir: &Path) -> Environment {
        self.access().environment(self.snapshot().memory.as_ref(), base_dir)
    }
}

/// Names only the files, whose text may hold secrets.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Config").field(&self.snapshot().files).finish()
    }
}
