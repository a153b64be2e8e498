//! Limits on how often calls start.

use super::limit::Permit;
use super::lock::lock;
use std::cmp::Reverse;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::Instant;

/// Far from any overflow of a clock.
const LONGEST_INTERVAL: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A number of calls in a period, which start evenly spaced. Clones count against the same limit, so
/// several engines can share one quota.
#[derive(Clone, Debug)]
pub struct RateLimit(Arc<Rate>);

#[derive(Debug)]
struct Rate {
    interval: Duration,
    /// When the next call may start.
    next: Mutex<Option<Instant>>,
    line: Line,
}

/// Its waiters get it in the order in which they came.
type Line = tokio::sync::Mutex<()>;

impl RateLimit {
    /// A limit of this many calls in each period; zero is taken as one.
    pub fn new(calls: u32, period: Duration) -> Self {
        let interval = (period / calls.max(1)).min(LONGEST_INTERVAL);
        Self(Arc::new(Rate { interval, next: Mutex::default(), line: Line::default() }))
    }

    /// A limit of this many calls in each second; zero is taken as one.
    pub fn per_second(calls: u32) -> Self {
        Self::new(calls, Duration::from_secs(1))
    }
}

/// All the rates that one kind of call of one run counts against.
pub(crate) struct Pace {
    /// In an order that every run agrees on. The head of a slow line then holds up no faster one.
    rates: Vec<Arc<Rate>>,
    /// Only its head contends for the rates and for room, so the rest are not woken at each call.
    line: Line,
}

impl Pace {
    pub fn new<'a>(limits: impl Iterator<Item = &'a RateLimit>) -> Self {
        let mut rates: Vec<Arc<Rate>> = limits.map(|limit| Arc::clone(&limit.0)).collect();
        rates.sort_by_key(|rate| (Reverse(rate.interval), Arc::as_ptr(rate)));
        rates.dedup_by_key(|rate| Arc::as_ptr(rate));
        Self { rates, line: Line::default() }
    }

    /// Waits until a call may start, without its room, and says whether it had to.
    pub async fn wait(&self, permit: &mut Permit) -> bool {
        let is_first = |line: &Line| line.try_lock().is_ok();
        if is_first(&self.line) && self.rates.iter().all(|it| is_first(&it.line)) && self.claim() {
            return false;
        }
        permit.vacate();
        let _head = self.line.lock().await;
        loop {
            let mut turns = Vec::new();
            for rate in &self.rates {
                turns.push(rate.line.lock().await);
                let next = *lock(&rate.next);
                if let Some(next) = next {
                    tokio::time::sleep_until(next).await;
                }
            }
            if !permit.try_regain() {
                // Turns that were kept while it waited for room would hold up other runs.
                turns.clear();
                permit.regain().await;
            }
            if self.claim() {
                return true;
            }
            permit.vacate();
        }
    }

    /// Takes the next start under every rate, if all are due.
    fn claim(&self) -> bool {
        let now = Instant::now();
        let mut starts: Vec<_> = self.rates.iter().map(|rate| lock(&rate.next)).collect();
        if starts.iter().any(|next| next.is_some_and(|next| now < next)) {
            return false;
        }
        for (next, rate) in starts.iter_mut().zip(&self.rates) {
            **next = Some(now + rate.interval);
        }
        true
    }
}
