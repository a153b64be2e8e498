//! A plan in the notation of `+`, `~` and `-`.

use super::printer::{Color, Key, Printer, plural};
use super::tree::{Position, begin_part, print_diff};
use super::wording::import_origin;
use super::wording::{LEGEND, because, predicate};
use crate::addr::{InstanceAddr, InstanceKey, ObjectAddr, ResourceMode};
use crate::collections::Set;
use crate::diff::tree::Pair;
use crate::plan::{Action, Change, Mode, OutputChange, Plan};
use crate::render::relevance::relevant_attributes;
use crate::render::sink::Sink;
use crate::render::{Style, listed};
use std::{fmt, io};

impl Plan {
    /// Writes the drift, the changes, the summary line and the output changes, but not the warnings.
    /// Sensitive values are hidden and control characters escaped.
    ///
    /// A refresh-only plan shows all drift. Any other shows that of the objects that it changes or that its
    /// changes refer to, and counts the rest.
    pub fn write_text(&self, out: &mut dyn io::Write, style: Style) -> io::Result<()> {
        let mut printer = Printer::for_changes(Sink::new(out), style);
        print_plan(&mut printer, self);
        printer.sink.finish()
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::for_changes(Sink::in_memory(), Style::Plain);
        print_plan(&mut printer, self);
        f.write_str(&printer.sink.text)
    }
}

fn is_shown(change: &&Change) -> bool {
    match change.addr.instance().mode() {
        ResourceMode::Managed => {
            change.action != Action::NoOp || change.moved_from().is_some() || change.is_import()
        }
        _ => change.action == Action::Read,
    }
}

fn print_plan(printer: &mut Printer<'_>, plan: &Plan) {
    let changes = listed(plan.changes().iter().filter(is_shown));
    let has_drift = print_drift(printer, plan, &changes);
    if !plan.has_changes() {
        printer.put(if has_drift { "\n" } else { "" });
        printer.paint(Color::Green, "No changes.");
        printer.put(match plan.mode() {
            Mode::Normal if plan.0.is_minimally_refreshed => {
                " The state matches the configuration.\n"
            }
            Mode::Normal => " Your infrastructure matches the configuration.\n",
            Mode::Destroy => " No objects need to be destroyed.\n",
            Mode::RefreshOnly => " Your infrastructure still matches the state.\n",
        });
        return print_unread(printer, plan);
    }
    if !changes.is_empty() {
        printer.put(if has_drift { "\n" } else { "" });
        print_changes(printer, plan, &changes);
    }
    let outputs: Vec<_> =
        plan.output_changes().iter().filter(|output| output.action != Action::NoOp).collect();
    if !outputs.is_empty() {
        printer.put(if has_drift || !changes.is_empty() { "\n" } else { "" });
        print_outputs(printer, &outputs);
    }
    if changes.is_empty() {
        printer
            .put("\nApplying this plan records that in the state, and changes no real object.\n");
    }
    print_rollouts(printer, plan);
    if plan.is_pipelined() {
        printer.put("\n");
        printer.paint(Color::Bold, "Pipelined:");
        printer.put(" an instance waits only for the instances that it reads.\n");
    }
    print_deferred(printer, plan);
    print_unread(printer, plan);
}

fn print_unread(printer: &mut Printer<'_>, plan: &Plan) {
    if plan.0.is_minimally_refreshed {
        printer.put("\n");
        printer.paint(Color::Cyan, "Note:");
        printer.put(
            " only the objects that would change were read. Drift elsewhere was not looked for.\n",
        );
    }
}

fn print_rollouts(printer: &mut Printer<'_>, plan: &Plan) {
    for rollout in plan.rollouts().iter().filter(|rollout| rollout.units().len() > 0) {
        let units = rollout.units().len();
        printer.put("\n");
        printer.paint(Color::Bold, "Rolling:");
        printer.sink.show(format_args!(
            " {units} instance{} of {}, {} at a time.\n",
            plural(units),
            rollout.address(),
            rollout.at_once()
        ));
    }
}

fn print_deferred(printer: &mut Printer<'_>, plan: &Plan) {
    if plan.deferred().is_empty() {
        return;
    }
    printer.put("\n");
    printer.paint(Color::Yellow, "Deferred:");
    printer.put(" this plan is not complete. A later round will plan the rest.\n");
    for deferred in plan.deferred() {
        printer.sink.show(format_args!("  # {deferred}\n"));
    }
}

