//! One run sent from several machines.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Nanos, Pattern, StopReason};

/// It takes every `count`th conversation of the run, from number `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
    pub const MOST: u32 = 10_000;
    /// A shard that begins further behind the schedule than this is late.
    pub const PUNCTUAL: Nanos = Nanos::from_millis(250);

    pub fn is_valid(self) -> bool {
        self.index < self.count && self.count <= Self::MOST
    }

    /// The run's number for one of this shard's conversations.
    pub fn in_run(self, own: u64) -> u64 {
        own * u64::from(self.count) + u64::from(self.index)
    }

    pub fn share(self, total: u64) -> u64 {
        total.saturating_sub(self.index.into()).div_ceil(self.count.into())
    }

    /// It keeps at least one slot.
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

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('/');
        let shard = parts.and_then(|(index, count)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        shard.filter(|shard| shard.is_valid()).ok_or_else(|| {
            format!(
                "give its number, from 0, and how many there are (up to {}), as in 0/4 to 3/4",
                Self::MOST
            )
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

/// Where a shard's schedule lies on its own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Join {
    pub zero_ns: Nanos,
    /// When the shard took it up.
    pub at_ns: Nanos,
}

/// The manifest's account of a run that `merge` made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merged {
    pub shards: u32,
    /// By shard, and then by time.
    pub parts: Vec<Part>,
}

/// One folder that was given to `merge`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub folder: String,
    pub shard: u32,
    pub role: Role,
    /// Behind the earliest schedule of all. Null if it never got that far.
    pub late_ns: Option<Nanos>,
    /// Null if it was killed.
    pub stop: Option<StopReason>,
    pub tasks: u64,
    pub attempts: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    First,
    /// It follows one that did not reach its end. A task that both sent is one task, with the attempts of both.
    Restart,
    /// It follows one that did, or is a copy. It is left out.
    Repeat,
}

impl Merged {
    pub fn missing(&self) -> Vec<u32> {
        (0..self.shards).filter(|&shard| self.parts.iter().all(|part| part.shard != shard)).collect()
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(move |part| part.role == role)
    }

    pub fn late(&self) -> impl Iterator<Item = &Part> {
        self.with_role(Role::First).filter(|part| part.late_ns > Some(Shard::PUNCTUAL))
    }

    /// The last part of each shard that never reached its end.
    pub fn unfinished(&self) -> impl Iterator<Item = &Part> {
        let of_each = self.parts.chunk_by(|a, b| a.shard == b.shard);
        let last = of_each.filter_map(|parts| parts.iter().rfind(|part| part.role != Role::Repeat));
        last.filter(|part| part.stop != Some(StopReason::Complete))
    }

    /// Every shard sent its whole part on time, so the server bore the stated load throughout.
    pub fn is_whole(&self) -> bool {
        self.missing().is_empty()
            && self.late().chain(self.unfinished()).chain(self.with_role(Role::Restart)).next().is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shards_together_take_each_number_once() {
        for (count, total) in [(1, 5), (4, 10), (4, 3), (7, 700)] {
            let shards = (0..count).map(|index| Shard { index, count });
            let mut taken: Vec<_> =
                shards.flat_map(|shard| (0..shard.share(total)).map(move |own| shard.in_run(own))).collect();
            taken.sort();
            assert_eq!(taken, (0..total).collect::<Vec<_>>());
        }
    }
}
