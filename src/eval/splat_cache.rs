//! Remembers splats over long sequences, so that `element(a[*].id, count.index)` is linear over all instances.

use crate::addr::Name;
use crate::syntax::Step;
use crate::value::Value;
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Below this length the work is cheaper than remembering it.
const WORTH_KEEPING: usize = 32;
const CAPACITY: usize = 32;

/// Sequences are told apart by address. An entry keeps its own alive, so no other can take that address.
struct Entry {
    source: Value,
    attributes: Vec<Name>,
    result: Value,
}

#[derive(Default)]
pub(super) struct SplatCache(Mutex<VecDeque<Entry>>);

impl SplatCache {
    pub fn get(&self, source: &Value, each: &[Step]) -> Option<Value> {
        let elements = long_elements(source)?;
        let matches = |entry: &&Entry| {
            std::ptr::eq(entry.source.children(), elements)
                && each.iter().map(Step::as_attribute).eq(entry.attributes.iter().map(Some))
        };
        self.entries().iter().find(matches).map(|entry| entry.result.clone())
    }

    /// Keeps only the results of plain attribute steps, which depend on nothing but the source.
    pub fn insert(&self, source: &Value, each: &[Step], result: &Value) {
        let attributes = || each.iter().map(|step| step.as_attribute().cloned()).collect();
        if let Some(attributes) = long_elements(source).and_then(|_| attributes()) {
            let mut entries = self.entries();
            entries.truncate(CAPACITY - 1);
            entries.push_front(Entry {
                source: source.clone(),
                attributes,
                result: result.clone(),
            });
        }
    }

    fn entries(&self) -> MutexGuard<'_, VecDeque<Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn long_elements(source: &Value) -> Option<&[Value]> {
    source.elements().filter(|elements| elements.len() >= WORTH_KEEPING)
}
