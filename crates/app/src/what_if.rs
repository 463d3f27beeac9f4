//! Predicting the capacity of configurations that were never measured, and ranking them.

use std::sync::atomic::{AtomicUsize, Ordering};

use audit::{Audit, AuditOptions, RequireVerdict, RunReport, Subject};
use fleet::{Capacity, Configuration, Fitted, Fleet, WhatIf, highest_load};
use ledger::{Arrival, Axis, Extrapolation, LedgerSummary, Nanos, Stop, StopReason, StopRule};
use rayon::prelude::*;
use words::{Finding, scaling as say};

use crate::files::{FilesSpec, Form};
use crate::model::read_fleet;
use crate::offered::{OfferedLoad, fit_to_replica};
use crate::options::{Parsed, required};
use crate::plan::Planner;
use crate::simulate::manifest;
use crate::spec::{PatternSpec, PromptSource, Rate};
use crate::{Context, Options, Outcome, Report, Result, SimulateSpec, Spec};

/// The settings that `--try` may vary. `split` stands for the two pools' sizes.
const SETTINGS: [&str; 11] = [
    "slots",
    "token-budget",
    "kv-tokens",
    "prefix-cache",
    "scheduler",
    "max-queue",
    "kv-transfer",
    "router",
    "gateway-limit",
    "replicas",
    "split",
];
const MOST_CONFIGURATIONS: usize = 256;
/// A trial at a rate lasts long enough for so many requests, within these bounds. One of a closed loop lasts a fixed time.
const TRIAL_REQUESTS: f64 = 4000.0;
const TRIAL_SECONDS: [f64; 2] = [120.0, 3600.0];
const CLOSED_TRIAL: Nanos = Nanos::from_secs(600);

/// A simulation for each combination of the values to try.
pub struct WhatIfSpec {
    cases: Vec<(String, SimulateSpec)>,
    files: FilesSpec,
    /// The flags that rank them again.
    flags: Vec<String>,
}

impl Spec for WhatIfSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let files = FilesSpec::read(options, &[Form::Markdown])?;
        let tried =
            required("--try", Some(options.all("try", values_to_try)?).filter(|all| !all.is_empty()))?;
        if let Some(name) = ["hpa", "demand", "out", "ramp", "steps", "daily", "requests"]
            .into_iter()
            .find(|name| options.has(name))
        {
            refuse!(
                "--{name} does not apply, since each configuration is simulated at the steady load that it can hold. Leave it out"
            );
        }
        if tried.iter().fold(1usize, |count, (_, values)| count.saturating_mul(values.len()))
            > MOST_CONFIGURATIONS
        {
            refuse!("--try makes more than {MOST_CONFIGURATIONS} configurations. Give fewer values");
        }
        let mut combinations = vec![Vec::<(&str, &str)>::new()];
        for (name, values) in &tried {
            let with_each =
                |some: Vec<_>| values.iter().map(move |value| [&some[..], &[(&**name, &**value)]].concat());
            combinations = combinations.into_iter().flat_map(with_each).collect();
        }
        let (mut cases, untried) = (Vec::new(), options.clone());
        for combination in combinations {
            *options = untried.clone();
            combination.iter().try_for_each(|&(name, value)| set(options, name, value))?;
            let name = combination
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .collect::<Vec<_>>()
                .join(" ");
            cases.push((name, options.read_all(SimulateSpec::read)?));
        }
        let varies = |flag: &String| tried.iter().any(|(name, _)| flag.starts_with(&format!("--{name}=")));
        let fixed =
            cases[0].1.flags.iter().filter(|flag| !varies(flag) && !flag.contains("-replicas=")).cloned();
        let flags = fixed
            .chain(tried.iter().map(|(name, values)| format!("--try={name}={}", values.join(","))))
            .collect();
        Ok(Self { cases, files, flags })
    }
}

fn values_to_try(text: &str) -> Parsed<(String, Vec<String>)> {
    let advice = || {
        format!("give a setting and its values, as in slots=16,32. The settings are {}", SETTINGS.join(", "))
    };
    let (name, values) = text.split_once('=').ok_or_else(advice)?;
    let (name, values) = (Options::name(name.trim()), values.split(',').map(|value| value.trim().to_owned()));
    let is_plain = text.is_ascii() && SETTINGS.contains(&&*name);
    is_plain.then(|| (name, values.collect())).ok_or_else(advice)
}

