//! Files of prompts, with or without expected answers: JSON, tables and plain text.

mod item;

use std::path::Path;

use ledger::SourceFile;
use serde_json::Value;
use sha2::{Digest, Sha256};
use workload::{Check, Dataset, Item};

pub use self::item::Grading;
use self::item::{ADVICE, FIELDS, Record};
use crate::input::{Input, Kind, hex};
use crate::table::{Object, Schema, Table, numbered_objects};
use crate::{Reader, Result, json};

/// The name of the task set that comes with the program.
pub const STARTER_TASKS: &str = "builtin";
const SCHEMA: Schema = Schema { fields: FIELDS, fewest: 1, advice: ADVICE };

type Visit<'a> = &'a mut dyn FnMut(u64, Record) -> Result<()>;

impl Reader {
    /// Reads a file of prompts. With `grading`, every row must say how its answer is checked.
    pub fn dataset(&mut self, path: &Path, grading: Option<Grading>) -> Result<Dataset> {
        let input = if path == Path::new(STARTER_TASKS) && !path.exists() {
            Input::built_in(STARTER_TASKS, include_str!("dataset/starter.jsonl"))
        } else {
            Input::open(path, self.options.encoding)?
        };
        let earlier = self.digests.len();
        let items = self.read_input(input, |reader, input| {
            let (mut items, mut without_user) = (Vec::new(), Vec::new());
            reader.each_record(input, &mut |row, record| {
                match record.into_item(row, grading).map_err(|problem| input.row_error(row, problem))? {
                    Some(item) => items.push(item),
                    None => without_user.push(row),
                }
                Ok(())
            })?;
            if let Some(first) = without_user.first() {
                let rows = format!("{}, from row {first}", words::rows(without_user.len() as u64));
                reader.note(path, format!("a dialogue in which the user never speaks is left out ({rows})"));
            }
            if let Some(doubt) = input.encoding_doubt() {
                reader.note(path, doubt.message);
            }
            if items.is_empty() {
                return Err(input.error(format!("it holds no prompt. {ADVICE}")));
            }
            Ok(items)
        })?;
        let file = SourceFile { tasks_sha256: Some(digest(&items)), ..self.source(earlier, items.len()) };
        Ok(Dataset { file, items })
    }

    fn each_record(&self, input: &Input, visit: Visit) -> Result<()> {
        let of_object = |row, object| {
            Record::of_object(object, &self.options.map).map_err(|problem| input.row_error(row, problem))
        };
        match (&*input.extension(), input.kind()?) {
            (_, Kind::Workbook | Kind::Parquet) | ("csv" | "tsv", _) => self.each_table_row(input, visit),
            ("txt" | "text" | "md", _) => each_line(input, visit),
            (_, Kind::Json) => numbered_objects(input, Record::is_one)?.try_for_each(|object| {
                let (row, object) = object?;
                visit(row, of_object(row, object)?)
            }),
            ("json" | "jsonl" | "ndjson", _) => json::each(input, &mut |row, value| {
                let object = match value {
                    Value::Object(object) => object,
                    Value::Array(_) => Object::from_iter([("messages".into(), value)]),
                    _ => Object::from_iter([("prompt".into(), value)]),
                };
                visit(row as u64, of_object(row as u64, object)?)
            }),
            _ => Err(input.error(
                "its name does not say what it holds. End it in .txt for a prompt a line, or in .csv or .tsv \
                 for a table",
            )),
        }
    }

    fn each_table_row(&self, input: &Input, visit: Visit) -> Result<()> {
        let mut table = Table::open(input, &SCHEMA, &self.options.map)?;
        let cells = table.cells(&self.options)?;
        let columns = table.header.columns.clone();
        table.each_row(|row| {
            let mut record = Record::default();
            for &column in columns.iter().filter(|&&column| !row.raw(column).trim().is_empty()) {
                let text = row.raw(column);
                let json_if = |is_meant: fn(&Value) -> bool| {
                    serde_json::from_str(text).ok().filter(is_meant).unwrap_or_else(|| text.into())
                };
                let value = match column.field {
                    "max_tokens" => cells.count(row, Some(column))?.into(),
                    "prompt" => json_if(|list| list[0]["role"].is_string()),
                    "system" | "context" | "regex" => text.into(),
                    _ => json_if(Value::is_array),
                };
                record.fields.insert(column.field, value);
            }
            visit(row.number, record)
        })?;
        Ok(())
    }
}

/// A digest of the items themselves, which does not depend on the file's format.
fn digest(items: &[Item]) -> String {
    let mut digest = Sha256::new();
    for Item { messages, is_dialogue, limit, fields, check, expected, .. } in items {
        let parts = (messages, is_dialogue, limit, fields, check.as_ref().map(Check::terms), expected);
        digest.update(serde_json::to_vec(&parts).expect("it is JSON"));
    }
    hex(digest)
}

fn each_line(input: &Input, visit: Visit) -> Result<()> {
    let text = input.whole_text()?.replace("\r\n", "\n");
    let mut lines = (1..).zip(text.split(['\n', '\r'])).filter(|(_, line)| !line.trim().is_empty());
    lines.try_for_each(|(row, line)| {
        visit(row, Record { fields: [("prompt", line.into())].into(), ..Record::default() })
    })
}
