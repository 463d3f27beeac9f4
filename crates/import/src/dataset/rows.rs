//! The rows of a dataset's file, whatever its format.

use std::cell::Cell;

use csv::StringRecord;
use serde_json::Value;

use super::dialogue::names_role;
use super::record::{ADVICE, Entry, FIELDS, Record, is_name_of, unpacked};
use super::threads::MOST_REPEATED;
use crate::input::{Input, Kind};
use crate::table::{Column, Object, Schema, Table, numbered_objects};
use crate::trace::is_trace_field;
use crate::{Options, Result, json};

pub(super) const PROMPTS: Schema = Schema { fields: FIELDS, fewest: 1, advice: ADVICE };

type Visit<'a> = &'a mut dyn FnMut(Record) -> Result<()>;

/// What a file says outside its rows: in a first record, or beside the list of them.
#[derive(Default)]
pub(super) struct Preamble {
    pub row: Option<u64>,
    pub columns: Vec<Entry>,
}

/// Visits every row, without the columns that the user said to ignore.
pub(super) fn each(input: &Input, schema: &Schema, options: &Options, visit: Visit) -> Result<Preamble> {
    let source =
        Source { input, schema, options, map: options.columns(is_trace_field), repeated: Cell::new(0) };
    match (&*input.extension(), input.kind()?) {
        (_, Kind::Workbook | Kind::Parquet) => source.table(visit)?,
        ("csv", _) if let Some(rows) = bare_questions(input)? => {
            (1..).zip(rows).try_for_each(|(row, object)| visit(source.record(row, object)?))?;
        }
        ("csv" | "tsv", _) => source.table(visit)?,
        ("txt" | "text" | "md", _) => source.lines(visit)?,
        (_, Kind::Json) => return source.objects(visit),
        ("json" | "jsonl" | "ndjson", _) => json::each(input, &mut |row, value| {
            let object = match value {
                Value::Object(object) => object,
                Value::Array(_) => Object::from_iter([("messages".into(), value)]),
                _ => Object::from_iter([("prompt".into(), value)]),
            };
            visit(source.record(row as u64, object)?)
        })?,
        _ => {
            return Err(input.error(
                "its name does not say what it holds. End it in .txt for a prompt a line, or in .csv or .tsv \
                 for a table",
            ));
        }
    }
    Ok(Preamble::default())
}

/// A dataset's file, and the pairs of a field and its column that hold for it.
struct Source<'a> {
    input: &'a Input,
    schema: &'a Schema,
    options: &'a Options,
    map: Vec<(String, String)>,
    /// The bytes that nested questions have copied from the objects around them.
    repeated: Cell<usize>,
}

impl Source<'_> {
    fn record(&self, row: u64, mut object: Object) -> Result<Record> {
        object.retain(|column, _| !self.options.ignores(column));
        Record::new(row, object, self.schema.fields, &self.map)
            .map_err(|problem| self.input.row_error(row, problem))
    }

    /// Visits a row, or each of the questions that it nests as SQuAD does, with the keys of the objects around it.
    fn unnest(&self, row: u64, mut object: Object, visit: Visit) -> Result<()> {
        let Some(key) = nesting_key(&object) else { return visit(self.record(row, object)?) };
        let Some(Value::Array(nested)) = object.remove(key) else { return Ok(()) };
        let bytes = serde_json::to_vec(&object).expect("it is JSON").len();
        for inner in nested {
            self.repeated.set(self.repeated.get() + bytes);
            if self.repeated.get() > MOST_REPEATED {
                return Err(self.input.error("its questions repeat more than 1 GiB of passages. Split it"));
            }
            let Value::Object(inner) = inner else { continue };
            self.unnest(row, object.clone().into_iter().chain(inner).collect(), visit)?;
        }
        Ok(())
    }

    fn lines(&self, visit: Visit) -> Result<()> {
        let text = self.input.whole_text()?.replace("\r\n", "\n");
        let mut lines = (1..).zip(text.split(['\n', '\r'])).filter(|(_, line)| !line.trim().is_empty());
        lines.try_for_each(|(row, line)| {
            visit(Record {
                row,
                fields: [("prompt", ("prompt".into(), line.into()))].into(),
                ..Record::default()
            })
        })
    }

    fn objects(&self, visit: Visit) -> Result<Preamble> {
        let mut objects = numbered_objects(self.input, |_| true)?;
        let mut preamble = Preamble::default();
        let Some((row, mut first)) = objects.next().transpose()? else { return Ok(preamble) };
        let second = objects.next().transpose()?;
        let record = self.record(row, first.clone())?;
        match &second {
            None if !is_row(&record)
                && nesting_key(&first).is_none()
                && let Some(rows) = take_only_list(&mut first) =>
            {
                for (row, value) in (1..).zip(rows) {
                    let Value::Object(object) = value else {
                        return Err(self
                            .input
                            .row_error(row, "it is not a JSON object. Write one for each row"));
                    };
                    self.unnest(row, object, visit)?;
                }
                preamble.columns = first.into_iter().collect();
            }
            Some((_, next)) if !record.has_prompt() && is_unlike(&first, next) => {
                preamble = Preamble { row: Some(row), columns: record.rest().collect() };
            }
            _ if nesting_key(&first).is_some() => self.unnest(row, first, visit)?,
            _ => visit(record)?,
        }
        for object in second.map(Ok).into_iter().chain(objects) {
            let (row, object) = object?;
            self.unnest(row, object, visit)?;
        }
        Ok(preamble)
    }

    fn table(mut self, visit: Visit) -> Result<()> {
        let mut table = Table::open(self.input, self.schema, &self.map)?;
        let cells = table.cells(self.options)?;
        let header = table.header.clone();
        self.map = header.columns.iter().map(|&it| (it.field.into(), header.name(it).into())).collect();
        let (Some(&any), limit) = (header.columns.first(), header.get("max_tokens")) else {
            return Err(self.input.error(format!("it has no column of prompts. {}", self.schema.advice)));
        };
        table.each_row(|row| {
            let mut object = Object::new();
            for (index, heading) in header.names.iter().enumerate() {
                let text = row.raw(Column { index, ..any });
                // pandas writes its index under no heading.
                if text.trim().is_empty() || heading.is_empty() && text.trim().parse::<u64>().is_ok() {
                    continue;
                }
                let value = match limit {
                    Some(limit) if limit.index == index => cells.count(row, Some(limit))?.into(),
                    _ if heading == "body" || heading == "question" && text.contains("stem") => {
                        unpacked(text.into())
                    }
                    _ => text.into(),
                };
                let is_named = !heading.is_empty() && !object.contains_key(heading);
                object
                    .insert(if is_named { heading.clone() } else { format!("column {}", index + 1) }, value);
            }
            visit(Record { is_text: true, ..self.record(row.number, object)? })
        })?;
        Ok(())
    }
}

