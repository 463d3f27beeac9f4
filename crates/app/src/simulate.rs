//! Playing a workload through a fleet of fitted replicas, on virtual time.

use std::path::Path;

use fleet::{Autoscaler, Fitted, Fleet, Incident, Played, Sample};
use ledger::{Manifest, Nanos, Record, RunFolder, Server, Simulation, StopReason, Target, TimestampSource};
use serde_json::json;

use crate::compute::save_run;
use crate::hpa::bad_days::incident;
use crate::model::read_fleet;
use crate::offered::{OfferedLoad, check_played, fit_to_replica};
use crate::plan::Planner;
use crate::run::client;
use crate::spec::{FleetSpec, Layout, RecordSpec, WorkloadSpec};
use crate::{AuditSpec, Context, Options, Outcome, Result, Spec};

/// A fleet, the workload to play through it, and how to judge the result.
pub struct SimulateSpec {
    pub(crate) fleet: FleetSpec,
    layout: Layout,
    /// What befalls the cluster, and how long after the window's start.
    incidents: Vec<(Nanos, Incident)>,
    pub(crate) workload: WorkloadSpec,
    pub(crate) record: RecordSpec,
    audit: AuditSpec,
    /// The flags that simulate it again.
    pub(crate) flags: Vec<String>,
}

impl Spec for SimulateSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let record = RecordSpec::read(options, &mut wire::Secrets::default())?;
        let audit: AuditSpec = options.split_off(&["demand", "derate", "rent", "price"]).into_spec()?;
        audit
            .price
            .iter()
            .try_for_each(|price| price.check_for(ledger::Units::default()))
            .map_err(crate::Error::invalid)?;
        let spec = Self {
            layout: Layout::read(options)?,
            incidents: options.list("incident", incident)?,
            workload: WorkloadSpec::read(options)?,
            fleet: FleetSpec::read(options)?,
            audit: audit.or_require(record.required()),
            record,
            flags: flags(options),
        };
        if matches!(spec.layout, Layout::Split { .. }) {
            spec.fleet.check_split()?;
        }
        Ok(spec)
    }
}

/// The options that were taken, but for where and how the report is written, and `--set`, which may hold a secret.
fn flags(options: &Options) -> Vec<String> {
    let own = options
        .taken()
        .filter(|(name, _)| !["out", "set", "json", "full", "lang", "title", "try", "md"].contains(name));
    own.map(|(name, text)| text.map_or_else(|| format!("--{name}"), |text| format!("--{name}={text}")))
        .collect()
}

/// Simulates a fleet, writes an ordinary ledger of its requests, and reports it.
pub fn simulate(spec: &SimulateSpec, context: &Context) -> Result<Outcome> {
    let (fitted, autoscalers) =
        read_fleet(&spec.fleet, matches!(spec.layout, Layout::Split { .. }), context)?;
    let fleet = spec.fleet_of(&fitted, autoscalers);
    let mut planner = Planner::read(&spec.workload, context)?;
    fit_to_replica(&mut planner, &spec.workload, spec.fleet.context_tokens, &fleet.profile)?;
    let offered = OfferedLoad::new(&planner, spec.workload.clone())?.starting_at(spec.fleet.day_starts);
    offered.plan.describe(context);
    let out = spec.record.out.clone().unwrap_or_else(|| spec.workload.new_folder());
    RunFolder::check_free(&out)?;
    if !spec.fleet.hpa.is_empty() {
        offered.check_open()?;
    }
    let (sample, slo) =
        (Sample { incidents: spec.incidents.clone(), ..offered.sample()? }, spec.record.slo.as_ref());
    let length = sample.window[1] - sample.window[0];
    if let Some((late, _)) = spec.incidents.iter().find(|&&(at, _)| at >= length) {
        refuse!(
            "--incident at {late} comes after the traffic has ended. Give an earlier time, or a longer --duration"
        );
    }
    let (played, slos) = (fleet.simulate(&sample), offered.slos(slo));
    check_played(&played, &fleet.profile)?;
    let mut summary = played.summary(&fleet, &fitted);
    summary.range = fitted.ranges(&spec.fleet.replica, &fleet, &sample, &played, &slos);
    if let Some(demand) = spec.audit.plan.demand {
        let require = spec.record.require.unwrap_or(spec.workload.default_requirement(slo));
        let sample = Sample { window: played.window, ..sample };
        let scale = |rate, factor| offered.scaled(&sample, rate, factor);
        summary.needed = fleet.needed(&played, demand, &slos, require, &context.cancel, &scale)?;
    }
    context.check_cancelled()?;
    if played.token_times.is_empty() {
        context.note("note: with over ten million tokens, the ledger does not store the time of each token.");
    }
    write_ledger(&out, &manifest(spec, &fitted, &fleet, &offered, summary), played, &offered, &fleet)?;
    save_run(&out, &spec.audit, context)
}

