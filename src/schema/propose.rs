//! The proposed new state: the configuration, with what the provider computed earlier filled in.

use super::layout::Member;
use super::walk::{Candidates, children, counterpart, edit_children, objects};
use super::{Nesting, Schema};
use crate::value::{Type, Value};

impl Schema {
    /// Configured values win, and a computed attribute that is not configured keeps its prior value.
    pub(crate) fn proposed_new(&self, prior: &Value, config: &Value) -> Value {
        if config.is_null() || !config.is_known() {
            return prior.clone();
        }
        self.fill(prior, config).unwrap_or_else(|| config.clone())
    }

    /// A data source or ephemeral resource before it is read: computed attributes are unknown.
    pub(crate) fn planned_unread(&self, config: &Value) -> Value {
        self.proposed_new(&Value::unknown(self.ty().clone()), config)
    }

    fn fill(&self, prior: &Value, config: &Value) -> Option<Value> {
        if prior.is_null() || !self.layout().has_computed {
            return None;
        }
        self.edit_members(config, |member, config| {
            if member.attribute.computed && config.is_null() {
                let prior = member.of(prior);
                return (!was_configured(member, prior)).then(|| prior.clone());
            }
            let (nesting, schema) =
                member.nested().filter(|(_, schema)| schema.layout().has_computed)?;
            schema.fill_nested(nesting, member.of(prior), config)
        })
    }

    fn fill_nested(&self, nesting: Nesting, prior: &Value, config: &Value) -> Option<Value> {
        match nesting {
            Nesting::Single | Nesting::Group => self.fill(prior, config),
            Nesting::List if !prior.is_known() => {
                let unknown = Value::unknown(self.ty().clone());
                edit_children(config, |_, object| self.fill(&unknown, object))
            }
            Nesting::List | Nesting::Map => edit_children(config, |position, object| {
                self.fill(counterpart(config, position, prior)?, object)
            }),
            Nesting::Set => self.fill_set(prior, config),
        }
    }

    /// Each element takes the first unused prior one that could have come from it.
    fn fill_set(&self, prior: &Value, config: &Value) -> Option<Value> {
        if children(prior).is_empty() || prior == config {
            return None;
        }
        let members = self.layout().members.iter();
        let plain =
            members.filter(|member| !member.attribute.computed && member.nested().is_none());
        let plain: Vec<&str> = plain.map(|member| &*member.name).collect();
        let mut unused = Candidates::new(children(prior), &plain);
        edit_children(config, |_, object| {
            let alike = unused.like(object);
            let position = alike.iter().position(|prior| self.could_yield(object, prior))?;
            self.fill(alike.remove(position), object)
        })
    }

    /// Whether `prior` is `config` with nothing but computed values added.
    fn could_yield(&self, config: &Value, prior: &Value) -> bool {
        if prior.entries().is_none() {
            return true;
        }
        config.entries().is_some()
            && self
                .layout()
                .members
                .iter()
                .all(|it| member_could_yield(it, it.of(config), it.of(prior)))
    }
}

fn member_could_yield(member: &Member, config: &Value, prior: &Value) -> bool {
    if config == prior {
        return true;
    }
    // Providers are written against OpenTofu, where a set never matches loosely, even a computed one.
    if matches!(config.ty(), Type::Set(_)) {
        return false;
    }
    match member.nested() {
        None => member.attribute.computed && config.is_null(),
        Some((nesting, schema)) if nesting.is_single() => schema.could_yield(config, prior),
        Some((_, schema)) => children(prior).iter().enumerate().all(|(position, object)| {
            counterpart(prior, position, config)
                .is_some_and(|config| schema.could_yield(config, object))
        }),
    }
}

/// Whether an optional nested attribute holds something that only a configuration can have set. If so,
/// its absence now is a removal, and not a wish that the provider choose.
fn was_configured(member: &Member, prior: &Value) -> bool {
    member.attribute.optional && holds_argument(member, prior)
}

fn holds_argument(member: &Member, value: &Value) -> bool {
    let Some((nesting, schema)) = member.nested() else { return false };
    objects(nesting, value).iter().any(|object| {
        schema.layout().members.iter().any(|inner| {
            let value = inner.find(object).map(|(_, value)| value).filter(|value| !value.is_null());
            value.is_some_and(|value| !inner.attribute.computed || holds_argument(inner, value))
        })
    })
}
