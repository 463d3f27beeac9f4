//! One source's scrapes: where they break off, and how much its counters rose.

use std::collections::BTreeSet;

use ledger::{Buckets, Nanos, Scrape, Series, SeriesKind, Source};
use words::{Text, server as say};

use crate::SourceReport;

/// In intervals: the most between two scrapes with none missed, and between an edge and a scrape that speaks for it.
const UNBROKEN: f64 = 1.7;
const NEAR_AN_EDGE: f64 = 3.0;
/// Servers that leave a counter or a histogram out until it is first used.
const LAZY: [&str; 4] = ["JetStream", "SGLang", "TGI", "Dynamo"];

/// The scrapes of one metrics URL.
pub(super) struct Scrapes<'a> {
    pub source: &'a Source,
    pub software: Option<&'a str>,
    answered: Vec<&'a Scrape>,
    /// Those that answered within the interval. A slower answer's gauges are of no known moment.
    timely: Vec<&'a Scrape>,
    series: BTreeSet<Series>,
    slots: Option<f64>,
}

/// Two or more consecutive scrapes that answered.
#[derive(Clone, Copy)]
pub(super) struct ScrapeRange<'a> {
    scrapes: &'a [&'a Scrape],
    is_lazy: bool,
}

impl<'a> Scrapes<'a> {
    /// With the server's `slots`, their use follows from the requests that run.
    pub fn new(source: &'a Source, slots: Option<f64>) -> Self {
        let software = source.scrapes.iter().find_map(|scrape| scrape.reading.software.as_deref());
        // An empty page is an answer only from a server that has nothing to show before its first request.
        let is_lazy = software.is_some_and(|name| LAZY.contains(&name));
        let first = source.scrapes.iter().find(|scrape| !is_empty(scrape)).map(|scrape| scrape.at_ns);
        let is_answer = |scrape: &&Scrape| {
            scrape.fault.is_none() && (!is_empty(scrape) || is_lazy && Some(scrape.at_ns) < first)
        };
        let answered: Vec<_> = source.scrapes.iter().filter(is_answer).collect();
        let readings = || answered.iter().map(|scrape| &scrape.reading);
        let mut series: BTreeSet<_> =
            readings().flat_map(|it| it.values.keys().chain(it.histograms.keys())).copied().collect();
        let slots = slots.filter(|&slots| slots > 0.0 && series.contains(&Series::Running));
        series.extend(slots.map(|_| Series::SlotsUsed));
        let timely = answered.iter().copied().filter(|scrape| scrape.took_ns <= source.interval_ns).collect();
        Self { source, software, timely, series, slots, answered }
    }

    pub fn has(&self, series: Series) -> bool {
        self.series.contains(&series)
    }

    /// Leaves to other sources the series that they have too.
    pub fn leave_out(&mut self, others: &BTreeSet<Series>) {
        self.series.retain(|series| !others.contains(series));
    }

    /// Each value of a series, with the time of its scrape.
    pub fn points(&self, series: Series) -> Vec<(Nanos, f64)> {
        self.answered.iter().filter_map(|scrape| Some((scrape.at_ns, self.value(scrape, series)?))).collect()
    }

    pub fn was_heard(&self) -> bool {
        !self.answered.is_empty()
    }

    pub fn value(&self, scrape: &Scrape, series: Series) -> Option<f64> {
        match scrape.reading.values.get(&series) {
            None if series == Series::SlotsUsed => Some(self.value(scrape, Series::Running)? / self.slots?),
            value => value.copied(),
        }
    }

