//! The numbers behind a page's pictures, from a worksheet that kept its tasks.

mod bins;
mod what_if;

use ledger::{Metric, Nanos, Outcome};

pub use self::bins::Bins;
pub use self::what_if::WhatIf;
use crate::flow::bin_means;
use crate::window::Place;
use crate::{Lengths, Standing, TaskRow, Worksheet};

/// What each standing takes from a total, in the order of [`Standing::ALL`].
pub type Bridge = [u64; 5];

/// Means over equal stretches, from the first task due to the last end. Each task's tokens are spread evenly.
pub struct Timeline {
    /// From the end of warm-up.
    pub start_s: f64,
    pub step_s: f64,
    pub arrivals_per_s: Vec<f64>,
    pub in_flight: Vec<f64>,
    pub output_tokens_per_s: Vec<f64>,
    pub good_tokens_per_s: Vec<f64>,
}

impl Worksheet {
    /// Warm-up and cool-down too. Empty unless the question asked to keep them.
    pub fn rows(&self) -> &[TaskRow] {
        &self.detail.rows
    }

    pub fn entered(&self) -> impl Iterator<Item = &TaskRow> + Clone {
        self.rows().iter().filter(|row| row.place == Place::Entered)
    }

    /// Those that entered, and those that were carried in.
    pub fn in_window(&self) -> impl Iterator<Item = &TaskRow> + Clone {
        self.rows().iter().filter(|row| row.place != Place::Outside)
    }

    /// The end of warm-up, on the clock of the tasks' own records.
    pub fn origin(&self) -> Nanos {
        self.detail.origin
    }

    pub fn task_bridge(&self) -> Bridge {
        Standing::ALL.map(|standing| self.entered().filter(|row| row.standing == standing).count() as u64)
    }

    /// Of the tokens generated in the window. Those of an attempt that was retried are with the incomplete.
    pub fn token_bridge(&self) -> Bridge {
        let mut bridge = Bridge::default();
        for row in self.in_window() {
            bridge[row.standing as usize] += u64::from(row.tokens_inside);
            bridge[Standing::Incomplete as usize] += u64::from(row.generated_inside - row.tokens_inside);
        }
        bridge
    }

    /// In milliseconds. No bin spans the limit.
    pub fn latency_bins(&self, metric: Metric, limit: Option<Nanos>) -> Option<Bins> {
        let values = self
            .entered()
            .filter_map(move |row| row.latency(metric).known())
            .map(|value| (value.millis(), 1));
        Bins::of(values, limit.map(Nanos::millis), 0.0)
    }

    pub fn gap_bins(&self) -> Option<&Bins> {
        self.detail.gaps.as_ref()
    }

    pub fn timeline(&self) -> Option<Timeline> {
        let rows = Some(self.rows()).filter(|_| self.holds().start_times && self.holds().end_times)?;
        let (start, end) =
            (rows.iter().map(|row| row.due).min()?.secs(), rows.iter().map(|row| row.end).max()?.secs());
        let bins = Some((rows.len() / 8).clamp(10, 120)).filter(|_| end > start)?;
        let step_s = (end - start) / bins as f64;
        let mut arrivals_per_s = vec![0.0; bins];
        rows.iter().for_each(|row| {
            arrivals_per_s[(((row.due.secs() - start) / step_s) as usize).min(bins - 1)] += 1.0 / step_s
        });
        let output = |tokens: fn(&TaskRow) -> u32| {
            let spans = rows.iter().map(|row| {
                let first =
                    (row.due + row.first_token.unwrap_or_default()).secs().min(row.end.secs() - step_s / 1e3);
                (first, row.end.secs(), f64::from(tokens(row)) / (row.end.secs() - first))
            });
            bin_means(spans, start, end, bins).into_iter().map(|mean| (mean * 1e6).round() / 1e6).collect()
        };
        let stays = rows.iter().map(|row| {
            (row.due.secs(), if row.outcome == Outcome::Unfinished { end } else { row.end.secs() }, 1.0)
        });
        Some(Timeline {
            start_s: start,
            step_s,
            arrivals_per_s,
            in_flight: bin_means(stays, start, end, bins),
            output_tokens_per_s: output(|row| row.generated),
            good_tokens_per_s: output(|row| {
                row.tokens.filter(|_| row.standing == Standing::Good).unwrap_or(0)
            }),
        })
    }

    /// Milliseconds, and the share of the tasks that entered which took no longer. It ends below 1 if some never did.
    pub fn latency_curve(&self, metric: Metric) -> Vec<(f64, f64)> {
        let mut values: Vec<_> = self.entered().filter_map(|row| row.latency(metric).known()).collect();
        values.sort_unstable();
        let (count, entered) = (values.len(), self.entered().count() as f64);
        let mut ranks: Vec<_> =
            (0..=100).filter(|_| count > 0).map(|step| step * (count - 1) / 100).collect();
        ranks.dedup();
        ranks.into_iter().map(|rank| (values[rank].millis(), (rank + 1) as f64 / entered)).collect()
    }
}

impl Lengths {
    pub fn bins(&self) -> Option<Bins> {
        let counts: Vec<_> =
            self.histogram.counts().map(|(length, count)| (f64::from(length), count)).collect();
        Bins::of(counts.iter().copied(), None, 1.0)
    }
}
