//! The Prometheus endpoints that a run will scrape.

use std::sync::Arc;

use engine::Exporter;
use wire::Vocabulary;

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
        if exporters.iter().all(|other| other.url != exporter.url) {
            exporters.push(exporter);
        }
    };
    for endpoint in named {
        let path = Some(endpoint.path()).filter(|path| !path.is_empty()).unwrap_or(DEFAULT_PATHS[0]);
        // The API key goes to its own server, and nowhere else.
        let exporter = match found.replicas.iter().find(|it| it.endpoint.display("") == endpoint.display(""))
        {
            Some(server) => Exporter::new(&server.endpoint, &server.headers, path, vocabulary.clone()),
            None => Exporter::new(endpoint, &MetricsSpec::headers(endpoint), path, vocabulary.clone()),
        };
        match exporter.probe() {
            Ok(reading) => has_server |= reading.software.is_some(),
            Err(cause) => context.warn(format!(
                "{} cannot be scraped now: {cause}. It will be tried through the run.",
                exporter.url
            )),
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
    let is_expected = !paths.is_empty() || found.api.is_jetstream() && named.is_empty();
    for Access { endpoint, headers, .. } in &found.replicas {
        let paths = if endpoint.is_grpc { &[] } else { &paths[..] };
        let at =
            |path: &&str| Exporter::new(endpoint, headers, &endpoint.root_path(path), vocabulary.clone());
        match paths.iter().map(at).find(|exporter| exporter.probe().is_ok()) {
            Some(own) => add(own),
            None if is_expected => context.note(format!(
                "note: {} has no metrics to scrape. llama.cpp needs --metrics, SGLang --enable-metrics, \
                 and JetStream has its own port for --metrics URL.",
                endpoint.display("")
            )),
            None => {}
        }
    }
    exporters
}
