//! The audit itself: tasks go in one at a time, and a worksheet comes out.

mod counts;
mod delivery;
mod promise;
mod sample;

use std::collections::BTreeMap;
use std::sync::Arc;

use ledger::{
    Closing, Configuration, CountSource, Ending, Holds, Log, Manifest, Metric, Metrics, Nanos, Pattern, Slo,
    StopReason, Task,
};
use words::{Finding, finding};

pub(crate) use self::counts::Bridge;
use self::counts::LatencyTally;
use self::delivery::Delivery;
use self::promise::Rulebook;
use self::sample::Sample;
use crate::client::ClientTally;
use crate::findings::{self, Signs, hides_reasoning};
use crate::flow::{self, Point};
use crate::group::LAST_TURN;
use crate::histogram::Histogram;
use crate::lengths::LengthTally;
use crate::server::Ours;
use crate::tokens::Output;
use crate::window::{Place, Window};
use crate::worksheet::Detail;
use crate::{
    Design, Evidence, Figure, Figures, Group, Interval, Keep, Part, RunSummary, SloSource, State, TaskRow,
    Tokens, WindowReport, Worksheet, checklist, require, row, summary,
};

/// Where the tasks come from.
#[derive(Clone, Debug)]
pub enum Subject {
    /// `start` is the end of warm-up, if the run got that far.
    Run { manifest: Box<Manifest>, start: Option<Nanos> },
    /// Its times count from its first measured task.
    Log(Box<Log>),
}

/// What a reader may ask anew of a finished run.
#[derive(Clone, Debug, Default)]
pub struct Question {
    /// It applies to every class.
    pub slo: Option<Slo>,
    /// Every limit is taken at this multiple.
    pub slo_factor: Option<f64>,
    pub window: Option<Interval>,
    /// The attainment to be shown.
    pub require: Option<f64>,
    pub declared: BTreeMap<String, String>,
    /// Verdicts from an outside evaluator are joined to the tasks.
    pub is_graded: bool,
    pub keep: Keep,
    /// On the clock of the tasks' own records.
    pub metrics: Option<Arc<Metrics>>,
}

pub struct Audit {
    manifest: Option<Manifest>,
    log: Option<Log>,
    question: Question,
    holds: Holds,
    rules: Rulebook,
    /// An audit of each class and each turn. They have none of their own.
    parts: Option<BTreeMap<Part, Audit>>,
    /// The end of warm-up.
    origin: Nanos,
    window: Window,
    /// The first due time and the last end of the tasks that entered.
    span: Option<(Nanos, Nanos)>,
    last_seen: Nanos,
    ledger_tasks: u64,
    ledger_attempts: u64,
    /// A verdict on TPOT rests on a count of events.
    judged_on_estimate: bool,
    rows: Vec<TaskRow>,
    entered: Vec<Point>,
    carried_in: Vec<Point>,
    prompts: Histogram,
    delivery: Delivery,
    sample: Option<Sample>,
    bridge: Bridge,
    latencies: LatencyTally,
    lengths: LengthTally,
    client: ClientTally,
    signs: Signs,
    ours: Ours,
}

impl Subject {
    /// The limits that apply, and why.
    pub fn slo(&self, given: Option<&Slo>) -> (Slo, SloSource) {
        let own = match self {
            Self::Run { manifest, .. } => &manifest.slo,
            Self::Log(log) => &log.slo,
        };
        match (given, own) {
            (Some(slo), _) => (slo.clone(), SloSource::Report),
            (None, Some(slo)) => (slo.clone(), SloSource::Run),
            (None, None) => (Slo::default(), SloSource::Default),
        }
    }
}

impl Audit {
    pub fn new(subject: Subject, question: Question) -> Self {
        let rules = Rulebook::new(&subject, &question);
        let (manifest, log, origin) = match subject {
            Subject::Run { manifest, start } => (Some(*manifest), None, start.unwrap_or(Nanos::MAX)),
            Subject::Log(log) => (None, Some(*log), Nanos::ZERO),
        };
        let holds = log.as_ref().map_or(Holds::LEDGER, |log| log.holds);
        let own_length = manifest.as_ref().map_or_else(|| log.as_ref()?.window, Manifest::window);
        let own_window = own_length.map(|end| Interval { start: Nanos::ZERO, end });
        let is_own = question.window.is_none_or(|given| Some(given) == own_window);
        let window = match question.window.or(own_window) {
            Some(Interval { start, end }) if holds.start_times => {
                Window::Fixed { start: origin + start, end: origin + end, is_own }
            }
            _ => Window::Span,
        };
        let classes = manifest.iter().flat_map(|manifest| &manifest.workload.classes);
        let is_sampled = classes.filter_map(|class| class.gate.as_ref()).any(|gate| gate.sample < 1.0);
        Self {
            manifest,
            log,
            question,
            holds,
            rules,
            parts: Some(BTreeMap::new()),
            sample: is_sampled.then(Sample::default),
            origin,
            window,
            span: None,
            last_seen: Nanos::ZERO,
            ledger_tasks: 0,
            ledger_attempts: 0,
            judged_on_estimate: false,
            rows: Vec::new(),
            entered: Vec::new(),
            carried_in: Vec::new(),
            prompts: Histogram::default(),
            delivery: Delivery::default(),
            bridge: Bridge::default(),
            latencies: LatencyTally::default(),
            lengths: LengthTally::default(),
            client: ClientTally::default(),
            signs: Signs::default(),
            ours: Ours::default(),
        }
    }

