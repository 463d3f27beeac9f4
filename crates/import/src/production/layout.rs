//! A format, ready to be read: its paths as keys, with those that the user's options add.

use strum::EnumCount;

use super::formats::{FORMATS, Field, Format, LABEL_PLACES, LABELS, MAPPABLE, Meaning, Shape, Test};
use super::keys::{Key, Keys, Values};
use crate::{Filter, Options};

/// A format with its paths looked up.
#[derive(Clone)]
pub(super) struct Layout {
    pub place: u8,
    pub format: &'static Format,
    marks: Vec<Vec<Key>>,
    pub fields: [Vec<Key>; Field::COUNT],
    pub rules: Vec<(Key, Test, Meaning)>,
    /// Where each label may be, and its filter if it is for one.
    pub labels: Vec<(Vec<Key>, Option<Filter>)>,
}

impl Layout {
    /// Those of spans, or else those of rows. Their paths are added to `keys`.
    pub fn all(of_spans: bool, options: &Options, keys: &mut Keys) -> Vec<Self> {
        let formats = (0..).zip(&FORMATS).filter(|(_, format)| (format.shape == Shape::Spans) == of_spans);
        formats.map(|(place, format)| Self::new(place, format, options, keys)).collect()
    }

    fn new(place: u8, format: &'static Format, options: &Options, keys: &mut Keys) -> Self {
        let mut fields = [const { Vec::new() }; Field::COUNT];
        for (name, path) in &options.map {
            let mapped = MAPPABLE.iter().filter(|(known, _)| known == name);
            mapped.for_each(|&(_, field)| fields[field as usize].push(keys.add(path)));
        }
        // Every key that is wanted costs time, and a tenant has many.
        let is_wanted = |field| field != Field::Tenant || options.label_fields().any(|name| name == "tenant");
        for &(field, paths) in format.fields.iter().copied().flatten().filter(|(field, _)| is_wanted(*field))
        {
            fields[field as usize].extend(paths.split(' ').map(|path| keys.add(path)));
        }
        let label = |name: &str| {
            let mut places = vec![keys.add(name)];
            let meant = LABELS.iter().filter(|(known, _)| *known == name);
            let meant = meant.flat_map(|&(_, field)| &fields[field as usize]);
            let inside = LABEL_PLACES.split(' ').map(|object| keys.add(&format!("{object}{name}")));
            // What `--map` names comes before all else.
            let is_mapped = options.map.iter().any(|(field, _)| field == name);
            places.extend(inside);
            places.splice(
                if is_mapped || name == "model" { 0..0 } else { places.len()..places.len() },
                meant.copied(),
            );
            places
        };
        let filters = options.by.iter().map(|_| None).chain(options.filters.iter().cloned().map(Some));
        let labels = options.label_fields().map(label).zip(filters).collect();
        let mark = |mark: &str| mark.split('|').map(|path| keys.add(path)).collect();
        let marks = format.marks.split_whitespace().map(mark).collect();
        let rules =
            format.rules.iter().map(|&(path, test, meaning)| (keys.add(path), test, meaning)).collect();
        Self { place, format, marks, fields, rules, labels }
    }

    #[inline]
    pub fn fits(&self, values: &Values) -> bool {
        self.marks.iter().all(|any| any.iter().any(|&key| values.has(key)))
    }

    pub fn nearly_fits(&self, values: &Values) -> bool {
        let found = self.marks.iter().filter(|any| any.iter().any(|&key| values.has(key))).count();
        found > 0 && found + 1 == self.marks.len()
    }
}
