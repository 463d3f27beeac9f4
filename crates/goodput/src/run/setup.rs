//! From flags to checked plans. Every mistake that needs no server is found before one is contacted.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use engine::{Exporter, Receiving, RetryPolicy, Settings};
use ledger::{Client, Manifest, Pattern, Stamps, StopRule, Target};
use serde_json::{Map, Value};
use workload::Spread;

use super::access::Access;
use super::args::{Args, Timestamps, WorkArgs};
use super::body::{self, Body};
use super::discover::{Discovered, discover};
use super::export::Export;
use super::load;
use super::shard::{self, ShardArgs};
use super::work::{Sending, Work};
use crate::declared;
use crate::exit::Failure;

/// Descriptors that are not connections of attempts.
const SPARE_DESCRIPTORS: u64 = 32;

type Declared = BTreeMap<String, Option<String>>;

/// What every run of a command shares.
pub struct Setup<'a> {
    pub args: &'a Args,
    /// One for each replica. The first has the secrets of all, and speaks for them.
    pub servers: Vec<Access>,
    found: Discovered,
    pub exporters: Vec<Exporter>,
    pub export: Option<Export>,
    extra: Map<String, Value>,
    declared: Declared,
    work: Work,
    pub sharding: ShardArgs,
}

/// What a sweep or a search sets for each run.
#[derive(Clone)]
pub struct Variation {
    pub run_id: String,
    pub seed: u64,
    pub concurrency: Option<u32>,
    pub rate: Option<f64>,
    pub input: Option<Spread>,
    pub stop: Option<StopRule>,
    /// Conversations that earlier runs have taken from the datasets.
    pub after: u64,
    /// One task at a time, in place of the load that the flags describe.
    pub is_alone: bool,
}

pub struct Plan {
    pub manifest: Manifest,
    pub sending: Sending,
    pub body: Body,
    pub settings: Settings,
}

/// The flags that the user left to us, with what was chosen.
#[derive(Clone, Default)]
pub struct Defaults(pub Vec<String>);

impl Defaults {
    pub fn or<T: Display>(&mut self, flag: &str, given: Option<T>, default: T) -> T {
        given.unwrap_or_else(|| {
            let said = format!("{flag} {default}");
            self.0.extend((!self.0.contains(&said)).then_some(said));
            default
        })
    }
}

impl Variation {
    /// With the first of any list.
    pub fn of(args: &WorkArgs) -> Self {
        Self {
            run_id: args
                .workload
                .run_id
                .clone()
                .unwrap_or_else(|| format!("{:012x}", rand::random::<u64>() >> 16)),
            seed: args.workload.seed,
            concurrency: args.load.concurrency.as_ref().map(|list| list.0[0]),
            rate: args.load.rate.as_ref().map(|list| list.0[0]),
            input: None,
            stop: None,
            after: 0,
            is_alone: false,
        }
    }

    pub fn folder(&self, given: Option<&PathBuf>) -> PathBuf {
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        given.cloned().unwrap_or_else(|| PathBuf::from("goodput-runs").join(format!("{now}-{}", self.run_id)))
    }
}

impl<'a> Setup<'a> {
    /// `first` is what the first run will have.
    pub fn new(args: &'a Args, first: &Variation, sharding: ShardArgs) -> Result<Self, Failure> {
        let mut servers = Access::all(&args.server).map_err(Failure::usage)?;
        let named = args.metrics.endpoints().map_err(Failure::usage)?;
        let server = &mut servers[0];
        load::check(&args.work.load, first).map_err(Failure::usage)?;
        check_descriptors(first.concurrency, sharding)?;
        let (extra, declared) = given_fields(args, &mut server.headers.secrets).map_err(Failure::usage)?;
        let mut work = Work::read(&args.work)?;
        let export = args.metrics.export_metrics.map(Export::start).transpose()?;
        let found = discover(&mut servers, &args.server, &work.models())?;
        body::check_jetstream(args, found.api).map_err(Failure::usage)?;
        work.fit(&args.work, found.server.context_tokens)?;
        let exporters = args.metrics.exporters(named, &servers, &found);
        Ok(Self { args, servers, found, exporters, export, extra, declared, work, sharding })
    }

    /// Its rows are used up run by run, where synthetic prompts are made anew.
    pub fn spends_rows(&self) -> bool {
        self.work.spends_rows()
    }

    /// A row that does not fit is found now, and not when a late run comes to it.
    pub fn check_rows(&self, variation: &Variation) -> Result<(), Failure> {
        let whole = Variation { stop: Some(StopRule::Requests(self.work.rows())), ..variation.clone() };
        if self.work.rows() > 0 { self.work.plan(&self.args.work, &whole).map(drop) } else { Ok(()) }
    }

