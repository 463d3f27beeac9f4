//! The figures of a run in progress, from its records as they are written. No report uses them.
//!
//! Their memory is bounded by the number of requests in flight, however long the run is.

mod gauges;
mod meter;
mod open;
mod pace;
mod percentiles;
mod totals;

pub use self::gauges::ServerGauges;
pub use self::meter::{LatestError, RunMeter, SoFar};
pub use self::pace::{Outlook, RunPhase, Standing, TimeLeft};
pub use self::percentiles::Percentiles;
pub use self::totals::{LiveFigures, LiveTally};
