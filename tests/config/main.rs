//! Loading, building and statically checking configurations.

mod builder;
mod checks;
#[cfg(feature = "hcl")]
mod folders;
mod support;
mod variables;
