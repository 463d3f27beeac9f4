//! Fitting a replica's profile to measured runs, by replaying them and minimising the error in their times.

mod doubts;
mod errors;
mod extent;
mod folds;
mod recording;
mod search;
mod solve;
mod space;
mod targets;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use ledger::{Extrapolation, Measurement};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use words::{Finding, finding, list};

pub use self::errors::{Errors, Metrics};
pub(crate) use self::extent::MeasuredRange;
use self::folds::Fold;
pub use self::recording::{Observed, Recording};
use self::space::Space;
use crate::{
    Alternative, Error, Memory, Peaks, Profile, Request, Result, Router, Server, Settings, Slos,
    check_cancelled,
};

/// The most timed requests that a fit uses. More add little, and each is replayed thousands of times.
const MAX_REQUESTS: usize = 1600;
const FEWEST_REQUESTS: usize = 16;

/// A replica's profile as it is stored, with the range and the error of its fit. One that was written by hand has
/// only `format` and `replica`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fitted {
    pub format: u32,
    pub replica: Profile,
    pub model: Option<String>,
    pub server: Option<String>,
    /// The accelerators of one replica.
    #[serde(default)]
    pub devices: Option<u32>,
    pub measured: Option<MeasuredRange>,
    /// The errors on requests that the fit did not see.
    #[serde(default)]
    pub held_out: Vec<Errors>,
    /// The median size of those errors, in each metric.
    pub median_error: Option<Metrics>,
    /// Other profiles that the runs do not rule out, those that matter most first.
    #[serde(default)]
    pub alternatives: Vec<Alternative>,
}

/// What a fit is told besides its runs.
pub struct FitRequest<'a> {
    /// The settings that the user states, which the profile gets.
    pub stated: Settings,
    pub is_jetstream: bool,
    /// What spread the load of the runs that had several replicas. It is learnt if it is not known.
    pub router: Option<Router>,
    /// The SLO under which attainment is scored.
    pub slos: Slos,
    /// It is told the share of the work that is done.
    pub progress: &'a (dyn Fn(f64) + Sync),
    /// The fit stops soon after this is set.
    pub cancel: &'a AtomicBool,
}

/// The result of the `fit` command.
#[derive(Debug, Serialize)]
pub struct FitReport {
    #[serde(flatten)]
    pub fitted: Fitted,
    /// The router that the runs were replayed with. Null if each had one replica.
    pub router: Option<Router>,
    /// The run that would narrow the predictions most.
    pub measure_next: Option<Measurement>,
    /// The final profile's errors on the runs that were given only to test it.
    pub tested: Vec<Errors>,
    pub findings: Vec<Finding>,
    /// The runs were all at one load, and leave too much open at any other.
    #[serde(skip)]
    pub is_undetermined: bool,
    /// The file that holds the profile. `None` if it predicts too poorly to be written.
    #[serde(skip)]
    pub written_to: Option<String>,
    /// The manifest of one of the runs, if any was goodput's own.
    #[serde(skip)]
    pub manifest: Option<ledger::Manifest>,
}

