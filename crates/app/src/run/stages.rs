//! The stages of a run: the probes, the rest of warm-up, the measured load, and any idle sample.

use std::sync::Arc;

use audit::{ServerGauges, SoFar};
use engine::{Engine, Halt, RequestFactory, Scraper, Stage, StagePlan};
use ledger::{
    Ending, Manifest, Nanos, Pattern, RunFolder, Shard, ShardSplit, StopReason, StopRule, TaskKind, Warmup,
};
use words::live as say;
use workload::{Schedule, Traffic};

use super::probes::{PROBE_TIMEOUT, Probes};
use super::progress::Reporter;
use super::setup::Setup;
use super::watch::Watch;
use crate::Context;
use crate::plan::{WorkloadPlan, drains_warmup};
use crate::server::Forms;

/// Agents that start part-way first send their context so far, this many at a time. All at once, most would time out.
const CACHES_FILLED_AT_ONCE: u32 = 16;

/// One run in progress.
pub struct ActiveRun<'a> {
    pub setup: &'a Setup<'a>,
    pub context: &'a Context<'a>,
    pub engine: Engine,
    pub manifest: Manifest,
    pub scraper: Option<Scraper>,
    pub workload: WorkloadPlan,
    pub forms: Forms,
    pub watch: Watch,
    pub reporter: Reporter<'a>,
    pub probes: Probes,
    /// The server has answered no request yet, and `--wait` allows for a 503 to the first.
    pub may_be_loading: bool,
    /// When the measured load begins, on the run's clock.
    pub start_at: Option<Nanos>,
}