/// The rows of a table with no header, if each is a question, four or more options and the letter of one, as in MMLU's
/// first release.
fn bare_questions(input: &Input) -> Result<Option<Vec<Object>>> {
    let question = |cells: StringRecord| {
        let cells: Vec<_> = cells.iter().collect();
        let [question, ref options @ .., answer] = cells[..] else { return None };
        let is_letter = matches!(answer.as_bytes(), &[letter @ b'A'..=b'P'] if usize::from(letter - b'A') < options.len());
        let fields = [("prompt", question.into()), ("choices", options.into()), ("expected", answer.into())];
        let is_bare = is_letter && options.len() >= 4 && question.contains(char::is_alphabetic);
        let is_header = cells.iter().any(|cell| is_name_of("prompt", cell)) && options.contains(&"A");
        (is_bare && !is_header).then(|| fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
    };
    let read = |text: String, most: usize| -> Option<Vec<Object>> {
        let mut table = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
        table.records().take(most).map(|cells| question(cells.ok()?)).collect()
    };
    if read(input.first_text(1 << 16)?, 1).is_none_or(|first| first.is_empty()) {
        return Ok(None);
    }
    Ok(read(input.whole_text()?, usize::MAX))
}

/// Whether an object has a prompt or messages of its own, so that a list in it is no list of rows.
fn is_row(record: &Record) -> bool {
    let has = |field, keys: &[&str]| {
        record.get(field).is_some_and(|list| keys.iter().any(|&key| !list[0][key].is_null()))
    };
    record.get("prompt").is_some_and(Value::is_string)
        || record.get("audio").is_some()
        || record.column("conversations") == "turns"
        || has("conversations", &["text", "content", "human"])
        || ["messages", "conversations", "prompt"]
            .into_iter()
            .any(|field| has(field, &["role", "from", "speaker"]))
        || record
            .get("messages")
            .and_then(|list| list[0].as_object())
            .is_some_and(|first| first.iter().any(|(key, value)| names_role(key, value)))
}

/// The key under which an object lists its questions, or the paragraphs that list them.
fn nesting_key(object: &Object) -> Option<&'static str> {
    let lists = |key: &str, holds: fn(&Value) -> bool| {
        object.get(key).and_then(Value::as_array).is_some_and(|all| all.iter().all(holds))
    };
    if lists("qas", Value::is_object) {
        Some("qas")
    } else {
        let has_questions =
            lists("paragraphs", |it| it["qas"].is_array()) && object["paragraphs"][0].is_object();
        has_questions.then_some("paragraphs")
    }
}

fn take_only_list(wrapper: &mut Object) -> Option<Vec<Value>> {
    let mut lists = wrapper.values_mut().filter(|value| value[0].is_object());
    let (Some(Value::Array(only)), None) = (lists.next(), lists.next()) else { return None };
    Some(std::mem::take(only))
}

/// Whether most of a record's keys are not the next one's, as a row that merely lacks its prompt would have them.
fn is_unlike(record: &Object, next: &Object) -> bool {
    record.keys().filter(|&key| next.contains_key(key)).count() * 2 < record.len()
}
