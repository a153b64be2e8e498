//! The opcodes of each kind of change, and the graph that they are added to.

use crate::addr::{InstanceAddr, ModuleAddr, ProviderAddr};
use crate::changes::{Action, ChangeRef, Changes, Reading};
use crate::collections::Map;
use crate::diag::{Code, Diagnostic};
use crate::graph::yields::{Client, Object};
use crate::graph::{Builder, OpId, ResultRef, Rule};
use crate::ids::IdVec;
use std::collections::BTreeSet;

/// A create has three, and some are for values and providers.
const STEPS_PER_CHANGE: usize = 4;

/// The places where other steps attach to a change.
#[derive(Clone, Copy, Default)]
pub(super) struct Subgraph {
    pub make: Option<Make>,
    pub delete: Option<OpId>,
    pub forget: Option<OpId>,
}

/// The steps that give an instance its value: a create, an update, a read or an open.
#[derive(Clone, Copy)]
pub(super) struct Make {
    /// Waits for what the configuration refers to.
    pub desired: OpId,
    /// The first step with an effect, which waits for deletes.
    pub gate: OpId,
    pub end: OpId,
}

/// What an instance's configuration waits for.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Inputs {
    /// Nothing but evaluation.
    #[default]
    Settled,
    /// Another instance's create, update or read.
    Changing,
}

/// A graph in the making.
pub(super) struct Draft<'a> {
    changes: &'a Changes,
    pub builder: Builder,
    pub clients: Map<ProviderAddr, ResultRef<Client>>,
    pub subgraphs: IdVec<ChangeRef, Subgraph>,
    /// The first steps of `check` blocks.
    pub checks: BTreeSet<OpId>,
    /// The steps that check the conditions of instances with no change.
    pub instance_checks: Vec<(InstanceAddr, OpId)>,
    /// The steps that evaluate outputs with preconditions.
    pub output_checks: Vec<(ModuleAddr, OpId)>,
}

impl<'a> Draft<'a> {
    pub fn new(changes: &'a Changes) -> Self {
        let acting = changes.all().iter().filter(|change| change.action != Action::NoOp).count();
        Self {
            changes,
            builder: Builder::with_capacity(acting * STEPS_PER_CHANGE),
            clients: Map::default(),
            subgraphs: IdVec::filled(Subgraph::default(), changes.all().len()),
            checks: BTreeSet::new(),
            instance_checks: Vec::new(),
            output_checks: Vec::new(),
        }
    }

    pub fn add_make(&mut self, id: ChangeRef, inputs: Inputs) -> Result<Make, Diagnostic> {
        let change = &self.changes[id];
        let client = self.client(change.provider())?;
        let desired = self.builder.desired(change.addr.instance().clone(), Some(id));
        let mut delete = None;
        let mut depose = None;
        let mut forget = None;
        let end = match change.action {
            Action::Read => self.builder.read_data(client, desired),
            Action::Update => {
                let prior = self.prior(id);
                let plan = self.builder.final_plan(client, Some(desired), Some(prior), id);
                self.builder.apply(client, plan, None)
            }
            Action::ForgetThenCreate => {
                let old = self.prior(id);
                let plan = self.builder.final_plan(client, Some(desired), None, id);
                let forget = *forget.insert(self.builder.forget(old));
                let create = self.builder.apply(client, plan, None);
                self.builder.wait(forget, plan.id(), Rule::PlannedFirst);
                self.builder.wait(create, forget, Rule::Replacement);
                create
            }
            Action::DeleteThenCreate => {
                let old = self.prior(id);
                let plan = self.builder.final_plan(client, Some(desired), None, id);
                let delete_plan = self.builder.final_plan(client, None, Some(old), id);
                let delete = *delete.insert(self.builder.apply(client, delete_plan, None));
                let create = self.builder.apply(client, plan, None);
                // Otherwise the create's plan needs a change that may have to wait for this delete.
                if inputs == Inputs::Settled {
                    self.builder.wait(delete, plan.id(), Rule::PlannedFirst);
                }
                self.builder.wait(create, delete, Rule::Replacement);
                create
            }
            Action::CreateThenDelete if change.keeps_deposed() => {
                let old = self.prior(id);
                let plan = self.builder.final_plan(client, Some(desired), None, id);
                let deposed = self.builder.depose(old, self.changes.unused_deposed_key(id));
                depose = Some(deposed.id());
                self.builder.apply(client, plan, Some(deposed))
            }
            Action::CreateThenDelete => {
                let old = self.prior(id);
                let plan = self.builder.final_plan(client, Some(desired), None, id);
                let delete_plan = self.builder.final_plan(client, None, Some(old), id);
                let deposed = self.builder.depose(old, self.changes.unused_deposed_key(id));
                depose = Some(deposed.id());
                self.builder.wait(deposed.id(), plan.id(), Rule::PlannedFirst);
                self.builder.wait(deposed.id(), delete_plan.id(), Rule::PlannedFirst);
                let create = self.builder.apply(client, plan, Some(deposed));
                let delete = *delete.insert(self.builder.apply(client, delete_plan, Some(deposed)));
                self.builder.wait(delete, create, Rule::Replacement);
                create
            }
            // The verifier refuses this for any action but a create.
            _ => {
                let plan = self.builder.final_plan(client, Some(desired), None, id);
                self.builder.apply(client, plan, None)
            }
        };
        let make = Make { desired: desired.id(), gate: depose.unwrap_or(end), end };
        self.subgraphs[id] = Subgraph { make: Some(make), delete, forget };
        Ok(make)
    }

    pub fn add_open(&mut self, reading: &Reading) -> Result<Make, Diagnostic> {
        let client = self.client(&reading.provider)?;
        let desired = self.builder.desired(reading.addr.clone(), None);
        let open = self.builder.open_ephemeral(client, desired).id();
        Ok(Make { desired: desired.id(), gate: open, end: open })
    }

    pub fn add_delete(&mut self, id: ChangeRef) -> Result<(), Diagnostic> {
        let client = self.client(self.changes[id].provider())?;
        let prior = self.prior(id);
        let plan = self.builder.final_plan(client, None, Some(prior), id);
        self.subgraphs[id].delete = Some(self.builder.apply(client, plan, None));
        Ok(())
    }

    pub fn add_forget(&mut self, id: ChangeRef) {
        let object = self.prior(id);
        self.subgraphs[id].forget = Some(self.builder.forget(object));
    }

    /// An object that does not change has steps only if it moves.
    pub fn add_unchanged(&mut self, id: ChangeRef) {
        if self.changes[id].moved_from().is_some() {
            self.prior(id);
        }
    }

    fn prior(&mut self, id: ChangeRef) -> ResultRef<Object> {
        let change = &self.changes[id];
        let addr = change.addr.instance().clone();
        match (change.addr.deposed, change.moved_from()) {
            (Some(key), _) => self.builder.already_deposed(addr, key, id),
            (None, None) => self.builder.prior(addr, id),
            (None, Some(previous)) => {
                let object = self.builder.prior(previous.clone(), id);
                self.builder.change_addr(object, addr)
            }
        }
    }

    fn client(&self, provider: &ProviderAddr) -> Result<ResultRef<Client>, Diagnostic> {
        let absent =
            || Code::MissingProviderConfig.error("Provider instance not present").about(provider);
        self.clients.get(provider).copied().ok_or_else(absent)
    }
}
