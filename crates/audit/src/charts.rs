//! The numbers behind the HTML page's charts, from a report that kept its requests.

use ledger::{Metric, Nanos, Outcome};

use crate::flow::bin_means;
use crate::work::steps_in;
use crate::{Bins, Lengths, RequestStatus, RunReport, TaskRow};

/// Means over equal steps of time, from the first request to the last end. Each request's tokens are spread evenly.
pub struct Timeline {
    /// From the end of warm-up.
    pub start_s: f64,
    pub step_s: f64,
    pub arrivals_per_s: Vec<f64>,
    pub in_flight: Vec<f64>,
    pub throughput: Vec<f64>,
    pub goodput: Vec<f64>,
}

impl RunReport {
    /// How many of the requests scheduled in the window have this status.
    pub fn requests_by_status(&self, status: RequestStatus) -> u64 {
        self.entered().filter(|row| row.status == status).count() as u64
    }

    /// The tokens, or the steps of other work, delivered in the window for requests of this status. Those of a retried
    /// attempt count as incomplete.
    pub fn tokens_by_status(&self, status: RequestStatus) -> u64 {
        let counts_retries = status == RequestStatus::Incomplete;
        let tokens = self.in_window().map(|row| {
            let own = if row.status == status { row.tokens_inside } else { 0 };
            let retried = if counts_retries { row.generated_inside - row.tokens_inside } else { 0 };
            u64::from(own + retried)
        });
        tokens.sum()
    }

    /// A histogram of one latency, in milliseconds. No bin spans the limit.
    pub fn latency_bins(&self, metric: Metric, limit: Option<Nanos>) -> Option<Bins> {
        let values = self.entered().filter_map(move |row| row.latency(metric).known());
        Bins::of(values.map(|value| (value.millis(), 1)), limit.map(Nanos::millis), 0.0)
    }

    /// A histogram of the gaps between token events, in milliseconds.
    pub fn gap_bins(&self) -> Option<&Bins> {
        self.detail.gaps.as_ref()
    }

    pub fn timeline(&self) -> Option<Timeline> {
        let rows = self.rows();
        let (start, end) =
            (rows.iter().map(|row| row.due).min()?.secs(), rows.iter().map(|row| row.end).max()?.secs());
        if !self.source.has_timeline() || end <= start {
            return None;
        }
        let bins = (rows.len() / 8).clamp(10, 120);
        let step_s = (end - start) / bins as f64;
        let mut arrivals_per_s = vec![0.0; bins];
        for row in rows {
            arrivals_per_s[(((row.due.secs() - start) / step_s) as usize).min(bins - 1)] += 1.0 / step_s;
        }
        let output = |tokens: fn(&TaskRow) -> u32| {
            let spans = rows.iter().map(|row| {
                let first = if self.unit.is_tokens() {
                    row.due + row.first_token.unwrap_or_default()
                } else {
                    row.end
                };
                let first = first.secs().min(row.end.secs() - step_s / 1e3);
                (
                    first,
                    row.end.secs(),
                    f64::from(tokens(row)) / steps_in(self.unit) / (row.end.secs() - first),
                )
            });
            bin_means(spans, start, end, bins).into_iter().map(|mean| (mean * 1e6).round() / 1e6).collect()
        };
        let durations = rows.iter().map(|row| {
            (row.due.secs(), if row.outcome == Outcome::Unfinished { end } else { row.end.secs() }, 1.0)
        });
        Some(Timeline {
            start_s: start,
            step_s,
            arrivals_per_s,
            in_flight: bin_means(durations, start, end, bins),
            throughput: output(|row| row.generated),
            goodput: output(
                |row| {
                    if row.status == RequestStatus::Good { row.tokens.unwrap_or(0) } else { 0 }
                },
            ),
        })
    }

    /// The cumulative distribution of a latency, as milliseconds and shares of all requests. It ends below 1 if some
    /// never completed.
    pub fn latency_curve(&self, metric: Metric) -> Vec<(f64, f64)> {
        let mut values: Vec<_> = self.entered().filter_map(|row| row.latency(metric).known()).collect();
        values.sort_unstable();
        let Some(last) = values.len().checked_sub(1) else { return Vec::new() };
        let entered = self.entered().count() as f64;
        let mut ranks: Vec<_> = (0..=100).map(|step| step * last / 100).collect();
        ranks.dedup();
        ranks.into_iter().map(|rank| (values[rank].millis(), (rank + 1) as f64 / entered)).collect()
    }
}

impl Lengths {
    pub fn bins(&self) -> Option<Bins> {
        Bins::of(self.histogram.counts().map(|(length, count)| (f64::from(length), count)), None, 1.0)
    }
}
