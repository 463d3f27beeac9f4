//! Measures how far apart the shards' clocks are, from the `Date` header of the server that they share.
//!
//! The header has whole seconds, and may be cached and stale. But it never goes back: a request that got an earlier
//! date was sent before any reply with a later one arrived. Each turn of the second so bounds the skew between two
//! shards from both sides, and the bounds tighten with every turn that both saw.

use std::collections::BTreeMap;

use crate::{Nanos, Task};

/// How far the server's clock may be past the date that it gives: the second itself, and a cache's age.
const MAX_STALENESS: Nanos = Nanos::from_secs(3);

/// The dates that one execution was given, by replica and then by second.
#[derive(Default)]
pub(super) struct Dates(BTreeMap<u32, BTreeMap<i64, Sighting>>);

/// When one date was seen, on the shard's wall clock.
#[derive(Clone, Copy)]
struct Sighting {
    first_heard: Nanos,
    last_sent: Nanos,
}

impl Dates {
    /// `epoch` is the origin of the request's ledger.
    pub fn add(&mut self, task: &Task, epoch: Nanos) {
        for ending in task.attempts.iter().map(|attempt| &attempt.ending) {
            let Some((date, sent)) = ending.server_date.zip(ending.sent_ns) else { continue };
            let seen = Sighting { first_heard: epoch + date.heard_ns, last_sent: epoch + sent };
            let dates = self.0.entry(task.origin.replica.unwrap_or(0)).or_default();
            let all = dates.entry(date.unix_s).or_insert(seen);
            all.first_heard = all.first_heard.min(seen.first_heard);
            all.last_sent = all.last_sent.max(seen.last_sent);
        }
    }

    /// The least and the most by which this clock is ahead of the other. `None` if the dates cannot say.
    pub fn ahead_of(&self, other: &Self) -> Option<[Nanos; 2]> {
        let between = |trusts_order| {
            let least = self.least_ahead_of(other, trusts_order)?;
            let most = Nanos::ZERO - other.least_ahead_of(self, trusts_order)?;
            (least <= most).then_some([least, most])
        };
        // Dates that go back within one shard come from several processes, each with its own cache or clock.
        let is_ordered = |dates: &Self| dates.least_ahead_of(dates, true) <= Some(Nanos::ZERO);
        let exact = if is_ordered(self) && is_ordered(other) { between(true) } else { None };
        exact.or_else(|| between(false))
    }

    /// Without `trusts_order`, the bound rests only on each date being near the server's time.
    fn least_ahead_of(&self, other: &Self, trusts_order: bool) -> Option<Nanos> {
        let of_replica = |(replica, own): (&u32, &BTreeMap<i64, Sighting>)| {
            let theirs = other.0.get(replica)?;
            let time = |second: i64| Nanos(second.saturating_mul(1_000_000_000));
            let own_lead = own.iter().map(|(&date, it)| it.last_sent - time(date) - MAX_STALENESS).max()?;
            let their_lead = theirs.iter().map(|(&date, it)| it.first_heard - time(date)).min()?;
            let by_order = own.iter().filter_map(|(&date, it)| {
                let (_, later) = theirs.range(date.saturating_add(1)..).next()?;
                Some(it.last_sent - later.first_heard)
            });
            let by_order = if trusts_order { by_order.max() } else { None };
            by_order.max(Some(own_lead - their_lead))
        };
        self.0.iter().filter_map(of_replica).max()
    }
}
