//! The backends that need a server. Mocks on loopback stand in where they can; the tests that need a real
//! server, or OpenTofu, are ignored by default.
#![cfg(all(
    feature = "azurerm",
    feature = "encryption",
    feature = "gcs",
    feature = "hcl",
    feature = "http",
    feature = "postgres",
    feature = "s3",
    feature = "sim"
))]

mod aws_identity;
mod azure;
mod encryption;
mod gcs;
mod hosts_own;
mod http;
#[path = "../support/mock.rs"]
mod mock;
mod postgres;
mod s3;
#[path = "../support/servers.rs"]
mod servers;
mod settings;
mod support;
mod tofu;
