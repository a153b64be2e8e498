//! What a walk finds.

use crate::addr::ObjectAddr;
use crate::analysis::{NodeId, ProviderId};
use crate::changes::{Change, Keys, Picks, Reading};
use crate::diag::{DeferralReason, Diagnostics};
use crate::plan::stored::GroupId;
use crate::state::Object;
use futures::future::BoxFuture;
use std::sync::Arc;

/// The planning of one object.
pub(super) type Piece<'a> = BoxFuture<'a, Result<Planned, Diagnostics>>;

/// What came of planning one object.
#[derive(Default)]
pub(super) struct Planned {
    pub change: Option<Change>,
    pub reading: Option<Reading>,
    pub drift: Option<Box<Change>>,
    /// Set if the refreshed state differs here from the stored one.
    pub object: Option<(ObjectAddr, Option<Arc<Object>>)>,
}

impl Planned {
    pub fn storing(
        mut self,
        addr: &ObjectAddr,
        stored: Option<&Arc<Object>>,
        now: Option<Arc<Object>>,
    ) -> Self {
        if stored != now.as_ref() {
            self.object = Some((addr.clone(), now));
        }
        self
    }
}

/// What a walk has left unplanned.
pub(in crate::plan) enum Unplanned {
    Declaration(NodeId),
    Group(GroupId),
    /// One object of a block, or of a group, whose others are planned.
    Object(ObjectAddr),
}

/// In no particular order.
#[derive(Default)]
pub(in crate::plan) struct Findings {
    pub changes: Vec<Change>,
    pub readings: Vec<Reading>,
    pub drift: Vec<Change>,
    pub objects: Vec<(ObjectAddr, Option<Arc<Object>>)>,
    pub provider_keys: Vec<(ProviderId, Keys)>,
    pub deferrals: Vec<(Unplanned, DeferralReason)>,
    /// The errors that those stand in for.
    pub deferred_errors: Diagnostics,
    /// Found after the walk, and only for a plan that is pipelined.
    pub picks: Option<Picks>,
    pub(super) errors: Diagnostics,
}

impl Findings {
    pub(super) fn failed(errors: impl Into<Diagnostics>) -> Self {
        Self { errors: errors.into(), ..Self::default() }
    }

    pub(super) fn add(&mut self, planned: Result<Planned, Diagnostics>) {
        let planned = match planned {
            Ok(planned) => planned,
            Err(errors) => return self.errors.extend(errors),
        };
        if let Some(mut change) = planned.change {
            if let Some(last) = self.changes.last() {
                change.share_with(last);
            }
            self.changes.push(change);
        }
        self.readings.extend(planned.reading);
        self.drift.extend(planned.drift.map(|drift| *drift));
        self.objects.extend(planned.object);
    }

    pub(super) fn merge(&mut self, other: Self) {
        append(&mut self.changes, other.changes);
        append(&mut self.readings, other.readings);
        append(&mut self.drift, other.drift);
        append(&mut self.objects, other.objects);
        append(&mut self.provider_keys, other.provider_keys);
        append(&mut self.deferrals, other.deferrals);
        self.deferred_errors.extend(other.deferred_errors);
        self.errors.extend(other.errors);
    }
}

/// Copies the shorter list, so that a million changes are not held twice.
fn append<T>(all: &mut Vec<T>, mut more: Vec<T>) {
    if more.len() > all.len() {
        std::mem::swap(all, &mut more);
    }
    all.append(&mut more);
}
