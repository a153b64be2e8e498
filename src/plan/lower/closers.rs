//! Rules 7 and 8: closing each provider and ephemeral resource after all that uses it has ended.
//!
//! A closer waits only for steps that come after its opener, and for their closers, so no cycle can form.

use super::Lowering;
use crate::addr::{Map, OrderedMap};
use crate::graph::digraph::Digraph;
use crate::graph::{Op, OpId, Rule};

impl Lowering<'_> {
    pub fn add_closers(&mut self) {
        let steps = self.builder.len();
        let users =
            Digraph::new(steps, || self.builder.edges().map(|(step, before)| (before, step)));
        let closers: OrderedMap<usize, OpId> =
            (0..steps).filter_map(|step| Some((step, self.builder.closer_of(step)?))).collect();

        let mut ends = Ends {
            users: &users,
            closers: &closers,
            waiters: Map::default(),
            unfilled: Vec::new(),
        };
        for (&opener, &closer) in &closers {
            let is_provider = matches!(self.builder.get(opener).1, Op::OpenProvider { .. });
            let rule = if is_provider { Rule::Provider } else { Rule::Lease };
            for user in users.targets(opener) {
                let (id, op) = self.builder.get(user);
                // A call is over when it ends. A function or a lease may still be in use further on.
                let is_call = is_provider
                    && !closers.contains_key(&user)
                    && op.operands().any(|operand| self.builder.serial(operand) == opener);
                match op {
                    // The apply of a final plan ends later than the plan does.
                    Op::FinalPlan { .. } if is_call => {}
                    _ if is_call => self.builder.wait(closer, id, rule),
                    _ => {
                        let end = ends.of(self, user);
                        self.builder.wait(closer, end, rule);
                    }
                }
            }
        }
        while let Some((step, waiter)) = ends.unfilled.pop() {
            self.builder.wait(waiter, self.builder.get(step).0, Rule::Lease);
            for user in users.targets(step) {
                let end = ends.of(self, user);
                self.builder.wait(waiter, end, Rule::Lease);
            }
        }
    }
}

/// For each step that is asked about, one that ends when it and all that follows from it has.
struct Ends<'a> {
    users: &'a Digraph,
    closers: &'a OrderedMap<usize, OpId>,
    waiters: Map<usize, OpId>,
    unfilled: Vec<(usize, OpId)>,
}

impl Ends<'_> {
    fn of(&mut self, lowering: &mut Lowering<'_>, step: usize) -> OpId {
        if let Some(closer) = self.closers.get(&step) {
            return *closer;
        } else if self.users.targets(step).next().is_none() {
            return lowering.builder.get(step).0;
        }
        *self.waiters.entry(step).or_insert_with(|| {
            let waiter = lowering.builder.growable_waiter().id();
            self.unfilled.push((step, waiter));
            waiter
        })
    }
}
