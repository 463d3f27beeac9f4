//! The largest batch at which a full replica keeps the promise and stays within its memory.

use ledger::Nanos;
use serde::Serialize;

use super::{Sample, Terms};
use crate::{Fates, Profile, Request};

/// Where neither the profile nor its runs show a limit.
const LARGEST: u32 = 1024;
/// The first waves arrive together, as no real traffic does.
const OPENING_WAVES: usize = 3;
const JUDGED: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BatchAdvice {
    pub present: Option<u32>,
    pub recommended: u32,
    /// What a larger one would break: `slo`, `memory`, or `measured`, which is as far as the profile is known to hold.
    pub bound_by: &'static str,
    /// Of a full replica, at that size.
    pub peak_memory: Option<f64>,
    #[serde(skip)]
    keeps_present: bool,
    #[serde(skip)]
    is_present_safe: bool,
}

impl BatchAdvice {
    pub(super) fn new(terms: &Terms, sample: &Sample) -> Result<Self, String> {
        let profile = terms.fitted.replica;
        let full = |slots: u32| {
            let (users, opening) = (slots as usize, slots as usize * OPENING_WAVES);
            let drawn = sample
                .requests
                .iter()
                .step_by(sample.requests.len().div_ceil(JUDGED))
                .cycle()
                .take(opening + JUDGED + users);
            // Spread over a second or so for each, the first wave does not go on in step.
            let mut requests: Vec<_> = (0..)
                .zip(drawn)
                .map(|(at, it)| Request { due: Nanos::from_millis(at * 100), ..*it })
                .collect();
            let (mut fates, count) = (Fates::<false>::new(requests.len()), requests.len());
            let peaks = fates.play_closed(
                &Profile { slots: Some(slots), ..profile },
                &mut requests,
                0..count,
                users,
                Nanos::MAX,
            );
            let good = (opening..opening + JUDGED)
                .filter(|&at| terms.promises.missed(&requests[at], &fates.served[at]).is_none())
                .count();
            (good as f64 >= terms.require * JUDGED as f64, profile.memory_at(peaks.tokens))
        };
        let fault = |slots: u32| match full(slots) {
            (_, memory) if memory > Some(terms.safe_memory()) => Some("memory"),
            (keeps, _) => (!keeps).then_some("slo"),
        };
        if fault(1) == Some("memory") {
            return Err("one request alone takes more memory than --memory-ceiling leaves after --headroom. Raise the ceiling, or check --memory".into());
        }
        let most = profile.slots.or(terms.fitted.measured.map(|range| range.batch)).unwrap_or(LARGEST);
        let (mut low, mut high) = (1, most.saturating_add(1));
        while high - low > 1 {
            let middle = if high > most { most } else { low.midpoint(high) };
            *(if fault(middle).is_none() { &mut low } else { &mut high }) = middle;
        }
        Ok(Self {
            present: profile.slots,
            recommended: low,
            bound_by: if high > most { "measured" } else { fault(high).unwrap_or("slo") },
            peak_memory: full(low).1,
            keeps_present: terms.keeps_slots,
            is_present_safe: profile.slots.is_some() && fault(most) != Some("memory"),
        })
    }

    /// The batch sizes that policies are tried with, the present one first.
    pub(super) fn options(&self) -> Vec<Option<u32>> {
        let present = (self.keeps_present || self.is_present_safe).then_some(self.present);
        let other = Some(Some(self.recommended)).filter(|&size| !self.keeps_present && present != Some(size));
        present.into_iter().chain(other).collect()
    }
}
