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
mod visible;

pub(crate) use module::ModuleStep;
pub use module::{InstanceKey, ModuleAddr};
pub(crate) use parse::Parse;
pub(crate) use provider::ProviderConfigAddr;
pub use provider::{ProviderAddr, ProviderSource};
pub(crate) use resource::{BlockAddr, ResourceAddr, ResourceName};
pub use resource::{DeposedKey, InstanceAddr, ObjectAddr, ResourceMode};
pub(crate) use stable_hash::StableHash;
pub use target::Target;
pub(crate) use visible::{Escaped, is_visible};

/// An identifier or key, shared instead of copied.
pub(crate) type Name = std::sync::Arc<str>;
