//! The requests that are sent alone before any load, to learn what the server accepts and how it counts tokens.

use std::sync::Arc;

use engine::{Halt, Stage, StagePlan};
use ledger::{
    CountSource, Ending, InputTokens, Nanos, Outcome, Pattern, RunFolder, ShardSplit, TaskKind, Warmup,
};
use workload::{Calibrator, Class, Source};

use super::stages::ActiveRun;

/// A calibration probe needs only the prompt's token count, and must not hold the run up.
pub const PROBE_OUTPUT: u32 = 16;
pub const PROBE_TIMEOUT: Nanos = Nanos::from_secs(30);
/// Where lengths vary, probes are long enough to show the tokens in a word. A dataset's prompts need no calibration.
const PROBE_INPUT: u32 = 512;
const PROBE_INPUT_FOR_DATASETS: u32 = 48;
/// An error in the tokens a word grows with the prompt. So a probe for sessions has a twenty-fifth of their longest
/// prompt, up to this many tokens.
const MOST_PROBE_INPUT_FOR_SESSIONS: u32 = 4096;

/// What a run's probes have shown so far.
#[derive(Default)]
pub struct Probes {
    pub sent: u64,
    refused: u32,
    /// Our length and the server's count, of each that has one.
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
    /// Finds the prompt length that the server counts as was asked, with at most so many more probes.
    pub fn calibrate(&mut self, budget: u64, timeout: Nanos, folder: &RunFolder) -> Result<(), Halt> {
        let most = self.workload.forecast.lengths.output.max;
        let output = most.map_or(PROBE_OUTPUT, |most| PROBE_OUTPUT.min(most as u32));
        let timeout = self.manifest.load.timeout_ns.min(timeout);
        for _ in 0..budget.min(Calibrator::PROBES) {
            let length = self.calibrator().next_length();
            let ending = self.probe(Probe { length, output, timeout })?;
            if ending.outcome == Outcome::TimedOut && server_count(&ending).is_none() {
                break;
            }
        }
        let best = self.calibrator().best();
        log::debug!("{} probes calibrated the prompts: {best:?}", self.probes.sent);
        (self.manifest.workload.calibration, self.workload.traffic.calibration) = (best, best);
        self.form.record(&mut self.manifest.target, &self.setup.spec.server.secrets);
        folder.save_manifest(&self.manifest).map_err(|error| Halt::Client(error.to_string()))
    }

    /// Sends a probe, and again for as long as the server names something in it that can be changed.
    pub fn probe(&mut self, probe: Probe) -> Result<Ending, Halt> {
        let ending = loop {
            let ending = self.send_probes(probe, 1)?;
            if !self.setup.adapt(&mut self.form, &ending, self.context) {
                break ending;
            }
        };
        self.probes.refused += u32::from(engine::is_refusal(&ending));
        let is_loading = self.may_be_loading && ending.http_status == Some(503);
        if self.probes.refused == 2 || is_loading {
            return Err(Halt::Refused(Box::new(ending)));
        }
        if std::mem::take(&mut self.may_be_loading) {
            self.setup.wait.end(self.context);
        }
        self.probes.counts.extend(server_count(&ending).map(|count| (probe.length, count)));
        Ok(ending)
    }

    /// Sends so many probes at once, and returns how the first to end did.
    pub fn send_probes(
        &mut self,
        Probe { length, output, timeout }: Probe,
        count: u32,
    ) -> Result<Ending, Halt> {
        let number = self.probes.sent;
        self.probes.sent += u64::from(count);
        // Every shard sends the same probes, and so makes its prompts as the others do.
        let traffic = self.workload.traffic.for_probe(number, length, output);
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
        let lengths: Vec<_> =
            traffic.classes.iter().filter(|class| class.rows().is_none()).map(only).collect();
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

fn server_count(ending: &Ending) -> Option<InputTokens> {
    ending.input.filter(|count| count.source == CountSource::Usage).map(|count| count.tokens)
}
