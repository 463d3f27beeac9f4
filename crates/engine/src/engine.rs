//! Starts the threads of each stage, and closes the ledger after the last.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ledger::{Api, Ending, Join, LedgerWriter, MetricsWriter, Nanos, Overload, Pattern, Record, StopReason};
use wire::Secrets;
use workload::Tokenizer;

use crate::clock::Clock;
use crate::feeder::Feeder;
use crate::pacer::Pacer;
use crate::recorder::{Entry, Recorder};
use crate::refusal::Opening;
use crate::stage::{Shared, Watcher, lock};
use crate::worker::Worker;
use crate::{
    Exporter, Observer, Progress, Receiving, RetryPolicy, Scraper, ServerAddress, Stage, graders, platform,
};

const TICK: Duration = Duration::from_millis(100);
/// Time for the workers' threads to start before the first task is due.
const HEAD_START: Nanos = Nanos::from_millis(10);

/// Requests and connections are made ready this long before a set time, and no sooner, lest the server close them.
const LEAD: Nanos = Nanos::from_secs(2);
/// A shard that joins late still sends what fell due within this time. More would be a burst that no one asked for.
const GRACE: Nanos = Nanos::from_secs(1);

pub struct Settings {
    /// One for each replica.
    pub addresses: Vec<ServerAddress>,
    pub api: Api,
    pub workers: usize,
    /// Threads that grade answers.
    pub graders: usize,
    pub receiving: Receiving,
    pub retry: RetryPolicy,
    pub tokenizer: Option<Arc<Tokenizer>>,
    pub save_text: bool,
    pub secrets: Secrets,
    /// Set by a signal handler.
    pub interrupt: Arc<AtomicBool>,
}

impl Settings {
    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }
}

/// Why a run stopped early.
#[derive(Clone, Debug)]
pub enum Halt {
    Interrupted,
    /// The first tasks were all turned away, the last of them like this. Its message is not redacted.
    Refused(Box<Ending>),
    /// The cause and the fix.
    Client(String),
    Overloaded(Overload),
}

/// It is called a few times a second, on the caller's thread, and may end the stage.
type Show<'a> = &'a mut dyn FnMut(Progress) -> Option<Halt>;

pub struct Engine {
    settings: Arc<Settings>,
    clock: Clock,
    workers: Vec<Worker>,
    opening: Opening,
    entries: Sender<Entry>,
    recorder: JoinHandle<Result<LedgerWriter, ledger::Error>>,
    progress: Arc<Mutex<Progress>>,
    token_events: AtomicU64,
}

impl Engine {
    pub fn start(
        settings: Settings,
        origin: Instant,
        ledger: LedgerWriter,
        observer: Observer,
    ) -> std::io::Result<Self> {
        let (settings, clock, progress) = (Arc::new(settings), Clock::since(origin), Arc::default());
        let (entries, inbox) = mpsc::channel();
        let recorder =
            Recorder { ledger, settings: settings.clone(), progress: Arc::clone(&progress), observer };
        let graders = graders::start(&settings)?;
        let recorder =
            thread::Builder::new().name("recorder".into()).spawn(move || recorder.run(&inbox, graders))?;
        let workers =
            (0..settings.workers).map(|id| Worker::new(id, settings.clone(), clock, entries.clone()));
        let workers = workers.collect::<Result<_, _>>()?;
        Ok(Self {
            settings,
            clock,
            workers,
            opening: Opening::default(),
            entries,
            recorder,
            progress,
            token_events: AtomicU64::new(0),
        })
    }

    /// Its times are on the run's clock.
    pub fn scrape(
        &self,
        exporters: &[Exporter],
        every: Nanos,
        writer: MetricsWriter,
    ) -> std::io::Result<Scraper> {
        Scraper::start(exporters, every, self.clock, writer)
    }

    /// Runs a stage to its end.
    pub fn run(&mut self, stage: &Stage, show: Show) -> Result<(), Halt> {
        let mut opening = std::mem::take(&mut self.opening);
        let result = self.drive(stage, Watcher::Opening(&mut opening), show);
        self.opening = opening;
        result
    }

    /// Runs a stage of one task, and returns its last attempt, whose message is not redacted.
    pub fn probe(&mut self, stage: &Stage, show: Show) -> Result<Ending, Halt> {
        let mut ending = None;
        self.drive(stage, Watcher::Probe(&mut ending), show)?;
        Ok(ending.unwrap_or_default())
    }

    /// Waits for the last grades, and shows how many are left.
    pub fn finish(self, mut reason: StopReason, show: &mut dyn FnMut(u64)) -> Result<(), ledger::Error> {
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
        self.recorder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?.close(now, reason)
    }

