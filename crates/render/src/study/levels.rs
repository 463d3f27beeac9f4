//! A sweep's tables, with a row for each load level.

use audit::{Figure, Figures, LoadUnit, RequireVerdict, Stage, StageState, Sweep};
use ledger::{Metric, Nanos, Statistic};
use words::{Text, answer, decimal, label, list, percent, percentile, sentences, study as say};

use super::counts_sessions;
use crate::describe;
use crate::document::{Block, plain};
use crate::figures::{figure, or_dash};

/// The short table has room for this many latencies.
const LATENCY_COLUMNS: usize = 2;

/// A threshold of the percentile check.
type Limit = (Metric, Statistic, Nanos);

/// A column's heading, and what gives its cell.
type Column<'a> = (Text, Box<dyn Fn(&Stage) -> Text + 'a>);

/// Both tables.
pub(crate) fn stages(sweep: &Sweep) -> Vec<Block> {
    summary(sweep).into_iter().chain(detail(sweep)).collect()
}

/// The table of the short report: each load's rates, shares and result.
pub(super) fn summary(sweep: &Sweep) -> Vec<Block> {
    if sweep.stages.iter().all(|stage| stage.state == StageState::NotRun) {
        return Vec::new();
    }
    if sweep.stages.iter().all(|stage| stage.is_self_reported) {
        return vec![stated(sweep), Block::Note(say::stated_units())];
    }
    let is_rate = sweep.common.unit == LoadUnit::RequestRate;
    let (load, achieved) = match is_rate {
        true => (say::set_rate(), say::achieved()),
        false => (sweep.common.unit.heading(), say::request_rate()),
    };
    let mut columns = vec![
        column(achieved, |stage| or_dash(stage.achieved_rate(), decimal)),
        number(label::throughput_column(), decimal, |stage| stage.figures.throughput()),
        number(label::goodput_column(), decimal, |stage| stage.figures.goodput()),
        number(say::met_slo(), percent, |stage| stage.figures.attainment),
    ];
    let unit = sweep.common.work;
    if unit.is_tokens() {
        columns.push(number(say::good_output_column(), percent, |stage| stage.figures.good_output_share));
    }
    if is_rate {
        columns.insert(0, column(say::offered(), |stage| or_dash(stage.offered_rate(), decimal)));
    }
    if counts_sessions(&sweep.common, sweep.require_sessions) {
        columns.push(number(say::sessions_column(), percent, |stage| stage.figures.session_attainment));
    }
    columns.extend(limits(sweep).into_iter().take(LATENCY_COLUMNS).map(latency));
    columns.push(column(say::result(), |stage| result(sweep, stage)));
    let has_dash = sweep.stages.iter().any(|stage| {
        stage.state != StageState::NotRun
            && sweep.screen.0.iter().any(|&(metric, stat, _)| stage.latency(metric, stat).is_none())
    });
    let has_only_warmup =
        |figures: &Figures| figures.attainment.upper() == Some(0.0) && figures.goodput().value > Some(0.0);
    let notes = [
        Some(if unit.is_tokens() { say::units() } else { words::unit::table_units(unit) }),
        is_rate.then(say::offered_means),
        has_dash.then(say::dash_means),
        sweep.stages.iter().any(|stage| has_only_warmup(&stage.figures)).then(if unit.is_tokens() {
            say::warmup_counts
        } else {
            words::unit::warmup_counts
        }),
        Some(repeats(sweep)).filter(|&count| count > 1).map(say::of_repeats),
    ];
    vec![table(sweep, load, &columns), Block::Note(sentences(notes))]
}

/// The table of someone's totals, which has no goodput.
fn stated(sweep: &Sweep) -> Block {
    let mut columns = vec![number(label::throughput_column(), decimal, |stage| stage.figures.throughput())];
    columns.extend(limits(sweep).into_iter().map(latency));
    columns.push(screen_column());
    table(sweep, sweep.common.unit.heading(), &columns)
}

fn screen_column<'a>() -> Column<'a> {
    column(label::screen_column(), |stage| stage.passes_screen.map_or(plain("-"), passes_or_fails))
}

