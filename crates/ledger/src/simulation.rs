//! What the manifest records about a simulated fleet.

use serde::{Deserialize, Serialize};
use words::{Finding, clauses, finding, percent, scaling as say};

/// The size and cost of a simulated fleet over a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Simulation {
    /// Inside the window, from each pod's creation until it is gone.
    pub replica_hours: f64,
    pub mean_replicas: f64,
    /// Each change of the fleet's size: seconds from the end of warm-up, and the replicas from then on.
    pub replicas: Vec<(f64, u32)>,
    pub peak_memory: Option<f64>,
    pub needed: Option<RequiredFleet>,
    pub beyond: Vec<Extrapolation>,
}

/// The smallest fixed fleet that meets the SLO for this traffic at another rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequiredFleet {
    pub tasks_per_s: f64,
    /// The share of requests that must meet the SLO.
    pub require: f64,
    /// Null if no fleet meets it.
    pub replicas: Option<u32>,
}

/// One way in which a simulation left the range that its profile was measured over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extrapolation {
    /// `batch`, `held_tokens`, or the name of a length.
    pub what: String,
    /// The highest value, or for a length the share of requests that lie well outside the range.
    pub reached: f64,
    /// The lowest and highest values that were measured.
    pub measured: [u64; 2],
}

impl Extrapolation {
    pub fn finding(all: &[Self]) -> Option<Finding> {
        let each = all.iter().map(|Self { what, reached, measured: [least, most] }| match what.as_str() {
            "batch" => say::batch_beyond(*reached as u64, most),
            "held_tokens" => say::tokens_beyond(*reached as u64, most),
            _ => say::lengths_beyond(percent(*reached), what, least, most),
        });
        (!all.is_empty()).then(|| finding::outside_measured_range(clauses(each)))
    }
}
