//! The lines of `ledger.jsonl`. Every instant is in nanoseconds from the run's origin.

use serde::{Deserialize, Serialize};

use crate::{InputTokens, Nanos, OutputCheck, OutputTokens, SessionLink};

/// One line of the ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Record {
    Header {
        format: u32,
        run: String,
    },
    /// A shard, or a run with a set start time, takes up its schedule.
    Join(Join),
    /// Warm-up is over. Windows are counted from here.
    Start {
        at_ns: Nanos,
    },
    /// A request's scheduled send time has come.
    Due {
        task: String,
        /// Absent from older ledgers. Simulated and merged ones leave it out for the load.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        kind: Option<TaskKind>,
        phase: Phase,
        due_ns: Nanos,
        target_input_tokens: Option<InputTokens>,
        target_output_tokens: Option<OutputTokens>,
        #[serde(flatten)]
        origin: Origin,
    },
    /// An attempt begins. Attempts are numbered from 1.
    Begin {
        task: String,
        attempt: u32,
        request_id: String,
        /// When the attempt could first have been sent: it was due, had a slot, and was past its back-off.
        ready_ns: Nanos,
        begun_ns: Nanos,
    },
    /// An attempt ends.
    End {
        task: String,
        attempt: u32,
        /// Another attempt at this request is planned.
        #[serde(default, skip_serializing_if = "is_default")]
        retry: bool,
        /// A `grade` record is to follow.
        #[serde(default, skip_serializing_if = "is_default")]
        grading: bool,
        #[serde(flatten)]
        ending: Box<Ending>,
    },
    /// An answer has been graded, checked for corruption, or both.
    Grade {
        task: String,
        verdict: Option<Grade>,
        /// Why there is no verdict.
        #[serde(default, skip_serializing_if = "is_default")]
        fault: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        output_check: Option<OutputCheck>,
        #[serde(default, skip_serializing_if = "is_default")]
        word_errors: Option<WordErrors>,
    },
    /// The run stopped while the request waited for a slot or a retry, or it was scheduled before its shard joined.
    Cancel {
        task: String,
        at_ns: Nanos,
    },
    /// The wall clock jumped against the monotonic one.
    ClockStep {
        at_ns: Nanos,
        by_ns: Nanos,
    },
    Unreachable(Unreachable),
    /// The last record of a ledger that could not be written to its end.
    WriteFailed {
        /// The requests that had an attempt, whether or not the ledger holds them.
        sent: u64,
    },
    Stop(Stop),
}

/// The part of a run that sent a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    /// A calibration probe, sent alone to learn how the server counts tokens.
    Probe,
    /// Warm-up that ends before the load begins, so that it shares the server with nothing that is measured.
    Warmup,
    /// The load itself, with its cool-down and any warm-up that flows into it.
    #[default]
    Load,
    /// A measured prompt that is sent again after the load, alone, to learn how often the idle server corrupts it.
    Idle,
}

/// A grader's verdict on an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Pass,
    Fail,
}

/// How far a transcript is from its reference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WordErrors {
    /// The fewest words to replace, add or remove.
    pub errors: u32,
    /// The words of the reference.
    pub words: u32,
}

/// When a shard's schedule begins, and when the shard took it up, on the shard's own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Join {
    pub zero_ns: Nanos,
    pub at_ns: Nanos,
}

/// The last requests to a replica were turned away, broke off or stalled, and a check after the load found it gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unreachable {
    pub at_ns: Nanos,
    pub replica: u32,
    /// The check timed out. Otherwise it was turned away.
    pub silent: bool,
}

/// A reply's `Date` header, by which the clocks of shards are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerDate {
    pub unix_s: i64,
    /// The header had arrived by then.
    pub heard_ns: Nanos,
}