    pub fn within(&self, [from, to]: [Nanos; 2]) -> impl Iterator<Item = &'a Scrape> {
        self.timely.iter().copied().filter(move |scrape| (from..=to).contains(&scrape.at_ns))
    }

    pub fn line(&self, series: Series) -> Vec<(Nanos, Option<f64>)> {
        let mut points: Vec<(Nanos, _)> = Vec::new();
        for scrape in &self.timely {
            if let Some(&(last, _)) = points.last()
                && scrape.at_ns - last > self.intervals(UNBROKEN)
            {
                points.push((last + self.source.interval_ns, None));
            }
            points.push((scrape.at_ns, self.value(scrape, series)));
        }
        points
    }

    /// A gauge's value at the scrape nearest a time, if that is near enough.
    pub fn near(&self, at: Nanos, series: Series) -> Option<f64> {
        let after = self.timely.partition_point(|scrape| scrape.at_ns < at);
        let distance = |scrape: &Scrape| Nanos((scrape.at_ns - at).0.abs());
        let nearest =
            self.timely.iter().skip(after.saturating_sub(1)).take(2).min_by_key(|scrape| distance(scrape))?;
        if distance(nearest) <= self.intervals(0.6) { self.value(nearest, series) } else { None }
    }

    pub fn report(&self, [from, to]: [Nanos; 2], origin: Nanos) -> SourceReport {
        let mut times = vec![from];
        times.extend(self.within([from, to]).map(|scrape| scrape.at_ns));
        times.push(to);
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

    /// Why this source has gaps.
    pub fn trouble(&self) -> Text {
        if let Some(fault) = self.source.scrapes.iter().find_map(|scrape| scrape.fault.as_ref()) {
            return words::recorded(fault);
        }
        match self.answered.iter().map(|scrape| scrape.took_ns).max() {
            Some(slowest) if slowest > self.source.interval_ns => say::slow_scrape(slowest.secs()),
            _ if self.answered.len() < self.source.scrapes.len() => say::no_known_metric(),
            _ => say::no_scrape(),
        }
    }

    pub fn whole(&self) -> ScrapeRange<'_> {
        let is_lazy = self.software.is_some_and(|name| LAZY.contains(&name));
        ScrapeRange { scrapes: &self.answered, is_lazy }
    }

    /// From the last scrape that ended by one time to the first that began after the other, however far off those are.
    pub fn covering(&self, [from, to]: [Nanos; 2]) -> Option<ScrapeRange<'_>> {
        let first = self.answered.iter().rposition(|scrape| scrape.at_ns + scrape.took_ns <= from)?;
        let last = self.answered.iter().position(|scrape| scrape.at_ns >= to)?;
        (first < last).then(|| ScrapeRange { scrapes: &self.answered[first..=last], ..self.whole() })
    }

    /// The same, if those scrapes are near enough to the edges to speak for them.
    pub fn around(&self, window: [Nanos; 2]) -> Option<ScrapeRange<'_>> {
        let reach = self.intervals(NEAR_AN_EDGE).max(Nanos::from_secs(1));
        self.covering(window).filter(|stretch| stretch.overhang(window) <= reach)
    }

    fn intervals(&self, count: f64) -> Nanos {
        self.source.interval_ns.scaled(count)
    }
}

impl ScrapeRange<'_> {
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
        let only_rises =
            |series: &Series| matches!(series.kind(), SeriesKind::Counter | SeriesKind::Histogram);
        has_restarted || Series::ALL.into_iter().filter(only_rises).any(falls)
    }

    pub fn increase(self, series: Series) -> Option<f64> {
        let [first, last] =
            [0, self.scrapes.len() - 1].map(|at| self.scrapes[at].reading.values.get(&series).copied());
        (!self.was_reset()).then_some(last? - first.or(self.is_lazy.then_some(0.0))?)
    }

    /// A counter's increase over the window itself, taking it to rise evenly between scrapes.
    pub fn increase_within(self, series: Series, window: [Nanos; 2]) -> Option<f64> {
        let at = |pair: &[&Scrape], time: Nanos| {
            let [before, after] = [pair[0], pair[1]].map(|scrape| scrape.reading.values.get(&series));
            let passed = (time - pair[0].at_ns).secs() / (pair[1].at_ns - pair[0].at_ns).secs();
            Some(before? + (after? - before?) * passed.min(1.0))
        };
        (!self.was_reset())
            .then_some(at(&self.scrapes[self.scrapes.len() - 2..], window[1])? - at(self.scrapes, window[0])?)
    }

    /// What a histogram gained from the first scrape to the last.
    pub fn added(self, series: Series) -> Option<Buckets> {
        let [first, last] =
            [0, self.scrapes.len() - 1].map(|at| self.scrapes[at].reading.histograms.get(&series));
        match first {
            _ if self.was_reset() => None,
            Some(first) => Some(combined(last?, first, -1.0)),
            None if self.is_lazy => last.cloned(),
            None => None,
        }
    }
}

fn is_empty(scrape: &Scrape) -> bool {
    scrape.reading.values.is_empty() && scrape.reading.histograms.is_empty()
}

/// `a` plus `sign` times `b`, at the bounds that both have.
pub(super) fn combined(a: &Buckets, b: &Buckets, sign: f64) -> Buckets {
    let buckets = a.buckets.iter().filter_map(|&(bound, count)| {
        Some((bound, count + sign * b.buckets.iter().find(|other| other.0 == bound)?.1))
    });
    Buckets { count: a.count + sign * b.count, sum: a.sum + sign * b.sum, buckets: buckets.collect() }
}
