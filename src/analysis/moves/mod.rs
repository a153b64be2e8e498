//! `moved` blocks, and the moves that adding or dropping `count` implies.

mod statement;

use crate::addr::{
    InstanceAddr, InstanceKey, ModuleAddr, ResourceAddr, ResourceMode, ResourceName, Target,
};
use crate::collections::{Map, Set};
use crate::config::{Config, ModuleId, Repetition};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::state::State;
use statement::{Alike, Extent, Statement};
use std::collections::BTreeMap;
use std::sync::Arc;

/// For each instance that was moved, where from.
pub(crate) type Origins = BTreeMap<InstanceAddr, InstanceAddr>;

/// A module path or a block, from the root and without keys.
type Endpoint = (ModuleAddr, Option<ResourceName>);

fn endpoint(declared_in: &ModuleAddr, target: &Target) -> Endpoint {
    let steps = declared_in.steps().iter().chain(target.module.steps()).cloned();
    let name = target.resource.as_ref().map(|(name, _)| name.clone());
    (ModuleAddr::from_steps(steps).without_keys(), name)
}

/// One move of one instance.
struct Hop {
    to: InstanceAddr,
    extent: Extent,
}

pub(crate) struct Moves {
    config: Config,
    /// By what they move from.
    statements: Map<Endpoint, Alike>,
    /// Both ends of every statement. No move is implied there.
    mentioned: Set<Endpoint>,
}

impl Moves {
    pub(super) fn new(config: &Config, errors: &mut Diagnostics) -> Self {
        let mut statements: Map<Endpoint, Vec<Statement>> = Map::default();
        let mut mentioned = Set::default();
        for (index, node) in config.modules().iter().enumerate() {
            let blocks = node.module.moved.iter();
            let declared: Vec<Statement> =
                blocks.map(|moved| Statement::new(ModuleId(index), &node.path, moved)).collect();
            errors.extend(statement::conflicts(&declared));
            for statement in declared {
                let from = endpoint(&node.path, &statement.from);
                mentioned.extend([from.clone(), endpoint(&node.path, &statement.to)]);
                statements.entry(from).or_default().push(statement);
            }
        }
        let statements =
            statements.into_iter().map(|(from, all)| (from, Alike::new(all))).collect();
        Self { config: config.clone(), statements, mentioned }
    }

    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.statements.values().flat_map(|alike| &alike.all)
    }

    /// Rebinds the objects of a state. Each stops short of a destination that is taken, with a warning.
    pub fn apply(
        &self,
        state: &mut State,
        warnings: &mut Diagnostics,
    ) -> Result<Origins, Diagnostic> {
        let mut instances: Vec<&InstanceAddr> =
            state.objects().map(|(addr, _)| addr.instance()).collect();
        instances.retain(|addr| addr.mode() == ResourceMode::Managed);
        instances.dedup();
        let mut routes = Vec::new();
        for &addr in &instances {
            let route = self.route(addr)?;
            if !route.is_empty() {
                routes.push((addr, route));
            }
        }
        let mut origins = Origins::new();
        if routes.is_empty() {
            return Ok(origins);
        }
        let occupied = Occupied::new(&instances, &routes);
        for (from, route) in &routes {
            let is_free = |hop: &&Hop| !occupied.blocks(hop) && !origins.contains_key(&hop.to);
            let free = route.iter().take_while(is_free).count();
            if let Some(Hop { to, .. }) = route.get(free) {
                let detail =
                    format!("{from} cannot move to {to}, because objects are already there.");
                let warning =
                    Code::InvalidMove.warning("Unresolved resource instance address change");
                warnings.push(warning.with_detail(detail));
            }
            if let Some(last) = route[..free].last() {
                origins.insert(last.to.clone(), (*from).clone());
            }
        }
        let destinations: Map<&InstanceAddr, &InstanceAddr> =
            origins.iter().map(|(to, from)| (from, to)).collect();
        let objects = state.shared_objects().map(|(addr, object)| {
            let instance = destinations.get(addr.instance()).copied().unwrap_or(addr.instance());
            (instance.object(addr.deposed), Arc::clone(object))
        });
        *state = state.with_objects(objects.collect());
        Ok(origins)
    }

    /// The moves that an instance is to make, in order.
    fn route(&self, origin: &InstanceAddr) -> Result<Vec<Hop>, Diagnostic> {
        let mut route = Vec::new();
        route.extend(self.implied(origin).map(|to| Hop { to, extent: Extent::Instance }));
        let mut used: Vec<&Statement> = Vec::new();
        while let Some((statement, to)) = self.next_move(route.last().map_or(origin, |hop| &hop.to))
        {
            if used.iter().any(|earlier| std::ptr::eq(*earlier, statement)) {
                let detail = format!("The moves that apply to {origin} go round in a circle.");
                let error = Code::InvalidMove.error("Cyclic moves");
                return Err(error.with_detail(detail).at(&statement.span));
            }
            used.push(statement);
            route.push(Hop { to, extent: statement.extent() });
        }
        Ok(route)
    }

    /// The most specific statement that fits: for the resource, then for each module from the inside out.
    fn next_move(&self, addr: &InstanceAddr) -> Option<(&Statement, InstanceAddr)> {
        if self.statements.is_empty() {
            return None;
        }
        let path = addr.module().without_keys();
        let resource = (path.clone(), Some(addr.resource().name().clone()));
        let modules = (1..=path.steps().len()).rev().map(|depth| (path.prefix(depth), None));
        let endpoints = std::iter::once(resource).chain(modules);
        for from in endpoints {
            let Some(alike) = self.statements.get(&from) else { continue };
            let module = addr.module().prefix(from.0.steps().len());
            let keys = statement::keys(&module, from.1.is_some().then(|| addr.key()));
            for statement in alike.candidates(&keys) {
                if let Some(to) = statement.destination(addr) {
                    return Some((statement, to));
                }
            }
        }
        None
    }

    /// Instance 0 and the only instance are the same, as far as the configuration still has the path.
    fn implied(&self, addr: &InstanceAddr) -> Option<InstanceAddr> {
        let is_mentioned = |depth: usize, name: Option<&ResourceName>| {
            self.mentioned.contains(&(addr.module().prefix(depth).without_keys(), name.cloned()))
        };
        let steps = addr.module().steps();
        let mut node = self.config.module(ModuleId::ROOT);
        let mut new_steps = None;
        for (depth, step) in steps.iter().enumerate() {
            let (position, _, call) = node.module.calls.get_full(&step.call)?;
            if let Some(key) = implied_key(&call.repetition, &step.key)
                && !is_mentioned(depth + 1, None)
            {
                new_steps.get_or_insert_with(|| steps.to_vec())[depth].key = key;
            }
            node = self.config.module(node.children[position]);
        }
        let name = addr.resource().name();
        let mut new_key = None;
        if let Some(resource) = node.module.resources.get(name)
            && let Some(key) = implied_key(&resource.repetition, addr.key())
            && !is_mentioned(steps.len(), Some(name))
        {
            new_key = Some(key);
        }
        match (new_steps, new_key) {
            (None, None) => None,
            (None, Some(key)) => Some(addr.resource().instance(key)),
            (Some(steps), key) => {
                let resource = ResourceAddr::new(ModuleAddr::from_steps(steps), name.clone());
                Some(resource.instance(key.unwrap_or_else(|| addr.key().clone())))
            }
        }
    }
}

