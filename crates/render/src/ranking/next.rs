//! What to do after a ranking: most often, the measurement that would settle it.

use audit::{Obstacle, RankedSide, Ranking, SideKind, SloSource, Undecided};
use ledger::Axis;
use words::{Code, list, ranking as say, requests};

use super::{lacks_price, load, subject};
use crate::answer::Step;
use crate::command::Command;
use crate::study::with_margin;

const MOST_SEARCHES: usize = 3;

pub(super) fn steps(ranking: &Ranking) -> Vec<Step> {
    if !ranking.refusals.is_empty() {
        return vec![accept_differences(ranking)];
    }
    let searches = searches(ranking);
    if !searches.is_empty() {
        return searches;
    }
    Vec::from_iter(settle(ranking).or_else(|| match (ranking.has_files, &ranking.ranking[0]) {
        (false, _) => Some(Step::run(
            say::write_files(),
            again(ranking).flag("html", "ranking.html").flag("xlsx", "ranking.xlsx"),
        )),
        (true, side) if ranking.ranked_by.is_bought(side) || side.kind == SideKind::Run => None,
        (true, side) => load(side, side.load).map(|load| Step::advice(say::plan_on(&side.name, load))),
    }))
}

/// Where the leaders' limits are not known closely enough, a search for each that has had none.
fn searches(ranking: &Ranking) -> Vec<Step> {
    let is_open = |it: &&Undecided| [Obstacle::NotPushed, Obstacle::WideGap].contains(&it.obstacle);
    let Some(undecided) = ranking.undecided.as_ref().filter(is_open) else { return Vec::new() };
    let sides =
        ranking.ranking[..1].iter().chain(undecided.rivals.iter().filter_map(|name| ranking.side(name)));
    let has_gap = |side: &&RankedSide| {
        let step = f64::from(side.axis != Some(Axis::Rate));
        side.is_lower_bound
            || side.kind != SideKind::Search && side.fails_at > side.load.map(|load| load + step)
    };
    let each = sides
        .filter(has_gap)
        .filter_map(|side| Some(Step::run(say::search_from(&side.name), search(ranking, side)?)));
    each.take(MOST_SEARCHES).collect()
}

/// What would tell the leaders apart. `None` if there is a winner.
fn settle(ranking: &Ranking) -> Option<Step> {
    let (undecided, side) = subject(ranking)?;
    let (name, level) = (&side.name, side.level());
    Some(match undecided.obstacle {
        Obstacle::Refused | Obstacle::NonePasses => Step::advice(say::lower_load()),
        Obstacle::TooHeavy => Step::advice(say::measure_lighter(name)),
        Obstacle::Tie => Step::advice(say::more_room(&ranking.ranking[0].name)),
        Obstacle::UnknownScore if lacks_price(ranking, side) => Step::advice(say::add_price(name)),
        _ if level.report.is_self_reported() && undecided.obstacle != Obstacle::NotPushed => {
            Step::advice(say::get_whole_logs(name))
        }
        Obstacle::UnknownScore | Obstacle::InDoubt => {
            let report = Command::audit("report", side.provenance.as_ref()?).only(Command::JUDGING);
            Step::run(say::see_report(name), report)
        }
        Obstacle::Unconfirmed | Obstacle::RivalUnconfirmed => {
            let more = level.report.answers.require.as_ref().and_then(|it| it.more_tasks);
            let needed = more
                .zip(level.report.counts.tasks.entered)
                .map(|(more, sent)| requests(with_margin(more + sent)));
            Step::advice(
                needed.map_or_else(|| say::measure_more(name), |count| say::measure_so_many(name, count)),
            )
        }
        Obstacle::NotPushed | Obstacle::WideGap => {
            Step::advice(match load(side, level.load).zip(load(side, side.fails_at)) {
                Some((own, fails)) => say::measure_between(name, own, fails),
                None if side.is_lower_bound => say::measure_heavier(name),
                None => say::lower_load(),
            })
        }
        Obstacle::Noise if !ranking.is_judged() && ranking.ranking[0].is_strained() => {
            Step::run(say::add_require(), again(ranking).flag("require", "90%"))
        }
        Obstacle::Noise => Step::advice(match undecided.times_longer {
            Some(times) => say::measure_longer(list([&ranking.ranking[0].name, name]), times.to_string()),
            None if level.tasks.entered < Some(10) => say::measure_more(name),
            None => say::as_good(),
        }),
    })
}

/// A search of one side's server and workload, between the loads that are known.
pub(crate) fn search(ranking: &Ranking, side: &RankedSide) -> Option<Command> {
    let (manifest, slo) = (side.level().report.source.manifest.as_ref()?, &ranking.slo);
    let axis = side.axis.filter(|&axis| axis != Axis::InputTokens)?;
    let command = Command::like("search", manifest).flag(axis.key(), side.level().load?);
    let command = command.flag_if("up-to", side.fails_at.filter(|_| side.kind != SideKind::Run));
    let command = command.flag_if("slo", (slo.source != SloSource::Default).then_some(&slo.limits));
    Some(command.requiring([ranking.require, ranking.require_sessions]))
}

fn accept_differences(ranking: &Ranking) -> Step {
    match ranking.refusals[0].code {
        Code::UnlikeSlo => Step::run(say::one_slo(), again(ranking).flag("slo", &ranking.slo.limits)),
        _ => Step::advice(say::measure_alike()),
    }
}

fn again(ranking: &Ranking) -> Command {
    let (paths, options) = &ranking.command;
    let command = paths.iter().fold(Command::new("compare"), |command, path| command.path(path));
    let flags = options.iter().flat_map(|(name, texts)| texts.iter().map(move |text| (name, text)));
    flags.fold(command, |command, (name, text)| command.repeat(name, text))
}
