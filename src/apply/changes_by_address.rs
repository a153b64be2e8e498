//! Finding the change and the stored object that a step works on, without searching all of a large plan.

use super::changes::Stored;
use super::setup::mismatch;
use crate::addr::{Map, ObjectAddr, ResourceAddr};
use crate::diag::Diagnostic;
use crate::plan::Plan;
use crate::state::Object;
use std::ops::Range;
use std::sync::Arc;

pub(super) struct ChangesByAddress {
    plan: Plan,
    /// Where the changes of each resource lie.
    resources: Map<ResourceAddr, Range<u32>>,
    /// By change: its object in the prior state.
    objects: Vec<Option<Arc<Object>>>,
}

impl ChangesByAddress {
    pub fn new(plan: &Plan) -> Self {
        let (mut resources, mut end) = (Map::default(), 0);
        let changes = if plan.graph().steps().len() > 0 { plan.changes() } else { &[] };
        let chunks = || {
            changes.chunk_by(|a, b| a.addr.instance().resource() == b.addr.instance().resource())
        };
        resources.reserve(chunks().count());
        for chunk in chunks() {
            let start = end;
            end += chunk.len() as u32;
            resources.insert(chunk[0].addr.instance().resource().clone(), start..end);
        }
        let mut stored = plan.prior_state().shared_objects().peekable();
        let objects = changes.iter().map(|change| {
            while stored.next_if(|(addr, _)| **addr < change.addr).is_some() {}
            stored.next_if(|(addr, _)| **addr == change.addr).map(|(_, object)| Arc::clone(object))
        });
        Self { plan: plan.clone(), resources, objects: objects.collect() }
    }

    /// The position of an object's change.
    pub fn position(&self, addr: &ObjectAddr) -> Result<usize, Diagnostic> {
        let found = self.resources.get(addr.instance().resource()).and_then(|range| {
            let changes = &self.plan.changes()[range.start as usize..range.end as usize];
            Some(
                range.start as usize
                    + changes.binary_search_by(|change| change.addr.cmp(addr)).ok()?,
            )
        });
        found.ok_or_else(|| mismatch(addr))
    }

    pub fn stored(&self, addr: &ObjectAddr) -> Result<Stored, Diagnostic> {
        let change = self.position(addr)?;
        Ok(Stored { change, object: self.objects[change].clone().ok_or_else(|| mismatch(addr))? })
    }
}
