//! From a provider's reply to the record of it. Nothing here has an effect.
//!
//! Whatever the reply, the object ends up in the state, or its intent stays pending:
//!
//! | The reply says | Create | Update | Delete |
//! |---|---|---|---|
//! | The object is this | Stored, tainted if it failed | Stored | What is left is stored |
//! | There is none, or nothing happened | Settled; a deposed object is current again | The old one stays | Gone, unless it failed |
//! | Nobody knows | Pending | Pending | Pending |

#[cfg(test)]
mod tests;

use crate::addr::{DeposedKey, ObjectAddr, ProviderSource};
use crate::changes::Change;
use crate::diag::{Code, Diagnostics};
use crate::provider::{RemoteObject, Reply};
use crate::runtime::{Existing, contract_violation, mark_like};
use crate::schema::{Schema, Violation};
use crate::state::{Object, Operation, Record};
use crate::value::Value;
use std::sync::Arc;

const INVALID_RESULT: &str = "Provider returned invalid result object after apply";
const INCONSISTENT_RESULT: &str = "Provider produced inconsistent result after apply";

/// What a call has done to an object.
#[derive(Clone)]
pub(super) enum ApplyResult<T> {
    /// The object is now this.
    Exists(T),
    /// The object was deleted, or the call had no effect.
    Nothing,
    Unknown,
}

/// Holds a reply to the plan, which is null for a delete. Unless all went well, there is an error.
pub(super) fn classify(
    source: &ProviderSource,
    schema: &Schema,
    planned: &Value,
    reply: Reply<RemoteObject>,
) -> (ApplyResult<Existing>, Diagnostics) {
    let mut diagnostics = reply.diagnostics.map(|diagnostic| diagnostic.or_code(Code::Provider));
    let has_failed = diagnostics.has_errors();
    let blame =
        |summary: &str, violation: &Violation| contract_violation(source, summary, violation);
    let mut remote = match reply.value {
        None if has_failed && !reply.outcome_unknown => return (ApplyResult::Nothing, diagnostics),
        Some(remote) if remote.value.is_null() && (has_failed || planned.is_null()) => {
            return (ApplyResult::Nothing, diagnostics);
        }
        Some(remote) if !remote.value.is_null() && remote.value.is_known() => remote,
        _ => {
            if !has_failed {
                diagnostics.push(blame(
                    INVALID_RESULT,
                    &Violation::new("it gave no object, and no error"),
                ));
            }
            return (ApplyResult::Unknown, diagnostics);
        }
    };
    if let Err(violation) = schema.check_type(&remote.value) {
        diagnostics.push(blame(INVALID_RESULT, &violation));
        return (ApplyResult::Unknown, diagnostics);
    }

    // There is an object, which is stored whatever else is wrong with it.
    if !remote.value.is_wholly_known() {
        diagnostics.push(blame(
            INVALID_RESULT,
            &Violation::new("a value is still unknown after the apply"),
        ));
    }
    remote.value = schema.without_write_only(&remote.value.unknowns_as_null());
    let value = mark_like(schema, &remote.value, planned);
    if !has_failed && planned.is_null() {
        diagnostics.push(blame(
            INVALID_RESULT,
            &Violation::new("it gave back an object that it was to delete"),
        ));
    } else if !has_failed && !remote.legacy {
        let violations = schema.check_compatible(planned, &value);
        diagnostics
            .extend(violations.iter().map(|violation| blame(INCONSISTENT_RESULT, violation)));
    }
    (ApplyResult::Exists(Existing { remote, value }), diagnostics)
}

/// One call to apply a change.
pub(super) struct Attempt<'a> {
    pub operation: Operation,
    pub addr: &'a ObjectAddr,
    pub change: &'a Change,
    /// Absent for a create.
    pub prior: Option<&'a Arc<Object>>,
    /// The key that a create sets the current object aside under.
    pub depose: Option<DeposedKey>,
}

/// How far an attempt has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Failed,
    /// A create has succeeded, and its provisioners have yet to.
    Unprovisioned,
    Complete,
}

impl Attempt<'_> {
    pub fn intent(&self) -> Record {
        Record::Intent { operation: self.operation, addr: self.addr.clone(), depose: self.depose }
    }

    /// `None` leaves the intent pending. `result` holds the object just as the provider gave it.
    pub fn outcome(&self, result: ApplyResult<Object>, stage: Stage) -> Option<Record> {
        let found = match result {
            ApplyResult::Unknown => return None,
            ApplyResult::Nothing => None,
            ApplyResult::Exists(object) => Some(object),
        };
        if let (None, Some(key)) = (&found, self.depose) {
            return Some(Record::NothingCreated { addr: self.addr.instance().clone(), key });
        }
        let object = match (self.prior, self.operation) {
            // Until its provisioners have run it is tainted, so that a crash among them leaves it so.
            (None, _) => found
                .map(|new| self.as_configured(Object { tainted: stage != Stage::Complete, ..new })),
            (Some(prior), Operation::Delete) => after_delete(prior, found, stage),
            (Some(prior), _) => Some(self.as_configured(match found {
                Some(updated) => updated.with_extra_of(prior),
                None => Object::clone(prior),
            })),
        };
        Some(Record::Outcome { addr: self.addr.clone(), object })
    }

    fn as_configured(&self, object: Object) -> Arc<Object> {
        Arc::new(Object {
            dependencies: Arc::clone(self.change.dependencies()),
            create_before_destroy: self.change.create_first,
            ..object
        })
    }
}

fn after_delete(prior: &Arc<Object>, left: Option<Object>, stage: Stage) -> Option<Arc<Object>> {
    match left {
        None if stage == Stage::Complete => None,
        None => Some(Arc::clone(prior)),
        // As in OpenTofu, what a failed delete hands back is no longer create-first.
        Some(left) => {
            Some(Arc::new(Object { create_before_destroy: false, ..prior.refreshed(left) }))
        }
    }
}
