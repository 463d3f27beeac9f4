//! Learning a replica's profile from runs, by playing them until the model's times are theirs.

mod evolve;
mod genes;
mod recording;

use ledger::Nanos;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use words::{Finding, finding, list};

use self::genes::Genes;
pub use self::recording::{Errors, Observed, Recording};
use crate::{Memory, Peaks, Profile, Request, Scheduler};

/// So many requests tell as much as more would, and are played some thousand times.
const MOST_REQUESTS: usize = 1600;
const FEWEST_REQUESTS: usize = 16;
const MOST_FOLDS: usize = 4;
/// With too few runs to leave one out, this share of each is fitted and the rest predicted.
const FITTED_SHARE: f64 = 0.6;
/// The largest median errors of a fit that is kept: throughput, TTFT, TPOT and end-to-end time.
const TOLERATED: [f64; 4] = [0.15, 0.35, 0.2, 0.2];

/// What is known beforehand, and taken as given.
#[derive(Clone, Copy, Debug, Default)]
pub struct Known {
    pub scheduler: Option<Scheduler>,
    pub is_jetstream: bool,
    pub slots: Option<u32>,
    pub token_budget: Option<u32>,
    pub kv_tokens: Option<u32>,
    pub memory: Option<Memory>,
}

/// A profile as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fitted {
    pub format: u32,
    pub replica: Profile,
    /// These are absent from one that was written by hand.
    #[serde(default)]
    pub model: Option<String>,
    #[serde(default)]
    pub server: Option<String>,
    #[serde(default)]
    pub measured: Option<Range>,
    #[serde(default)]
    pub held_out: Vec<Errors>,
    /// Of the sizes of those errors.
    #[serde(default)]
    pub median_error: Option<Medians>,
}

/// What `fit` prints.
#[derive(Debug, Serialize)]
pub struct FitReport {
    #[serde(flatten)]
    pub fitted: Fitted,
    /// Of other runs, by the final profile.
    pub tested: Vec<Errors>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Medians {
    pub throughput: f64,
    pub ttft: f64,
    pub tpot: f64,
    pub e2e: f64,
}

/// What the runs covered.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub input_tokens: [u32; 2],
    pub output_tokens: [u32; 2],
    /// The most requests that were decoded at once, and the most tokens that they held.
    pub batch: u32,
    pub held_tokens: u64,
}

impl Fitted {
    /// The error says what to measure.
    pub fn new(recordings: &[Recording], known: Known) -> Result<(Self, Vec<Finding>), String> {
        let timed: usize = recordings.iter().map(Recording::timed).sum();
        if timed < FEWEST_REQUESTS {
            return Err(format!(
                "only {timed} requests have a start, a first token, an end and both lengths, and a fit needs {FEWEST_REQUESTS}"
            ));
        }
        let each = (MOST_REQUESTS / recordings.len()).max(100);
        let all: Vec<_> = recordings.iter().map(|run| run.first(each)).collect();
        // The last fit is of everything.
        let folds: Vec<_> = folds(&all).into_iter().chain([(all.clone(), Vec::new())]).collect();
        let mut profiles: Vec<_> = folds.par_iter().map(|(fitted, _)| learn(fitted, known)).collect();
        let held_out = folds.iter().zip(&profiles).flat_map(|((_, tests), profile)| {
            tests.iter().filter_map(|&(run, from)| run.errors(profile, from))
        });
        let held_out: Vec<_> = held_out.collect();
        let replica = profiles.pop().expect("there is a fit of everything");
        let (mut measured, median_error) = (Range::of(&all), Medians::of(&held_out));
        // A request that was preempted looks from outside as if it were still held.
        measured.held_tokens = measured.held_tokens.min(replica.kv_tokens.map_or(u64::MAX, u64::from));
        let unseen = [("--slots", replica.slots), ("--kv-tokens", replica.kv_tokens)]
            .into_iter()
            .filter(|(_, limit)| limit.is_none());
        let unseen = list(unseen.map(|(flag, _)| flag));
        let poor = list(held_out.iter().filter(|errors| is_beyond(errors.all())).map(|errors| &errors.run));
        let findings = [
            (!poor.is_empty()).then(|| finding::poorly_predicted(poor)),
            (!unseen.is_empty()).then(|| finding::limits_unseen(unseen, measured.batch)),
            known
                .token_budget
                .zip(replica.chunk_tokens)
                .map(|(given, seen)| finding::smaller_chunks(seen, given)),
        ];
        let fitted = Self { measured: Some(measured), held_out, median_error, ..Self::given(replica) };
        Ok((fitted, findings.into_iter().flatten().collect()))
    }

    /// One that was not fitted, and has no measured range.
    pub fn given(replica: Profile) -> Self {
        Self {
            format: ledger::FORMAT,
            replica,
            model: None,
            server: None,
            measured: None,
            held_out: Vec::new(),
            median_error: None,
        }
    }

    pub fn is_poor(&self) -> bool {
        self.median_error.is_none_or(|errors| is_beyond(errors.all()))
    }

    /// The flags of a sweep that covers what these runs did, and a little more.
    pub fn mending_sweep(&self) -> String {
        let Range { input_tokens: input, output_tokens: output, batch, .. } =
            self.measured.expect("it was fitted");
        let most = self.replica.slots.unwrap_or(batch.max(16)).saturating_mul(2);
        let mut loads: Vec<_> =
            [1, most / 16, most / 4, most / 2, most].map(|load| load.max(1).to_string()).into();
        loads.dedup();
        let span = |[least, most]: [u32; 2]| format!("{}..{}", least.min(most / 2).max(1), most.max(2));
        format!(
            "--concurrency {} --duration 2m --input-tokens {} --output-tokens {}",
            loads.join(","),
            span(input),
            span(output)
        )
    }

