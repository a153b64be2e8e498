//! How a host approves, audits and retries what a run does.

use super::event::Activity;
use crate::addr::ObjectAddr;
use crate::changes::{Action, Change};
use crate::diag::{Diagnostic, Diagnostics};
use crate::diff::Diff;
use crate::value::Value;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Code of the host's that takes part in each change, for [`Engine::hook`](crate::Engine::hook).
///
/// Each method has a default, and may be written as an `async fn`. One that waits holds no limit, however
/// long it takes; it must not block its thread. One that panics fails its own step and no other.
///
/// ```
/// use opgraph::{Activity, Decision, Hook, Intent};
///
/// struct KeepDatabases;
///
/// impl Hook for KeepDatabases {
///     async fn before(&self, intent: &Intent) -> Decision {
///         match (intent.activity(), intent.address().instance().type_name()) {
///             (Activity::Delete, "aws_db_instance") => Decision::Skip,
///             _ => Decision::Go,
///         }
///     }
/// }
///
/// let engine = opgraph::Engine::new().hook(KeepDatabases);
/// ```
pub trait Hook: Send + Sync + 'static {
    /// Decides on a create, an update, a delete or a forget, before anything of it is recorded or run.
    /// A replacement asks twice. A stop drops the future, and the change is not made.
    fn before(&self, intent: &Intent) -> impl Future<Output = Decision> + Send {
        let _ = intent;
        async { Decision::Go }
    }

    /// Sees what came of a change that was tried, once that is durable and before any dependent starts.
    /// An error fails the step, though the change stands. Only an abort drops the future.
    fn after(
        &self,
        intent: &Intent,
        effect: &Effect,
    ) -> impl Future<Output = Result<(), Diagnostic>> + Send {
        let _ = (intent, effect);
        async { Ok(()) }
    }

    /// Says how long to wait before a failed call is made again, or `None` to give it up. It is asked in
    /// plans too, and only where [repeating is safe](crate::Retry). A stop drops the future.
    fn retry(&self, call: &FailedCall) -> impl Future<Output = Option<Duration>> + Send {
        async { call.pause }
    }
}

/// What a [`Hook`] says of a change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Make it, if the other hooks agree.
    Go,
    /// Leave it out, with all that waits for it. The rest goes on, and the plan can be resumed later.
    Skip,
    /// Leave it out as a failure, with this error.
    Fail(Diagnostic),
}

/// A change that is about to be made, with its final values.
#[derive(Clone)]
pub struct Intent {
    pub(crate) address: ObjectAddr,
    pub(crate) activity: Activity,
    pub(crate) change: Change,
    pub(crate) before: Value,
    pub(crate) after: Value,
}

impl Intent {
    /// The object.
    pub fn address(&self) -> &ObjectAddr {
        &self.address
    }

    /// What is about to be done.
    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// The planned change that this is all or half of.
    pub fn action(&self) -> Action {
        self.change.action
    }

    /// What the change does to each attribute, with no secret. For either half of a replacement it is
    /// the diff of the whole.
    pub fn diff(&self) -> Diff {
        // A half alone would show a value that only the other half marks as sensitive.
        let before = if self.before.is_null() { self.change.before() } else { &self.before };
        let after = if self.after.is_null() { self.change.remains() } else { &self.after };
        self.change.diff_between(before, after)
    }

    /// The object as it is, with its secrets marked. Null for a create.
    pub fn before(&self) -> &Value {
        &self.before
    }

    /// The object as it is to be, with its secrets marked. Null for a delete or a forget.
    pub fn after(&self) -> &Value {
        &self.after
    }
}

impl fmt::Debug for Intent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Intent")
            .field("address", &self.address)
            .field("activity", &self.activity)
            .field("action", &self.action())
            .finish_non_exhaustive()
    }
}

/// What came of a change that was tried. Its postconditions are checked later.
#[derive(Clone)]
pub struct Effect {
    pub(crate) object: Option<Value>,
    pub(crate) id: Option<Arc<str>>,
    pub(crate) errors: Diagnostics,
}

impl Effect {
    /// The object after a create or an update that succeeded, with its secrets marked.
    pub fn object(&self) -> Option<&Value> {
        self.object.as_ref()
    }

    /// The `id` attribute of the object that was made or removed, if it has one that is not sensitive.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The errors of its call, its provisioners and its record. Empty if all went well.
    pub fn errors(&self) -> &Diagnostics {
        &self.errors
    }
}

impl fmt::Debug for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let errors: Vec<&str> = self.errors.iter().map(Diagnostic::summary).collect();
        f.debug_struct("Effect")
            .field("id", &self.id)
            .field("errors", &errors)
            .finish_non_exhaustive()
    }
}

/// A call that a provider has answered with an error, and that is safe to repeat.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FailedCall {
    /// The object.
    pub address: ObjectAddr,
    /// What the call was for.
    pub activity: Activity,
    /// Which attempt failed, counted from one.
    pub attempt: u32,
    /// Why, with secrets hidden.
    pub errors: Diagnostics,
    /// What the engine's [`Retry`](crate::Retry) and the hooks before this one have decided.
    pub pause: Option<Duration>,
}
