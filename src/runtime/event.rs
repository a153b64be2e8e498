//! Progress, as a stream of events.

use super::status::Status;
use crate::addr::{ObjectAddr, Target};
use crate::diag::Diagnostics;
use crate::state::Operation;
use futures::Stream;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::sync::mpsc;

/// Something that a run does to one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// Reading a stored object while planning.
    Refresh,
    /// Reading an object that is to be imported.
    Import,
    /// Reading a data source.
    Read,
    /// Creating an object.
    Create,
    /// Updating an object in place.
    Update,
    /// Deleting an object.
    Delete,
    /// Dropping an object from the state.
    Forget,
    /// Opening an ephemeral resource.
    Open,
    /// Closing an ephemeral resource.
    Close,
    /// Planning an object's change. It is reported only when it is retried.
    Plan,
}

impl Activity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Refresh => "refresh",
            Self::Import => "import",
            Self::Read => "read",
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Forget => "forget",
            Self::Open => "open",
            Self::Close => "close",
            Self::Plan => "plan",
        }
    }
}

/// A verb in lower case, such as "create".
impl std::fmt::Display for Activity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

impl From<Operation> for Activity {
    fn from(operation: Operation) -> Self {
        match operation {
            Operation::Create => Self::Create,
            Operation::Update => Self::Update,
            Operation::Delete => Self::Delete,
        }
    }
}

/// One thing that happened in a run. It can be serialised, in the form that the manual gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// An activity began.
    #[non_exhaustive]
    Started {
        /// The object.
        address: ObjectAddr,
        /// What is being done.
        activity: Activity,
    },
    /// An activity ended.
    #[non_exhaustive]
    Finished {
        /// The object.
        address: ObjectAddr,
        /// What was done.
        activity: Activity,
        /// Whether its calls went well. [`Event::Concluded`] has the last word, with the errors.
        succeeded: bool,
        /// How long it took.
        elapsed: Duration,
        /// The object's `id` attribute, if it has one that is not sensitive.
        id: Option<std::sync::Arc<str>>,
    },
    /// The last word on an activity of an apply. There is exactly one for each of the report's
    /// [outcomes](crate::Report::outcomes), whether it was tried or not.
    #[non_exhaustive]
    Concluded {
        /// The object.
        address: ObjectAddr,
        /// What was to be done.
        activity: Activity,
        /// How that went, postconditions included.
        status: Status,
        /// Its own errors and warnings.
        diagnostics: Diagnostics,
    },
    /// A provisioner wrote a line. Output is withheld if the provisioner's configuration is sensitive.
    #[non_exhaustive]
    Output {
        /// The object that is being provisioned.
        address: ObjectAddr,
        /// The line, unescaped.
        line: String,
    },
    /// A call has failed, and will be made again.
    #[non_exhaustive]
    Retrying {
        /// The object.
        address: ObjectAddr,
        /// What the call was for.
        activity: Activity,
        /// Which attempt failed, counted from one.
        attempt: u32,
        /// How long it is until the next.
        pause: Duration,
        /// Why it failed.
        errors: Diagnostics,
    },
    /// A unit of a rollout takes its turn.
    #[non_exhaustive]
    Rolling {
        /// The resource instance or module instance.
        unit: Target,
        /// Its place among the units, counted from one.
        number: usize,
        /// How many units change.
        units: usize,
    },
    /// An apply goes on with a plan that an earlier one began.
    #[non_exhaustive]
    Resumed {
        /// How many of the plan's activities are done already.
        done: usize,
        /// How many are left.
        left: usize,
    },
    /// A further round is about to be planned.
    #[non_exhaustive]
    Round {
        /// Counted from one, so at least two.
        number: u32,
    },
}

/// A channel for the events of one or more runs.
///
/// It is unbounded, so a slow reader never holds up a run, and a dropped one never ends it.
pub fn events() -> (EventSender, Events) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (EventSender(sender), Events(receiver))
}

/// The end of [`events`] that a run's options take.
#[derive(Clone, Debug)]
pub struct EventSender(mpsc::UnboundedSender<Event>);

impl EventSender {
    pub(crate) fn send(&self, event: Event) {
        // The reader may have lost interest.
        let _ = self.0.send(event);
    }
}

/// The reading end of [`events`]. It ends when every sender, and every run that had one, is gone.
#[derive(Debug)]
pub struct Events(mpsc::UnboundedReceiver<Event>);

impl Events {
    /// The next event.
    ///
    /// # Cancel safety
    /// No event is lost if the future is dropped.
    pub async fn recv(&mut self) -> Option<Event> {
        self.0.recv().await
    }
}

impl Stream for Events {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.0.poll_recv(context)
    }
}
