//! `moved` and `removed` blocks, and the moves that adding or dropping `count` implies.

use crate::addr::{
    InstanceAddr, InstanceKey, Map, ModuleAddr, ModuleStep, ResourceAddr, ResourceMode,
    ResourceName, Set, Target,
};
use crate::config::{Config, ModuleId, Moved, Removed, Repetition};
use crate::diag::{Diagnostic, Diagnostics};
use crate::runtime::{Catalog, Run, Scope};
use crate::state::State;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A module path or a block, from the root and without keys.
type Place = (ModuleAddr, Option<ResourceName>);

fn place(declared_in: &ModuleAddr, target: &Target) -> Place {
    let path =
        ModuleAddr::from_steps(declared_in.steps().iter().chain(target.module.steps()).cloned());
    (path.without_keys(), target.resource.as_ref().map(|(name, _)| name.clone()))
}

#[derive(Clone, Copy)]
struct Statement<'a> {
    module: ModuleId,
    /// How many calls lead to the module that declares it.
    depth: usize,
    moved: &'a Moved,
}

impl Statement<'_> {
    /// If neither end has a last key, every instance moves and keeps its own.
    fn keeps_keys(self) -> bool {
        self.moved.from.last_key().is_none() && self.moved.to.last_key().is_none()
    }

    /// Takes an address that lies at the statement's place, whatever its keys.
    fn apply(self, addr: &InstanceAddr) -> Option<InstanceAddr> {
        let Moved { from, to, .. } = self.moved;
        let (outer, rest) = addr.module().steps().split_at(self.depth);
        let (matched, inner) = rest.split_at(from.module.steps().len());
        let mut steps: Vec<ModuleStep> = outer.iter().chain(to.module.steps()).cloned().collect();
        if let (Some((_, from_key)), Some((to_name, to_key))) = (&from.resource, &to.resource) {
            let key = if self.keeps_keys() { addr.key() } else { to_key };
            let fits =
                matched == from.module.steps() && (self.keeps_keys() || addr.key() == from_key);
            return fits.then(|| {
                ResourceAddr::new(ModuleAddr::from_steps(steps), to_name.clone())
                    .instance(key.clone())
            });
        }
        let ((last, leading), (from_last, from_leading)) =
            (matched.split_last()?, from.module.steps().split_last()?);
        if self.keeps_keys() {
            steps.last_mut()?.key = last.key.clone();
        }
        steps.extend_from_slice(inner);
        let fits = leading == from_leading && (self.keeps_keys() || last == from_last);
        fits.then(|| {
            ResourceAddr::new(ModuleAddr::from_steps(steps), addr.resource().name().clone())
                .instance(addr.key().clone())
        })
    }
}

pub(super) struct Moves<'a> {
    config: &'a Config,
    /// By the place that they move from; those for one instance come first.
    statements: Map<Place, Vec<Statement<'a>>>,
    /// Both ends of every statement. No move is implied there.
    mentioned: Set<Place>,
}

/// For each instance that was moved, where from.
pub(super) type Origins = BTreeMap<InstanceAddr, InstanceAddr>;

impl<'a> Moves<'a> {
    pub fn new(catalog: &'a Catalog) -> Result<Self, Diagnostics> {
        let mut moves =
            Self { config: &catalog.config, statements: Map::default(), mentioned: Set::default() };
        let mut errors = Diagnostics::new();
        for (id, node) in catalog.config.modules().iter().enumerate() {
            errors.extend(conflicts(&node.module.moved));
            errors.extend(
                node.module
                    .removed
                    .iter()
                    .filter_map(|removed| still_declared(catalog, &node.path, removed)),
            );
            for moved in &node.module.moved {
                let statement =
                    Statement { module: ModuleId(id), depth: node.path.steps().len(), moved };
                moves.statements.entry(place(&node.path, &moved.from)).or_default().push(statement);
                moves.mentioned.extend([&moved.from, &moved.to].map(|end| place(&node.path, end)));
            }
        }
        moves
            .statements
            .values_mut()
            .for_each(|statements| statements.sort_by_key(|statement| statement.keeps_keys()));
        errors.or_ok(moves)
    }

