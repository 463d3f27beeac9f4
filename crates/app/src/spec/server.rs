//! The server under test: how to address it, what to add to each request, and where its metrics are.

use std::net::SocketAddr;

use ledger::{Api, Nanos};
use serde_json::{Map, Value};
use wire::{AzureSettings, Endpoint, Headers, Provider, Rule, Secrets};

use super::values;
use crate::options::parsed;
use crate::{Choices, Error, Options, Result};

pub const APIS: Choices<Api> = &[
    ("chat", Api::Chat),
    ("completions", Api::Completions),
    ("responses", Api::Responses),
    ("anthropic", Api::Anthropic),
    ("jetstream", Api::Jetstream),
    ("jetstream-http", Api::JetstreamHttp),
    ("embeddings", Api::Embeddings),
    ("rerank", Api::Rerank),
    ("transcriptions", Api::Transcriptions),
    ("embedding", Api::Embeddings),
    ("transcription", Api::Transcriptions),
    ("messages", Api::Anthropic),
    ("jetstream_http", Api::JetstreamHttp),
];

/// A deployment of one or more replicas.
pub struct ServerSpec {
    /// Only a dry run may have none.
    pub replicas: Vec<Access>,
    pub model: Option<String>,
    /// Ask for the model even though the server does not list it.
    pub unlisted_model: bool,
    /// The run's model, for a class of another kind whose server lists none that is plainly of that kind.
    pub fallback_model: Option<String>,
    pub streams: bool,
    /// The length of vector to ask for.
    pub dimensions: Option<u32>,
    /// How long to wait for a server that is still loading.
    pub wait: Option<Nanos>,
    /// The user's own fields for each request. A null removes one of ours.
    pub extra_body: Map<String, Value>,
    /// Every secret of the run, to be masked in whatever is stored or shown.
    pub secrets: Secrets,
    /// Whether any of them is written in the options themselves, and not in the environment.
    pub(crate) has_written_secret: bool,
}

/// How to address one replica.
#[derive(Clone)]
pub struct Access {
    pub endpoint: Endpoint,
    pub headers: Headers,
    /// The API that the user or the URL names. Otherwise the server decides.
    pub api: Option<Api>,
    /// The environment variable that the API key came from.
    pub key_variable: Option<String>,
}

/// The server's metrics to scrape, and ours to serve.
pub struct MetricsSpec {
    /// `None` if nothing is to be scraped.
    pub named: Option<Vec<Endpoint>>,
    /// Look for the usual routes, even on a server that is not recognised.
    pub tries_usual_paths: bool,
    pub interval: Nanos,
    pub map: Vec<Rule>,
    pub export: Option<SocketAddr>,
}

impl ServerSpec {
    /// The API that `--api` or the first URL names. The options are left, and any mistake in them is found when
    /// they are read.
    pub(crate) fn named_api(options: &Options) -> Option<Api> {
        let mut options = options.clone();
        let routed = |url: &String| endpoint("--url", url).ok()?.with_route(None).named_api;
        options.choice("api", APIS).ok().flatten().or_else(|| options.texts("url").first().and_then(routed))
    }

    /// `written` holds the secrets in the run's other options. A class's API, `own`, may differ from the route in the
    /// run's URL.
    pub(crate) fn read(options: &mut Options, mut written: Secrets, own: Option<Api>) -> Result<Self> {
        let proxy = options.text("proxy").map(|url| endpoint("--proxy", &url)).transpose()?;
        if proxy.as_ref().is_some_and(Endpoint::is_tls) {
            refuse!(
                "--proxy must begin with http://. Requests to an HTTPS server are still encrypted, in a \
                 tunnel"
            );
        }
        let named_api = options.choice("api", APIS)?.or(own);
        let (key_variable, header_lines) = (options.text("api-key-env"), options.texts("header"));
        let mut extra_body =
            extra_body(options.tables("extra-body"), named_api.or(Self::named_api(options)))?;
        if let Some(temperature) = options.get("temperature", values::temperature)?
            && extra_body.insert("temperature".into(), temperature.into()).is_some()
        {
            refuse!("--temperature and --extra-body both set the temperature. Give it once");
        }
        written.add_fields(&Value::Object(extra_body.clone()));

        let model = options.text("model");
        let [azure_endpoint, api_version] = ["AZURE_OPENAI_ENDPOINT", "OPENAI_API_VERSION"].map(variable);
        let azure = AzureSettings {
            model: model.as_deref(),
            endpoint: azure_endpoint.as_deref(),
            api_version: api_version.as_deref(),
        };

        let (mut replicas, mut secrets) = (Vec::<Access>::new(), Secrets::default());
        for url in options.texts("url") {
            let endpoint = endpoint("--url", &url)?.with_route(named_api).through(proxy.clone());
            let endpoint = endpoint.with_provider(named_api, &azure).map_err(Error::invalid)?;
            let place = |endpoint: &Endpoint| endpoint.display(&endpoint.models_path());
            if replicas.iter().any(|earlier| place(&earlier.endpoint) == place(&endpoint)) {
                refuse!("--url names {} twice. Give each replica once", endpoint.display(""));
            }
            let api = if own.is_some() { own } else { api(named_api, &endpoint)? };
            let (key_variable, key) =
                api_key(key_variable.as_deref(), key_variables(&endpoint, api))?.unzip();
            let headers = |key| Headers::new(&endpoint, api.unwrap_or_default(), key, &header_lines);
            written.add_all(&headers(None).map_err(Error::invalid)?.secrets);
            let headers = headers(key.as_deref()).map_err(Error::invalid)?;
            secrets.add_all(&headers.secrets);
            replicas.push(Access { endpoint, headers, api, key_variable });
        }
        secrets.add_all(&written);
        replicas.iter_mut().for_each(|replica| replica.headers.secrets = secrets.clone());
        crate::secrets::hide(&secrets);
        Ok(Self {
            replicas,
            model,
            unlisted_model: options.switch("unlisted-model")?,
            fallback_model: None,
            dimensions: options.get("dimensions", values::whole::<1, 1_000_000>)?,
            streams: !options.switch("no-stream")?,
            wait: options.get("wait", values::some_time)?,
            extra_body,
            secrets,
            has_written_secret: !written.is_empty(),
        })
    }
}

