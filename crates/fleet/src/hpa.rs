//! Kubernetes' HorizontalPodAutoscaler: its spec, its controller's decisions, and recordings of those.

mod controller;
mod replay;
mod spec;

pub(crate) use controller::{Controller, PodState, Settings, Values};
pub use replay::{Explained, Replay, replay};
pub(crate) use spec::check_fields;
pub use spec::{Behavior, Metric, Policy, Rules, Select, Spec, Unit, quantity};
