//! What can be learnt of a server before the load. Nothing here makes it generate.

use engine::{HttpClient, HttpError, HttpResponse, ServerAddress};
use ledger::{Api, Target};
use serde_json::{Map, Value};
use wire::{Endpoint, Provider, Redirect, error_message};

use super::refusal::redirect_advice;
use super::software::Software;
use super::wait::{Loading, Obstacle, Wait, check_ready, is_empty_list};
use crate::spec::{Access, ServerSpec};
use crate::{Context, Error};

/// What a deployment says of itself. All but the addresses comes from its first replica.
pub struct Discovered {
    /// How to address each replica. JetStream's may have turned out to be gRPC.
    pub replicas: Vec<Access>,
    pub addresses: Vec<ServerAddress>,
    pub api: Api,
    pub software: Software,
    pub model: String,
    /// How many more models the server lists, if the user named none.
    pub other_models: usize,
    pub server: ledger::Server,
}

/// Asks each replica what it is. `others` are further models that the run asks for.
pub fn discover(
    spec: &ServerSpec,
    others: &[&str],
    wait: &Wait,
    context: &Context,
) -> crate::Result<Discovered> {
    let inspect = |replica: &Access, model: Option<&str>| loop {
        let inspected = if wait.is_wanted() { check_ready(replica, spec.unlisted_model) } else { Ok(()) };
        match inspected.and_then(|()| inspect(replica, model, others, spec)) {
            Ok(found) => break Ok(found),
            Err(Obstacle { message, loading }) => {
                let message = spec.secrets.redact(&message);
                let Some(loading) = loading else { break Err(Error::unmeasured(message)) };
                wait.pause(&loading.at(&replica.endpoint), &message, context)?;
            }
        }
    };
    let mut first = inspect(&spec.replicas[0], spec.model.as_deref())?;
    for replica in &spec.replicas[1..] {
        let other = inspect(replica, Some(&first.model))?;
        let url = replica.endpoint.display("");
        if other.api != first.api {
            refuse!("{url} has a different API from the first --url. Give replicas of one deployment");
        }
        let outline =
            |it: &ledger::Server| (it.software.clone(), it.version.clone(), it.context_tokens, it.slots);
        if outline(&other.server) != outline(&first.server) {
            context.warn(words::live::replica_differs(url));
        }
        first.server.simulated |= other.server.simulated;
        first.addresses.extend(other.addresses);
        first.replicas.extend(other.replicas);
    }
    log::debug!("the server speaks {}, serves {}, and says {:?}", first.api.key(), first.model, first.server);
    Ok(first)
}