impl Access {
    /// What to do when the server refuses the credentials.
    pub(crate) fn key_advice(&self) -> String {
        match &self.key_variable {
            Some(variable) => format!("Check the API key in {variable}"),
            None if self.headers.has_authorization() => "Check the credentials that were given".into(),
            None => {
                format!("Put an API key in {}", key_variables(&self.endpoint, self.api)[..2].join(" or "))
            }
        }
    }
}

impl MetricsSpec {
    pub(crate) fn read(options: &mut Options) -> Result<Self> {
        let (sources, map) = (options.texts("metrics"), options.all("metric-map", parsed)?);
        let (mut named, mut is_auto, mut is_off) = (Vec::new(), false, false);
        for source in &sources {
            match source.as_str() {
                "auto" | "on" | "true" => is_auto = true,
                "off" | "none" | "false" if sources.len() == 1 => is_off = true,
                "off" | "none" | "false" => {
                    refuse!("--metrics off cannot be combined with another --metrics. Give one or the other")
                }
                url => named.push(endpoint("--metrics", url)?),
            }
        }
        Ok(Self {
            tries_usual_paths: is_auto || named.is_empty() && !map.is_empty(),
            named: if is_off { None } else { Some(named) },
            interval: options.get("scrape-interval", values::scrape_interval)?.unwrap_or(Nanos::from_secs(1)),
            map,
            export: options.get("export-metrics", values::listen_address)?,
        })
    }

    /// The headers for an endpoint that is not the server's, and so gets neither the API key nor the user's headers.
    pub(crate) fn headers(endpoint: &Endpoint) -> Headers {
        Headers::new(endpoint, Api::Chat, None, &[]).expect("it has no header of the user's")
    }
}

fn endpoint(flag: &'static str, url: &str) -> Result<Endpoint> {
    Endpoint::parse(flag, url).map_err(Error::invalid)
}

fn api(named: Option<Api>, endpoint: &Endpoint) -> Result<Option<Api>> {
    match (named, endpoint.named_api) {
        (Some(Api::Jetstream), routed @ Some(Api::JetstreamHttp)) => Ok(routed),
        (Some(named), Some(routed)) if named != routed => {
            refuse!("--api differs from the route that --url ends in. Leave out --api, or end --url at /v1")
        }
        (None, None) if endpoint.host() == "api.anthropic.com" => Ok(Some(Api::Anthropic)),
        (named, routed) => Ok(named.or(routed)),
    }
}

/// The variable that holds the API key, and the key.
fn api_key(named: Option<&str>, usual: &[&str]) -> Result<Option<(String, String)>> {
    let read = |name: &str| Some((name.to_owned(), variable(name)?));
    match named.map(read) {
        // The name is not repeated: it may be the key itself, given by mistake.
        Some(None) => refuse!(
            "the variable that --api-key-env names is not set. Export the key in it, and give the variable's name"
        ),
        Some(key) => Ok(key),
        None => Ok(usual.iter().copied().find_map(read)),
    }
}

/// Where a key is looked for, in order. A provider's own variables are read only for its own API.
fn key_variables(endpoint: &Endpoint, api: Option<Api>) -> &'static [&'static str] {
    match (api, endpoint.provider) {
        (Some(Api::Anthropic), _) => &["GOODPUT_API_KEY", "ANTHROPIC_API_KEY"],
        (_, Some(Provider::Azure)) => {
            &["GOODPUT_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "OPENAI_API_KEY"]
        }
        (_, Some(Provider::Gemini)) => {
            &["GOODPUT_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENAI_API_KEY"]
        }
        (_, None) => &["GOODPUT_API_KEY", "OPENAI_API_KEY"],
    }
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Merges the tables of `extra-body`. No error repeats them, as they may hold a key.
fn extra_body(tables: Vec<Value>, api: Option<Api>) -> Result<Map<String, Value>> {
    let mut extra = Map::new();
    for table in tables {
        let Value::Object(fields) = table else {
            refuse!(r#"--extra-body is not a JSON object; write one like '{{"temperature": 0}}'"#);
        };
        extra.extend(fields);
    }
    for (field, value) in &extra {
        let advice = match field.as_str() {
            "model" => "use --model",
            "prompt" if api == Some(Api::Transcriptions) => continue,
            "messages" | "prompt" | "input" | "text_content" => "use --dataset for your own prompts",
            "inputs" | "texts" | "query" | "documents" | "file"
                if api.is_some_and(|api| !api.is_generation()) =>
            {
                "use --dataset for your own prompts"
            }
            "max_tokens" | "max_completion_tokens" | "max_output_tokens" if !value.is_null() => {
                "use --output-tokens"
            }
            "response_format"
                if api == Some(Api::Transcriptions) && *value != "json" && *value != "verbose_json" =>
            {
                "only json and verbose_json are read. Leave it out"
            }
            "stream" if *value != true => "use --no-stream",
            "n" | "best_of" if *value != 1 && !value.is_null() => {
                "goodput measures one answer per request. Leave it out"
            }
            _ => continue,
        };
        refuse!("--extra-body sets `{field}`: {advice}");
    }
    Ok(extra)
}
