//! The part of a configuration that a plan is asked for.

use crate::addr::{
    BlockAddr, InstanceAddr, InstanceKey, ModuleAddr, ModuleStep, ResourceName, Target,
};
use crate::collections::Set;

/// At most one of the sets has entries.
#[derive(Clone, Debug, Default)]
pub(super) struct Targets {
    pub included: TargetSet,
    pub excluded: TargetSet,
}

impl Targets {
    pub fn is_partial(&self) -> bool {
        !self.included.is_empty() || !self.excluded.is_empty()
    }

    /// Whether the sets themselves take in an instance, apart from what depends on what.
    pub fn selects(&self, addr: &InstanceAddr) -> bool {
        (self.included.is_empty() || self.included.contains(addr)) && !self.excluded.contains(addr)
    }
}

/// Targets that are looked up by what they could be, since there may be one for each block.
#[derive(Clone, Debug, Default)]
pub(super) struct TargetSet {
    all: Set<Target>,
    without_keys: Set<Target>,
}

impl TargetSet {
    pub fn insert(&mut self, target: Target) {
        let name = target.resource.as_ref().map(|(name, _)| name);
        self.without_keys.insert(unkeyed(target.module.without_keys(), name));
        self.all.insert(target);
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Whether some target [contains](Target::contains) an instance.
    fn contains(&self, addr: &InstanceAddr) -> bool {
        let module = addr.module();
        let has_module = |depth| {
            let instance = module.prefix(depth);
            let call = whole_call(&instance);
            self.all.contains(&unkeyed(instance, None)) || self.all.contains(&unkeyed(call, None))
        };
        !self.is_empty()
            && (self.all.contains(&addr.clone().into())
                || self.all.contains(&unkeyed(module.clone(), Some(addr.resource().name())))
                || (0..=module.steps().len()).any(has_module))
    }

    /// Whether some target could select an instance of a block.
    pub fn touches(&self, block: &BlockAddr) -> bool {
        around(block).any(|target| self.without_keys.contains(&target))
    }

    /// Whether some target that has no key touches a block.
    pub fn covers(&self, block: &BlockAddr) -> bool {
        around(block).any(|target| self.all.contains(&target))
    }
}

fn unkeyed(module: ModuleAddr, name: Option<&ResourceName>) -> Target {
    Target { module, resource: name.map(|name| (name.clone(), InstanceKey::None)) }
}

/// The block, and each module that it lies in.
fn around(block: &BlockAddr) -> impl Iterator<Item = Target> {
    let path = block.module();
    let modules = (0..=path.steps().len()).map(|depth| unkeyed(path.prefix(depth), None));
    modules.chain([unkeyed(path.clone(), Some(block.name()))])
}

/// A module instance's address without its last key.
fn whole_call(module: &ModuleAddr) -> ModuleAddr {
    let mut steps: Vec<ModuleStep> = module.steps().to_vec();
    if let Some(last) = steps.last_mut() {
        last.key = InstanceKey::None;
    }
    ModuleAddr::from_steps(steps)
}
