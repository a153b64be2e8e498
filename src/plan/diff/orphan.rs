//! A stored object that is planned without an instance: an orphan, a deposed object, or any object
//! when nothing is being made.

use super::planning::Planning;
use crate::addr::{InstanceKey, ObjectAddr};
use crate::analysis::{BlockId, removed_block};
use crate::config::Repetition;
use crate::diag::{Code, Diagnostic};
use crate::plan::stored::Group;
use crate::provider::ResourceType;
use crate::runtime::{Client, ObjectClient};
use crate::state::Object;
use std::sync::Arc;

pub(super) struct Orphan {
    pub addr: ObjectAddr,
    pub object: Arc<Object>,
    pub block: Option<BlockId>,
    pub client: Arc<Client>,
    kind: Arc<ResourceType>,
}

impl Orphan {
    /// With no instance to pick an instance of its provider, it keeps the stored one.
    pub fn new(
        planning: &Planning,
        group: &Group,
        addr: &ObjectAddr,
        object: &Arc<Object>,
    ) -> Result<Self, Diagnostic> {
        let catalog = planning.runtime.catalog();
        let absent = || {
            let detail = format!(
                "This object belongs to {}. Put that configuration back until the object is gone.",
                object.provider
            );
            Code::MissingProviderConfig
                .error("Provider configuration not present")
                .with_detail(detail)
                .about(addr)
        };
        let id = group.provider.ok_or_else(absent)?;
        let provider = catalog.provider(id);
        let has_keys = provider
            .block(&catalog.config)
            .is_some_and(|block| !matches!(block.repetition, Repetition::Once));
        if has_keys && provider.addr != *object.provider.config() {
            return Err(absent());
        }
        let key = if has_keys || group.block.is_none() {
            object.provider.key().clone()
        } else {
            InstanceKey::None
        };
        let client = planning.runtime.clients.get(id, &key);
        let kind = match group.block {
            Some(block) => Ok(Arc::clone(&catalog.blocks[block].kind)),
            None => provider.resource_type(addr.instance().resource().name()).map(Arc::new),
        };
        Ok(Self {
            addr: addr.clone(),
            object: Arc::clone(object),
            block: group.block,
            client: client.map_err(|error| error.about(addr))?,
            kind: kind.map_err(|error| error.about(addr))?,
        })
    }

    pub fn object_client<'a>(&'a self, planning: &'a Planning) -> ObjectClient<'a> {
        let body = self.block.map(|block| &planning.runtime.catalog().resource(block).body);
        ObjectClient { client: &self.client, kind: &self.kind, addr: &self.addr, body }
    }

    /// Whether its block says to forget its objects instead of deleting them.
    pub fn is_never_deleted(&self, planning: &Planning) -> bool {
        self.block
            .is_some_and(|block| planning.runtime.catalog().resource(block).lifecycle().forget)
    }

    /// Whether a `removed` block says to leave it alive.
    pub fn is_removed_alive(&self, planning: &Planning) -> bool {
        let config = &planning.runtime.catalog().config;
        self.block.is_none()
            && removed_block(config, self.addr.instance().resource())
                .is_some_and(|(_, removed)| !removed.destroy)
    }
}

/// Whether a key is of the kind that a block gives its instances.
pub(super) fn fits(repetition: &Repetition, key: &InstanceKey) -> bool {
    matches!(
        (repetition, key),
        (Repetition::Once | Repetition::Enabled(_), InstanceKey::None)
            | (Repetition::Count(_), InstanceKey::Index(_))
            | (Repetition::ForEach(_), InstanceKey::Name(_))
    )
}
