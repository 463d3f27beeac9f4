//! Which of sixteen bytes equal given ones, as the bits of a number. It is what lets JSON be skipped in blocks.

/// The places that hold `wanted`, or differ from it only in `ignored_bits`.
#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "stable Rust has no portable SIMD")]
#[inline(always)]
pub(super) fn equal(bytes: &[u8; 16], ignored_bits: u8, wanted: u8) -> u64 {
    use std::arch::x86_64::{
        _mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_or_si128, _mm_set1_epi8,
    };
    // SAFETY: every x86-64 processor has SSE2, and the load reads the sixteen bytes of an array, at any alignment.
    unsafe {
        let bytes = _mm_or_si128(_mm_loadu_si128(bytes.as_ptr().cast()), _mm_set1_epi8(ignored_bits as i8));
        _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8((wanted | ignored_bits) as i8))) as u64
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) use by_words as equal;

/// The same, eight bytes at a time in an ordinary register.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
pub(super) fn by_words(bytes: &[u8; 16], ignored_bits: u8, wanted: u8) -> u64 {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let bits = |differing: u64| {
        let top_if_same = !(((differing & each(0x7f)) + each(0x7f)) | differing) & each(0x80);
        // The product gathers the top bit of each byte in the top byte.
        (top_if_same >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56
    };
    let differing = (u128::from_le_bytes(*bytes) | u128::from_le_bytes([ignored_bits; 16]))
        ^ u128::from_le_bytes([wanted | ignored_bits; 16]);
    bits(differing as u64) | bits((differing >> 64) as u64) << 8
}

/// The first place of a byte in a text so short that `memchr` would take longer to start.
#[inline(always)]
pub(super) fn position(bytes: &[u8], wanted: u8) -> Option<usize> {
    let (parts, rest) = bytes.as_chunks::<16>();
    let in_part = |(at, part)| match equal(part, 0, wanted) {
        0 => None,
        found => Some(at * 16 + found.trailing_zeros() as usize),
    };
    let in_rest = || Some(parts.len() * 16 + rest.iter().position(|&byte| byte == wanted)?);
    parts.iter().enumerate().find_map(in_part).or_else(in_rest)
}

#[test]
fn the_first_place_is_found_in_a_text_of_any_length() {
    for (before, after) in (0..50).flat_map(|before| (0..20).map(move |after| (before, after))) {
        let text = "x".repeat(before) + &"@".repeat(after);
        assert_eq!(position(text.as_bytes(), b'@'), (after > 0).then_some(before));
    }
}

#[test]
fn both_ways_find_a_byte_in_any_place_among_any_others() {
    for (other, at) in (0..=255u8).flat_map(|other| (0..16).map(move |at| (other, at))) {
        let mut bytes = [other; 16];
        bytes[at] = b'[';
        let expected = if matches!(other, b'[' | b'{') { 0xffff } else { 1 << at };
        assert_eq!((equal(&bytes, 0x20, b'{'), by_words(&bytes, 0x20, b'{')), (expected, expected));
    }
}
