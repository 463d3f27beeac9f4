//! A past window's series from a Prometheus server, saved as scrapes so that they can be verified.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use audit::RunReport;
use engine::HttpClient;
use ledger::{Api, Metrics, Nanos, Scrape, Source};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use wire::{Endpoint, Headers, Rule, Sample, Vocabulary};

use crate::compute::NO_CLOCK;
use crate::options::parsed;
use crate::{Context, Error, Options, Result};

/// Wide enough to hold a sample on each side, even of a series that is taken once a minute.
const MARGIN: Nanos = Nanos::from_secs(150);
const DEFAULT_INTERVAL: Nanos = Nanos::from_secs(60);
/// The labels that tell one scraped target from another.
const TARGET: [&str; 5] = ["job", "instance", "cluster", "cluster_name", "node_name"];
/// The labels that tell who scraped a target.
const COLLECTOR: [&str; 3] = ["job", "prometheus", "prometheus_replica"];

/// A Prometheus server that holds the window's metrics, and which of its series to take.
pub struct PrometheusSpec {
    endpoint: Endpoint,
    headers: Headers,
    /// Label matchers, any of which may match.
    labels: Vec<String>,
    metric_map: Vec<Rule>,
}

#[derive(Deserialize)]
struct Answer<T> {
    data: T,
}

#[derive(Deserialize)]
struct Matrix {
    result: Vec<Stream>,
}

#[derive(Deserialize)]
struct Stream {
    metric: BTreeMap<String, String>,
    values: Vec<(f64, String)>,
}

impl PrometheusSpec {
    /// `None` if no server is named.
    pub fn read(options: &mut Options) -> Result<Option<Self>> {
        let (labels, metric_map) = (options.texts("prometheus-labels"), options.all("metric-map", parsed)?);
        let Some(url) = options.text("prometheus") else { return Ok(None) };
        let endpoint = Endpoint::parse("--prometheus", &url).map_err(Error::invalid)?;
        let token = std::env::var("PROMETHEUS_TOKEN").ok().filter(|token| !token.trim().is_empty());
        let headers = Headers::new(&endpoint, Api::Chat, token.as_deref().map(str::trim), &[])
            .map_err(Error::invalid)?;
        crate::secrets::hide(&headers.secrets);
        Ok(Some(Self { endpoint, headers, labels, metric_map }))
    }

    /// Saves the series that cover `runs` beside `path`, and returns the file.
    pub fn fetch(&self, path: &Path, runs: &[RunReport], context: &Context) -> Result<PathBuf> {
        let spans: Vec<_> = runs.iter().filter_map(|run| run.wall_span()).flatten().collect();
        let span =
            spans.iter().min().zip(spans.iter().max()).map(|(&from, &to)| [from - MARGIN, to + MARGIN]);
        let span = span.ok_or_else(|| Error::invalid(NO_CLOCK))?;
        let metrics = self.query(span).map_err(Error::unmeasured)?;
        let name = format!("{}.prometheus.jsonl", path.file_name().unwrap_or_default().display());
        let beside = if path.is_dir() { path.join("prometheus.jsonl") } else { path.with_file_name(&name) };
        let saved = metrics
            .save(&beside)
            .map(|()| beside)
            .or_else(|_| metrics.save(Path::new(&name)).map(|()| name.into()))?;
        context.note(format!(
            "Saved Prometheus' series in {}, which --server-metrics reads again.",
            saved.display()
        ));
        Ok(saved)
    }

