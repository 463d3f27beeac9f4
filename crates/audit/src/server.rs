//! The server's side of the story, from its scraped metrics, held against ours.

mod counts;
mod limit;
mod split;
mod track;

use std::collections::{BTreeMap, BTreeSet};

use ledger::{Buckets, Kind, Metrics, Nanos, Series};
use serde::Serialize;
use words::{Finding, Text, finding, list, server as say};

pub(crate) use self::counts::Ours;
pub use self::counts::{Agreement, CountCheck};
pub use self::limit::{Limit, LimitName};
pub use self::split::TtftSplit;
pub use self::track::Line;
use self::track::{Stretch, Track};
use crate::{Evidence, Worksheet};

/// Times are in seconds from the end of warm-up. Figures are of the window, and of all sources together.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ServerReport {
    pub evidence: Evidence,
    pub sources: Vec<SourceReport>,
    pub gauges: BTreeMap<Series, Option<Gauge>>,
    /// From the last scrape before the window to the first after it.
    pub counters: BTreeMap<Series, Option<f64>>,
    pub histograms: BTreeMap<Series, Option<Spread>>,
    /// Of the whole ledger, warm-up too.
    pub counts: Vec<CountCheck>,
    pub ttft_ms: TtftSplit,
    pub limit: Limit,
    /// What this server's names would mislead one about.
    pub notes: Vec<Text>,
    #[serde(skip)]
    pub lines: BTreeMap<Series, Line>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SourceReport {
    pub url: String,
    pub software: Option<String>,
    pub scrapes: usize,
    pub failed: usize,
    pub slowest_ms: Option<f64>,
    /// Stretches of the window with no timely scrape.
    pub gaps_s: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Gauge {
    pub mean: f64,
    pub max: f64,
    pub samples: usize,
    /// Those that have it.
    pub sources: usize,
}

/// A percentile lies above its first bound, and up to its second. The last bucket has none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub count: f64,
    pub mean_ms: f64,
    pub p50_ms: Option<(f64, Option<f64>)>,
    pub p90_ms: Option<(f64, Option<f64>)>,
    pub p95_ms: Option<(f64, Option<f64>)>,
    pub p99_ms: Option<(f64, Option<f64>)>,
}

/// Every source, over the window.
struct Sources<'a> {
    tracks: Vec<Track<'a>>,
    window: [Nanos; 2],
    origin: Nanos,
}

impl Worksheet {
    /// The metrics are on the ledger's clock, as is the window.
    pub(crate) fn hear_server(&mut self, metrics: &Metrics, ours: &Ours, window: [Nanos; 2]) {
        let slots = self.configuration.get("slots").and_then(|slots| slots.parse().ok());
        let tracks = metrics.sources.iter().map(|source| Track::new(source, slots)).collect();
        let sources = Sources { tracks, window, origin: self.origin() };
        let evidence = self.latency_ms.evidence.max(Evidence::Reported);
        let is_one_shard =
            self.manifest.as_ref().and_then(|it| it.shard).is_some_and(|shard| shard.count > 1);
        let had: BTreeSet<_> =
            Series::ALL.into_iter().filter(|&series| sources.having(series).next().is_some()).collect();
        let of_kind =
            |kinds: &'static [Kind]| had.iter().copied().filter(move |series| kinds.contains(&series.kind()));
        let lines: BTreeMap<_, _> =
            of_kind(&[Kind::Level, Kind::Share]).map(|series| (series, sources.line(series))).collect();
        let gauges = lines.iter().map(|(&series, line)| (series, sources.gauge(series, line))).collect();
        let ttft_ms = TtftSplit::new(&sources, ours, &gauges, self.latency_ms.evidence);
        let software: BTreeSet<_> = sources.tracks.iter().filter_map(|track| track.software).collect();
        let report = ServerReport {
            evidence,
            sources: sources.tracks.iter().map(|track| track.report(window, sources.origin)).collect(),
            counters: of_kind(&[Kind::Counter]).map(|series| (series, sources.increase(series))).collect(),
            histograms: of_kind(&[Kind::Histogram]).map(|series| (series, sources.spread(series))).collect(),
            counts: if is_one_shard { Vec::new() } else { counts::check(&sources, ours) },
            limit: Limit::find(self, &sources, &ttft_ms),
            notes: software.into_iter().filter_map(say::trap).collect(),
            ttft_ms,
            gauges,
            lines,
        };
        let departure =
            report.ttft_ms.departure(self).map(|(theirs, own)| finding::split_of_other_tasks(theirs, own));
        self.findings.extend(report.doubts(&sources).into_iter().chain(departure));
        if let Some((joules, evidence)) = sources.joules() {
            self.spent(joules, evidence.max(self.latency_ms.evidence), say::accelerators_alone());
        }
        self.server = Some(report);
    }
}

impl ServerReport {
    fn doubts(&self, sources: &Sources) -> Vec<Finding> {
        let gaps = sources.tracks.iter().zip(&self.sources).filter(|(_, report)| !report.gaps_s.is_empty());
        let gaps = gaps.map(|(track, report)| {
            let seconds: f64 = report.gaps_s.iter().map(|[from, to]| to - from).sum();
            finding::scrape_gaps(&report.url, seconds, track.trouble())
        });
        let reset = list(
            sources.tracks.iter().filter(|track| track.whole().was_reset()).map(|track| &track.source.url),
        );
        let differing = |agreement| {
            let checks = self.counts.iter().filter(move |check| check.agreement == agreement);
            Some(list(checks.map(|check| {
                say::theirs_and_ours(say::series(&check.series.key()), check.server, check.ours)
            })))
            .filter(|all| !all.is_empty())
        };
        let others = [
            (!reset.is_empty()).then(|| finding::counter_reset(reset)),
            differing(Agreement::ServerMore).map(finding::other_traffic),
            differing(Agreement::ServerLess).map(finding::server_counts_less),
        ];
        gaps.take(3).chain(others.into_iter().flatten()).collect()
    }
}

