//! One measured run as the fit sees it, and how far a profile's replay of it is off.

use ledger::{Metric, Nanos};
use serde::{Deserialize, Serialize};

use crate::traffic::{Responses, Served};
use crate::{Peaks, Profile, Request};

/// A recording gets a horizon only if so many of its requests end before it.
const FEWEST_ENDS: usize = 8;

/// The requests of one measured run, and the times that were observed for them.
#[derive(Clone, Debug)]
pub struct Recording {
    pub name: String,
    /// In order of time, from zero. Those that did not complete are kept, since they loaded the server too.
    pub(super) requests: Vec<Request>,
    observed: Vec<Option<Observed>>,
    /// The concurrency of a closed loop.
    users: Option<u32>,
    /// From this time on, later requests that the recording lacks may have shared the server.
    horizon: Option<Nanos>,
}

/// When a completed request's first and last token arrived.
#[derive(Clone, Copy, Debug)]
pub struct Observed {
    pub first_token: Nanos,
    pub last_token: Nanos,
}

/// A profile's relative errors on one run: each is the prediction over the measurement, less one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    pub run: String,
    pub requests: usize,
    pub throughput: f64,
    pub ttft: f64,
    pub tpot: f64,
    pub e2e: f64,
}

/// The lengths and the load that the fitted runs covered. Beyond them a profile is an extrapolation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeasuredRange {
    pub input_tokens: [u32; 2],
    pub output_tokens: [u32; 2],
    /// The largest decode batch.
    pub batch: u32,
    /// The most tokens in the KV cache.
    pub held_tokens: u64,
}

/// The running error in one phase of the requests, prefill or decode.
#[derive(Default)]
struct PhaseLoss {
    count: f64,
    log_errors: f64,
    measured: f64,
    predicted: f64,
}

impl Errors {
    pub fn all(&self) -> [f64; 4] {
        [self.throughput, self.ttft, self.tpot, self.e2e]
    }
}

impl Recording {
    /// `users` is the concurrency, if the run was a closed loop.
    pub fn new(name: String, mut all: Vec<(Request, Option<Observed>)>, users: Option<u32>) -> Self {
        all.sort_by_key(|(request, _)| request.due);
        let zero = all.first().map_or(Nanos::ZERO, |(request, _)| request.due);
        let shift =
            |it: Observed| Observed { first_token: it.first_token - zero, last_token: it.last_token - zero };
        let (requests, observed) =
            all.into_iter().map(|(it, seen)| (Request { due: it.due - zero, ..it }, seen.map(shift))).unzip();
        let whole = Self { name, requests, observed, users, horizon: None };
        // An open loop's log may have been cut short, and nothing in it would show that.
        if users.is_some() { whole } else { whole.with_horizon() }
    }

    /// The same run, cut to its first `count` requests.
    pub(super) fn first(&self, count: usize) -> Self {
        if count >= self.requests.len() {
            return self.clone();
        }
        let (requests, observed) = (self.requests[..count].into(), self.observed[..count].into());
        Self { name: self.name.clone(), requests, observed, ..*self }.with_horizon()
    }

    /// Sets the horizon to the last first token. Until then, a server that takes requests in turn had no later one.
    fn with_horizon(self) -> Self {
        let last_first = self.completed().map(|(_, it)| it.first_token).max();
        let ends_by = |at: Nanos| self.completed().filter(|(_, it)| it.last_token <= at).count();
        Self { horizon: last_first.filter(|&at| ends_by(at) >= FEWEST_ENDS), ..self }
    }

    pub(super) fn completed(&self) -> impl Iterator<Item = (&Request, Observed)> + Clone {
        self.requests.iter().zip(&self.observed).filter_map(|(request, seen)| Some((request, (*seen)?)))
    }

    /// The peaks of the requests that were decoding, which are those between their first token and their last.
    fn peaks(&self) -> Peaks {
        let at = |now: Nanos| {
            let mut load = Peaks::default();
            let decoding = self.completed().filter(|(_, it)| (it.first_token..it.last_token).contains(&now));
            for (request, it) in decoding {
                let share = (now - it.first_token).secs() / seconds(it.last_token - it.first_token);
                load.batch += 1;
                load.tokens += u64::from(request.input.0) + (share * f64::from(request.output.0)) as u64;
            }
            load
        };
        let times =
            self.completed().flat_map(|(_, it)| [it.first_token, it.last_token - Nanos::from_millis(2)]);
        times.map(at).fold(Peaks { batch: 1, tokens: 1 }, Peaks::max)
    }