    pub fn add(&mut self, task: &Task) {
        let last_seen = task.last_seen();
        self.last_seen = self.last_seen.max(last_seen);
        self.ledger_tasks += 1;
        self.ledger_attempts += task.attempts.len() as u64;
        self.signs.has_warmup |= task.phase == ledger::Phase::Warmup;
        if self.question.keep > Keep::Nothing {
            // A run that never got past its warm-up has no later origin.
            let origin = if self.origin == Nanos::MAX { Nanos::ZERO } else { self.origin };
            self.rows.push(TaskRow::new(task, self.rules.of(task), self.window, origin, self.question.keep));
        }
        if self.question.metrics.is_some() {
            self.ours.add(task);
        }
        let place = self.window.place(task);
        if place == Place::Outside {
            return;
        }
        if task.origin.class.is_some() || task.origin.turn.is_some() || task.origin.replica.is_some() {
            self.add_to_parts(task);
        }
        let rules = self.rules.of(task);
        let verdict = rules.judge(task);
        if let Some(sample) = &mut self.sample {
            sample.add(task, verdict, place, self.window);
        }
        self.delivery.add(task, verdict.is_good(), place, self.window);
        let point = Point::new(task, verdict, last_seen);
        if place == Place::CarriedIn {
            return self.carried_in.push(point);
        }
        self.entered.push(point);
        let (first_due, last_end) = self.span.unwrap_or((task.due, last_seen));
        self.span = Some((first_due.min(task.due), last_end.max(last_seen)));
        self.bridge.add(task, verdict);
        self.latencies.add(rules.timing(task));
        if self.manifest.is_some() {
            self.client.add(task);
            self.client.doubtful_misses += u64::from(verdict.doubtful);
        }
        self.signs.add_task(task, task.due - self.origin);
        if let Some(prompt) = task.attempts.iter().rev().find_map(|attempt| attempt.ending.input) {
            self.prompts.add(prompt.tokens.0);
        }
        if let Some(attempt) = task.completing_attempt() {
            self.lengths.add(task, &attempt.ending);
            self.signs.add_reply(task, &attempt.ending);
            self.judged_on_estimate |= (is_estimate(&attempt.ending) || hides_reasoning(&attempt.ending))
                && rules.slo.limit(Metric::Tpot).is_some();
        }
    }

    fn add_to_parts(&mut self, task: &Task) {
        let (Some(parts), Some(manifest)) = (&mut self.parts, &self.manifest) else { return };
        let turn = task.origin.turn.map(|turn| Part::Turn(turn.min(LAST_TURN)));
        let replica = task
            .origin
            .replica
            .and_then(|at| manifest.target.replicas.get(at as usize))
            .cloned()
            .map(Part::Replica);
        for part in [task.origin.class.clone().map(Part::Class), turn, replica].into_iter().flatten() {
            let audit = parts.entry(part).or_insert_with(|| {
                let subject = Subject::Run { manifest: Box::new(manifest.clone()), start: Some(self.origin) };
                Self {
                    parts: None,
                    ..Self::new(
                        subject,
                        Question {
                            require: None,
                            metrics: None,
                            keep: Keep::Nothing,
                            ..self.question.clone()
                        },
                    )
                }
            });
            audit.add(task);
        }
    }