/// Puts a value in place of whatever the options have for that setting.
fn set(options: &mut Options, name: &str, value: &str) -> Result<()> {
    match (name, value.split_once(':')) {
        ("split", Some((prefill, decode))) => {
            options.split_off(&["replicas"]);
            set(options, "prefill-replicas", prefill)?;
            set(options, "decode-replicas", decode)?;
        }
        ("split", None) if value == "off" => {
            drop(options.split_off(&["prefill-replicas", "decode-replicas"]))
        }
        ("split", None) => {
            refuse!("--try split={value}: give the prefill and the decode replicas, as in 1:3, or off")
        }
        _ => {
            options.split_off(&[name]);
            options.add_text(name, value);
        }
    }
    Ok(())
}

/// The workload and the requirement, which every configuration shares.
struct Trials<'a> {
    planner: Planner,
    fitted: &'a Fitted,
    axis: Axis,
    required: [Option<f64>; 2],
    context: &'a Context<'a>,
}

/// Finds each configuration's capacity by simulation, and ranks them by goodput for each GPU.
pub fn what_if(spec: &WhatIfSpec, context: &Context) -> Result<Outcome> {
    let first = &spec.cases[0].1;
    let (fitted, _) = read_fleet(&first.fleet, context)?;
    spec.cases[1..].iter().try_for_each(|(_, case)| read_fleet(&case.fleet, context).map(drop))?;
    let profiles = spec.cases.iter().map(|(_, case)| case.fleet.replica.over(fitted.replica));
    let smallest =
        profiles.min_by_key(|profile| profile.kv_tokens.unwrap_or(u32::MAX)).expect("there is a case");
    let (workload, slo) = (&first.workload, first.record.slo.as_ref());
    let mut planner = Planner::read(workload, context)?;
    fit_to_replica(&mut planner, workload, first.fleet.context_tokens, &smallest)?;
    let offered = OfferedLoad::new(&planner, workload.clone())?;
    let has_agents = workload.classes.iter().any(|class| class.source == PromptSource::Agents);
    let (axis, start) = match (offered.plan.load.pattern, &workload.load.pattern) {
        (_, PatternSpec::Closed { concurrency: None }) if !has_agents => (Axis::Rate, 1.0),
        (ledger::Pattern::Closed { concurrency }, _) => (Axis::Concurrency, concurrency.into()),
        (ledger::Pattern::Open { rate, .. }, _) => (Axis::Rate, rate),
    };
    let required = match first.record.required() {
        [None, None] => [Some(workload.default_requirement(slo)), None],
        given => given,
    };
    let (trials, done) = (Trials { planner, fitted: &fitted, axis, required, context }, AtomicUsize::new(0));
    let rank = |(name, case): &(String, SimulateSpec)| {
        let ranked = trials.configuration(name, case, start)?;
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        let share = done as f64 / spec.cases.len() as f64;
        context.advance(say::simulating(), Some(share), say::configurations_done(done, spec.cases.len()));
        Ok(ranked)
    };
    let mut ranked: Vec<_> = spec.cases.par_iter().map(rank).collect::<Result<_>>()?;
    let goodput = |it: &Configuration| it.capacity.goodput_per_gpu.unwrap_or(-1.0);
    ranked.sort_by(|a, b| goodput(&b.0).total_cmp(&goodput(&a.0)));
    let mut findings = Vec::<Finding>::new();
    for finding in ranked.iter().flat_map(|(_, own)| own) {
        if findings.iter().all(|other| other.code != finding.code) {
            findings.push(finding.clone());
        }
    }
    let ranking: Vec<_> = ranked.into_iter().map(|(configuration, _)| configuration).collect();
    let classes = offered.plan.traffic.classes.iter();
    let report = WhatIf {
        format: 1,
        kind: "what_if",
        evidence: "simulated",
        axis,
        slo: classes.map(|class| class.slo.as_ref().or(slo).cloned().unwrap_or_default()).collect(),
        require: required[0],
        require_sessions: required[1],
        winner: ranking[0].capacity.load.map(|_| ranking[0].name.clone()),
        ranking,
        findings,
        counts_sessions: offered.plan.traffic.has_turns(),
        are_gpus_assumed: fitted.devices.is_none(),
    };
    let command = format!("goodput whatif {}", shell_words::join(&spec.flags));
    spec.files.write_markdown(|| render::what_if(&report), &command, &[&first.fleet.profile], context)?;
    Ok(Report::WhatIf(Box::new(report)).into())
}

