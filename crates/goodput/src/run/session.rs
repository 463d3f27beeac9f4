//! The stages of a run: calibration, the rest of warm-up, and the measured load.

use std::sync::{Arc, Mutex};

use audit::Watch;
use engine::{Course, Engine, Halt, Scraper, Script, Stage};
use ledger::{
    CountSource, Deal, Ending, InputTokens, Manifest, Nanos, Outcome, Pattern, RunFolder, Shard, StopReason,
    StopRule, TaskKind, Warmup,
};
use wire::RequestTemplate;
use workload::{Calibrator, Class, Source, Traffic};

use super::access::Access;
use super::body::Body;
use super::load::drains_warmup;
use super::progress::Display;
use super::shard::{flowing_warmup, own_warmup};
use super::work::Sending;

/// A probe wants only the prompt's count, and must not hold the run up.
const PROBE_OUTPUT: u32 = 16;
const PROBE_TIMEOUT: Nanos = Nanos::from_secs(30);
/// Where lengths vary, probes are long enough to show the tokens for each word. A dataset needs no such thing.
const PROBE_INPUT: u32 = 512;
const PROBE_INPUT_FOR_DATASETS: u32 = 48;

pub struct Session<'a> {
    pub engine: Engine,
    pub display: Display,
    pub manifest: Manifest,
    pub servers: &'a [Access],
    pub scraper: Option<Scraper>,
    pub sending: Sending,
    pub body: Body,
    pub save_text: bool,
    /// It stops the run if that is hopeless.
    pub watch: Option<Arc<Mutex<Watch>>>,
    /// On the run's clock.
    pub start_at: Option<Nanos>,
}