impl SimulateSpec {
    /// The profile's replicas, with the user's settings and in the user's layout.
    pub(crate) fn fleet_of(&self, fitted: &Fitted, autoscalers: [Option<Autoscaler>; 2]) -> Fleet {
        let [autoscaler, prefill_autoscaler] = autoscalers;
        let (prefill_replicas, replicas) = match self.layout {
            Layout::Together(count) => {
                (0, count.or(autoscaler.as_ref().map(|it| it.spec.min_replicas)).unwrap_or(1))
            }
            Layout::Split { prefill, decode } => (prefill, decode),
        };
        let profile = self.fleet.replica.over(fitted.replica);
        Fleet {
            profile,
            platform: self.fleet.platform,
            replicas,
            prefill_replicas,
            autoscaler,
            prefill_autoscaler,
        }
    }
}

pub(crate) fn manifest(
    spec: &SimulateSpec,
    fitted: &Fitted,
    fleet: &Fleet,
    offered: &OfferedLoad,
    summary: Simulation,
) -> Manifest {
    let mut declared = spec.record.declared.clone();
    declared.insert("replicas".into(), Some((summary.mean_replicas - 1e-9).ceil().max(1.0).to_string()));
    let details = [
        ("profile", json!(fleet.profile)),
        ("platform", json!(fleet.platform)),
        ("autoscaler", json!(fleet.autoscaler.as_ref().map(|it| &it.spec))),
    ];
    Manifest {
        format: ledger::FORMAT,
        run_id: spec.workload.run_id.clone(),
        started_at: format!("{:.3}", jiff::Timestamp::now()),
        target: Target {
            url: "virtual time".into(),
            model: fitted.model.clone().unwrap_or(Target::UNNAMED.into()),
            ..Target::default()
        },
        server: Server {
            software: Some(simserver::OWNER.into()),
            simulated: true,
            slots: fleet.profile.slots,
            details: details.into_iter().map(|(key, value)| (key.into(), value)).collect(),
            ..Server::default()
        },
        declared,
        workload: offered.plan.traffic.record(spec.workload.tokenizer.clone()),
        load: offered.plan.load.clone(),
        slo: spec.record.slo.clone(),
        percentiles: spec.record.percentiles.clone(),
        client: client(1, TimestampSource::Virtual),
        flags: spec.flags.clone(),
        simulation: Some(summary),
        shard: None,
        merged: None,
    }
}

fn write_ledger(
    out: &Path,
    manifest: &Manifest,
    played: Played,
    offered: &OfferedLoad,
    fleet: &Fleet,
) -> ledger::Result<()> {
    let (_, mut ledger) = RunFolder::create(out, manifest)?;
    let [start, mut last] = played.window;
    ledger.append(&Record::Start { at_ns: start })?;
    for task in played.into_tasks(&offered.plan.traffic, fleet.profile.prefix_cache) {
        last = last.max(task.last_seen());
        let id = task.id.clone();
        ledger.append_task(task, (1..).map(|attempt| format!("{}-{id}-{attempt}", manifest.run_id)))?;
    }
    ledger.close(last, StopReason::Complete)
}
