//! Which column holds which field, whatever its case, spacing or language.

use csv::StringRecord;
use words::typed::narrow;

use super::{Row, is_blank};
use crate::number::Unit;

/// What may follow a name that ends in `*`.
const INSTANT_ENDINGS: [&str; 5] = ["", "at", "time", "timestamp", "ts"];
/// Words at the end of a heading that do not change which field it names.
const FILLER: [&str; 5] = ["epoch", "unix", "utc", "offset", "in"];

/// The columns of a table that goodput wrote which hold the results of an audit. They are worked out again, from
/// the others, for whatever SLO is asked.
const DERIVED: [&str; 5] = ["ttft_ms", "tpot_ms", "e2e_ms", "good", "reason"];
/// With those, these show that goodput wrote it.
const OURS: [&str; 3] = ["task_id", "attempt", "slo"];

/// What `--map` takes in place of a field, for a column that is not to be read.
pub(crate) const IGNORE: &str = "ignore";

/// One thing that a table may record, and the headings that it may have.
pub(crate) struct Field {
    pub name: &'static str,
    pub kind: Kind,
    /// Its headings, `simplified` and separated by spaces, the likeliest first.
    pub names: &'static str,
}

/// The type of a field's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Count,
    Number,
    Time,
}

impl Field {
    pub const fn text(name: &'static str, names: &'static str) -> Self {
        Self { name, kind: Kind::Text, names }
    }

    pub const fn count(name: &'static str, names: &'static str) -> Self {
        Self { name, kind: Kind::Count, names }
    }

    pub const fn number(name: &'static str, names: &'static str) -> Self {
        Self { name, kind: Kind::Number, names }
    }

    pub const fn time(name: &'static str, names: &'static str) -> Self {
        Self { name, kind: Kind::Time, names }
    }

    /// How well a heading matches, where 0 is best, and the unit that it names.
    fn rank(&self, heading: &[Spelling]) -> Option<(usize, Option<Unit>)> {
        heading.iter().find_map(|(key, unit)| {
            let matches = |name: &str| match name.strip_suffix('*') {
                Some(stem) => key.strip_prefix(stem).is_some_and(|ending| INSTANT_ENDINGS.contains(&ending)),
                None => name == key,
            };
            // "Output tokens/s" is no count of tokens.
            if unit.is_some() && self.kind != Kind::Time {
                return None;
            }
            // Nearly every cell that is tried is no heading, and one search shows that sooner than splitting the names.
            let mut stems = INSTANT_ENDINGS.iter().filter_map(|ending| key.strip_suffix(ending));
            if !stems.any(|stem| !stem.is_empty() && self.names.contains(stem)) {
                return None;
            }
            Some((self.names.split_ascii_whitespace().position(matches)?, *unit))
        })
    }
}

