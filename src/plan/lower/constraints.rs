//! Edges that may have to yield, and the choice of which do.
//!
//! A constraint says that all of some steps end before any of some others starts. They are taken in from
//! the strongest to the weakest, and one yields only where it would close a cycle with those taken so far.
//! Even then it is not dropped whole: it still holds for every step outside that cycle's component.

use crate::addr::Map;
use crate::graph::digraph::Digraph;
use crate::graph::{Builder, OpId, Rule};

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    /// Rules 3 and 4 for a dependency that the state does not have yet.
    NewlyConfigured,
    /// Rule 4.
    LinkedAcrossProviders,
    Linked,
    /// Rule 3.
    UserAcrossProviders,
    User,
}

const STRONGEST_FIRST: [Strength; 5] = [
    Strength::User,
    Strength::UserAcrossProviders,
    Strength::Linked,
    Strength::LinkedAcrossProviders,
    Strength::NewlyConfigured,
];

/// One step by its serial, or from the builder's length upwards a set of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Steps(u32);

#[derive(Clone, Copy)]
struct Constraint {
    first: Steps,
    then: Steps,
    rule: Rule,
    strength: Strength,
}

pub(super) struct Constraints<'a> {
    builder: &'a Builder,
    edges: Edges,
}

/// Constraints that close no cycle.
pub(super) struct Edges {
    steps: usize,
    sets: Vec<Box<[u32]>>,
    list: Vec<Constraint>,
}

impl<'a> Constraints<'a> {
    pub fn new(builder: &'a Builder) -> Self {
        Self { builder, edges: Edges { steps: builder.len(), sets: Vec::new(), list: Vec::new() } }
    }

    pub fn steps(&mut self, members: impl Iterator<Item = OpId>) -> Steps {
        self.edges.intern(members.map(|member| self.builder.serial(member) as u32).collect())
    }

    pub fn add(&mut self, first: Steps, then: Steps, rule: Rule, strength: Strength) {
        self.edges.list.push(Constraint { first, then, rule, strength });
    }

    pub fn if_acyclic(self) -> Option<Edges> {
        let graph = self.digraph();
        graph.post_order(0..graph.len()).is_ok().then_some(self.edges)
    }

    /// Also gives, for each constraint of rule 3 that had to yield, the deletes of a user and of what it used.
    pub fn resolve(mut self) -> (Edges, Vec<(OpId, OpId)>) {
        let mut reversed = Vec::new();
        let all = std::mem::take(&mut self.edges.list);
        for strength in STRONGEST_FIRST {
            let taken = self.edges.list.len();
            self.edges.list.extend(all.iter().filter(|constraint| constraint.strength == strength));
            while self.edges.list.len() > taken && self.yield_once(taken, strength, &mut reversed) {
            }
        }
        (self.edges, reversed)
    }

    /// Weakens those constraints from `taken` on that lie on a cycle, and says whether there were any.
    /// Rule 3 yields as little as it can: in each component, only for one set of deletes at a time.
    fn yield_once(
        &mut self,
        taken: usize,
        strength: Strength,
        reversed: &mut Vec<(OpId, OpId)>,
    ) -> bool {
        let components = self.digraph().components();
        let mut victims: Map<u32, Steps> = Map::default();
        let mut remainders: Map<(Steps, u32), Option<Steps>> = Map::default();
        for constraint in self.edges.list.split_off(taken) {
            let component = components[self.edges.join(constraint.first)];
            let is_on_cycle = component == components[self.edges.fork(constraint.then)];
            let is_rule_three = strength >= Strength::UserAcrossProviders;
            if !is_on_cycle
                || (*victims.entry(component).or_insert(constraint.then) != constraint.then
                    && is_rule_three)
            {
                self.edges.list.push(constraint);
                continue;
            }
            let is_inside = |step: &u32| components[*step as usize] == component;
            let inside = |steps: &Steps| {
                self.edges
                    .members(steps)
                    .iter()
                    .find(|step| is_inside(step))
                    .map(|step| self.builder.get(*step as usize).0)
            };
            if is_rule_three {
                reversed.extend(inside(&constraint.first).zip(inside(&constraint.then)));
            }
            let [first, then] = [constraint.first, constraint.then].map(|steps| {
                *remainders.entry((steps, component)).or_insert_with(|| {
                    let outside: Vec<u32> = self
                        .edges
                        .members(&steps)
                        .iter()
                        .copied()
                        .filter(|step| !is_inside(step))
                        .collect();
                    (!outside.is_empty()).then(|| self.edges.intern(outside))
                })
            });
            self.edges.list.extend(first.map(|first| Constraint { first, ..constraint }));
            self.edges.list.extend(then.map(|then| Constraint { then, ..constraint }));
        }
        !victims.is_empty()
    }

    /// The graph as it would be, with edges from each step to what it waits for.
    fn digraph(&self) -> Digraph {
        let edges = &self.edges;
        Digraph::new(edges.steps + 2 * edges.sets.len(), || {
            let sets = edges.sets.iter().zip(edges.steps as u32..).flat_map(|(members, set)| {
                members.iter().flat_map(move |step| {
                    [
                        (edges.join(Steps(set)), *step as usize),
                        (*step as usize, edges.fork(Steps(set))),
                    ]
                })
            });
            self.builder.edges().chain(sets).chain(
                edges
                    .list
                    .iter()
                    .map(|constraint| (edges.fork(constraint.then), edges.join(constraint.first))),
            )
        })
    }
}

impl Edges {
    fn intern(&mut self, members: Vec<u32>) -> Steps {
        if let [only] = members[..] {
            return Steps(only);
        }
        self.sets.push(members.into());
        Steps((self.steps + self.sets.len() - 1) as u32)
    }

    fn members<'a>(&'a self, steps: &'a Steps) -> &'a [u32] {
        (steps.0 as usize)
            .checked_sub(self.steps)
            .map_or(std::slice::from_ref(&steps.0), |set| &self.sets[set])
    }

    /// The node that waits for all these steps.
    fn join(&self, steps: Steps) -> usize {
        (steps.0 as usize)
            .checked_sub(self.steps)
            .map_or(steps.0 as usize, |set| self.steps + 2 * set)
    }

    /// The node that all these steps wait for.
    fn fork(&self, steps: Steps) -> usize {
        self.join(steps) + usize::from(steps.0 as usize >= self.steps)
    }

    /// Each set gets a waiter for each side and rule that it is used with, so that every edge has one reason.
    pub fn add_to(self, builder: &mut Builder) {
        let mut waiters: Map<(usize, Rule), OpId> = Map::default();
        for Constraint { first, then, rule, .. } in &self.list {
            let [join, fork] = [(first, self.join(*first), true), (then, self.fork(*then), false)]
                .map(|(steps, node, is_join)| {
                    if node < self.steps {
                        return builder.get(node).0;
                    }
                    *waiters.entry((node, *rule)).or_insert_with(|| {
                        let waiter = builder.growable_waiter().id();
                        for step in self.members(steps) {
                            let step = builder.get(*step as usize).0;
                            if is_join {
                                builder.wait(waiter, step, *rule)
                            } else {
                                builder.wait(step, waiter, *rule)
                            }
                        }
                        waiter
                    })
                });
            builder.wait(fork, join, *rule);
        }
    }
}