    /// Asks for raw samples, since a query by steps would carry a value across a gap.
    fn query(&self, [from, to]: [Nanos; 2]) -> std::result::Result<Metrics, String> {
        let client = HttpClient::connect(&self.endpoint, &self.headers)?;
        let vocabulary = Vocabulary::new(self.metric_map.clone());
        let (start, end) = (from.secs().to_string(), to.secs().to_string());
        let known: BTreeSet<_> = vocabulary.names().iter().map(|name| name.replace(':', "_")).collect();
        let names: Vec<String> =
            self.ask(&client, "label/__name__/values", &[("start", &start), ("end", &end)])?;
        let all = [String::new()];
        let mut streams = BTreeMap::new();
        for name in names.iter().filter(|name| known.contains(&name.replace(':', "_"))) {
            for labels in if self.labels.is_empty() { &all[..] } else { &self.labels } {
                let query =
                    format!("{name}{{{}}}[{}s]", labels.trim_matches(['{', '}']), (to - from).secs().ceil());
                let Matrix { result } = self.ask(&client, "query", &[("query", &query), ("time", &end)])?;
                streams.extend(result.into_iter().map(|stream| (stream.metric, stream.values)));
            }
        }
        let mut targets: BTreeMap<String, BTreeMap<Nanos, Vec<Sample>>> = BTreeMap::new();
        let mut collectors = BTreeMap::new();
        for (labels, values) in &streams {
            // Two jobs, or two replicas of Prometheus, may scrape one instance. The first speaks for it.
            let collector = COLLECTOR.map(|label| labels.get(label));
            let metric = ["__name__", "instance", "cluster", "cluster_name"].map(|label| labels.get(label));
            if labels.contains_key("instance") && *collectors.entry(metric).or_insert(collector) != collector
            {
                continue;
            }
            let target: Vec<_> =
                TARGET.iter().filter_map(|&label| Some(labels.get(label)?.as_str())).collect();
            let (scrapes, name) = (
                targets.entry(target.join(" ")).or_default(),
                labels.get("__name__").map_or("", String::as_str),
            );
            for (at, value) in values {
                let labels =
                    labels.iter().map(|(label, value)| (label.as_str(), value.as_str().into())).collect();
                let sample = Sample { name, labels, value: value.parse().unwrap_or(f64::NAN) };
                scrapes
                    .entry(Nanos::from_millis(((at * 1e3).round() as i64).clamp(0, 1 << 43)))
                    .or_default()
                    .push(sample);
            }
        }
        let sources: Vec<_> = targets
            .into_iter()
            .filter_map(|(target, scrapes)| source(target, &scrapes, &vocabulary))
            .collect();
        if sources.is_empty() {
            return Err(format!(
                "{} has no series that goodput knows in that window. \
                 Check --prometheus-labels, or name them with --metric-map",
                self.endpoint.display("")
            ));
        }
        Ok(Metrics { format: ledger::FORMAT, is_wall_clock: true, sources })
    }

    fn ask<T: DeserializeOwned>(
        &self,
        client: &HttpClient,
        route: &str,
        parameters: &[(&str, &str)],
    ) -> std::result::Result<T, String> {
        let path = format!("{}/api/v1/{route}", self.endpoint.path().trim_end_matches("/api/v1"));
        let (url, query) = (
            self.endpoint.display(&path),
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish(),
        );

        let fetched = client
            .get_within(&format!("{path}?{query}"), std::time::Duration::from_secs(120))
            .map_err(|cause| format!("{url}: {cause}"))?;
        serde_json::from_slice(fetched.body()).map(|Answer { data }| data).map_err(|_| {
            let said = self.headers.secrets.redact_message(&wire::error_message(fetched.body()));
            format!(
"{url} answered HTTP {} ({said}). Check --prometheus, --prometheus-labels and PROMETHEUS_TOKEN",
 fetched.status().as_u16())
        })
    }
}

/// One scraped target's samples as our series, if it has any of them.
fn source(url: String, samples: &BTreeMap<Nanos, Vec<Sample>>, vocabulary: &Vocabulary) -> Option<Source> {
    let scrapes = samples.iter().map(|(&at_ns, samples)| Scrape {
        at_ns,
        reading: vocabulary.read(samples),
        ..Scrape::default()
    });
    let scrapes: Vec<_> =
        scrapes.filter(|it| !it.reading.values.is_empty() || !it.reading.histograms.is_empty()).collect();
    let mut intervals: Vec<_> = scrapes.windows(2).map(|pair| pair[1].at_ns - pair[0].at_ns).collect();
    intervals.sort_unstable();
    let interval_ns = intervals.get(intervals.len() / 2).copied().unwrap_or(DEFAULT_INTERVAL);
    (!scrapes.is_empty()).then_some(Source { url, interval_ns, scrapes })
}
