//! Playing a sample of traffic through a fleet, what the ledger records of that, and the fleet that a demand needs.

use std::sync::atomic::AtomicBool;

use audit::Demand;
use ledger::{
    Count, CountSource, Ending, Fault, FaultKind, Nanos, Outcome, OutputTokens, RequiredFleet, Simulation,
};
use rayon::prelude::*;

use crate::Refusal::{LargerThanCache, QueueFull};
use crate::cluster::History;
use crate::percentiles::{Goal, PercentileTotals};
use crate::traffic::{Loss, Responses, Served};
use crate::{Error, Fitted, Fleet, LARGEST_FLEET, Request, Result, Sample, Slos, check_cancelled};

/// With more output tokens than this, only each request's first and last token are timed, to bound the memory.
const MAX_TOKEN_TIMES: u64 = 10_000_000;

/// A load in which each of `concurrency` users sends a request as soon as their last one ends.
pub struct ClosedLoop {
    pub concurrency: u32,
    /// How many requests to send, where a count and not a time ends the load.
    pub requests: Option<usize>,
    /// The measurement window. An end of `Nanos::MAX` stands for the last token.
    pub window: [Nanos; 2],
    /// No request is sent from this time on.
    pub until: Nanos,
    pub seed: u64,
}

/// A finished simulation.
pub struct Simulated {
    /// The requests. One that a closed loop never got to is scheduled at `Nanos::MAX`.
    pub sample: Sample,
    history: History,
    /// The response to each request.
    served: Vec<Served>,
    /// Empty if there were too many tokens to time.
    token_times: Vec<Vec<Nanos>>,
}

impl Fleet {
    /// Plays requests that arrive at their scheduled times, however the fleet keeps up.
    pub fn simulate_open(&self, sample: Sample) -> Simulated {
        let (Responses { served, mut token_times, .. }, history) = self.play::<false>(&sample);
        if can_time_every_token(&sample.requests) {
            token_times = self.play::<true>(&sample).0.token_times;
        }
        Simulated { sample, history, served, token_times }
    }

    /// Plays a closed loop on a fixed fleet. `make` gives the workload's first so many requests, all scheduled at zero.
    pub fn simulate_closed<E>(
        &self,
        load: ClosedLoop,
        make: &dyn Fn(usize) -> Result<Vec<Request>, E>,
    ) -> Result<Simulated, E> {
        let ClosedLoop { concurrency, window: [start, mut end], until, seed, .. } = load;
        // How many requests fit in the time is known only afterwards, so the supply doubles until some is left over.
        let mut count = load.requests.unwrap_or(64 * concurrency as usize);
        loop {
            let mut requests = make(count)?;
            let (Responses { served, mut token_times, .. }, peaks) =
                self.play_closed::<false>(&mut requests, concurrency, until);
            let is_left_over =
                requests.iter().rev().take(concurrency as usize).all(|it| it.due == Nanos::MAX);
            if until < Nanos::MAX && !is_left_over {
                count *= 2;
                continue;
            }
            if can_time_every_token(&requests) {
                token_times = self.play_closed::<true>(&mut make(count)?, concurrency, until).0.token_times;
            }
            if end == Nanos::MAX {
                end = served.iter().filter_map(|it| it.last_token).max().unwrap_or(start) + Nanos(1);
            }
            let sample = Sample { requests, window: [start, end], seed };
            let replica_seconds = f64::from(self.replicas) * sample.seconds();
            let history = History { replica_seconds, peaks, syncs: Vec::new() };
            return Ok(Simulated { sample, history, served, token_times });
        }
    }

    /// The smallest fixed fleet on which `require` of the requests are good, when traffic like `played` comes at
    /// the rate of `demand`. `None` if its window holds no request.
    ///
    /// `scale` is given the rate that was played and a factor, and makes that traffic at so many times the rate.
    pub fn needed<E: From<Error>>(
        &self,
        played: &Sample,
        demand: Demand,
        slos: &Slos,
        require: f64,
        cancel: &AtomicBool,
        scale: &dyn Fn(f64, f64) -> Result<Sample, E>,
    ) -> Result<Option<RequiredFleet>, E> {
        let count = played.in_window().count() as f64;
        if count == 0.0 {
            return Ok(None);
        }
        let tasks_per_s = match demand {
            Demand::GoodTasksPerS(rate) => rate,
            Demand::GoodTokensPerS(rate) => {
                rate * count / played.in_window().map(|it| f64::from(it.output.0)).sum::<f64>()
            }
        };
        let scaled = scale(count / played.seconds(), tasks_per_s * played.seconds() / count)?;
        slos.check_idle(&self.profile, &played.requests, require)?;
        let largest = Self { replicas: LARGEST_FLEET, autoscaler: None, ..*self };
        let replicas = largest.fewest_replicas(&[scaled], slos, Goal::of(require), cancel)?;
        Ok(Some(RequiredFleet { tasks_per_s, require, replicas }))
    }

