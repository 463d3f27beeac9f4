//! What a page needs to judge the requests again under other limits.
//!
//! Few requests keep their own latencies, and any limit can be tried. Many have theirs rounded up to the steps of the
//! sliders and are counted together, which is small and still exact at every step.

use std::collections::BTreeMap;

use ledger::{Metric, Nanos};
use serde::Serialize;
use words::Code;

use crate::{Latency, Quality, RequestStatus, RunReport, WindowPlace};

const MAX_CELLS: usize = 40_000;
/// Round multiples of each power of ten, from the finest set to the coarsest.
const LADDERS: [&[i64]; 4] = [
    &[10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 25, 28, 30, 35, 40, 45, 50, 55, 60, 70, 80, 90],
    &[10, 12, 15, 20, 25, 30, 40, 50, 70],
    &[10, 20, 50],
    &[10],
];
const UNKNOWN: i64 = -1;
/// Beyond any limit, and still exact as a JavaScript number.
const NEVER: i64 = 1 << 53;

/// The data for the page's sliders, which `page.js` reads.
#[derive(Serialize)]
pub struct WhatIf {
    pub limits: Vec<Limit>,
    /// The latencies are exact, so a limit between two steps can be judged too.
    pub takes_any: bool,
    /// Each set's figures are the mean of its runs'.
    sets: Vec<Vec<Run>>,
}

/// One slider: a limit of the SLO, and the values that it can take.
#[derive(Serialize)]
pub struct Limit {
    /// Null for the requests whose class has no limits of its own.
    pub class: Option<String>,
    pub metric: Metric,
    pub own: Nanos,
    pub steps: Vec<Nanos>,
}

/// One run's requests, grouped into cells with the same latencies and quality.
#[derive(Serialize)]
struct Run {
    entered: u64,
    /// Times the steps in a unit of work, since the cells count those.
    seconds: Option<f64>,
    is_counted: bool,
    has_poor_quality: bool,
    has_unsampled: bool,
    /// Requests, their tokens, the tokens in the window, the [`Quality`], the class's number, and a latency for each
    /// limit. Where some are ranges, those are the most that each can be, and the least follow.
    cells: Vec<Vec<i64>>,
}

impl WhatIf {
    /// Every run has the same SLO. `None` if there is no request to judge.
    pub fn new(sets: &[Vec<&RunReport>]) -> Option<Self> {
        let all = || sets.iter().flatten();
        let slo = &all().find(|report| report.entered().next().is_some())?.slo;
        let takes_any = all().map(|report| report.in_window().count()).sum::<usize>() <= MAX_CELLS;
        let mut last = None;
        for ladder in LADDERS {
            let mut limits = Vec::new();
            for (class, slo) in slo.all() {
                for (metric, own) in slo.limits() {
                    limits.push(Limit { class: class.cloned(), metric, own, steps: steps(own, ladder) });
                }
            }
            let runs = |set: &Vec<&RunReport>| {
                set.iter().map(|report| Run::new(report, &limits, takes_any)).collect()
            };
            let sets: Vec<Vec<_>> = sets.iter().map(runs).collect();
            let is_small = sets.iter().flatten().map(|run| run.cells.len()).sum::<usize>() <= MAX_CELLS;
            last = Some(Self { limits, takes_any, sets });
            if is_small {
                break;
            }
        }
        last
    }
}

impl Limit {
    /// A latency as the page holds it: exact, or rounded up to a step of the slider.
    fn cell(&self, latency: Latency, is_exact: bool) -> i64 {
        match latency {
            Latency::Known(value) if is_exact => value.0.max(0),
            Latency::Known(value) => {
                self.steps.get(self.steps.partition_point(|&step| step < value)).map_or(NEVER, |step| step.0)
            }
            Latency::Undefined => 0,
            Latency::Never => NEVER,
            Latency::Unknown => UNKNOWN,
        }
    }
}

impl Run {
    fn new(report: &RunReport, limits: &[Limit], takes_any: bool) -> Self {
        let (mut cells, mut classes) = (BTreeMap::<Vec<i64>, [i64; 3]>::new(), Vec::new());
        // These are good under no SLO.
        let is_lost =
            |row: &crate::TaskRow| row.status == RequestStatus::Incomplete || row.corruption.is_some();
        for row in report.in_window().filter(|row| !is_lost(row)) {
            let own = row.class.as_deref().filter(|&class| report.slo.classes.contains_key(class));
            let at_end = |end: usize| {
                limits.iter().map(move |limit| {
                    let of_range = row.range(limit.metric).map(|range| Latency::Known(range[end]));
                    let latency = of_range.unwrap_or(row.latency(limit.metric));
                    if limit.class.as_deref() == own { limit.cell(latency, takes_any) } else { 0 }
                })
            };
            let has_range = limits.iter().any(|limit| row.range(limit.metric).is_some());
            let latencies = at_end(1).chain(at_end(0).filter(|_| has_range));
            let class = classes.iter().position(|&class| class == &row.class).unwrap_or_else(|| {
                classes.push(&row.class);
                classes.len() - 1
            });
            let is_unsure = row.has_unknown_finish && row.quality != Quality::Fail;
            let quality = if is_unsure { Quality::Unknown } else { row.quality.max(Quality::Pass) } as i64;
            let key = [quality, class as i64].into_iter().chain(latencies).collect();
            let [requests, tokens, inside] = cells.entry(key).or_default();
            *inside += i64::from(row.tokens_inside);
            if row.place == WindowPlace::Entered {
                *requests += 1;
                *tokens += i64::from(row.tokens.unwrap_or(0));
            }
        }
        Self {
            entered: report.counts.tasks.entered.unwrap_or(0),
            seconds: report.window.seconds.map(|seconds| seconds * crate::steps_in(report.unit)),
            is_counted: report.figures.throughput().value.is_some(),
            has_poor_quality: report.counts.misses.quality > Some(0),
            has_unsampled: report.has_finding(Code::SampledQuality),
            cells: cells.into_iter().map(|(key, sums)| [&sums[..], &key].concat()).collect(),
        }
    }
}

/// A slider's values, from a twentieth of the limit to twenty times it.
fn steps(own: Nanos, ladder: &[i64]) -> Vec<Nanos> {
    let round = (0..15).flat_map(|power| ladder.iter().map(move |step| Nanos(step * 10i64.pow(power))));
    let mut steps: Vec<_> =
        round.filter(|step| (own.scaled(0.05)..=own.scaled(20.0)).contains(step)).chain([own]).collect();
    steps.sort_unstable();
    steps.dedup();
    steps
}
