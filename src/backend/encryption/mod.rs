//! Encryption of states, journals and saved plans, with OpenTofu's settings and in its format.
//!
//! `blocks` reads and merges the settings, and `assemble` makes a `Scheme` of each target. A scheme is the
//! ledger's codec: it gets keys from a `KeySource` and wraps text in an `Envelope`.

mod assemble;
#[cfg(feature = "s3")]
mod aws_kms;
mod blocks;
mod envelope;
mod keys;
mod pbkdf2;
mod scheme;
mod settings;

pub(super) use keys::ConfigureKeyProvider;
pub use keys::{DataKey, KeyProvider};
pub use settings::Encryption;
