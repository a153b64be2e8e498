//! What every AWS service needs: an identity, endpoints and signed requests.

mod account;
mod endpoints;
mod identity;
mod profiles;
mod role;
mod session;
mod signer;
mod sso;

pub(super) use account::Account;
pub(super) use endpoints::{Service, is_label};
