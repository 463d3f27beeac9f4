//! Six things that a benchmark must show before its figure can be sold.

use serde::Serialize;
use words::{Code, Text, checklist as say, clauses, list};

use crate::findings::Signs;
use crate::tally::Bridge;
use crate::{Scope, Worksheet};

pub(crate) const UNNAMED_GATE: &str = "unnamed";
const SETTINGS: [&str; 6] = ["model", "checkpoint", "precision", "hardware", "devices", "server"];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    pub item: Item,
    pub status: Status,
    /// What it rests on if it is satisfied, and otherwise the evidence to obtain.
    pub evidence: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    Workload,
    Configuration,
    Timing,
    Quality,
    Output,
    Scaling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Satisfied,
    Doubtful,
    Missing,
}

/// Each want is the evidence to obtain, if it is lacking.
fn check<const N: usize>(item: Item, basis: Text, is_missing: bool, wants: [(bool, Text); N]) -> Check {
    let wanted = clauses(wants.into_iter().filter(|(is_lacking, _)| *is_lacking).map(|(_, want)| want));
    match (wanted.is_empty(), is_missing) {
        (true, _) => Check { item, status: Status::Satisfied, evidence: basis },
        (false, true) => Check { item, status: Status::Missing, evidence: say::obtain(wanted) },
        (false, false) => Check { item, status: Status::Doubtful, evidence: say::obtain(wanted) },
    }
}

pub(crate) fn draw_up(sheet: &Worksheet, bridge: &Bridge, signs: &Signs) -> Vec<Check> {
    let Worksheet { lengths, configuration, latency_ms, tasks, .. } = sheet;
    let holds = sheet.holds();
    let found = |codes: &[Code]| codes.iter().any(|&code| sheet.has_finding(code));
    let (lacks_input, lacks_output) = (lengths.input.p50.is_none(), lengths.output.p50.is_none());
    let unknown: Vec<_> = SETTINGS.into_iter().filter(|field| configuration.get(field).is_none()).collect();
    let lacks_times = !(holds.start_times && holds.end_times) || latency_ms.ttft.completed.count == 0;
    let has_gate = sheet.slo.scope == Scope::LatencyAndQuality;
    let lacks_warmup = !signs.has_warmup && configuration.get("warmup").is_none();
    let is_open = tasks.unfinished.is_some_and(|count| count > 0);

    let workload = [
        (lacks_input || lacks_output, say::lengths()),
        (configuration.get("tokenizer").is_none(), say::tokenizer()),
        (
            found(&[Code::ShortOutput, Code::LongOutput, Code::InputOffTarget, Code::InputCountsDiffer]),
            say::lengths_on_target(),
        ),
        (found(&[Code::CacheHits, Code::RepeatedPrompts]), say::fresh_prompts()),
    ];
    let settings = [
        (!unknown.is_empty(), say::settings(list(&unknown))),
        (found(&[Code::MixedRows, Code::Redeclared]), say::one_configuration()),
    ];
    let timing = [
        (lacks_times, say::times()),
        (found(&[Code::CoarseTimes, Code::ImplausibleTimes, Code::InferredUnits]), say::finer_times()),
        (!holds.due_times && sheet.detail.concurrency.is_none(), say::queueing()),
        (found(&[Code::ServerSideTimes]), say::client_times()),
        (lacks_warmup || found(&[Code::WarmupInside]), say::warmup()),
        (
            !holds.failures || is_open || found(&[Code::MissingIds, Code::Interrupted, Code::CutOff]),
            say::final_states(),
        ),
        (found(&[Code::UnverifiedCompletion]), say::finish_reasons()),
        (
            found(&[
                Code::GrowingBacklog,
                Code::UnsteadyWindow,
                Code::OpeningWave,
                Code::LittlesLaw,
                Code::FewSamples,
            ]),
            say::steady_window(),
        ),
        (found(&[Code::ClientLimited]), say::idle_client()),
    ];
    let quality = [
        (!has_gate, say::verdicts()),
        (bridge.ungraded > 0, say::other_verdicts(words::tasks(bridge.ungraded))),
        (configuration.get("quality_gate") == Some(UNNAMED_GATE), say::gate_name()),
    ];
    let output = [
        (lacks_output, say::output_counts()),
        (
            !lacks_output
                && found(&[
                    Code::EstimatedTokens,
                    Code::UncountedTokens,
                    Code::HiddenTokens,
                    Code::InputInOutput,
                ]),
            say::exact_counts(),
        ),
        (!holds.task_ids, say::task_ids()),
        (found(&[Code::RepeatedTasks, Code::MissingAttempts]), say::attempt_numbers()),
    ];
    vec![
        check(
            Item::Workload,
            say::has_workload(),
            lengths.input.mean.is_none() || lengths.output.mean.is_none(),
            workload,
        ),
        check(Item::Configuration, say::has_configuration(), unknown.len() == SETTINGS.len(), settings),
        check(Item::Timing, say::has_timing(), latency_ms.ttft.completed.count == 0, timing),
        check(Item::Quality, say::has_quality(), !has_gate, quality),
        check(
            Item::Output,
            say::has_output(),
            sheet.figures.output_tokens_per_s.value.is_none() && lacks_output,
            output,
        ),
        scaling(sheet),
    ]
}

pub(crate) fn scaling(sheet: &Worksheet) -> Check {
    let is_measured = match &sheet.scenario {
        Some(scenario) => scenario.measured_fleet.is_some(),
        None => sheet.replicas() > 1,
    };
    let want = if sheet.scenario.is_some() { say::fleet_run() } else { say::fleet_or_assumptions() };
    check(Item::Scaling, say::has_scaling(), sheet.scenario.is_none(), [(!is_measured, want)])
}
