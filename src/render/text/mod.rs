//! Plans, states and values as text for people.

mod explain;
mod plan;
mod printer;
mod state;
mod tree;
mod types;
mod value;
mod wording;

pub use types::type_text;
pub use value::{revealed_value_text, value_text};
