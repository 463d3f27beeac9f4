//! The answer for a sweep that has only someone's totals at each load, such as a vendor's table.

use audit::{Stage, Sweep};
use ledger::{Metric, Stat};
use words::{Text, decimal, label, list, sentences, study as say};

use super::{levels, study_answer, sweep::terms};
use crate::answer::{Answer, Step};

pub(super) fn answer(sweep: &Sweep) -> Answer {
    let (at, check) = (|stage: &Stage| sweep.common.unit.at(stage.load), terms(&sweep.screen));
    let fastest = sweep.stage(sweep.fastest_passing);
    let throughput = |stage: &Stage| stage.figures.output_tokens_per_s.value.map(decimal);
    let is_checked = sweep.stages.iter().any(|stage| stage.passes_screen.is_some());
    let headline = match fastest.map(|stage| (at(stage), throughput(stage))) {
        Some((load, Some(throughput))) => say::stated_fastest(load, check, throughput),
        Some((load, None)) => say::stated_heaviest(load, check),
        None if is_checked => say::none_passes(check),
        None => say::stated_lacks_check(),
    };
    let above = |stage: &&Stage| Some(stage.load) > sweep.fastest_passing;
    let failing = sweep.stages.iter().filter(above).find(|stage| stage.passes_screen == Some(false));
    let failing = failing.map(|stage| {
        let cause = super::sweep::over_threshold(sweep, stage).unwrap_or_else(say::too_many_failed);
        let stated = throughput(stage).map(|throughput| say::stated_at(at(stage), throughput));
        sentences([stated.unwrap_or_else(|| say::stated_fails(at(stage))), cause])
    });
    let goodput = sentences([Some(say::stated_has_no_goodput()), unchecked(sweep)]);
    let lines = vec![(say::too_much(), failing), (label::goodput(), Some(goodput))];
    let next = Step::advice(fastest.map_or_else(say::ask_for_logs, |stage| say::ask_for_log_at(at(stage))));
    let figures = sweep.stages.first().map(|stage| &stage.figures);
    study_answer(&sweep.common, sweep.verdict().map(Into::into), (headline, figures), lines, Some(next))
}

/// A sentence on the latencies of the SLO that the totals lack.
pub(super) fn unchecked(sweep: &Sweep) -> Option<Text> {
    let slo = &sweep.common.slo.limits;
    let is_stated = |metric| {
        sweep.screen.0.iter().any(|it| {
            it.0 == metric && sweep.stages.iter().any(|stage| stage.latency(metric, it.1).is_some())
        })
    };
    let unstated = Metric::ALL.into_iter().filter(|&metric| slo.bears_on(metric) && !is_stated(metric));
    let unstated: Text = list(unstated.map(|metric| {
        let asked = sweep.screen.0.iter().find(|it| it.0 == metric);
        levels::latency_name(metric, asked.map_or(Stat::P95.into(), |it| it.1))
    }));
    unstated.non_empty().map(say::stated_lacks)
}
