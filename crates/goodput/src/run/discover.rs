//! What can be learnt of a server before the load. Nothing here makes it generate.

use engine::{Fetched, Peer};
use serde_json::{Map, Value};
use wire::{Endpoint, Headers, error_message};

use super::args::ServerArgs;
use crate::exit::Failure;

const KEY_VARIABLES: [&str; 2] = ["GOODPUT_API_KEY", "OPENAI_API_KEY"];

/// How to address a server.
pub struct Access {
    pub endpoint: Endpoint,
    pub headers: Headers,
    /// Where the API key came from.
    pub key_variable: Option<String>,
}

pub struct Discovered {
    pub peer: Peer,
    pub model: String,
    pub other_models: usize,
    pub server: ledger::Server,
}

impl Access {
    pub fn new(args: &ServerArgs) -> Result<Self, String> {
        let read = |name: &str| {
            Some((name.to_owned(), std::env::var(name).ok()?.trim().to_owned()))
                .filter(|(_, key)| !key.is_empty())
        };
        let key = match &args.api_key_env {
            // The name is not repeated: it may be the key itself, given by mistake.
            Some(name) => Some(read(name).ok_or("the variable that --api-key-env names is not set. Export the key in it, and give the variable's name")?),
            None => KEY_VARIABLES.into_iter().find_map(read),
        };
        let (key_variable, key) = key.unzip();
        let endpoint = Endpoint::parse(args.url.as_deref().unwrap_or_default())?;
        Ok(Self { headers: Headers::new(&endpoint, key.as_deref(), &args.header)?, endpoint, key_variable })
    }

    pub fn key_advice(&self) -> String {
        match &self.key_variable {
            Some(variable) => format!("Check the API key in {variable}"),
            None if self.headers.has_authorization() => "Check the credentials that were given".into(),
            None => "Put an API key in GOODPUT_API_KEY or OPENAI_API_KEY".into(),
        }
    }

    /// `others` are further models that the run asks for.
    pub fn discover(&self, args: &ServerArgs, others: &[&str]) -> Result<Discovered, Failure> {
        self.look(args, others).map_err(|message| Failure::unmeasured(self.headers.secrets.redact(&message)))
    }

    fn look(&self, args: &ServerArgs, others: &[&str]) -> Result<Discovered, String> {
        let peer = Peer::find(&self.endpoint)?;
        let path = self.endpoint.models_path();
        let url = self.endpoint.display(&path);
        let Fetched { head, body } =
            peer.get(self.headers.get(&self.endpoint, &path)).map_err(|cause| format!("{url}: {cause}"))?;
        let status = head.status;
        let said = || {
            format!(
                "{url} answered HTTP {status} ({})",
                self.headers.secrets.redact_message(&error_message(&body))
            )
        };
        let list: Value = serde_json::from_slice(&body).unwrap_or_default();
        let models = list.get("data").unwrap_or(&list).as_array().filter(|_| head.is_success());
        let models: Vec<_> = models.into_iter().flatten().filter(|model| model["id"].is_string()).collect();
        match (status, &args.model) {
            // A key may be allowed to generate and not to list.
            (401, _) | (403, None) => return Err(format!("{}. {}", said(), self.key_advice())),
            (300..400, _) => return Err(redirected(&url, head.location.as_deref())),
            (503, _) => return Err(format!("{}. Wait until the server is ready", said())),
            (200..300, None) if models.is_empty() => {
                return Err(format!("{url} lists no model. Name one with --model, or check --url"));
            }
            (400.., None) => return Err(format!("{}. Name the model with --model, or check --url", said())),
            _ => {}
        }
        others.iter().try_for_each(|&other| choose(&models, Some(other), args.unlisted_model).map(drop))?;
        let entry = choose(&models, args.model.as_deref(), args.unlisted_model)?;
        let model = args.model.as_deref().or_else(|| entry?["id"].as_str()).unwrap_or_default().to_owned();
        let other_models = if args.model.is_some() { 0 } else { models.len() - 1 };
        let owner = entry.or(models.first().copied()).and_then(|entry| entry["owned_by"].as_str());
        let mut server = self.describe(&peer, entry.unwrap_or(&Value::Null), owner);
        server.software = server.software.or(head.server);
        server.details = self.headers.secrets.redact_fields(server.details);
        Ok(Discovered { peer, model, other_models, server })
    }