fn inspect(
    access: &Access,
    wanted: Option<&str>,
    others: &[&str],
    spec: &ServerSpec,
) -> Result<Discovered, Obstacle> {
    let (unlisted, fallback) = (spec.unlisted_model, spec.fallback_model.as_deref());
    if access.api.is_some_and(Api::is_jetstream) {
        return inspect_jetstream(access, wanted).map_err(Obstacle::of_connection);
    }
    let deployment = access.endpoint.deployment();
    let wanted = wanted.or(deployment.as_deref());
    if access.endpoint.is_on_azure() && wanted.is_none() {
        return Err(
            "Azure OpenAI needs a deployment, not a model name. Give your deployment's name as --model"
                .into(),
        );
    }
    if access.endpoint.is_one_deployment() && others.iter().any(|&other| Some(other) != wanted) {
        return Err(
            "an Azure deployment serves one model, and the classes name several. End --url at /openai/v1"
                .into(),
        );
    }
    let client = HttpClient::connect(&access.endpoint, &access.headers).map_err(Obstacle::of_connection)?;
    let mut access = access.clone();
    let (path, fetched) = list_models(&mut access.endpoint, &client);
    let (access, url) = (&access, access.endpoint.display(&path));
    let may_be_jetstream = match &fetched {
        Ok(response) => response.status() == 404 && wanted.is_none(),
        Err(HttpError::TimedOut { .. }) => false,
        Err(HttpError::Failed(_)) => true,
    };
    if may_be_jetstream
        && access.api.is_none()
        && let Ok(found) = inspect_jetstream(access, wanted)
    {
        return Ok(found);
    }
    let (head, body) = fetched.map_err(|cause| Obstacle::of_request(&url, &cause))?.into_parts();
    let header = |name| str::from_utf8(head.headers.get(name)?.as_bytes()).ok();
    let status = head.status.as_u16();
    let said = || {
        format!(
            "{url} answered HTTP {status} ({})",
            access.headers.secrets.redact_message(&error_message(&body))
        )
    };
    let list = if head.status.is_success() {
        serde_json::from_slice(&body).unwrap_or_default()
    } else {
        Value::Null
    };
    let models = list.get("data").unwrap_or(&list).as_array();
    let models: Vec<_> = models.into_iter().flatten().filter(|model| model["id"].is_string()).collect();
    let api = access.api.unwrap_or_default();
    match (status, wanted) {
        // TEI, Cohere and whisper.cpp have no such list.
        (200..300 | 404 | 405 | 501, _) if !api.is_generation() => {}
        // A key may be allowed to generate and not to list.
        (401, _) | (403, None) => return Err(format!("{}. {}", said(), access.key_advice()).into()),
        (300..400, _) => {
            let advice = redirect_advice(&access.endpoint, &path, header("location"));
            return Err(format!("{url} answered HTTP {status}. {advice}").into());
        }
        // Gemini answers a wrong key so.
        (400, _) if said().contains("API key") => {
            return Err(format!("{}. {}", said(), access.key_advice()).into());
        }
        (407, _) => return Err(format!("{}. Give the proxy's credentials in --proxy", said()).into()),
        (503, _) | (502 | 504, None) => return Err(Loading::Status(status).because(said())),
        (200..300, None) if models.is_empty() => {
            let message = format!("{url} lists no model. Name one with --model, or check --url");
            return Err(Obstacle { message, loading: is_empty_list(&list).then_some(Loading::NoModel) });
        }
        (400.., None) => {
            return Err(format!("{}. Name the model with --model, or check --url", said()).into());
        }
        _ => {}
    }
    // Anthropic's list comes in pages, and leaves out aliases. Azure's has no deployments.
    let may_be_unlisted = unlisted || access.endpoint.may_be_azure() || list.get("has_more").is_some();
    others.iter().try_for_each(|&other| choose_model(&models, Some(other), may_be_unlisted).map(drop))?;
    let of_kind = models.iter().filter_map(|model| model["id"].as_str()).find(|id| is_for(api, id));
    let other_models = if wanted.is_some() { 0 } else { models.len().saturating_sub(1) };
    let entry = choose_model(&models, wanted.or(of_kind).or(fallback), may_be_unlisted)?;
    let mut model = name_to_send(
        wanted.or(fallback.filter(|_| of_kind.is_none())),
        entry.unwrap_or(&Value::Null),
        &access.endpoint,
    )
    .to_owned();
    let mut software =
        Software::recognise(&access.endpoint, entry.or(models.first().copied()).unwrap_or(&Value::Null));
    let may_be_tei = api.is_pooling() && (software.name.is_none() || software.name == Software::TGI.name);
    let route = software.about.or(Software::TEI.about.filter(|_| may_be_tei));
    let about = route.map(|route| json(access, &client, route)).unwrap_or_default();
    if model.is_empty() {
        model = about["model_id"].as_str().unwrap_or(Target::UNNAMED).into();
    }
    let mut replica = access.clone();
    if may_be_tei && about.get("max_client_batch_size").is_some() {
        software = Software::TEI;
        if api == Api::Rerank && access.endpoint.named_api != Some(api) {
            replica.endpoint.move_generation(api, &access.endpoint.root_path("/rerank"));
        }
    }
    if software.name == Software::TGI.name && about.get("router").is_none() {
        software = Software::default();
    }
    let mut server = describe(entry.unwrap_or(&Value::Null), &about);
    server.simulated = models.iter().any(|model| model["owned_by"] == simserver::OWNER);
    server.software = software.name.or(header("server")).map(str::to_owned);
    server.details = access.headers.secrets.redact_fields(server.details);
    Ok(Discovered {
        replicas: vec![replica],
        addresses: vec![client.address],
        api,
        software,
        model,
        other_models,
        server,
    })
}

/// Asks for the list of models, and returns the path that it asked last. If the list has moved within the same host,
/// so have the other routes.
fn list_models(endpoint: &mut Endpoint, client: &HttpClient) -> (String, Result<HttpResponse, HttpError>) {
    let path = endpoint.models_path();
    let fetched = client.get(&path);
    if let Ok(response) = &fetched
        && response.status().is_redirection()
        && let Some(Ok(location)) = response.headers().get("location").map(|location| location.to_str())
        && let Some(Redirect::SameOrigin(moved)) = endpoint.redirect(&path, location)
        && let Some(base) = moved.trim_end_matches('/').strip_suffix("/models")
    {
        endpoint.move_base(base);
        let fetched = client.get(&moved);
        return (moved, fetched);
    }
    (path, fetched)
}

