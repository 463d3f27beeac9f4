//! Every figure, computed once from tasks. Internal to `goodput`: no API here is stable.
//!
//! This crate does no I/O and knows nothing of where a task came from, or how a figure is shown.

mod client;
mod figure;
mod findings;
mod latency;
mod lengths;
mod row;
mod samples;
mod tally;
mod tokens;
mod window;
mod worksheet;

pub use client::ClientReport;
pub use figure::{Evidence, Figure};
pub use findings::Finding;
pub use lengths::{LengthReport, Lengths};
pub use samples::{Distribution, Views};
pub use tally::{Audit, Question};
pub use window::{Design, Interval, WindowReport};
pub use worksheet::{
    Figures, Latencies, Misses, Promise, Reason, RunSummary, SloSource, State, Tasks, Tokens, Worksheet,
};
