//! The metrics that an autoscaler may read: what each server calls them, and what a name in a manifest means.

use serde::Serialize;

use crate::{Feed, Signal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Server {
    Vllm,
    Jetstream,
    Sglang,
    Tgi,
    LlamaCpp,
}

const OWN: [(Server, Signal, &str); 12] = [
    (Server::Vllm, Signal::Queue, "vllm:num_requests_waiting"),
    (Server::Vllm, Signal::Running, "vllm:num_requests_running"),
    (Server::Vllm, Signal::Kv, "vllm:kv_cache_usage_perc"),
    (Server::Jetstream, Signal::Queue, "jetstream_prefill_backlog_size"),
    (Server::Jetstream, Signal::Slots, "jetstream_slots_used_percentage"),
    (Server::Sglang, Signal::Queue, "sglang:num_queue_reqs"),
    (Server::Sglang, Signal::Running, "sglang:num_running_reqs"),
    (Server::Sglang, Signal::Kv, "sglang:token_usage"),
    (Server::Tgi, Signal::Queue, "tgi_queue_size"),
    (Server::Tgi, Signal::Running, "tgi_batch_current_size"),
    (Server::LlamaCpp, Signal::Queue, "llamacpp:requests_deferred"),
    (Server::LlamaCpp, Signal::Running, "llamacpp:requests_processing"),
];
/// The TPU exporter's, as an adapter's rule makes it a share.
pub(crate) const MEMORY: &str = "memory_used_percentage";
/// Other spellings, and their factors. Memory in bytes has none.
const OTHERS: [(&str, Signal, f64); 8] = [
    ("gpu_cache_usage_perc", Signal::Kv, 1.0),
    ("kv_cache_utilization_perc", Signal::Slots, 100.0),
    ("kv_cache_utilization", Signal::Kv, 1.0),
    ("num_requests_waiting", Signal::Queue, 1.0),
    ("num_requests_running", Signal::Running, 1.0),
    (MEMORY, Signal::Memory, 1.0),
    ("memory_used", Signal::Memory, f64::NAN),
    ("fb_used", Signal::Memory, f64::NAN),
];

impl Server {
    /// By any name that holds its own.
    pub fn named(name: &str) -> Option<Self> {
        let all = [
            ("vllm", Self::Vllm),
            ("jetstream", Self::Jetstream),
            ("sglang", Self::Sglang),
            ("tgi", Self::Tgi),
            ("llama", Self::LlamaCpp),
        ];
        all.into_iter().find(|(own, _)| name.to_lowercase().contains(own)).map(|(_, server)| server)
    }

    /// The others take their memory at start-up, so it does not follow the load.
    pub fn metric(self, signal: Signal) -> Option<&'static str> {
        let own = OWN.into_iter().find(|own| (own.0, own.1) == (self, signal)).map(|own| own.2);
        own.or((self == Self::Jetstream && signal == Signal::Memory).then_some(MEMORY))
    }
}

/// What a metric's name or a query reads, under any adapter's spelling.
pub(crate) fn recognise(text: &str) -> Option<Feed> {
    let plain = |text: &str| text.to_lowercase().replace(':', "_");
    let mut known = OWN.into_iter().map(|(_, signal, name)| (name, signal, 1.0)).chain(OTHERS);
    let (_, signal, factor) = known.find(|(name, ..)| plain(text).contains(&plain(name)))?;
    let is_ratio = signal == Signal::Memory && text.contains("memory_total");
    Some(Feed {
        signal,
        factor: if is_ratio { 1.0 } else { factor },
        is_averaged: crate::query::is_of_one_pod(text),
    })
}

impl Feed {
    /// The most that one pod can report.
    pub(crate) fn ceiling(self) -> Option<f64> {
        Some(self.factor)
            .filter(|factor| factor.is_finite() && !matches!(self.signal, Signal::Queue | Signal::Running))
    }
}
