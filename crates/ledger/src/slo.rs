//! The SLO, as the user writes it and a manifest stores it.

mod threshold;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::threshold::{PercentileLimit, Statistic, Threshold};
use crate::Nanos;

/// A latency of one request, which an SLO can set a threshold on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Metric {
    Ttft,
    /// The time to the first token that is not reasoning.
    Answer,
    Tpot,
    /// The longest gap between two tokens.
    Stall,
    E2e,
}

impl Metric {
    pub const ALL: [Self; 5] = [Self::Ttft, Self::Answer, Self::Tpot, Self::Stall, Self::E2e];

    pub fn named(key: &str) -> Result<Self, String> {
        let key = key.trim().to_ascii_lowercase();
        Self::ALL.into_iter().find(|metric| metric.key() == key).ok_or_else(|| {
            let hint = if key == "itl" {
                " (tpot is the mean gap between tokens, and stall the longest)"
            } else {
                ""
            };
            format!(
                "`{key}` is not an SLO key{hint}. Use ttft, answer, tpot, speed, stall, e2e or turnaround"
            )
        })
    }

    pub fn key(self) -> &'static str {
        self.into()
    }
}

/// Latency thresholds: on each request, on percentiles of all requests, and on a session's turnarounds. A request meets
/// the SLO only if it is within all of the first kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Slo {
    /// What each request is held to. If only percentiles were given, it is the longest threshold on each metric, so
    /// that goodput still leaves out the slow requests.
    thresholds: BTreeMap<Metric, Threshold>,
    is_only_percentiles: bool,
    percentiles: Vec<PercentileLimit>,
    turnaround: Option<Nanos>,
}

impl Slo {
    /// `None` if no threshold is above zero.
    pub fn new(limits: impl IntoIterator<Item = (Metric, Nanos)>) -> Option<Self> {
        let slo = Self::per_request(limits.into_iter().filter(|&(_, limit)| limit > Nanos::ZERO));
        (!slo.thresholds.is_empty()).then_some(slo)
    }

    /// Only these thresholds on each request. There may be none.
    pub fn per_request(limits: impl IntoIterator<Item = (Metric, Nanos)>) -> Self {
        let thresholds = limits.into_iter().map(|(metric, limit)| (metric, Threshold::new(metric, limit)));
        Self::of(thresholds.collect(), Vec::new(), None)
    }

    fn of(
        mut thresholds: BTreeMap<Metric, Threshold>,
        mut percentiles: Vec<PercentileLimit>,
        turnaround: Option<Nanos>,
    ) -> Self {
        percentiles.sort_by_key(|it| (it.threshold.metric, it.statistic()));
        let is_only_percentiles = thresholds.is_empty() && !percentiles.is_empty();
        if is_only_percentiles {
            for &PercentileLimit { threshold, .. } in &percentiles {
                let longest = thresholds.entry(threshold.metric).or_insert(threshold);
                if threshold.limit > longest.limit {
                    *longest = threshold;
                }
            }
        }
        Self { thresholds, is_only_percentiles, percentiles, turnaround }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        let percentile =
            |it: &PercentileLimit| PercentileLimit { threshold: it.threshold.scaled(factor), ..*it };
        Self::of(
            self.written_thresholds().map(|it| (it.metric, it.scaled(factor))).collect(),
            self.percentiles.iter().map(percentile).collect(),
            self.turnaround.map(|limit| limit.scaled(factor)),
        )
    }

    /// The part of it that applies to a request with no tokens to time, if it has one.
    pub fn only_e2e(&self) -> Option<Self> {
        let own = self.written_thresholds().filter(|it| it.metric == Metric::E2e).map(|it| (it.metric, it));
        let percentiles = self.percentiles.iter().copied().filter(|it| it.threshold.metric == Metric::E2e);
        self.bears_on(Metric::E2e).then(|| Self::of(own.collect(), percentiles.collect(), None))
    }

    /// The threshold that each request is held to on this metric.
    pub fn limit(&self, metric: Metric) -> Option<Nanos> {
        self.thresholds.get(&metric).map(|it| it.limit)
    }

    /// The thresholds that each request is held to. An SLO of only a turnaround has none.
    pub fn limits(&self) -> impl Iterator<Item = (Metric, Nanos)> {
        self.thresholds().map(|it| (it.metric, it.limit))
    }

    /// The same, with a speed as it was written.
    pub fn thresholds(&self) -> impl Iterator<Item = Threshold> {
        self.thresholds.values().copied()
    }

    /// Those of them that were written as such, and not taken from the percentiles.
    pub fn written_thresholds(&self) -> impl Iterator<Item = Threshold> {
        self.thresholds().take(if self.is_only_percentiles { 0 } else { usize::MAX })
    }

    pub fn percentiles(&self) -> &[PercentileLimit] {
        &self.percentiles
    }

    /// Whether it has a threshold of any kind on this metric.
    pub fn bears_on(&self, metric: Metric) -> bool {
        self.limit(metric).is_some() || self.percentiles.iter().any(|it| it.threshold.metric == metric)
    }

    /// The longest that a person may wait for an agent's final answer, without the time that tools take.
    pub fn turnaround(&self) -> Option<Nanos> {
        self.turnaround
    }

