//! A report's rates, shares and latencies.

use ledger::Metric;
use serde::Serialize;

use crate::{Evidence, Figure, LatencyViews};

/// The headline shares and rates, over the window.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figures {
    /// The share of requests that were good.
    pub attainment: Figure,
    /// The share of output tokens that belong to good requests.
    pub good_output_share: Figure,
    pub goodput_tokens_per_s: Figure,
    pub output_tokens_per_s: Figure,
    pub input_tokens_per_s: Figure,
    /// Output speed per user: one over the median TPOT of completed requests.
    pub user_tokens_per_s: Figure,
    pub good_tasks_per_s: Figure,
    pub entered_tasks_per_s: Figure,
    /// The share of sessions that were good.
    pub session_attainment: Figure,
    /// The share of completed requests' input tokens that the server's prefix cache served.
    pub cache_hit_share: Figure,
    /// The share that a cache would serve if it started empty and never evicted.
    pub ideal_cache_hit_share: Figure,
}

impl Figures {
    pub fn unknown() -> Self {
        Self::from_fn(|_| Figure::UNKNOWN)
    }

    /// Makes each figure from a function that picks that figure out of any others.
    pub(crate) fn from_fn(make: impl Fn(fn(&Self) -> Figure) -> Figure) -> Self {
        Self {
            attainment: make(|all| all.attainment),
            good_output_share: make(|all| all.good_output_share),
            goodput_tokens_per_s: make(|all| all.goodput_tokens_per_s),
            output_tokens_per_s: make(|all| all.output_tokens_per_s),
            input_tokens_per_s: make(|all| all.input_tokens_per_s),
            user_tokens_per_s: make(|all| all.user_tokens_per_s),
            good_tasks_per_s: make(|all| all.good_tasks_per_s),
            entered_tasks_per_s: make(|all| all.entered_tasks_per_s),
            session_attainment: make(|all| all.session_attainment),
            cache_hit_share: make(|all| all.cache_hit_share),
            ideal_cache_hit_share: make(|all| all.ideal_cache_hit_share),
        }
    }
}

/// The distribution of each latency. Times run from the scheduled send time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Latencies {
    pub evidence: Evidence,
    pub ttft: LatencyViews,
    pub ttft_from_send: LatencyViews,
    /// The time to the first token after any reasoning.
    pub answer: LatencyViews,
    pub tpot: LatencyViews,
    /// Every gap between two token events, pooled over the requests.
    pub itl: LatencyViews,
    /// Each request's longest gap.
    pub stall: LatencyViews,
    pub e2e: LatencyViews,
}

impl Latencies {
    pub fn of(mut self, metric: Metric) -> LatencyViews {
        *self.slot(metric)
    }

    pub(crate) fn slot(&mut self, metric: Metric) -> &mut LatencyViews {
        match metric {
            Metric::Ttft => &mut self.ttft,
            Metric::Answer => &mut self.answer,
            Metric::Tpot => &mut self.tpot,
            Metric::Stall => &mut self.stall,
            Metric::E2e => &mut self.e2e,
        }
    }
}