    pub fn finish(mut self, closing: &Closing) -> Worksheet {
        let groups = self.parts.take().into_iter().flatten().map(|(part, audit)| {
            Group::new(part, Self { span: self.span, last_seen: self.last_seen, ..audit }.finish(closing))
        });
        let (classes, others): (_, Vec<_>) = groups.partition(|group| matches!(group.part, Part::Class(_)));
        let (turns, replicas) = others.into_iter().partition(|group| matches!(group.part, Part::Turn(_)));
        let stopped_at = closing.stop.as_ref().map_or(self.last_seen, |stop| stop.at_ns);
        let state = match closing.stop.as_ref().map(|stop| stop.reason) {
            _ if self.log.is_some() => State::Imported,
            Some(StopReason::Complete) => State::Complete,
            _ => State::Interrupted,
        };
        let pattern = (self.manifest.as_ref().map(Manifest::own_pattern))
            .or(self.log.as_ref().and_then(|log| log.pattern));
        let (configuration, redeclared) = self.configuration();
        let concurrency = match pattern {
            Some(Pattern::Closed { concurrency }) => Some(concurrency),
            _ => configuration.get("concurrency").and_then(|count| count.parse().ok()),
        };
        self.signs.idle_share = self.client.idle_share(concurrency.is_some());
        self.signs.uncounted = self.delivery.inside.generated.uncounted;
        self.signs.run_seconds = (stopped_at - self.origin).secs().max(0.0);
        self.entered.sort_by(|a, b| a.due.total_cmp(&b.due));

        let (start, end) = self.edges(stopped_at);
        let (window, window_evidence) = self.window_report(start, end);
        let flow = if self.holds.start_times && self.holds.end_times {
            flow::describe(&self.entered, &self.carried_in, start.secs(), end.secs())
        } else {
            flow::without_timeline(&self.entered, window.seconds)
        };
        let gaps = (self.question.keep > Keep::Nothing).then(|| self.latencies.gap_bins()).flatten();
        let latency_ms = std::mem::take(&mut self.latencies).report(self.evidence());
        let mut figures = self.figures(window.seconds, window_evidence, latency_ms.tpot.completed.p50);
        let bounds = self.sample.is_some().then_some(figures);
        if let Some(sample) = &self.sample {
            sample.estimate(
                &mut figures,
                self.bridge.entered,
                self.delivery.of_entered.generated.least(),
                window.seconds,
            );
        }
        let epoch = match &self.manifest {
            Some(manifest) => manifest.epoch(),
            None => self.log.as_ref().and_then(|log| log.epoch),
        };
        let id = self
            .manifest
            .as_ref()
            .map(|manifest| &manifest.run_id)
            .or(self.log.as_ref().map(|log| &log.run_id));
        let promise = self.rules.promise;
        let Output { generated, good, .. } = self.delivery.inside;
        let mut sheet = Worksheet {
            format: 1,
            run: RunSummary {
                id: id.cloned().unwrap_or_default(),
                row: String::new(),
                state,
                stop: closing.stop.as_ref().map(|stop| stop.reason),
                tasks: Some(self.ledger_tasks),
                attempts: Some(self.ledger_attempts),
            },
            window,
            tasks: self.bridge.tasks(),
            attempts: Some(self.bridge.attempts),
            reasons: self.bridge.reasons(),
            misses: self.bridge.misses(&promise.loosest()),
            slo: promise,
            tokens: Tokens {
                input: self.delivery.input.least(),
                generated: generated.least(),
                good: self.bridge.known_good().and(good.least()),
            },
            figures,
            require: None,
            claims: Vec::new(),
            scenario: None,
            cost: None,
            energy: None,
            latency_ms,
            lengths: self.lengths.report(),
            classes,
            turns,
            replicas,
            server: None,
            flow,
            client: (self.manifest.as_ref().filter(|it| it.simulation.is_none()))
                .map(|_| self.client.report(concurrency.is_some())),
            simulation: self.manifest.as_ref().and_then(|it| it.simulation.clone()),
            tool_figures: Vec::new(),
            checklist: Vec::new(),
            findings: Vec::new(),
            configuration,
            log: self.log,
            manifest: self.manifest,
            provenance: None,
            detail: Detail {
                points: self.entered,
                prompts: self.prompts,
                good_input: self.delivery.good_input.least(),
                epoch: epoch.map(|epoch| epoch + start),
                concurrency,
                rows: self.rows.into(),
                origin: if self.origin == Nanos::MAX { Nanos::ZERO } else { self.origin },
                gaps,
                bounds,
                run_seconds: stopped_at.secs(),
            },
        };
        summary::apply(&mut sheet);
        sheet.run.row = row::digest(&sheet.configuration, &sheet.slo.limits, &sheet.lengths);
        sheet.findings = findings::find(&sheet, closing, &self.bridge, &self.signs, self.question.require);
        sheet.findings.extend(redeclared);
        let is_ignored = self.question.window.is_some() && window_evidence == Evidence::Reported;
        sheet.findings.extend(is_ignored.then(finding::window_ignored));
        let is_watcher = sheet.manifest.as_ref().and_then(|it| it.shard).is_none_or(|shard| shard.index == 0);
        if let Some(metrics) =
            self.question.metrics.filter(|_| is_watcher && self.holds.start_times && end > start)
        {
            sheet.hear_server(&metrics, &self.ours, [start, end]);
        }
        sheet.findings.sort_by_key(|finding| finding.code);
        sheet.require = self.question.require.map(|required| require::judge(&sheet, required));
        sheet.checklist = checklist::draw_up(&sheet, &self.bridge, &self.signs);
        sheet
    }

