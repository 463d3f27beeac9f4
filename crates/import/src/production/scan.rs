//! A cursor over JSON that borrows what it reads, and passes over the rest 64 bytes at a time.
//!
//! Nearly all of a record is prompts and settings that are not needed. Of those it checks only that strings and
//! brackets close. `None` means that the text is broken, or ends too soon.

use std::borrow::Cow;

use super::masks::equal;

#[derive(Clone)]
pub(super) struct Scanner<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// What it has passed over since it was at `start`.
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.bytes[start..self.at]
    }

    /// What it has yet to pass over.
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// The next byte that is not a space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    /// Visits each key of an object. `visit` must pass over the key's value.
    #[inline(always)]
    pub fn object(&mut self, mut visit: impl FnMut(&mut Self, &'a [u8]) -> Option<()>) -> Option<()> {
        self.take(b'{')?;
        if self.take(b'}').is_some() {
            return Some(());
        }
        loop {
            let key = self.string()?;
            self.take(b':')?;
            visit(self, key)?;
            if self.take(b',').is_none() {
                return self.take(b'}');
            }
        }
    }

    /// Visits each item of an array, which `visit` must pass over. Null has none.
    #[inline(always)]
    pub fn array(&mut self, mut visit: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        if self.peek()? == b'n' {
            return self.skip();
        }
        self.take(b'[')?;
        if self.take(b']').is_some() {
            return Some(());
        }
        loop {
            visit(self)?;
            if self.take(b',').is_none() {
                return self.take(b']');
            }
        }
    }

    /// What lies between a string's quotes, with its escapes as they are written.
    #[inline(always)]
    pub fn string(&mut self) -> Option<&'a [u8]> {
        self.string_with_escapes().map(|(contents, _)| contents)
    }

    /// As [`Self::string`], with whether it has any escape.
    #[inline(always)]
    fn string_with_escapes(&mut self) -> Option<(&'a [u8], bool)> {
        self.take(b'"')?;
        let (start, mut has_escapes) = (self.at, false);
        loop {
            self.at += quote_or_backslash(self.bytes.get(self.at..)?)? + 1;
            if self.bytes[self.at - 1] == b'"' {
                return Some((&self.bytes[start..self.at - 1], has_escapes));
            }
            (self.at, has_escapes) = (self.at + 1, true);
        }
    }

    /// A string's contents, or any other value as it is written.
    #[inline(always)]
    pub fn text(&mut self) -> Option<Cow<'a, [u8]>> {
        if self.peek()? != b'"' {
            return self.raw().map(Cow::Borrowed);
        }
        let (contents, has_escapes) = self.string_with_escapes()?;
        Some(if has_escapes { unescaped(contents) } else { contents.into() })
    }

    /// The next value as it is written.
    #[inline(always)]
    pub fn raw(&mut self) -> Option<&'a [u8]> {
        self.peek()?;
        let start = self.at;
        self.skip().map(|()| self.since(start))
    }

    #[inline(always)]
    pub fn skip(&mut self) -> Option<()> {
        match self.peek()? {
            b'"' => self.string().map(drop),
            b'{' | b'[' => self.skip_brackets(),
            _ => {
                let length = bare_length(&self.bytes[self.at..]);
                self.at += length;
                (length > 0).then_some(())
            }
        }
    }

    fn skip_brackets(&mut self) -> Option<()> {
        let (mut depth, mut strings, mut padded) = (0usize, Strings::default(), None);
        loop {
            let block = block_at(self.bytes, self.at, &mut padded)?;
            let outside = !strings.inside(places(block, 0, b'"'), places(block, 0, b'\\'));
            let (opening, closing) = brackets(block);
            let mut brackets = (opening | closing) & outside;
            while brackets != 0 {
                let place = brackets.trailing_zeros();
                depth = depth + 2 * (opening >> place & 1) as usize - 1;
                if depth == 0 {
                    self.at += place as usize + 1;
                    return Some(());
                }
                brackets &= brackets - 1;
            }
            self.at += 64;
        }
    }
}

/// The 64 bytes from `at`, which near the end are a copy in `padded`. `None` if there are none.
#[inline(always)]
fn block_at<'a>(bytes: &'a [u8], at: usize, padded: &'a mut Option<[u8; 64]>) -> Option<&'a [u8; 64]> {
    let rest = bytes.get(at..).filter(|rest| !rest.is_empty())?;
    rest.first_chunk().or_else(|| {
        let padded = padded.insert([b' '; 64]);
        padded[..rest.len()].copy_from_slice(rest);
        Some(padded)
    })
}

