//! What it takes for other people's runs to be a sweep: each has a load, and they are alike in all else.

use ledger::Axis;
use words::{Code, Finding};

use crate::compare::{is_closed_loop, refusals};
use crate::{CompareOptions, RunReport};

/// A short run's random arrivals may be this far from its rate, and its requests in flight this far below its concurrency.
const SLACK: f64 = 0.25;

impl RunReport {
    /// Whether its requests bear out that it was sent at this load, and of which kind.
    pub fn shows_load(&self, load: f64) -> Option<Axis> {
        let axis = if self.seen_load(Axis::Rate).is_some() && is_closed_loop(self, &self.detail.points) {
            Axis::Concurrency
        } else {
            Axis::Rate
        };
        ((self.seen_load(axis)? / load - 1.0).abs() <= SLACK).then_some(axis)
    }

    /// The rate or the concurrency that its requests show, if that is too far from this one to be chance.
    pub fn contradicts_load(&self, axis: Axis, load: f64) -> Option<f64> {
        let allowed = 1.0 + SLACK + 3.0 / (self.detail.points.len() as f64).sqrt();
        self.seen_load(axis).filter(|seen| (seen / load).max(load / seen) > allowed)
    }

    /// The requests that were scheduled in a second. A log's window may run on long after its last one, so it is not used.
    pub(crate) fn offered_rate(&self) -> Option<f64> {
        let of_log =
            self.seen_load(Axis::Rate).filter(|rate| self.source.manifest.is_none() && rate.is_finite());
        of_log.or(self.figures.entered_tasks_per_s.value)
    }

    fn seen_load(&self, axis: Axis) -> Option<f64> {
        let points = Some(&self.detail.points[..]).filter(|it| it.len() > 1 && self.source.has_timeline())?;
        match axis {
            Axis::Rate => Some((points.len() - 1) as f64 / (points[points.len() - 1].due - points[0].due)),
            _ => self.flow.in_flight_while_loading.or(self.flow.in_flight),
        }
    }

    /// The first thing besides its load in which it differs from another run.
    pub fn unlike_but_for_load(&self, other: &Self) -> Option<Finding> {
        // Under overload only the short answers end, and a run that an outage spoiled has its own warning.
        let has_lost = [self, other].iter().any(|it| it.counts.tasks.completed < it.counts.tasks.entered);
        let terms =
            CompareOptions::default().varying(["load"].into_iter().chain(has_lost.then_some("output")));
        refusals(self, other, &terms).into_iter().find(|finding| finding.code != Code::PartialLoad)
    }
}
