//! The values resolved so far, as a tree of module instances.
//!
//! Each slot is written once, by the step that owns it, and read only by steps that waited for that one.
//! So no lock is needed, and the value of a whole resource or call can be built once and shared.

use super::{BlockId, Keys};
use crate::addr::{InstanceAddr, ModuleAddr, ResourceAddr};
use crate::config::{Module, ModuleId};
use crate::value::{Type, Value};
use std::sync::{Arc, OnceLock, Weak};

pub(crate) struct Scope {
    pub addr: ModuleAddr,
    pub module: ModuleId,
    /// Its position among all the instances of its module.
    pub ordinal: usize,
    /// Its position among the instances of its call.
    pub position: usize,
    pub(super) parent: Weak<Scope>,
    pub variables: Slots,
    pub locals: Slots,
    pub outputs: Slots,
    pub resources: Box<[OnceLock<Instances>]>,
    pub calls: Box<[OnceLock<Call>]>,
}

fn empty<T>(count: usize) -> Box<[OnceLock<T>]> {
    std::iter::repeat_with(OnceLock::new).take(count).collect()
}

impl Scope {
    pub(super) fn new(addr: ModuleAddr, id: ModuleId, module: &Module) -> Self {
        Self {
            addr,
            module: id,
            ordinal: 0,
            position: 0,
            parent: Weak::new(),
            variables: Slots::new(module.variables.len()),
            locals: Slots::new(module.locals.len()),
            outputs: Slots::new(module.outputs.len()),
            resources: empty(module.resources.len()),
            calls: empty(module.calls.len()),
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
}

pub(crate) struct Slots(Box<[OnceLock<Value>]>);

impl Slots {
    pub(super) fn new(count: usize) -> Self {
        Self(empty(count))
    }

    /// The first value stands.
    pub fn set(&self, index: usize, value: Value) {
        self.0[index].get_or_init(|| value);
    }

    pub fn get(&self, index: usize) -> Option<&Value> {
        self.0[index].get()
    }

    /// What was pruned, or left out by a target, reads as unknown.
    pub fn read(&self, index: usize) -> Value {
        self.get(index).cloned().unwrap_or_else(|| Value::unknown(Type::Dynamic))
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

/// What `count` and `each` stand for.
#[derive(Clone, Default)]
pub(crate) enum Each {
    #[default]
    None,
    Index(Value),
    /// The value is absent where only the key may be used.
    Entry(Value, Option<Value>),
}

/// The instances of one resource in one module instance.
pub(crate) struct Instances {
    pub addr: ResourceAddr,
    pub expansion: Expansion,
    pub values: Slots,
    /// Stands for an instance that has no value.
    pub(super) unknown: Value,
    pub(super) whole: OnceLock<Value>,
}

impl Instances {
    pub fn keys(&self) -> &Keys {
        &self.expansion.keys
    }

    pub(super) fn read(&self, position: usize) -> Value {
        self.values.get(position).unwrap_or(&self.unknown).clone()
    }

    pub(super) fn read_all(&self) -> Value {
        let collect =
            || self.keys().collect((0..self.keys().len()).map(|position| self.read(position)));
        self.whole.get_or_init(collect).clone()
    }
}

/// The instances of one module call in one module instance.
pub(crate) struct Call {
    pub expansion: Expansion,
    pub children: Vec<Arc<Scope>>,
    pub(super) whole: OnceLock<Value>,
    /// For each output, the call's value with only that output in each instance.
    pub(super) narrowed: Slots,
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

/// Where an expression is evaluated.
#[derive(Clone)]
pub(crate) struct Place<'a> {
    pub scope: &'a Scope,
    pub each: Each,
    /// What `self` stands for.
    pub this: Option<&'a Value>,
}

impl<'a> Place<'a> {
    pub fn of(scope: &'a Scope) -> Self {
        Self { scope, each: Each::None, this: None }
    }

    pub fn with_self(self, this: &'a Value) -> Self {
        Self { this: Some(this), ..self }
    }
}
