//! Closing each provider and ephemeral resource after all that uses it has ended.
//!
//! A call is over when its step ends. But a token, or a function's provider, may be in use in any step
//! downstream, so there the closer waits for all of those. It waits only for steps that come after its
//! opener, and for their closers, so no cycle can form.

use crate::collections::{Map, OrderedMap};
use crate::digraph::Digraph;
use crate::graph::{Builder, Numbering, Op, OpId, Rule, Vertex};

pub(super) fn add(builder: &mut Builder) {
    let numbering = builder.numbering();
    let edges = builder.edges(&numbering).map(|(step, before)| (before, step));
    let users = Digraph::new(numbering.ops.len(), edges);
    let closers: OrderedMap<Vertex, OpId> = numbering
        .ops
        .iter()
        .filter_map(|(step, op)| Some((step, builder.closer_of(*op)?)))
        .collect();

    let mut downstream = Downstream {
        numbering: &numbering,
        users: &users,
        closers: &closers,
        waiters: Map::default(),
        unfilled: Vec::new(),
    };
    for (&opener, &closer) in &closers {
        let opened = numbering.ops[opener];
        let is_provider = matches!(builder.op(opened), Op::OpenProvider { .. });
        let rule = if is_provider { Rule::Provider } else { Rule::Lease };
        for user in users.targets(opener) {
            let step = numbering.ops[user];
            match builder.op(step) {
                // The apply of a final plan ends later than the plan does.
                Op::FinalPlan { client, .. } if client.id() == opened => {}
                Op::Apply { client, .. } | Op::ReadData { client, .. } if client.id() == opened => {
                    builder.wait(closer, step, rule);
                }
                _ => {
                    let end = downstream.end_of(user, builder);
                    builder.wait(closer, end, rule);
                }
            }
        }
    }
    downstream.fill_waiters(builder);
}

/// For each step that is asked about, one that ends when it and all that follows from it has.
struct Downstream<'a> {
    numbering: &'a Numbering,
    users: &'a Digraph<Vertex>,
    closers: &'a OrderedMap<Vertex, OpId>,
    waiters: Map<Vertex, OpId>,
    /// Waiters that wait for nothing yet. Filling them at once would recurse.
    unfilled: Vec<(Vertex, OpId)>,
}

impl Downstream<'_> {
    fn end_of(&mut self, step: Vertex, builder: &mut Builder) -> OpId {
        if let Some(closer) = self.closers.get(&step) {
            return *closer;
        }
        if self.users.edges(step).is_empty() {
            return self.numbering.ops[step];
        }
        *self.waiters.entry(step).or_insert_with(|| {
            let waiter = builder.waiter();
            self.unfilled.push((step, waiter));
            waiter
        })
    }

    fn fill_waiters(&mut self, builder: &mut Builder) {
        let users = self.users;
        while let Some((step, waiter)) = self.unfilled.pop() {
            builder.wait(waiter, self.numbering.ops[step], Rule::Lease);
            for user in users.targets(step) {
                let end = self.end_of(user, builder);
                builder.wait(waiter, end, Rule::Lease);
            }
        }
    }
}
