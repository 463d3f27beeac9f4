//! Finds the stretches of a run in which a server was not there.
//!
//! An overloaded server still answers some requests, however many it turns away. So only the failures in a gap between
//! the attempts that were answered show an outage. A graceful shutdown may leave no gap until the load has ended, and
//! a check after the load then supplies the failure.

use std::collections::BTreeMap;

use ledger::{Ending, Nanos, Unreachable};

use super::signs::{self, Sign};
use super::{FALSE_ALARMS, chance_of_streak};

/// Fewer dropped requests than this, or a shorter spell of them, is a hiccup.
const FEWEST_DROPPED: usize = 5;
const SHORTEST_SPELL: Nanos = Nanos::from_secs(1);
/// A reply has stalled if the server sent nothing to anyone for this long before the client gave up on it.
const STALL: Nanos = Nanos::from_secs(1);
const FEWEST_UNCONNECTED: usize = 3;

/// One outage of one replica, on the ledger's clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Absence {
    pub replica: u32,
    pub from: Nanos,
    /// How long failures show it for, not counting the time in which earlier replies were still coming.
    pub seen_for: Nanos,
    /// When the first request that was answered afterwards was sent.
    pub back: Option<Nanos>,
}

/// The evidence about each replica.
#[derive(Default)]
pub(crate) struct Outages(BTreeMap<u32, Replica>);

#[derive(Default)]
struct Replica {
    /// When it had a request that it went on to answer.
    answering: Spans,
    /// When the latest of those requests was sent.
    last_accepted: Option<Nanos>,
    /// When it kept a connection open, though perhaps without answering.
    holding: Spans,
    failures: Vec<(Nanos, Sign)>,
    answers: u64,
    /// How often a dropped request or an error followed an answer, which shows how usual that is for this server.
    spells: u64,
    is_dropping: bool,
}

/// The failures between two answers.
struct Gap<'a> {
    after: Option<Nanos>,
    back: Option<Nanos>,
    failures: &'a [(Nanos, Sign)],
}

impl Outages {
    pub fn add(&mut self, replica: u32, begun: Nanos, ending: &Ending) {
        let replica = self.0.entry(replica).or_default();
        if let Some(until) = signs::answered_until(ending) {
            let sent = ending.sent_ns.unwrap_or(begun);
            replica.answering.add(sent, until);
            replica.last_accepted = replica.last_accepted.max(Some(sent));
            replica.answers += 1;
            replica.is_dropping = false;
        }
        let Some(ended) = ending.ended_ns else { return };
        if let Some(sent) = ending.sent_ns.filter(|_| signs::was_held(ending)) {
            replica.holding.add(sent, ended);
        }
        if let Some(sign) = signs::sign(ending) {
            replica.failures.push((ended, sign));
            if matches!(sign, Sign::Dropped | Sign::Error)
                && !std::mem::replace(&mut replica.is_dropping, true)
            {
                replica.spells += 1;
            }
        }
    }

    pub fn add_check(&mut self, Unreachable { at_ns, replica, silent }: Unreachable) {
        let sign = if silent { Sign::Silent } else { Sign::Refused };
        self.0.entry(replica).or_default().failures.push((at_ns, sign));
    }

    /// The outages that failures before `until` show, by their start. `was_up` says that the server had answered
    /// before the ledger began. Without that, one that only ever drops requests is not said to have gone.
    pub fn find(&self, was_up: bool, until: Nanos) -> Vec<Absence> {
        let mut found = Vec::new();
        for (&index, replica) in &self.0 {
            let holding = replica.holding.joined();
            replica.each_gap(until, |gap| found.extend(replica.judge(index, &gap, &holding, was_up)));
        }
        found.sort_by_key(|absence| absence.from);
        found
    }

    /// The replicas to check after the load: those that were turning requests away, and those whose last replies
    /// broke off or stalled.
    pub fn in_doubt(&self) -> Vec<u32> {
        let mut found = Vec::new();
        for (&index, replica) in &self.0 {
            let mut is_doubted = replica.turning_away_since().is_some();
            replica.each_gap(Nanos::MAX, |gap| {
                let has_broken = gap.count(Sign::Broke) > 0 || gap.has_stall();
                is_doubted |= gap.back.is_none() && gap.after.is_some() && has_broken;
            });
            found.extend(is_doubted.then_some(index));
        }
        found
    }

    /// A cheap test that is true during any outage in which connections fail at once.
    pub fn may_be_on(&self) -> bool {
        self.0.values().any(|replica| {
            let mut latest = replica.failures.iter().rev().take(FEWEST_DROPPED);
            let answered = replica.answering.0.last().map(|[_, to]| *to);
            latest.any(|&(at, sign)| sign.is_turned_away() && Some(at) > answered)
        })
    }
}

