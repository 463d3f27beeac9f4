//! Estimates the capacity with a model of the server, corrected by the trials.
//!
//! Most of a trial's noise is the luck of its arrivals: a few bursts make all its misses. So a model is fitted to the
//! trials and replays their very arrivals, which shows how often a request that the model finds slow really misses.
//! The model is then played for hours at each load, where luck evens out, and its slow requests are counted so.

mod correction;
mod draws;
mod fit;
mod queue;
mod recording;

use std::collections::BTreeMap;

use ledger::PercentileLimit;

use self::correction::{BINS, ByStrain, Stretch, bin, miss_shares, resampled};
use self::draws::Draws;
use self::queue::{Job, Queue, Timing};
pub use self::recording::Recording;
use self::recording::Thresholds;
use super::estimate::{Crossing, EstimateMethod};
use crate::statistics::mean;

/// The model is played at loads this far apart, and at most so many of those steps from where it begins.
const LOAD_STEP: f64 = 1.04;
const MOST_STEPS: i32 = 24;
/// It is played for this many times the requests that were measured, within these bounds.
const LONGER: usize = 25;
const PLAYED: [usize; 2] = [10_000, 150_000];
/// A trial this far from the capacity, as a logarithm, counts half as much toward the correction.
const REACH: f64 = 0.2;
/// A stretch lasts this many seconds at least, and as long as this many requests one after another.
const STRETCH_SECONDS: f64 = 20.0;
const STRETCH_STAYS: f64 = 10.0;
const RESAMPLES: usize = 79;
/// The standard error that remains however much is measured: the noise of the model's own run, and its faults.
const LEAST_ERROR: f64 = 0.009;
/// The standard error that comes of so few stretches that resampling them shows little, for one stretch.
const ONE_STRETCH_ERROR: f64 = 0.1;
/// The slope of the curve is taken between the capacity and the load so many steps below it.
const SLOPE_STEPS: i32 = 3;

/// A fitted model, and a long run's requests to play it with.
pub(super) struct Model<'a> {
    queue: Queue,
    trials: Vec<(f64, &'a Recording)>,
    /// At one request a second.
    traffic: Vec<Job>,
    /// The standard error of the mean work of a request, as a share of it.
    work_error: f64,
}

/// The model's strains at each load, played only where they are asked for.
struct Curve<'a> {
    model: &'a Model<'a>,
    thresholds: Thresholds,
    played: BTreeMap<i32, ByStrain>,
}

impl<'a> Model<'a> {
    /// Each trial comes with its rate. `None` if they do not show what the server's work costs.
    pub fn fit(trials: Vec<(f64, &'a Recording)>) -> Option<Self> {
        let queue = fit::fit(&Vec::from_iter(trials.iter().map(|trial| trial.1)))?;
        let (mut gaps, mut sizes) = (Vec::new(), Vec::new());
        for (rate, trial) in &trials {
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

    /// Where `allowed` of the requests miss the SLO, or else one percentile's threshold. It is looked for around `near`.
    pub fn crossing(&self, allowed: f64, percentile: Option<PercentileLimit>, near: f64) -> Option<Crossing> {
        let own = |PercentileLimit { threshold, .. }| {
            Thresholds::of(|metric| (metric == threshold.metric).then(|| threshold.limit.secs()))
        };
        let thresholds = percentile.map_or(Some(self.trials[0].1.thresholds), own)?;
        let stretches = self.stretches(thresholds, percentile.is_some());
        let weighed = |capacity: f64| {
            let weight = |load: f64| 1.0 / (1.0 + ((load / capacity).ln() / REACH).powi(4));
            Vec::from_iter(stretches.iter().map(|stretch| (stretch, weight(stretch.load))))
        };
        let mut curve = Curve { model: self, thresholds, played: BTreeMap::new() };
        let rough = curve.crossing(&miss_shares(weighed(near).into_iter()), allowed, near)?;
        let stretches = weighed(rough);
        let shares = miss_shares(stretches.iter().copied());
        let value = curve.crossing(&shares, allowed, rough)?;

        let others = resampled(&stretches, RESAMPLES);
        let errors = others.iter().map(|shares| {
            curve.crossing(shares, allowed, value).map_or(1.0, |other| (other / value).ln().powi(2))
        });
        let weight: f64 = stretches.iter().map(|stretch| stretch.1).sum();
        let fixed = LEAST_ERROR.powi(2) + self.work_error.powi(2) + (ONE_STRETCH_ERROR / weight).powi(2);
        let reach = (2.0 * (mean(errors)? + fixed).sqrt()).min(1.0).exp();
        let lighter = step_below(value) - SLOPE_STEPS + 1;
        let fall = allowed / curve.missed(&shares, lighter);
        let power = fall.ln() / (value / LOAD_STEP.powi(lighter)).ln();
        let method = EstimateMethod::Model;
        Some(Crossing { value, low: value / reach, high: value * reach, power, allowed, method })
    }

    /// Replays each trial, and counts its requests and their misses by the strain that the model gives them.
    fn stretches(&self, thresholds: Thresholds, is_percentile: bool) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        for &(load, trial) in self.trials.iter().filter(|trial| !trial.1.judged.is_empty()) {
            let replayed = self.queue.play(&trial.jobs);
            let stay = mean(replayed.iter().map(|timing| timing.e2e - timing.ttft)).unwrap_or(0.0);
            let length = load * STRETCH_SECONDS.max(STRETCH_STAYS * stay);
            let count = (trial.judged.len() as f64 / length).round().max(1.0) as usize;
            let mut own = vec![Stretch { load, requests: [0.0; BINS], missed: [0.0; BINS] }; count];
            for (nth, at) in trial.judged.clone().enumerate() {
                let strain = |timing: Timing| thresholds.strain(trial.jobs[at], timing);
                let is_within = || trial.timings[at].is_some_and(|timing| strain(timing) <= 1.0);
                let is_good = if is_percentile { is_within() } else { trial.is_good[at] };
                let (stretch, bin) = (&mut own[nth * count / trial.judged.len()], bin(strain(replayed[at])));
                stretch.requests[bin] += 1.0;
                stretch.missed[bin] += f64::from(!is_good);
            }
            stretches.extend(own);
        }
        stretches
    }
}

impl Curve<'_> {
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
            let mut strains = [0.0; BINS];
            for (timing, &job) in queue.play(&jobs).into_iter().zip(&jobs) {
                strains[bin(self.thresholds.strain(job, timing))] += 1.0;
            }
            strains
        });
        let missed: f64 = strains.iter().zip(shares).map(|(count, share)| count * share).sum();
        missed.max(0.1) / traffic.len() as f64
    }
}

fn step_below(load: f64) -> i32 {
    load.log(LOAD_STEP).floor() as i32
}

/// The requests that were measured are a sample too. If they were light by chance, the capacity seems higher.
fn work_error(queue: &Queue, sizes: &[Job]) -> f64 {
    let work = |job: &Job| {
        let share_of_step = queue.step / queue.slots as f64 + queue.per_sequence + queue.per_context * job.context();
        queue.prefill + queue.per_input * job.input + share_of_step * job.output
    };
    let typical = mean(sizes.iter().map(work)).unwrap_or(1.0);
    let variance = mean(sizes.iter().map(|job| (work(job) / typical - 1.0).powi(2))).unwrap_or(0.0);
    (variance / sizes.len() as f64).sqrt()
}
