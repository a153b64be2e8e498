//! What the concurrent parts of a walk share.

use crate::addr::{InstanceAddr, InstanceKey};
use crate::analysis::BlockId;
use crate::diag::{Code, Diagnostic};
use crate::exec::Permit;
use crate::plan::earlier::EarlierRounds;
use crate::plan::selection::Selection;
use crate::plan::stored::{Refresh, StoredObjects};
use crate::runtime::{Client, Instance, Runtime, decode};
use std::sync::Arc;

pub(in crate::plan) struct Planning {
    pub runtime: Runtime,
    pub selection: Selection,
    pub stored: StoredObjects,
    pub refresh: Refresh,
    pub earlier: Arc<EarlierRounds>,
}

impl Planning {
    pub fn wants(&self, block: Option<BlockId>, addr: &InstanceAddr) -> bool {
        self.selection.wants(&self.runtime.analysis, block, addr)
    }

    pub fn is_included(&self, block: BlockId) -> bool {
        self.selection.included[self.runtime.analysis.references.of_block(block)]
    }

    pub fn is_essential(&self, block: BlockId) -> bool {
        self.selection.essential[self.runtime.analysis.references.of_block(block)]
    }

    /// The instances of a block that has been expanded which are to be planned. Each of the others gets
    /// the value of its stored object, or none.
    pub fn wanted_instances(&self, block: BlockId) -> Vec<Instance> {
        let values = self.runtime.values();
        let declared = &self.runtime.catalog().blocks[block];
        let mut wanted = Vec::new();
        for scope in values.scopes(declared.module) {
            for instance in values.instances_in(&scope, block) {
                if self.wants(Some(block), &instance.addr) {
                    wanted.push(instance);
                } else {
                    let stored = self.stored.state.object(&instance.addr);
                    values.publish(
                        &instance,
                        stored.and_then(|object| decode(object, &declared.kind.schema).ok()),
                    );
                }
            }
        }
        wanted
    }

    /// `key` is the instance of its provider that it has picked.
    pub fn client_for(
        &self,
        instance: &Instance,
        key: InstanceKey,
    ) -> Result<Arc<Client>, Diagnostic> {
        let catalog = self.runtime.catalog();
        let client =
            self.runtime.clients.get(catalog.blocks[instance.block].binding.provider, &key);
        client.map_err(|error| {
            error.at(&catalog.resource(instance.block).body.span).about(&instance.addr)
        })
    }

    /// Waits for room for the calls about one object, which a stop keeps from beginning.
    pub async fn admit(&self, client: &Client, addr: &InstanceAddr) -> Result<Permit, Diagnostic> {
        let stop = &self.runtime.services.stop;
        let type_name = Some(addr.type_name());
        let permit = match client.admit_if_free(type_name) {
            Some(permit) => Some(Ok(permit)),
            None => Box::pin(stop.unless_requested(client.admit(type_name))).await,
        };
        permit.filter(|_| !stop.is_requested()).unwrap_or_else(|| Err(stopped()))
    }
}

pub(super) fn stopped() -> Diagnostic {
    Code::Stopped.error("Planning was stopped").with_detail("Nothing has been changed.")
}
