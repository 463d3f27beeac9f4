//! A row for each class of a mix, each turn of the conversations, or each replica.

use audit::{Group, GroupKey, RunReport};
use ledger::Metric;
use words::{Text, decimal, label, percent};

use crate::describe;
use crate::document::{Block, plain};
use crate::figures::{applies, count, figure, goodput_cell, or_dash};

pub(super) fn table(title: Text, groups: &[Group], report: &RunReport) -> Vec<Block> {
    let (has_cache, units) =
        (groups.iter().any(|group| group.lengths.cached_share.is_some()), report.figures.units);
    let has_input = units.generates() || groups.iter().any(|group| group.lengths.input.mean.is_some());
    let is_shown =
        |&metric: &Metric| applies(metric, units) && (metric != Metric::E2e || !report.unit.is_tokens());
    let metrics = || [Metric::Ttft, Metric::Tpot, Metric::E2e].into_iter().filter(is_shown);
    let header = [title, label::tasks_column(), label::attainment_column(), label::goodput_column()]
        .into_iter()
        .chain(has_input.then(label::mean_input))
        .chain(units.generates().then(label::mean_output))
        .chain(metrics().map(|metric| label::percentile_ms(describe::metric(metric), "p95")))
        .chain(has_cache.then(label::cached_column));
    let rows = groups.iter().map(|Group { key, tasks, figures, lengths, latency_ms, .. }| {
        let name = match key {
            GroupKey::Class(name) | GroupKey::Replica(name) => plain(name),
            GroupKey::Turn(turn) => plain(turn),
        };
        [name, count(tasks.entered), figure(figures.attainment, percent), goodput_cell(figures, report.unit)]
            .into_iter()
            .chain(has_input.then(|| or_dash(lengths.input.mean, decimal)))
            .chain(units.generates().then(|| or_dash(lengths.output.mean, decimal)))
            .chain(metrics().map(|metric| or_dash(latency_ms.of(metric).entered.p95, decimal)))
            .chain(has_cache.then(|| or_dash(lengths.cached_share, percent)))
            .collect()
    });
    Block::table(header, rows)
}
