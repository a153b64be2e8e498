//! The last word on what one call is to do, which must agree with the change that was approved.

use super::applying::Applying;
use crate::addr::ObjectAddr;
use crate::changes::ChangeRef;
use crate::diag::Diagnostics;
use crate::exec::Permit;
use crate::runtime::{Client, Existing, Instance, ObjectClient, propose};
use crate::schema::Violation;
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

/// An instance's configuration, wholly known.
pub(super) struct Desired {
    pub instance: Instance,
    pub config: Value,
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
}

impl FinalPlan {
    /// A delete has nothing left to learn, so what the provider planned for it stands.
    pub fn delete(applying: &Applying, change: ChangeRef, prior: Arc<Prior>) -> Self {
        let approved = applying.change(change);
        let mut planned =
            Existing::stored(&prior.object, Value::null(approved.schema.ty().clone()));
        planned.remote.private =
            approved.details.as_ref().and_then(|details| details.delete_private.clone());
        Self { change, addr: prior.addr.clone(), prior: Some(prior), desired: None, planned }
    }

    /// Asks the provider again, now that the configuration is known.
    pub async fn make(
        applying: &Applying,
        provider: &Client,
        permit: &Permit,
        change: ChangeRef,
        desired: Desired,
        prior: Option<Arc<Prior>>,
    ) -> Result<Self, Diagnostics> {
        let Desired { instance, config } = &desired;
        let catalog = applying.runtime.catalog();
        let approved = applying.change(change);
        let client = ObjectClient::of_block(catalog, instance.block, provider, &approved.addr);
        if !approved.is_validated {
            client.validate(permit, config).await?;
        }
        let existing = match &prior {
            Some(prior) => Existing::stored(&prior.object, prior.value.clone()),
            None => Existing::none(&approved.schema),
        };
        let ignored = &catalog.resource(instance.block).lifecycle().ignore_changes;
        let proposal = propose(client, permit, config, &existing, ignored).await?;

        let mut violations =
            approved.schema.check_compatible(&approved.after, &proposal.planned.value);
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
