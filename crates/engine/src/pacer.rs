//! Decides when each request is due, when it gets a slot, and when the stage is over. It reads no clock.

use std::collections::VecDeque;

use ledger::{Nanos, Pattern, Phase, Warmup};
use workload::Arrivals;

/// Which requests of a stage are measured, and when the stage ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StagePlan {
    /// Only warm-up. The stage ends when its requests have.
    Warmup(Warmup),
    /// This many measured sessions. The stage ends when they have.
    Count(u64),
    /// Warm-up flows into a measured window, and the load goes on until the window's requests have ended, or
    /// for at most `cooldown`.
    Window { warmup: Warmup, length: Nanos, cooldown: Option<Nanos> },
}

impl StagePlan {
    pub(crate) fn max_conversations(self) -> u64 {
        match self {
            Self::Warmup(Warmup::Requests(tasks)) | Self::Count(tasks) => tasks,
            _ => u64::MAX,
        }
    }
}

/// A request that is due: which one it is, and its scheduled send time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ticket {
    /// The number of its session, which most often has only this request.
    pub index: u64,
    /// Its place in that session's plan, from 0.
    pub turn: u32,
    pub phase: Phase,
    pub due: Nanos,
}

/// What the pacer tells a worker to record or do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    /// Warm-up ended at this time.
    Start(Nanos),
    Due(Ticket),
    /// Send the request, which has had a slot since this time.
    Go(Ticket, Nanos),
    /// The request was due before its shard joined, and is never sent.
    Miss(Ticket),
    /// A session has begun part-way. Call [`Pacer::resume`] for its first request at this time.
    Wait(u64, Nanos),
}

/// What a simulated user does once a request has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FollowUp {
    /// The session is over. In a closed loop, the next one starts at once.
    None,
    /// The session is over. The next starts after a think time, when the worker calls [`Pacer::replace`].
    Rest,
    /// The session goes on. Each of its requests is due when the worker calls [`Pacer::resume`].
    GoesOn,
}

/// Where new sessions come from.
enum Source {
    /// The slots that each worker has yet to fill for the first time.
    Closed(Vec<u64>),
    /// The next arrivals, one for each worker in turn. Those past the end of a trace are at `Nanos::MAX`.
    Open(Arrivals, VecDeque<Nanos>),
}

/// The schedule and the concurrency limit of one stage, shared by all its workers.
pub(crate) struct Pacer {
    plan: StagePlan,
    begin: Nanos,
    /// When this shard took up the schedule. A closed loop fills its slots then.
    joined: Nanos,
    /// How many of the first arrivals were due too long before that to be sent.
    missed: u64,
    source: Source,
    /// How many sessions have begun.
    issued: u64,
    /// When warm-up ended, once it has.
    start: Option<Nanos>,
    free_slots: u64,
    /// Requests that are due and have no slot yet.
    pub waiting: VecDeque<Ticket>,
    /// Requests that the stage waits for: those that have not ended, except in cool-down.
    outstanding: u64,
    /// Sessions that have begun and not ended.
    under_way: u64,
    /// How long each of the first sessions waits before its first request.
    first_waits: Vec<Nanos>,
}

impl Pacer {
    /// `arrivals` is given for an open loop, and counts from `begin`.
    pub fn new(
        pattern: Pattern,
        arrivals: Option<Arrivals>,
        plan: StagePlan,
        workers: usize,
        begin: Nanos,
    ) -> Self {
        let source = match arrivals {
            None => {
                let slots = pattern.slots().unwrap_or(1).into();
                Source::Closed((0..workers).map(|worker| share(slots, worker, workers)).collect())
            }
            Some(offsets) => {
                let times = offsets.map(move |offset| begin + offset);
                let mut arrivals: Arrivals = Box::new(times.chain(std::iter::repeat(Nanos::MAX)));
                let upcoming = arrivals.by_ref().take(workers).collect();
                Source::Open(arrivals, upcoming)
            }
        };

        Self {
            plan,
            begin,
            joined: begin,
            missed: 0,
            source,
            issued: 0,
            start: None,
            free_slots: match pattern {
                Pattern::Open { max_in_flight: Some(cap), .. } => cap.into(),
                // A closed loop limits its sessions, each of which may have several requests in flight.
                _ => u64::MAX,
            },
            waiting: VecDeque::new(),
            outstanding: 0,
            under_way: 0,
            first_waits: Vec::new(),
        }
    }

    /// For a shard that takes up a schedule which has already begun.
    pub fn joining(self, joined: Nanos, missed: u64) -> Self {
        Self { joined, missed, ..self }
    }

    /// For a closed loop whose first sessions start part-way through, most of them while they think.
    pub fn midway(self, first_waits: Vec<Nanos>) -> Self {
        Self { first_waits, ..self }
    }

    /// When this worker should next call [`Self::advance`].
    pub fn wake_at(&self, worker: usize, now: Nanos) -> Nanos {
        let arrival = match &self.source {
            Source::Closed(unfilled) => (unfilled[worker] > 0).then_some((self.issued, self.joined)),
            Source::Open(_, upcoming) => {
                let workers = upcoming.len() as u64;
                let ahead = (worker as u64 + workers - self.issued % workers) % workers;
                Some((self.issued + ahead, upcoming[ahead as usize]))
            }
        };
        let arrival = arrival.filter(|&(index, due)| self.has_task(index, due)).map(|(_, due)| due);
        let edges = [self.timed_start(), self.window_end(), self.cooldown_end()];
        edges.into_iter().flatten().filter(|&edge| edge > now).chain(arrival).min().unwrap_or(Nanos::MAX)
    }

