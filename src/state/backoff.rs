//! Pauses between attempts.

use std::time::Duration;
use tokio::time::{Instant, sleep};

const FIRST_PAUSE: Duration = Duration::from_millis(40);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Pauses that double, for a limited time in all. Each is jittered, so that rivals fall out of step.
pub(crate) struct Backoff {
    started: Instant,
    limit: Duration,
    pause: Duration,
    longest_pause: Duration,
}

impl Backoff {
    pub fn new(limit: Duration) -> Self {
        Self { started: Instant::now(), limit, pause: FIRST_PAUSE, longest_pause: LONGEST_PAUSE }
    }

    #[cfg(feature = "_web")]
    pub fn with_pauses(self, first: Duration, longest: Duration) -> Self {
        Self { pause: first.min(longest), longest_pause: longest, ..self }
    }

    /// Waits until it is time for the next attempt. False, at once, if the time is up.
    pub async fn wait(&mut self) -> bool {
        let left = self.limit.saturating_sub(self.started.elapsed());
        if left.is_zero() {
            return false;
        }
        sleep(self.pause.mul_f64(0.5 + fastrand::f64() / 2.0).min(left)).await;
        self.pause = (self.pause * 2).min(self.longest_pause);
        true
    }
}
