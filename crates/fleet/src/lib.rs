//! Servers, fleets and their autoscaler, on virtual time. Internal to `goodput`: no API here is stable.
//!
//! Nothing here reads a clock or a file. The same seed gives the same result on any number of threads.

mod check;
mod cluster;
mod fit;
pub mod hpa;
mod manifests;
mod names;
mod profile;
mod query;
mod replica;
mod traffic;
mod tune;

pub use check::{Checked, Document, Problem, Severity, autoscaler_in, check};
pub use cluster::{Autoscaler, Feed, Fleet, History, Moment, Platform, Router, Signal};
pub use fit::{Errors, FitReport, Fitted, Known, Medians, Observed, Range, Recording, memory_line};
pub use manifests::{Deployment, MANIFEST_FILES, manifests};
pub use names::Server;
pub use profile::{Costs, Memory, Profile, Scheduler};
pub use replica::{Gauges, Listener, Peaks, Refusal, Replica, Token};
pub use traffic::{Fates, Loss, Promises, Request, Served};
pub use tune::{
    BatchAdvice, Candidate, Course, LARGEST_FLEET, Outcome, Policy, Role, Sample, Terms, Tuning,
    smallest_fleet, tune,
};
