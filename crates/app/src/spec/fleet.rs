//! A simulated replica, and the cluster around a fleet of them.

use std::path::PathBuf;

use fleet::{Memory, Platform, Profile, Router, Scheduler};

use super::values::{self, period, whole};
use crate::options::required;
use crate::{Choices, Options, Result};

pub const SCHEDULERS: Choices<Scheduler> = &[
    ("interrupting", Scheduler::Interrupting),
    ("chunked", Scheduler::Chunked),
    ("jetstream", Scheduler::Jetstream),
    ("jetstream-0.2", Scheduler::JetstreamOld),
    ("vllm", Scheduler::Chunked),
];

pub const ROUTERS: Choices<Router> = &[
    ("round-robin", Router::RoundRobin),
    ("random", Router::Random),
    ("least-outstanding", Router::LeastOutstanding),
    ("round_robin", Router::RoundRobin),
    ("least_outstanding", Router::LeastOutstanding),
];

/// The settings of a replica that the user states, which override a profile's.
#[derive(Clone, Copy)]
pub struct ReplicaSpec {
    pub scheduler: Option<Scheduler>,
    pub slots: Option<u32>,
    pub token_budget: Option<u32>,
    pub kv_tokens: Option<u32>,
    pub max_queue: Option<u32>,
    pub memory: Option<Memory>,
}

/// A fleet of fitted replicas, and the user's autoscaler if there is one.
pub struct FleetSpec {
    pub profile: PathBuf,
    pub replica: ReplicaSpec,
    /// The autoscaler's manifests, or folders of them.
    pub hpa: Vec<PathBuf>,
    /// The accelerator memory of one replica.
    pub memory_bytes: Option<f64>,
    pub platform: Platform,
}

impl ReplicaSpec {
    pub(crate) fn read(options: &mut Options) -> Result<Self> {
        let token_budget = options.get("token-budget", whole::<1, 100_000_000>)?;
        Ok(Self {
            // A token budget implies chunked prefill.
            scheduler: options
                .choice("scheduler", SCHEDULERS)?
                .or(token_budget.and(Some(Scheduler::Chunked))),
            slots: options.get("slots", whole::<1, 1_000_000>)?,
            token_budget,
            kv_tokens: options.get("kv-tokens", whole::<16, 1_000_000_000>)?,
            max_queue: options.get("max-queue", whole::<0, 1_000_000>)?,
            memory: options.get("memory", values::memory)?,
        })
    }

    /// The profile with these settings in place of its own.
    pub(crate) fn over(&self, base: Profile) -> Profile {
        Profile {
            scheduler: self.scheduler.unwrap_or(base.scheduler),
            slots: self.slots.or(base.slots),
            max_queue: self.max_queue.or(base.max_queue),
            token_budget: self.token_budget.or(base.token_budget),
            chunk_tokens: if self.token_budget.is_some() { None } else { base.chunk_tokens },
            kv_tokens: self.kv_tokens.or(base.kv_tokens),
            memory: self.memory.or(base.memory),
            ..base
        }
    }
}

impl FleetSpec {
    pub(crate) fn read(options: &mut Options) -> Result<Self> {
        let usual = Platform::DEFAULT;
        Ok(Self {
            replica: ReplicaSpec::read(options)?,
            hpa: options.paths("hpa")?,
            memory_bytes: options.get("memory-bytes", values::bytes)?,
            platform: Platform {
                router: options.choice("router", ROUTERS)?.unwrap_or(usual.router),
                startup_ns: options.value("startup")?.unwrap_or(usual.startup_ns),
                model_load_ns: options.value("model-load")?.unwrap_or(usual.model_load_ns),
                drain_ns: options.value("drain")?.unwrap_or(usual.drain_ns),
                scrape_interval_ns: options
                    .get("scrape-interval", period)?
                    .unwrap_or(usual.scrape_interval_ns),
                metric_delay_ns: options.value("metric-delay")?.unwrap_or(usual.metric_delay_ns),
                memory_interval_ns: options
                    .get("memory-interval", period)?
                    .unwrap_or(usual.memory_interval_ns),
                memory_noise: options.get("memory-noise", values::share)?.unwrap_or(usual.memory_noise),
                sync_period_ns: options.get("sync-period", period)?.unwrap_or(usual.sync_period_ns),
            },
            profile: required("--profile", options.path("profile")?)?,
        })
    }
}
