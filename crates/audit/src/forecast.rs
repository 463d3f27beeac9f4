//! What a run would send, before it does.

mod sessions;

use std::collections::BTreeMap;

use ledger::{Origin, Units};
use serde::Serialize;
use words::{Finding, Unit};

use self::sessions::SessionTally;
pub use self::sessions::{PlannedRequest, SessionShape};
use crate::Lengths;
use crate::histogram::Histogram;

/// The report of `--dry-run`: the requests and tokens that a run would send.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Forecast {
    pub format: u32,
    /// The load level, in a sweep.
    pub load: Option<f64>,
    /// Warm-up and cool-down apart. Unknown where the server's speed decides, as are the totals.
    pub tasks: Option<u64>,
    /// A single request is a session by itself.
    pub sessions: Option<u64>,
    /// From the first arrival to the last.
    pub seconds: Option<f64>,
    pub tokens: TokenTotals,
    /// The texts to embed and the documents to score. This and the next are present only where they apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audio_seconds: Option<f64>,
    #[serde(skip)]
    pub units: Units,
    /// False where a dataset's prompts were not tokenized, or the totals were scaled up from the first requests.
    pub exact: bool,
    /// A later turn's input holds the earlier turns, with answers of full length.
    pub lengths: LengthPair,
    /// The share of the input that one prefix cache would serve, if it began empty and never evicted. Unknown if
    /// nothing says what the prompts share.
    pub ideal_cache_hit_share: Option<f64>,
    /// Null if no session has a second request.
    pub session_shape: Option<SessionShape>,
    pub classes: BTreeMap<String, ClassForecast>,
    pub findings: Vec<Finding>,
}

/// The tokens that a run would use. The output is the sum of the requests' limits, but a reply that was recorded as
/// empty counts as 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct TokenTotals {
    pub input: Option<u64>,
    pub output: Option<u64>,
}

/// The distributions of input and output length.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LengthPair {
    pub input: Lengths,
    pub output: Lengths,
}

/// One class's part of a forecast.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClassForecast {
    /// Its share of the requests.
    pub share: f64,
    pub lengths: LengthPair,
}

/// Collects the lengths of the requests that would be sent.
#[derive(Default)]
pub struct Forecaster {
    all: Sent,
    classes: BTreeMap<String, Sent>,
    inputs: u64,
    audio_seconds: f64,
    sessions: SessionTally,
}

/// Some requests, and the lengths of those that have them.
#[derive(Default)]
struct Sent {
    requests: u64,
    input: Histogram,
    output: Histogram,
}

impl Forecaster {
    /// Adds a request that generates text.
    pub fn add(&mut self, class: Option<&str>, input: u32, output: u32) {
        self.add_lengths(class, Some(input), Some(output));
    }

    /// Adds a request that embeds, reranks or transcribes.
    pub fn add_other(&mut self, class: Option<&str>, input: u32, origin: &Origin) {
        self.inputs += origin.inputs.map_or(0, u64::from);
        self.audio_seconds += origin.audio_ns.unwrap_or_default().secs();
        self.add_lengths(class, origin.inputs.and(Some(input)), None);
    }

    fn add_lengths(&mut self, class: Option<&str>, input: Option<u32>, output: Option<u32>) {
        let class = class.map(|name| self.classes.entry(name.into()).or_default());
        for sent in [&mut self.all].into_iter().chain(class) {
            sent.requests += 1;
            input.inspect(|&tokens| sent.input.add(tokens));
            output.inspect(|&tokens| sent.output.add(tokens));
        }
    }

    /// Adds the session that some of those requests make. Where each of a table's rows is sent by itself, those with one
    /// `label` count as one session.
    pub fn add_session(&mut self, requests: &[PlannedRequest], label: Option<u32>) {
        self.sessions.add(requests, label);
    }

    /// `scale` is all that would be sent, over what was added.
    pub fn finish(self, scale: Option<f64>, seconds: Option<f64>, is_counted: bool) -> Forecast {
        let total = |part: Option<u64>| Some((part.unwrap_or(0) as f64 * scale?).round() as u64);
        let sides = |Sent { input, output, .. }| LengthPair {
            input: Lengths::of(input),
            output: Lengths::of(output),
        };
        let tasks = self.all.requests;
        let kinds = [
            (Unit::Tokens, self.all.output.count() > 0),
            (Unit::Inputs, self.inputs > 0),
            (Unit::AudioSeconds, self.audio_seconds > 0.0),
        ];
        let units = Units::of(kinds.into_iter().filter(|it| it.1).map(|it| it.0));
        let output = self.all.output.sum().map(|limits| limits - self.sessions.empty_replies);
        let classes = self.classes.into_iter().map(|(name, lengths)| {
            (name, ClassForecast { share: lengths.requests as f64 / tasks as f64, lengths: sides(lengths) })
        });
        Forecast {
            format: 1,
            load: None,
            tasks: total(Some(tasks)),
            sessions: total(Some(self.sessions.count)),
            seconds,
            tokens: TokenTotals {
                input: total(self.all.input.sum()).filter(|_| units.leading() != Unit::AudioSeconds),
                output: total(output).filter(|_| units.generates()),
            },
            inputs: total(Some(self.inputs)).filter(|_| units.has(Unit::Inputs)),
            audio_seconds: scale
                .map(|scale| scale * self.audio_seconds)
                .filter(|_| units.has(Unit::AudioSeconds)),
            units,
            exact: (is_counted || units.leading() == Unit::AudioSeconds) && scale == Some(1.0),
            ideal_cache_hit_share: self.sessions.ideal_hit_share(),
            session_shape: self.sessions.shape(),
            classes: classes.collect(),
            lengths: sides(self.all),
            findings: Vec::new(),
        }
    }
}
