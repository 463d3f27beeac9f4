//! A sweep: one workload at several loads, and which of them is the peak, the knee and the fastest that passes.

mod grid;
mod imported;
mod signals;
mod stage;
mod verdict;

use ledger::{Axis, Overload};
use serde::Serialize;
use words::{Finding, Text, finding, percent, phrase};

pub use self::grid::{Grid, GridSweep};
pub use self::signals::Signals;
pub use self::stage::{Stage, StageState};
use crate::{AuditedRun, LoadUnit, RequireVerdict, Screen, StudySettings, study};

/// The report of a sweep.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sweep {
    pub format: u32,
    pub kind: &'static str,
    pub axis: Axis,
    pub screen: Screen,
    pub screen_is_default: bool,
    pub require: Option<f64>,
    pub require_sessions: Option<f64>,
    /// Where no share is required, what a load must keep besides the SLO's percentiles. Without it, a load at which
    /// every request misses a threshold could pass.
    #[serde(skip)]
    pub in_place_of_share: Option<Screen>,
    /// The load with the most goodput.
    pub peak: Option<f64>,
    /// The load with the most throughput for each second of mean end-to-end time.
    pub knee: Option<f64>,
    /// The load with the most throughput among those that pass the percentile check and keep up.
    pub fastest_passing: Option<f64>,
    /// The highest load that is confirmed to meet all that is required, and keeps up.
    pub highest_required: Option<f64>,
    pub signals: Option<Signals>,
    pub stages: Vec<Stage>,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub common: StudySettings,
}

impl Sweep {
    /// There is at least one run. With no percentile check given, the SLO gives one.
    pub fn new(axis: Axis, loads: &[f64], screen: Option<Screen>, runs: &[AuditedRun]) -> Self {
        let common = StudySettings::of(axis, runs);
        let unit = common.unit;
        let screen_is_default = screen.is_none();
        let summaries: Vec<_> =
            runs.iter().map(|(_, report)| report).filter(|it| it.is_self_reported()).collect();
        let screen = screen.unwrap_or_else(|| match summaries[..] {
            [] => Screen::of(&common.slo),
            _ => Screen::of_summaries(&common.slo, &summaries),
        });
        let has_share = runs[0].1.answers.required() != [None, None];
        let in_place_of_share = (!has_share).then(|| Screen::of_thresholds(&common.slo));
        let stage = |&load: &f64| Stage::new(load, runs, &screen, in_place_of_share.as_ref());
        let mut stages: Vec<_> = loads.iter().map(stage).collect();
        stages.sort_by(|a, b| a.load.total_cmp(&b.load));
        // Of equals, the lighter load is the better.
        let best = |score: fn(&Stage) -> Option<f64>| {
            let measured = stages.iter().rev().filter(|stage| stage.state == StageState::Measured);
            let scored =
                measured.filter_map(|stage| Some((score(stage).filter(|&score| score > 0.0)?, stage.load)));
            scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, load)| load)
        };
        let mut sweep = Self {
            format: 1,
            kind: "sweep",
            axis,
            signals: Signals::of(&stages, &screen, &common.slo.pooled()),
            screen,
            screen_is_default,
            in_place_of_share,
            require: runs[0].1.answers.require.as_ref().map(|require| require.attainment),
            require_sessions: runs[0].1.answers.require_sessions.as_ref().map(|require| require.attainment),
            peak: best(|stage| stage.figures.goodput().value),
            knee: best(|stage| Some(stage.figures.throughput().value? / stage.mean_e2e?)),
            fastest_passing: best(
                |stage| {
                    if stage.passes() { stage.figures.throughput().value } else { None }
                },
            )
            .or_else(|| best(|stage| (stage.is_self_reported && stage.passes()).then_some(stage.load))),
            highest_required: best(|stage| {
                (stage.require == Some(RequireVerdict::Pass) && stage.is_sustained()).then_some(stage.load)
            }),
            stages,
            findings: Vec::new(),
            common,
        };
        sweep.findings = study::findings(sweep.own_findings(unit), unit, &Vec::from_iter(runs));
        sweep
    }

    /// Whether anything was required of its loads: an attainment, or a percentile of the SLO.
    pub fn is_judged(&self) -> bool {
        self.require.or(self.require_sessions).is_some()
            || self.common.slo.all().any(|(_, slo)| !slo.percentiles().is_empty())
    }

    /// Some of its loads are only someone's totals, so it can show no goodput.
    pub fn is_self_reported(&self) -> bool {
        self.stages.iter().any(|stage| stage.is_self_reported)
    }

    pub fn stage(&self, load: Option<f64>) -> Option<&Stage> {
        self.stages.iter().find(|stage| Some(stage.load) == load)
    }

    fn own_findings(&self, unit: LoadUnit) -> Vec<Finding> {
        let loads = |is_so: fn(&Stage) -> bool| {
            unit.name(self.stages.iter().filter(|stage| is_so(stage)).map(|stage| stage.load)).non_empty()
        };
        let name = |load: Option<f64>| unit.name(load).non_empty().unwrap_or_else(phrase::none);
        let attainment = |stage: &Stage| {
            stage.figures.attainment.value.map(percent).map_or_else(phrase::unknown, Text::plain)
        };
        let marks = [self.peak, self.knee, self.fastest_passing];
        let highest = self.stages.last().map(|stage| stage.load);
        let stops = self.stages.iter().filter_map(|stage| {
            let Overload { missed, of, in_flight: [from, to] } = stage.overload?;
            let Finding { code, message } = finding::overloaded(missed, of, from, to);
            Some(Finding { code, message: phrase::at_load(unit.name([stage.load]), message) })
        });
        let has_overload = self.stages.iter().any(|stage| stage.overload.is_some());
        let not_run = loads(|stage| stage.state == StageState::NotRun).map(|loads| {
            let finding = finding::stages_not_run(&loads);
            if has_overload {
                finding
            } else {
                Finding { message: words::study::not_reached(loads), ..finding }
            }
        });
        let others = [
            not_run,
            loads(|stage| stage.state == StageState::Measured && stage.backlog_grows)
                .map(finding::stages_fall_behind),
            loads(|stage| stage.is_backlog_unknown && !stage.backlog_grows).map(finding::backlog_unknown),
            (marks.iter().any(|&mark| mark != marks[0]) && !self.is_self_reported())
                .then(|| finding::marks_differ(name(marks[0]), name(marks[1]), name(marks[2]))),
            self.stage(self.fastest_passing)
                .filter(|stage| !stage.is_self_reported)
                .map(|stage| finding::screen_is_not_attainment(unit.name([stage.load]), attainment(stage))),
            (self.peak == highest && self.axis != Axis::InputTokens).then(finding::peak_not_reached),
        ];
        self.common.mishap.iter().cloned().chain(stops).chain(others.into_iter().flatten()).collect()
    }
}
