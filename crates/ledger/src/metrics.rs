//! `metrics.jsonl`: servers' Prometheus metrics, under our own names. A header lists the sources, and each
//! further line is a scrape.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::read::{BYTE_ORDER_MARK, without_place};
use crate::{Error, FORMAT, Nanos, Result};

pub const METRICS_FILE: &str = "metrics.jsonl";

/// Every scrape is held in memory. At one a second, these limits allow about a week.
const MAX_BYTES: u64 = 1 << 30;
const MAX_LINES: usize = 2_000_000;
const MAX_LINE_BYTES: u64 = 16 << 20;

/// A server metric under our own name: gauges, then counters, then histograms. Shares run from 0 to 1, and
/// times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Series {
    Waiting,
    Running,
    SlotsUsed,
    KvUsed,
    /// The share of the accelerators' memory that is in use.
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

/// The Prometheus type of a series, which decides how its samples are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeriesKind {
    /// A gauge that adds up over engines and replicas.
    Level,
    /// A gauge from 0 to 1, which is averaged over them.
    Share,
    Counter,
    Histogram,
}

impl Series {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.as_array().unwrap();

    pub fn kind(self) -> SeriesKind {
        match self {
            Self::Waiting | Self::Running | Self::PowerWatts => SeriesKind::Level,
            Self::SlotsUsed | Self::KvUsed | Self::MemoryUsed => SeriesKind::Share,
            _ if self < Self::Queue => SeriesKind::Counter,
            _ => SeriesKind::Histogram,
        }
    }

    pub fn key(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }
}

/// A cumulative histogram, as Prometheus has them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Buckets {
    pub count: f64,
    pub sum: f64,
    /// Each finite upper bound in order, with the number of observations that were no greater.
    pub buckets: Vec<(f64, f64)>,
}

impl Buckets {
    pub fn new(bounds: &[f64]) -> Self {
        Self { buckets: bounds.iter().map(|&bound| (bound, 0.0)).collect(), ..Self::default() }
    }

    pub fn observe(&mut self, value: f64) {
        self.count += 1.0;
        self.sum += value;
        self.buckets.iter_mut().filter(|(bound, _)| value <= *bound).for_each(|(_, within)| *within += 1.0);
    }
}

/// The values of one scrape. A series that is absent is unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// The server software whose metric names were found.
    pub software: Option<String>,
    /// When the server's process started. A change shows a restart, even if the counters have since passed
    /// their old values.
    pub started: Option<f64>,
    pub values: BTreeMap<Series, f64>,
    pub histograms: BTreeMap<Series, Buckets>,
}

/// One scrape of one endpoint: its time, and its values or why it failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scrape {
    pub at_ns: Nanos,
    pub took_ns: Nanos,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    #[serde(flatten)]
    pub reading: Reading,
}

/// A Prometheus endpoint, with its scrapes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub url: String,
    pub interval_ns: Nanos,
    /// In order of time.
    #[serde(skip)]
    pub scrapes: Vec<Scrape>,
}

/// The contents of a `metrics.jsonl`.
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
    /// Reads the file a line at a time. A last line that breaks off is left out, and shows as a gap.
    pub fn open(path: &Path) -> Result<Self> {
        let damaged = |line, problem| Error::Damaged { path: path.into(), line, problem };
        let mut lines = numbered_lines(path)?;
        let header = lines.next().transpose()?;
        let header: serde_json::Value =
            header.and_then(|(_, line)| serde_json::from_str(&line).ok()).unwrap_or_default();
        if let Some(found) = header["format"].as_u64().filter(|&found| found > FORMAT.into()) {
            return Err(Error::Newer { path: path.into(), found: found as u32 });
        }
        let has_intervals = |metrics: &Self| metrics.sources.iter().all(|it| it.interval_ns > Nanos::ZERO);
        let Some(mut metrics) = Self::deserialize(header).ok().filter(has_intervals) else {
            return Err(damaged(1, "not the header of scraped metrics".into()));
        };
        for line in lines {
            let (number, line) = line?;
            let Line::<Scrape> { source, scrape } = match serde_json::from_str(&line) {
                Ok(parsed) => parsed,
                Err(_) if !line.ends_with('\n') => break,
                Err(error) => {
                    return Err(damaged(number, format!("not a scrape ({})", without_place(&error))));
                }
            };
            let Some(Source { scrapes, .. }) = metrics.sources.get_mut(source) else {
                return Err(damaged(number, "its source is not in the header".into()));
            };
            if scrapes.last().is_some_and(|last| last.at_ns >= scrape.at_ns) {
                return Err(damaged(number, "it is out of order".into()));
            }
            scrapes.push(scrape);
        }
        Ok(metrics)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let mut text = line(self);
        for (source, Source { scrapes, .. }) in self.sources.iter().enumerate() {
            text.extend(scrapes.iter().map(|scrape| line(&Line { source, scrape })));
        }
        crate::save(path, text)
    }
}

fn line(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("it has only string keys") + "\n"
}

/// The lines that are not blank, each with its number and its line end, up to the file's limits.
fn numbered_lines(path: &Path) -> Result<impl Iterator<Item = Result<(usize, String)>>> {
    let too_large = move |limit| Error::TooLarge {
        path: path.into(),
        limit,
        advice: "Move it away to report without the server's metrics, or keep fewer of its lines",
    };
    let file = File::open(path).map_err(Error::reading(path))?;
    let size = file.metadata().map_or(0, |file| file.len());
    let (mut file, mut number, mut bytes) = (BufReader::new(file), 0, 0);
    let mut next = move || loop {
        let mut line = Vec::new();
        let length = (&mut file).take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line);
        let length = length.map_err(Error::reading(path))? as u64;
        (number, bytes) = (number + 1, bytes + length);
        if length == 0 {
            return Ok(None);
        } else if size.max(bytes) > MAX_BYTES || number > MAX_LINES {
            return Err(too_large("is larger than 1 GiB, or has more than 2,000,000 lines"));
        } else if length > MAX_LINE_BYTES {
            return Err(too_large("has a line that is longer than 16 MiB"));
        }
        let text = String::from_utf8_lossy(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line));
        if !text.trim().is_empty() {
            return Ok(Some((number, text.into_owned())));
        }
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}

/// Appends scrapes to a run's `metrics.jsonl`.
pub struct MetricsWriter {
    file: File,
    lines: usize,
}

impl MetricsWriter {
    pub fn create(folder: &Path, urls: impl Iterator<Item = String>, interval_ns: Nanos) -> Result<Self> {
        let path = folder.join(METRICS_FILE);
        let sources = urls.map(|url| Source { url, interval_ns, scrapes: Vec::new() });
        Metrics { format: FORMAT, is_wall_clock: false, sources: sources.collect() }.save(&path)?;
        let file = File::options().append(true).open(&path).map_err(Error::writing(&path))?;
        Ok(Self { file, lines: 1 })
    }

    /// Writes all of a scrape or none of it, and none that would make the file too large to read.
    pub fn append(&mut self, source: usize, scrape: &Scrape) -> io::Result<()> {
        let (line, size) = (line(&Line { source, scrape }), self.file.metadata()?.len());
        let length = line.len() as u64;
        if size + length > MAX_BYTES || length > MAX_LINE_BYTES || self.lines >= MAX_LINES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.lines += 1;
        self.file.write_all(line.as_bytes()).inspect_err(|_| drop(self.file.set_len(size)))
    }
}
