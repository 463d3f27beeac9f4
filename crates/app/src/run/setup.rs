//! From a spec to the plan of each run. Every mistake that needs no server is found before one is contacted.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};

use audit::LiveTally;
use engine::{Exporter, Settings, Timestamping};
use ledger::{Api, Client, Ending, Manifest, Pattern, StopRule, Target, TimestampSource, Warmup};
use simserver::Server;
use words::live as say;
use workload::RetryPolicy;
use workload::Traffic;

use crate::plan::{Planner, WorkloadPlan, warmup_time};
use crate::server::{self, Discovered, Forms, Services, Wait};
use crate::spec::{ForceLength, WorkloadSpec};
use crate::{Context, Result, RunSpec};

/// File descriptors that are kept for everything but the requests' connections.
const SPARE_DESCRIPTORS: u64 = 32;

/// What every run of a job shares: its files, and what the server said of itself.
pub struct Setup<'a> {
    pub spec: &'a RunSpec,
    pub planner: Planner,
    pub services: Services<'a>,
    pub wait: Wait,
    pub exporters: Vec<Exporter>,
    /// The server of our own live metrics, and their counters, which go on through the runs of a sweep.
    pub export: Option<(Server, Arc<Mutex<LiveTally>>)>,
    /// The refusals to which each class's requests have been adapted, so that no later run meets them again.
    refusals: Mutex<Vec<(usize, Ending)>>,
}

/// Everything that one run needs to begin.
pub struct RunPlan {
    pub manifest: Manifest,
    pub workload: WorkloadPlan,
    pub forms: Forms,
    /// The arguments of [`Setup::plan`], by which it can be planned again.
    pub source: (WorkloadSpec, u64),
    pub settings: Settings,
}

impl<'a> Setup<'a> {
    /// `first` is the first run's workload.
    pub fn new(spec: &'a RunSpec, first: &WorkloadSpec, context: &Context) -> Result<Self> {
        check_descriptors(spec, first)?;
        let mut planner = Planner::read(&spec.workload, context)?;
        let export = spec.metrics.export.map(export).transpose()?;
        let wait = Wait::new(spec.server.wait);
        let services = Services::discover(spec, &wait, context)?;
        let found = services.main();
        wait.end(context);
        check_jetstream(spec, found.api)?;
        if spec.traceparent && found.replicas[0].headers.has("traceparent") {
            refuse!(
                "--header sets traceparent, which --traceparent sets for each attempt. Give only one of them"
            );
        }
        (0..first.classes.len())
            .try_for_each(|class| planner.check_api(class, services.of_class(class).api))?;
        let context_tokens = services.give_contexts(&mut planner);
        planner.fit_to(&spec.workload, context_tokens)?;
        let exporters = server::exporters(&spec.metrics, found, context);
        Ok(Self { spec, planner, services, wait, exporters, export, refusals: Mutex::default() })
    }

