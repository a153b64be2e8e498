//! One `moved` block.

use crate::addr::{InstanceAddr, InstanceKey, ModuleAddr, ModuleStep, ResourceAddr, Target};
use crate::collections::Map;
use crate::config::{ModuleId, Moved};
use crate::diag::{Code, Diagnostics, Span};
use std::collections::BTreeSet;

pub(crate) struct Statement {
    /// The module that declares it, which both ends are relative to.
    pub module: ModuleId,
    pub from: Target,
    pub to: Target,
    pub span: Span,
    /// How many calls lead to that module.
    depth: usize,
}

/// What a move takes as one, from the finest to the coarsest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Instance,
    Resource,
    Module,
}

impl Statement {
    pub(super) fn new(module: ModuleId, path: &ModuleAddr, moved: &Moved) -> Self {
        let Moved { from, to, span } = moved;
        let depth = path.steps().len();
        Self { module, from: from.clone(), to: to.clone(), span: span.clone(), depth }
    }

    /// If neither end has a last key, every instance moves and keeps its own.
    pub fn keeps_keys(&self) -> bool {
        self.from.last_key().is_none() && self.to.last_key().is_none()
    }

    pub(super) fn extent(&self) -> Extent {
        match self.from.resource {
            Some(_) if self.keeps_keys() => Extent::Resource,
            Some(_) => Extent::Instance,
            None => Extent::Module,
        }
    }

    /// Where it moves an instance to, if its keys fit. But for keys, the instance must lie at `from`.
    pub(super) fn destination(&self, addr: &InstanceAddr) -> Option<InstanceAddr> {
        let Self { from, to, .. } = self;
        let (outer, rest) = addr.module().steps().split_at(self.depth);
        let (matched, inner) = rest.split_at(from.module.steps().len());
        let mut steps: Vec<ModuleStep> = outer.iter().chain(to.module.steps()).cloned().collect();
        let mut name = addr.resource().name();
        let mut key = addr.key();
        if let (Some((_, from_key)), Some((to_name, to_key))) = (&from.resource, &to.resource) {
            if matched != from.module.steps() || !(self.keeps_keys() || key == from_key) {
                return None;
            }
            name = to_name;
            if !self.keeps_keys() {
                key = to_key;
            }
        } else {
            let (last, leading) = matched.split_last()?;
            let (from_last, from_leading) = from.module.steps().split_last()?;
            if leading != from_leading || !(self.keeps_keys() || last == from_last) {
                return None;
            }
            if self.keeps_keys() {
                steps.last_mut()?.key = last.key.clone();
            }
            steps.extend_from_slice(inner);
        }
        Some(ResourceAddr::new(ModuleAddr::from_steps(steps), name.clone()).instance(key.clone()))
    }
}

/// The statements that move from one block or call. There may be one for each of many instances.
pub(super) struct Alike {
    /// Those for one instance come first.
    pub all: Vec<Statement>,
    /// Their positions, by the keys that their `from` spells out.
    by_keys: Map<Vec<InstanceKey>, Vec<usize>>,
}

impl Alike {
    pub fn new(mut all: Vec<Statement>) -> Self {
        all.sort_by_key(Statement::keeps_keys);
        let mut by_keys: Map<Vec<InstanceKey>, Vec<usize>> = Map::default();
        for (position, Statement { from, .. }) in all.iter().enumerate() {
            let keys = keys(&from.module, from.resource.as_ref().map(|(_, key)| key));
            by_keys.entry(keys).or_default().push(position);
        }
        Self { all, by_keys }
    }

    /// Those that may fit an instance with these keys, in order. Each spells out only the last few of them,
    /// and may leave the very last open.
    pub fn candidates(&self, keys: &[InstanceKey]) -> impl Iterator<Item = &Statement> {
        let mut open = keys.to_vec();
        if let Some(last) = open.last_mut() {
            *last = InstanceKey::None;
        }
        let spellings = (0..keys.len()).flat_map(|start| [&keys[start..], &open[start..]]);
        let positions: BTreeSet<usize> =
            spellings.filter_map(|keys| self.by_keys.get(keys)).flatten().copied().collect();
        positions.into_iter().map(|position| &self.all[position])
    }
}

/// The key of each call, and then that of the resource.
pub(super) fn keys(module: &ModuleAddr, last: Option<&InstanceKey>) -> Vec<InstanceKey> {
    module.steps().iter().map(|step| &step.key).chain(last).cloned().collect()
}

/// Errors for the statements of one module that disagree, or that lead round in a circle.
pub(super) fn conflicts(statements: &[Statement]) -> Diagnostics {
    let mut by_source: Map<&Target, &Statement> = Map::default();
    let mut by_destination: Map<&Target, &Statement> = Map::default();
    let mut errors = Diagnostics::new();
    for statement in statements {
        let Statement { from, to, span, .. } = statement;
        let earlier = [by_source.insert(from, statement), by_destination.insert(to, statement)];
        for other in earlier.into_iter().flatten() {
            // `a` to `b` moves a whole resource, and `a` to `b[0]` one instance, so they go together.
            if other.keeps_keys() == statement.keeps_keys()
                && (&other.from, &other.to) != (from, to)
            {
                let detail = format!(
                    "This moves {from} to {to}, but {} moves {} to {}.",
                    other.span, other.from, other.to
                );
                let error = Code::InvalidMove.error("Ambiguous move statements");
                errors.push(error.with_detail(detail).at(span));
            }
        }
    }
    // Each end remembers the last walk that reached it. A walk that meets its own mark has gone round.
    let mut walks: Map<&Target, usize> = Map::default();
    for (walk, Statement { from, span, .. }) in statements.iter().enumerate() {
        let mut ends = std::iter::successors(Some(from), |end| Some(&by_source.get(end)?.to));
        if ends.find_map(|end| walks.insert(end, walk)) == Some(walk) {
            let detail =
                format!("Following the moves from {from} leads back to where they have been.");
            errors.push(Code::InvalidMove.error("Cyclic moves").with_detail(detail).at(span));
        }
    }
    errors
}