impl FitReport {
    /// Fits a profile to the runs, and cross-validates it.
    pub fn new(recordings: &[Recording], request: &FitRequest) -> Result<Self> {
        let timed: usize = recordings.iter().map(|run| run.scored.len()).sum();
        if timed < FEWEST_REQUESTS && !recordings.iter().any(Recording::is_summary) {
            return Err(Error::Infeasible(format!(
                "only {timed} requests have a start, a first token, an end and both lengths, and a fit needs \
                 {FEWEST_REQUESTS}"
            )));
        }
        let each = Recording::requests_fitted(recordings.len());
        let runs: Vec<_> = recordings.iter().map(|run| run.first(each)).collect();
        let folds = Fold::all(&runs, recordings);
        let spaces: Vec<_> = folds.iter().map(|fold| Space::new(&fold.train, request)).collect();
        // Choosing the terms and finding the alternatives take about as long as two more searches.
        let done = AtomicUsize::new(0);
        let advance =
            || (request.progress)(done.fetch_add(1, Ordering::Relaxed) as f64 / (folds.len() + 2) as f64);
        advance();
        let (fits, mut rivals): (Vec<_>, Vec<_>) =
            spaces.par_iter().map(Space::search).inspect(|_| advance()).unzip();
        let fits = folds::choose_terms(&folds, &spaces, fits);
        advance();
        let (space, best) = (&spaces[folds.len() - 1], &fits[folds.len() - 1]);
        let alternatives = space.alternatives(best, &rivals.pop().unwrap_or_default());
        check_cancelled(request.cancel)?;

        let held_out: Vec<_> =
            (0..folds.len()).flat_map(|at| folds[at].errors(&spaces[at], &fits[at], &request.slos)).collect();
        let learnt = space.profile_of(best);
        let replica = Profile {
            chunk_tokens: learnt.chunk_tokens,
            ..request.stated.over(usual_settings(&runs, &learnt).over(learnt))
        };
        let mut fitted = Fitted {
            format: ledger::FORMAT,
            replica,
            model: None,
            server: None,
            devices: None,
            measured: Some(measured_range(space, &learnt, best.shape.router)),
            median_error: Metrics::at_quantile(&held_out, 0.5),
            held_out,
            alternatives: Vec::new(),
        };
        let measure_next = fitted.keep_alternatives(alternatives);
        Ok(Self {
            findings: findings(&fitted),
            is_undetermined: is_undetermined(&runs, &fitted),
            fitted,
            router: runs
                .iter()
                .any(|run| run.replicas.max(run.prefill_replicas) > 1)
                .then_some(best.shape.router),
            measure_next,
            tested: Vec::new(),
            written_to: None,
            manifest: None,
        })
    }

    /// Whether the profile is too poor to plan with.
    pub fn is_poor(&self) -> bool {
        self.fitted.is_poor() || self.is_undetermined
    }
}

/// Whether the runs were all at one load, and it was far from any limit that is known. The held-out requests are then of
/// that load too, and cannot show that the profile has no idea where the server fills up.
fn is_undetermined(runs: &[Recording], Fitted { replica, measured, .. }: &Fitted) -> bool {
    let batches = || runs.iter().map(|run| run.extent.mean_batch);
    let is_one_load = batches().fold(0.0, f64::max) < 1.3 * batches().fold(f64::MAX, f64::min);
    let is_near_slots = replica.slots.zip(*measured).is_some_and(|(slots, range)| slots <= 4 * range.batch);
    is_one_load && replica.kv_tokens.is_none() && !is_near_slots
}

impl Fitted {
    /// The server that was measured, or else the one that its scheduler suggests.
    pub fn likely_server(&self) -> Server {
        let by_scheduler =
            if self.replica.scheduler.is_jetstream() { Server::Jetstream } else { Server::Vllm };
        self.server.as_deref().and_then(Server::named).unwrap_or(by_scheduler)
    }

    /// Whether it predicts held-out requests too badly to plan with.
    pub fn is_poor(&self) -> bool {
        self.median_error.is_none_or(|errors| !errors.are_tolerated())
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

    /// Where real traffic went beyond the range that the profile was fitted on. So many replicas shared each load.
    pub fn departures<'a>(
        &self,
        loads: impl Iterator<Item = &'a Vec<(Request, Option<Observed>)>>,
        sharing: u32,
    ) -> Vec<Extrapolation> {
        let (mut requests, mut peaks) = (Vec::new(), Peaks::default());
        for load in loads {
            let served = |seen: Option<Observed>| crate::Served {
                first_token: seen.map(|it| it.first_token),
                last_token: seen.map(|it| it.last_token),
                ..Default::default()
            };
            let (own, served): (Vec<_>, Vec<_>) =
                load.iter().map(|&(request, seen)| (request, served(seen))).unzip();
            for moment in extent::occupancy(&own, &served) {
                peaks = peaks.max(Peaks {
                    batch: moment.batch / sharing,
                    tokens: moment.tokens as u64 / u64::from(sharing),
                });
            }
            requests.extend(own);
        }
        self.extrapolations(&requests, peaks)
    }