    /// Plans one run, after earlier ones have taken `rows_consumed` conversations from the datasets.
    pub fn plan(&self, run: &WorkloadSpec, rows_consumed: u64) -> Result<RunPlan> {
        let (spec, found) = (self.spec, self.services.main());
        check_descriptors(spec, run)?;
        let mut workload = self.planner.plan(run, rows_consumed)?;
        self.choose_defaults(&mut workload);
        workload.traffic.checks_output = spec.idle_time.is_some();
        let classes = &workload.traffic.classes;
        // Forced past its end, a healthy model loops too.
        let is_free = workload.traffic.checks_output && run.force_length == ForceLength::Auto;
        let force_length = if is_free { ForceLength::Never } else { run.force_length };
        let mut forms = self.services.forms(force_length, classes);
        for (class, refusal) in self.refusals.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            forms.adapt_to(*class, refusal);
        }
        let mean_output = workload.forecast.lengths.output.mean.unwrap_or(0.0);
        let needed = || workers(spec.own_shard().load(workload.peak_pattern()), mean_output);
        let workers = spec.workers.map_or_else(needed, |workers| workers as usize);
        let receiving =
            if spec.kernel_timestamps { Timestamping::probe() } else { Timestamping::without_stamps() };
        let mut manifest = Manifest {
            format: ledger::FORMAT,
            run_id: run.run_id.clone(),
            started_at: String::new(),
            target: self.target(),
            server: found.server.clone(),
            declared: spec.record.declared.clone(),
            workload: workload.traffic.record(run.tokenizer.clone()),
            load: workload.load.clone(),
            slo: spec.record.slo.clone(),
            percentiles: spec.record.percentiles.clone(),
            client: client(workers, receiving.stamps()),
            flags: spec.flags.clone(),
            simulation: None,
            shard: spec.shard,
            merged: None,
        };
        forms.record(&mut manifest, &spec.server.secrets);
        manifest.server.simulated |=
            (0..classes.len()).any(|class| self.services.of_class(class).server.simulated);
        let gates = classes.iter().filter_map(|class| class.gate.as_ref());
        let graders = gates.map(|gate| if gate.command.is_some() { run.grading.jobs as usize } else { 1 });
        let settings = Settings {
            addresses: self.services.addresses().0,
            backlog: Default::default(),
            workers,
            graders: graders.max().unwrap_or(0),
            receiving,
            retry: RetryPolicy { retries: run.load.retries, backoff: run.load.backoff },
            finish_reasons: spec.finish_reasons.clone(),
            tokenizer: workload.traffic.tokenizer.clone(),
            save_text: spec.save_text,
            failures: Mutex::default(),
            common_fields: manifest.target.body.keys().cloned().collect(),
            is_shard: spec.shard.is_some(),
            secrets: spec.server.secrets.clone(),
            interrupt: Arc::default(),
        };
        Ok(RunPlan { manifest, workload, forms, source: (run.clone(), rows_consumed), settings })
    }

    /// The name of the header that carries each session's id, if one is sent.
    pub fn session_header(&self, traffic: &Traffic) -> Option<String> {
        self.spec.session_header.name(traffic.has_turns(), &self.services.main().replicas[0].headers)
    }

    /// Changes what the server refused, for this run and any later one, and says so. False if nothing can be changed.
    pub fn adapt(&self, forms: &mut Forms, class: usize, refusal: &Ending, context: &Context) -> bool {
        let Some(change) = forms.adapt_to(class, refusal) else { return false };
        context.note(change);
        self.refusals.lock().unwrap_or_else(PoisonError::into_inner).push((class, refusal.clone()));
        true
    }

    /// Tells the user which server is about to be loaded.
    pub fn announce_server(&self, manifest: &Manifest, context: &Context) {
        let server = render::server(manifest);
        match &self.services.main().replicas[0].key_variable {
            Some(variable) => context.fact(say::server(), say::with_key(server, variable)),
            None => context.fact(say::server(), server),
        }
        for class in &manifest.workload.classes {
            if let (Some(name), Some(url)) = (&class.name, &class.url) {
                let model = class.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
                context.fact(say::server(), format!("{name}: {url}{model}"));
            }
        }
        if let Some(urls) = words::list(self.exporters.iter().map(|exporter| &exporter.url)).non_empty() {
            context.fact(say::metrics(), urls);
        }
        if let Some((server, _)) = &self.export {
            context.fact(say::exporting(), format!("http://{}/metrics", server.address));
        }
    }

    /// Tells the user what is about to be sent to it, and when.
    pub fn announce_load(&self, workload: &WorkloadPlan, context: &Context) {
        workload.describe(context);
        if let Some(shard) = self.spec.shard {
            context.fact(say::shard(), say::shard_of_load(shard.to_string()));
        }
        if let Some(at) = self.spec.start_at {
            let left = at.duration_since(jiff::Timestamp::now()).as_secs_f64();
            let when = if left < 0.0 { say::started_ago } else { say::starts_in };
            context.fact(say::start(), when(at.to_string(), say::clock(left.abs())));
        }
        workload.forecast.findings.iter().for_each(|finding| context.warn(&finding.message));
    }

    /// The defaults that depend on the server or on sharding.
    fn choose_defaults(&self, WorkloadPlan { load, defaults, traffic, .. }: &mut WorkloadPlan) {
        let (spec, Discovered { model, other_models, .. }) = (self.spec, self.services.main());
        // Every shard's window must open at one instant, which a count of a closed loop's requests would not give.
        if let (Some(_), None, Pattern::Closed { .. }, StopRule::Duration(length)) =
            (spec.shard, spec.workload.load.warmup, load.pattern, load.stop)
        {
            defaults.forget("--warmup");
            load.warmup = Warmup::Duration(defaults.choose("--warmup", warmup_time(length)));
        }
        if spec.server.model.is_none() && model != Target::UNNAMED {
            let others = format!(" (the server lists {other_models} more)");
            defaults.0.insert(0, format!("--model {model}{}", if *other_models > 0 { &others } else { "" }));
        }
        let classes = traffic.record(None).classes;
        let usual: Vec<_> =
            classes.iter().filter(|class| class.slo.is_none()).map(ledger::Class::default_slo).collect();
        // Where the kinds differ, the report gives each class's.
        if let (None, [first, rest @ ..]) = (&spec.record.slo, &usual[..])
            && rest.iter().all(|other| other == first)
        {
            defaults.choose("--slo", first);
        }
    }

    /// The target, without what the form of the requests decides.
    fn target(&self) -> Target {
        let Discovered { replicas, api, model, .. } = self.services.main();
        Target {
            proxy: replicas[0].endpoint.proxy().map(|proxy| proxy.display("")),
            api: *api,
            model: model.clone(),
            headers: replicas[0].headers.given.clone(),
            finish_reasons: self.spec.finish_reasons.clone(),
            ..Target::default()
        }
    }
}