/// A name in the form in which names are compared: lower case, with only letters and digits.
pub(crate) fn simplified(text: &str) -> String {
    text.chars().map(narrow).filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// What a word means, from a list of meanings, each with its `simplified` names separated by spaces.
pub(crate) fn look_up<T: Copy>(words: &[(T, &str)], word: &str) -> Option<T> {
    let word = simplified(word);
    words.iter().find(|(_, names)| names.split(' ').any(|name| name == word)).map(|&(meaning, _)| meaning)
}

/// One way to read a heading: as a `simplified` name, and the unit that follows it.
type Spelling = (String, Option<Unit>);

fn spellings(heading: &str) -> Vec<Spelling> {
    let heading = &heading[..heading.floor_char_boundary(120)];
    let mut words = words(heading);
    let unit = if let [_, .., last] = &words[..] { Unit::named(last) } else { None };
    words.pop_if(|_| unit.is_some());
    let mut spellings = vec![(words.concat(), unit)];
    while words.len() > 1 && words.pop_if(|word| FILLER.contains(&&**word)).is_some() {
        spellings.push((words.concat(), unit));
    }
    if unit.is_none() {
        let joined = words.concat();
        let split_off = |name: &str| Some((joined.strip_suffix(name)?.to_owned(), Unit::named(name)));
        spellings.extend(["毫秒", "微秒", "纳秒", "秒", "ms"].into_iter().filter_map(split_off));
        // A note in brackets, as in `input (count)`.
        spellings.extend(heading.split_once(['(', '（', '[']).map(|(name, _)| (simplified(name), None)));
    }
    spellings
}

/// The unit of time that a heading names.
pub(crate) fn unit_of(heading: &str) -> Option<Unit> {
    spellings(heading).into_iter().find_map(|(_, unit)| unit)
}

/// Whether `--map ignore=NAME` says that a column or a key is of no concern.
pub(crate) fn is_ignored(name: &str, map: &[(String, String)]) -> bool {
    map.iter().any(|(left, right)| left == IGNORE && is_same(name, right))
}

/// Splits a heading into lower-case words, at signs and at the humps of camel case.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, c) in [' '].into_iter().chain(text.chars()).zip(text.chars()) {
        if before.is_lowercase() && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(narrow(c).to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The column that holds a field.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Column {
    pub index: usize,
    pub field: &'static str,
    pub kind: Kind,
    /// The unit of its times, from the heading or inferred.
    pub unit: Option<Unit>,
}

/// A table's headings, and the fields that were found among them.
#[derive(Clone)]
pub(crate) struct Header {
    pub names: Vec<String>,
    /// The number of headings, without any empty ones at the end.
    pub width: usize,
    pub columns: Vec<Column>,
    /// Whether each column is derived, or `--map` ignores it.
    ignored: Vec<bool>,
}

impl Header {
    /// How many fields this row would name.
    pub fn score(names: &StringRecord, fields: &[Field], map: &[(String, String)]) -> usize {
        let headings: Vec<_> =
            names.iter().take(500).filter(|name| !name.is_empty()).map(spellings).collect();
        let is_mapped = |name: &&str| map.iter().any(|(a, b)| is_same(name, a) || is_same(name, b));
        let known =
            fields.iter().filter(|field| headings.iter().any(|heading| field.rank(heading).is_some()));
        known.count() + names.iter().filter(is_mapped).count()
    }

    /// Finds each field's column: first those that `map` names, and then the rest by their headings.
    pub fn new(names: &StringRecord, fields: &[Field], map: &[(String, String)]) -> Result<Self, String> {
        let names: Vec<_> = names.iter().map(|name| name.trim().to_owned()).collect();
        let headings: Vec<_> = names.iter().map(|name| spellings(name)).collect();
        let mut columns: Vec<Column> = Vec::new();
        let is_ours = OURS.iter().chain(&DERIVED).all(|ours| names.iter().any(|name| name == ours));
        let is_derived = |name: &str| is_ours && DERIVED.contains(&name);
        let ignored: Vec<_> = names.iter().map(|name| is_ignored(name, map) || is_derived(name)).collect();
        for (left, right) in map.iter().filter(|(left, _)| left != IGNORE) {
            let field_named = |name: &str| {
                let heading = spellings(name);
                let by_heading = fields.iter().find_map(|field| Some((field, field.rank(&heading)?.1)));
                // A field's own name need not be among its headings.
                by_heading.or_else(|| Some((fields.iter().find(|field| field.name == name)?, None)))
            };
            let index_of = |name: &str| {
                (names.iter().position(|it| it == name)).or(names.iter().position(|it| is_same(it, name)))
            };
            // Either way round is understood, since either is a fair guess.
            let pair = field_named(left).zip(index_of(right)).or(field_named(right).zip(index_of(left)));
            let Some(((field, unit), index)) = pair else {
                let problem = if field_named(left).is_some() {
                    format!("there is no column `{right}`. The columns are {}", names.join(", "))
                } else {
                    let all = fields.iter().map(|field| field.name).collect::<Vec<_>>().join(", ");
                    format!("`{left}` is not a known field. Use {all}; a time takes its unit, as in ttft_ms")
                };
                return Err(format!("--map {left}={right}: {problem}"));
            };
            let unit = unit.or(headings[index][0].1);
            // A log may tell of errors in several columns.
            columns.retain(|column| column.field != field.name || field.name == "error");
            columns.push(Column { index, field: field.name, kind: field.kind, unit });
        }
        for field in fields {
            if columns.iter().any(|column| column.field == field.name) {
                continue;
            }
            let free = headings
                .iter()
                .enumerate()
                .filter(|&(index, _)| !ignored[index] && columns.iter().all(|it| it.index != index));
            let mut found: Vec<_> =
                free.filter_map(|(index, heading)| Some((field.rank(heading)?, index))).collect();
            found.sort_by_key(|&((rank, _), index)| (rank, index));
            if let [((best, _), first), ((next, _), second), ..] = found[..]
                && best == next
            {
                let (name, first, second) = (field.name, &names[first], &names[second]);
                return Err(format!(
                    "columns `{first}` and `{second}` both look like {name}. Rename one, or choose with \
                     --map {name}=COLUMN"
                ));
            }
            if let Some(&((_, unit), index)) = found.first() {
                columns.push(Column { index, field: field.name, kind: field.kind, unit });
            }
        }
        let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        Ok(Self { names, width, columns, ignored })
    }

    /// Takes the units from a row under the headings that holds nothing else, and says whether it is such a row.
    pub(super) fn take_units(&mut self, row: &Row) -> bool {
        let unit_in = |column: &Column| Unit::named(&simplified(row.get(*column)));
        let times = || self.columns.iter().filter(|column| column.kind == Kind::Time);
        let agrees = |column: &Column| match unit_in(column) {
            Some(unit) => column.unit.is_none_or(|own| own == unit),
            None => is_blank(row.get(*column)),
        };
        let has_digits = || row.cells.iter().any(|cell| cell.contains(|c: char| c.is_ascii_digit()));
        let is_units = times().any(|it| unit_in(it).is_some()) && times().all(agrees) && !has_digits();
        if is_units {
            self.columns.iter_mut().for_each(|column| column.unit = column.unit.or(unit_in(column)));
        }
        is_units
    }

    pub fn get(&self, field: &str) -> Option<Column> {
        self.columns.iter().find(|column| column.field == field).copied()
    }

    pub fn name(&self, column: Column) -> &str {
        &self.names[column.index]
    }

    /// The columns that have a heading, give no field and are not ignored.
    pub fn unused_indices(&self) -> impl Iterator<Item = usize> {
        let is_used = |index: usize| self.columns.iter().any(|column| column.index == index);
        (0..self.width)
            .filter(move |&index| !(self.names[index].is_empty() || self.ignored[index] || is_used(index)))
    }

    /// The headings of those columns.
    pub fn unused(&self) -> impl Iterator<Item = &str> {
        self.unused_indices().map(|index| &*self.names[index])
    }
}

fn is_same(heading: &str, name: &str) -> bool {
    !heading.is_empty() && simplified(heading) == simplified(name)
}
