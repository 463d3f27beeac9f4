//! Tells a key that has stopped working from a server that denies a request now and then.
//!
//! Requests are taken in the order that they began, since a denial comes back long before an answer does.

use ledger::{Ending, FaultKind, Nanos};

use super::signs::says;
use super::{FALSE_ALARMS, chance_of_streak};

const FEWEST_AT_THE_END: usize = 3;
/// Stopping a run takes more, since it is asked many times, and cannot be undone.
const FEWEST_TO_STOP: usize = 10;
const FALSE_STOPS: f64 = 1e-9;

/// What some APIs say of a spent account with status 400 or 429, where others give 402.
const SPENT: [&str; 3] = ["budget has been exceeded", "credit balance", "insufficient balance"];
/// What some say of a key with status 400, where others give 401.
const OF_A_KEY: [&str; 4] = ["api key", "key expired", "expired key", "token expired"];

/// The denials that no accepted request followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lapse {
    pub from: Nanos,
    pub denied: u64,
    /// The HTTP status, or the one that stands for gRPC's.
    pub status: u16,
}

#[derive(Default)]
pub(crate) struct Denials {
    /// When each denied attempt began, and its status.
    denied: Vec<(Nanos, u16)>,
    pub accepted: u64,
    last_accepted: Option<Nanos>,
}

impl Denials {
    pub fn add(&mut self, begun: Nanos, ending: &Ending) {
        if let Some(status) = denial(ending) {
            self.denied.push((begun, status));
        } else if ending.http_status.is_some_and(|status| status < 300) {
            self.accepted += 1;
            self.last_accepted = self.last_accepted.max(Some(begun));
        }
    }

    /// The denials since the last request that was accepted, however few.
    pub fn latest(&self) -> Option<Lapse> {
        let (from, status) = self.since_accepted().min()?;
        Some(Lapse { from, denied: self.since_accepted().count() as u64, status })
    }

    /// The same, if they are the run's first, or too many to be chance.
    pub fn lapse(&self) -> Option<Lapse> {
        let streak = self.since_accepted().count();
        let are_first = self.accepted > 0 && streak == self.denied.len();
        if streak >= FEWEST_AT_THE_END && (are_first || self.chance_of(streak) < FALSE_ALARMS) {
            self.latest()
        } else {
            None
        }
    }

    /// Whether to stop a run. Any attempt that is `open` may yet be accepted, and so breaks a streak.
    pub fn is_hopeless(&self, open: impl Iterator<Item = Nanos>) -> bool {
        let mut denied: Vec<_> = self.since_accepted().map(|(begun, _)| begun).collect();
        if denied.len() < FEWEST_TO_STOP {
            return false;
        }
        let mut open: Vec<_> = open.collect();
        denied.sort();
        open.sort();
        let place = |begun: &Nanos| open.partition_point(|other| other < begun);
        let streak = denied.chunk_by(|a, b| place(a) == place(b)).map(<[_]>::len).max().unwrap_or(0);
        streak >= FEWEST_TO_STOP && self.chance_of(streak) < FALSE_STOPS
    }

    fn since_accepted(&self) -> impl Iterator<Item = (Nanos, u16)> {
        self.denied.iter().copied().filter(|&(begun, _)| Some(begun) > self.last_accepted)
    }

    fn chance_of(&self, streak: usize) -> f64 {
        if self.accepted == 0 {
            // Nothing shows that the key ever worked.
            return 1.0;
        }
        let earlier = self.denied.len() - self.since_accepted().count();
        chance_of_streak(streak, earlier as u64, self.accepted)
    }
}

fn denial(ending: &Ending) -> Option<u16> {
    let fault = ending.error.as_ref()?;
    match (fault.kind, ending.http_status) {
        (FaultKind::Http, Some(status @ 401..=403)) => Some(status),
        (FaultKind::Http, Some(status @ (400 | 429))) if says(&fault.message, &SPENT) => Some(status),
        (FaultKind::Http, Some(400)) if says(&fault.message, &OF_A_KEY) => Some(400),
        (FaultKind::StreamError, _) if fault.message.starts_with("gRPC status UNAUTHENTICATED") => Some(401),
        (FaultKind::StreamError, _) if fault.message.starts_with("gRPC status PERMISSION_DENIED") => {
            Some(403)
        }
        _ => None,
    }
}
