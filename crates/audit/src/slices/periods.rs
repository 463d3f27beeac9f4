//! Totals for each period. A period is audited as `--window` would audit it: it has the requests that were scheduled
//! in it, and the tokens that were delivered in it.

use std::collections::BTreeMap;

use ledger::Nanos;

use super::calendar::{Calendar, Every};
use super::{Judged, slice, unknown_if_empty};
use crate::tally::{Basis, Tally};
use crate::window::Window;
use crate::{ErrorBudget, Period, RunReport, RunSource, WindowPlace};

/// The most periods in a report.
pub const MAX_PERIODS: usize = 10_000;

pub(super) struct PeriodTally {
    calendar: Calendar,
    /// The audit's own window, which cuts the first period and the last.
    within: [Nanos; 2],
    origin: Nanos,
    /// Each period's end and its totals, under its start.
    periods: BTreeMap<Nanos, (Nanos, Tally)>,
    /// The latest scheduled send time.
    latest: Option<Nanos>,
    is_overfull: bool,
}

impl PeriodTally {
    pub fn new(every: &Every, source: &RunSource, window: Window, origin: Nanos) -> Self {
        let (within, start) = match window {
            Window::Fixed { start, end, .. } => ([start, end], start),
            Window::Span => ([Nanos(i64::MIN), Nanos::MAX], origin),
        };
        let calendar = match source.log.as_ref().and_then(|log| log.epoch) {
            Some(epoch) => Calendar::Clock { every: every.clone(), epoch },
            None => Calendar::Elapsed { length: every.length(), start, origin },
        };
        Self { calendar, within, origin, periods: BTreeMap::new(), latest: None, is_overfull: false }
    }

    pub fn zone(&self) -> Option<String> {
        self.calendar.zone()
    }

    /// Adds a request to each period in which it was in flight.
    pub fn add(&mut self, Judged { task, criteria, verdict, mut place }: Judged, source: &RunSource) {
        let [from, to] = self.within;
        let (mut time, last) = (task.due.max(from), task.last_seen().min(to - Nanos(1)));
        self.latest = self.latest.max(Some(time));
        while time <= last && !self.is_overfull {
            let found = self.periods.range_mut(..=time).next_back().filter(|(_, (end, _))| time < *end);
            let Some((_, (end, tally))) = found else {
                let [start, end] = self.calendar.around(time);
                let window = Window::Fixed { start: start.max(from), end: end.min(to), is_own: false };
                self.periods.insert(start, (end, Tally::new(source, window)));
                // The last requests may reach into periods that the report leaves out.
                self.is_overfull = self.periods.len() > 2 * MAX_PERIODS || !(start..end).contains(&time);
                continue;
            };
            tally.add(task, criteria, verdict, place);
            (time, place) = (*end, WindowPlace::CarriedIn);
        }
    }

    /// `None` if there are too many. `edges` are those of the report's window.
    pub fn finish(
        mut self,
        report: &RunReport,
        basis: Basis,
        [from, to]: [Nanos; 2],
        budget: ErrorBudget,
    ) -> Option<Vec<Period>> {
        // A log's last period is that of its last request. One that only sees requests end is no gap in the records.
        let last =
            if self.within[1] == Nanos::MAX { self.latest } else { Some(to - Nanos(1)).max(self.latest) };
        let (mut time, mut periods) = (from, Vec::new());
        while Some(time) <= last {
            if self.is_overfull || periods.len() == MAX_PERIODS {
                return None;
            }
            let edges @ [start, end] = self.calendar.around(time);
            let mut tally = self
                .periods
                .remove(&start)
                .map_or_else(|| Tally::new(&report.source, Window::Span), |(_, tally)| tally);
            let seconds = (end.min(to) - time).secs().max(0.0);
            let [name, label] = self.calendar.names(edges);
            let slice = slice(name, &mut tally, report, Basis { seconds: Some(seconds), ..basis }, budget);
            periods.push(Period {
                slice: unknown_if_empty(slice),
                start_s: (time - self.origin).secs(),
                seconds,
                label,
            });
            time = end;
        }
        Some(periods)
    }
}
