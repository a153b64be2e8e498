//! Huffman codes of limited length.

/// A canonical code, by symbol.
pub(super) struct Code {
    pub lengths: Vec<u8>,
    /// With their bits reversed, ready to be written.
    pub words: Vec<u16>,
}

impl Code {
    pub fn from_lengths(lengths: Vec<u8>) -> Self {
        let mut words = vec![0; lengths.len()];
        let mut next = 0_u32;
        for length in 1..16 {
            for (word, _) in words.iter_mut().zip(&lengths).filter(|(_, own)| **own == length) {
                *word = (next.reverse_bits() >> (32 - length)) as u16;
                next += 1;
            }
            next <<= 1;
        }
        Self { lengths, words }
    }

    /// The best code of at most `longest` bits for symbols that occur so often, by package-merge.
    pub fn fitting(counts: &[usize], longest: usize) -> Self {
        let mut symbols: Vec<usize> =
            (0..counts.len()).filter(|symbol| counts[*symbol] > 0).collect();
        symbols.sort_by_key(|symbol| counts[*symbol]);
        let mut lengths = vec![0; counts.len()];
        // A weight, and whether it is one symbol's. Sorting puts packages first among equals.
        let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..longest.min(symbols.len().saturating_sub(1)).max(1) {
            let below = levels.last().map_or(&[][..], Vec::as_slice);
            let packages = below.chunks_exact(2).map(|pair| (pair[0].0 + pair[1].0, false));
            let mut level: Vec<_> =
                packages.chain(symbols.iter().map(|symbol| (counts[*symbol], true))).collect();
            level.sort_unstable();
            levels.push(level);
        }
        let mut taken = 2 * symbols.len().saturating_sub(1).max(1);
        for level in levels.iter().rev() {
            let leaves = level.iter().take(taken).filter(|(_, is_leaf)| *is_leaf).count();
            for symbol in &symbols[..leaves] {
                lengths[*symbol] += 1;
            }
            taken = 2 * (taken - leaves);
        }
        Self::from_lengths(lengths)
    }

    /// The bits that symbols which occur so often would take.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, length)| count * usize::from(*length)).sum()
    }
}
