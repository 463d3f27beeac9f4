//! One stretch of load, and the little that its workers share. They meet once a task, never once a token.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::Thread;

use ledger::{Ending, InputTokens, Nanos, OutputTokens, Pattern};

use crate::feeder::Feeder;
use crate::pacer::{Pacer, Ticket};
use crate::refusal::Opening;
use crate::{Course, Halt, Prepared};

pub struct Stage<'a> {
    /// A task's id is this, followed by its number.
    pub label: &'a str,
    pub pattern: Pattern,
    pub course: Course,
    pub seed: u64,
    pub timeout: Nanos,
    pub target_input: InputTokens,
    pub target_output: OutputTokens,
    /// Makes the request of the task with this number. It is called off the timed threads.
    pub make: &'a (dyn Fn(u64) -> Prepared + Sync),
}

impl Stage<'_> {
    pub(crate) fn task_id(&self, ticket: Ticket) -> String {
        format!("{}{}", self.label, ticket.index)
    }
}

/// Who is told how each task ended.
pub(crate) enum Watcher<'a> {
    Opening(&'a mut Opening),
    /// The caller judges a probe itself.
    Probe(&'a mut Option<Ending>),
}

pub(crate) struct Shared<'a> {
    pub stage: &'a Stage<'a>,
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

    /// Takes the last attempt of a task.
    pub fn watch(&self, ticket: Ticket, ending: &Ending) {
        match &mut *lock(&self.watcher) {
            Watcher::Probe(kept) => **kept = Some(ending.clone()),
            Watcher::Opening(opening) => {
                let tasks = if let Course::Count(tasks) = self.stage.course { tasks } else { u64::MAX };
                if opening.is_hopeless(ticket.index, ending, tasks) {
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
