//! The parts that several jobs' specs share. Each job's own spec stands beside its function.

mod audit;
mod class;
mod fleet;
mod load;
mod modality;
mod run;
mod server;
mod services;
mod session_header;
pub(crate) mod slices;
#[cfg(test)]
mod tests;
mod tried;
pub(crate) mod values;
mod workload;

pub use self::audit::{AuditSpec, DATE_ORDERS, DECIMAL_MARKS};
pub(crate) use self::audit::{EnergySource, READING, finish_reasons, reading};
pub use self::class::PRESETS;
pub(crate) use self::class::{ClassSpec, Preset, PromptSource};
pub(crate) use self::fleet::{FleetSpec, Layout, replica_settings};
pub use self::fleet::{ON_OR_OFF, ROUTERS, SCHEDULERS};
pub use self::load::ARRIVALS;
pub(crate) use self::load::{LoadSpec, PatternSpec, Rate, ReplaySpeed};
pub use self::modality::IMAGE_FORMATS;
pub(crate) use self::modality::{Modality, takes_images};
pub(crate) use self::run::RecordSpec;
pub use self::run::{RunSpec, TIMESTAMPS};
pub use self::server::APIS;
pub(crate) use self::server::{Access, MetricsSpec, ServerSpec};
pub use self::workload::{FORCE_LENGTH, OVERLONG};
pub(crate) use self::workload::{ForceLength, Overlong, SystemSpec, WorkloadSpec};

/// The share of requests that must meet the SLO, for a job that needs one and is given none.
pub(crate) const DEFAULT_REQUIREMENT: f64 = 0.99;
pub(crate) use tried::Tried;
