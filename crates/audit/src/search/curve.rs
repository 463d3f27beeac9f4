//! Where the trials near the answer, taken together, put it.
//!
//! A queue's share of late requests grows about as a power of the load. One load's trials meet only a few runs of
//! misses, so its neighbours say nearly as much of it as it does of itself.

use super::observation::Observation;

/// Loads further off than this ratio, and trials that miss more than this share, follow another law.
pub(super) const REACH: f64 = 1.2;
const MAX_MISSED: f64 = 0.3;
/// The power is taken to be about this, within a factor of two, until the trials show otherwise.
const DEFAULT_POWER: f64 = 16.0;

/// The share that misses at one load, by all the trials around it.
pub(super) fn missed_at<'a>(
    load: f64,
    trials: impl Iterator<Item = (f64, &'a Observation)>,
    clustering: f64,
) -> f64 {
    let points = trials
        .map(|(other, seen)| ((other / load).ln(), seen.tasks, seen.tasks * (1.0 - seen.attainment[0])));
    let points: Vec<_> = points
        .filter(|&(offset, tasks, missed)| offset.abs() <= REACH.ln() && missed <= MAX_MISSED * tasks)
        .collect();
    let missed: f64 = points.iter().map(|point| point.2).sum();
    if missed < 0.5 {
        return 0.0;
    }
    // Under Poisson's law the best curve of each power gives as many misses as were seen. A third of a run is added,
    // since a short trial more often meets too few than too many.
    let fit = |power: f64| {
        let share = (missed + clustering / 3.0)
            / points.iter().map(|(offset, tasks, _)| tasks * (power * offset).exp()).sum::<f64>();
        let likelihood =
            points.iter().map(|(offset, _, missed)| missed * (share.ln() + power * offset)).sum::<f64>()
                / clustering;
        (likelihood - (power / DEFAULT_POWER).log2().powi(2) / 2.0, share)
    };
    (0..=64)
        .map(|step| fit((f64::from(step) / 8.0).exp2()))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0.0, |(_, share)| share)
}
