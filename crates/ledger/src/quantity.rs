//! The metrics that others may state: a tool in its summary, or a vendor in a claim.

use std::fmt;

use serde::{Serialize, Serializer};
use words::{Text, Unit, claims as say, label, unit};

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
    /// These four are the goodput and the throughput of requests that are not counted in tokens.
    GoodInputsRate,
    InputsRate,
    GoodAudioRate,
    AudioRate,
    WordErrorRate,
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
    pub const NAMED: [(Self, &str); 21] = [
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
        (Self::GoodInputsRate, "good_inputs_per_s"),
        (Self::InputsRate, "inputs_per_s"),
        (Self::GoodAudioRate, "good_audio_seconds_per_s"),
        (Self::AudioRate, "audio_seconds_per_s"),
        (Self::WordErrorRate, "word_error_rate"),
    ];

    /// What stands for goodput or throughput in a unit. Any other quantity is itself.
    pub fn in_unit(self, unit: Unit) -> Self {
        match (self, unit) {
            (Self::Goodput, Unit::Inputs) => Self::GoodInputsRate,
            (Self::Goodput, Unit::AudioSeconds) => Self::GoodAudioRate,
            (Self::Goodput, Unit::Requests) => Self::GoodTaskRate,
            (Self::OutputRate, Unit::Inputs) => Self::InputsRate,
            (Self::OutputRate, Unit::AudioSeconds) => Self::AudioRate,
            (Self::OutputRate, Unit::Requests) => Self::TaskRate,
            _ => self,
        }
    }

    /// The reverse of [`Self::in_unit`].
    pub fn whatever_unit(self, unit: Unit) -> Self {
        [Self::Goodput, Self::OutputRate].into_iter().find(|it| it.in_unit(unit) == self).unwrap_or(self)
    }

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
            Self::GoodInputsRate => unit::good_inputs_claim(),
            Self::InputsRate => unit::inputs_claim(),
            Self::GoodAudioRate => unit::good_audio_claim(),
            Self::AudioRate => unit::audio_claim(),
            Self::WordErrorRate => unit::word_error_claim(),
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
        matches!(self, Self::Attainment | Self::SuccessShare | Self::WordErrorRate)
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
