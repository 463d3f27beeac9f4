//! A run in progress: its figures as a panel for a terminal and as one line for a log, and its result as a table's row.

mod panel;
mod row;

use audit::{Figure, LatestError, Percentiles, SoFar};
use ledger::{Axis, FaultKind};
use words::{Text, clauses, decimal, live as say, percent, requests, whole};

use self::panel::Line;
pub use self::panel::Panel;
use self::row::Column;
pub use self::row::TableRow;
use crate::figures::{figure, or_dash};

/// A request's age is shown from this many seconds, when it may be stuck. Attainment does not count it until it ends.
const OLD: f64 = 5.0;

/// What became of one run of a sweep or a search, besides its figures.
#[derive(Default)]
pub struct Remark {
    /// Whether a search's trial passes. A sweep has none.
    pub verdict: Option<Text>,
    /// Why it fails, or what else its figures do not show.
    pub note: Text,
}

impl Panel {
    /// The window's figures are left out until it has some.
    pub fn with_figures(mut self, so_far: &SoFar) -> Self {
        let attainment = match so_far.attainment.value {
            Some(_) => say::met_slo(figure(so_far.attainment, percent), requests(so_far.ended)),
            None => dash(),
        };
        if has_figures(so_far) {
            self.below.extend([
                Line::new(say::output(), rates(so_far)),
                Line::new(say::attainment(), [attainment]),
                Line::new(say::latency(), latencies(so_far)),
            ]);
        }
        self.below.push(Line::new(say::requests(), counts(so_far)));
        self.below.extend(gauges(so_far).map(|gauges| Line::new(say::server(), gauges)));
        self.below.extend(so_far.latest_error.iter().map(|it| Line::alarm(say::last_error(), error(it))));
        self
    }
}

/// The figures in one line. Those of the window are left out until it has some.
pub fn live_line(so_far: &SoFar) -> Text {
    let gauges = gauges(so_far).map(say::parts);
    let error = so_far.latest_error.as_ref().map(error);
    clauses([Some(say::parts(counts(so_far))), Some(measured(so_far)), gauges, error])
}

/// A finished run of a sweep or a search in one line, with what became of it.
pub fn result_line(so_far: &SoFar, remark: &Remark) -> Text {
    let [offered, achieved] =
        [so_far.offered_per_s, so_far.achieved_per_s].map(|rate| or_dash(rate, decimal));
    let rates = say::parts([say::offered_is(offered), say::achieved_is(achieved)]);
    clauses([
        rates,
        measured(so_far),
        remark.verdict.clone().unwrap_or_default(),
        note_with_error(so_far, remark),
    ])
}

/// The same as a row of a table.
pub fn result_row(axis: Axis, load: Text, so_far: &SoFar, remark: &Remark) -> TableRow {
    let unit = |unit: &str| Text::plain(unit);
    let per_second =
        |name, rate, rank| Column::new(name, say::requests_per_second(), or_dash(rate, decimal), rank);
    let work = |name, rate, rank| {
        Column::new(name, so_far.units.headline().short_rate(), known(rate, decimal), rank)
    };
    let p99 = |name: &str, it: Percentiles, rank| {
        Column::new(unit(name), unit("ms"), or_dash(it.p99, three_figures), rank)
    };
    let first = match axis {
        Axis::Concurrency => Column::new(say::concurrency_column(), unit(""), load, 0),
        Axis::Rate => Column::new(say::rate_column(), say::requests_per_second(), load, 0),
        Axis::InputTokens => Column::new(say::input_column(), unit(""), load, 0),
    };
    let mut columns = vec![first];
    // A closed loop offers whatever the server achieves.
    columns.extend(
        (axis != Axis::Concurrency).then(|| per_second(say::offered_column(), so_far.offered_per_s, 2)),
    );
    columns.extend([
        per_second(say::achieved_column(), so_far.achieved_per_s, 1),
        work(say::throughput_column(), so_far.throughput, 4),
        work(say::goodput_column(), so_far.goodput, 0),
        Column::new(say::attainment(), unit(""), known(so_far.attainment, percent), 0),
    ]);
    columns
        .extend(timed(so_far).zip([3, 5, 6]).map(|((name, it), rank)| p99(&format!("{name} p99"), it, rank)));
    let verdict = |verdict| Column::new(say::result(), unit(""), verdict, 0).fitting(&say::passes_so_far());
    columns.extend(remark.verdict.clone().map(verdict));
    TableRow { columns, remark: note_with_error(so_far, remark) }
}

fn note_with_error(so_far: &SoFar, remark: &Remark) -> Text {
    clauses([Some(remark.note.clone()), so_far.latest_error.as_ref().map(error)])
}

fn has_figures(so_far: &SoFar) -> bool {
    so_far.throughput.value.is_some() || so_far.ended > 0
}

fn measured(so_far: &SoFar) -> Text {
    if !has_figures(so_far) {
        return Text::default();
    }
    let attainment = say::attainment_is(known(so_far.attainment, percent));
    clauses([say::parts(rates(so_far).into_iter().chain([attainment]))].into_iter().chain(latencies(so_far)))
}

fn rates(so_far: &SoFar) -> [Text; 2] {
    let unit = so_far.units.headline().short_rate();
    [
        say::throughput_is(known(so_far.throughput, decimal), &unit),
        say::goodput_is(known(so_far.goodput, decimal), unit),
    ]
}

/// The latencies that its requests have, by name.
fn timed(so_far: &SoFar) -> impl Iterator<Item = (&'static str, Percentiles)> {
    let of_tokens = so_far.units.generates().then_some([("TTFT", so_far.ttft_ms), ("TPOT", so_far.tpot_ms)]);
    of_tokens.into_iter().flatten().chain(so_far.e2e_ms.map(|it| ("E2E", it)))
}

fn latencies(so_far: &SoFar) -> Vec<Text> {
    let time = |millis: f64| match millis {
        ..999.5 => format!("{} ms", three_figures(millis)),
        _ => format!("{} s", three_figures(millis / 1e3)),
    };
    timed(so_far)
        .map(|(name, Percentiles { p50, p99 })| say::latency_is(name, or_dash(p50, time), or_dash(p99, time)))
        .collect()
}

fn counts(so_far: &SoFar) -> [Text; 3] {
    let in_flight = match so_far.oldest_s {
        Some(age @ OLD..) => say::in_flight_for(so_far.in_flight, say::clock(age)),
        _ => say::in_flight(so_far.in_flight),
    };
    [in_flight, say::completed(so_far.completed), say::failed(so_far.failed)]
}

fn gauges(so_far: &SoFar) -> Option<[Text; 2]> {
    let server = so_far.server?;
    let waiting = or_dash(server.waiting, |count| whole(count.round() as u64));
    Some([say::queue_is(waiting), say::kv_is(or_dash(server.kv_used, percent))])
}

fn error(LatestError { kind, http_status, message, count }: &LatestError) -> Text {
    let what = match (kind, http_status) {
        (_, Some(status)) => say::http_error(status.to_string(), message),
        (FaultKind::Timeout, _) => say::timed_out(),
        _ => Text::plain(message),
    };
    say::error_is(count, what)
}

fn three_figures(value: f64) -> String {
    if value < 99.95 { decimal(value) } else { whole(value.round() as u64) }
}

fn known(value: Figure, format: fn(f64) -> String) -> Text {
    if value.value.is_some() { figure(value, format) } else { dash() }
}

fn dash() -> Text {
    Text::plain("-")
}
