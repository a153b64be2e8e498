//! Provider plugins: programs that speak OpenTofu's plugin protocol 5 or 6.
//!
//! [`Plugin`] runs one, and [`serve`] makes one out of a provider written in Rust. The plugins that
//! `init` installed for a folder are found through [`crate::install`].

mod cache;
mod client;
mod codec;
mod connection;
mod convert;
mod described;
mod factory;
mod file_id;
mod handshake;
mod launch;
#[cfg(target_os = "linux")]
mod lifeline;
mod msgpack;
mod output;
mod process;
mod protocol;
mod schema;
mod server;
#[cfg(test)]
mod tests;
mod tls;
mod wire;

pub use cache::SchemaCache;
pub(crate) use cache::write_atomically;
pub use factory::Plugin;
pub(crate) use file_id::FileId;
pub use protocol::Protocol;
pub use server::{ServeOptions, serve};
