//! One source's scrapes: where they break off, and how much its counters rose.

use std::collections::BTreeSet;

use ledger::{Buckets, Kind, Nanos, Scrape, Series, Source};
use words::{Text, server as say};

use super::SourceReport;

/// A gauge through time. A point with no value marks a gap.
pub type Line = Vec<(f64, Option<f64>)>;

/// In intervals: the most between two scrapes with none missed, and between an edge and a scrape that speaks for it.
const UNBROKEN: f64 = 1.7;
const NEAR_AN_EDGE: f64 = 3.0;
/// These leave a counter or a histogram out until it is first used.
const LAZY: [&str; 4] = ["JetStream", "SGLang", "TGI", "Dynamo"];

pub(super) struct Track<'a> {
    pub source: &'a Source,
    pub software: Option<&'a str>,
    answered: Vec<&'a Scrape>,
    /// A slow answer's gauges are of no known moment.
    timely: Vec<&'a Scrape>,
    series: BTreeSet<Series>,
    slots: Option<f64>,
}

/// Scrapes that answered, at least two.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    scrapes: &'a [&'a Scrape],
    is_lazy: bool,
}

impl<'a> Track<'a> {
    /// With the server's `slots`, their use follows from the requests that run.
    pub fn new(source: &'a Source, slots: Option<f64>) -> Self {
        let answered: Vec<_> = source.scrapes.iter().filter(|scrape| scrape.fault.is_none()).collect();
        let readings = || answered.iter().map(|scrape| &scrape.reading);
        let mut series: BTreeSet<_> =
            readings().flat_map(|it| it.values.keys().chain(it.histograms.keys())).copied().collect();
        let slots = slots.filter(|&slots| slots > 0.0 && series.contains(&Series::Running));
        series.extend(slots.map(|_| Series::SlotsUsed));
        let timely = answered.iter().copied().filter(|scrape| scrape.took_ns <= source.interval_ns).collect();
        Self {
            source,
            software: readings().find_map(|it| it.software.as_deref()),
            timely,
            series,
            slots,
            answered,
        }
    }

    pub fn has(&self, series: Series) -> bool {
        self.series.contains(&series)
    }

    pub fn was_heard(&self) -> bool {
        !self.answered.is_empty()
    }

    pub fn value(&self, scrape: &Scrape, series: Series) -> Option<f64> {
        let get = |series| scrape.reading.values.get(&series).copied();
        get(series)
            .or_else(|| Some(get(Series::Running).filter(|_| series == Series::SlotsUsed)? / self.slots?))
    }

    pub fn within(&self, [from, to]: [Nanos; 2]) -> impl Iterator<Item = &'a Scrape> {
        self.timely.iter().copied().filter(move |scrape| (from..=to).contains(&scrape.at_ns))
    }

    pub fn line(&self, series: Series) -> Vec<(Nanos, Option<f64>)> {
        let mut points: Vec<(Nanos, _)> = Vec::new();
        for scrape in &self.timely {
            let last = points
                .last()
                .map(|point| point.0)
                .filter(|&last| scrape.at_ns - last > self.intervals(UNBROKEN));
            points.extend(last.map(|last| (last + self.source.interval_ns, None)));
            points.push((scrape.at_ns, self.value(scrape, series)));
        }
        points
    }

    pub fn near(&self, at: Nanos, series: Series) -> Option<f64> {
        let after = self.timely.partition_point(|scrape| scrape.at_ns < at);
        let distance = |scrape: &Scrape| Nanos((scrape.at_ns - at).0.abs());
        let nearest =
            self.timely.iter().skip(after.saturating_sub(1)).take(2).min_by_key(|scrape| distance(scrape))?;
        self.value(nearest, series).filter(|_| distance(nearest) <= self.intervals(0.6))
    }

    pub fn report(&self, [from, to]: [Nanos; 2], origin: Nanos) -> SourceReport {
        let times: Vec<_> = [from]
            .into_iter()
            .chain(self.within([from, to]).map(|scrape| scrape.at_ns))
            .chain([to])
            .collect();
        let gaps =
            times.windows(2).filter(|pair| pair[1] - pair[0] > self.intervals(UNBROKEN) || !self.was_heard());
        SourceReport {
            url: self.source.url.clone(),
            software: self.software.map(str::to_owned),
            scrapes: self.source.scrapes.len(),
            failed: self.source.scrapes.len() - self.answered.len(),
            slowest_ms: self.source.scrapes.iter().map(|scrape| scrape.took_ns).max().map(Nanos::millis),
            gaps_s: gaps.map(|pair| [pair[0], pair[1]].map(|at| (at - origin).secs())).collect(),
        }
    }

    /// Why it has gaps.
    pub fn trouble(&self) -> Text {
        let fault = self.source.scrapes.iter().find_map(|scrape| scrape.fault.as_ref());
        let slowest = self
            .answered
            .iter()
            .map(|scrape| scrape.took_ns)
            .max()
            .filter(|&took| took > self.source.interval_ns);
        fault
            .map(Text::plain)
            .or(slowest.map(|took| say::slow_scrape(took.secs())))
            .unwrap_or_else(say::no_scrape)
    }

    pub fn whole(&self) -> Stretch<'_> {
        Stretch { scrapes: &self.answered, is_lazy: self.software.is_some_and(|name| LAZY.contains(&name)) }
    }

    /// From the last scrape that ended by one time to the first that began after the other, however far off those are.
    pub fn covering(&self, [from, to]: [Nanos; 2]) -> Option<Stretch<'_>> {
        let first = self.answered.iter().rposition(|scrape| scrape.at_ns + scrape.took_ns <= from)?;
        let last = self.answered.iter().position(|scrape| scrape.at_ns >= to)?;
        (first < last).then(|| Stretch { scrapes: &self.answered[first..=last], ..self.whole() })
    }

    pub fn around(&self, window: [Nanos; 2]) -> Option<Stretch<'_>> {
        let reach = self.intervals(NEAR_AN_EDGE).max(Nanos::from_secs(1));
        self.covering(window).filter(|stretch| stretch.overhang(window) <= reach)
    }

    fn intervals(&self, count: f64) -> Nanos {
        self.source.interval_ns.scaled(count)
    }
}

