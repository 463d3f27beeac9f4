//! Finds a secret however a text has escaped it: as in a URL, in JSON or in HTML, and in any mixture of those.

/// So much of a secret is masked even if the rest was cut off.
const TELLING_PREFIX: usize = 24;
/// A secret this long is no ordinary word, so it is also found in another case.
const NO_WORD: usize = 12;
/// Each layer of JSON inside JSON doubles the backslashes.
const MAX_BACKSLASHES: usize = 8;

const ENTITIES: [(&str, char); 8] = [
    ("amp", '&'),
    ("quot", '"'),
    ("apos", '\''),
    ("lt", '<'),
    ("gt", '>'),
    ("sol", '/'),
    ("plus", '+'),
    ("equals", '='),
];

/// How many bytes at the start of `text` spell the secret, or a telling part of it.
pub(super) fn length_at(text: &str, secret: &str) -> Option<usize> {
    let first = *text.as_bytes().first()?;
    let begins: &[u8] = if secret.starts_with([' ', '+']) { b"%\\&+ " } else { b"%\\&" };
    if !first.eq_ignore_ascii_case(secret.as_bytes().first()?) && !begins.contains(&first) {
        return None;
    }
    let is_same = |read: char, wanted: char| {
        // In a query, a plus stands for a space.
        let is_blank = |c| matches!(c, ' ' | '+');
        read == wanted
            || is_blank(read) && is_blank(wanted)
            || secret.len() >= NO_WORD && read.eq_ignore_ascii_case(&wanted)
    };
    // An escape character may also stand for itself, so the part matched so far can end in several places.
    let mut ends = vec![0];
    for (matched, wanted) in secret.chars().enumerate() {
        let after = |&end: &usize| {
            let same = readings(&text[end..]).filter(move |&(read, _)| is_same(read, wanted));
            same.map(move |(_, length)| end + length)
        };
        let mut next: Vec<_> = ends.iter().flat_map(after).collect();
        if next.is_empty() {
            return if matched >= TELLING_PREFIX { ends.pop() } else { None };
        }
        next.sort_unstable();
        next.dedup();
        ends = next;
    }
    ends.pop()
}

/// Each character that the start of `text` may stand for, with the bytes that it takes.
fn readings(text: &str) -> impl Iterator<Item = (char, usize)> {
    let backslashes = text.bytes().take(MAX_BACKSLASHES).take_while(|&byte| byte == b'\\').count();
    let escaped = (1..=backslashes).flat_map(move |count| {
        let rest = &text[count..];
        let numbered = |letter, digits| {
            let number = hex(rest.strip_prefix(letter)?.get(..digits)?)?;
            Some((char::from_u32(number)?, 1 + digits))
        };
        let all = [literal(rest), numbered('u', 4), numbered('x', 2)];
        all.into_iter().flatten().map(move |(read, length)| (read, count + length))
    });
    [literal(text), percent(text, "%"), percent(text, "%25"), entity(text)]
        .into_iter()
        .flatten()
        .chain(escaped)
}

fn literal(text: &str) -> Option<(char, usize)> {
    text.chars().next().map(|read| (read, read.len_utf8()))
}

/// A character whose bytes are each written after `sign`, which is `%25` in a URL that was encoded twice.
fn percent(text: &str, sign: &str) -> Option<(char, usize)> {
    let (mut bytes, step) = ([0; 4], sign.len() + 2);
    for at in 0..bytes.len() {
        bytes[at] = hex(text.get(at * step..(at + 1) * step)?.strip_prefix(sign)?)? as u8;
        if let Ok(read) = str::from_utf8(&bytes[..=at]) {
            return Some((read.chars().next()?, (at + 1) * step));
        }
    }
    None
}

fn entity(text: &str) -> Option<(char, usize)> {
    let rest = text.strip_prefix('&')?;
    let name = &rest[..rest.bytes().take(10).position(|byte| byte == b';')?];
    let read = match name.strip_prefix('#') {
        Some(number) => char::from_u32(number.strip_prefix(['x', 'X']).map_or(number.parse().ok(), hex)?)?,
        None => ENTITIES.iter().find(|(known, _)| *known == name)?.1,
    };
    Some((read, name.len() + 2))
}

fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok()
}