/// The opening brackets and the closing ones. A square one differs from a curly one by a single bit.
#[inline(always)]
fn brackets(block: &[u8; 64]) -> (u64, u64) {
    (places(block, 0x20, b'{'), places(block, 0x20, b'}'))
}

/// What one block leaves to the next.
#[derive(Default)]
struct Strings {
    /// 1 if the block ended on a backslash that escapes the next byte.
    escapes_next: u64,
    /// All ones if it ended inside a string.
    is_open: u64,
}

impl Strings {
    /// The places of a block that lie inside a string.
    #[inline(always)]
    fn inside(&mut self, quotes: u64, backslashes: u64) -> u64 {
        let mut escaped = std::mem::take(&mut self.escapes_next);
        let mut escaping = backslashes & !escaped;
        while escaping != 0 {
            let first = escaping & escaping.wrapping_neg();
            escaped |= first << 1;
            escaping &= !(first | first << 1);
            self.escapes_next = first >> 63;
        }
        // Each place becomes the parity of the quotes up to it.
        let mut inside = quotes & !escaped;
        inside ^= inside << 1;
        inside ^= inside << 2;
        inside ^= inside << 4;
        inside ^= inside << 8;
        inside ^= inside << 16;
        inside ^= inside << 32;
        inside ^= self.is_open;
        self.is_open = (inside >> 63).wrapping_neg();
        inside
    }
}

#[inline(always)]
fn places(block: &[u8; 64], ignored_bits: u8, byte: u8) -> u64 {
    let (parts, _) = block.as_chunks::<16>();
    let of = |part: usize| equal(&parts[part], ignored_bits, byte) << (16 * part);
    of(0) | of(1) | of(2) | of(3)
}

/// The length of the number or the word that these bytes begin with.
#[inline(always)]
fn bare_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    for part in bytes.as_chunks::<16>().0 {
        let spaces = equal(part, 0x20, b' ') | equal(part, 0x07, b'\t');
        match equal(part, 0, b',') | equal(part, 0x20, b'}') | equal(part, 0, b'"') | spaces {
            0 => length += 16,
            ends => return length + ends.trailing_zeros() as usize,
        }
    }
    let is_end = |byte: &u8| matches!(byte, 0 | 8..=15 | b' ' | b',' | b'}' | b']' | b'"');
    length + bytes[length..].iter().position(is_end).unwrap_or(bytes.len() - length)
}

/// Most strings are keys, which end sooner than a call of `memchr` begins.
#[inline(always)]
fn quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    let Some(head) = bytes.first_chunk::<32>() else { return memchr::memchr2(b'"', b'\\', bytes) };
    let (parts, _) = head.as_chunks::<16>();
    let of = |part: &[u8; 16]| equal(part, 0, b'"') | equal(part, 0, b'\\');
    match of(&parts[0]) | of(&parts[1]) << 16 {
        0 => memchr::memchr2(b'"', b'\\', &bytes[32..]).map(|at| at + 32),
        found => Some(found.trailing_zeros() as usize),
    }
}

/// A string's contents without their escapes. They stay as they are if one is not valid.
#[inline]
pub(super) fn unescaped(contents: &[u8]) -> Cow<'_, [u8]> {
    if !contents.contains(&b'\\') {
        return contents.into();
    }
    let text = serde_json::from_slice::<String>(&[b"\"", contents, b"\""].concat());
    text.map_or(contents.into(), |text| text.into_bytes().into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_ends_where_serde_ends_it_wherever_the_blocks_divide_its_escapes() {
        for padding in 0..130 {
            for tricky in ["\\", "\\\\", "\"", "\\\"}", "]\"\\\\\"[", "{吞"] {
                let text = "x".repeat(padding) + tricky;
                for value in [json!(text), json!({"a": [text, {"b": text}], "c": null}), json!([[text], 1])] {
                    let written = value.to_string();
                    let followed = format!("{written}, \"}}]\"");
                    assert_eq!(Scanner::new(followed.as_bytes()).raw(), Some(written.as_bytes()));
                    assert_eq!(Scanner::new(&written.as_bytes()[..written.len() - 1]).raw(), None);
                }
            }
        }
    }
}
