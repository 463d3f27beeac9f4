//! Distributions of lengths and of think times, as their flags spell them.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use ledger::Nanos;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};

const MAX_LENGTH: u32 = 10_000_000;
/// After so many draws outside the bounds, a length is drawn evenly between them.
const MAX_DRAWS: i32 = 1000;
const ADVICE: &str = "give a whole number from 1 to 10000000, a range such as 100..900, or normal:MEAN:SD or \
                      lognormal:MEAN:SD, with :MIN..MAX to bound it";

/// A distribution of whole numbers from 1, for lengths in tokens or for turns.
#[derive(Clone, Debug, PartialEq)]
pub struct LengthDistribution {
    shape: Shape,
    /// A draw outside the bounds is made again, so that no length piles up at a bound.
    bounds: RangeInclusive<u32>,
}

/// The mean and the standard deviation are those of the lengths, before any bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Uniform,
    Normal(f64, f64),
    LogNormal(f64, f64),
}

impl Shape {
    /// The value that lies this many standard deviations out on the underlying normal.
    fn at(self, deviations: f64) -> Option<f64> {
        match self {
            Self::Uniform => None,
            Self::Normal(mean, deviation) => Some(mean + deviation * deviations),
            Self::LogNormal(mean, deviation) => {
                let variance = (deviation / mean).powi(2).ln_1p();
                Some(mean * (variance.sqrt() * deviations - variance / 2.0).exp())
            }
        }
    }

    fn usual_bounds(self) -> RangeInclusive<u32> {
        1..=self.at(5.0).map_or(MAX_LENGTH, |far| (far.ceil() as u32).clamp(1, MAX_LENGTH))
    }
}

impl LengthDistribution {
    pub fn fixed(length: u32) -> Self {
        Self { shape: Shape::Uniform, bounds: length..=length }
    }

    /// The one value, if the distribution is a constant.
    pub fn constant(&self) -> Option<u32> {
        (self.bounds.start() == self.bounds.end()).then_some(self.max())
    }

    pub fn max(&self) -> u32 {
        *self.bounds.end()
    }

    pub fn min(&self) -> u32 {
        *self.bounds.start()
    }

    /// The mean of the draws, if the bounds move it by more than 2% from the one that was given.
    pub fn shifted_mean(&self) -> Option<f64> {
        const STEP: f64 = 0.0005;
        let (Shape::Normal(given, _) | Shape::LogNormal(given, _)) = self.shape else { return None };
        let (mut inside, mut sum) = (0.0, 0.0);
        for deviations in (-12_000..12_000).map(|step| (f64::from(step) + 0.5) * STEP) {
            let length = self.shape.at(deviations)?.round();
            if self.bounds.contains(&(length as u32)) {
                let chance = (-deviations * deviations / 2.0).exp() * STEP / std::f64::consts::TAU.sqrt();
                (inside, sum) = (inside + chance, sum + chance * length);
            }
        }
        let never_inside = (1.0 - inside).max(0.0).powi(MAX_DRAWS);
        let middle = f64::from(self.min() + self.max()) / 2.0;
        let mean = (1.0 - never_inside) * sum / inside.max(f64::MIN_POSITIVE) + never_inside * middle;
        ((mean / given - 1.0).abs() > 0.02).then_some((mean * 10.0).round() / 10.0)
    }

    pub fn draw(&self, random: &mut ChaCha8Rng) -> u32 {
        let draws = (0..MAX_DRAWS).map_while(|_| self.shape.at(StandardNormal.sample(random)));
        let inside = draws.map(|length| length.round() as u32).find(|length| self.bounds.contains(length));
        inside.unwrap_or_else(|| random.random_range(self.bounds.clone()))
    }
}