    /// Where a simulation went beyond the range that the profile was fitted on.
    pub(crate) fn extrapolations(&self, requests: &[Request], peaks: Peaks) -> Vec<Extrapolation> {
        let Some(range) = self.measured else { return Vec::new() };
        let beyond = |what: &str, reached, measured| Extrapolation { what: what.into(), reached, measured };
        let outside = |what, length: fn(&Request) -> u32, [least, most]: [u32; 2]| {
            let is_outside =
                |request: &&Request| !(least / 2..=most.saturating_add(most / 4)).contains(&length(request));
            let share = requests.iter().filter(is_outside).count() as f64 / requests.len() as f64;
            (share > 0.05).then(|| beyond(what, share, [least.into(), most.into()]))
        };
        let above = |what, reached: u64, most: u64, margin: u64| {
            let allowed = most.saturating_add(margin);
            (reached > allowed.saturating_add(allowed / 10)).then(|| beyond(what, reached as f64, [0, most]))
        };
        let all = [
            outside("input_tokens", |it| it.input.0, range.input_tokens),
            outside("output_tokens", |it| it.output.0, range.output_tokens),
            above("batch", peaks.batch.into(), range.batch.into(), 0),
            above("held_tokens", peaks.tokens, range.held_tokens, range.held_tokens / 4),
        ];
        all.into_iter().flatten().collect()
    }
}

/// The value of each setting that most of the runs have, unless it was learnt from those that do not state it.
fn usual_settings(runs: &[Recording], learnt: &Profile) -> Settings {
    fn commonest<T: PartialEq + Copy>(runs: &[Recording], of: fn(&Settings) -> Option<T>) -> Option<T> {
        let values = || runs.iter().filter_map(|run| of(&run.settings));
        values().max_by_key(|&value| values().filter(|&other| other == value).count())
    }
    Settings {
        slots: learnt.slots.or(commonest(runs, |it| it.slots)),
        kv_tokens: learnt.kv_tokens.or(commonest(runs, |it| it.kv_tokens)),
        token_budget: commonest(runs, |it| it.token_budget),
        prefix_cache: commonest(runs, |it| it.prefix_cache)
            .or(Some(runs.iter().any(Recording::shows_a_cache))),
        ..Settings::default()
    }
}

fn measured_range(space: &Space, learnt: &Profile, router: Router) -> MeasuredRange {
    let mut range = space.extent.range;
    // A summary gives only the mean batch, so its peaks are those of its replay.
    for peaks in space.runs.iter().filter(|run| run.is_summary()).map(|run| run.replay(learnt, router).peaks)
    {
        (range.batch, range.held_tokens) =
            (range.batch.max(peaks.batch), range.held_tokens.max(peaks.tokens));
    }
    // A request that was preempted looks from outside as if it were still in the KV cache.
    let capacity = |run: &Recording| run.settings.kv_tokens.or(learnt.kv_tokens).map_or(u64::MAX, u64::from);
    MeasuredRange {
        held_tokens: range.held_tokens.min(space.runs.iter().map(capacity).max().unwrap_or(u64::MAX)),
        ..range
    }
}

fn findings(Fitted { replica, held_out, measured, .. }: &Fitted) -> Vec<Finding> {
    let poor = list(held_out.iter().filter(|errors| !errors.of.are_tolerated()).map(|it| &it.run));
    let limits = [("--slots", replica.slots), ("--kv-tokens", replica.kv_tokens)];
    let unseen = list(limits.into_iter().filter(|(_, limit)| limit.is_none()).map(|(flag, _)| flag));
    let all = [
        poor.non_empty().map(finding::poorly_predicted),
        unseen.non_empty().zip(*measured).map(|(flags, range)| finding::limits_unseen(flags, range.batch)),
        replica
            .chunk_tokens
            .zip(replica.token_budget)
            .map(|(seen, given)| finding::smaller_chunks(seen, given)),
    ];
    all.into_iter().flatten().collect()
}

/// `None` if there are no values.
fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let place = share * values.len().checked_sub(1)? as f64;
    Some(values[place as usize] + place.fract() * (values[place.ceil() as usize] - values[place as usize]))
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