impl ActiveRun<'_> {
    pub fn send_load(&mut self, folder: &RunFolder) -> Result<(), Halt> {
        if let Some(scraper) = &self.scraper {
            scraper.scrape_now();
        }
        match self.manifest.load.warmup {
            _ if self.setup.spec.is_quick => self.size_to_server(folder)?,
            warmup if warmup.is_none() => {}
            Warmup::Requests(tasks) => self.calibrate(tasks, PROBE_TIMEOUT, folder)?,
            Warmup::Duration(_) => self.calibrate(u64::MAX, PROBE_TIMEOUT, folder)?,
        }
        let (load, shard) = (self.manifest.load.clone(), self.manifest.shard.unwrap_or(Shard::WHOLE));
        let (start_at, timeout, split) = (self.start_at, load.timeout_ns, shard.split(load.pattern));
        let is_shared = self.manifest.shard.is_some() || start_at.is_some();
        let mut warmup = match load.warmup {
            warmup if warmup.is_none() => Warmup::NONE,
            // Filling the agents' caches is warm-up enough.
            Warmup::Requests(_) if self.workload.traffic.midway() > 0 => Warmup::NONE,
            Warmup::Requests(tasks) => Warmup::Requests(tasks.saturating_sub(self.probes.sent)),
            timed => timed,
        };
        let (pattern, schedule) = (shard.load(self.workload.peak_pattern()), self.workload.schedule.clone());
        if drains_warmup(&load, self.workload.traffic.plays_scripts()) && !warmup.is_none() {
            let factory = Arc::new(self.factory(self.workload.traffic.for_warmup(), TaskKind::Warmup, split));
            let plan = StagePlan::Warmup(own_warmup(std::mem::replace(&mut warmup, Warmup::NONE), split));
            let is_steady = load.trace.is_none() && load.steps.is_empty();
            let (pattern, schedule) = if is_steady {
                (pattern, schedule.clone())
            } else {
                (shard.load(Pattern::Closed { concurrency: 2 }), None)
            };
            self.send(&Stage {
                factory,
                pattern,
                schedule,
                plan,
                timeout,
                start_at: None,
                is_shared: false,
            })?;
        }
        if let (agents @ 1.., false) = (self.workload.traffic.midway(), load.warmup.is_none()) {
            let agents = split.count_among(agents);
            self.send(&Stage {
                factory: Arc::new(self.factory(self.workload.traffic.for_warmup(), TaskKind::Warmup, split)),
                pattern: shard.load(Pattern::Closed { concurrency: CACHES_FILLED_AT_ONCE }),
                schedule: None,
                plan: StagePlan::Warmup(Warmup::Requests(agents)),
                timeout,
                start_at: None,
                is_shared: false,
            })?;
        }
        if warmup.is_none() && !load.steps.is_empty() {
            // The window opens with the steps, and not with the first task after a pause.
            warmup = Warmup::Duration(Nanos::ZERO);
        }
        if is_shared {
            warmup = flowing_warmup(warmup, schedule.as_ref(), split);
        }
        let plan = match load.stop {
            StopRule::Duration(length) => StagePlan::Window { warmup, length, cooldown: load.cooldown_ns },
            StopRule::Requests(tasks) => {
                StagePlan::Count(split.count_among(self.workload.conversations.unwrap_or(tasks)))
            }
        };
        if let Some(scraper) = &self.scraper
            && !load.warmup.is_none()
        {
            scraper.scrape_at_rest();
        }
        let factory = Arc::new(self.factory(self.workload.traffic.clone(), TaskKind::Load, split));
        let stage = Stage { factory, pattern, schedule, plan, timeout, start_at, is_shared };
        self.send(&stage)?;
        self.setup.spec.idle_time.map_or(Ok(()), |time| self.send_idle_sample(&stage.factory, time))
    }

    /// Closes the ledger, and gives the run's last figures and the reason that the ledger records.
    pub fn end(mut self, reason: StopReason) -> (Manifest, SoFar, ledger::Result<StopReason>) {
        if let Some(scraper) = self.scraper.take() {
            scraper.scrape_at_rest();
        }
        let ended = self.engine.finish(reason, &mut |ungraded| {
            if ungraded > 0 {
                self.context.advance(say::grading(), None, say::to_grade(words::answers(ungraded)));
            }
        });
        let figures = self.reporter.finish(ended.at_ns);
        (self.manifest, figures, self.watch.close(ended, self.setup.services.main()))
    }

    /// Runs a stage to its end. If it is of probes, this returns how the first ended.
    pub fn send(&mut self, stage: &Stage) -> Result<Option<Ending>, Halt> {
        let interval = self.setup.spec.metrics.interval;
        self.engine.run(stage, &mut |engine::Progress { now, token_events, .. }| {
            let gauges = |scraper: &Scraper| ServerGauges::at(now, &scraper.latest(), interval);
            self.reporter.report(now, token_events, || self.scraper.as_ref().map(gauges));
            self.watch.halt(now)
        })
    }

    pub fn factory(&self, traffic: Traffic, kind: TaskKind, split: ShardSplit) -> RequestFactory {
        let mut destinations = self.forms.destinations();
        if kind == TaskKind::Probe {
            destinations = vec![destinations.swap_remove(self.probes.class)];
        }
        RequestFactory::new(
            traffic,
            destinations,
            &self.manifest.run_id,
            kind,
            self.setup.spec.save_text,
            split,
        )
        .with_traceparent(self.setup.spec.traceparent)
        .with_session_header(
            self.setup.session_header(&self.workload.traffic).filter(|_| kind != TaskKind::Probe),
        )
    }
}

/// A shard's part of the warm-up that flows into a window. It is a time where it can be, so that all windows open together.
fn flowing_warmup(warmup: Warmup, schedule: Option<&Schedule>, split: ShardSplit) -> Warmup {
    match (warmup, schedule) {
        (Warmup::NONE, _) => Warmup::Duration(Nanos::ZERO),
        (Warmup::Requests(count), Some(schedule)) => {
            schedule.arrivals().nth(count as usize).map_or(warmup, Warmup::Duration)
        }
        _ => own_warmup(warmup, split),
    }
}

fn own_warmup(warmup: Warmup, split: ShardSplit) -> Warmup {
    if let Warmup::Requests(count) = warmup { Warmup::Requests(split.count_among(count)) } else { warmup }
}
