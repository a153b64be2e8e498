//! A sorted map in chunks, which its clones share.
//!
//! A `BTreeMap` that is filled in order, as an apply fills a state, stays half empty. And a checkpoint's
//! snapshot would cost a copy of all of it, where here the next edit copies one chunk.

use std::fmt;
use std::sync::Arc;

/// The most entries in a chunk.
const CHUNK: usize = 128;

#[derive(Clone)]
pub(super) struct Index<K, V> {
    /// In order, and none of them empty.
    chunks: Vec<Arc<Vec<(K, V)>>>,
    len: usize,
}

impl<K: Ord + Clone, V: Clone> Index<K, V> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &V)> {
        let entries = self.chunks.iter().flat_map(|chunk| chunk.iter());
        Counted { items: entries.map(|(key, value)| (key, value)), left: self.len }
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    /// This key, if it is there, and all that follow it.
    pub fn keys_from(&self, first: &K) -> impl Iterator<Item = &K> + use<'_, K, V> {
        let (chunk, Ok(at) | Err(at)) = self.locate(first);
        self.chunks[chunk..].iter().flat_map(|chunk| chunk.iter()).skip(at).map(|(key, _)| key)
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        let (chunk, at) = self.locate(key);
        at.ok().map(|at| &self.chunks[chunk][at].1)
    }

    pub fn insert(&mut self, key: K, value: V) {
        let (chunk, at) = self.locate(&key);
        let at = match at {
            Ok(at) => return Arc::make_mut(&mut self.chunks[chunk])[at].1 = value,
            Err(at) => at,
        };
        self.len += 1;
        // What comes after a full chunk begins the next, so that filling in order leaves no room unused.
        if self.chunks.is_empty() || at == CHUNK {
            let next = self.chunks.len().min(chunk + 1);
            return self.chunks.insert(next, Arc::new(vec![(key, value)]));
        }
        let entries = Arc::make_mut(&mut self.chunks[chunk]);
        if entries.len() < CHUNK {
            return entries.insert(at, (key, value));
        }
        let mut upper = entries.split_off(CHUNK / 2);
        match at.checked_sub(CHUNK / 2) {
            Some(at) => upper.insert(at, (key, value)),
            None => entries.insert(at, (key, value)),
        }
        self.chunks.insert(chunk + 1, Arc::new(upper));
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let (chunk, at) = self.locate(key);
        let at = at.ok()?;
        let (_, value) = Arc::make_mut(&mut self.chunks[chunk]).remove(at);
        if self.chunks[chunk].is_empty() {
            self.chunks.remove(chunk);
        }
        self.len -= 1;
        Some(value)
    }

    /// The chunk that a key belongs in, and its position there or the one that it would get.
    fn locate(&self, key: &K) -> (usize, Result<usize, usize>) {
        let ends_before =
            |chunk: &Arc<Vec<(K, V)>>| chunk.last().is_some_and(|(last, _)| last < key);
        match self.chunks.last() {
            None => (0, Err(0)),
            Some(last) if ends_before(last) => (self.chunks.len() - 1, Err(last.len())),
            Some(_) => {
                let chunk = self.chunks.partition_point(ends_before);
                (chunk, self.chunks[chunk].binary_search_by(|(other, _)| other.cmp(key)))
            }
        }
    }
}

impl<K, V> Default for Index<K, V> {
    fn default() -> Self {
        Self { chunks: Vec::new(), len: 0 }
    }
}

/// The last of two equal keys wins.
impl<K: Ord + Clone, V: Clone> FromIterator<(K, V)> for Index<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut index = Self::default();
        for (key, value) in entries {
            index.insert(key, value);
        }
        index
    }
}

impl<K: Ord + Clone, V: Clone + PartialEq> PartialEq for Index<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && self.iter().eq(other.iter())
    }
}

impl<K: Ord + Clone + fmt::Debug, V: Clone + fmt::Debug> fmt::Debug for Index<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// An iterator whose length is known from elsewhere.
struct Counted<I> {
    items: I,
    left: usize,
}

impl<I: Iterator> Iterator for Counted<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.left = self.left.checked_sub(1)?;
        self.items.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<I: Iterator> ExactSizeIterator for Counted<I> {}

#[cfg(test)]
mod tests {
    use super::Index;
    use std::collections::BTreeMap;

    #[test]
    fn it_agrees_with_a_btree_and_leaves_its_clones_alone() {
        for seed in 0..20 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let start: Vec<_> = (0..rng.u32(..600)).map(|n| (rng.u32(..900), n)).collect();
            let mut index: Index<u32, u32> = start.iter().copied().collect();
            let mut model: BTreeMap<u32, u32> = start.into_iter().collect();
            let snapshot = index.clone();
            let as_it_was = model.clone();
            for step in 0..3000 {
                let key = match seed % 3 {
                    0 => rng.u32(..1000),
                    1 => step / 2,
                    _ => 1500 - step / 2,
                };
                if rng.u64(..20) < seed {
                    assert_eq!(index.remove(&key), model.remove(&key));
                } else {
                    index.insert(key, step);
                    model.insert(key, step);
                }
                let key = rng.u32(..1600);
                assert_eq!(index.get(&key), model.get(&key));
                assert_eq!(index.keys_from(&key).next(), model.range(key..).next().map(|it| it.0));
                assert_eq!(index.iter().len(), model.len());
            }
            assert!(index.iter().eq(&model) && snapshot.iter().eq(&as_it_was), "seed {seed}");
        }
    }
}
