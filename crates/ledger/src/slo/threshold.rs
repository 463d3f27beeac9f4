//! The parts of an SLO: a threshold on a latency, and a threshold on one of its percentiles.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

use super::Metric;
use crate::{Nanos, Stat};

/// The mean of a latency, or any percentile of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Statistic {
    Mean,
    /// In millionths, so that p99.9 is exact.
    Percentile(u32),
}

impl Statistic {
    /// The millionths of the 100th percentile.
    pub const WHOLE: u32 = 1_000_000;
    pub const MAX: Self = Self::Percentile(Self::WHOLE);

    pub fn key(self) -> String {
        self.to_string()
    }

    /// The fewest requests among which one lies above the percentile: 100 for p99.
    pub fn fewest_requests(self) -> Option<u64> {
        match self {
            Self::Mean | Self::MAX => None,
            Self::Percentile(millionths) => Some(Self::WHOLE.div_ceil(Self::WHOLE - millionths).into()),
        }
    }

    /// The share of requests at or under the percentile.
    pub fn share(self) -> Option<f64> {
        match self {
            Self::Mean => None,
            Self::Percentile(millionths) => Some(f64::from(millionths) / f64::from(Self::WHOLE)),
        }
    }
}

impl From<Stat> for Statistic {
    fn from(stat: Stat) -> Self {
        match stat {
            Stat::Mean => Self::Mean,
            Stat::P50 => Self::Percentile(500_000),
            Stat::P90 => Self::Percentile(900_000),
            Stat::P95 => Self::Percentile(950_000),
            Stat::P99 => Self::Percentile(990_000),
            Stat::Max => Self::MAX,
        }
    }
}

impl FromStr for Statistic {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase();
        let percent = match name.as_str() {
            "mean" | "avg" => return Ok(Self::Mean),
            "median" => Some(50.0),
            "max" => Some(100.0),
            other => other.strip_prefix('p').unwrap_or(other).parse::<f64>().ok(),
        };
        match percent.map(|percent| percent * 1e4) {
            Some(millionths)
                if (1.0..=1e6).contains(&millionths) && (millionths - millionths.round()).abs() < 1e-6 =>
            {
                Ok(Self::Percentile(millionths.round() as u32))
            }
            _ => Err(format!(
                "`{}` is not a percentile. Write mean, max, or a number above 0 and up to 100 with at most four \
                 decimals, such as p50 or p99.9",
                text.trim()
            )),
        }
    }
}

impl TryFrom<String> for Statistic {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Statistic> for String {
    fn from(statistic: Statistic) -> Self {
        statistic.to_string()
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Mean => out.write_str("mean"),
            Self::MAX => out.write_str("max"),
            Self::Percentile(millionths) => write!(out, "p{}", f64::from(millionths) / 1e4),
        }
    }
}

/// The most that a latency may be. A threshold on TPOT may have been written as a speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threshold {
    pub metric: Metric,
    pub limit: Nanos,
    /// In thousandths of a token a second.
    speed: Option<u64>,
}

impl Threshold {
    const SPEED_UNITS: [&str; 5] = ["tokens/s", "token/s", "tok/s", "t/s", "tps"];

    pub fn new(metric: Metric, limit: Nanos) -> Self {
        Self { metric, limit, speed: None }
    }

    /// Rounding up lets a request at exactly this speed pass.
    fn of_speed(tokens_per_s: f64) -> Self {
        let speed = ((tokens_per_s * 1e3).round() as u64).max(1);
        Self {
            metric: Metric::Tpot,
            limit: Nanos(1_000_000_000_000u64.div_ceil(speed) as i64),
            speed: Some(speed),
        }
    }

    pub(super) fn parse(key: &str, value: &str) -> Result<Self, String> {
        let lower = value.trim().to_ascii_lowercase();
        let without_unit = Self::SPEED_UNITS.iter().find_map(|unit| lower.strip_suffix(unit));
        if !key.trim().eq_ignore_ascii_case("speed") {
            let metric = Metric::named(key)?;
            if without_unit.is_none() {
                return Ok(Self::new(metric, some_time(metric.key(), value)?));
            } else if metric != Metric::Tpot {
                return Err(format!(
                    "{} is a time, such as 1s. For an output speed, write speed=20tok/s",
                    metric.key()
                ));
            }
        }
        match without_unit.unwrap_or(&lower).trim().parse::<f64>() {
            Ok(speed) if (0.001..=1e6).contains(&speed) => Ok(Self::of_speed(speed)),
            _ => Err(format!(
                "`{}` is not a speed. Give output tokens a second, from 0.001 to 1000000, as in speed=20tok/s",
                value.trim()
            )),
        }
    }

    /// The least output tokens a second, if it was written so.
    pub fn speed(self) -> Option<f64> {
        self.speed.map(|thousandths| thousandths as f64 / 1e3)
    }

    pub(super) fn scaled(self, factor: f64) -> Self {
        match self.speed() {
            Some(speed) => Self::of_speed(speed / factor),
            None => Self::new(self.metric, self.limit.scaled(factor)),
        }
    }

    fn key(self) -> &'static str {
        if self.speed.is_some() { "speed" } else { self.metric.key() }
    }

    fn value(self) -> String {
        self.speed().map_or_else(|| self.limit.to_string(), |speed| format!("{speed}tok/s"))
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}={}", self.key(), self.value())
    }
}

pub(super) fn some_time(key: &str, value: &str) -> Result<Nanos, String> {
    match value.parse()? {
        Nanos::ZERO => Err(format!("no request can meet a {key} threshold of zero. Give a longer one")),
        limit => Ok(limit),
    }
}

/// A threshold on a percentile or the mean of all requests, such as `ttft:p99=1s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PercentileLimit {
    pub threshold: Threshold,
    /// As it was written.
    pub written: Statistic,
}

impl PercentileLimit {
    pub fn new(metric: Metric, statistic: impl Into<Statistic>, limit: Nanos) -> Self {
        Self { threshold: Threshold::new(metric, limit), written: statistic.into() }
    }

    /// The statistic of the latency. People call the slow tail of a speed both p10 and p90, and mean TPOT's p90.
    pub fn statistic(self) -> Statistic {
        match self.written {
            Statistic::Percentile(low) if self.threshold.speed.is_some() => {
                Statistic::Percentile(low.max(Statistic::WHOLE - low))
            }
            written => written,
        }
    }
}

impl FromStr for PercentileLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let advice = || {
            format!(
                "`{}` is not a threshold on a percentile. Write one such as ttft:p95=1s or tpot:mean=40ms",
                text.trim()
            )
        };
        let (name, value) = text.split_once('=').ok_or_else(advice)?;
        let (key, statistic) = name.split_once([':', '_']).ok_or_else(advice)?;
        Ok(Self { threshold: Threshold::parse(key, value)?, written: statistic.parse()? })
    }
}

impl Serialize for PercentileLimit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for PercentileLimit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}={}", self.threshold.key(), self.written, self.threshold.value())
    }
}
