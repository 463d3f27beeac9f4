//! The audit of traffic that goes on without end: totals, and figures over sliding windows.
//!
//! A record is written when its request ends, so a window holds the requests that ended in it. One that held those
//! which began in it would lack the slowest, and would never see a request that outlasts it.

use std::collections::BTreeMap;

use ledger::{LedgerSummary, Log, Nanos, Outcome, Task};

use super::lag::Lag;
use super::totals::LiveFigures;
use super::windows::{SlidingWindow, Sums};
use crate::slices::{GroupTable, burn_rate, target};
use crate::tally::Basis;
use crate::{
    AppliedSlo, Audit, AuditOptions, Evidence, Figure, Figures, GroupName, Grouping, RunReport, RunSource,
    Subject,
};

/// How far ahead of ours a source's clock may be before its records count as future-dated.
const SKEW: Nanos = Nanos::from_secs(60);
/// The final report has exact percentiles and sessions if it is of no more requests than this.
const MOST_IN_DETAIL: u64 = 100_000;

/// Judges requests as they come. Their times, and every `wall`, count from the Unix epoch.
pub struct Monitor {
    audit: Audit,
    grouping: Grouping,
    lengths: Vec<Nanos>,
    target: f64,
    all: Series,
    groups: GroupTable<Series>,
    lag: Option<Lag>,
    /// The failures that may yet be retried, by their ids. The windows have them, and the audit does not.
    open: BTreeMap<u64, Placed>,
    /// The first scheduled send time and the last end.
    span: Option<[Nanos; 2]>,
    late: u64,
    future: u64,
}

/// A request, and where it went in the windows.
struct Placed {
    task: Task,
    ended: Nanos,
    sums: Sums,
    group: Option<usize>,
}

/// What is kept of one group, or of all the requests.
struct Series {
    counters: LiveFigures,
    total: Sums,
    windows: Vec<SlidingWindow>,
}

/// The state of a [`Monitor`] at one instant.
pub struct Snapshot<'a> {
    pub by: &'a [String],
    pub target: f64,
    pub all: SeriesFigures<'a>,
    pub groups: Vec<(&'a GroupName, SeriesFigures<'a>)>,
    pub lag: Option<Nanos>,
    /// Requests that had ended before the shortest window when their records came.
    pub late: u64,
    /// Requests that are dated after the time when their records came. The windows take them to have ended then.
    pub future: u64,
}

/// The counters and the windows of one group, or of all the requests.
pub struct SeriesFigures<'a> {
    pub counters: &'a LiveFigures,
    /// From the shortest. The last is of every request so far.
    pub windows: Vec<WindowFigures>,
}

/// The requests that ended in one window.
pub struct WindowFigures {
    /// `None` for every request so far.
    pub length: Option<Nanos>,
    pub requests: u64,
    pub unjudged: u64,
    pub figures: Figures,
    pub burn_rate: Figure,
}

impl Monitor {
    /// `log` says what the records hold, and `lengths` are those of the windows, from the shortest.
    pub fn new(log: Log, options: AuditOptions, lengths: Vec<Nanos>) -> Self {
        let (grouping, required) = (options.grouping.clone(), options.require);
        let audit = Audit::new(Subject::Log(Box::new(log)), options).endless(MOST_IN_DETAIL);
        Self {
            target: target(required, &audit.criteria().slo.limits),
            audit,
            groups: GroupTable::new(grouping.most),
            grouping,
            all: Series::new(&lengths),
            lengths,
            lag: None,
            open: BTreeMap::new(),
            span: None,
            late: 0,
            future: 0,
        }
    }

    pub fn slo(&self) -> &AppliedSlo {
        &self.audit.criteria().slo
    }

    /// The share of requests that should be good.
    pub fn target(&self) -> f64 {
        self.target
    }

