//! The report of `whatif`.

use fleet::{Configuration, WhatIf};
use ledger::Axis;
use words::{Text, answer as heading, clauses, decimal, label, percent, scaling as say, sentences};

use crate::answer::{Answer, Step, Verdict};
use crate::command::Command;
use crate::document::{Block, Document, plain};
use crate::figures::{figure, or_dash};
use crate::warnings::warnings;
use crate::{describe, study};

/// The most configurations that the short report lists.
const SHORT: usize = 10;

/// The report of `whatif`: the best configuration, and a row for each.
pub fn what_if(report: &WhatIf) -> Document {
    let (warnings, (top, rest)) =
        (warnings(&report.findings), report.ranking.split_at(report.ranking.len().min(SHORT)));
    let mut short = table(report, top);
    short.push(Block::Note(sentences([
        Some(say::capacities_are()),
        report.are_gpus_assumed.then(say::one_gpu_each),
    ])));
    short.extend((!rest.is_empty()).then(|| Block::BriefNote(say::more_decisions(rest.len()))));
    Document::new([answer(report).blocks(), short, warnings.top])
        .with_detail([table(report, rest), warnings.rest])
}

fn answer(report: &WhatIf) -> Answer {
    let target = study::target(
        study::stated([report.require, report.require_sessions], &report.slo),
        &report.slo[..1],
    );
    let (best, goodput) =
        (&report.ranking[0], |it: &Configuration| it.capacity.goodput_per_gpu.filter(|&rate| rate > 0.0));
    let runner_up =
        report.ranking.get(1).and_then(|next| Some((next, goodput(best)? / goodput(next)? - 1.0)));
    let headline = match (goodput(best), runner_up) {
        (None, _) => say::no_configuration(target.clone()),
        (Some(rate), Some((next, _))) if report.is_close() => say::too_close(&best.name, &next.name, rate),
        (Some(rate), Some((next, margin))) => say::best_by(&best.name, rate, percent(margin), &next.name),
        (Some(rate), None) => say::best_alone(&best.name, rate),
    };
    let simulate = |load: f64| {
        let command =
            Command::new("simulate").with_flags(&best.flags).without(&["rate", "concurrency", "speed"]);
        match report.axis {
            Axis::Rate => command.flag("rate", load),
            _ => command.without(&["max-in-flight"]).flag("concurrency", load),
        }
    };
    Answer {
        verdict: Some(if report.winner.is_some() { Verdict::Pass } else { Verdict::Fail }),
        headline: words::run::qualified(headline, label::simulated()),
        lines: vec![(heading::slo(), say::slo_is(clauses(report.slo.iter().map(describe::limits)), target))],
        next: vec![match best.capacity.load {
            Some(load) => Step::run(say::see_winner(), simulate(load)),
            None => Step::run(say::see_lightest(), simulate(1.0)),
        }],
    }
}

fn table(report: &WhatIf, configurations: &[Configuration]) -> Vec<Block> {
    let has_range = report.ranking.iter().any(|it| it.goodput_per_gpu_range.is_some());
    let hits = |it: &Configuration| {
        it.capacity.figures.map(|figures| figures.cache_hit_share).filter(|it| it.value.is_some())
    };
    let has_hits = report.ranking.iter().any(|it| hits(it).is_some_and(|share| share.value > Some(0.0)));
    let row = |it: &Configuration| {
        let bound = if it.capacity.is_lower_bound { "≥ " } else { "" };
        let mut cells = vec![
            plain(&it.name),
            plain(it.gpus),
            or_dash(it.capacity.load, |load| format!("{bound}{load}")),
            or_dash(it.capacity.goodput_per_gpu, decimal),
        ];
        let range =
            it.goodput_per_gpu_range.map(|[least, most]| format!("{}–{}", decimal(least), decimal(most)));
        cells.extend(has_range.then(|| plain(range.unwrap_or("-".into()))));
        cells.extend(has_hits.then(|| hits(it).map_or(plain("-"), |share| figure(share, percent))));
        cells
    };
    let load: Text = match (report.axis, report.counts_sessions) {
        (Axis::Rate, false) => say::tasks_per_s(),
        (Axis::Rate, true) => say::sessions_per_s(),
        (_, false) => say::concurrency(),
        (_, true) => say::sessions_at_once(),
    };
    let optional = [has_range.then(say::range_column), has_hits.then(say::hits_column)];
    let header = [say::configuration(), say::gpus(), load, say::goodput_per_gpu()]
        .into_iter()
        .chain(optional.into_iter().flatten());
    Block::table(header, configurations.iter().map(row))
}
