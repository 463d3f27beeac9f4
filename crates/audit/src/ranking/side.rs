//! One side of a ranking: its load levels, the one that it stands at, and how much more it might hold.

use ledger::{Axis, Configuration};
use serde::Serialize;
use words::{Code, Finding};

use crate::{
    AuditedRun, Cost, Counts, Figure, Figures, Holds, Level, LoadUnit, Pricing, Provenance, RequireVerdict,
    RunReport, Screen, SearchReport, StudySettings, Sweep,
};

/// With no requirement, a run with less attainment than this has been pushed to its limit.
const UNSTRAINED: f64 = 0.9;
/// A closed loop has found the server's limit if half as many users again give less than this much more throughput.
const PLATEAU: f64 = 1.05;

/// A run, a log, a sweep or a search that is to be ranked.
#[derive(Clone, Debug)]
pub struct Entrant {
    pub name: String,
    pub pricing: Pricing,
    kind: SideKind,
    axis: Option<Axis>,
    levels: Vec<Level>,
    /// The load that its own report gives as its answer.
    answer: Option<f64>,
    /// The top of the range that a search estimates its capacity to lie in.
    estimated_most: Option<f64>,
    stated_check: Option<Screen>,
    findings: Vec<Finding>,
    provenance: Option<Provenance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SideKind {
    /// A run or a log, at one load.
    Run,
    Sweep,
    Search,
}

/// A side at its best load that meets the requirement.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RankedSide {
    pub name: String,
    pub kind: SideKind,
    pub axis: Option<Axis>,
    /// Null if no load met the requirement, or a log does not say. The figures are then of the load that came nearest.
    pub load: Option<f64>,
    /// Null if nothing was required.
    pub verdict: Option<RequireVerdict>,
    /// It was never pushed to its limit, so it may hold more.
    pub is_lower_bound: bool,
    /// The lightest load above its own that it is shown not to hold, or the lightest of all if it holds none.
    pub fails_at: Option<f64>,
    /// What it is ranked by.
    pub score: Figure,
    pub figures: Figures,
    pub gpus: Option<u32>,
    pub goodput_per_gpu: Figure,
    pub cost: Option<Cost>,
    /// For the demand, if one was given.
    pub replicas_needed: Figure,
    /// Of its run with the most misses, where it has several at that load.
    #[serde(flatten)]
    pub counts: Counts,
    pub configuration: Configuration,
    pub levels: Vec<Level>,
    pub findings: Vec<Finding>,
    pub provenance: Option<Provenance>,
    #[serde(skip)]
    pub pricing: Pricing,
    /// The percentile check of a table of totals, which depends on the statistics that it has.
    #[serde(skip)]
    pub stated_check: Option<Screen>,
    /// The place of its own level.
    #[serde(skip)]
    at: usize,
    #[serde(skip)]
    estimated_most: Option<f64>,
}

impl Entrant {
    pub fn of_run(name: String, report: &RunReport) -> Self {
        Self {
            name,
            pricing: Pricing::default(),
            kind: SideKind::Run,
            axis: report.source.load().map(|(axis, _)| axis),
            levels: vec![Level::of_run(report)],
            answer: None,
            estimated_most: None,
            stated_check: None,
            findings: report.findings.clone(),
            provenance: report.source.provenance.clone(),
        }
    }

    pub fn of_sweep(name: String, sweep: &Sweep, runs: &[AuditedRun]) -> Self {
        let answer = sweep.best().map(|stage| stage.load);
        let levels = Level::of_sweep(sweep, runs);
        let entrant = Self::of_study(
            name,
            (SideKind::Sweep, sweep.axis),
            levels,
            answer,
            &sweep.findings,
            &sweep.common,
        );
        Self { stated_check: sweep.is_self_reported().then(|| sweep.screen.clone()), ..entrant }
    }

