//! The metrics that others may state: a tool in its summary, or a vendor in a claim.

use std::fmt;

use serde::{Serialize, Serializer};
use words::{Text, claims as say, label};

use crate::Metric;

/// A metric that a claim or another tool's summary can name. Shares run from 0 to 1, and latencies are in
/// milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quantity {
    Goodput,
    Attainment,
    GoodTaskRate,
    OutputRate,
    InputRate,
    /// Input and output added, as many tools give it.
    TotalRate,
    /// Output speed per user.
    UserRate,
    /// Completed requests a second.
    TaskRate,
    SuccessShare,
    Seconds,
    Concurrency,
    /// All requests.
    Entered,
    Completed,
    Failed,
    InputTokens,
    OutputTokens,
    /// The statistic is `None` if the source did not say which it is.
    Latency(Metric, Option<Stat>),
}

/// A statistic of a latency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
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
        self.into()
    }

    /// The share of values that lie below a percentile.
    pub fn quantile(self) -> Option<f64> {
        match self {
            Self::P50 => Some(0.5),
            Self::P90 => Some(0.9),
            Self::P95 => Some(0.95),
            Self::P99 => Some(0.99),
            Self::Mean | Self::Max => None,
        }
    }
}

impl Quantity {
    /// Every quantity but the latencies, with its key.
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

    /// What a report calls it.
    pub fn name(self) -> Text {
        match self {
            Self::Goodput => say::goodput(),
            Self::Attainment => say::attainment(),
            Self::GoodTaskRate => say::good_request_rate(),
            Self::OutputRate => say::output_rate(),
            Self::InputRate => say::input_rate(),
            Self::TotalRate => say::total_rate(),
            Self::UserRate => say::user_rate(),
            Self::TaskRate => say::request_rate(),
            Self::SuccessShare => say::success_rate(),
            Self::Seconds => say::duration(),
            Self::Concurrency => say::concurrency(),
            Self::Entered => say::all_requests(),
            Self::Completed => say::successful(),
            Self::Failed => say::failed(),
            Self::InputTokens => say::input_tokens(),
            Self::OutputTokens => say::output_tokens(),
            Self::Latency(metric, stat) => {
                let metric = label::metric(metric.key());
                say::latency(match stat {
                    None => metric,
                    Some(Stat::Mean) => say::statistic_of(label::mean(), metric),
                    Some(Stat::Max) => say::statistic_of(label::max(), metric),
                    Some(stat) => say::statistic_of(stat.key(), metric),
                })
            }
        }
    }

    pub fn is_share(self) -> bool {
        matches!(self, Self::Attainment | Self::SuccessShare)
    }

    pub fn is_count(self) -> bool {
        use Quantity::*;
        matches!(self, Entered | Completed | Failed | InputTokens | OutputTokens)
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
