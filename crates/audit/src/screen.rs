//! A percentile check of a whole run. It sorts runs quickly, and says nothing of whether any one request met every
//! limit.

use std::fmt;
use std::str::FromStr;

use ledger::{Metric, Nanos, Slo, Stat};
use serde::Serialize;

use crate::RunReport;

/// Limits on percentiles, such as `ttft:p95=1s`, as `--screen` gives them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "String")]
pub struct Screen(pub Vec<(Metric, Stat, Nanos)>);

impl Screen {
    pub(crate) fn at_p95(slo: &Slo) -> Self {
        Self(slo.limits().map(|(metric, limit)| (metric, Stat::P95, limit)).collect())
    }

    /// A percentile that lands on a lost request fails. One of a latency that no request has, as with one token's
    /// TPOT, passes.
    pub(crate) fn passes(&self, report: &RunReport) -> bool {
        let holds = |&(metric, stat, limit): &(Metric, Stat, Nanos)| {
            let view = report.latency_ms.of(metric).entered;
            view.count == 0 || view.get(stat).is_some_and(|found| found <= limit.millis())
        };
        report.counts.tasks.completed > Some(0) && self.0.iter().all(holds)
    }
}

impl FromStr for Screen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const ADVICE: &str =
            "write limits such as ttft:p95=1s,e2e:p99=12s, with mean, p50, p90, p95, p99 or max";
        let limit = |part: &str| {
            let (name, limit) = part.split_once('=').ok_or(ADVICE)?;
            let (metric, stat) = name.split_once([':', '_']).ok_or(ADVICE)?;
            let stat =
                Stat::ALL.into_iter().find(|it| it.key().eq_ignore_ascii_case(stat.trim())).ok_or(ADVICE)?;
            Ok((Metric::named(metric)?, stat, limit.parse()?))
        };
        text.split(',').map(limit).collect::<Result<_, String>>().map(Self)
    }
}

impl fmt::Display for Screen {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let limits =
            self.0.iter().map(|(metric, stat, limit)| format!("{}:{}={limit}", metric.key(), stat.key()));
        out.write_str(&limits.collect::<Vec<_>>().join(","))
    }
}

impl From<Screen> for String {
    fn from(screen: Screen) -> Self {
        screen.to_string()
    }
}
