//! How a worker begins attempts, and records how they end.

use std::io;
use std::sync::Arc;

use ledger::{FaultKind, Nanos, Outcome, Pattern, Record, TaskKind};
use workload::{Next, Session};

use super::{Pause, Worker};
use crate::failure::RawFailure;
use crate::flight::{Finished, Flight, Job, stopped};
use crate::lock::lock;
use crate::pacer::{Action, FollowUp, Pacer, Ticket};
use crate::recorder::Entry;
use crate::results::Results;
use crate::shared::Shared;

/// A closed loop would otherwise fail thousands of requests a second against a server that is down.
const REST_AFTER_NO_CONNECTION: Nanos = Nanos::from_millis(100);

impl Worker {
    /// Sends every request whose time has come.
    pub(super) fn dispatch(&mut self, shared: &Shared) -> io::Result<()> {
        let now = self.clock.now();
        let id = self.id;
        if shared.is_over() {
            return Ok(());
        }
        if now >= self.wake_at {
            self.consult(shared, now, |pacer, actions| pacer.advance(id, now, actions));
        }
        while let Some(entry) = self.paused.first_entry().filter(|entry| entry.key().0 <= now) {
            match entry.remove_entry() {
                ((ready, ..), Pause::Retry(job)) => self.begin(*job, ready, shared)?,
                ((at, ..), Pause::Release(ticket, session, rest)) => {
                    self.release(ticket, at, session, rest, shared)
                }
                ((at, index, turn), Pause::Think) => {
                    self.tell(shared, |pacer, actions| pacer.resume(index, turn, at, actions))
                }
                ((at, ..), Pause::Rest) => self.tell(shared, |pacer, actions| pacer.replace(at, actions)),
            }
        }
        // A long backlog goes out in parts, so that first tokens are read in between.
        for _ in 0..self.admitted.len().min(16) {
            let Some(&(ticket, ready)) = self.admitted.front() else { break };
            if shared.is_over() || !self.pool.has_spares() && !self.dial_limit.allows(self.clock.now()) {
                break;
            }
            let Some(prepared) = shared.feeder.take(ticket) else {
                shared.wake_feeder();
                break;
            };
            self.admitted.pop_front();
            let session = prepared.session.clone();
            if let Some(checked) = &prepared.checked {
                let _ = self.entries.send(Entry::Sending(ticket, checked.clone()));
            }
            self.begin(Job { ticket, prepared, attempt: 1 }, ready, shared)?;
            if let Some(session) = session {
                shared.wake_feeder();
                if ticket.turn == 0 {
                    self.think(ticket.index, session.beside_first(ticket.due));
                }
            }
        }
        Ok(())
    }

    /// Calls the pacer and carries out its actions. Records are sent under the pacer's lock, so that a
    /// request's `due` precedes its `begin` on any worker.
    fn consult(&mut self, shared: &Shared, now: Nanos, ask: impl FnOnce(&mut Pacer, &mut Vec<Action>)) {
        let mut actions = std::mem::take(&mut self.actions);
        let mut pacer = lock(&shared.pacer);
        ask(&mut pacer, &mut actions);
        for action in actions.drain(..) {
            match action {
                Action::Start(at_ns) => self.record(Record::Start { at_ns }),
                Action::Due(ticket) => drop(self.entries.send(Entry::Due(ticket))),
                Action::Miss(ticket) => {
                    self.record(Record::Cancel { task: shared.stage.task_id(ticket), at_ns: ticket.due })
                }
                Action::Wait(index, until) => self.think(index, [(0, until)]),
                Action::Go(ticket, ready) => self.admitted.push_back((ticket, ready)),
            }
        }
        self.wake_at = pacer.wake_at(self.id, now);
        if pacer.is_over(now) {
            shared.end();
        }
        self.actions = actions;
    }

    /// Frees a request's slot, and starts the think time of whatever waited for it.
    fn release(
        &mut self,
        ticket: Ticket,
        at: Nanos,
        session: Option<Arc<Session>>,
        rest: Nanos,
        shared: &Shared,
    ) {
        let next = session.map_or(Next::SessionEnds, |session| session.end(ticket.turn, ticket.due, at));
        let follow_up = match next {
            Next::Turns(turns) => {
                self.think(ticket.index, turns);
                FollowUp::GoesOn
            }
            Next::SessionEnds
                if rest > Nanos::ZERO && matches!(shared.stage.pattern, Pattern::Closed { .. }) =>
            {
                self.pause(ticket, at + rest, Pause::Rest);
                FollowUp::Rest
            }
            Next::SessionEnds => FollowUp::None,
        };
        self.tell(shared, |pacer, actions| pacer.finish(ticket, at, follow_up, actions));
    }

    /// Makes each of these turns of a session due at its time.
    fn think(&mut self, index: u64, turns: impl IntoIterator<Item = (u32, Nanos)>) {
        self.paused.extend(turns.into_iter().map(|(turn, due)| ((due, index, turn), Pause::Think)));
    }

    fn pause(&mut self, ticket: Ticket, until: Nanos, pause: Pause) {
        self.paused.insert((until, ticket.index, ticket.turn), pause);
    }

