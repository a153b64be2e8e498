//! Locking a mutex without regard to poison.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No code that runs under our locks can leave its data half changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
