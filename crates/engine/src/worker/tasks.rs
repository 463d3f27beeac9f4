//! A worker's dealings with tasks: beginning attempts, and recording how they end.

use std::io;

use ledger::{Fault, FaultKind, Nanos, Outcome, Pattern, Record};

use super::{Pause, Worker};
use crate::flight::{Flight, Job, Landed};
use crate::pacer::{Action, Pacer, Sequel, Ticket};
use crate::recorder::Entry;
use crate::stage::{Shared, lock};

/// A closed loop would otherwise fail thousands of tasks a second against a server that is down.
const REST_AFTER_NO_CONNECTION: Nanos = Nanos::from_millis(100);

impl Worker {
    /// Sends whatever may go by now.
    pub(super) fn dispatch(&mut self, shared: &Shared) -> io::Result<()> {
        let (now, id) = (self.clock.now(), self.id);
        if shared.is_over() {
            return Ok(());
        }
        if now >= self.wake_at {
            self.consult(shared, now, |pacer, actions| pacer.advance(id, now, actions));
        }
        while let Some(entry) = self.paused.first_entry().filter(|entry| entry.key().0 <= now) {
            match entry.remove_entry() {
                ((ready, _), Pause::Retry(job)) => self.begin(job, ready, shared)?,
                ((at, _), Pause::Release(ticket, sequel, think)) => {
                    self.release(ticket, at, sequel, think, shared)
                }
                ((at, _), Pause::Think(ticket, sequel)) => {
                    self.tell(shared, |pacer, actions| pacer.resume(ticket, at, sequel, actions));
                }
            }
        }
        // A long backlog goes out in parts, so that first tokens are read in between.
        for _ in 0..self.cleared.len().min(16) {
            let Some(&(ticket, ready)) = self.cleared.front().filter(|_| !shared.is_over()) else { break };
            let Some(prepared) = shared.feeder.take(ticket) else {
                shared.wake_feeder();
                break;
            };
            self.cleared.pop_front();
            self.begin(Job { ticket, prepared, attempt: 1 }, ready, shared)?;
        }
        Ok(())
    }

    /// Records are sent under the lock, so that a task's `due` precedes its `begin` on any worker.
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
                Action::Go(ticket, ready) => self.cleared.push_back((ticket, ready)),
            }
        }
        self.wake_at = pacer.wake_at(self.id, now);
        if pacer.is_over(now) {
            shared.end();
        }
        self.actions = actions;
    }

    fn release(&mut self, ticket: Ticket, at: Nanos, sequel: Sequel, think: Nanos, shared: &Shared) {
        self.tell(shared, |pacer, actions| pacer.finish(ticket, at, sequel, actions));
        if sequel != Sequel::None {
            self.paused.insert((at + think, ticket.index), Pause::Think(ticket, sequel));
        }
    }

    fn tell(&mut self, shared: &Shared, news: impl FnOnce(&mut Pacer, &mut Vec<Action>)) {
        if !shared.is_over() {
            // A wake-up that is already overdue must still happen.
            let (wake_at, now) = (self.wake_at, self.clock.now());
            self.consult(shared, now, news);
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
        self.board(Flight::new(job, begun_ns, shared.stage.timeout), spare, shared)
    }

    /// Records an attempt's end, then retries its task or frees its slot. `at` is when the client knew.
    pub(super) fn conclude(&mut self, landed: Landed, at: Nanos, shared: &Shared) {
        let Landed { mut job, ending, text, retry_after, .. } = landed;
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
        let sequel = match job.prepared.conversation.take_if(|_| delay.is_none()) {
            Some(conversation) => {
                shared.feeder.carry_on(conversation, text.clone().filter(|_| is_completed));
                shared.wake_feeder();
                Sequel::NextTurn
            }
            None if is_closed_loop && think > Nanos::ZERO => Sequel::NewTask,
            None => Sequel::None,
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
            self.paused
                .insert((at + REST_AFTER_NO_CONNECTION, ticket.index), Pause::Release(ticket, sequel, think));
        } else {
            self.release(ticket, at, sequel, think, shared);
        }
    }

    /// The stage is over: whatever has not ended is cancelled, with the tokens that it has so far.
    pub(super) fn cancel_all(&mut self, shared: &Shared) {
        let in_use = self.pool.connections.iter().filter(|(_, connection)| connection.flight.is_some());
        for key in in_use.map(|(key, _)| key).collect::<Vec<_>>() {
            // An error here is the client's own, and has already halted the run or soon would have.
            let _ = self.abandon(key, Fault::new(FaultKind::Stopped, "the run stopped"), Nanos::MAX, shared);
        }
        let retries = std::mem::take(&mut self.paused).into_values().filter_map(|pause| match pause {
            Pause::Retry(job) => Some(job.ticket),
            Pause::Release(..) | Pause::Think(..) => None,
        });
        let at_ns = self.clock.now();
        for ticket in std::mem::take(&mut self.cleared).into_iter().map(|(ticket, _)| ticket).chain(retries) {
            self.record(Record::Cancel { task: shared.stage.task_id(ticket), at_ns });
        }
    }
}
