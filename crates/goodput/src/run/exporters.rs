//! The flags about metrics, and which endpoints a run will scrape.

use std::net::SocketAddr;
use std::sync::Arc;

use engine::Exporter;
use ledger::{Api, Nanos};
use wire::{Endpoint, Headers, Rule, Vocabulary};

use super::access::Access;
use super::discover::Discovered;
use crate::{output, values};

const USUAL_PATHS: [&str; 3] = ["/metrics", "/prometheus/metrics", "/v1/metrics"];

#[derive(clap::Args)]
#[command(next_help_heading = "The server's metrics")]
pub struct MetricsArgs {
    /// A Prometheus endpoint to scrape, such as JetStream's or DCGM's; may be repeated. `auto` looks on any server, and `off` scrapes nothing [default: a recognised server's own]
    #[arg(long, value_name = "URL|auto|off", num_args = 0..=1, default_missing_value = "auto", value_parser = source)]
    metrics: Vec<String>,
    /// The time between scrapes
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = values::scrape_interval, alias = "metrics-interval")]
    pub scrape_interval: Nanos,
    /// Where one of our series comes from, as in waiting=my_queue_depth or kv_used=kv_percent/100; may be repeated
    #[arg(long, value_name = "SERIES=METRIC")]
    metric_map: Vec<Rule>,
    /// Serve our own live figures to Prometheus, on a port of 127.0.0.1 or at an address [default port: 9464]
    #[arg(long, value_name = "[HOST:]PORT", num_args = 0..=1, default_missing_value = "9464", value_parser = values::listen_address)]
    pub export_metrics: Option<SocketAddr>,
}

/// A config file says true or false. A URL is checked later, since clap would repeat it.
fn source(text: &str) -> Result<String, String> {
    Ok(match text {
        "true" | "on" => "auto",
        "false" | "none" => "off",
        other => other,
    }
    .into())
}

impl MetricsArgs {
    fn has(&self, word: &str) -> bool {
        self.metrics.iter().any(|given| given == word)
    }

    /// Those that are named.
    pub fn endpoints(&self) -> Result<Vec<Endpoint>, String> {
        if self.has("off") && self.metrics.len() > 1 {
            return Err("--metrics off goes with no other --metrics. Give one or the other".into());
        }
        let urls = self.metrics.iter().filter(|given| !matches!(given.as_str(), "auto" | "off"));
        urls.map(|url| Endpoint::parse("--metrics", url)).collect()
    }

    /// One that is named is kept even if it fails now. A server's own is looked for unless one of those is a server's.
    pub fn exporters(&self, named: Vec<Endpoint>, servers: &[Access], found: &Discovered) -> Vec<Exporter> {
        let vocabulary = Arc::new(Vocabulary::new(self.metric_map.clone()));
        let (mut exporters, mut has_server) = (Vec::<Exporter>::new(), false);
        for endpoint in &named {
            let path = Some(endpoint.path()).filter(|path| !path.is_empty()).unwrap_or(USUAL_PATHS[0]);
            // The API key goes to its own server, and nowhere else.
            let exporter = match servers
                .iter()
                .find(|server| server.endpoint.display("") == endpoint.display(""))
            {
                Some(server) => Exporter::new(&server.endpoint, &server.headers, path, vocabulary.clone()),
                None => {
                    let headers =
                        Headers::new(endpoint, Api::Chat, None, &[]).expect("it has no header of the user's");
                    Exporter::new(endpoint, &headers, path, vocabulary.clone())
                }
            };
            match exporter.probe() {
                Ok(reading) => has_server |= reading.software.is_some(),
                Err(cause) => output::note(&format!(
                    "warning: {} cannot be scraped now: {cause}. It will be tried through the run.",
                    exporter.url
                )),
            }
            if exporters.iter().all(|other| other.url != exporter.url) {
                exporters.push(exporter);
            }
        }
        let is_asked = self.has("auto") || named.is_empty() && !self.metric_map.is_empty();
        if self.has("off") || has_server && !is_asked {
            return exporters;
        }
        let paths = found.software.metrics.into_iter().chain(USUAL_PATHS.into_iter().filter(|_| is_asked));
        for Access { endpoint, headers, .. } in servers {
            let own = paths
                .clone()
                .map(|path| Exporter::new(endpoint, headers, &endpoint.root_path(path), vocabulary.clone()));
            match own.filter(|_| !endpoint.is_grpc).find(|exporter| exporter.probe().is_ok()) {
                Some(own) if exporters.iter().all(|other| other.url != own.url) => exporters.push(own),
                None if is_asked
                    || found.software.metrics.is_some()
                    || found.api.is_jetstream() && named.is_empty() =>
                {
                    let advice = "llama.cpp needs --metrics, SGLang --enable-metrics, and JetStream has its own port for --metrics URL";
                    output::note(&format!(
                        "note: {} has no metrics to scrape. {advice}.",
                        endpoint.display("")
                    ));
                }
                _ => {}
            }
        }
        exporters
    }
}
