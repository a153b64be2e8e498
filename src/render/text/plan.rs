//! A plan in the notation of `+`, `~` and `-`.

use super::printer::{Color, Key, Printer, plural, quoted};
use super::tree::Place;
use super::wording::{LEGEND, because, predicate};
use crate::addr::{InstanceAddr, InstanceKey, ObjectAddr, ResourceMode};
use crate::collections::Set;
use crate::plan::{Action, Change, Mode, OutputChange, Plan};
use crate::render::diff::{Diff, Edit, Pair};
use crate::render::relevance::relevant_attributes;
use crate::render::sink::Sink;
use crate::render::{Style, listed};
use crate::value::Type;
use std::{fmt, io};

impl Plan {
    /// Writes the drift, the changes, the summary line and the output changes, but not the warnings.
    /// Sensitive values are hidden and control characters escaped.
    ///
    /// A refresh-only plan shows all drift. Any other shows that of the objects that it changes or that its
    /// changes refer to, and counts the rest.
    pub fn write_text(&self, out: &mut dyn io::Write, style: Style) -> io::Result<()> {
        let mut printer = Printer::for_changes(Sink::new(out), style);
        printer.plan(self);
        printer.sink.finish()
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::for_changes(Sink::in_memory(), Style::Plain);
        printer.plan(self);
        f.write_str(&printer.sink.text)
    }
}

fn is_shown(change: &&Change) -> bool {
    match change.addr.instance().mode() {
        ResourceMode::Managed => {
            change.action != Action::NoOp
                || change.moved_from().is_some()
                || change.import_id().is_some()
        }
        _ => change.action == Action::Read,
    }
}

impl Printer<'_> {
    fn plan(&mut self, plan: &Plan) {
        let changes = listed(plan.changes().iter().filter(is_shown));
        let has_drift = self.drift(plan, &changes);
        if !plan.has_changes() {
            self.put(if has_drift { "\n" } else { "" });
            self.paint(Color::Green, "No changes.");
            return self.put(match plan.mode() {
                Mode::Normal => " Your infrastructure matches the configuration.\n",
                Mode::Destroy => " No objects need to be destroyed.\n",
                Mode::RefreshOnly => " Your infrastructure still matches the state.\n",
            });
        }
        if !changes.is_empty() {
            self.put(if has_drift { "\n" } else { "" });
            self.changes(plan, &changes);
        }
        let outputs: Vec<_> =
            plan.output_changes().iter().filter(|output| output.action != Action::NoOp).collect();
        if !outputs.is_empty() {
            self.put(if has_drift || !changes.is_empty() { "\n" } else { "" });
            self.outputs(&outputs);
        }
        if changes.is_empty() {
            self.put(
                "\nApplying this plan records that in the state, and changes no real object.\n",
            );
        }
    }

    /// Returns whether there was any.
    fn drift(&mut self, plan: &Plan, changes: &[&Change]) -> bool {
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
            self.paint(Color::Cyan, "Note:");
            self.put(" objects have changed since the last apply:\n");
        }
        for drift in &drift {
            self.heading(
                drift,
                if drift.action == Action::Delete { "has been deleted" } else { "has changed" },
            );
            self.resource(drift);
        }
        let rest = found - drift.len();
        if rest > 0 {
            self.put(if drift.is_empty() { "" } else { "\n" });
            self.paint(Color::Cyan, "Note:");
            self.sink.show(format_args!(
                " {rest} object{} that this plan leaves alone changed since the last apply. \
                 A refresh-only plan shows how.\n",
                plural(rest)
            ));
        }
        found > 0
    }

    fn changes(&mut self, plan: &Plan, changes: &[&Change]) {
        let is_used =
            |(action, _): &&(Action, &str)| changes.iter().any(|change| change.action == *action);
        let legend: Vec<_> = LEGEND.iter().filter(is_used).collect();
        if !legend.is_empty() {
            self.put("Actions are marked with these symbols:\n");
            for (action, meaning) in legend {
                self.symbol(*action);
                self.sink.show(format_args!("{meaning}\n"));
            }
            self.put("\n");
        }
        self.put("The following actions will be performed:\n");
        for change in changes {
            self.heading(change, predicate(change));
            self.remarks(change);
            self.resource(change);
        }
        self.put("\n");
        self.paint(Color::Bold, "Plan:");
        self.sink.show(format_args!(" {}.\n", plan.summary()));
    }

    fn heading(&mut self, change: &Change, predicate: &str) {
        self.put("\n  # ");
        match change.moved_from().filter(|_| change.action == Action::NoOp) {
            Some(previous) => {
                self.paint(Color::Bold, previous);
                self.put(" has moved to ");
                self.paint(Color::Bold, &change.addr);
            }
            None => {
                self.paint(Color::Bold, &change.addr);
                self.put(" ");
                if change.action.deletes() {
                    self.paint(Color::Red, predicate)
                } else {
                    self.put(predicate)
                }
            }
        }
        self.put("\n");
    }

    fn remarks(&mut self, change: &Change) {
        if let Some(reason) = because(change) {
            self.sink.show(format_args!("  # (because {reason})\n"));
        }
        if let Some(previous) = change.moved_from().filter(|_| change.action != Action::NoOp) {
            self.sink.show(format_args!("  # (moved from {previous})\n"));
        }
        if let Some(id) = change.import_id() {
            self.sink.show(format_args!("  # (imported from {})\n", quoted(id)));
            if change.action.deletes() {
                self.paint(Color::Yellow, "  # Warning: this will destroy the imported object");
                self.put("\n");
            }
        }
    }

    fn resource(&mut self, change: &Change) {
        let is_forgotten = change.action == Action::Forget;
        let after = if is_forgotten { &change.before } else { &change.after };
        let diff = Pair::of(&change.before, after)
            .forced_by(change.replace_paths())
            .diff_block(&change.schema);
        self.symbol(change.action);
        self.block_header(change.addr.instance());
        self.diff(
            &diff,
            Place::default().unfolded_if(is_forgotten || change.import_id().is_some()),
        );
        self.put("\n");
    }

    pub(super) fn block_header(&mut self, address: &InstanceAddr) {
        self.put(if address.mode() == ResourceMode::Managed { "resource " } else { "data " });
        for label in [address.type_name(), address.name()] {
            self.sink.quoted(label);
            self.put(" ");
        }
    }

    fn outputs(&mut self, outputs: &[&OutputChange]) {
        let width =
            outputs.iter().map(|output| Key::name(output.name()).width()).max().unwrap_or(0);
        self.put("Changes to Outputs:");
        for output in outputs {
            let diff = output_diff(output);
            self.part(&diff, 0);
            self.key(Key::name(output.name()), width);
            self.diff(&diff, Place { says_null: true, ..Place::default() });
        }
        self.put("\n");
    }
}

fn output_diff(output: &OutputChange) -> Diff<'_> {
    let pair = if output.before.is_null() {
        Pair::new(None, Some(&output.after))
    } else {
        Pair::of(&output.before, &output.after)
    };
    let mut diff = pair.diff(&Type::Dynamic);
    if !diff.is_edited() {
        // Only its type changes.
        diff.edit = Edit::Change;
    }
    diff
}
