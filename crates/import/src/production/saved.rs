//! The lines that `watch --out` saves: records as they were decoded, and so with no prompts.

use std::borrow::Cow;

use ledger::Nanos;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::join::OWN_LABELS;
use super::record::{Texts, hash};
use super::{Counts, Record};
use crate::{Filter, Options};

/// How each line begins. A [`Saved`] follows, and a brace.
pub(super) const OPENING: &[u8] = b"{\"goodput_watch\":";
const FORMAT: u32 = 1;
/// The fields that every record keeps, whatever it was grouped by.
const KEPT: [(&str, usize); 2] = [("model", Texts::MODEL), ("session", Texts::SESSION)];

/// Some records that came together.
#[derive(Serialize, Deserialize)]
pub struct Saved<'a> {
    format: u32,
    /// When they came, from the Unix epoch.
    pub at: Nanos,
    /// The fields that their labels are of.
    fields: Cow<'a, [String]>,
    /// How many others came with them, and could not be read.
    pub malformed: u64,
    /// How far their file had been read.
    pub place: Option<Value>,
    records: Cow<'a, [Record]>,
}

impl<'a> Saved<'a> {
    /// `fields` are those of [`Self::fields_of`] the options that the records were decoded with.
    pub fn new(at: Nanos, fields: &'a [String], records: &'a [Record]) -> Self {
        Self { format: FORMAT, at, fields: fields.into(), malformed: 0, place: None, records: records.into() }
    }

    /// The fields of `--by`, and a name for each filter that does not show its values.
    pub fn fields_of(options: &Options) -> Vec<String> {
        options.by.iter().cloned().chain(options.filters.iter().map(name_of)).collect()
    }

    /// Appends it as one line.
    pub fn write(&self, text: &mut Vec<u8>) {
        text.extend(OPENING);
        serde_json::to_writer(&mut *text, self).expect("it has only string keys");
        text.extend(b"}\n");
    }

    /// `None` if the line is damaged, or of a newer format.
    pub fn read(line: &[u8]) -> Option<Self> {
        let saved: Self =
            serde_json::from_slice(line.trim_ascii().strip_prefix(OPENING)?.strip_suffix(b"}")?).ok()?;
        (saved.format == FORMAT).then_some(saved)
    }

    /// The first field that these options group or choose by, and that it does not hold.
    pub fn missing_field<'o>(&self, options: &'o Options) -> Option<&'o str> {
        let mut fields = options.label_fields().zip(self.places(options));
        fields.find(|(field, place)| place.is_none() && !OWN_LABELS.contains(field)).map(|(field, _)| field)
    }

    /// Its records, with the labels of these options. One that was not saved has no value.
    pub fn into_records(self, options: &Options) -> Vec<Record> {
        if *self.fields == *Self::fields_of(options) {
            return self.records.into_owned();
        }
        let own = (0..Texts::LABELS).map(|place| Some((place, None)));
        let places: Vec<_> = own.chain(self.places(options)).collect();
        let (mut records, mut buffer) = (self.records.into_owned(), Vec::new());
        for record in &mut records {
            let texts = places.iter().map(|&place| {
                let (place, filter) = place?;
                let text = record.texts.get(place)?;
                let mut names = record.texts.models();
                let named = filter
                    .filter(|it| it.field == "model")
                    .and_then(|it| names.find(|name| it.names(name.as_bytes())));
                let text = named.unwrap_or(text).as_bytes();
                Some(filter.map_or(text, |filter| filter.mark(text)))
            });
            record.texts = Texts::new(texts, &mut buffer);
        }
        records
    }

    /// Where each label is among a record's texts, with any filter that has yet to be applied to it.
    fn places<'o>(&self, options: &'o Options) -> impl Iterator<Item = Option<(usize, Option<&'o Filter>)>> {
        let plain = |name: &str| Some((self.place_of(name)?, None));
        let of_filter = move |filter: &'o Filter| {
            plain(&name_of(filter)).or_else(|| Some((self.place_of(&filter.field)?, Some(filter))))
        };
        options.by.iter().map(move |field| plain(field)).chain(options.filters.iter().map(of_filter))
    }

    fn place_of(&self, field: &str) -> Option<usize> {
        let own = self.fields.iter().position(|it| it == field).map(|at| Texts::LABELS + at);
        own.or_else(|| Some(KEPT.iter().find(|(name, _)| *name == field)?.1))
    }
}

fn name_of(filter: &Filter) -> String {
    format!("where {} {:016x}", filter.field, hash(filter.to_string().as_bytes()))
}

/// Adds the records of a saved line.
pub(super) fn decode(line: &[u8], options: &Options, records: &mut Vec<Record>, counts: &mut Counts) {
    match Saved::read(line) {
        Some(saved) => {
            // A file's first line has no records, and still shows its format.
            counts.seen += saved.records.len().max(1) as u64;
            counts.malformed += saved.malformed;
            records.extend(saved.into_records(options));
        }
        // A line that is still being written, or that a kill cut off, was never acknowledged.
        None if !line.trim_ascii_end().ends_with(b"]}}") => counts.unknown += 1,
        None => counts.malformed += 1,
    }
}

#[cfg(test)]
mod tests {
    use super::super::formats::FORMATS;

    #[test]
    fn a_new_format_goes_last_since_saved_records_know_theirs_by_its_place() {
        let saved = "SGLang spans,vLLM spans,LiteLLM spans,OpenTelemetry spans,Langfuse,Langfuse,LiteLLM spend logs,\
                     LiteLLM,new-api,one-api,Higress,Envoy AI Gateway,Envoy AI Gateway";
        assert!(FORMATS.iter().map(|format| format.name).collect::<Vec<_>>().join(",").starts_with(saved));
    }
}
