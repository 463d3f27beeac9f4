//! The scrapes of all metrics sources together, over the window.

use ledger::{Buckets, Metrics, Nanos, Series, SeriesKind};

use super::scrapes;
use super::scrapes::{ScrapeRange, Scrapes};
use crate::{Gauge, GaugeLine, ServerHistogram};

/// Every source's scrapes, with the window and the end of warm-up on their clock.
pub(super) struct AllScrapes<'a> {
    pub tracks: Vec<Scrapes<'a>>,
    pub window: [Nanos; 2],
    pub origin: Nanos,
}

impl<'a> AllScrapes<'a> {
    /// With each server's `slots`, their use follows from the requests that run.
    pub fn new(metrics: &'a Metrics, slots: Option<f64>, window: [Nanos; 2], origin: Nanos) -> Self {
        let mut tracks: Vec<_> = metrics.sources.iter().map(|source| Scrapes::new(source, slots)).collect();
        // Dynamo's front end counts the same requests as the engines behind it, which know more of them.
        let is_front_end = |track: &Scrapes| track.software == Some("Dynamo");
        let has_engine =
            |series: &Series| tracks.iter().any(|track| !is_front_end(track) && track.has(*series));
        let of_engines = Series::ALL.into_iter().filter(has_engine).collect();
        tracks.iter_mut().filter(|track| is_front_end(track)).for_each(|track| track.leave_out(&of_engines));
        Self { tracks, window, origin }
    }

    pub fn having(&self, series: Series) -> impl Iterator<Item = &Scrapes<'_>> + Clone {
        self.tracks.iter().filter(move |track| track.has(series))
    }

    pub fn has(&self, series: Series) -> bool {
        self.having(series).next().is_some()
    }

    /// Each source's scrapes around the window. `None` if one has none, since a sum would then lack it.
    pub fn stretches(&self, series: Series) -> Option<Vec<ScrapeRange<'_>>> {
        let all = self.having(series).map(|track| track.around(self.window)).collect::<Option<Vec<_>>>()?;
        Some(all).filter(|all| !all.is_empty())
    }

    /// Whether every source answered. One that never did may be a replica or a meter, so a total without it proves no
    /// shortfall.
    pub fn are_all_heard(&self) -> bool {
        self.tracks.iter().all(Scrapes::was_heard)
    }

    pub fn increase(&self, series: Series) -> Option<f64> {
        self.stretches(series)?.iter().map(|stretch| stretch.increase(series)).sum()
    }

    pub fn spread(&self, series: Series) -> Option<ServerHistogram> {
        let stretches = self.stretches(series)?;
        let all = stretches.iter().map(|stretch| stretch.added(series)).collect::<Option<Vec<_>>>()?;
        let Buckets { count, sum, buckets } =
            all.into_iter().reduce(|a, b| scrapes::combined(&a, &b, 1.0)).filter(|all| all.count > 0.0)?;
        let [p50_ms, p90_ms, p95_ms, p99_ms] = [0.5, 0.9, 0.95, 0.99].map(|share| {
            let place = buckets.partition_point(|&(_, within)| within < share * count - 1e-9);
            let bound = |place: usize| buckets.get(place).map(|&(bound, _)| (bound * 1e9).round() / 1e6);
            (!buckets.is_empty()).then(|| (place.checked_sub(1).and_then(bound).unwrap_or(0.0), bound(place)))
        });
        Some(ServerHistogram { count, mean_ms: sum / count * 1e3, p50_ms, p90_ms, p95_ms, p99_ms })
    }

    /// A gauge through time, summed over the sources, or averaged if it is a share. It has the first source's times,
    /// and a gap wherever any source does.
    pub fn line(&self, series: Series) -> GaugeLine {
        let (mut tracks, count) = (self.having(series), self.having(series).count() as f64);
        let first = tracks.next().map(|track| track.line(series)).unwrap_or_default();
        let with_others = |(at, value): (Nanos, Option<f64>)| {
            let sum: Option<f64> = tracks.clone().map(|track| track.near(at, series)).chain([value]).sum();
            let value = if series.kind() == SeriesKind::Share { sum.map(|sum| sum / count) } else { sum };
            ((at - self.origin).secs(), value)
        };
        first.into_iter().map(with_others).collect()
    }

    pub fn gauge(&self, series: Series, line: &GaugeLine) -> Option<Gauge> {
        let [from, to] = self.window.map(|edge| (edge - self.origin).secs());
        let values: Vec<_> =
            line.iter().filter(|(at, _)| (from..=to).contains(at)).filter_map(|&(_, value)| value).collect();
        let (max, samples) = (values.iter().copied().reduce(f64::max)?, values.len());
        let mean = values.iter().sum::<f64>() / samples as f64;
        Some(Gauge { mean, max, samples, sources: self.having(series).count() })
    }
}
