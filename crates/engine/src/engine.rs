//! Starts the threads of each stage, and hands the ledger back after the last stage.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ledger::{Ending, Join, LedgerWriter, MetricsWriter, Nanos, Pattern, Record, StopReason};

use crate::clock::Clock;
use crate::feeder::Feeder;
use crate::lock::{joined, lock};
use crate::pacer::Pacer;
use crate::recorder::{Entry, Recorder};
use crate::refusal::RefusalCheck;
use crate::shared::Shared;
use crate::worker::Worker;
use crate::{Exporter, Halt, Observer, Progress, Scraper, Settings, Stage, platform};

const TICK: Duration = Duration::from_millis(100);
/// Time for the worker threads to start before the first request is due.
const HEAD_START: Nanos = Nanos::from_millis(10);

/// Requests and connections are prepared this long before a set start time. Any sooner, and the server might
/// close the idle connections.
const LEAD: Nanos = Nanos::from_secs(2);
/// A shard that joins late still sends the requests that were due this recently. Sending older ones would
/// make a burst that the schedule does not have.
const GRACE: Nanos = Nanos::from_secs(1);

/// Called a few times a second, on the caller's thread. Returning a reason ends the stage.
type Show<'a> = &'a mut dyn FnMut(Progress) -> Option<Halt>;

/// The load generator for one run. It sends the run's stages in turn, and appends to its ledger.
pub struct Engine {
    settings: Arc<Settings>,
    clock: Clock,
    workers: Vec<Worker>,
    refusals: Mutex<RefusalCheck>,
    entries: Sender<Entry>,
    recorder: JoinHandle<LedgerWriter>,
    progress: Arc<Mutex<Progress>>,
    token_events: AtomicU64,
}

/// A run whose every request has been recorded. Only its ledger is left to close.
pub struct Ended {
    pub ledger: LedgerWriter,
    pub at_ns: Nanos,
    pub reason: StopReason,
}

impl Engine {
    /// Starts the recorder and the graders. The ledger's times count from `origin`.
    pub fn start(
        settings: Settings,
        origin: Instant,
        ledger: LedgerWriter,
        observer: Observer,
    ) -> io::Result<Self> {
        let settings = Arc::new(settings);
        let clock = Clock { origin };
        let (entries, inbox) = mpsc::channel();
        let progress = Arc::default();
        let recorder =
            Recorder { ledger, settings: settings.clone(), progress: Arc::clone(&progress), observer }
                .spawn(inbox)?;
        let new_worker = |id| Worker::new(id, settings.clone(), clock, entries.clone());
        let workers = (0..settings.workers).map(new_worker).collect::<io::Result<_>>()?;
        let (refusals, token_events) = Default::default();
        Ok(Self { settings, clock, workers, refusals, entries, recorder, progress, token_events })
    }

    /// Starts scraping the exporters at an interval. The scrapes' times are on the run's clock.
    pub fn scrape(&self, exporters: &[Exporter], every: Nanos, writer: MetricsWriter) -> io::Result<Scraper> {
        Scraper::start(exporters, every, self.clock, writer)
    }

    /// What the recorder has counted so far.
    pub fn progress(&self) -> Progress {
        Progress { now: self.clock.now(), ..*lock(&self.progress) }
    }

    /// Waits for the last grades, showing how many are left.
    pub fn finish(self, mut reason: StopReason, show: &mut dyn FnMut(u64)) -> Ended {
        let now = self.clock.now();
        drop((self.workers, self.entries));
        self.recorder.thread().unpark();
        while self.settings.graders > 0 && !self.recorder.is_finished() {
            thread::sleep(TICK);
            let ungraded = lock(&self.progress).ungraded;
            show(ungraded);
            if self.settings.is_interrupted() && reason == StopReason::Complete {
                reason = StopReason::Interrupted;
            }
        }
        Ended { ledger: joined(self.recorder.join()), at_ns: now, reason }
    }

