//! Playing a workload through a fleet of fitted replicas, on virtual time.

use std::path::Path;

use fleet::{ClosedLoop, Fitted, Fleet, LARGEST_FLEET, Request, Simulated};
use ledger::{
    Attempt, Manifest, Nanos, Origin, Pattern, Record, RunFolder, Server, Simulation, StopReason, StopRule,
    Target, Task, TimestampSource,
};
use serde_json::json;

use crate::compute::save_run;
use crate::model::read_fleet;
use crate::offered::OfferedLoad;
use crate::run::client;
use crate::spec::values::whole;
use crate::spec::{FleetSpec, RecordSpec, WorkloadSpec};
use crate::{AuditSpec, Context, Options, Outcome, Result, Spec};

/// A fleet, the workload to play through it, and how to judge the result.
pub struct SimulateSpec {
    fleet: FleetSpec,
    /// The size of a fixed fleet, or the one that an autoscaler starts from.
    replicas: Option<u32>,
    workload: WorkloadSpec,
    record: RecordSpec,
    audit: AuditSpec,
    /// The flags that simulate it again.
    flags: Vec<String>,
}

impl Spec for SimulateSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let record = RecordSpec::read(options, &mut wire::Secrets::default())?;
        let audit: AuditSpec = options.split_off(&["demand", "derate", "rent"]).into_spec()?;
        Ok(Self {
            replicas: options.get("replicas", whole::<1, LARGEST_FLEET>)?,
            workload: WorkloadSpec::read(options)?,
            fleet: FleetSpec::read(options)?,
            audit: audit.or_require(record.required()),
            record,
            flags: flags(options),
        })
    }
}

/// The options that were taken, but for where and how the report is written, and `--set`, which may hold a secret.
fn flags(options: &Options) -> Vec<String> {
    let own =
        options.taken().filter(|(name, _)| !["out", "set", "json", "full", "lang", "title"].contains(name));
    own.map(|(name, text)| text.map_or_else(|| format!("--{name}"), |text| format!("--{name}={text}")))
        .collect()
}

/// Simulates a fleet, writes an ordinary ledger of its requests, and reports it.
pub fn simulate(spec: &SimulateSpec, context: &Context) -> Result<Outcome> {
    let (fitted, autoscaler) = read_fleet(&spec.fleet, context)?;
    let offered = OfferedLoad::seeded(&spec.workload, fitted.replica, 1, context)?.remove(0);
    let out = spec.record.out.clone().unwrap_or_else(|| spec.workload.new_folder());
    RunFolder::check_free(&out)?;
    let replicas = spec.replicas.or(autoscaler.as_ref().map(|it| it.spec.min_replicas)).unwrap_or(1);
    let fleet = Fleet { profile: fitted.replica, platform: spec.fleet.platform, replicas, autoscaler };
    let simulated = play(&fleet, &offered)?;
    let mut summary = simulated.summary(&fleet, &fitted);
    if let Some(demand) = spec.audit.plan.demand {
        let slo = spec.record.slo.as_ref();
        let (slos, require) =
            (offered.slos(slo), spec.record.require.unwrap_or(spec.workload.default_requirement(slo)));
        let scale = |rate, factor| offered.scaled(&simulated.sample, rate, factor);
        summary.needed = fleet.needed(&simulated.sample, demand, &slos, require, &context.cancel, &scale)?;
    }
    context.check_cancelled()?;
    if !simulated.has_token_times() {
        context.note("note: with over ten million tokens, the ledger does not store the time of each token.");
    }
    write_ledger(&out, &manifest(spec, &fitted, &fleet, &offered, summary), simulated)?;
    save_run(&out, &spec.audit, context)
}

fn play(fleet: &Fleet, offered: &OfferedLoad) -> Result<Simulated> {
    let (load, [start, end, until]) = (&offered.plan.load, offered.span());
    let (Pattern::Closed { concurrency }, None) = (load.pattern, &fleet.autoscaler) else {
        return Ok(fleet.simulate_open(offered.sample()?));
    };
    let requests = if let StopRule::Requests(count) = load.stop { Some(count as usize) } else { None };
    let load = ClosedLoop { concurrency, requests, window: [start, end], until, seed: offered.seed };
    fleet.simulate_closed(load, &|count| offered.requests(std::iter::repeat_n(Nanos::ZERO, count)))
}

fn manifest(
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

fn write_ledger(out: &Path, manifest: &Manifest, mut simulated: Simulated) -> ledger::Result<()> {
    let (_, mut ledger) = RunFolder::create(out, manifest)?;
    let ([start, mut last], requests) = (simulated.sample.window, &simulated.sample.requests);
    let mut order: Vec<_> = (0..requests.len()).filter(|&at| requests[at].due < Nanos::MAX).collect();
    order.sort_by_key(|&at| requests[at].due);
    ledger.append(&Record::Start { at_ns: start })?;
    for at in order {
        let Request { due, input, output, class } = simulated.sample.requests[at];
        let ending = simulated.take_ending(at, manifest.load.timeout_ns);
        last = last.max(ending.ended_ns.unwrap_or(last));
        let class = manifest.workload.classes[usize::from(class)].name.clone();
        let task = Task {
            id: format!("t{at}"),
            phase: simulated.sample.phase(due),
            due,
            target_input: Some(input),
            target_output: Some(output),
            origin: Origin { class, ..Origin::default() },
            attempts: vec![Attempt { ready: due, begun: due, ending, ..Attempt::default() }],
            ..Task::default()
        };
        ledger.append_task(task, [format!("{}-t{at}-1", manifest.run_id)])?;
    }
    ledger.close(last, StopReason::Complete)
}
