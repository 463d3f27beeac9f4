//! The audit itself: requests go in one at a time, and a report comes out.

mod endless;

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use ledger::{Configuration, LedgerSummary, Manifest, Nanos, Phase, Quantity, StopReason, Task, TaskKind};
use words::{Effect, Finding, finding};

use self::endless::Thinning;
use crate::anomalies::Anomalies;
use crate::client::ClientTally;
use crate::criteria::ClassCriteria;
use crate::findings::Facts;
use crate::flow::RequestPoint;
use crate::histogram::Histogram;
use crate::mishap::Mishaps;
use crate::percentiles::PercentileTally;
use crate::report::Detail;
use crate::server::ClientCounts;
use crate::sessions::SessionTally;
use crate::slices::{Judged, SliceTally};
use crate::tally::{Basis, Tally, TokenTally, Totals};
use crate::window::{Window, WindowReport};
use crate::{
    Answers, AuditOptions, Counts, Evidence, Group, GroupKey, Groups, Interval, Keep, OutputReport,
    RunReport, RunSource, RunSummary, Slices, State, Subject, TaskRow, UNNAMED_GATE, WindowDesign,
    WindowPlace, checklist, digest, findings, flow, require, tool_summary,
};

/// Later turns of a conversation are grouped with this one.
const LAST_TURN: u32 = 20;

/// An audit in progress. It keeps totals and a few numbers for each request, so a ledger need not fit in memory.
pub struct Audit {
    source: RunSource,
    options: AuditOptions,
    criteria: ClassCriteria,
    /// The classes that went to a server whose metrics were not scraped.
    unscraped: Vec<String>,

    /// The end of warm-up, or `Nanos::MAX` if the run never got that far.
    origin: Nanos,
    window: Window,
    all: Tally,
    groups: BTreeMap<GroupKey, Tally>,
    slices: SliceTally,
    /// Present if the requests may never end.
    thinning: Option<Thinning>,
    sessions: SessionTally,
    percentiles: PercentileTally,
    seen: Seen,
}

/// What is collected for the run as a whole, and not for each group.
#[derive(Default)]
struct Seen {
    /// These three are of the whole ledger, warm-up and cool-down too.
    tasks: u64,
    attempts: u64,
    latest: Nanos,
    /// The first scheduled send time and the last end of the requests in the window.
    span: Option<(Nanos, Nanos)>,
    rows: Vec<TaskRow>,
    entered: Vec<RequestPoint>,
    carried_in: Vec<RequestPoint>,
    prompts: Histogram,
    client: ClientTally,
    client_counts: ClientCounts,
    anomalies: Anomalies,
    mishaps: Mishaps,
    output: OutputReport,
}

impl Audit {
    pub fn new(subject: Subject, mut options: AuditOptions) -> Self {
        let criteria = ClassCriteria::new(&subject, &options);
        // No single request can miss a turnaround, so a verdict on requests alone would pass whatever it was.
        if criteria.slo.has_turnaround() {
            options.require_sessions = options.require_sessions.or(options.require);
        }
        let mut source = RunSource::default();
        let (origin, own_length) = match subject {
            Subject::Run { manifest, start } => {
                source.configuration = manifest.configuration();
                (start.unwrap_or(Nanos::MAX), source.manifest.insert(*manifest).window())
            }
            Subject::Log(log) => {
                source.configuration = log.configuration.clone();
                (Nanos::ZERO, source.log.insert(*log).window)
            }
        };

        let own_window = own_length.map(|end| Interval { start: Nanos::ZERO, end });
        let window = match options.window.or(own_window) {
            Some(given @ Interval { start, end }) if source.contents().start_times => {
                Window::Fixed { start: origin + start, end: origin + end, is_own: Some(given) == own_window }
            }
            _ => Window::Span,
        };
        let all = Tally::new(&source, window);
        let (groups, percentiles) = (BTreeMap::new(), PercentileTally::new(&criteria));
        // A log with no session ids may still be of sessions. A run's requests are known to stand alone.
        let judges_sessions = options.require_sessions.is_some()
            || criteria.slo.has_turnaround()
            || source.classes().iter().any(|class| class.turns.is_some());
        let sessions = SessionTally::new(judges_sessions && source.manifest.is_some());
        Self {
            unscraped: unscraped_classes(&source, &options),
            slices: SliceTally::new(&options, &source, window, origin),
            thinning: None,
            source,
            options,
            criteria,
            origin,
            window,
            all,
            groups,
            sessions,
            percentiles,
            seen: Seen::default(),
        }
    }

