//! Finding the cheapest autoscaling policy that meets the SLO.

use std::path::{Path, PathBuf};

use audit::{Price, Rent};
use fleet::{
    BadDay, Clock, Deployment, Fleet, Given, Pool, Profile, Role, Signal, TuneConfig, Tuning, TuningOutput,
};
use ledger::Slo;
use words::{list, saved, scaling as say};

use super::bad_days::bad_days;
use super::deployment::DeploymentSpec;
use super::objects::{self, Written};
use super::samples::{SEEDS, samples};
use crate::files::{FilesSpec, Form};
use crate::model::read_fleet;
use crate::offered::{OfferedLoad, check_played, fit_to_replica};
use crate::options::choose;
use crate::plan::Planner;
use crate::spec::values::{self, whole};
use crate::spec::{FleetSpec, WorkloadSpec};
use crate::{Choices, Context, Options, Outcome, Report, Result, Spec};

pub const SIGNALS: Choices<Signal> = &[
    ("queue", Signal::Queue),
    ("slots", Signal::Slots),
    ("kv", Signal::Kv),
    ("memory", Signal::Memory),
    ("gateway-queue", Signal::GatewayQueue),
    ("saturation", Signal::Saturation),
    ("hbm", Signal::Memory),
];

/// A fleet and its traffic, the SLO to meet, and the bounds of the search.
pub struct HpaTuneSpec {
    fleet: FleetSpec,
    workload: WorkloadSpec,
    deployment: DeploymentSpec,
    slo: Option<Slo>,
    require: f64,
    survive: Option<Vec<BadDay>>,
    require_on_bad_day: Option<f64>,
    is_scheduled: bool,
    is_split: bool,
    policy_only: bool,
    /// Whether `--max-unavailable` was given. If not, the user's workload decides.
    states_rollout: bool,
    min_replicas: u32,
    max_replicas: Option<u32>,
    /// The metrics that a policy may scale on. With none, any may be used.
    signals: Vec<Signal>,
    memory_ceiling: f64,
    headroom: f64,
    keep_slots: bool,
    policies: Option<u32>,
    threads: Option<u32>,
    rent: Option<Rent>,
    price: Option<Price>,
    out: Option<PathBuf>,
    files: FilesSpec,
    /// The flags that tune it again.
    flags: Vec<String>,
}

impl Spec for HpaTuneSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let (workload, slo) = (WorkloadSpec::read(options)?, options.value::<Slo>("slo")?);
        let require = workload.default_requirement(slo.as_ref());
        let spec = Self {
            workload,
            deployment: DeploymentSpec::read(options)?,
            slo,
            require: options.get("require", values::required_share)?.unwrap_or(require),
            survive: options.get("survive", bad_days)?,
            require_on_bad_day: options.get("require-bad-day", values::required_share)?,
            is_scheduled: options.switch("schedule")?,
            is_split: options.switch("split")?,
            states_rollout: options.has("max-unavailable"),
            policy_only: options.switch("policy-only")?,
            min_replicas: options.get("min-replicas", whole::<0, 4096>)?.unwrap_or(1),
            max_replicas: options.get("max-replicas", whole::<1, 4096>)?,
            signals: options.list("metric", |name| choose(SIGNALS, name))?,
            memory_ceiling: options.get("memory-ceiling", values::positive_share)?.unwrap_or(1.0),
            headroom: options.get("headroom", values::share)?.unwrap_or(0.1),
            keep_slots: options.switch("keep-slots")?,
            policies: options.get("policies", whole::<1, 1_000_000>)?,
            threads: options.get("threads", whole::<1, 1024>)?,
            rent: options.get("rent", values::rent)?,
            price: options.get("price", values::token_price)?,
            out: options.path("out")?,
            fleet: FleetSpec::read(options)?,
            flags: flags(options),
            files: FilesSpec::read(options, &[Form::Markdown])?,
        };
        if let Some(most) = spec.max_replicas.filter(|&most| most < spec.min_replicas) {
            refuse!(
                "--min-replicas {} is above --max-replicas {most}. Swap or change them",
                spec.min_replicas
            );
        }
        if spec.is_scheduled && spec.fleet.day_starts.is_none() {
            refuse!(
                "--schedule must know the time of day at which the traffic begins. Add it, as in --day-starts 00:00"
            );
        }
        if spec.is_split {
            spec.fleet.check_split()?;
        }
        if spec.min_replicas == 0 && !spec.fleet.platform.has_gateway() {
            refuse!(
                "--min-replicas 0 needs a gateway that holds requests while there is no pod. Add --router gateway or \
                 --gateway-limit, or give 1 or more"
            );
        }
        Ok(spec)
    }
}

