//! Talking to servers, with only the environment that the host has given.

mod client;
mod http;
mod netrc;
mod network;
mod oci;
mod oci_credentials;
mod program;
mod request;
mod tokens;

pub(super) use netrc::netrc_authorization;
pub(super) use network::{Network, Service};
pub(super) use oci::Repository;
pub(super) use program::Program;
pub(super) use request::{Answer, Request, authority, shown};
