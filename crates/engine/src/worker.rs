//! One timed thread: the loop that decides what to do next. Sends come first, then first tokens, then the rest.

mod sockets;
mod tasks;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Sender;

use ledger::{Nanos, Pattern, Record};

use crate::acks::Acks;
use crate::clock::{Clock, StampConverter};
use crate::flight::Job;
use crate::gear::{Gear, Gearbox};
use crate::link::Buffers;
use crate::pacer::{Action, Sequel, Ticket, share};
use crate::poller::{Lane, Ready};
use crate::pool::Pool;
use crate::recorder::Entry;
use crate::reuse::Reuse;
use crate::stage::Shared;
use crate::{Halt, Settings, Stage, platform};

/// With requests out, sockets are looked at this often, which bounds how early an unstamped event can have come.
const LONGEST_SLEEP: Nanos = Nanos::from_millis(2);
/// With none, only an interrupt or the end of the stage can need attention.
const LONGEST_IDLE_SLEEP: Nanos = Nanos::from_millis(20);
/// How long a sweep of the streams may keep a first token waiting.
const URGENT_EVERY: Nanos = Nanos::from_micros(250);
/// Opening a connection takes about this long, so none is begun closer to a send.
const DIAL_COST: Nanos = Nanos::from_micros(300);
/// Before a stage, few connections are opened at once, lest a short listen queue drop some.
const OPENING_AT_ONCE: usize = 16;
const MOST_FOR_PAUSES: usize = 64;
const OPENING_BUDGET: Nanos = Nanos::from_secs(3);

/// What is to happen at a later time.
enum Pause {
    Retry(Job),
    /// The slot comes free, and then the user thinks for this long.
    Release(Ticket, Sequel, Nanos),
    Think(Ticket, Sequel),
}

pub(crate) struct Worker {
    id: usize,
    settings: Arc<Settings>,
    clock: Clock,
    converter: StampConverter,
    entries: Sender<Entry>,
    pool: Pool,
    buffers: Buffers,
    gearbox: Gearbox,
    acks: Acks,
    /// When the pacer next has something for this worker.
    wake_at: Nanos,
    /// Tasks that have a slot, and since when.
    cleared: VecDeque<(Ticket, Nanos)>,
    paused: BTreeMap<(Nanos, u64), Pause>,
    reuse: Reuse,
    /// How long the latest connection took to open.
    opening_time: Nanos,
    /// No spare is opened to each replica before this, so that a dead one is not hammered.
    dial_after: Vec<Nanos>,
    actions: Vec<Action>,
    ready: [Vec<Ready>; 2],
}

impl Worker {
    pub fn new(id: usize, settings: Arc<Settings>, clock: Clock, entries: Sender<Entry>) -> io::Result<Self> {
        Ok(Self {
            id,
            gearbox: Gearbox::new(settings.receiving.stamps(), clock.now()),
            acks: Acks::default(),
            pool: Pool::new(settings.addresses.len())?,
            dial_after: vec![Nanos::ZERO; settings.addresses.len()],
            settings,
            clock,
            converter: StampConverter::default(),
            entries,
            buffers: Buffers::default(),
            wake_at: Nanos::ZERO,
            cleared: VecDeque::new(),
            paused: BTreeMap::new(),
            reuse: Reuse::default(),
            opening_time: Nanos::ZERO,
            actions: Vec::new(),
            ready: Default::default(),
        })
    }

    /// Opens the connections that a stage begins with. One that fails is left for an attempt to report.
    pub fn open_ahead(&mut self, stage: &Stage) -> io::Result<()> {
        let began = self.clock.now();
        let wanted = match stage.pattern {
            Pattern::Closed { concurrency } => share(concurrency.into(), self.id, self.settings.workers)
                .min(stage.course.most_tasks()) as usize,
            Pattern::Open { .. } => self.spares_wanted(stage),
        };
        let mut ready = Vec::new();
        loop {
            let now = self.clock.now();
            self.pool.poller.collect(Lane::Urgent, now, &mut ready)?;
            ready.drain(..).try_for_each(|socket| self.serve_spare(socket.key))?;
            while let Some(replica) =
                self.lacking(wanted, began).filter(|_| self.pool.opening_spares() < OPENING_AT_ONCE)
            {
                self.dial_spare(replica, now)?;
            }
            if self.pool.opening_spares() == 0
                || now - began > OPENING_BUDGET
                || self.settings.is_interrupted()
            {
                return Ok(());
            }
            self.pool.poller.wait(&[Lane::Urgent], LONGEST_IDLE_SLEEP)?;
        }
    }

    pub fn run(&mut self, shared: &Shared) {
        platform::become_worker();
        self.gearbox = Gearbox::new(self.settings.receiving.stamps(), self.clock.now());
        self.wake_at = Nanos::ZERO;
        if let Err(error) = self.work(shared) {
            shared.halt(error.into());
        }
        self.cancel_all(shared);
    }

