//! Where the time to the first token went. Only means add up, so these are means.

use std::collections::BTreeMap;

use ledger::Series;
use serde::Serialize;

use super::counts::Completion;
use super::{Gauge, Ours, Sources};
use crate::{Evidence, Figure};

/// Of the attempts that completed between the scrapes around the window, which are those that the server counted there.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TtftSplit {
    pub attempts: usize,
    pub total: Figure,
    /// For a slot, an earlier attempt, and the client's own lag.
    pub client_wait: Figure,
    pub connecting: Figure,
    pub queue: Figure,
    pub prefill: Figure,
    /// The network, any gateway, and the server's front end.
    pub rest: Figure,
    /// The server's own TTFT.
    pub server: Figure,
}

impl TtftSplit {
    /// Its mean and that of the tasks which entered, if they are too far apart for one to explain the other.
    pub(super) fn departure(&self, sheet: &crate::Worksheet) -> Option<(f64, f64)> {
        let means = self.total.value.zip(sheet.latency_ms.ttft.completed.mean);
        means.filter(|&(theirs, own)| theirs.max(own) > 1.5 * theirs.min(own) + 20.0)
    }

    pub(super) fn new(
        sources: &Sources,
        ours: &Ours,
        gauges: &BTreeMap<Series, Option<Gauge>>,
        base: Evidence,
    ) -> Self {
        let timed = [Series::Queue, Series::Ttft, Series::Prefill, Series::PrefillSeconds]
            .into_iter()
            .find_map(|series| sources.stretches(series));
        let [from, to] = timed.map_or(sources.window, |stretches| stretches[0].ends());
        let ended: Vec<_> = ours.completions.iter().filter(|it| (from..=to).contains(&it.ended)).collect();
        let count = Some(ended.len() as f64);
        let mean = |part: fn(&Completion) -> Option<f32>| {
            let known: Vec<_> = ended.iter().filter_map(|it| part(it)).map(f64::from).collect();
            Figure::ratio(Some(known.iter().sum()), Some(known.len() as f64), base)
        };
        let (client_wait, connecting) = (mean(|it| Some(it.waited)), mean(|it| Some(it.connecting)));
        let from_send = mean(|it| it.from_send);

        let reported = base.max(Evidence::Reported);
        let own = |series| Figure::new(sources.spread(series).map(|spread| spread.mean_ms), reported);
        let or = |figure: Figure, other: Figure| if figure.value.is_some() { figure } else { other };
        // With no histogram, Little's law gives the wait from the queue's mean length.
        let waiting = gauges
            .get(&Series::Waiting)
            .copied()
            .flatten()
            .filter(|gauge| gauge.samples >= 3 && sources.having(Series::Queue).next().is_none());
        let waited = waiting.map(|gauge| gauge.mean * (sources.window[1] - sources.window[0]).millis());
        let by_little = Figure::ratio(waited, count, base.max(Evidence::Estimated));
        let queue = or(
            own(Series::Queue),
            if by_little.value <= from_send.value { by_little } else { Figure::UNKNOWN },
        );
        let server = own(Series::Ttft);
        let in_all = Figure::ratio(
            sources.increase(Series::PrefillSeconds).map(|seconds| seconds * 1e3),
            count,
            reported,
        );
        let prefill = or(or(own(Series::Prefill), in_all), less(server, &[queue]));
        let total = from_send.value.zip(client_wait.value).zip(connecting.value).map(|((a, b), c)| a + b + c);
        Self {
            attempts: ended.len(),
            total: Figure::new(total, base),
            client_wait,
            connecting,
            queue,
            prefill,
            rest: less(from_send, &[queue, prefill]),
            server,
        }
    }
}

/// Unknown if the parts come to more than the whole, since they are then not of the same requests.
fn less(whole: Figure, parts: &[Figure]) -> Figure {
    let rest = whole
        .value
        .zip(parts.iter().map(|part| part.value).sum::<Option<f64>>())
        .map(|(whole, parts)| whole - parts);
    Figure::new(
        rest.filter(|&rest| rest >= 0.0),
        parts.iter().map(|part| part.evidence).fold(whole.evidence, Evidence::max),
    )
}