impl Trials<'_> {
    /// A configuration's capacity and its range, and the warnings about that prediction.
    fn configuration(
        &self,
        name: &str,
        case: &SimulateSpec,
        start: f64,
    ) -> Result<(Configuration, Vec<Finding>)> {
        let fleet = case.fleet_of(self.fitted, None);
        let gpus =
            (fleet.replicas + fleet.prefill_replicas).saturating_mul(self.fitted.devices.unwrap_or(1).max(1));
        let search =
            |fleet: &Fleet, start| highest_load(self.axis, start, |load| self.trial(case, fleet, load));
        let per_gpu =
            |report: &RunReport| report.figures.goodput_tokens_per_s.value.unwrap_or(0.0) / f64::from(gpus);
        let mut findings: Vec<_> = fleet.assumptions().into_iter().map(ledger::Assumption::finding).collect();
        let (mut capacity, mut range) = (Capacity::default(), None);
        if let Some((load, report, is_bounded)) = search(&fleet, start)? {
            findings.extend(report.simulation.iter().filter_map(|it| Extrapolation::finding(&it.beyond)));
            let own = per_gpu(&report);
            if let Some(extremes) =
                self.fitted.extremes(&case.fleet.replica, &fleet, &self.offered(case, load)?.sample()?)
            {
                let [least, most] = extremes.map(|profile| {
                    Ok::<_, crate::Error>(
                        search(&Fleet { profile, ..fleet.clone() }, load)?.map_or(0.0, |it| per_gpu(&it.1)),
                    )
                });
                let (least, most) = (least?, most?);
                range = Some([own.min(least).min(most), own.max(least).max(most)]);
            }
            let figures = Some(report.figures);
            capacity = Capacity {
                load: Some(load),
                is_lower_bound: !is_bounded,
                goodput_per_gpu: Some(own),
                figures,
            };
        }
        let verdict = if capacity.load.is_some() { RequireVerdict::Pass } else { RequireVerdict::Fail };
        let flags = case.flags.clone();
        Ok((
            Configuration { name: name.into(), gpus, verdict, capacity, goodput_per_gpu_range: range, flags },
            findings,
        ))
    }

    fn offered(&self, case: &SimulateSpec, load: f64) -> Result<OfferedLoad> {
        let mut workload = case.workload.clone();
        if let (Axis::Rate, PatternSpec::Closed { .. }) = (self.axis, &workload.load.pattern) {
            workload.load.pattern = PatternSpec::Open {
                rate: Rate::Steady(load),
                arrival: Arrival::Poisson,
                burstiness: None,
                bursts: None,
            };
        }
        let length = match (self.axis, &workload.load.pattern) {
            (Axis::Rate, PatternSpec::Replay { .. }) => None,
            (Axis::Rate, _) => Some(Nanos::from_secs_f64(
                (TRIAL_REQUESTS / load).clamp(TRIAL_SECONDS[0], TRIAL_SECONDS[1]).round(),
            )),
            _ => Some(CLOSED_TRIAL),
        };
        workload.load.stop = workload.load.stop.or(length.map(StopRule::Duration));
        OfferedLoad::new(&self.planner, workload.at(self.axis, load))
    }

    /// The report of a simulation at one load, if it meets the requirement.
    fn trial(&self, case: &SimulateSpec, fleet: &Fleet, load: f64) -> Result<Option<RunReport>> {
        self.context.check_cancelled()?;
        // A load so light that no request comes, or so heavy that it cannot be simulated, shows nothing.
        let Ok((sample, offered)) = self.offered(case, load).and_then(|it| Ok((it.sample()?, it))) else {
            return Ok(None);
        };
        let played = fleet.play::<false>(&sample);
        let manifest = manifest(case, self.fitted, fleet, &offered, played.summary(fleet, self.fitted));
        let ([start, mut at_ns], [require, require_sessions]) = (played.window, self.required);
        let subject = Subject::Run { manifest: Box::new(manifest), start: Some(start) };
        let mut audit =
            Audit::new(subject, AuditOptions { require, require_sessions, ..AuditOptions::default() });
        let (mut tasks, mut attempts) = (0, 0);
        for task in played.into_tasks(&offered.plan.traffic, fleet.profile.prefix_cache) {
            (tasks, attempts, at_ns) =
                (tasks + 1, attempts + task.attempts.len() as u64, at_ns.max(task.last_seen()));
            audit.add(&task);
        }
        let stop = Some(Stop { at_ns, reason: StopReason::Complete, tasks, attempts });
        Ok(Some(audit.finish(&LedgerSummary { stop, ..LedgerSummary::default() }))
            .filter(RunReport::is_seen_to_pass))
    }
}
