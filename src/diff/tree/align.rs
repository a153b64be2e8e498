//! Pairs the elements of two sequences.

use crate::collections::Map;
use similar::{Algorithm, DiffOp, capture_diff_slices};
use std::hash::Hash;

/// An element's position before and after. It has only one if it is removed or added.
pub(crate) type Positions = (Option<usize>, Option<usize>);

/// The position after, or before if the element is removed.
pub(super) fn index_of((old, new): Positions) -> usize {
    new.or(old).unwrap_or_default()
}

/// Pairs equal elements, in order. Among the rest, pairs those that `are_alike` and stand at the same place.
pub(crate) fn align<T: Hash + Eq>(
    before: &[T],
    after: &[T],
    are_alike: impl Fn(&T, &T) -> bool,
) -> Vec<Positions> {
    let mut aligned = Vec::with_capacity(before.len().max(after.len()));
    for op in capture_diff_slices(Algorithm::Myers, before, after) {
        let mut added = op.new_range().peekable();
        for old in op.old_range() {
            let is_equal = matches!(op, DiffOp::Equal { .. });
            let new = added.next_if(|new| is_equal || are_alike(&before[old], &after[*new]));
            aligned.push((Some(old), new));
        }
        aligned.extend(added.map(|new| (None, Some(new))));
    }
    aligned
}

/// Pairs equal elements wherever they stand. The added ones come last.
pub(super) fn align_unordered<T: Hash + Eq>(before: &[T], after: &[T]) -> Vec<Positions> {
    let mut unpaired: Map<&T, usize> = after.iter().zip(0..).collect();
    let mut aligned: Vec<Positions> = before
        .iter()
        .enumerate()
        .map(|(old, element)| (Some(old), unpaired.remove(element)))
        .collect();
    let mut is_added = vec![true; after.len()];
    for new in aligned.iter().filter_map(|(_, new)| *new) {
        is_added[new] = false;
    }
    aligned.extend((0..after.len()).filter(|new| is_added[*new]).map(|new| (None, Some(new))));
    aligned
}

pub(super) fn align_by_position(before: usize, after: usize) -> Vec<Positions> {
    (0..before.max(after))
        .map(|at| ((at < before).then_some(at), (at < after).then_some(at)))
        .collect()
}
