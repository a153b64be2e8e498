//! States, and the stores and backends that need no server.

mod files;
#[cfg(feature = "sim")]
mod inventory;
mod stores;
