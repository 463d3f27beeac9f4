//! Fills in the checklist, from a report's figures and findings.

use words::{Code, Text, checklist as say, clauses, list};

use crate::{Check, CheckStatus, ChecklistItem, RunReport, Scope, UNNAMED_GATE};

const SETTINGS: [&str; 6] = ["model", "checkpoint", "precision", "hardware", "devices", "server"];

/// `wants` pairs each piece of evidence with whether it is lacking. `is_missing` tells a gap from a mere doubt.
fn check(item: ChecklistItem, basis: Text, is_missing: bool, wants: &[(bool, Text)]) -> Check {
    let wanted = clauses(wants.iter().filter(|(is_lacking, _)| *is_lacking).map(|(_, want)| want));
    if wanted.is_empty() {
        return Check { item, status: CheckStatus::Satisfied, evidence: basis };
    }
    let status = if is_missing { CheckStatus::Missing } else { CheckStatus::Doubtful };
    Check { item, status, evidence: say::obtain(wanted) }
}

/// `ungraded` counts the requests that lack a grade.
pub(crate) fn checks(report: &RunReport, ungraded: u64, has_warmup: bool) -> Vec<Check> {
    use Code::*;
    let RunReport { lengths, latency_ms, source, .. } = report;
    let (holds, configuration) = (source.contents(), &source.configuration);
    let found = |codes: &[Code]| codes.iter().any(|&code| report.has_finding(code));
    // Other work is known from the request itself, and has no tokens to count or to time.
    let generates = report.figures.units.generates();
    let [lacks_input, lacks_output] =
        [&lengths.input, &lengths.output].map(|it| generates && it.p50.is_none());
    let unknown: Vec<_> = SETTINGS.into_iter().filter(|field| configuration.get(field).is_none()).collect();
    let lacks_ttft = generates && latency_ms.ttft.completed.count == 0;
    let has_gate = report.slo.scope == Scope::LatencyAndQuality;
    let is_pooling = report.unit == words::Unit::Inputs;
    let lacks_gate = !(has_gate || is_pooling && report.slo.checks_output);
    let lacks_warmup = !has_warmup && configuration.get("warmup").is_none();
    let is_open = report.counts.tasks.unfinished.is_some_and(|count| count > 0);

    let is_off_target = found(&[ShortOutput, LongOutput, InputOffTarget, InputCountsDiffer]);
    let workload = [
        (lacks_input || lacks_output, say::lengths()),
        (generates && configuration.get("tokenizer").is_none(), say::tokenizer()),
        (is_off_target, say::lengths_on_target()),
        (found(&[CacheHits, RepeatedPrompts]), say::fresh_prompts()),
    ];
    let settings = [
        (!unknown.is_empty(), say::settings(list(&unknown))),
        (found(&[MixedRows, Redeclared]), say::one_configuration()),
    ];
    let is_unsteady = found(&[GrowingBacklog, UnsteadyWindow, OpeningWave, LittlesLaw, FewSamples]);
    let timing = [
        (lacks_ttft || !source.has_timeline(), say::times()),
        (found(&[CoarseTimes, ImplausibleTimes, InferredUnits]), say::finer_times()),
        (!holds.due_times && source.concurrency().is_none(), say::queueing()),
        (found(&[ServerSideTimes]), say::client_times()),
        (lacks_warmup || found(&[WarmupInside]), say::warmup()),
        (!holds.failures || is_open || found(&[MissingIds, Interrupted, CutOff]), say::final_states()),
        (found(&[UnverifiedCompletion]), say::finish_reasons()),
        (is_unsteady, say::steady_window()),
        (found(&[ClientLimited]), say::idle_client()),
    ];
    let quality = [
        (lacks_gate, if is_pooling { say::compared_vectors() } else { say::quality_results() }),
        (ungraded > 0, say::other_quality_results(words::requests(ungraded))),
        (configuration.get("quality_gate") == Some(UNNAMED_GATE), say::gate_name()),
    ];
    let is_inexact = found(&[EstimatedTokens, UncountedTokens, HiddenTokens, InputInOutput]);
    let output = [
        (lacks_output, say::output_counts()),
        (!lacks_output && is_inexact, say::exact_counts()),
        (!holds.task_ids, say::request_ids()),
        (found(&[RepeatedTasks, MissingAttempts]), say::attempt_numbers()),
    ];
    let lacks_means = generates && (lengths.input.mean.is_none() || lengths.output.mean.is_none());
    let (has_workload, has_output) = match generates {
        true => (say::has_workload(), say::has_output()),
        false => (say::has_sizes(), say::has_work()),
    };
    let lacks_settings = unknown.len() == SETTINGS.len();
    let lacks_throughput = lacks_output && report.figures.output_tokens_per_s.value.is_none();
    vec![
        check(ChecklistItem::Workload, has_workload, lacks_means, &workload),
        check(ChecklistItem::Configuration, say::has_configuration(), lacks_settings, &settings),
        check(ChecklistItem::Timing, say::has_timing(), lacks_ttft, &timing),
        check(
            ChecklistItem::Quality,
            if is_pooling { say::has_compared() } else { say::has_quality() },
            lacks_gate,
            &quality,
        ),
        check(ChecklistItem::Output, has_output, lacks_throughput, &output),
        scaling(report),
    ]
}

pub(crate) fn scaling(report: &RunReport) -> Check {
    let (is_measured, want) = match &report.answers.scenario {
        Some(scenario) => (scenario.measured_fleet.is_some(), say::fleet_run()),
        None => (report.source.replicas() > 1, say::fleet_or_assumptions()),
    };
    let is_missing = report.answers.scenario.is_none();
    check(ChecklistItem::Scaling, say::has_scaling(), is_missing, &[(!is_measured, want)])
}
