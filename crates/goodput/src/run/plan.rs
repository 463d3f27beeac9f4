//! From flags to one checked plan. Every mistake that needs no server is found before one is contacted.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use engine::{Receiving, RetryPolicy, Settings};
use ledger::{
    Api, Arrival, Client, InputTokens, Load, Manifest, Nanos, OutputTokens, Pattern, RunFolder, StopRule,
    Target, Warmup, Workload,
};
use serde_json::Value;
use workload::{Calibrator, Prompts, Tokenizer};

use super::args::{self, Args, LoadArgs, Timestamps, WorkloadArgs};
use super::body::{self, Body};
use super::discover::{Access, Discovered};
use crate::exit::Failure;
use crate::{declared, output};

/// Descriptors that are not connections of attempts.
const SPARE_DESCRIPTORS: u64 = 32;

pub struct Plan {
    pub manifest: Manifest,
    pub out: PathBuf,
    pub server: Access,
    pub prompts: Prompts,
    pub body: Body,
    pub settings: Settings,
    pub defaults: Defaults,
}

/// The flags that the user left to us, with what was chosen.
#[derive(Default)]
pub struct Defaults(pub Vec<String>);

impl Defaults {
    fn or<T: Display>(&mut self, flag: &str, given: Option<T>, default: T) -> T {
        given.unwrap_or_else(|| {
            self.0.push(format!("{flag} {default}"));
            default
        })
    }
}

impl Plan {
    pub fn new(args: &Args) -> Result<Self, Failure> {
        let mut defaults = Defaults::default();
        let mut server = Access::new(&args.server).map_err(Failure::usage)?;
        let api = api(args.server.api, server.endpoint.named_api).map_err(Failure::usage)?;
        let load = load(&args.load, &mut defaults).map_err(Failure::usage)?;
        let extra = body::parse_extra(&args.server.extra_body).map_err(Failure::usage)?;
        server.headers.secrets.add_fields(&Value::Object(extra.clone()));
        let given = declared::parse(&args.record.set, &mut server.headers.secrets).map_err(Failure::usage)?;
        let unknown = Manifest::DECLARABLE.into_iter().map(|key| (key.to_owned(), None));
        let declared = unknown.chain(given.into_iter().map(|(key, value)| (key, Some(value)))).collect();
        let run_id =
            args.workload.run_id.clone().unwrap_or_else(|| format!("{:012x}", rand::random::<u64>() >> 16));
        let out = args.record.out.clone().unwrap_or_else(|| {
            PathBuf::from("goodput-runs")
                .join(format!("{}-{run_id}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ")))
        });
        RunFolder::check_free(&out)?;
        check_descriptors(load.pattern).map_err(Failure::usage)?;

        let Discovered { peer, model, other_models, server: facts } = server.discover(&args.server)?;
        if args.server.model.is_none() {
            let others = if other_models > 0 {
                format!(" (the server lists {other_models} more)")
            } else {
                String::new()
            };
            defaults.0.insert(0, format!("--model {model}{others}"));
        }
        let (input_tokens, output_tokens) =
            lengths(&args.workload, facts.context_tokens, &mut defaults).map_err(Failure::usage)?;
        let tokenizer = args
            .workload
            .tokenizer
            .as_deref()
            .map(Tokenizer::load)
            .transpose()
            .map_err(Failure::usage)?
            .map(Arc::new);
        let body = Body::new(extra, args.workload.force_length, facts.software.as_deref(), api == Api::Chat);
        let workers = args
            .client
            .workers
            .map_or_else(|| workers(load.pattern, output_tokens), |workers| workers as usize);
        let receiving = match args.client.timestamps {
            Timestamps::Auto => Receiving::probe(),
            Timestamps::Read => Receiving::without_stamps(),
        };
        let manifest = Manifest {
            format: ledger::FORMAT,
            run_id: run_id.clone(),
            started_at: String::new(),
            target: Target {
                url: server.endpoint.display(&server.endpoint.generation_path(api)),
                api,
                model,
                headers: server.headers.given.clone(),
                body: server.headers.secrets.redact_fields(body.fields(output_tokens)),
            },
            server: facts,
            declared,
            workload: Workload {
                input_tokens,
                output_tokens,
                tokenizer: args.workload.tokenizer.clone(),
                salt: run_id.clone(),
                seed: args.workload.seed,
                calibration: None,
            },
            load,
            slo: args.record.slo.clone(),
            client: Client {
                tool: "goodput".into(),
                version: env!("CARGO_PKG_VERSION").into(),
                platform: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
                workers,
                timestamps: receiving.stamps(),
            },
        };
        let prompts = Prompts::new(&run_id, args.workload.seed, tokenizer.as_ref());
        let settings = Settings {
            peer,
            workers,
            receiving,
            retry: RetryPolicy { retries: args.load.retries, backoff: args.load.backoff },
            tokenizer,
            save_text: args.record.save_text,
            secrets: server.headers.secrets.clone(),
            interrupt: Arc::default(),
        };
        Ok(Self { manifest, out, server, prompts, body, settings, defaults })
    }
}

fn api(flag: Option<args::Api>, named: Option<Api>) -> Result<Api, &'static str> {
    let flag = flag.map(|api| if api == args::Api::Chat { Api::Chat } else { Api::Completions });
    match (flag, named) {
        (Some(flag), Some(named)) if flag != named => {
            Err("--api differs from the route that --url ends in. Leave out --api, or end --url at /v1")
        }
        _ => Ok(flag.or(named).unwrap_or_default()),
    }
}