impl Stretch<'_> {
    pub fn ends(self) -> [Nanos; 2] {
        [self.scrapes[0].at_ns, self.scrapes[self.scrapes.len() - 1].at_ns]
    }

    /// The furthest that it reaches past either edge.
    pub fn overhang(self, [from, to]: [Nanos; 2]) -> Nanos {
        (from - self.ends()[0]).max(self.ends()[1] - to)
    }

    /// Without its first scrape and its last.
    pub fn inner(self) -> Option<Self> {
        (self.scrapes.len() >= 4).then(|| Self { scrapes: &self.scrapes[1..self.scrapes.len() - 1], ..self })
    }

    /// When one counter falls the process has restarted, and the others may have climbed back unseen.
    pub fn was_reset(self) -> bool {
        let falls = |series: Series| {
            let count = |scrape: &&Scrape| {
                let reading = &scrape.reading;
                reading.histograms.get(&series).map(|it| it.count).or(reading.values.get(&series).copied())
            };
            !self.scrapes.iter().filter_map(count).is_sorted()
        };
        let starts = || self.scrapes.iter().filter_map(|scrape| scrape.reading.started);
        let has_restarted =
            starts().zip(starts().skip(1)).any(|(before, after)| (after - before).abs() > 2.0);
        has_restarted
            || Series::ALL
                .into_iter()
                .filter(|series| matches!(series.kind(), Kind::Counter | Kind::Histogram))
                .any(falls)
    }

    pub fn increase(self, series: Series) -> Option<f64> {
        let [first, last] =
            [0, self.scrapes.len() - 1].map(|at| self.scrapes[at].reading.values.get(&series).copied());
        (!self.was_reset()).then_some(last? - first.or(self.is_lazy.then_some(0.0))?)
    }

    /// With the counter taken to rise evenly between scrapes.
    pub fn increase_within(self, series: Series, window: [Nanos; 2]) -> Option<f64> {
        let at = |pair: &[&Scrape], time: Nanos| {
            let [before, after] = [pair[0], pair[1]].map(|scrape| scrape.reading.values.get(&series));
            Some(
                before?
                    + (after? - before?)
                        * ((time - pair[0].at_ns).secs() / (pair[1].at_ns - pair[0].at_ns).secs()).min(1.0),
            )
        };
        (!self.was_reset())
            .then_some(at(&self.scrapes[self.scrapes.len() - 2..], window[1])? - at(self.scrapes, window[0])?)
    }

    pub fn added(self, series: Series) -> Option<Buckets> {
        let [first, last] =
            [0, self.scrapes.len() - 1].map(|at| self.scrapes[at].reading.histograms.get(&series));
        match first {
            _ if self.was_reset() => None,
            Some(first) => Some(combined(last?, first, -1.0)),
            None => last.filter(|_| self.is_lazy).cloned(),
        }
    }
}

/// `a` plus `sign` times `b`, at the bounds that both have.
pub(super) fn combined(a: &Buckets, b: &Buckets, sign: f64) -> Buckets {
    let buckets = a.buckets.iter().filter_map(|&(bound, count)| {
        Some((bound, count + sign * b.buckets.iter().find(|other| other.0 == bound)?.1))
    });
    Buckets { count: a.count + sign * b.count, sum: a.sum + sign * b.sum, buckets: buckets.collect() }
}
