//! `metrics.jsonl`: what servers said of themselves, in one vocabulary. A header names the sources, and each line is a scrape.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::read::without_place;
use crate::{Error, FORMAT, Nanos};

pub const METRICS_FILE: &str = "metrics.jsonl";

/// Gauges, then counters, then histograms. Shares run from 0 to 1, and times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Series {
    Waiting,
    Running,
    SlotsUsed,
    KvUsed,
    /// Of the accelerators.
    MemoryUsed,
    PowerWatts,
    Requests,
    InputTokens,
    UncachedInputTokens,
    CachedTokens,
    OutputTokens,
    Preemptions,
    PrefillSeconds,
    DecodeSeconds,
    EnergyJoules,
    Queue,
    Prefill,
    Decode,
    Tpot,
    Ttft,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A gauge that adds up over engines and replicas.
    Level,
    Share,
    Counter,
    Histogram,
}

impl Series {
    pub const ALL: [Self; 20] = {
        use Series::*;
        [
            Waiting,
            Running,
            SlotsUsed,
            KvUsed,
            MemoryUsed,
            PowerWatts,
            Requests,
            InputTokens,
            UncachedInputTokens,
            CachedTokens,
            OutputTokens,
            Preemptions,
            PrefillSeconds,
            DecodeSeconds,
            EnergyJoules,
            Queue,
            Prefill,
            Decode,
            Tpot,
            Ttft,
        ]
    };

    pub fn kind(self) -> Kind {
        match self {
            Self::Waiting | Self::Running | Self::PowerWatts => Kind::Level,
            Self::SlotsUsed | Self::KvUsed | Self::MemoryUsed => Kind::Share,
            _ if self < Self::Queue => Kind::Counter,
            _ => Kind::Histogram,
        }
    }

    pub fn key(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Buckets {
    pub count: f64,
    pub sum: f64,
    /// Each finite bound in order, with how many were no greater.
    pub buckets: Vec<(f64, f64)>,
}

impl Buckets {
    pub fn new(bounds: &[f64]) -> Self {
        Self { buckets: bounds.iter().map(|&bound| (bound, 0.0)).collect(), ..Self::default() }
    }

    pub fn observe(&mut self, value: f64) {
        (self.count, self.sum) = (self.count + 1.0, self.sum + value);
        self.buckets.iter_mut().filter(|(bound, _)| value <= *bound).for_each(|(_, within)| *within += 1.0);
    }
}

/// A series that is absent is unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// Whose names it had.
    pub software: Option<String>,
    /// When its process started. A change shows a restart that the counters may have outgrown.
    pub started: Option<f64>,
    pub values: BTreeMap<Series, f64>,
    pub histograms: BTreeMap<Series, Buckets>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scrape {
    pub at_ns: Nanos,
    pub took_ns: Nanos,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    #[serde(flatten)]
    pub reading: Reading,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub url: String,
    pub interval_ns: Nanos,
    /// In order of time.
    #[serde(skip)]
    pub scrapes: Vec<Scrape>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    pub format: u32,
    /// Times count from the Unix epoch. Otherwise they are on the run's clock.
    pub is_wall_clock: bool,
    pub sources: Vec<Source>,
}

#[derive(Serialize, Deserialize)]
struct Line<S> {
    source: usize,
    #[serde(flatten)]
    scrape: S,
}

impl Metrics {
    /// A last line that breaks off is left out, and shows as a gap.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let bytes = std::fs::read(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
        let text = String::from_utf8_lossy(&bytes);
        let damaged = |line, problem| Error::Damaged { path: path.into(), line, problem };
        let mut lines = (1..)
            .zip(text.trim_start_matches('\u{feff}').split_inclusive('\n'))
            .filter(|(_, line)| !line.trim().is_empty());
        let header: serde_json::Value =
            lines.next().and_then(|(_, line)| serde_json::from_str(line).ok()).unwrap_or_default();
        if let Some(found) = header["format"].as_u64().filter(|&found| found > FORMAT.into()) {
            return Err(Error::Newer { path: path.into(), found: found as u32 });
        }
        let mut metrics = Self::deserialize(header)
            .ok()
            .filter(|metrics| metrics.sources.iter().all(|source| source.interval_ns > Nanos::ZERO));
        let metrics =
            metrics.as_mut().ok_or_else(|| damaged(1, "not the header of scraped metrics".into()))?;
        for (number, line) in lines {
            let Line::<Scrape> { source, scrape } = match serde_json::from_str(line) {
                Err(_) if !line.ends_with('\n') => break,
                parsed => parsed
                    .map_err(|error| damaged(number, format!("not a scrape ({})", without_place(&error))))?,
            };
            let scrapes = &mut metrics
                .sources
                .get_mut(source)
                .ok_or_else(|| damaged(number, "its source is not in the header".into()))?
                .scrapes;
            if scrapes.last().is_some_and(|last| last.at_ns >= scrape.at_ns) {
                return Err(damaged(number, "it is out of order".into()));
            }
            scrapes.push(scrape);
        }
        Ok(Self { sources: std::mem::take(&mut metrics.sources), ..*metrics })
    }

    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let scrapes = self
            .sources
            .iter()
            .enumerate()
            .flat_map(|(source, it)| it.scrapes.iter().map(move |scrape| line(&Line { source, scrape })));
        crate::save(path, line(self) + &scrapes.collect::<String>())
    }
}

fn line(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("it has only string keys") + "\n"
}

pub struct MetricsWriter(File);

impl MetricsWriter {
    pub fn create(
        folder: &Path,
        urls: impl Iterator<Item = String>,
        interval_ns: Nanos,
    ) -> Result<Self, Error> {
        let (path, sources) =
            (folder.join(METRICS_FILE), urls.map(|url| Source { url, interval_ns, scrapes: Vec::new() }));
        Metrics { format: FORMAT, is_wall_clock: false, sources: sources.collect() }.save(&path)?;
        File::options().append(true).open(&path).map(Self).map_err(|cause| Error::Write { path, cause })
    }

    pub fn append(&mut self, source: usize, scrape: &Scrape) -> std::io::Result<()> {
        self.0.write_all(line(&Line { source, scrape }).as_bytes())
    }
}
