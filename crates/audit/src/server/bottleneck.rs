//! Finds the bottleneck: what most likely held the run back.

use ledger::{Metric, Scrape, Series};
use words::{clauses, percent, server as say};

use super::sources::AllScrapes;
use crate::{Bottleneck, BottleneckKind, Figure, RunReport, TtftSplit, statistics};

/// A resource is full from this share.
const FULL: f64 = 0.95;
/// Requests queue if some wait in this share of the scrapes, or if that is this share of their TTFT.
const QUEUEING: f64 = 0.25;

impl Bottleneck {
    pub(super) fn find(report: &RunReport, sources: &AllScrapes, split: &TtftSplit) -> Self {
        let scrapes: Vec<_> = sources
            .having(Series::Waiting)
            .flat_map(|track| track.within(sources.window).map(move |scrape| (track, scrape)))
            .collect();
        let waits = |scrape: &Scrape| scrape.reading.values.get(&Series::Waiting) >= Some(&1.0);
        let queued: Vec<_> = scrapes.iter().filter(|(_, scrape)| waits(scrape)).collect();
        // Of the scrapes in which requests waited, the share in which this resource was full.
        let full = |series: Series| {
            let values = queued.iter().filter_map(|(track, scrape)| track.value(scrape, series));
            statistics::mean(values.map(|value| f64::from(value >= FULL)))
        };
        let share =
            |part: Figure| part.value.zip(split.total.value).map(|(part, total)| (part / total).min(1.0));
        let client_share = share(split.client_wait).zip(share(split.connecting)).map(|(a, b)| a + b);
        let queued_share = queued.len() as f64 / scrapes.len().max(1) as f64;
        let queue_share = share(split.queue).filter(|&share| share >= QUEUEING && split.is_telling(report));
        let is_queueing =
            queued_share >= QUEUEING || queue_share.is_some() && (scrapes.len() < 3 || !queued.is_empty());
        let preemptions = sources.increase(Series::Preemptions).filter(|&count| count >= 1.0);
        let running = || queued.iter().filter_map(|(track, scrape)| track.value(scrape, Series::Running));
        let ceiling = running().reduce(f64::max).filter(|&most| {
            full(Series::SlotsUsed).is_none()
                && running().filter(|&count| count == most).count() >= (queued.len() / 3).max(3)
        });
        let misses_ttft = report.counts.misses.by_limit.get(&Metric::Ttft) > Some(&Some(0));

        let is_client_limited = report.client.as_ref().is_some_and(|client| client.limited);
        let cause = if let Some(share @ 0.5..) = client_share {
            Some((BottleneckKind::Client, say::client_share(percent(share))))
        } else if is_client_limited && !is_queueing {
            Some((BottleneckKind::Client, say::client_limited()))
        } else if let Some(count) = preemptions
            && count * 20.0 >= split.attempts as f64
        {
            Some((BottleneckKind::KvCache, say::preempted(count as u64)))
        } else if is_queueing && let Some(share @ 0.5..) = full(Series::SlotsUsed) {
            Some((BottleneckKind::Slots, say::slots_full(percent(share))))
        } else if is_queueing && let Some(share @ 0.5..) = full(Series::KvUsed) {
            Some((BottleneckKind::KvCache, say::cache_full(percent(share))))
        } else if is_queueing && let Some(count) = preemptions {
            Some((BottleneckKind::KvCache, say::preempted(count as u64)))
        } else if is_queueing && let Some(most) = ceiling {
            Some((BottleneckKind::Slots, say::running_stood(most as u64)))
        } else if misses_ttft && let Some(share @ 0.5..) = share(split.prefill) {
            Some((BottleneckKind::Prefill, say::prefill_share(percent(share))))
        } else if is_queueing && full(Series::SlotsUsed).is_some() {
            Some((BottleneckKind::Prefill, say::slots_free()))
        } else {
            is_queueing.then(|| (BottleneckKind::Queue, say::cause_unseen()))
        };
        let waiting = [
            (!queued.is_empty()).then(|| say::waited_in(percent(queued_share))),
            queue_share.map(|share| say::queue_share(percent(share))),
        ];
        match cause {
            Some((name, own)) => {
                Self { name: Some(name), evidence: clauses(waiting.into_iter().chain([Some(own)])) }
            }
            None if scrapes.is_empty() => Self { name: None, evidence: say::queue_unseen() },
            None => Self { name: None, evidence: say::seldom_waited() },
        }
    }
}