    /// Runs a stage to its end. If it is of probes, this returns the first to end, whose message is not redacted.
    pub fn run(&mut self, stage: &Stage, show: Show) -> Result<Option<Ending>, Halt> {
        let Stage { pattern, plan, .. } = *stage;
        let kind = stage.factory.kind;
        log::debug!("{kind:?} begins: {pattern}, {plan:?}, {} workers", self.workers.len());
        lock(&self.progress).begin_stage();
        let _ = self.entries.send(Entry::Stage(stage.factory.clone()));
        let prepare_at = stage.start_at.map_or(Nanos::ZERO, |at| at - LEAD);
        while self.clock.now() < prepare_at {
            if self.settings.is_interrupted() {
                return Err(Halt::Interrupted);
            }
            thread::sleep(TICK.min((prepare_at - self.clock.now()).to_duration()));
        }
        // A schedule that is wholly in the past starts now.
        let planned = stage.start_at.filter(|&at| stage.lasts(self.clock.now() - at));
        let missed = planned.map_or(0, |at| stage.due_before(self.clock.now() - GRACE - at));
        let first_waits = stage.factory.first_waits();
        let sessions = missed..plan.max_conversations();
        let feeder = Feeder::new(&stage.factory, sessions, depth(pattern), first_waits.len() as u64);
        while !self.settings.is_interrupted() && feeder.make_one() {}
        thread::scope(|scope| {
            let opening: Vec<_> =
                self.workers.iter_mut().map(|worker| scope.spawn(|| worker.open_ahead(stage))).collect();
            opening.into_iter().try_for_each(|thread| joined(thread.join()))
        })?;

        let ready = self.clock.now() + HEAD_START;
        let begin = planned.unwrap_or(ready);
        let join = Join { zero_ns: begin, at_ns: ready.max(begin) };
        if stage.is_shared {
            let _ = self.entries.send(Entry::Record(Record::Join(join)));
        }
        let pacer = Pacer::new(pattern, stage.arrivals(), plan, self.workers.len(), begin);
        let shared = Shared {
            stage,
            missed,
            pacer: Mutex::new(pacer.joining(join.at_ns, missed).midway(first_waits)),
            feeder: &feeder,
            feeder_thread: OnceLock::new(),
            refusals: &self.refusals,
            probe_ending: OnceLock::new(),
            token_events: &self.token_events,
            over: AtomicBool::new(false),
            halt: OnceLock::new(),
        };
        let control = thread::current();
        thread::scope(|scope| {
            let feeding = scope.spawn(|| feed(EndOnExit(&shared, &control).0));
            shared.feeder_thread.get_or_init(|| feeding.thread().clone());
            for worker in &mut self.workers {
                scope.spawn(|| worker.run(EndOnExit(&shared, &control).0));
            }
            while !shared.is_over() {
                thread::park_timeout(TICK);
                let progress = *lock(&self.progress);
                if progress.is_unwritable || self.recorder.is_finished() {
                    shared.halt(Halt::Client("the ledger cannot be written".into()));
                }
                let token_events = self.token_events.load(Ordering::Relaxed);
                let halt = show(Progress { now: self.clock.now(), token_events, ..progress });
                if let Some(halt) = halt
                    && !shared.is_over()
                {
                    shared.halt(halt);
                }
            }
            feeding.thread().unpark();
        });

        let at_ns = self.clock.now();
        for &ticket in &lock(&shared.pacer).waiting {
            let _ = self.entries.send(Entry::Record(Record::Cancel { task: stage.task_id(ticket), at_ns }));
        }
        let halt = shared.halt.into_inner();
        let reason = halt.as_ref().map_or(StopReason::Complete, Halt::reason);
        log::debug!("{kind:?} ends at {at_ns}: {reason:?}");
        match halt {
            Some(halt) => Err(halt),
            None => Ok(shared.probe_ending.into_inner()),
        }
    }
}

/// Ends the stage and wakes the control thread when dropped, so that none waits for a thread that panicked.
struct EndOnExit<'a>(&'a Shared<'a>, &'a thread::Thread);

impl Drop for EndOnExit<'_> {
    fn drop(&mut self) {
        self.0.end();
        self.1.unpark();
    }
}

fn feed(shared: &Shared) {
    platform::become_helper();
    while !shared.is_over() {
        if !shared.feeder.make_one() {
            thread::park_timeout(Duration::from_millis(20));
        }
    }
}

/// How many requests to build ahead: a whole wave of a closed loop, or half a second of an open one.
fn depth(pattern: Pattern) -> usize {
    256 + match pattern {
        Pattern::Closed { concurrency } => concurrency as usize,
        Pattern::Open { rate, .. } => (rate * 0.5) as usize,
    }
}
