//! The report of a sweep of several request lengths: the load that each holds.

use audit::{Grid, GridSweep};
use ledger::Shape;
use words::{Text, answer as heading, clauses, decimal, label, list, percent, sentences, study as say};

use super::{levels, sweep, with_source};
use crate::answer::Answer;
use crate::describe;
use crate::document::{Block, Document, headed, plain};
use crate::figures::or_dash;
use crate::warnings::{Warnings, warnings_where};

/// The answer, a row for each request length, and each length's own sweep.
pub fn grid(grid: &Grid) -> Document {
    let warnings = warnings(grid);
    Document::new([answer(grid).blocks(), table(grid), warnings.top])
        .with_detail(sweeps(grid))
        .with_detail([warnings.rest])
}

/// As in "input 256, output 64".
pub fn shape(Shape { input_tokens, output_tokens, batch }: Shape) -> Text {
    let plain = |size: Option<u32>| size.map(|size| size.to_string());
    list([
        plain(input_tokens).map(say::input_of),
        plain(output_tokens).map(say::output_of),
        plain(batch).map(say::batch_of),
    ])
}

/// The batch with the most goodput at its load to plan on. Unlike a length, a batch is the client's choice.
fn best_batch(grid: &Grid) -> Option<Text> {
    let is_only_batch = |it: &&GridSweep| {
        matches!(it.shape, Shape { input_tokens: None, output_tokens: None, batch: Some(_) })
    };
    let each = grid.sweeps.iter().filter(is_only_batch).filter_map(|it| {
        let stage = it.sweep.best()?;
        Some((stage.figures.goodput().value?, stage.load, it))
    });
    let (goodput, load, it) = each.rev().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let common = &it.sweep.common;
    let load = say::load_with(common.unit.at(load), shape(it.shape));
    Some(say::most_goodput_at(decimal(goodput), common.work.short_rate(), load))
}

pub(crate) fn answer(grid: &Grid) -> Answer {
    let first = &grid.sweeps[0].sweep;
    let target = if first.is_judged() { sweep::target(first) } else { sweep::terms(&first.screen) };
    let holding = || grid.sweeps.iter().filter_map(|it| Some((it, it.sweep.best()?.load)));
    let (most, least) = (
        holding().rev().max_by(|a, b| a.1.total_cmp(&b.1)),
        holding().rev().min_by(|a, b| a.1.total_cmp(&b.1)),
    );
    let at = |(it, load): (&GridSweep, f64)| say::load_with(first.common.unit.at(load), shape(it.shape));
    let lacking =
        clauses(grid.sweeps.iter().filter(|it| it.sweep.best().is_none()).map(|it| shape(it.shape)));
    let headline = match most.zip(least) {
        Some((most, least)) if most.1 > least.1 => say::holds_from(&target, at(most), at(least)),
        Some(((_, load), _)) if lacking.is_empty() => {
            say::holds_at_every_length(&target, first.common.unit.at(load))
        }
        Some((most, _)) => say::highest_keeps(at(most), &target),
        None => say::none_confirmed(&target),
    };
    let headline = sentences([
        best_batch(grid),
        Some(headline),
        lacking.non_empty().filter(|_| most.is_some()).map(say::none_holds_with),
        clauses(grid.not_run.iter().copied().map(shape)).non_empty().map(say::stopped_before),
    ]);
    // The length that holds the least is the one to work on.
    let weakest = grid
        .sweeps
        .iter()
        .find(|it| it.sweep.best().is_none())
        .or(least.map(|it| it.0))
        .unwrap_or(&grid.sweeps[0]);
    let mut next = sweep::sweep_answer(&weakest.sweep).next;
    next.iter_mut().for_each(|step| step.advice = label::colon(shape(weakest.shape), &step.advice));
    let is_cut_short =
        !grid.not_run.is_empty() || grid.sweeps.iter().any(|it| !it.sweep.unmeasured().is_empty());
    let unknown = first.is_self_reported().then(|| {
        (label::goodput(), sentences([Some(say::stated_has_no_goodput()), super::reported::unchecked(first)]))
    });
    Answer {
        verdict: grid.verdict().map(Into::into),
        headline: with_source(headline, first.stages.iter().map(|stage| stage.figures.throughput())),
        lines: Vec::from_iter(
            unknown.into_iter().chain([(heading::slo(), describe::slo_with_source(&first.common.slo))]),
        ),
        next: if is_cut_short { vec![crate::answer::Step::advice(say::repeat_to_resume())] } else { next },
    }
}

/// Each length at the load to plan on.
pub(crate) fn table(grid: &Grid) -> Vec<Block> {
    let costs = |it: &GridSweep| {
        let cost = it.sweep.common.cost.as_ref();
        let bought = cost.and_then(|cost| cost.bill.as_ref()?.price_per_lot.upper());
        [bought, cost.and_then(|cost| cost.rent_per_lot.value)]
    };
    let unit = grid.sweeps[0].sweep.common.work;
    let is_priced = [0, 1].map(|at| grid.sweeps.iter().any(|it| costs(it)[at].is_some()));
    let row = |it: &GridSweep| {
        let figures = it.sweep.best().map(|stage| stage.figures);
        let cells = [
            shape(it.shape),
            or_dash(it.sweep.best().map(|stage| stage.load), |load| load.to_string()),
            or_dash(it.sweep.first_failing().map(|stage| stage.load), |load| load.to_string()),
            or_dash(figures.and_then(|it| it.throughput().value), decimal),
            or_dash(figures.and_then(|it| it.goodput().value), decimal),
            or_dash(figures.and_then(|it| it.attainment.value), percent),
        ];
        let costs = costs(it).into_iter().zip(is_priced).filter(|it| it.1);
        cells.into_iter().chain(costs.map(|(cost, _)| or_dash(cost, decimal))).collect()
    };
    let header = [
        if grid.sweeps[0].shape.batch.is_some() { say::requests_column() } else { say::lengths_column() },
        grid.sweeps[0].sweep.common.unit.heading(),
        words::ranking::fails_at(),
        label::throughput_column(),
        label::goodput_column(),
        say::met_slo(),
    ];
    let costs = [say::bought_column(), say::rented_column()].into_iter().zip(is_priced).filter(|it| it.1);
    let mut blocks =
        Block::table(header.into_iter().chain(costs.map(|it| it.0)), grid.sweeps.iter().map(row));
    blocks.push(Block::Note(sentences([
        Some(say::each_at_its_best(unit.output_rate())),
        is_priced.contains(&true).then(|| words::ranking::cost_means(unit.lot())),
    ])));
    blocks
}

/// The table of each length's sweep.
pub(crate) fn sweeps(grid: &Grid) -> impl Iterator<Item = Vec<Block>> {
    grid.sweeps.iter().map(|it| headed(plain(shape(it.shape)), levels::summary(&it.sweep)))
}

/// Each warning once, for the first length that has it.
pub(crate) fn warnings(grid: &Grid) -> Warnings {
    let mut all = Vec::<words::Finding>::new();
    for it in &grid.sweeps {
        for finding in &it.sweep.findings {
            let is_shared = grid.sweeps.iter().all(|other| other.sweep.findings.contains(finding));
            let message = if is_shared {
                finding.message.clone()
            } else {
                label::colon(shape(it.shape), &finding.message)
            };
            if all.iter().all(|earlier| earlier.code != finding.code) {
                all.push(words::Finding { code: finding.code, message });
            }
        }
    }
    warnings_where(&all, |it| !super::NO_NEWS.contains(&it.code) && !sweep::ANSWERED.contains(&it.code))
}
