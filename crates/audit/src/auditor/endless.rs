//! An audit of requests that may never end. Past a set number, it keeps its exact totals, rounds its latencies, and drops whatever takes
//! memory for each request.

use ledger::Log;
use words::{Finding, finding};

use super::Audit;
use crate::criteria::ClassCriteria;
use crate::flow::RequestPoint;
use crate::histogram::Histogram;
use crate::percentiles::PercentileTally;
use crate::sessions::SessionTally;

/// Which requests a verdict's confidence rests on: all at first, then a half of them, then a quarter.
pub(super) struct Thinning {
    most: u64,
    stride: u64,
}

impl Thinning {
    pub fn has_begun(&self) -> bool {
        self.stride > 1
    }

    pub fn finding(&self) -> Option<Finding> {
        self.has_begun().then(|| finding::totals_only(words::requests(self.most)))
    }
}

impl Audit {
    /// Its memory stops growing at `most` requests.
    pub(crate) fn endless(self, most: u64) -> Self {
        Self { thinning: Some(Thinning { most, stride: 1 }), ..self }
    }

    pub(crate) fn criteria(&self) -> &ClassCriteria {
        &self.criteria
    }

    /// Takes what has been learnt of the log while its requests came, and counts times from the first of them.
    pub(crate) fn of_log(mut self, log: Log, has_sessions: bool) -> Self {
        if !has_sessions {
            self.sessions = SessionTally::default();
        }
        self.source.configuration = log.configuration.clone();
        self.source.log = Some(log);
        self.origin = self.seen.span.map_or(self.origin, |(first, _)| first);
        self
    }

    /// Whether the next request is kept in detail, and whether it is drawn for the verdict.
    #[inline]
    pub(super) fn thin(&mut self) -> (bool, bool) {
        let Some(Thinning { most, stride }) = &mut self.thinning else { return (true, true) };
        if self.seen.tasks == *most * *stride {
            *stride *= 2;
            let seed = self.seen.tasks;
            let halve = |points: &mut Vec<RequestPoint>| halve(points, seed);
            halve(&mut self.seen.entered);
            self.all.keep_rounded_latencies();
            self.slices.keep_only_totals(halve);
            (self.sessions, self.percentiles) =
                (SessionTally::default(), PercentileTally::new(&self.criteria));
            self.seen.prompts = Histogram::default();
        }
        (*stride == 1, scramble(self.seen.tasks).is_multiple_of(*stride))
    }
}

fn halve(points: &mut Vec<RequestPoint>, seed: u64) {
    let mut numbers = seed..;
    points.retain(|_| numbers.next().map(|number| scramble(number) >> 63) == Some(0));
    points.shrink_to_fit();
}

/// SplitMix64's mixing step. A draw by it does not fall in step with requests that take turns, as from two tenants.
fn scramble(number: u64) -> u64 {
    let mut bits = number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
