//! The servers and workloads that the search is tried on.

use fleet::{Costs, Profile, Scheduler};
use ledger::Axis;

/// A server, its workload and its SLO.
#[derive(Clone, Copy)]
pub struct Case {
    pub name: &'static str,
    pub profile: Profile,
    /// Each request goes to one of them at random.
    pub replicas: usize,
    /// The mean seconds between random pauses, and the seconds that each lasts.
    pub pauses: Option<[f64; 2]>,
    /// The share by which its speed swings either way, and the seconds of a whole swing.
    pub drift: Option<[f64; 2]>,
    /// The share of requests that fail at random.
    pub failures: f64,
    pub is_streamed: bool,
    /// The distributions of input and output tokens.
    pub lengths: [&'static str; 2],
    pub slo: &'static str,
    pub require: f64,
    pub axis: Axis,
    /// With more than one, each user sends sessions of so many requests, and the share is required of those.
    pub turns: u32,
}

const CHAT: [&str; 2] = ["lognormal:500:400:16..3000", "lognormal:100:70:4..500"];

pub fn cases() -> Vec<Case> {
    let costs_ms = Costs { step: 10.0, prefill_per_token: 0.1, decode_per_sequence: 0.4, ..Costs::default() };
    let slots = |slots| Profile { slots: Some(slots), costs_ms, ..Profile::default() };
    let short = Case {
        name: "Short prompts, bound by slots",
        profile: slots(16),
        replicas: 1,
        pauses: None,
        drift: None,
        failures: 0.0,
        is_streamed: true,
        lengths: ["100..400", "24..72"],
        slo: "ttft=1s,tpot=50ms",
        require: 0.99,
        axis: Axis::Rate,
        turns: 1,
    };
    let chat =
        Case { name: "Varied chat", profile: slots(64), lengths: CHAT, slo: "ttft=1s,tpot=60ms", ..short };
    let attention =
        Costs { prefill_per_token_per_1k: 0.02, decode_per_1k: 0.1, mixed_per_1k: 0.1, ..costs_ms };
    let chunked =
        Profile { scheduler: Scheduler::Chunked, token_budget: Some(256), costs_ms: attention, ..slots(64) };
    vec![
        short,
        Case {
            name: "Short prompts, bound by TPOT, 95%",
            profile: slots(64),
            slo: "ttft=1s,tpot=40ms",
            require: 0.95,
            ..short
        },
        chat,
        Case { name: "Pauses of 0.7 s, about one a minute", pauses: Some([60.0, 0.7]), ..short },
        Case { name: "Speed drifts by ±5% over 10 minutes", drift: Some([0.05, 600.0]), ..short },
        Case { name: "Chunked prefill", profile: chunked, ..chat },
        Case {
            name: "JetStream's scheduler",
            profile: Profile { scheduler: Scheduler::Jetstream, ..slots(16) },
            ..short
        },
        Case {
            name: "A small KV cache that preempts",
            profile: Profile { kv_tokens: Some(10_000), ..slots(64) },
            ..chat
        },
        Case { name: "Three replicas, chosen at random", replicas: 3, ..short },
        Case {
            name: "A short queue, and 0.2% errors",
            profile: Profile { max_queue: Some(4), ..slots(16) },
            failures: 0.002,
            ..short
        },
        Case { name: "Replies that are not streamed", is_streamed: false, slo: "e2e=3s", ..short },
        Case { name: "Concurrency, varied chat", axis: Axis::Concurrency, ..chat },
        Case {
            name: "Sessions of 4 requests, 95%",
            axis: Axis::Concurrency,
            turns: 4,
            require: 0.95,
            ..chat
        },
    ]
}
