//! What a sweep and a search share: several runs of one workload, each at its own load.

use std::collections::BTreeMap;

use ledger::{Configuration, Manifest, Metric, Overload, Pattern, Purpose, StopReason, StudyRun};
use serde::Serialize;
use words::{Code, Effect, Finding, finding, list};

use crate::{
    Distribution, Evidence, Figure, Figures, LimitName, Misses, Promise, Requirement, RunSummary, Tasks,
    Worksheet,
};

/// These follow from the load, and the table shows them.
const OF_THE_LOAD: [Code; 8] = [
    Code::PercentilesPass,
    Code::GrowingBacklog,
    Code::Overloaded,
    Code::UnsteadyWindow,
    Code::LittlesLaw,
    Code::SlotWait,
    Code::Interrupted,
    Code::ClassMisses,
];

/// A run of a study, and its audit.
pub type Audited = (StudyRun, Worksheet);

/// What holds for every run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Common {
    pub slo: Promise,
    /// Of the first run, as is `manifest`.
    pub configuration: Configuration,
    pub manifest: Option<Manifest>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunBrief {
    /// Inside the study's own.
    pub folder: String,
    pub load: f64,
    pub purpose: Purpose,
    pub run: RunSummary,
    pub seconds: Option<f64>,
    pub tasks: Tasks,
    pub misses: Misses,
    pub figures: Figures,
    pub require: Option<Requirement>,
    pub backlog_grows: Option<bool>,
    /// What most likely held the server back, where its metrics were scraped.
    pub limit: Option<LimitName>,
    pub findings: Vec<Code>,
}

impl Worksheet {
    /// It ran to its end, or was stopped for good reason.
    pub fn is_settled(&self) -> bool {
        matches!(self.run.stop, Some(StopReason::Complete | StopReason::Overloaded(_)))
    }

    pub fn falls_behind(&self) -> bool {
        let grows = self.flow.backlog_grows.unwrap_or(self.is_backlog_unknown() && self.flow.stays_grow);
        grows || self.overload().is_some()
    }

    /// The server kept up with this load, and no finding forbids a capacity figure.
    pub(crate) fn is_sustained(&self) -> bool {
        !self.falls_behind() && !self.has_effect(Effect::NoCapacity)
    }

    /// A closed loop has none.
    pub(crate) fn is_backlog_unknown(&self) -> bool {
        let is_open = |manifest: &Manifest| matches!(manifest.load.pattern, Pattern::Open { .. });
        self.flow.backlog_grows.is_none() && self.manifest.as_ref().is_some_and(is_open)
    }

    pub fn overload(&self) -> Option<Overload> {
        if let Some(StopReason::Overloaded(overload)) = self.run.stop { Some(overload) } else { None }
    }
}

impl Common {
    /// A rate is then of conversations.
    pub fn has_turns(&self) -> bool {
        self.manifest
            .iter()
            .flat_map(|manifest| &manifest.workload.classes)
            .any(|class| class.turns.is_some())
    }

    pub(crate) fn of(sheet: &Worksheet) -> Self {
        Self {
            slo: sheet.slo.clone(),
            configuration: sheet.configuration.clone(),
            manifest: sheet.manifest.clone(),
        }
    }
}

impl RunBrief {
    pub(crate) fn of((StudyRun { folder, load, purpose }, sheet): &Audited) -> Self {
        Self {
            folder: folder.clone(),
            load: *load,
            purpose: *purpose,
            run: sheet.run.clone(),
            seconds: sheet.window.seconds,
            tasks: sheet.tasks,
            misses: sheet.misses.clone(),
            figures: sheet.figures,
            require: sheet.require.clone(),
            backlog_grows: sheet.falls_behind().then_some(true).or(sheet.flow.backlog_grows),
            limit: sheet.server.as_ref().and_then(|server| server.limit.name),
            findings: sheet.findings.iter().map(|finding| finding.code).collect(),
        }
    }
}

/// The runs that speak for a load. One that was stopped early gives way to a later one that was not.
pub fn counted(runs: &[Audited], load: f64) -> impl Iterator<Item = &Audited> {
    let own = move || {
        runs.iter().enumerate().filter(move |(_, (run, sheet))| run.load == load && sheet.is_settled())
    };
    let last_whole = own().filter(|(_, (_, sheet))| sheet.overload().is_none()).map(|(at, _)| at).next_back();
    own()
        .filter(move |(at, (_, sheet))| sheet.overload().is_none() || Some(*at) > last_whole)
        .map(|(_, run)| run)
}

/// The runs' own findings, once each, with the loads at which they arose.
pub(crate) fn gathered(runs: &[Audited]) -> Vec<Finding> {
    let settled = || runs.iter().filter(|(_, sheet)| sheet.is_settled());
    let mut found: Vec<Finding> = Vec::new();
    for (run, sheet) in settled() {
        for first in sheet.findings.iter().filter(|it| !OF_THE_LOAD.contains(&it.code)) {
            if found.iter().any(|it| it.code == first.code) {
                continue;
            }
            let mut loads: Vec<_> = settled()
                .filter(|(_, sheet)| sheet.has_finding(first.code))
                .map(|(run, _)| run.load)
                .collect();
            loads.sort_by(f64::total_cmp);
            loads.dedup();
            let message = match &loads[..] {
                _ if settled().all(|(_, sheet)| sheet.findings.contains(first)) => first.message.clone(),
                [only] => words::phrase::at_load(only.to_string(), &first.message),
                all => words::phrase::at_loads(
                    list(all.iter().map(f64::to_string)),
                    run.load.to_string(),
                    &first.message,
                ),
            };
            found.push(Finding { code: first.code, message });
        }
    }
    let unsettled = list(runs.iter().filter(|(_, sheet)| !sheet.is_settled()).map(|(run, _)| &run.folder));
    found.extend((!unsettled.is_empty()).then(|| finding::runs_set_aside(unsettled)));
    found
}

/// The mean of each figure. It is unknown if any is.
pub(crate) fn mean_figures(sheets: &[&Worksheet]) -> Figures {
    Figures::from_fn(|pick| {
        let all = || sheets.iter().map(|sheet| pick(&sheet.figures));
        let evidence = all().map(|figure| figure.evidence).max().unwrap_or(Evidence::Unknown);
        let mean = |end: fn(Figure) -> Option<f64>| {
            Figure::ratio(all().map(end).sum(), Some(sheets.len() as f64), evidence)
        };
        mean(|figure| figure.value).up_to(mean(|figure| figure.at_most.or(figure.value)))
    })
}

/// Of all tasks that entered. Percentiles cannot be averaged, so each is the worst run's.
pub(crate) fn worst_latencies(sheets: &[&Worksheet]) -> BTreeMap<Metric, Distribution> {
    let worst = |metric| {
        let views = || sheets.iter().map(|sheet| sheet.latency_ms.of(metric).entered);
        let mut worst =
            Distribution { count: views().map(|view| view.count).sum(), ..Distribution::default() };
        for stat in ledger::Stat::ALL {
            *worst.slot(stat) = views().map(|view| view.get(stat)).reduce(|a, b| Some(a?.max(b?))).flatten();
        }
        (metric, worst)
    };
    Metric::ALL.map(worst).into()
}
