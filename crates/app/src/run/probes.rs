//! The requests that are sent alone before any load, to learn what the server accepts and how it counts tokens.

use std::sync::Arc;

use engine::{Halt, Stage, StagePlan};
use ledger::{
    Api, Calibration, CountSource, Ending, InputTokens, Nanos, Outcome, Pattern, Quirk, RunFolder,
    ShardSplit, TaskKind, Warmup,
};
use workload::{Calibrator, Class, Source, Traffic};

use super::stages::ActiveRun;

/// A calibration probe needs only the prompt's token count, and must not hold the run up.
pub const PROBE_OUTPUT: u32 = 16;
pub const PROBE_TIMEOUT: Nanos = Nanos::from_secs(30);
/// Where lengths vary, probes are long enough to show the tokens in a word. A dataset's prompts need no calibration.
const PROBE_INPUT: u32 = 512;
const PROBE_INPUT_FOR_DATASETS: u32 = 48;
/// Models that embed or rerank may take as few as 256 tokens.
const PROBE_INPUT_FOR_INPUTS: u32 = 128;
/// An error in the tokens a word grows with the prompt. So a probe for sessions has a twenty-fifth of their longest
/// prompt, up to this many tokens.
const MOST_PROBE_INPUT_FOR_SESSIONS: u32 = 4096;

/// What a run's probes have shown so far.
#[derive(Default)]
pub struct Probes {
    pub sent: u64,
    /// The class whose server is being probed.
    pub class: usize,
    refused: u32,
    /// Our length and that server's count, of each that has one.
    counts: Vec<(u32, InputTokens)>,
    /// The probes that were to size the run timed out, and none finished.
    pub is_stuck: bool,
}

/// A probe's lengths, and how long it is waited for.
#[derive(Clone, Copy)]
pub struct Probe {
    pub length: u32,
    pub output: u32,
    pub timeout: Nanos,
}

