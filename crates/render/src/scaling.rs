//! The reports of a fit, a replayed autoscaler and a check of manifests, and a simulated fleet's lines in a run's.

mod check;
mod fit;
mod replay;

use audit::RunReport;
use words::{Text, label, percent, replicas, scaling as say, sentences};

use crate::figures::exact_percent;

pub use self::check::checked;
pub use self::fit::fit;
pub use self::replay::replay;

/// An enum's name as a flag spells it.
pub(crate) fn flag_value(value: impl serde::Serialize) -> String {
    crate::text::json_name(value).replace('_', "-")
}

/// What a simulated fleet used, and the fleet that `--demand` needs.
pub(crate) fn simulated_lines(report: &RunReport) -> Vec<(Text, Text)> {
    let Some(fleet) = &report.simulation else { return Vec::new() };
    let used = match fleet.replicas[..] {
        [(_, only)] => say::fixed_fleet_used(replicas(only.into()), fleet.replica_hours),
        _ => say::fleet_used(
            fleet.replica_hours,
            fleet.mean_replicas,
            fleet.replicas.iter().map(|it| it.1).max(),
        ),
    };
    let used = sentences([Some(used), fleet.peak_memory.map(|it| say::memory_peaked(percent(it)))]);
    let needed = fleet.needed.map(|needed| {
        let (rate, share) = (needed.tasks_per_s, exact_percent(needed.require));
        let simulated = match needed.replicas {
            Some(count) => say::needs(rate, replicas(count.into()), share),
            None => say::no_fleet(rate, share),
        };
        let derated = report.answers.scenario.as_ref().and_then(|it| {
            Some(say::by_derating(replicas(it.replicas_needed.value? as u64), exact_percent(it.derate)))
        });
        (label::demand(), sentences([Some(simulated), derated]))
    });
    [(label::fleet(), used)].into_iter().chain(needed).collect()
}