/// The columns that the short table has no room for.
pub(super) fn detail(sweep: &Sweep) -> Vec<Block> {
    if sweep.stages.iter().all(|stage| stage.is_self_reported) {
        return Vec::new();
    }
    let mut columns = vec![column(label::tasks_column(), |stage| plain(stage.requests()))];
    let units = sweep.common.slo.units;
    for unit in units.each().filter(|&unit| unit != sweep.common.work) {
        let heading = label::good_tokens_per_s(unit.short_rate());
        columns.push(column(heading, move |stage| or_dash(stage.figures.goodput_in(unit).value, decimal)));
    }
    if units.generates() {
        columns.push(number(label::user_rate_column(), decimal, |stage| stage.figures.user_tokens_per_s));
    }
    if repeats(sweep) > 1 {
        let range =
            |stage: &Stage| stage.goodput_range.map_or(plain("-"), |[least, most]| label::range(least, most));
        columns.push(column(say::range_column(), range));
    }
    columns.extend(limits(sweep).into_iter().skip(LATENCY_COLUMNS).map(latency));
    columns.push(screen_column());
    columns.push(column(say::notes_column(), |stage| notes(sweep, stage)));
    vec![table(sweep, sweep.common.unit.heading(), &columns)]
}

/// As in "TTFT p95".
pub(crate) fn latency_name(metric: Metric, statistic: Statistic) -> Text {
    let name = describe::metric(metric);
    match statistic {
        Statistic::Mean => percentile::mean_of(name),
        Statistic::MAX => percentile::max_of(name),
        Statistic::Percentile(_) => percentile::percentile_of(name, statistic.key()),
    }
}

fn table(sweep: &Sweep, load: Text, columns: &[Column]) -> Block {
    let row = |stage: &Stage| {
        [plain(stage.load.to_string())]
            .into_iter()
            .chain(columns.iter().map(|(_, cell)| cell(stage)))
            .collect()
    };
    let header = [load].into_iter().chain(columns.iter().map(|(heading, _)| heading.clone()));
    Block::Table { header: header.collect(), rows: sweep.stages.iter().map(row).collect() }
}

fn column<'a>(heading: Text, cell: impl Fn(&Stage) -> Text + 'a) -> Column<'a> {
    (heading, Box::new(cell))
}

fn number<'a>(heading: Text, format: fn(f64) -> String, pick: fn(&Stage) -> Figure) -> Column<'a> {
    column(
        heading,
        move |stage| if pick(stage).value.is_some() { figure(pick(stage), format) } else { plain("-") },
    )
}

fn latency<'a>((metric, stat, _): Limit) -> Column<'a> {
    column(latency_name(metric, stat), move |stage| or_dash(stage.latency(metric, stat), decimal))
}

/// Where the short table has no room for all the thresholds, those that some load exceeds come first.
fn limits(sweep: &Sweep) -> Vec<Limit> {
    let mut limits = sweep.screen.0.clone();
    if limits.len() > LATENCY_COLUMNS {
        limits.sort_by_key(|&(metric, stat, limit)| {
            !sweep.stages.iter().any(|stage| stage.latency(metric, stat) > Some(limit.millis()))
        });
    }
    limits
}

fn repeats(sweep: &Sweep) -> usize {
    sweep.stages.iter().map(|stage| stage.runs.len()).max().unwrap_or(0)
}

/// The verdict on what was required, or else the result of the percentile check.
fn result(sweep: &Sweep, stage: &Stage) -> Text {
    match stage.verdict() {
        _ if stage.state == StageState::NotRun => say::not_run(),
        _ if !sweep.is_judged() => passes_or_fails(stage.passes()),
        Some(RequireVerdict::Pass) => answer::pass(),
        Some(RequireVerdict::Fail) => answer::fail(),
        Some(RequireVerdict::Inconclusive) | None => say::unsure(),
    }
}

fn passes_or_fails(passes: bool) -> Text {
    if passes { say::passes() } else { say::fails() }
}

fn notes(sweep: &Sweep, stage: &Stage) -> Text {
    let marks = [
        (sweep.peak, say::peak_mark()),
        (sweep.knee, say::knee_mark()),
        (sweep.fastest_passing, say::fastest_mark()),
    ];
    let marks = marks.into_iter().filter(|(load, _)| *load == Some(stage.load)).map(|(_, mark)| mark);
    let state = match stage.state {
        StageState::Measured => stage.backlog_grows.then(say::falls_behind),
        StageState::Overloaded => Some(say::overloaded()),
        StageState::NotRun => Some(say::not_run()),
    };
    list(marks.chain(state).chain([list(&stage.ruled_out_by)]))
}
