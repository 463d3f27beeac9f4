//! One workload at several loads, and the loads worth knowing: they are seldom the same.

mod signals;

use std::collections::BTreeMap;

use ledger::{Axis, Kind, Metric, Overload, Series};
use serde::Serialize;
use words::{Code, Finding, finding, list, percent};

pub use self::signals::{Signal, Signals};
use crate::study::{self, Audited, Common, RunBrief};
use crate::{Distribution, Figures, RequireVerdict, Screen, Worksheet};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sweep {
    pub format: u32,
    pub kind: &'static str,
    pub axis: Axis,
    pub screen: Screen,
    pub screen_is_default: bool,
    pub require: Option<f64>,
    /// Each of these four is a stage's load. This one has the most goodput.
    pub peak: Option<f64>,
    /// The most throughput for each second of mean end-to-end time.
    pub knee: Option<f64>,
    /// The most throughput among the stages that pass the screen and keep up.
    pub fastest_passing: Option<f64>,
    /// The highest load that is shown to meet `require`, and keeps up.
    pub highest_required: Option<f64>,
    pub signals: Option<Signals>,
    pub stages: Vec<Stage>,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub common: Common,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stage {
    pub load: f64,
    pub state: StageState,
    pub overload: Option<Overload>,
    /// The mean of its runs.
    pub figures: Figures,
    /// The least and the most of them, where there are several.
    pub goodput_range: Option<[f64; 2]>,
    pub latency_ms: BTreeMap<Metric, Distribution>,
    /// In every run.
    pub passes_screen: Option<bool>,
    /// The worst run's.
    pub require: Option<RequireVerdict>,
    pub backlog_grows: bool,
    /// The mean of each of the server's gauges, for one replica.
    pub gauges: BTreeMap<Series, f64>,
    pub runs: Vec<RunBrief>,
    #[serde(skip)]
    mean_e2e: Option<f64>,
    #[serde(skip)]
    is_backlog_unknown: bool,
    /// It keeps up, and no finding forbids a capacity figure.
    #[serde(skip)]
    is_sustained: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StageState {
    Measured,
    /// It was stopped early. Its figures are of the time until then, and it gets no mark.
    Overloaded,
    /// A lighter load was overloaded, or the sweep was interrupted.
    NotRun,
}

impl Stage {
    fn new(load: f64, runs: &[Audited], screen: &Screen) -> Self {
        let own = || study::counted(runs, load);
        let sheets: Vec<&Worksheet> = own().map(|(_, sheet)| sheet).collect();
        let overload = sheets.iter().find_map(|sheet| sheet.overload());
        let goodputs = || sheets.iter().filter_map(|sheet| sheet.figures.goodput_tokens_per_s.value);
        let range = goodputs().reduce(f64::min).zip(goodputs().reduce(f64::max));
        let e2e: Option<f64> = sheets.iter().map(|sheet| sheet.latency_ms.e2e.completed.mean).sum();
        Self {
            load,
            state: match overload {
                Some(_) => StageState::Overloaded,
                None if sheets.is_empty() => StageState::NotRun,
                None => StageState::Measured,
            },
            overload,
            figures: study::mean_figures(&sheets),
            goodput_range: range.filter(|_| sheets.len() > 1).map(Into::into),
            latency_ms: study::worst_latencies(&sheets),
            passes_screen: sheets.iter().map(|sheet| screen.passes(sheet) && overload.is_none()).min(),
            require: sheets.iter().filter_map(|sheet| Some(sheet.require.as_ref()?.verdict)).max(),
            backlog_grows: sheets.iter().any(|sheet| sheet.falls_behind()),
            is_backlog_unknown: sheets.iter().any(|sheet| sheet.is_backlog_unknown()),
            is_sustained: sheets.iter().all(|sheet| sheet.is_sustained()),
            gauges: Series::ALL
                .into_iter()
                .filter_map(|series| Some((series, mean_gauge(&sheets, series)?)))
                .collect(),
            runs: own().map(RunBrief::of).collect(),
            mean_e2e: e2e.map(|sum| sum / sheets.len() as f64),
        }
    }
}

fn mean_gauge(sheets: &[&Worksheet], series: Series) -> Option<f64> {
    let gauges = sheets.iter().filter_map(|sheet| *sheet.server.as_ref()?.gauges.get(&series)?);
    let means: Vec<_> = gauges
        .map(|it| if series.kind() == Kind::Level { it.mean / it.sources as f64 } else { it.mean })
        .collect();
    (!means.is_empty()).then(|| means.iter().sum::<f64>() / means.len() as f64)
}

impl Sweep {
    /// There is at least one run. With no screen, each limit of the SLO is held at p95.
    pub fn new(axis: Axis, loads: &[f64], screen: Option<Screen>, runs: &[Audited]) -> Self {
        let common = Common::of(&runs[0].1);
        let screen_is_default = screen.is_none();
        let screen = screen.unwrap_or_else(|| Screen::at_p95(&common.slo.loosest()));
        let mut stages: Vec<_> = loads.iter().map(|&load| Stage::new(load, runs, &screen)).collect();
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
            signals: Signals::of(&stages, &screen),
            screen,
            screen_is_default,
            require: runs[0].1.require.as_ref().map(|require| require.attainment),
            peak: best(|stage| stage.figures.goodput_tokens_per_s.value),
            knee: best(|stage| Some(stage.figures.output_tokens_per_s.value? / stage.mean_e2e?)),
            fastest_passing: best(|stage| {
                stage
                    .figures
                    .output_tokens_per_s
                    .value
                    .filter(|_| stage.passes_screen == Some(true) && stage.is_sustained)
            }),
            highest_required: best(|stage| {
                (stage.require == Some(RequireVerdict::Pass) && stage.is_sustained).then_some(stage.load)
            }),
            stages,
            findings: Vec::new(),
            common,
        };
        let (simulated, rest): (Vec<_>, Vec<_>) =
            study::gathered(runs).into_iter().partition(|it| it.code == Code::Simulated);
        sweep.findings = [simulated, sweep.doubts(), rest].concat();
        sweep
    }

    pub fn stage(&self, load: Option<f64>) -> Option<&Stage> {
        self.stages.iter().find(|stage| Some(stage.load) == load)
    }

    fn doubts(&self) -> Vec<Finding> {
        let loads = |is_so: fn(&Stage) -> bool| {
            Some(list(self.stages.iter().filter(|stage| is_so(stage)).map(|stage| stage.load.to_string())))
                .filter(|all| !all.is_empty())
        };
        let name = |load: Option<f64>| {
            load.map_or_else(words::phrase::none, |load| words::Text::plain(load.to_string()))
        };
        let attainment = |stage: &Stage| {
            stage
                .figures
                .attainment
                .value
                .map_or_else(words::phrase::unknown, |share| words::Text::plain(percent(share)))
        };
        let marks = [self.peak, self.knee, self.fastest_passing];
        let highest = self.stages.last().map(|stage| stage.load);
        let stops = self.stages.iter().filter_map(|stage| {
            let Overload { missed, of, in_flight: [from, to] } = stage.overload?;
            let message = finding::overloaded(missed, of, from, to);
            Some(Finding {
                message: words::phrase::at_load(stage.load.to_string(), message.message),
                ..message
            })
        });
        let others = [
            loads(|stage| stage.state == StageState::NotRun).map(finding::stages_not_run),
            loads(|stage| stage.state == StageState::Measured && stage.backlog_grows)
                .map(finding::stages_fall_behind),
            loads(|stage| stage.is_backlog_unknown && !stage.backlog_grows).map(finding::backlog_unknown),
            (marks.iter().any(|&mark| mark != marks[0]))
                .then(|| finding::marks_differ(name(marks[0]), name(marks[1]), name(marks[2]))),
            self.stage(self.fastest_passing)
                .map(|stage| finding::screen_is_not_attainment(stage.load.to_string(), attainment(stage))),
            (self.peak == highest && self.axis != Axis::InputTokens).then(finding::peak_not_reached),
        ];
        stops.chain(others.into_iter().flatten()).collect()
    }
}