    /// Rebinds the objects of a state. Each stops short of an address that is taken, with a warning.
    pub fn apply(&self, state: &mut State, run: &Run) -> Result<Origins, Diagnostic> {
        let mut trails: Vec<(&InstanceAddr, Vec<InstanceAddr>)> = Vec::new();
        let mut previous = None;
        for addr in state
            .objects()
            .map(|(addr, _)| addr.instance())
            .filter(|addr| addr.mode() == ResourceMode::Managed)
        {
            if previous.replace(addr) != Some(addr) {
                trails
                    .extend(Some((addr, self.trail(addr)?)).filter(|(_, trail)| !trail.is_empty()));
            }
        }
        let mut origins = Origins::new();
        if trails.is_empty() {
            return Ok(origins);
        }
        let occupied: Set<&InstanceAddr> =
            state.objects().map(|(addr, _)| addr.instance()).collect();
        for (from, trail) in trails {
            let free = trail
                .iter()
                .take_while(|to| !occupied.contains(to) && !origins.contains_key(to))
                .count();
            if let Some(taken) = trail.get(free) {
                let detail = format!("{from} cannot move to {taken}, which already has an object.");
                run.warn(
                    Diagnostic::warning("Unresolved resource instance address change")
                        .with_detail(detail),
                );
            }
            origins.extend(trail[..free].last().map(|to| (to.clone(), from.clone())));
        }
        let destinations: Map<&InstanceAddr, &InstanceAddr> =
            origins.iter().map(|(to, from)| (from, to)).collect();
        let objects = state.shared_objects().map(|(addr, object)| {
            (
                destinations
                    .get(addr.instance())
                    .map_or_else(|| addr.clone(), |to| to.object(addr.deposed)),
                Arc::clone(object),
            )
        });
        *state = state.with_objects(objects.collect());
        Ok(origins)
    }

    /// The addresses that an instance is to pass through, in order.
    fn trail(&self, origin: &InstanceAddr) -> Result<Vec<InstanceAddr>, Diagnostic> {
        let mut trail: Vec<InstanceAddr> = self.implied(origin).into_iter().collect();
        let mut used: Vec<*const Moved> = Vec::new();
        while let Some((statement, next)) = self.next_move(trail.last().unwrap_or(origin)) {
            if used.contains(&std::ptr::from_ref(statement.moved)) {
                let detail = format!("The moves that apply to {origin} go round in a circle.");
                return Err(Diagnostic::error("Cyclic moves")
                    .with_detail(detail)
                    .at(&statement.moved.span));
            }
            used.push(statement.moved);
            trail.push(next);
        }
        Ok(trail)
    }

    /// The most specific statement that fits: for the resource, and then for each module from the inside out.
    fn next_move(&self, addr: &InstanceAddr) -> Option<(Statement<'a>, InstanceAddr)> {
        if self.statements.is_empty() {
            return None;
        }
        let path = addr.module().without_keys();
        let modules = (1..=path.steps().len()).rev().map(|depth| (path.prefix(depth), None));
        let places =
            std::iter::once((path.clone(), Some(addr.resource().name().clone()))).chain(modules);
        let mut statements = places.filter_map(|place| self.statements.get(&place)).flatten();
        statements.find_map(|statement| Some((*statement, statement.apply(addr)?)))
    }

    /// Instance 0 and the only instance are the same, as far as the configuration still has the path.
    fn implied(&self, addr: &InstanceAddr) -> Option<InstanceAddr> {
        let is_free = |depth: usize, name: Option<&ResourceName>| {
            !self.mentioned.contains(&(addr.module().prefix(depth).without_keys(), name.cloned()))
        };
        let (mut node, steps) = (self.config.module(ModuleId::ROOT), addr.module().steps());
        let mut changed: Option<Vec<ModuleStep>> = None;
        for (depth, step) in steps.iter().enumerate() {
            let (index, _, call) = node.module.calls.get_full(&step.call)?;
            if let Some(key) =
                implied_key(&call.repetition, &step.key).filter(|_| is_free(depth + 1, None))
            {
                changed.get_or_insert_with(|| steps.to_vec())[depth].key = key;
            }
            node = self.config.module(node.children[index]);
        }
        let name = addr.resource().name();
        let key = node
            .module
            .resources
            .get(name)
            .and_then(|resource| implied_key(&resource.repetition, addr.key()));
        let key = key.filter(|_| is_free(steps.len(), Some(name)));
        let resource = match changed {
            Some(steps) => ResourceAddr::new(ModuleAddr::from_steps(steps), name.clone()),
            None => key.as_ref().map(|_| addr.resource().clone())?,
        };
        Some(resource.instance(key.unwrap_or_else(|| addr.key().clone())))
    }

