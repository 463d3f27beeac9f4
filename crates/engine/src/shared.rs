//! What the threads of a running stage share. Workers lock it once a request, never once a token.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::thread::Thread;

use ledger::{Ending, TaskKind};

use crate::feeder::Feeder;
use crate::lock::lock;
use crate::pacer::{Pacer, Ticket};
use crate::refusal::RefusalCheck;
use crate::{Halt, Stage, StagePlan};

/// The state of one stage while it runs.
pub(crate) struct Shared<'a> {
    pub stage: &'a Stage,
    /// How many of the first requests a shard joined too late to send.
    pub missed: u64,
    pub pacer: Mutex<Pacer>,
    pub feeder: &'a Feeder<'a>,
    pub feeder_thread: OnceLock<Thread>,
    pub refusals: &'a Mutex<RefusalCheck>,
    /// How a probe ended, for the caller to judge.
    pub probe_ending: OnceLock<Ending>,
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

    /// Ends the stage early. If several threads do, the first reason is kept.
    pub fn halt(&self, halt: Halt) {
        self.halt.get_or_init(|| halt);
        self.end();
    }

    pub fn wake_feeder(&self) {
        if let Some(feeder) = self.feeder_thread.get() {
            feeder.unpark();
        }
    }

    /// Takes the last attempt of a request, and halts the run if the server refuses everything.
    pub fn watch(&self, ticket: Ticket, class: usize, ending: &Ending) {
        if self.stage.factory.kind == TaskKind::Probe {
            self.probe_ending.get_or_init(|| ending.clone());
            return;
        }
        let total = if let StagePlan::Count(total) = self.stage.plan { total } else { u64::MAX };
        if lock(self.refusals).is_hopeless(ticket.index - self.missed, ending, total - self.missed) {
            self.halt(Halt::Refused(Box::new(ending.clone()), class));
        }
    }
}
