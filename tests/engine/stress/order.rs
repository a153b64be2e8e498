//! The ordering rules, restated naively over single objects, and the check of a log against them.
//!
//! It takes from the plan only which changes there are, and never looks at the graph.

use super::audit::Call;
use super::design::{Design, Kind, Link, STATUS, name_of, resource_of};
use opgraph::addr::ResourceMode;
use opgraph::plan::{Action, Change, Mode};
use opgraph::provider::sim::{Operation, Phase};
use opgraph::state::State;
use opgraph::{Plan, Value};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// A call about a name; for a delete, about an id; for a provider, about its alias.
    Call(Verb, String),
    /// All that this block or instance refers to is final.
    Inputs(String),
    /// This block or instance is final.
    Whole(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verb {
    Create,
    Update,
    Lookup,
    Delete,
    Plan,
    Open,
    Configure,
}

impl Event {
    fn of(call: &Call) -> Option<Self> {
        let (verb, subject) = match call.operation {
            Operation::Create => (Verb::Create, &*call.name),
            Operation::Update => (Verb::Update, &*call.name),
            Operation::Lookup => (Verb::Lookup, &*call.name),
            Operation::Plan => (Verb::Plan, &*call.name),
            Operation::Open => (Verb::Open, &*call.name),
            Operation::Delete => (Verb::Delete, call.id.as_deref()?),
            Operation::Configure => (Verb::Configure, call.zone.as_deref()?.split_once(':')?.0),
            _ => return None,
        };
        Some(Self::Call(verb, subject.to_owned()))
    }

    /// An update may turn out to change nothing, a token to be unused, and a provider to be kept from the plan.
    fn is_certain(&self) -> bool {
        matches!(self, Self::Call(Verb::Create | Verb::Delete | Verb::Lookup | Verb::Plan, _))
    }

    fn is_make(&self) -> bool {
        matches!(self, Self::Call(Verb::Create | Verb::Update | Verb::Lookup, _))
    }

    fn name(&self) -> Option<&str> {
        if let Self::Call(_, subject) = self { subject.split('#').next() } else { None }
    }
}

/// When an edge may be left out.
#[derive(Clone, Copy, PartialEq)]
enum Yields {
    Never,
    OnCycle,
    OnCycleWithWarning,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Make,
    Delete,
    LateDelete,
}

struct Party {
    event: usize,
    role: Role,
    name: String,
    resource: String,
    dependencies: BTreeSet<String>,
    stored: BTreeSet<String>,
    is_deposed: bool,
}

#[derive(Default)]
pub struct Order {
    events: Vec<Event>,
    numbers: BTreeMap<Event, usize>,
    /// By event: what it waits for, and by which rule.
    waits: Vec<Vec<(usize, u8, Yields)>>,
    makes: BTreeMap<String, usize>,
    parties: Vec<Party>,
    planned: Vec<usize>,
    pub has_warning: bool,
}

pub fn dependencies(object: &opgraph::state::Object) -> BTreeSet<String> {
    object
        .dependencies()
        .map(|target| target.to_string())
        .filter(|it| !it.starts_with("ephemeral."))
        .collect()
}

fn alias(change: &Change) -> Option<String> {
    change.provider().to_string().split_once("].").map(|(_, alias)| alias.to_owned())
}

impl Order {
    /// `before` is the state that the plan was made from.
    pub fn new(design: &Design, before: &State, plan: &Plan) -> Self {
        let has_warning =
            plan.warnings().iter().any(|warning| warning.summary().contains("deleted before"));
        let mut order = Self { has_warning, ..Self::default() };
        order.add_changes(design, before, plan);
        order.add_references(design);
        order.add_providers_and_replacements(plan);
        order.add_dependencies();
        if let Some(&check) = order.makes.get(STATUS) {
            let others = order.planned.clone().into_iter().filter(|event| *event != check);
            others.for_each(|event| order.waits[check].push((event, 11, Yields::Never)));
        }
        order
    }

    fn number(&mut self, event: Event) -> usize {
        *self.numbers.entry(event.clone()).or_insert_with(|| {
            self.events.push(event);
            self.waits.push(Vec::new());
            self.events.len() - 1
        })
    }

    fn always(&mut self, first: Event, then: Event, rule: u8) {
        let (first, then) = (self.number(first), self.number(then));
        self.waits[then].push((first, rule, Yields::Never));
    }

    fn make(&self, name: &str) -> Option<Event> {
        self.makes.get(name).map(|event| self.events[*event].clone())
    }

    fn add_changes(&mut self, design: &Design, before: &State, plan: &Plan) {
        let (reach, create_first, configured) =
            (design.reach(), design.create_first(), design.names());
        let stored: BTreeMap<_, _> = before.objects().collect();
        let mut current: Option<(String, BTreeSet<String>)> = None;
        for change in plan
            .changes()
            .iter()
            .filter(|it| it.address().instance().mode() != ResourceMode::Ephemeral)
        {
            let (address, action) = (change.address().instance().to_string(), change.action());
            let (name, resource) = (name_of(&address), resource_of(&address));
            let object = stored.get(change.address()).filter(|_| !change.before().is_null());
            let stored = object.map(|object| dependencies(object)).unwrap_or_default();
            let is_deposed = change.address().deposed().is_some();
            let is_configured = !is_deposed && configured.contains(&name);
            let mut dependencies = match (is_configured, &current) {
                (true, _) if action == Action::NoOp => reach[&resource].clone(),
                (true, _) => &stored | &reach[&resource],
                (_, Some((of, theirs))) if is_deposed && *of == address => &stored | theirs,
                _ => stored.clone(),
            };
            if !is_deposed && object.is_some() {
                current = Some((address.clone(), dependencies.clone()));
            }
            if let Some(alias) = alias(change).filter(|_| plan.mode() == Mode::Destroy) {
                dependencies.extend(reach[&alias].iter().cloned());
            }
            let is_late = if is_configured {
                create_first.contains(&resource)
            } else {
                is_deposed || object.is_some_and(|object| object.create_before_destroy())
            };
            assert!(
                !action.is_replacement() || is_late == (action == Action::CreateThenDelete),
                "{address}"
            );
            let make = make_of(change).map(|event| (event, Role::Make));
            let delete = delete_of(change)
                .map(|it| (it, if is_late { Role::LateDelete } else { Role::Delete }));
            for (event, role) in make.into_iter().chain(delete) {
                let event = self.number(event);
                self.planned.push(event);
                self.makes.extend((role == Role::Make).then(|| (name.clone(), event)));
                let (name, resource) = (name.clone(), resource.clone());
                let (dependencies, stored) = (dependencies.clone(), stored.clone());
                let party = Party { event, role, name, resource, dependencies, stored, is_deposed };
                self.parties.push(party);
            }
        }
    }

    /// Rules 1 and 5.
    fn add_references(&mut self, design: &Design) {
        for block in &design.blocks {
            let (inputs, whole) =
                (Event::Inputs(block.name.clone()), Event::Whole(block.name.clone()));
            for (target, link) in &block.links {
                let first = self.make(&format!("{target}-0")).filter(|_| *link == Link::First);
                self.always(
                    first.unwrap_or_else(|| Event::Whole(target.clone())),
                    inputs.clone(),
                    1,
                );
            }
            self.always(inputs.clone(), whole.clone(), 1);
            for instance in block.instances() {
                let chain = match block.kind {
                    Kind::Module => {
                        ["base", "top"].map(|part| self.make(&format!("{instance}-{part}")))
                    }
                    Kind::Token => [Some(Event::Call(Verb::Open, instance)), None],
                    Kind::Provider => {
                        self.always(inputs.clone(), Event::Call(Verb::Configure, instance), 7);
                        continue;
                    }
                    _ => [self.make(&instance), None],
                };
                let mut last = inputs.clone();
                for event in chain.into_iter().flatten().chain([whole.clone()]) {
                    self.always(std::mem::replace(&mut last, event.clone()), event, 1);
                }
            }
        }
    }

    /// Rules 2, 6 and 7.
    fn add_providers_and_replacements(&mut self, plan: &Plan) {
        let follows_make = |order: &Self, event: usize| {
            order
                .ancestors(event, |_, _, _| true)
                .keys()
                .any(|before| order.events[*before].is_make())
        };
        let unhindered: BTreeSet<String> = self
            .makes
            .iter()
            .filter(|(_, make)| !follows_make(self, **make))
            .map(|(name, _)| name.clone())
            .collect();
        for change in plan.changes() {
            let name = name_of(&change.address().instance().to_string());
            if let Some(alias) = alias(change) {
                for call in [make_of(change), delete_of(change)].into_iter().flatten() {
                    self.always(Event::Call(Verb::Configure, alias.clone()), call, 7);
                }
            }
            let Some((make, delete)) = self.make(&name).zip(delete_of(change)) else { continue };
            if change.action() != Action::DeleteThenCreate {
                self.always(make, delete, 2);
                continue;
            }
            if unhindered.contains(&name) {
                let (plan, make) =
                    (self.number(Event::Call(Verb::Plan, name.clone())), self.makes[&name]);
                self.waits[plan] = self.waits[make].clone();
                self.always(Event::Call(Verb::Plan, name), delete.clone(), 6);
            }
            self.always(delete, make, 2);
        }
    }

    /// Rules 3, 4 and 5.
    fn add_dependencies(&mut self) {
        let call_and_instance = |party: &Party| {
            let call = party.resource.strip_prefix("module.")?.split('.').next()?.to_owned();
            Some((call, party.name.rsplit_once('-')?.0.to_owned()))
        };
        for user in &self.parties {
            let is_used = |used: &&Party| {
                used.resource != user.resource && user.dependencies.contains(&used.resource)
            };
            for used in self.parties.iter().filter(is_used) {
                if call_and_instance(user)
                    .zip(call_and_instance(used))
                    .is_some_and(|(a, b)| a.0 == b.0 && a != b)
                {
                    continue;
                }
                let (first, then, rule) = match (user.role, used.role) {
                    (Role::Make, Role::Make) => continue,
                    (Role::Delete, Role::Make) | (Role::Make, Role::LateDelete) => (user, used, 4),
                    (Role::LateDelete, Role::Make) | (Role::Make, Role::Delete) => (used, user, 4),
                    _ => (user, used, 3),
                };
                // A current object most likely uses the current one of a block.
                let is_likely = user.is_deposed || !used.is_deposed;
                let is_firm = rule == 3 && is_likely && user.stored.contains(&used.resource);
                let yields = if is_firm { Yields::OnCycleWithWarning } else { Yields::OnCycle };
                self.waits[then.event].push((first.event, rule, yields));
            }
        }
    }

    /// All that an event waits for along the edges that `keep` accepts, each with the rule of its own edge.
    fn ancestors(
        &self,
        event: usize,
        keep: impl Fn(usize, usize, Yields) -> bool,
    ) -> BTreeMap<usize, u8> {
        let (mut found, mut pending) = (BTreeMap::new(), vec![event]);
        let mut is_seen = vec![false; self.events.len()];
        while let Some(then) = pending.pop() {
            for &(first, rule, yields) in &self.waits[then] {
                if !is_seen[first] && keep(first, then, yields) {
                    is_seen[first] = true;
                    found.insert(first, rule);
                    pending.push(first);
                }
            }
        }
        found
    }

    /// Checks the calls of one apply. `victims` are the names that faults were injected for, and `spoiled`
    /// the calls that took effect and were reported as failures. Says whether the rules had a cycle.
    pub fn check(
        &self,
        calls: &[Call],
        victims: &[&str],
        spoiled: impl Fn(&Call) -> bool,
        stopped: bool,
    ) -> bool {
        let made: BTreeMap<Event, &Call> =
            calls.iter().filter_map(|call| Some((Event::of(call)?, call))).collect();
        let all: Vec<_> =
            (0..self.events.len()).map(|event| self.ancestors(event, |_, _, _| true)).collect();
        let has_cycle =
            all.iter().enumerate().any(|(event, ancestors)| ancestors.contains_key(&event));
        assert!(has_cycle || !self.has_warning, "the plan warns of a cycle that is not there");
        let holds = |first: usize, then: usize, yields| match yields {
            Yields::Never => true,
            Yields::OnCycleWithWarning if !self.has_warning => true,
            _ => !all[first].contains_key(&then),
        };
        for (event, call) in &made {
            let number = self.numbers.get(event).copied();
            let is_planned = number.is_some_and(|number| self.planned.contains(&number));
            assert!(is_planned || !call.operation.is_change(), "{event:?} was not planned");
            for (first, rule) in number.iter().flat_map(|number| self.ancestors(*number, holds)) {
                let first = &self.events[first];
                let is_kept = made.get(first).map_or(!first.is_certain(), |first| {
                    first.ended < call.started && first.phase == Phase::Done && !spoiled(first)
                });
                assert!(
                    is_kept,
                    "rule {rule}: {event:?} did not wait for the success of {first:?}"
                );
            }
        }
        for &number in
            self.planned.iter().filter(|number| !stopped && self.events[**number].is_certain())
        {
            let names =
                all[number].keys().chain([&number]).filter_map(|event| self.events[*event].name());
            let is_excused = names.into_iter().any(|name| victims.contains(&name));
            let event = &self.events[number];
            assert!(
                is_excused || made.contains_key(event),
                "{event:?} was skipped, though nothing before it failed"
            );
        }
        self.check_leases(calls, &made);
        has_cycle
    }

    /// Rule 8.
    fn check_leases(&self, calls: &[Call], made: &BTreeMap<Event, &Call>) {
        for close in calls.iter().filter(|call| call.operation == Operation::Close) {
            let open = self.numbers[&Event::Call(Verb::Open, close.name.to_string())];
            for (event, call) in made.iter().filter(|(_, call)| call.ended > close.started) {
                // The check comes after everything, and uses nothing.
                let Some(&number) = self.numbers.get(event).filter(|_| *call.name != *STATUS)
                else {
                    continue;
                };
                let uses = self
                    .ancestors(number, |_, _, yields| yields == Yields::Never)
                    .contains_key(&open);
                assert!(!uses, "rule 8: {} was closed before {call:?} ended", close.name);
            }
        }
    }
}

fn make_of(change: &Change) -> Option<Event> {
    let verb = match change.action() {
        Action::Create | Action::DeleteThenCreate | Action::CreateThenDelete => Verb::Create,
        Action::Update => Verb::Update,
        Action::Read if change.address().instance().mode() == ResourceMode::Data => Verb::Lookup,
        _ => return None,
    };
    Some(Event::Call(verb, name_of(&change.address().instance().to_string())))
}

fn delete_of(change: &Change) -> Option<Event> {
    let deletes = change.action() == Action::Delete || change.action().is_replacement();
    let is_managed = change.address().instance().mode() == ResourceMode::Managed;
    let id = change.before().get("id").and_then(Value::as_str).filter(|_| deletes && is_managed)?;
    Some(Event::Call(Verb::Delete, id.to_owned()))
}
