//! Typed addresses, cheap to clone, compare and hash. Each prints and parses as OpenTofu spells it.

macro_rules! debug_as_display {
    ($($address:ty),*) => {$(
        impl std::fmt::Debug for $address {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    )*};
}

mod module;
mod parse;
mod provider;
mod resource;
mod stable_hash;
mod target;

pub(crate) use module::ModuleStep;
pub use module::{InstanceKey, ModuleAddr};
pub(crate) use provider::ProviderConfigAddr;
pub use provider::{ProviderAddr, ProviderSource};
pub(crate) use resource::{BlockAddr, ResourceAddr, ResourceName};
pub use resource::{DeposedKey, InstanceAddr, ObjectAddr, ResourceMode};
pub(crate) use stable_hash::StableHash;
pub use target::Target;

/// An identifier or key, shared instead of copied.
pub(crate) type Name = std::sync::Arc<str>;

pub(crate) type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;
pub(crate) type Set<K> = std::collections::HashSet<K, foldhash::fast::RandomState>;
/// Keeps declaration order, so that an entry's position can serve as its id.
pub(crate) type OrderedMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
