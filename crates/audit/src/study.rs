//! What a sweep and a search share: several runs of one workload, each at its own load.

use std::collections::{BTreeMap, BTreeSet};

use ledger::{
    Axis, Configuration, Manifest, Metric, Overload, Pattern, Purpose, Stat, StopReason, Study, StudyRun,
};
use serde::Serialize;
use words::{Code, Effect, Finding, Text, Unit, finding, list, phrase, study as say};

use crate::flow::RequestResult;
use crate::{
    AppliedSlo, BottleneckKind, ChosenPercentiles, Cost, Counts, Distribution, Evidence, Figure, Figures,
    Level, LoadUnit, Misses, PercentileSlo, Provenance, Reason, Requirement, RunReport, RunSource,
    RunSummary, Scenario, SessionCounts, State, Tasks,
};

/// Findings that follow from a run's load. A study's table shows as much, so its findings leave them out.
const OF_THE_LOAD: [Code; 9] = [
    Code::PercentilesPass,
    Code::GrowingBacklog,
    Code::Overloaded,
    Code::UnsteadyWindow,
    Code::LittlesLaw,
    Code::SlotWait,
    Code::Interrupted,
    Code::ScenarioUnsound,
    Code::FarBelowCapacity,
];

/// With none of so many requests over a threshold, their p99 is within it at 95% confidence.
const REQUESTS_FOR_P99: f64 = 300.0;

/// So many completions give a rate by themselves.
const STEADY_COMPLETIONS: u64 = 30;

/// One run of a sweep or a search, and its report.
pub type AuditedRun = (StudyRun, RunReport);

/// What the reports of a sweep and a search both have: the settings that every run shares, and where they came from.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StudySettings {
    pub slo: AppliedSlo,
    /// What its goodput counts.
    #[serde(rename = "unit", skip_serializing_if = "Unit::is_tokens")]
    pub work: Unit,
    /// This and `manifest` are the first run's.
    pub configuration: Configuration,
    pub manifest: Option<Manifest>,
    /// The study's folder and the files of all its runs. Whoever read them fills it in.
    pub provenance: Option<Provenance>,
    /// This and `scenario` are of the load to plan on, where a price or a demand was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<Scenario>,
    #[serde(skip)]
    pub unit: LoadUnit,
    /// What spoiled the last run and so stopped the study, such as an outage. It is among the findings too.
    #[serde(skip)]
    pub mishap: Option<Finding>,
    /// What it was asked to run. Whoever read it fills it in.
    #[serde(skip)]
    pub plan: Option<Study>,
}

/// The main results of one run of a sweep or a search.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunBrief {
    /// Its folder, inside the study's.
    pub folder: String,
    pub load: f64,
    pub purpose: Purpose,
    pub run: RunSummary,
    pub seconds: Option<f64>,
    pub tasks: Tasks,
    pub misses: Misses,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_check: Option<crate::OutputReport>,
    #[serde(skip)]
    reasons: Vec<Reason>,
    pub figures: Figures,
    /// The requests that the server completed in a second. It is under the offered rate if it refused some, or fell behind.
    pub achieved_tasks_per_s: Option<f64>,
    #[serde(skip)]
    pub(crate) offered_tasks_per_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    pub require: Option<Requirement>,
    pub sessions: Option<SessionCounts>,
    pub require_sessions: Option<Requirement>,
    pub percentile_slo: Option<PercentileSlo>,
    pub percentiles_ms: ChosenPercentiles,
    pub backlog_grows: Option<bool>,
    /// What most likely held the server back, where its metrics were scraped.
    pub limit: Option<BottleneckKind>,
    pub findings: Vec<Code>,
}

impl RunReport {
    /// It ran to its end, or was stopped as a hopeless overload, and had no mishap. So it need not be repeated.
    pub fn is_settled(&self) -> bool {
        let has_ended = matches!(self.run.stop, Some(StopReason::Complete | StopReason::Overloaded(_)));
        self.run.state == State::Imported || has_ended && self.mishaps().next().is_none()
    }

    /// It is someone's totals, with no record of any request.
    pub fn is_self_reported(&self) -> bool {
        !self.source.contents().records
    }

    /// A latency over all requests, or as a summary states it.
    pub(crate) fn latency_of_load(&self, metric: Metric) -> Distribution {
        let views = self.latency_ms.of(metric);
        if self.is_self_reported() { views.completed } else { views.entered }
    }

    /// The backlog grows, or the run was stopped as a hopeless overload.
    pub fn falls_behind(&self) -> bool {
        let grows = self.flow.backlog_grows.unwrap_or(self.is_backlog_unknown() && self.flow.durations_grow);
        grows || self.overload().is_some()
    }

    /// Whether the load is sustained and the observed shares reach what is required, whatever their sampling error.
    pub fn is_seen_to_pass(&self) -> bool {
        let shares = [self.figures.attainment, self.figures.session_attainment]
            .into_iter()
            .zip(self.answers.required());
        let percentiles = self.answers.percentile_slo.as_ref();
        self.is_sustained()
            && shares
                .into_iter()
                .all(|(share, required)| required.is_none_or(|it| share.value >= Some(it - 1e-12)))
            && percentiles.is_none_or(|it| it.verdict == crate::RequireVerdict::Pass)
    }

