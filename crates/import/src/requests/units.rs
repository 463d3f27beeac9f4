//! The units of times. A header's word is checked against the values, and a bare number gets a unit only
//! where no other is believable.

use std::ops::RangeInclusive;

use ledger::Nanos;
use words::{Finding, finding, list};

use crate::Result;
use crate::number::{Unit, is_serial_date};
use crate::table::{Cells, Column, Row, Table};

const INSTANTS: [&str; 6] = ["due", "submitted", "first_token", "first_answer", "last_token", "completed"];
const DURATIONS: [&str; 2] = ["ttft", "latency"];
/// The seconds for each token that a unit must give to be inferred. Units are a thousand times apart, so at most
/// one fits, but for the very ends.
const BELIEVABLE: RangeInclusive<f64> = 0.0005..=2.0;
/// The seconds for each token outside which the times get a warning.
const POSSIBLE: RangeInclusive<f64> = 0.0001..=5.0;
/// No real server's median TTFT is shorter.
const SHORTEST_TTFT_MS: f64 = 2.0;

/// The unit in which a number is a date of this century.
pub(crate) fn epoch_unit(value: f64) -> Option<Unit> {
    let mut units = Unit::INFERABLE.into_iter().map(|(unit, _)| unit);
    units.find(|unit| (1e18..4.2e18).contains(&(value * unit.0 as f64)))
}

/// Gives a unit to each column of times that lacks one, where the sample shows it, and checks the units of the
/// rest.
pub(super) fn infer_units(table: &mut Table, cells: &Cells) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for group in [&INSTANTS[..], &DURATIONS] {
        let mut bare = Vec::new();
        for at in 0..table.header.columns.len() {
            let column = table.header.columns[at];
            if !group.contains(&column.field) {
                continue;
            }
            let values = table.sample.iter().filter_map(|row| cells.bare_time(row, column));
            let Some(typical) = median(values.filter(|&value| value > 0.0)) else { continue };
            let as_epoch = if group == INSTANTS { epoch_unit(typical) } else { None };
            match (column.unit, as_epoch) {
                // No clock counts that far in the header's unit.
                (Some(unit), Some(epoch)) if typical * unit.0 as f64 > 4.2e18 => {
                    table.header.columns[at].unit = Some(epoch);
                    findings.push(finding::inferred_units(table.header.name(column), name(epoch)));
                }
                (Some(_), _) => {}
                (None, _) => bare.push((at, as_epoch, group == INSTANTS && is_serial_date(typical))),
            }
        }
        findings.extend(infer_group(table, cells, group, &bare));
    }
    check_serial_dates(table, cells)?;
    findings.extend(fit_ttft(table, cells));
    if let Some(seconds) = seconds_per_token(table, cells, &|_| true).filter(|it| !POSSIBLE.contains(it)) {
        findings.push(finding::implausible_times(seconds * 1e3));
    }
    Ok(findings)
}

/// Refuses serial dates that were saved with too few digits to hold a millisecond.
fn check_serial_dates(table: &Table, cells: &Cells) -> Result<()> {
    let columns =
        table.header.columns.iter().filter(|it| it.unit == Some(Unit::DAY) && INSTANTS.contains(&it.field));
    let all = columns.flat_map(|&column| table.sample.iter().map(move |row| (row, column)));
    let serial = all.filter(|&(row, column)| cells.bare_time(row, column).is_some_and(is_serial_date));
    let digits = |&(row, column): &(&Row, Column)| row.get(column).bytes().filter(u8::is_ascii_digit).count();
    match serial.max_by_key(digits).filter(|longest| digits(longest) < 13) {
        Some((row, column)) => Err(cells.error(row, column, format!("is a serial date, and {}", Cells::CUT))),
        None => Ok(()),
    }
}

