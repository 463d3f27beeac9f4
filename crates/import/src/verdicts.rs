//! Quality verdicts from an outside evaluator, which join a log by task id.

use std::collections::HashMap;
use std::path::Path;

use ledger::{Grade, Task};
use words::{Finding, finding};

use crate::requests::{ID_NAMES, Meanings, QUALITY_NAMES};
use crate::table::{Field, Schema, Table};
use crate::{Reader, Result};

const SCHEMA: Schema = Schema {
    fields: &[
        Field::text("task_id", ID_NAMES),
        Field::text("quality", QUALITY_NAMES),
        Field::text("score", "result score 结果"),
    ],
    fewest: 2,
    advice: "A file of verdicts has the columns task_id and quality, which is pass or fail",
};

/// Each has its row, until a task claims it.
pub struct Verdicts(HashMap<String, (Grade, Option<u64>)>);

impl Reader {
    pub fn verdicts(&mut self, path: &Path) -> Result<Verdicts> {
        self.read(path, |reader, input| {
            let (meanings, _) =
                Meanings::split(&reader.options.map).map_err(|problem| input.error(problem))?;
            let mut table = Table::open(input, &SCHEMA, &[])?;
            let (cells, header) = (table.cells(&reader.options)?, &table.header);
            let columns = header.get("task_id").zip(header.get("quality").or(header.get("score")));
            let (id, quality) = columns.ok_or_else(|| input.error(SCHEMA.advice))?;
            let mut verdicts = HashMap::new();
            table.each_row(|row| {
                let Some(grade) = meanings.grade(row, quality, &cells)? else { return Ok(()) };
                match verdicts.insert(row.get(id).to_owned(), (grade, Some(row.number))) {
                    Some((other, Some(number))) if other != grade => Err(cells.error(
                        row,
                        id,
                        format!("has the opposite verdict in row {number}. Keep one"),
                    )),
                    _ => Ok(()),
                }
            })?;
            Ok(Verdicts(verdicts))
        })
    }
}

impl Verdicts {
    /// Where the log has a verdict of its own too, a task must pass both.
    pub fn join(&mut self, task: &mut Task) {
        if let Some((grade, row)) = self.0.get_mut(&task.id) {
            *row = None;
            task.grade = Some(if task.grade == Some(Grade::Fail) { Grade::Fail } else { *grade });
        } else {
            task.grade = task.grade.filter(|&own| own == Grade::Fail);
        }
    }

    pub fn unmatched(&self) -> Option<Finding> {
        let left = || self.0.iter().filter_map(|(id, &(_, row))| Some((row?, id)));
        left().min().map(|(_, example)| finding::unmatched_verdicts(left().count(), example))
    }
}