    /// The server kept up with this load, and no finding forbids it to pass.
    pub(crate) fn is_sustained(&self) -> bool {
        !self.falls_behind() && self.ruling_codes().next().is_none()
    }

    /// The findings that forbid a PASS or a capacity figure, apart from those that a study weighs by itself: a backlog,
    /// and a load so light that no request came.
    pub(crate) fn ruling_codes(&self) -> impl Iterator<Item = Code> {
        self.binding_codes().filter(|code| {
            let cuts_sessions = *code == Code::ShortenedSessions && self.answers.require_sessions.is_some();
            (code.has(Effect::NoPass) || code.has(Effect::NoCapacity) || cuts_sessions)
                && !matches!(code, Code::GrowingBacklog | Code::Overloaded | Code::NoTasks)
        })
    }

    /// An open loop was too short to show a trend. A closed loop has no backlog.
    pub(crate) fn is_backlog_unknown(&self) -> bool {
        let is_open = |manifest: &Manifest| matches!(manifest.load.pattern, Pattern::Open { .. });
        self.flow.backlog_grows.is_none() && self.source.manifest.as_ref().is_some_and(is_open)
    }

    /// Every request is followed to its end, so a server that falls behind completes them all, over a longer time.
    pub fn achieved_rate(&self) -> Option<f64> {
        let completed = self.detail.points.iter();
        let completed =
            completed.filter(|it| !matches!(it.result, RequestResult::Lost | RequestResult::Unfinished));
        let ends = completed.map(|point| point.due + f64::from(point.duration));
        let span = ends.clone().fold(f64::MIN, f64::max) - ends.fold(f64::MAX, f64::min);
        let window = self.window.seconds.filter(|&seconds| seconds > 0.0)?;
        let count = self.counts.tasks.completed?;
        let seconds = match self.falls_behind() {
            // It began the window on the backlog of the warm-up, and was busy between these completions.
            true if self.counts.tasks.failed == Some(0) && count >= STEADY_COMPLETIONS && span > 0.0 => span,
            true => window.max(span),
            false => window,
        };
        Some(count as f64 / seconds)
    }

    /// Why it was stopped as hopeless. Requests that failed in an outage are no overload, whatever the ledger says.
    pub fn overload(&self) -> Option<Overload> {
        match self.run.stop {
            Some(StopReason::Overloaded(overload)) if !self.had_outage() => Some(overload),
            _ => None,
        }
    }
}

impl StudySettings {
    /// There is at least one run.
    pub(crate) fn of(axis: Axis, runs: &[AuditedRun]) -> Self {
        let ((_, first), (run, last)) = (&runs[0], &runs[runs.len() - 1]);
        let RunSource { configuration, manifest, .. } = first.source.clone();
        let unit = LoadUnit::of(axis, manifest.as_ref().map(|manifest| &manifest.workload));
        let mishap = last.mishaps().next().map(|Finding { code, message }| Finding {
            code: *code,
            message: phrase::at_load(unit.name([run.load]), message),
        });
        let (slo, cost, scenario) = (first.slo.clone(), None, None);
        Self {
            slo,
            work: first.unit,
            configuration,
            manifest,
            provenance: None,
            cost,
            scenario,
            unit,
            mishap,
            plan: None,
        }
    }

    /// Takes the cost of the level at `load`, if there is one.
    pub fn price_at(&mut self, load: Option<f64>, levels: &[Level]) {
        if let Some(level) = levels.iter().find(|level| level.load == load) {
            (self.cost, self.scenario) =
                (level.report.answers.cost.clone(), level.report.answers.scenario.clone());
        }
    }
}

impl RunBrief {
    pub fn counts(&self) -> Counts {
        Counts {
            tasks: self.tasks,
            misses: self.misses.clone(),
            reasons: self.reasons.clone(),
            ..Counts::default()
        }
    }

    pub(crate) fn of((StudyRun { folder, load, purpose }, report): &AuditedRun) -> Self {
        Self {
            folder: folder.clone(),
            load: *load,
            purpose: *purpose,
            run: report.run.clone(),
            seconds: report.window.seconds,
            tasks: report.counts.tasks,
            misses: report.counts.misses.clone(),
            output_check: report.output_check.clone(),
            reasons: report.counts.reasons.clone(),
            figures: report.figures,
            achieved_tasks_per_s: report.achieved_rate(),
            offered_tasks_per_s: report.offered_rate(),
            cost: report.answers.cost.clone(),
            require: report.answers.require.clone(),
            sessions: report.sessions.as_ref().map(|sessions| sessions.counts),
            require_sessions: report.answers.require_sessions.clone(),
            percentile_slo: report.answers.percentile_slo.clone(),
            percentiles_ms: report.percentiles_ms.clone(),
            backlog_grows: report.falls_behind().then_some(true).or(report.flow.backlog_grows),
            limit: report.server.as_ref().and_then(|server| server.limit.name),
            findings: report.findings.iter().map(|finding| finding.code).collect(),
        }
    }
}

