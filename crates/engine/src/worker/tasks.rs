//! How a worker begins attempts, and records how they end.

use std::io;

use ledger::{FaultKind, Nanos, Outcome, Pattern, Record};

use super::{Pause, Worker};
use crate::flight::{Finished, Flight, Job, stopped};
use crate::lock::lock;
use crate::pacer::{Action, FollowUp, Pacer, Ticket};
use crate::recorder::Entry;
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
                ((ready, _), Pause::Retry(job)) => self.begin(job, ready, shared)?,
                ((at, _), Pause::Release(ticket, follow_up, think)) => {
                    self.release(ticket, at, follow_up, think, shared)
                }
                ((at, _), Pause::Think(ticket, follow_up)) => {
                    self.tell(shared, |pacer, actions| pacer.resume(ticket, at, follow_up, actions));
                }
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
            self.begin(Job { ticket, prepared, attempt: 1 }, ready, shared)?;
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
                Action::Go(ticket, ready) => self.admitted.push_back((ticket, ready)),
            }
        }
        self.wake_at = pacer.wake_at(self.id, now);
        if pacer.is_over(now) {
            shared.end();
        }
        self.actions = actions;
    }

    /// Frees a request's slot, and starts its user's think time.
    fn release(&mut self, ticket: Ticket, at: Nanos, follow_up: FollowUp, think: Nanos, shared: &Shared) {
        self.tell(shared, |pacer, actions| pacer.finish(ticket, at, follow_up, actions));
        if follow_up != FollowUp::None {
            self.paused.insert((at + think, ticket.index), Pause::Think(ticket, follow_up));
        }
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
        let Finished { mut job, mut ending, text, retry_after, .. } = finished;
        self.settings.finish_reasons.apply(&mut ending);
        let Job { ticket, attempt, .. } = job;
        let delay =
            self.settings.retry.delay(ticket.index, attempt, &ending, retry_after, shared.stage.timeout);
        let found_no_server = ending.error.as_ref().is_some_and(|fault| fault.kind == FaultKind::Connect);
        if delay.is_none() {
            shared.watch(ticket, &ending);
        }
        let is_completed = ending.outcome == Outcome::Completed;
        let think = job.prepared.think;
        let is_closed_loop = matches!(shared.stage.pattern, Pattern::Closed { .. });
        let conversation = if delay.is_none() { job.prepared.conversation.take() } else { None };
        let follow_up = match conversation {
            Some(conversation) => {
                shared.feeder.queue_next_turn(conversation, if is_completed { text.clone() } else { None });
                shared.wake_feeder();
                FollowUp::NextTurn
            }
            None if is_closed_loop && think > Nanos::ZERO => FollowUp::NewConversation,
            None => FollowUp::None,
        };
        let record = Record::End {
            task: shared.stage.task_id(ticket),
            attempt,
            retry: delay.is_some(),
            grading: is_completed && job.prepared.is_graded,
            ending: Box::new(ending),
        };
        let _ = self.entries.send(Entry::End(record, ticket, text));

        if let Some(delay) = delay {
            self.paused.insert((at + delay, ticket.index), Pause::Retry(Job { attempt: attempt + 1, ..job }));
        } else if found_no_server && is_closed_loop {
            let until = at + REST_AFTER_NO_CONNECTION;
            self.paused.insert((until, ticket.index), Pause::Release(ticket, follow_up, think));
        } else {
            self.release(ticket, at, follow_up, think, shared);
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
            Pause::Release(..) | Pause::Think(..) => None,
        });
        let at_ns = self.clock.now();
        for ticket in std::mem::take(&mut self.admitted).into_iter().map(|(ticket, _)| ticket).chain(retries)
        {
            self.record(Record::Cancel { task: shared.stage.task_id(ticket), at_ns });
        }
    }
}
