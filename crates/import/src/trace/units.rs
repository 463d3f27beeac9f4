//! The units of a trace's bare numbers. A publisher's headings suggest one, and the rows must bear it out.

use workload::TraceRow;

use crate::number::Unit;
use crate::requests::epoch_unit;
use crate::table::{Cells, Column, Table, simplified};

/// Rates that no recording of one service reaches: requests and tokens a second.
const MOST_REQUESTS: f64 = 2000.0;
const MOST_TOKENS: f64 = 5e6;

fn bare_values(table: &Table, cells: &Cells, column: Column) -> Vec<f64> {
    let mut values: Vec<_> = table.sample.iter().filter_map(|row| cells.bare_time(row, column)).collect();
    values.sort_by(f64::total_cmp);
    values
}

/// The column of arrivals with its unit, and whether only the headings gave that.
pub(super) fn of_arrivals(table: &Table, cells: &Cells, time: Column) -> (Column, bool) {
    let values = bare_values(table, cells, time);
    let (None, Some(&median)) = (time.unit, values.get(values.len() / 2)) else { return (time, false) };
    match epoch_unit(median) {
        Some(unit) => (Column { unit: Some(unit), ..time }, false),
        None => (Column { unit: published(table), ..time }, true),
    }
}

/// The unit of Bailian's, Mooncake's, TraceLab's, BurstGPT's or Vidur's traces, which leave it out of the header.
fn published(table: &Table) -> Option<Unit> {
    let name = |field| table.header.get(field).map(|column| simplified(table.header.name(column)));
    let has = |heading: &str| table.header.names.iter().any(|name| simplified(name) == heading);
    match (&*name("time")?, &*name("input_tokens")?) {
        ("timestamp", "inputlength") if has("parentchatid") => Some(Unit::SECOND),
        ("timestamp", "inputlength") => Some(Unit::MILLISECOND),
        ("arrivaltime", "inputlen") if has("toolwaitafterms") => Some(Unit::MILLISECOND),
        ("timestamp", "requesttokens") | ("arrivedat", "numprefilltokens") => Some(Unit::SECOND),
        _ => None,
    }
}

/// Why times that were read in their publisher's unit may well be in another. `has_usual_blocks` is false where the
/// size of the blocks has already shown that the file is not Mooncake's.
pub(super) fn doubt(rows: &[TraceRow], unit: Unit, has_usual_blocks: bool) -> Option<String> {
    let times = || rows.iter().map(|row| row.at);
    let length = times().max()? - times().min()?;
    if length.0 == 0 {
        return None;
    }
    let (seconds, count) = (length.secs(), rows.len() as f64);
    let mean_gap = length.0 as f64 / unit.0 as f64 / (count - 1.0);
    if unit == Unit::SECOND {
        let is_sparse = count > 2.0 && mean_gap > 900.0;
        return is_sparse
            .then(|| format!("in seconds, its requests would be {:.0} minutes apart", mean_gap / 60.0));
    }
    let tokens: f64 = rows.iter().flat_map(|row| [row.input, row.output]).flatten().map(f64::from).sum();
    let is_flood = count >= 20.0 && (count / seconds > MOST_REQUESTS || tokens / seconds > MOST_TOKENS);
    let has_fractions = times().any(|at| at.0 % unit.0 != 0);
    let is_brief = seconds < if has_fractions || !has_usual_blocks { 10.0 } else { 0.1 };
    // Neither its times nor its blocks are like Mooncake's, so only the headings speak for milliseconds.
    let is_foreign = has_fractions && (!has_usual_blocks || rows.iter().all(|row| row.blocks.is_empty()));
    ((is_flood || is_brief || is_foreign) && mean_gap <= 60.0).then(|| {
        format!("in milliseconds, all {} would come within {seconds} s", words::requests(rows.len() as u64))
    })
}

/// The column of delays with its unit. A bare `delay` is in milliseconds, as GenAI-Perf and AIPerf define it, unless
/// its values are small fractions, as seconds would be.
pub(super) fn of_delays(table: &Table, cells: &Cells, delay: Column) -> Column {
    let values = bare_values(table, cells, delay);
    let may_be_seconds = values.iter().all(|&it| it < 100.0) && values.iter().any(|it| it.fract() != 0.0);
    let is_usual = simplified(table.header.name(delay)) == "delay" && !may_be_seconds;
    Column { unit: delay.unit.or(is_usual.then_some(Unit::MILLISECOND)), ..delay }
}
