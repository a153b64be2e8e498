//! The entries that turn one state into another.

use super::entry::{Entry, Record};
use crate::state::State;

pub(in crate::state) fn difference(old: &State, new: &State) -> Vec<Entry> {
    let mut entries = Vec::new();
    if !old.objects.is_shared_with(&new.objects) {
        for (addr, object) in changes(old.objects.iter(), new.objects.iter()) {
            entries.push(Entry::Record(Record::Outcome { addr, object }));
        }
    }
    for (name, value) in changes(old.outputs.iter(), new.outputs.iter()) {
        entries.push(Entry::Record(Record::Output { name, value }));
    }
    if old.progress != new.progress {
        entries.push(Entry::Record(Record::Progress(new.progress.clone())));
    }
    if old.unsettled != new.unsettled {
        entries.push(Entry::Unsettled(new.unsettled.clone()));
    }
    entries
}

/// Each key whose value differs, with its new value. Walks the two sorted maps side by side.
fn changes<'a, K: Ord + Clone + 'a, V: PartialEq + Clone + 'a>(
    old: impl Iterator<Item = (&'a K, &'a V)>,
    new: impl Iterator<Item = (&'a K, &'a V)>,
) -> Vec<(K, Option<V>)> {
    let mut changes = Vec::new();
    let mut old = old.peekable();
    for (key, value) in new {
        while let Some((gone, _)) = old.next_if(|(old_key, _)| *old_key < key) {
            changes.push((gone.clone(), None));
        }
        let before = old.next_if(|(old_key, _)| *old_key == key);
        if before.is_none_or(|(_, old_value)| old_value != value) {
            changes.push((key.clone(), Some(value.clone())));
        }
    }
    changes.extend(old.map(|(gone, _)| (gone.clone(), None)));
    changes
}
