//! Estimates the capacity from the trials' counts of misses alone, for any kind of load and with no model of the server.
//!
//! The odds of a miss are taken to grow as some power of the load. Every capacity and power is weighed by how well it
//! explains the trials, and the estimate is the middle of that weight.

use super::estimate::{Crossing, EstimateMethod};

const CAPACITIES: usize = 300;
/// The powers that are tried, and how much each is believed beforehand. The last is a cliff.
const POWERS: [(f64, f64); 9] = [
    (1.0, 0.1),
    (2.0, 0.1),
    (4.0, 0.4),
    (8.0, 0.8),
    (13.0, 1.0),
    (20.0, 1.0),
    (32.0, 0.8),
    (64.0, 0.5),
    (256.0, 0.3),
];
/// Beyond what is allowed and this share of the rest, a trial says only that its load is too high.
const FAR_BEYOND: f64 = 0.4;
/// A trial's surprise counts in full up to about this, and ever less beyond. So no single burst decides.
const TOLERANCE: f64 = 12.0;
/// The most surprise for each burst at a light load, where a mishap is likelier than a curve so flat.
const STRAY_BURST: f64 = 4.0;
/// The chance that a backlog seems to grow at a load that the server holds, and the share beyond the capacity at which
/// it seems to half the time.
const FALSE_BACKLOG: f64 = 0.02;
const BACKLOG_FROM: f64 = 0.05;
/// So many bursts of misses say as much of their length as the slowest requests do.
const MANY_BURSTS: f64 = 10.0;
/// No server follows the curve exactly, so the range reaches this share further, as an independent error would.
const LEAST_REACH: f64 = 0.015;

/// The misses of one trial.
#[derive(Clone, Copy, Debug)]
pub(super) struct Count {
    pub load: f64,
    pub tasks: f64,
    pub missed_share: f64,
    /// How many requests say as much of its misses as one independent request.
    pub clustering: f64,
    /// The mean burst of its slowest requests, which even a trial with no miss shows.
    pub burst: f64,
    pub falls_behind: bool,
    /// A trial at over twice its load passed.
    pub is_light: bool,
}

/// Where `allowed` of the requests miss, between two loads.
pub(super) fn crossing(counts: &[Count], allowed: f64, [least, most]: [f64; 2]) -> Crossing {
    let load_at = |place: f64| least * (most / least).powf(place / CAPACITIES as f64);
    let clustering = clustering_at_capacity(counts, allowed);
    let fit = |place: usize, (power, belief): (f64, f64)| {
        let capacity = load_at(place as f64 + 0.5);
        let surprise = |count: &Count| {
            let excess = (count.load / capacity).ln();
            surprise_at_misses(*count, allowed, power * excess, clustering)
                + surprise_at_backlog(*count, excess)
        };
        belief.ln() - counts.iter().map(surprise).sum::<f64>()
    };
    let fits: Vec<_> = (0..CAPACITIES).map(|place| POWERS.map(|power| fit(place, power))).collect();
    let best = fits.iter().flatten().copied().fold(f64::MIN, f64::max);
    let (mut total, mut log_power, mut up_to) = (0.0, 0.0, Vec::new());
    for row in fits {
        for (fit, (power, _)) in row.into_iter().zip(POWERS) {
            let weight = (fit - best).exp();
            (total, log_power) = (total + weight, log_power + weight * power.ln());
        }
        up_to.push(total);
    }
    let quantile = |share: f64| load_at(up_to.partition_point(|&sum| sum < share * total) as f64 + 0.5);
    let [low, value, high] = [0.025, 0.5, 0.975].map(quantile);
    let widened = |end: f64| (end / value).ln().hypot(LEAST_REACH).exp();
    let [low, high] = [value / widened(low), value * widened(high)];
    Crossing { value, low, high, power: (log_power / total).exp(), allowed, method: EstimateMethod::Counts }
}

/// How many requests say as much as one independent request, where `allowed` miss. It is one number for all trials: each
/// one's own would trust the lucky trials most, and discount those that met a long burst.
pub(super) fn clustering_at_capacity(counts: &[Count], allowed: f64) -> f64 {
    let growth = |count: &Count| (count.missed_share / allowed).sqrt().max(1.0);
    let of_misses =
        steady_mean(counts, allowed, |it| (it.tasks * it.missed_share, it.clustering / growth(it))).max(1.0);
    // Bursts of uneven length count for about three times their mean.
    let of_slowest = 3.0 * steady_mean(counts, allowed, |it| (it.tasks, it.burst)) - 2.0;
    let steady = counts.iter().filter(|count| count.missed_share < far(allowed));
    let bursts =
        steady.map(|count| count.tasks * count.missed_share.min(2.0 * allowed)).sum::<f64>() / of_misses;
    // The slowest requests stand in for the misses until many bursts of those have been seen.
    of_misses + (of_slowest - of_misses).max(0.0) / (1.0 + (bursts / MANY_BURSTS).powi(2))
}

/// A mean over the trials that were not far beyond the capacity. `of` gives each one's weight and value.
fn steady_mean(counts: &[Count], allowed: f64, of: impl Fn(&Count) -> (f64, f64)) -> f64 {
    let steady = || counts.iter().filter(|count| count.missed_share < far(allowed)).map(&of);
    steady().map(|(weight, value)| weight * value).sum::<f64>()
        / steady().map(|it| it.0).sum::<f64>().max(1e-9)
}

fn far(allowed: f64) -> f64 {
    allowed + FAR_BEYOND * (1.0 - allowed)
}

/// How unlikely a trial's misses are, as a logarithm, if their odds are those allowed times `e` to the `excess`. Bursts
/// grow about as the root of the share that misses, which makes this Tweedie's deviance of power 1.5.
fn surprise_at_misses(count: Count, allowed: f64, excess: f64, clustering: f64) -> f64 {
    let odds = allowed / (1.0 - allowed) * excess.clamp(-12.0, 12.0).exp();
    let [seen, expected] =
        [count.missed_share, odds / (1.0 + odds)].map(|share| share.min(far(allowed)).sqrt());
    // While the backlog grows, the misses are yet to come.
    if count.falls_behind && seen < expected {
        return 0.0;
    }
    let deviance = 2.0 * count.tasks / clustering * allowed.sqrt() * (seen - expected).powi(2) / expected;
    let surprise = TOLERANCE * (deviance / TOLERANCE).ln_1p();
    let bursts = (count.tasks * count.missed_share / count.clustering.max(1.0)).max(1.0);
    if count.is_light && seen > expected { surprise.min(STRAY_BURST * bursts) } else { surprise }
}

/// The same for a backlog that grew, at a load whose logarithm is `excess` beyond the capacity's.
fn surprise_at_backlog(count: Count, excess: f64) -> f64 {
    if !count.falls_behind {
        return 0.0;
    }
    -(FALSE_BACKLOG + 1.0 / (1.0 + (2.0 - 2.0 * excess / BACKLOG_FROM).exp())).ln()
}
