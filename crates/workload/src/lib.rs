//! What to send and when. Internal to `goodput`: no API here is stable.
//!
//! Everything follows from a seed and a salt, so a run can be sent again exactly.
//! This crate knows no protocol and talks to no server under test.

mod arrivals;
mod blocks;
mod calibrate;
mod class;
mod conversation;
mod corruption;
mod dataset;
mod distribution;
mod filler;
mod grade;
mod history;
mod hub;
mod images;
mod inputs;
mod midway;
mod origins;
mod parts;
mod plan;
mod prefixes;
mod preset;
mod prompts;
mod recorded;
mod replays;
mod retry;
mod script;
mod session;
mod system;
mod tokenizer;
mod tools;
mod trace;
mod traffic;
mod transcript;

pub use arrivals::{Arrivals, Schedule};
pub use blocks::BlockIndex;
pub use calibrate::Calibrator;
pub use class::{Class, Rows, Source};
pub use corruption::{Output, OutputChecker, SentPrompt, compare_results};
pub use dataset::{Audio, Cue, Dataset, Item, text_of};
pub use distribution::{LengthDistribution, ThinkTime};
pub use filler::mix;
pub use grade::{
    CallCheck, Check, Command, Expected, ExpectedCall, Gate, GraderKind, Verdict, final_answer, plain_number,
};
pub use history::{Answer, MAX_CALLS, calls_in, pair_calls};
pub use inputs::MAX_BATCH;
pub use origins::Describer;
pub use plan::{Plan, Replay, Turn};
pub use prefixes::{Piece, Prefixes, PromptId};
pub use preset::agent_preset;
pub use prompts::Prompts;
pub use retry::RetryPolicy;
pub use script::{Agent, Prompt, Script, Scripts, Step, Wait, tokens_in};
pub use session::{Next, Session};
pub use system::SystemPrompt;
pub use tokenizer::Tokenizer;
pub use tools::{CallFault, ToolCache, Tools};
pub use trace::{Trace, TraceRow};
pub use traffic::Traffic;
pub use transcript::Transcript;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

/// A random stream of its own for each purpose, the same on every platform and in every release.
pub fn seeded(seed: u64, purpose: &str) -> ChaCha8Rng {
    let digest = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(purpose).finalize();
    ChaCha8Rng::from_seed(digest.into())
}
