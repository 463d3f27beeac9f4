//! The manifests of a tuned policy, as files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use fleet::{Deployment, Fitted, MANIFEST_FILES, Platform, Policy, Server};
use wire::Endpoint;

use crate::outcome::yaml;
use crate::spec::values::{self, object_name};
use crate::{Choices, Error, Options, Result};

pub const SERVERS: Choices<Server> = &[
    ("vllm", Server::Vllm),
    ("jetstream", Server::Jetstream),
    ("sglang", Server::Sglang),
    ("tgi", Server::Tgi),
    ("llama.cpp", Server::LlamaCpp),
];

/// The first words of each file. One that begins otherwise is the user's, and is never replaced.
const HEADER: &str = "# Written by goodput hpa tune.";
const DEFAULT_PROMETHEUS: &str = "http://prometheus-operated.monitoring.svc:9090";

/// The Deployment that the manifests scale. What is `None` follows from the profile.
pub struct DeploymentSpec {
    name: String,
    namespace: String,
    selector: Option<(String, String)>,
    server: Option<Server>,
    metrics_port: Option<u16>,
    keda_prometheus: KedaPrometheus,
}

/// The Prometheus that KEDA asks. Its password belongs in a Secret, so none is kept.
struct KedaPrometheus {
    url: String,
    needs_password: bool,
}

impl KedaPrometheus {
    fn parse(text: &str) -> Result<Self> {
        if !text.contains(['@', '?']) {
            return Ok(Self { url: text.into(), needs_password: false });
        }
        if text.contains('?') || !text.contains("://") {
            refuse!(
                "--keda-prometheus is a scheme, a host and any path, as in {DEFAULT_PROMETHEUS}. \
                 KEDA adds the query itself, and takes keys from a TriggerAuthentication"
            );
        }
        let endpoint = Endpoint::parse("--keda-prometheus", text).map_err(Error::invalid)?;
        Ok(Self { url: endpoint.display(endpoint.path()), needs_password: endpoint.has_credentials() })
    }
}

impl DeploymentSpec {
    pub fn read(options: &mut Options) -> Result<Self> {
        Ok(Self {
            name: options.get("deployment", object_name)?.unwrap_or("llm".into()),
            namespace: options.get("namespace", object_name)?.unwrap_or("default".into()),
            selector: options.get("selector", values::pair)?,
            server: options.choice("server", SERVERS)?,
            metrics_port: options.value("metrics-port")?,
            keda_prometheus: KedaPrometheus::parse(
                options.text("keda-prometheus").as_deref().unwrap_or(DEFAULT_PROMETHEUS),
            )?,
        })
    }

    pub fn deployment(&self, fitted: &Fitted, memory_bytes: Option<f64>) -> Deployment {
        let server = self.server.unwrap_or(fitted.likely_server());
        Deployment {
            name: self.name.clone(),
            namespace: self.namespace.clone(),
            label: self.selector.clone().unwrap_or(("app".into(), self.name.clone())),
            server,
            metrics_port: self.metrics_port.unwrap_or(server.default_metrics_port()),
            prometheus: self.keda_prometheus.url.clone(),
            prometheus_needs_password: self.keda_prometheus.needs_password,
            memory_bytes,
        }
    }
}

/// Refuses a folder that holds a run, or a manifest of the user's own.
pub fn check_free(out: &Path) -> Result<()> {
    ledger::RunFolder::check_free(out)?;
    for path in MANIFEST_FILES.map(|file| out.join(file)) {
        let mut opening = [0; HEADER.len()];
        let read = File::open(&path).and_then(|mut file| file.read_exact(&mut opening));
        if path.exists() && (read.is_err() || opening != HEADER.as_bytes()) {
            refuse!(
                "{} was not written by goodput, and would be overwritten. Choose another --out",
                path.display()
            );
        }
    }
    Ok(())
}

/// Writes a policy's manifests in place of any earlier ones, and returns their names. A fixed fleet has none.
pub fn write(
    out: &Path,
    policy: &Policy,
    deployment: &Deployment,
    platform: &Platform,
) -> Result<Vec<&'static str>> {
    for file in MANIFEST_FILES {
        let _ = std::fs::remove_file(out.join(file));
    }
    let mut files = Vec::new();
    if policy.replicas[0] < policy.replicas[1] {
        let batch =
            policy.slots.map(|slots| format!("# It assumes a batch size of {slots} on each replica.\n"));
        let batch = batch.unwrap_or_default();
        for (file, purpose, documents) in fleet::manifests(policy, deployment, platform) {
            ledger::save(&out.join(file), format!("{HEADER} {purpose}\n{batch}{}", yaml(&documents)))?;
            files.push(file);
        }
    }
    Ok(files)
}
