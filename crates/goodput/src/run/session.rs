//! The stages of a run: calibration, the rest of warm-up, and the measured load.

use engine::{Course, Engine, Halt, Prepared, Stage};
use ledger::{
    CountSource, Ending, InputTokens, Manifest, Nanos, Outcome, OutputTokens, Pattern, RunFolder, StopRule,
    Warmup,
};
use wire::RequestTemplate;
use workload::{Calibrator, Prompts};

use super::body::Body;
use super::discover::Access;
use super::progress::Display;

/// A probe wants only the prompt's count, and must not hold the run up.
const PROBE_OUTPUT: OutputTokens = OutputTokens(16);
const PROBE_TIMEOUT: Nanos = Nanos::from_secs(30);

/// The lanes in which prompts are numbered.
const MEASURED: u64 = 0;
const WARMUP: u64 = 1;
const PROBES: u64 = 2;

pub struct Session<'a> {
    engine: Engine,
    display: Display,
    manifest: Manifest,
    requests: Requests<'a>,
}

struct Requests<'a> {
    server: &'a Access,
    prompts: Prompts,
    body: Body,
    save_text: bool,
}

impl<'a> Session<'a> {
    pub fn new(
        engine: Engine,
        manifest: Manifest,
        server: &'a Access,
        prompts: Prompts,
        body: Body,
        save_text: bool,
    ) -> Self {
        let display = Display::new(manifest.load.stop);
        Self { engine, display, manifest, requests: Requests { server, prompts, body, save_text } }
    }

    pub fn send_load(&mut self, folder: &RunFolder) -> Result<(), Halt> {
        let load = self.manifest.load.clone();
        let warmup = match load.warmup {
            warmup if warmup.is_none() => Warmup::NONE,
            Warmup::Requests(tasks) => Warmup::Requests(tasks.saturating_sub(self.calibrate(tasks, folder)?)),
            timed => self.calibrate(u64::MAX, folder).map(|_| timed)?,
        };
        match load.stop {
            StopRule::Duration(length) => {
                self.send("t", MEASURED, Course::Window { warmup, length, cooldown: load.cooldown_ns })
            }
            StopRule::Requests(tasks) => {
                if !warmup.is_none() {
                    self.send("w", WARMUP, Course::Warmup(warmup))?;
                }
                self.send("t", MEASURED, Course::Count(tasks))
            }
        }
    }

    pub fn end(self) -> (Engine, Manifest) {
        (self.engine, self.manifest)
    }

    fn send(&mut self, label: &str, lane: u64, course: Course) -> Result<(), Halt> {
        let Manifest { workload, load, .. } = &self.manifest;
        let length = workload.calibration.map_or(workload.input_tokens.0, |calibration| calibration.length);
        let make = self.requests.maker(&self.manifest, label, (lane, 0), length, workload.output_tokens);
        let stage = Stage {
            label,
            pattern: load.pattern,
            course,
            seed: workload.seed,
            timeout: load.timeout_ns,
            target_input: workload.input_tokens,
            target_output: workload.output_tokens,
            make: &make,
        };
        self.engine.run(&stage, &mut |progress| self.display.show(progress))
    }

    /// Sends a few tasks one by one, to learn how the server counts and what it accepts. Returns how many.
    fn calibrate(&mut self, budget: u64, folder: &RunFolder) -> Result<u64, Halt> {
        let mut calibrator = Calibrator::new(self.manifest.workload.input_tokens);
        let (mut sent, mut left, mut refusals) = (0, budget.min(Calibrator::PROBES), 0);
        while left > 0 {
            let length = calibrator.next_length();
            let ending = self.probe(sent, length)?;
            sent += 1;
            if let Some(change) = self.requests.body.give_way(&ending) {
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
        self.manifest.workload.calibration = calibrator.best();
        let fields = self.requests.body.fields(self.manifest.workload.output_tokens);
        self.manifest.target.body = self.requests.server.headers.secrets.redact_fields(fields);
        folder.save_manifest(&self.manifest).map_err(|error| Halt::Client(error.to_string()))?;
        Ok(sent)
    }

    fn probe(&mut self, number: u64, length: u32) -> Result<Ending, Halt> {
        let label = format!("c{number}.");
        let target_output = self.manifest.workload.output_tokens.min(PROBE_OUTPUT);
        let make = self.requests.maker(&self.manifest, &label, (PROBES, number), length, target_output);
        let stage = Stage {
            label: &label,
            pattern: Pattern::Closed { concurrency: 1 },
            course: Course::Warmup(Warmup::Requests(1)),
            seed: 0,
            timeout: self.manifest.load.timeout_ns.min(PROBE_TIMEOUT),
            target_input: InputTokens(length),
            target_output,
            make: &make,
        };
        self.engine.probe(&stage, &mut |progress| self.display.show(progress))
    }
}

impl Requests<'_> {
    /// Makes a stage's requests, whose prompts are numbered from `first` in their lane.
    fn maker(
        &self,
        manifest: &Manifest,
        label: &str,
        (lane, first): (u64, u64),
        length: u32,
        target_output: OutputTokens,
    ) -> impl Fn(u64) -> Prepared + Sync + use<> {
        let (Access { endpoint, headers, .. }, target) = (self.server, &manifest.target);
        let template = RequestTemplate::new(
            endpoint,
            headers,
            target.api,
            &target.model,
            &self.body.fields(target_output),
        );
        let (prompts, save_text, id) =
            (self.prompts.clone(), self.save_text, format!("{}-{label}", manifest.run_id));
        move |index| {
            let (prompt, input_tokens) = prompts.make(lane, first + index, length);
            let request = template.request(&format!("{id}{index}"), &prompt);
            Prepared { request, target_output, input_tokens, prompt: save_text.then_some(prompt) }
        }
    }
}