    pub fn add(&mut self, task: &Task) {
        let (has_detail, is_drawn) = self.thin();
        let (criteria, last_seen, units) =
            (self.criteria.of(task), task.last_seen(), self.criteria.slo.units);
        if self.options.keep > Keep::Nothing {
            let row = TaskRow::new(
                task,
                criteria,
                units.headline(),
                self.window,
                self.time_zero(),
                self.options.keep,
            );
            self.seen.rows.push(row);
        }
        let seen = &mut self.seen;
        seen.tasks += 1;
        seen.attempts += task.attempts.len() as u64;
        seen.latest = seen.latest.max(last_seen);
        seen.anomalies.has_warmup |= task.phase == Phase::Warmup;
        if self.source.manifest.as_ref().is_some_and(|manifest| manifest.simulation.is_none()) {
            task.attempts.iter().for_each(|it| seen.mishaps.add(task.origin.replica, it.begun, &it.ending));
        }
        if self.options.metrics.is_some()
            && !task.origin.class.as_ref().is_some_and(|class| self.unscraped.contains(class))
        {
            seen.client_counts.add(task);
        }
        let place = self.window.place(task);
        if task.kind == TaskKind::Idle {
            return seen.output.add(task, true);
        }
        if has_detail {
            self.sessions.add(task, criteria, place);
        }
        if place == WindowPlace::Outside {
            return;
        }

        let verdict = criteria.judge(task);
        self.all.add(task, criteria, verdict, place);
        if let Some(manifest) = &self.source.manifest {
            for key in group_keys(task, manifest) {
                let is_of_one_kind = !matches!(key, GroupKey::Replica(_));
                let group = self.groups.entry(key).or_insert_with(|| {
                    let tally = Tally::new(&self.source, self.window);
                    if is_of_one_kind { tally.like(task) } else { tally }
                });
                group.add(task, criteria, verdict, place);
            }
        }
        let point = RequestPoint::new(task, verdict, last_seen, units);
        let drawn = (is_drawn && place == WindowPlace::Entered).then_some(point);
        self.slices.add(Judged { task, criteria, verdict, place }, drawn, &self.source);
        if place == WindowPlace::CarriedIn {
            return seen.carried_in.push(point);
        }

        seen.entered.extend(drawn);
        seen.output.add(task, false);
        if has_detail {
            self.percentiles.add(task, &self.criteria);
        }
        let (first_due, last_end) = seen.span.unwrap_or((task.due, last_seen));
        seen.span = Some((first_due.min(task.due), last_end.max(last_seen)));
        if self.source.manifest.is_some() {
            seen.client.add(task, verdict);
        }
        seen.anomalies.add(task, task.due - self.origin);
        if has_detail
            && task.unit() == units.leading()
            && let Some(prompt) = task.attempts.iter().rev().find_map(|attempt| attempt.ending.input)
        {
            seen.prompts.add(prompt.tokens.0);
        }
    }

    /// Computes the figures, then the findings about them, and last the verdicts that the findings bind.
    pub fn finish(mut self, closing: &LedgerSummary) -> RunReport {
        let stopped_at = closing.stop.as_ref().map_or(self.seen.latest, |stop| stop.at_ns);
        let has_gate = self.criteria.usual.has_quality_gate;
        let mut found = declare(&mut self.source.configuration, &self.options, has_gate);
        let (start, end) = self.edges(stopped_at);
        let basis = self.basis(end - start);
        found.extend(self.thinning.as_ref().and_then(Thinning::finding));
        let mut report = self.measure(closing, stopped_at, basis);
        tool_summary::apply(&mut report);
        take(&mut self.sessions).finish(&mut report);
        report.run.row = digest::row(&report.source.configuration, &report.slo.limits, &report.lengths);

        let Self { options, all, slices, percentiles, seen, .. } = self;
        found.extend(findings::find(&Facts {
            report: &report,
            closing,
            tally: &all,
            anomalies: &seen.anomalies,
            required: options.require,
            required_sessions: options.require_sessions,
            is_chosen_by_outcome: options.is_chosen_by_outcome,
            seconds_after_warmup: (stopped_at - self.origin).secs().max(0.0),
        }));
        if options.window.is_some() && basis.window == Evidence::Reported {
            found.push(finding::window_ignored());
        }
        report.findings = found;
        // Of a run in shards, only the first reports the server's side.
        let shard = report.source.manifest.as_ref().and_then(|manifest| manifest.shard);
        if let Some(metrics) = options.metrics
            && shard.is_none_or(|shard| shard.index == 0)
            && report.source.contents().start_times
            && end > start
        {
            report.add_server_metrics(&metrics, &seen.client_counts, [start, end]);
        }
        report.add_mishaps(seen.mishaps, closing, options.window.map(|_| [start, end]));
        report.findings.sort_by_key(|finding| finding.code);

        report.answers.require = options.require.map(|required| require::judge(&report, required));
        report.answers.require_sessions =
            options.require_sessions.map(|required| require::judge_sessions(&report, required));
        let has_survivors = report.has_effect(Effect::Survivors);
        if has_survivors && let Some(sessions) = &mut report.sessions {
            sessions.lower = None;
        }
        report.answers.percentile_slo = percentiles.judge(&report);
        report.slices = slices.finish(&report, basis, [start, end]);
        report.checklist = checklist::checks(&report, all.counts.ungraded, seen.anomalies.has_warmup);
        report
    }

