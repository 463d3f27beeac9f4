//! Estimates the capacity with a model of the server, corrected by the trials.
//!
//! Most of a trial's noise is the luck of its arrivals: a few bursts make all its misses. So a model is fitted to the
//! trials and replays their very arrivals, which shows how often a request that the model finds slow really misses.
//! The model is then played for hours at each load, where luck evens out, and its slow requests are counted so.

mod correction;
mod decoding;
mod draws;
mod fit;
mod pace;
mod queue;
mod recording;
mod replay;

use std::collections::BTreeMap;

use ledger::PercentileLimit;

use self::correction::{BINS, ByStrain, Stretch, bin, miss_shares, resampled};
use self::decoding::Decoding;
use self::draws::Draws;
use self::pace::Pace;
use self::queue::{Job, Queue};
pub use self::recording::Recording;
use self::recording::Thresholds;
use self::replay::{Replay, nearness, unforeseen_share};
use super::estimate::{Crossing, EstimateMethod};
use crate::statistics::mean;

/// The model is played at loads this far apart, and at most so many of those steps from where it begins.
const LOAD_STEP: f64 = 1.04;
const MOST_STEPS: i32 = 24;
/// It is played for this many times the requests that were measured, within these bounds.
const LONGER: usize = 30;
const PLAYED: [usize; 2] = [10_000, 120_000];
const RESAMPLES: usize = 79;
/// The standard error that remains however much is measured: the noise of the model's own run, and its faults.
const LEAST_ERROR: f64 = 0.009;
/// The standard error that comes of so few stretches that resampling them shows little, for one stretch.
const ONE_STRETCH_ERROR: f64 = 0.1;
/// The slope of the curve is taken between the capacity and the load so many steps below it.
const SLOPE_STEPS: i32 = 3;
/// The capacity moves by this many times an error in the mean work, since the heaviest requests make the bursts.
const WORK_WEIGHT: f64 = 1.4;
/// Changes of speed are taken to be independent when they are this many seconds apart.
const DRIFT_SECONDS: f64 = 150.0;

/// A fitted model, and a long run's requests to play it with.
pub(super) struct Model<'a> {
    queue: Queue,
    trials: Vec<Played<'a>>,
    /// At one request a second.
    traffic: Vec<Job>,
    /// The standard error of the mean work of a request, as a share of it.
    work_error: f64,
}

/// One trial, and the server's pace in it.
struct Played<'a> {
    load: f64,
    recording: &'a Recording,
    pace: Pace,
}

/// The model's strains at each load, played only where they are asked for.
struct Curve<'a> {
    model: &'a Model<'a>,
    thresholds: Thresholds,
    /// The long run goes through these again and again.
    paces: Vec<&'a Pace>,
    played: BTreeMap<i32, ByStrain>,
}

