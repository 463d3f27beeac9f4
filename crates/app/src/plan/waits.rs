//! What a user should know before a run of recorded sessions, whose waits and warm-up can last for hours.

use ledger::{Arrival, Load, Nanos, Pattern, StopRule, Warmup};
use words::live::clock;
use words::{Text, agents};
use workload::Traffic;

/// Only a longer wait than this is worth a note.
const LONG_WAIT: Nanos = Nanos::from_secs(60);
/// One GPU takes minutes to prefill this many tokens.
const MANY_TOKENS: u64 = 1_000_000;

pub fn notes(traffic: &Traffic, load: &Load) -> Vec<Text> {
    let (sessions, mut notes) = (traffic.one_pass(), Vec::new());
    let (mut total, mut longest) = (0.0, Nanos::ZERO);
    for plan in (0..sessions).map(|index| traffic.plan(traffic.midway() + index)) {
        total += plan.least_length().secs();
        longest = plan.turns.iter().map(|turn| turn.wait.length()).fold(longest, Nanos::max);
    }
    let mean = total / sessions.max(1) as f64;
    if traffic.max_think.is_none() && longest > LONG_WAIT {
        notes.push(agents::long_waits(clock(mean), clock(longest.secs())));
    }
    if let (Pattern::Open { arrival, .. }, StopRule::Duration(_)) = (load.pattern, load.stop)
        && arrival != Arrival::Trace
    {
        let warmup = if let Warmup::Duration(length) = load.warmup { length.secs() } else { 0.0 };
        if mean > warmup.max(1.0) {
            notes.push(agents::load_still_grows(clock(mean)));
        }
    }
    if !load.warmup.is_none() {
        let warmup = traffic.for_warmup();
        let turns = (0..traffic.midway()).flat_map(|index| warmup.plan(index).turns);
        let tokens: u64 = turns.map(|turn| u64::from(turn.input)).sum();
        if tokens >= MANY_TOKENS {
            notes.push(agents::fills_cache(tokens));
        }
    }
    notes
}
