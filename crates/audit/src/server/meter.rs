//! The window's energy from scraped meters. A meter is no finer than its refresh, however often it is scraped.

use ledger::{Nanos, Series};
use words::{Finding, finding};

use super::scrapes::Scrapes;
use super::sources::AllScrapes;
use crate::{Evidence, statistics};

/// The share of the window by which a counter may lag and still measure it.
const TOLERABLE_LAG: f64 = 0.05;
/// A refresh is timed to within one scrape, so a stretch between refreshes must last this many.
const FEWEST_SCRAPES: f64 = 10.0;
const FEWEST_SAMPLES: usize = 3;
/// The scrapes of the default interval are always this near to the window.
const USUAL_OVERHANG: Nanos = Nanos::from_millis(1500);

type Point = (Nanos, f64);

/// What one meter says of the window.
enum Metered {
    Fine(f64, Evidence),
    /// It showed nothing new for `held`. Any joules are an estimate.
    Coarse {
        joules: Option<f64>,
        held: Nanos,
    },
    Unknown,
}

impl AllScrapes<'_> {
    /// The energy of all the meters together, and a finding if one is too coarse to measure it.
    pub fn joules(&self) -> (Option<(f64, Evidence)>, Option<Finding>) {
        let (mut total, mut evidence, mut doubt) = (Some(0.0), Evidence::Measured, None);
        for track in &self.tracks {
            let metered = if track.has(Series::EnergyJoules) {
                from_counter(track, self.window)
            } else if track.has(Series::PowerWatts) {
                from_power(track, self.window)
            } else {
                continue;
            };
            let (joules, own) = match metered {
                Metered::Fine(joules, evidence) => (Some(joules), evidence),
                Metered::Coarse { joules, held } => {
                    let length = self.window[1] - self.window[0];
                    doubt = Some(finding::coarse_meter(&track.source.url, held.secs(), length.secs()));
                    (joules, Evidence::Estimated)
                }
                Metered::Unknown => (None, evidence),
            };
            total = total.zip(joules).map(|(total, joules)| total + joules);
            evidence = evidence.max(own);
        }
        (total.filter(|&joules| joules > 0.0 && self.are_all_heard()).map(|joules| (joules, evidence)), doubt)
    }
}

/// A card always draws power, so a counter that stood still between two scrapes was not refreshed.
fn from_counter(track: &Scrapes, window: [Nanos; 2]) -> Metered {
    let Some(range) = track.around(window) else { return Metered::Unknown };
    let Some(joules) = range.increase_within(Series::EnergyJoules, window) else { return Metered::Unknown };
    let (length, interval) = (window[1] - window[0], track.source.interval_ns);
    let points = track.points(Series::EnergyJoules);
    let held = longest_hold(&points);
    if held < interval.scaled(0.5) {
        // Scrapes far outside the window mix in the power of other times.
        let overhang = range.overhang(window);
        return if overhang <= length.scaled(0.25).max(USUAL_OVERHANG) {
            Metered::Fine(joules, Evidence::Measured)
        } else {
            Metered::Coarse { joules: (overhang <= length.scaled(0.5)).then_some(joules), held: interval }
        };
    }
    if held + interval <= length.scaled(TOLERABLE_LAG) {
        return Metered::Fine(joules, Evidence::Measured);
    }
    // The mean power between the window's first refresh and its last stands for all of it.
    let joules = match refreshes(&points, window)[..] {
        [(from, before), .., (to, after)]
            if to - from >= length.scaled(0.5).max(interval.scaled(FEWEST_SCRAPES)) =>
        {
            Some((after - before) * length.secs() / (to - from).secs())
        }
        _ => from_fresh_power(&refreshes(&track.points(Series::PowerWatts), window), length),
    };
    Metered::Coarse { joules, held }
}

fn from_power(track: &Scrapes, window @ [start, end]: [Nanos; 2]) -> Metered {
    let line = track.line(Series::PowerWatts).into_iter();
    let points: Vec<Point> = line.filter_map(|(at, watts)| Some((at, watts?))).collect();
    let (length, held) = (end - start, longest_hold(&points));
    // A sensor's reading wavers. Only a round number that never changes can be a true one, such as a power cap.
    let is_constant = points.iter().all(|&(_, watts)| watts == points[0].1 && watts.fract() == 0.0);
    if !is_constant && held > length.scaled(0.1).max(track.source.interval_ns.scaled(2.0)) {
        return Metered::Coarse { joules: from_fresh_power(&refreshes(&points, window), length), held };
    }
    let samples: Vec<_> = points.iter().map(|&(at, watts)| ((at - start).secs(), watts)).collect();
    crate::energy::area(&samples, length.secs())
        .map_or(Metered::Unknown, |joules| Metered::Fine(joules, Evidence::Estimated))
}

/// The joules of a window from the samples of power that were taken in it, if there are enough to average.
fn from_fresh_power(samples: &[Point], length: Nanos) -> Option<f64> {
    let watts = statistics::mean(samples.iter().map(|&(_, watts)| watts))?;
    (samples.len() >= FEWEST_SAMPLES).then(|| watts * length.secs())
}

/// The longest time for which scrapes gave the same value.
fn longest_hold(points: &[Point]) -> Nanos {
    let holds = points.chunk_by(|a, b| a.1 == b.1).map(|same| same[same.len() - 1].0 - same[0].0);
    holds.max().unwrap_or(Nanos::ZERO)
}

/// The scrapes in the window that brought a new value.
fn refreshes(points: &[Point], [start, end]: [Nanos; 2]) -> Vec<Point> {
    let changes = points.windows(2).filter(|pair| pair[0].1 != pair[1].1).map(|pair| pair[1]);
    changes.filter(|(at, _)| (start..=end).contains(at)).collect()
}
