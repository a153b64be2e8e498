//! One module instance, with a slot for each thing that it declares.

use super::slot::Slot;
use crate::addr::{InstanceAddr, ModuleAddr, ResourceAddr};
use crate::analysis::{BlockId, Declaration};
use crate::changes::Keys;
use crate::config::{Module, ModuleId};
use crate::value::Value;
use std::sync::{Arc, OnceLock, Weak};

/// The slots are in the order of the module's blocks.
pub(crate) struct Scope {
    pub addr: ModuleAddr,
    pub module: ModuleId,
    /// Its position among the instances of its call.
    pub position: usize,
    pub(super) parent: Weak<Scope>,
    pub variables: Box<[Slot<Value>]>,
    pub locals: Box<[Slot<Value>]>,
    pub outputs: Box<[Slot<Value>]>,
    pub resources: Box<[Slot<Instances>]>,
    pub calls: Box<[Slot<Call>]>,
}

impl Scope {
    /// One with no caller and no values.
    pub fn new(addr: ModuleAddr, id: ModuleId, module: &Module) -> Self {
        Self {
            addr,
            module: id,
            position: 0,
            parent: Weak::new(),
            variables: Slot::pending(module.variables.len()),
            locals: Slot::pending(module.locals.len()),
            outputs: Slot::pending(module.outputs.len()),
            resources: Slot::pending(module.resources.len()),
            calls: Slot::pending(module.calls.len()),
        }
    }

    pub fn parent(&self) -> Option<Arc<Scope>> {
        self.parent.upgrade()
    }

    /// The instance of `module` that this one lies in, or is.
    pub fn enclosing(self: &Arc<Self>, module: ModuleId) -> Option<Arc<Scope>> {
        std::iter::successors(Some(Arc::clone(self)), |scope| scope.parent())
            .find(|scope| scope.module == module)
    }

    /// Gives a variable, a local or an output its value; or with `None`, says that it has none in this run.
    pub fn publish(&self, declaration: Declaration, value: Option<Value>) {
        match declaration {
            Declaration::Variable(position) => self.variables[position].settle(value),
            Declaration::Local(position) => self.locals[position].settle(value),
            Declaration::Output(position) => self.outputs[position].settle(value),
            _ => {}
        }
    }
}

/// A block's keys, and for `for_each` the value of each, which an apply works out again.
pub(crate) struct Expansion {
    pub keys: Keys,
    pub each_values: OnceLock<Box<[Value]>>,
}

impl From<Keys> for Expansion {
    fn from(keys: Keys) -> Self {
        Self { keys, each_values: OnceLock::new() }
    }
}

/// The instances of one resource in one module instance.
pub(crate) struct Instances {
    pub addr: ResourceAddr,
    pub expansion: Expansion,
    /// Made when they are first needed. Changes to a block that nothing reads do not need them.
    values: OnceLock<Box<[Slot<Value>]>>,
    /// The value of the whole resource, built once all its instances are settled.
    pub whole: OnceLock<Value>,
}

impl Instances {
    pub(super) fn new(addr: ResourceAddr, expansion: Expansion) -> Self {
        Self { addr, expansion, values: OnceLock::new(), whole: OnceLock::new() }
    }

    pub fn values(&self) -> &[Slot<Value>] {
        self.values.get_or_init(|| Slot::pending(self.expansion.keys.len()))
    }

    pub(super) fn iter(
        &self,
        scope: &Arc<Scope>,
        block: BlockId,
    ) -> impl Iterator<Item = Instance> {
        self.expansion.keys.iter().enumerate().map(move |(position, key)| Instance {
            scope: Arc::clone(scope),
            block,
            addr: self.addr.instance(key),
            position,
        })
    }
}

/// The instances of one module call in one module instance.
pub(crate) struct Call {
    pub expansion: Expansion,
    pub children: Vec<Arc<Scope>>,
    /// The value of the whole call, built once all its outputs are settled.
    pub whole: OnceLock<Value>,
    /// For each output, the call's value with only that output in each instance.
    pub narrowed: Box<[OnceLock<Value>]>,
}

impl Call {
    pub(super) fn new(expansion: Expansion, children: Vec<Arc<Scope>>, outputs: usize) -> Self {
        let narrowed = std::iter::repeat_with(OnceLock::new).take(outputs).collect();
        Self { expansion, children, whole: OnceLock::new(), narrowed }
    }
}

/// One resource instance.
#[derive(Clone)]
pub(crate) struct Instance {
    pub scope: Arc<Scope>,
    pub block: BlockId,
    pub addr: InstanceAddr,
    /// Its position among its resource's keys.
    pub position: usize,
}
