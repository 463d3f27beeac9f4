//! The plain table that anyone can export to: one attempt a row.

mod columns;
mod fields;
mod payloads;
mod roles;
mod sessions;
mod states;
mod summary;
mod topic;
mod units;
mod unread;

use std::collections::BTreeSet;

use ledger::{Log, LogContents, Nanos};
use words::{finding, list};

use self::columns::{Columns, Reading};
use self::fields::FIELDS;
pub(crate) use self::fields::ID_NAMES;
pub(crate) use self::payloads::PayloadRows;
pub(crate) use self::sessions::SessionRows;
pub(crate) use self::states::{Meanings, QUALITY_NAMES};
pub(crate) use self::units::epoch_unit;
pub(crate) use self::unread::Unread;
use crate::imported::Tasks;
use crate::labels::LabelColumns;
use crate::table::{Problems, Schema, Table, flatten};
use crate::{Imported, Input, Options, Result};

/// How many unused columns a warning names.
const MOST_NAMED: usize = 30;
/// The fields that describe the configuration, and should be the same on every row.
const SETTINGS: [&str; 4] = ["model", "checkpoint", "precision", "hardware"];

const SCHEMA: Schema = Schema {
    fields: FIELDS,
    fewest: 2,
    advice: "It is not in the format of any tool that goodput knows. Name its columns with --map, as in \
             --map submitted_s=START,ttft_ms=FIRST,latency_ms=TOTAL,output_tokens=TOKENS",
};