impl FromStr for LengthDistribution {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let parts: Vec<_> = text.split([':', ',', '(', ')', ' ']).filter(|part| !part.is_empty()).collect();
        let length = |text: &str| text.parse().ok().filter(|length| (1..=MAX_LENGTH).contains(length));
        let between = |low, high| Some(length(low)?..=length(high)?).filter(|range| !range.is_empty());
        let range = |text| match str::split_once(text, "..") {
            Some((low, high)) => between(low, high),
            None => between(text, text),
        };
        let number =
            |text: &str| text.parse().ok().filter(|number| (0.0..=f64::from(MAX_LENGTH)).contains(number));
        let (shape, bounds) = match parts[..] {
            ["uniform", low, high] => (Shape::Uniform, between(low, high)),
            [bounds] | ["uniform" | "fixed", bounds] => (Shape::Uniform, range(bounds)),
            [name @ ("normal" | "lognormal" | "log-normal"), mean, deviation, ref rest @ ..]
                if rest.len() < 2 =>
            {
                let (mean, deviation) =
                    number(mean).filter(|&mean| mean >= 1.0).zip(number(deviation)).ok_or(ADVICE)?;
                let shape = if name == "normal" { Shape::Normal } else { Shape::LogNormal }(mean, deviation);
                let bounds =
                    rest.first().map_or(Some(shape.usual_bounds()), |bounds| range(bounds)).ok_or(ADVICE)?;
                if !bounds.contains(&(mean as u32)) {
                    return Err("its mean lies outside its bounds. Widen them".into());
                }
                (shape, Some(bounds))
            }
            _ => (Shape::Uniform, None),
        };
        Ok(Self { shape, bounds: bounds.ok_or(ADVICE)? })
    }
}

impl fmt::Display for LengthDistribution {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let bounds =
            self.constant().map_or(format!("{}..{}", self.min(), self.max()), |only| only.to_string());
        match self.shape {
            Shape::Uniform => write!(out, "{bounds}"),
            Shape::Normal(mean, deviation) => write!(out, "normal:{mean}:{deviation}:{bounds}"),
            Shape::LogNormal(mean, deviation) => write!(out, "lognormal:{mean}:{deviation}:{bounds}"),
        }
    }
}

/// A distribution of think times: uniform between two bounds, which may be equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ThinkTime(Nanos, Nanos);

impl ThinkTime {
    pub(crate) fn draw(self, random: &mut ChaCha8Rng) -> Nanos {
        Nanos(random.random_range(self.0.0..=self.1.0))
    }
}

impl FromStr for ThinkTime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (least, most) = text.split_once("..").unwrap_or((text, text));
        let pause = Self(least.parse()?, most.parse()?);
        if pause.0 <= pause.1 { Ok(pause) } else { Err("put the shorter time first, as in 1s..5s".into()) }
    }
}

impl fmt::Display for ThinkTime {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0 == self.1 { write!(out, "{}", self.0) } else { write!(out, "{}..{}", self.0, self.1) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A uniform's deviation is its width over √12. This log-normal's median is 500 / √(1 + 0.8²).
    #[test]
    fn draws_have_the_mean_deviation_and_median_that_were_asked_for() {
        for (text, expected) in [
            ("100..900", [500.0, 231.2, 500.0]),
            ("normal:500:50", [500.0, 50.0, 500.0]),
            ("lognormal(500, 400)", [500.0, 400.0, 390.4]),
        ] {
            let (spread, mut random) = (text.parse::<LengthDistribution>().unwrap(), crate::seeded(0, ""));
            let mut draws: Vec<_> = (0..50_000).map(|_| f64::from(spread.draw(&mut random))).collect();
            draws.sort_by(f64::total_cmp);
            let mean = draws.iter().sum::<f64>() / 5e4;
            let deviation = (draws.iter().map(|draw| (draw - mean).powi(2)).sum::<f64>() / 5e4).sqrt();
            for (found, expected) in [mean, deviation, draws[25_000]].into_iter().zip(expected) {
                assert!((found / expected - 1.0).abs() < 0.025, "{text}: {found} for {expected}");
            }
            assert_eq!(spread.to_string().parse(), Ok(spread));
        }
    }

    #[test]
    fn no_length_piles_up_at_a_bound() {
        let (spread, mut random) =
            ("normal:100:100:1..150".parse::<LengthDistribution>().unwrap(), crate::seeded(0, ""));
        let draws: Vec<_> = (0..2000).map(|_| spread.draw(&mut random)).collect();
        assert_eq!((draws.iter().min(), draws.iter().max()), (Some(&1), Some(&150)));
        assert!(draws.iter().filter(|&&draw| draw == 150).count() < 40);
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["0", "-5", "900..100", "normal:5", "normal:nan:1", "normal:500:9:1..20", "zipf:1:2", ""]
        {
            assert!(text.parse::<LengthDistribution>().is_err(), "{text}");
        }
    }
}
