//! One attempt at an activity: its heartbeats, its progress and its stop.

use super::halt::Halt;
use opgraph::{Event, EventSender, Events, Stop};
use std::collections::BTreeSet;
use std::time::Duration;
use temporalio_client::ActivityIdentifier;
use temporalio_client::errors::AsyncActivityError;
use temporalio_sdk::activities::ActivityContext;
use tokio::task::JoinHandle;
use tokio::time::MissedTickBehavior;

pub(super) const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
const MOST_CALLS_SHOWN: usize = 3;

/// Heartbeats for as long as it lives.
pub(super) struct Attempt {
    pub ctx: ActivityContext,
    pub stop: Stop,
    pub events: EventSender,
    heartbeats: JoinHandle<()>,
}

impl Attempt {
    pub fn begin(ctx: ActivityContext) -> Self {
        let stop = Stop::new();
        let (events, receiver) = opgraph::events();
        let heartbeats = tokio::spawn(beat(ctx.clone(), stop.clone(), receiver));
        Self { ctx, stop, events, heartbeats }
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

impl Drop for Attempt {
    fn drop(&mut self) {
        self.heartbeats.abort();
    }
}

/// Heartbeats on a timer, since one call can be silent for an hour. A cancellation only requests a stop,
/// and the heartbeats go on while the running calls end and are recorded.
async fn beat(ctx: ActivityContext, stop: Stop, mut events: Events) {
    let mut progress = Progress::default();
    let mut ticks = tokio::time::interval(HEARTBEAT_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            () = ctx.cancelled(), if !stop.is_requested() => stop.request(),
            Some(event) = events.recv() => progress.note(&event),
            _ = ticks.tick() => {
                _ = ctx.record_heartbeat(progress.text()).await;
            }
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
