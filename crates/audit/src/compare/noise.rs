//! How far two runs of one and the same server would differ by chance.
//!
//! It is judged within each run, so it leaves out what changes between runs, such as a machine's neighbours.

use ledger::{Metric, Quantity, Stat};

use crate::Worksheet;
use crate::flow::{Fate, Point};
use crate::statistics::{batches, ratio_variance, reach};

const FEWEST_TASKS: usize = 10;

/// In the figure's own unit.
pub(super) fn reach_of_chance(a: &Worksheet, b: &Worksheet, figure: Quantity) -> Option<f64> {
    let variance = variance(a, figure)? + variance(b, figure)?;
    Some(variance.sqrt() * reach(batches(&a.detail.points).len().min(batches(&b.detail.points).len())))
}

fn variance(sheet: &Worksheet, figure: Quantity) -> Option<f64> {
    let points = Some(&sheet.detail.points[..]).filter(|points| points.len() >= FEWEST_TASKS)?;
    let share: fn(&Point) -> Option<f64> = match figure {
        Quantity::Goodput => |point| Some(f64::from(if point.fate == Fate::Good { point.tokens } else { 0 })),
        Quantity::Attainment | Quantity::GoodTaskRate => |point| Some(f64::from(point.fate == Fate::Good)),
        Quantity::OutputRate => |point| Some(point.tokens.into()),
        Quantity::SuccessShare => |point| Some(f64::from(point.completed())),
        Quantity::Latency(Metric::Ttft, Some(Stat::Mean)) => {
            |point| point.ttft().filter(|_| point.completed())
        }
        Quantity::Latency(Metric::E2e, Some(Stat::Mean)) => {
            |point| point.completed().then_some(point.stay.into())
        }
        Quantity::Latency(Metric::Tpot, Some(Stat::Mean)) => |point| {
            let decoding = f64::from(point.stay) - point.ttft()?;
            (point.completed() && point.tokens > 1).then(|| decoding / f64::from(point.tokens - 1))
        },
        _ => return None,
    };
    // A rate also varies with how fast the tasks came, where they came through most of the window.
    let loading = points[points.len() - 1].due - points[0].due;
    let is_rate = matches!(figure, Quantity::Goodput | Quantity::GoodTaskRate | Quantity::OutputRate);
    let is_timed = is_rate && sheet.window.seconds.is_some_and(|seconds| loading > seconds / 2.0);
    // A closed loop's arrivals come in waves, which are no noise. By Little's law its rate follows from the stays.
    let by_stays = is_rate && is_closed_loop(sheet, points);
    let mut previous = points[0].due - loading / (points.len() - 1) as f64;
    let sums = batches(points).map(|batch| {
        let last = batch[batch.len() - 1].due;
        let seconds = last - std::mem::replace(&mut previous, last);
        let seconds = if by_stays { batch.iter().map(|point| f64::from(point.stay)).sum() } else { seconds };
        let values = batch.iter().filter_map(share);
        (values.clone().sum::<f64>(), if is_timed || by_stays { seconds } else { values.count() as f64 })
    });
    let sums: Vec<_> = sums.collect();
    let (part, whole) = sums.iter().fold((0.0, 0.0), |all, sum| (all.0 + sum.0, all.1 + sum.1));
    let to_unit = if part > 0.0 { sheet.figure(figure).value? / (part / whole) } else { 0.0 };
    let edge = sheet
        .window
        .seconds
        .filter(|_| is_rate)
        .map_or(0.0, |seconds| stay_variance(points) / seconds.powi(2));
    Some(ratio_variance(&sums)? * to_unit.powi(2) + edge * sheet.figure(figure).value?.powi(2))
}

/// It says so, or nearly every task after the first wave falls due just as another ends.
fn is_closed_loop(sheet: &Worksheet, points: &[Point]) -> bool {
    let mut ends: Vec<_> = points.iter().map(|point| point.due + f64::from(point.stay)).collect();
    ends.sort_by(f64::total_cmp);
    let later = &points[points.partition_point(|point| point.due < ends[0] - 1e-4)..];
    let following = later
        .iter()
        .zip(&ends)
        .filter(|(point, end)| (point.due - *end).abs() < 0.01 * f64::from(point.stay));
    sheet.detail.concurrency.is_some() || following.count() * 10 > later.len() * 9
}

/// A rate also turns on how long the task at the window's edge happens to take.
fn stay_variance(points: &[Point]) -> f64 {
    let stays = || points.iter().map(|point| f64::from(point.stay));
    let mean = stays().sum::<f64>() / points.len() as f64;
    stays().map(|stay| (stay - mean).powi(2)).sum::<f64>() / points.len() as f64
}
