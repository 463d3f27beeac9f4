//! One timed thread: the loop that decides what to do next. Sends come first, then first tokens, then the rest.

mod sockets;
mod tasks;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Sender;

use ledger::{Nanos, Pattern, Record};
use workload::Session;

use crate::acks::AckMode;
use crate::clock::{Clock, StampConverter};
use crate::dial_limit::DialLimit;
use crate::flight::Job;
use crate::keep_alive::KeepAlive;
use crate::pacer::{Action, Ticket, share};
use crate::poller::{Lane, Ready};
use crate::pool::Pool;
use crate::read_mode::{ReadMode, ReadTuner};
use crate::recorder::Entry;
use crate::shared::Shared;
use crate::transport::Buffers;
use crate::{Halt, Settings, Stage, platform};

/// With requests in flight, sockets are polled this often. That bounds the error of a time that has no kernel
/// timestamp.
const MAX_SLEEP: Nanos = Nanos::from_millis(2);
/// With no request in flight, only an interrupt or the end of the stage can need attention.
const MAX_IDLE_SLEEP: Nanos = Nanos::from_millis(20);
/// No event tells of the end of an upload, so its socket is looked at this often.
const UPLOAD_STEP: Nanos = Nanos::from_micros(500);
/// How long reading the streams may keep a first token waiting.
const URGENT_EVERY: Nanos = Nanos::from_micros(250);
/// Opening a connection takes about this long, so none is begun closer to a send.
const DIAL_COST: Nanos = Nanos::from_micros(300);
/// Before a stage, few connections are opened at once, since a short listen queue would drop some.
const OPENING_AT_ONCE: usize = 16;
/// The most spare connections that are kept for requests that wait to retry or think.
const MAX_SPARES_FOR_PAUSES: usize = 64;
const OPENING_BUDGET: Nanos = Nanos::from_secs(3);

/// Something that a worker has put off until a later time.
enum Pause {
    Retry(Box<Job>),
    /// The slot comes free. If that ends the session, its user then rests for this long.
    Release(Ticket, Option<Arc<Session>>, Nanos),
    /// The request is due.
    Think,
    /// The user starts another session.
    Rest,
}

/// A timed thread's state: its own connections, event loop and requests in flight.
pub(crate) struct Worker {
    id: usize,
    settings: Arc<Settings>,
    clock: Clock,
    converter: StampConverter,
    entries: Sender<Entry>,
    pool: Pool,
    buffers: Buffers,
    tuner: ReadTuner,
    acks: AckMode,
    /// When the pacer next has something for this worker.
    wake_at: Nanos,
    /// Requests that have a slot but are not yet sent, and when each got it.
    admitted: VecDeque<(Ticket, Nanos)>,
    /// By the time, and the session and turn that each is about.
    paused: BTreeMap<(Nanos, u64, u32), Pause>,
    /// The connections whose images or audio are still being sent.
    uploading: Vec<usize>,
    keep_alive: KeepAlive,
    /// How long the latest connection took to open.
    opening_time: Nanos,
    /// No spare is opened to each replica before this, so that a dead one is not hammered.
    dial_after: Vec<Nanos>,
    dial_limit: DialLimit,
    actions: Vec<Action>,
    ready: [Vec<Ready>; 2],
}

impl Worker {
    pub fn new(id: usize, settings: Arc<Settings>, clock: Clock, entries: Sender<Entry>) -> io::Result<Self> {
        Ok(Self {
            id,
            tuner: ReadTuner::new(settings.receiving.stamps(), clock.now()),
            acks: AckMode::default(),
            pool: Pool::new(settings.addresses.len())?,
            dial_after: vec![Nanos::ZERO; settings.addresses.len()],
            settings,
            clock,
            converter: StampConverter::default(),
            entries,
            buffers: Buffers::default(),
            wake_at: Nanos::ZERO,
            admitted: VecDeque::new(),
            paused: BTreeMap::new(),
            uploading: Vec::new(),
            keep_alive: KeepAlive::default(),
            opening_time: Nanos::ZERO,
            dial_limit: DialLimit::NONE,
            actions: Vec::new(),
            ready: Default::default(),
        })
    }

    /// Opens the connections that a stage begins with. If one fails, the attempt that needs it reports why.
    pub fn open_ahead(&mut self, stage: &Stage) -> io::Result<()> {
        let began = self.clock.now();
        let wanted = match stage.pattern {
            Pattern::Closed { concurrency } => share(concurrency.into(), self.id, self.settings.workers)
                .min(stage.plan.max_conversations()) as usize,
            Pattern::Open { .. } => self.spares_wanted(stage),
        };
        let mut ready = Vec::new();
        loop {
            let now = self.clock.now();
            self.pool.poller.collect(Lane::Urgent, now, &mut ready)?;
            ready.drain(..).try_for_each(|socket| self.serve_spare(socket.key))?;
            while self.pool.opening_spares() < OPENING_AT_ONCE
                && let Some(replica) = self.lacking(wanted, began)
            {
                self.dial_spare(replica, now)?;
            }
            let is_done = self.pool.opening_spares() == 0 || now - began > OPENING_BUDGET;
            if is_done || self.settings.is_interrupted() {
                return Ok(());
            }
            self.pool.poller.wait(&[Lane::Urgent], MAX_IDLE_SLEEP)?;
        }
    }

