//! The manifest's account of what was sent, and of how its answers were graded.

use serde::{Deserialize, Serialize};

use crate::{InputTokens, Slo};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    /// A run with no mix has one, with no name.
    pub classes: Vec<Class>,
    pub tokenizer: Option<String>,
    /// With `seed` and the prompt's length, this fixes every synthetic prompt.
    pub salt: String,
    pub seed: u64,
    pub calibration: Option<Calibration>,
    /// The rows that earlier runs of a sweep took. This run's come after them.
    #[serde(default)]
    pub first_row: u64,
    /// What would not fit a context of this many tokens was left out, as the user asked.
    pub skipped_beyond: Option<u32>,
}

/// One kind of task. Distributions are spelled as their flags are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Class {
    pub name: Option<String>,
    pub share: f64,
    /// Where it differs from the run's, as does `slo`.
    pub model: Option<String>,
    pub slo: Option<Slo>,
    /// Null where a file gives the lengths.
    pub input_tokens: Option<String>,
    pub output_tokens: Option<String>,
    pub lengths: Option<SourceFile>,
    pub dataset: Option<SourceFile>,
    /// It may stop before its limit, which is then no target.
    pub ends_naturally: bool,
    pub cache_bust: bool,
    pub prefix: Option<Prefix>,
    /// Null if each task stands alone.
    pub turns: Option<String>,
    pub think_time: Option<String>,
    pub gate: Option<Gate>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: String,
    pub sha256: String,
    /// Of a dataset's tasks as they were read, which `--map` and `--grader` change, and its encoding does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tasks_sha256: Option<String>,
    /// Those that the run could draw on.
    pub rows: u64,
}

/// Each prompt opens with this share of one of `groups` texts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prefix {
    pub ratio: f64,
    pub groups: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    /// A command is known by a digest, since it may hold a key.
    pub graders: Vec<String>,
    /// The least score that passes.
    pub threshold: f64,
    /// The share of the tasks that is graded, which is the same in every class.
    pub sample: f64,
}

/// Prompts of `length` words (tokens, with a tokenizer) were found to give the server `target` tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub target: InputTokens,
    pub length: u32,
    /// The server's tokens for each further word.
    pub slope: f64,
    /// What it counted at `length`. Null when that was inferred from probes of other lengths.
    pub server_tokens: Option<InputTokens>,
}

impl Workload {
    pub fn has_gate(&self) -> bool {
        self.classes.iter().any(|class| class.gate.is_some())
    }

    /// What each class has to say, after its name if there are several.
    pub(crate) fn of_each(&self, say: impl Fn(&Class) -> Option<String>) -> Option<String> {
        let named = |class: &Class| {
            let said = say(class)?;
            Some(class.name.as_ref().map_or(said.clone(), |name| format!("{name}: {said}")))
        };
        Some(self.classes.iter().filter_map(named).collect::<Vec<_>>().join("; "))
            .filter(|all| !all.is_empty())
    }
}

impl SourceFile {
    /// A file is the same under any name.
    pub(crate) fn identity(&self) -> String {
        format!("file {:.12}", self.tasks_sha256.as_ref().unwrap_or(&self.sha256))
    }
}

impl Class {
    pub(crate) fn gate_name(&self) -> Option<String> {
        let Gate { graders, threshold, sample } = self.gate.as_ref()?;
        let tasks = self.dataset.as_ref().map_or("synthetic prompts".into(), SourceFile::identity);
        let sampled = if *sample < 1.0 { format!(", sample {sample}") } else { String::new() };
        Some(format!("{tasks}, {}, threshold {threshold}{sampled}", graders.join("+")))
    }
}
