//! The instances that a configuration was found to have.

use super::keys::Keys;
use crate::addr::{ModuleAddr, Name, ResourceAddr};
use crate::collections::Map;
use crate::config::{Config, ModuleId};
use crate::diag::{Code, Diagnostic};
use crate::ids::{Id, IdVec, id_type};

/// The keys of each module call and resource, in each module instance. A call follows its caller.
#[derive(Default)]
pub(crate) struct Layout {
    pub calls: Vec<(ModuleAddr, Name, Keys)>,
    pub resources: Vec<(ResourceAddr, Keys)>,
}

id_type! {
    pub(crate) struct ModuleInstanceId;
}

pub(crate) struct ModuleInstance<'a> {
    pub addr: ModuleAddr,
    pub module: ModuleId,
    /// Its position among all the instances of its module.
    pub ordinal: usize,
    /// The instances of each of its module's calls.
    pub calls: Box<[Vec<ModuleInstanceId>]>,
    /// In the order of its module's resources; `None` for one that the plan left out.
    pub resources: Box<[Option<&'a (ResourceAddr, Keys)>]>,
    parent: Option<ModuleInstanceId>,
}

/// A layout, joined to its configuration so that it can be walked.
pub(crate) struct InstanceTree<'a> {
    instances: IdVec<ModuleInstanceId, ModuleInstance<'a>>,
    by_module: IdVec<ModuleId, Vec<ModuleInstanceId>>,
    by_address: Map<ModuleAddr, ModuleInstanceId>,
}

impl<'a> InstanceTree<'a> {
    pub fn new(config: &Config, layout: &'a Layout) -> Result<Self, Diagnostic> {
        let mut tree = Self {
            instances: IdVec::default(),
            by_module: IdVec::filled(Vec::new(), config.modules().len()),
            by_address: Map::default(),
        };
        tree.add(config, ModuleAddr::ROOT, ModuleId::ROOT, None);
        for (addr, name, keys) in &layout.calls {
            let caller = tree.find(addr).ok_or_else(|| mismatch(addr))?;
            let node = config.module(tree[caller].module);
            let call = node.module.calls.get_index_of(name).ok_or_else(|| mismatch(name))?;
            for key in keys.iter() {
                let addr = addr.child(name.clone(), key);
                let child = tree.add(config, addr, node.children[call], Some(caller));
                tree.instances[caller].calls[call].push(child);
            }
        }
        for alike in layout.resources.chunk_by(|(a, _), (b, _)| a.module() == b.module()) {
            let module = alike[0].0.module();
            let id = tree.find(module).ok_or_else(|| mismatch(module))?;
            let declared = &config.module(tree[id].module).module.resources;
            for resource @ (addr, _) in alike {
                let position = declared.get_index_of(addr.name()).ok_or_else(|| mismatch(addr))?;
                tree.instances[id].resources[position] = Some(resource);
            }
        }
        Ok(tree)
    }

    fn add(
        &mut self,
        config: &Config,
        addr: ModuleAddr,
        module: ModuleId,
        parent: Option<ModuleInstanceId>,
    ) -> ModuleInstanceId {
        let declared = &config.module(module).module;
        let id = ModuleInstanceId::new(self.instances.len());
        self.by_address.insert(addr.clone(), id);
        self.instances.push(ModuleInstance {
            addr,
            module,
            ordinal: self.by_module[module].len(),
            calls: vec![Vec::new(); declared.calls.len()].into(),
            resources: vec![None; declared.resources.len()].into(),
            parent,
        });
        self.by_module[module].push(id);
        id
    }

    pub fn find(&self, addr: &ModuleAddr) -> Option<ModuleInstanceId> {
        self.by_address.get(addr).copied()
    }

    pub fn instances_of(&self, module: ModuleId) -> &[ModuleInstanceId] {
        &self.by_module[module]
    }

    /// The instance of `module` that `inner` lies in, or is.
    pub fn enclosing(&self, inner: ModuleInstanceId, module: ModuleId) -> Option<ModuleInstanceId> {
        std::iter::successors(Some(inner), |id| self[*id].parent)
            .find(|id| self[*id].module == module)
    }
}

impl<'a> std::ops::Index<ModuleInstanceId> for InstanceTree<'a> {
    type Output = ModuleInstance<'a>;

    fn index(&self, id: ModuleInstanceId) -> &ModuleInstance<'a> {
        &self.instances[id]
    }
}

/// The parts of a plan disagree, which only a file that was tampered with can bring about.
pub(crate) fn mismatch(subject: &dyn std::fmt::Display) -> Diagnostic {
    Code::InvalidPlan.error("Invalid plan").with_detail(format!(
        "Its graph, its changes and its configuration disagree about {subject}."
    ))
}
