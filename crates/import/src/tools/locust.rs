//! Locust's `…_stats.csv`: a row for each kind of request, and one for each metric that the test's script adds.
//!
//! `Aggregated` counts every value of every metric as a request, so it is not read. A request's own response time
//! ends at the headers of a stream, so latencies come only from the metrics.

use ledger::{Metric, Quantity};
use serde_json::{Map, Value};
use words::phrase;

use super::summary::{Layout, MILLIS};
use super::{Draft, pick};
use crate::{Imported, Input, Reader, Result};

const HEADER: &str = "Type,Name,Request Count,Failure Count,";
/// Each statistic that is read, and its column.
const COLUMNS: [(&str, &str); 9] = [
    ("count", "Request Count"),
    ("failures", "Failure Count"),
    ("rate", "Requests/s"),
    ("mean", "Average Response Time"),
    ("p50", "Median Response Time"),
    ("p90", "90%"),
    ("p95", "95%"),
    ("p99", "99%"),
    ("max", "Max Response Time"),
];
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
    head.lines().next().is_some_and(|line| line.replace('"', "").starts_with(HEADER))
}

pub(crate) fn read(_: &mut Reader, file: &Input) -> Result<Imported> {
    let text = file.whole_text()?;
    let refuse = |cause: csv::Error| file.error(format!("{cause}. Give the file as Locust wrote it"));
    let mut table = csv::Reader::from_reader(text.as_bytes());
    let header = table.headers().map_err(refuse)?.clone();
    let (mut requests, mut metrics) = (Vec::new(), Map::new());
    for row in table.records() {
        let row = row.map_err(refuse)?;
        let cell = |column| row.get(header.iter().position(|name| name == column)?);
        let number = |column| cell(column)?.parse::<f64>().ok();
        let statistics: Value = COLUMNS.into_iter().map(|(key, column)| (key, number(column))).collect();
        let [kind, name] = ["Type", "Name"].map(|column| cell(column).unwrap_or_default());
        match kind {
            "POST" => requests.push((format!("{kind} {name}"), statistics)),
            _ => drop(metrics.insert(name.into(), statistics)),
        }
    }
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