impl ActiveRun<'_> {
    /// Probes the server of the classes that generate text, and that of each other class, with at most so many more
    /// probes each.
    pub fn calibrate(&mut self, budget: u64, timeout: Nanos, folder: &RunFolder) -> Result<(), Halt> {
        let (classes, servers) = (self.workload.traffic.classes.clone(), &self.setup.spec.class_servers);
        let main = classes.iter().position(Class::is_generation).unwrap_or(0);
        for (at, class) in classes.iter().enumerate() {
            if at != main && class.is_generation() && servers[at].is_none() {
                continue;
            }
            if at != self.probes.class {
                self.probes = Probes { class: at, sent: self.probes.sent, ..Probes::default() };
            }
            let best = self.find_length(budget, timeout)?.filter(|_| class.api != Some(Api::Transcriptions));
            let (recorded, traffic) = (&mut self.manifest.workload, &mut self.workload.traffic);
            if at == main {
                (recorded.calibration, traffic.calibration) = (best, best);
            }
            if class.is_pooling() {
                (recorded.classes[at].calibration, traffic.classes[at].calibration) = (best, best);
            }
            self.probe_truncation(timeout)?;
        }
        self.forms.record(&mut self.manifest, &self.setup.spec.server.secrets);
        folder.save_manifest(&self.manifest).map_err(|error| Halt::Client(error.to_string()))
    }

    /// Finds the prompt length that the server counts as was asked.
    fn find_length(&mut self, budget: u64, timeout: Nanos) -> Result<Option<Calibration>, Halt> {
        let most = self.workload.forecast.lengths.output.max;
        let output = most.map_or(PROBE_OUTPUT, |most| PROBE_OUTPUT.min(most as u32).max(1));
        let timeout = self.manifest.load.timeout_ns.min(timeout);
        for _ in 0..budget.min(Calibrator::PROBES) {
            let length = self.calibrator().next_length();
            let ending = self.probe(Probe { length, output, timeout })?;
            let is_transcribed =
                self.probed().api == Some(Api::Transcriptions) && ending.outcome == Outcome::Completed;
            if is_transcribed || ending.outcome == Outcome::TimedOut && server_count(&ending).is_none() {
                break;
            }
        }
        let best = self.calibrator().best();
        log::debug!("{} probes calibrated the prompts: {best:?}", self.probes.sent);
        Ok(best)
    }

    fn probed(&self) -> &Class {
        &self.workload.traffic.classes[self.probes.class]
    }

    /// Sends a probe, and again for as long as the server names something in it that can be changed.
    pub fn probe(&mut self, probe: Probe) -> Result<Ending, Halt> {
        let ending = loop {
            let ending = self.send_probes(probe, 1)?;
            if !self.setup.adapt(&mut self.forms, self.probes.class, &ending, self.context) {
                break ending;
            }
        };
        self.probes.refused += u32::from(engine::is_refusal(&ending));
        let is_loading = self.may_be_loading && ending.http_status == Some(503);
        if self.probes.refused == 2 || is_loading {
            return Err(Halt::Refused(Box::new(ending), self.probes.class));
        }
        if std::mem::take(&mut self.may_be_loading) {
            self.setup.wait.end(self.context);
        }
        let inputs = self.probed().batch.unwrap_or(1);
        let each = |count: InputTokens| InputTokens(count.0.saturating_add(inputs / 2) / inputs);
        self.probes.counts.extend(server_count(&ending).map(|count| (probe.length, each(count))));
        Ok(ending)
    }

    /// Sends so many probes at once, and returns how the first to end did.
    pub fn send_probes(
        &mut self,
        Probe { length, output, timeout }: Probe,
        count: u32,
    ) -> Result<Ending, Halt> {
        let number = self.probes.sent;
        // Every shard sends the same probes, and so makes its prompts as the others do.
        self.send_alone(
            self.workload.traffic.for_probe(self.probes.class, number, length, output),
            count,
            timeout,
        )
    }

    /// Where the server's counts could not show that it cuts inputs short, its vectors are asked. Some servers give no
    /// count, and some count characters.
    fn probe_truncation(&mut self, timeout: Nanos) -> Result<(), Halt> {
        let counts_tokens = self.probes.counts.iter().any(|&(words, count)| count.0 < 3 * words);
        let is_wanted = self.probed().api == Some(Api::Embeddings) && !counts_tokens;
        let probe = is_wanted
            .then(|| self.workload.traffic.for_truncation_probe(self.probes.class, self.probes.sent));
        if let Some(traffic) = probe.flatten()
            && self.send_alone(traffic, 1, timeout)?.quirks.contains(&Quirk::TruncatedInput)
        {
            self.manifest.workload.classes[self.probes.class].is_truncated = true;
        }
        Ok(())
    }

    fn send_alone(&mut self, traffic: Traffic, count: u32, timeout: Nanos) -> Result<Ending, Halt> {
        let number = self.probes.sent;
        self.probes.sent += u64::from(count);
        let factory = self.factory(traffic, TaskKind::Probe, ShardSplit::ALL);
        let stage = Stage {
            factory: Arc::new(factory.numbered(number, self.manifest.shard)),
            pattern: Pattern::Closed { concurrency: count },
            schedule: None,
            plan: StagePlan::Warmup(Warmup::Requests(count.into())),
            timeout,
            start_at: None,
            is_shared: false,
        };
        self.send(&stage).map(Option::unwrap_or_default)
    }

    fn calibrator(&self) -> Calibrator {
        let mut calibrator = Calibrator::new(self.probe_target());
        self.probes.counts.iter().for_each(|&(length, count)| calibrator.observe(length, count));
        calibrator
    }

    /// The input length to calibrate on: the prompts' own, if they have only one.
    fn probe_target(&self) -> InputTokens {
        let traffic = &self.workload.traffic;
        let only = |class: &Class| {
            let is_recorded = traffic.trace.is_some() || class.sessions.is_some();
            let is_drawn = class.input_is_given || matches!(class.source, Source::Synthetic) && !is_recorded;
            if is_drawn { class.input.constant() } else { None }
        };
        if let probed @ Class { input, query_tokens, context, .. } = self.probed()
            && !probed.is_generation()
        {
            let varied =
                || input.max().min(PROBE_INPUT_FOR_INPUTS).min(context.map_or(u32::MAX, |most| most / 2));
            return InputTokens(only(probed).unwrap_or_else(varied).max(1).saturating_add(*query_tokens));
        }
        let is_synthetic = |class: &&Class| class.is_generation() && class.rows().is_none();
        let lengths: Vec<_> = traffic.classes.iter().filter(is_synthetic).map(only).collect();
        let room = self.manifest.server.context_tokens.map_or(u32::MAX, |context| (context / 2).max(1));
        let longest = self.workload.forecast.lengths.input.max.unwrap_or(1.0) as u32;
        let most = if traffic.plays_scripts() { MOST_PROBE_INPUT_FOR_SESSIONS } else { PROBE_INPUT };
        InputTokens(match lengths[..] {
            [] => PROBE_INPUT_FOR_DATASETS.min(room),
            [Some(first), ..] if lengths.iter().all(|&length| length == Some(first)) => first,
            _ => (longest / 25).clamp(PROBE_INPUT, most).min(longest).min(room),
        })
    }
}

/// The server's count of the whole prompt.
fn server_count(ending: &Ending) -> Option<InputTokens> {
    let is_whole = !ending.quirks.contains(&Quirk::TruncatedInput);
    ending.input.filter(|count| is_whole && count.source == CountSource::Usage).map(|count| count.tokens)
}
