//! Tells the caller how a run is going: its phase, its figures so far and the time that is left.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use audit::{Outlook, RunMeter, RunPhase, ServerGauges, SoFar, Standing, TimeLeft};
use ledger::{Manifest, Nanos, Record};
use render::Panel;
use words::{Text, clauses, live as say};

use crate::plan::WorkloadPlan;
use crate::{Context, Event, Progress};

/// The least time between two reports of one phase.
const EVERY: Nanos = Nanos::from_millis(250);

/// The sweep or the search that a run is part of.
pub struct Series {
    /// Which of its runs this is.
    pub heading: Text,
    pub rest: Rest,
}

/// What comes after a run of a series.
pub enum Rest {
    /// The later runs together take this many times as long as this one.
    Sweep { times: f64 },
    /// `budget` is the seconds that were left as this trial began, if the search has a budget.
    Search { bracket: Option<Text>, budget: Option<f64> },
}

/// Reports one run's progress from the control thread. The recorder's thread feeds its meter, and no timed thread does.
pub struct Reporter<'a> {
    context: &'a Context<'a>,
    series: Option<&'a Series>,
    meter: Arc<Mutex<RunMeter>>,
    outlook: Outlook,
    /// When the run is meant to end, while it is still being sized.
    pub aim: Option<Nanos>,
    /// The last report's phase and time.
    last: Option<(RunPhase, Nanos)>,
}

impl<'a> Reporter<'a> {
    pub fn new(
        manifest: &Manifest,
        workload: &WorkloadPlan,
        series: Option<&'a Series>,
        context: &'a Context<'a>,
    ) -> Self {
        let meter = Arc::new(Mutex::new(RunMeter::new(manifest)));
        Self { context, series, meter, outlook: outlook(manifest, workload), aim: None, last: None }
    }

    /// What the recorder calls with each record.
    pub fn observer(&self) -> impl Fn(&Record) + Send + 'static {
        let meter = self.meter.clone();
        move |record| lock(&meter).see(record)
    }

    pub fn replan(&mut self, manifest: &Manifest, workload: &WorkloadPlan) {
        lock(&self.meter).replan(manifest);
        (self.outlook, self.aim) = (outlook(manifest, workload), None);
    }

    pub fn report(&mut self, now: Nanos, token_events: u64, server: impl FnOnce() -> Option<ServerGauges>) {
        let Standing { phase, fraction, left } = lock(&self.meter).standing(now, &self.outlook);
        if self.last.is_some_and(|(last, at)| last == phase && now - at < EVERY) {
            return;
        }
        self.last = Some((phase, now));
        let server = server();
        let so_far = lock(&self.meter).so_far(now, token_events, server);
        let title = match phase {
            RunPhase::Probing => say::probing(),
            RunPhase::WarmingUp => say::warming_up(),
            RunPhase::Measuring => say::measuring(),
            RunPhase::CoolingDown => say::cooling_down(),
        };
        let left = self.aim.map_or(left, |end| TimeLeft::About((end - now).secs()));
        self.send(title, fraction, now, left, so_far);
    }

    /// Reports the final figures of a run whose every record has been written, and returns them.
    pub fn finish(&self, now: Nanos) -> SoFar {
        let so_far = lock(&self.meter).so_far(now, 0, None);
        if so_far.ended > 0 {
            self.send(say::reporting(), None, now, TimeLeft::Unknown, so_far.clone());
        }
        so_far
    }

    fn send(&self, title: Text, fraction: Option<f64>, now: Nanos, left: TimeLeft, so_far: SoFar) {
        let own = match left {
            TimeLeft::About(seconds) => Some(say::about_left(say::clock(seconds.max(1.0)))),
            TimeLeft::AtMost(seconds) => Some(say::at_most_left(say::clock(seconds))),
            TimeLeft::Unknown => None,
        };
        let (mut all_left, mut bracket) = (left.seconds(), None);
        let whole = match (self.series.map(|series| &series.rest), left) {
            (Some(&Rest::Sweep { times }), TimeLeft::About(own)) if times > 0.0 => {
                all_left = Some(own + times * (now.secs() + own));
                all_left.map(say::clock).map(say::sweep_left)
            }
            (Some(Rest::Search { bracket: so_far, budget }), _) => {
                (all_left, bracket) = (budget.map(|budget| (budget - now.secs()).max(0.0)), so_far.clone());
                all_left.map(say::clock).map(say::budget_left)
            }
            (Some(&Rest::Sweep { times }), _) if times > 0.0 => {
                all_left = None;
                None
            }
            _ => None,
        };
        let status: Vec<_> = [say::elapsed(say::clock(now.secs()))].into_iter().chain(own).collect();
        let text = clauses([say::parts(status.iter().chain(&whole).cloned()), render::live_line(&so_far)]);
        let heading = self.series.map(|series| series.heading.clone()).into_iter().chain(whole);
        let mut panel = Panel::new(title.clone(), fraction, status).with_heading(heading.collect());
        if let Some(bracket) = bracket {
            panel = panel.with_line(say::bracket(), bracket);
        }
        (self.context.progress)(Event::Progress(Box::new(Progress {
            panel: panel.with_figures(&so_far),
            seconds_left: left.seconds(),
            job_seconds_left: all_left,
            figures: Some(so_far),
            ..Progress::new(&title, fraction, &text, self.context.language)
        })));
    }
}

fn outlook(manifest: &Manifest, WorkloadPlan { forecast, .. }: &WorkloadPlan) -> Outlook {
    Outlook::new(manifest, forecast.seconds, forecast.lengths.output.mean.unwrap_or(0.0))
}

fn lock(meter: &Mutex<RunMeter>) -> MutexGuard<'_, RunMeter> {
    meter.lock().unwrap_or_else(PoisonError::into_inner)
}
