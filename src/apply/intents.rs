//! Getting each change's intent onto the disk before its call.
//!
//! A call waits for that in its place under the limits, so one sync serves no more calls than may run at
//! once. Where calls are quicker than a sync, that would leave the limits idle. Their intents are therefore
//! recorded early, while they still queue. Slower calls gain nothing from it, and are not treated so, because
//! a crash makes an early intent pending although its call was never made.

use super::steps::Applier;
use crate::addr::{DeposedKey, Map, Name, ObjectAddr};
use crate::graph::{Op, Step};
use crate::provider::{ApplyRequest, RemoteObject, Reply};
use crate::runtime::{Client, Run, lock};
use crate::state::{Operation, Record, Ticket};
use std::sync::Mutex;
use tokio::time::Instant;

/// How many calls of a kind must have been quick, in a row, before the next is expected to be.
const STREAK: u8 = 8;
/// Early intents for each place under the overall limit.
const EARLY_PER_PLACE: usize = 2;

pub(super) struct Intents {
    most_early: usize,
    streaks: Mutex<Map<(Name, Operation), u8>>,
    early: Mutex<Map<ObjectAddr, Ticket>>,
}

impl Intents {
    pub fn new(run: &Run) -> Self {
        // A provisioner may take long, or fail, between the start of a step and its call.
        let places =
            if run.catalog.config.has_provisioners() { 0 } else { run.settings.parallelism };
        let (streaks, early) = Default::default();
        Self { most_early: places.saturating_mul(EARLY_PER_PLACE), streaks, early }
    }
}

impl Applier {
    /// Records the intent of a step that has not begun, if it is expected to be quick and there is room.
    pub fn intend_early(&self, step: Step<'_>) -> Option<Ticket> {
        // A depose is part of its create's intent, and must not come early.
        let Op::Apply { deposed: None, .. } = step.op() else { return None };
        let streaks = Some(lock(&self.intents.streaks)).filter(|streaks| !streaks.is_empty())?;
        let (addr, operation) = step.address().zip(step.operation())?;
        let is_quick = *streaks
            .get(&(addr.instance().resource().name().type_name.clone(), operation))?
            >= STREAK;
        drop(streaks);
        let mut early = lock(&self.intents.early);
        (is_quick && early.len() < self.intents.most_early).then(|| {
            let ticket =
                self.ledger.record(Record::Intent { operation, addr: addr.clone(), depose: None });
            early.insert(addr, ticket);
            ticket
        })
    }

    /// Takes back the early intent of a step that has ended without making its call.
    pub fn withdraw_unused_intent(&self, addr: &ObjectAddr) {
        if lock(&self.intents.early).remove(addr).is_some() {
            self.ledger.withdraw(addr);
        }
    }

    /// Calls the provider once the intent is on disk. One with no effects need not wait for that.
    pub async fn send(
        &self,
        client: &Client,
        operation: Operation,
        addr: &ObjectAddr,
        depose: Option<DeposedKey>,
        request: ApplyRequest,
    ) -> Reply<RemoteObject> {
        let intend =
            || self.ledger.record(Record::Intent { operation, addr: addr.clone(), depose });
        let call =
            |request| self.run.call(client, "apply", addr, |provider| provider.apply(request));
        if client.schema.effect_free {
            if depose.is_some() {
                intend();
            }
            return call(request).await;
        }
        let early = lock(&self.intents.early).remove(addr);
        if let Err(error) = self.ledger.durable(early.unwrap_or_else(intend)).await {
            self.run.stop.request();
            return Reply::failed(error);
        }
        let (kind, began) = ((request.resource.name.clone(), operation), Instant::now());
        let reply = call(request).await;
        let is_quick = began.elapsed() < self.ledger.sync_time();
        let mut streaks = lock(&self.intents.streaks);
        let streak = streaks.entry(kind).or_default();
        *streak = if is_quick { streak.saturating_add(1) } else { 0 };
        reply
    }
}
