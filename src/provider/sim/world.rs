//! What exists in the cloud, and the changes that it refuses. Each step takes constant time.

use super::types::{text, uses};
use crate::addr::Name;
use crate::collections::Map;
use crate::diag::{Code, Diagnostic};
use crate::value::Value;
use std::sync::Arc;
use tokio::time::Instant;

/// An object that exists in the cloud.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Object {
    /// `NAME#GENERATION`, where the generation counts the objects that have had this name.
    pub id: Arc<str>,
    /// Its `name`.
    pub name: Arc<str>,
    /// `sim_object` or `sim_firewall`.
    pub type_name: Arc<str>,
    /// The zone of the provider that created it.
    pub zone: Option<Arc<str>>,
    /// All its attributes, as a refresh would give them.
    pub attributes: Value,
}

impl std::fmt::Debug for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Object")
            .field("id", &self.id)
            .field("zone", &self.zone)
            .finish_non_exhaustive()
    }
}

#[derive(Default)]
pub(super) struct World {
    pub objects: Map<Name, Object>,
    pub tokens: Map<Name, Token>,
    pub refuses_in_use: bool,
    names: Map<Name, Generations>,
    /// How many times live objects list each id in `uses`.
    users: Map<Name, usize>,
}

#[derive(Default)]
struct Generations {
    made: u64,
    alive: u64,
}

#[derive(Default)]
pub(super) struct Token {
    /// How many times it is open.
    pub count: usize,
    pub lapses_at: Option<Instant>,
}

impl World {
    pub fn newest(&self, name: &str) -> Option<&Object> {
        let generations = self.names.get(name).filter(|generations| generations.alive > 0)?;
        (1..=generations.made)
            .rev()
            .find_map(|generation| self.objects.get(&*format!("{name}#{generation}")))
    }

    /// Gives the object its id.
    pub fn insert(&mut self, type_name: Name, zone: Option<Name>, attributes: &Value) -> Object {
        let name = text(attributes, "name").cloned().unwrap_or_default();
        let generations = self.names.entry(name.clone()).or_default();
        generations.made += 1;
        generations.alive += 1;
        let id = Name::from(format!("{name}#{}", generations.made));
        let object =
            Object { attributes: attributes.with("id", id.clone()), id, name, type_name, zone };
        self.claim(attributes);
        self.objects.insert(object.id.clone(), object.clone());
        object
    }

    pub fn replace(&mut self, id: &str, attributes: Value) -> Option<Object> {
        let object = self.objects.get_mut(id)?;
        let old = std::mem::replace(&mut object.attributes, attributes);
        let object = object.clone();
        self.release(&old);
        self.claim(&object.attributes);
        Some(object)
    }

    pub fn remove(&mut self, id: &str) {
        let Some(object) = self.objects.remove(id) else { return };
        self.release(&object.attributes);
        if let Some(generations) = self.names.get_mut(&object.name) {
            generations.alive -= 1;
        }
    }

    fn claim(&mut self, user: &Value) {
        for id in uses(user) {
            *self.users.entry(id.clone()).or_default() += 1;
        }
    }

    fn release(&mut self, user: &Value) {
        for id in uses(user) {
            match self.users.get_mut(id) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.users.remove(id)),
            }
        }
    }

    /// Text that is not a token passes.
    pub fn check_token(&self, secret: Option<&Name>, name: &str) -> Result<(), Diagnostic> {
        let Some(token) = secret.and_then(|secret| secret.strip_prefix("token:")) else {
            return Ok(());
        };
        match self.tokens.get(token) {
            None => Err(Code::Provider.error(format!("{name} came with a token that is closed"))),
            Some(Token { lapses_at: Some(end), .. }) if Instant::now() >= *end => {
                Err(Code::Provider.error(format!("{name} came with a token that has lapsed")))
            }
            Some(_) => Ok(()),
        }
    }

    /// Only new uses count, so an object may go on naming one that has been deleted since.
    pub fn check_uses(&self, name: &str, prior: &Value, planned: &Value) -> Result<(), Diagnostic> {
        let mut absent = uses(planned).filter(|id| !self.objects.contains_key(*id));
        match absent.find(|id| !uses(prior).any(|old| old == *id)) {
            Some(id) => {
                Err(Code::Provider.error(format!("{name} uses {id}, which does not exist")))
            }
            None => Ok(()),
        }
    }

    pub fn check_name(&self, name: &str, planned: &Value) -> Result<(), Diagnostic> {
        let wants_unique = planned.get("unique").and_then(Value::as_bool) == Some(true);
        if !wants_unique {
            return Ok(());
        }
        match self.newest(name) {
            Some(holder) => {
                Err(Code::Provider.error(format!("the name {name} is taken by {}", holder.id)))
            }
            None => Ok(()),
        }
    }

    pub fn check_unused(&self, id: &str) -> Result<(), Diagnostic> {
        if self.refuses_in_use && self.users.contains_key(id) && self.objects.contains_key(id) {
            Err(Code::Provider.error(format!("{id} is still in use")))
        } else {
            Ok(())
        }
    }
}