    /// The report with its figures, and no findings or verdicts yet.
    fn measure(&mut self, closing: &LedgerSummary, stopped_at: Nanos, basis: Basis) -> RunReport {
        let (start, end) = self.edges(stopped_at);
        let gaps = if self.options.keep > Keep::Nothing { self.all.latencies.gap_bins() } else { None };
        let Totals { counts, tokens, figures, bounds, latency_ms, lengths } =
            self.all.take_totals(&self.criteria.slo, basis);
        let mut points = take(&mut self.seen.entered);
        points.sort_by(|a, b| a.due.total_cmp(&b.due));
        let mut flow = if self.thinning.as_ref().is_some_and(Thinning::has_begun) {
            flow::Flow::default()
        } else if self.source.has_timeline() {
            flow::describe(&points, &self.seen.carried_in, start.secs(), end.secs())
        } else {
            flow::without_timeline(&points, basis.seconds)
        };
        if !figures.units.generates() {
            (flow.peak_output_tokens_per_s, flow.peak_seconds) = (None, None);
        }
        let RunSource { manifest, log, .. } = &self.source;
        let mut simulation = manifest.as_ref().and_then(|manifest| manifest.simulation.clone());
        // A prediction's range holds only for the SLO and the window that it was simulated with.
        if let Some(simulation) =
            simulation.as_mut().filter(|_| self.options.slo.is_some() || self.options.window.is_some())
        {
            simulation.range = None;
        }
        let was_sent = manifest.is_some() && simulation.is_none();
        let is_closed_loop = self.source.concurrency().is_some();
        let client = was_sent.then(|| take(&mut self.seen.client).report(is_closed_loop));
        let epoch = manifest.as_ref().map_or_else(|| log.as_ref()?.epoch, Manifest::epoch);
        let chosen = match manifest {
            Some(manifest) if self.options.percentiles.is_empty() => &manifest.percentiles,
            _ => &self.options.percentiles,
        };
        let (percentiles_ms, latencies) = take(&mut self.all.latencies).into_ranked(chosen);
        let mut carried_in = take(&mut self.seen.carried_in);
        carried_in.sort_by(|a, b| a.due.total_cmp(&b.due));
        let detail = Detail {
            points,
            carried_in,
            session_results: Vec::new(),
            latencies: Arc::new(latencies),
            prompts: take(&mut self.seen.prompts),
            good_input: self.all.tokens.good_input.least(),
            epoch: epoch.map(|epoch| epoch + start),
            run_seconds: stopped_at.secs(),
            rows: take(&mut self.seen.rows).into(),
            origin: self.time_zero(),
            gaps,
            bounds,
        };
        RunReport {
            format: 1,
            run: self.summary(closing),
            unit: figures.unit(),
            slo: self.criteria.slo.clone(),
            window: self.window_report(start, basis.seconds),
            counts,
            tokens,
            figures,
            answers: Answers::default(),
            latency_ms,
            percentiles_ms,
            lengths,
            sessions: None,
            cache: None,
            output_check: self.criteria.slo.checks_output.then(|| take(&mut self.seen.output).concluded()),
            groups: self.take_groups(basis),
            slices: Slices::default(),
            server: None,
            simulation,
            flow,
            client,
            tool_figures: Vec::new(),
            checklist: Vec::new(),
            findings: Vec::new(),
            source: self.source.clone(),
            detail,
        }
    }

    fn summary(&self, closing: &LedgerSummary) -> RunSummary {
        let RunSource { manifest, log, .. } = &self.source;
        let stop = closing.stop.as_ref().map(|stop| stop.reason);
        let state = match stop {
            _ if log.is_some() => State::Imported,
            Some(StopReason::Complete) => State::Complete,
            _ => State::Interrupted,
        };
        let id = manifest.as_ref().map(|manifest| &manifest.run_id).or(log.as_ref().map(|log| &log.run_id));
        let (tasks, attempts) = (Some(self.seen.tasks), Some(self.seen.attempts));
        let (id, outages, unrecorded) = (id.cloned().unwrap_or_default(), Vec::new(), closing.unrecorded);
        RunSummary { id, row: String::new(), state, stop, tasks, attempts, outages, unrecorded }
    }

