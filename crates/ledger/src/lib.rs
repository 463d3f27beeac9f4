//! Units, records and the stored run. Internal to `goodput`: no API here is stable.
//!
//! This crate knows how a run is written down and read back. It judges nothing.

mod configuration;
mod inputs;
mod log;
mod manifest;
mod merge;
mod metrics;
mod quantity;
mod read;
mod record;
mod shard;
mod simulation;
mod slo;
mod study;
mod task;
mod units;
mod workload;
mod write;

pub use configuration::Configuration;
pub use inputs::{Batch, Power};
pub use log::{Holds, Log, Reported};
pub use manifest::{
    Api, Arrival, Bursts, Client, Load, Manifest, Pattern, Replay, Server, Stamps, Step, StopRule, Target,
    Warmup,
};
pub use merge::merge;
pub use metrics::{Buckets, Kind, METRICS_FILE, Metrics, MetricsWriter, Reading, Scrape, Series, Source};
pub use quantity::{Quantity, Stat};
pub use read::{Closing, StoredRun};
pub use record::{
    Count, CountSource, Ending, Fault, FaultKind, Origin, Outcome, Overload, Phase, Record, Stop, StopReason,
    UpperBound,
};
pub use shard::{Deal, Join, Merged, Part, Role, Shard};
pub use simulation::{Beyond, Needed, Simulation};
pub use slo::{Metric, Slo};
pub use study::{Axis, Design, Purpose, STUDY_FILE, SearchTerms, Study, StudyRun};
pub use task::{Attempt, Grade, Task, TaskKind};
pub use units::{InputTokens, Nanos, OutputTokens};
pub use workload::{Calibration, Class, Gate, Prefix, SourceFile, Workload};
pub use write::{LedgerWriter, RunFolder, save};

use std::path::PathBuf;

/// The version of the manifest and the ledger that this build writes.
pub const FORMAT: u32 = 1;
pub const MANIFEST_FILE: &str = "manifest.json";
pub const LEDGER_FILE: &str = "ledger.jsonl";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} already holds a run, and a run is never overwritten. Choose another --out", .0.display())]
    Exists(PathBuf),
    #[error("cannot write {}: {cause}. Choose an --out that is writable and has free space", path.display())]
    Write { path: PathBuf, cause: std::io::Error },
    #[error("cannot read {}: {cause}. Give the folder that `goodput run --out` wrote", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("{}, line {line}: {problem}. Restore the file as the run wrote it", path.display())]
    Damaged { path: PathBuf, line: usize, problem: String },
    #[error("{} has format {found}, and this goodput reads up to format {FORMAT}. Upgrade goodput", path.display())]
    Newer { path: PathBuf, found: u32 },
    #[error("{}: {problem}", path.display())]
    Unmergeable { path: PathBuf, problem: String },
}