    /// The fewest fixed replicas, up to as many as it has, on which all the samples together reach the goal.
    pub(crate) fn fewest_replicas(
        &self,
        samples: &[Sample],
        slos: &Slos,
        goal: Goal,
        cancel: &AtomicBool,
    ) -> Result<Option<u32>> {
        let total: usize = samples.iter().map(|sample| sample.in_window().count()).sum();
        let is_enough = |replicas: u32| {
            check_cancelled(cancel)?;
            let fleet = Self { replicas, autoscaler: None, ..*self };
            let judge = |sample: &Sample| {
                let served = fleet.play::<false>(sample).0.served;
                (slos.count_good(sample, &served), slos.percentiles(sample, &served))
            };
            let (good, percentiles): (Vec<_>, Vec<_>) = samples.par_iter().map(judge).unzip();
            let strain = percentiles.into_iter().reduce(PercentileTotals::plus).and_then(|all| all.strain());
            Ok(good.iter().sum::<usize>() as f64 >= goal.attainment * total as f64 - 1e-9
                && goal.allows(strain))
        };
        let mut high = 1;
        while !is_enough(high)? {
            if high >= self.replicas {
                return Ok(None);
            }
            high = high.saturating_mul(2).min(self.replicas);
        }
        let mut low = high.next_power_of_two() / 2;
        while high - low > 1 {
            let middle = low.midpoint(high);
            if is_enough(middle)? { high = middle } else { low = middle }
        }
        Ok(Some(high))
    }
}

fn can_time_every_token(requests: &[Request]) -> bool {
    requests.iter().map(|request| u64::from(request.output.0)).sum::<u64>() <= MAX_TOKEN_TIMES
}

impl Simulated {
    /// Whether every token was timed, and not only each request's first and last.
    pub fn has_token_times(&self) -> bool {
        !self.token_times.is_empty()
    }

    /// What the manifest says of the fleet: its cost, its size over time, and where the profile was extrapolated.
    pub fn summary(&self, fleet: &Fleet, fitted: &Fitted) -> Simulation {
        let History { replica_seconds, peaks, ref syncs } = self.history;
        let seconds = self.sample.seconds();
        let at_start = syncs.iter().rfind(|it| it.at_s <= 0.0).map_or(fleet.replicas, |it| it.replicas);
        let inside = syncs.iter().filter(|it| it.at_s > 0.0 && it.at_s < seconds);
        let mut replicas = vec![(0.0, at_start)];
        replicas.extend(inside.map(|it| (it.at_s, it.replicas)));
        replicas.dedup_by_key(|&mut (_, count)| count);
        Simulation {
            replica_hours: replica_seconds / 3600.0,
            mean_replicas: replica_seconds / seconds,
            replicas,
            peak_memory: fleet.profile.memory_at(peaks.tokens),
            needed: None,
            beyond: fitted.extrapolations(&self.sample.in_window().copied().collect::<Vec<_>>(), peaks),
        }
    }

    /// How a client that gives up after `timeout` would record the end of a request. Its token times are moved out.
    pub fn take_ending(&mut self, index: usize, timeout: Nanos) -> Ending {
        let Request { due, input, output, .. } = self.sample.requests[index];
        let served = self.served[index];
        let mut times = self.token_times.get_mut(index).map(std::mem::take);
        let fault = |kind, message| Some(Fault::new(kind, message));
        let (mut ended, mut tokens, status, mut error) = match served.lost {
            None => (served.last_token.unwrap_or(due), output.0, 200, None),
            Some(Loss::Refused(QueueFull)) => (due, 0, 429, fault(FaultKind::Http, "the queue is full")),
            Some(Loss::Refused(LargerThanCache)) => {
                (due, 0, 400, fault(FaultKind::Http, "it is larger than the KV cache"))
            }
            Some(Loss::Killed { at, left }) => {
                (at, output.0 - left, 200, fault(FaultKind::Truncated, "its pod was stopped"))
            }
        };
        let mut outcome = if error.is_some() { Outcome::Failed } else { Outcome::Completed };
        let deadline = due + timeout;
        let first = served.first_token.filter(|&first| first <= deadline);
        if ended > deadline {
            tokens = if let Some(times) = &mut times {
                times.retain(|&time| time <= deadline);
                times.len() as u32
            } else if let Some(first) = first {
                // Without their times, the tokens are taken to be evenly spaced.
                (1.0 + f64::from(tokens - 1) * (deadline - first).secs() / (ended - first).secs()) as u32
            } else {
                0
            };
            ended = deadline;
            outcome = Outcome::TimedOut;
            error = fault(FaultKind::Timeout, "no end within the timeout");
        }
        Ending {
            outcome,
            finish_reason: error.is_none().then(|| "length".into()),
            error,
            http_status: Some(status),
            sent_ns: Some(due),
            first_token_ns: first,
            first_answer_ns: first,
            last_token_ns: times.as_ref().map_or(first.map(|_| ended), |times| times.last().copied()),
            ended_ns: Some(ended),
            input: first.map(|_| Count { tokens: input, source: CountSource::Usage }),
            output: Some(Count { tokens: OutputTokens(tokens), source: CountSource::Usage }),
            token_times_ns: times,
            ..Ending::default()
        }
    }
}
