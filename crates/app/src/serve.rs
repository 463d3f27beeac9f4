//! The simulated server, and the demo that sweeps it.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use fleet::{Costs, Profile, Settings};
use ledger::Nanos;
use simserver::{Config, Faults, MetricNames, Server};

use crate::model::read_profile;
use crate::options::parsed;
use crate::spec::replica_settings;
use crate::spec::values::whole;
use crate::sweep::sweep;
use crate::{Choices, Context, Options, Outcome, Result, Spec};

pub const METRIC_NAMES: Choices<Option<MetricNames>> =
    &[("vllm", Some(MetricNames::Vllm)), ("jetstream", Some(MetricNames::Jetstream)), ("off", None)];

const DEMO_SERVER: &[(&str, &str)] = &[
    ("port", "0"),
    ("model", ledger::Target::DEMO),
    ("slots", "64"),
    ("prefill-per-token", "20us"),
    ("faults", "truncate=1%"),
];
/// Each user's tokens come more slowly as the batch grows, so past the limit on TPOT throughput rises and goodput falls.
const DEMO_SWEEP: &[(&str, &str)] = &[
    ("concurrency", "4,8,16,32,64"),
    ("duration", "5s"),
    ("warmup", "1s"),
    ("input-tokens", "100..400"),
    ("output-tokens", "24..72"),
    ("slo", "ttft=500ms,tpot=33ms"),
];

/// A simulated replica, and where to serve it.
pub struct ServeSpec {
    address: SocketAddr,
    models: Vec<String>,
    profile: Option<PathBuf>,
    replica: Settings,
    context_tokens: u32,
    /// These three replace the profile's costs.
    step: Option<Nanos>,
    prefill_per_token: Option<Nanos>,
    decode_per_sequence: Option<Nanos>,
    metrics: Option<MetricNames>,
    faults: Faults,
    faults_above: u32,
    seed: u64,
}

/// Where the demo's runs go.
pub struct DemoSpec {
    out: Option<PathBuf>,
}

impl Spec for ServeSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let host = options.value("host")?.unwrap_or(Ipv4Addr::LOCALHOST.into());
        let models = options.list("model", parsed)?;
        Ok(Self {
            address: SocketAddr::new(host, options.value("port")?.unwrap_or(8000)),
            models: if models.is_empty() { vec!["simulated".into()] } else { models },
            profile: options.path("profile")?,
            replica: replica_settings(options)?,
            context_tokens: options.get("context-tokens", whole::<2, 100_000_000>)?.unwrap_or(131_072),
            step: options.value("step")?,
            prefill_per_token: options.value("prefill-per-token")?,
            decode_per_sequence: options.value("decode-per-sequence")?,
            metrics: options.choice("metrics", METRIC_NAMES)?.unwrap_or(Some(MetricNames::Vllm)),
            faults: options.value("faults")?.unwrap_or_default(),
            faults_above: options.get("faults-above", whole::<0, 1_000_000>)?.unwrap_or(0),
            seed: options.value("seed")?.unwrap_or(0),
        })
    }
}

impl Spec for DemoSpec {
    fn read(options: &mut Options) -> Result<Self> {
        Ok(Self { out: options.path("out")? })
    }
}

/// Serves a simulated model until the server is dropped.
pub fn serve(spec: &ServeSpec) -> Result<Server> {
    engine::reserve_descriptors();
    let mut profile = spec.replica.over(match &spec.profile {
        Some(path) => read_profile(path)?.replica,
        None => {
            let costs_ms =
                Costs { step: 10.0, prefill_per_token: 0.1, decode_per_sequence: 0.4, ..Costs::default() };
            Profile { slots: Some(16), costs_ms, ..Profile::default() }
        }
    });
    let costs = &mut profile.costs_ms;
    costs.step = spec.step.map_or(costs.step, Nanos::millis);
    costs.prefill_per_token = spec.prefill_per_token.map_or(costs.prefill_per_token, Nanos::millis);
    costs.decode_per_sequence = spec.decode_per_sequence.map_or(costs.decode_per_sequence, Nanos::millis);
    let &ServeSpec { address, context_tokens, metrics, seed, .. } = spec;
    if profile.prefix_cache {
        // A cache that never evicted would grow for as long as the server runs.
        profile.kv_tokens.get_or_insert(profile.slots.unwrap_or(16).saturating_mul(context_tokens + 16));
    }
    let config = Config {
        models: spec.models.clone(),
        profile,
        context_tokens,
        metrics,
        faults: spec.faults.clone(),
        faults_above: spec.faults_above,
        seed,
    };
    Server::start(address, config)
        .map_err(|error| invalid!("cannot listen on {address} ({error}). Choose another --port or --host"))
}

/// Sweeps a simulated server, with options that anyone could type.
pub fn demo(spec: &DemoSpec, context: &Context) -> Result<Outcome> {
    let options =
        |pairs: &[(&str, &str)]| pairs.iter().map(|&(name, text)| (name, text.into())).collect::<Options>();
    let flags = |pairs: &[(&str, &str)]| {
        pairs.iter().map(|(name, text)| format!(" --{name} {text}")).collect::<String>()
    };
    let server = serve(&options(DEMO_SERVER).into_spec()?)?;
    let url = format!("http://{}", server.address);
    let pairs = [&[("url", url.as_str())], DEMO_SWEEP].concat();
    context.note(words::study::demo_begins());
    context.note(format!("  goodput serve{}", flags(DEMO_SERVER)));
    context.note(format!("  goodput sweep{}", flags(&pairs)));
    let mut options = options(&pairs);
    if let Some(out) = &spec.out {
        options.add_text("out", out);
    }
    sweep(&options.into_spec()?, context)
}