/// The manifest's description of this load generator.
pub fn client(workers: usize, timestamps: TimestampSource) -> Client {
    let platform = format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    Client {
        tool: "goodput".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        platform,
        workers,
        timestamps,
    }
}

fn export(address: SocketAddr) -> Result<(Server, Arc<Mutex<LiveTally>>)> {
    let live = Arc::<Mutex<LiveTally>>::default();
    let shown = live.clone();
    let text = move || shown.lock().map(|live| render::prometheus(&live.figures)).unwrap_or_default();
    match Server::metrics(address, text) {
        Ok(server) => Ok((server, live)),
        Err(error) => refuse!("cannot listen on {address} ({error}). Give --export-metrics another port"),
    }
}

fn check_descriptors(spec: &RunSpec, run: &WorkloadSpec) -> Result<()> {
    let limit = engine::reserve_descriptors();
    if let Some(concurrency) = run.load.pattern.concurrency()
        && spec.own_shard().share(concurrency.into()) + SPARE_DESCRIPTORS > limit
    {
        refuse!(
            "--concurrency {concurrency} needs more open files than this machine's limit of {limit}. \
             Raise it (ulimit -n), or lower the load"
        );
    }
    Ok(())
}

/// Refuses the options that JetStream would ignore or reject.
fn check_jetstream(spec: &RunSpec, api: Api) -> Result<()> {
    let flag = match api {
        _ if !api.is_jetstream() => return Ok(()),
        _ if !spec.server.streams => "--no-stream",
        _ if spec.workload.force_length == ForceLength::Always => "--force-length always",
        Api::Jetstream if spec.server.extra_body.contains_key("temperature") => "--temperature",
        Api::Jetstream if !spec.server.extra_body.is_empty() => "--extra-body",
        _ => return Ok(()),
    };
    refuse!("JetStream's API does not support {flag}. Leave it out")
}

/// How many timed threads a load needs. Each keeps spare connections, so a light load does not get one for every core.
fn workers(pattern: Pattern, mean_output: f64) -> usize {
    let needed = match pattern {
        Pattern::Closed { concurrency } => concurrency.div_ceil(128) as usize,
        Pattern::Open { rate, .. } => (rate * (mean_output + 20.0) / 15_000.0).ceil() as usize,
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    needed.min(pattern.slots().map_or(usize::MAX, |slots| slots as usize)).clamp(1, cores.min(256))
}