    /// It stands at the highest load that is confirmed, if there is one.
    pub fn of_search(name: String, search: &SearchReport, runs: &[AuditedRun]) -> Self {
        let (bracket, levels) = (search.bracket(), Level::of_search(search, runs));
        let answer = bracket.shown.or(bracket.passes);
        let entrant = Self::of_study(
            name,
            (SideKind::Search, search.axis),
            levels,
            answer,
            &search.findings,
            &search.common,
        );
        Self { estimated_most: search.estimate.map(|estimate| estimate.high), ..entrant }
    }

    fn of_study(
        name: String,
        (kind, axis): (SideKind, Axis),
        levels: Vec<Level>,
        answer: Option<f64>,
        findings: &[Finding],
        common: &StudySettings,
    ) -> Self {
        let (findings, provenance) = (findings.into(), common.provenance.clone());
        Self {
            name,
            pricing: Pricing::default(),
            kind,
            axis: Some(axis),
            levels,
            answer,
            estimated_most: None,
            stated_check: None,
            findings,
            provenance,
        }
    }

    /// It stands at this load in place of its own answer, unless that has more goodput.
    pub fn standing_at(self, load: Option<f64>) -> Self {
        let goodput = |load| self.levels.iter().find(|it| it.load == load)?.figures.goodput().value;
        if goodput(self.answer) > goodput(load) { self } else { Self { answer: load, ..self } }
    }

    pub(super) fn is_sweep(&self) -> bool {
        self.kind == SideKind::Sweep
    }

    /// Holds a run of which nothing is required to the percentile check, as the loads of a sweep are.
    pub(super) fn screen(&mut self) {
        for level in
            self.levels.iter_mut().filter(|level| self.kind == SideKind::Run && level.verdict.is_none())
        {
            if Screen::of(&level.report.slo).passes(&level.report) == Some(false) {
                level.holds = Holds::No;
            }
        }
    }

    /// Whether any of its runs ended.
    pub fn is_measured(&self) -> bool {
        !self.levels.is_empty()
    }
}

impl RankedSide {
    pub(super) fn new(entrant: Entrant) -> Result<Self, String> {
        let Entrant {
            name,
            pricing,
            kind,
            axis,
            mut levels,
            answer,
            estimated_most,
            stated_check,
            findings,
            provenance,
        } = entrant;
        if axis == Some(Axis::InputTokens) {
            return Err(format!(
                "{name} varies the input length, so it has no capacity to rank. Name one of its runs, or sweep \
                 --rate or --concurrency"
            ));
        }
        levels
            .iter_mut()
            .try_for_each(|level| level.price(&pricing))
            .map_err(|problem| format!("{name}: {problem}"))?;
        let at = levels
            .iter()
            .position(|level| answer.is_some() && level.load == answer)
            .or_else(|| nearest(&levels));
        let at =
            at.ok_or_else(|| format!("{name} has no run that ended. Repeat its command to resume it"))?;
        let level = &levels[at];
        let above = if level.holds == Holds::No { &levels[..] } else { &levels[at + 1..] };
        let fails_at = above.iter().find(|level| level.holds == Holds::No).and_then(|level| level.load);
        let answers = &level.report.answers;
        let mut side = Self {
            name,
            kind,
            axis,
            load: level.load.filter(|_| level.holds <= Holds::Likely),
            verdict: level.verdict,
            is_lower_bound: false,
            fails_at,
            score: Figure::UNKNOWN,
            figures: level.figures,
            gpus: level.report.source.gpus(),
            goodput_per_gpu: level.goodput_per_gpu(),
            cost: answers.cost.clone(),
            replicas_needed: answers.scenario.as_ref().map_or(Figure::UNKNOWN, |it| it.replicas_needed),
            counts: level.report.counts.clone(),
            configuration: level.report.source.configuration.clone(),
            findings,
            provenance,
            pricing,
            stated_check,
            at,
            estimated_most,
            levels,
        };
        side.is_lower_bound = side.level().holds != Holds::No && side.most_goodput() == f64::INFINITY;
        Ok(side)
    }

    /// The level that it stands at, or else the one that came nearest.
    pub fn level(&self) -> &Level {
        &self.levels[self.at]
    }

