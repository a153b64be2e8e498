//! What the engine asks of a provider, and the providers that come with it.

pub(crate) mod builtin;
mod calls;
#[cfg(feature = "plugin")]
pub mod plugin;
#[cfg(feature = "sim")]
pub mod sim;
mod simple;
mod traits;

pub use calls::*;
pub use simple::*;
pub use traits::*;
