//! The server's scraped metrics, set beside the client's own measurements.

mod bottleneck;
mod counts;
mod meter;
mod scrapes;
mod sources;
mod split;

use std::collections::{BTreeMap, BTreeSet};

use ledger::{Metrics, Nanos, Series, SeriesKind};
use words::{Finding, finding, list, server as say};

pub(crate) use self::counts::ClientCounts;
use self::scrapes::Scrapes;
use self::sources::AllScrapes;
use crate::{Agreement, Bottleneck, CountCheck, Evidence, RunReport, ServerReport, TtftSplit};

impl RunReport {
    /// The metrics are on the ledger's clock, as is the window.
    pub(crate) fn add_server_metrics(&mut self, metrics: &Metrics, ours: &ClientCounts, window: [Nanos; 2]) {
        let slots = self.source.configuration.get("slots").and_then(|slots| slots.parse().ok());
        let sources = AllScrapes::new(metrics, slots, window, self.origin());
        let evidence = self.latency_ms.evidence.max(Evidence::Reported);
        let is_one_shard =
            self.source.manifest.as_ref().and_then(|it| it.shard).is_some_and(|shard| shard.count > 1);
        let had: BTreeSet<_> = Series::ALL.into_iter().filter(|&series| sources.has(series)).collect();
        let of_kind = |kind| had.iter().copied().filter(move |series| series.kind() == kind);
        let gauges = of_kind(SeriesKind::Level).chain(of_kind(SeriesKind::Share));
        let lines: BTreeMap<_, _> = gauges.map(|series| (series, sources.line(series))).collect();
        let split = TtftSplit::new(&sources, ours, self.latency_ms.evidence);
        let (ttft_ms, departure) = (split.beside(self), split.departure(self));
        let software: BTreeSet<_> = sources.tracks.iter().filter_map(|track| track.software).collect();
        let server = ServerReport {
            evidence,
            sources: sources.tracks.iter().map(|track| track.report(window, sources.origin)).collect(),
            counters: of_kind(SeriesKind::Counter).map(|series| (series, sources.increase(series))).collect(),
            histograms: of_kind(SeriesKind::Histogram)
                .map(|series| (series, sources.spread(series)))
                .collect(),
            counts: if is_one_shard { Vec::new() } else { counts::check(&sources, ours) },
            limit: Bottleneck::find(self, &sources, &split),
            notes: software.into_iter().filter_map(say::trap).collect(),
            ended_ttft_ms: (split != ttft_ms).then_some(split),
            ttft_ms,
            gauges: lines.iter().map(|(&series, line)| (series, sources.gauge(series, line))).collect(),
            lines,
        };
        self.findings.extend(server.findings(&sources));
        if let Some((theirs, own)) = departure {
            self.findings.push(finding::split_of_other_tasks(theirs, own));
        }
        let (joules, coarse_meter) = sources.joules();
        self.findings.extend(coarse_meter);
        if let Some((joules, evidence)) = joules {
            self.set_energy(joules, evidence.max(self.latency_ms.evidence), say::accelerators_alone());
        }
        self.server = Some(server);
    }
}

impl ServerReport {
    fn findings(&self, sources: &AllScrapes) -> Vec<Finding> {
        let gaps = sources.tracks.iter().zip(&self.sources).filter(|(_, report)| !report.gaps_s.is_empty());
        let gaps = gaps.map(|(track, report)| {
            let seconds: f64 = report.gaps_s.iter().map(|[from, to]| to - from).sum();
            finding::scrape_gaps(&report.url, seconds, track.trouble())
        });
        let reset = sources.tracks.iter().filter(|track| track.whole().was_reset());
        let both = |it: &CountCheck| say::theirs_and_ours(say::series(&it.series.key()), it.server, it.ours);
        let differing = |agreement| {
            words::clauses(self.counts.iter().filter(|it| it.agreement == agreement).map(both)).non_empty()
        };
        let others = [
            list(reset.map(|track| &track.source.url)).non_empty().map(finding::counter_reset),
            differing(Agreement::ServerMore).map(finding::other_traffic),
            differing(Agreement::ServerLess).map(finding::server_counts_less),
        ];
        gaps.take(3).chain(others.into_iter().flatten()).collect()
    }
}

/// A run's own scrapes together with a file's, on the run's clock, whose zero is the Unix time `epoch`. A series that
/// the run scraped itself is left out of the file's.
pub fn joined_metrics(own: Option<Metrics>, mut other: Metrics, epoch: Nanos) -> Metrics {
    let own = own.map(|own| own.sources).unwrap_or_default();
    let is_new = |series: &Series| own.iter().all(|source| !Scrapes::new(source, None).has(*series));
    for scrape in other.sources.iter_mut().flat_map(|source| &mut source.scrapes) {
        scrape.at_ns = scrape.at_ns - if other.is_wall_clock { epoch } else { Nanos::ZERO };
        scrape.reading.values.retain(|series, _| is_new(series));
        scrape.reading.histograms.retain(|series, _| is_new(series));
    }
    let has_any = |scrapes: Scrapes| Series::ALL.into_iter().any(|series| scrapes.has(series));
    other.sources.retain(|source| has_any(Scrapes::new(source, None)));
    other.sources.splice(..0, own);
    Metrics { is_wall_clock: false, ..other }
}