fn load(args: &LoadArgs, defaults: &mut Defaults) -> Result<Load, String> {
    let pattern = pattern(args, defaults)?;
    let stop = match (args.requests, args.duration, args.cooldown) {
        (Some(_), Some(_), _) => {
            return Err("--requests and --duration both say when to stop. Give one".into());
        }
        (Some(_), _, Some(_)) => {
            return Err(
                "--cooldown goes with --duration; --requests follows every task to its end. Leave it out"
                    .into(),
            );
        }
        (Some(tasks), ..) => StopRule::Requests(tasks.into()),
        (None, duration, _) => StopRule::Duration(defaults.or("--duration", duration, Nanos::from_secs(30))),
    };
    let warmup = args.warmup.unwrap_or_else(|| {
        // The probes that calibrate, then enough to bring the server to the load.
        let mut after_probes =
            |tasks: u64| Warmup::Requests(defaults.or("--warmup", None, Calibrator::PROBES + tasks));
        match (pattern, stop) {
            (Pattern::Closed { concurrency }, StopRule::Requests(tasks)) => {
                after_probes(tasks.min(concurrency.into()))
            }
            (Pattern::Closed { concurrency }, StopRule::Duration(_)) => after_probes(concurrency.into()),
            (Pattern::Open { rate, .. }, StopRule::Requests(tasks)) => {
                after_probes((rate as u64).min(tasks / 10))
            }
            (Pattern::Open { .. }, StopRule::Duration(length)) => {
                Warmup::Duration(defaults.or("--warmup", None, length.scaled(0.2).min(Nanos::from_secs(30))))
            }
        }
    });
    let LoadArgs { cooldown: cooldown_ns, retries, backoff: backoff_ns, timeout: timeout_ns, .. } = *args;
    Ok(Load { pattern, stop, warmup, cooldown_ns, retries, backoff_ns, timeout_ns })
}

fn pattern(args: &LoadArgs, defaults: &mut Defaults) -> Result<Pattern, String> {
    let Some(rate) = args.rate else {
        let open_only = [
            ("--arrival", args.arrival.is_some()),
            ("--burstiness", args.burstiness.is_some()),
            ("--max-in-flight", args.max_in_flight.is_some()),
        ];
        return match open_only.into_iter().find(|(_, is_given)| *is_given) {
            Some((flag, _)) => Err(format!("{flag} shapes an open loop. Add --rate, or leave it out")),
            None => Ok(Pattern::Closed { concurrency: defaults.or("--concurrency", args.concurrency, 4) }),
        };
    };
    if args.concurrency.is_some() {
        return Err(
            "--concurrency is a closed loop and --rate an open one. Give one; --max-in-flight caps a rate"
                .into(),
        );
    }
    let arrival = match (args.arrival, args.burstiness) {
        (Some(args::Arrival::Gamma), shape) | (None, shape @ Some(_)) => {
            Arrival::Gamma { shape: defaults.or("--burstiness", shape, 0.5) }
        }
        (_, Some(_)) => return Err("--burstiness is the shape of gamma arrivals. Use --arrival gamma".into()),
        (Some(args::Arrival::Constant), _) => Arrival::Constant,
        _ => Arrival::Poisson,
    };
    Ok(Pattern::Open { rate, arrival, max_in_flight: args.max_in_flight })
}

fn lengths(
    args: &WorkloadArgs,
    context: Option<u32>,
    defaults: &mut Defaults,
) -> Result<(InputTokens, OutputTokens), String> {
    let context = context.unwrap_or(u32::MAX);
    let room = |taken: Option<u32>| context.saturating_sub(taken.unwrap_or(0).saturating_add(8));
    let input = defaults.or(
        "--input-tokens",
        args.input_tokens,
        (context / 2).min(room(args.output_tokens)).clamp(1, 512),
    );
    let output = defaults.or(
        "--output-tokens",
        args.output_tokens,
        (context / 4).min(room(Some(input))).clamp(1, 200),
    );
    if input >= context {
        return Err(format!(
            "--input-tokens {input} does not fit the server's context of {context} tokens. Lower it, or restart the server with more"
        ));
    }
    if input + output > context {
        output::note(&format!(
            "warning: {input} tokens in and {output} out exceed the server's context of {context}, so it will refuse them or cut answers short."
        ));
    }
    Ok((InputTokens(input), OutputTokens(output)))
}

fn check_descriptors(pattern: Pattern) -> Result<(), String> {
    let limit = engine::reserve_descriptors();
    match pattern {
        Pattern::Closed { concurrency } if u64::from(concurrency) + SPARE_DESCRIPTORS > limit => {
            Err(format!(
                "--concurrency {concurrency} needs more open files than this machine's limit of {limit}. Raise it (ulimit -n), or lower the load"
            ))
        }
        _ => Ok(()),
    }
}

/// Each worker keeps spare connections, so a light load does not get one for every core of a large machine.
fn workers(pattern: Pattern, output: OutputTokens) -> usize {
    let needed = match pattern {
        Pattern::Closed { concurrency } => concurrency.div_ceil(128) as usize,
        Pattern::Open { rate, .. } => (rate * (f64::from(output.0) + 20.0) / 15_000.0).ceil() as usize,
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    needed.min(pattern.slots().map_or(usize::MAX, |slots| slots as usize)).clamp(1, cores.min(256))
}
