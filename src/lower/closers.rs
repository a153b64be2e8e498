//! Closing each provider and ephemeral resource after all that uses it has ended.
//!
//! A call is over when its step ends. But a token, or a function's provider, may be in use in any step
//! downstream, so there the closer waits for all of those. It waits only for steps that come after its
//! opener, and for their closers, so no cycle can form.

use crate::collections::{Map, OrderedMap};
use crate::digraph::Digraph;
use crate::graph::{Builder, Numbering, Op, OpId, Rule, Vertex};

/// The closer of each opener.
type Closers = OrderedMap<OpId, OpId>;

pub(super) fn add(builder: &mut Builder) {
    let mut calls = Vec::new();
    let mut other_uses = Vec::new();
    for (user, opener) in builder.needs() {
        if builder.op(opener).closer(opener).is_none() {
            continue;
        }
        match builder.op(user) {
            // The apply of a final plan ends later than the plan does.
            Op::FinalPlan { client, .. } if client.id() == opener => {}
            Op::Apply { client, .. } | Op::ReadData { client, .. } if client.id() == opener => {
                calls.push((user, opener));
            }
            _ => other_uses.push((user, opener)),
        }
    }
    let downstream = if other_uses.is_empty() { None } else { Some(Downstream::new(builder)) };
    let closers = builder.add_closers();

    if let Some(mut downstream) = downstream {
        for (user, opener) in other_uses {
            let is_provider = matches!(builder.op(opener), Op::OpenProvider { .. });
            let rule = if is_provider { Rule::Provider } else { Rule::Lease };
            let end = downstream.end_of(user, &closers, builder);
            builder.wait(closers[&opener], end, rule);
        }
        downstream.fill_waiters(&closers, builder);
    }
    for (call, opener) in calls {
        builder.wait(closers[&opener], call, Rule::Provider);
    }
}

/// For each step that is asked about, one that ends when it and all that follows from it has.
struct Downstream {
    numbering: Numbering,
    users: Digraph<Vertex>,
    waiters: Map<OpId, OpId>,
    /// Steps whose waiters wait for nothing yet. Filling them at once would recurse.
    unfilled: Vec<(OpId, OpId)>,
}

impl Downstream {
    fn new(builder: &Builder) -> Self {
        let numbering = builder.numbering();
        let edges = builder.edges(&numbering).map(|(step, before)| (before, step));
        let users = Digraph::new(numbering.ops.len(), edges);
        Self { numbering, users, waiters: Map::default(), unfilled: Vec::new() }
    }

    fn users_of(&self, step: OpId) -> impl Iterator<Item = OpId> {
        self.users.targets(self.numbering.vertices[step]).map(|user| self.numbering.ops[user])
    }

    fn end_of(&mut self, step: OpId, closers: &Closers, builder: &mut Builder) -> OpId {
        if let Some(closer) = closers.get(&step) {
            return *closer;
        }
        if self.users_of(step).next().is_none() {
            return step;
        }
        *self.waiters.entry(step).or_insert_with(|| {
            let waiter = builder.waiter();
            self.unfilled.push((step, waiter));
            waiter
        })
    }

    fn fill_waiters(&mut self, closers: &Closers, builder: &mut Builder) {
        while let Some((step, waiter)) = self.unfilled.pop() {
            builder.wait(waiter, step, Rule::Lease);
            let users: Vec<OpId> = self.users_of(step).collect();
            for user in users {
                let end = self.end_of(user, closers, builder);
                builder.wait(waiter, end, Rule::Lease);
            }
        }
    }
}
