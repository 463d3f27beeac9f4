//! The measurement window's figures so far, by the tallies that the report uses.

use std::collections::{BTreeMap, VecDeque};

use ledger::{Ending, FaultKind, Manifest, Metric, Nanos, Outcome, Phase, Record, Task, Units};
use serde::Serialize;

use super::open::OpenTasks;
use super::pace::{Outlook, Pace, Standing};
use super::percentiles::{Percentiles, RoundedSamples};
use crate::criteria::ClassCriteria;
use crate::tally::{Basis, Tally};
use crate::window::Window;
use crate::{Evidence, Figure, OtherFigures, RunSource, ServerGauges, WindowPlace};

/// A rate over less time than this is mostly noise.
const SHORTEST: Nanos = Nanos::from_secs(1);
const MAX_MESSAGE_CHARS: usize = 200;
/// The window's start is recorded just after it, so this many of warm-up's last requests may have ended inside it.
const LAST_OF_WARMUP: usize = 64;

/// A run's figures so far. Once it has ended they are the report's, with latencies to three significant figures.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SoFar {
    /// This, the next three and `latest_error` are of the whole run, warm-up included.
    pub completed: u64,
    /// A request that the run itself cancelled, as it does those of cool-down, has not failed.
    pub failed: u64,
    pub in_flight: u64,
    /// How long ago the oldest request in flight was scheduled.
    pub oldest_s: Option<f64>,
    /// The window's requests that have ended. Attainment is a share of these.
    pub ended: u64,
    pub attainment: Figure,
    /// These two are estimates while replies are streaming, since a request is judged only when it ends.
    pub output_tokens_per_s: Figure,
    pub goodput_tokens_per_s: Figure,
    #[serde(flatten)]
    pub others: Option<OtherFigures>,
    /// These two are in the unit of the run's goodput, which `units` gives.
    #[serde(skip)]
    pub throughput: Figure,
    #[serde(skip)]
    pub goodput: Figure,
    #[serde(skip)]
    pub units: Units,
    /// Requests a second that were scheduled in the window, and that completed in it.
    pub offered_per_s: Option<f64>,
    pub achieved_per_s: Option<f64>,
    pub ttft_ms: Percentiles,
    pub tpot_ms: Percentiles,
    /// Present if some request is not counted in tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub e2e_ms: Option<Percentiles>,
    /// Null if no metrics are scraped.
    pub server: Option<ServerGauges>,
    pub latest_error: Option<LatestError>,
}

/// The last attempt that failed, and how many have failed in that way.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LatestError {
    pub kind: FaultKind,
    pub http_status: Option<u16>,
    pub message: String,
    pub count: u64,
}

/// Follows one run's records, and judges each request as it ends.
pub struct RunMeter {
    source: RunSource,
    criteria: ClassCriteria,
    open: OpenTasks,
    pace: Pace,
    /// `None` during warm-up.
    window: Option<Window>,
    last_of_warmup: VecDeque<Task>,
    tally: Tally,
    ttft: RoundedSamples,
    tpot: RoundedSamples,
    e2e: RoundedSamples,
    /// The last end of the window's requests, and how many requests completed inside the window.
    last_end: Nanos,
    achieved: u64,
    completed: u64,
    failed: u64,
    errors: BTreeMap<(FaultKind, Option<u16>), u64>,
    latest_error: Option<LatestError>,
    stream: Stream,
}

/// The token events that have been read, by which the output of requests that have not ended is estimated.
#[derive(Default)]
struct Stream {
    /// The time and the count of events, at the first and the latest look inside the window.
    looks: Option<[(Nanos, u64); 2]>,
    /// Of the replies that have ended. One event may hold several tokens.
    tokens: u64,
    events: u64,
}

impl RunMeter {
    pub fn new(manifest: &Manifest) -> Self {
        let source = RunSource { manifest: Some(manifest.clone()), ..RunSource::default() };
        Self {
            criteria: ClassCriteria::of_run(manifest),
            open: OpenTasks::default(),
            pace: Pace::default(),
            window: None,
            last_of_warmup: VecDeque::new(),
            tally: Tally::new(&source, Window::Span),
            source,
            ttft: RoundedSamples::default(),
            tpot: RoundedSamples::default(),
            e2e: RoundedSamples::default(),
            last_end: Nanos::ZERO,
            achieved: 0,
            completed: 0,
            failed: 0,
            errors: BTreeMap::new(),
            latest_error: None,
            stream: Stream::default(),
        }
    }

    /// Takes a new plan for a run that is still warming up.
    pub fn replan(&mut self, manifest: &Manifest) {
        self.source.manifest = Some(manifest.clone());
    }

    pub fn see(&mut self, record: &Record) {
        self.pace.see(record);
        match record {
            &Record::Start { at_ns: start } => {
                let length = self.source.manifest.as_ref().and_then(Manifest::window);
                let fixed = |length| Window::Fixed { start, end: start + length, is_own: true };
                let window = length.map_or(Window::Span, fixed);
                (self.window, self.tally) = (Some(window), Tally::new(&self.source, window));
                std::mem::take(&mut self.last_of_warmup).iter().for_each(|task| self.settle(task));
            }
            Record::End { retry, ending, .. } => self.see_attempt(ending, *retry),
            _ => {}
        }
        if let Some(task) = self.open.see(record) {
            self.pace.settle(&task);
            self.settle(&task);
            if self.window.is_none() {
                if self.last_of_warmup.len() == LAST_OF_WARMUP {
                    self.last_of_warmup.pop_front();
                }
                self.last_of_warmup.push_back(task);
            }
        }
    }

    /// Where the run is, and how long it has to go.
    pub fn standing(&self, now: Nanos, outlook: &Outlook) -> Standing {
        self.pace.standing(now, outlook, self.open.in_flight())
    }

