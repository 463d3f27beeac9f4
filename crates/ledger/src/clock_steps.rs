//! How coarse a log's times are.

use std::collections::BTreeSet;

use crate::Nanos;

const SECOND: Nanos = Nanos::from_secs(1);
/// The steps that clocks and number formats have, in milliseconds. A log to the millisecond is taken as exact.
const STEPS: [i64; 7] = [1_000_000, 100_000, 60_000, 10_000, 1000, 100, 10];
/// The steps of a client that looks at its clock only now and then. Latencies must vary to show one of these.
const POLLING_STEPS: [i64; 5] = [5000, 2000, 500, 250, 200];
/// Fewer round times than this may be a worked example, unless they are times of day.
const FEWEST_TIMES: usize = 40;
/// One column alone must have this many round values, since a single one may be a constant.
const FEWEST_VALUES: usize = 5;
/// One time in so many may be finer than the rest.
const STRAY_SHARE: usize = 20;

/// How far a log's times of first tokens, and of ends, may be from the truth. Zero is exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClockSteps {
    pub first_token: Nanos,
    pub end: Nanos,
}

/// When a request was sent, and when something then happened to it.
type Event = (Nanos, Nanos);

impl ClockSteps {
    /// Finds the steps from the times themselves. `is_wall_clock` if they were written with their dates.
    pub fn detect(
        first_tokens: impl Iterator<Item = Event> + Clone,
        ends: impl Iterator<Item = Event> + Clone,
        is_wall_clock: bool,
    ) -> Self {
        let all = first_tokens.clone().chain(ends.clone());
        let has_enough = all.clone().nth(FEWEST_TIMES - 1).is_some();
        let of_instants = step_of(all.clone().map(|(_, at)| at));
        let shared = if has_enough {
            let latencies = all.map(|(sent, at)| at - sent);
            of_instants.max(step_of(latencies.clone()).min(SECOND)).max(polling_step(latencies))
        } else if is_wall_clock && of_instants >= SECOND {
            SECOND
        } else {
            Nanos::ZERO
        };
        // TTFTs of whole seconds take few values, and ends that are measured finely show that they are no example's.
        let fine_ends = ends.clone().map(|(sent, at)| at - sent).filter(|&time| !is_whole(time));
        let fewest = if distinct(fine_ends) >= FEWEST_TIMES / 2 { 2 } else { FEWEST_VALUES };
        Self {
            first_token: shared.max(own_step(first_tokens, fewest)),
            end: shared.max(own_step(ends, FEWEST_VALUES)),
        }
    }

    pub fn largest(self) -> Nanos {
        self.first_token.max(self.end)
    }
}

/// The largest step of which the times are multiples. A few finer rows, as from another client, do not hide a step
/// of a second or more.
fn step_of(times: impl Iterator<Item = Nanos> + Clone) -> Nanos {
    let times = times.filter(|&time| time != Nanos::ZERO);
    let strays = times.clone().count() / STRAY_SHARE;
    let divides = |step: &Nanos| {
        let allowed = if *step >= SECOND { strays } else { 0 };
        times.clone().filter(|time| time.0 % step.0 != 0).nth(allowed).is_none()
    };
    let step = STEPS.map(Nanos::from_millis).into_iter().find(divides);
    step.filter(|_| times.clone().next().is_some()).unwrap_or_default()
}

fn polling_step(latencies: impl Iterator<Item = Nanos> + Clone) -> Nanos {
    let divides = |step: &Nanos| latencies.clone().all(|time| time.0 % step.0 == 0);
    let step = POLLING_STEPS.map(Nanos::from_millis).into_iter().find(divides);
    step.filter(|_| distinct(latencies.clone()) >= FEWEST_VALUES).unwrap_or_default()
}

/// A second, if one column has only whole seconds although the send times beside it are finer, or although it varies.
fn own_step(events: impl Iterator<Item = Event> + Clone, fewest_values: usize) -> Nanos {
    let is_coarse = |time: fn(Event) -> Nanos| {
        events.clone().all(|event| is_whole(time(event)))
            && events.clone().nth(FEWEST_TIMES / 2 - 1).is_some()
            && distinct(events.clone().map(time)) >= fewest_values
    };
    let has_fine_sends = || events.clone().any(|(sent, _)| !is_whole(sent));
    let is_coarse = is_coarse(|(_, at)| at) && has_fine_sends() || is_coarse(|(sent, at)| at - sent);
    if is_coarse { SECOND } else { Nanos::ZERO }
}

fn is_whole(time: Nanos) -> bool {
    time.0 % SECOND.0 == 0
}

/// How many values the first ten thousand times take.
fn distinct(times: impl Iterator<Item = Nanos>) -> usize {
    times.take(10_000).collect::<BTreeSet<_>>().len()
}
