//! Credentials that expire, and are fetched again before they do.

use crate::state::StoreError;
use std::time::{Duration, SystemTime};
use tokio::sync::Mutex;

/// How long before its end a credential is renewed, unless that is more than half its life.
const MARGIN: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(in crate::backend) struct Expiring<T> {
    pub value: T,
    /// `None` lasts for ever.
    pub expires: Option<SystemTime>,
}

/// Times are the wall clock's, since a machine may sleep in the middle of a run.
pub(in crate::backend) struct Renewed<T>(Mutex<Option<Kept<T>>>);

struct Kept<T> {
    credential: Expiring<T>,
    renew_at: Option<SystemTime>,
}

impl<T> Default for Renewed<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Renewed<T> {
    /// `fetch` runs only if what is kept is about to expire.
    pub async fn get(
        &self,
        fetch: impl Future<Output = Result<Expiring<T>, StoreError>>,
    ) -> Result<T, StoreError> {
        let mut kept = self.0.lock().await;
        if let Some(kept) = &*kept
            && is_ahead(kept.renew_at)
        {
            return Ok(kept.credential.value.clone());
        }
        match (fetch.await, &*kept) {
            (Ok(credential), _) => {
                let renew_at = credential.expires.map(|end| {
                    let life = end.duration_since(SystemTime::now()).unwrap_or_default();
                    end - MARGIN.min(life / 2)
                });
                Ok(kept.insert(Kept { credential, renew_at }).credential.value.clone())
            }
            // The service may be back before the old one has run out.
            (Err(_), Some(old)) if is_ahead(old.credential.expires) => {
                Ok(old.credential.value.clone())
            }
            (Err(error), _) => Err(error),
        }
    }
}

fn is_ahead(time: Option<SystemTime>) -> bool {
    time.is_none_or(|time| SystemTime::now() < time)
}
