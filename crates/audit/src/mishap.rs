//! A mishap spoils a run for a reason that is not its load: the server goes away, or stops accepting the key.
//!
//! The same detectors read a stored ledger for its report, and follow a run while it goes on.

mod denials;
mod outages;
mod signs;
mod watch;

use ledger::{Ending, Nanos};
use words::{Code, Finding};

pub(crate) use self::denials::Lapse;
pub(crate) use self::outages::Absence;
pub use self::signs::is_gateway_error;
pub use self::watch::MishapWatch;
use self::{denials::Denials, outages::Outages};
use crate::RunReport;

/// How seldom failures that come at random may be taken for a mishap.
const FALSE_ALARMS: f64 = 1e-3;

/// What the attempts of a run show of its server and its key.
#[derive(Default)]
pub(crate) struct Mishaps {
    pub outages: Outages,
    pub denials: Denials,
}

impl Mishaps {
    /// Attempts may come in any order.
    pub fn add(&mut self, replica: Option<u32>, begun: Nanos, ending: &Ending) {
        self.outages.add(replica.unwrap_or(0), begun, ending);
        self.denials.add(begun, ending);
    }
}

/// The chance of `streak` failures in a row, at the rate of `failures` among `successes` that the rest of the run had.
fn chance_of_streak(streak: usize, failures: u64, successes: u64) -> f64 {
    ((failures + 1) as f64 / (failures + successes + 2) as f64).powf(streak as f64)
}

impl RunReport {
    /// The findings that come before any figure, since the figures describe them and not the server's capacity.
    pub fn mishaps(&self) -> impl Iterator<Item = &Finding> {
        let codes = [Code::ServerGone, Code::KeyRejected, Code::UnrecordedRequests];
        self.findings.iter().filter(move |finding| codes.contains(&finding.code))
    }

    pub fn had_outage(&self) -> bool {
        !self.run.outages.is_empty()
    }

    /// A mishap lasted to the end of the run. An outage that ended does not count.
    pub fn ended_in_mishap(&self) -> bool {
        self.run.outages.iter().any(|outage| outage.to_s.is_none())
            || self.mishaps().any(|finding| finding.code != Code::ServerGone)
    }
}
