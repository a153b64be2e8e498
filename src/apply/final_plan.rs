//! The last word on what one call is to do, which must agree with the change that was approved.

use super::applying::Applying;
use super::earlier::not_as_left;
use crate::addr::ObjectAddr;
use crate::changes::ChangeRef;
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::Permit;
use crate::runtime::{Client, Existing, Instance, ObjectClient, decode, propose};
use crate::schema::{Schema, Violation};
use crate::state::{Object, Operation};
use crate::value::Value;
use std::sync::Arc;

/// The object that a change starts from.
pub(super) struct Prior {
    pub addr: ObjectAddr,
    pub object: Arc<Object>,
    /// Refreshed and marked.
    pub value: Value,
}

impl Prior {
    /// An object as the state has it now, which is not as the plan had it.
    pub fn stored(
        addr: &ObjectAddr,
        object: &Arc<Object>,
        schema: &Schema,
    ) -> Result<Arc<Self>, Diagnostic> {
        let value = decode(object, schema).map_err(|_| not_as_left(addr))?;
        Ok(Arc::new(Self { addr: addr.clone(), object: Arc::clone(object), value }))
    }
}

/// An instance's configuration, wholly known.
#[derive(Clone)]
pub(super) struct Desired {
    pub instance: Instance,
    pub config: Value,
    /// The approved value, if it is known to stand as the final plan.
    pub standing: Option<Value>,
}

pub(super) struct FinalPlan {
    pub change: ChangeRef,
    pub addr: ObjectAddr,
    /// Absent for a create.
    pub prior: Option<Arc<Prior>>,
    /// Absent for a delete.
    pub desired: Option<Desired>,
    /// Null for a delete.
    pub planned: Existing,
    /// Whether it deletes a tainted object that this very change made, to make it again.
    pub is_discard: bool,
}

impl FinalPlan {
    /// A delete has nothing left to learn, so what the provider planned for it stands.
    pub fn delete(applying: &Applying, change: ChangeRef, prior: Arc<Prior>) -> Self {
        let approved = applying.change(change);
        let mut planned =
            Existing::stored(&prior.object, Value::null(approved.schema().ty().clone()));
        planned.remote.private =
            approved.details.as_ref().and_then(|details| details.delete_private.clone());
        let addr = prior.addr.clone();
        Self { change, addr, prior: Some(prior), desired: None, planned, is_discard: false }
    }

    pub fn discard(applying: &Applying, change: ChangeRef, tainted: Arc<Prior>) -> Self {
        let private = tainted.object.attachments.private.clone();
        let mut plan = Self::delete(applying, change, tainted);
        plan.planned.remote.private = private;
        Self { is_discard: true, ..plan }
    }

    /// For an object that an earlier apply has made, and that only has to be checked.
    pub fn made(change: ChangeRef, desired: Desired, made: Arc<Prior>) -> Self {
        let planned = Existing::stored(&made.object, made.value.clone());
        let addr = made.addr.clone();
        Self { change, addr, prior: Some(made), desired: Some(desired), planned, is_discard: false }
    }

    /// For a create whose approved value stands.
    pub fn standing(change: ChangeRef, desired: Desired, planned: Value) -> Self {
        let addr = desired.instance.addr.object(None);
        let planned = Existing::plain(planned);
        Self { change, addr, prior: None, desired: Some(desired), planned, is_discard: false }
    }

    /// Asks the provider again, now that the configuration is known.
    pub async fn make(
        applying: &Applying,
        provider: &Client,
        permit: &mut Permit,
        change: ChangeRef,
        desired: Desired,
        prior: Option<Arc<Prior>>,
    ) -> Result<Self, Diagnostics> {
        let Desired { instance, config, .. } = &desired;
        let catalog = applying.runtime.catalog();
        let approved = applying.change(change);
        let client = ObjectClient::of_block(catalog, instance.block, provider, &approved.addr);
        if !approved.is_validated {
            client.validate(permit, config).await?;
        }
        let existing = match &prior {
            Some(prior) => Existing::stored(&prior.object, prior.value.clone()),
            None => Existing::none(approved.schema()),
        };
        let ignored = &catalog.resource(instance.block).lifecycle().ignore_changes;
        let proposal = propose(client, permit, config, &existing, ignored).await?;

        let mut violations =
            approved.schema().check_compatible(&approved.after, &proposal.planned.value);
        if !proposal.replace.is_empty() {
            violations.push(Violation::new("it planned an update, and now requires a replacement"));
        }
        if !violations.is_empty() {
            let error = |violation| {
                client.violation("Provider produced inconsistent final plan", violation, config)
            };
            return Err(violations.iter().map(error).collect());
        }
        Ok(Self {
            change,
            addr: approved.addr.clone(),
            prior,
            desired: Some(desired),
            planned: proposal.planned,
            is_discard: false,
        })
    }

    pub fn operation(&self) -> Operation {
        match (&self.prior, &self.desired) {
            (_, None) => Operation::Delete,
            (None, Some(_)) => Operation::Create,
            (Some(_), Some(_)) => Operation::Update,
        }
    }
}
