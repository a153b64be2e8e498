//! What a provider's answer to an apply says about the object.

use crate::diag::Diagnostics;
use crate::provider::{RemoteObject, Reply, ResourceType};
use crate::runtime::{Client, Existing, broken_word, mark_like};
use crate::schema::Violation;
use crate::value::Value;

/// What a provider's answer to an apply comes to.
pub(super) enum Verdict {
    /// The object is now this.
    Exists(Existing),
    /// The object was deleted, or the call had no effect.
    Nothing,
    Unknown,
}

/// Holds an answer to the plan, which is null for a delete. Unless all went well, there is an error.
pub(super) fn judge(
    client: &Client,
    kind: &ResourceType,
    reply: Reply<RemoteObject>,
    planned: &Value,
) -> (Verdict, Diagnostics) {
    let Reply { value, mut diagnostics, outcome_unknown } = reply;
    let (schema, has_failed) = (&kind.schema, diagnostics.has_errors());
    let mut blame = |summary: &str, violations: Vec<Violation>| {
        diagnostics.extend(broken_word(client, summary, violations))
    };
    let invalid = "Provider returned invalid result object after apply";
    let verdict = match value.filter(|_| !outcome_unknown) {
        None if has_failed && !outcome_unknown => Verdict::Nothing,
        Some(remote) if remote.value.is_null() && (has_failed || planned.is_null()) => {
            Verdict::Nothing
        }
        Some(mut remote)
            if !remote.value.is_null()
                && remote.value.is_known()
                && schema.check_type(&remote.value).is_ok() =>
        {
            if !remote.value.is_wholly_known() {
                blame(invalid, vec![Violation::new("a value is still unknown after the apply")]);
            }
            remote.value = schema.without_write_only(&remote.value.unknowns_as_null());
            let value = mark_like(schema, &remote.value, planned);
            match (has_failed, planned.is_null()) {
                (false, true) => blame(
                    invalid,
                    vec![Violation::new("it gave back an object that it was to delete")],
                ),
                (false, false) if !remote.legacy => blame(
                    "Provider produced inconsistent result after apply",
                    schema.check_compatible(planned, &value),
                ),
                _ => {}
            }
            Verdict::Exists(Existing { remote, value })
        }
        unusable => {
            let violation = unusable.and_then(|remote| schema.check_type(&remote.value).err());
            if violation.is_some() || !has_failed {
                blame(
                    invalid,
                    vec![
                        violation
                            .unwrap_or_else(|| Violation::new("it gave no object, and no error")),
                    ],
                );
            }
            Verdict::Unknown
        }
    };
    (verdict, diagnostics)
}