/// Returns whether there was any.
fn print_drift(printer: &mut Printer<'_>, plan: &Plan, changes: &[&Change]) -> bool {
    let shows_all = plan.mode() == Mode::RefreshOnly;
    let mut drift =
        listed(plan.drift().iter().filter(|drift| shows_all || drift.action != Action::NoOp));
    let found = drift.len();
    if found > 0 && !shows_all {
        let changed: Set<&ObjectAddr> = changes.iter().map(|change| &change.addr).collect();
        let relevant: Set<InstanceAddr> =
            relevant_attributes(plan).into_iter().map(|(instance, _)| instance).collect();
        drift.retain(|drift| {
            let instance = drift.addr.instance();
            // A reference with no key is to all the instances.
            let resource = instance.resource().instance(InstanceKey::None);
            changed.contains(&drift.addr)
                || relevant.contains(instance)
                || relevant.contains(&resource)
        });
    }
    if !drift.is_empty() {
        printer.paint(Color::Cyan, "Note:");
        printer.put(" objects have changed since the last apply:\n");
    }
    for drift in &drift {
        print_heading(
            printer,
            drift,
            if drift.action == Action::Delete { "has been deleted" } else { "has changed" },
        );
        print_resource(printer, drift);
    }
    let rest = found - drift.len();
    if rest > 0 {
        printer.put(if drift.is_empty() { "" } else { "\n" });
        printer.paint(Color::Cyan, "Note:");
        printer.sink.show(format_args!(
            " {rest} object{} that this plan leaves alone changed since the last apply. \
                 A refresh-only plan shows how.\n",
            plural(rest)
        ));
    }
    found > 0
}

fn print_changes(printer: &mut Printer<'_>, plan: &Plan, changes: &[&Change]) {
    let is_used =
        |(action, _): &&(Action, &str)| changes.iter().any(|change| change.action == *action);
    let legend: Vec<_> = LEGEND.iter().filter(is_used).collect();
    if !legend.is_empty() {
        printer.put("Actions are marked with these symbols:\n");
        for (action, meaning) in legend {
            printer.symbol(*action);
            printer.sink.show(format_args!("{meaning}\n"));
        }
        printer.put("\n");
    }
    printer.put("The following actions will be performed:\n");
    printer.print_each(changes, |printer, change| {
        print_heading(printer, change, predicate(change));
        print_remarks(printer, change);
        print_resource(printer, change);
    });
    printer.put("\n");
    printer.paint(Color::Bold, "Plan:");
    printer.sink.show(format_args!(" {}.\n", plan.summary()));
}

fn print_heading(printer: &mut Printer<'_>, change: &Change, predicate: &str) {
    printer.put("\n  # ");
    match change.moved_from() {
        Some(previous) if change.action == Action::NoOp => {
            printer.paint(Color::Bold, previous);
            printer.put(" has moved to ");
            printer.paint(Color::Bold, &change.addr);
        }
        _ => {
            printer.paint(Color::Bold, &change.addr);
            printer.put(" ");
            if change.action.deletes() {
                printer.paint(Color::Red, predicate)
            } else {
                printer.put(predicate)
            }
        }
    }
    printer.put("\n");
}

fn print_remarks(printer: &mut Printer<'_>, change: &Change) {
    if let Some(reason) = because(change) {
        printer.sink.show(format_args!("  # (because {reason})\n"));
    }
    if let Some(previous) = change.moved_from()
        && change.action != Action::NoOp
    {
        printer.sink.show(format_args!("  # (moved from {previous})\n"));
    }
    if change.keeps_deposed() {
        printer.put("  # (the old object stays deposed until a later round)\n");
    }
    if let Some(origin) = import_origin(change) {
        printer.sink.show(format_args!("  # (imported from {origin})\n"));
        if change.action.deletes() {
            printer.paint(Color::Yellow, "  # Warning: this will destroy the imported object");
            printer.put("\n");
        }
    }
}

fn print_resource(printer: &mut Printer<'_>, change: &Change) {
    let is_forgotten = change.action == Action::Forget;
    let diff = Pair::of(change.before(), change.remains())
        .forced_by(change.replace_paths())
        .sending(change.write_only())
        .diff_block(change.schema());
    printer.symbol(change.action);
    print_block_header(printer, change.addr.instance());
    print_diff(printer, &diff, Position::default().unfolded_if(is_forgotten || change.is_import()));
    printer.put("\n");
}

pub(super) fn print_block_header(printer: &mut Printer<'_>, address: &InstanceAddr) {
    printer.put(if address.mode() == ResourceMode::Managed { "resource " } else { "data " });
    for label in [address.type_name(), address.name()] {
        printer.sink.quoted(label);
        printer.put(" ");
    }
}

fn print_outputs(printer: &mut Printer<'_>, outputs: &[&OutputChange]) {
    let width = outputs.iter().map(|output| Key::name(output.name()).width()).max().unwrap_or(0);
    printer.put("Changes to Outputs:");
    for output in outputs {
        let diff = Pair::diff_output(&output.before, &output.after);
        begin_part(printer, &diff, 0);
        printer.key(Key::name(output.name()), width);
        print_diff(printer, &diff, Position { says_null: true, ..Position::default() });
    }
    printer.put("\n");
}
