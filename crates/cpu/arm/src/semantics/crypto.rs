//! CRC-32, carry-less products, and the steps of AES (FIPS 197), SHA-1 and SHA-256 (FIPS 180-4).

use aes::hazmat;
use crc::{CRC_32_ISCSI, CRC_32_ISO_HDLC, Crc};

use crate::intrinsic::Kind;

type Words = [u32; 4];

/// Updates a checksum as the instructions do: bit-reversed, and without inverting it.
pub fn crc32(checksum: u32, bytes: &[u8], is_castagnoli: bool) -> u32 {
    static POLYNOMIALS: [Crc<u32>; 2] = [Crc::<u32>::new(&CRC_32_ISO_HDLC), Crc::<u32>::new(&CRC_32_ISCSI)];
    let mut digest = POLYNOMIALS[usize::from(is_castagnoli)].digest_with_initial(checksum.reverse_bits());
    digest.update(bytes);
    !digest.finalize()
}

pub fn carryless_product(a: u64, mut b: u64) -> u128 {
    let mut product = 0;
    while b != 0 {
        product ^= u128::from(a) << b.trailing_zeros();
        b &= b - 1;
    }
    product
}

/// The result of an AES or SHA instruction on `Vd`, `Vn` and `Vm`, if that is what the intrinsic is.
pub fn compute(kind: Kind, operands: [u128; 3]) -> Option<u128> {
    let [d, n, m] = operands.map(bytemuck::cast::<u128, Words>);
    let words = match kind {
        Kind::Aese | Kind::Aesd | Kind::Aesmc | Kind::Aesimc => return Some(aes(kind, operands[0], operands[1])),
        Kind::Sha1c => sha1(d, n[0], m, choose),
        Kind::Sha1p => sha1(d, n[0], m, |x, y, z| x ^ y ^ z),
        Kind::Sha1m => sha1(d, n[0], m, majority),
        Kind::Sha1su0 => [d[2] ^ d[0] ^ m[0], d[3] ^ d[1] ^ m[1], n[0] ^ d[2] ^ m[2], n[1] ^ d[3] ^ m[3]],
        Kind::Sha1su1 => {
            let [a, b, c, last] = [d[0] ^ n[1], d[1] ^ n[2], d[2] ^ n[3], d[3]].map(|word| word.rotate_left(1));
            [a, b, c, last ^ a.rotate_left(1)]
        }
        Kind::Sha256h => sha256(d, n, m).0,
        Kind::Sha256h2 => sha256(n, d, m).1,
        Kind::Sha256su0 => {
            let sigma = |word: u32| word.rotate_right(7) ^ word.rotate_right(18) ^ word >> 3;
            let next = [d[1], d[2], d[3], n[0]];
            std::array::from_fn(|index| d[index].wrapping_add(sigma(next[index])))
        }
        Kind::Sha256su1 => {
            let sigma = |word: u32| word.rotate_right(17) ^ word.rotate_right(19) ^ word >> 10;
            let a = sum([d[0], n[1], sigma(m[2])]);
            let b = sum([d[1], n[2], sigma(m[3])]);
            [a, b, sum([d[2], n[3], sigma(a)]), sum([d[3], m[0], sigma(b)])]
        }
        _ => return None,
    };
    Some(bytemuck::cast(words))
}

/// The crate offers whole rounds, so `AESE` and `AESD` take the mixing of columns back.
fn aes(kind: Kind, d: u128, n: u128) -> u128 {
    let takes_key = matches!(kind, Kind::Aese | Kind::Aesd);
    let mut block = aes::Block::from(if takes_key { d ^ n } else { n }.to_le_bytes());
    match kind {
        Kind::Aese => hazmat::cipher_round(&mut block, &aes::Block::default()),
        Kind::Aesd => hazmat::equiv_inv_cipher_round(&mut block, &aes::Block::default()),
        _ => {}
    }
    match kind {
        Kind::Aese | Kind::Aesimc => hazmat::inv_mix_columns(&mut block),
        _ => hazmat::mix_columns(&mut block),
    }
    u128::from_le_bytes(block.into())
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