    /// The record's own fields, with those that the reader declares.
    fn configuration(&self) -> (Configuration, Vec<Finding>) {
        let mut configuration = match (&self.manifest, &self.log) {
            (Some(manifest), _) => manifest.configuration(),
            (_, log) => log.as_ref().map(|log| log.configuration.clone()).unwrap_or_default(),
        };
        let mut redeclared = Vec::new();
        for (field, declared) in &self.question.declared {
            if let Some(recorded) = configuration.get(field).filter(|old| !old.eq_ignore_ascii_case(declared))
            {
                redeclared.push(finding::redeclared(field, recorded, declared));
            }
            configuration.set(field, Some(declared));
        }
        // A gate's name proves no check.
        let named = configuration.get("quality_gate").unwrap_or(checklist::UNNAMED_GATE).to_owned();
        configuration.set("quality_gate", Some(if self.rules.has_gate() { &named } else { "none" }));
        (configuration, redeclared)
    }

    fn edges(&self, stopped_at: Nanos) -> (Nanos, Nanos) {
        match self.window {
            Window::Span => self.span.unwrap_or((self.origin, self.origin)),
            // The run's own window ends early if the run did.
            Window::Fixed { start, end, .. } if self.question.window.is_none() && self.log.is_none() => {
                (start, end.min(stopped_at).max(start))
            }
            Window::Fixed { start, end, .. } => (start, end),
        }
    }

    fn window_report(&self, start: Nanos, end: Nanos) -> (WindowReport, Evidence) {
        let design = if matches!(self.window, Window::Span) { Design::Span } else { Design::Fixed };
        let length = Some((end - start).secs());
        let (seconds, evidence) = match design {
            _ if self.holds.start_times && self.holds.end_times => (length, Evidence::Measured),
            Design::Fixed => (length, Evidence::Estimated),
            Design::Span => {
                let reported = self.log.as_ref().and_then(|log| log.reported.get(&ledger::Quantity::Seconds));
                let own = self.log.as_ref().and_then(|log| log.window);
                let given =
                    self.question.window.map(|window| window.end - window.start).or(own).map(Nanos::secs);
                reported
                    .map_or((given, Evidence::Assumed), |reported| (Some(reported.value), Evidence::Reported))
            }
        };
        let Delivery { carried_in, carried_out, .. } = self.delivery;
        (
            WindowReport { design, seconds, start_s: (start - self.origin).secs(), carried_in, carried_out },
            evidence,
        )
    }

    fn evidence(&self) -> Evidence {
        let is_simulated = self.manifest.as_ref().is_some_and(|manifest| manifest.server.simulated)
            || self.log.as_ref().is_some_and(|log| log.is_simulated);
        if is_simulated { Evidence::Simulated } else { Evidence::Measured }
    }

    fn figures(&self, seconds: Option<f64>, window: Evidence, median_tpot_ms: Option<f64>) -> Figures {
        let base = self.evidence();
        let estimated_if = |is_so: bool| if is_so { base.max(Evidence::Estimated) } else { base };
        let judged = estimated_if(self.judged_on_estimate);
        // Survivors are a sample of the tasks that entered.
        let entered = estimated_if(!self.holds.failures);
        let Bridge { unjudged, entered: tasks, .. } = self.bridge;
        let known_good = self.bridge.known_good();
        let good_tasks_per = |whole: Option<f64>, evidence| {
            let per = |good: Option<u64>| Figure::ratio(good.map(|good| good as f64), whole, evidence);
            per(known_good).up_to(per(known_good.map(|good| good + unjudged)))
        };
        let if_judged = |figure| if known_good.is_some() { figure } else { Figure::UNKNOWN };
        let Output { generated, good, maybe_good } = self.delivery.inside;
        let most_good = Figure::ratio(maybe_good.most().map(|tokens| tokens as f64), seconds, judged);
        Figures {
            attainment: good_tasks_per(Some(tasks as f64), judged.max(entered)),
            good_output_share: if_judged(self.delivery.of_entered.good_share(judged.max(entered))),
            goodput_tokens_per_s: if_judged(good.per_second(seconds, judged.max(window)).up_to(most_good)),
            output_tokens_per_s: generated.per_second(seconds, base.max(window)),
            input_tokens_per_s: self.delivery.input.per_second(seconds, base.max(window)),
            user_tokens_per_s: Figure::ratio(
                Some(1000.0),
                median_tpot_ms,
                estimated_if(self.signs.estimated + self.signs.hidden_reasoning > 0),
            ),
            good_tasks_per_s: good_tasks_per(seconds, judged.max(window)),
            entered_tasks_per_s: Figure::ratio(Some(tasks as f64), seconds, entered.max(window)),
        }
    }
}

pub(crate) fn is_estimate(ending: &Ending) -> bool {
    ending.output.is_some_and(|count| count.source == CountSource::Events && count.tokens.0 > 0)
}
