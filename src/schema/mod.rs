//! What a provider's blocks and functions look like, and the checks that a provider kept its word.
//!
//! ```
//! use opgraph::schema::{Attribute, Nesting, Schema};
//! use opgraph::value::Type;
//!
//! let rule = Schema::new().attribute("port", Attribute::required(Type::Number));
//! let firewall = Schema::new()
//!     .attribute("id", Attribute::computed(Type::String))
//!     .attribute("region", Attribute::required(Type::String).forces_replacement())
//!     .block("rule", Nesting::Set, rule);
//!
//! let arguments = firewall.attributes().filter(|(_, attribute)| attribute.is_required());
//! assert_eq!(arguments.map(|(name, _)| name).collect::<Vec<_>>(), ["region"]);
//! ```

// Unless it says otherwise, each method of `Schema` takes and gives unmarked values.
mod attribute;
mod block;
mod compatible;
mod complete;
mod conform;
mod defaults;
mod derive_plan;
mod description;
mod ignore;
mod layout;
mod normalize;
mod paths;
mod placeholder;
mod plan_validity;
mod proposal;
mod propose;
mod provider;
mod read_back;
mod secrets;
mod settable;
mod signature;
mod stored;
mod strip;
#[cfg(test)]
pub(crate) mod tests;
mod walk;

pub use attribute::Attribute;
pub use block::{NestedBlock, Nesting, Schema};
pub(crate) use description::Description;
pub(crate) use ignore::Ignored;
pub use provider::ProviderSchema;
pub(crate) use signature::Parameter;
pub use signature::Signature;

/// One way in which a provider broke its word. Never quotes a sensitive value.
pub(crate) type Violation = crate::value::ValueError;
