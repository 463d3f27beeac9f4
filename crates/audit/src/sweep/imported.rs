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
        let points = Some(&self.detail.points[..]).filter(|it| it.len() > 1 && self.source.has_timeline())?;
        let (axis, seen) = if is_closed_loop(self, points) {
            (Axis::Concurrency, self.flow.in_flight_while_loading.or(self.flow.in_flight)?)
        } else {
            (Axis::Rate, (points.len() - 1) as f64 / (points[points.len() - 1].due - points[0].due))
        };
        ((seen / load - 1.0).abs() <= SLACK).then_some(axis)
    }

    /// The first thing besides its load in which it differs from another run.
    pub fn unlike_but_for_load(&self, other: &Self) -> Option<Finding> {
        // Under overload only the short answers end, and a run that an outage spoiled has its own warning.
        let terms = CompareOptions::default().varying(["load", "output"]);
        refusals(self, other, &terms).into_iter().find(|finding| finding.code != Code::PartialLoad)
    }
}
