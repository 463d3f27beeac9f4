//! The latency tables of one run or log.

use std::collections::BTreeSet;

use audit::{ChosenViews, Evidence, LatencyViews, RunReport};
use ledger::{Metric, Stat, Statistic};
use words::{Text, decimal, label, list, run as say};

use crate::document::{Block, plain};
use crate::figures::or_dash;

/// One latency of a report.
struct Row {
    name: Text,
    views: LatencyViews,
    /// The statistics that `--percentiles` asks for.
    chosen: Option<ChosenViews>,
    /// The threshold in milliseconds, if every request has the same.
    threshold: Option<f64>,
    /// It is in the short report.
    is_main: bool,
}

/// The requests that a table is of.
#[derive(Clone, Copy, PartialEq)]
enum Of {
    Completed,
    All,
}

impl Row {
    /// The mean, the usual or the chosen percentiles, and the maximum.
    fn columns(&self) -> BTreeSet<Statistic> {
        match &self.chosen {
            Some(chosen) => {
                chosen.completed.keys().copied().chain([Statistic::Mean, Statistic::MAX]).collect()
            }
            None => Stat::ALL.map(Statistic::from).into(),
        }
    }

    fn value(&self, of: Of, statistic: Statistic) -> Option<f64> {
        if let Some(usual) = Stat::ALL.into_iter().find(|&usual| statistic == usual.into()) {
            return if of == Of::All {
                self.views.entered.get(usual)
            } else {
                self.views.completed.get(usual)
            };
        }
        let ChosenViews { completed, entered } = self.chosen.as_ref()?;
        let view = if of == Of::All { entered } else { completed };
        *view.get(&statistic)?
    }
}

/// TTFT, TPOT, ITL, end to end, and any other latency that the SLO names.
pub(crate) fn main(report: &RunReport) -> Vec<Block> {
    let rows = rows(report);
    let note = if report.latency_ms.evidence == Evidence::Reported {
        Some(label::latency_reported())
    } else {
        leaves_some_out(&rows).then(label::latency_completed)
    };
    let mut blocks = table(label::latency_all(), rows.iter().filter(|row| row.is_main), Of::Completed);
    blocks.extend(note.filter(|_| !blocks.is_empty()).map(Block::Note));
    blocks
}

/// The other latencies, and then all of them again with the failed requests counted.
pub(crate) fn others(report: &RunReport) -> Vec<Vec<Block>> {
    let rows = rows(report);
    let mut sections =
        vec![table(say::other_latencies(), rows.iter().filter(|it| !it.is_main), Of::Completed)];
    if report.latency_ms.evidence != Evidence::Reported && leaves_some_out(&rows) {
        let mut all = table(label::latency_entered(), rows.iter(), Of::All);
        all.push(Block::Note(label::dash_means()));
        sections.push(all);
    }
    sections
}

/// The name of each statistic that the tables show, and its value for one latency of the completed requests.
pub(crate) fn statistics(report: &RunReport, metric: Metric) -> Vec<(Text, Option<f64>)> {
    let chosen = report.percentiles_ms.get(metric.key()).cloned();
    let row = Row {
        name: Text::default(),
        views: report.latency_ms.of(metric),
        chosen,
        threshold: None,
        is_main: true,
    };
    row.columns().into_iter().map(|it| (statistic_name(it), row.value(Of::Completed, it))).collect()
}

fn statistic_name(statistic: Statistic) -> Text {
    match statistic {
        Statistic::Mean => label::mean(),
        Statistic::MAX => label::max(),
        _ => plain(statistic.to_string()),
    }
}

fn leaves_some_out(rows: &[Row]) -> bool {
    rows.iter().any(|row| row.views.completed != row.views.entered)
}

/// The latencies that are known, and that are not the same as TTFT.
fn rows(report: &RunReport) -> Vec<Row> {
    let all = &report.latency_ms;
    let chosen = |key: &str| report.percentiles_ms.get(key).cloned();
    let of = |metric: Metric, is_main: bool| Row {
        name: label::metric(metric.key()),
        views: all.of(metric),
        chosen: chosen(metric.key()),
        threshold: report.slo.shared_limit(metric).map(|limit| limit.millis()),
        is_main: is_main || report.slo.all().any(|(_, slo)| slo.bears_on(metric)),
    };
    let other =
        |name, key, views, is_main| Row { name, views, chosen: chosen(key), threshold: None, is_main };
    // Without reasoning the answer begins with the first token, and in most logs a request is sent as scheduled.
    let if_distinct =
        |row: Row| Some(row).filter(|row| row.is_main || row.views.completed != all.ttft.completed);
    let rows = [
        Some(of(Metric::Ttft, true)),
        if_distinct(other(label::ttft_from_send(), "ttft_from_send", all.ttft_from_send, false)),
        if_distinct(of(Metric::Answer, false)),
        Some(of(Metric::Tpot, true)),
        Some(other(label::itl(), "itl", all.itl, true)),
        Some(of(Metric::Stall, false)),
        Some(of(Metric::E2e, true)),
        all.upload.map(|views| other(words::unit::upload_row(), "upload", views, true)),
    ];
    let is_known = |row: &Row| Stat::ALL.into_iter().any(|stat| row.views.completed.get(stat).is_some());
    rows.into_iter().flatten().filter(is_known).collect()
}

fn table<'a>(title: Text, rows: impl Iterator<Item = &'a Row> + Clone, of: Of) -> Vec<Block> {
    let has_thresholds = rows.clone().any(|row| row.threshold.is_some());
    let columns = rows.clone().next().map(Row::columns).unwrap_or_default();
    let names = columns.iter().copied().map(statistic_name);
    let header = [title].into_iter().chain(names).chain(has_thresholds.then(say::threshold_column));
    let cells = rows.clone().map(|row @ Row { name, views, threshold, .. }| {
        let name = words::sentences([name.clone(), plain((views.upper_bounds > 0).then_some("*"))]);
        let values = columns.iter().map(|&statistic| or_dash(row.value(of, statistic), decimal));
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
