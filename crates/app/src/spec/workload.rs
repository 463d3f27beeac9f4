//! What is sent and when. The one spec feeds a run, a dry run and a simulation.

use std::path::PathBuf;

use ledger::{Api, Axis, Metric, Nanos, Slo};
use workload::{GraderKind, LengthDistribution};

use super::DEFAULT_REQUIREMENT;
use super::audit::reading;
use super::class::{ClassSpec, PromptSource};
use super::load::{LoadSpec, PatternSpec, Rate, ReplaySpeed};
use super::values::{self, whole};
use crate::{Choices, Options, Result};

pub const OVERLONG: Choices<Overlong> =
    &[("refuse", Overlong::Refuse), ("skip", Overlong::Skip), ("send", Overlong::Send)];
pub const FORCE_LENGTH: Choices<ForceLength> =
    &[("auto", ForceLength::Auto), ("always", ForceLength::Always), ("never", ForceLength::Never)];

/// The load, the requests' contents and their grading.
#[derive(Clone)]
pub struct WorkloadSpec {
    pub load: LoadSpec,
    /// There is at least one.
    pub classes: Vec<ClassSpec>,
    pub system: Option<SystemSpec>,
    /// The cap on each think time and tool time.
    pub max_think: Option<Nanos>,
    pub grading: GradingSpec,
    /// How the datasets and the trace are read.
    pub reading: import::Options,
    /// The largest image or audio file that a dataset may hold.
    pub max_file_bytes: Option<u64>,
    pub overlong: Overlong,
    /// The user asked for `Overlong::Refuse`, which is not the default for inputs to embed or rerank.
    pub refuses_long_inputs: bool,
    pub force_length: ForceLength,
    pub tokenizer: Option<String>,
    pub seed: u64,
    /// It names the run and salts its prompts. It is random unless the user gave one.
    pub run_id: String,
    /// Plan the requests, and send none.
    pub dry_run: bool,
}

/// A system prompt that every request begins with.
#[derive(Clone)]
pub enum SystemSpec {
    File(PathBuf),
    /// Made-up text of so many tokens.
    Tokens(u32),
}

/// How answers are graded, where a class has expected answers or there is a command.
#[derive(Clone)]
pub struct GradingSpec {
    pub command: Option<String>,
    /// The lowest score of the command's that passes.
    pub threshold: f64,
    pub timeout: Nanos,
    pub jobs: u32,
    /// The share of requests that is graded.
    pub sample: f64,
}

/// What to do with a prompt that exceeds the server's context.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overlong {
    Refuse,
    Skip,
    Send,
}

/// When to send `ignore_eos`, which makes every answer as long as was asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ForceLength {
    /// With synthetic prompts, unless the server lacks the field.
    Auto,
    Always,
    Never,
}

impl WorkloadSpec {
    /// Reads a workload to simulate, which is all text.
    pub(crate) fn read(options: &mut Options) -> Result<Self> {
        let spec = Self::read_to_send(options)?;
        if spec.classes.iter().any(|class| !class.is_generation() || class.modality.images.is_some()) {
            refuse!(
                "embeddings, rerank, transcription and images are not simulated. Measure them with `goodput sweep` or \
                 `goodput search`"
            );
        }
        Ok(spec)
    }

    pub(crate) fn read_to_send(options: &mut Options) -> Result<Self> {
        let names_grader = options.has("grader");
        let overlong = options.choice("overlong", OVERLONG)?;
        let random_id = || format!("{:012x}", rand::random::<u64>() >> 16);
        let spec = Self {
            load: LoadSpec::read(options)?,
            classes: ClassSpec::read_all(options)?,
            system: (options.path("system")?.map(SystemSpec::File))
                .or(options.get("system-tokens", whole::<1, 10_000_000>)?.map(SystemSpec::Tokens)),
            max_think: options.value("max-think")?,
            grading: GradingSpec {
                command: options.text("grader-command"),
                threshold: options.get("threshold", values::score)?.unwrap_or(1.0),
                timeout: options.get("grader-timeout", values::some_time)?.unwrap_or(Nanos::from_secs(60)),
                jobs: options.get("grader-jobs", whole::<1, 256>)?.unwrap_or(2),
                sample: options.get("quality-sample", values::positive_share)?.unwrap_or(1.0),
            },
            reading: reading(options)?,
            max_file_bytes: options.get("max-file-size", file_size)?,
            overlong: overlong.unwrap_or(Overlong::Refuse),
            refuses_long_inputs: overlong == Some(Overlong::Refuse),
            force_length: options.choice("force-length", FORCE_LENGTH)?.unwrap_or(ForceLength::Auto),
            tokenizer: options.text("tokenizer"),
            seed: options.value("seed")?.unwrap_or(0),
            run_id: options.get("run-id", values::run_id)?.unwrap_or_else(random_id),
            dry_run: options.switch("dry-run")?,
        };
        if spec.grading.command.is_none() {
            let is_graded = spec.has_expected_answers()
                || spec
                    .classes
                    .iter()
                    .any(|class| spec.grades_calls(class) || class.api == Some(Api::Transcriptions));
            if !is_graded && (names_grader || spec.grading.sample < 1.0) {
                let flag = if names_grader { "--grader" } else { "--quality-sample" };
                refuse!(
                    "{flag} has nothing to grade. Give the questions and their answers as --quality FILE"
                );
            }
            if spec.classes.iter().any(|class| class.grader == Some(GraderKind::Command)) {
                refuse!("--grader command needs --grader-command. Add it");
            }
        }
        Ok(spec)
    }

