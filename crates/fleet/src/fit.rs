//! Fitting a replica's profile to measured runs, by replaying them and minimising the error in their times.

mod evolve;
mod recording;
mod space;

use std::sync::atomic::AtomicBool;

use ledger::Extrapolation;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use words::{Finding, finding, list};

pub use self::recording::{Errors, Observed, Recording};
use self::recording::{MeasuredRange, median};
pub use self::space::KnownSettings;
use self::space::SearchSpace;
use crate::{Error, Memory, Peaks, Profile, Request, Result, Scheduler, Server};

/// The most requests that a fit uses. More add little, and each is replayed thousands of times.
const MAX_REQUESTS: usize = 1600;
const FEWEST_REQUESTS: usize = 16;
const MAX_FOLDS: usize = 4;
/// With too few runs to leave one out, this share of each is fitted and the rest predicted.
const TRAIN_SHARE: f64 = 0.6;
/// The largest median errors of a fit that is kept: throughput, TTFT, TPOT and end-to-end time.
pub const TOLERATED_ERRORS: [f64; 4] = [0.15, 0.35, 0.2, 0.2];

/// A replica's profile as it is stored, with the range and the error of its fit. One that was written by hand has
/// only `format` and `replica`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fitted {
    pub format: u32,
    pub replica: Profile,
    pub model: Option<String>,
    pub server: Option<String>,
    pub measured: Option<MeasuredRange>,
    /// The errors on requests that the fit did not see.
    #[serde(default)]
    pub held_out: Vec<Errors>,
    pub median_error: Option<MedianErrors>,
}

/// The result of the `fit` command.
#[derive(Debug, Serialize)]
pub struct FitReport {
    #[serde(flatten)]
    pub fitted: Fitted,
    /// The final profile's errors on the runs that were given only to test it.
    pub tested: Vec<Errors>,
    pub findings: Vec<Finding>,
    /// The file that holds the profile. `None` if it predicts too poorly to be written.
    #[serde(skip)]
    pub written_to: Option<String>,
    /// The manifest of one of the runs, if any was goodput's own.
    #[serde(skip)]
    pub manifest: Option<ledger::Manifest>,
}

/// The median of the absolute held-out errors in each metric.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MedianErrors {
    pub throughput: f64,
    pub ttft: f64,
    pub tpot: f64,
    pub e2e: f64,
}

impl Fitted {
    /// Fits a profile to the runs, and cross-validates it. It stops soon after `cancel` is set.
    pub fn fit(
        recordings: &[Recording],
        known: KnownSettings,
        cancel: &AtomicBool,
    ) -> Result<(Self, Vec<Finding>)> {
        let timed = recordings.iter().flat_map(Recording::completed).count();
        if timed < FEWEST_REQUESTS {
            return Err(Error::Infeasible(format!(
                "only {timed} requests have a start, a first token, an end and both lengths, and a fit needs \
                 {FEWEST_REQUESTS}"
            )));
        }
        let each = (MAX_REQUESTS / recordings.len()).max(100);
        let all: Vec<_> = recordings.iter().map(|run| run.first(each)).collect();
        let mut folds = folds(&all);
        folds.push(Fold { train: all.clone(), test: Vec::new() });
        let profiles: Vec<_> =
            folds.par_iter().map(|fold| fit_profile(&fold.train, known, cancel)).collect::<Result<_, _>>()?;
        let mut held_out = Vec::new();
        for (fold, profile) in folds.iter().zip(&profiles) {
            held_out.extend(fold.test.iter().filter_map(|&(run, from)| run.errors(profile, from)));
        }
        let replica = *profiles.last().expect("the last fold trains on everything");
        let mut measured = MeasuredRange::of(&all);
        // A request that was preempted looks from outside as if it were still in the KV cache.
        measured.held_tokens = measured.held_tokens.min(replica.kv_tokens.map_or(u64::MAX, u64::from));

        let mut findings = Vec::new();
        let poor = list(held_out.iter().filter(|errors| is_intolerable(errors.all())).map(|it| &it.run));
        if !poor.is_empty() {
            findings.push(finding::poorly_predicted(poor));
        }
        let limits = [("--slots", replica.slots), ("--kv-tokens", replica.kv_tokens)];
        let unseen = list(limits.into_iter().filter(|(_, limit)| limit.is_none()).map(|(flag, _)| flag));
        if !unseen.is_empty() {
            findings.push(finding::limits_unseen(unseen, measured.batch));
        }
        if let Some((given, seen)) = known.token_budget.zip(replica.chunk_tokens) {
            findings.push(finding::smaller_chunks(seen, given));
        }
        let fitted = Self {
            format: ledger::FORMAT,
            replica,
            model: None,
            server: None,
            measured: Some(measured),
            median_error: MedianErrors::of(&held_out),
            held_out,
        };
        Ok((fitted, findings))
    }

    /// The server that was measured, or else the one that its scheduler suggests.
    pub fn likely_server(&self) -> Server {
        let by_scheduler =
            if self.replica.scheduler.is_jetstream() { Server::Jetstream } else { Server::Vllm };
        self.server.as_deref().and_then(Server::named).unwrap_or(by_scheduler)
    }

    /// Whether it predicts held-out requests too badly to plan with.
    pub fn is_poor(&self) -> bool {
        self.median_error.is_none_or(|errors| is_intolerable(errors.all()))
    }

