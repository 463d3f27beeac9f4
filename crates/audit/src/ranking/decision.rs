//! Whether the evidence puts the first side of a ranking ahead of every other.

use ledger::Axis;
use serde::Serialize;

use super::merit::{Merit, RankedBy};
use super::side::{RankedSide, SideKind};
use crate::statistics::t_critical;
use crate::{Holds, RequireVerdict};

/// Past this, "run for longer" is no advice.
const MOST_TIMES_LONGER: f64 = 50.0;

/// Why a ranking has no winner.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Undecided {
    pub obstacle: Obstacle,
    /// The other sides that could be the best. The obstacle is about the first of them, or else about the leader.
    pub rivals: Vec<String>,
    /// How many times as long the runs would have to be, if the difference stayed as it is.
    pub times_longer: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// The workloads are unlike.
    Refused,
    /// Every side fails the requirement, or has no good request.
    NonePasses,
    /// The leader is not confirmed to meet the requirement.
    Unconfirmed,
    /// A finding puts the leader's figures in doubt.
    InDoubt,
    /// A side's score is unknown, or only a range.
    UnknownScore,
    /// The rival was never pushed to its limit.
    NotPushed,
    /// The rival's capacity lies between two loads that are too far apart.
    WideGap,
    /// The rival fails every load that it was tried at, and those are all heavier than the leader's.
    TooHeavy,
    /// Both need as many replicas at the same price.
    Tie,
    /// The rival scores better, and may yet meet the requirement.
    RivalUnconfirmed,
    /// The difference is within the margin of error.
    Noise,
}

impl Undecided {
    pub(super) fn alone(obstacle: Obstacle) -> Self {
        Self { obstacle, rivals: Vec::new(), times_longer: None }
    }
}

/// If the first side wins, whether it needs its higher attainment to.
pub(super) fn decide(sides: &[RankedSide], by: RankedBy) -> Result<bool, Undecided> {
    let (leader, own) = (&sides[0], Merit::of(&sides[0], by));
    // A backlog does not change what a token costs.
    let is_in_doubt =
        leader.doubts().iter().any(|&code| !own.is_bought || code != words::Code::GrowingBacklog);
    let obstacle = match leader.level().holds {
        Holds::No => Some(Obstacle::NonePasses),
        _ if sides.iter().all(|side| Merit::of(side, by).most_at_load == 0.0) => Some(Obstacle::NonePasses),
        _ if is_in_doubt => Some(Obstacle::InDoubt),
        Holds::Likely | Holds::Unsure => Some(Obstacle::Unconfirmed),
        Holds::Yes if sides[1..].iter().all(|side| side.verdict == Some(RequireVerdict::Fail)) => None,
        Holds::Yes => (own.as_observed() <= 0.0).then_some(Obstacle::UnknownScore),
    };
    if let Some(obstacle) = obstacle {
        return Err(Undecided::alone(obstacle));
    }
    let (open, on_attainment) = open_contests(sides, by);
    let Some(&(_, obstacle, times_longer)) = open.first() else { return Ok(on_attainment) };
    let times_longer = times_longer.filter(|_| obstacle == Obstacle::Noise);
    Err(Undecided { obstacle, rivals: open.into_iter().map(|(name, ..)| name).collect(), times_longer })
}

/// A side that the first is not shown to beat: its name, the obstacle, and how much longer the runs would have to be.
type OpenContest = (String, Obstacle, Option<f64>);

/// With them comes whether the first beats some other side only by its attainment.
pub(super) fn open_contests(sides: &[RankedSide], by: RankedBy) -> (Vec<OpenContest>, bool) {
    let (leader, mut open, mut on_attainment) = (&sides[0], Vec::new(), false);
    for rival in &sides[1..] {
        let contest = Contest { leader, rival, own: Merit::of(leader, by), theirs: Merit::of(rival, by) };
        match contest.obstacle() {
            Some(Obstacle::Noise) if contest.has_higher_attainment() => on_attainment = true,
            Some(obstacle) => open.push((rival.name.clone(), obstacle, contest.times_longer())),
            None => {}
        }
    }
    (open, on_attainment)
}

/// The leader against one other side.
struct Contest<'a> {
    leader: &'a RankedSide,
    rival: &'a RankedSide,
    own: Merit,
    theirs: Merit,
}

