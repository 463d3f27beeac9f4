//! What a fleet might deliver and cost. It rests on the user's assumptions, and is kept apart from what was measured.

use ledger::Slo;
use serde::Serialize;
use words::{Text, Unit};

use crate::keys::keyed_by_unit;
use crate::{Bill, Figure};

/// The goodput that a fleet must deliver.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Demand {
    GoodTokensPerS(f64),
    GoodTasksPerS(f64),
    GoodInputsPerS(f64),
    GoodAudioSecondsPerS(f64),
}

impl Demand {
    pub fn rate(self) -> (f64, Unit) {
        match self {
            Self::GoodTokensPerS(rate) => (rate, Unit::Tokens),
            Self::GoodTasksPerS(rate) => (rate, Unit::Requests),
            Self::GoodInputsPerS(rate) => (rate, Unit::Inputs),
            Self::GoodAudioSecondsPerS(rate) => (rate, Unit::AudioSeconds),
        }
    }
}

/// The GPU cost of one replica for an hour.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rent {
    pub per_hour: f64,
    pub currency: Option<String>,
    /// It is still the cost of one GPU, as the user gave it.
    #[serde(skip)]
    pub is_per_gpu: bool,
}

impl Rent {
    /// The cost of a replica that has so many GPUs.
    pub fn of_replica(&self, devices: Option<u32>) -> Result<Self, String> {
        const UNKNOWN: &str =
            "--rent is for each GPU, and the number of GPUs in a replica is unknown. Add --set devices=N";
        let count = if self.is_per_gpu { devices.ok_or(UNKNOWN)? } else { 1 };
        Ok(Self { per_hour: self.per_hour * f64::from(count), is_per_gpu: false, ..self.clone() })
    }
}

/// What good work costs as measured, with no derating. A lot is [`Unit::lot_size`] of it, such as a million tokens.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(remote = "Self")]
pub struct Cost {
    #[serde(skip)]
    pub unit: Unit,
    pub rent: Option<Rent>,
    #[serde(rename = "rent_per_million_good_tokens")]
    pub rent_per_lot: Figure,
    pub note: Text,
    #[serde(flatten)]
    pub bill: Option<Bill>,
}

/// The goodput and cost of a fleet of replicas like the one that was measured.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(remote = "Self")]
pub struct Scenario {
    #[serde(skip)]
    pub unit: Unit,
    pub run: String,
    pub row: String,
    /// The fleet's size: as given, or else as many as the demand needs.
    pub replicas: u32,
    /// The share of each replica's measured goodput that is planned on.
    pub derate: f64,
    #[serde(rename = "goodput_tokens_per_s")]
    pub goodput: Figure,
    pub demand: Option<Demand>,
    pub replicas_needed: Figure,
    pub rent_per_hour: Figure,
    #[serde(rename = "rent_per_million_good_tokens")]
    pub rent_per_lot: Figure,
    pub assumptions: Vec<Text>,
    pub sensitivity: Vec<Sensitivity>,
    pub measured_fleet: Option<MeasuredFleet>,
}

/// The scenario under another SLO or derating.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sensitivity {
    pub slo: Slo,
    pub row: String,
    pub derate: f64,
    #[serde(rename = "goodput_tokens_per_s")]
    pub goodput: Figure,
    pub replicas_needed: Figure,
    /// For each of several hourly costs, the cost of a lot of good work.
    #[serde(rename = "rent_per_million_good_tokens")]
    pub rent_per_lot: Vec<(f64, Figure)>,
}

/// A real run on several replicas, to check the scenario against.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MeasuredFleet {
    pub run: String,
    pub row: String,
    pub replicas: u32,
    #[serde(rename = "goodput_tokens_per_s")]
    pub goodput: Figure,
    /// Its goodput for each replica, over this run's. It is the derating that was really seen.
    pub scaling_efficiency: Figure,
}

keyed_by_unit!(Cost);

keyed_by_unit!(Scenario);
