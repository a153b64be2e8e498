//! Edges that may have to give way, and the choice of which do.
//!
//! A constraint says that all of some steps end before any of some others starts. They are taken in
//! from the strongest to the weakest, and one gives way only where it would close a cycle with those
//! taken so far. Even then it still holds for every step outside that cycle's component.
//!
//! Say that `a[0]` and `a[1]` are to come before `b`, but `b` already comes before `a[1]`. The constraint
//! gives way between `a[1]` and `b`, which are the component, and is replaced by one from `a[0]` to `b`.

use crate::collections::Map;
use crate::digraph::{Component, Digraph};
use crate::graph::{Builder, Numbering, OpId, Rule, Vertex};
use crate::ids::{Id, IdVec, id_type};

/// From the strongest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    /// A user is deleted before what it uses.
    User,
    UserAcrossProviders,
    /// The same, where what it is said to use is only an older object of that block.
    UserOfDeposed,
    /// A delete and a make that are linked.
    Linked,
    LinkedAcrossProviders,
    /// Any of these, for a dependency that the object was not stored with.
    NotStored,
}

impl Strength {
    /// A user's order gives way as little as it can: for one set of deletes at a time.
    fn yields_singly(self) -> bool {
        matches!(self, Self::User | Self::UserAcrossProviders | Self::UserOfDeposed)
    }

    /// Whether an object may now outlive one that it really uses.
    fn warns(self) -> bool {
        matches!(self, Self::User | Self::UserAcrossProviders)
    }
}

id_type! {
    pub(super) struct SetId;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Steps {
    One(Vertex),
    Several(SetId),
}

/// A set has a vertex for each side of a constraint, which keeps N steps after M at N+M edges.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    /// Waits for all the set's steps.
    After,
    /// All the set's steps wait for it.
    Before,
}

#[derive(Clone, Copy)]
struct Constraint {
    first: Steps,
    then: Steps,
    rule: Rule,
    strength: Strength,
}

pub(super) struct Constraints {
    numbering: Numbering,
    sets: IdVec<SetId, Box<[Vertex]>>,
    list: Vec<Constraint>,
}

impl Constraints {
    pub fn new(builder: &Builder) -> Self {
        Self { numbering: builder.numbering(), sets: IdVec::default(), list: Vec::new() }
    }

    pub fn steps(&mut self, members: impl Iterator<Item = OpId>) -> Steps {
        let members = members.map(|member| self.numbering.vertices[member]).collect();
        self.intern(members)
    }

    pub fn add(&mut self, first: Steps, then: Steps, rule: Rule, strength: Strength) {
        self.list.push(Constraint { first, then, rule, strength });
    }

    /// Adds to the graph all that can be kept. Gives the deletes of each user and of what it used,
    /// where their order could not be.
    pub fn resolve(mut self, builder: &mut Builder) -> Vec<(OpId, OpId)> {
        let mut reversed = Vec::new();
        let whole = self.digraph(builder);
        if whole.post_order(whole.vertices()).is_err() {
            let mut all = std::mem::take(&mut self.list);
            all.sort_by_key(|constraint| constraint.strength);
            for equals in all.chunk_by(|a, b| a.strength == b.strength) {
                let settled = self.list.len();
                self.list.extend_from_slice(equals);
                while self.weaken(builder, settled, &mut reversed) {}
            }
        }
        self.add_edges(builder);
        reversed
    }

