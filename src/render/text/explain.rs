//! Why one instance changes, and what its steps wait for.

use super::printer::Key;
use super::wording::import_origin;
use super::wording::{because, predicate};
use crate::addr::InstanceAddr;
use crate::collections::Map;
use crate::diag::{Subject, printable};
use crate::diff::Edit;
use crate::diff::tree::{Pair, Shape};
use crate::graph::{Op, Rule, Step};
use crate::plan::{Action, Change, Mode, Plan};
use crate::render::sink::Sink;
use crate::value::Path;
use std::collections::{BTreeMap, VecDeque};

/// How many items of one list are named before the rest are counted.
const MAX_LISTED: usize = 10;

impl Plan {
    /// Says why an instance changes, what each of its steps waits for and by which rule, and what made it
    /// create-first. It names attributes but shows no value. An instance that moves is found under either
    /// address. `None` if the plan has no such instance.
    pub fn explain(&self, address: &InstanceAddr) -> Option<String> {
        let is_here = |change: &&Change| change.addr.instance() == address;
        let found = self.changes().iter().find(is_here);
        let moved = || self.changes().iter().find(|change| change.moved_from() == Some(address));
        let Some(change) = found.or_else(moved) else { return self.explain_deferred(address) };
        let address = change.addr.instance();

        let mut sink = Sink::in_memory();
        for change in self.changes().iter().filter(|change| change.addr.instance() == address) {
            write_why(&mut sink, self, change);
        }
        for rollout in self.rollouts() {
            let unit = rollout.unit_of(address);
            if let Some(position) = rollout.units().position(|it| Some(it) == unit.as_ref()) {
                sink.show(format_args!(
                    "  It is in unit {} of the {} of {}, which change {} at a time.\n",
                    position + 1,
                    rollout.units().len(),
                    rollout.address(),
                    rollout.at_once()
                ));
            }
        }
        sink.put(&self.explain_deferred(address).unwrap_or_default());
        let is_own =
            |step: &Step<'_>| step.address().is_some_and(|addr| addr.instance() == address);
        for step in self.graph().steps().filter(|step| is_action(*step)).filter(is_own) {
            write_waits(&mut sink, step);
        }
        Some(sink.text)
    }

    fn explain_deferred(&self, address: &InstanceAddr) -> Option<String> {
        let mut sink = Sink::in_memory();
        for deferred in self.deferred() {
            let is_own = match deferred.subject() {
                Subject::Instance(instance) => instance == address,
                Subject::DeposedObject(object) => object.instance() == address,
                Subject::Resource(block) => block.touches(&address.resource().block()),
                _ => false,
            };
            if is_own {
                sink.show(format_args!("{deferred}.\n"));
            }
        }
        if sink.text.is_empty() { None } else { Some(sink.text) }
    }
}

fn write_why(sink: &mut Sink<'_>, plan: &Plan, change: &Change) {
    sink.show(format_args!("{} {}.\n", change.addr, predicate(change)));
    match (because(change), change.action) {
        (Some(reason), _) => sink.show(format_args!("  That is because {reason}.\n")),
        (None, Action::Create) if plan.drift().iter().any(|drift| drift.addr == change.addr) => {
            sink.put("  That is because the refresh found that its object no longer exists.\n");
        }
        (None, Action::Create) => sink.put("  That is because the state has no object for it.\n"),
        (None, Action::Delete) if plan.mode() == Mode::Destroy => {
            sink.put("  That is because this is a destroy plan.\n");
        }
        _ => {}
    }
    if let Some(previous) = change.moved_from() {
        sink.show(format_args!("  It is moved from {previous}.\n"));
    }
    if let Some(origin) = import_origin(change) {
        sink.show(format_args!("  It is imported from {origin}.\n"));
    }
    let forcing = change.replace_paths().iter().map(|path| visible_part(path, change));
    write_list(sink, "Cannot be changed in place", forcing.collect());
    if change.action == Action::Update || change.action.is_replacement() {
        write_attributes(sink, change);
    }
    if change.create_first && change.action.deletes() {
        write_create_first(sink, change);
    }
}

fn write_attributes(sink: &mut Sink<'_>, change: &Change) {
    let diff = Pair::of(change.before(), &change.after).diff_block(change.schema());
    let Shape::Record { members, blocks, .. } = &diff.shape else { return };
    let blocks = blocks.iter().map(|block| (block.name, &block.diff));
    let edited = members.iter().map(|(name, member)| (*name, member)).chain(blocks);
    let mut names: Vec<&str> = edited
        .filter(|(_, diff)| diff.edit != Edit::Keep && !matches!(diff.shape, Shape::WriteOnly))
        .map(|(name, _)| name)
        .collect();
    names.dedup();
    let (known, unknown): (Vec<_>, Vec<_>) = names
        .into_iter()
        .partition(|name| change.after.get(name).is_none_or(|after| after.is_known()));
    for (title, names) in [("Changed", known), ("Known after apply", unknown)] {
        write_list(
            sink,
            title,
            names.into_iter().map(|name| Key::name(name).to_string()).collect(),
        );
    }
}