    fn take_groups(&mut self, basis: Basis) -> Groups {
        let (applied, mut groups) = (&self.criteria.slo, Groups::default());
        for (key, mut tally) in take(&mut self.groups) {
            let Totals { counts: Counts { tasks, misses, .. }, tokens, figures, latency_ms, lengths, .. } =
                tally.take_totals(applied, basis);
            let (list, slo) = match &key {
                GroupKey::Class(name) => (&mut groups.classes, Some(applied.of_class(Some(name)).clone())),
                GroupKey::Turn(_) => (&mut groups.turns, None),
                GroupKey::Replica(_) => (&mut groups.replicas, None),
            };
            list.push(Group {
                key,
                slo,
                unit: figures.unit(),
                tasks,
                misses,
                tokens,
                figures,
                latency_ms,
                lengths,
            });
        }
        groups
    }

    /// What reported times count from: the end of warm-up, or the start of a run that never got past it.
    fn time_zero(&self) -> Nanos {
        if self.origin == Nanos::MAX { Nanos::ZERO } else { self.origin }
    }

    /// The window's start and end, on the clock of the records.
    fn edges(&self, stopped_at: Nanos) -> (Nanos, Nanos) {
        let Window::Fixed { start, end, .. } = self.window else {
            return self.seen.span.unwrap_or((self.origin, self.origin));
        };
        // A run's own window ends early if the run did.
        let is_own = self.options.window.is_none() && self.source.log.is_none();
        (start, if is_own { end.min(stopped_at).max(start) } else { end })
    }

    /// `length` is the time between the window's edges. A log with no timeline may only state its own.
    fn basis(&self, length: Nanos) -> Basis {
        let log = self.source.log.as_ref();
        let (seconds, window) = if self.source.has_timeline() {
            (Some(length.secs()), Evidence::Measured)
        } else if matches!(self.window, Window::Fixed { .. }) {
            (Some(length.secs()), Evidence::Estimated)
        } else if let Some(reported) = log.and_then(|log| log.reported.get(&Quantity::Seconds)) {
            (Some(reported.value), Evidence::Reported)
        } else {
            let given = self.options.window.map(|window| window.end - window.start);
            (given.or_else(|| log?.window).map(Nanos::secs), Evidence::Assumed)
        };
        let has_failures = self.source.contents().failures;
        Basis { seconds, window, records: self.source.evidence(), has_failures }
    }

    fn window_report(&self, start: Nanos, seconds: Option<f64>) -> WindowReport {
        let design =
            if matches!(self.window, Window::Span) { WindowDesign::Span } else { WindowDesign::Fixed };
        let TokenTally { carried_in, carried_out, .. } = self.all.tokens;
        WindowReport { design, seconds, start_s: (start - self.origin).secs(), carried_in, carried_out }
    }
}

fn unscraped_classes(source: &RunSource, options: &AuditOptions) -> Vec<String> {
    fn server(url: &str) -> Option<&str> {
        url.split('/').nth(2)
    }
    let scraped = options.metrics.iter().flat_map(|metrics| &metrics.sources).map(|source| &source.url);
    let known: Vec<_> =
        scraped.chain(source.manifest.as_ref().map(|it| &it.target.url)).map(|url| server(url)).collect();
    let elsewhere = source
        .classes()
        .iter()
        .filter(|class| class.url.as_ref().is_some_and(|url| !known.contains(&server(url))));
    elsewhere.filter_map(|class| class.name.clone()).collect()
}

fn group_keys(task: &Task, manifest: &Manifest) -> impl Iterator<Item = GroupKey> {
    // In a run that is no mix, a class only stands for a group's own SLO.
    let is_mix = manifest.workload.classes.iter().any(|class| class.name.is_some());
    let class = task.origin.class.clone().filter(|_| is_mix).map(GroupKey::Class);
    let turn =
        task.origin.turn.filter(|_| task.unit().is_tokens()).map(|turn| GroupKey::Turn(turn.min(LAST_TURN)));
    let replica = task.origin.replica.and_then(|at| manifest.target.replicas.get(at as usize));
    [class, turn, replica.cloned().map(GroupKey::Replica)].into_iter().flatten()
}

/// Adds the settings that the reader declares to those recorded, with a finding for each that it contradicts.
fn declare(configuration: &mut Configuration, options: &AuditOptions, has_gate: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (field, value) in &options.declared {
        if let Some(recorded) = configuration.get(field)
            && !recorded.eq_ignore_ascii_case(value)
        {
            findings.push(finding::redeclared(field, recorded, value));
        }
        configuration.set(field, Some(value));
    }
    // Naming a quality check does not prove that one was made.
    let name = configuration.get("quality_gate").unwrap_or(UNNAMED_GATE).to_owned();
    configuration.set("quality_gate", Some(if has_gate { &name } else { "none" }));
    findings
}
