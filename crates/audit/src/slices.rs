//! Totals for each group and each period, kept beside the audit's own and by the same [`Tally`].

mod budget;
mod calendar;
mod contrast;
mod grouping;
mod periods;

use std::cmp::Reverse;

use ledger::{Nanos, Task};

pub(crate) use self::budget::{burn_rate, target};
pub use self::calendar::{Every, Zone};
pub(crate) use self::grouping::GroupTable;
pub use self::grouping::{GroupName, Grouping};
pub use self::periods::MAX_PERIODS;
use self::periods::PeriodTally;
use crate::flow::RequestPoint;
use crate::latency::Criteria;
use crate::tally::{Basis, Tally, Totals};
use crate::window::Window;
use crate::{
    AuditOptions, ErrorBudget, FieldGroup, Figure, Figures, RequireVerdict, RunReport, RunSource, Slice,
    Slices, Verdict, WindowPlace, require,
};

/// The groups and periods of an audit in progress.
pub(crate) struct SliceTally {
    grouping: Grouping,
    window: Window,
    required: Option<f64>,
    groups: GroupTable<GroupTally>,
    periods: Option<PeriodTally>,
}

struct GroupTally {
    tally: Tally,
    /// Kept only for a verdict.
    points: Vec<RequestPoint>,
}

/// A request in the window, and the audit's verdict on it.
#[derive(Clone, Copy)]
pub(crate) struct Judged<'a> {
    pub task: &'a Task,
    pub criteria: &'a Criteria,
    pub verdict: Verdict,
    pub place: WindowPlace,
}

impl SliceTally {
    /// `origin` is the end of warm-up.
    pub fn new(options: &AuditOptions, source: &RunSource, window: Window, origin: Nanos) -> Self {
        let every = options.every.as_ref().filter(|_| source.contents().start_times);
        Self {
            grouping: options.grouping.clone(),
            window,
            required: options.require,
            groups: GroupTable::new(options.grouping.most),
            periods: every.map(|every| PeriodTally::new(every, source, window, origin)),
        }
    }

    /// `point` is that of a request which the verdicts rest on.
    #[inline]
    pub fn add(&mut self, request: Judged, point: Option<RequestPoint>, source: &RunSource) {
        if !self.grouping.by.is_empty() {
            let new = || {
                let tally = Tally::new(source, self.window);
                let is_of_one_kind = self.grouping.by.iter().any(|field| field == "class");
                GroupTally {
                    tally: if is_of_one_kind { tally.like(request.task) } else { tally },
                    points: Vec::new(),
                }
            };
            let group = self.groups.entry(self.grouping.values(request.task), new);
            group.tally.add(request.task, request.criteria, request.verdict, request.place);
            group.points.extend(point.filter(|_| self.required.is_some()));
        }
        if let Some(periods) = &mut self.periods {
            periods.add(request, source);
        }
    }

    /// As [`Tally::keep_only_totals`]. `thin` takes points out of a group's list.
    pub fn keep_only_totals(&mut self, thin: impl Fn(&mut Vec<RequestPoint>)) {
        for group in self.groups.values_mut() {
            group.tally.keep_only_totals();
            thin(&mut group.points);
        }
    }

    /// The report must have its findings, which bind each group's verdict. `edges` are those of its window.
    pub fn finish(self, report: &RunReport, basis: Basis, edges: [Nanos; 2]) -> Slices {
        if self.grouping.by.is_empty() && self.periods.is_none() {
            return Slices::default();
        }
        let target = target(self.required, &report.slo.limits);
        let budget = ErrorBudget::of(report, target);
        let group = |(name, GroupTally { mut tally, mut points }): (GroupName, GroupTally)| {
            let slice = slice(name.to_string(), &mut tally, report, basis, budget);
            points.sort_by(|a, b| a.due.total_cmp(&b.due));
            let entered = tally.counts.entered as usize;
            let judge = |required| require::judge_points(report, required, &points, entered);
            let mut require = self.required.filter(|_| entered > 0).map(judge);
            if let Some(own) =
                require.as_mut().filter(|it| name == GroupName::Other && it.verdict == RequireVerdict::Pass)
            {
                (own.verdict, own.reason) = (RequireVerdict::Inconclusive, words::slices::other_may_hide());
            }
            let slo = name
                .values()
                .map(|values| report.slo.of_class(self.grouping.own_slo(values).map(String::as_str)).clone());
            FieldGroup {
                slice,
                fields: self
                    .grouping
                    .by
                    .iter()
                    .cloned()
                    .zip(name.values().unwrap_or_default().to_vec())
                    .collect(),
                slo: slo.filter(|_| self.grouping.decides_slo(&report.slo)),
                require,
            }
        };
        let mut groups: Vec<_> = self.groups.into_sorted().into_iter().map(group).collect();
        groups.sort_by_key(|group| Reverse(group.slice.tasks.entered));
        let mut slices = Slices {
            error_budget: Some(budget),
            groups: (!self.grouping.by.is_empty()).then_some(groups),
            by: self.grouping.by,
            ..Slices::default()
        };
        slices.require_groups =
            slices.requirements().map(|(_, it)| it).min_by_key(|it| Reverse(it.verdict)).cloned();
        if let Some(tally) = self.periods {
            slices.zone = tally.zone();
            slices.periods = tally.finish(report, basis, edges, budget);
            slices.has_too_many_periods = slices.periods.is_none();
            slices.worst_periods = slices.periods.as_ref().map(|all| contrast::worst(all, target));
        }
        slices
    }
}

fn slice(name: String, tally: &mut Tally, report: &RunReport, basis: Basis, budget: ErrorBudget) -> Slice {
    let Totals { counts, tokens, figures, latency_ms, lengths, .. } = tally.take_totals(&report.slo, basis);
    let entered = tally.counts.entered as f64;
    let burn_rate = burn_rate(figures.attainment, budget.target);
    let part = report.counts.tasks.entered.filter(|&all| all > 0).map(|all| entered / all as f64);
    let budget_share = part.map_or(Figure::UNKNOWN, |part| burn_rate.times(part, burn_rate.evidence));
    Slice {
        name,
        unit: figures.unit(),
        tasks: counts.tasks,
        misses: counts.misses,
        tokens,
        figures,
        burn_rate,
        budget_share,
        latency_ms,
        lengths,
    }
}

/// No records may mean that none were kept, so it is not taken to be an idle server.
fn unknown_if_empty(mut slice: Slice) -> Slice {
    if slice.tasks.entered == Some(0) {
        slice.figures = Figures::from_fn(Some(&slice.figures), |_| Figure::UNKNOWN);
    }
    slice
}
