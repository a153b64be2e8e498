//! One attempt at an activity: its heartbeats, its progress and its stop.

use super::halt::Halt;
use opgraph::{Event, EventSender, Events, Stop};
use std::collections::BTreeSet;
use std::time::Duration;
use temporalio_client::ActivityIdentifier;
use temporalio_client::errors::AsyncActivityError;
use temporalio_sdk::activities::ActivityContext;
use tokio::sync::Mutex;
use tokio::time::MissedTickBehavior;

pub(super) const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
const MOST_CALLS_SHOWN: usize = 3;

pub(super) struct Attempt {
    pub ctx: ActivityContext,
    pub stop: Stop,
    pub events: EventSender,
    receiver: Mutex<Events>,
}

impl Attempt {
    pub fn new(ctx: ActivityContext) -> Self {
        let (events, receiver) = opgraph::events();
        Self { ctx, stop: Stop::new(), events, receiver: Mutex::new(receiver) }
    }

    /// Heartbeats on a timer, since one call can be silent for an hour. A cancellation only requests a
    /// stop: the work is awaited, so that what is running gets recorded.
    pub async fn supervise<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = Box::pin(work);
        let mut receiver = self.receiver.lock().await;
        let mut progress = Progress::default();
        let mut ticks = tokio::time::interval(HEARTBEAT_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                result = &mut work => return result,
                () = self.ctx.cancelled(), if !self.stop.is_requested() => self.stop.request(),
                Some(event) = receiver.recv() => progress.note(&event),
                _ = ticks.tick() => {
                    _ = self.ctx.record_heartbeat(progress.text()).await;
                }
            }
        }
    }

    /// Asks Temporal whether this is still the attempt that it waits for.
    ///
    /// A worker that was paused knows nothing of what has happened since. Whatever it had seen or locked
    /// before a yes is therefore its own to act on.
    pub async fn confirm(&self) -> Result<(), Halt> {
        let token = ActivityIdentifier::from_task_token(self.ctx.info().task_token.clone().into());
        let handle = self.ctx.client().get_async_activity_handle(token);
        match handle.heartbeat(None::<()>, Default::default()).await {
            Ok(answer) if answer.cancel_requested => Err(Halt::Stopped),
            Ok(_) => Ok(()),
            Err(AsyncActivityError::NotFound(_)) => Err(Halt::Stopped),
            Err(error) => Err(Halt::outage("Temporal cannot be reached", error)),
        }
    }
}

/// Has only addresses and a count, because Temporal keeps the last heartbeat.
#[derive(Default)]
struct Progress {
    done: usize,
    running: BTreeSet<String>,
}

impl Progress {
    fn note(&mut self, event: &Event) {
        match event {
            Event::Started { address, activity, .. } => {
                self.running.insert(format!("{activity} {address}"));
            }
            Event::Finished { address, activity, .. } => {
                self.running.remove(&format!("{activity} {address}"));
                self.done += 1;
            }
            Event::Resumed { done, .. } => self.done += done,
            _ => {}
        }
    }

    fn text(&self) -> Option<String> {
        if self.done == 0 && self.running.is_empty() {
            return None;
        }
        let mut text = format!("{} done, {} running", self.done, self.running.len());
        for call in self.running.iter().take(MOST_CALLS_SHOWN) {
            text.push_str("; ");
            text.push_str(call);
        }
        Some(text)
    }
}