/// Reads a table of requests.
pub(crate) fn read(input: &Input, options: &Options) -> Result<Imported> {
    let (meanings, map) = Meanings::split(&options.map).map_err(|problem| input.error(problem))?;
    let mut table = Table::open_advising(input, &SCHEMA, &map, summary::advice)?;
    if let Some(problem) = summary::refusal(&table) {
        return Err(input.error(problem));
    }
    let cells = table.cells(options)?;
    // An empty column of send times is as good as absent. One of scheduled times may fill later, once requests queue.
    let is_empty = |field| table.sample.iter().all(|row| row.text(table.header.get(field)).is_none());
    if is_empty("submitted") {
        let absent: &[_] = if is_empty("due") { &["submitted", "due"] } else { &["submitted"] };
        table.header.columns.retain(|column| !absent.contains(&column.field));
    }
    roles::settle(&mut table, &cells, &map);
    let mut findings = units::infer_units(&mut table, &cells)?;
    let columns = Columns::find(&table.header, meanings).usable();

    // A table that goodput wrote repeats on each row what holds for the whole run.
    let stated = |field| table.header.get(field).map(|column| table.sample[0].get(column));
    let window =
        cells.time(&table.sample[0], table.header.get("window").filter(|column| column.unit.is_some()))?;
    let slo = stated("slo").and_then(|slo| slo.parse().ok());
    let is_simulated = stated("evidence") == Some("simulated");
    let inherited: Vec<_> =
        stated("doubts").into_iter().flat_map(str::split_whitespace).map(str::to_owned).collect();
    let mix = table.header.get("class").zip(table.header.get("slo"));

    let (mut reading, mut problems) = (Reading::default(), Problems::default());
    reading.rows.sessions = SessionRows::find(&table.header);
    reading.rows.payloads = PayloadRows::find(&table.header);
    reading.rows.labels =
        LabelColumns::find(&table.header, options).map_err(|problem| input.error(problem))?;
    let mut settings = SETTINGS.map(|field| (field, table.header.get(field), BTreeSet::new()));
    let mut has_verdicts = false;
    findings.extend(table.each_row_noting(&mut problems, |row, problems| {
        if let Err(first) = columns.read_row(row, &cells, &mut reading) {
            let all = [first].into_iter().chain(columns.bad_cells(row, &cells));
            return all.for_each(|error| problems.add(row.number, error));
        }
        let at = reading.rows.count() - 1;
        if reading.rows.labels.read(at, row).is_none() {
            problems.add(row.number, input.error("a column to group by holds more than 4 GiB. Split it"));
        }
        let is_graded = row.text(columns.quality).is_some();
        has_verdicts |= is_graded;
        if let Some((class, slo)) = mix {
            match row.get(slo).parse() {
                Ok(slo) => {
                    let api = reading.rows.payloads.as_ref().and_then(|payloads| payloads.api(at, row));
                    reading.rows.set_class(row.get(class), slo, api, is_graded)
                }
                Err(problem) => problems.add(row.number, cells.error_at(row.number, slo, problem)),
            }
        }
        for (_, column, values) in &mut settings {
            if let Some(value) =
                row.text(*column).filter(|value| values.len() < 5 && !values.contains(*value))
            {
                values.insert(value.to_owned());
            }
        }
    }));
    let Reading { mut rows, rejudged, mut unread } = reading;
    if let Some((number, column)) = rows.outlier().zip(columns.submitted.or(columns.due)) {
        let problem = "it lies more than 12 hours from the other rows. Correct it, or add the dates if the \
                       times cross midnight";
        problems.add(number, cells.error_at(number, column, problem));
    }
    let units = rows.payloads.as_ref().map(PayloadRows::units).unwrap_or_default();
    // Only a table that goodput wrote has these, and its times count from the start of its window.
    let counts_from_zero =
        window.is_some() && (columns.tokens_in_window.is_some() || !units.headline().is_tokens());
    let repeated = || columns.attempt.or(columns.task_id).expect("only rows with ids repeat");
    findings.extend(rows.group(columns.attempt.is_some(), counts_from_zero, |number, problem| {
        problems.add(number, cells.error_at(number, repeated(), problem));
    }));
    problems.into_result(input)?;
    unread.see_beside(table.beside(), rows.failures());
    let mut stated_count = None;
    flatten("", table.beside(), &mut |key, value| {
        stated_count = stated_count.max(summary::stated_requests(key, value))
    });
    if let Some(stated) = stated_count.filter(|&stated| stated > rows.count() as u64) {
        findings.push(finding::fewer_records(rows.count(), stated));
    }

    let header = &table.header;
    let mut log = Log {
        format: "table",
        holds: LogContents {
            records: true,
            task_ids: columns.task_id.is_some(),
            due_times: rows.has_due_times(),
            start_times: columns.submitted.or(columns.due).is_some(),
            end_times: rows.has_end_times(),
            answer_times: columns.first_answer.is_some(),
            failures: columns.status().or(columns.error).is_some() || rows.failures() > 0,
            verdicts: has_verdicts,
        },
        columns: header.columns.iter().map(|&it| (it.field.into(), header.name(it).into())).collect(),
        epoch: Some(rows.origin).filter(|&origin| origin > Nanos::from_secs(900_000_000)),
        window: window.filter(|&length| length > Nanos::ZERO),
        slo,
        classes: rows.classes.clone(),
        units,
        is_simulated,
        ..Log::default()
    };
    if !is_simulated {
        log.clock_steps = rows.clock_steps(log.epoch.is_some());
    }
    if !inherited.is_empty() {
        findings.push(finding::inherited_doubts(list(&inherited)));
    }
    log.inherited = inherited;
    for (field, _, values) in settings {
        if values.len() > 1 {
            findings.push(finding::mixed_rows(field, list(&values)));
        } else {
            log.configuration.set(field, values.first());
        }
    }
    if rejudged > 0 {
        findings.push(finding::rejudged(words::requests(rejudged)));
    }
    let (unused, lacking) = (list(header.unused().take(MOST_NAMED)), list(columns.lacking()));
    if !unused.is_empty() && !lacking.is_empty() && log.units.generates() {
        findings.push(finding::unused_columns(unused, lacking));
    }
    log.findings = findings;
    Ok(Imported::new(log, Tasks::Rows(Box::new(rows)), unread))
}
