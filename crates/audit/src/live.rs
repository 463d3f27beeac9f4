//! The figures of a run in progress or of production traffic, from the records as they are written.
//!
//! Their memory is bounded by the number of requests in flight, however long the run is.

mod gauges;
mod lag;
mod meter;
mod monitor;
mod open;
mod pace;
pub(crate) mod percentiles;
mod totals;
mod windows;

pub use self::gauges::ServerGauges;
pub use self::meter::{LatestError, RunMeter, SoFar};
pub use self::monitor::{Monitor, SeriesFigures, Snapshot, WindowFigures};
pub use self::pace::{Outlook, RunPhase, Standing, TimeLeft};
pub use self::percentiles::Percentiles;
pub use self::totals::{LiveFigures, LiveTally};
