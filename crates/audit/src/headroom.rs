//! Whether a run left its server so idle that its goodput says little about what a replica can serve.

use ledger::{Manifest, Pattern};
use words::{Text, percent, phrase};

use crate::RunReport;

/// A load that misses more than this is at the SLO's edge, however few slots it fills.
const FEW_MISSES: f64 = 0.95;
const FEW_SLOTS: f64 = 0.25;
/// The most of its threshold that any p99 takes in a light load: with idle slots to show for it, and with none.
const SPARE_WITH_SLOTS: f64 = 0.9;
const SPARE_ALONE: f64 = 0.33;

impl RunReport {
    /// What shows that the load is far below capacity, if it is.
    pub(crate) fn sign_of_light_load(&self) -> Option<Text> {
        let in_flight = self.flow.in_flight_while_loading.or(self.flow.in_flight)?;
        if self.figures.attainment.upper()? < FEW_MISSES
            || self.falls_behind()
            || self.unit == words::Unit::Requests
        {
            return None;
        }
        let slo = self.slo.loosest();
        let shares = slo.limits().map(|(metric, threshold)| {
            self.latency_ms.of(metric).completed.p99.map_or(0.0, |p99| p99 / threshold.millis())
        });
        let used = shares.fold(0.0, f64::max);
        let slots = self.source.configuration.get("slots").and_then(|slots| slots.parse::<u32>().ok());
        if let Some(slots) = slots.map(|slots| u64::from(slots) * u64::from(self.source.replicas())) {
            let share = in_flight / slots as f64;
            return (share < FEW_SLOTS && used < SPARE_WITH_SLOTS)
                .then(|| phrase::slots_idle(percent(share), slots));
        }
        // A closed loop may saturate a server under a loose SLO. One request at a time, or a rate that is met, does not.
        let is_open = |manifest: &Manifest| matches!(manifest.load.pattern, Pattern::Open { .. });
        let is_capped = in_flight < 1.5 || self.source.manifest.as_ref().is_some_and(is_open);
        (is_capped && used < SPARE_ALONE).then(|| phrase::latency_to_spare(percent(used)))
    }
}
