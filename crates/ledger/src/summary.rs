//! One row of a table of runs: a load, a server's settings, and the totals that a benchmark printed.

use crate::{InputTokens, Metric, OutputTokens, Statistic};

/// A run of which only the summary is known. A setting that the table does not give is `None`.
#[derive(Clone, Debug, PartialEq)]
pub struct LoadSummary {
    /// Its row in the file.
    pub row: u64,
    pub load: Offered,
    pub requests: Option<u32>,
    pub input: InputTokens,
    /// The part of `input` that is a shared prefix, and how many different prefixes there are.
    pub prefix_tokens: u32,
    pub prefix_groups: u16,
    pub output: OutputTokens,
    pub slots: Option<u32>,
    pub token_budget: Option<u32>,
    pub kv_tokens: Option<u32>,
    pub prefix_cache: Option<bool>,
    /// In split serving, those that decode.
    pub replicas: u32,
    pub prefill_replicas: u32,
    pub output_tokens_per_s: Option<f64>,
    /// In seconds.
    pub latencies: Vec<(Metric, Statistic, f64)>,
}

/// The load on all the replicas together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Offered {
    Concurrency(u32),
    /// Poisson arrivals, in requests a second.
    Rate(f64),
}

impl LoadSummary {
    /// The mean of a latency, or else its median.
    pub fn typical(&self, metric: Metric) -> Option<f64> {
        let of = |wanted| self.latencies.iter().find(|it| (it.0, it.1) == (metric, wanted)).map(|it| it.2);
        of(Statistic::Mean).or_else(|| of(Statistic::Percentile(Statistic::WHOLE / 2)))
    }

    /// Whether the other is a repeat of it: the same load on the same settings, with the same metrics.
    pub fn is_repeated_by(&self, other: &Self) -> bool {
        let setup = |run: &Self| {
            let latencies =
                run.latencies.iter().map(|&(metric, statistic, _)| (metric, statistic, 0.0)).collect();
            Self {
                row: 0,
                output_tokens_per_s: run.output_tokens_per_s.map(|_| 0.0),
                latencies,
                ..run.clone()
            }
        };
        setup(self) == setup(other)
    }
}
