//! What most likely held the run back.

use ledger::{Scrape, Series};
use serde::Serialize;
use words::{Text, clauses, percent, server as say};

use super::{Sources, TtftSplit};
use crate::{Figure, Worksheet};

/// A resource is full from this share.
const FULL: f64 = 0.95;
/// Requests queue if some wait in this share of the scrapes, or if that is this share of their TTFT.
const QUEUEING: f64 = 0.25;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Limit {
    /// Null if none is in sight.
    pub name: Option<LimitName>,
    pub evidence: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitName {
    Client,
    KvCache,
    Slots,
    Prefill,
    /// Requests wait, and nothing shows for what.
    Queue,
}

impl Limit {
    pub(super) fn find(sheet: &Worksheet, sources: &Sources, split: &TtftSplit) -> Self {
        let scrapes: Vec<_> = sources
            .having(Series::Waiting)
            .flat_map(|track| track.within(sources.window).map(move |scrape| (track, scrape)))
            .collect();
        let waits = |scrape: &Scrape| {
            scrape.reading.values.get(&Series::Waiting).is_some_and(|&waiting| waiting >= 1.0)
        };
        let queued: Vec<_> = scrapes.iter().filter(|(_, scrape)| waits(scrape)).collect();
        // Of the scrapes in which requests waited.
        let full = |series: Series| {
            let values: Vec<_> =
                queued.iter().filter_map(|(track, scrape)| track.value(scrape, series)).collect();
            (!values.is_empty())
                .then(|| values.iter().filter(|&&value| value >= FULL).count() as f64 / values.len() as f64)
        };
        let share =
            |part: Figure| part.value.zip(split.total.value).map(|(part, total)| (part / total).min(1.0));
        let ours = share(split.client_wait)
            .zip(share(split.connecting))
            .map(|(a, b)| a + b)
            .filter(|&share| share >= 0.5);
        let queued_share = queued.len() as f64 / scrapes.len().max(1) as f64;
        let queue_share =
            share(split.queue).filter(|&share| share >= QUEUEING && split.departure(sheet).is_none());
        let is_queueing =
            queued_share >= QUEUEING || queue_share.is_some() && (scrapes.len() < 3 || !queued.is_empty());
        let preemptions = sources.increase(Series::Preemptions).filter(|&count| count >= 1.0);
        let running = || queued.iter().filter_map(|(track, scrape)| track.value(scrape, Series::Running));
        let ceiling = running().reduce(f64::max).filter(|&most| {
            full(Series::SlotsUsed).is_none()
                && running().filter(|&count| count == most).count() >= (queued.len() / 3).max(3)
        });
        let prefill = share(split.prefill).filter(|&share| {
            share >= 0.5 && sheet.misses.by_limit.get(&ledger::Metric::Ttft) > Some(&Some(0))
        });
        let preempted = |count: f64| say::preempted(count as u64);
        let is_mostly = |share: &f64| is_queueing && *share >= 0.5;

        let candidates = [
            (LimitName::Client, ours.map(|share| say::client_share(percent(share)))),
            (
                LimitName::Client,
                sheet
                    .client
                    .as_ref()
                    .is_some_and(|client| client.limited && !is_queueing)
                    .then(say::client_limited),
            ),
            (
                LimitName::KvCache,
                preemptions.filter(|&count| count * 20.0 >= split.attempts as f64).map(preempted),
            ),
            (
                LimitName::Slots,
                full(Series::SlotsUsed).filter(is_mostly).map(|share| say::slots_full(percent(share))),
            ),
            (
                LimitName::KvCache,
                full(Series::KvUsed).filter(is_mostly).map(|share| say::cache_full(percent(share))),
            ),
            (LimitName::KvCache, preemptions.filter(|_| is_queueing).map(preempted)),
            (LimitName::Slots, ceiling.filter(|_| is_queueing).map(|most| say::running_stood(most as u64))),
            (LimitName::Prefill, prefill.map(|share| say::prefill_share(percent(share)))),
            (LimitName::Prefill, (is_queueing && full(Series::SlotsUsed).is_some()).then(say::slots_free)),
            (LimitName::Queue, is_queueing.then(say::cause_unseen)),
        ];
        let waiting = [
            (!queued.is_empty()).then(|| say::waited_in(percent(queued_share))),
            queue_share.map(|share| say::queue_share(percent(share))),
        ];
        match candidates.into_iter().find_map(|(name, evidence)| Some((name, evidence?))) {
            Some((name, own)) => {
                Self { name: Some(name), evidence: clauses(waiting.into_iter().chain([Some(own)])) }
            }
            None => Self {
                name: None,
                evidence: if scrapes.is_empty() { say::queue_unseen() } else { say::seldom_waited() },
            },
        }
    }
}