/// The runs whose figures count for a load. One that was stopped early gives way to a later one that was not.
pub fn counted(runs: &[AuditedRun], load: f64) -> impl Iterator<Item = &AuditedRun> {
    let own = move || {
        runs.iter().enumerate().filter(move |(_, (run, report))| run.load == load && report.is_settled())
    };
    let last_whole =
        own().filter(|(_, (_, report))| report.overload().is_none()).map(|(at, _)| at).next_back();
    own()
        .filter(move |(at, (_, report))| report.overload().is_none() || Some(*at) > last_whole)
        .map(|(_, run)| run)
}

/// A study's `own` findings, and then those of its runs, once each, with the loads at which they arose.
pub(crate) fn findings(own: Vec<Finding>, unit: LoadUnit, runs: &[&AuditedRun]) -> Vec<Finding> {
    let settled = || runs.iter().filter(|(_, report)| report.is_settled());
    let mut found: Vec<Finding> = Vec::new();
    for (run, report) in settled() {
        for first in report.findings.iter().filter(|it| !OF_THE_LOAD.contains(&it.code)) {
            if found.iter().any(|it| it.code == first.code) {
                continue;
            }
            let affected = settled().filter(|(_, report)| report.has_finding(first.code));
            let mut loads: Vec<_> = affected.clone().map(|(run, _)| run.load).collect();
            loads.sort_by(f64::total_cmp);
            loads.dedup();
            let longer = affected.filter_map(|(_, report)| seconds_for_p99(report)).reduce(f64::max);
            let longer = longer.filter(|_| first.code == Code::FewSamples).map(rough_time);
            let message = match &loads[..] {
                [only] if longer.is_some() => say::too_few_for_p99_once(unit.at(*only), longer),
                all if longer.is_some() => say::too_few_for_p99(unit.name(all.iter().copied()), longer),
                _ if settled().all(|(_, report)| report.findings.contains(first)) => first.message.clone(),
                [only] => phrase::at_load(unit.name([*only]), &first.message),
                all => {
                    phrase::at_loads(unit.name(all.iter().copied()), unit.name([run.load]), &first.message)
                }
            };
            found.push(Finding { code: first.code, message });
        }
    }
    let unsettled = list(runs.iter().filter(|(_, report)| !report.is_settled()).map(|(run, _)| &run.folder));
    found.extend(unsettled.non_empty().map(finding::runs_set_aside));
    // That the server is simulated matters more than any of them.
    let (simulated, rest) = found.into_iter().partition(|it| it.code == Code::Simulated);
    [simulated, own, rest].concat()
}

/// How long a run like this one takes to send enough requests for a p99.
fn seconds_for_p99(report: &RunReport) -> Option<f64> {
    Some(REQUESTS_FOR_P99 / report.figures.entered_tasks_per_s.value.filter(|&rate| rate > 0.0)?)
}

/// A length of time in the unit that suits it, rounded up.
pub fn rough_time(seconds: f64) -> Text {
    let count = |unit: f64| (seconds / unit).ceil() as u64;
    match seconds {
        ..120.0 => say::seconds(count(1.0)),
        ..7200.0 => say::minutes(count(60.0)),
        _ => say::hours(count(3600.0)),
    }
}

/// The findings that forbid any of these runs to pass, once each.
pub(crate) fn ruling_codes(reports: &[&RunReport]) -> Vec<Code> {
    Vec::from_iter(reports.iter().flat_map(|report| report.ruling_codes()).collect::<BTreeSet<_>>())
}

/// The mean of each figure. It is unknown if any is, or if there is no report. It has the units of `like`.
pub(crate) fn mean_figures(reports: &[&RunReport], like: &RunReport) -> Figures {
    Figures::from_fn(Some(&like.figures), |pick| {
        mean_figure(&Vec::from_iter(reports.iter().map(|report| pick(&report.figures))))
    })
}

fn mean_figure(all: &[Figure]) -> Figure {
    let evidence = all.iter().map(|figure| figure.evidence).max().unwrap_or(Evidence::Unknown);
    let mean = |end: fn(Figure) -> Option<f64>| {
        Figure::ratio(all.iter().copied().map(end).sum(), Some(all.len() as f64), evidence)
    };
    mean(|figure| figure.value).up_to(mean(Figure::upper))
}

/// Each latency over all requests. Percentiles cannot be averaged, so each is the worst run's.
pub(crate) fn worst_latencies(reports: &[&RunReport]) -> BTreeMap<Metric, Distribution> {
    let worst = |metric| {
        let views = || reports.iter().map(|report| report.latency_of_load(metric));
        let mut worst =
            Distribution { count: views().map(|view| view.count).sum(), ..Distribution::default() };
        for stat in Stat::ALL {
            *worst.slot(stat) = views().map(|view| view.get(stat)).reduce(|a, b| Some(a?.max(b?))).flatten();
        }
        (metric, worst)
    };
    Metric::ALL.map(worst).into()
}
