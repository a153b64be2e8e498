//! Rules 2 to 5: the order of deletes, from the dependencies that are stored with each object.
//!
//! Objects of one resource that are alike form a cohort, and the cohorts of one block that are alike form
//! a group. Each constraint joins one cohort to one group, so their number does not grow with `count`.

use super::Lowering;
use super::constraints::{Constraints, Steps, Strength};
use crate::addr::{BlockAddr, Map, ModuleAddr, ProviderConfigAddr, ResourceMode, Set};
use crate::diag::Diagnostic;
use crate::graph::{OpId, Rule};
use crate::plan::planner::Item;
use crate::plan::{Action, Mode};
use crate::state::{Dependencies, State};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Make,
    Delete,
    /// The delete of a create-first object.
    LateDelete,
}

/// One make or delete.
struct Member<'a> {
    item: &'a Item,
    role: Role,
    order: &'a Dependencies,
    gate: OpId,
    end: OpId,
}

/// Some makes or deletes that are ordered as one.
#[derive(Clone, Copy)]
struct Party<'a> {
    role: Role,
    provider: &'a ProviderConfigAddr,
    gates: Steps,
    ends: Steps,
}

struct Cohort<'a> {
    party: Party<'a>,
    members: &'a [Member<'a>],
}

impl Cohort<'_> {
    fn module(&self) -> &ModuleAddr {
        self.members[0].item.change.addr.instance().module()
    }
}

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
                let cover = if omits_implied { self.cover(cohort, &groups) } else { None };
                self.constrain(cohort, cover, &mut groups, &mut constraints);
            }
            constraints
        };
        // What is implied stays so only while no constraint yields.
        let (edges, reversed) = constrained(true)
            .if_acyclic()
            .map_or_else(|| constrained(false).resolve(), |edges| (edges, Vec::new()));
        let names: Map<OpId, &Item> =
            members.iter().filter(|_| !reversed.is_empty()).map(|member| (member.end, member.item)).collect();
        for (user, used) in reversed.iter().filter_map(|(user, used)| names.get(user).zip(names.get(used))) {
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
    fn cover<'a>(&self, cohort: &Cohort<'_>, groups: &Groups<'a>) -> Option<&'a Cohort<'a>> {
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
        // A block in a repeated module has a cohort in every instance, which would be too many to look through.
        let near = order.iter().filter_map(|block| {
            Some((block, groups.cohorts.get(block).filter(|cohorts| cohorts.len() <= 4)?))
        });
        let mut best: Option<&Cohort<'_>> = None;
        for (block, other) in
            near.flat_map(|(block, cohorts)| cohorts.iter().map(move |other| (block, *other)))
        {
            let (length, theirs) = (other.members[0].order.len(), &other.members[0].item.change);
            let is_better =
                length < order.len() && best.is_none_or(|best| length > best.members[0].order.len());
            let is_plain = theirs.moved_from().is_none()
                && theirs.addr.instance().resource() != item.change.addr.instance().resource();
            if is_better && is_plain && other.module() == cohort.module() && comes_between(block, other) {
                best = Some(other);
            }
        }
        best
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

        // A deposed object may be ordered by another's list, so the two can differ with no new configuration.
        let is_all_stored = *order == &item.stored || item.change.addr.deposed.is_some();
        let cover_block = cover.map(|cover| cover.members[0].item.change.addr.instance().resource().block());
        let mut covered = cover.iter().flat_map(|cover| cover.members[0].order.iter()).peekable();
        for block in
            order.iter().chain(unlisted).filter(|block| !own.iter().flatten().any(|own| own == *block))
        {
            let is_covered = covered.next_if_eq(&block).is_some() && cover_block.as_ref() != Some(block);
            if is_covered && cohort.party.role == Role::Delete {
                continue;
            }
            let is_stored = (is_all_stored && provider.is_none()) || item.stored.binary_search(block).is_ok();
            let within = cohort.module().prefix(planner.facts.shared_depth(cohort.module(), block));
            for used in groups.get(block, within, constraints) {
                let is_implied = matches!(
                    (cohort.party.role, used.role),
                    (Role::Make, Role::Delete) | (Role::LateDelete, Role::Delete | Role::LateDelete)
                );
                if !(is_covered && is_implied) {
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
        (Role::Delete | Role::LateDelete, Role::Delete | Role::LateDelete) => (user, used, Rule::UserFirst),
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

fn members<'a>(items: &'a [Item], subgraphs: &[super::Subgraph], prior: &'a State) -> Vec<Member<'a>> {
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
        let current = change.addr.deposed.and_then(|_| prior.get(&change.addr.instance().object(None)));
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
fn party<'a>(
    constraints: &mut Constraints<'_>,
    first: &Member<'a>,
    members: impl Iterator<Item = &'a Member<'a>> + Clone,
) -> Party<'a> {
    let gates = constraints.steps(members.clone().map(|member| member.gate));
    let is_same = members.clone().all(|member| member.gate == member.end);
    let ends = if is_same { gates } else { constraints.steps(members.clone().map(|member| member.end)) };
    Party { role: first.role, provider: first.item.change.provider.config(), gates, ends }
}

/// The parties of each block within each module instance, formed when they are first asked for.
struct Groups<'a> {
    cohorts: Map<BlockAddr, Vec<&'a Cohort<'a>>>,
    formed: Set<(BlockAddr, usize)>,
    parties: Map<(BlockAddr, ModuleAddr), Vec<Party<'a>>>,
}

impl<'a> Groups<'a> {
    fn new(all: &'a [Cohort<'a>]) -> Self {
        let mut cohorts: Map<BlockAddr, Vec<&Cohort<'_>>> = Map::default();
        for cohort in all {
            // Stored dependencies still name a moved object by its old address.
            let change = &cohort.members[0].item.change;
            let block = change.addr.instance().resource().block();
            let former =
                change.moved_from().map(|addr| addr.resource().block()).filter(|former| *former != block);
            former
                .into_iter()
                .chain([block])
                .for_each(|block| cohorts.entry(block).or_default().push(cohort));
        }
        Self { cohorts, formed: Set::default(), parties: Map::default() }
    }

    fn get(
        &mut self,
        block: &BlockAddr,
        within: ModuleAddr,
        constraints: &mut Constraints<'_>,
    ) -> &[Party<'a>] {
        let depth = within.steps().len();
        let key = (block.clone(), within);
        if !self.parties.contains_key(&key)
            && self.cohorts.contains_key(block)
            && self.formed.insert((block.clone(), depth))
        {
            self.form(block, depth, constraints);
        }
        self.parties.get(&key).map_or(&[], Vec::as_slice)
    }

    fn form(&mut self, block: &BlockAddr, depth: usize, constraints: &mut Constraints<'_>) {
        let mut cohorts: Vec<(ModuleAddr, &Cohort<'a>)> =
            self.cohorts[block].iter().map(|cohort| (cohort.module().prefix(depth), *cohort)).collect();
        let likeness = |(within, cohort): &(ModuleAddr, &Cohort<'a>)| {
            (within.clone(), cohort.party.role as u8, cohort.party.provider)
        };
        cohorts.sort_by_key(likeness);
        for alike in cohorts.chunk_by(|a, b| likeness(a) == likeness(b)) {
            let (within, first) = &alike[0];
            let members = alike.iter().flat_map(|(_, cohort)| cohort.members);
            let party =
                if alike.len() == 1 { first.party } else { party(constraints, &first.members[0], members) };
            self.parties
                .entry((block.clone(), within.clone()))
                .or_insert_with(|| Vec::with_capacity(2))
                .push(party);
        }
    }
}
