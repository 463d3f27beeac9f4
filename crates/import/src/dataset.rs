//! Files of prompts, with or without expected answers: JSON, tables and plain text.

mod item;

use std::path::Path;

use ledger::SourceFile;
use serde_json::Value;
use sha2::{Digest, Sha256};
use workload::{Check, Dataset, GraderKind, Item};

use self::item::{FIELDS, Record};
use crate::input::{Input, Kind};
use crate::table::{Object, Schema, Table, numbered_objects};
use crate::{Error, Reader, Result, json};

/// The name of the task set that comes with the program.
pub const STARTER_TASKS: &str = "builtin";
const ADVICE: &str =
    "Each row needs a prompt, messages or conversations. Name another column with --map prompt=COLUMN";
const SCHEMA: Schema = Schema { fields: FIELDS, fewest: 1, advice: ADVICE };

/// How rows that name no grader are graded.
#[derive(Clone, Copy)]
pub struct Grading {
    pub usual: GraderKind,
    pub has_command: bool,
}

type Visit<'a> = &'a mut dyn FnMut(u64, Record) -> Result<()>;

impl Reader {
    /// With `grading`, every row must have a check.
    pub fn dataset(&mut self, path: &Path, grading: Option<Grading>) -> Result<Dataset> {
        let input = if path == Path::new(STARTER_TASKS) && !path.exists() {
            Input::built_in(STARTER_TASKS, include_str!("dataset/starter.jsonl"))
        } else {
            Input::open(path, self.options.encoding)?
        };
        let earlier = self.digests.len();
        let items = self.read_input(input, |reader, input| {
            let (mut items, mut silent) = (Vec::<Item>::new(), Vec::new());
            reader.each_record(input, &mut |row, record| {
                let item =
                    record.into_item(row, grading).map_err(|problem| row_error(input, row, problem))?;
                item.map(|item| items.push(item)).unwrap_or_else(|| silent.push(row));
                Ok(())
            })?;
            reader.notes.extend(silent.first().map(|first| {
                let count = words::rows(silent.len() as u64);
                format!(
                    "{}: a dialogue in which the user never speaks is left out ({count}, from row {first})",
                    path.display()
                )
            }));
            reader
                .notes
                .extend(input.encoding_doubt().map(|doubt| format!("{}: {}", path.display(), doubt.message)));
            if items.is_empty() {
                Err(input.error(format!("it holds no prompt. {ADVICE}")))
            } else {
                Ok(items)
            }
        })?;
        Ok(Dataset {
            file: SourceFile { tasks_sha256: Some(digest(&items)), ..self.source(earlier, items.len()) },
            items,
        })
    }

    fn each_record(&self, input: &Input, visit: Visit) -> Result<()> {
        let map = &self.options.map;
        match (&*input.extension(), input.kind()?) {
            (_, Kind::Workbook | Kind::Parquet) | ("csv" | "tsv", _) => self.each_table_row(input, visit),
            ("txt" | "text" | "md", _) => each_line(input, visit),
            (_, Kind::Json) => numbered_objects(input, Record::is_one)?.try_for_each(|object| {
                let (row, object) = object?;
                visit(row, Record::of_object(object, map).map_err(|problem| row_error(input, row, problem))?)
            }),
            ("json" | "jsonl" | "ndjson", _) => json::each(input, |row, value: Value| {
                let object = match value {
                    Value::Object(object) => object,
                    Value::Array(_) => Object::from_iter([("messages".into(), value)]),
                    _ => Object::from_iter([("prompt".into(), value)]),
                };
                visit(row as u64, Record::of_object(object, map).map_err(|problem| row_error(input, row as u64, problem))?)
            }),
            _ => Err(input.error("its name does not say what it holds. End it in .txt for a prompt a line, or in .csv or .tsv for a table")),
        }
    }

    fn each_table_row(&self, input: &Input, visit: Visit) -> Result<()> {
        let mut table = Table::open(input, &SCHEMA, &self.options.map)?;
        let (cells, columns) = (table.cells(&self.options)?, table.header.columns.clone());
        table.each_row(|row| {
            let mut record = Record::default();
            for &column in columns.iter().filter(|&&column| !row.raw(column).trim().is_empty()) {
                let text = row.raw(column);
                let value = match column.field {
                    "max_tokens" => cells.count(row, Some(column))?.into(),
                    "prompt" => serde_json::from_str(text)
                        .ok()
                        .filter(|list: &Value| list[0]["role"].is_string())
                        .unwrap_or_else(|| text.into()),
                    "system" | "context" | "regex" => text.into(),
                    _ => {
                        serde_json::from_str(text).ok().filter(Value::is_array).unwrap_or_else(|| text.into())
                    }
                };
                record.fields.insert(column.field, value);
            }
            visit(row.number, record)
        })?;
        Ok(())
    }
}

fn digest(items: &[Item]) -> String {
    let mut digest = Sha256::new();
    for Item { messages, is_dialogue, limit, fields, check, expected, .. } in items {
        let parts = (messages, is_dialogue, limit, fields, check.as_ref().map(Check::terms), expected);
        digest.update(serde_json::to_vec(&parts).expect("it is JSON"));
    }
    digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn each_line(input: &Input, visit: Visit) -> Result<()> {
    let text = input.whole_text()?.replace("\r\n", "\n");
    let mut lines = (1..).zip(text.split(['\n', '\r'])).filter(|(_, line)| !line.trim().is_empty());
    lines.try_for_each(|(row, line)| {
        visit(row, Record { fields: [("prompt", line.into())].into(), ..Record::default() })
    })
}

fn row_error(input: &Input, row: u64, problem: String) -> Error {
    Error::new(format!("{}, row {row}", input.path.display()), problem)
}