    /// How a simulation went beyond what was measured.
    pub fn beyond(&self, requests: &[Request], peaks: Peaks) -> Vec<ledger::Beyond> {
        let Some(range) = self.measured else { return Vec::new() };
        let outside = |what: &str, length: fn(&Request) -> u32, [least, most]: [u32; 2]| {
            let is_outside = |request: &&Request| !(least / 2..=most + most / 4).contains(&length(request));
            let share = requests.iter().filter(is_outside).count() as f64 / requests.len() as f64;
            (share > 0.05).then(|| ledger::Beyond {
                what: what.into(),
                reached: share,
                measured: [least.into(), most.into()],
            })
        };
        let above = |what: &str, reached: u64, most: u64| {
            (reached > most + most / 10).then(|| ledger::Beyond {
                what: what.into(),
                reached: reached as f64,
                measured: [0, most],
            })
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

fn is_beyond(errors: [f64; 4]) -> bool {
    errors.into_iter().zip(TOLERATED).any(|(error, most)| error.abs() > most)
}

type Fold<'a> = (Vec<Recording>, Vec<(&'a Recording, usize)>);

/// What each fit sees, and the runs that it then predicts, each from one of its requests on.
fn folds(all: &[Recording]) -> Vec<Fold<'_>> {
    if all.len() < 3 {
        let cut = |run: &Recording| (run.requests.len() as f64 * FITTED_SHARE) as usize;
        return vec![(
            all.iter().map(|run| run.first(cut(run))).collect(),
            all.iter().map(|run| (run, cut(run))).collect(),
        )];
    }
    let count = all.len().min(MOST_FOLDS);
    let fold = |fold: usize| {
        let (left_out, kept): (Vec<_>, Vec<_>) =
            all.iter().enumerate().partition(|(at, _)| at % count == fold);
        (
            kept.into_iter().map(|(_, run)| run.clone()).collect(),
            left_out.into_iter().map(|(_, run)| (run, 0)).collect(),
        )
    };
    (0..count).map(fold).collect()
}

fn learn(runs: &[Recording], known: Known) -> Profile {
    let usual = if known.is_jetstream {
        [Scheduler::Jetstream, Scheduler::JetstreamOld]
    } else {
        [Scheduler::Chunked, Scheduler::Interrupting]
    };
    // Only a server that chunks its prefill has a budget.
    let implied = known.token_budget.filter(|_| !known.is_jetstream).map(|_| Scheduler::Chunked);
    let schedulers = known.scheduler.or(implied).map_or(usual.into(), |given| vec![given]);
    let loss = |profile: &Profile| runs.iter().map(|run| run.loss(profile)).sum::<f64>() / runs.len() as f64;
    let spaces: Vec<_> =
        schedulers.into_iter().flat_map(|scheduler| Genes::all(runs, known, scheduler)).collect();
    let scored = |genes: &Genes, point: &[f64]| loss(&genes.profile(point)) + genes.penalty(point);
    let (place, best) =
        evolve::minimise(&spaces.iter().map(Genes::count).collect::<Vec<_>>(), |place, point| {
            scored(&spaces[place], point)
        });
    let mut profile = spaces[place].profile(&best);
    // A limit is kept only if the runs show it.
    let removals: [fn(&mut Profile); 2] = [|it| it.kv_tokens = None, |it| it.slots = None];
    for (remove, _) in
        removals.into_iter().zip([known.kv_tokens, known.slots]).filter(|(_, given)| given.is_none())
    {
        let mut without = profile;
        remove(&mut without);
        profile = if loss(&without) <= loss(&profile) * 1.15 { without } else { profile };
    }
    profile
}

impl Range {
    fn of(runs: &[Recording]) -> Self {
        let ends = |length: fn(&Request) -> u32| {
            let all = || runs.iter().flat_map(|run| &run.requests).map(length);
            [all().min().unwrap_or(0), all().max().unwrap_or(0)]
        };
        let peaks = || runs.iter().map(Recording::peaks);
        Self {
            input_tokens: ends(|it| it.input.0),
            output_tokens: ends(|it| it.output.0),
            batch: peaks().map(|it| it.batch).max().unwrap_or(0),
            held_tokens: peaks().map(|it| it.tokens).max().unwrap_or(0),
        }
    }
}

impl Medians {
    fn of(errors: &[Errors]) -> Option<Self> {
        let median = |at: usize| median(errors.iter().map(|it| it.all()[at].abs()).collect());
        Some(Self { throughput: median(0)?, ttft: median(1)?, tpot: median(2)?, e2e: median(3)? })
    }

    pub fn all(self) -> [f64; 4] {
        [self.throughput, self.ttft, self.tpot, self.e2e]
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

/// Through each run's mean tokens held and mean share of memory. It takes two runs that differ.
pub fn memory_line(points: &[(f64, f64)]) -> Option<Memory> {
    let mean = |part: fn(&(f64, f64)) -> f64| points.iter().map(part).sum::<f64>() / points.len() as f64;
    let (tokens, share) = (mean(|it| it.0), mean(|it| it.1));
    let spread: f64 = points.iter().map(|it| (it.0 - tokens).powi(2)).sum();
    let slope = (points.iter().map(|it| (it.0 - tokens) * (it.1 - share)).sum::<f64>() / spread).max(0.0);
    (spread > (0.1 * tokens).powi(2))
        .then_some(Memory { idle: (share - slope * tokens).max(0.0), per_1k_tokens: slope * 1e3 })
}

fn seconds(time: Nanos) -> f64 {
    time.secs().max(1e-6)
}
