//! The manifests of a tuned policy, as files.

use std::path::Path;

use clap::ValueEnum;
use fleet::{Deployment, Fitted, Platform, Policy, Server};

use crate::exit::Failure;
use crate::values::{self, object_name};

/// A file that begins otherwise is the user's, and is never replaced.
const HEADER: &str = "# Written by goodput hpa tune.";

#[derive(clap::Args)]
#[command(next_help_heading = "Manifests")]
pub struct ObjectArgs {
    /// Whose metrics to scale on [default: the profile's server, else vllm]
    #[arg(long)]
    server: Option<ServerName>,
    /// The Deployment to scale
    #[arg(long, value_name = "NAME", default_value = "llm", value_parser = object_name)]
    deployment: String,
    /// Its namespace
    #[arg(long, value_name = "NAME", default_value = "default", value_parser = object_name)]
    namespace: String,
    /// The label that picks its pods [default: app=DEPLOYMENT]
    #[arg(long, value_name = "KEY=VALUE", value_parser = values::pair)]
    selector: Option<(String, String)>,
    /// The port of its metrics [default: the server's usual one]
    #[arg(long, value_name = "PORT")]
    metrics_port: Option<u16>,
    /// The Prometheus that KEDA asks
    #[arg(long, value_name = "URL", default_value = "http://prometheus-operated.monitoring.svc:9090")]
    keda_prometheus: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum ServerName {
    Vllm,
    Jetstream,
    Sglang,
    Tgi,
    #[value(name = "llama.cpp")]
    LlamaCpp,
}

impl ObjectArgs {
    pub fn deployment(&self, fitted: &Fitted, memory_bytes: Option<f64>) -> Deployment {
        let servers = [Server::Vllm, Server::Jetstream, Server::Sglang, Server::Tgi, Server::LlamaCpp];
        let server = self.server.map_or(fitted.likely_server(), |name| servers[name as usize]);
        Deployment {
            name: self.deployment.clone(),
            namespace: self.namespace.clone(),
            label: self.selector.clone().unwrap_or(("app".into(), self.deployment.clone())),
            server,
            metrics_port: self.metrics_port.unwrap_or(server.default_metrics_port()),
            prometheus: self.keda_prometheus.clone(),
            memory_bytes,
        }
    }
}

pub fn check_free(out: &Path) -> Result<(), Failure> {
    ledger::RunFolder::check_free(out)?;
    let is_foreign = |path: &std::path::PathBuf| {
        path.exists() && !std::fs::read_to_string(path).is_ok_and(|text| text.starts_with(HEADER))
    };
    let foreign = fleet::MANIFEST_FILES.into_iter().map(|file| out.join(file)).find(is_foreign);
    foreign.map_or(Ok(()), |path| {
        Err(Failure::usage(format!(
            "{} is not one that goodput wrote, and would be lost. Choose another --out",
            path.display()
        )))
    })
}

/// Returns the files' names. None of an earlier policy's is left beside them.
pub fn write(
    out: &Path,
    policy: &Policy,
    deployment: &Deployment,
    platform: &Platform,
) -> Result<Vec<&'static str>, Failure> {
    fleet::MANIFEST_FILES.into_iter().for_each(|file| drop(std::fs::remove_file(out.join(file))));
    if policy.replicas[0] == policy.replicas[1] {
        return Ok(Vec::new());
    }
    let batch = policy
        .slots
        .map(|slots| format!("# It assumes a batch size of {slots} on each replica.\n"))
        .unwrap_or_default();
    let write = |(file, purpose, documents): (&'static str, &str, Vec<serde_json::Value>)| {
        let yaml = crate::output::yaml(&documents);
        Ok(ledger::save(&out.join(file), format!("{HEADER} {purpose}\n{batch}{yaml}")).map(|()| file)?)
    };
    fleet::manifests(policy, deployment, platform).into_iter().map(write).collect()
}
