//! Follows a run's records as they are written, to stop it on a mishap and to give the true reason for its end.

use std::collections::HashMap;

use ledger::{Nanos, Record, StopReason, Unreachable};

use super::Mishaps;

/// An outage must last this long to stop a run, so that the report can tell a restart from a crash.
const PATIENCE: Nanos = Nanos::from_secs(2);

/// Detects an outage or an expired key while a run goes on.
#[derive(Default)]
pub struct MishapWatch {
    mishaps: Mishaps,
    /// An earlier run of the same sweep or search found the server there, and the key good.
    was_up: bool,
    /// Each open request's replica, and when its attempt began if one is in flight.
    open: HashMap<String, (Option<u32>, Option<Nanos>)>,
}

impl MishapWatch {
    pub fn new(was_up: bool) -> Self {
        Self { was_up, ..Self::default() }
    }

    pub fn see(&mut self, record: &Record) {
        match record {
            Record::Due { task, origin, .. } => drop(self.open.insert(task.clone(), (origin.replica, None))),
            Record::Begin { task, begun_ns, .. } => {
                if let Some((_, begun)) = self.open.get_mut(task) {
                    *begun = Some(*begun_ns);
                }
            }
            Record::End { task, retry, ending, .. } => {
                if let Some((replica, begun)) = self.open.get_mut(task)
                    && let Some(begun) = begun.take()
                {
                    self.mishaps.add(*replica, begun, ending);
                }
                if !retry {
                    self.open.remove(task);
                }
            }
            Record::Cancel { task, .. } => drop(self.open.remove(task)),
            _ => {}
        }
    }

    pub fn see_check(&mut self, check: Unreachable) {
        self.mishaps.outages.add_check(check);
    }

    pub fn has_lost_key(&self) -> bool {
        self.mishaps.denials.is_hopeless(self.in_flight())
    }

    /// A server has been gone for some time. Failures during an attempt that is in flight prove nothing yet.
    pub fn has_lost_server(&self) -> bool {
        let outages = &self.mishaps.outages;
        outages.may_be_on() && {
            let found = outages.find(self.was_up, self.in_flight().min().unwrap_or(Nanos::MAX));
            found.iter().any(|outage| outage.seen_for >= PATIENCE)
        }
    }

    /// The replicas that may have gone just as the load ended, so that no later request could show it.
    pub fn in_doubt(&self) -> Vec<u32> {
        let (found, mut doubted) =
            (self.mishaps.outages.find(self.was_up, Nanos::MAX), self.mishaps.outages.in_doubt());
        doubted.retain(|&replica| !found.iter().any(|it| it.replica == replica && it.back.is_none()));
        doubted
    }

    /// Why the run really ended, given all its records and the reason that it `seemed` to have.
    pub fn reason(&self, seemed: StopReason) -> StopReason {
        let Mishaps { outages, denials } = &self.mishaps;
        let has_worked = self.was_up || denials.accepted > 0;
        let had_outage = |was_up| !outages.find(was_up, Nanos::MAX).is_empty();
        match seemed {
            StopReason::Refused if has_worked && denials.latest().is_some() => StopReason::Unauthorized,
            StopReason::Refused if has_worked && had_outage(true) => StopReason::ServerGone,
            StopReason::Overloaded(_) if denials.lapse().is_some() => StopReason::Unauthorized,
            StopReason::Overloaded(_) if had_outage(true) => StopReason::ServerGone,
            // The ledger alone would not show that there had been a server to lose.
            StopReason::Complete if had_outage(self.was_up) && !had_outage(false) => StopReason::ServerGone,
            _ => seemed,
        }
    }

    fn in_flight(&self) -> impl Iterator<Item = Nanos> {
        self.open.values().filter_map(|&(_, begun)| begun)
    }
}
