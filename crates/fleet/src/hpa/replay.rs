//! A recording of an HPA, decided again from its inputs alone.

use ledger::Nanos;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use words::{Text, clauses, scaling as say};

use super::controller::{Controller, Decision, PodState, Proposal, Settings, Values};
use super::spec::{Metric, Spec};

/// A recording in the format `hpa-trace/1`.
#[derive(Deserialize)]
struct Trace {
    #[serde(default)]
    controller: Flags,
    hpa: Value,
    syncs: Vec<Value>,
}

#[derive(Default, Deserialize)]
struct Flags {
    kubernetes: Option<String>,
    sync_period_s: Option<f64>,
    downscale_stabilization_s: Option<f64>,
    tolerance: Option<f64>,
}

#[derive(Deserialize)]
struct Sync {
    t: Option<f64>,
    replicas: u32,
    pods: Vec<PodState>,
    milli: Vec<Values>,
    /// The count that the real controller set. It is compared with ours, and is no input.
    set: Option<u32>,
}

/// Our controller's decisions on a recording.
#[derive(Debug, Default, Serialize)]
pub struct Replay {
    pub format: u32,
    /// The count after each sync.
    pub replicas: Vec<u32>,
    /// The syncs, from 0, at which the recording has another count.
    pub mismatches: Vec<usize>,
    pub decisions: Vec<Explained>,
}

/// One decision, with the reasons for it in words.
#[derive(Debug, Serialize)]
pub struct Explained {
    /// Seconds since the first sync.
    pub t: f64,
    pub from: u32,
    pub to: u32,
    pub recorded: Option<u32>,
    pub why: Text,
}

/// Decides every sync of a recording again. The error names the field and the fix.
pub fn replay(trace: &Value) -> Result<Replay, String> {
    if let Some(format) = trace.get("format").filter(|format| *format != "hpa-trace/1") {
        return Err(format!("its format is {format}, and this goodput reads hpa-trace/1. Upgrade goodput"));
    }
    let Trace { controller: flags, hpa, syncs } =
        Trace::deserialize(trace).map_err(|error| format!("{error}. Give a trace with `hpa` and `syncs`"))?;
    let (spec, resource_metrics) = Spec::read(&hpa).map_err(|problem| problem.to_string())?;
    if resource_metrics > 0 || spec.metrics.is_empty() || syncs.is_empty() {
        return Err("it needs at least one sync, and metrics that are all Pods, External or Object".into());
    }
    let minor = flags.kubernetes.as_ref().and_then(|version| version.split('.').nth(1)?.parse::<u32>().ok());
    let window = flags.downscale_stabilization_s.map(Nanos::from_secs_f64);
    let settings = Settings {
        downscale_window: window.unwrap_or(Settings::DEFAULT.downscale_window),
        tolerance: flags.tolerance.unwrap_or(Settings::DEFAULT.tolerance),
        compares_distance: minor.is_some_and(|minor| minor < 33),
    };
    let mut controller = Controller::new(&spec, settings);
    let mut replay = Replay { format: 1, ..Replay::default() };
    for (at, sync) in syncs.iter().enumerate() {
        let Sync { t, replicas, pods, milli, set } =
            Sync::deserialize(sync).map_err(|error| format!("syncs[{at}]: {error}. Correct it"))?;
        let t = t.unwrap_or(at as f64 * flags.sync_period_s.unwrap_or(15.0));
        let is_sound = |(metric, values): (&Metric, &Values)| match values {
            Values::Milli(values) => !metric.is_per_pod || values.len() == pods.len(),
            Values::Error(word) => word == "error",
        };
        if milli.len() != spec.metrics.len() || !spec.metrics.iter().zip(&milli).all(is_sound) {
            return Err(format!(
                "syncs[{at}].milli does not fit. Give a list or \"error\" for each metric, and for a Pods \
                 metric a value or null for each pod"
            ));
        }
        if !(replay.decisions.last().map_or(0.0, |last| last.t)..1e9).contains(&t) {
            return Err(format!("syncs[{at}].t is out of order. Give seconds since the first sync"));
        }
        let decision = controller.sync(Nanos::from_secs_f64(t), replicas, &pods, &milli);
        let to = decision.replicas;
        if set.is_some_and(|set| set != to) {
            replay.mismatches.push(at);
        }
        replay.replicas.push(to);
        let why = explain(&spec, replicas, &decision);
        replay.decisions.push(Explained { t, from: replicas, to, recorded: set, why });
    }
    Ok(replay)
}

fn explain(spec: &Spec, current: u32, decision: &Decision) -> Text {
    if decision.proposals.is_empty() {
        return if current == 0 { say::switched_off() } else { say::out_of_bounds() };
    }
    let proposals = spec.metrics.iter().zip(&decision.proposals).map(|(metric, proposal)| match *proposal {
        None => say::metric_failed(&metric.name),
        Some(Proposal { replicas, ratio, adjusted, is_tolerated }) => {
            let adjusted = adjusted
                .filter(|&(_, added)| added > 0)
                .map(|(ratio, added)| say::with_stand_ins(rounded(ratio), added));
            let verdict = if is_tolerated { say::within_tolerance() } else { say::proposes(replicas) };
            [adjusted, Some(verdict)]
                .into_iter()
                .flatten()
                .fold(say::is_at(&metric.name, rounded(ratio)), say::and_so)
        }
    });
    let mut steps: Vec<_> = proposals.collect();
    let Some([largest, stabilised]) = decision.recommended else {
        steps.push(say::nothing_on_failure());
        return clauses(steps);
    };
    if stabilised < largest {
        steps.push(say::up_window(stabilised));
    } else if stabilised > largest.max(current) {
        steps.push(say::past_spike(stabilised));
    } else if stabilised > largest {
        steps.push(say::down_window(stabilised));
    }
    steps.push(match decision.replicas {
        count if count == stabilised => return clauses(steps),
        count if count == spec.max_replicas && stabilised > count => say::bounded_by("maxReplicas", count),
        count if count == spec.min_replicas && stabilised < count => say::bounded_by("minReplicas", count),
        count if spec.behavior.is_none() => say::doubles_at_most(count),
        count => say::policies_allow(count),
    });
    clauses(steps)
}

/// A ratio to the thousandth, in which the controller reads its metrics.
fn rounded(ratio: f64) -> String {
    ((ratio * 1e3).round() / 1e3).to_string()
}
