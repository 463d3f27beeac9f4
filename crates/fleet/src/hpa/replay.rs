//! A recording of an HPA, decided again from its inputs alone.

use ledger::Nanos;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use words::{Text, clauses, scaling as say};

use super::controller::Proposal;
use super::{Controller, Decision, PodState, Settings, Spec, Values};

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
    /// It is only compared with.
    set: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Replay {
    pub format: u32,
    /// After each sync.
    pub replicas: Vec<u32>,
    /// The syncs, from 0, at which the recording has another count.
    pub mismatches: Vec<usize>,
    pub decisions: Vec<Explained>,
}

#[derive(Debug, Serialize)]
pub struct Explained {
    pub t: f64,
    pub from: u32,
    pub to: u32,
    pub recorded: Option<u32>,
    pub why: Text,
}

pub fn replay(trace: &Value) -> Result<Replay, String> {
    if trace.get("format").is_some_and(|format| format != "hpa-trace/1") {
        return Err(format!(
            "its format is {}, and this goodput reads hpa-trace/1. Upgrade goodput",
            trace["format"]
        ));
    }
    let Trace { controller: flags, hpa, syncs } =
        Trace::deserialize(trace).map_err(|error| format!("{error}. Give a trace with `hpa` and `syncs`"))?;
    let (spec, of_resources) = Spec::read(&hpa)?;
    if of_resources > 0 || spec.metrics.is_empty() || syncs.is_empty() {
        return Err("it needs at least one sync, and metrics that are all Pods, External or Object".into());
    }
    let minor = flags.kubernetes.as_ref().and_then(|version| version.split('.').nth(1)?.parse::<u32>().ok());
    let settings = Settings {
        downscale_window: flags
            .downscale_stabilization_s
            .map_or(Settings::STOCK.downscale_window, Nanos::from_secs_f64),
        tolerance: flags.tolerance.unwrap_or(Settings::STOCK.tolerance),
        has_old_band: minor.is_some_and(|minor| minor < 33),
    };
    let (mut controller, mut decisions) = (Controller::new(spec.clone(), settings), Vec::<Explained>::new());
    for (at, sync) in syncs.iter().enumerate() {
        let Sync { t, replicas, pods, milli, set } =
            Sync::deserialize(sync).map_err(|error| format!("syncs[{at}]: {error}. Correct it"))?;
        let t = t.unwrap_or(at as f64 * flags.sync_period_s.unwrap_or(15.0));
        let is_sound = |(metric, values): (&super::Metric, &Values)| match values {
            Values::Milli(values) => !metric.is_per_pod || values.len() == pods.len(),
            Values::Error(word) => word == "error",
        };
        if milli.len() != spec.metrics.len() || !spec.metrics.iter().zip(&milli).all(is_sound) {
            return Err(format!(
                "syncs[{at}].milli does not fit. Give a list or \"error\" for each metric, and for a Pods metric a value or null for each pod"
            ));
        }
        if !(decisions.last().map_or(0.0, |last| last.t)..1e9).contains(&t) {
            return Err(format!("syncs[{at}].t is out of order. Give seconds since the first sync"));
        }
        let decision = controller.sync(Nanos::from_secs_f64(t), replicas, &pods, &milli);
        decisions.push(Explained {
            t,
            from: replicas,
            to: decision.replicas,
            recorded: set,
            why: explain(&spec, replicas, &decision),
        });
    }
    let mismatches = (0..decisions.len())
        .filter(|&at| decisions[at].recorded.is_some_and(|set| set != decisions[at].to))
        .collect();
    Ok(Replay {
        format: 1,
        replicas: decisions.iter().map(|decision| decision.to).collect(),
        mismatches,
        decisions,
    })
}

fn explain(spec: &Spec, current: u32, decision: &Decision) -> Text {
    if decision.proposals.is_empty() {
        return if current == 0 { say::switched_off() } else { say::out_of_bounds() };
    }
    let proposals = spec.metrics.iter().zip(&decision.proposals).map(|(metric, proposal)| match *proposal {
        None => say::metric_failed(&metric.name),
        Some(Proposal { replicas, ratio, cautious, is_tolerated }) => {
            let cautious = cautious
                .filter(|&(_, added)| added > 0)
                .map(|(ratio, added)| say::with_stand_ins(format!("{ratio:.3}"), added));
            let verdict = if is_tolerated { say::within_tolerance() } else { say::proposes(replicas) };
            words::list([Some(say::is_at(&metric.name, format!("{ratio:.3}"))), cautious, Some(verdict)])
        }
    });
    let steps = match decision.recommended {
        None => vec![Some(say::nothing_on_failure())],
        Some([largest, steady]) => vec![
            (steady < largest).then(|| say::up_window(steady)),
            (steady > largest)
                .then(|| if steady > current { say::past_spike(steady) } else { say::down_window(steady) }),
            (decision.replicas != steady).then(|| match decision.replicas {
                count if count == spec.max_replicas && steady > count => {
                    say::bounded_by("maxReplicas", count)
                }
                count if count == spec.min_replicas && steady < count => {
                    say::bounded_by("minReplicas", count)
                }
                count if spec.behavior.is_none() => say::doubles_at_most(count),
                count => say::policies_allow(count),
            }),
        ],
    };
    clauses(proposals.chain(steps.into_iter().flatten()))
}
