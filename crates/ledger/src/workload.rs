//! What the manifest records about the requests that were sent, and about how their answers were graded.

use serde::{Deserialize, Serialize};

use crate::{Api, InputTokens, Metric, Nanos, Slo};

/// The description of a run's prompts, lengths and graders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    /// A workload that is not a mix has one class, with no name.
    pub classes: Vec<Class>,
    pub tokenizer: Option<String>,
    /// With `seed` and the prompt's length, this fixes every synthetic prompt.
    pub salt: String,
    pub seed: u64,
    pub calibration: Option<Calibration>,
    /// The rows that earlier runs of a sweep used. This run's come after them.
    #[serde(default)]
    pub first_row: u64,
    /// Requests that would not fit a context of this many tokens were left out, as the user asked.
    pub skipped_beyond: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<SystemPrompt>,
    /// Recorded think times and tool times were divided by this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub think_speed: Option<f64>,
    /// No think time or tool time was longer than this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_think_ns: Option<Nanos>,
    /// The first agents started part-way through their sessions.
    #[serde(default, skip_serializing_if = "crate::record::is_default")]
    pub starts_midway: bool,
    /// Every answer was to be checked for corruption.
    #[serde(default, skip_serializing_if = "crate::record::is_default")]
    pub checks_output: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<crate::Caveat>,
}

/// A system prompt that every request began with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SystemPrompt {
    /// Those of a file are estimated, unless there was a tokenizer.
    pub tokens: InputTokens,
    /// The digest of its file. Null if the text was made up.
    pub sha256: Option<String>,
}

/// One kind of request in a workload. Distributions are written as their flags are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Class {
    pub name: Option<String>,
    pub share: f64,
    /// Set where it differs from the run's, as is `slo`.
    pub model: Option<String>,
    pub slo: Option<Slo>,
    /// Null where a file gives the lengths.
    pub input_tokens: Option<String>,
    pub output_tokens: Option<String>,
    pub lengths: Option<SourceFile>,
    pub dataset: Option<SourceFile>,
    /// An answer may stop before its output limit, which is then not a target.
    pub ends_naturally: bool,
    pub cache_bust: bool,
    pub prefix: Option<Prefix>,
    /// Null if each conversation is a single request.
    pub turns: Option<String>,
    /// The recorded sessions that it plays. Their number is in `rows`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sessions: Option<SourceFile>,
    pub think_time: Option<String>,
    pub gate: Option<Gate>,
    /// Null if it generates text on the run's own server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<Api>,
    /// Where it was sent, if that is not the run's URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The texts to embed or the documents to score in each request. Null where each row of a dataset has its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<u32>,
    /// The length of a synthetic query to rerank by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_tokens: Option<u32>,
    /// The length of the longest of its audio files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub longest_audio_ns: Option<Nanos>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<Images>,
    /// That of its own model, if it embeds or reranks synthetic text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calibration: Option<Calibration>,
    /// A probe showed that the server does not read to the end of its longest text.
    #[serde(skip_serializing_if = "crate::record::is_default")]
    pub is_truncated: bool,
}

/// The synthetic images in each prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Images {
    pub count: u32,
    pub width: u32,
    pub height: u32,
    pub format: ImageFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ImageFormat {
    Png,
    Jpeg,
}

/// A dataset or a trace, identified by its digest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: String,
    pub sha256: String,
    /// The digest of a dataset's requests as they were parsed. `--map` and `--grader` change it, and the
    /// file's encoding does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tasks_sha256: Option<String>,
    /// The rows that the run could use.
    pub rows: u64,
}

/// A shared prefix: this share of each prompt is the start of one of `groups` texts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prefix {
    pub ratio: f64,
    pub groups: u32,
}

/// The quality check that an answer must pass to be good.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    /// A command is named by its digest, since it may hold a key.
    pub graders: Vec<String>,
    /// The least score that passes. For the grader `wer`, a score is 1 less the word error rate.
    pub threshold: f64,
    /// The share of requests that is graded, which is the same in every class.
    pub sample: f64,
}

/// Prompts of `length` words (tokens, with a tokenizer) were found to give the server `target` tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub target: InputTokens,
    pub length: u32,
    /// The server's tokens for each further word.
    pub slope: f64,
    /// The server's count at `length`. Null if that was inferred from probes of other lengths.
    pub server_tokens: Option<InputTokens>,
}

impl Workload {
    pub fn has_gate(&self) -> bool {
        self.classes.iter().any(|class| class.gate.is_some())
    }

    pub fn plays_sessions(&self) -> bool {
        self.classes.iter().any(|class| class.sessions.is_some())
    }

    /// Joins a description of each class, after the class's name if it has one. `None` if no class has one.
    pub(crate) fn of_each(&self, say: impl Fn(&Class) -> Option<String>) -> Option<String> {
        let named = |class: &Class| {
            let said = say(class)?;
            Some(class.name.as_ref().map_or(said.clone(), |name| format!("{name}: {said}")))
        };
        let all = self.classes.iter().filter_map(named).collect::<Vec<_>>().join("; ");
        (!all.is_empty()).then_some(all)
    }
}

impl SourceFile {
    /// Names the file by its contents, so that it is the same under any path.
    pub(crate) fn identity(&self) -> String {
        format!("file {:.12}", self.tasks_sha256.as_ref().unwrap_or(&self.sha256))
    }
}

impl Class {
    /// The SLO that it is judged by if none is given. Transcription gets 5 seconds for each 30 of its longest file,
    /// since models take audio 30 seconds at a time.
    pub fn default_slo(&self) -> Slo {
        let e2e = match self.api {
            Some(Api::Embeddings) => Nanos::from_millis(500),
            Some(Api::Rerank) => Nanos::from_secs(1),
            Some(Api::Transcriptions) => {
                let pieces = (self.longest_audio_ns.unwrap_or_default().secs() / 30.0).ceil().max(1.0);
                Nanos::from_secs_f64(5.0 * pieces)
            }
            _ => return Slo::default(),
        };
        Slo::per_request([(Metric::E2e, e2e)])
    }

    /// Whether its users pause or send in parallel, so that a closed loop's concurrency is not its requests in flight.
    pub fn has_think_time(&self) -> bool {
        self.think_time.is_some() || self.sessions.is_some()
    }

    pub(crate) fn gate_name(&self) -> Option<String> {
        let Gate { graders, threshold, sample } = self.gate.as_ref()?;
        let tasks = self.dataset.as_ref().map_or("synthetic prompts".into(), SourceFile::identity);
        let sampled = if *sample < 1.0 { format!(", sample {sample}") } else { String::new() };
        Some(format!("{tasks}, {}, threshold {threshold}{sampled}", graders.join("+")))
    }
}
