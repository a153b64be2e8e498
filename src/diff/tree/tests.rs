//! Aligning sequences.

use super::align;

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
    assert!(paired(&rising, &falling) <= 1);

    let zeros = vec![0; 50_000];
    let mut edited = zeros.clone();
    (edited[0], edited[49_999]) = (1, 1);
    assert_eq!(paired(&zeros, &edited), 49_998);
}
