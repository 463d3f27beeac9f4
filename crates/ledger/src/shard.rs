//! A run that is sent from several machines, each of which is a shard.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Nanos, Pattern, StopReason};

/// One machine's part of a run: number `index`, from 0, of `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
    pub const MAX_COUNT: u32 = 10_000;
    /// A shard that begins further behind the schedule than this is late.
    pub const MAX_LATENESS: Nanos = Nanos::from_millis(250);

    pub fn is_valid(self) -> bool {
        self.index < self.count && self.count <= Self::MAX_COUNT
    }

    /// Which conversations this shard sends. A closed loop's are split by slot, so that a shard with more
    /// slots has more to send.
    pub fn split(self, whole: Pattern) -> ShardSplit {
        let round = match whole {
            Pattern::Closed { concurrency } => concurrency.max(self.count),
            Pattern::Open { .. } => self.count,
        };
        ShardSplit { shard: self, round: round.into() }
    }

    /// This shard's part of a total.
    pub fn share(self, total: u64) -> u64 {
        total.saturating_sub(self.index.into()).div_ceil(self.count.into())
    }

    /// This shard's part of a load. It keeps at least one slot.
    pub fn load(self, whole: Pattern) -> Pattern {
        let slots = |total: u32| self.share(total.into()).max(1) as u32;
        match whole {
            Pattern::Closed { concurrency } => Pattern::Closed { concurrency: slots(concurrency) },
            Pattern::Open { rate, arrival, max_in_flight } => Pattern::Open {
                rate: rate / f64::from(self.count),
                arrival,
                max_in_flight: max_in_flight.map(slots),
            },
        }
    }
}

/// Maps between a shard's own numbering of conversations and the whole run's. In each round of the run's, the
/// shard has every `count`th, from number `index`.
#[derive(Clone, Copy, Debug)]
pub struct ShardSplit {
    shard: Shard,
    round: u64,
}

impl ShardSplit {
    pub const ALL: Self = Self { shard: Shard::WHOLE, round: 1 };

    /// The run's number for the shard's conversation number `own`.
    pub fn run_index(self, own: u64) -> u64 {
        let each = self.shard.share(self.round);
        own / each * self.round + own % each * u64::from(self.shard.count) + u64::from(self.shard.index)
    }

    /// How many of the run's first `total` conversations are the shard's. That is also its own number for the
    /// next.
    pub fn count_among(self, total: u64) -> u64 {
        total / self.round * self.shard.share(self.round) + self.shard.share(total % self.round)
    }

    pub fn shard(self) -> Shard {
        self.shard
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (index, count) = text.split_once('/').unwrap_or_default();
        let shard = index.trim().parse().and_then(|index| Ok(Self { index, count: count.trim().parse()? }));
        let most = Self::MAX_COUNT;
        shard.ok().filter(|shard| shard.is_valid()).ok_or_else(|| {
            format!("give its number, from 0, and how many there are (up to {most}), as in 0/4 to 3/4")
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

/// What the manifest of a merged run records about its shards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merged {
    pub shards: u32,
    /// The merged window, if the run has a duration. It covers every shard's own window, so that no request
    /// drops out and no rate is overstated.
    pub window_ns: Option<Nanos>,
    /// By shard, and then by time.
    pub parts: Vec<Part>,
}

/// One folder that was given to `merge`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub folder: String,
    pub shard: u32,
    pub role: Role,
    /// How long after the earliest schedule began this one took up its own. Null if it never did.
    pub late_ns: Option<Nanos>,
    /// The least and the most by which its machine's clock was ahead of the merged run's, if that could be measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_ahead_ns: Option<[Nanos; 2]>,
    /// Null if it was killed.
    pub stop: Option<StopReason>,
    pub tasks: u64,
    pub attempts: u64,
}

/// How a folder counts among those of the same shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It ended before it took up the schedule, and another followed.
    Prelude,
    /// The first to take up the schedule.
    First,
    /// It follows one that did not reach its end.
    Restart,
    /// It follows one that reached its end, or is a copy. It is left out.
    Repeat,
}

impl Merged {
    /// The shards for which no folder was given.
    pub fn missing(&self) -> Vec<u32> {
        (0..self.shards).filter(|&shard| self.parts.iter().all(|part| part.shard != shard)).collect()
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(move |part| part.role == role)
    }

    /// The shards that took up the schedule late.
    pub fn late(&self) -> impl Iterator<Item = &Part> {
        self.with_role(Role::First).filter(|part| part.late_ns > Some(Shard::MAX_LATENESS))
    }

    /// The parts whose load is in the merged run.
    pub fn loading(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| matches!(part.role, Role::First | Role::Restart))
    }

    /// The last part of each shard that never reached its end.
    pub fn unfinished(&self) -> impl Iterator<Item = &Part> {
        let of_each = self.parts.chunk_by(|a, b| a.shard == b.shard);
        let last = of_each.filter_map(|parts| parts.iter().rfind(|part| part.role != Role::Repeat));
        last.filter(|part| part.stop != Some(StopReason::Complete))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shards_together_take_each_number_once() {
        for (count, concurrency, total) in [(1, 3, 5), (4, 4, 10), (4, 6, 3), (7, 10, 700)] {
            let splits =
                (0..count).map(|index| Shard { index, count }.split(Pattern::Closed { concurrency }));
            let own = |split: ShardSplit| (0..split.count_among(total)).map(move |own| (split, own));
            let mut taken: Vec<_> = splits
                .flat_map(own)
                .map(|(split, own)| (split.run_index(own), split.count_among(split.run_index(own)) == own))
                .collect();
            taken.sort();
            assert_eq!(taken, (0..total).map(|number| (number, true)).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_shard_with_twice_the_slots_has_twice_the_tasks() {
        let tasks =
            |index| Shard { index, count: 2 }.split(Pattern::Closed { concurrency: 3 }).count_among(300);
        assert_eq!([tasks(0), tasks(1)], [200, 100]);
    }
}
