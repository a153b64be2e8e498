//! The objects of the state that a plan starts from, grouped by block.

use crate::addr::{BlockAddr, ObjectAddr, ProviderConfigAddr, ProviderSource, ResourceMode};
use crate::analysis::{BlockId, Catalog, Origins, ProviderId};
use crate::collections::{Map, Set};
use crate::config::Config;
use crate::ids::{IdVec, id_type};
use crate::state::{Object, State};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Whether each object is read before its change is planned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Refresh {
    Read,
    /// Only if it would change.
    Minimal,
    Skip,
}

id_type! {
    pub(super) struct GroupId;
}

/// The managed objects of one block, or of one that is gone, that one provider configuration serves.
pub(super) struct Group {
    pub block: Option<BlockId>,
    /// `None` if the configuration no longer has it.
    pub provider: Option<ProviderId>,
    /// In address order.
    pub objects: Vec<(ObjectAddr, Arc<Object>)>,
}

pub(super) struct StoredObjects {
    /// With the moves made, and before the refresh.
    pub state: State,
    pub origins: Origins,
    pub groups: IdVec<GroupId, Group>,
    by_block: IdVec<BlockId, Option<GroupId>>,
    pending: Set<ObjectAddr>,
}

impl StoredObjects {
    pub fn new(catalog: &Catalog, state: State, origins: Origins) -> Self {
        let mut groups: IdVec<GroupId, Group> = IdVec::default();
        let mut by_block = IdVec::filled(None, catalog.blocks.len());
        let mut ids: Map<(BlockAddr, Option<ProviderId>), GroupId> = Map::default();
        let managed = state
            .shared_objects()
            .filter(|(addr, _)| addr.instance().mode() == ResourceMode::Managed);
        let managed: Vec<(&ObjectAddr, &Arc<Object>)> = managed.collect();
        let chunks = managed.chunk_by(|(a, first), (b, second)| {
            a.instance().resource() == b.instance().resource() && first.provider == second.provider
        });
        for alike in chunks {
            let (addr, object) = alike[0];
            let resource = addr.instance().resource();
            let block = catalog.find_block(resource);
            let provider = match block {
                Some(block) => Some(catalog.blocks[block].binding.provider),
                None => catalog.providers.find(object.provider.config()),
            };
            let new_group = || groups.push(Group { block, provider, objects: Vec::new() });
            let id = *ids.entry((resource.block(), provider)).or_insert_with(new_group);
            groups[id]
                .objects
                .extend(alike.iter().map(|(addr, object)| ((*addr).clone(), Arc::clone(object))));
            if let Some(block) = block {
                by_block[block] = Some(id);
            }
        }
        let pending = state.orphaned().map(|pending| pending.address.clone()).collect();
        Self { state, origins, groups, by_block, pending }
    }

    /// Whether an earlier run asked for a change of an object, and never learned the outcome.
    pub fn is_pending(&self, addr: &ObjectAddr) -> bool {
        let origin = self.origins.get(addr.instance());
        self.pending.contains(addr)
            || origin.is_some_and(|origin| self.pending.contains(&origin.object(addr.deposed)))
    }

    pub fn of_block(&self, block: BlockId) -> Option<&Group> {
        Some(&self.groups[self.by_block[block]?])
    }

    /// Looks only among the block's objects, which is far quicker than among all.
    pub fn managed(&self, block: BlockId, addr: &ObjectAddr) -> Option<&Arc<Object>> {
        let objects = &self.of_block(block)?.objects;
        Some(&objects[objects.binary_search_by(|(stored, _)| stored.cmp(addr)).ok()?].1)
    }
}

/// The providers of a state's managed objects.
pub(crate) fn providers_of(state: &State) -> BTreeSet<ProviderConfigAddr> {
    let mut providers = BTreeSet::new();
    let mut last = None;
    for (addr, object) in state.objects() {
        if addr.instance().mode() == ResourceMode::Managed
            && last.replace(&object.provider) != Some(&object.provider)
        {
            providers.insert(object.provider.config().clone());
        }
    }
    providers
}

/// As in OpenTofu, a provider that Terraform recorded under its own registry is the one of the same name
/// under ours, unless the configuration asks for Terraform's.
pub(crate) fn adopt_providers(config: &Config, state: &mut State) {
    let required = config.required_providers();
    for (addr, object) in state.clone().objects() {
        let source = object.provider.source();
        if source.host() == ProviderSource::TERRAFORM_HOST && !required.contains_key(source) {
            let config = ProviderConfigAddr {
                source: source.under_default_host(),
                ..object.provider.config().clone()
            };
            let provider = config.instance(object.provider.key().clone());
            state.set(addr.clone(), Some(Arc::new(Object { provider, ..object.clone() })));
        }
    }
}
