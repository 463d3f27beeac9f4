//! Whether a run meets the percentiles of its SLO, such as `ttft:p99=1s`.
//!
//! A percentile is of all requests, and one that failed ranks as the slowest. The verdict is of the value as observed,
//! since that is what such an SLO means. Whether it also holds at 95% confidence is stated beside it.

mod sample;

use ledger::{Attempt, Metric, Nanos, PercentileLimit, Slo, Stat, Statistic, Task};
use words::{Text, percentile as say, requests, sentences};

pub(crate) use self::sample::PercentileSample;
use crate::criteria::ClassCriteria;
use crate::latency::{Criteria, Reading};
use crate::samples::Samples;
use crate::{Figure, Latency, PercentileCheck, PercentileSlo, RequireVerdict, RunReport, require};

/// The latencies that each percentile of the SLO applies to.
pub(crate) struct PercentileTally(Vec<Watched>);

/// One threshold, and the requests that it applies to.
struct Watched {
    class: Option<String>,
    limit: PercentileLimit,
    /// These have the threshold too, since it decides whether a coarse clock matters.
    criteria: Criteria,
    recorded: Samples,
    ranges: Vec<Range>,
}

/// The least and the most that one request's latency can be. One that never came is `Nanos::MAX`.
#[derive(Clone, Copy)]
struct Range {
    due: Nanos,
    least: Nanos,
    most: Nanos,
}

impl PercentileTally {
    pub fn new(criteria: &ClassCriteria) -> Self {
        let mut all = Vec::new();
        for (class, slo) in criteria.slo.all() {
            for &limit in slo.percentiles() {
                let own = (limit.threshold.metric, limit.threshold.limit);
                let slo = Slo::per_request(slo.limits().chain([own]));
                let criteria = Criteria { slo, ..criteria.usual.clone() };
                let (recorded, ranges) = Default::default();
                all.push(Watched { class: class.cloned(), limit, criteria, recorded, ranges });
            }
        }
        Self(all)
    }

    /// Adds a request that was scheduled in the window.
    pub fn add(&mut self, task: &Task, criteria: &ClassCriteria) {
        for watched in &mut self.0 {
            let own_class =
                task.origin.class.as_ref().filter(|&name| criteria.slo.classes.contains_key(name));
            if watched.class.as_ref() == own_class {
                watched.add(task);
            }
        }
    }

    /// The report must have its findings, which bind these verdicts as they do that of `--require`.
    pub fn judge(self, report: &RunReport) -> Option<PercentileSlo> {
        let checks: Vec<_> = self.0.into_iter().map(|watched| watched.judge(report)).collect();
        Some(PercentileSlo { verdict: checks.iter().map(|check| check.verdict).max()?, checks })
    }
}

impl Watched {
    fn add(&mut self, task: &Task) {
        let (metric, timing) = (self.limit.threshold.metric, self.criteria.timing(task));
        let reading = timing.map_or(Reading::NEVER, |timing| timing.read(metric));
        self.recorded.add(reading);
        let [least, most] = match reading.latency {
            Latency::Undefined => return,
            Latency::Never => [Nanos::MAX; 2],
            Latency::Unknown => [Nanos::ZERO, Nanos::MAX],
            Latency::Known(value) => {
                let range = timing.and_then(|timing| self.criteria.range(timing, metric));
                let [least, most] = range.unwrap_or([reading.least, value]);
                let send_lag =
                    task.attempts.iter().filter_map(Attempt::send_lag).fold(Nanos::ZERO, |a, b| a + b);
                let own_delay =
                    if matches!(metric, Metric::Tpot | Metric::Stall) { Nanos::ZERO } else { send_lag };
                // An answer whose finish reason is not understood may be a failure.
                let may_have_failed = self.criteria.judge(task).unknown_finish;
                [least - own_delay, if may_have_failed { Nanos::MAX } else { most }]
            }
        };
        self.ranges.push(Range { due: task.due, least, most });
    }