impl<'a> Model<'a> {
    /// Each trial comes with its rate. `None` if they do not show what the server's work costs.
    pub fn fit(trials: Vec<(f64, &'a Recording)>) -> Option<Self> {
        let decodings: Vec<_> = trials.iter().map(|trial| Decoding::of(trial.1)).collect();
        let costs = decoding::costs(&decodings)?;
        let played =
            |((load, recording), decoding)| Played { load, recording, pace: Pace::of(decoding, costs) };
        let trials: Vec<_> = trials.into_iter().zip(&decodings).map(played).collect();
        let queue = fit::fit(&Vec::from_iter(trials.iter().map(|trial| trial.pace.evened(trial.recording))))?;
        let (mut gaps, mut sizes) = (Vec::new(), Vec::new());
        for Played { load: rate, recording: trial, .. } in &trials {
            let judged = || trial.judged.clone();
            gaps.extend(judged().skip(1).map(|at| (trial.jobs[at].due - trial.jobs[at - 1].due) * rate));
            sizes.extend(judged().filter(|&at| trial.timings[at].is_some()).map(|at| trial.jobs[at]));
        }
        let mean_gap = mean(gaps.iter().copied()).filter(|&gap| gap > 0.0)?;
        let (mut draws, mut due) = (Draws::default(), 0.0);
        let traffic = (0..(LONGER * sizes.len()).clamp(PLAYED[0], PLAYED[1])).map(|_| {
            due += draws.pick(&gaps) / mean_gap;
            Job { due, ..draws.pick(&sizes) }
        });
        Some(Self { queue, traffic: traffic.collect(), work_error: work_error(&queue, &sizes), trials })
    }

    /// Where too many requests miss the SLO, or else one percentile's threshold. It is looked for from where the counts
    /// alone put it. `clustering` is how many requests say as much as one independent request.
    pub fn crossing(
        &self,
        percentile: Option<PercentileLimit>,
        counted: Crossing,
        clustering: f64,
    ) -> Option<Crossing> {
        let Crossing { allowed, value: near, .. } = counted;
        let own = |PercentileLimit { threshold, .. }| {
            Thresholds::of(|metric| (metric == threshold.metric).then(|| threshold.limit.secs()))
        };
        let thresholds = percentile.map_or(Some(self.trials[0].recording.thresholds), own)?;
        let replay = |&Played { load, recording, ref pace }: &Played| {
            let timings = pace.play(&recording.jobs, |jobs| self.queue.play(jobs));
            Replay::of(load, recording, &timings, thresholds, percentile.is_some())
        };
        let replays: Vec<_> = self.trials.iter().map(replay).collect();
        let stretches: Vec<_> = replays.iter().flat_map(Replay::stretches).collect();
        let weighed = |capacity: f64| {
            Vec::from_iter(stretches.iter().map(|stretch| (stretch, nearness(stretch.load, capacity))))
        };
        let paces = self.paces();
        let mut curve = Curve { model: self, thresholds, paces, played: BTreeMap::new() };
        let rough = curve.crossing(&miss_shares(weighed(near).into_iter()), allowed, near)?;
        let stretches = weighed(rough);
        let shares = miss_shares(stretches.iter().copied());
        let value = curve.crossing(&shares, allowed, rough)?;

        let lighter = step_below(value) - SLOPE_STEPS + 1;
        let power = (allowed / curve.missed(&shares, lighter)).ln() / (value / LOAD_STEP.powi(lighter)).ln();
        let nearest = value.log(LOAD_STEP).round() as i32;
        // Resampling knows only the bursts that were met. What the model cannot foresee is as noisy as a count is.
        let requests: f64 =
            stretches.iter().map(|(it, weight)| weight * it.requests.iter().sum::<f64>()).sum();
        let unforeseen = unforeseen_share(&replays, allowed, value) * clustering / (requests * allowed);
        let of_misses = curve.resampled_variance(&stretches, nearest).max(unforeseen)
            + curve.pause_variance(&shares, nearest);
        let weight: f64 = stretches.iter().map(|stretch| stretch.1).sum();
        let others = [LEAST_ERROR, self.work_error, ONE_STRETCH_ERROR / weight].map(|error| error * error);
        let variance = of_misses / power.powi(2) + drift_variance(&curve.paces) + others.iter().sum::<f64>();
        let reach = (2.0 * variance.sqrt()).min(1.0).exp();
        let method = EstimateMethod::Model;
        Some(Crossing { value, low: value / reach, high: value * reach, power, allowed, method })
    }

    /// Those of the trials near where most was measured. Elsewhere a change of pace may be the model's own error.
    fn paces(&self) -> Vec<&Pace> {
        let loads = self.trials.iter().flat_map(|trial| trial.recording.judged.clone().map(|_| trial.load));
        let usual = mean(loads).unwrap_or(1.0);
        self.trials
            .iter()
            .filter(|trial| nearness(trial.load, usual) > 0.2)
            .map(|trial| &trial.pace)
            .collect()
    }
}

impl Curve<'_> {
    /// How unsure the logarithm of the share that misses is, since the correction rests on only these stretches.
    fn resampled_variance(&mut self, stretches: &[(&Stretch, f64)], step: i32) -> f64 {
        let missed = self.missed(&miss_shares(stretches.iter().copied()), step);
        let others = resampled(stretches, RESAMPLES);
        mean(others.iter().map(|shares| (self.missed(shares, step) / missed).ln().powi(2))).unwrap_or(0.0)
    }

