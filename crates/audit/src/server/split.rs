//! Splits mean TTFT into the client's wait, the server's queue, prefill and the rest.

use ledger::Series;

use super::counts::{ClientCounts, Completion};
use super::sources::AllScrapes;
use crate::{Evidence, Figure, RunReport, TtftSplit, statistics};

impl TtftSplit {
    /// Its mean TTFT and that of the window's requests, if they are too far apart for one to explain the other.
    pub(super) fn departure(&self, report: &RunReport) -> Option<(f64, f64)> {
        let means = self.total.value.zip(report.latency_ms.ttft.completed.mean);
        means.filter(|&(theirs, own)| theirs.max(own) > 1.5 * theirs.min(own) + 20.0)
    }

    pub(super) fn new(sources: &AllScrapes, ours: &ClientCounts, base: Evidence) -> Self {
        let timed = [Series::Queue, Series::Ttft, Series::Prefill, Series::PrefillSeconds]
            .into_iter()
            .find_map(|series| sources.stretches(series));
        let [from, to] = timed.map_or(sources.window, |stretches| stretches[0].ends());
        let ended: Vec<_> = ours.completions.iter().filter(|it| (from..=to).contains(&it.ended)).collect();
        let count = Some(ended.len() as f64);
        let mean = |part: fn(&Completion) -> Option<f32>| {
            Figure::new(statistics::mean(ended.iter().filter_map(|it| part(it)).map(f64::from)), base)
        };
        let (client_wait, connecting) = (mean(|it| Some(it.waited)), mean(|it| Some(it.connecting)));
        let from_send = mean(|it| it.from_send);

        let reported = base.max(Evidence::Reported);
        let own = |series| Figure::new(sources.spread(series).map(|spread| spread.mean_ms), reported);
        let or = |figure: Figure, other: Figure| if figure.value.is_some() { figure } else { other };
        // With no histogram, Little's law gives the wait from the queue's mean length.
        let waiting = sources.gauge(Series::Waiting, &sources.line(Series::Waiting));
        let waiting = waiting.filter(|gauge| gauge.samples >= 3 && !sources.has(Series::Queue));
        let waited = waiting.map(|gauge| gauge.mean * (sources.window[1] - sources.window[0]).millis());
        let by_little = Figure::ratio(waited, count, base.max(Evidence::Estimated));
        let plausible = if by_little.value <= from_send.value { by_little } else { Figure::UNKNOWN };
        let queue = or(own(Series::Queue), plausible);
        let server = own(Series::Ttft);
        let prefill_ms = sources.increase(Series::PrefillSeconds).map(|seconds| seconds * 1e3);
        let in_all = Figure::ratio(prefill_ms, count, reported);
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

/// The whole less its parts. Unknown if the parts come to more, since they are then not of the same requests.
fn less(whole: Figure, parts: &[Figure]) -> Figure {
    let sum: Option<f64> = parts.iter().map(|part| part.value).sum();
    let rest = whole.value.zip(sum).map(|(whole, sum)| whole - sum).filter(|&rest| rest >= 0.0);
    Figure::new(rest, parts.iter().map(|part| part.evidence).fold(whole.evidence, Evidence::max))
}
