//! Servers, fleets and their autoscaler, on virtual time. Internal to `goodput`: no API here is stable.
//!
//! Nothing here reads a clock or a file. The same seed gives the same result on any number of threads.

mod check;
mod cluster;
mod error;
mod fit;
pub mod hpa;
mod manifests;
mod names;
mod percentiles;
mod profile;
mod query;
mod replica;
mod simulate;
mod traffic;
mod tune;

pub use check::{Checked, Document, Problem, Severity, autoscaler_in, check};
pub use cluster::{Autoscaler, Fleet, HpaSync, LARGEST_FLEET, Platform, Router};
pub use error::Error;
use error::{Result, check_cancelled};
pub use fit::{Errors, FitReport, Fitted, KnownSettings, Observed, Recording, TOLERATED_ERRORS, memory_line};
pub use manifests::{Deployment, MANIFEST_FILES, manifests};
pub use names::{Server, Signal};
pub use profile::{Costs, Memory, Profile, Scheduler};
use replica::Peaks;
pub use replica::{Gauges, Listener, Refusal, Replica, Token};
pub use simulate::{ClosedLoop, Simulated};
pub use traffic::{Request, Sample, Slos};
pub use tune::{Candidate, Outcome, Policy, Role, Timeline, TuneConfig, Tuning, TuningOutput, tune};