    /// Gives the pacer news of a request, unless the stage is over.
    fn tell(&mut self, shared: &Shared, news: impl FnOnce(&mut Pacer, &mut Vec<Action>)) {
        if !shared.is_over() {
            // A wake-up that is already overdue must still happen.
            let wake_at = self.wake_at;
            self.consult(shared, self.clock.now(), news);
            self.wake_at = self.wake_at.min(wake_at);
        }
    }

    fn begin(&mut self, mut job: Job, ready_ns: Nanos, shared: &Shared) -> io::Result<()> {
        if job.attempt > 1 {
            job.prepared.request.set_attempt(job.attempt);
        }
        let begun_ns = self.clock.now();
        self.record(Record::Begin {
            task: shared.stage.task_id(job.ticket),
            attempt: job.attempt,
            request_id: job.prepared.request.id().to_owned(),
            ready_ns,
            begun_ns,
        });
        let spare = self.pool.take_spare(job.prepared.replica);
        self.launch(Flight::new(job, begun_ns, shared.stage.timeout), spare, shared)
    }

    /// Records an attempt's end, then retries its request or frees its slot. `at` is when the client knew.
    pub(super) fn conclude(&mut self, finished: Finished, at: Nanos, shared: &Shared) {
        let Finished { mut job, mut ending, text, pooled, capture, retry_after, .. } = finished;
        self.settings.finish_reasons.apply(&mut ending);
        let Job { ticket, attempt, .. } = job;
        let expected = job.prepared.expected.filter(|_| ending.outcome == Outcome::Completed);
        let mut results = expected.map(|expected| Results::new(expected, pooled, &self.settings.backlog));
        // The run waits for what a probe shows.
        if let Some(results) = &mut results
            && (shared.stage.factory.kind == TaskKind::Probe || self.settings.backlog.is_full())
        {
            results.parse(&mut ending, &self.settings.backlog);
        }
        if let Some(results) = results.as_mut().filter(|_| ending.error.is_none()) {
            let request = job.prepared.request.take_bytes();
            results.raw =
                Some(Box::new(RawFailure::new(shared.stage.task_id(ticket), &job, request, capture)));
        } else if ending.error.is_some()
            // gRPC's frames are not text, and the ledger already has its status and message.
            && !self.settings.addresses[job.prepared.replica].is_grpc
            && lock(&self.settings.failures).admits(&ending)
        {
            let failure =
                RawFailure::new(shared.stage.task_id(ticket), &job, job.prepared.request.to_vec(), capture);
            let _ = self.entries.send(Entry::Failure(Box::new(failure)));
        }
        let delay =
            self.settings.retry.delay(ticket.index, attempt, &ending, retry_after, shared.stage.timeout);
        let found_no_server = ending.error.as_ref().is_some_and(|fault| fault.kind == FaultKind::Connect);
        if delay.is_none() {
            shared.watch(ticket, job.prepared.class, &ending);
        }
        let is_completed = ending.outcome == Outcome::Completed;
        if delay.is_none()
            && let Some((asked, session)) = job.prepared.transcript.take().zip(job.prepared.session.clone())
        {
            shared.feeder.answered(
                session,
                ticket.turn,
                asked,
                if is_completed { text.clone() } else { None },
            );
            shared.wake_feeder();
        }
        let record = Record::End {
            task: shared.stage.task_id(ticket),
            attempt,
            retry: delay.is_some(),
            grading: is_completed && (job.prepared.is_graded || job.prepared.checked.is_some()),
            ending: Box::new(ending),
        };
        let checked = job.prepared.checked.clone();
        let _ = self.entries.send(match results {
            Some(results) => Entry::Results(record, ticket, results, checked),
            None => Entry::End(record, ticket, text, checked),
        });

        if let Some(delay) = delay {
            self.pause(ticket, at + delay, Pause::Retry(Job { attempt: attempt + 1, ..job }.into()));
        } else if found_no_server && matches!(shared.stage.pattern, Pattern::Closed { .. }) {
            let release = Pause::Release(ticket, job.prepared.session, job.prepared.rest);
            self.pause(ticket, at + REST_AFTER_NO_CONNECTION, release);
        } else {
            self.release(ticket, at, job.prepared.session, job.prepared.rest, shared);
        }
    }

    /// Cancels every request that has not ended, keeping the tokens that it has so far.
    pub(super) fn cancel_all(&mut self, shared: &Shared) {
        let in_use = self.pool.connections.iter().filter(|(_, connection)| connection.flight.is_some());
        for key in in_use.map(|(key, _)| key).collect::<Vec<_>>() {
            // An error here is the client's own, and has already halted the run or soon would have.
            let _ = self.abandon(key, stopped(), Nanos::MAX, shared);
        }
        let retries = std::mem::take(&mut self.paused).into_values().filter_map(|pause| match pause {
            Pause::Retry(job) => Some(job.ticket),
            Pause::Release(..) | Pause::Think | Pause::Rest => None,
        });
        let at_ns = self.clock.now();
        for ticket in std::mem::take(&mut self.admitted).into_iter().map(|(ticket, _)| ticket).chain(retries)
        {
            self.record(Record::Cancel { task: shared.stage.task_id(ticket), at_ns });
        }
    }
}
