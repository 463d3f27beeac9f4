//! The report of a ranking: which side to choose, or what keeps the leaders from being told apart.

pub(crate) mod next;
mod tables;

use audit::{Holds, Obstacle, RankedBy, RankedSide, Ranking, SideKind, Undecided};
use words::{
    Code, Finding, Severity, Text, answer as heading, clauses, decimal, label, list, percent, ranking as say,
    requests, sentences,
};

pub(crate) use self::tables::{differences, levels, prices, table, table_of};
use crate::answer::{Answer, Verdict};
use crate::describe;
use crate::document::{Block, Document, headed, with_code};
use crate::figures::figure;
use crate::run::causes;
use crate::run::scenario::in_currency;
use crate::study::{self, with_source};
use crate::warnings::{Warnings, warnings_where};

/// The most sides in the short report's table, and the most whose misses it explains.
const SHORT: usize = 12;
const EXPLAINED: usize = 3;

/// The answer, and a row for each side.
pub fn ranking(ranking: &Ranking) -> Document {
    let (warnings, (top, rest)) =
        (warnings(ranking), ranking.ranking.split_at(ranking.ranking.len().min(SHORT)));
    let mut short = table(ranking, top);
    short.extend((!rest.is_empty()).then(|| Block::BriefNote(say::more_sides(rest.len()))));
    Document::new([answer(ranking).blocks(), short, warnings.top]).with_detail([
        table(ranking, rest),
        levels(ranking),
        headed(say::prices(), prices(ranking)),
        headed(say::differ(), differences(ranking)),
        warnings.rest,
    ])
}

/// The ranking's own warnings, and those of each side that bear on its figures.
pub(crate) fn warnings(ranking: &Ranking) -> Warnings {
    let mut all = ranking.findings.clone();
    let is_grave = |code: Code| {
        code != Code::Simulated && (code.severity() == Severity::Fault || !code.effects().is_empty())
    };
    // Nobody plans the replicas of a side that is paid by the token.
    let has = |side: &RankedSide, code: Code| {
        side.level().report.has_finding(code)
            && !(code == Code::ScenarioUnsound && ranking.ranked_by.is_bought(side))
    };
    for side in &ranking.ranking {
        for finding in
            side.level().report.findings.iter().filter(|it| is_grave(it.code) && has(side, it.code))
        {
            if all.iter().all(|earlier| earlier.code != finding.code) {
                let affected = ranking.ranking.iter().filter(|side| has(side, finding.code));
                let message = label::colon(list(affected.map(|side| &side.name)), &finding.message);
                all.push(Finding { code: finding.code, message });
            }
        }
    }
    warnings_where(&all, |finding| ![Code::Overloaded, Code::GrowingBacklog].contains(&finding.code))
}

pub(crate) fn answer(ranking: &Ranking) -> Answer {
    let verdict = match ranking.undecided.as_ref().map(|it| it.obstacle) {
        None => ranking.is_judged().then_some(Verdict::Pass),
        Some(Obstacle::NonePasses) => ranking.is_judged().then_some(Verdict::Fail),
        Some(_) => Some(Verdict::Inconclusive),
    };
    let refusals = ranking.refusals.iter().take(EXPLAINED).map(|it| with_code(&it.message, it.code));
    let reasons = refusals.chain(obstacle(ranking)).chain(misses(ranking));
    let mut lines = Vec::from_iter(
        [heading::why()].into_iter().chain(std::iter::repeat_with(Text::default)).zip(reasons),
    );
    lines.extend(money(ranking).map(|text| (heading::cost(), text)));
    lines.extend(ranking.refusals.is_empty().then(|| (heading::slo(), slo(ranking))));
    // What a bought token costs does not depend on the length of the run.
    let basis = |side: &RankedSide| {
        if ranking.ranked_by.is_bought(side) { side.figures.attainment } else { side.figures.throughput() }
    };
    let rates = ranking.ranking.iter().map(basis);
    Answer { verdict, headline: with_source(headline(ranking), rates), lines, next: next::steps(ranking) }
}

fn headline(ranking: &Ranking) -> Text {
    let Some(leader) = ranking.ranking.first() else { return say::refused() };
    let (name, score) = (&leader.name, score(ranking, leader));
    let Some(Undecided { obstacle, rivals, .. }) = &ranking.undecided else { return win(ranking, leader) };
    match obstacle {
        Obstacle::NonePasses if ranking.is_judged() => say::none_keeps(target(ranking)),
        Obstacle::NonePasses => say::none_is_good(),
        _ if leader.score.value.is_none() => say::cannot_rank(),
        Obstacle::Noise | Obstacle::WideGap | Obstacle::Tie => {
            say::cannot_separate(name, list(rivals.iter().take(SHORT)))
        }
        _ => say::no_winner(name, score),
    }
}

