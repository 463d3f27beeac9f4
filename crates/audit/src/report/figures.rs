//! A report's rates, shares and latencies.

use ledger::{Metric, Units};
use serde::Serialize;
use words::Unit;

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
    /// Absent if every request of the run is counted in tokens.
    #[serde(flatten)]
    pub others: Option<OtherFigures>,
    /// The kinds of request that they are of.
    #[serde(skip)]
    pub units: Units,
}

/// The figures of the requests that embed, rerank or transcribe.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct OtherFigures {
    /// Vectors or scores.
    pub good_inputs_per_s: Figure,
    pub inputs_per_s: Figure,
    pub good_audio_seconds_per_s: Figure,
    pub audio_seconds_per_s: Figure,
    /// All the errors in the graded transcripts, over all the words of their references.
    pub word_error_rate: Figure,
    /// These two are the shares of what was asked for that belong to good requests.
    #[serde(skip)]
    pub(crate) good_inputs_share: Figure,
    #[serde(skip)]
    pub(crate) good_audio_share: Figure,
    #[serde(skip)]
    pub(crate) completed_tasks_per_s: Figure,
}

impl Figures {
    pub fn unknown() -> Self {
        Self::from_fn(None, |_| Figure::UNKNOWN)
    }

    /// The unit of [`Self::goodput`] and [`Self::throughput`].
    pub fn unit(&self) -> Unit {
        self.units.headline()
    }

    pub fn goodput(&self) -> Figure {
        self.goodput_in(self.unit())
    }

    pub fn throughput(&self) -> Figure {
        self.throughput_in(self.unit())
    }

    pub fn goodput_in(&self, unit: Unit) -> Figure {
        match unit {
            Unit::Tokens => self.goodput_tokens_per_s,
            Unit::Inputs => self.other(|it| it.good_inputs_per_s),
            Unit::AudioSeconds => self.other(|it| it.good_audio_seconds_per_s),
            Unit::Requests => self.good_tasks_per_s,
        }
    }

    pub fn throughput_in(&self, unit: Unit) -> Figure {
        match unit {
            Unit::Tokens => self.output_tokens_per_s,
            Unit::Inputs => self.other(|it| it.inputs_per_s),
            Unit::AudioSeconds => self.other(|it| it.audio_seconds_per_s),
            Unit::Requests => self.other(|it| it.completed_tasks_per_s),
        }
    }

    /// The share of the window's requests that is good, with each weighed in this unit.
    pub fn good_share_in(&self, unit: Unit) -> Figure {
        match unit {
            Unit::Tokens => self.good_output_share,
            Unit::Inputs => self.other(|it| it.good_inputs_share),
            Unit::AudioSeconds => self.other(|it| it.good_audio_share),
            Unit::Requests => self.attainment,
        }
    }

    pub fn word_error_rate(&self) -> Figure {
        self.other(|it| it.word_error_rate)
    }

    fn other(&self, pick: fn(&OtherFigures) -> Figure) -> Figure {
        self.others.as_ref().map_or(Figure::UNKNOWN, pick)
    }

    /// Makes each figure from a function that picks that figure out of any others. It has the units of `like`.
    pub(crate) fn from_fn(like: Option<&Self>, make: impl Fn(fn(&Self) -> Figure) -> Figure) -> Self {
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
            others: like.and_then(|it| it.others).map(|_| OtherFigures {
                good_inputs_per_s: make(|all| all.other(|it| it.good_inputs_per_s)),
                inputs_per_s: make(|all| all.other(|it| it.inputs_per_s)),
                good_audio_seconds_per_s: make(|all| all.other(|it| it.good_audio_seconds_per_s)),
                audio_seconds_per_s: make(|all| all.other(|it| it.audio_seconds_per_s)),
                word_error_rate: make(|all| all.other(|it| it.word_error_rate)),
                good_inputs_share: make(|all| all.other(|it| it.good_inputs_share)),
                good_audio_share: make(|all| all.other(|it| it.good_audio_share)),
                completed_tasks_per_s: make(|all| all.other(|it| it.completed_tasks_per_s)),
            }),
            units: like.map(|it| it.units).unwrap_or_default(),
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
    /// From the first byte of a request with images or audio to its last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upload: Option<LatencyViews>,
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