/// Where in the workload a request comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// The name of its class, in a mixed workload.
    #[serde(skip_serializing_if = "is_default")]
    pub class: Option<String>,
    /// Its turn in a conversation, from 1.
    #[serde(skip_serializing_if = "is_default")]
    pub turn: Option<u32>,
    /// The index of the replica that it was sent to, from 0.
    #[serde(skip_serializing_if = "is_default")]
    pub replica: Option<u32>,
    /// Its row in the dataset, or else in the trace.
    #[serde(skip_serializing_if = "is_default")]
    pub row: Option<u64>,
    /// The same prompt has been sent before.
    #[serde(skip_serializing_if = "is_default")]
    pub repeated: bool,
    /// It was left out of the sample for grading, by a draw made before it was sent.
    #[serde(skip_serializing_if = "is_default")]
    pub unsampled: bool,
    /// Boxed, since most requests have none.
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<Box<SessionLink>>,
    /// The tokens of its prompt that a cache which starts empty and never evicts would serve. They are a part of
    /// its target input, if it has one.
    #[serde(skip_serializing_if = "is_default")]
    pub ideal_cached_tokens: Option<InputTokens>,
    /// The length of recorded text, which has no target, in the units of `ideal_cached_tokens`.
    #[serde(skip_serializing_if = "is_default")]
    pub estimated_input_tokens: Option<InputTokens>,
    /// The id by which a tracing system finds it.
    #[serde(skip_serializing_if = "is_default")]
    pub trace_id: Option<String>,
    /// The texts that it asks to have embedded, or the documents that it asks to have scored.
    #[serde(skip_serializing_if = "is_default")]
    pub inputs: Option<u32>,
    /// The length of the audio that it asks to have transcribed, as decoded from the file.
    #[serde(skip_serializing_if = "is_default")]
    pub audio_ns: Option<Nanos>,
    /// The images in its prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub images: Option<u32>,
}

/// Whether a request was scheduled before, in or after the measured window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Warmup,
    #[default]
    Measured,
    Cooldown,
}

/// How a request or an attempt ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Failed,
    TimedOut,
    Cancelled,
    /// It began, and the log has no end.
    #[default]
    Unfinished,
}

/// The last record of a run that was not killed. Its totals reveal lost lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub at_ns: Nanos,
    pub reason: StopReason,
    pub tasks: u64,
    pub attempts: u64,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Complete,
    /// By a signal.
    Interrupted,
    /// The server refused the first requests, for a reason that has nothing to do with load.
    Refused,
    /// The load generator itself could not go on.
    ClientError,
    /// A sweep or a search saw that the server could not keep up.
    Overloaded(Overload),
    /// The server went away.
    ServerGone,
    /// The server had accepted the key, and stopped doing so.
    Unauthorized,
}

/// The evidence on which a run was stopped as overloaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overload {
    /// Of the latest `of` requests whose result was known, how many missed the SLO.
    pub missed: u32,
    pub of: u32,
    /// Requests in flight some seconds earlier, and at the stop.
    pub in_flight: [u32; 2],
}

