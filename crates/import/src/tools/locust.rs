//! Locust's `…_stats.csv`: a row for each kind of request, and one for each metric that the test's script adds.
//!
//! `Aggregated` counts every value of every metric as a request, so it is not read. A request's own response time
//! ends at the headers of a stream, so latencies come only from the metrics.

use ledger::{Metric, Quantity};
use serde_json::{Map, Value};
use words::phrase;

use super::summary::{Layout, MILLIS};
use super::{Draft, pick};
use crate::table::{Field, Schema, Table, simplified};
use crate::{Imported, Input, Reader, Result};

/// A unit at the end of a heading is kept only for a time, so the rate is read as one.
const SCHEMA: Schema = Schema {
    fields: &[
        Field::text("type", "type"),
        Field::text("name", "name"),
        Field::number("count", "requestcount"),
        Field::number("failures", "failurecount"),
        Field::time("rate", "requests"),
        Field::number("mean", "averageresponsetime"),
        Field::number("p50", "medianresponsetime"),
        Field::number("p90", "90"),
        Field::number("p95", "95"),
        Field::number("p99", "99"),
        Field::number("max", "maxresponsetime"),
    ],
    fewest: 4,
    advice: "Give Locust's summary as it was written",
};
/// The metrics of Fireworks' `load_test.py`, under their rows' names.
const METRICS: Layout = Layout {
    figures: &[],
    means: &[
        (Quantity::InputTokens, "prompt_tokens/mean"),
        (Quantity::OutputTokens, "num_tokens/mean"),
        (Quantity::OutputTokens, "completion_tokens/mean"),
    ],
    latencies: &[(Metric::Ttft, "time_to_first_token/*", MILLIS), (Metric::E2e, "total_latency/*", MILLIS)],
    mean: "mean",
};

pub(crate) fn is_stats(head: &str) -> bool {
    // Its history has the same names after `Total`.
    let is_header = |line: String| {
        ["requestcount", "failurecount", "averageresponsetime"].iter().all(|name| line.contains(name))
            && !line.contains("totalrequestcount")
    };
    head.lines().take(10).map(simplified).any(is_header)
}

pub(crate) fn read(reader: &mut Reader, file: &Input) -> Result<Imported> {
    let whole = file.without_part();
    let mut table = Table::open(&whole, &SCHEMA, &[])?;
    let cells = table.cells(&reader.options)?;
    let header = table.header.clone();
    let (mut requests, mut metrics) = (Vec::new(), Map::new());
    table.each_row(|row| {
        let statistics: Value =
            header.columns.iter().map(|&it| (it.field, cells.bare_time(row, it))).collect();
        let [kind, name] = ["type", "name"].map(|field| row.text(header.get(field)).unwrap_or_default());
        match kind {
            "POST" => requests.push((format!("{kind} {name}"), statistics)),
            _ => drop(metrics.insert(name.into(), statistics)),
        }
        Ok(())
    })?;
    if requests.is_empty() {
        return Err(file.error(
            "it is Locust's summary, and has no row of POST requests. Ask for the per-request records",
        ));
    }
    let (_, request) = pick(file, &requests, |(name, _)| name.clone())?;
    let [count, failures, rate] = ["count", "failures", "rate"].map(|key| request[key].as_f64());
    let mut draft = Draft::new("Locust", None);
    draft.report(Quantity::Entered, count, None);
    draft.report(Quantity::Failed, failures, None);
    draft.report(Quantity::Completed, count.zip(failures).map(|(all, failed)| all - failed), None);
    draft.report(Quantity::Seconds, count.zip(rate).map(|(all, rate)| all / rate), None);
    // The metrics do not say which kind of request they came from.
    if requests.len() == 1 {
        draft.report_layout(&metrics.into(), &METRICS);
    }
    draft.finish_summary(file, phrase::has_no_records())
}
