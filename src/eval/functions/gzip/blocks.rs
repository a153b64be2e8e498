//! Writes the blocks of RFC 1951, each in whichever of the three forms is smallest.

use super::huffman::Code;
use super::matches::Token;

const END_OF_BLOCK: Symbol = Symbol::plain(256);
/// The order in which the lengths of the code for lengths are written.
const LENGTH_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A symbol, and the plain bits that follow its code.
#[derive(Clone, Copy)]
struct Symbol {
    number: usize,
    extra: usize,
    extra_bits: usize,
}

impl Symbol {
    const fn plain(number: usize) -> Self {
        Self { number, extra: 0, extra_bits: 0 }
    }

    /// The symbol for a value on a scale that has `2^detail` symbols to each doubling.
    fn on_scale(first: usize, value: usize, detail: usize) -> Self {
        let extra_bits = (value.checked_ilog2().unwrap_or(0) as usize).saturating_sub(detail);
        let number = first + (extra_bits << detail) + (value >> extra_bits);
        Self { number, extra: value & ((1 << extra_bits) - 1), extra_bits }
    }

    /// The byte or length of a token, and its distance.
    fn of(token: &Token) -> (Self, Option<Self>) {
        match token {
            Token::Byte(byte) => (Self::plain(usize::from(*byte)), None),
            Token::Repeat(repeat) => {
                let length = match repeat.length {
                    258 => Self::plain(285),
                    length => Self::on_scale(257, length - 3, 2),
                };
                (length, Some(Self::on_scale(0, repeat.distance - 1, 1)))
            }
        }
    }
}

/// How often each symbol occurs, up to the last that does, and the extra bits of them all.
fn tally(symbols: impl Iterator<Item = Symbol>) -> (Vec<usize>, usize) {
    let mut counts = Vec::new();
    let mut extra_bits = 0;
    for symbol in symbols {
        counts.resize(counts.len().max(symbol.number + 1), 0);
        counts[symbol.number] += 1;
        extra_bits += symbol.extra_bits;
    }
    (counts, extra_bits)
}

fn fixed_codes() -> (Code, Code) {
    let lengths = (0..288).map(|symbol| match symbol {
        144..256 => 9,
        256..280 => 7,
        _ => 8,
    });
    (Code::from_lengths(lengths.collect()), Code::from_lengths(vec![5; 30]))
}

/// The description of a block's own codes.
struct Header {
    runs: Vec<Symbol>,
    code: Code,
    listed: usize,
    bits: usize,
}

impl Header {
    fn new(codes: &(Code, Code)) -> Self {
        let mut runs = Vec::new();
        for run in [&codes.0.lengths[..], &codes.1.lengths].concat().chunk_by(u8::eq) {
            let length = usize::from(run[0]);
            let mut left = run.len();
            while left > 0 {
                let (number, least, most, extra_bits) = match (length, left) {
                    (0, 11..) => (18, 11, 138, 7),
                    (0, 3..) => (17, 3, 10, 3),
                    (_, 3..) if left < run.len() => (16, 3, 6, 2),
                    _ => (length, 1, 1, 0),
                };
                runs.push(Symbol { number, extra: left.min(most) - least, extra_bits });
                left -= left.min(most);
            }
        }
        let (mut counts, extra_bits) = tally(runs.iter().copied());
        counts.resize(LENGTH_ORDER.len(), 0);
        let code = Code::fitting(&counts, 7);
        let listed = LENGTH_ORDER
            .iter()
            .rposition(|symbol| counts[*symbol] > 0)
            .map_or(0, |at| at + 1)
            .max(4);
        Self { bits: 14 + 3 * listed + code.cost(&counts) + extra_bits, runs, code, listed }
    }
}

#[derive(Default)]
pub(super) struct Writer {
    out: Vec<u8>,
    pending: usize,
    pending_bits: usize,
}

impl Writer {
    fn bits(&mut self, value: usize, count: usize) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += count;
        while self.pending_bits >= 8 {
            self.out.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_bits -= 8;
        }
    }

    fn symbol(&mut self, code: &Code, symbol: Symbol) {
        self.bits(code.words[symbol.number].into(), code.lengths[symbol.number].into());
        self.bits(symbol.extra, symbol.extra_bits);
    }

    fn stored(&mut self, bytes: &[u8], is_last: bool) {
        self.bits(is_last.into(), 3);
        self.bits(0, (8 - self.pending_bits) % 8);
        self.bits(bytes.len(), 16);
        self.bits(bytes.len() ^ 0xffff, 16);
        self.out.extend_from_slice(bytes);
    }

    fn header(&mut self, header: &Header, codes: &(Code, Code)) {
        self.bits(codes.0.lengths.len() - 257, 5);
        self.bits(codes.1.lengths.len() - 1, 5);
        self.bits(header.listed - 4, 4);
        for symbol in &LENGTH_ORDER[..header.listed] {
            self.bits(header.code.lengths[*symbol].into(), 3);
        }
        for run in &header.runs {
            self.symbol(&header.code, *run);
        }
    }

    pub fn block(&mut self, tokens: &[Token], source: Option<&[u8]>) {
        let symbols = || tokens.iter().map(Symbol::of).chain([(END_OF_BLOCK, None)]);
        let (leads, lead_bits) = tally(symbols().map(|(lead, _)| lead));
        let (mut distances, distance_bits) = tally(symbols().filter_map(|(_, distance)| distance));
        if distances.is_empty() {
            distances.push(1);
        }
        let size = |codes: &(Code, Code)| {
            3 + codes.0.cost(&leads) + codes.1.cost(&distances) + lead_bits + distance_bits
        };
        let fixed = fixed_codes();
        let own = (Code::fitting(&leads, 15), Code::fitting(&distances, 15));
        let header = Header::new(&own);
        let fixed_size = size(&fixed);
        let own_size = size(&own) + header.bits;
        let is_smaller = |bytes: &&[u8]| {
            bytes.len() <= 0xffff && (bytes.len() + 5) * 8 < fixed_size.min(own_size)
        };
        if let Some(bytes) = source.filter(is_smaller) {
            return self.stored(bytes, false);
        }
        let codes = if own_size < fixed_size {
            self.bits(0b100, 3);
            self.header(&header, &own);
            own
        } else {
            self.bits(0b010, 3);
            fixed
        };
        for (lead, distance) in symbols() {
            self.symbol(&codes.0, lead);
            if let Some(distance) = distance {
                self.symbol(&codes.1, distance);
            }
        }
    }

    /// Ends as OpenTofu does: with an empty block for a flush, and another to close.
    pub fn finish(mut self) -> Vec<u8> {
        self.stored(&[], false);
        self.stored(&[], true);
        self.out
    }
}
