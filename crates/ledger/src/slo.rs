//! The SLO, as the user writes it and a manifest stores it.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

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
            let hint = if key == "itl" { " (tpot limits the mean gap, stall the longest)" } else { "" };
            format!("`{key}` is not an SLO key; use ttft, answer, tpot, stall or e2e{hint}")
        })
    }

    pub fn key(self) -> &'static str {
        self.into()
    }
}

/// Latency thresholds. A request meets the SLO only if it is within all of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Slo(BTreeMap<Metric, Nanos>);

impl Slo {
    /// `None` if no threshold is above zero.
    pub fn new(limits: impl IntoIterator<Item = (Metric, Nanos)>) -> Option<Self> {
        let limits: BTreeMap<_, _> = limits.into_iter().filter(|&(_, limit)| limit > Nanos::ZERO).collect();
        (!limits.is_empty()).then_some(Self(limits))
    }

    pub fn scaled(&self, factor: f64) -> Self {
        Self(self.limits().map(|(metric, limit)| (metric, limit.scaled(factor))).collect())
    }

    pub fn limit(&self, metric: Metric) -> Option<Nanos> {
        self.0.get(&metric).copied()
    }

    pub fn limits(&self) -> impl Iterator<Item = (Metric, Nanos)> {
        self.0.iter().map(|(&metric, &limit)| (metric, limit))
    }
}

/// MLPerf's server limits for an 8B model.
impl Default for Slo {
    fn default() -> Self {
        Self(BTreeMap::from([(Metric::Ttft, Nanos::from_secs(2)), (Metric::Tpot, Nanos::from_millis(100))]))
    }
}

impl FromStr for Slo {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut limits = BTreeMap::new();
        for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let Some((key, limit)) = part.split_once('=') else {
                return Err(format!("`{part}` is not a limit; write one like ttft=1s"));
            };
            let metric = Metric::named(key)?;
            let key = metric.key();
            let limit: Nanos = limit.parse()?;
            if limit == Nanos::ZERO {
                return Err(format!("no task can meet a {key} limit of zero; give a longer one"));
            }
            if limits.insert(metric, limit).is_some() {
                return Err(format!("`{key}` has two limits; keep one"));
            }
        }
        if limits.is_empty() {
            return Err("an SLO needs a limit, as in ttft=1s,e2e=12s".into());
        }
        Ok(Self(limits))
    }
}

impl fmt::Display for Slo {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let parts: Vec<_> =
            self.limits().map(|(metric, limit)| format!("{}={limit}", metric.key())).collect();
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
    fn a_bad_slo_names_the_fix() {
        for (text, advice) in [
            ("ttft", "ttft=1s"),
            ("ttft=1", "unit"),
            ("itl=5ms", "stall"),
            ("ttft=1s,ttft=2s", "two limits"),
            ("e2e=0s", "zero"),
            ("", "needs a limit"),
        ] {
            assert!(text.parse::<Slo>().unwrap_err().contains(advice), "{text}");
        }
    }
}