    /// Issues every request that is due by `now`, including those of a worker that is late.
    pub fn advance(&mut self, worker: usize, now: Nanos, actions: &mut Vec<Action>) {
        while let Some(due) =
            self.next_due(worker).filter(|&due| due <= now && self.has_task(self.issued, due))
        {
            match &mut self.source {
                Source::Closed(unfilled) => unfilled[worker] -= 1,
                Source::Open(arrivals, upcoming) => {
                    upcoming.pop_front();
                    upcoming.extend(arrivals.next());
                }
            }
            self.issue(due, actions);
        }
        self.start_if_time(now, actions);
    }

    /// A request has ended, and its slot came free at `at`.
    pub fn finish(&mut self, ticket: Ticket, at: Nanos, follow_up: FollowUp, actions: &mut Vec<Action>) {
        self.outstanding -= u64::from(ticket.phase != Phase::Cooldown);
        self.under_way -= u64::from(follow_up != FollowUp::GoesOn);
        if let Some(next) = self.waiting.pop_front() {
            return actions.push(Action::Go(next, at.max(next.due)));
        }
        self.free_slots += 1;
        if follow_up == FollowUp::None {
            self.replace(at, actions);
        }
    }

    /// All that a request of a session waited for has ended, and its think time has passed.
    pub fn resume(&mut self, index: u64, turn: u32, at: Nanos, actions: &mut Vec<Action>) {
        self.start_if_time(at, actions);
        self.admit(index, turn, at, actions);
    }

    /// In a closed loop, starts a session in the place of one that has ended.
    pub fn replace(&mut self, at: Nanos, actions: &mut Vec<Action>) {
        if matches!(self.source, Source::Closed(_)) && self.has_task(self.issued, at) && !self.is_over(at) {
            self.issue(at, actions);
        }
    }

    pub fn is_over(&self, now: Nanos) -> bool {
        let next_due = match &self.source {
            Source::Closed(unfilled) if unfilled.iter().any(|&slots| slots > 0) => self.joined,
            Source::Closed(_) => now,
            Source::Open(_, upcoming) => upcoming[0],
        };
        match self.plan {
            StagePlan::Window { .. } => self.window_end().is_some_and(|end| {
                let is_cut_short = self.cooldown_end().is_some_and(|limit| now >= limit);
                now >= end && next_due >= end && (self.outstanding == 0 || is_cut_short)
            }),
            _ => self.outstanding + self.under_way == 0 && !self.has_task(self.issued, next_due),
        }
    }

    fn next_due(&self, worker: usize) -> Option<Nanos> {
        match &self.source {
            Source::Closed(unfilled) => (unfilled[worker] > 0).then_some(self.joined),
            Source::Open(_, upcoming) => upcoming.front().copied(),
        }
    }

    fn has_task(&self, index: u64, due: Nanos) -> bool {
        match self.plan {
            StagePlan::Warmup(Warmup::Duration(length)) => due < self.begin + length,
            plan => due < Nanos::MAX && index < plan.max_conversations(),
        }
    }

    fn issue(&mut self, mut due: Nanos, actions: &mut Vec<Action>) {
        self.start_if_time(due, actions);
        if let Some(warmup_tasks) = self.counted_warmup().filter(|&tasks| self.issued >= tasks) {
            if self.issued == warmup_tasks {
                self.start = Some(due);
                actions.push(Action::Start(due));
            }
            // Streams that end together are not read in the order of their ends.
            due = due.max(self.start.unwrap_or(due));
        }
        let index = self.issued;
        self.issued += 1;
        self.under_way += u64::from(index >= self.missed);
        match self.first_waits.get(index as usize) {
            Some(&wait) if wait > Nanos::ZERO => actions.push(Action::Wait(index, due + wait)),
            _ => self.admit(index, 0, due, actions),
        }
    }

    fn admit(&mut self, index: u64, turn: u32, due: Nanos, actions: &mut Vec<Action>) {
        let phase = match self.start {
            Some(_) if self.window_end().is_some_and(|end| due >= end) => Phase::Cooldown,
            Some(start) if due >= start => Phase::Measured,
            _ => Phase::Warmup,
        };
        let ticket = Ticket { index, turn, phase, due };
        actions.push(Action::Due(ticket));
        if index < self.missed {
            return actions.push(Action::Miss(ticket));
        }
        self.outstanding += u64::from(phase != Phase::Cooldown);
        if self.free_slots > 0 {
            self.free_slots -= 1;
            actions.push(Action::Go(ticket, due));
        } else {
            self.waiting.push_back(ticket);
        }
    }

    fn start_if_time(&mut self, now: Nanos, actions: &mut Vec<Action>) {
        if self.start.is_none()
            && let Some(start) = self.timed_start()
            && now >= start
        {
            self.start = Some(start);
            actions.push(Action::Start(start));
        }
    }

    fn counted_warmup(&self) -> Option<u64> {
        match self.plan {
            StagePlan::Count(_) => Some(0),
            StagePlan::Window { warmup: Warmup::Requests(tasks), .. } => Some(tasks),
            _ => None,
        }
    }

    fn timed_start(&self) -> Option<Nanos> {
        match self.plan {
            StagePlan::Window { warmup: Warmup::Duration(length), .. } => Some(self.begin + length),
            _ => None,
        }
    }

    fn window_end(&self) -> Option<Nanos> {
        let StagePlan::Window { length, .. } = self.plan else { return None };
        Some(self.start? + length)
    }

    fn cooldown_end(&self) -> Option<Nanos> {
        let StagePlan::Window { cooldown, .. } = self.plan else { return None };
        Some(self.window_end()? + cooldown?)
    }
}

/// One worker's part of a total.
pub(crate) fn share(total: u64, worker: usize, workers: usize) -> u64 {
    (total + (workers - 1 - worker) as u64) / workers as u64
}

#[cfg(test)]
mod tests;
