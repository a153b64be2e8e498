//! Rules 2 to 5: the order of deletes, from the dependencies that are stored with each object.

use super::Lowering;
use super::cohorts::{Cohort, Groups, Member, Party, Role, members, party};
use super::constraints::{Constraints, Strength};
use crate::addr::{BlockAddr, Map};
use crate::diag::Diagnostic;
use crate::graph::{OpId, Rule};
use crate::plan::Mode;
use crate::plan::planner::Item;
use crate::state::State;
use std::cmp::Reverse;

impl Lowering<'_> {
    pub fn order_deletes(&mut self, prior: &State) {
        if self.subgraphs.iter().all(|subgraph| subgraph.delete.is_none()) {
            return;
        }
        self.delete_deposed_last();
        let members = members(self.items, &self.subgraphs, prior);
        let alike = |a: &Member<'_>, b: &Member<'_>| {
            let (ours, theirs) = (&a.item.change, &b.item.change);
            (a.role, ours.addr.instance().resource(), ours.provider.config())
                == (b.role, theirs.addr.instance().resource(), theirs.provider.config())
                && (a.order, &a.item.stored) == (b.order, &b.item.stored)
        };
        let constrained = |omits_implied: bool| {
            let mut constraints = Constraints::new(&self.builder);
            let cohorts = members.chunk_by(alike).map(|members| Cohort {
                party: party(&mut constraints, &members[0], members.iter()),
                members,
            });
            let cohorts: Vec<Cohort<'_>> = cohorts.collect();
            let mut groups = Groups::new(&cohorts);
            for cohort in &cohorts {
                let cover = if omits_implied { self.cover(cohort, &mut groups) } else { None };
                self.constrain(cohort, cover, &mut groups, &mut constraints);
            }
            constraints
        };
        // What is implied stays so only while no constraint yields.
        let (edges, reversed) = constrained(true)
            .if_acyclic()
            .map_or_else(|| constrained(false).resolve(), |edges| (edges, Vec::new()));
        let names: Map<OpId, &Item> = members
            .iter()
            .filter(|_| !reversed.is_empty())
            .map(|member| (member.end, member.item))
            .collect();
        for (user, used) in
            reversed.iter().filter_map(|(user, used)| names.get(user).zip(names.get(used)))
        {
            self.planner.run.warn(Diagnostic::warning("An object may be deleted before one that depends on it").with_detail(format!(
                "{} depends on {}, but deleting it first would close a cycle, so that order is not kept.",
                user.change.addr, used.change.addr
            )));
        }
        edges.add_to(&mut self.builder);
    }

    /// Rule 2 for objects that an earlier run deposed. They sort just after their instance's current one.
    fn delete_deposed_last(&mut self) {
        let mut current = None;
        for (item, subgraph) in self.items.iter().zip(&self.subgraphs) {
            let addr = &item.change.addr;
            if addr.deposed.is_none() {
                current = subgraph.make.map(|make| (addr.instance(), make.end));
            } else if let Some(((_, make), delete)) =
                current.filter(|(instance, _)| *instance == addr.instance()).zip(subgraph.delete)
            {
                self.builder.wait(delete, make, Rule::Replacement);
            }
        }
    }

    /// Dependency lists are transitive, so most of a list is also in that of some nearer cohort. This finds
    /// one that is sure to come between this cohort and the deletes of all that both depend on.
    fn cover<'a>(&self, cohort: &Cohort<'a>, groups: &mut Groups<'a>) -> Option<&'a Cohort<'a>> {
        let Member { item, order, role, .. } = &cohort.members[0];
        // An import's references are stored as dependencies, but do not order the apply.
        let has_imports = !self.planner.run.catalog.config.root().imports.is_empty();
        let comes_between = |block: &BlockAddr, other: &Cohort<'_>| match role {
            Role::Make => {
                let is_referred_to =
                    **order == item.change.dependencies || item.change.dependencies.contains(block);
                other.party.role == Role::Make
                    && other.members[0].item.change.addr.instance().key().is_none()
                    && is_referred_to
                    && !has_imports
            }
            Role::Delete | Role::LateDelete => other.party.role == *role,
        };
        // The longest list covers the most, so the blocks that may have one are tried first.
        let resolved = groups.resolve(order);
        let near =
            order.iter().zip(&*resolved).filter_map(|(block, group)| Some((block, (*group)?)));
        let mut near: Vec<_> = near
            .map(|(block, group)| (groups.outline(group).longest_order, block, group))
            .collect();
        near.sort_by_key(|(longest, ..)| Reverse(*longest));
        let mut best: Option<(usize, &Cohort<'_>)> = None;
        for (longest, block, group) in near {
            if best.is_some_and(|(length, _)| length >= longest as usize) {
                break;
            }
            // A block in a repeated module has a cohort in every instance, which would be too many to look through.
            for other in
                Some(groups.cohorts(group)).filter(|cohorts| cohorts.len() <= 4).unwrap_or_default()
            {
                let (length, theirs) =
                    (other.members[0].order.len(), &other.members[0].item.change);
                let is_better = length < order.len() && best.is_none_or(|(best, _)| length > best);
                let is_plain = theirs.moved_from().is_none()
                    && theirs.addr.instance().resource() != item.change.addr.instance().resource();
                if is_better
                    && is_plain
                    && other.module() == cohort.module()
                    && comes_between(block, other)
                {
                    best = Some((length, other));
                }
            }
        }
        best.map(|(_, cohort)| cohort)
    }

    fn constrain<'a>(
        &self,
        cohort: &Cohort<'a>,
        cover: Option<&Cohort<'a>>,
        groups: &mut Groups<'a>,
        constraints: &mut Constraints<'_>,
    ) {
        let (planner, Member { item, order, .. }) = (self.planner, &cohort.members[0]);
        let own = [Some(item.change.addr.instance()), item.change.moved_from()]
            .map(|addr| addr.map(|addr| addr.resource().block()));
        // Rule 7: in a destroy, what a provider is configured from outlasts its objects, whatever they have stored.
        let provider = planner
            .run
            .catalog
            .find_provider(cohort.party.provider)
            .filter(|_| planner.options.mode == Mode::Destroy);
        let behind_provider =
            provider.iter().flat_map(|provider| planner.facts.of_provider(*provider).iter());
        let unlisted = behind_provider.filter(|block| order.binary_search(block).is_err());
        let unlisted: Vec<_> = unlisted.map(|block| (block, groups.find(block))).collect();

        // A deposed object may be ordered by another's list, so the two can differ with no new configuration.
        let is_all_stored = *order == &item.stored || item.change.addr.deposed.is_some();
        let cover_block =
            cover.map(|cover| cover.members[0].item.change.addr.instance().resource().block());
        let cover_group = cover_block.and_then(|block| groups.find(&block));
        let covered = cover.map(|cover| groups.resolve(cover.members[0].order)).unwrap_or_default();
        let mut covered = covered.iter().flatten().peekable();
        // The one role whose order against this cohort does not follow from the cover's.
        let unimplied = match cohort.party.role {
            Role::Make => Some(Role::LateDelete),
            Role::Delete => None,
            Role::LateDelete => Some(Role::Make),
        };
        let resolved = groups.resolve(order);
        for (block, group) in order.iter().zip(resolved.iter().copied()).chain(unlisted) {
            let Some(group) = group else { continue };
            let is_covered = covered.next_if_eq(&&group).is_some() && cover_group != Some(group);
            let is_implied =
                is_covered && unimplied.is_none_or(|role| !groups.outline(group).has(role));
            if is_implied || own.iter().flatten().any(|own| own == block) {
                continue;
            }
            let is_stored =
                (is_all_stored && provider.is_none()) || item.stored.binary_search(block).is_ok();
            let within = cohort.module().prefix(planner.facts.shared_depth(cohort.module(), block));
            for used in groups.parties(group, within, constraints) {
                if !is_covered || Some(used.role) == unimplied {
                    link(constraints, cohort.party, *used, is_stored);
                }
            }
        }
    }
}

/// Rules 3 and 4, for a user and what it depends on.
fn link(constraints: &mut Constraints<'_>, user: Party<'_>, used: Party<'_>, is_stored: bool) {
    let (first, then, rule) = match (user.role, used.role) {
        (Role::Make, Role::Make) => return,
        (Role::Delete, Role::Make) => (user, used, Rule::DeleteFirst),
        (Role::Make, Role::Delete) => (used, user, Rule::DeleteFirst),
        (Role::LateDelete, Role::Make) => (used, user, Rule::DeleteLast),
        (Role::Make, Role::LateDelete) => (user, used, Rule::DeleteLast),
        (Role::Delete | Role::LateDelete, Role::Delete | Role::LateDelete) => {
            (user, used, Rule::UserFirst)
        }
    };
    let strength = match (rule == Rule::UserFirst, user.provider == used.provider) {
        _ if !is_stored => Strength::NewlyConfigured,
        (true, true) => Strength::User,
        (true, false) => Strength::UserAcrossProviders,
        (false, true) => Strength::Linked,
        (false, false) => Strength::LinkedAcrossProviders,
    };
    constraints.add(first.ends, then.gates, rule, strength);
}