    pub fn run(&mut self, shared: &Shared) {
        platform::become_worker();
        self.tuner = ReadTuner::new(self.settings.receiving.stamps(), self.clock.now());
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
            self.watch_uploads();
            let wants_spare = self.top_up_spares(shared.stage)?;

            let now = self.clock.now();
            let (lanes, sweep_at) = match self.tuner.mode {
                ReadMode::Eager => (&[Lane::Urgent, Lane::Streaming][..], Nanos::MAX),
                ReadMode::Batched(every) | ReadMode::Shedding(every) => {
                    (&[Lane::Urgent][..], swept_at + every)
                }
            };
            let until = if wants_spare { now } else { self.sleep_until(now).min(sweep_at) };
            let found = self.pool.poller.wait(lanes, until - now)?;
            let woke_at = self.clock.now();
            self.tuner.activity.waited += woke_at - now;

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
            if let Some(activity) = self.tuner.review(woke_at, self.pool.streaming) {
                shared.token_events.fetch_add(activity.token_events, Ordering::Relaxed);
            }
        }
    }

    fn sleep_until(&self, now: Nanos) -> Nanos {
        let longest = match (self.admitted.is_empty(), self.pool.in_use()) {
            // The feeder is behind, and has been woken.
            (false, _) => Nanos::from_micros(100),
            (true, 0) => MAX_IDLE_SLEEP,
            (true, _) if !self.uploading.is_empty() => UPLOAD_STEP,
            (true, _) if self.tuner.mode == ReadMode::Eager => MAX_SLEEP,
            (true, _) => MAX_SLEEP.scaled(2.0),
        };
        let deadline = self.pool.next_deadline().map_or(Nanos::MAX, |(deadline, _)| deadline);
        (now + longest).min(self.next_send()).min(deadline)
    }

    fn next_send(&self) -> Nanos {
        self.paused.first_key_value().map_or(self.wake_at, |(&(at, ..), _)| at.min(self.wake_at))
    }

    /// Reads each ready socket of a lane, breaking off whenever something more pressing comes up.
    fn serve_lane(&mut self, lane: Lane, shared: &Shared) -> io::Result<()> {
        let mut ready = std::mem::take(&mut self.ready[lane as usize]);
        let mut urgent_at = self.clock.now();
        let (mut timers_at, outer_limit) = (urgent_at, self.dial_limit);
        self.dial_limit = outer_limit.in_pass(lane, urgent_at);
        let handshake_limit = DialLimit::NONE.in_pass(lane, urgent_at);
        self.pool.poller.collect(lane, urgent_at, &mut ready)?;
        for socket in ready.drain(..) {
            let now = self.clock.now();
            if now - timers_at >= MAX_SLEEP {
                if self.settings.is_interrupted() {
                    break;
                }
                self.expire_connections(shared)?;
                timers_at = self.clock.now();
            }
            if now >= self.next_send() || !self.admitted.is_empty() {
                self.dispatch(shared)?;
            }
            if lane == Lane::Streaming && now - urgent_at >= URGENT_EVERY {
                self.serve_lane(Lane::Urgent, shared)?;
                urgent_at = self.clock.now();
            }
            if handshake_limit.allows(now) || !self.pool.put_off_handshake(socket.key)? {
                self.serve(socket, now, shared)?;
            }
        }
        self.ready[lane as usize] = ready;
        self.dial_limit = outer_limit;
        Ok(())
    }

    fn watch_wall_clock(&mut self, now: Nanos) {
        let step = self.clock.wall_offset().and_then(|offset| self.converter.observe(offset, now));
        // Every worker sees the same step.
        if self.id == 0
            && let Some(by_ns) = step
        {
            self.record(Record::ClockStep { at_ns: now, by_ns });
        }
    }

    /// Opens one spare connection if one is lacking and no send is near. True if it did.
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

    /// The replica with the fewest spares, among those that have too few and may be dialled now.
    fn lacking(&self, wanted: usize, now: Nanos) -> Option<usize> {
        let replicas = self.dial_after.len();
        // The next request may be for another replica than the one whose connection came free.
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
        for_arrivals
            + self.keep_alive.to_replace(self.pool.in_use())
            + self.paused.len().min(MAX_SPARES_FOR_PAUSES)
    }

    /// Sends a record to the recorder. If that has stopped, the control thread is about to end the stage.
    fn record(&self, record: Record) {
        let _ = self.entries.send(Entry::Record(record));
    }
}