    pub fn plan(&self, variation: &Variation) -> Result<Plan, Failure> {
        let (args, server) = (self.args, &self.servers[0]);
        let Discovered { addresses, api, software, model, other_models, server: facts } = &self.found;
        check_descriptors(variation.concurrency, self.sharding)?;
        let (mut sending, shard) = (self.work.plan(&args.work, variation)?, self.sharding.shard);
        if shard.is_some() && args.work.load.warmup.is_none() {
            shard::time_warmup(&mut sending);
        }
        if args.server.model.is_none() && !api.is_jetstream() {
            let others = if *other_models > 0 {
                format!(" (the server lists {other_models} more)")
            } else {
                String::new()
            };
            sending.defaults.0.insert(0, format!("--model {model}{others}"));
        }
        let classes = &sending.traffic.classes;
        let body = Body::new(self.extra.clone(), args, classes, *software, *api);
        let output = sending.forecast.lengths.output.mean.unwrap_or(0.0);
        let workers = args.client.workers.map_or_else(
            || workers(self.sharding.own().load(sending.peak_pattern()), output),
            |workers| workers as usize,
        );
        let receiving = match args.client.timestamps {
            Timestamps::Auto => Receiving::probe(),
            Timestamps::Read => Receiving::without_stamps(),
        };
        let url = |server: &Access| server.endpoint.display(&server.endpoint.generation_path(*api));
        let mut target = Target {
            url: url(server),
            replicas: self.servers.iter().filter(|_| self.servers.len() > 1).map(url).collect(),
            proxy: server.endpoint.proxy().map(|proxy| proxy.display("")),
            api: *api,
            model: model.clone(),
            headers: server.headers.given.clone(),
            ..Target::default()
        };
        body.record(&mut target, &server.headers.secrets);
        let manifest = Manifest {
            format: ledger::FORMAT,
            run_id: variation.run_id.clone(),
            started_at: String::new(),
            target,
            server: facts.clone(),
            declared: self.declared.clone(),
            workload: sending.traffic.record(args.work.workload.tokenizer.clone()),
            load: sending.load.clone(),
            slo: args.record.slo.clone(),
            client: client(workers, receiving.stamps()),
            simulation: None,
            shard,
            merged: None,
        };
        let gates = || classes.iter().filter_map(|class| class.gate.as_ref());
        let settings = Settings {
            addresses: addresses.clone(),
            api: *api,
            workers,
            graders: gates()
                .map(|gate| if gate.command.is_some() { args.work.quality.grader_jobs as usize } else { 1 })
                .max()
                .unwrap_or(0),
            receiving,
            retry: RetryPolicy { retries: args.work.load.retries, backoff: args.work.load.backoff },
            tokenizer: sending.traffic.tokenizer.clone(),
            save_text: args.record.save_text,
            secrets: server.headers.secrets.clone(),
            interrupt: Default::default(),
        };
        Ok(Plan { manifest, sending, body, settings })
    }
}

/// The extra fields of the body, and what is declared. Any secret in those or in the grader's command is added.
pub fn given_fields(
    args: &Args,
    secrets: &mut wire::Secrets,
) -> Result<(Map<String, Value>, Declared), String> {
    let extra = body::parse_extra(&args.server.extra_body)?;
    secrets.add_fields(&Value::Object(extra.clone()));
    args.work.quality.grader_command.iter().for_each(|line| secrets.add_declared("", line));
    Ok((extra, declared::of_run(&args.record.set, secrets)?))
}

pub fn client(workers: usize, timestamps: Stamps) -> Client {
    let platform = format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    Client {
        tool: "goodput".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        platform,
        workers,
        timestamps,
    }
}

fn check_descriptors(concurrency: Option<u32>, sharding: ShardArgs) -> Result<(), Failure> {
    let limit = engine::reserve_descriptors();
    match concurrency {
        Some(concurrency) if sharding.own().share(concurrency.into()) + SPARE_DESCRIPTORS > limit => {
            Err(Failure::usage(format!(
                "--concurrency {concurrency} needs more open files than this machine's limit of {limit}. Raise it (ulimit -n), or lower the load"
            )))
        }
        _ => Ok(()),
    }
}

/// Each worker keeps spare connections, so a light load does not get one for every core of a large machine.
fn workers(pattern: Pattern, mean_output: f64) -> usize {
    let needed = match pattern {
        Pattern::Closed { concurrency } => concurrency.div_ceil(128) as usize,
        Pattern::Open { rate, .. } => (rate * (mean_output + 20.0) / 15_000.0).ceil() as usize,
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    needed.min(pattern.slots().map_or(usize::MAX, |slots| slots as usize)).clamp(1, cores.min(256))
}
