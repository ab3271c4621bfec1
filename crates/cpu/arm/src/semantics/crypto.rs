//! CRC-32, carry-less products, and the steps of AES (FIPS 197), SHA-1 and SHA-256 (FIPS 180-4).
//!
//! Each has a definition here, and `native` has the host's instructions for it, where there are some.

mod native;

use aes::hazmat;
use bytemuck::{CheckedBitPattern, NoUninit};
use relume_jit::bits::{from_lanes, lane};
use relume_jit::intrinsic::Intrinsic;

type Words = [u32; 4];

/// The instructions of AES.
#[derive(Clone, Copy, Debug, PartialEq, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Aes {
    Aese,
    Aesd,
    Aesmc,
    Aesimc,
}

/// The instructions of SHA, but for `SHA1H`, which is a rotation.
#[derive(Clone, Copy, Debug, PartialEq, NoUninit, CheckedBitPattern)]
#[repr(u8)]
#[expect(clippy::enum_variant_names, reason = "they are the mnemonics")]
pub enum Sha {
    Sha1c,
    Sha1p,
    Sha1m,
    Sha1su0,
    Sha1su1,
    Sha256h,
    Sha256h2,
    Sha256su0,
    Sha256su1,
}

/// For each distance from the end of the data, what each byte there adds to a checksum.
const fn crc_tables(polynomial: u32) -> [[u32; 256]; 8] {
    let mut tables = [[0; 256]; 8];
    let mut byte = 0;
    while byte < 256 {
        let mut remainder = byte as u32;
        let mut bit = 0;
        while bit < 64 {
            remainder = (remainder >> 1) ^ ((remainder & 1) * polynomial);
            tables[bit / 8][byte] = remainder;
            bit += 1;
        }
        byte += 1;
    }
    tables
}

/// Updates a checksum as the instructions do: bit-reversed, and without inverting it.
pub fn crc32(intrinsic: Intrinsic, checksum: u32, data: u64) -> u32 {
    static TABLES: [[[u32; 256]; 8]; 2] = [crc_tables(0xedb8_8320), crc_tables(0x82f6_3b78)];
    let tables = &TABLES[usize::from(intrinsic.option() == 1)];
    let bits = u32::from(intrinsic.bits);
    // The data moves to the end of eight bytes. Zeros before it add nothing.
    let bytes = ((data ^ u64::from(checksum)) << (64 - bits)).to_be_bytes();
    bytes.iter().zip(tables).fold(checksum.unbounded_shr(bits), |sum, (&byte, table)| sum ^ table[usize::from(byte)])
}

fn carryless_product(a: u64, mut b: u64) -> u128 {
    let mut product = 0;
    while b != 0 {
        product ^= u128::from(a) << b.trailing_zeros();
        b &= b - 1;
    }
    product
}

/// Of the low 64 bits, or of each byte.
pub fn polynomial_product(intrinsic: Intrinsic, a: u128, b: u128) -> u128 {
    if intrinsic.bits == 64 {
        return native::carryless_product(a, b).unwrap_or_else(|| carryless_product(a as u64, b as u64));
    }
    from_lanes(intrinsic.result_bits.into(), intrinsic.lanes.into(), |index| {
        let factor = lane(b, 8, index);
        (0..8).fold(0, |product, bit| product ^ (lane(a, 8, index) * (factor & 1 << bit)))
    })
}

pub fn aes(step: Aes, d: u128, n: u128) -> u128 {
    native::aes(step, d, n).unwrap_or_else(|| define_aes(step, d, n))
}

pub fn sha(step: Sha, operands: [u128; 3]) -> u128 {
    native::sha(step, operands).unwrap_or_else(|| define_sha(step, operands))
}

/// The crate offers whole rounds, so `AESE` and `AESD` take the mixing of columns back.
fn define_aes(step: Aes, d: u128, n: u128) -> u128 {
    let input = if matches!(step, Aes::Aese | Aes::Aesd) { d ^ n } else { n };
    let mut block = aes::Block::from(input.to_le_bytes());
    match step {
        Aes::Aese => {
            hazmat::cipher_round(&mut block, &aes::Block::default());
            hazmat::inv_mix_columns(&mut block);
        }
        Aes::Aesd => {
            hazmat::equiv_inv_cipher_round(&mut block, &aes::Block::default());
            hazmat::mix_columns(&mut block);
        }
        Aes::Aesmc => hazmat::mix_columns(&mut block),
        Aes::Aesimc => hazmat::inv_mix_columns(&mut block),
    }
    u128::from_le_bytes(block.into())
}

