//! Makes and deletes, gathered so that few constraints order many of them.
//!
//! Objects of one resource that are alike form a cohort, and the cohorts of one block that are alike form
//! a party. Each constraint joins one cohort to one party, so their number does not grow with `count`.

use super::constraints::{Constraints, Steps};
use crate::addr::{BlockAddr, Map, ModuleAddr, ProviderConfigAddr, ResourceMode, Set};
use crate::graph::OpId;
use crate::plan::Action;
use crate::plan::planner::Item;
use crate::state::{Dependencies, State};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Make,
    Delete,
    /// The delete of a create-first object.
    LateDelete,
}

/// One make or delete.
pub(super) struct Member<'a> {
    pub item: &'a Item,
    pub role: Role,
    pub order: &'a Dependencies,
    pub gate: OpId,
    pub end: OpId,
}

/// Some makes or deletes that are ordered as one.
#[derive(Clone, Copy)]
pub(super) struct Party<'a> {
    pub role: Role,
    pub provider: &'a ProviderConfigAddr,
    pub gates: Steps,
    pub ends: Steps,
}

pub(super) struct Cohort<'a> {
    pub party: Party<'a>,
    pub members: &'a [Member<'a>],
}

impl Cohort<'_> {
    pub fn module(&self) -> &ModuleAddr {
        self.members[0].item.change.addr.instance().module()
    }
}

pub(super) fn members<'a>(
    items: &'a [Item],
    subgraphs: &[super::Subgraph],
    prior: &'a State,
) -> Vec<Member<'a>> {
    let all = || items.iter().zip(subgraphs);
    let makes = all()
        .filter(|(item, _)| item.change.addr.instance().mode() != ResourceMode::Ephemeral)
        .filter_map(|(item, subgraph)| {
            subgraph.make.map(|make| Member {
                item,
                role: Role::Make,
                order: &item.order,
                gate: make.gate,
                end: make.end,
            })
        });
    let deletes = all().filter_map(|(item, subgraph)| {
        let (change, delete) = (&item.change, subgraph.delete?);
        let is_late = change.action == Action::CreateThenDelete
            || (change.action == Action::Delete && change.create_first);
        let current =
            change.addr.deposed.and_then(|_| prior.get(&change.addr.instance().object(None)));
        let order = current.map_or(&item.order, |current| &current.dependencies);
        Some(Member {
            item,
            role: if is_late { Role::LateDelete } else { Role::Delete },
            order,
            gate: delete,
            end: delete,
        })
    });
    makes.chain(deletes).collect()
}

/// The members are all like `first` in role and provider.
pub(super) fn party<'a>(
    constraints: &mut Constraints<'_>,
    first: &Member<'a>,
    members: impl Iterator<Item = &'a Member<'a>> + Clone,
) -> Party<'a> {
    let gates = constraints.steps(members.clone().map(|member| member.gate));
    let is_same = members.clone().all(|member| member.gate == member.end);
    let ends =
        if is_same { gates } else { constraints.steps(members.clone().map(|member| member.end)) };
    Party { role: first.role, provider: first.item.change.provider.config(), gates, ends }
}

/// A block that has cohorts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct GroupId(u32);

/// What can be asked of a block's cohorts without visiting them.
#[derive(Clone, Copy, Default)]
pub(super) struct Outline {
    /// The length of the longest of their dependency lists.
    pub longest_order: u32,
    has_role: [bool; 3],
}

impl Outline {
    pub fn has(self, role: Role) -> bool {
        self.has_role[role as usize]
    }
}

/// The cohorts of each block, and its parties within each module instance, formed when first asked for.
pub(super) struct Groups<'a> {
    ids: Map<BlockAddr, GroupId>,
    /// Both by group.
    cohorts: Vec<Vec<&'a Cohort<'a>>>,
    outlines: Vec<Outline>,
    /// By the place in memory of a dependency list, which many cohorts share.
    resolved: Map<usize, Rc<[Option<GroupId>]>>,
    formed: Set<(GroupId, usize)>,
    parties: Map<(GroupId, ModuleAddr), Vec<Party<'a>>>,
}

impl<'a> Groups<'a> {
    pub fn new(all: &'a [Cohort<'a>]) -> Self {
        let (ids, cohorts, outlines, resolved, formed, parties) = Default::default();
        let mut groups = Self { ids, cohorts, outlines, resolved, formed, parties };
        for cohort in all {
            // Stored dependencies still name a moved object by its old address.
            let change = &cohort.members[0].item.change;
            let block = change.addr.instance().resource().block();
            let former = change
                .moved_from()
                .map(|addr| addr.resource().block())
                .filter(|former| *former != block);
            former.into_iter().chain([block]).for_each(|block| groups.add(block, cohort));
        }
        groups
    }

    fn add(&mut self, block: BlockAddr, cohort: &'a Cohort<'a>) {
        let GroupId(id) = *self.ids.entry(block).or_insert_with(|| {
            self.cohorts.push(Vec::with_capacity(2));
            self.outlines.push(Outline::default());
            GroupId(self.cohorts.len() as u32 - 1)
        });
        self.cohorts[id as usize].push(cohort);
        let outline = &mut self.outlines[id as usize];
        outline.longest_order = outline.longest_order.max(cohort.members[0].order.len() as u32);
        outline.has_role[cohort.party.role as usize] = true;
    }

    pub fn find(&self, block: &BlockAddr) -> Option<GroupId> {
        self.ids.get(block).copied()
    }

    /// The group of each block in a list.
    pub fn resolve(&mut self, list: &'a Dependencies) -> Rc<[Option<GroupId>]> {
        let find = || list.iter().map(|block| self.ids.get(block).copied()).collect();
        Rc::clone(self.resolved.entry(list.as_ptr().addr()).or_insert_with(find))
    }

    pub fn outline(&self, group: GroupId) -> Outline {
        self.outlines[group.0 as usize]
    }

    pub fn cohorts(&self, group: GroupId) -> &[&'a Cohort<'a>] {
        &self.cohorts[group.0 as usize]
    }

    pub fn parties(
        &mut self,
        group: GroupId,
        within: ModuleAddr,
        constraints: &mut Constraints<'_>,
    ) -> &[Party<'a>] {
        let depth = within.steps().len();
        if self.formed.insert((group, depth)) {
            self.form(group, depth, constraints);
        }
        self.parties.get(&(group, within)).map_or(&[], Vec::as_slice)
    }

    fn form(&mut self, group: GroupId, depth: usize, constraints: &mut Constraints<'_>) {
        let mut cohorts: Vec<(ModuleAddr, &Cohort<'a>)> = self
            .cohorts(group)
            .iter()
            .map(|cohort| (cohort.module().prefix(depth), *cohort))
            .collect();
        let likeness = |(within, cohort): &(ModuleAddr, &Cohort<'a>)| {
            (within.clone(), cohort.party.role as u8, cohort.party.provider)
        };
        cohorts.sort_by_key(likeness);
        for alike in cohorts.chunk_by(|a, b| likeness(a) == likeness(b)) {
            let (within, first) = &alike[0];
            let members = alike.iter().flat_map(|(_, cohort)| cohort.members);
            let party = if alike.len() == 1 {
                first.party
            } else {
                party(constraints, &first.members[0], members)
            };
            self.parties
                .entry((group, within.clone()))
                .or_insert_with(|| Vec::with_capacity(2))
                .push(party);
        }
    }
}