    /// The level at `fails_at`.
    pub fn failing_level(&self) -> Option<&Level> {
        self.levels.iter().find(|level| self.fails_at.is_some() && level.load == self.fails_at)
    }

    /// So many of its requests miss that it has been pushed past its limit.
    pub fn is_strained(&self) -> bool {
        self.figures.attainment.upper().is_some_and(|it| it < UNSTRAINED)
    }

    pub fn unit(&self) -> Option<LoadUnit> {
        let workload = self.level().report.source.manifest.as_ref().map(|manifest| &manifest.workload);
        Some(LoadUnit::of(self.axis?, workload))
    }

    /// The findings that keep its goodput from being taken as it stands.
    pub fn doubts(&self) -> Vec<Code> {
        let report = &self.level().report;
        report.ruling_codes().chain(report.falls_behind().then_some(Code::GrowingBacklog)).collect()
    }

    /// The cost of a million good tokens on rented GPUs, after derating.
    pub fn rented_cost(&self) -> Figure {
        let scenario = self.level().report.answers.scenario.as_ref();
        scenario.map_or(Figure::UNKNOWN, |it| it.rent_per_lot)
    }

    /// The same at its token prices.
    pub fn bought_cost(&self) -> Figure {
        self.level().report.answers.bill().map_or(Figure::UNKNOWN, |bill| bill.price_per_lot)
    }

    /// The most goodput that it could have within the requirement, at any load that its runs leave open.
    pub(super) fn most_goodput(&self) -> f64 {
        let (level, own) = (self.level(), most(self.level()));
        let throughput = |level: &Level| level.figures.throughput().upper().unwrap_or(f64::INFINITY);
        let open = self.levels[self.at..]
            .iter()
            .take_while(|it| self.fails_at.is_none() || it.load <= self.fails_at);
        let most_throughput = open.map(throughput).fold(own, f64::max);
        let Some((failing, load)) = self.failing_level().zip(level.load) else {
            return if self.is_strained() || self.has_plateau() { most_throughput } else { f64::INFINITY };
        };
        let in_proportion = |heaviest: f64| throughput(level).max(own) * heaviest / load;
        let fails_at = failing.load.unwrap_or(f64::INFINITY);
        if self.axis == Some(Axis::Rate) {
            return in_proportion(self.estimated_most.map_or(fails_at, |most| most.clamp(load, fails_at)));
        }
        // More users give more throughput, unless the server collapses under them. Then it may peak anywhere between.
        let has_collapsed = failing.tasks.completed < failing.tasks.entered
            || throughput(failing) * PLATEAU < throughput(level);
        in_proportion(fails_at - 1.0).min(if has_collapsed { f64::INFINITY } else { most_throughput })
    }

    fn has_plateau(&self) -> bool {
        let last = &self.levels[self.levels.len() - 1];
        let earlier = self.levels.iter().rfind(|level| level.load.map(|load| 1.5 * load) <= last.load);
        let throughput = |level: &Level| level.figures.throughput().value;
        let both = earlier.and_then(throughput).zip(throughput(last));
        self.kind != SideKind::Run
            && self.axis == Axis::Concurrency.into()
            && both.is_some_and(|(earlier, last)| last < earlier * PLATEAU)
    }
}

/// The most goodput that a level's own figures allow.
pub(super) fn most(level: &Level) -> f64 {
    level.figures.goodput().upper().or(level.figures.throughput().upper()).unwrap_or(f64::INFINITY)
}

/// The level that comes nearest to passing: the heaviest of the best kind, or of failures the one with the fewest misses.
fn nearest(levels: &[Level]) -> Option<usize> {
    let best = levels.iter().map(|level| level.holds).min()?;
    let places = (0..levels.len()).filter(|&at| levels[at].holds == best);
    let attainment = |at: &usize| levels[*at].figures.attainment.value.unwrap_or(0.0);
    match best {
        Holds::No => places.rev().max_by(|a, b| attainment(a).total_cmp(&attainment(b))),
        _ => places.max(),
    }
}