fn write_create_first(sink: &mut Sink<'_>, change: &Change) {
    sink.put("  It is create-first because ");
    match change.details.as_ref().and_then(|details| details.create_first_from.as_ref()) {
        _ if change.addr.deposed().is_some() => sink.put("it is a deposed object.\n"),
        Some(block) => {
            sink.show(format_args!("{block} has create_before_destroy and depends on it.\n"))
        }
        None if change.action == Action::Delete => {
            sink.put("it was stored with create_before_destroy.\n")
        }
        None => sink.put("its own block has create_before_destroy.\n"),
    }
}

fn write_list(sink: &mut Sink<'_>, title: &str, items: Vec<String>) {
    if !items.is_empty() {
        sink.show(format_args!("  {title}: {}\n", capped(items).join(", ")));
    }
}

fn write_waits(sink: &mut Sink<'_>, step: Step<'_>) {
    let search = Search::from(step);
    let nothing = if search.found.is_empty() { " no other change." } else { ":" };
    sink.show(format_args!("\n{} waits for{nothing}\n", step.label()));
    for (rule, steps) in &search.found {
        sink.show(format_args!(
            "  by rule {} ({}): {}\n",
            rule.number(),
            rule.name(),
            meaning(*rule)
        ));
        for step in steps.iter().take(MAX_LISTED) {
            let label =
                if is_action(*step) { step.label() } else { "the plan for the new object".into() };
            sink.show(format_args!("    {label}{}\n", search.route_to(*step)));
        }
        if steps.len() > MAX_LISTED {
            sink.show(format_args!("    and {} more\n", steps.len() - MAX_LISTED));
        }
    }
}

fn capped(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MAX_LISTED {
        let rest = items.split_off(MAX_LISTED).len();
        items.push(format!("and {rest} more"));
    }
    items
}

/// The path up to the first sensitive value on it, whose keys are secret too.
fn visible_part(path: &Path, change: &Change) -> String {
    let mut visible = Path::default();
    for step in path.steps() {
        let mut values =
            [change.before(), &change.after].into_iter().filter_map(|value| value.at(&visible));
        if values.any(|value| !value.marks().is_empty()) {
            break;
        }
        visible = visible.join(step.clone());
    }
    printable(&visible.to_string()).into_owned()
}

/// Whether the step acts on an object, as opposed to preparing for that.
fn is_action(step: Step<'_>) -> bool {
    matches!(
        step.op(),
        Op::Apply { .. } | Op::Forget { .. } | Op::ReadData { .. } | Op::OpenEphemeral { .. }
    )
}

fn meaning(rule: Rule) -> &'static str {
    match rule {
        Rule::Reference => "what it refers to is made first",
        Rule::Replacement => "one half of a replacement follows the other",
        Rule::UserFirst => "what depends on an object is deleted before it",
        Rule::DeleteFirst => {
            "a delete comes before the changes of the objects that it is linked to"
        }
        Rule::DeleteLast => {
            "with create_before_destroy, the old object goes after its dependents and dependencies change"
        }
        Rule::PlannedFirst => "nothing is deleted before its replacement has been planned",
        Rule::Provider => "its provider opens after what that is configured from",
        Rule::Lease => "an ephemeral resource closes after all that uses it",
        Rule::ChecksLast => "check blocks run last",
        Rule::Rolling => "a unit starts when enough of those before it have ended",
    }
}

/// The nearest actions that a step waits for, found by looking through the steps that only prepare.
struct Search<'a> {
    /// By the first rule on the way to each.
    found: BTreeMap<Rule, Vec<Step<'a>>>,
    /// For each step that was reached, the one that waits for it.
    reached_from: Map<usize, Step<'a>>,
}

impl<'a> From<Step<'a>> for Search<'a> {
    fn from(start: Step<'a>) -> Self {
        let mut search = Self { found: BTreeMap::new(), reached_from: Map::default() };
        let mut queue = VecDeque::from([(start, None)]);
        while let Some((step, rule)) = queue.pop_front() {
            // It waits only for the final plans of its own replacement, which go without saying.
            if matches!(step.op(), Op::Depose { .. }) {
                continue;
            }
            let operands = step.operands().map(|operand| {
                (operand, matches!(operand.op(), Op::OpenProvider { .. }).then_some(Rule::Provider))
            });
            for (next, next_rule) in
                operands.chain(step.waits_for().map(|(next, rule)| (next, Some(rule))))
            {
                if search.reached_from.contains_key(&next.index()) {
                    continue;
                }
                search.reached_from.insert(next.index(), step);
                match rule.or(next_rule) {
                    Some(rule) if is_action(next) || rule == Rule::PlannedFirst => {
                        search.found.entry(rule).or_default().push(next);
                    }
                    rule => queue.push_back((next, rule)),
                }
            }
        }
        for steps in search.found.values_mut() {
            steps.sort_by_cached_key(|step| step.address());
        }
        search
    }
}

impl Search<'_> {
    /// The values and providers that lead to a step, from the waiter's end.
    fn route_to(&self, step: Step<'_>) -> String {
        let back = |step: &Step<'_>| self.reached_from.get(&step.index()).copied();
        let name = |step: Step<'_>| match step.op() {
            Op::Evaluate { subject } | Op::Check { subject } => Some(subject.to_string()),
            Op::OpenProvider { addr } => Some(addr.to_string()),
            _ => None,
        };
        let mut names: Vec<String> =
            std::iter::successors(back(&step), back).filter_map(name).collect();
        names.reverse();
        if names.is_empty() {
            String::new()
        } else {
            format!(", through {}", capped(names).join(" -> "))
        }
    }
}
