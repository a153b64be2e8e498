//! Pairs the elements of two sequences, at a cost that is close to linear in their lengths.

use crate::addr::Map;
use std::hash::Hash;
use std::ops::Range;

/// An element's position before and after. It has only one if it is removed or added.
pub(in crate::render) type Positions = (Option<usize>, Option<usize>);

/// The largest table that an exact comparison may fill.
const MAX_CELLS: usize = 1 << 18;

/// Pairs equal elements, in order. Among the rest, pairs those that `are_alike` and stand at the same place.
pub(in crate::render) fn align<T: Hash + Eq>(
    before: &[T],
    after: &[T],
    are_alike: impl Fn(&T, &T) -> bool,
) -> Vec<Positions> {
    let mut aligned = Vec::with_capacity(before.len().max(after.len()));
    let (mut old, mut new) = (0, 0);
    for (old_end, new_end) in common(before, after).into_iter().chain([(before.len(), after.len())])
    {
        for (position, element) in (old..).zip(&before[old..old_end]) {
            let is_paired = new < new_end && are_alike(element, &after[new]);
            aligned.push((Some(position), is_paired.then_some(new)));
            new += usize::from(is_paired);
        }
        aligned.extend((new..new_end).map(|position| (None, Some(position))));
        if old_end < before.len() {
            aligned.push((Some(old_end), Some(new_end)));
        }
        (old, new) = (old_end + 1, new_end + 1);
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
    aligned.iter().filter_map(|(_, new)| *new).for_each(|new| is_added[new] = false);
    aligned.extend((0..after.len()).filter(|new| is_added[*new]).map(|new| (None, Some(new))));
    aligned
}

pub(super) fn align_by_position(before: usize, after: usize) -> Vec<Positions> {
    (0..before.max(after))
        .map(|at| ((at < before).then_some(at), (at < after).then_some(at)))
        .collect()
}

/// A common subsequence: the longest, unless the sequences differ over a long stretch.
fn common<T: Hash + Eq>(before: &[T], after: &[T]) -> Vec<(usize, usize)> {
    if before.is_empty() || after.is_empty() {
        return Vec::new();
    }
    let mut ids = Map::<&T, usize>::default();
    let [before, after] = [before, after].map(|elements| {
        let id_of = |element| {
            let next = ids.len();
            *ids.entry(element).or_insert(next)
        };
        elements.iter().map(id_of).collect::<Vec<usize>>()
    });
    let mut search = Search { before: &before, after: &after, found: Vec::new() };
    search.between(0..before.len(), 0..after.len(), Search::by_anchors);
    search.found
}

struct Search<'a> {
    before: &'a [usize],
    after: &'a [usize],
    found: Vec<(usize, usize)>,
}

type Stretch = Range<usize>;

