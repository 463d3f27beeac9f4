//! The audit itself: tasks go in one at a time, and a worksheet comes out.

mod counts;

use ledger::{
    Closing, CountSource, Ending, Manifest, Metric, Nanos, Pattern, Slo, StopReason, StopRule, Task,
};

use self::counts::{Bridge, LatencyTally};
use crate::client::ClientTally;
use crate::findings::{self, Signs};
use crate::latency::{Timing, Verdict, judge};
use crate::lengths::LengthTally;
use crate::tokens::{Output, TokenSum};
use crate::window::{Carried, Place, Window};
use crate::{
    Design, Evidence, Figure, Figures, Interval, Promise, RunSummary, SloSource, State, Tokens, WindowReport,
    Worksheet,
};

/// What a reader may ask anew of a finished run.
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub slo: Option<Slo>,
    pub window: Option<Interval>,
}

pub struct Audit {
    manifest: Manifest,
    promise: Promise,
    /// The end of warm-up.
    origin: Nanos,
    window: Window,
    /// The window is the run's own, so it ends early if the run did.
    is_own_window: bool,
    /// The first due time and the last end of the tasks that entered.
    span: Option<(Nanos, Nanos)>,
    last_seen: Nanos,
    ledger_tasks: u64,
    ledger_attempts: u64,
    carried_in: Carried,
    carried_out: Carried,
    input: TokenSum,
    /// Inside the window, of any task.
    delivered: Output,
    /// Of the tasks that entered, at any time.
    of_entered: Output,
    /// A verdict on TPOT rests on a count of events.
    judged_on_estimate: bool,
    bridge: Bridge,
    latencies: LatencyTally,
    lengths: LengthTally,
    client: ClientTally,
    signs: Signs,
}

impl Audit {
    /// `start` is the end of warm-up, if the run got that far.
    pub fn new(manifest: Manifest, start: Option<Nanos>, question: Question) -> Self {
        let (limits, source) = match (question.slo, &manifest.slo) {
            (Some(slo), _) => (slo, SloSource::Report),
            (None, Some(slo)) => (slo.clone(), SloSource::Run),
            (None, None) => (Slo::default(), SloSource::Default),
        };
        let own_window = match manifest.load.stop {
            StopRule::Duration(end) => Some(Interval { start: Nanos::ZERO, end }),
            StopRule::Requests(_) => None,
        };
        let origin = start.unwrap_or(Nanos::MAX);
        let window = (question.window.or(own_window)).map_or(Window::Span, |Interval { start, end }| {
            Window::Fixed { start: origin + start, end: origin + end }
        });
        Self {
            manifest,
            bridge: Bridge::new(&limits),
            promise: Promise { limits, source, scope: "latency only" },
            origin,
            window,
            is_own_window: question.window.is_none(),
            span: None,
            last_seen: Nanos::ZERO,
            ledger_tasks: 0,
            ledger_attempts: 0,
            carried_in: Carried::default(),
            carried_out: Carried::default(),
            input: TokenSum::default(),
            delivered: Output::default(),
            of_entered: Output::default(),
            judged_on_estimate: false,
            latencies: LatencyTally::default(),
            lengths: LengthTally::default(),
            client: ClientTally::default(),
            signs: Signs::default(),
        }
    }

    pub fn add(&mut self, task: &Task) {
        let last_seen = task.last_seen();
        self.last_seen = self.last_seen.max(last_seen);
        self.ledger_tasks += 1;
        self.ledger_attempts += task.attempts.len() as u64;
        let place = self.window.place(task);
        if place == Place::Outside {
            return;
        }
        let verdict = judge(task, &self.promise.limits);
        self.add_tokens(task, &verdict, place);
        if place == Place::CarriedIn {
            self.carried_in.tasks += 1;
            return;
        }
        self.carried_out.tasks += u64::from(self.window.is_over_by(last_seen));
        let (first_due, last_end) = self.span.unwrap_or((task.due, last_seen));
        self.span = Some((first_due.min(task.due), last_end.max(last_seen)));
        self.bridge.add(task, &verdict);
        self.latencies.add(Timing::of(task));
        self.client.add(task);
        self.client.doubtful_misses += u64::from(matches!(verdict, Verdict::Late { doubtful: true, .. }));
        self.signs.opening_wave += u64::from(task.due == self.origin);
        if let Some(attempt) = task.completing_attempt() {
            self.lengths.add(task, &attempt.ending);
            self.signs.add(&attempt.ending);
            self.judged_on_estimate |= is_estimate(&attempt.ending)
                && self.promise.limits.limits().any(|(metric, _)| metric == Metric::Tpot);
        }
    }

