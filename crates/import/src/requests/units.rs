//! The units of times. A header's word is checked against the values, and a bare number gets a unit only
//! where no other is believable.

use std::ops::RangeInclusive;

use words::{Finding, finding, list};

use crate::number::Unit;
use crate::table::{Cells, Column, Table};

const INSTANTS: [&str; 6] = ["due", "submitted", "first_token", "first_answer", "last_token", "completed"];
const DURATIONS: [&str; 2] = ["ttft", "latency"];
/// The seconds for each token that a unit must give to be inferred. Units are a thousand times apart, so at most
/// one fits, but for the very ends.
const BELIEVABLE: RangeInclusive<f64> = 0.0005..=2.0;
/// The seconds for each token outside which the times are a finding.
const POSSIBLE: RangeInclusive<f64> = 0.0001..=5.0;

/// The unit in which a number is a date of this century.
pub(crate) fn epoch_unit(value: f64) -> Option<Unit> {
    let mut units = Unit::INFERABLE.into_iter().map(|(unit, _)| unit);
    units.find(|unit| (1e18..4.2e18).contains(&(value * unit.0 as f64)))
}

/// Gives a unit to each column of times that lacks one, where the sample shows it, and checks the units of the
/// rest.
pub(super) fn infer_units(table: &mut Table, cells: &Cells) -> Vec<Finding> {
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
                (None, _) => bare.push((at, as_epoch)),
            }
        }
        findings.extend(infer_group(table, cells, group, &bare));
    }
    if let Some(seconds) = seconds_per_token(table, cells, &|_| true).filter(|it| !POSSIBLE.contains(it)) {
        findings.push(finding::implausible_times(seconds * 1e3));
    }
    findings
}

/// The index of a column with no unit, and the unit in which its values would be epoch times.
type BareColumn = (usize, Option<Unit>);

/// Gives one unit to the bare columns of a group. Where it cannot, their first cell is refused when it is read.
fn infer_group(table: &mut Table, cells: &Cells, group: &[&str], bare: &[BareColumn]) -> Option<Finding> {
    let set = |table: &mut Table, unit| bare.iter().for_each(|&(at, _)| table.header.columns[at].unit = unit);
    let fields: Vec<_> = bare.iter().map(|&(at, _)| table.header.columns[at].field).collect();
    let is_bare = |field: &str| fields.contains(&field);
    let mut believable = Vec::new();
    // One bare column beside others with units cannot be judged: a wrong unit there only shifts it.
    if table.header.columns.iter().all(|column| !group.contains(&column.field) || is_bare(column.field)) {
        for (unit, _) in Unit::INFERABLE {
            set(table, Some(unit));
            if seconds_per_token(table, cells, &is_bare).is_some_and(|it| BELIEVABLE.contains(&it)) {
                believable.push(unit);
            }
        }
    }
    set(table, None);
    let is_epoch = |&(_, epoch): &BareColumn| {
        epoch.is_some_and(|unit| believable.is_empty() || believable.contains(&unit))
    };
    if bare.iter().all(is_epoch) {
        bare.iter().for_each(|&(at, epoch)| table.header.columns[at].unit = epoch);
        return None;
    }
    let [unit] = believable[..] else { return None };
    set(table, Some(unit));
    let names = list(bare.iter().map(|&(at, _)| table.header.name(table.header.columns[at])));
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
        let span = since_submit(to)? - from.map_or(Some(ledger::Nanos::ZERO), since_submit)?;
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
    Unit::INFERABLE.into_iter().find(|(usual, _)| *usual == unit).map_or("", |(_, name)| name)
}
