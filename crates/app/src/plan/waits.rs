//! What a user should know before a run about the waits in recorded sessions, which can last for hours.

use ledger::{Arrival, Load, Nanos, Pattern, StopRule, Warmup};
use workload::Traffic;

/// Only a longer wait than this is worth a note.
const LONG_WAIT: Nanos = Nanos::from_secs(60);

pub fn notes(traffic: &Traffic, load: &Load) -> Vec<String> {
    let (sessions, mut notes) = (traffic.one_pass(), Vec::new());
    let (mut total, mut longest) = (0.0, Nanos::ZERO);
    for turn in (traffic.midway()..traffic.midway() + sessions).flat_map(|index| traffic.plan(index).turns) {
        total += turn.wait.length().secs();
        longest = longest.max(turn.wait.length());
    }
    let mean = Nanos::from_secs((total / sessions.max(1) as f64).round() as i64);
    if traffic.max_think.is_none() && longest > LONG_WAIT {
        notes.push(format!(
            "note: a session waits {mean} on average for its person and its tools, and up to {} at once. \
             Add --max-think 10s to cap each wait.",
            Nanos::from_secs(longest.secs().round() as i64)
        ));
    }
    if let (Pattern::Open { arrival, .. }, StopRule::Duration(_), Warmup::Duration(warmup)) =
        (load.pattern, load.stop, load.warmup)
        && arrival != Arrival::Trace
        && warmup < mean
    {
        notes.push(format!(
            "note: a session lasts over {mean} on average, so the load is still growing after a warm-up of {warmup}. \
             Lengthen --warmup, or give --concurrency, whose agents start part-way through."
        ));
    }
    notes
}