    /// Refuses an SLO that says nothing of the requests that it is for. Vectors and scores have only an end-to-end time.
    pub(crate) fn check_slo(&self, run: Option<&Slo>) -> Result<()> {
        let is_pooling = |class: &ClassSpec| class.api.is_some_and(Api::is_pooling);
        let of_run = run.filter(|_| self.classes.iter().all(is_pooling));
        let own =
            self.classes.iter().filter(|class| is_pooling(class)).filter_map(|class| class.slo.as_ref());
        if let Some(slo) = of_run.into_iter().chain(own).find(|slo| !slo.bears_on(Metric::E2e)) {
            refuse!(
                "the SLO {slo} does not apply to embeddings or rerank, which generate no tokens. Give an end-to-end \
                 threshold, as in e2e=200ms"
            );
        }
        Ok(())
    }

    pub(crate) fn has_expected_answers(&self) -> bool {
        self.classes.iter().any(|class| matches!(class.source, PromptSource::Quality(_)))
    }

    /// Whether a class is graded by its requests' own tools, which needs no file of expected answers.
    pub(crate) fn grades_calls(&self, class: &ClassSpec) -> bool {
        let has_messages = match class.source {
            PromptSource::Dataset(_) => true,
            PromptSource::Synthetic => matches!(self.load.pattern, PatternSpec::Replay { .. }),
            _ => false,
        };
        has_messages && class.grader == Some(GraderKind::ToolCall) && !self.has_expected_answers()
    }

    /// The attainment to aim for where none is given. An SLO of only percentiles asks for no more than they imply.
    pub(crate) fn default_requirement(&self, slo: Option<&Slo>) -> f64 {
        let implied = self.classes.iter().map(|class| class.slo.as_ref().or(slo)?.implied_attainment());
        implied.reduce(|a, b| Some(a?.min(b?))).flatten().unwrap_or(DEFAULT_REQUIREMENT)
    }

    /// The same workload at one load of a sweep or a search.
    pub(crate) fn at(&self, axis: Axis, load: f64) -> Self {
        let mut spec = self.clone();
        match (axis, &mut spec.load.pattern) {
            (Axis::InputTokens, _) => {
                spec.classes[0].input_tokens = Some(LengthDistribution::fixed(load as u32))
            }
            (Axis::Rate, PatternSpec::Open { rate, .. }) => *rate = Rate::Steady(load),
            (Axis::Rate, PatternSpec::Replay { speed, .. }) => *speed = ReplaySpeed::MeanRate(load),
            (_, PatternSpec::Replay { speed, .. }) => *speed = ReplaySpeed::Agents(load as u32),
            (_, pattern) => *pattern = PatternSpec::Closed { concurrency: Some(load as u32) },
        }
        spec
    }

    /// The same workload with other random draws.
    pub(crate) fn reseeded(&self, round: u64) -> Self {
        Self { seed: self.seed.wrapping_add(round), ..self.clone() }
    }

    /// A new folder for the results, named after the time and the run.
    pub(crate) fn new_folder(&self) -> PathBuf {
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        PathBuf::from("goodput-runs").join(format!("{now}-{}", self.run_id))
    }
}

/// A size such as 50Mi, 50MiB or 50MB.
fn file_size(text: &str) -> std::result::Result<u64, String> {
    let bytes =
        values::bytes(&text.trim_end_matches('B').replace(' ', "").replace("K", "k").replace("ki", "Ki"));
    bytes.map(|bytes| bytes as u64).map_err(|_| "give a size such as 50MB".into())
}
