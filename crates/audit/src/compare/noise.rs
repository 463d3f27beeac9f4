//! How far two runs of one and the same server would differ by chance.
//!
//! It is judged within each run, so it leaves out what changes between runs, such as a machine's neighbours.

use ledger::{Metric, Quantity, Stat};

use crate::RunReport;
use crate::flow::{RequestPoint, RequestResult};
use crate::statistics::{batches, mean, percentile_variance, ratio_variance, t_critical};

const FEWEST_TASKS: usize = 10;

/// How far the mean figures of some runs may be off by chance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Noise {
    /// The standard error of goodput, as a share of it. Each error is unknown if a run has too few requests.
    pub goodput: Option<f64>,
    /// The same, for the good tokens that a token price buys.
    pub cost: Option<f64>,
    /// The standard error of attainment.
    pub attainment: Option<f64>,
    pub batches: usize,
}

impl Noise {
    pub fn of(reports: &[&RunReport]) -> Self {
        let error = |of: fn(&RunReport) -> Option<f64>| {
            Some(reports.iter().map(|report| of(report)).sum::<Option<f64>>()?.sqrt() / reports.len() as f64)
        };
        let goodput = mean(reports.iter().filter_map(|report| report.figures.goodput().value));
        let relative = |error: f64| goodput.filter(|&rate| rate > 0.0).map_or(0.0, |rate| error / rate);
        Self {
            goodput: error(|report| variance(report, Quantity::Goodput.in_unit(report.unit), false))
                .map(relative),
            cost: error(cost_variance),
            attainment: error(|report| variance(report, Quantity::Attainment, false)),
            batches: reports.iter().map(|report| batches(&report.detail.points).len()).sum(),
        }
    }
}

/// The relative variance of the good tokens for each billed request, which is most of a bill's.
fn cost_variance(report: &RunReport) -> Option<f64> {
    let points = &report.detail.points[..];
    let work = |point: &RequestPoint| {
        if report.unit == words::Unit::Requests { point.completed().into() } else { point.tokens }
    };
    let sums = batches(points).map(|batch| {
        let good = batch.iter().filter(|point| point.result == RequestResult::Good);
        let billed = batch.iter().filter(|point| work(point) > 0);
        (good.map(|point| f64::from(work(point))).sum::<f64>(), billed.count() as f64)
    });
    let sums: Vec<_> = sums.collect();
    let (good, billed) = sums.iter().fold((0.0, 0.0), |all, sum| (all.0 + sum.0, all.1 + sum.1));
    if points.len() < FEWEST_TASKS || good == 0.0 {
        return None;
    }
    Some(ratio_variance(&sums)? / (good / billed).powi(2))
}

/// The margin of error of the difference at 95% confidence, in the figure's own unit.
pub(super) fn margin(a: &RunReport, b: &RunReport, figure: Quantity) -> Option<f64> {
    let rose = b.figure(figure).value > a.figure(figure).value;
    let variance = variance(a, figure, rose)? + variance(b, figure, !rose)?;
    Some(variance.sqrt() * t_critical(batches(&a.detail.points).len().min(batches(&b.detail.points).len())))
}

/// The variance of one run's figure, by the method of batch means. A percentile's is toward the other run.
fn variance(report: &RunReport, figure: Quantity, upward: bool) -> Option<f64> {
    let points = &report.detail.points[..];
    if points.len() < FEWEST_TASKS {
        return None;
    }
    // The points hold the work of one kind of request.
    let of_points = figure.whatever_unit(report.figures.units.leading());
    let share = |point: &RequestPoint| match of_points {
        Quantity::Goodput => {
            Some(f64::from(if point.result == RequestResult::Good { point.tokens } else { 0 }))
        }
        Quantity::Attainment | Quantity::GoodTaskRate => Some(f64::from(point.result == RequestResult::Good)),
        Quantity::OutputRate => Some(point.tokens.into()),
        Quantity::SuccessShare | Quantity::TaskRate => Some(f64::from(point.completed())),
        Quantity::Latency(metric, _) => latency(point, metric),
        _ => None,
    };
    if let Quantity::Latency(_, stat) = figure
        && stat != Some(Stat::Mean)
    {
        let millis: Vec<_> = points.iter().filter_map(share).map(|seconds| seconds * 1e3).collect();
        return percentile_variance(&millis, stat?.quantile()?, upward);
    }
    // A rate also varies with how fast the requests came, where they came through most of the window.
    let loading = points[points.len() - 1].due - points[0].due;
    let is_rate = matches!(
        of_points,
        Quantity::Goodput | Quantity::GoodTaskRate | Quantity::OutputRate | Quantity::TaskRate
    );
    let is_timed = is_rate && report.window.seconds.is_some_and(|seconds| loading > seconds / 2.0);
    // A closed loop's arrivals come in waves, which are no noise. By Little's law its rate follows from the durations.
    let by_durations = is_rate && is_closed_loop(report, points);
    let mut previous = points[0].due - loading / (points.len() - 1) as f64;
    let sums = batches(points).map(|batch| {
        let last = batch[batch.len() - 1].due;
        let seconds = last - std::mem::replace(&mut previous, last);
        let seconds =
            if by_durations { batch.iter().map(|point| f64::from(point.duration)).sum() } else { seconds };
        let values = batch.iter().filter_map(share);
        (values.clone().sum::<f64>(), if is_timed || by_durations { seconds } else { values.count() as f64 })
    });
    let sums: Vec<_> = sums.collect();
    let (part, whole) = sums.iter().fold((0.0, 0.0), |all, sum| (all.0 + sum.0, all.1 + sum.1));
    let to_unit = if part > 0.0 { report.figure(figure).value? / (part / whole) } else { 0.0 };
    let edge = match report.window.seconds {
        Some(seconds) if is_rate => duration_variance(points) / seconds.powi(2),
        _ => 0.0,
    };
    Some(ratio_variance(&sums)? * to_unit.powi(2) + edge * report.figure(figure).value?.powi(2))
}

/// In seconds, for a request that succeeded. Points keep no answer time or stall.
fn latency(point: &RequestPoint, metric: Metric) -> Option<f64> {
    let seconds = match metric {
        Metric::Ttft => point.ttft()?,
        Metric::E2e => point.duration.into(),
        Metric::Tpot if point.tokens > 1 => {
            (f64::from(point.duration) - point.ttft()?) / f64::from(point.tokens - 1)
        }
        _ => return None,
    };
    point.completed().then_some(seconds)
}

/// The run says so, or nearly every request after the first wave is scheduled just as another ends.
pub(crate) fn is_closed_loop(report: &RunReport, points: &[RequestPoint]) -> bool {
    let mut ends: Vec<_> = points.iter().map(|point| point.due + f64::from(point.duration)).collect();
    ends.sort_by(f64::total_cmp);
    let later = &points[points.partition_point(|point| point.due < ends[0] - 1e-4)..];
    let follows =
        |(point, end): &(&RequestPoint, f64)| (point.due - end).abs() < 0.01 * f64::from(point.duration);
    let following = later.iter().zip(ends).filter(follows);
    report.source.concurrency().is_some() || following.count() * 10 > later.len() * 9
}

/// A rate also turns on how long the request at the window's edge happens to take.
fn duration_variance(points: &[RequestPoint]) -> f64 {
    let durations = || points.iter().map(|point| f64::from(point.duration));
    let mean = durations().sum::<f64>() / points.len() as f64;
    durations().map(|duration| (duration - mean).powi(2)).sum::<f64>() / points.len() as f64
}
