//! What a tuning is asked for.

use words::Text;

use crate::percentiles::Goal;
use crate::{Autoscaler, Fitted, Fleet, Platform, Profile, Server, Signal, Slos};

/// The cheapest of a thousand policies passes partly by luck. So one is chosen only if it uses no more than this
/// share of the misses that are allowed.
const MARGIN: f64 = 0.6;

/// The replica, the SLO and the bounds that a search for an autoscaling policy works within.
pub struct TuneConfig {
    pub fitted: Fitted,
    pub server: Server,
    pub platform: Platform,
    pub slos: Slos,
    /// The share of requests that must be good.
    pub require: f64,
    pub min_replicas: u32,
    pub max_replicas: Option<u32>,
    /// The signals that a policy may scale on. Empty means all that the server and the profile have.
    pub signals: Vec<Signal>,
    /// The share of memory at which a replica runs out.
    pub memory_ceiling: f64,
    /// The share of that ceiling to keep free.
    pub headroom: f64,
    /// Whether the batch size must stay as the profile has it.
    pub keeps_slots: bool,
    /// How many policies to try.
    pub policies: usize,
    /// Every policy is tried on so many of the samples to choose on, and only a shortlist on all of them.
    pub screening: usize,
    /// The user's own autoscaler, to compare with.
    pub present: Option<Autoscaler>,
    /// What the held-out traffic is, in words.
    pub traffic: Text,
}

impl TuneConfig {
    /// A fleet with this batch size and no autoscaler.
    pub(super) fn fixed_fleet(&self, slots: Option<u32>, replicas: u32) -> Fleet {
        let profile = Profile { slots, ..self.fitted.replica };
        Fleet::fixed(profile, self.platform, replicas)
    }

    /// The attainment that a policy must reach on the traffic that it is chosen on.
    pub(super) fn goal_with_margin(&self) -> Goal {
        Goal::of(self.require).with_margin(MARGIN)
    }

    /// The share of memory that a replica may use.
    pub(super) fn safe_memory(&self) -> f64 {
        self.memory_ceiling * (1.0 - self.headroom)
    }
}
