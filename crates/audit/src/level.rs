//! The runs at one load, taken together. A ranking, a sweep's CSV and its workbook are made of these.

use std::collections::BTreeMap;

use ledger::{Metric, Purpose};
use serde::Serialize;

use crate::compare::Noise;
use crate::study::{self, mean_figures, worst_latencies};
use crate::{
    AuditedRun, BilledTokens, Distribution, Figures, Price, RequireVerdict, RunReport, ScenarioInputs,
    SearchReport, StageState, Sweep, Tasks,
};

/// The results of one configuration at one load.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Level {
    /// Null for a log that does not say.
    pub load: Option<f64>,
    /// Null if nothing was required.
    pub verdict: Option<RequireVerdict>,
    /// The ids of its runs.
    pub runs: Vec<String>,
    /// This and `tasks` are sums over its runs, `figures` are their means, and each latency is the worst run's.
    pub seconds: Option<f64>,
    pub tasks: Tasks,
    pub figures: Figures,
    pub latency_ms: BTreeMap<Metric, Distribution>,
    #[serde(skip)]
    pub holds: Holds,
    /// The report of its run with the most misses, with the mean figures and the billed tokens of them all.
    #[serde(skip)]
    pub report: Box<RunReport>,
    #[serde(skip)]
    pub(crate) noise: Noise,
}

/// Whether a server holds a load, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holds {
    /// It is confirmed to meet the requirement. With none, it passes a sweep's percentile check, or is a run by itself.
    Yes,
    /// It met the requirement as observed.
    Likely,
    Unsure,
    No,
}

/// What the user pays, and plans on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pricing {
    pub plan: ScenarioInputs,
    pub price: Option<Price>,
}

impl Level {
    /// There is at least one report.
    fn new(load: Option<f64>, verdict: Option<RequireVerdict>, holds: Holds, reports: &[&RunReport]) -> Self {
        let worst = reports.iter().max_by_key(|report| report.counts.misses.any).expect("a level has a run");
        let mut report = Box::new((*worst).clone());
        let count = |of: fn(&RunReport) -> Option<u64>| reports.iter().map(|report| of(report)).sum();
        report.figures = mean_figures(reports, worst);
        report.tokens.billed =
            reports.iter().map(|it| it.tokens.billed).reduce(BilledTokens::plus).unwrap_or_default();
        (report.answers.cost, report.answers.scenario) = (None, None);
        Self {
            load,
            verdict,
            runs: reports.iter().map(|report| report.run.id.clone()).collect(),
            seconds: reports.iter().map(|report| report.window.seconds).sum(),
            tasks: Tasks {
                entered: count(|it| it.counts.tasks.entered),
                completed: count(|it| it.counts.tasks.completed),
                failed: count(|it| it.counts.tasks.failed),
                timed_out: count(|it| it.counts.tasks.timed_out),
                cancelled: count(|it| it.counts.tasks.cancelled),
                unfinished: count(|it| it.counts.tasks.unfinished),
                good: count(|it| it.counts.tasks.good),
                unjudged: count(|it| it.counts.tasks.unjudged),
            },
            figures: report.figures,
            latency_ms: worst_latencies(reports),
            holds,
            report,
            noise: Noise::of(reports),
        }
    }

    /// A run or a log by itself.
    pub fn of_run(report: &RunReport) -> Self {
        let verdict = report.verdict().map(|verdict| match verdict {
            _ if report.falls_behind() => RequireVerdict::Fail,
            RequireVerdict::Pass if !report.is_sustained() => RequireVerdict::Inconclusive,
            verdict => verdict,
        });
        let holds = verdict.map_or(Holds::Yes, |verdict| Holds::of(verdict, report.is_seen_to_pass()));
        Self::new(report.source.load().map(|(_, load)| load), verdict, holds, &[report])
    }

    /// Each load that was run, from the lightest.
    pub fn of_sweep(sweep: &Sweep, runs: &[AuditedRun]) -> Vec<Self> {
        let stages = sweep.stages.iter().filter(|stage| stage.state != StageState::NotRun);
        let levels = stages.map(|stage| {
            let reports: Vec<_> = study::counted(runs, stage.load).map(|(_, report)| report).collect();
            let holds = match stage.verdict() {
                _ if stage.is_self_reported && stage.passes_screen == Some(false) => Holds::No,
                Some(verdict) => Holds::of(verdict, reports.iter().all(|report| report.is_seen_to_pass())),
                None if stage.passes() => Holds::Yes,
                None if stage.passes_screen == Some(false) || stage.backlog_grows => Holds::No,
                None => Holds::Unsure,
            };
            Self::new(Some(stage.load), stage.verdict(), holds, &reports)
        });
        levels.collect()
    }

    /// Each load that was tried, from the lightest.
    pub fn of_search(search: &SearchReport, runs: &[AuditedRun]) -> Vec<Self> {
        let mut trials: Vec<_> = search.trials.iter().filter(|it| it.run.purpose != Purpose::Alone).collect();
        trials.sort_by(|a, b| a.run.load.total_cmp(&b.run.load));
        let bracket = search.bracket();
        let levels = trials.chunk_by(|a, b| a.run.load == b.run.load).map(|trials| {
            let (last, load) = (trials[trials.len() - 1], Some(trials[0].run.load));
            let own = runs.iter().filter(|(run, _)| trials.iter().any(|it| it.run.folder == run.folder));
            let verdict = match last.verdict {
                _ if load == bracket.shown => RequireVerdict::Pass,
                RequireVerdict::Pass if load > bracket.shown => RequireVerdict::Inconclusive,
                verdict => verdict,
            };
            let holds = Holds::of(verdict, load <= bracket.passes);
            Self::new(load, Some(verdict), holds, &Vec::from_iter(own.map(|(_, report)| report)))
        });
        levels.collect()
    }

    /// Adds to its report what its good tokens cost, and the replicas that a demand needs.
    pub fn price(&mut self, Pricing { plan, price }: &Pricing) -> Result<(), String> {
        if !plan.is_empty() {
            self.report.add_scenario(plan, &[], None)?;
        }
        price.as_ref().map_or(Ok(()), |price| self.report.add_bill(price))
    }

    /// The goodput of each GPU. Unknown unless the run says how many it had.
    pub fn goodput_per_gpu(&self) -> crate::Figure {
        let share = |gpus| self.figures.goodput().times(1.0 / f64::from(gpus), crate::Evidence::Measured);
        self.report.source.gpus().map_or(crate::Figure::UNKNOWN, share)
    }
}

impl Holds {
    fn of(verdict: RequireVerdict, is_seen_to_pass: bool) -> Self {
        match verdict {
            RequireVerdict::Pass => Self::Yes,
            RequireVerdict::Inconclusive if is_seen_to_pass => Self::Likely,
            RequireVerdict::Inconclusive => Self::Unsure,
            RequireVerdict::Fail => Self::No,
        }
    }
}

impl Pricing {
    pub fn is_empty(&self) -> bool {
        self.plan.is_empty() && self.price.is_none()
    }
}
