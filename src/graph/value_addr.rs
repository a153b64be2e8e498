//! The addresses of what is evaluated or checked.

use crate::addr::{InstanceAddr, ModuleAddr, Name, ResourceAddr};
use crate::analysis::{Catalog, Declaration};
use crate::config::ModuleId;
use std::fmt;
use std::sync::Arc;

/// Something in a module instance that is evaluated or checked, such as `module.net.local.cidr`.
#[derive(Clone, Debug)]
pub struct ValueAddr(Arc<(ModuleAddr, ValueName)>);

#[derive(Clone, Debug)]
pub(crate) enum ValueName {
    Variable(Name),
    Local(Name),
    Output(Name),
    Check(Name),
    CallForEach(Name),
    /// Also the `count` or `enabled` of an ephemeral resource, which may have changed since the plan.
    ResourceForEach(ResourceAddr),
    Instance(InstanceAddr),
}

impl ValueAddr {
    pub(crate) fn new(module: &ModuleAddr, name: ValueName) -> Self {
        Self(Arc::new((module.clone(), name)))
    }

    /// The module instance that holds it.
    pub fn module(&self) -> &ModuleAddr {
        &self.0.0
    }

    pub(crate) fn name(&self) -> &ValueName {
        &self.0.1
    }

    /// What it names in its module, which is this one.
    pub(crate) fn declaration(&self, catalog: &Catalog, id: ModuleId) -> Option<Declaration> {
        let module = catalog.module(id);
        let resource =
            |addr: &ResourceAddr| catalog.block_named(id, addr.name()).map(Declaration::Resource);
        match self.name() {
            ValueName::Variable(name) => {
                module.variables.get_index_of(name).map(Declaration::Variable)
            }
            ValueName::Local(name) => module.locals.get_index_of(name).map(Declaration::Local),
            ValueName::Output(name) => module.outputs.get_index_of(name).map(Declaration::Output),
            ValueName::Check(name) => module.checks.get_index_of(name).map(Declaration::Check),
            ValueName::CallForEach(name) => {
                module.calls.get_index_of(name).map(Declaration::CallStart)
            }
            ValueName::ResourceForEach(addr) => resource(addr),
            ValueName::Instance(addr) => resource(addr.resource()),
        }
    }

    pub(crate) fn instance(&self) -> Option<&InstanceAddr> {
        if let ValueName::Instance(addr) = self.name() { Some(addr) } else { None }
    }
}

impl fmt::Display for ValueAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name, suffix) = match self.name() {
            ValueName::Variable(name) => ("var", name, ""),
            ValueName::Local(name) => ("local", name, ""),
            ValueName::Output(name) => ("output", name, ""),
            ValueName::Check(name) => ("check", name, ""),
            ValueName::CallForEach(name) => ("module", name, " for_each"),
            ValueName::ResourceForEach(addr) => return write!(f, "{addr} for_each"),
            ValueName::Instance(addr) => return addr.fmt(f),
        };
        self.module().write_prefix(f)?;
        write!(f, "{kind}.{name}{suffix}")
    }
}