    fn add_tokens(&mut self, task: &Task, verdict: &Verdict, place: Place) {
        let completing = task.completing_attempt();
        for attempt in &task.attempts {
            let ending = &attempt.ending;
            let completes = completing.is_some_and(|completing| std::ptr::eq(completing, attempt));
            let is_good = (!completes || *verdict != Verdict::Unknown)
                .then_some(completes && *verdict == Verdict::Good);
            // A prompt has been read by the time that its first token comes.
            if self.window.holds(ending.first_token_ns.or(ending.ended_ns).unwrap_or(attempt.begun)) {
                match ending.input {
                    Some(count) => self.input.add(count.tokens.0.into(), count.source),
                    None if completes => self.input.add_unknown(None),
                    None => {}
                }
            }
            let of_entered = self.of_entered.sums(is_good).filter(|_| place == Place::Entered);
            let Some(count) = ending.output else {
                let limit = task.target_output.map(|target| target.0.into());
                let delivered =
                    self.delivered.sums(is_good).filter(|_| !self.window.is_over_by(attempt.begun));
                delivered.chain(of_entered).for_each(|sum| sum.add_unknown(limit));
                continue;
            };
            let (inside, after) = self.window.split(attempt, count.tokens.0.into());
            of_entered.for_each(|sum| sum.add(count.tokens.0.into(), count.source));
            self.delivered.sums(is_good).for_each(|sum| sum.add(inside, count.source));
            match place {
                Place::CarriedIn => self.carried_in.tokens += inside,
                _ => self.carried_out.tokens += after,
            }
        }
    }

    pub fn finish(mut self, closing: &Closing) -> Worksheet {
        let stopped_at = closing.stop.as_ref().map_or(self.last_seen, |stop| stop.at_ns);
        let is_complete = closing.stop.as_ref().is_some_and(|stop| stop.reason == StopReason::Complete);
        let window = self.window_report(stopped_at);
        let is_closed_loop = matches!(self.manifest.load.pattern, Pattern::Closed { .. });
        self.signs.idle_share = self.client.idle_share(is_closed_loop);
        self.signs.uncounted = self.delivered.generated.uncounted;
        self.signs.run_seconds = (stopped_at - self.origin).secs().max(0.0);

        let latency_ms = std::mem::take(&mut self.latencies).report();
        let figures = self.figures(window.seconds, latency_ms.tpot.completed.p50);
        let tasks = self.bridge.tasks();
        let mut worksheet = Worksheet {
            format: 1,
            run: RunSummary {
                id: self.manifest.run_id.clone(),
                row: crate::row::digest(&self.manifest, &self.promise.limits),
                state: if is_complete { State::Complete } else { State::Interrupted },
                tasks: self.ledger_tasks,
                attempts: self.ledger_attempts,
            },
            slo: self.promise,
            window,
            tasks,
            attempts: self.bridge.attempts,
            reasons: self.bridge.reasons(),
            misses: self.bridge.misses,
            tokens: Tokens {
                input: self.input.least(),
                generated: self.delivered.generated.least(),
                good: tasks.good.and(self.delivered.good.least()),
            },
            figures,
            latency_ms,
            lengths: self.lengths.report(),
            client: self.client.report(is_closed_loop),
            findings: Vec::new(),
            manifest: self.manifest,
        };
        worksheet.findings = findings::find(&worksheet, closing, &self.signs);
        worksheet
    }

    fn window_report(&self, stopped_at: Nanos) -> WindowReport {
        let (design, (start, end)) = match self.window {
            Window::Span => (Design::Span, self.span.unwrap_or((self.origin, self.origin))),
            Window::Fixed { start, end } if self.is_own_window => {
                (Design::Fixed, (start, end.min(stopped_at).max(start)))
            }
            Window::Fixed { start, end } => (Design::Fixed, (start, end)),
        };
        let Self { carried_in, carried_out, .. } = *self;
        WindowReport {
            design,
            seconds: (end - start).secs(),
            start_s: (start - self.origin).secs(),
            carried_in,
            carried_out,
        }
    }

    fn figures(&self, seconds: f64, median_tpot_ms: Option<f64>) -> Figures {
        let base = if self.manifest.server.simulated { Evidence::Simulated } else { Evidence::Measured };
        let judged = if self.judged_on_estimate { base.max(Evidence::Estimated) } else { base };
        let counted = if self.signs.estimated > 0 { base.max(Evidence::Estimated) } else { base };
        let tasks = self.bridge.tasks();
        let good_tasks_per = |whole: f64| {
            let per = |good: Option<u64>| Figure::ratio(good.map(|good| good as f64), Some(whole), judged);
            per(tasks.good).up_to(per(tasks.good.map(|good| good + tasks.unjudged)))
        };
        let if_judged = |figure| if tasks.good.is_some() { figure } else { Figure::UNKNOWN };
        let Output { generated, good, maybe_good } = self.delivered;
        let most_good = Figure::ratio(maybe_good.most().map(|tokens| tokens as f64), Some(seconds), judged);
        Figures {
            attainment: good_tasks_per(tasks.entered as f64),
            good_output_share: if_judged(self.of_entered.good_share(judged)),
            goodput_tokens_per_s: if_judged(good.per_second(seconds, judged).up_to(most_good)),
            output_tokens_per_s: generated.per_second(seconds, base),
            input_tokens_per_s: self.input.per_second(seconds, base),
            user_tokens_per_s: Figure::ratio(Some(1000.0), median_tpot_ms, counted),
            good_tasks_per_s: good_tasks_per(seconds),
            entered_tasks_per_s: Figure::ratio(Some(tasks.entered as f64), Some(seconds), base),
        }
    }
}

pub(crate) fn is_estimate(ending: &Ending) -> bool {
    ending.output.is_some_and(|count| count.source == CountSource::Events && count.tokens.0 > 0)
}
