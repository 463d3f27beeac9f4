//! Ways in which a workload may differ from what its files and flags asked for.

use serde::{Deserialize, Serialize};
use words::{Finding, finding};

/// A doubt that arises when a workload is read. It is stored with the run, so that every report repeats it.
/// A `file` is a name without its folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Caveat {
    /// Columns that were not used, and are not known to be harmless. `count` includes any that are not listed.
    UnreadColumns { file: String, columns: Vec<String>, count: u64 },
    /// The lengths of a trace's prompts do not settle the size of its prefix blocks.
    AssumedBlocks { file: String, tokens: u32 },
    /// Turns that are recorded with a shorter prompt than their history, and are sent with all of it.
    LongerTurns { file: String, rows: u64 },
    /// Rows of a trace of sessions that were replayed in spite of a flaw. `file` and `first` locate the first.
    FlawedTrace { flaw: TraceFlaw, file: String, rows: u64, first: u64 },
    /// Production records that are, or may be, only a sample of the traffic.
    SampledTrace { file: String },
    /// Production records that lack some of the traffic, or have it twice.
    IncompleteTrace { file: String },
    /// The answers are numbers of options, and none shows what the first option's number is.
    AssumedNumbering { file: String, first: u32 },
    /// Audio files with no reference text, for lack of which none is graded. `file` is the first.
    MissingReferences { file: String, rows: u64 },
    /// Rows whose grader would fail a right answer.
    UnmatchableAnswers { file: String, rows: u64, first: u64 },
    /// Recorded requests that were left out for not fitting the server's context, and the sessions that they are of.
    ShortenedSessions { requests: u64, sessions: u64, of: u64 },
    /// A distribution whose bounds move its mean.
    ShiftedMean { distribution: String, mean: f64 },
    /// A run that was given no load or lengths, and took these lighter ones because the server is slow.
    SizedDown { input_tokens: u32, output_tokens: u32, concurrency: u32 },
}

/// What published traces have now and then, and so is not always refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TraceFlaw {
    MissingParents,
    BackwardTimes,
    MisfitHashes,
}

impl Caveat {
    pub fn finding(&self) -> Finding {
        match self {
            Self::UnreadColumns { file, columns, count } => {
                let names = columns.iter().map(|name| format!("`{name}`"));
                let more = (*count > columns.len() as u64).then(|| format!("… ({count})"));
                finding::unread_columns(file, words::list(names.chain(more)))
            }
            Self::AssumedBlocks { file, tokens } => finding::assumed_blocks(file, tokens),
            Self::LongerTurns { file, rows } => finding::longer_turns(file, words::rows(*rows)),
            Self::FlawedTrace { flaw, file, rows, first } => {
                let (requests, first) = (words::requests(*rows), first.to_string());
                match flaw {
                    TraceFlaw::MissingParents => finding::missing_parents(requests, file, first),
                    TraceFlaw::BackwardTimes => finding::backward_times(requests, file, first),
                    TraceFlaw::MisfitHashes => finding::misfit_hashes(requests, file, first),
                }
            }
            Self::SampledTrace { file } => finding::sampled_trace(file),
            Self::IncompleteTrace { file } => finding::incomplete_trace(file),
            Self::AssumedNumbering { file, first } => finding::assumed_numbering(file, first),
            Self::MissingReferences { file, rows } => finding::missing_references(words::rows(*rows), file),
            Self::UnmatchableAnswers { file, rows, first } => {
                finding::unmatchable_answers(file, words::rows(*rows), first.to_string())
            }
            Self::ShortenedSessions { requests, sessions, of } => {
                finding::shortened_sessions(words::requests(*requests), *sessions, words::sessions(*of))
            }
            Self::ShiftedMean { distribution, mean } => finding::shifted_mean(distribution, mean),
            Self::SizedDown { input_tokens, output_tokens, concurrency } => {
                finding::sized_down(input_tokens, output_tokens, concurrency)
            }
        }
    }
}
