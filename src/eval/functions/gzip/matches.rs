//! Finds repeats by lazy matching over hash chains. Every constant here affects the output.

const WINDOW: usize = 1 << 15;
const SHORTEST: usize = 4;
const LONGEST: usize = 258;
/// A match this long is taken without trying the next byte.
const GOOD_ENOUGH: usize = 16;
/// A match this long ends the search.
const EXCELLENT: usize = 128;
const MOST_TRIES: usize = 128;
/// The shortest match is not worth a greater distance than this.
const NEAR: usize = 4096;
const HASH_BITS: u32 = 17;
const BLOCK_TOKENS: usize = 1 << 14;

#[derive(Clone, Copy)]
pub(super) enum Token {
    Byte(u8),
    Repeat(Repeat),
}

#[derive(Clone, Copy)]
pub(super) struct Repeat {
    pub length: usize,
    pub distance: usize,
}

struct Chains<'a> {
    input: &'a [u8],
    /// The last place with each hash, and for each place in the window the one before it; plus one.
    last: Vec<usize>,
    earlier: Vec<usize>,
    /// The first place that a compressor with a buffer of two windows would still hold.
    oldest: usize,
}

impl Chains<'_> {
    fn insert(&mut self, at: usize) {
        if let Some(word) = self.input[at..].first_chunk() {
            let hash = u32::from_be_bytes(*word).wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
            self.earlier[at % WINDOW] = std::mem::replace(&mut self.last[hash as usize], at + 1);
        }
    }

    fn slide(&mut self, at: usize) {
        let end = self.oldest + 2 * WINDOW;
        if end < self.input.len() && at + SHORTEST + LONGEST > end {
            self.oldest += WINDOW;
        }
    }

    /// The best match for a place that was just inserted.
    fn best(&self, at: usize) -> Option<Repeat> {
        let wanted = &self.input[at..self.input.len().min(at + LONGEST)];
        let mut best = None::<Repeat>;
        let mut from = at;
        for _ in 0..MOST_TRIES {
            match self.earlier[from % WINDOW].checked_sub(1) {
                Some(earlier) if earlier >= self.oldest && earlier + WINDOW >= at => from = earlier,
                _ => break,
            }
            let distance = at - from;
            let to_beat = best.map_or(SHORTEST - 1, |best| best.length);
            let length = wanted.iter().zip(&self.input[from..]).take_while(|(a, b)| a == b).count();
            if length > to_beat && (length > SHORTEST || distance <= NEAR) {
                best = Some(Repeat { length, distance });
            }
            if length >= wanted.len().min(EXCELLENT) || distance == WINDOW {
                break;
            }
        }
        best
    }
}

/// Calls `emit` with each block's tokens, and with its bytes if they may be stored instead.
pub(super) fn in_blocks(input: &[u8], mut emit: impl FnMut(&[Token], Option<&[u8]>)) {
    let mut chains =
        Chains { input, last: vec![0; 1 << HASH_BITS], earlier: vec![0; WINDOW], oldest: 0 };
    let mut tokens = Vec::new();
    let mut block_start = 0;
    // What starts at the byte before `at`. It is held back in case a longer match starts at `at`.
    let mut held = None;
    let mut at = 0;
    while at < input.len() {
        chains.slide(at);
        chains.insert(at);
        let held_length =
            if let Some(Token::Repeat(repeat)) = held { repeat.length } else { SHORTEST - 1 };
        let is_worth_trying = held_length < GOOD_ENOUGH && held_length < input.len() - at;
        let found = if is_worth_trying { chains.best(at) } else { None };
        let covered;
        if held_length >= SHORTEST && found.is_none_or(|found| found.length <= held_length) {
            tokens.extend(held.take());
            covered = at - 1 + held_length;
            for inside in at + 1..covered {
                chains.insert(inside);
            }
            at = covered;
        } else {
            tokens.extend(held.map(|_| Token::Byte(input[at - 1])));
            held = Some(found.map_or(Token::Byte(input[at]), Token::Repeat));
            covered = at;
            at += 1;
        }
        if tokens.len() == BLOCK_TOKENS {
            emit(&tokens, (block_start >= chains.oldest).then(|| &input[block_start..covered]));
            tokens.clear();
            block_start = covered;
        }
    }
    chains.slide(at);
    tokens.extend(held);
    if !tokens.is_empty() {
        emit(&tokens, (block_start >= chains.oldest).then(|| &input[block_start..]));
    }
}