impl Replica {
    /// When it first turned a request away after the last one that it accepted.
    fn turning_away_since(&self) -> Option<Nanos> {
        let accepted = self.last_accepted?;
        let turned_away = self.failures.iter().filter(|&&(at, sign)| sign.is_turned_away() && at >= accepted);
        turned_away.map(|&(at, _)| at).min()
    }

    fn each_gap(&self, until: Nanos, mut each: impl FnMut(Gap)) {
        let answering = self.answering.joined();
        let is_in_gap = |&(at, _): &(Nanos, Sign)| at < until && !answering.covers(at);
        let mut failures: Vec<_> = self.failures.iter().copied().filter(is_in_gap).collect();
        failures.sort();
        for failures in failures.chunk_by(|a, b| answering.begun_by(a.0) == answering.begun_by(b.0)) {
            let (before, later) = answering.0.split_at(answering.begun_by(failures[0].0));
            each(Gap { after: before.last().map(|it| it[1]), back: later.first().map(|it| it[0]), failures });
        }
    }

    fn judge(&self, replica: u32, gap: &Gap, holding: &Spans, was_up: bool) -> Option<Absence> {
        let &Gap { after, back, failures } = gap;
        let (first, seen_until) = (failures[0].0, failures[failures.len() - 1].0);
        let is_refused = gap.count(Sign::Refused) > 0 && (back.is_none() || failures.len() > 1);

        // A server that holds some requests while it turns others away is full, and not gone.
        let unheld =
            |kind| failures.iter().filter(|&&(at, sign)| sign == kind && !holding.covers(at)).count();
        // One that sheds load still finishes the replies that it has begun. If those broke off, any error counts.
        let (dropped, errors) = match gap.count(Sign::Broke) {
            0 => (unheld(Sign::Dropped), gap.count(Sign::Error)),
            _ => (unheld(Sign::Dropped) + unheld(Sign::Error), 0),
        };
        let by_chance = chance_of_streak(dropped, self.spells.saturating_sub(1), self.answers);
        let is_dropped = (after.is_some() || was_up)
            && dropped >= FEWEST_DROPPED.max(3 * errors)
            && (back.is_none() || seen_until - first >= SHORTEST_SPELL)
            && (self.answers == 0 || by_chance * (self.spells as f64) < FALSE_ALARMS);

        // A long prefill stalls every stream too, but the server then still takes connections and lists its models.
        let is_frozen = gap.has_stall()
            && (gap.count(Sign::Silent) > 0 || gap.count(Sign::Unconnected) >= FEWEST_UNCONNECTED);

        let mut from = if gap.has_stall() { after.unwrap_or(first) } else { first };
        let seen_for = seen_until - from;
        // A graceful shutdown breaks no reply, and begins before the last one ends.
        if back.is_none() && gap.count(Sign::Broke) == 0 {
            from = from.min(self.turning_away_since().unwrap_or(from));
        }
        (is_refused || is_dropped || is_frozen).then_some(Absence { replica, from, seen_for, back })
    }
}

impl Gap<'_> {
    fn count(&self, sign: Sign) -> usize {
        self.failures.iter().filter(|failure| failure.1 == sign).count()
    }

    fn has_stall(&self) -> bool {
        let is_late = |at: Nanos| self.after.is_some_and(|after| at - after >= STALL);
        self.failures.iter().any(|&(at, sign)| sign == Sign::Cut && is_late(at))
    }
}

/// Stretches of time, each without its end. A busy server's make one, so they take little memory.
#[derive(Default)]
struct Spans(Vec<[Nanos; 2]>);

impl Spans {
    fn add(&mut self, mut from: Nanos, mut to: Nanos) {
        while let Some([start, end]) = self.0.pop_if(|last| last[0] <= to && from <= last[1]) {
            (from, to) = (from.min(start), to.max(end));
        }
        self.0.push([from, to]);
    }

    /// The same, in order and apart, as the other methods need them.
    fn joined(&self) -> Self {
        let (mut sorted, mut joined) = (self.0.clone(), Self::default());
        sorted.sort();
        sorted.into_iter().for_each(|[from, to]| joined.add(from, to));
        joined
    }

    fn begun_by(&self, at: Nanos) -> usize {
        self.0.partition_point(|span| span[0] <= at)
    }

    fn covers(&self, at: Nanos) -> bool {
        self.0[..self.begun_by(at)].last().is_some_and(|span| at < span[1])
    }
}
