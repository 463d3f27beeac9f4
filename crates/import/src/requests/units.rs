//! The units of times. A header's word is checked against the values, and a bare number gets a unit only
//! where no other is believable.

use std::ops::RangeInclusive;

use words::{Finding, finding, list};

use crate::Result;
use crate::number::Unit;
use crate::table::{Cells, Column, Table};

const INSTANTS: [&str; 6] = ["due", "submitted", "first_token", "first_answer", "last_token", "completed"];
const DURATIONS: [&str; 2] = ["ttft", "latency"];
/// Seconds for each token. Units are a thousand times apart, so at most one fits, but for the very ends.
const BELIEVABLE: RangeInclusive<f64> = 0.0005..=2.0;
const POSSIBLE: RangeInclusive<f64> = 0.0001..=5.0;

/// The unit in which a number is a date of this century.
pub(crate) fn epoch_unit(value: f64) -> Option<Unit> {
    Unit::USUAL
        .into_iter()
        .map(|(unit, _)| unit)
        .find(|unit| (1e18..4.2e18).contains(&(value * unit.0 as f64)))
}

pub(super) fn settle(table: &mut Table, cells: &Cells) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for group in [&INSTANTS[..], &DURATIONS] {
        let mut bare = Vec::new();
        for at in 0..table.header.columns.len() {
            let column = table.header.columns[at];
            let values = table.sample.iter().filter_map(|row| cells.bare_time(row, column));
            let Some(typical) =
                median(values.filter(|&value| value > 0.0)).filter(|_| group.contains(&column.field))
            else {
                continue;
            };
            let as_epoch = epoch_unit(typical).filter(|_| group.len() == INSTANTS.len());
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
        findings.extend(infer(table, cells, group, &bare));
    }
    let per_token =
        seconds_per_token(table, cells, &["first_token", "ttft"], &["last_token", "completed", "latency"]);
    findings.extend(
        per_token
            .filter(|seconds| !POSSIBLE.contains(seconds))
            .map(|seconds| finding::implausible_times(seconds * 1e3)),
    );
    Ok(findings)
}

/// Gives the bare columns of one group a unit. Where it cannot, their first cell is refused when it is read.
fn infer(
    table: &mut Table,
    cells: &Cells,
    group: &[&'static str],
    bare: &[(usize, Option<Unit>)],
) -> Option<Finding> {
    let set = |table: &mut Table, unit| bare.iter().for_each(|&(at, _)| table.header.columns[at].unit = unit);
    let fields: Vec<_> = bare.iter().map(|&(at, _)| table.header.columns[at].field).collect();
    let only_bare = |names: &[&'static str]| {
        names.iter().copied().filter(|name| fields.contains(name)).collect::<Vec<_>>()
    };
    // One bare column beside others with units cannot be judged: a wrong unit there only shifts it.
    let is_whole_group = table
        .header
        .columns
        .iter()
        .all(|column| !group.contains(&column.field) || fields.contains(&column.field));
    let (from, to) =
        (only_bare(&["first_token", "ttft"]), only_bare(&["last_token", "completed", "latency"]));
    let mut believable = Vec::new();
    for (unit, _) in Unit::USUAL.into_iter().filter(|_| is_whole_group && !to.is_empty()) {
        set(table, Some(unit));
        believable.extend(
            seconds_per_token(table, cells, &from, &to).filter(|it| BELIEVABLE.contains(it)).and(Some(unit)),
        );
    }
    set(table, None);
    let is_epoch = |&(_, epoch): &(usize, Option<Unit>)| {
        epoch.is_some_and(|unit| believable.is_empty() || believable.contains(&unit))
    };
    if bare.iter().all(is_epoch) {
        bare.iter().for_each(|&(at, epoch)| table.header.columns[at].unit = epoch);
        return None;
    }
    let [unit] = believable[..] else { return None };
    set(table, Some(unit));
    Some(finding::inferred_units(
        list(bare.iter().map(|&(at, _)| table.header.name(table.header.columns[at]))),
        name(unit),
    ))
}

/// From the first of the `from` fields that the table has, else from the submit, to the first of the `to` fields.
fn seconds_per_token(table: &Table, cells: &Cells, from: &[&str], to: &[&str]) -> Option<f64> {
    let first_of = |fields: &[&str]| fields.iter().find_map(|field| table.header.get(field));
    let (from, to, output) = (first_of(from), first_of(to)?, table.header.get("output_tokens")?);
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
    Unit::USUAL.into_iter().find(|(usual, _)| *usual == unit).map_or("", |(_, name)| name)
}
