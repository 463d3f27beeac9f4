//! A row for each class of a mix, each turn of the conversations, or each replica.

use audit::{Group, GroupKey};
use words::{Text, decimal, label, percent};

use crate::document::{Block, plain};
use crate::figures::{count, figure, or_dash};

pub(super) fn table(title: Text, groups: &[Group]) -> Vec<Block> {
    let has_cache = groups.iter().any(|group| group.lengths.cached_share.is_some());
    let header = [
        title,
        label::tasks_column(),
        label::attainment_column(),
        label::goodput_column(),
        label::mean_input(),
        label::mean_output(),
        label::percentile_ms("TTFT", "p95"),
        label::percentile_ms("TPOT", "p95"),
    ];
    let rows = groups.iter().map(|Group { key, tasks, figures, lengths, latency_ms, .. }| {
        let cells = [
            match key {
                GroupKey::Class(name) | GroupKey::Replica(name) => plain(name),
                GroupKey::Turn(turn) => plain(turn),
            },
            count(tasks.entered),
            figure(figures.attainment, percent),
            figure(figures.goodput_tokens_per_s, decimal),
            or_dash(lengths.input.mean, decimal),
            or_dash(lengths.output.mean, decimal),
            or_dash(latency_ms.ttft.entered.p95, decimal),
            or_dash(latency_ms.tpot.entered.p95, decimal),
        ];
        cells.into_iter().chain(has_cache.then(|| or_dash(lengths.cached_share, percent))).collect()
    });
    Block::table(header.into_iter().chain(has_cache.then(label::cached_column)), rows)
}
