//! The latency tables of one run or log.

use audit::{Distribution, Evidence, LatencyViews, RunReport};
use ledger::{Metric, Stat};
use words::{Text, decimal, label, list, run as say};

use crate::document::{Block, plain};
use crate::figures::or_dash;

/// One latency of a report.
struct Row {
    name: Text,
    views: LatencyViews,
    /// The threshold in milliseconds, if every request has the same.
    threshold: Option<f64>,
    /// It is in the short report.
    is_main: bool,
}

/// TTFT, TPOT, ITL, end to end, and any other latency that the SLO names.
pub(crate) fn main(report: &RunReport) -> Vec<Block> {
    let rows = rows(report);
    let title = if report.latency_ms.evidence == Evidence::Reported {
        label::latency_reported()
    } else if leaves_some_out(&rows) {
        label::latency_completed()
    } else {
        label::latency_all()
    };
    table(title, rows.iter().filter(|row| row.is_main), |views| views.completed)
}

/// The other latencies, and then all of them again with the failed requests counted.
pub(crate) fn others(report: &RunReport) -> Vec<Vec<Block>> {
    let rows = rows(report);
    let mut sections =
        vec![table(say::other_latencies(), rows.iter().filter(|it| !it.is_main), |it| it.completed)];
    if report.latency_ms.evidence != Evidence::Reported && leaves_some_out(&rows) {
        let mut all = table(label::latency_entered(), rows.iter(), |views| views.entered);
        all.push(Block::Note(label::dash_means()));
        sections.push(all);
    }
    sections
}

fn leaves_some_out(rows: &[Row]) -> bool {
    rows.iter().any(|row| row.views.completed != row.views.entered)
}

/// The latencies that are known, and that are not the same as TTFT.
fn rows(report: &RunReport) -> Vec<Row> {
    let all = &report.latency_ms;
    let of = |metric: Metric, is_main: bool| Row {
        name: label::metric(metric.key()),
        views: all.of(metric),
        threshold: report.slo.shared_limit(metric).map(|limit| limit.millis()),
        is_main: is_main || report.slo.all().any(|(_, slo)| slo.limit(metric).is_some()),
    };
    let other = |name, views, is_main| Row { name, views, threshold: None, is_main };
    // Without reasoning the answer begins with the first token, and in most logs a request is sent as scheduled.
    let if_distinct =
        |row: Row| Some(row).filter(|row| row.is_main || row.views.completed != all.ttft.completed);
    let rows = [
        Some(of(Metric::Ttft, true)),
        if_distinct(other(label::ttft_from_send(), all.ttft_from_send, false)),
        if_distinct(of(Metric::Answer, false)),
        Some(of(Metric::Tpot, true)),
        Some(other(label::itl(), all.itl, true)),
        Some(of(Metric::Stall, false)),
        Some(of(Metric::E2e, true)),
    ];
    let is_known = |row: &Row| Stat::ALL.into_iter().any(|stat| row.views.completed.get(stat).is_some());
    rows.into_iter().flatten().filter(is_known).collect()
}

fn table<'a>(
    title: Text,
    rows: impl Iterator<Item = &'a Row> + Clone,
    pick: fn(&LatencyViews) -> Distribution,
) -> Vec<Block> {
    let has_thresholds = rows.clone().any(|row| row.threshold.is_some());
    let header = [title, label::mean()].into_iter().chain(["p50", "p90", "p95", "p99"].map(plain));
    let header = header.chain([label::max()]).chain(has_thresholds.then(say::threshold_column));
    let cells = rows.clone().map(|Row { name, views, threshold, .. }| {
        let name = words::sentences([name.clone(), plain((views.upper_bounds > 0).then_some("*"))]);
        let values = Stat::ALL.map(|stat| or_dash(pick(views).get(stat), decimal));
        let threshold = has_thresholds.then(|| plain(threshold.map(decimal)));
        [name].into_iter().chain(values).chain(threshold).collect()
    });
    let bounded = rows.filter(|row| row.views.upper_bounds > 0);
    let bounded =
        list(bounded.map(|it| label::some_of(&it.name, it.views.upper_bounds, it.views.completed.count)));
    let mut blocks = Block::table(header, cells);
    blocks.extend(bounded.non_empty().map(label::bounds_mean).map(Block::Note));
    blocks
}