impl Sources<'_> {
    fn having(&self, series: Series) -> impl Iterator<Item = &Track<'_>> + Clone {
        self.tracks.iter().filter(move |track| track.has(series))
    }

    /// A sum that would lack a source is unknown.
    fn stretches(&self, series: Series) -> Option<Vec<Stretch<'_>>> {
        let all = self.having(series).map(|track| track.around(self.window)).collect::<Option<Vec<_>>>()?;
        Some(all).filter(|all| !all.is_empty())
    }

    /// One that never answered may be a replica or a meter, so a total without it proves no shortfall.
    fn are_all_heard(&self) -> bool {
        self.tracks.iter().all(Track::was_heard)
    }

    fn increase(&self, series: Series) -> Option<f64> {
        self.stretches(series)?.iter().map(|stretch| stretch.increase(series)).sum()
    }

    fn spread(&self, series: Series) -> Option<Spread> {
        let stretches = self.stretches(series)?;
        let all = stretches.iter().map(|stretch| stretch.added(series)).collect::<Option<Vec<_>>>()?;
        let Buckets { count, sum, buckets } =
            all.into_iter().reduce(|a, b| track::combined(&a, &b, 1.0)).filter(|all| all.count > 0.0)?;
        let [p50_ms, p90_ms, p95_ms, p99_ms] = [0.5, 0.9, 0.95, 0.99].map(|share| {
            let place = buckets.partition_point(|&(_, within)| within < share * count - 1e-9);
            let bound = |place: usize| buckets.get(place).map(|&(bound, _)| (bound * 1e9).round() / 1e6);
            (!buckets.is_empty()).then(|| (place.checked_sub(1).and_then(bound).unwrap_or(0.0), bound(place)))
        });
        Some(Spread { count, mean_ms: sum / count * 1e3, p50_ms, p90_ms, p95_ms, p99_ms })
    }

    /// At the first source's scrapes. It breaks wherever any source does.
    fn line(&self, series: Series) -> Line {
        let (mut tracks, count) = (self.having(series), self.having(series).count() as f64);
        let first = tracks.next().map(|track| track.line(series)).unwrap_or_default();
        let with_others = |(at, value): (Nanos, Option<f64>)| {
            let sum: Option<f64> = tracks.clone().map(|track| track.near(at, series)).chain([value]).sum();
            (
                (at - self.origin).secs(),
                sum.map(|sum| if series.kind() == Kind::Share { sum / count } else { sum }),
            )
        };
        first.into_iter().map(with_others).collect()
    }

    fn gauge(&self, series: Series, line: &Line) -> Option<Gauge> {
        let [from, to] = self.window.map(|edge| (edge - self.origin).secs());
        let values: Vec<_> =
            line.iter().filter(|(at, _)| (from..=to).contains(at)).filter_map(|&(_, value)| value).collect();
        let (max, samples) = (values.iter().copied().reduce(f64::max)?, values.len());
        Some(Gauge {
            mean: values.iter().sum::<f64>() / samples as f64,
            max,
            samples,
            sources: self.having(series).count(),
        })
    }

    /// From the meters' counters, or else from samples of power.
    fn joules(&self) -> Option<(f64, Evidence)> {
        let meters = self
            .tracks
            .iter()
            .filter(|track| track.has(Series::EnergyJoules) || track.has(Series::PowerWatts));
        let read = |track: &Track| match track.has(Series::EnergyJoules) {
            true => Some((
                track.around(self.window)?.increase_within(Series::EnergyJoules, self.window)?,
                Evidence::Measured,
            )),
            false => {
                let samples = track
                    .line(Series::PowerWatts)
                    .into_iter()
                    .filter_map(|(at, watts)| Some(((at - self.window[0]).secs(), watts?)));
                Some((
                    crate::energy::area(
                        &samples.collect::<Vec<_>>(),
                        (self.window[1] - self.window[0]).secs(),
                    )
                    .ok()?,
                    Evidence::Estimated,
                ))
            }
        };
        let total = meters.map(read).reduce(|a, b| Some((a?.0 + b?.0, a?.1.max(b?.1))));
        // A meter that stood still was not read again in the window.
        total.flatten().filter(|&(joules, _)| joules > 0.0 && self.are_all_heard())
    }
}

/// The part of a wall-clock file that bears on one run, on that run's clock. What the run scraped itself is left out of it.
pub fn joined_metrics(own: Option<Metrics>, mut other: Metrics, epoch: Nanos) -> Metrics {
    let own = own.map(|own| own.sources).unwrap_or_default();
    let is_new = |series: &Series| own.iter().all(|source| !Track::new(source, None).has(*series));
    for scrape in other.sources.iter_mut().flat_map(|source| &mut source.scrapes) {
        scrape.at_ns = scrape.at_ns - if other.is_wall_clock { epoch } else { Nanos::ZERO };
        scrape.reading.values.retain(|series, _| is_new(series));
        scrape.reading.histograms.retain(|series, _| is_new(series));
    }
    other.sources.retain(|source| Series::ALL.into_iter().any(|series| Track::new(source, None).has(series)));
    other.sources.splice(..0, own);
    Metrics { is_wall_clock: false, ..other }
}
