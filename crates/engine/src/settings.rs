//! What stays the same through all the stages of a run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use ledger::{FailureSample, FinishRules};
use wire::Secrets;
use workload::Tokenizer;

use workload::RetryPolicy;

use crate::{Backlog, ServerAddress, Timestamping};

/// How the engine sends requests and records their replies.
pub struct Settings {
    /// One for each replica, and then those of the classes that have a server of their own.
    pub addresses: Vec<ServerAddress>,
    /// The number of timed threads.
    pub workers: usize,
    /// The number of threads that grade answers.
    pub graders: usize,
    pub receiving: Timestamping,
    pub retry: RetryPolicy,
    pub finish_reasons: FinishRules,
    /// Counts the output tokens of replies that report no usage.
    pub tokenizer: Option<Arc<Tokenizer>>,
    /// Store prompts and answers in the ledger.
    pub save_text: bool,
    /// Chooses the failed attempts whose raw request and reply are stored.
    pub failures: Mutex<FailureSample>,
    pub backlog: Backlog,
    /// The fields that every request's body has. They hold no prompt, so they are stored with a failure.
    pub common_fields: Vec<String>,
    /// Store the date of each reply, by which `merge` compares the shards' clocks.
    pub is_shard: bool,
    /// Masked in everything that is stored or logged.
    pub secrets: Secrets,
    /// Setting this, from any thread or a signal handler, stops the run and leaves a whole ledger.
    pub interrupt: Arc<AtomicBool>,
}

impl Settings {
    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }
}
