//! The capacity that the fitted model gives each setting, for requests like those that were measured.

use std::convert::Infallible;
use std::sync::atomic::AtomicBool;

use ledger::{Arrival, Axis, Nanos};
use rayon::prelude::*;
use workload::Schedule;

use super::Setting;
use crate::{
    FitReport, FitRequest, Fleet, Profile, Recording, Request, Sample, Settings, Slos, highest_load,
};

/// The requests of one simulated trial. Every setting gets the same, so chance moves them all alike.
const OPEN_REQUESTS: usize = 6000;
const CLOSED_REQUESTS: usize = 1000;
/// The server has kept up if it ends within this share of the time that the requests came in.
const KEEPS_UP: f64 = 1.03;
const MOST_USERS: f64 = 4096.0;

pub(super) struct Predictor<'a> {
    profile: Profile,
    requests: Vec<Request>,
    axis: Axis,
    slos: &'a Slos,
    require: f64,
}

impl<'a> Predictor<'a> {
    /// `None` if the runs have too few requests to fit.
    pub fn fit(
        recordings: &[Recording],
        axis: Axis,
        slos: &'a Slos,
        require: f64,
        cancel: &AtomicBool,
    ) -> Option<Self> {
        let request = FitRequest {
            stated: Settings::default(),
            is_jetstream: false,
            router: None,
            slos: slos.clone(),
            progress: &|_| {},
            cancel,
        };
        let profile = FitReport::new(recordings, &request).ok()?.fitted.replica;
        let requests = recordings.iter().flat_map(Recording::requests).copied().collect();
        Some(Self { profile, requests, axis, slos, require })
    }

    /// Each setting's load and score at its capacity. They are 0 if it holds no load.
    pub fn capacities(&self, settings: &[Setting]) -> Vec<[f64; 2]> {
        let mut distinct = Vec::new();
        let place = |setting: &Setting| {
            distinct.iter().position(|known| *known == setting.known).unwrap_or_else(|| {
                distinct.push(setting.known);
                distinct.len() - 1
            })
        };
        let places: Vec<_> = settings.iter().map(place).collect();
        let found: Vec<_> =
            distinct.par_iter().map(|known| self.capacity(known.over(self.profile))).collect();
        places.into_iter().map(|at| found[at]).collect()
    }

    fn capacity(&self, profile: Profile) -> [f64; 2] {
        let fleet = Fleet::alone(profile);
        let Ok(found) = highest_load(self.axis, 4.0, |load| Ok::<_, Infallible>(self.trial(&fleet, load)));
        found.map_or([0.0; 2], |(load, score, _)| [load, score])
    }

    /// The score at one load, if that meets the requirement.
    fn trial(&self, fleet: &Fleet, load: f64) -> Option<f64> {
        let (times, users): (Vec<_>, _) = match self.axis {
            Axis::Rate => {
                (Schedule::steady(load, Arrival::Poisson, 0).arrivals().take(OPEN_REQUESTS).collect(), None)
            }
            _ if load > MOST_USERS => return None,
            _ => (vec![Nanos::ZERO; CLOSED_REQUESTS.max(10 * load as usize)], Some(load as u32)),
        };
        let request = |(session, due): (u32, Nanos)| {
            let like =
                self.requests[(workload::mix(0, session.into()) % self.requests.len() as u64) as usize];
            Request { due, session, turn: 0, class: 0, ..like }
        };
        let played = fleet.play(&Sample::of((0..).zip(times).map(request).collect(), users));
        // A closed loop's users all start at once, which the warm-up of a real run leaves out.
        let counted = || played.measured().skip(users.unwrap_or(0) as usize);
        let good = || counted().filter(|(request, served)| self.slos.is_good(request, served));
        if (good().count() as f64) < self.require * counted().count() as f64 {
            return None;
        }
        let end = played.served.iter().filter_map(|served| served.end()).max()?.secs();
        if users.is_some() {
            return Some(
                played.requests.iter().map(|request| f64::from(request.output.0)).sum::<f64>() / end,
            );
        }
        let (first, last) = (played.served[0].end()? - played.requests[0].due, played.requests.last()?.due);
        (end <= KEEPS_UP * last.secs() + 4.0 * first.secs()).then_some(load)
    }
}
