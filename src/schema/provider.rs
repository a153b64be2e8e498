//! The schemas of one provider.

use super::{Schema, Signature};
use crate::addr::{Name, ResourceMode};
use crate::diag::Diagnostic;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// Decodes the schema of one type when it is first needed.
pub(crate) type Decode = Box<dyn Fn() -> Result<Schema, Diagnostic> + Send + Sync>;

/// Everything that one provider offers.
#[derive(Clone, Default)]
pub struct ProviderSchema {
    pub(crate) config: Arc<Schema>,
    pub(crate) meta: Option<Arc<Schema>>,
    pub(crate) functions: BTreeMap<Name, Signature>,
    /// Whether the provider wants to plan deletes.
    pub(crate) plans_deletes: bool,
    /// Whether its calls are quick and change nothing outside the state, so need no journal entry first.
    pub(crate) effect_free: bool,
    pub(crate) types: Types,
}

#[derive(Clone, Default)]
pub(crate) struct Types(BTreeMap<ResourceMode, BTreeMap<Name, Entry>>);

#[derive(Clone)]
enum Entry {
    Ready(Arc<Schema>),
    /// A large provider has thousands of types, and a run uses a few.
    Lazy(Arc<Lazy>),
}

struct Lazy {
    decode: Decode,
    decoded: OnceLock<Result<Arc<Schema>, Diagnostic>>,
}

impl ProviderSchema {
    /// A provider that takes no configuration and offers nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the schema of its `provider` block.
    #[must_use]
    pub fn config(mut self, schema: Schema) -> Self {
        self.config = Arc::new(schema);
        self
    }

    /// Sets the schema of the `provider_meta` block that a module may give it.
    #[must_use]
    pub fn meta(mut self, schema: Schema) -> Self {
        self.meta = Some(Arc::new(schema));
        self
    }

    /// Adds a type for `resource` blocks.
    #[must_use]
    pub fn resource(mut self, type_name: &str, schema: Schema) -> Self {
        self.insert(ResourceMode::Managed, type_name.into(), schema);
        self
    }

    /// Adds a type for `data` blocks.
    #[must_use]
    pub fn data_source(mut self, type_name: &str, schema: Schema) -> Self {
        self.insert(ResourceMode::Data, type_name.into(), schema);
        self
    }

    /// Adds a type for `ephemeral` blocks.
    #[must_use]
    pub fn ephemeral(mut self, type_name: &str, schema: Schema) -> Self {
        self.insert(ResourceMode::Ephemeral, type_name.into(), schema);
        self
    }

    /// Adds a function, which configurations call as `provider::PROVIDER::NAME`.
    #[must_use]
    pub fn function(mut self, name: &str, signature: Signature) -> Self {
        self.functions.insert(name.into(), signature);
        self
    }

    /// Asks that deletes be planned by the provider too, so that it can refuse one early.
    #[must_use]
    pub fn plans_deletes(mut self) -> Self {
        self.plans_deletes = true;
        self
    }

    pub(crate) fn insert(&mut self, mode: ResourceMode, type_name: Name, schema: Schema) {
        self.types.0.entry(mode).or_default().insert(type_name, Entry::Ready(Arc::new(schema)));
    }

    #[cfg_attr(not(feature = "plugin"), allow(dead_code, reason = "only plugins need it"))]
    pub(crate) fn insert_lazy(&mut self, mode: ResourceMode, type_name: Name, decode: Decode) {
        let lazy = Arc::new(Lazy { decode, decoded: OnceLock::new() });
        self.types.0.entry(mode).or_default().insert(type_name, Entry::Lazy(lazy));
    }

    /// `Ok(None)` if the provider has no such type.
    pub(crate) fn get(
        &self,
        mode: ResourceMode,
        type_name: &str,
    ) -> Result<Option<Arc<Schema>>, Diagnostic> {
        let entry = self.types.0.get(&mode).and_then(|types| types.get(type_name));
        let schema = entry.map(|entry| match entry {
            Entry::Ready(schema) => Ok(schema.clone()),
            Entry::Lazy(lazy) => lazy.decoded.get_or_init(|| (lazy.decode)().map(Arc::new)).clone(),
        });
        schema.transpose()
    }

    /// Its types for one kind of block, in name order.
    pub fn type_names(&self, mode: ResourceMode) -> impl Iterator<Item = &str> {
        self.types.0.get(&mode).into_iter().flat_map(BTreeMap::keys).map(|name| &**name)
    }
}

impl std::fmt::Debug for ProviderSchema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let types: usize = self.types.0.values().map(BTreeMap::len).sum();
        f.debug_struct("ProviderSchema").field("types", &types).finish_non_exhaustive()
    }
}