    /// Adds a request whose record came at `wall`. It takes the place of the open failure that it `retried`, except
    /// in the counters, which cannot go down. With `open_as`, it stays open under that id.
    pub fn add(&mut self, task: &mut Task, wall: Nanos, retried: Option<u64>, open_as: Option<u64>) {
        let replaced = retried.and_then(|id| self.open.remove(&id));
        if let Some(Placed { ended, sums, group, .. }) = &replaced {
            let group = group.map(|place| self.groups.at(place));
            for series in [Some(&mut self.all), group].into_iter().flatten() {
                series.total.remove(sums);
                series.windows.iter_mut().for_each(|window| window.remove(*ended, sums));
            }
        }
        let ended = self.place(task, wall);
        self.grouping.classify(task);
        let criteria = self.audit.criteria().of(task);
        task.attempts.iter_mut().for_each(|attempt| criteria.finish_reasons.apply(&mut attempt.ending));
        let is_good = criteria.judge(task).is_good();
        let sums = Sums::of(task, is_good);
        // Anyone can ask for a model that does not exist, so failures alone may take only half of the groups.
        let room = if task.outcome() == Outcome::Completed { 1 } else { 2 };
        let (values, most) = (self.grouping.values(task), self.grouping.most.div_ceil(room));
        let group = (!self.grouping.by.is_empty())
            .then(|| self.groups.place(values, most, || Series::new(&self.lengths)));
        for series in [Some(&mut self.all), group.map(|place| self.groups.at(place))].into_iter().flatten() {
            if replaced.is_none() {
                series.counters.add_whole(task, criteria, is_good);
            }
            series.total.join(&sums);
            series.windows.iter_mut().for_each(|window| window.add(ended, &sums));
        }
        match open_as {
            Some(id) => {
                self.close(id);
                self.open.insert(id, Placed { task: task.clone(), ended, sums, group });
            }
            None => self.audit.add(task),
        }
    }

    /// Takes an open failure as final.
    pub fn close(&mut self, id: u64) {
        if let Some(Placed { task, .. }) = self.open.remove(&id) {
            self.audit.add(&task);
        }
    }

    /// When a request ended, by the windows' clock.
    fn place(&mut self, task: &Task, wall: Nanos) -> Nanos {
        let last_seen = task.last_seen();
        let is_future = last_seen > wall + SKEW;
        let least = self.lag.map(|lag| lag.least).unwrap_or_default();
        let delay = if is_future { least } else { (wall - last_seen).max(Nanos::ZERO) };
        let lag = self.lag.get_or_insert(Lag::new(delay, wall));
        lag.add(delay, wall);
        self.future += u64::from(is_future);
        self.late += u64::from(self.lengths.first().is_some_and(|&shortest| delay - lag.least > shortest));
        let ended = wall - delay;
        let began = ended - (last_seen - task.due);
        let [first, last] = self.span.unwrap_or([began, ended]);
        self.span = Some([first.min(began), last.max(ended)]);
        ended + lag.usual - lag.least
    }

    /// Sets the counters to zero, and leaves the windows. After a restart, Prometheus would take a counter that
    /// came back with a part of its old value for one that had risen by that much.
    pub fn reset_counters(&mut self) {
        for series in self.groups.values_mut().chain([&mut self.all]) {
            series.counters = LiveFigures::with_histograms();
        }
        (self.late, self.future) = (0, 0);
    }

    /// `log` says what is known of the records by now.
    pub fn snapshot(&self, wall: Nanos, log: &Log) -> Snapshot<'_> {
        let source = RunSource { log: Some(log.clone()), ..RunSource::default() };
        let (records, has_failures) = (source.evidence(), log.holds.failures);
        let now = wall - self.lag.map(|lag| lag.least).unwrap_or_default();
        let [first, last] = self.span.unwrap_or([now, now]);
        let window = |length, sums: Sums, time: Nanos| {
            let basis =
                Basis { seconds: Some(time.secs()), window: Evidence::Measured, records, has_failures };
            let figures = sums.figures(basis);
            let burn_rate = burn_rate(figures.attainment, self.target);
            WindowFigures { length, requests: sums.entered, unjudged: sums.unjudged, figures, burn_rate }
        };
        let windows = |series: &Series| {
            let sliding = series.windows.iter().map(|sliding| {
                let (start, sums) = sliding.at(now);
                window(Some(sliding.length()), sums, now - start.max(first))
            });
            sliding.chain([window(None, series.total, last - first)]).collect()
        };
        let groups = self.groups.iter().map(|(name, series)| {
            (name, SeriesFigures { counters: &series.counters, windows: windows(series) })
        });
        Snapshot {
            by: &self.grouping.by,
            target: self.target,
            all: SeriesFigures { counters: &self.all.counters, windows: windows(&self.all) },
            groups: groups.collect(),
            lag: self.lag.map(|lag| lag.usual),
            late: self.late,
            future: self.future,
        }
    }

    /// The report of every request so far. `log` says what is known of the records at the end, and
    /// `has_sessions` whether their session ids turned out to mean any.
    pub fn finish(mut self, log: Log, has_sessions: bool) -> RunReport {
        self.open.values().for_each(|open| self.audit.add(&open.task));
        self.audit.of_log(log, has_sessions).finish(&LedgerSummary::default())
    }
}

impl Series {
    fn new(lengths: &[Nanos]) -> Self {
        let windows = lengths.iter().copied().map(SlidingWindow::new).collect();
        Self { counters: LiveFigures::with_histograms(), total: Sums::default(), windows }
    }
}
