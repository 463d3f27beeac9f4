//! The report of `tune`: the setting to deploy, the others that were measured, and those that failed.

use audit::{RankedSide, Ranking};
use fleet::{SettingResult, SettingState, SettingsReport};
use ledger::{FailureKind, ServerFailure};
use words::{Text, answer as heading, list, percent, sentences, settings as say};

use crate::answer::{Answer, Step, Verdict};
use crate::command::Command;
use crate::document::{Block, Document, headed, plain};
use crate::figures::or_dash;
use crate::study::with_source;
use crate::warnings::Warnings;
use crate::{printable, ranking};

/// The most failures that the short report has, and the lines of each one's log.
const SHORT_FAILURES: usize = 3;
const SHORT_TAIL: usize = 4;
/// A setting that is predicted to hold this share of the winner's capacity is worth naming.
const CLEARLY_BETTER: f64 = 1.03;

/// The answer, and a row for each setting that was measured.
pub fn settings(report: &SettingsReport) -> Document {
    let (warnings, mut short) = (warnings(report), failures(report, SHORT_FAILURES, SHORT_TAIL));
    let more = failed(report).count().saturating_sub(SHORT_FAILURES);
    short.extend((more > 0).then(|| Block::BriefNote(say::more_failures(more))));
    let is_cut = more > 0 || failed(report).any(|(_, failure)| failure.log_tail.len() > SHORT_TAIL);
    Document::new([answer(report).blocks(), table(report), short, warnings.top]).with_detail([
        predictions(report),
        report.measured.as_ref().map(ranking::levels).unwrap_or_default(),
        if is_cut { all_failures(report) } else { Vec::new() },
        warnings.rest,
    ])
}

pub(crate) fn warnings(report: &SettingsReport) -> Warnings {
    report.measured.as_ref().map_or_else(|| crate::warnings::warnings(&[]), ranking::warnings)
}

pub(crate) fn table(report: &SettingsReport) -> Vec<Block> {
    report
        .measured
        .as_ref()
        .map(|all| ranking::table_of(say::setting(), all, &all.ranking))
        .unwrap_or_default()
}

pub(crate) fn answer(report: &SettingsReport) -> Answer {
    let resume = || vec![Step::advice(say::resume())];
    let Some(all) = &report.measured else {
        let (headline, next) = match report.is_complete {
            true => (say::none_measured(), vec![Step::advice(say::mend_command())]),
            false => (say::interrupted_early(), resume()),
        };
        return Answer { verdict: Some(Verdict::Inconclusive), headline, lines: Vec::new(), next };
    };
    let (leader, own, target) = (&all.ranking[0], &report.ranking[0], ranking::target(all));
    let mut lines = Vec::new();
    let (verdict, headline, next) = match (&report.command, leader.load) {
        (Some(command), _) => {
            let capacity = match own.confirmed_load {
                Some(load) => say::confirmed_at(ranking::load(leader, Some(load)), &target),
                None => say::unproven_at(ranking::load(leader, leader.load), &target),
            };
            lines.push((say::capacity(), capacity));
            let mut next = vec![Step { advice: say::start_it(), command: Some(plain(command)) }];
            let search = ranking::next::search(all, leader).filter(|_| own.confirmed_load.is_none());
            next.extend(search.map(|search| Step::run(say::prove_it(), search.without(&["up-to"]))));
            (
                if own.confirmed_load.is_some() { Verdict::Pass } else { Verdict::Inconclusive },
                deploy(report, all),
                next,
            )
        }
        (None, Some(_)) if !report.is_complete => {
            (Verdict::Inconclusive, say::interrupted(&leader.name), resume())
        }
        (None, None) if !report.is_complete => (Verdict::Inconclusive, say::interrupted_early(), resume()),
        (None, Some(_)) => (Verdict::Inconclusive, say::none_held_again(&target), see_why(leader)),
        (None, None) => (Verdict::Fail, say::none_holds(&target), see_why(leader)),
    };
    if verdict == Verdict::Fail {
        lines.extend(ranking::misses(all).into_iter().take(1).map(|text| (heading::why(), text)));
    }
    let other =
        report.ranking.iter().find(|it| it.state == SettingState::NotMeasured && report.winner.is_some());
    let others = other.map(|it| match it.predicted_share.value.filter(|&share| share > CLEARLY_BETTER) {
        Some(share) => say::other_may_win(&it.name, percent(share - 1.0)),
        None => say::others_predicted(),
    });
    let measured =
        say::measured_some(all.ranking.len(), report.ranking.len(), audit::rough_time(report.seconds));
    lines.push((say::measured(), sentences([Some(measured), others])));
    lines.push((heading::slo(), crate::describe::slo_with_source(&all.slo)));
    Answer {
        verdict: Some(verdict),
        headline: with_source(headline, [leader.figures.throughput()]),
        lines,
        next,
    }
}

