//! The keys that are wanted from a record, and the values that one record has for them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::scan::{Scanner, unescaped};

/// A longer value is prose, and is cut.
const LONGEST_VALUE: usize = 2048;

/// One wanted path, such as `metadata.usage_object.prompt_tokens`, or the start of one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key(u32);

/// The wanted paths as a tree. A path is found however its dots are divided between keys and nested objects.
#[derive(Clone)]
pub(super) struct Keys(Vec<Node>);

#[derive(Clone, Default)]
struct Node {
    children: HashMap<Box<[u8]>, Key, FixedState>,
    /// A bit for each child's name, which turns away most other names sooner than hashing them would.
    sieve: [u64; 32],
    is_read: bool,
}

impl Keys {
    pub const ROOT: Key = Key(0);

    pub fn new() -> Self {
        Self(vec![Node::default()])
    }

    /// Asks for the value at a path.
    pub fn add(&mut self, path: &str) -> Key {
        // Each key on the way, and where the rest of the path begins after it.
        let mut above = vec![(Self::ROOT, 0)];
        for end in path.match_indices('.').map(|(at, _)| at).chain([path.len()]) {
            let key = self.child(Self::ROOT, &path.as_bytes()[..end]).unwrap_or_else(|| {
                self.0.push(Node::default());
                Key(self.0.len() as u32 - 1)
            });
            for &(parent, start) in &above {
                self.0[parent.0 as usize].children.insert(path.as_bytes()[start..end].into(), key);
                let (word, bit) = sieve_place(&path.as_bytes()[start..end]);
                self.0[parent.0 as usize].sieve[word] |= bit;
            }
            above.push((key, end + 1));
        }
        let (key, _) = above[above.len() - 1];
        self.0[key.0 as usize].is_read = true;
        key
    }

    #[inline(always)]
    pub fn child(&self, parent: Key, name: &[u8]) -> Option<Key> {
        let (node, (word, bit)) = (&self.0[parent.0 as usize], sieve_place(name));
        if node.sieve[word] & bit != 0 { node.children.get(name).copied() } else { None }
    }

    /// Whether its own value is wanted, and not only those inside it.
    #[inline(always)]
    pub fn is_read(&self, key: Key) -> bool {
        self.0[key.0 as usize].is_read
    }

    /// The key with this name, or else those that a heading such as `Start Time` may mean.
    pub fn of_heading(&self, heading: &str) -> Vec<Key> {
        let letters = |name: &[u8]| -> Vec<u8> {
            name.iter().filter(|it| !b"_- ".contains(it)).map(u8::to_ascii_lowercase).collect()
        };
        if let Some(key) = self.child(Self::ROOT, heading.as_bytes()) {
            return vec![key];
        } else if !heading.starts_with(|first: char| first.is_ascii_uppercase()) {
            return Vec::new();
        }
        let wanted = letters(heading.as_bytes());
        self.0[0].children.iter().filter(|(name, _)| letters(name) == wanted).map(|(_, &key)| key).collect()
    }

    /// As [`Self::child`], for a name that may have escapes, as Python writes Chinese.
    #[inline(always)]
    pub fn child_in_json(&self, parent: Key, name: &[u8]) -> Option<Key> {
        if name.first() == Some(&b'\\') {
            self.child(parent, &unescaped(name))
        } else {
            self.child(parent, name)
        }
    }
}

#[inline(always)]
fn sieve_place(name: &[u8]) -> (usize, u64) {
    let byte = |at: usize| name.get(at).copied().unwrap_or(0);
    let sample = u32::from_le_bytes([
        name.len() as u8,
        byte(0),
        byte(name.len() / 2),
        byte(name.len().wrapping_sub(1)),
    ]);
    let place = sample.wrapping_mul(0x9e37_79b1) >> 21;
    (place as usize >> 6, 1 << (place & 63))
}

/// What one record holds, as text. It is filled again and again, so that no record allocates.
#[derive(Clone, Default)]
pub(super) struct Values {
    text: Vec<u8>,
    /// Each key's part of `text`. It is empty if the record has the key and no value.
    places: Vec<Option<Range<u32>>>,
    filled: Vec<Key>,
}

impl Values {
    pub fn new(keys: &Keys) -> Self {
        Self { places: vec![None; keys.0.len()], ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.filled.drain(..).for_each(|key| self.places[key.0 as usize] = None);
    }

    /// Whether the record has the key, even with null.
    #[inline]
    pub fn has(&self, key: Key) -> bool {
        self.places[key.0 as usize].is_some()
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<&[u8]> {
        let place = self.places[key.0 as usize].as_ref().filter(|place| !place.is_empty())?;
        Some(&self.text[place.start as usize..place.end as usize])
    }

    /// The value of the first of these keys that has one.
    #[inline]
    pub fn first(&self, keys: &[Key]) -> Option<&[u8]> {
        keys.iter().find_map(|&key| self.get(key))
    }

    /// Reads the next JSON value as that of `key`. Of an array, only the first item is looked into.
    #[inline(always)]
    pub fn read(&mut self, keys: &Keys, key: Key, json: &mut Scanner) -> Option<()> {
        match json.peek()? {
            b'{' | b'[' if !keys.is_read(key) => self.read_inside(keys, key, json),
            _ => json.text().map(|text| self.set(keys, key, &text)),
        }
    }

    fn read_inside(&mut self, keys: &Keys, key: Key, json: &mut Scanner) -> Option<()> {
        if json.peek()? == b'[' {
            let mut is_first = true;
            return json.array(|json| match std::mem::take(&mut is_first) && json.peek()? == b'{' {
                true => self.read_inside(keys, key, json),
                false => json.skip(),
            });
        }
        json.object(|json, name| match keys.child_in_json(key, name) {
            Some(child) => self.read(keys, child, json),
            None => json.skip(),
        })
    }

    /// Sets a value from its text, which may itself be JSON, or a dictionary as Python prints one.
    #[inline(always)]
    pub fn set(&mut self, keys: &Keys, key: Key, text: &[u8]) {
        let text = match text {
            [b'{' | b'[', ..] => return self.set_nested(keys, key, text),
            b"null" | b"None" | b"-" | b"NaN" | b"NULL" | b"\\N" => b"",
            _ => text,
        };
        self.set_own(keys, key, text);
    }

    fn set_nested(&mut self, keys: &Keys, key: Key, text: &[u8]) {
        let text: Cow<_> = match text {
            [_, b'\'', ..] => text.iter().map(|&it| if it == b'\'' { b'"' } else { it }).collect(),
            _ => text.into(),
        };
        if !keys.0[key.0 as usize].children.is_empty() {
            // Exporters cut long attributes short. What came before the cut still counts.
            self.read_inside(keys, key, &mut Scanner::new(&text));
        }
        self.set_own(keys, key, &text);
    }

    #[inline(always)]
    fn set_own(&mut self, keys: &Keys, key: Key, text: &[u8]) {
        if keys.is_read(key) {
            self.write(key, |all| all.extend_from_slice(&text[..text.len().min(LONGEST_VALUE)]));
        }
    }

    pub fn set_number(&mut self, key: Key, number: impl std::fmt::Display) {
        self.write(key, |all| write!(all, "{number}").expect("a vector takes any text"));
    }

    /// A key that a record repeats keeps its first value, so the text cannot outgrow the keys.
    #[inline]
    fn write(&mut self, key: Key, write: impl FnOnce(&mut Vec<u8>)) {
        if self.has(key) {
            return;
        }
        let start = self.text.len() as u32;
        write(&mut self.text);
        self.places[key.0 as usize] = Some(start..self.text.len() as u32);
        self.filled.push(key);
    }
}