    /// For an SLO of only percentiles, the attainment that meeting them all implies: p99 on two metrics leaves at least
    /// 98% of requests within both thresholds. It is at least 1%.
    pub fn implied_attainment(&self) -> Option<f64> {
        let missed = |threshold: Threshold| {
            let own = self.percentiles.iter().filter(|it| it.threshold.metric == threshold.metric);
            let within = own.map(|it| match it.statistic() {
                Statistic::Mean => 0,
                Statistic::Percentile(millionths) => millionths,
            });
            Statistic::WHOLE - within.max().unwrap_or(0)
        };
        let within = Statistic::WHOLE.saturating_sub(self.thresholds().map(missed).sum());
        // No run can confirm 100%, so a threshold on the maximum asks for 99% and is then checked by itself.
        let within = if within == Statistic::WHOLE { 990_000 } else { within.max(10_000) };
        self.is_only_percentiles.then(|| f64::from(within) / f64::from(Statistic::WHOLE))
    }
}

/// MLPerf's server thresholds for an 8B model.
impl Default for Slo {
    fn default() -> Self {
        Self::per_request([(Metric::Ttft, Nanos::from_secs(2)), (Metric::Tpot, Nanos::from_millis(100))])
    }
}

impl FromStr for Slo {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const MOST_PERCENTILES: usize = 16;
        let (mut thresholds, mut percentiles, mut turnaround) = (BTreeMap::new(), Vec::new(), None);
        for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let Some((key, value)) = part.split_once('=') else {
                return Err(format!("`{part}` is not a threshold. Write one such as ttft=1s or ttft:p99=1s"));
            };
            let is_repeated = if key.trim().eq_ignore_ascii_case("turnaround") {
                turnaround.replace(threshold::some_time("turnaround", value)?).is_some()
            } else if key.contains([':', '_']) {
                let new: PercentileLimit = part.parse()?;
                let place = |it: &PercentileLimit| (it.threshold.metric, it.statistic());
                percentiles.push(new);
                percentiles.iter().filter(|it| place(it) == place(&new)).count() > 1
            } else {
                let new = Threshold::parse(key, value)?;
                thresholds.insert(new.metric, new).is_some()
            };
            if is_repeated {
                return Err(format!(
                    "`{}` has two thresholds (speed and tpot count as one). Keep one",
                    key.trim()
                ));
            }
            if percentiles.len() > MOST_PERCENTILES {
                return Err(format!(
                    "an SLO may have at most {MOST_PERCENTILES} percentiles. Keep those that matter"
                ));
            }
        }
        if thresholds.is_empty() && percentiles.is_empty() && turnaround.is_none() {
            return Err("an SLO needs a threshold, as in ttft=1s,e2e=12s".into());
        }
        Ok(Self::of(thresholds, percentiles, turnaround))
    }
}

impl fmt::Display for Slo {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut parts: Vec<_> = self.written_thresholds().map(|it| it.to_string()).collect();
        parts.extend(self.percentiles.iter().map(PercentileLimit::to_string));
        parts.extend(self.turnaround.map(|limit| format!("turnaround={limit}")));
        out.write_str(&parts.join(","))
    }
}

impl TryFrom<String> for Slo {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Slo> for String {
    fn from(slo: Slo) -> Self {
        slo.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_slo_has_one_spelling() {
        let slo: Slo = " E2E = 12s, ttft=1000ms,".parse().unwrap();
        assert_eq!(slo.to_string(), "ttft=1s,e2e=12s");
    }

    #[test]
    fn every_kind_of_threshold_prints_as_it_parses() {
        let slo: Slo = "turnaround=60s,ttft:P99.9=1s,tpot=30 tokens/s,ttft_median=200ms".parse().unwrap();
        assert_eq!(slo.to_string(), "speed=30tok/s,ttft:p50=200ms,ttft:p99.9=1s,turnaround=60s");
        assert_eq!(slo.to_string().parse(), Ok(slo.clone()));
        assert_eq!(Vec::from_iter(slo.limits()), [(Metric::Tpot, Nanos(33_333_334))]);
        assert_eq!((slo.turnaround(), slo.implied_attainment()), (Some(Nanos::from_secs(60)), None));
    }

    #[test]
    fn percentiles_alone_lend_their_longest_thresholds_to_each_request() {
        let slo: Slo = "ttft:p50=200ms,ttft:p99=1s,speed:p10=20".parse().unwrap();
        assert_eq!(Slo::per_request(slo.limits()).to_string(), "ttft=1s,tpot=50ms");
        assert_eq!(slo.implied_attainment(), Some(0.89));
        assert_eq!(slo.scaled(2.0).to_string(), "ttft:p50=400ms,ttft:p99=2s,speed:p10=10tok/s");
    }

    #[test]
    fn a_bad_slo_names_the_fix() {
        for (text, advice) in [
            ("ttft", "ttft=1s"),
            ("ttft=1", "unit"),
            ("itl=5ms", "stall"),
            ("ttft=1s,ttft=2s", "two thresholds"),
            ("e2e=0s", "zero"),
            ("", "needs a threshold"),
            ("speed=20,tpot=50ms", "two thresholds"),
            ("speed=0", "not a speed"),
            ("speed=50ms", "not a speed"),
            ("ttft=20tok/s", "is a time"),
            ("ttft:p101=1s", "not a percentile"),
            ("ttft:p0=1s", "not a percentile"),
            ("ttft:p99=1s,ttft:99=2s", "two thresholds"),
            ("turnaround=0s", "zero"),
        ] {
            assert!(text.parse::<Slo>().unwrap_err().contains(advice), "{text}");
        }
    }
}