impl Contest<'_> {
    /// What keeps the leader from being shown to be better.
    fn obstacle(&self) -> Option<Obstacle> {
        let Self { leader, rival, own, theirs } = self;
        // Two runs at one load are compared at that load.
        let is_at_one_load = [leader.kind, rival.kind] == [SideKind::Run; 2]
            && leader.level().load.zip(rival.level().load).is_none_or(|(ours, theirs)| ours == theirs);
        let most = if is_at_one_load { theirs.most_at_load } else { theirs.most };
        if rival.level().holds == Holds::No {
            let lightest = &rival.levels[0];
            let is_heavier =
                leader.axis == rival.axis && leader.load.is_some() && lightest.load > leader.load;
            let most = if theirs.is_bought { theirs.most } else { lightest.figures.throughput().upper()? };
            return (is_heavier && most > 0.0 && !self.beats(most)).then_some(Obstacle::TooHeavy);
        }
        if theirs.is_in_steps() && [theirs.rate, most].iter().all(|&rate| theirs.at(rate) == own.at(own.rate))
        {
            return Some(Obstacle::Tie);
        }
        if most == 0.0 || self.beats(most) || self.holds_more_load() {
            return None;
        }
        Some(match theirs.at(theirs.rate) {
            None => Obstacle::UnknownScore,
            Some(merit) if merit > own.as_observed() => Obstacle::RivalUnconfirmed,
            _ if most == f64::INFINITY && !theirs.is_bought && !is_at_one_load => Obstacle::NotPushed,
            _ if most > theirs.most_at_load && theirs.at(most) >= own.at(own.rate) => Obstacle::WideGap,
            _ if self.beats(theirs.rate) && theirs.at(most) >= own.at(own.rate) => Obstacle::UnknownScore,
            _ => Obstacle::Noise,
        })
    }

    /// Whether the leader is significantly better than the rival would be at this rate.
    fn beats(&self, rate: f64) -> bool {
        let Some((margin, ours)) = self.margin() else { return false };
        let least = self.own.at(self.own.rate * (1.0 - margin * ours));
        let most = self.theirs.at(rate * (1.0 + margin * (1.0 - ours)));
        least.zip(most).is_some_and(|(least, most)| least > most * (1.0 + 1e-9))
    }

    /// The margin of error of the two rates' ratio at 95% confidence, and the leader's part of it.
    fn margin(&self) -> Option<(f64, f64)> {
        let (ours, theirs) = (self.own.error?, self.theirs.error?);
        Some((self.critical() * ours.hypot(theirs), if ours > 0.0 { ours / (ours + theirs) } else { 0.0 }))
    }

    fn critical(&self) -> f64 {
        let batches = [self.leader, self.rival].map(|side| side.level().noise.batches);
        t_critical(batches.into_iter().filter(|&count| count > 0).min().unwrap_or(0))
    }

    /// The leader holds a rate that the rival fails, for the same money or GPUs. Random arrivals have no part in that.
    fn holds_more_load(&self) -> bool {
        let Self { leader, rival, own, theirs } = self;
        let are_rates =
            [leader.axis, rival.axis] == [Some(Axis::Rate); 2] && !own.is_bought && !theirs.is_bought;
        let failing = rival.failing_level().filter(|level| are_rates && level.holds == Holds::No);
        let at_failure = failing.and_then(|level| theirs.at(own.rate * level.load? / leader.load?));
        at_failure.is_some_and(|most| own.as_observed() >= most * (1.0 - 1e-9))
            && own.as_observed() > theirs.as_observed()
    }

    /// Where both meet a requirement, more attainment is no reason to choose.
    fn has_higher_attainment(&self) -> bool {
        let [ours, theirs] = [self.leader, self.rival].map(RankedSide::level);
        let gap = ours.figures.attainment.value.zip(theirs.figures.attainment.upper()).map(|(a, b)| a - b);
        let margin =
            ours.noise.attainment.zip(theirs.noise.attainment).map(|(a, b)| self.critical() * a.hypot(b));
        theirs.verdict.is_none()
            && self.rival.is_strained()
            && gap.zip(margin).is_some_and(|(gap, margin)| gap > margin)
    }

    fn times_longer(&self) -> Option<f64> {
        let gap = self.own.as_observed() / self.theirs.at(self.theirs.rate)? - 1.0;
        Some((self.margin()?.0 / gap).powi(2).ceil().max(2.0)).filter(|&times| times <= MOST_TIMES_LONGER)
    }
}
