//! Latencies that are known only to lie in a range, because a log's clock is coarse or a reply hid some tokens.

use ledger::{ClockSteps, Ending, Metric, Nanos, Slo};

use crate::anomalies::{has_silent_tail, is_burst, visible_tokens};

/// A finer step than this is ordinary rounding, unless it is this large a part of the threshold.
const COARSE: Nanos = Nanos::from_millis(100);
const PART_OF_THRESHOLD: i64 = 20;

/// The least and the most that a latency can be, where its recorded `value` may be off. `None` if it is sure.
#[inline]
pub(crate) fn range(
    metric: Metric,
    value: Nanos,
    ending: &Ending,
    steps: ClockSteps,
    slo: &Slo,
) -> Option<[Nanos; 2]> {
    if steps != ClockSteps::default() {
        let margin = clock_margin(metric, ending.output.map(|count| count.tokens.0), steps, slo)?;
        // Times that were cut or rounded alike differ from the truth by less than a whole step.
        return Some([(value - margin + Nanos(1)).max(Nanos::ZERO), value + margin - Nanos(1)]);
    }
    let most = if metric == Metric::Tpot { slowest_tpot(ending, slo)? } else { return None };
    (most > value).then_some([value, most])
}

/// How far the log's clock can put a latency off, if that matters. TPOT shares the error among its tokens.
pub(crate) fn clock_margin(
    metric: Metric,
    tokens: Option<u32>,
    steps: ClockSteps,
    slo: &Slo,
) -> Option<Nanos> {
    let (step, shares) = match metric {
        Metric::Ttft | Metric::Answer => (steps.first_token, 1),
        Metric::E2e => (steps.end, 1),
        Metric::Stall => (steps.largest(), 1),
        Metric::Tpot => (steps.largest(), tokens?.saturating_sub(1).max(1)),
    };
    let margin = Nanos((step.0 as u64).div_ceil(shares.into()) as i64);
    let is_large = |threshold: Nanos| margin.0 * PART_OF_THRESHOLD >= threshold.0;
    (step >= COARSE || slo.limit(metric).is_some_and(is_large)).then_some(margin)
}

/// The TPOT by the least flattering reading of a reply that did not show each token as it was made.
fn slowest_tpot(ending: &Ending, slo: &Slo) -> Option<Nanos> {
    ending.token_times_ns.as_ref()?;
    // The wait before a burst is judged by any of these. With none of them, nothing but TPOT would see it.
    let sees_wait = || [Metric::Ttft, Metric::Answer, Metric::E2e].iter().any(|&it| slo.limit(it).is_some());
    let from = if is_burst(ending) && !sees_wait() { ending.sent_ns? } else { ending.first_token_ns? };
    let to = if has_silent_tail(ending) { ending.ended_ns? } else { ending.last_token_ns? };
    crate::Latency::tpot(to - from, visible_tokens(ending)?).known()
}
