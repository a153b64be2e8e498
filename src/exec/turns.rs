//! Sharing an async thread with other tasks.

/// A turn takes about a microsecond, and tokio has a task yield after some hundred units of its budget.
const TURNS_PER_UNIT: u32 = 8;

/// Counts the turns of a loop that may never wait, and so would starve the other tasks on its thread.
#[derive(Default)]
pub(crate) struct Turns(u32);

impl Turns {
    /// Yields now and then.
    pub async fn take(&mut self) {
        self.0 = (self.0 + 1) % TURNS_PER_UNIT;
        if self.0 == 0 {
            tokio::task::coop::consume_budget().await;
        }
    }
}
