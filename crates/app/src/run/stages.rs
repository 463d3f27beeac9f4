//! The stages of a run: calibration, the rest of warm-up, and the measured load.

use std::sync::Arc;

use engine::{Engine, Halt, RequestFactory, Scraper, Stage, StagePlan};
use ledger::{
    CountSource, Ending, InputTokens, Manifest, Nanos, Outcome, Pattern, RunFolder, Shard, ShardSplit,
    StopReason, StopRule, TaskKind, Warmup,
};
use workload::{Calibrator, Class, Schedule, Source, Traffic};

use super::progress;
use super::setup::Setup;
use super::watch::Watch;
use crate::plan::{WorkloadPlan, drains_warmup};
use crate::server::RequestForm;
use crate::{Context, Event};

/// A calibration probe needs only the prompt's token count, and must not hold the run up.
const PROBE_OUTPUT: u32 = 16;
const PROBE_TIMEOUT: Nanos = Nanos::from_secs(30);
/// Where lengths vary, probes are long enough to show the tokens in a word. A dataset's prompts need no calibration.
const PROBE_INPUT: u32 = 512;
const PROBE_INPUT_FOR_DATASETS: u32 = 48;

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
    pub form: RequestForm,
    pub watch: Watch,
    /// When the measured load begins, on the run's clock.
    pub start_at: Option<Nanos>,
}

impl ActiveRun<'_> {
    pub fn send_load(&mut self, folder: &RunFolder) -> Result<(), Halt> {
        let (load, shard) = (self.manifest.load.clone(), self.manifest.shard.unwrap_or(Shard::WHOLE));
        let (start_at, timeout, split) = (self.start_at, load.timeout_ns, shard.split(load.pattern));
        let is_shared = self.manifest.shard.is_some() || start_at.is_some();
        if let Some(scraper) = &self.scraper {
            scraper.scrape_now();
        }
        let mut warmup = match load.warmup {
            warmup if warmup.is_none() => Warmup::NONE,
            Warmup::Requests(tasks) => Warmup::Requests(tasks.saturating_sub(self.calibrate(tasks, folder)?)),
            timed => self.calibrate(u64::MAX, folder).map(|_| timed)?,
        };
        let (pattern, schedule) = (shard.load(self.workload.peak_pattern()), self.workload.schedule.clone());
        if drains_warmup(&load) && !warmup.is_none() {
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
        self.send(&Stage { factory, pattern, schedule, plan, timeout, start_at, is_shared })
    }

    /// Closes the ledger, and gives the reason that it records.
    pub fn end(mut self, reason: StopReason) -> (Manifest, ledger::Result<StopReason>) {
        if let Some(scraper) = self.scraper.take() {
            scraper.scrape_at_rest();
        }
        let ended = self.engine.finish(reason, &mut |ungraded| {
            if ungraded > 0 {
                let text = format!("{ungraded} answers to go");
                (self.context.progress)(Event::Progress { phase: "Grading", fraction: None, text });
            }
        });
        (self.manifest, self.watch.close(ended, &self.setup.found))
    }

    fn send(&mut self, stage: &Stage) -> Result<(), Halt> {
        self.engine.run(stage, &mut |progress| {
            progress::report(progress, &self.manifest, self.context);
            self.watch.halt(progress.now)
        })
    }

    fn factory(&self, traffic: Traffic, kind: TaskKind, split: ShardSplit) -> RequestFactory {
        RequestFactory::new(
            traffic,
            self.form.templates(),
            &self.manifest.run_id,
            kind,
            self.setup.spec.save_text,
            split,
        )
        .with_session_header(
            self.setup.session_header(&self.workload.traffic).filter(|_| kind != TaskKind::Probe),
        )
    }

    /// Sends a few requests one by one, to learn how the server counts and what it accepts. Returns how many.
    fn calibrate(&mut self, budget: u64, folder: &RunFolder) -> Result<u64, Halt> {
        let mut calibrator = Calibrator::new(self.probe_target());
        let (mut sent, mut left, mut refusals) = (0, budget.min(Calibrator::PROBES), 0);
        while left > 0 {
            let length = calibrator.next_length();
            let ending = self.probe(sent, length)?;
            sent += 1;
            if self.setup.adapt(&mut self.form, &ending, self.context) {
                continue;
            }
            left -= 1;
            refusals += u32::from(engine::is_refusal(&ending));
            match ending.input.filter(|count| count.source == CountSource::Usage) {
                _ if refusals == 2 => return Err(Halt::Refused(Box::new(ending))),
                Some(count) => calibrator.observe(length, count.tokens),
                None if ending.outcome == Outcome::TimedOut => break,
                None => {}
            }
        }
        log::debug!("{sent} probes calibrated the prompts: {:?}", calibrator.best());
        self.manifest.workload.calibration = calibrator.best();
        self.workload.traffic.calibration = calibrator.best();
        self.form.record(&mut self.manifest.target, &self.setup.spec.server.secrets);
        folder.save_manifest(&self.manifest).map_err(|error| Halt::Client(error.to_string()))?;
        Ok(sent)
    }

    /// The input length to calibrate on: the prompts' own, if they have only one.
    fn probe_target(&self) -> InputTokens {
        let traffic = &self.workload.traffic;
        let only = |class: &Class| {
            let is_drawn =
                class.input_is_given || matches!(class.source, Source::Synthetic) && traffic.trace.is_none();
            if is_drawn { class.input.constant() } else { None }
        };
        let lengths: Vec<_> =
            traffic.classes.iter().filter(|class| class.rows().is_none()).map(only).collect();
        let room = self.manifest.server.context_tokens.map_or(u32::MAX, |context| (context / 2).max(1));
        InputTokens(match lengths[..] {
            [] => PROBE_INPUT_FOR_DATASETS.min(room),
            [Some(first), ..] if lengths.iter().all(|&length| length == Some(first)) => first,
            _ => (self.workload.forecast.lengths.input.max.unwrap_or(1.0) as u32).min(PROBE_INPUT).min(room),
        })
    }

    fn probe(&mut self, number: u64, length: u32) -> Result<Ending, Halt> {
        let output = self
            .workload
            .forecast
            .lengths
            .output
            .max
            .map_or(PROBE_OUTPUT, |most| PROBE_OUTPUT.min(most as u32));
        // Every shard sends the same probes, and so makes its prompts as the others do.
        let factory = self.factory(
            self.workload.traffic.for_probe(number, length, output),
            TaskKind::Probe,
            ShardSplit::ALL,
        );
        let stage = Stage {
            factory: Arc::new(factory.numbered(number, self.manifest.shard)),
            pattern: Pattern::Closed { concurrency: 1 },
            schedule: None,
            plan: StagePlan::Warmup(Warmup::Requests(1)),
            timeout: self.manifest.load.timeout_ns.min(PROBE_TIMEOUT),
            start_at: None,
            is_shared: false,
        };
        self.engine.probe(&stage, &mut |progress| {
            progress::report(progress, &self.manifest, self.context);
            None
        })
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