    /// The flags of a sweep that covers what these runs did, and a little more.
    pub fn suggested_sweep(&self) -> [(&'static str, String); 4] {
        let range = self.measured.expect("it was fitted");
        let most = self.replica.slots.unwrap_or(range.batch.max(16)).saturating_mul(2);
        let mut loads = [1, most / 16, most / 4, most / 2, most].map(|it| it.max(1).to_string()).to_vec();
        loads.dedup();
        let loads = loads.join(",");
        let span = |[least, most]: [u32; 2]| format!("{}..{}", least.min(most / 2).max(1), most.max(2));
        let (input, output) = (span(range.input_tokens), span(range.output_tokens));
        [
            ("concurrency", loads),
            ("duration", "2m".into()),
            ("input-tokens", input),
            ("output-tokens", output),
        ]
    }

    /// Where a simulation went beyond the range that the profile was fitted on.
    pub(crate) fn extrapolations(&self, requests: &[Request], peaks: Peaks) -> Vec<Extrapolation> {
        let Some(range) = self.measured else { return Vec::new() };
        let beyond = |what: &str, reached, measured| Extrapolation { what: what.into(), reached, measured };
        let outside = |what, length: fn(&Request) -> u32, [least, most]: [u32; 2]| {
            let is_outside = |request: &&Request| !(least / 2..=most + most / 4).contains(&length(request));
            let share = requests.iter().filter(is_outside).count() as f64 / requests.len() as f64;
            (share > 0.05).then(|| beyond(what, share, [least.into(), most.into()]))
        };
        let above = |what, reached: u64, most: u64| {
            (reached > most + most / 10).then(|| beyond(what, reached as f64, [0, most]))
        };
        let all = [
            outside("input_tokens", |it| it.input.0, range.input_tokens),
            outside("output_tokens", |it| it.output.0, range.output_tokens),
            above("batch", peaks.batch.into(), range.batch.into()),
            above("held_tokens", peaks.tokens, range.held_tokens + range.held_tokens / 4),
        ];
        all.into_iter().flatten().collect()
    }
}

fn is_intolerable(errors: [f64; 4]) -> bool {
    errors.into_iter().zip(TOLERATED_ERRORS).any(|(error, most)| error.abs() > most)
}

/// One fold of the cross-validation.
struct Fold<'a> {
    train: Vec<Recording>,
    /// The runs to predict, each with the index of its first request that counts.
    test: Vec<(&'a Recording, usize)>,
}

fn folds(all: &[Recording]) -> Vec<Fold<'_>> {
    if all.len() < 3 {
        let test: Vec<_> =
            all.iter().map(|it| (it, (it.requests.len() as f64 * TRAIN_SHARE) as usize)).collect();
        return vec![Fold { train: test.iter().map(|&(run, cut)| run.first(cut)).collect(), test }];
    }
    let count = all.len().min(MAX_FOLDS);
    let fold = |fold: usize| Fold {
        train: (0..all.len()).filter(|at| at % count != fold).map(|at| all[at].clone()).collect(),
        test: all.iter().skip(fold).step_by(count).map(|run| (run, 0)).collect(),
    };
    (0..count).map(fold).collect()
}

fn fit_profile(runs: &[Recording], known: KnownSettings, cancel: &AtomicBool) -> Result<Profile> {
    let schedulers = match known.scheduler {
        Some(given) => vec![given],
        None if known.is_jetstream => vec![Scheduler::Jetstream, Scheduler::JetstreamOld],
        // Only a server that chunks its prefill has a budget.
        None if known.token_budget.is_some() => vec![Scheduler::Chunked],
        None => vec![Scheduler::Chunked, Scheduler::Interrupting],
    };
    let spaces: Vec<_> = schedulers.into_iter().flat_map(|it| SearchSpace::all(runs, known, it)).collect();
    let dimensions: Vec<_> = spaces.iter().map(SearchSpace::dimensions).collect();
    let loss = |profile: &Profile| runs.iter().map(|run| run.loss(profile)).sum::<f64>() / runs.len() as f64;
    let penalised = |at: usize, point: &[f64]| loss(&spaces[at].profile(point)) + spaces[at].penalty(point);
    let (at, best) = evolve::minimise(&dimensions, &penalised, cancel)?;
    let mut profile = spaces[at].profile(&best);
    // A limit that was not given is kept only if the runs are clearly worse explained without it.
    let is_as_good = |without: &Profile, with: &Profile| loss(without) <= loss(with) * 1.15;
    if known.kv_tokens.is_none() && is_as_good(&Profile { kv_tokens: None, ..profile }, &profile) {
        profile.kv_tokens = None;
    }
    if known.slots.is_none() && is_as_good(&Profile { slots: None, ..profile }, &profile) {
        profile.slots = None;
    }
    Ok(profile)
}

impl MedianErrors {
    fn of(errors: &[Errors]) -> Option<Self> {
        let of = |error: fn(&Errors) -> f64| median(errors.iter().map(|it| error(it).abs()).collect());
        let throughput = of(|it| it.throughput)?;
        Some(Self { throughput, ttft: of(|it| it.ttft)?, tpot: of(|it| it.tpot)?, e2e: of(|it| it.e2e)? })
    }

    pub fn all(self) -> [f64; 4] {
        [self.throughput, self.ttft, self.tpot, self.e2e]
    }
}

/// Fits memory by least squares to each run's mean tokens in the KV cache and mean share of memory. `None` unless
/// the runs differ enough.
pub fn memory_line(points: &[(f64, f64)]) -> Option<Memory> {
    let mean = |part: fn(&(f64, f64)) -> f64| points.iter().map(part).sum::<f64>() / points.len() as f64;
    let (tokens, share) = (mean(|it| it.0), mean(|it| it.1));
    let spread: f64 = points.iter().map(|it| (it.0 - tokens).powi(2)).sum();
    let slope = (points.iter().map(|it| (it.0 - tokens) * (it.1 - share)).sum::<f64>() / spread).max(0.0);
    (spread > (0.1 * tokens).powi(2))
        .then_some(Memory { idle: (share - slope * tokens).max(0.0), per_1k_tokens: slope * 1e3 })
}
