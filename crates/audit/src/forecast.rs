//! What a run would send, before it does.

mod sessions;

use std::collections::BTreeMap;

use serde::Serialize;
use words::Finding;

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
    all: [Histogram; 2],
    classes: BTreeMap<String, [Histogram; 2]>,
    sessions: SessionTally,
}

impl Forecaster {
    pub fn add(&mut self, class: Option<&str>, input: u32, output: u32) {
        let class = class.map(|name| self.classes.entry(name.into()).or_default());
        for [inputs, outputs] in [&mut self.all].into_iter().chain(class) {
            inputs.add(input);
            outputs.add(output);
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
        let sides = |[input, output]: [Histogram; 2]| LengthPair {
            input: Lengths::of(input),
            output: Lengths::of(output),
        };
        let tasks = self.all[0].count();
        let output = self.all[1].sum().map(|limits| limits - self.sessions.empty_replies);
        let classes = self.classes.into_iter().map(|(name, lengths)| {
            (name, ClassForecast { share: lengths[0].count() as f64 / tasks as f64, lengths: sides(lengths) })
        });
        Forecast {
            format: 1,
            load: None,
            tasks: total(Some(tasks)),
            sessions: total(Some(self.sessions.count)),
            seconds,
            tokens: TokenTotals { input: total(self.all[0].sum()), output: total(output) },
            exact: is_counted && scale == Some(1.0),
            ideal_cache_hit_share: self.sessions.ideal_hit_share(),
            session_shape: self.sessions.shape(),
            classes: classes.collect(),
            lengths: sides(self.all),
            findings: Vec::new(),
        }
    }
}