    /// Weakens the constraints past the settled ones that lie on a cycle, and says whether there were any.
    fn weaken(
        &mut self,
        builder: &Builder,
        settled: usize,
        reversed: &mut Vec<(OpId, OpId)>,
    ) -> bool {
        let components = self.digraph(builder).components();
        let mut victims: Map<Component, Steps> = Map::default();
        let mut remainders: Map<(Steps, Component), Option<Steps>> = Map::default();
        for constraint in self.list.split_off(settled) {
            let component = components[self.vertex(constraint.first, Side::After)];
            if component != components[self.vertex(constraint.then, Side::Before)] {
                self.list.push(constraint);
                continue;
            }
            let victim = *victims.entry(component).or_insert(constraint.then);
            if constraint.strength.yields_singly() && victim != constraint.then {
                self.list.push(constraint);
                continue;
            }
            let is_inside = |step: &Vertex| components[*step] == component;
            if constraint.strength.warns() {
                let inside = |steps: &Steps| {
                    let step = self.members(steps).iter().copied().find(is_inside)?;
                    Some(self.numbering.ops[step])
                };
                reversed.extend(inside(&constraint.first).zip(inside(&constraint.then)));
            }
            let mut outside = |steps: Steps| {
                *remainders
                    .entry((steps, component))
                    .or_insert_with(|| self.without(steps, is_inside))
            };
            let first_outside = outside(constraint.first);
            let then_outside = outside(constraint.then);
            self.list.extend(first_outside.map(|first| Constraint { first, ..constraint }));
            self.list.extend(then_outside.map(|then| Constraint { then, ..constraint }));
        }
        !victims.is_empty()
    }

    /// `None` if nothing is left.
    fn without(&mut self, steps: Steps, is_dropped: impl Fn(&Vertex) -> bool) -> Option<Steps> {
        let mut left = self.members(&steps).to_vec();
        left.retain(|step| !is_dropped(step));
        if left.is_empty() { None } else { Some(self.intern(left)) }
    }

    /// The graph as it would be, with edges from each step to what it waits for.
    fn digraph(&self, builder: &Builder) -> Digraph<Vertex> {
        let sets = self.sets.iter().flat_map(|(id, members)| {
            let after = self.vertex(Steps::Several(id), Side::After);
            let before = self.vertex(Steps::Several(id), Side::Before);
            members.iter().flat_map(move |step| [(after, *step), (*step, before)])
        });
        let constraints = self.list.iter().map(|Constraint { first, then, .. }| {
            (self.vertex(*then, Side::Before), self.vertex(*first, Side::After))
        });
        let vertices = self.numbering.ops.len() + 2 * self.sets.len();
        Digraph::new(vertices, builder.edges(&self.numbering).chain(sets).chain(constraints))
    }

    /// A set gets a waiter for each side and rule that it is used with, so every edge has one reason.
    fn add_edges(&self, builder: &mut Builder) {
        let mut waiters: Map<(SetId, Side, Rule), OpId> = Map::default();
        let mut step_for = |builder: &mut Builder, steps: Steps, side: Side, rule: Rule| match steps
        {
            Steps::One(step) => self.numbering.ops[step],
            Steps::Several(id) => *waiters.entry((id, side, rule)).or_insert_with(|| {
                let waiter = builder.waiter();
                for member in self.sets[id].iter().map(|member| self.numbering.ops[*member]) {
                    match side {
                        Side::After => builder.wait(waiter, member, rule),
                        Side::Before => builder.wait(member, waiter, rule),
                    }
                }
                waiter
            }),
        };
        for &Constraint { first, then, rule, .. } in &self.list {
            let first = step_for(builder, first, Side::After, rule);
            let then = step_for(builder, then, Side::Before, rule);
            builder.wait(then, first, rule);
        }
    }

    fn intern(&mut self, members: Vec<Vertex>) -> Steps {
        match members[..] {
            [only] => Steps::One(only),
            _ => Steps::Several(self.sets.push(members.into())),
        }
    }

    fn members<'a>(&'a self, steps: &'a Steps) -> &'a [Vertex] {
        match steps {
            Steps::One(step) => std::slice::from_ref(step),
            Steps::Several(id) => &self.sets[*id],
        }
    }

    /// The vertices of sets follow those of the steps.
    fn vertex(&self, steps: Steps, side: Side) -> Vertex {
        match steps {
            Steps::One(step) => step,
            Steps::Several(id) => {
                Vertex::new(self.numbering.ops.len() + 2 * id.index() + side as usize)
            }
        }
    }
}
