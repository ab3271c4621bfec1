//! Reading numbers of any width from bytes, lowest bit first.

/// What is left of eight bytes when a position is in the last bit of the first.
const PEEKED_BITS: u32 = 57;

/// A position among bits. It may pass the end, where all bits read as zero.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position }
    }

    /// The number of bits that are left, unless the end was passed.
    pub fn remaining(&self) -> Option<usize> {
        (8 * self.bytes.len()).checked_sub(self.position)
    }

    /// Reads up to 32 bits.
    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let bits = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        bits
    }

    /// The next [`PEEKED_BITS`] bits, or a few more.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = self.position / 8;
        let window = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => last_window(self.bytes, start),
        };
        window >> (self.position % 8)
    }

    /// Reads chunks of `width` bits, whose top bit says that another follows.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        // Most numbers have one chunk or two, in no order that a processor could predict, so no branch tells them apart.
        let window = self.peek();
        let second = window >> width;
        if window & second & more == 0 && 2 * width <= PEEKED_BITS {
            let has_second = window >> (width - 1) & 1;
            self.position += (width as usize) << has_second;
            return window & (more - 1) | ((second & (more - 1)) * has_second) << (width - 1);
        }
        let mut chunk = self.fixed(width);
        let mut number = chunk & (more - 1);
        let mut shift = 0u32;
        while chunk & more != 0 {
            chunk = self.fixed(width);
            shift = shift.saturating_add(width - 1);
            number |= (chunk & (more - 1)).unbounded_shl(shift);
        }
        number
    }

    /// Appends `count` numbers. It works on a copy of the cursor, which stays in registers.
    #[inline(always)]
    pub fn repeat(&mut self, count: usize, numbers: &mut Vec<u64>, mut read: impl FnMut(&mut Self) -> u64) {
        let mut cursor = *self;
        let start = numbers.len();
        numbers.resize(start + count, 0);
        numbers[start..].iter_mut().for_each(|number| *number = read(&mut cursor));
        *self = cursor;
    }

    pub fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

#[cold]
fn last_window(bytes: &[u8], start: usize) -> u64 {
    bytes.iter().skip(start).rev().fold(0, |window, &byte| window << 8 | u64::from(byte))
}
