//! The figures that someone else may state: a tool in its summary, or a vendor in a claim.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::Metric;

/// Shares run from 0 to 1, and latencies are in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quantity {
    Goodput,
    Attainment,
    GoodTaskRate,
    OutputRate,
    InputRate,
    /// Input and output added, as many tools give it.
    TotalRate,
    UserRate,
    /// Of completed tasks.
    TaskRate,
    SuccessShare,
    Seconds,
    Concurrency,
    Entered,
    Completed,
    Failed,
    InputTokens,
    OutputTokens,
    /// With no statistic, it is a latency that someone named without saying which.
    Latency(Metric, Option<Stat>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stat {
    Mean,
    P50,
    P90,
    P95,
    P99,
    Max,
}

impl Stat {
    pub const ALL: [Self; 6] = [Self::Mean, Self::P50, Self::P90, Self::P95, Self::P99, Self::Max];

    pub fn key(self) -> &'static str {
        ["mean", "p50", "p90", "p95", "p99", "max"][self as usize]
    }
}

impl Quantity {
    /// All but the latencies.
    pub const NAMED: [(Self, &str); 16] = [
        (Self::Goodput, "goodput_tokens_per_s"),
        (Self::Attainment, "attainment"),
        (Self::GoodTaskRate, "good_tasks_per_s"),
        (Self::OutputRate, "output_tokens_per_s"),
        (Self::InputRate, "input_tokens_per_s"),
        (Self::TotalRate, "total_tokens_per_s"),
        (Self::UserRate, "user_tokens_per_s"),
        (Self::TaskRate, "completed_tasks_per_s"),
        (Self::SuccessShare, "success_rate"),
        (Self::Seconds, "duration_s"),
        (Self::Concurrency, "concurrency"),
        (Self::Entered, "entered"),
        (Self::Completed, "completed"),
        (Self::Failed, "failed"),
        (Self::InputTokens, "input_tokens"),
        (Self::OutputTokens, "output_tokens"),
    ];

    pub fn is_share(self) -> bool {
        matches!(self, Self::Attainment | Self::SuccessShare)
    }

    pub fn is_count(self) -> bool {
        matches!(
            self,
            Self::Entered | Self::Completed | Self::Failed | Self::InputTokens | Self::OutputTokens
        )
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Latency(metric, Some(stat)) => write!(out, "{}_{}_ms", metric.key(), stat.key()),
            Self::Latency(metric, None) => write!(out, "{}_ms", metric.key()),
            named => {
                let found = Self::NAMED.into_iter().find(|(quantity, _)| *quantity == named);
                out.write_str(found.expect("every other quantity is named").1)
            }
        }
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
