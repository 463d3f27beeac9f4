//! Splits mean TTFT into the client's wait, the server's queue, prefill and the rest.

use ledger::Series;

use super::counts::{ClientCounts, Completion};
use super::sources::AllScrapes;
use crate::{Evidence, Figure, RunReport, TtftSplit, statistics};

impl TtftSplit {
    /// Whether its requests are like enough to the window's to show what held those back.
    pub(super) fn is_telling(&self, report: &RunReport) -> bool {
        self.means(report).is_none_or(|(theirs, own)| theirs.max(own) <= 1.5 * theirs.min(own) + 20.0)
    }

    /// Its mean TTFT and that of the window's requests, if the parts of one would not add up to the other.
    pub(super) fn departure(&self, report: &RunReport) -> Option<(f64, f64)> {
        self.means(report).filter(|&(theirs, own)| exceeds(theirs, own) || exceeds(own, theirs))
    }

    /// The split to show beside the window's mean TTFT, with no part that does not add up to that.
    pub(super) fn beside(&self, report: &RunReport) -> Self {
        let unknown = Figure::UNKNOWN;
        let without_server = Self { queue: unknown, prefill: unknown, rest: unknown, ..self.clone() };
        let parts = [self.client_wait, self.connecting, self.queue, self.prefill];
        let known: f64 = parts.iter().filter_map(|part| part.value).sum();
        if self.departure(report).is_some() {
            Self { total: unknown, client_wait: unknown, connecting: unknown, ..without_server }
        } else if self.total.value.is_some_and(|total| exceeds(known, total)) {
            without_server
        } else {
            self.clone()
        }
    }

    fn means(&self, report: &RunReport) -> Option<(f64, f64)> {
        self.total.value.zip(report.latency_ms.ttft.completed.mean)
    }

    pub(super) fn new(sources: &AllScrapes, ours: &ClientCounts, base: Evidence) -> Self {
        let timed = [Series::Queue, Series::Ttft, Series::Prefill, Series::PrefillSeconds]
            .into_iter()
            .find_map(|series| sources.stretches(series));
        let [from, to] = timed.map_or(sources.window, |stretches| stretches[0].ends());
        let mut ended: Vec<_> =
            ours.completions.iter().filter(|it| (from..=to).contains(&it.ended)).collect();
        if ended.iter().any(|it| !it.is_pooling) {
            ended.retain(|it| !it.is_pooling);
        }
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

/// Whether one time in milliseconds is longer than another, by more than a few requests at the window's edges explain.
fn exceeds(time: f64, other: f64) -> bool {
    time > 1.05 * other + 5.0
}

/// The whole less its parts. Unknown if the parts come to more, since they are then not of the same requests.
fn less(whole: Figure, parts: &[Figure]) -> Figure {
    let sum: Option<f64> = parts.iter().map(|part| part.value).sum();
    let rest = whole.value.zip(sum).map(|(whole, sum)| whole - sum).filter(|&rest| rest >= 0.0);
    Figure::new(rest, parts.iter().map(|part| part.evidence).fold(whole.evidence, Evidence::max))
}