    /// Only chosen fields are kept, since a server's settings may include its key.
    fn describe(&self, peer: &Peer, entry: &Value, owner: Option<&str>) -> ledger::Server {
        let (software, route) = match owner {
            Some("llamacpp") => (Some("llama.cpp"), Some("/props")),
            Some("vllm") => (Some("vLLM"), Some("/version")),
            Some("sglang") => (Some("SGLang"), Some("/get_server_info")),
            Some("tensorrt_llm") => (Some("TensorRT-LLM"), Some("/version")),
            Some("library") => (Some("Ollama"), Some("/api/version")),
            Some(simserver::OWNER) => (Some("goodput serve"), None),
            _ if self.endpoint.host() == "api.openai.com" => (Some("OpenAI"), None),
            _ => (None, None),
        };
        let fetched = route.and_then(|route| {
            peer.get(self.headers.get(&self.endpoint, &self.endpoint.root_path(route))).ok()
        });
        let about = fetched
            .filter(|fetched| fetched.head.is_success())
            .and_then(|fetched| serde_json::from_slice(&fetched.body).ok());
        let about: Value = about.unwrap_or_default();
        let field = |name: &str| {
            [&entry[name], &entry["meta"][name], &about[name]].into_iter().find(|value| !value.is_null())
        };
        let number = |names: &[&str]| {
            names.iter().find_map(|name| u32::try_from(field(name)?.as_u64()?).ok().filter(|&n| n > 0))
        };
        let mut details: Map<_, _> = entry["meta"].as_object().cloned().unwrap_or_default();
        let kept =
            ["owned_by", "root", "parent", "model_path", "dtype", "quantization", "tp_size", "dp_size"];
        details.extend(kept.into_iter().filter_map(|name| Some((name.to_owned(), field(name)?.clone()))));
        ledger::Server {
            software: software.map(str::to_owned),
            version: ["version", "build_info"]
                .into_iter()
                .find_map(|name| about[name].as_str())
                .map(str::to_owned),
            simulated: owner == Some(simserver::OWNER),
            context_tokens: number(&["max_model_len", "n_ctx", "context_length", "context_window"]),
            slots: number(&["total_slots", "slots", "max_running_requests"]),
            details,
        }
    }
}

/// The list's entry for the model to use, if it has one.
fn choose<'a>(
    models: &[&'a Value],
    wanted: Option<&str>,
    may_be_unlisted: bool,
) -> Result<Option<&'a Value>, String> {
    let id = |model: &'a Value| model["id"].as_str().unwrap_or_default();
    let Some(wanted) = wanted else {
        let generates =
            |model: &&&'a Value| !["embed", "rerank", "whisper"].iter().any(|kind| id(model).contains(kind));
        return Ok(models.iter().find(generates).or(models.first()).copied());
    };
    let is_wanted = |model: &&&'a Value| {
        let aliases = model["aliases"].as_array().into_iter().flatten().filter_map(Value::as_str);
        aliases.chain([id(model), id(model).trim_end_matches(":latest")]).any(|name| name == wanted)
    };
    let found = models.iter().find(is_wanted).copied();
    if found.is_some() || models.is_empty() || may_be_unlisted {
        return Ok(found);
    }
    let offered: Vec<_> = models.iter().take(20).map(|model| id(model)).collect();
    let more = if models.len() > offered.len() {
        format!(" and {} more", models.len() - offered.len())
    } else {
        String::new()
    };
    Err(format!(
        "the server has no model `{wanted}`; it offers {}{more}. Give one of those as --model, or add --unlisted-model",
        offered.join(", ")
    ))
}

fn redirected(url: &str, location: Option<&str>) -> String {
    let target = location.and_then(|location| location.split('?').next()).unwrap_or("another address");
    format!("{url} redirects to {target}. Give the final address as --url")
}