fn define_sha(step: Sha, operands: [u128; 3]) -> u128 {
    let [d, n, m] = operands.map(bytemuck::cast::<u128, Words>);
    let words = match step {
        Sha::Sha1c => sha1(d, n[0], m, choose),
        Sha::Sha1p => sha1(d, n[0], m, |x, y, z| x ^ y ^ z),
        Sha::Sha1m => sha1(d, n[0], m, majority),
        Sha::Sha1su0 => [d[2] ^ d[0] ^ m[0], d[3] ^ d[1] ^ m[1], n[0] ^ d[2] ^ m[2], n[1] ^ d[3] ^ m[3]],
        Sha::Sha1su1 => {
            let [a, b, c, last] = [d[0] ^ n[1], d[1] ^ n[2], d[2] ^ n[3], d[3]].map(|word| word.rotate_left(1));
            [a, b, c, last ^ a.rotate_left(1)]
        }
        Sha::Sha256h => sha256(d, n, m).0,
        Sha::Sha256h2 => sha256(n, d, m).1,
        Sha::Sha256su0 => {
            let sigma = |word: u32| word.rotate_right(7) ^ word.rotate_right(18) ^ word >> 3;
            let next = [d[1], d[2], d[3], n[0]];
            std::array::from_fn(|index| d[index].wrapping_add(sigma(next[index])))
        }
        Sha::Sha256su1 => {
            let sigma = |word: u32| word.rotate_right(17) ^ word.rotate_right(19) ^ word >> 10;
            let a = sum([d[0], n[1], sigma(m[2])]);
            let b = sum([d[1], n[2], sigma(m[3])]);
            [a, b, sum([d[2], n[3], sigma(a)]), sum([d[3], m[0], sigma(b)])]
        }
    };
    bytemuck::cast(words)
}

fn sum<const N: usize>(terms: [u32; N]) -> u32 {
    terms.into_iter().fold(0, u32::wrapping_add)
}

fn choose(x: u32, y: u32, z: u32) -> u32 {
    (y ^ z) & x ^ z
}

fn majority(x: u32, y: u32, z: u32) -> u32 {
    x & y | (x | y) & z
}

fn sha1([mut a, mut b, mut c, mut d]: Words, mut e: u32, schedule: Words, mix: fn(u32, u32, u32) -> u32) -> Words {
    for word in schedule {
        [a, b, c, d, e] = [sum([e, a.rotate_left(5), mix(b, c, d), word]), a, b.rotate_left(30), c, d];
    }
    [a, b, c, d]
}

fn sha256(mut low: Words, mut high: Words, schedule: Words) -> (Words, Words) {
    let sigma = |word: u32, [i, j, k]: [u32; 3]| word.rotate_right(i) ^ word.rotate_right(j) ^ word.rotate_right(k);
    for word in schedule {
        let [a, b, c, d] = low;
        let [e, f, g, h] = high;
        let shared = sum([h, sigma(e, [6, 11, 25]), choose(e, f, g), word]);
        low = [sum([shared, sigma(a, [2, 13, 22]), majority(a, b, c)]), a, b, c];
        high = [sum([shared, d]), e, f, g];
    }
    (low, high)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// qemu judges whichever form this host runs, so this judges the other.
    #[test]
    fn the_definitions_agree_with_what_runs() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..360u32 {
            let operands @ [d, n, _] = [(); 3].map(|()| rng.u128(..));
            let step = bytemuck::checked::cast((round % 9) as u8);
            assert_eq!(sha(step, operands), define_sha(step, operands), "{step:?}");
            let step = bytemuck::checked::cast((round % 4) as u8);
            assert_eq!(aes(step, d, n), define_aes(step, d, n), "{step:?}");
            let whole = relume_jit::intrinsic::Kind::PureHelper.on(64, 1);
            assert_eq!(polynomial_product(whole, d, n), carryless_product(d as u64, n as u64));
        }
    }
}
