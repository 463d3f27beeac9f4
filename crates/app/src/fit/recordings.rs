//! A run's requests as recordings that a replica can be fitted to.

use std::collections::BTreeMap;
use std::path::Path;

use audit::RunReport;
use fleet::{Observed, Recording, Request, Reuse};
use ledger::{Outcome, Pattern, Phase, Quirk, Task, TaskKind};
use words::Code;

use crate::plan::drains_warmup;

/// The most production requests of one replica that a fit learns from or is tested on.
const MOST_KEPT: usize = 4000;

/// One recording for each replica. The report has kept its attempts.
pub fn recordings(path: &Path, report: &RunReport) -> Result<Vec<Recording>, &'static str> {
    if !report.unit.is_tokens() {
        return Err(
            "it has requests that embed, rerank or transcribe, and a profile models only the generation of text. \
             Fit on a run of chat alone. To size these, use `goodput search`, then `goodput report --demand`",
        );
    }
    if report.latency_ms.upload.is_some() {
        return Err(
            "its prompts have images, whose upload and encoding a profile does not model. Fit on a run of text alone",
        );
    }
    if !report.source.contents().records || !report.source.contents().start_times {
        return Err("it does not say when each request was sent, which a fit needs. \
             Give a log with each request's times, or measure with `goodput sweep`");
    }
    if report.has_finding(Code::OneShard) || report.has_finding(Code::MissingShard) {
        return Err("it lacks the requests of other shards, which shared the server. Merge them all first");
    }
    if report.has_finding(Code::SampledRecords) || report.has_finding(Code::UnevenSampling) {
        return Err(
            "it is a sample, and lacks the other requests that shared the server. Give records of them all",
        );
    }
    if report.source.log.as_ref().is_some_and(|log| log.misstates_load) {
        return Err(
            "it does not have each request that shared the server exactly once. `goodput report` on it says why",
        );
    }
    if report.has_finding(Code::SeveralModels) {
        return Err("it has the requests of several models. Choose one, as in --where model=NAME");
    }
    let manifest = report.source.manifest.as_ref();
    let mut by_replica = load_by_replica(report);
    if report.source.replicas() > 1 && by_replica.keys().all(Option::is_none) {
        return Err(
            "it does not say which replica served each request. Fit on runs against a single replica",
        );
    }
    by_replica.retain(|_, tasks| tasks.iter().any(|(_, observed)| observed.is_some()));
    if is_production(report) {
        let count = Recording::requests_fitted(by_replica.len());
        by_replica.values_mut().for_each(|all| begin_at_rise(all, count));
    }
    let is_plain_loop = by_replica.len() == 1
        && manifest.is_none_or(|it| {
            it.workload.classes.iter().all(|class| !class.has_think_time()) && !it.workload.plays_sessions()
        });
    let users =
        match manifest.map(|it| it.load.pattern).or(report.source.log.as_ref().and_then(|log| log.pattern)) {
            Some(Pattern::Closed { concurrency }) if is_plain_loop => Some(concurrency),
            _ => None,
        };
    let name = |replica: Option<u32>| {
        format!("{}{}", path.display(), replica.map(|it| format!("#{it}")).unwrap_or_default())
    };
    if by_replica.is_empty() {
        return Err("no request in it has a first token, an end and both lengths. \
                    Leave it out, or measure with `goodput sweep`");
    }
    Ok(by_replica.into_iter().map(|(replica, tasks)| Recording::new(name(replica), tasks, users)).collect())
}

/// What each replica was sent, with the times of what it completed. The report has kept its attempts.
pub fn load_by_replica(report: &RunReport) -> BTreeMap<Option<u32>, Vec<(Request, Option<Observed>)>> {
    let manifest = report.source.manifest.as_ref();
    // Calibration, and warm-up that drained, shared the server with nothing that is measured.
    let is_apart = |task: &Task| {
        task.phase == Phase::Warmup
            && manifest.is_some_and(|it| {
                drains_warmup(&it.load, it.workload.plays_sessions()) || task.kind == TaskKind::Probe
            })
    };
    let mut by_replica = BTreeMap::<_, Vec<_>>::new();
    for task in report.rows().iter().filter_map(|row| row.whole.as_deref()).filter(|task| !is_apart(task)) {
        by_replica
            .entry(task.origin.replica)
            .or_default()
            .extend(task.attempts.iter().filter_map(|attempt| load_of(task, attempt)));
    }
    by_replica
}

pub fn is_production(report: &RunReport) -> bool {
    report.source.log.as_ref().is_some_and(|log| log.is_production)
}

/// Drops what came before the best `count` successive requests, since a fit takes the first so many. They are the
/// busiest that begin at a quiet moment: a replay begins with none in flight, and one load alone cannot tell the
/// costs apart.
fn begin_at_rise(all: &mut Vec<(Request, Option<Observed>)>, count: usize) {
    all.sort_by_key(|(request, _)| request.due);
    let end = |(request, seen): &(Request, Option<Observed>)| seen.map_or(request.due, |it| it.last_token);
    let mut ends: Vec<_> = all.iter().map(end).collect();
    ends.sort_unstable();
    let in_flight = |at: usize| at.saturating_sub(ends.partition_point(|&end| end < all[at].0.due));
    let starts = 0..all.len().saturating_sub(count);
    let mut loads: Vec<_> = starts.clone().map(in_flight).collect();
    loads.sort_unstable();
    let quiet = starts.filter(|&at| in_flight(at) <= loads[loads.len() / 10]);
    let first = quiet.min_by_key(|&at| all[at + count].0.due - all[at].0.due).unwrap_or(0);
    all.truncate(first + MOST_KEPT);
    all.drain(..first);
}

/// An attempt as load on the server, with its times if it completed. A refused one was no load, and one that was
/// cut off is played in full.
fn load_of(task: &Task, attempt: &ledger::Attempt) -> Option<(Request, Option<Observed>)> {
    let ending =
        Some(&attempt.ending).filter(|it| it.outcome != Outcome::Failed || it.first_token_ns.is_some())?;
    if ending.quirks.iter().any(|quirk| matches!(quirk, Quirk::Tokenless | Quirk::ProxyCache)) {
        return None;
    }
    let is_complete = ending.outcome == Outcome::Completed;
    let input = ending.input.map(|count| count.tokens).or(task.target_input)?;
    let generated = if is_complete { ending.output.map(|count| count.tokens) } else { None };
    // What a later turn has cached is its own history. What any other has, it has in common with others.
    let is_shared =
        task.origin.turn <= Some(1) && task.origin.session.as_ref().is_none_or(|link| link.step <= Some(1));
    let request = Request {
        due: ending.sent_ns.unwrap_or(attempt.begun),
        input,
        output: generated.or(task.target_output)?,
        reuse: ending
            .cached_tokens
            .map_or(Reuse::Nothing, |cached| Reuse::Measured { tokens: cached.0, is_shared }),
        ..Request::default()
    };
    let times =
        if is_complete { ending.first_token_ns.zip(ending.last_token_ns.or(ending.ended_ns)) } else { None };
    Some((request, times.map(|(first_token, last_token)| Observed { first_token, last_token })))
}
