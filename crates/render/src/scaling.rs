//! The reports of a fit, a replayed autoscaler and a check of manifests, and a simulated fleet's lines in a run's.

mod check;
mod fit;
mod replay;
pub(crate) mod simulation;
mod what_if;

pub use self::check::checked;
pub use self::fit::fit;
pub use self::replay::replay;
pub use self::what_if::what_if;

/// An enum's name as a flag spells it.
pub(crate) fn flag_value(value: impl serde::Serialize) -> String {
    crate::text::json_name(value).replace('_', "-")
}
