//! Reads a row of JSON by comparing it with earlier ones.
//!
//! One program writes all the records of a log, so they have a few shapes, and most values recur. Where the bytes are
//! the same, so is their structure, and comparing is many times quicker than parsing. Only the values that are wanted,
//! or that have ever differed, are parsed.

use super::keys::{Key, Keys, Values};
use super::scan::Scanner;

/// A longer row is nearly all prompt, and is not worth copying.
const LONGEST: usize = 64 << 10;
const MOST_SHAPES: usize = 4;
const DEEPEST: usize = 8;
/// Learning is slow. So after the first few, at most one row in this many is learnt.
const ROWS_A_LESSON: u64 = 100;
const FIRST_LESSONS: u64 = 20;

/// The latest shapes of rows, the commonest first.
#[derive(Default)]
pub(super) struct Precedents {
    shapes: Vec<Shape>,
    rows: u64,
    lessons: u64,
}

/// One row, and the values in it that may differ in another.
#[derive(Clone, Default)]
struct Shape {
    text: Vec<u8>,
    /// In the order of the text. None lies inside another.
    slots: Vec<Place>,
    /// The values that are not wanted, and have not differed. Each comes before any that it lies inside.
    constants: Vec<Place>,
}

/// Where a value lies in the text, and its key if it is wanted.
#[derive(Clone, Copy)]
struct Place {
    start: usize,
    end: usize,
    key: Option<Key>,
}

impl Precedents {
    /// Reads the next object if it has a known shape. If it has none, `json` and `values` may have any part of it.
    #[inline]
    pub fn read(&mut self, json: &mut Scanner, keys: &Keys, values: &mut Values) -> bool {
        let start = json.at;
        self.rows += 1;
        let fitting = self.shapes.iter().position(|shape| {
            json.at = start;
            values.clear();
            shape.compare(json, |json, key| values.read(keys, key, json)).is_ok()
        });
        if let Some(later @ 1..) = fitting {
            self.shapes.swap(later - 1, later);
        }
        fitting.is_some()
    }

    /// Takes a row that had no known shape.
    pub fn learn(&mut self, row: &[u8], keys: &Keys) {
        if row.len() > LONGEST || self.lessons > FIRST_LESSONS + self.rows / ROWS_A_LESSON {
            return;
        }
        self.lessons += 1;
        if self.shapes.iter_mut().any(|shape| shape.widened(row).map(|wider| *shape = wider).is_some()) {
            return;
        }
        let mut shape = Shape { text: row.into(), ..Shape::default() };
        if shape.add_places(&mut Scanner::new(row), Some(Keys::ROOT), keys, 0).is_some() {
            self.shapes.truncate(MOST_SHAPES - 1);
            self.shapes.push(shape);
        }
    }
}

impl Shape {
    fn add_places(
        &mut self,
        json: &mut Scanner,
        parent: Option<Key>,
        keys: &Keys,
        depth: usize,
    ) -> Option<()> {
        json.object(|json, name| {
            let key = parent.and_then(|parent| keys.child_in_json(parent, name));
            let is_opened =
                json.peek()? == b'{' && depth < DEEPEST && !key.is_some_and(|key| keys.is_read(key));
            let start = json.at;
            if is_opened {
                self.add_places(json, key, keys, depth + 1)?
            } else {
                json.skip()?
            }
            let place = Place { start, end: json.at, key };
            match key {
                None => self.constants.push(place),
                Some(_) if !is_opened => self.slots.push(place),
                Some(_) => {}
            }
            Some(())
        })
    }

    /// Passes over an object of this shape. `read` must pass over each wanted value. An error has the place in this
    /// text at which the object differs, or none if it is broken.
    #[inline(always)]
    fn compare<'a>(
        &self,
        json: &mut Scanner<'a>,
        mut read: impl FnMut(&mut Scanner<'a>, Key) -> Option<()>,
    ) -> Result<(), Option<usize>> {
        let pass = |json: &mut Scanner, from: usize, to: usize| {
            let (own, rest) = (&self.text[from..to], json.rest());
            if !rest.starts_with(own) {
                return Err(Some(from + own.iter().zip(rest).take_while(|(a, b)| a == b).count()));
            }
            json.at += own.len();
            Ok(())
        };
        let mut from = 0;
        for slot in &self.slots {
            pass(json, from, slot.start)?;
            match slot.key {
                Some(key) => read(json, key),
                None => json.skip(),
            }
            .ok_or(None)?;
            from = slot.end;
        }
        pass(json, from, self.text.len())
    }

    /// With a slot for each value in which the row differs. `None` if it differs in the keys around a wanted value.
    fn widened(&self, row: &[u8]) -> Option<Self> {
        let mut shape = self.clone();
        while let Err(differs_at) = shape.compare(&mut Scanner::new(row), |json, _| json.skip()) {
            // A number may go on, and then it is the byte after it that differs.
            let at = differs_at?;
            let slot = *shape.constants.iter().find(|place| (place.start..=place.end).contains(&at))?;
            let is_outside = |place: &Place| place.start < slot.start || place.start >= slot.end;
            shape.constants.retain(is_outside);
            shape.slots.retain(is_outside);
            shape.slots.insert(shape.slots.partition_point(|place| place.start < slot.start), slot);
        }
        Some(shape)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_row_of_a_known_shape_reads_as_serde_reads_it_whatever_came_before() {
        let mut keys = Keys::new();
        let wanted = [("/a", keys.add("a")), ("/b/a", keys.add("b.a"))];
        let values =
            ["1", "12", " 1", "1 ", "null", r#""1""#, r#""1\",\"a\":2""#, r#"{"a":1}"#, r#"{"a":[2],"c":3}"#];
        let mut rows = vec!["{}".to_owned(), r#"{"a":1}"#.into()];
        for (at, (first, second)) in values.iter().flat_map(|it| values.map(|other| (it, other))).enumerate()
        {
            let [middle, last] = [["x", "b"], ["b", "x"], ["x", "bb"]][at % 3];
            rows.push(format!(r#"{{"a":{first},"{middle}":{second},"{last}":{first}}}"#));
        }
        let mut found = Values::new(&keys);
        for (earlier, later) in rows.iter().flat_map(|it| rows.iter().map(move |other| (it, other))) {
            let (mut precedents, followed) = (Precedents::default(), format!("{later},{{}}"));
            precedents.learn(earlier.as_bytes(), &keys);
            for must_be_known in [false, true] {
                let mut json = Scanner::new(followed.as_bytes());
                if !precedents.read(&mut json, &keys, &mut found) {
                    assert!(!must_be_known, "{earlier} {later}");
                    precedents.learn(later.as_bytes(), &keys);
                    continue;
                }
                assert_eq!(json.rest(), b",{}", "{earlier} {later}");
                let whole: Value = serde_json::from_str(later).unwrap();
                for (pointer, key) in wanted {
                    let value = whole.pointer(pointer).filter(|value| !value.is_null());
                    let text = value.map(|value| value.as_str().map_or(value.to_string(), str::to_owned));
                    assert_eq!(found.get(key), text.as_deref().map(str::as_bytes), "{earlier} {later}");
                }
            }
            let cut = &later.as_bytes()[..earlier.len() % later.len()];
            assert!(!precedents.read(&mut Scanner::new(cut), &keys, &mut found), "{later}");
        }
    }
}
