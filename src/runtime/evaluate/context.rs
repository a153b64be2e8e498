//! Where an expression is evaluated.

use crate::addr::InstanceKey;
use crate::analysis::Catalog;
use crate::changes::Keys;
use crate::config::Repetition;
use crate::runtime::values::{Expansion, Instance, Scope};
use crate::value::{Type, Value};
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Context<'a> {
    pub scope: &'a Scope,
    pub each: Each,
    pub this: Option<This<'a>>,
}

impl<'a> Context<'a> {
    pub fn of(scope: &'a Scope) -> Self {
        Self { scope, each: Each::None, this: None }
    }

    /// That of an instance's arguments.
    pub fn of_instance(catalog: &Catalog, instance: &'a Instance) -> Self {
        let repetition = &catalog.resource(instance.block).repetition;
        let each = match instance.scope.resources[catalog.blocks[instance.block].position].ready() {
            Some(instances) => Each::at(&instances.expansion, instance.position, repetition),
            None => Each::None,
        };
        Self { scope: &instance.scope, each, this: None }
    }

    pub fn with(self, this: This<'a>) -> Self {
        Self { this: Some(this), ..self }
    }
}

/// A value that has not been published yet, and that its own conditions or provisioners may read.
#[derive(Clone, Copy)]
pub(crate) enum This<'a> {
    /// The variable at this position.
    Variable(usize, &'a Value),
    /// `self`, and the instance by its name.
    Instance(&'a Instance, &'a Value),
    /// `self` alone, for an object that is being deleted.
    Object(&'a Value),
}

/// What `count` and `each` stand for.
#[derive(Clone)]
pub(crate) enum Each {
    None,
    Index(Value),
    /// The value is absent where only the key may be used.
    Entry(Value, Option<Value>),
}

impl Each {
    pub fn at(expansion: &Expansion, position: usize, repetition: &Repetition) -> Self {
        match (&expansion.keys, repetition) {
            (Keys::Count(_), _) => Self::Index(position.into()),
            (Keys::Names(names), _) => {
                let value = expansion.each_values.get().map(|values| values[position].clone());
                Self::Entry(names[position].clone().into(), value)
            }
            // Validation gives every block one instance, which stands for any.
            (_, Repetition::Count(_)) => Self::Index(Value::unknown(Type::Number)),
            (_, Repetition::ForEach(_)) => {
                Self::Entry(Value::unknown(Type::String), Some(Value::unknown(Type::Dynamic)))
            }
            (_, Repetition::Once | Repetition::Enabled(_)) => Self::None,
        }
    }

    /// For an object whose instance may be gone.
    pub fn of_key(key: &InstanceKey) -> Self {
        match key {
            InstanceKey::None => Self::None,
            InstanceKey::Index(index) => Self::Index((*index).into()),
            InstanceKey::Name(name) => Self::Entry(name.clone().into(), None),
        }
    }
}

/// The module call that made a module instance.
pub(super) struct Caller {
    scope: Arc<Scope>,
    each: Each,
    /// The call's position in the calling module.
    pub call: usize,
}

impl Caller {
    /// `None` for the root module.
    pub fn of(catalog: &Catalog, child: &Scope) -> Option<Self> {
        let (module, call) = catalog.config.module(child.module).parent?;
        let scope = child.parent()?;
        let repetition = &catalog.module(module).calls[call].repetition;
        let each = Each::at(&scope.calls[call].ready()?.expansion, child.position, repetition);
        Some(Self { scope, each, call })
    }

    /// That of the call's arguments.
    pub fn context(&self) -> Context<'_> {
        Context { scope: &self.scope, each: self.each.clone(), this: None }
    }
}