/// The config file is named and not spelled out, since it may hold a password and the page is forwarded.
fn flags(options: &Options) -> Vec<String> {
    let config = options.file().map(|file| format!("--config={}", file.display()));
    config.into_iter().chain(options.as_flags(false)).map(|flag| wire::mask_urls(&flag)).collect()
}

/// Finds the cheapest policy that meets the SLO, and writes its manifests.
pub fn hpa_tune(spec: &HpaTuneSpec, context: &Context) -> Result<Outcome> {
    let (mut fitted, present) = read_fleet(&spec.fleet, spec.is_split, context)?;
    fitted.replica = spec.fleet.replica.over(fitted.replica);
    let rent = spec.rent.as_ref().map(|rent| rent.of_replica(fitted.devices)).transpose();
    let rent = rent.map_err(|_| {
        invalid!("--rent is for each GPU, and the profile has no `devices`. Give a replica's cost")
    })?;
    spec.price
        .iter()
        .try_for_each(|price| price.check_currency(rent.as_ref()))
        .map_err(crate::Error::invalid)?;
    let fleet = Fleet::fixed(fitted.replica, spec.fleet.platform, 1);
    let read = if fleet.reads_prompts() { Planner::read } else { Planner::read_timed };
    let mut planner = read(&spec.workload, context)?;
    fit_to_replica(&mut planner, &spec.workload, spec.fleet.context_tokens, &fleet.profile)?;
    let offer = |round| {
        Ok(OfferedLoad::new(&planner, spec.workload.reseeded(round))?.starting_at(spec.fleet.day_starts))
    };
    let offered = (0..2 * SEEDS as u64).map(offer).collect::<Result<Vec<_>>>()?;
    offered[0].plan.describe(context);
    let out = spec.out.clone().unwrap_or_else(|| spec.workload.new_folder());
    objects::check_free(&out)?;
    offered[0].check_open()?;
    let first = offered[0].sample()?;
    check_played(&fleet.play(&first), &fleet.profile)?;
    let weight = fleet.weight(&first);
    let (samples, traffic) = samples(&offered, first, weight)?;
    if spec.is_scheduled && !samples.shape.is_known_day {
        refuse!(
            "--schedule needs a day that is known: --daily, --steps, or a trace of two days or more, one for tuning and \
             one for validation"
        );
    }
    let deployment = spec.deployment.deployment(&fitted, spec.fleet.memory_bytes)?;
    let (given, mut platform) = (deployment.workload.given.as_ref(), spec.fleet.platform);
    if let Some(count) = given.and_then(Given::unavailable_in_rollout).filter(|_| !spec.states_rollout) {
        platform.max_unavailable = count;
    }
    given.iter().for_each(|given| warn_of_other_settings(given, &fitted.replica, context));
    if spec.is_scheduled && samples.choosing[0].clock.day != Clock::DAY {
        context.warn("this --daily cycle stands for 24 hours, so the schedule adds its pods too early. Tune with --duration 24h before you apply it");
    }
    let config = TuneConfig {
        fitted,
        stated: spec.fleet.replica,
        server: deployment.server,
        platform,
        slos: offered[0].slos(spec.slo.as_ref()),
        require: spec.require,
        survive: spec.survive.clone(),
        require_on_bad_day: spec.require_on_bad_day,
        is_scheduled: spec.is_scheduled,
        is_split: spec.is_split,
        tries_levers: !spec.policy_only,
        min_replicas: spec.min_replicas,
        max_replicas: spec.max_replicas,
        signals: spec.signals.clone(),
        memory_ceiling: spec.memory_ceiling,
        headroom: spec.headroom,
        keeps_slots: spec.keep_slots,
        policies: spec.policies.map(|count| count as usize),
        present,
        traffic,
    };
    let progress = |tried: usize, policies: usize| {
        context.advance(
            say::trying(),
            Some((tried as f64 / policies as f64).min(1.0)),
            say::policies_tried(tried),
        );
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(spec.threads.unwrap_or(0) as usize).build();
    let pool = pool.map_err(|error| invalid!("{error}. Lower --threads"))?;
    let mut tuning = pool.install(|| fleet::tune(&config, &samples, &progress, &context.cancel))?;
    tuning.findings.extend(offered[0].plan.traffic.caveats.iter().map(ledger::Caveat::finding));
    if tuning.is_of_part() {
        tuning.recommended = None;
    }
    let most = tuning.of(tuning.recommended.unwrap_or(Role::Winner)).map_or(0, |it| it.replicas[1]);
    if let Some(count) = given.and_then(Given::replicas).filter(|&count| count > most.into()) {
        context.warn(format!(
            "your workload has {count} replicas, and this advice allows at most {most}. Check that this is all of its \
             traffic before you apply it"
        ));
    }
    tuning.add_cost(rent, spec.price.clone());

    std::fs::create_dir_all(&out).map_err(|cause| ledger::Error::Write { path: out.clone(), cause })?;
    let is_advised = tuning.recommended == Some(Role::Winner);
    let Written { files, routes } = write_manifests(&tuning, &deployment, &out)?;
    let folders = routes.iter().filter(|it| it.commands.is_ok()).map(|it| format!("{}/", it.route.folder()));
    let written = Vec::from_iter(folders.chain(files.iter().map(|file| file.to_string())));
    let lacks_memory_size = files.contains(&"hpa.yaml")
        && !files.contains(&"gke.yaml")
        && tuning.timeline_metric.0 == Signal::Memory;
    let [workload, prefill] = [deployment.workload, deployment.prefill]
        .map(|it| format!("{}/{}", it.kind.as_ref().to_lowercase(), it.name));
    tuning.output = TuningOutput {
        folder: out.display().to_string(),
        routes,
        workloads: [workload, prefill],
        namespace: deployment.namespace,
        flags: spec.flags.clone(),
    };
    let command = format!("goodput hpa tune {}", shell_words::join(&spec.flags));
    let page = render::tuning_page(&tuning, context.page(&command));
    let inputs: Vec<_> = spec.fleet.hpa.iter().chain([&spec.fleet.profile]).collect();
    spec.files.write_markdown(|| render::tuning(&tuning), &command, &inputs, context)?;
    let mut outcome = Outcome::save(Report::Tuning(Box::new(tuning)), &page, &out, context)?;
    if !written.is_empty() {
        let note = if is_advised {
            saved::manifests(list(&written))
        } else {
            saved::unadvised_manifests(list(&written))
        };
        let notes = [note].into_iter().chain(lacks_memory_size.then(saved::no_gke));
        outcome.notes.extend(notes.map(|note| note.get(context.language).to_owned()));
    }
    Ok(outcome)
}

/// Writes those of the best policy. While KEDA cannot read its metrics, it falls back on the fixed fleet.
fn write_manifests(tuning: &Tuning, deployment: &Deployment, out: &Path) -> Result<Written> {
    let (winner, fixed) =
        tuning.of(Role::Winner).zip(tuning.of(Role::Fixed)).expect("both are always candidates");
    let policy = winner.policy.as_ref().expect("the winner is a policy");
    let autoscaler = &policy.autoscaler(deployment.server);
    let main = Pool { autoscaler, slots: policy.slots, fallback: fixed.replicas[0] };
    let prefill = policy.prefill.as_ref().map(|it| it.autoscaler(deployment.server));
    let prefill = prefill.as_ref().zip(fixed.prefill_replicas);
    let prefill = prefill.map(|(autoscaler, [fallback, _])| Pool { autoscaler, fallback, ..main });
    objects::write(out, main, prefill, deployment, &tuning.platform, tuning.recommended == Some(Role::Winner))
}

/// The simulation holds only for the profile's settings, and the patch sets its batch size.
fn warn_of_other_settings(given: &Given, profile: &Profile, context: &Context) {
    let [slots, budget] = given.batch_limits();
    let settings = [
        ("batch size", "slots", slots, profile.slots),
        ("token budget", "token-budget", budget, profile.token_budget),
    ];
    for (name, flag, own, simulated) in settings {
        if let Some(own) = own.filter(|_| own != simulated) {
            let simulated = simulated.map_or("none".into(), |it| it.to_string());
            context.warn(format!(
                "your workload has a {name} of {own}, and the simulated replica has {simulated}. Add --{flag} {own} to tune for yours"
            ));
        }
    }
}
