//! A step, as a scheduler sees it.

use super::limit::{LimitSet, Permit};
use crate::ids::id_type;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::mpsc;

id_type! {
    /// A step's position in its graph. The listing, the scheduler, results and timings all use it.
    pub(crate) struct StepId;
}

/// How a step is to be run.
#[derive(Default)]
pub(crate) struct Task {
    pub kind: Kind,
    /// Among the steps that wait for a limit, the highest starts first.
    pub priority: u64,
}

/// When a step that is ready starts. `L` stands for a set of limits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Kind<L = LimitSet> {
    /// At once.
    #[default]
    Plain,
    /// At once, even after a stop or a failure.
    Closer,
    /// When it has room under these limits.
    Call(L),
    /// It prepares such a call. It is held back while many wait, so that a million are not prepared at once.
    Feeder(L),
}

/// How far a computation has got.
pub(crate) enum Progress<T> {
    Done(T),
    /// It has to wait for something, and this future does the rest.
    Waiting(BoxFuture<'static, T>),
}

impl<T: 'static> Progress<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U + Send + 'static) -> Progress<U> {
        match self {
            Self::Done(output) => Progress::Done(change(output)),
            Self::Waiting(rest) => Progress::Waiting(rest.map(change).boxed()),
        }
    }

    pub async fn finish(self) -> T {
        match self {
            Self::Done(output) => output,
            Self::Waiting(rest) => rest.await,
        }
    }
}

/// How a step that was started has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Succeeded,
    Failed,
    /// It was cut short, and had no effect.
    Withheld(Cause),
}

/// Why a step did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Failed(StepId),
    Stopped,
}

/// A running step's room under its limits, which is offered back when it is dropped.
pub(crate) struct Place {
    pub permit: Permit,
    /// Its step, and where that makes its offer.
    pub(super) offers: Option<(StepId, mpsc::UnboundedSender<(StepId, Permit)>)>,
}

/// For room that no scheduler gave, and so none keeps.
impl From<Permit> for Place {
    fn from(permit: Permit) -> Self {
        Self { permit, offers: None }
    }
}

impl Place {
    /// Offers the room back. If the step's dependents are more urgent than all that waits, the
    /// scheduler keeps it for them until the step has ended.
    pub fn offer(&mut self) {
        match &self.offers {
            // If the scheduler is gone, the permit is dropped with the message.
            Some((step, offers)) if self.permit.is_held() => {
                drop(offers.send((*step, self.permit.take())))
            }
            _ => self.permit.vacate(),
        }
    }

    /// For a step that may wait for another call later: an offer then gives its room up outright.
    pub fn never_keep(&mut self) {
        self.offers = None;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.offer();
    }
}