fn deploy(report: &SettingsReport, all: &Ranking) -> Text {
    let (leader, is_clear) = (&all.ranking[0], report.as_good.is_empty());
    let second = all.ranking.get(1).zip(all.margin.filter(|&margin| margin > 0.0 && is_clear));
    let by = if all.ranked_by.is_cost() { say::cheaper_than } else { say::more_than };
    sentences([
        Some(say::deploy(&leader.name, ranking::score(all, leader))),
        second.map(|(second, margin)| by(percent(margin), second.name.clone())),
        list(&report.as_good).non_empty().map(say::as_good),
        leader.is_lower_bound.then(words::ranking::may_hold_more),
    ])
}

fn see_why(side: &RankedSide) -> Vec<Step> {
    let report = side.provenance.iter().map(|provenance| Command::new("report").path(&provenance.path));
    report.map(|command| Step::run(say::see_why(&side.name), command)).collect()
}

/// The settings that were not measured, the most promising first.
pub(crate) fn predictions(report: &SettingsReport) -> Vec<Block> {
    let others = report.ranking.iter().filter(|it| it.state == SettingState::NotMeasured);
    let rows = others.map(|it| {
        vec![plain(&it.name), or_dash(it.predicted_share.value, |share| format!("{:.0}%", share * 100.0))]
    });
    let mut blocks = Block::table([say::not_measured(), say::predicted()], rows);
    blocks.extend((!blocks.is_empty()).then(|| Block::Note(say::predictions_are())));
    blocks
}

fn failed(report: &SettingsReport) -> impl Iterator<Item = (&SettingResult, &ServerFailure)> {
    report.ranking.iter().filter_map(|it| Some((it, it.failure.as_ref()?)))
}

pub(crate) fn all_failures(report: &SettingsReport) -> Vec<Block> {
    failures(report, usize::MAX, usize::MAX)
}

fn failures(report: &SettingsReport, most: usize, most_lines: usize) -> Vec<Block> {
    let blocks = failed(report).take(most).flat_map(|(setting, failure)| {
        let tail = &failure.log_tail[failure.log_tail.len().saturating_sub(most_lines)..];
        let path = format!("{}/{}", setting.folder.as_deref().unwrap_or_default(), ledger::SERVER_LOG_FILE);
        let log = if tail.is_empty() { say::log_is_empty() } else { say::log_ends(path) };
        let lines = tail.iter().map(|line| Block::SubItem(plain(printable(line))));
        [Block::Item(sentences([server_failure(&setting.name, failure), log]))].into_iter().chain(lines)
    });
    headed(say::failures(), blocks)
}

/// A sentence on how a setting's server failed.
pub fn server_failure(name: &str, failure: &ServerFailure) -> Text {
    const SIGNALS_FROM: i32 = 128;
    const KILLED: i32 = SIGNALS_FROM + 9;
    let how = failure.exit_code.map(|code| match code {
        0 if failure.kind == FailureKind::NeverStarted => say::exited_at_once(),
        KILLED => say::was_killed(),
        129..160 => say::got_signal((code - SIGNALS_FROM).to_string()),
        _ => say::exited_with(code.to_string()),
    });
    let error = failure.error.as_ref().map(|error| format!("{}.", error.trim_end_matches('.')));
    match (failure.kind, how) {
        (FailureKind::NeverStarted, Some(how)) => say::ended_early(name, how),
        (FailureKind::NeverStarted, None) => say::never_ready(name, error),
        (FailureKind::Crashed, how) => say::crashed(name, how),
        (FailureKind::Unmeasured, _) => say::unmeasured(name, error),
    }
}
