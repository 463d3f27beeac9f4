//! Playing one fleet setup on several samples of traffic, and summing up how it did.

use std::sync::atomic::AtomicBool;

use ledger::Nanos;
use serde::Serialize;

use super::money::Volume;
use crate::percentiles::{Goal, PercentileTotals};
use crate::{Autoscaler, Client, Fleet, Peaks, Platform, Result, Sample, TuneConfig, check_cancelled};

/// A fleet starts at the size that this much of the traffic's beginning needs.
const OPENING: Nanos = Nanos::from_secs(120);

/// What the candidates of a tuning differ in.
pub(super) struct Setup {
    pub slots: Option<u32>,
    pub autoscaler: Option<Autoscaler>,
    /// The minimum and the maximum.
    pub replicas: [u32; 2],
}

/// The attainment and the cost of one setup, over several samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Outcome {
    pub attainment: f64,
    /// The attainment of the worst sample.
    pub worst_attainment: f64,
    /// The requests over a percentile's threshold, as a multiple of those that it allows. Above 1 the SLO is missed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percentile_strain: Option<f64>,
    /// The mean for one sample.
    pub replica_hours: f64,
    pub mean_replicas: f64,
    /// The highest share of memory that any replica reached.
    pub peak_memory: Option<f64>,
    /// The share of the samples in which a replica passed the memory ceiling.
    pub out_of_memory_risk: Option<f64>,
    #[serde(skip)]
    pub(super) peaks: Peaks,
    #[serde(skip)]
    pub(super) volume: Volume,
}

impl Outcome {
    /// Whether it reaches the goal and never runs out of memory.
    pub(super) fn meets(&self, goal: Goal) -> bool {
        self.attainment >= goal.attainment
            && goal.allows(self.percentile_strain)
            && self.out_of_memory_risk.is_none_or(|risk| risk == 0.0)
    }

    /// Whether it costs less than `other` by more than this share.
    pub(super) fn saves(&self, other: &Self, share: f64) -> bool {
        self.mean_replicas < other.mean_replicas * (1.0 - share)
    }
}

/// Plays setups on one set of samples.
pub(super) struct Evaluator<'a> {
    pub config: &'a TuneConfig,
    pub platform: Platform,
    /// Each with the replica count that a fleet starts it with.
    pub samples: Vec<(&'a Sample, u32)>,
    pub cancel: &'a AtomicBool,
}

impl<'a> Evaluator<'a> {
    /// Finds each sample's starting replica count, with replicas like those of `largest` and no more than it has.
    pub fn new(
        config: &'a TuneConfig,
        samples: &'a [Sample],
        largest: &Fleet,
        cancel: &'a AtomicBool,
    ) -> Result<Self> {
        let sized = |sample: &'a Sample| {
            let count = sample.requests.partition_point(|it| it.due < sample.window[0] + OPENING);
            let opening = [Sample {
                requests: sample.requests[..count].into(),
                client: Client { until: sample.window[0] + OPENING, ..sample.client },
                ..sample.clone()
            }];
            let needed = largest.fewest_replicas(&opening, &config.slos, Goal::of(config.require), cancel)?;
            Ok((sample, needed.unwrap_or(largest.replicas)))
        };
        let samples = samples.iter().map(sized).collect::<Result<_, _>>()?;
        Ok(Self { config, platform: config.platform, samples, cancel })
    }

    pub fn fleet(&self, setup: &Setup, opening: u32) -> Fleet {
        let fixed = self.config.fixed_fleet(setup.slots, opening.clamp(setup.replicas[0], setup.replicas[1]));
        Fleet { platform: self.platform, autoscaler: setup.autoscaler.clone(), ..fixed }
    }

    pub fn outcome(&self, setup: &Setup) -> Result<Outcome> {
        let profile = &self.config.fitted.replica;
        let [mut good, mut total, mut replica_seconds, mut out_of_memory] = [0.0; 4];
        let mut volume = Volume::default();
        let mut worst_attainment = 1.0f64;
        let mut percentiles = Vec::new();
        let mut peaks = Peaks::default();
        for &(sample, opening) in &self.samples {
            check_cancelled(self.cancel)?;
            let played = self.fleet(setup, opening).play(sample);
            let [own_good, own_total] = volume.add(&played, &self.config.slos);
            percentiles.push(self.config.slos.percentiles(&played));
            good += own_good;
            total += own_total;
            replica_seconds += played.replica_seconds;
            out_of_memory +=
                f64::from(profile.memory_at(played.peaks.tokens) > Some(self.config.memory_ceiling));
            worst_attainment = worst_attainment.min(own_good / own_total);
            peaks = peaks.max(played.peaks);
        }
        let count = self.samples.len() as f64;
        Ok(Outcome {
            attainment: good / total,
            worst_attainment,
            percentile_strain: percentiles
                .into_iter()
                .reduce(PercentileTotals::plus)
                .and_then(|all| all.strain()),
            replica_hours: replica_seconds / 3600.0 / count,
            mean_replicas: replica_seconds / volume.seconds,
            peak_memory: profile.memory_at(peaks.tokens),
            out_of_memory_risk: profile.memory.map(|_| out_of_memory / count),
            peaks,
            volume,
        })
    }
}
