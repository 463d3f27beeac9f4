//! What was measured, as named fields. It is the same for a run of ours and for someone else's log.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::{Arrival, Manifest, Pattern};

/// Null is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Configuration(BTreeMap<String, Option<String>>);

/// Every configuration has these. It may have others, such as a server's settings.
const FIELDS: [&str; 10] = [
    "model",
    "checkpoint",
    "precision",
    "hardware",
    "devices",
    "topology",
    "server",
    "arrivals",
    "tokenizer",
    "load_generator",
];

const SYNONYMS: [(&str, &[&str]); 8] = [
    ("devices", &["device_count", "gpus"]),
    ("hardware", &["gpu", "accelerator"]),
    ("precision", &["dtype"]),
    ("server", &["software", "server_software", "engine"]),
    ("load_generator", &["tool", "client"]),
    ("quality_gate", &["quality", "gate"]),
    ("input", &["input_tokens"]),
    ("output", &["output_tokens"]),
];

impl Default for Configuration {
    fn default() -> Self {
        Self(FIELDS.map(|field| (field.to_owned(), None)).into())
    }
}

impl Configuration {
    /// The one spelling of a field's name.
    pub fn field(name: &str) -> String {
        let name = name.trim().to_lowercase().replace(['-', ' '], "_");
        let synonym = SYNONYMS.into_iter().find(|(_, synonyms)| synonyms.contains(&&*name));
        synonym.map_or(name, |(field, _)| field.to_owned())
    }

    pub fn get(&self, field: &str) -> Option<&str> {
        self.0.get(field)?.as_deref()
    }

    /// An unknown value leaves the field as it is.
    pub fn set(&mut self, field: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.0.insert(Self::field(field), Some(value.to_string()));
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.iter().map(|(field, value)| (field.as_str(), value.as_deref()))
    }
}

impl Manifest {
    /// Leaves out what differs between repeats of one measurement: the address, the salt, the seed and the length.
    pub fn configuration(&self) -> Configuration {
        let Self { target, server, declared, workload, load, client, .. } = self;
        let software = server.software.as_ref().map(|name| match &server.version {
            Some(version) => format!("{name} {version}"),
            None => name.clone(),
        });
        let mut request = target.body.clone();
        request.retain(|field, _| !matches!(&**field, "max_tokens" | "max_completion_tokens"));
        let details = Value::Object(server.details.clone());
        let mut all = Configuration::default();
        all.set("model", Some(&target.model));
        all.set("server", software);
        all.set("server_details", (!server.details.is_empty()).then_some(details));
        all.set("slots", server.slots);
        all.set("context", server.context_tokens);
        all.set("api", serde_json::json!(target.api).as_str());
        all.set("request", Some(Value::Object(request)));
        all.set("input", Some(workload.input_tokens.0));
        all.set("output", Some(workload.output_tokens.0));
        all.set("tokenizer", Some(workload.tokenizer.as_deref().unwrap_or("the server's")));
        all.set("arrivals", Some(load.pattern));
        all.set("retries", Some(load.retries));
        all.set("timeout", Some(load.timeout_ns));
        all.set("load_generator", Some(format!("{} {}", client.tool, client.version)));
        declared.iter().for_each(|(field, value)| all.set(field, value.as_ref()));
        all
    }
}

/// The spelling by which loads are compared, whichever tool sent them.
impl std::fmt::Display for Pattern {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Self::Closed { concurrency } => write!(out, "concurrency {concurrency}"),
            Self::Open { rate, arrival, max_in_flight } => {
                match arrival {
                    Arrival::Poisson => write!(out, "poisson {rate}/s"),
                    Arrival::Constant => write!(out, "constant {rate}/s"),
                    Arrival::Gamma { shape } => write!(out, "gamma({shape}) {rate}/s"),
                }?;
                max_in_flight.map_or(Ok(()), |cap| write!(out, ", at most {cap} in flight"))
            }
        }
    }
}
