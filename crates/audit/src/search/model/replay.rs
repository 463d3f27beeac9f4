//! A trial's requests, each with the strain that the model gives it and what really became of it.

use super::correction::{BINS, Stretch, bin};
use super::queue::Timing;
use super::recording::{Recording, Thresholds};
use crate::statistics::mean;

/// A trial this far from the capacity, as a logarithm, counts half as much as one at the capacity.
const REACH: f64 = 0.2;
/// A stretch lasts this many seconds at least, and as long as this many requests one after another.
const STRETCH_SECONDS: f64 = 20.0;
const STRETCH_STAYS: f64 = 10.0;
/// The model is tested on at least so many of the slowest requests.
const FEWEST_SLOW: usize = 20;

/// One trial, played again on the model.
pub(super) struct Replay {
    load: f64,
    /// The mean seconds that a request spent in the batch.
    stay: f64,
    requests: Vec<Replayed>,
}

struct Replayed {
    modelled: f64,
    /// Infinite if it did not complete.
    measured: f64,
    has_missed: bool,
}

impl Replay {
    /// `timings` are the model's. For a percentile, a request misses only on that one threshold, and otherwise
    /// the audit's verdict on it stands.
    pub fn of(
        load: f64,
        trial: &Recording,
        timings: &[Timing],
        thresholds: Thresholds,
        is_percentile: bool,
    ) -> Self {
        let replayed = |at: usize| {
            let strain = |timing| thresholds.strain(trial.jobs[at], timing);
            let measured = trial.timings[at].map_or(f64::INFINITY, strain);
            let has_missed = if is_percentile { measured > 1.0 } else { !trial.is_good[at] };
            Replayed { modelled: strain(timings[at]), measured, has_missed }
        };
        let stay = mean(timings.iter().map(|timing| timing.e2e - timing.ttft)).unwrap_or(0.0);
        Self { load, stay, requests: trial.judged.clone().map(replayed).collect() }
    }

    pub fn stretches(&self) -> impl Iterator<Item = Stretch> {
        let wanted = self.load * STRETCH_SECONDS.max(STRETCH_STAYS * self.stay);
        let count = (self.requests.len() as f64 / wanted).round().max(1.0) as usize;
        self.requests.chunks(self.requests.len().div_ceil(count).max(1)).map(|requests| {
            let mut stretch = Stretch { load: self.load, requests: [0.0; BINS], missed: [0.0; BINS] };
            for request in requests {
                stretch.requests[bin(request.modelled)] += 1.0;
                stretch.missed[bin(request.modelled)] += f64::from(request.has_missed);
            }
            stretch
        })
    }
}

/// How much a trial at `load` says of the server at its capacity, from 0 to 1.
pub(super) fn nearness(load: f64, capacity: f64) -> f64 {
    1.0 / (1.0 + ((load / capacity).ln() / REACH).powi(4))
}

/// Of the slowest `share` of the requests near the capacity, the part that is not among the model's own slowest.
pub(super) fn unforeseen_share(replays: &[Replay], share: f64, capacity: f64) -> f64 {
    let near = replays.iter().filter(|replay| nearness(replay.load, capacity) > 0.9);
    let mut requests: Vec<_> = near.flat_map(|replay| &replay.requests).collect();
    let slow = ((requests.len() as f64 * share.min(0.1)) as usize).max(FEWEST_SLOW);
    if requests.len() <= 4 * slow {
        return 1.0;
    }
    // The model's list is a little longer, so that a near tie is no fault.
    let cut =
        requests.select_nth_unstable_by(slow * 3 / 2, |a, b| b.modelled.total_cmp(&a.modelled)).1.modelled;
    let (slowest, ..) = requests.select_nth_unstable_by(slow, |a, b| b.measured.total_cmp(&a.measured));
    slowest.iter().filter(|request| request.modelled < cut).count() as f64 / slow as f64
}
