//! Estimates the capacity from the trials' counts of misses alone, for any kind of load and with no model of the server.
//!
//! The odds of a miss are taken to grow as some power of the load. Every capacity and power is weighed by how well it
//! explains the trials, and the estimate is the middle of that weight.

use super::estimate::{Crossing, EstimateMethod};

const CAPACITIES: usize = 300;
/// The powers that are tried, and how much each is believed beforehand. The last is a cliff.
const POWERS: [(f64, f64); 8] =
    [(2.0, 0.1), (4.0, 0.4), (8.0, 0.8), (13.0, 1.0), (20.0, 1.0), (32.0, 0.8), (64.0, 0.5), (256.0, 0.3)];
/// Beyond what is allowed and this share of the rest, a trial says only that its load is too high.
const FAR_BEYOND: f64 = 0.15;
/// A trial's surprise counts in full up to about this, and ever less beyond. So no single burst decides.
const TOLERANCE: f64 = 8.0;

/// The misses of one trial.
#[derive(Clone, Copy, Debug)]
pub(super) struct Count {
    pub load: f64,
    /// How many independent requests would say as much.
    pub effective: f64,
    pub missed_share: f64,
}

/// Where `allowed` of the requests miss, between two loads.
pub(super) fn crossing(counts: &[Count], allowed: f64, [least, most]: [f64; 2]) -> Crossing {
    let load_at = |place: f64| least * (most / least).powf(place / CAPACITIES as f64);
    let fit = |place: usize, (power, belief): (f64, f64)| {
        let capacity = load_at(place as f64 + 0.5);
        let surprise = |count: &Count| surprise(*count, allowed, power * (count.load / capacity).ln());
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
    Crossing { value, low, high, power: (log_power / total).exp(), allowed, method: EstimateMethod::Counts }
}

/// How unlikely a trial is, as a logarithm, if its odds of a miss are those allowed times `e` to the `excess`.
fn surprise(count: Count, allowed: f64, excess: f64) -> f64 {
    let far = allowed + FAR_BEYOND * (1.0 - allowed);
    let odds = allowed / (1.0 - allowed) * excess.clamp(-12.0, 12.0).exp();
    let (seen, expected) = (count.missed_share.min(far), odds / (1.0 + odds));
    if seen == far && expected >= far {
        return 0.0;
    }
    let term = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    let divergence = count.effective * (term(seen, expected) + term(1.0 - seen, 1.0 - expected));
    TOLERANCE * (divergence / TOLERANCE).ln_1p()
}
