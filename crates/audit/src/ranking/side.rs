//! One side of a ranking: its load levels, the one that it stands at, and how much more it might hold.

use ledger::{Axis, Configuration};
use serde::Serialize;
use words::{Code, Finding};

use crate::{
    AuditedRun, Cost, Counts, Figure, Figures, Holds, Level, LoadUnit, Pricing, Provenance, RequireVerdict,
    RunReport, SearchReport, StudySettings, Sweep,
};

/// With no requirement, a run with less attainment than this has been pushed to its limit.
pub(super) const UNSTRAINED: f64 = 0.9;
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
    /// The lightest load above its own that it does not hold.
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
    /// The place of its own level.
    #[serde(skip)]
    at: usize,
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
            findings: report.findings.clone(),
            provenance: report.source.provenance.clone(),
        }
    }

    pub fn of_sweep(name: String, sweep: &Sweep, runs: &[AuditedRun]) -> Self {
        let answer = sweep.best().map(|stage| stage.load);
        let levels = Level::of_sweep(sweep, runs);
        Self::of_study(name, (SideKind::Sweep, sweep.axis), levels, answer, &sweep.findings, &sweep.common)
    }

    /// It stands at the highest load that is confirmed, if there is one.
    pub fn of_search(name: String, search: &SearchReport, runs: &[AuditedRun]) -> Self {
        let (bracket, levels) = (search.bracket(), Level::of_search(search, runs));
        let answer = bracket.shown.or(bracket.passes);
        Self::of_study(
            name,
            (SideKind::Search, search.axis),
            levels,
            answer,
            &search.findings,
            &search.common,
        )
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
            findings,
            provenance,
        }
    }

    /// It stands at this load, in place of its own answer.
    pub fn standing_at(self, load: Option<f64>) -> Self {
        Self { answer: load, ..self }
    }

    /// Whether any of its runs ended.
    pub fn is_measured(&self) -> bool {
        !self.levels.is_empty()
    }
}

impl RankedSide {
    pub(super) fn new(entrant: Entrant) -> Result<Self, String> {
        let Entrant { name, pricing, kind, axis, mut levels, answer, findings, provenance } = entrant;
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
        let (level, above) = (&levels[at], &levels[at + 1..]);
        let limit = |holds| above.iter().find(|level| level.holds == holds);
        let fails_at = limit(Holds::No).or(limit(Holds::Unsure)).and_then(|level| level.load);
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
            at,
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
        scenario.map_or(Figure::UNKNOWN, |it| it.rent_per_million_good_tokens)
    }

    /// The same at its token prices.
    pub fn bought_cost(&self) -> Figure {
        self.level().report.answers.bill().map_or(Figure::UNKNOWN, |bill| bill.price_per_million_good_tokens)
    }

    /// The most goodput that it could have within the requirement, at any load that its runs leave open.
    pub(super) fn most_goodput(&self) -> f64 {
        let (level, own) = (self.level(), most(self.level()));
        let throughput = |level: &Level| level.figures.output_tokens_per_s.upper().unwrap_or(f64::INFINITY);
        let open = self.levels[self.at..]
            .iter()
            .take_while(|it| self.fails_at.is_none() || it.load <= self.fails_at);
        let most_throughput = open.map(throughput).fold(own, f64::max);
        match (self.axis, self.fails_at.zip(level.load)) {
            (Some(Axis::Rate), Some((fails_at, load))) => throughput(level).max(own) * fails_at / load,
            (_, Some(_)) => most_throughput,
            _ if self.has_plateau() || level.figures.attainment.upper().is_some_and(|it| it < UNSTRAINED) => {
                most_throughput
            }
            _ => f64::INFINITY,
        }
    }

    fn has_plateau(&self) -> bool {
        let last = &self.levels[self.levels.len() - 1];
        let earlier = self.levels.iter().rfind(|level| level.load.map(|load| 1.5 * load) <= last.load);
        let throughput = |level: &Level| level.figures.output_tokens_per_s.value;
        let both = earlier.and_then(throughput).zip(throughput(last));
        self.kind != SideKind::Run
            && self.axis == Axis::Concurrency.into()
            && both.is_some_and(|(earlier, last)| last < earlier * PLATEAU)
    }
}

/// The most goodput that a level's own figures allow.
pub(super) fn most(level: &Level) -> f64 {
    let Figures { goodput_tokens_per_s: good, output_tokens_per_s: all, .. } = level.figures;
    good.upper().or(all.upper()).unwrap_or(f64::INFINITY)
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