fn win(ranking: &Ranking, leader: &RankedSide) -> Text {
    let (name, score, by) = (&leader.name, score(ranking, leader), ranking.ranked_by);
    let second = ranking.ranking.get(1).zip(ranking.margin.filter(|&margin| margin > 0.0).map(percent));
    let main = match (second, by.is_cost()) {
        (Some((second, margin)), false) => say::has_most(name, score, margin, &second.name),
        (Some((second, margin)), true) => {
            say::costs_least(name, score, margin, &second.name, number(ranking, second))
        }
        (None, _) if leader.score.value.is_none() => say::passes_alone(name),
        (None, false) => say::is_best(name, score),
        (None, true) => say::is_cheapest(name, score),
    };
    let share = |side: &RankedSide| figure(side.figures.attainment, percent);
    let others_fail =
        ranking.is_judged() && ranking.ranking[1..].iter().all(|side| side.level().holds == Holds::No);
    let misses_often = |side: &&RankedSide| ranking.wins_on_attainment && side.is_strained();
    let strained = ranking.ranking[1..].iter().find(misses_often);
    let is_open_ended = leader.is_lower_bound && leader.score.value.is_some() && !by.is_bought(leader);
    sentences([
        Some(main),
        others_fail.then(|| say::only_one_passes(target(ranking))),
        strained.map(|rival| say::wins_on_attainment(&rival.name, share(leader), share(rival))),
        (!ranking.is_judged() && leader.is_strained()).then(|| say::but_misses(share(leader))),
        is_open_ended.then(if leader.kind == SideKind::Run { say::at_this_load } else { say::may_hold_more }),
        ranking
            .findings
            .iter()
            .any(|it| it.code.has(words::Effect::Unequal))
            .then(|| words::comparison::not_equal_capacity(ranking.unit.plural())),
    ])
}

/// A side's score with its unit, and its load where that bears on it.
pub(crate) fn score(ranking: &Ranking, side: &RankedSide) -> Text {
    let (number, unit) = (number(ranking, side), ranking.unit);
    let score = match ranking.ranked_by {
        RankedBy::Goodput => say::goodput(number, unit),
        RankedBy::GoodputPerGpu => say::goodput_per_gpu(number, unit),
        RankedBy::Cost => say::per_million(number, unit.lot()),
        RankedBy::MonthlyCost => say::per_month(number),
    };
    match load(side, side.load).filter(|_| side.kind != SideKind::Run) {
        Some(load) => say::score_at(score, load),
        None => score,
    }
}

fn number(ranking: &Ranking, side: &RankedSide) -> Text {
    if ranking.ranked_by.is_cost() {
        figure(side.score, |amount| in_currency(currency(ranking), amount))
    } else {
        figure(side.score, decimal)
    }
}

/// The currency that any side's price names.
fn currency(ranking: &Ranking) -> Option<&String> {
    ranking.ranking.iter().find_map(|RankedSide { pricing, .. }| {
        let of_rent = pricing.plan.rent.as_ref().and_then(|it| it.currency.as_ref());
        pricing.price.as_ref().and_then(|it| it.currency.as_ref()).or(of_rent)
    })
}

/// One of a side's loads, with its unit.
pub(crate) fn load(side: &RankedSide, load: Option<f64>) -> Option<Text> {
    Some(side.unit()?.at(load?))
}

/// The side that the obstacle is about.
fn subject(ranking: &Ranking) -> Option<(&Undecided, &RankedSide)> {
    let undecided = ranking.undecided.as_ref()?;
    Some((undecided, undecided.rivals.first().map_or(ranking.ranking.first(), |name| ranking.side(name))?))
}