    /// After the walk: nothing may move away from an address that the configuration still has.
    pub fn check_vacated(&self, run: &Run) -> Diagnostics {
        let statements = self.statements.values().flatten();
        let occupied = statements.filter(|statement| {
            run.scopes(statement.module).iter().any(|scope| is_declared(run, scope, **statement))
        });
        let error = |Statement { moved, .. }: &Statement<'_>| {
            let detail = format!(
                "The configuration still declares {}. Rename it to {}, or drop the move.",
                moved.from, moved.to
            );
            Diagnostic::error("Moved object still exists").with_detail(detail).at(&moved.span)
        };
        occupied.map(error).collect()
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

fn is_declared(run: &Run, scope: &Scope, statement: Statement<'_>) -> bool {
    let from = &statement.moved.from;
    let mut steps: Vec<ModuleStep> =
        scope.addr.steps().iter().chain(from.module.steps()).cloned().collect();
    let call = if from.resource.is_none() { steps.pop() } else { None };
    let keys = run.find_scope(&ModuleAddr::from_steps(steps)).and_then(|scope| {
        let module = run.catalog.module(scope.module);
        match (&from.resource, call) {
            (Some((name, _)), _) => {
                Some(scope.resources[module.resources.get_index_of(name)?].get()?.keys())
            }
            (None, call) => {
                Some(&scope.calls[module.calls.get_index_of(&call?.call)?].get()?.expansion.keys)
            }
        }
    });
    keys.is_some_and(|keys| statement.keeps_keys() || keys.position(from.last_key()).is_some())
}

fn conflicts(statements: &[Moved]) -> Diagnostics {
    let (mut by_source, mut by_destination): (Map<&Target, &Moved>, Map<&Target, &Moved>) =
        Default::default();
    let mut errors = Diagnostics::new();
    for moved in statements {
        // `a` to `b` moves a whole resource, and `a` to `b[0]` only one instance of it, so they can go together.
        let is_whole =
            |moved: &Moved| moved.from.last_key().is_none() && moved.to.last_key().is_none();
        let earlier =
            [by_source.insert(&moved.from, moved), by_destination.insert(&moved.to, moved)]
                .into_iter()
                .flatten();
        let clashes = earlier.filter(|other| {
            is_whole(other) == is_whole(moved)
                && (&other.from, &other.to) != (&moved.from, &moved.to)
        });
        errors.extend(clashes.map(|other| {
            let detail = format!(
                "This moves {} to {}, but {} moves {} to {}.",
                moved.from, moved.to, other.span, other.from, other.to
            );
            Diagnostic::error("Ambiguous move statements").with_detail(detail).at(&moved.span)
        }));
    }
    let mut reached_from: Map<&Target, usize> = Map::default();
    for (walk, moved) in statements.iter().enumerate() {
        let chain = std::iter::successors(Some(&moved.from), |from| Some(&by_source.get(from)?.to));
        if chain.filter_map(|end| reached_from.insert(end, walk)).next() == Some(walk) {
            let detail = format!(
                "Following the moves from {} leads back to where they have been.",
                moved.from
            );
            errors.push(Diagnostic::error("Cyclic moves").with_detail(detail).at(&moved.span));
        }
    }
    errors
}

fn still_declared(
    catalog: &Catalog,
    declared_in: &ModuleAddr,
    removed: &Removed,
) -> Option<Diagnostic> {
    let (path, name) = place(declared_in, &removed.from);
    let module = catalog.module(catalog.config.find(&path)?);
    name.is_none_or(|name| module.resources.contains_key(&name)).then(|| {
        let detail = format!(
            "The configuration still declares {}. Take out that block, or this one.",
            removed.from
        );
        Diagnostic::error("Removed object still exists").with_detail(detail).at(&removed.span)
    })
}

/// The `removed` block that covers a resource, and the module that declares it.
pub(crate) fn removal<'a>(
    config: &'a Config,
    addr: &ResourceAddr,
) -> Option<(ModuleId, &'a Removed)> {
    let steps = addr.module().steps();
    let modules = (0..=steps.len())
        .rev()
        .filter_map(|depth| Some((depth, config.find(&addr.module().prefix(depth))?)));
    modules.into_iter().find_map(|(depth, id)| {
        let covers = |removed: &&Removed| {
            let (named, rest) = (removed.from.module.steps(), &steps[depth..]);
            let is_inside =
                named.len() <= rest.len() && named.iter().zip(rest).all(|(a, b)| a.call == b.call);
            is_inside
                && removed
                    .from
                    .resource
                    .as_ref()
                    .is_none_or(|(name, _)| named.len() == rest.len() && name == addr.name())
        };
        let candidates = config.module(id).module.removed.iter().filter(covers);
        Some((id, candidates.max_by_key(|removed| removed.from.resource.is_some())?))
    })
}
