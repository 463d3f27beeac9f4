//! One stretch of load, and the little that its workers share. They meet once a task, never once a token.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::Thread;

use ledger::{Ending, Nanos, Pattern, Shard, Warmup};
use workload::{Arrivals, Schedule};

use crate::feeder::Feeder;
use crate::pacer::{Pacer, Ticket};
use crate::refusal::Opening;
use crate::{Course, Halt, Script};

pub struct Stage {
    pub script: Arc<Script>,
    /// This and the course's counts are its shard's own. An open loop's rate is the highest that it will reach.
    pub pattern: Pattern,
    /// Of an open loop.
    pub schedule: Option<Schedule>,
    pub course: Course,
    pub timeout: Nanos,
    /// The zero of its schedule on the run's clock, if that is not as soon as may be.
    pub start_at: Option<Nanos>,
    /// Other machines keep the same schedule, so the ledger says where it lies.
    pub is_shared: bool,
}

impl Stage {
    /// Those of its shard.
    pub(crate) fn arrivals(&self) -> Option<Arrivals> {
        let Shard { index, count } = self.script.deal.shard();
        Some(Box::new(self.schedule.as_ref()?.arrivals().skip(index as usize).step_by(count as usize)))
    }

    pub(crate) fn due_before(&self, offset: Nanos) -> u64 {
        self.own_arrivals().take_while(|&due| due < offset).count() as u64
    }

    /// Tasks still fall due so long after its zero, as far as that is known beforehand.
    pub(crate) fn lasts(&self, offset: Nanos) -> bool {
        match self.course {
            _ if offset <= Nanos::ZERO => true,
            Course::Window { warmup: Warmup::Duration(warmup), length, .. } => warmup + length >= offset,
            Course::Count(_) => self.own_arrivals().any(|due| due >= offset),
            _ => false,
        }
    }

    fn own_arrivals(&self) -> impl Iterator<Item = Nanos> {
        self.arrivals().into_iter().flatten().take(self.course.most_tasks() as usize)
    }

    pub(crate) fn task_id(&self, ticket: Ticket) -> String {
        self.script.task_id(ticket.index, ticket.turn)
    }
}

/// Who is told how each task ended.
pub(crate) enum Watcher<'a> {
    Opening(&'a mut Opening),
    /// The caller judges a probe itself.
    Probe(&'a mut Option<Ending>),
}

pub(crate) struct Shared<'a> {
    pub stage: &'a Stage,
    /// The first tasks, which its shard came too late for.
    pub missed: u64,
    pub pacer: Mutex<Pacer>,
    pub feeder: &'a Feeder<'a>,
    pub feeder_thread: OnceLock<Thread>,
    pub watcher: Mutex<Watcher<'a>>,
    /// For the progress display.
    pub token_events: &'a AtomicU64,
    pub over: AtomicBool,
    pub halt: OnceLock<Halt>,
}

impl Shared<'_> {
    pub fn is_over(&self) -> bool {
        self.over.load(Ordering::Acquire)
    }

    pub fn end(&self) {
        self.over.store(true, Ordering::Release);
    }

    /// Ends the stage early. The first reason stands.
    pub fn halt(&self, halt: Halt) {
        self.halt.get_or_init(|| halt);
        self.end();
    }

    pub fn wake_feeder(&self) {
        self.feeder_thread.get().inspect(|feeder| feeder.unpark());
    }

    /// Takes the last attempt of a task.
    pub fn watch(&self, ticket: Ticket, ending: &Ending) {
        match &mut *lock(&self.watcher) {
            Watcher::Probe(kept) => **kept = Some(ending.clone()),
            Watcher::Opening(opening) => {
                let tasks = if let Course::Count(tasks) = self.stage.course { tasks } else { u64::MAX };
                if opening.is_hopeless(ticket.index - self.missed, ending, tasks - self.missed) {
                    self.halt(Halt::Refused(Box::new(ending.clone())));
                }
            }
        }
    }
}

/// A panic elsewhere is reported when its thread is joined. Until then the others wind down in order.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
