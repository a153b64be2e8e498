//! Versions and version constraints, of providers and of the language.

/// The OpenTofu release whose behaviour and formats this crate follows.
pub(crate) const COMPATIBLE_WITH: &str = "1.11.5";

/// Whether `version` meets a constraint such as `>= 1.2, ~> 1.4`. The error says which is malformed.
pub(crate) fn meets(_version: &str, _constraint: &str) -> Result<bool, String> {
    todo!()
}