/// The result of one attempt: its outcome, times and token counts. What is unknown is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Fault>,
    pub http_status: Option<u16>,
    pub finish_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quirks: Vec<Quirk>,
    /// How long the attempt waited for a connection to open.
    #[serde(default, skip_serializing_if = "is_default")]
    pub connect_ns: Nanos,
    /// The request was written again, because the server had closed the idle connection unread.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resent: bool,
    /// Only a shard keeps it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server_date: Option<ServerDate>,
    pub sent_ns: Option<Nanos>,
    /// Only a request with images or audio has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upload: Option<Upload>,
    pub first_token_ns: Option<Nanos>,
    /// The first token that is not reasoning.
    pub first_answer_ns: Option<Nanos>,
    pub last_token_ns: Option<Nanos>,
    pub ended_ns: Option<Nanos>,
    pub input: Option<Count<InputTokens>>,
    pub output: Option<Count<OutputTokens>>,
    /// The part of `input` that the server's prefix cache served.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<InputTokens>,
    /// The part of `output` that was reasoning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<OutputTokens>,
    /// The length of each of its vectors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dimensions: Option<u32>,
    /// Reads that brought a token event.
    #[serde(default)]
    pub reads: u32,
    /// Reads that brought more than one token event.
    #[serde(default)]
    pub coalesced_reads: u32,
    /// The client could not keep up, and read this stream in batches.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gaps_given_up: bool,
    /// The time of each token event, in order. Unknown for a reply that was not streamed.
    pub token_times_ns: Option<Vec<Nanos>>,
    /// The stretches of `token_times_ns` that are not exact, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upper_bounds: Vec<UpperBound>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Ending {
    /// The earliest that the token event at `index` can have arrived, if its time is only an upper bound.
    #[inline]
    pub fn earliest(&self, index: usize) -> Option<Nanos> {
        let after = self.upper_bounds.partition_point(|bound| bound.from as usize <= index);
        let bound = self.upper_bounds[..after].last()?;
        (index - (bound.from as usize) < bound.count as usize).then_some(bound.earliest_ns)
    }

    /// Names any inconsistency that no run writes, and that would give wrong metrics if it were believed.
    pub fn contradiction(&self, begun: Nanos) -> Option<&'static str> {
        let times = self.token_times_ns.as_deref().unwrap_or_default();
        let order = [Some(begun), self.sent_ns, self.first_token_ns, self.last_token_ns, self.ended_ns];
        let ends = [times.first().copied(), times.last().copied()];
        if !order.iter().flatten().is_sorted() || !times.is_sorted() {
            Some("its times are out of order")
        } else if !times.is_empty() && ends != [self.first_token_ns, self.last_token_ns] {
            Some("its first or last token time differs from token_times_ns")
        } else {
            None
        }
    }
}

/// The sending of a large request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upload {
    pub bytes: u64,
    /// When its last byte left this machine. The first left at `sent_ns`.
    pub ended_ns: Nanos,
}

/// Something unusual in a reply, which bears on how far its counts and times can be trusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    /// It ended in order, as with `[DONE]`, and gave no finish reason.
    NoFinishReason,
    /// The model reasoned, and the server withheld the text.
    WithheldReasoning,
    /// This count in its usage cannot be true, and was dropped.
    ImpossibleCount(String),
    /// This field is not understood, and may hold or count output.
    UnknownField(String),
    /// It is embeddings or the like, and whole with no output tokens.
    Tokenless,
    /// A proxy gave it from its own cache, so no model served it.
    ProxyCache,
    /// The server counted fewer tokens than its inputs surely have, so it cut some of them short.
    TruncatedInput,
    /// One of its vectors is all zeros.
    ZeroVector,
    /// All of its several inputs got the same vector or score.
    IdenticalResults,
}

/// Token events `from..from + count` arrived between `earliest_ns` and their recorded time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UpperBound {
    pub from: u32,
    pub count: u32,
    pub earliest_ns: Nanos,
}

/// A number of tokens, and who counted them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count<T> {
    pub tokens: T,
    pub source: CountSource,
}

/// Who counted some tokens, from the most reliable to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CountSource {
    /// The server's own count.
    Usage,
    /// A tokenizer over the whole text.
    Tokenizer,
    /// Someone else's log, which does not say who counted.
    Log,
    /// One token an event, which is an estimate.
    Events,
}

/// Why an attempt did not complete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// The ways in which an attempt can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// No connection could be opened.
    Connect,
    Tls,
    /// The connection closed before a reply began.
    NoReply,
    /// A status other than 2xx.
    Http,
    /// An error event, or a bad finish reason, under a 2xx status.
    StreamError,
    /// The reply ended without a finish reason.
    Truncated,
    /// The reply does not follow the protocol.
    Malformed,
    /// A vector or a score is missing or not finite, or a vector has the wrong length.
    InvalidResult,
    Timeout,
    /// The run stopped first.
    Stopped,
    /// The load generator ran out of descriptors, ports or memory.
    Client,
    /// An imported log gives only a message.
    Other,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
