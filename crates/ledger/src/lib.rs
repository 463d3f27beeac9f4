//! Units, records and the stored run. Internal to `goodput`: no API here is stable.
//!
//! This crate writes a run's files and reads them back. It computes no metrics.
//!
//! A *task* is one request with all its attempts. The ledger is the file with a record of every event of
//! every task.

mod api;
mod caveat;
mod clock_steps;
mod configuration;
mod corruption;
mod error;
mod exchange;
mod finish;
mod inputs;
mod load;
mod lock;
mod log;
mod manifest;
mod merge;
mod metrics;
mod quantity;
mod read;
mod record;
mod save;
mod session;
mod shard;
mod simulation;
mod slo;
mod study;
mod summary;
mod task;
mod tool_call;
mod tuning;
mod units;
mod work;
mod workload;
mod write;

pub use api::Api;
pub use caveat::{Caveat, TraceFlaw};
pub use clock_steps::ClockSteps;
pub use configuration::Configuration;
pub use corruption::{Corruption, OutputCheck};
pub use error::{Error, Result};
pub use exchange::{Exchange, FAILURES_FILE, FailureSample, HttpRequest};
pub use finish::{Finish, FinishRules};
pub use inputs::{Batch, Power};
pub use load::{Arrival, Bursts, Load, Pattern, Replay, Step, StopRule, Warmup};
pub use lock::FolderLock;
pub use log::{Log, LogContents, Reported};
pub use manifest::{Client, Manifest, Server, Target, TimestampSource};
pub use merge::merge;
pub use metrics::{
    Buckets, METRICS_FILE, Metrics, MetricsWriter, Reading, Scrape, Series, SeriesKind, Source,
};
pub use quantity::{Quantity, Stat};
pub use read::{LedgerSummary, StoredRun};
pub use record::{
    Count, CountSource, Ending, Fault, FaultKind, Grade, Join, Origin, Outcome, Overload, Phase, Quirk,
    Record, ServerDate, Stop, StopReason, TaskKind, Unreachable, Upload, UpperBound, WordErrors,
};
pub use save::{replace_file, save};
pub use session::{SessionLink, Trigger};
pub use shard::{Merged, Part, Role, Shard, ShardSplit};
pub use simulation::{Assumption, Doubt, Extrapolation, Measurement, Ranges, RequiredFleet, Simulation};
pub use slo::{Metric, PercentileLimit, Slo, Statistic, Threshold};
pub use study::{Axis, Counted, Design, GridPlan, Purpose, SearchTerms, Shape, Study, StudyRun};
pub use summary::{LoadSummary, Offered};
pub use task::{Attempt, Task};
pub use tool_call::ToolCall;
pub use tuning::{FailureKind, ServerFailure, TuningPlan, TuningStep};
pub use units::{InputTokens, Nanos, OutputTokens};
pub use work::Units;
pub use workload::{
    Calibration, Class, Gate, ImageFormat, Images, Prefix, SourceFile, SystemPrompt, Workload,
};
pub use write::{LedgerWriter, RunFolder};

/// The version of the manifest and the ledger that this build writes.
pub const FORMAT: u32 = 1;
pub const MANIFEST_FILE: &str = "manifest.json";
pub const LEDGER_FILE: &str = "ledger.jsonl";
pub const STUDY_FILE: &str = "study.json";
pub const GRID_FILE: &str = "grid.json";
pub const SERVER_LOG_FILE: &str = "server.log";
pub const TUNING_FILE: &str = "tuning-plan.json";
