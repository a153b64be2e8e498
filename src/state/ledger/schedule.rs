//! When the writer next has something to do unasked.

use std::time::Duration;
use tokio::time::Instant;

/// How long a record that nobody waits for may stay in memory.
const LINGER: Duration = Duration::from_millis(50);
/// The least time between a change and the checkpoint that puts it in the state file.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(5);
/// Larger states wait longer, so that checkpoints stay a small share of a run however long it is.
const CHECKPOINT_INTERVAL_PER_OBJECT: Duration = Duration::from_micros(25);
/// The least time between heartbeats. In a long run they slow down to a tenth of its age.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);
/// How many intervals pass before a heartbeat is overdue. This allows for a slow store and a wrong clock.
const HEARTBEAT_GRACE: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Chore {
    Checkpoint,
    Flush,
    Heartbeat,
}

pub(super) struct Schedule {
    started: Instant,
    flush: Option<Instant>,
    /// When the journal got the first record that the state file lacks.
    behind_since: Option<Instant>,
    checkpoint: Option<Instant>,
    heartbeat: Option<Instant>,
    last_checkpoint_took: Duration,
}

impl Schedule {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            flush: None,
            behind_since: None,
            checkpoint: None,
            heartbeat: None,
            last_checkpoint_took: Duration::ZERO,
        }
    }

    pub fn next(&self) -> Option<(Instant, Chore)> {
        let chores = [
            (self.checkpoint, Chore::Checkpoint),
            (self.flush, Chore::Flush),
            (self.heartbeat, Chore::Heartbeat),
        ];
        chores.into_iter().filter_map(|(due, chore)| Some((due?, chore))).min()
    }

    pub fn queued(&mut self) {
        self.flush.get_or_insert(Instant::now() + LINGER);
    }

    pub fn flushed(&mut self) {
        self.flush = None;
    }

    /// Records went to the journal of a state with this many objects.
    pub fn appended(&mut self, objects: usize) {
        let objects = u32::try_from(objects).unwrap_or(u32::MAX);
        let by_size = CHECKPOINT_INTERVAL + CHECKPOINT_INTERVAL_PER_OBJECT * objects;
        let interval = by_size.max(self.last_checkpoint_took * 10);
        self.checkpoint = Some(*self.behind_since.get_or_insert_with(Instant::now) + interval);
    }

    pub fn checkpointed(&mut self, took: Duration) {
        self.flush = None;
        self.behind_since = None;
        self.checkpoint = None;
        self.last_checkpoint_took = took;
    }

    /// Plans the next heartbeat, and returns for how long the present one lasts.
    pub fn beat(&mut self) -> Duration {
        let interval = HEARTBEAT_INTERVAL.max(self.started.elapsed() / 10);
        self.heartbeat = Some(Instant::now() + interval);
        interval * HEARTBEAT_GRACE
    }

    pub fn stop_beating(&mut self) {
        self.heartbeat = None;
    }
}

#[cfg(test)]
mod tests {
    use super::{Chore, Duration, Instant, Schedule};

    #[tokio::test(start_paused = true)]
    async fn a_checkpoint_is_due_by_the_size_that_it_would_write() {
        let began = Instant::now();
        let due = |seconds| Some((began + Duration::from_secs(seconds), Chore::Checkpoint));
        let mut schedule = Schedule::new();
        schedule.appended(0);
        assert!(schedule.next() == due(5));
        tokio::time::advance(Duration::from_secs(4)).await;
        schedule.appended(0);
        assert!(schedule.next() == due(5));
        schedule.appended(200_000);
        assert!(schedule.next() == due(10));
    }
}