    /// The context of the decoding requests, in tokens, averaged over the run's time.
    pub fn mean_tokens_held(&self) -> f64 {
        let held = self.completed().map(|(request, it)| {
            let context = f64::from(request.input.0) + f64::from(request.output.0) / 2.0;
            context * (it.last_token - it.first_token).secs()
        });
        held.sum::<f64>() / seconds(self.completed().map(|(_, it)| it.last_token).max().unwrap_or_default())
    }

    /// Each completed request from the index `from` on: as it was measured, and as the profile serves it.
    fn replay(&self, profile: &Profile, from: usize) -> impl Iterator<Item = (Timed, Timed)> {
        let count = self.requests.len();
        let mut responses = Responses::<false>::new(count);
        let mut played = self.requests.clone();
        if let Some(users) = self.users {
            responses.play_closed(profile, &mut played, 0..count, users as usize, Nanos::MAX);
        } else {
            responses.play_open(profile, &played);
        }
        (from..count).filter_map(move |at| {
            let seen = self.observed[at]?;
            let (first_token, last_token) = (Some(seen.first_token), Some(seen.last_token));
            let measured = Served { first_token, last_token, ..Served::default() };
            Some(((self.requests[at], measured), (played[at], responses.served[at])))
        })
    }

    /// What the fit minimises: the error in the time to the first token, and in the decode time after it.
    pub(super) fn loss(&self, profile: &Profile) -> f64 {
        let phases =
            |(request, it): Timed| Some((it.first_token? - request.due, it.last_token? - it.first_token?));
        let (mut prefill, mut decode) = (PhaseLoss::default(), PhaseLoss::default());
        for (measured @ (request, served), predicted) in self.replay(profile, 0) {
            let Some((measured, predicted)) = phases(measured).zip(phases(predicted)) else {
                return f64::MAX;
            };
            prefill.add(measured.0, predicted.0);
            if request.output.0 > 1 && self.horizon.is_none_or(|horizon| served.last_token <= Some(horizon)) {
                decode.add(measured.1, predicted.1);
            }
        }
        prefill.total() + 3.0 * decode.total()
    }

    /// The profile's errors on the requests from the index `from` on. `None` if it cannot serve them.
    pub fn errors(&self, profile: &Profile, from: usize) -> Option<Errors> {
        let (measured, predicted): (Vec<_>, Vec<_>) = self.replay(profile, from).unzip();
        let totals = |all: &[Timed]| {
            let sum = |metric| {
                all.iter().map(|(request, it)| Some(it.latency(request, metric)?.secs())).sum::<Option<f64>>()
            };
            let start = all.iter().map(|(request, _)| request.due).min()?;
            let end = all.iter().filter_map(|(_, served)| served.last_token).max()?;
            Some([1.0 / seconds(end - start), sum(Metric::Ttft)?, sum(Metric::Tpot)?, sum(Metric::E2e)?])
        };
        let (real, played) = (totals(&measured)?, totals(&predicted)?);
        let [throughput, ttft, tpot, e2e] =
            std::array::from_fn(|at| (played[at] + 1e-9) / (real[at] + 1e-9) - 1.0);
        Some(Errors { run: self.name.clone(), requests: measured.len(), throughput, ttft, tpot, e2e })
    }
}

type Timed = (Request, Served);

impl PhaseLoss {
    fn add(&mut self, measured: Nanos, predicted: Nanos) {
        self.count += 1.0;
        self.log_errors += (seconds(predicted) / seconds(measured)).ln().abs().min(1.5);
        self.measured += seconds(measured);
        self.predicted += seconds(predicted);
    }

    /// The requests' own errors keep the shape of the distribution right, and that of the mean keeps it unbiased.
    fn total(&self) -> f64 {
        if self.count == 0.0 {
            return 0.0;
        }
        self.log_errors / self.count + (self.predicted / self.measured).ln().abs()
    }
}

impl MeasuredRange {
    pub(super) fn of(runs: &[Recording]) -> Self {
        let ends = |length: fn(&Request) -> u32| {
            let all = || runs.iter().flat_map(|run| &run.requests).map(length);
            [all().min().unwrap_or(0), all().max().unwrap_or(0)]
        };
        let Peaks { batch, tokens } = runs.iter().map(Recording::peaks).fold(Peaks::default(), Peaks::max);
        let (input_tokens, output_tokens) = (ends(|it| it.input.0), ends(|it| it.output.0));
        Self { input_tokens, output_tokens, batch, held_tokens: tokens }
    }
}

pub(super) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

/// A duration in seconds, kept above zero so that it can be divided by.
pub(super) fn seconds(time: Nanos) -> f64 {
    time.secs().max(1e-6)
}
