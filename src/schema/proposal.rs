//! All that a provider's answer to a request for a plan is held to.

use super::{Schema, Violation};
use crate::value::{Path, Value};

impl Schema {
    /// For a create or an update. A provider on the legacy SDK need only plan an object of the right type.
    pub(crate) fn check_proposal(
        &self,
        prior: &Value,
        config: &Value,
        planned: &Value,
        is_legacy: bool,
    ) -> Vec<Violation> {
        if let Err(violation) = self.check_type(planned) {
            return vec![violation];
        }
        if planned.is_null() || !planned.is_known() {
            return vec![Violation::new("it planned no object")];
        }
        if is_legacy {
            return Vec::new();
        }
        let mut violations = self.check_plan(prior, config, planned);
        if self.without_write_only(planned) != *planned {
            violations.push(Violation::new("it planned to store a write-only value"));
        }
        violations
    }

    /// Providers name attributes that would force a replacement, whether or not they changed.
    pub(crate) fn forcing_paths(
        &self,
        before: &Value,
        after: &Value,
        named: Vec<Path>,
    ) -> Result<Vec<Path>, Violation> {
        let mut forcing = Vec::new();
        if before.is_null() {
            return Ok(forcing);
        }
        for path in named {
            let is_same = match (before.at(&path), after.at(&path)) {
                (Some(before), Some(after)) => before.equals(after) == Some(true),
                (Some(only), None) => only.is_null() && !leads_into_unknown(after, &path),
                (None, Some(only)) => only.is_null(),
                (None, None) if leads_into_unknown(after, &path) => false,
                (None, None) => {
                    let why =
                        "it requires a replacement because of an attribute that does not exist";
                    return Err(Violation::new(why));
                }
            };
            if !is_same || self.is_write_only(&path) {
                forcing.push(path);
            }
        }
        forcing.sort();
        forcing.dedup();
        forcing.shrink_to_fit();
        Ok(forcing)
    }
}

fn leads_into_unknown(value: &Value, path: &Path) -> bool {
    let prefix = |length: usize| -> Path { path.steps()[..length].iter().cloned().collect() };
    (0..path.steps().len()).filter_map(|length| value.at(&prefix(length))).any(|it| !it.is_known())
}
