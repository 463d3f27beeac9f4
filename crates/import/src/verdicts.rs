//! Quality results from an outside evaluator, which join a log by request id.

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
    advice: "A file of quality results has the columns task_id and quality, which is pass or fail",
};

/// An evaluator's result for each request id. Each keeps the number of its row until a request is joined to it.
pub struct Verdicts(HashMap<String, (Grade, Option<u64>)>);

impl Reader {
    /// Reads a table of request ids and their quality results.
    pub fn verdicts(&mut self, path: &Path) -> Result<Verdicts> {
        self.read(path, |reader, input| {
            let (meanings, _) =
                Meanings::split(&reader.options.map).map_err(|problem| input.error(problem))?;
            let mut table = Table::open(input, &SCHEMA, &[])?;
            let cells = table.cells(&reader.options)?;
            let header = &table.header;
            let columns = header.get("task_id").zip(header.get("quality").or(header.get("score")));
            let (id, quality) = columns.ok_or_else(|| input.error(SCHEMA.advice))?;
            let mut verdicts = HashMap::new();
            table.each_row(|row| {
                let Some(grade) = meanings.grade(row, quality, &cells)? else { return Ok(()) };
                let earlier = verdicts.insert(row.get(id).to_owned(), (grade, Some(row.number)));
                if let Some((_, Some(number))) = earlier.filter(|&(other, _)| other != grade) {
                    let problem = format!("has the opposite result in row {number}. Keep one");
                    return Err(cells.error(row, id, problem));
                }
                Ok(())
            })?;
            Ok(Verdicts(verdicts))
        })
    }
}

impl Verdicts {
    /// Gives a request its quality result. Where the log has a result of its own too, the request must pass both.
    pub fn join(&mut self, task: &mut Task) {
        if let Some((grade, row)) = self.0.get_mut(&task.id) {
            *row = None;
            task.grade = Some(if task.grade == Some(Grade::Fail) { Grade::Fail } else { *grade });
        } else {
            task.grade = task.grade.filter(|&own| own == Grade::Fail);
        }
    }

    /// A warning if some quality results were joined to no request.
    pub fn unmatched(&self) -> Option<Finding> {
        let left = || self.0.iter().filter_map(|(id, &(_, row))| Some((row?, id)));
        left().min().map(|(_, example)| finding::unmatched_verdicts(left().count(), example))
    }
}