    fn drive(&mut self, stage: &Stage, watcher: Watcher, show: Show) -> Result<(), Halt> {
        let _ = self.entries.send(Entry::Stage(stage.script.clone()));
        while let Some(left) =
            stage.start_at.map(|at| at - LEAD - self.clock.now()).filter(|&left| left > Nanos::ZERO)
        {
            if self.settings.is_interrupted() {
                return Err(Halt::Interrupted);
            }
            thread::sleep(TICK.min(Duration::from_secs_f64(left.secs())));
        }
        // A schedule that is wholly past is played from now.
        let planned = stage.start_at.filter(|&at| stage.lasts(self.clock.now() - at));
        let missed = planned.map_or(0, |at| stage.due_before(self.clock.now() - GRACE - at));
        let feeder = Feeder::new(&stage.script, missed..stage.course.most_tasks(), depth(stage.pattern));
        while !self.settings.is_interrupted() && feeder.make_one() {}
        thread::scope(|scope| {
            let opening: Vec<_> =
                self.workers.iter_mut().map(|worker| scope.spawn(|| worker.open_ahead(stage))).collect();
            opening
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;

        let ready = self.clock.now() + HEAD_START;
        let begin = planned.unwrap_or(ready);
        let join = Join { zero_ns: begin, at_ns: ready.max(begin) };
        if stage.is_shared {
            let _ = self.entries.send(Entry::Record(Record::Join(join)));
        }
        let pacer = Pacer::new(stage.pattern, stage.arrivals(), stage.course, self.workers.len(), begin);
        let shared = Shared {
            stage,
            missed,
            pacer: Mutex::new(pacer.joining(join.at_ns, missed)),
            feeder: &feeder,
            feeder_thread: OnceLock::new(),
            watcher: Mutex::new(watcher),
            token_events: &self.token_events,
            over: AtomicBool::new(false),
            halt: OnceLock::new(),
        };
        let control = thread::current();
        thread::scope(|scope| {
            let feeding = scope.spawn(|| feed(&EndOnExit(&shared, &control)));
            shared.feeder_thread.get_or_init(|| feeding.thread().clone());
            for worker in &mut self.workers {
                scope.spawn(|| worker.run(EndOnExit(&shared, &control).0));
            }
            while !shared.is_over() {
                thread::park_timeout(TICK);
                if self.recorder.is_finished() {
                    shared.halt(Halt::Client("the ledger cannot be written".into()));
                }
                let progress = *lock(&self.progress);
                let token_events = self.token_events.load(Ordering::Relaxed);
                if let Some(halt) = show(Progress { now: self.clock.now(), token_events, ..progress })
                    .filter(|_| !shared.is_over())
                {
                    shared.halt(halt);
                }
            }
            feeding.thread().unpark();
        });

        let now = self.clock.now();
        for ticket in lock(&shared.pacer).take_waiting() {
            let _ =
                self.entries.send(Entry::Record(Record::Cancel { task: stage.task_id(ticket), at_ns: now }));
        }
        shared.halt.get().cloned().map_or(Ok(()), Err)
    }
}

impl From<std::io::Error> for Halt {
    fn from(error: std::io::Error) -> Self {
        Self::Client(exhaustion(&error))
    }
}

/// The cause and the fix, for an error of the client's own.
pub fn exhaustion(error: &std::io::Error) -> String {
    let fix = match error.kind() {
        std::io::ErrorKind::AddrNotAvailable => "Widen its range of ports (net.ipv4.ip_local_port_range)",
        _ => "Raise its limit on open files (ulimit -n)",
    };
    format!(
        "this machine, not the server, ran out of resources ({error}). {fix}, or lower the load, as with --max-in-flight"
    )
}

impl Halt {
    pub fn reason(&self) -> StopReason {
        match self {
            Self::Interrupted => StopReason::Interrupted,
            Self::Refused(_) => StopReason::Refused,
            Self::Client(_) => StopReason::ClientError,
            Self::Overloaded(overload) => StopReason::Overloaded(*overload),
        }
    }
}

/// However a thread leaves, by a panic too, the others must not wait for it.
struct EndOnExit<'a>(&'a Shared<'a>, &'a thread::Thread);

impl Drop for EndOnExit<'_> {
    fn drop(&mut self) {
        self.0.end();
        self.1.unpark();
    }
}

fn feed(EndOnExit(shared, _): &EndOnExit) {
    platform::become_helper();
    while !shared.is_over() {
        if !shared.feeder.make_one() {
            thread::park_timeout(Duration::from_millis(20));
        }
    }
}

/// Enough requests for a whole wave of a closed loop, or half a second of an open one.
fn depth(pattern: Pattern) -> usize {
    256 + match pattern {
        Pattern::Closed { concurrency } => concurrency as usize,
        Pattern::Open { rate, .. } => (rate * 0.5) as usize,
    }
}
