//! What was measured, as named fields, in the same form for our own runs and for imported logs.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::{Class, Images, Load, Manifest, Prefix, Replay, SourceFile, Step, Target};

/// The settings by which runs are compared, such as the model, the hardware and the load. Null is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Configuration(BTreeMap<String, Option<String>>);

/// Every configuration has these and [`Manifest::DECLARABLE`]. It may have others, such as a server's settings.
const FIELDS: [&str; 5] = ["model", "server", "arrivals", "tokenizer", "load_generator"];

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
        Self(FIELDS.into_iter().chain(Manifest::DECLARABLE).map(|field| (field.to_owned(), None)).collect())
    }
}

impl Configuration {
    /// The canonical spelling of a field's name.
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
    /// The run's settings, without those that differ between repeats of one measurement: the address, the
    /// salt, the seed and the length.
    pub fn configuration(&self) -> Configuration {
        let Self { target, server, declared, workload, load, client, .. } = self;
        let version = server.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        let details = Value::Object(server.details.clone());
        let mut all = Configuration::default();
        all.set("model", Some(&target.model).filter(|model| *model != Target::UNNAMED));
        all.set("server", server.software.as_ref().map(|name| format!("{name}{version}")));
        all.set("server_details", (!server.details.is_empty()).then_some(details));
        all.set("slots", server.slots);
        all.set("context", server.context_tokens);
        all.set("api", Some(target.api.key()));
        all.set("replicas", Some(target.replicas.len()).filter(|&count| count > 1));
        all.set("proxy", target.proxy.as_ref());
        all.set("request", Some(Value::Object(target.body.clone())));
        let from_file = |class: &Class| {
            let trace = class.sessions.as_ref().or(load.trace.as_ref().map(|trace| &trace.file));
            class.lengths.as_ref().or(class.dataset.as_ref()).or(trace).map(SourceFile::identity)
        };
        all.set("input", workload.of_each(|class| class.input_tokens.clone().or_else(|| from_file(class))));
        all.set("output", workload.of_each(|class| class.output_tokens.clone().or_else(|| from_file(class))));
        all.set("traffic", workload.of_each(|class| Some(class.traffic())));
        all.set("quality_gate", workload.of_each(Class::gate_name));
        all.set("check_output", workload.checks_output.then_some("on"));
        all.set("skipped_beyond", workload.skipped_beyond);
        let system = workload.system.as_ref().map(|system| match &system.sha256 {
            Some(sha256) => format!("file {sha256:.12}"),
            None => format!("{} tokens", system.tokens.0),
        });
        all.set("system", system);
        all.set("think_speed", workload.think_speed);
        all.set("max_think", workload.max_think_ns);
        all.set("tokenizer", Some(workload.tokenizer.as_deref().unwrap_or("the server's")));
        all.set("arrivals", Some(load.arrivals()));
        all.set("shard", self.shard.filter(|shard| shard.count > 1));
        all.set("retries", Some(load.retries));
        all.set("timeout", Some(load.timeout_ns));
        all.set("load_generator", Some(format!("{} {}", client.tool, client.version)));
        for (field, value) in declared {
            all.set(field, value.as_ref());
        }
        all
    }
}

impl Class {
    /// The class's settings in one line. It is never empty, so that a run with a setting differs from one
    /// without it.
    fn traffic(&self) -> String {
        let parts = [
            Some(self.dataset.as_ref().map_or("synthetic".into(), SourceFile::identity)),
            self.name.as_ref().map(|_| format!("share {}", self.share)),
            self.model.as_ref().map(|model| format!("model {model}")),
            self.slo.as_ref().map(|slo| format!("slo {slo}")),
            self.cache_bust.then(|| "cache busted".into()),
            self.prefix.map(|Prefix { ratio, groups }| format!("prefix {ratio} in {groups} groups")),
            self.turns.as_ref().map(|turns| format!("turns {turns}")),
            self.think_time.as_ref().map(|time| format!("think {time}")),
            self.name.as_ref().and(self.api).map(|api| format!("api {}", api.key())),
            self.batch.map(|batch| format!("batch {batch}")),
            self.query_tokens.map(|tokens| format!("query {tokens}")),
            self.images.map(|Images { count, width, height, format }| {
                format!("images {count} of {width}x{height} {}", <&str>::from(format))
            }),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl Load {
    fn arrivals(&self) -> String {
        let mut parts = vec![self.pattern.to_string()];
        parts.extend(self.steps.iter().map(Step::to_string));
        parts.extend(self.bursts.map(|bursts| format!("bursts {bursts}")));
        parts.extend(self.trace.as_ref().map(|Replay { file, slice_ns, .. }| match slice_ns {
            Some([start, end]) => format!("{} {start}..{end}", file.identity()),
            None => file.identity(),
        }));
        parts.join(", ")
    }
}