/// JetStream has gRPC on one port, and may have HTTP on another. Unless the user named it, it must say that it is live.
fn inspect_jetstream(access: &Access, model: Option<&str>) -> Result<Discovered, String> {
    let mut access = access.clone();
    let mut over_grpc = access.endpoint.clone();
    over_grpc.is_grpc = true;
    let grpc = HttpClient::connect(&over_grpc, &access.headers)?;
    let http = HttpClient::connect(&access.endpoint, &access.headers)?;
    let has_http = || !access.endpoint.is_grpc && json(&access, &http, "/v1/health").get("is_live").is_some();
    let (api, client) = if access.api == Some(Api::JetstreamHttp) || has_http() {
        (Api::JetstreamHttp, http)
    } else {
        let url = access.endpoint.display("");
        let reply = grpc.grpc_health_check().map_err(|cause| format!("{url} is not JetStream: {cause}"))?;
        if let (None, Some(fault)) = (access.api, reply.verdict()) {
            return Err(fault.message);
        }
        access.endpoint = over_grpc;
        (Api::Jetstream, grpc)
    };
    let (software, model) = (Software::JETSTREAM, model.unwrap_or(Target::UNNAMED).into());
    let server = ledger::Server { software: software.name.map(str::to_owned), ..Default::default() };
    Ok(Discovered {
        replicas: vec![access],
        addresses: vec![client.address],
        api,
        software,
        model,
        other_models: 0,
        server,
    })
}

/// The JSON at a route, or null if the route does not answer.
fn json(access: &Access, client: &HttpClient, route: &str) -> Value {
    let fetched = client.get(&access.endpoint.root_path(route)).ok();
    fetched
        .filter(|it| it.status().is_success())
        .and_then(|it| serde_json::from_slice(it.body()).ok())
        .unwrap_or_default()
}

/// The server's description for the manifest. Only chosen fields are kept, since a server's settings may include its key.
fn describe(entry: &Value, about: &Value) -> ledger::Server {
    let field = |name: &str| {
        [&entry[name], &entry["meta"][name], &about[name]].into_iter().find(|value| !value.is_null())
    };
    let number = |names: &[&str]| {
        names.iter().find_map(|name| u32::try_from(field(name)?.as_u64()?).ok().filter(|&n| n > 0))
    };
    let mut details: Map<_, _> = entry["meta"].as_object().cloned().unwrap_or_default();
    let kept = [
        "owned_by",
        "root",
        "parent",
        "model_path",
        "dtype",
        "quantization",
        "tp_size",
        "dp_size",
        "auto_truncate",
    ];
    details.extend(kept.into_iter().filter_map(|name| Some((name.to_owned(), field(name)?.clone()))));
    ledger::Server {
        version: ["version", "build_info"]
            .into_iter()
            .find_map(|name| about[name].as_str())
            .map(str::to_owned),
        context_tokens: number(&[
            "max_model_len",
            "n_ctx",
            "context_length",
            "context_window",
            "max_total_tokens",
            "max_input_length",
        ]),
        slots: number(&["total_slots", "slots", "max_running_requests"]),
        details,
        ..Default::default()
    }
}

/// Whether a model's name shows it to be of this API's kind.
fn is_for(api: Api, model: &str) -> bool {
    let has = |words: &[&str]| words.iter().any(|word| model.to_lowercase().contains(word));
    match api {
        Api::Embeddings => has(&["embed", "bge-", "e5-", "gte-", "minilm"]) && !is_for(Api::Rerank, model),
        Api::Rerank => has(&["rerank", "cross-encoder"]),
        Api::Transcriptions => has(&["whisper", "transcribe", "asr"]),
        _ => !["embed", "rerank", "whisper"].iter().any(|kind| model.contains(kind)),
    }
}

/// The list's entry for the model to use, if it has one.
fn choose_model<'a>(
    models: &[&'a Value],
    wanted: Option<&str>,
    may_be_unlisted: bool,
) -> Result<Option<&'a Value>, String> {
    let id = |model: &'a Value| model["id"].as_str().unwrap_or_default();
    let Some(wanted) = wanted else { return Ok(models.first().copied()) };
    let is_wanted = |model: &&&'a Value| {
        let aliases = model["aliases"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let names = aliases.chain([id(model), id(model).trim_end_matches(":latest")]);
        names.map(bare).any(|name| name == bare(wanted))
    };
    let found = models.iter().find(|model| id(model) == wanted).or(models.iter().find(is_wanted)).copied();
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

/// Gemini lists `models/NAME`, and always takes `NAME`. On another server that prefix is a part of the name.
fn name_to_send<'a>(wanted: Option<&'a str>, entry: &'a Value, endpoint: &Endpoint) -> &'a str {
    let listed = entry["id"].as_str();
    let name = wanted.or(listed).unwrap_or_default();
    if endpoint.provider == Some(Provider::Gemini) || entry["owned_by"] == "google" {
        bare(name)
    } else {
        listed.filter(|&listed| bare(listed) == bare(name)).unwrap_or(name)
    }
}

fn bare(model: &str) -> &str {
    model.strip_prefix("models/").unwrap_or(model)
}
