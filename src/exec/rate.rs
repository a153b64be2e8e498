//! Limits on how often calls start.

use super::limit::Permit;
use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::Instant;

/// Far from any overflow of a clock.
const LONGEST_INTERVAL: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A number of calls in a period, which start evenly spaced. Clones count against the same limit, so
/// several engines can share one quota.
#[derive(Clone, Debug)]
pub struct RateLimit {
    interval: Duration,
    /// When the next call may start. The lock is the line of those that wait.
    next: Arc<Mutex<Option<Instant>>>,
}

impl RateLimit {
    /// A limit of this many calls in each period; zero is taken as one.
    pub fn new(calls: u32, period: Duration) -> Self {
        Self { interval: (period / calls.max(1)).min(LONGEST_INTERVAL), next: Arc::default() }
    }

    /// A limit of this many calls in each second; zero is taken as one.
    pub fn per_second(calls: u32) -> Self {
        Self::new(calls, Duration::from_secs(1))
    }
}

/// Waits until a call may start under all these rates. Its room is given up while it waits.
pub(crate) async fn pace(mut rates: Vec<&RateLimit>, permit: &mut Permit) {
    // Every run agrees on this order, and the head of a slow line holds up no faster one.
    rates.sort_by_key(|rate| (Reverse(rate.interval), Arc::as_ptr(&rate.next)));
    rates.dedup_by_key(|rate| Arc::as_ptr(&rate.next));
    loop {
        let mut turns = permit.vacating_for(turns(&rates)).await;
        if permit.try_regain() {
            for (turn, rate) in turns.iter_mut().zip(&rates) {
                **turn = Some(Instant::now() + rate.interval);
            }
            return;
        }
        // A turn that was kept while it waited for room would hold up other runs.
        drop(turns);
        permit.regain().await;
    }
}

async fn turns<'a>(rates: &[&'a RateLimit]) -> Vec<MutexGuard<'a, Option<Instant>>> {
    let mut turns = Vec::new();
    for rate in rates {
        let turn = rate.next.lock().await;
        if let Some(next) = turn.filter(|next| Instant::now() < *next) {
            tokio::time::sleep_until(next).await;
        }
        turns.push(turn);
    }
    turns
}
