//! What to do after one run or log, as commands that use its own path, server and SLO.

use audit::{ClaimVerdict, RequireVerdict, RunReport, SloSource, State};
use ledger::{Manifest, Metric, Nanos, Pattern, StopRule};
use words::{Text, claims, requests, run as say};

use super::causes::{self, Kind};
use super::sessions;
use crate::answer::Step;
use crate::command::Command;
use crate::percentiles;
use crate::scaling::simulation;

/// The share that a suggested command requires, if the user has named none.
const USUAL_REQUIREMENT: f64 = 0.99;
const USUAL_OF_SESSIONS: f64 = 0.95;
/// A longer run gets this many times the requests that would only just settle the verdict.
const MARGIN: f64 = 1.5;

pub(super) fn steps(report: &RunReport) -> Vec<Step> {
    let claims_are = |verdict| report.answers.claims.iter().any(|claim| claim.verdict == verdict);
    let require = sessions::leading_requirement(report);
    let steps = if report.mishaps().next().is_some() {
        vec![repeat(report).map(|command| Step::run(say::run_again(), command))]
    } else if report.run.state == State::Interrupted {
        vec![repeat(report).map(|command| Step::run(say::run_to_end(), command))]
    } else if claims_are(ClaimVerdict::Contradicted) {
        vec![page(report).map(|command| Step::run(claims::ask_vendor(), command))]
    } else if !report.source.contents().records {
        vec![Some(Step::advice(say::get_records()))]
    } else if claims_are(ClaimVerdict::NotCheckable) {
        vec![Some(Step::advice(claims::ask_for_data()))]
    } else if super::slices::deciding_group(report)
        .is_some_and(|(_, it)| it.verdict == RequireVerdict::Inconclusive)
    {
        vec![Some(Step::advice(words::slices::settle_groups()))]
    } else if report.verdict() == Some(RequireVerdict::Inconclusive) {
        vec![settle(report, require.and_then(|it| it.more_tasks).max(percentiles::more_requests(report)))]
    } else if report.simulation.is_some() {
        vec![Some(if falls_short(report) {
            simulation::larger(report).unwrap_or_else(|| Step::advice(say::add_replicas()))
        } else {
            Step::advice(say::confirm_simulation())
        })]
    } else if super::claims::are_all_that_is_asked(report) {
        vec![own_slo(report)]
    } else if falls_short(report) {
        let main = causes::ranked(&report.counts, &report.slo).first().map(|cause| cause.kind);
        // With no request at fault, it is a percentile or the turnarounds that were too slow.
        let is_load = match main {
            Some(Kind::Corrupted) => {
                report.output_check.as_ref().is_some_and(|it| it.worse_under_load == Some(true))
            }
            main => main.is_none_or(Kind::follows_load),
        };
        // One request at a time can still exceed a rate limit, but no lighter load makes it faster.
        let is_refused = report.counts.reasons.iter().any(|reason| reason.http_status == Some(429));
        let can_lighten = is_load && (is_refused || !is_one_at_a_time(report));
        let lighter = search(report).filter(|_| can_lighten).map(|it| Step::run(say::find_lower_load(), it));
        let closer =
            worst_sessions(report).or_else(|| inspect(report, main.unwrap_or(Kind::Slow(Metric::E2e))));
        vec![lighter.or_else(|| own_slo(report)), closer]
    } else {
        let heavier = search(report).map(|command| Step::run(say::find_capacity(), command));
        vec![own_slo(report), heavier.or_else(|| conclude(report))]
    };
    steps.into_iter().flatten().collect()
}

/// Whether enough requests missed that the reader's next question is why.
fn falls_short(report: &RunReport) -> bool {
    match report.verdict() {
        Some(verdict) => verdict != RequireVerdict::Pass,
        None if sessions::lead(report) => report.figures.session_attainment.upper() < Some(USUAL_OF_SESSIONS),
        None => report.figures.attainment.value.is_some_and(|share| share < USUAL_REQUIREMENT),
    }
}

/// The step that settles an inconclusive verdict. `more` is how many more requests or sessions would.
fn settle(report: &RunReport, more: Option<u64>) -> Option<Step> {
    let Some(more) = more else {
        let is_close = report.findings.iter().all(|finding| finding.code.effects().is_empty());
        let lighter = search(report).filter(|_| is_close).map(|it| Step::run(say::find_lower_load(), it));
        return lighter.or((!is_close).then(|| Step::advice(say::resolve_warnings())));
    };
    let (now, counted): (_, fn(u64) -> Text) = match &report.sessions {
        Some(all) if sessions::lead(report) => (all.counts.entered, words::sessions),
        _ => (report.counts.tasks.entered?, requests),
    };
    let again = repeat(report).or_else(|| simulation::again(report));
    let (Some(command), Some(manifest)) = (again, &report.source.manifest) else {
        return Some(Step::advice(say::get_longer_log(counted(now + more))));
    };
    if manifest.load.trace.as_ref().is_some_and(|trace| trace.file.rows < now + more) {
        return Some(Step::advice(say::get_longer_trace(counted(now + more))));
    }
    let factor = MARGIN * (now + more) as f64 / now as f64;
    let command = match manifest.load.stop {
        StopRule::Requests(count) => command.flag("requests", round_up(count as f64 * factor)),
        StopRule::Duration(length) => command.flag("duration", round_up_time(length.scaled(factor))),
    };
    Some(Step::run(say::run_longer(), command))
}

