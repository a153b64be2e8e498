//! The values of a run, as a tree of module instances.

mod scope;
mod slot;
#[cfg(test)]
mod tests;

pub(crate) use scope::{Call, Expansion, Instance, Instances, Scope};

use crate::addr::{InstanceAddr, ModuleAddr};
use crate::analysis::{Analysis, BlockId, Declaration};
use crate::changes::{Keys, Layout, mismatch};
use crate::config::ModuleId;
use crate::diag::{Code, Diagnostic};
use crate::exec::lock;
use crate::ids::IdVec;
use crate::value::Value;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

pub(crate) struct Values {
    analysis: Arc<Analysis>,
    pub root: Arc<Scope>,
    by_module: IdVec<ModuleId, Mutex<Vec<Arc<Scope>>>>,
    instances: AtomicUsize,
    pub most_instances: usize,
}

impl Values {
    pub(super) fn new(analysis: Arc<Analysis>, most_instances: usize) -> Self {
        let config = &analysis.catalog.config;
        let root = Arc::new(Scope::new(ModuleAddr::ROOT, ModuleId::ROOT, config.root()));
        let by_module: IdVec<ModuleId, Mutex<Vec<Arc<Scope>>>> =
            config.modules().iter().map(|_| Mutex::default()).collect();
        lock(&by_module[ModuleId::ROOT]).push(Arc::clone(&root));
        Self { analysis, root, by_module, instances: AtomicUsize::new(0), most_instances }
    }

    /// The instances that a module has so far.
    pub fn scopes(&self, module: ModuleId) -> Vec<Arc<Scope>> {
        lock(&self.by_module[module]).clone()
    }

    pub fn find_scope(&self, addr: &ModuleAddr) -> Option<&Arc<Scope>> {
        addr.steps().iter().try_fold(&self.root, |scope, step| {
            let position =
                self.analysis.catalog.module(scope.module).calls.get_index_of(&step.call)?;
            let call = scope.calls[position].ready()?;
            call.children.get(call.expansion.keys.position(&step.key)?)
        })
    }

    pub fn find_instance(&self, addr: &InstanceAddr) -> Option<Instance> {
        let scope = self.find_scope(addr.module())?;
        let block = self.analysis.catalog.block_named(scope.module, addr.resource().name())?;
        let position = self.instances(scope, block)?.expansion.keys.position(addr.key())?;
        Some(Instance { scope: Arc::clone(scope), block, addr: addr.clone(), position })
    }

