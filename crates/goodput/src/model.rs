//! What `fit`, `simulate`, `hpa tune` and `serve` share: a replica's profile, the platform, and traffic on virtual time.

mod platform;
mod traffic;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use fleet::{Autoscaler, Document, Fitted, Memory, Profile, Scheduler, Signal};
use import::Reader;
use serde::Deserialize;

pub use self::platform::PlatformArgs;
pub use self::traffic::{Offered, hide_live_flags};
use crate::exit::Failure;
use crate::values::{self, whole};

impl From<fleet::Error> for Failure {
    fn from(error: fleet::Error) -> Self {
        Self::usage(error.to_string())
    }
}

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "The replica's settings")]
pub struct Limits {
    /// Requests that are decoded together: its batch size
    #[arg(long, value_name = "N", value_parser = whole::<1, 1_000_000>, aliases = ["max-num-seqs", "batch-size"])]
    pub slots: Option<u32>,
    /// The most tokens in one step of chunked prefill
    #[arg(long, value_name = "N", value_parser = whole::<1, 100_000_000>, alias = "max-num-batched-tokens")]
    pub token_budget: Option<u32>,
    /// The tokens that its KV cache holds
    #[arg(long, value_name = "N", value_parser = whole::<16, 1_000_000_000>)]
    pub kv_tokens: Option<u32>,
    /// Refuse a request when this many are waiting for a slot
    #[arg(long, value_name = "N", value_parser = whole::<0, 1_000_000>)]
    pub max_queue: Option<u32>,
    /// How it shares its steps between prompts and decoding
    #[arg(long)]
    scheduler: Option<SchedulerName>,
    /// The share of memory in use when idle, and for each 1,000 tokens held, as in 55%:0.4%
    #[arg(long, value_name = "IDLE:EACH", value_parser = values::memory)]
    pub memory: Option<Memory>,
}

#[derive(Clone, Copy, ValueEnum)]
enum SchedulerName {
    Interrupting,
    #[value(alias = "vllm")]
    Chunked,
    Jetstream,
    #[value(name = "jetstream-0.2")]
    JetstreamOld,
}

impl Limits {
    /// A token budget means chunked prefill.
    pub fn scheduler(&self) -> Option<Scheduler> {
        let all =
            [Scheduler::Interrupting, Scheduler::Chunked, Scheduler::Jetstream, Scheduler::JetstreamOld];
        self.scheduler.map(|name| all[name as usize]).or(self.token_budget.map(|_| Scheduler::Chunked))
    }

    pub fn over(&self, base: Profile) -> Profile {
        Profile {
            scheduler: self.scheduler().unwrap_or(base.scheduler),
            slots: self.slots.or(base.slots),
            max_queue: self.max_queue.or(base.max_queue),
            token_budget: self.token_budget.or(base.token_budget),
            chunk_tokens: base.chunk_tokens.filter(|_| self.token_budget.is_none()),
            kv_tokens: self.kv_tokens.or(base.kv_tokens),
            memory: self.memory.or(base.memory),
            ..base
        }
    }
}

#[derive(clap::Args)]
pub struct FleetArgs {
    /// The profile of one replica, as `goodput fit` wrote it
    #[arg(long, value_name = "FILE")]
    profile: PathBuf,
    /// Your HPA or ScaledObject, with any adapter rules; may be repeated
    #[arg(long, value_name = "FILE")]
    hpa: Vec<PathBuf>,
    /// The memory of one replica's accelerators, for a metric in bytes
    #[arg(long, value_name = "SIZE", value_parser = values::bytes)]
    pub memory_bytes: Option<f64>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    pub platform: PlatformArgs,
}

impl FleetArgs {
    pub fn read(&self) -> Result<(Fitted, Option<Autoscaler>), Failure> {
        let mut fitted = profile(&self.profile)?;
        fitted.replica = self.limits.over(fitted.replica);
        let Some(first) = self.hpa.first() else { return Ok((fitted, None)) };
        let refuse = |problem: String| Failure::usage(format!("--hpa {}: {problem}", first.display()));
        let documents = documents(&self.hpa)?;
        let autoscaler = fleet::autoscaler_in(&documents, self.memory_bytes).map_err(refuse)?;
        let problems = fleet::check(&documents).into_iter().flat_map(|checked| checked.findings);
        for fault in problems.filter(|problem| problem.severity == fleet::Severity::Fault) {
            crate::output::note(&format!(
                "warning: {} has a fault. {} [{}]",
                fault.place, fault.message, fault.code
            ));
        }
        let Profile { slots, kv_tokens, memory, .. } = fitted.replica;
        let needs = [
            (Signal::Slots, slots.is_none(), "--slots"),
            (Signal::Kv, kv_tokens.is_none(), "--kv-tokens"),
            (Signal::Memory, memory.is_none(), "--memory"),
        ];
        for (feed, metric) in autoscaler.feeds.iter().zip(&autoscaler.spec.metrics) {
            if let Some((.., flag)) =
                needs.iter().find(|&&(signal, is_lacking, _)| signal == feed.signal && is_lacking)
            {
                return Err(refuse(format!(
                    "it reads {}, which the profile cannot give. Add {flag}",
                    metric.name
                )));
            }
        }
        Ok((fitted, Some(autoscaler)))
    }
}

pub fn profile(path: &Path) -> Result<Fitted, Failure> {
    let refuse = |problem: &str| Failure::usage(format!("{}: {problem}", path.display()));
    let json = Reader::default().json(path)?;
    if let Some(found) = json["format"].as_u64().filter(|&format| format > ledger::FORMAT.into()) {
        return Err(ledger::Error::Newer { path: path.into(), found: found as u32 }.into());
    }
    let fitted = Fitted::deserialize(json).map_err(|error| {
        refuse(&format!("it is not a profile ({error}). Give what `goodput fit --out` wrote"))
    })?;
    fitted.replica.contradiction().map_or(Ok(fitted), |problem| Err(refuse(problem)))
}

/// A folder gives the YAML and JSON files in it, as it does to kubectl.
pub fn documents(paths: &[PathBuf]) -> Result<Vec<Document>, Failure> {
    let is_manifest = |path: &PathBuf| {
        path.extension()
            .is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it.eq_ignore_ascii_case(known)))
    };
    let mut all = Vec::new();
    for path in paths {
        let inside = path
            .read_dir()
            .map(|entries| entries.flatten().map(|entry| entry.path()).filter(is_manifest).collect());
        let mut files: Vec<_> =
            inside.unwrap_or_else(|_| vec![if path == "-" { "/dev/stdin".into() } else { path.clone() }]);
        files.sort();
        for file in files {
            let objects = Reader::default().manifests(&file)?;
            all.extend(objects.into_iter().map(|body| Document { file: file.display().to_string(), body }));
        }
    }
    Ok(all)
}
