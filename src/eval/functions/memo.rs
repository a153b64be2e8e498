//! Remembers work done on large collections, so that a call in a loop does not repeat it.

use crate::value::Value;
use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

/// Below this length the work is cheaper than remembering it.
const WORTH_KEEPING: usize = 32;
const CAPACITY: usize = 16;

/// Results for the collections that were asked about last, which are told apart by address.
pub(crate) struct Memo<T>(Mutex<VecDeque<(Value, Option<T>)>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    /// The result of `make` for a large collection that was seen before, and otherwise `None`.
    pub fn repeated(&self, collection: &Value, make: impl FnOnce() -> T) -> Option<T> {
        let wanted = children(collection);
        if wanted.len() < WORTH_KEEPING {
            return None;
        }
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Each entry keeps its collection alive, so no other can take its address.
        let place = recent.iter().position(|(kept, _)| std::ptr::eq(children(kept), wanted));
        let result =
            place.and_then(|at| recent.remove(at)).map(|(_, result)| result.unwrap_or_else(make));
        recent.truncate(CAPACITY - 1);
        recent.push_front((collection.clone(), result.clone()));
        result
    }
}

fn children(collection: &Value) -> &[Value] {
    collection.elements().or_else(|| Some(collection.entries()?.values())).unwrap_or_default()
}