    /// `None` until the block has been expanded there.
    pub fn instances<'a>(&self, scope: &'a Scope, block: BlockId) -> Option<&'a Instances> {
        scope.resources[self.analysis.catalog.blocks[block].position].ready()
    }

    /// That of a resource or of a module call, once it has been expanded.
    pub fn expansion<'a>(
        &self,
        scope: &'a Scope,
        declaration: Declaration,
    ) -> Option<&'a Expansion> {
        match declaration {
            Declaration::Resource(block) => Some(&self.instances(scope, block)?.expansion),
            Declaration::CallStart(call) => Some(&scope.calls[call].ready()?.expansion),
            _ => None,
        }
    }

    pub fn has_instance(&self, block: BlockId, addr: &InstanceAddr) -> bool {
        let instances =
            self.find_scope(addr.module()).and_then(|scope| self.instances(scope, block));
        instances.is_some_and(|instances| instances.expansion.keys.position(addr.key()).is_some())
    }

    /// Each instance that a block has in one module instance.
    pub fn instances_in<'a>(
        &self,
        scope: &'a Arc<Scope>,
        block: BlockId,
    ) -> impl Iterator<Item = Instance> + use<'a> {
        self.instances(scope, block)
            .into_iter()
            .flat_map(move |instances| instances.iter(scope, block))
    }

    /// Gives an instance its value; or with `None`, says that it has none in this run.
    pub fn publish(&self, instance: &Instance, value: Option<Value>) {
        if let Some(instances) = self.instances(&instance.scope, instance.block) {
            instances.values()[instance.position].settle(value);
        }
    }

    /// Refuses a module call that would have too many instances in all, before any of them takes memory.
    pub fn check_room(
        &self,
        module: ModuleId,
        call: usize,
        added: usize,
    ) -> Result<(), Diagnostic> {
        if self.instances.load(Ordering::Relaxed).saturating_add(added) <= self.most_instances {
            return Ok(());
        }
        Err(self.too_many(added).at(&self.analysis.catalog.module(module).calls[call].span))
    }

    /// Gives a module call its instances.
    pub fn expand_call(
        &self,
        scope: &Arc<Scope>,
        call: usize,
        expansion: Expansion,
    ) -> Result<(), Diagnostic> {
        let node = self.analysis.catalog.config.module(scope.module);
        self.count(&expansion.keys).map_err(|error| error.at(&node.module.calls[call].span))?;
        let name = &node.module.calls.keys()[call];
        let id = node.children[call];
        let module = self.analysis.catalog.module(id);
        let children = expansion.keys.iter().enumerate().map(|(position, key)| {
            let child = Scope::new(scope.addr.child(name.clone(), key), id, module);
            Arc::new(Scope { position, parent: Arc::downgrade(scope), ..child })
        });
        let children: Vec<Arc<Scope>> = children.collect();
        lock(&self.by_module[id]).extend(children.iter().cloned());
        scope.calls[call].set(Call::new(expansion, children, module.outputs.len()));
        Ok(())
    }

    /// Gives a resource its instances, whose values are still to come.
    pub fn expand_resource(
        &self,
        scope: &Scope,
        id: BlockId,
        expansion: Expansion,
    ) -> Result<(), Diagnostic> {
        let catalog = &self.analysis.catalog;
        self.count(&expansion.keys).map_err(|error| error.at(&catalog.resource(id).body.span))?;
        let block = &catalog.blocks[id];
        scope.resources[block.position]
            .set(Instances::new(block.addr.within(&scope.addr), expansion));
        Ok(())
    }

    /// Gives every call and resource the instances that a plan found, and omits the others.
    pub fn expand_all(&self, layout: &Layout) -> Result<(), Diagnostic> {
        let catalog = &self.analysis.catalog;
        for (module, name, keys) in &layout.calls {
            let scope = self.find_scope(module).ok_or_else(|| mismatch(module))?;
            let call = catalog.module(scope.module).calls.get_index_of(name);
            self.expand_call(scope, call.ok_or_else(|| mismatch(name))?, keys.clone().into())?;
        }
        for (addr, keys) in &layout.resources {
            let scope = self.find_scope(addr.module()).ok_or_else(|| mismatch(addr))?;
            let block =
                catalog.block_named(scope.module, addr.name()).ok_or_else(|| mismatch(addr))?;
            self.expand_resource(scope, block, keys.clone().into())?;
        }
        for scope in self.by_module.ids().flat_map(|module| self.scopes(module)) {
            for call in &scope.calls {
                call.omit();
            }
            for resource in &scope.resources {
                resource.omit();
            }
        }
        Ok(())
    }

    /// The instances that have been found.
    pub fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        for scope in self.by_module.ids().flat_map(|module| self.scopes(module)) {
            let names = self.analysis.catalog.module(scope.module).calls.keys();
            for (name, call) in names.zip(&scope.calls) {
                if let Some(call) = call.ready() {
                    layout.calls.push((
                        scope.addr.clone(),
                        name.clone(),
                        call.expansion.keys.clone(),
                    ));
                }
            }
            for instances in scope.resources.iter().filter_map(|slot| slot.ready()) {
                layout.resources.push((instances.addr.clone(), instances.expansion.keys.clone()));
            }
        }
        layout
    }

    fn count(&self, keys: &Keys) -> Result<(), Diagnostic> {
        let added = keys.len();
        let limit = self.most_instances;
        if added <= limit && self.instances.fetch_add(added, Ordering::Relaxed) <= limit - added {
            return Ok(());
        }
        Err(self.too_many(added))
    }

    pub fn too_many(&self, added: usize) -> Diagnostic {
        let limit = self.most_instances;
        Code::LimitExceeded.error("Too many instances").with_detail(format!(
            "With the {added} that count or for_each asks for here, there are more than the limit of {limit}."
        ))
    }
}
