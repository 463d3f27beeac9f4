//! One run as the fit sees it, and how far a profile's play of it is off.

use ledger::Nanos;
use serde::{Deserialize, Serialize};

use super::seconds;
use crate::{Fates, Peaks, Profile, Request, Served};

/// A play is scored up to its horizon only if that leaves this many ends.
const FEWEST_ENDS: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub name: String,
    /// In order of time, from zero. Those that did not complete were load all the same.
    pub requests: Vec<Request>,
    pub observed: Vec<Option<Observed>>,
    /// Of a closed loop.
    pub users: Option<u32>,
    /// Later requests, which it lacks, may have shared the server from this time on.
    horizon: Option<Nanos>,
}

#[derive(Clone, Copy, Debug)]
pub struct Observed {
    pub first_token: Nanos,
    pub last_token: Nanos,
}

/// Each is the prediction over the measurement, less one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    pub run: String,
    pub requests: usize,
    pub throughput: f64,
    pub ttft: f64,
    pub tpot: f64,
    pub e2e: f64,
}

impl Errors {
    pub fn all(&self) -> [f64; 4] {
        [self.throughput, self.ttft, self.tpot, self.e2e]
    }
}

impl Recording {
    /// An open loop's log may have been cut, and nothing in it shows that. So it is trusted until its last first token,
    /// before which a server that takes requests in turn had none of the later ones.
    pub fn new(name: String, mut tasks: Vec<(Request, Option<Observed>)>, users: Option<u32>) -> Self {
        tasks.sort_by_key(|(request, _)| request.due);
        let zero = tasks.first().map_or(Nanos::ZERO, |(request, _)| request.due);
        let shifted = |(request, seen): (Request, Option<Observed>)| {
            (
                Request { due: request.due - zero, ..request },
                seen.map(|it| Observed {
                    first_token: it.first_token - zero,
                    last_token: it.last_token - zero,
                }),
            )
        };
        let (requests, observed) = tasks.into_iter().map(shifted).unzip();
        let whole = Self { name, requests, observed, users, horizon: None };
        if users.is_some() { whole } else { whole.with_horizon() }
    }

    pub(super) fn first(&self, count: usize) -> Self {
        let cut = || Self {
            name: self.name.clone(),
            requests: self.requests[..count].into(),
            observed: self.observed[..count].into(),
            ..*self
        };
        if count < self.requests.len() { cut().with_horizon() } else { self.clone() }
    }

    fn with_horizon(self) -> Self {
        let last_first = self.seen().map(|(_, it)| it.first_token).max();
        Self {
            horizon: last_first
                .filter(|&at| self.seen().filter(|(_, it)| it.last_token <= at).count() >= FEWEST_ENDS),
            ..self
        }
    }

    pub(super) fn seen(&self) -> impl Iterator<Item = (&Request, Observed)> + Clone {
        self.requests.iter().zip(&self.observed).filter_map(|(request, seen)| Some((request, (*seen)?)))
    }

    pub(super) fn timed(&self) -> usize {
        self.seen().count()
    }

    /// Of the requests between their first token and their last.
    pub(super) fn peaks(&self) -> Peaks {
        let at = |now: Nanos| {
            let running = self.seen().filter(move |(_, it)| (it.first_token..it.last_token).contains(&now));
            running.fold(Peaks::default(), |sum, (request, it)| {
                let share = (now - it.first_token).secs() / seconds(it.last_token - it.first_token);
                Peaks {
                    batch: sum.batch + 1,
                    tokens: sum.tokens
                        + u64::from(request.input.0)
                        + (share * f64::from(request.output.0)) as u64,
                }
            })
        };
        let moments =
            self.seen().flat_map(|(_, it)| [it.first_token, it.last_token - Nanos::from_millis(2)]).map(at);
        moments.fold(Peaks { batch: 1, tokens: 1 }, Peaks::max)
    }

    /// Over time, while any request was decoding.
    pub fn mean_tokens_held(&self) -> f64 {
        let held = self.seen().map(|(request, it)| {
            (f64::from(request.input.0) + f64::from(request.output.0) / 2.0)
                * (it.last_token - it.first_token).secs()
        });
        held.sum::<f64>() / seconds(self.seen().map(|(_, it)| it.last_token).max().unwrap_or_default())
    }

    /// Each observed request as it was recorded, and as it is played.
    fn play(&self, profile: &Profile) -> impl Iterator<Item = (usize, [(Request, Served); 2])> {
        let (mut fates, mut played) = (Fates::<false>::new(self.requests.len()), self.requests.clone());
        match self.users {
            Some(users) => {
                fates.play_closed(profile, &mut played, 0..self.requests.len(), users as usize, Nanos::MAX)
            }
            None => fates.play_open(profile, &played),
        };
        self.observed.iter().enumerate().filter_map(move |(at, seen)| {
            let real = Served {
                first_token: Some((*seen)?.first_token),
                last_token: Some((*seen)?.last_token),
                ..Served::default()
            };
            Some((at, [(self.requests[at], real), (played[at], fates.served[at])]))
        })
    }

    /// Each request's own error keeps the shape right, and that of the means keeps it unbiased.
    pub(super) fn loss(&self, profile: &Profile) -> f64 {
        let (mut own, mut sums, mut counts) = ([0.0; 2], [[0.0; 2]; 2], [0.0f64; 2]);
        for (_, both @ [(request, real), _]) in self.play(profile) {
            let [Some(real_times), Some(times)] = both.map(|(request, it)| {
                Some([it.first_token? - request.due, it.last_token? - it.first_token?].map(seconds))
            }) else {
                return f64::MAX;
            };
            let has_decode =
                request.output.0 > 1 && self.horizon.is_none_or(|horizon| real.last_token <= Some(horizon));
            for part in 0..1 + usize::from(has_decode) {
                own[part] += (times[part] / real_times[part]).ln().abs().min(1.5);
                (sums[part], counts[part]) =
                    ([sums[part][0] + real_times[part], sums[part][1] + times[part]], counts[part] + 1.0);
            }
        }
        let of_part = |part: usize| {
            if counts[part] > 0.0 {
                own[part] / counts[part] + (sums[part][1] / sums[part][0]).ln().abs()
            } else {
                0.0
            }
        };
        of_part(0) + 3.0 * of_part(1)
    }

    /// Of the requests from one on. `None` if the profile cannot serve them.
    pub fn errors(&self, profile: &Profile, from: usize) -> Option<Errors> {
        let pairs: Vec<_> = self.play(profile).filter(|(at, _)| *at >= from).map(|(_, both)| both).collect();
        let figures = |side: usize| {
            let all = || pairs.iter().map(|both| both[side]);
            let sum = |metric| {
                all()
                    .map(|(request, served)| served.latency(&request, metric).map(Nanos::secs))
                    .sum::<Option<f64>>()
            };
            let span =
                all().filter_map(|(_, it)| it.last_token).max()? - all().map(|(it, _)| it.due).min()?;
            Some([
                1.0 / seconds(span),
                sum(ledger::Metric::Ttft)?,
                sum(ledger::Metric::Tpot)?,
                sum(ledger::Metric::E2e)?,
            ])
        };
        let (real, played) = (figures(0)?, figures(1)?);
        let [throughput, ttft, tpot, e2e] =
            std::array::from_fn(|at| (played[at] + 1e-9) / (real[at] + 1e-9) - 1.0);
        Some(Errors { run: self.name.clone(), requests: pairs.len(), throughput, ttft, tpot, e2e })
    }
}