    fn work(&mut self, shared: &Shared) -> io::Result<()> {
        let mut swept_at = Nanos::ZERO;
        loop {
            if self.settings.is_interrupted() {
                shared.halt(Halt::Interrupted);
            }
            if shared.is_over() {
                return Ok(());
            }
            self.dispatch(shared)?;
            self.expire_connections(shared)?;
            let wants_spare = self.top_up_spares(shared.stage)?;

            let now = self.clock.now();
            let (lanes, sweep_at) = match self.gearbox.gear {
                Gear::Eager => (&[Lane::Urgent, Lane::Streaming][..], Nanos::MAX),
                Gear::Batched(every) | Gear::Shedding(every) => (&[Lane::Urgent][..], swept_at + every),
            };
            let until = if wants_spare { now } else { self.sleep_until(now).min(sweep_at) };
            let found = self.pool.poller.wait(lanes, until - now)?;
            let woke_at = self.clock.now();
            self.gearbox.effort.waited += woke_at - now;

            self.dispatch(shared)?;
            self.watch_wall_clock(woke_at);
            for &lane in lanes.iter().filter(|&&lane| !found[lane as usize]) {
                self.pool.poller.found_empty(lane, now);
            }
            if found[Lane::Urgent as usize] {
                self.serve_lane(Lane::Urgent, shared)?;
            }
            if found[Lane::Streaming as usize] || woke_at >= sweep_at {
                swept_at = woke_at;
                self.serve_lane(Lane::Streaming, shared)?;
            }
            if let Some(effort) = self.gearbox.review(woke_at, self.pool.streaming()) {
                shared.token_events.fetch_add(effort.token_events, Ordering::Relaxed);
            }
        }
    }

    fn sleep_until(&self, now: Nanos) -> Nanos {
        let longest = match (self.cleared.is_empty(), self.pool.in_use()) {
            // The feeder is behind, and has been woken.
            (false, _) => Nanos::from_micros(100),
            (true, 0) => LONGEST_IDLE_SLEEP,
            (true, _) if self.gearbox.gear == Gear::Eager => LONGEST_SLEEP,
            (true, _) => LONGEST_SLEEP.scaled(2.0),
        };
        let deadline = self.pool.next_deadline().map_or(Nanos::MAX, |(deadline, _)| deadline);
        (now + longest).min(self.next_send()).min(deadline)
    }

    fn next_send(&self) -> Nanos {
        self.paused.first_key_value().map_or(self.wake_at, |(&(at, _), _)| at.min(self.wake_at))
    }

    /// Reads each ready socket of a lane, breaking off whenever something more pressing comes up.
    fn serve_lane(&mut self, lane: Lane, shared: &Shared) -> io::Result<()> {
        let mut ready = std::mem::take(&mut self.ready[lane as usize]);
        let mut urgent_at = self.clock.now();
        self.pool.poller.collect(lane, urgent_at, &mut ready)?;
        for socket in ready.drain(..) {
            let now = self.clock.now();
            if now >= self.next_send() || !self.cleared.is_empty() {
                self.dispatch(shared)?;
            }
            if lane == Lane::Streaming && now - urgent_at >= URGENT_EVERY {
                self.serve_lane(Lane::Urgent, shared)?;
                urgent_at = self.clock.now();
            }
            self.serve(socket, now, shared)?;
        }
        self.ready[lane as usize] = ready;
        Ok(())
    }

    fn watch_wall_clock(&mut self, now: Nanos) {
        let step = self.clock.wall_offset().and_then(|offset| self.converter.observe(offset, now));
        // Every worker sees the same step.
        if let Some(by_ns) = step.filter(|_| self.id == 0) {
            self.record(Record::ClockStep { at_ns: now, by_ns });
        }
    }

    /// Opens one spare if one is lacking and no send is near. True if it did.
    fn top_up_spares(&mut self, stage: &Stage) -> io::Result<bool> {
        let now = self.clock.now();
        let Some(replica) = self.lacking(self.spares_wanted(stage), now) else { return Ok(false) };
        // At a high rate a send is always near, and a spare is still better than none.
        let has_time = self.next_send() - now > DIAL_COST || self.pool.spares(replica) == 0;
        if has_time {
            self.dial_spare(replica, now)?;
        }
        Ok(has_time)
    }

    /// The replica with the fewest spares, of those that lack their share and may be dialled.
    fn lacking(&self, wanted: usize, now: Nanos) -> Option<usize> {
        let replicas = self.dial_after.len();
        // The next task may be for another replica than the one whose connection came free.
        let each = wanted.div_ceil(replicas) + usize::from(replicas > 1);
        let lacks = |&replica: &usize| self.pool.spares(replica) < each && self.dial_after[replica] <= now;
        (0..replicas).filter(lacks).min_by_key(|&replica| self.pool.spares(replica))
    }

    fn spares_wanted(&self, stage: &Stage) -> usize {
        let for_arrivals = match stage.pattern {
            Pattern::Closed { .. } => 0,
            Pattern::Open { rate, max_in_flight, .. } => {
                let horizon =
                    Nanos::from_millis(20) + self.opening_time.scaled(2.0).min(Nanos::from_millis(500));
                let arrivals = (rate / self.settings.workers as f64 * horizon.secs()).ceil() as usize;
                let room =
                    max_in_flight.map_or(usize::MAX, |cap| (cap as usize).saturating_sub(self.pool.in_use()));
                (arrivals.min(256) + 2).min(room)
            }
        };
        for_arrivals + self.reuse.to_replace(self.pool.in_use()) + self.paused.len().min(MOST_FOR_PAUSES)
    }

    /// If the recorder has stopped, the control thread is about to end the stage.
    fn record(&self, record: Record) {
        let _ = self.entries.send(Entry::Record(record));
    }
}
