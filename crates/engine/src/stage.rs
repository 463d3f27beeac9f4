//! One stretch of load: a calibration probe, a warm-up or the measured load.

use std::sync::Arc;

use ledger::{Nanos, Pattern, Shard, Warmup};
use workload::{Arrivals, Schedule};

use crate::pacer::Ticket;
use crate::{RequestFactory, StagePlan};

/// What to send in one stretch of a run, when to send it, and when to stop.
pub struct Stage {
    pub factory: Arc<RequestFactory>,
    /// The load of this shard alone, as are the counts in `plan`. An open loop's rate is its peak.
    pub pattern: Pattern,
    /// The send times of an open loop, for all shards together.
    pub schedule: Option<Schedule>,
    pub plan: StagePlan,
    /// For each attempt.
    pub timeout: Nanos,
    /// When the schedule begins, on the run's clock. `None` is as soon as possible.
    pub start_at: Option<Nanos>,
    /// Other machines follow the same schedule, so the ledger records when it began.
    pub is_shared: bool,
}

impl Stage {
    /// This shard's send times, from the start of the schedule.
    pub(crate) fn arrivals(&self) -> Option<Arrivals> {
        let Shard { index, count } = self.factory.split.shard();
        Some(Box::new(self.schedule.as_ref()?.arrivals().skip(index as usize).step_by(count as usize)))
    }

    /// How many of this shard's requests are scheduled before `offset`.
    pub(crate) fn due_before(&self, offset: Nanos) -> u64 {
        self.own_arrivals().take_while(|&due| due < offset).count() as u64
    }

    /// Whether the schedule is known to go on until `offset` after its start.
    pub(crate) fn lasts(&self, offset: Nanos) -> bool {
        match self.plan {
            _ if offset <= Nanos::ZERO => true,
            StagePlan::Window { warmup: Warmup::Duration(warmup), length, .. } => warmup + length >= offset,
            StagePlan::Count(_) => self.own_arrivals().any(|due| due >= offset),
            _ => false,
        }
    }

    fn own_arrivals(&self) -> impl Iterator<Item = Nanos> {
        self.arrivals().into_iter().flatten().take(self.plan.max_conversations() as usize)
    }

    pub(crate) fn task_id(&self, ticket: Ticket) -> String {
        self.factory.task_id(ticket.index, ticket.turn)
    }
}