    /// `token_events` is how many the load generator has read since the run began.
    pub fn so_far(&mut self, now: Nanos, token_events: u64, server: Option<ServerGauges>) -> SoFar {
        if self.window.is_some_and(|window| window.contains(now)) {
            let look = (now, token_events);
            self.stream.looks.get_or_insert([look; 2])[1] = look;
        }
        let (mut in_flight, mut oldest, mut is_streaming) = (0, Nanos::MAX, false);
        for task in self.open.in_flight() {
            (in_flight, oldest) = (in_flight + 1, oldest.min(task.due));
            is_streaming |= task.phase != Phase::Cooldown;
        }
        let (length, scheduled_over) = self.lengths(now, is_streaming);
        let seconds =
            Some(length.secs()).filter(|_| length >= SHORTEST || !is_streaming && length > Nanos::ZERO);
        let basis = Basis {
            seconds,
            window: Evidence::Measured,
            records: self.source.evidence(),
            has_failures: true,
        };
        let mut figures = self.tally.figures_so_far(basis);
        let (mut output, mut goodput) = (figures.output_tokens_per_s, figures.goodput_tokens_per_s);
        if is_streaming
            && figures.units.generates()
            && let Some(streamed) = self.stream.tokens_per_s()
        {
            let ended = output.value.filter(|&rate| rate > 0.0);
            output = Figure::new(Some(streamed), Evidence::Estimated);
            goodput = ended.map_or(goodput, |ended| goodput.times(streamed / ended, Evidence::Estimated));
        }
        let ended = self.tally.counts.entered;
        if ended == 0 && is_streaming {
            goodput = Figure::UNKNOWN;
        }
        (figures.output_tokens_per_s, figures.goodput_tokens_per_s) = (output, goodput);
        SoFar {
            completed: self.completed,
            failed: self.failed,
            in_flight,
            oldest_s: (in_flight > 0).then(|| (now - oldest).secs().max(0.0)),
            ended,
            attainment: figures.attainment,
            output_tokens_per_s: output,
            goodput_tokens_per_s: goodput,
            others: figures.others,
            throughput: figures.throughput(),
            goodput: if ended == 0 && is_streaming { Figure::UNKNOWN } else { figures.goodput() },
            units: figures.units,
            offered_per_s: seconds.and(scheduled_over),
            achieved_per_s: seconds.map(|seconds| self.achieved as f64 / seconds),
            ttft_ms: self.ttft.percentiles(),
            tpot_ms: self.tpot.percentiles(),
            e2e_ms: figures.others.map(|_| self.e2e.percentiles()),
            server,
            latest_error: self.latest_error.clone(),
        }
    }

    /// The window's length so far, and the rate at which its requests were scheduled.
    fn lengths(&self, now: Nanos, is_streaming: bool) -> (Nanos, Option<f64>) {
        let scheduled = self.pace.measured;
        match self.window {
            None => (Nanos::ZERO, None),
            Some(Window::Fixed { start, end, .. }) => {
                let length = end.min(now) - start;
                (length, Some(scheduled.count as f64 / length.secs()))
            }
            Some(Window::Span) if scheduled.count == 0 => (Nanos::ZERO, None),
            Some(Window::Span) => {
                ((if is_streaming { now } else { self.last_end }) - scheduled.first, scheduled.rate())
            }
        }
    }

    fn see_attempt(&mut self, ending: &Ending, is_retried: bool) {
        self.completed += u64::from(ending.outcome == Outcome::Completed);
        self.failed +=
            u64::from(matches!(ending.outcome, Outcome::Failed | Outcome::TimedOut) && !is_retried);
        if let (Some(count), Some(times)) = (ending.output, &ending.token_times_ns) {
            self.stream.tokens += u64::from(count.tokens.0);
            self.stream.events += times.len() as u64;
        }
        if let Some(fault) = ending.error.as_ref().filter(|fault| fault.kind != FaultKind::Stopped) {
            let http_status = if fault.kind == FaultKind::Http { ending.http_status } else { None };
            let count = self.errors.entry((fault.kind, http_status)).or_default();
            *count += 1;
            let message = fault.message.chars().take(MAX_MESSAGE_CHARS).collect();
            self.latest_error = Some(LatestError { kind: fault.kind, http_status, message, count: *count });
        }
    }

    fn settle(&mut self, task: &Task) {
        let Some(window) = self.window else { return };
        let (place, criteria) = (window.place(task), self.criteria.of(task));
        if place == WindowPlace::Outside {
            return;
        }
        self.tally.count(task, criteria.judge(task), place);
        let (timing, end) = (criteria.timing(task), task.last_seen());
        self.achieved += u64::from(timing.is_some() && window.contains(end));
        if place == WindowPlace::Entered {
            self.last_end = self.last_end.max(end);
            let all = [
                (Metric::E2e, &mut self.e2e),
                (Metric::Ttft, &mut self.ttft),
                (Metric::Tpot, &mut self.tpot),
            ];
            for (metric, samples) in all.into_iter().take(if self.tally.times_tokens(task) { 3 } else { 1 }) {
                if let Some(value) = timing.and_then(|timing| timing.read(metric).latency.known()) {
                    samples.push(value);
                }
            }
        }
    }
}

impl Stream {
    /// `None` if replies are not streamed, or too little time has passed.
    fn tokens_per_s(&self) -> Option<f64> {
        let [(from, before), (to, after)] = self.looks?;
        let per_event = if self.events > 0 { self.tokens as f64 / self.events as f64 } else { 1.0 };
        (after > before && to - from >= SHORTEST)
            .then(|| (after - before) as f64 * per_event / (to - from).secs())
    }
}
