//! Every job that `goodput` does, as one function of a typed spec. Internal to `goodput`: no API here is stable.
//!
//! [`Options`] holds what the user wrote, whether as flags, TOML or Python keywords, and is read into a [`Spec`], which
//! validates it. A job takes its spec and a [`Context`], and returns an [`Outcome`] or an [`Error`].
//! This crate joins the others together. It computes no figure, prints nothing and handles no signal.

/// An [`Error::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => {
        $crate::error::Error::invalid(format!($($message)*))
    };
}

/// Returns an [`Error::Invalid`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err(invalid!($($message)*))
    };
}

mod calc;
mod compare;
mod compute;
mod context;
mod driver;
mod error;
mod files;
mod fit;
mod hpa;
mod inspect;
mod job;
mod merge;
mod model;
mod offered;
mod options;
mod outcome;
mod plan;
mod prometheus;
mod report;
mod run;
mod saved;
mod search;
mod secrets;
mod serve;
mod server;
mod simulate;
mod spec;
mod study;
mod sweep;
#[cfg(test)]
mod tests;
mod tune;
mod verify;
mod watch;
mod what_if;

pub use calc::{CalcSpec, calc};
pub use compare::{CompareSpec, compare};
pub use compute::audit;
pub use context::{Context, Event, Progress};
pub use error::{Error, Result};
pub use fit::{FitSpec, fit};
pub use hpa::{HpaCheckSpec, HpaReplaySpec, HpaTuneSpec, hpa_check, hpa_replay, hpa_tune};
pub use inspect::{InspectSpec, inspect};
pub use job::{JobSpec, job};
pub use merge::{MergeSpec, merge};
pub use options::{Choices, Options, Spec};
pub use outcome::{Outcome, Report, Status};
pub use report::{ReportSpec, audit_all, report};
pub use run::run;
pub use search::{SearchSpec, search};
pub use secrets::mask_secrets;
pub use serve::{DemoSpec, ServeSpec, demo, serve};
pub use simulate::{SimulateSpec, simulate};
pub use spec::{AuditSpec, RunSpec};
pub use sweep::{SweepSpec, sweep};
pub use tune::{TuneSpec, tune};
pub use verify::{VerifySpec, verify};
pub use watch::{WatchSpec, watch};
pub use what_if::{WhatIfSpec, what_if};

/// The values of the options that are a choice, for help and completions.
pub mod choices {
    pub use crate::context::LANGUAGES;
    pub use crate::hpa::{GATEWAYS, GKE_METRICS, KEDA_AUTHS, KINDS, SERVERS, SIGNALS};
    pub use crate::job::JOB_FORMATS;
    pub use crate::serve::METRIC_NAMES;
    pub use crate::spec::{
        APIS, ARRIVALS, DATE_ORDERS, DECIMAL_MARKS, FORCE_LENGTH, IMAGE_FORMATS, ON_OR_OFF, OVERLONG,
        PRESETS, ROUTERS, SCHEDULERS, TIMESTAMPS,
    };
}

/// A spec deserializes, in any format, from a table of its options.
macro_rules! deserialize_from_options {
    ($($spec:ty),*) => {
        $(impl<'de> serde::Deserialize<'de> for $spec {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                Options::deserialize(deserializer)?.into_spec().map_err(serde::de::Error::custom)
            }
        })*
    };
}

deserialize_from_options!(
    RunSpec,
    SweepSpec,
    SearchSpec,
    TuneSpec,
    AuditSpec,
    ReportSpec,
    CompareSpec,
    VerifySpec,
    CalcSpec
);
deserialize_from_options!(
    MergeSpec,
    FitSpec,
    SimulateSpec,
    WhatIfSpec,
    HpaTuneSpec,
    HpaCheckSpec,
    HpaReplaySpec,
    ServeSpec,
    WatchSpec
);