fn implied_key(repetition: &Repetition, key: &InstanceKey) -> Option<InstanceKey> {
    match (repetition, key) {
        (Repetition::Count(_), InstanceKey::None) => Some(InstanceKey::Index(0)),
        (Repetition::Once | Repetition::Enabled(_), InstanceKey::Index(0)) => {
            Some(InstanceKey::None)
        }
        _ => None,
    }
}

/// Where the state has objects. As in OpenTofu, a whole resource or module instance moves only to one
/// that has none, after the finer moves out of it.
#[derive(Default)]
struct Occupied<'a> {
    instances: Set<&'a InstanceAddr>,
    resources: Set<&'a ResourceAddr>,
    modules: Set<&'a ModuleAddr>,
}

impl<'a> Occupied<'a> {
    fn new(instances: &[&'a InstanceAddr], routes: &[(&InstanceAddr, Vec<Hop>)]) -> Self {
        let first_moves: Map<&InstanceAddr, Extent> = routes
            .iter()
            .filter_map(|(from, route)| Some((*from, route.first()?.extent)))
            .collect();
        let mut occupied = Self::default();
        for &addr in instances {
            let stays_until = first_moves.get(addr).copied().unwrap_or(Extent::Module);
            occupied.instances.insert(addr);
            if stays_until >= Extent::Resource {
                occupied.resources.insert(addr.resource());
            }
            if stays_until >= Extent::Module {
                occupied.modules.insert(addr.module());
            }
        }
        occupied
    }

    fn blocks(&self, hop: &Hop) -> bool {
        self.instances.contains(&hop.to)
            || (hop.extent == Extent::Resource && self.resources.contains(hop.to.resource()))
            || (hop.extent == Extent::Module && self.modules.contains(hop.to.module()))
    }
}
