//! The Prometheus endpoints that a run will scrape.

use std::sync::Arc;

use engine::Exporter;
use ledger::Reading;
use wire::Vocabulary;
use words::live as say;

use super::discover::Discovered;
use crate::Context;
use crate::spec::{Access, MetricsSpec};

const DEFAULT_PATHS: [&str; 3] = ["/metrics", "/prometheus/metrics", "/v1/metrics"];

/// Those that the user named, even if they fail now, and the server's own unless a named one is a server's.
pub fn exporters(spec: &MetricsSpec, found: &Discovered, context: &Context) -> Vec<Exporter> {
    let Some(named) = &spec.named else { return Vec::new() };
    let vocabulary = Arc::new(Vocabulary::new(spec.map.clone()));
    let (mut exporters, mut has_server) = (Vec::<Exporter>::new(), false);
    let mut add = |exporter: Exporter| {
        if exporters.iter().all(|other| !other.is_same_as(&exporter)) {
            exporters.push(exporter);
        }
    };
    for endpoint in named {
        let path = if endpoint.path().is_empty() { DEFAULT_PATHS[0] } else { endpoint.exact_path() };
        // The API key goes to its own server, and nowhere else.
        let exporter = match found.replicas.iter().find(|it| it.endpoint.display("") == endpoint.display(""))
        {
            Some(server) => Exporter::new(&server.endpoint, &server.headers, path, vocabulary.clone()),
            None => Exporter::new(endpoint, &MetricsSpec::headers(endpoint), path, vocabulary.clone()),
        };
        match exporter.probe() {
            Ok(reading) if is_empty(&reading) => context.warn(say::no_known_metric(&exporter.url)),
            Ok(reading) => has_server |= reading.software.is_some(),
            Err(cause) => context.warn(say::cannot_scrape(&exporter.url, cause)),
        }
        add(exporter);
    }
    if has_server && !spec.tries_usual_paths {
        return exporters;
    }
    let mut paths = Vec::from_iter(found.software.metrics);
    if spec.tries_usual_paths {
        paths.extend(DEFAULT_PATHS);
    }
    let is_expected = !paths.is_empty() || found.software.has_metrics_port && named.is_empty();
    for Access { endpoint, headers, .. } in &found.replicas {
        let paths = if endpoint.is_grpc { &[] } else { &paths[..] };
        let at =
            |path: &&str| Exporter::new(endpoint, headers, &endpoint.root_path(path), vocabulary.clone());
        match first_with_metrics(paths.iter().map(at)) {
            Some(own) => add(own),
            None if is_expected => context.note(say::no_metrics(endpoint.display(""))),
            None => {}
        }
    }
    exporters
}

/// The first that has metrics we know. Failing that, the first with Prometheus text, which may yet get some.
fn first_with_metrics(candidates: impl Iterator<Item = Exporter>) -> Option<Exporter> {
    let mut empty = None;
    for exporter in candidates {
        match exporter.probe() {
            Ok(reading) if is_empty(&reading) => empty = empty.or(Some(exporter)),
            Ok(_) => return Some(exporter),
            Err(_) => {}
        }
    }
    empty
}

fn is_empty(reading: &Reading) -> bool {
    reading.values.is_empty() && reading.histograms.is_empty()
}
