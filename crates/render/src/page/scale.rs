//! From a value to its place along an axis, and the round values that are marked there.

use std::fmt;

use words::whole;

/// The range of one axis, linear or logarithmic.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    low: f64,
    high: f64,
    is_logarithmic: bool,
}

/// A share of the plot's width or height.
#[derive(Clone, Copy, Default)]
pub(super) struct Percent(pub f64);

impl Scale {
    pub fn between(low: f64, high: f64, is_logarithmic: bool) -> Self {
        Self { low, high: if high > low { high } else { low + 1.0 }, is_logarithmic }
    }

    /// From zero to a round value above them all.
    pub fn from_zero(values: impl IntoIterator<Item = f64>) -> Self {
        let most = Some(values.into_iter().fold(0.0, f64::max)).filter(|&most| most > 0.0).unwrap_or(1.0);
        let step = round_step(most / 4.0);
        Self::between(0.0, (most / step - 1e-9).ceil() * step, false)
    }

    /// By ratio where the largest is more than `widest` times the least, so that a long tail does not squash the rest.
    pub fn fitting(values: impl Iterator<Item = f64> + Clone, widest: f64) -> Self {
        let most = values.clone().fold(0.0, f64::max);
        let least = values.filter(|&value| value > 0.0).fold(most, f64::min).max(most / 1e5);
        if most > widest * least {
            Self::between(least / 1.25, most * 1.25, true)
        } else {
            Self::from_zero([most * 1.03])
        }
    }

    pub fn is_logarithmic(self) -> bool {
        self.is_logarithmic
    }

    /// Where a value lies along the axis, from 0 to 100.
    pub fn place(self, value: f64) -> f64 {
        let warp = |value: f64| if self.is_logarithmic { value.ln() } else { value };
        100.0 * (warp(value.clamp(self.low, self.high)) - warp(self.low)) / (warp(self.high) - warp(self.low))
    }

    /// Few enough to fit a phone.
    pub fn ticks(self) -> Vec<f64> {
        let within = |values: &mut dyn Iterator<Item = f64>| -> Vec<_> {
            values.filter(|value| (self.low - 1e-12..=self.high * (1.0 + 1e-9)).contains(value)).collect()
        };
        if self.is_logarithmic {
            let ladders = [&[1.0, 2.0, 5.0][..], &[1.0, 3.0], &[1.0]].map(|steps| {
                within(&mut (-9..16).flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power))))
            });
            return ladders.iter().find(|ticks| ticks.len() <= 7).unwrap_or(&ladders[2]).clone();
        }
        let step = round_step((self.high - self.low) / 5.0);
        within(&mut (0..8).map(|at| ((self.low / step).ceil() + f64::from(at)) * step))
    }
}

fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|step| step * power);
    steps.into_iter().find(|&step| step >= least * (1.0 - 1e-9)).unwrap_or(10.0 * power)
}

/// A round value, with no needless digits.
pub(super) fn tick(value: f64) -> String {
    let short = |value: f64| ((value * 1e6).round() / 1e6 + 0.0).to_string();
    match value {
        1e6.. if value % 1e5 == 0.0 => short(value / 1e6) + "M",
        1e5.. if value % 1e3 == 0.0 => short(value / 1e3) + "k",
        1e3.. if value.fract() == 0.0 => whole(value as u64),
        _ => short(value),
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.2}%", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_within_the_scale() {
        let ticks = |scale: Scale| scale.ticks().into_iter().map(tick).collect::<Vec<_>>().join(" ");
        assert_eq!(ticks(Scale::from_zero([372.0])), "0 100 200 300 400");
        assert_eq!(ticks(Scale::from_zero([0.0])), "0 0.2 0.4 0.6 0.8 1");
        assert_eq!(ticks(Scale::between(-6.0, 41.0, false)), "0 10 20 30 40");
        assert_eq!(ticks(Scale::fitting([20.0, 90_000.0].into_iter(), 30.0)), "100 1,000 10,000 100k");
    }
}