/// To two significant figures.
fn round_up(count: f64) -> u64 {
    let unit = 10f64.powf((count.log10().floor() - 1.0).max(0.0));
    ((count / unit).ceil() * unit) as u64
}

/// To a whole second, or from two minutes on to a whole minute.
fn round_up_time(time: Nanos) -> Nanos {
    let unit = if time.secs() > 120.0 { 60.0 } else { 1.0 };
    Nanos::from_secs_f64((time.secs() / unit).ceil() * unit)
}

fn inspect(report: &RunReport, cause: Kind) -> Option<Step> {
    let mut command = audit("inspect", report)?.only(Command::JUDGING);
    // `inspect` has one SLO, so where groups have their own it is given the group that has the most such misses.
    if report.slo.is_by_group && matches!(cause, Kind::Slow(_)) {
        let groups = report.slices.groups.iter().flatten();
        let slow = |it: &audit::Tasks| it.completed?.checked_sub(it.good? + it.unjudged?);
        let group = groups.max_by_key(|group| slow(&group.slice.tasks))?;
        command = command.flag("slo", group.slo.as_ref()?);
        for (field, value) in &group.fields {
            command = command.repeat("where", format!("{field}={}", value.as_deref().unwrap_or_default()));
        }
    }
    Some(look_at(cause, command))
}

/// The step that lists the requests that had one cause. `command` is an `inspect` of their run.
pub(crate) fn look_at(cause: Kind, command: Command) -> Step {
    match cause {
        Kind::Slow(_) => Step::run(say::see_slowest(), command.switch("slowest")),
        Kind::Wrong => Step::run(say::see_wrong(), command.switch("wrong")),
        Kind::Corrupted => Step::run(words::corruption::see_corrupted(), command.switch("wrong")),
        Kind::Overload | Kind::Failure => Step::run(say::see_failed(), command.switch("failed")),
    }
}

fn worst_sessions(report: &RunReport) -> Option<Step> {
    let command = audit("report", report).filter(|_| sessions::lead(report))?;
    Some(Step::run(words::sessions::see_worst(), command.switch("full")))
}

/// Only a report that used the default SLO has this step.
fn own_slo(report: &RunReport) -> Option<Step> {
    if report.slo.source != SloSource::Default || report.slo.is_by_class {
        return None;
    }
    let example = report.slo.example("ttft=1s,tpot=50ms");
    let command = requiring(audit("report", report)?.flag("slo", example), report);
    Some(Step::run(say::give_own_slo(), command))
}

/// The last step for a log that has no trouble: a verdict, and then a page.
fn conclude(report: &RunReport) -> Option<Step> {
    if report.slo.source == SloSource::Default {
        None
    } else if report.verdict().is_none() {
        let advice =
            if sessions::lead(report) { words::sessions::require_a_share() } else { say::require_a_share() };
        Some(Step::run(advice, requiring(audit("report", report)?, report)))
    } else {
        Some(Step::run(say::write_page(), page(report)?))
    }
}

fn page(report: &RunReport) -> Option<Command> {
    Some(audit("report", report)?.flag("html", "report.html"))
}

fn audit(job: &str, report: &RunReport) -> Option<Command> {
    Some(Command::audit(job, report.source.provenance.as_ref()?))
}

fn search(report: &RunReport) -> Option<Command> {
    let manifest = sent_run(report)?;
    let mut command = Command::like("search", manifest);
    // Below a concurrency of 1, only a rate can be searched.
    if !(is_one_at_a_time(report) && falls_short(report)) {
        command = command.starting_at(manifest);
    }
    let command = command.flag_if("slo", report.slo.as_flag());
    // Percentiles alone say how many requests may be slow.
    let is_settled =
        report.answers.required() == [None, None] && report.slo.limits.implied_attainment().is_some();
    Some(if is_settled { command } else { requiring(command, report) })
}

fn repeat(report: &RunReport) -> Option<Command> {
    let slo = (report.slo.source != SloSource::Default).then_some(&report.slo.limits);
    Some(Command::repeat_run(sent_run(report)?).flag_if("slo", slo).requiring(report.answers.required()))
}

fn is_one_at_a_time(report: &RunReport) -> bool {
    sent_run(report).is_some_and(|it| it.load.pattern == Pattern::Closed { concurrency: 1 })
}

/// The manifest of a run that was really sent.
fn sent_run(report: &RunReport) -> Option<&Manifest> {
    report.source.manifest.as_ref().filter(|manifest| manifest.simulation.is_none())
}

/// Adds the report's own requirements, or else the usual one.
fn requiring(command: Command, report: &RunReport) -> Command {
    command.requiring(match report.answers.required() {
        [None, None] if sessions::lead(report) => [None, Some(USUAL_OF_SESSIONS)],
        [None, None] => [Some(USUAL_REQUIREMENT), None],
        own => own,
    })
}