/// Why there is no winner.
pub(crate) fn obstacle(ranking: &Ranking) -> Option<Text> {
    let (undecided, side) = subject(ranking)?;
    let (name, level) = (&side.name, side.level());
    Some(match undecided.obstacle {
        Obstacle::Refused | Obstacle::NonePasses => return None,
        Obstacle::InDoubt | Obstacle::UnknownScore | Obstacle::RivalUnconfirmed
            if level.report.is_self_reported() =>
        {
            say::self_reported(name)
        }
        Obstacle::Unconfirmed => say::unconfirmed(
            name,
            figure(side.figures.attainment, percent),
            level.tasks.entered.map(requests),
        ),
        Obstacle::InDoubt => say::in_doubt(name, list(side.doubts())),
        Obstacle::UnknownScore if lacks_price(ranking, side) => say::has_no_price(name),
        Obstacle::UnknownScore if level.seconds.is_none() && !ranking.ranked_by.is_bought(side) => {
            say::has_no_duration(name)
        }
        Obstacle::UnknownScore => say::score_unknown(name),
        Obstacle::TooHeavy => say::too_heavy(name, load(side, side.levels[0].load)),
        Obstacle::Tie => say::tie(&ranking.ranking[0].name, name, say::per_month(number(ranking, side))),
        Obstacle::NotPushed => say::not_pushed(name),
        Obstacle::WideGap => match load(side, level.load).zip(load(side, side.fails_at)) {
            Some((own, fails)) => say::wide_gap(name, own, fails),
            None => say::may_do_better(name),
        },
        Obstacle::RivalUnconfirmed => say::rival_unconfirmed(name),
        Obstacle::Noise => {
            let leader = &ranking.ranking[0];
            let scores = say::scores_are(&leader.name, score(ranking, leader), name, score(ranking, side));
            let is_few = [leader, side].iter().any(|side| side.level().tasks.entered < Some(10));
            sentences([scores, if is_few { say::too_few() } else { say::within_noise() }])
        }
    })
}

fn lacks_price(ranking: &Ranking, side: &RankedSide) -> bool {
    ranking.ranked_by.is_cost() && side.pricing.price.is_none() && side.pricing.plan.rent.is_none()
}

/// Why requests missed, for the sides where the most did at the load that they are shown at.
pub(crate) fn misses(ranking: &Ranking) -> Vec<Text> {
    let matters = |side: &&RankedSide| {
        side.counts.misses.any > Some(0) && side.verdict != Some(audit::RequireVerdict::Pass)
    };
    let mut sides: Vec<_> = ranking.ranking.iter().filter(matters).collect();
    let attainment = |side: &RankedSide| side.figures.attainment.value.unwrap_or(1.0);
    sides.sort_by(|a, b| attainment(a).total_cmp(&attainment(b)));
    let why = |side: &RankedSide| {
        let (missed, all) = (side.counts.misses.any?, requests(side.counts.tasks.entered?));
        let causes = causes::causes(&side.counts, &side.level().report.slo);
        Some(match load(side, side.level().load).filter(|_| side.kind != SideKind::Run) {
            Some(load) => say::missed_at(&side.name, load, missed, all, causes),
            None => say::missed(&side.name, missed, all, causes),
        })
    };
    sides.into_iter().take(EXPLAINED).filter_map(why).collect()
}

/// When renting beats buying, and what the costs assume.
fn money(ranking: &Ranking) -> Option<Text> {
    let break_even = ranking.break_even.as_ref().map(|it| match it.good_per_month.value {
        Some(amount) if !it.unit.is_tokens() => {
            words::unit::rented_beats(&it.rented, &it.bought, amount.round() as u64, it.unit.plural())
        }
        None if !it.unit.is_tokens() => words::unit::bought_beats(&it.rented, &it.bought),
        Some(tokens) => say::break_even(&it.rented, &it.bought, decimal(tokens / 1e6)),
        None => say::never_breaks_even(&it.rented, &it.bought),
    });
    let bills = || ranking.ranking.iter().filter_map(|side| side.level().report.answers.bill());
    let lacks_cached = bills().any(|bill| bill.price.cached.is_some() && bill.billed_tokens.cached.is_none());
    let is_rented = ranking.ranking.iter().any(|side| side.pricing.plan.rent.is_some());
    let demand = ranking.ranking.first().and_then(|side| side.pricing.plan.demand);
    let all = [
        demand.filter(|_| ranking.ranked_by == RankedBy::MonthlyCost).map(|demand| match demand.rate() {
            (rate, words::Unit::Requests) => say::for_requests(rate),
            (rate, unit) => say::for_tokens(rate, unit.plural()),
        }),
        break_even,
        (is_rented && ranking.ranked_by == RankedBy::Cost).then(say::assumes_busy),
        bills().next().map(|bill| bill.billing.clone()),
        lacks_cached.then(words::run::no_cached_counts),
    ];
    sentences(all).non_empty()
}

pub(crate) fn target(ranking: &Ranking) -> Text {
    let slos = || ranking.slo.all().map(|(_, slo)| slo);
    study::target(study::stated([ranking.require, ranking.require_sessions], slos()), slos())
}

pub(crate) fn slo(ranking: &Ranking) -> Text {
    let has_sweep = ranking.ranking.iter().any(|side| side.kind == SideKind::Sweep);
    let rule = if ranking.is_judged() {
        Some(say::required(target(ranking)))
    } else {
        has_sweep.then(say::by_percentiles)
    };
    clauses([Some(describe::slo_with_source(&ranking.slo)), rule])
}
