//! States, and the stores and backends that need no server.

mod files;
mod stores;
