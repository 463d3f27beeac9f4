//! One simulation with its summary, and the fleet that a demand needs.

use std::sync::atomic::AtomicBool;

use audit::Demand;
use ledger::{Assumption, RequiredFleet, Simulation};

use crate::percentiles::Goal;
use crate::{Error, Fitted, Fleet, LARGEST_FLEET, Played, Profile, Result, Sample, Slos, check_cancelled};

/// With more output tokens than this, only each request's first and last token are timed, to bound the memory.
const MAX_TOKEN_TIMES: u64 = 10_000_000;

impl Fleet {
    /// Plays a sample, and times every token unless there are too many.
    pub fn simulate(&self, sample: &Sample) -> Played {
        let played = self.play(sample);
        let tokens: u64 = played.requests.iter().map(|request| u64::from(request.output.0)).sum();
        if tokens <= MAX_TOKEN_TIMES { self.play_timing::<true>(sample) } else { played }
    }

    /// The smallest fixed fleet on which `require` of the requests are good, when traffic like `played` comes at
    /// the rate of `demand`. `None` if its window holds no request.
    ///
    /// `scale` is given the rate that was played and a factor, and makes that traffic at so many times the rate.
    pub fn needed<E: From<Error>>(
        &self,
        played: &Played,
        demand: Demand,
        slos: &Slos,
        require: f64,
        cancel: &AtomicBool,
        scale: &dyn Fn(f64, f64) -> Result<Sample, E>,
    ) -> Result<Option<RequiredFleet>, E> {
        let count = played.measured().count() as f64;
        if count == 0.0 {
            return Ok(None);
        }
        let tasks_per_s = match demand {
            Demand::GoodTasksPerS(rate) => rate,
            Demand::GoodInputsPerS(_) | Demand::GoodAudioSecondsPerS(_) => return Ok(None),
            Demand::GoodTokensPerS(rate) => {
                rate * count / played.measured().map(|(it, _)| f64::from(it.output.0)).sum::<f64>()
            }
        };
        let scaled = scale(count / played.seconds(), tasks_per_s * played.seconds() / count)?;
        slos.check_idle(&self.profile, &scaled, require)?;
        let replicas = fewest(1, LARGEST_FLEET, |replicas| {
            check_cancelled(cancel)?;
            let played = Self::fixed(self.profile, self.platform, replicas).play(&scaled);
            let [good, all] = slos.count_good(&played).map(|count| count as f64);
            Ok(good >= require * all - 1e-9 && Goal::of(require).allows(slos.percentiles(&played).strain()))
        })?;
        Ok(Some(RequiredFleet { tasks_per_s, require, replicas }))
    }
}

/// The lowest count from 1 to `most` that is enough, if more is never worse. It tries few counts if `guess` is close.
pub(crate) fn fewest(
    guess: u32,
    most: u32,
    mut is_enough: impl FnMut(u32) -> Result<bool>,
) -> Result<Option<u32>> {
    let (mut low, mut high, mut stride) = (0, guess.clamp(1, most), 1);
    while !is_enough(high)? {
        if high == most {
            return Ok(None);
        }
        (low, high, stride) = (high, (high + stride).min(most), stride * 2);
    }
    while low == 0 && high > stride {
        if is_enough(high - stride)? {
            (high, stride) = (high - stride, stride * 2)
        } else {
            low = high - stride
        }
    }
    while high - low > 1 {
        let middle = low.midpoint(high);
        if is_enough(middle)? { high = middle } else { low = middle }
    }
    Ok(Some(high))
}

impl Played {
    /// What the manifest says of the fleet: its cost, its size over time, and where the profile was extrapolated.
    pub fn summary(&self, fleet: &Fleet, fitted: &Fitted) -> Simulation {
        let (seconds, syncs) = (self.seconds(), &self.syncs);
        let opening = fleet.replicas + fleet.prefill_replicas;
        let at_start = syncs.iter().rfind(|it| it.at_s <= 0.0).map_or(opening, |it| it.replicas);
        let inside = syncs.iter().filter(|it| it.at_s > 0.0 && it.at_s < seconds);
        let mut replicas = vec![(0.0, at_start)];
        replicas.extend(inside.map(|it| (it.at_s, it.replicas)));
        replicas.dedup_by_key(|&mut (_, count)| count);
        let requests: Vec<_> = self.measured().map(|(request, _)| *request).collect();
        Simulation {
            replica_hours: self.replica_seconds / 3600.0,
            mean_replicas: self.replica_seconds / seconds,
            replicas,
            prefill_replicas: fleet.prefill_replicas,
            peak_memory: fleet.profile.memory_at(self.peaks.tokens),
            needed: None,
            beyond: fitted.extrapolations(&requests, self.peaks),
            assumed: fleet.assumptions(),
            range: None,
        }
    }
}

impl Fleet {
    /// What the simulation needs and the profile does not know.
    pub fn assumptions(&self) -> Vec<Assumption> {
        let Profile { prefix_cache, kv_tokens, transfer_ms, .. } = self.profile;
        let all = [
            (prefix_cache && kv_tokens.is_none()).then_some(Assumption::EndlessCache),
            (self.prefill_replicas > 0 && transfer_ms.is_none()).then_some(Assumption::Transfer),
        ];
        all.into_iter().flatten().collect()
    }
}