    /// The same, since the trials met only so many pauses.
    fn pause_variance(&mut self, shares: &ByStrain, step: i32) -> f64 {
        let pauses: usize = self.paces.iter().map(|pace| pace.pauses).sum();
        if pauses == 0 {
            return 0.0;
        }
        let mut even = Curve { paces: Vec::new(), played: BTreeMap::new(), ..*self };
        (1.0 - even.missed(shares, step) / self.missed(shares, step)).max(0.0).powi(2) / pauses as f64
    }

    /// The load at which `allowed` miss, where `shares` of each strain do. `None` if that is nowhere near `from`.
    fn crossing(&mut self, shares: &ByStrain, allowed: f64, from: f64) -> Option<f64> {
        let mut step = step_below(from);
        for _ in 0..MOST_STEPS {
            let below = self.missed(shares, step);
            if below > allowed {
                step -= 1;
                continue;
            }
            let above = self.missed(shares, step + 1);
            if above > allowed {
                return Some(LOAD_STEP.powf(f64::from(step) + (allowed / below).ln() / (above / below).ln()));
            }
            step += 1;
        }
        None
    }

    /// The share that misses at one step of load. It is never quite zero, so it has a logarithm.
    fn missed(&mut self, shares: &ByStrain, step: i32) -> f64 {
        let Model { queue, traffic, .. } = self.model;
        let strains = self.played.entry(step).or_insert_with(|| {
            let rate = LOAD_STEP.powi(step);
            let jobs = Vec::from_iter(traffic.iter().map(|&job| Job { due: job.due / rate, ..job }));
            let pace = Pace::repeated(&self.paces, jobs.len() as f64 / rate);
            let mut strains = [0.0; BINS];
            for (timing, &job) in pace.play(&jobs, |jobs| queue.play(jobs)).into_iter().zip(&jobs) {
                strains[bin(self.thresholds.strain(job, timing))] += 1.0;
            }
            strains
        });
        let missed: f64 = strains.iter().zip(shares).map(|(count, share)| count * share).sum();
        missed.max(0.1) / traffic.len() as f64
    }
}

/// How unsure the logarithm of the server's mean speed is, since it was seen for only so long.
fn drift_variance(paces: &[&Pace]) -> f64 {
    let stretches = || paces.iter().flat_map(|pace| &pace.stretches);
    let seconds = stretches().map(|stretch| stretch.0).sum::<f64>().max(1e-9);
    let mean = stretches().map(|(length, slowness)| length * slowness).sum::<f64>() / seconds;
    let spread =
        stretches().map(|(length, slowness)| length * (slowness - mean).powi(2)).sum::<f64>() / seconds;
    spread / (seconds / DRIFT_SECONDS).max(1.0)
}

fn step_below(load: f64) -> i32 {
    load.log(LOAD_STEP).floor() as i32
}

/// The requests that were measured are a sample too. If they were light by chance, the capacity seems higher.
fn work_error(queue: &Queue, sizes: &[Job]) -> f64 {
    let work = |job: &Job| {
        let share_of_step = queue.step * (job.context() / queue.memory).max(1.0 / queue.slots)
            + queue.per_sequence
            + queue.per_context * job.context();
        queue.prefill + queue.per_input * job.input + share_of_step * job.output
    };
    let typical = mean(sizes.iter().map(work)).unwrap_or(1.0);
    let variance = mean(sizes.iter().map(|job| (work(job) / typical - 1.0).powi(2))).unwrap_or(0.0);
    WORK_WEIGHT * (variance / sizes.len() as f64).sqrt()
}