impl Search<'_> {
    fn between(&mut self, old: Stretch, new: Stretch, if_long: fn(&mut Self, Stretch, Stretch)) {
        let is_equal = |(old, new): &(usize, usize)| self.before[*old] == self.after[*new];
        let head = old.clone().zip(new.clone()).take_while(is_equal).count();
        let tail = old
            .clone()
            .skip(head)
            .rev()
            .zip(new.clone().skip(head).rev())
            .take_while(is_equal)
            .count();
        let (old_middle, new_middle) =
            (old.start + head..old.end - tail, new.start + head..new.end - tail);

        self.found.extend(old.clone().zip(new.clone()).take(head));
        match old_middle.len().saturating_mul(new_middle.len()) {
            0 => {}
            1..=MAX_CELLS => self.exactly(old_middle, new_middle),
            _ => if_long(self, old_middle, new_middle),
        }
        self.found.extend((old.end - tail..old.end).zip(new.end - tail..new.end));
    }

    fn exactly(&mut self, old: Stretch, new: Stretch) {
        let (before, after) = (&self.before[old.clone()], &self.after[new.clone()]);
        let cell = |i: usize, j: usize| i * (after.len() + 1) + j;
        // The length of the longest subsequence that `before[i..]` and `after[j..]` have in common.
        let mut lengths = vec![0u16; cell(before.len() + 1, 0)];
        for i in (0..before.len()).rev() {
            for j in (0..after.len()).rev() {
                lengths[cell(i, j)] = if before[i] == after[j] {
                    lengths[cell(i + 1, j + 1)] + 1
                } else {
                    lengths[cell(i + 1, j)].max(lengths[cell(i, j + 1)])
                };
            }
        }
        let (mut i, mut j) = (0, 0);
        while i < before.len() && j < after.len() {
            if before[i] == after[j] {
                self.found.push((old.start + i, new.start + j));
                (i, j) = (i + 1, j + 1);
            } else if lengths[cell(i + 1, j)] >= lengths[cell(i, j + 1)] {
                i += 1;
            } else {
                j += 1;
            }
        }
    }

    /// Cuts the stretches at elements that occur once in each and keep their order.
    fn by_anchors(&mut self, old: Stretch, new: Stretch) {
        let [in_before, in_after] =
            [(self.before, &old), (self.after, &new)].map(|(ids, stretch)| {
                let mut only_place = Map::<usize, Option<usize>>::default();
                for at in stretch.clone() {
                    only_place.entry(ids[at]).and_modify(|place| *place = None).or_insert(Some(at));
                }
                only_place
            });
        let places = |id: &usize| (*in_before.get(id)?).zip(*in_after.get(id)?);
        let unique: Vec<(usize, usize)> =
            self.before[old.clone()].iter().filter_map(places).collect();

        let (mut old_start, mut new_start) = (old.start, new.start);
        for (old_at, new_at) in longest_rising(&unique) {
            self.between(old_start..old_at, new_start..new_at, Self::by_position);
            self.found.push((old_at, new_at));
            (old_start, new_start) = (old_at + 1, new_at + 1);
        }
        self.between(old_start..old.end, new_start..new.end, Self::by_position);
    }

    fn by_position(&mut self, old: Stretch, new: Stretch) {
        self.found.extend(old.zip(new).filter(|(old, new)| self.before[*old] == self.after[*new]));
    }
}

/// The longest subsequence whose second members rise.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length, the pair that ends the run of that length with the lowest end.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, (_, place)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|end| pairs[*end].1 < *place);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let backwards = std::iter::successors(ends.last().copied(), |index| previous[*index]);
    let mut run: Vec<_> = backwards.map(|index| pairs[index]).collect();
    run.reverse();
    run
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that every element appears once and in order, and counts the pairs.
    fn paired(before: &[u32], after: &[u32]) -> usize {
        let aligned = align(before, after, |_, _| false);
        assert!(aligned.iter().filter_map(|(old, _)| *old).eq(0..before.len()));
        assert!(aligned.iter().filter_map(|(_, new)| *new).eq(0..after.len()));
        let pairs: Vec<_> = aligned.iter().filter_map(|(old, new)| old.zip(*new)).collect();
        assert!(pairs.iter().all(|(old, new)| before[*old] == after[*new]));
        pairs.len()
    }

    #[test]
    fn random_edits_keep_all_that_they_did_not_touch() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..200 {
            let (length, alphabet) =
                if round % 20 == 0 { (3000, 1_000_000) } else { (random.usize(5..60), 6) };
            let before: Vec<u32> = (0..length).map(|_| random.u32(..alphabet)).collect();
            let mut after = before.clone();
            for _ in 0..5 {
                after.remove(random.usize(..after.len()));
                after.insert(random.usize(..=after.len()), random.u32(..alphabet));
            }
            assert!(paired(&before, &after) >= length - 5, "round {round}");
        }
    }

    #[test]
    fn long_sequences_with_little_or_nothing_unique_are_still_aligned() {
        let rising: Vec<u32> = (0..50_000).collect();
        let falling: Vec<u32> = rising.iter().rev().copied().collect();
        assert_eq!(paired(&rising, &falling), 1);

        let zeros = vec![0; 50_000];
        let mut edited = zeros.clone();
        (edited[0], edited[49_999]) = (1, 1);
        assert_eq!(paired(&zeros, &edited), 49_998);
    }
}
