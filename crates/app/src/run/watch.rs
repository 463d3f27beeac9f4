//! Follows a run's records, stops it when more of it would show nothing, and records why it ended.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use audit::{MishapWatch, OverloadDetector};
use engine::{Ended, Halt, HttpClient, HttpError};
use ledger::{Api, Manifest, Nanos, Record, StopReason, Unreachable};

use crate::server::Discovered;
use crate::spec::Access;

/// A busy server still answers a request that needs no model within this time.
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);
/// A flaky gateway fails a check now and then, so a server is absent only if it fails this many, with a pause between.
const CHECKS: usize = 3;
const CHECK_PAUSE: Duration = Duration::from_millis(500);

/// What a run's caller knows and wants, beyond its spec.
#[derive(Clone, Copy, Default)]
pub struct Stopping {
    /// A hopeless overload or a lasting outage ends the run. Otherwise it goes on, and may see the server come back.
    pub is_early: bool,
    /// An earlier run has been answered by this server, with this key.
    pub was_up: bool,
}

/// Shared by the recorder, which shows it each record, and the thread that asks it whether to stop.
#[derive(Clone)]
pub struct Watch(Arc<Mutex<Detectors>>);

struct Detectors {
    mishaps: MishapWatch,
    /// Only if the run may end early.
    overload: Option<OverloadDetector>,
}

impl Watch {
    pub fn new(manifest: &Manifest, stopping: Stopping) -> Self {
        let overload = stopping.is_early.then(|| OverloadDetector::new(manifest));
        Self(Arc::new(Mutex::new(Detectors { mishaps: MishapWatch::new(stopping.was_up), overload })))
    }

    pub fn see(&self, record: &Record) {
        let Detectors { mishaps, overload } = &mut *self.lock();
        mishaps.see(record);
        overload.iter_mut().for_each(|overload| overload.see(record));
    }

    pub fn halt(&self, now: Nanos) -> Option<Halt> {
        let Detectors { mishaps, overload } = &mut *self.lock();
        if mishaps.has_lost_key() {
            return Some(Halt::Unauthorized);
        }
        let overload = overload.as_mut()?;
        if mishaps.has_lost_server() {
            Some(Halt::ServerGone)
        } else {
            overload.overload(now).map(Halt::Overloaded)
        }
    }

    /// Closes the ledger with the true reason for the run's end, and returns that.
    pub fn close(&self, ended: Ended, found: &Discovered) -> ledger::Result<StopReason> {
        let (Ended { mut ledger, at_ns, reason }, mishaps) = (ended, &mut self.lock().mishaps);
        let doubted = if reason == StopReason::Interrupted { Vec::new() } else { mishaps.in_doubt() };
        for replica in doubted {
            let silent = match check(&found.replicas[replica as usize], found.api) {
                Presence::There => continue,
                Presence::Absent => false,
                Presence::Silent => true,
            };
            let check = Unreachable { at_ns, replica, silent };
            mishaps.see_check(check);
            // If this cannot be written, closing says so.
            let _ = ledger.append(&Record::Unreachable(check));
        }
        let reason = mishaps.reason(reason);
        ledger.close(at_ns, reason).map(|()| reason)
    }

    fn lock(&self) -> MutexGuard<'_, Detectors> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

enum Presence {
    There,
    Absent,
    Silent,
}

fn check(access: &Access, api: Api) -> Presence {
    for _ in 1..CHECKS {
        match check_once(access, api) {
            Presence::Absent => std::thread::sleep(CHECK_PAUSE),
            presence => return presence,
        }
    }
    check_once(access, api)
}

/// Sends one GET to the route of the load. Any answer of the server's own, even a refusal, shows that it is there.
fn check_once(Access { endpoint, headers, .. }: &Access, api: Api) -> Presence {
    let response = match HttpClient::connect(endpoint, headers) {
        Ok(_) if endpoint.is_grpc => return Presence::There,
        Ok(client) => client.get_within(&endpoint.generation_path(api), CHECK_TIMEOUT),
        Err(cause) if cause.contains("timed out") => return Presence::Silent,
        Err(_) => return Presence::Absent,
    };
    match response {
        Ok(it) if audit::is_gateway_error(it.status().as_u16(), &String::from_utf8_lossy(it.body())) => {
            Presence::Absent
        }
        Err(HttpError::TimedOut { .. }) => Presence::Silent,
        _ => Presence::There,
    }
}