impl Session<'_> {
    pub fn send_load(&mut self, folder: &RunFolder) -> Result<(), Halt> {
        let (load, shard) = (self.manifest.load.clone(), self.manifest.shard.unwrap_or(Shard::WHOLE));
        let (start_at, timeout, deal) = (self.start_at, load.timeout_ns, shard.deal(load.pattern));
        let is_shared = self.manifest.shard.is_some() || start_at.is_some();
        self.scraper.iter().for_each(Scraper::scrape_now);
        let mut warmup = match load.warmup {
            warmup if warmup.is_none() => Warmup::NONE,
            Warmup::Requests(tasks) => Warmup::Requests(tasks.saturating_sub(self.calibrate(tasks, folder)?)),
            timed => self.calibrate(u64::MAX, folder).map(|_| timed)?,
        };
        let (pattern, schedule) = (shard.load(self.sending.peak_pattern()), self.sending.schedule.clone());
        if drains_warmup(&load) && !warmup.is_none() {
            let script = Arc::new(self.script(self.sending.traffic.for_warmup(), TaskKind::Warmup, deal));
            let course = Course::Warmup(own_warmup(std::mem::replace(&mut warmup, Warmup::NONE), deal));
            let is_steady = load.trace.is_none() && load.steps.is_empty();
            let (pattern, schedule) = if is_steady {
                (pattern, schedule.clone())
            } else {
                (shard.load(Pattern::Closed { concurrency: 2 }), None)
            };
            self.send(&Stage {
                script,
                pattern,
                schedule,
                course,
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
            warmup = flowing_warmup(warmup, schedule.as_ref(), deal);
        }
        let course = match load.stop {
            StopRule::Duration(length) => Course::Window { warmup, length, cooldown: load.cooldown_ns },
            StopRule::Requests(tasks) => {
                Course::Count(deal.among(self.sending.conversations.unwrap_or(tasks)))
            }
        };
        self.scraper.iter().filter(|_| !load.warmup.is_none()).for_each(Scraper::scrape_at_rest);
        let script = Arc::new(self.script(self.sending.traffic.clone(), TaskKind::Load, deal));
        self.send(&Stage { script, pattern, schedule, course, timeout, start_at, is_shared })
    }

    pub fn end(mut self, reason: StopReason) -> Result<Manifest, ledger::Error> {
        self.scraper.take().iter().for_each(Scraper::scrape_at_rest);
        self.engine.finish(reason, &mut |ungraded| self.display.show_grading(ungraded))?;
        Ok(self.manifest)
    }

    fn send(&mut self, stage: &Stage) -> Result<(), Halt> {
        self.engine.run(stage, &mut |progress| {
            self.display.show(progress);
            self.watch.as_ref()?.lock().ok()?.overload(progress.now).map(Halt::Overloaded)
        })
    }

    fn script(&self, traffic: Traffic, kind: TaskKind, deal: Deal) -> Script {
        let target = &self.manifest.target;
        let template = |Access { endpoint, headers, .. }: &Access| {
            RequestTemplate::new(endpoint, headers, target.api, &target.model, self.body.fields())
        };
        Script::new(
            traffic,
            self.servers.iter().map(template).collect(),
            &self.manifest.run_id,
            kind,
            self.save_text,
            deal,
        )
    }

    /// Sends a few tasks one by one, to learn how the server counts and what it accepts. Returns how many.
    fn calibrate(&mut self, budget: u64, folder: &RunFolder) -> Result<u64, Halt> {
        let mut calibrator = Calibrator::new(self.probe_target());
        let (mut sent, mut left, mut refusals) = (0, budget.min(Calibrator::PROBES), 0);
        while left > 0 {
            let length = calibrator.next_length();
            let ending = self.probe(sent, length)?;
            sent += 1;
            if let Some(change) = self.body.give_way(&ending) {
                self.display.note(change);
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
        (self.manifest.workload.calibration, self.sending.traffic.calibration) =
            (calibrator.best(), calibrator.best());
        self.body.record(&mut self.manifest.target, &self.servers[0].headers.secrets);
        folder.save_manifest(&self.manifest).map_err(|error| Halt::Client(error.to_string()))?;
        Ok(sent)
    }

    /// The very length of the prompts, if they have only one.
    fn probe_target(&self) -> InputTokens {
        let traffic = &self.sending.traffic;
        let only = |class: &Class| {
            let is_drawn =
                class.input_is_given || matches!(class.source, Source::Synthetic) && traffic.trace.is_none();
            class.input.only().filter(|_| is_drawn)
        };
        let lengths: Vec<_> =
            traffic.classes.iter().filter(|class| class.rows().is_none()).map(only).collect();
        let room = self.manifest.server.context_tokens.map_or(u32::MAX, |context| (context / 2).max(1));
        InputTokens(match lengths[..] {
            [] => PROBE_INPUT_FOR_DATASETS.min(room),
            [Some(first), ..] if lengths.iter().all(|&length| length == Some(first)) => first,
            _ => (self.sending.forecast.lengths.input.max.unwrap_or(1.0) as u32).min(PROBE_INPUT).min(room),
        })
    }

    fn probe(&mut self, number: u64, length: u32) -> Result<Ending, Halt> {
        let output = self
            .sending
            .forecast
            .lengths
            .output
            .max
            .map_or(PROBE_OUTPUT, |most| PROBE_OUTPUT.min(most as u32));
        // Every shard sends the same probes, and so makes its prompts as the others do.
        let script =
            self.script(self.sending.traffic.for_probe(number, length, output), TaskKind::Probe, Deal::ALL);
        let stage = Stage {
            script: Arc::new(script.numbered(number, self.manifest.shard)),
            pattern: Pattern::Closed { concurrency: 1 },
            schedule: None,
            course: Course::Warmup(Warmup::Requests(1)),
            timeout: self.manifest.load.timeout_ns.min(PROBE_TIMEOUT),
            start_at: None,
            is_shared: false,
        };
        self.engine.probe(&stage, &mut |progress| {
            self.display.show(progress);
            None
        })
    }
}