/// Holds a column of TTFTs against each request's whole time. A bare one gets the largest unit in which it fits,
/// and one that is under 2 ms and would fit in a larger unit gets a warning.
fn fit_ttft(table: &mut Table, cells: &Cells) -> Option<Finding> {
    let header = &table.header;
    let ttft = header.get("ttft").filter(|_| header.get("first_token").is_none())?;
    let pairs = table.sample.iter().filter_map(|row| {
        let time = |field| cells.time(row, header.get(field)).ok().flatten();
        let end = time("last_token").or_else(|| time("completed"));
        let whole = end.and_then(|end| Some(end - time("submitted")?)).or_else(|| time("latency"))?;
        Some((cells.bare_time(row, ttft).filter(|&value| value > 0.0)?, whole))
    });
    let pairs: Vec<(f64, Nanos)> = pairs.collect();
    let typical = median(pairs.iter().map(|&(value, _)| value))?;
    let millis = |unit: Unit| typical * unit.0 as f64 / 1e6;
    let fits = |unit: &Unit| {
        pairs.iter().filter(|(value, whole)| value * unit.0 as f64 <= whole.0 as f64).count() * 10
            >= pairs.len() * 9
    };
    let largest = Unit::INFERABLE.into_iter().map(|(unit, _)| unit).find(fits)?;
    let heading = header.name(ttft).to_owned();
    match ttft.unit {
        Some(unit) => (millis(unit) < SHORTEST_TTFT_MS && largest.0 > unit.0)
            .then(|| finding::implausible_ttft(heading, millis(unit))),
        None if millis(largest) >= SHORTEST_TTFT_MS => {
            table.header.columns.iter_mut().find(|column| column.index == ttft.index)?.unit = Some(largest);
            Some(finding::inferred_units(heading, name(largest)))
        }
        None => None,
    }
}

/// The index of a column with no unit, the unit in which its values would be epoch times, and whether they may be a
/// spreadsheet's serial dates.
type BareColumn = (usize, Option<Unit>, bool);

/// Gives one unit to the bare columns of a group. Where it cannot, their first cell is refused when it is read.
fn infer_group(table: &mut Table, cells: &Cells, group: &[&str], bare: &[BareColumn]) -> Option<Finding> {
    let set =
        |table: &mut Table, unit| bare.iter().for_each(|&(at, ..)| table.header.columns[at].unit = unit);
    let fields: Vec<_> = bare.iter().map(|&(at, ..)| table.header.columns[at].field).collect();
    let is_bare = |field: &str| fields.contains(&field);
    let mut believable = Vec::new();
    // One bare column beside others with units cannot be judged: a wrong unit there only shifts it.
    if table.header.columns.iter().all(|column| !group.contains(&column.field) || is_bare(column.field)) {
        let days = bare.iter().all(|&(.., is_serial)| is_serial).then_some(Unit::DAY);
        for unit in Unit::INFERABLE.into_iter().map(|(unit, _)| unit).chain(days) {
            if unit == Unit::DAY && !believable.is_empty() {
                break;
            }
            set(table, Some(unit));
            if seconds_per_token(table, cells, &is_bare).is_some_and(|it| BELIEVABLE.contains(&it)) {
                believable.push(unit);
            }
        }
    }
    set(table, None);
    let is_epoch = |&(_, epoch, _): &BareColumn| {
        epoch.is_some_and(|unit| believable.is_empty() || believable.contains(&unit))
    };
    if bare.iter().all(is_epoch) {
        bare.iter().for_each(|&(at, epoch, _)| table.header.columns[at].unit = epoch);
        return None;
    }
    let [unit] = believable[..] else { return None };
    set(table, Some(unit));
    let names = list(bare.iter().map(|&(at, ..)| table.header.name(table.header.columns[at])));
    Some(finding::inferred_units(names, name(unit)))
}

/// The sample's median time for an output token, from the first token, or else the submit, to the end. Only the
/// fields that `may_use` accepts are read for those two.
fn seconds_per_token(table: &Table, cells: &Cells, may_use: &dyn Fn(&str) -> bool) -> Option<f64> {
    let first_of =
        |fields: &[&str]| fields.iter().filter(|it| may_use(it)).find_map(|it| table.header.get(it));
    let from = first_of(&["first_token", "ttft"]);
    let to = first_of(&["last_token", "completed", "latency"])?;
    let output = table.header.get("output_tokens")?;
    let each = table.sample.iter().filter_map(|row| {
        let time = |column: Option<Column>| cells.time(row, column).ok().flatten();
        let since_submit = |column: Column| match time(Some(column))? {
            length if DURATIONS.contains(&column.field) => Some(length),
            instant => Some(instant - time(table.header.get("submitted"))?),
        };
        let span = since_submit(to)? - from.map_or(Some(Nanos::ZERO), since_submit)?;
        let tokens = cells.count(row, Some(output)).ok()??;
        (tokens >= 4 && span.0 > 0).then(|| span.secs() / f64::from(tokens - 1))
    });
    median(each)
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

fn name(unit: Unit) -> &'static str {
    Unit::INFERABLE.into_iter().find(|(usual, _)| *usual == unit).map_or("days", |(_, name)| name)
}