    fn judge(mut self, report: &RunReport) -> PercentileCheck {
        let (threshold, stat) = (self.limit.threshold, self.limit.statistic());
        self.ranges.sort_by_key(|range| range.due);
        self.recorded.sort();
        let count = |is_so: &dyn Fn(&Range) -> bool| self.ranges.iter().filter(|it| is_so(it)).count() as u64;
        let (tasks, failed) = (self.ranges.len() as u64, count(&|range| range.least == Nanos::MAX));
        let over = count(&|range| range.least > threshold.limit) - failed;
        let has_records = report.source.contents().records;
        let (value, [least, most]) = if has_records {
            (self.recorded.of_all(stat), [self.bound(|it| it.least), self.bound(|it| it.most)])
        } else {
            // A tool's summary leaves out the failures, which could only make it worse.
            let known = Stat::ALL.into_iter().find(|&known| stat == known.into());
            let stated = known.and_then(|known| report.latency_ms.of(threshold.metric).completed.get(known));
            (stated, [stated.unwrap_or(0.0), f64::INFINITY])
        };
        let tasks_needed = stat.fewest_requests().filter(|&needed| has_records && tasks < needed);

        let (verdict, doubt) = if least > threshold.limit.millis() {
            (RequireVerdict::Fail, None)
        } else {
            let doubt = if !has_records {
                Some(say::only_a_summary())
            } else if report.has_finding(words::Code::TotalsOnly) {
                Some(say::not_kept())
            } else if tasks == 0 {
                Some(say::no_latency())
            } else if most > threshold.limit.millis() {
                Some(say::not_known_exactly(requests(
                    count(&|range| range.most > threshold.limit) - over - failed,
                )))
            } else if let Some(needed) = tasks_needed {
                Some(say::too_few(requests(tasks), stat.to_string(), needed))
            } else {
                require::why_no_pass(report).map(say::cannot_pass)
            };
            (if doubt.is_some() { RequireVerdict::Inconclusive } else { RequireVerdict::Pass }, doubt)
        };
        let sample = PercentileSample::of(self.limit, &self.ranges);
        let is_decided = verdict != RequireVerdict::Inconclusive;
        let confirmed = (stat != Statistic::MAX).then(|| is_decided && sample.verdict(1.0) == verdict);
        let counts = (tasks > 0).then(|| describe_counts(tasks, over, failed));
        let is_unconfirmed = is_decided && has_records && confirmed == Some(false);
        let evidence = match threshold.metric {
            Metric::Tpot if report.figures.user_tokens_per_s.value.is_some() => {
                report.figures.user_tokens_per_s.evidence
            }
            _ => report.latency_ms.evidence,
        };
        PercentileCheck {
            class: self.class,
            slo: self.limit,
            metric: threshold.metric,
            stat,
            threshold_ms: threshold.limit.millis(),
            value_ms: Figure::new(value, evidence),
            verdict,
            confirmed,
            tasks,
            over,
            failed,
            tasks_needed,
            reason: sentences([doubt.or(counts), is_unconfirmed.then(say::unconfirmed)]),
            sample,
        }
    }

    /// The statistic in milliseconds, with each latency at one end of its range.
    fn bound(&self, end: fn(&Range) -> Nanos) -> f64 {
        let mut samples = Samples::default();
        for latency in self.ranges.iter().map(end) {
            samples.add(if latency == Nanos::MAX {
                Reading::NEVER
            } else {
                Reading::between(latency, latency)
            });
        }
        samples.sort();
        let if_none = if self.ranges.is_empty() { 0.0 } else { f64::INFINITY };
        samples.of_all(self.limit.statistic()).unwrap_or(if_none)
    }
}

fn describe_counts(tasks: u64, over: u64, failed: u64) -> Text {
    let (tasks, over) = (requests(tasks), words::whole(over));
    if failed == 0 { say::over(over, tasks) } else { say::over_and_failed(over, tasks, words::whole(failed)) }
}
