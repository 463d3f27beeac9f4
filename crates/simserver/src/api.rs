//! The simulated server's routes.

mod pooling;
mod transcription;

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;

use fleet::Refusal::{LargerThanCache, QueueFull};
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use hyper::{Method, Request, StatusCode};
use ledger::{InputTokens, OutputTokens};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::faults::{Fault, Faults};
use crate::metrics::{self, MetricNames};
use crate::prompt;
use crate::scheduler::{Scheduler, Seat};
use crate::stream::Answer;
use crate::text::{Damage, Writer, last_words};

/// The `owned_by` of the server's models, by which a run knows that the server is simulated.
pub const OWNER: &str = "goodput-simulator";
const MAX_REQUEST_BYTES: usize = 64 << 20;
const DEFAULT_OUTPUT_TOKENS: u64 = 16;

type Response = hyper::Response<Either<Full<Bytes>, Answer>>;
type Refusal = (StatusCode, String);

/// What the simulated server serves, how fast, and how it fails.
pub struct Config {
    /// The names that it answers to. All have the same profile.
    pub models: Vec<String>,
    pub profile: fleet::Profile,
    pub context_tokens: u32,
    /// `None` leaves out the `/metrics` route.
    pub metrics: Option<MetricNames>,
    pub faults: Faults,
    /// A fault strikes only a request that makes more than this many in the server.
    pub faults_above: u32,
    pub seed: u64,
}

pub(crate) struct Api {
    config: Config,
    pub scheduler: Rc<Scheduler>,
    random: RefCell<ChaCha8Rng>,
    /// The end of the latest prompt, for the next request to leak.
    last_prompt: RefCell<Vec<String>>,
}

impl Api {
    pub fn new(config: Config) -> Self {
        let random = RefCell::new(ChaCha8Rng::seed_from_u64(config.seed));
        Self { scheduler: Scheduler::new(config.profile), random, config, last_prompt: RefCell::default() }
    }

    pub async fn answer(self: Rc<Self>, request: Request<Incoming>) -> Result<Response, Infallible> {
        let result = match (request.method(), request.uri().path()) {
            (&Method::GET, "/health") => Ok(reply(&json!({"status": "ok"}))),
            (&Method::GET, "/v1/models") => Ok(reply(&self.models())),
            (&Method::GET, "/metrics") if let Some(names) = self.config.metrics => {
                let (gauges, model) = (self.gauges(), &self.config.models[0]);
                let memory = self.config.profile.memory_at(gauges.tokens);
                let text = self.scheduler.totals.borrow().text(names, gauges, memory, model);
                Ok(respond(metrics::CONTENT_TYPE, Either::Left(Full::from(text))))
            }
            (&Method::POST, "/v1/chat/completions") => self.generate(request, true).await,
            (&Method::POST, "/v1/completions") => self.generate(request, false).await,
            (&Method::POST, "/v1/embeddings") => self.pool(request, false).await,
            (&Method::POST, "/rerank" | "/v1/rerank" | "/v2/rerank") => self.pool(request, true).await,
            (&Method::POST, "/v1/audio/transcriptions") => self.transcribe(request).await,
            (method, path) => Err((StatusCode::NOT_FOUND, format!("there is no route {method} {path}"))),
        };
        Ok(result.unwrap_or_else(|(status, message)| {
            let mut response = reply(&json!({"error": {"message": message, "code": status.as_u16()}}));
            *response.status_mut() = status;
            if status == StatusCode::TOO_MANY_REQUESTS {
                response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
            }
            response
        }))
    }

    /// The replica's gauges. A KV cache of no given size is taken to hold a whole context for every slot.
    fn gauges(&self) -> fleet::Gauges {
        let mut gauges = self.scheduler.replica.borrow().gauges();
        let profile = &self.config.profile;
        if profile.kv_tokens.is_none() {
            let slots = profile.slots.unwrap_or(gauges.running.max(1));
            gauges.kv_used = gauges.tokens as f64 / f64::from(slots) / f64::from(self.config.context_tokens);
        }
        gauges
    }

    fn models(&self) -> Value {
        let Config { models, profile, context_tokens, faults, .. } = &self.config;
        let meta = json!({"profile": profile, "slots": profile.slots, "faults": faults.to_string()});
        let entry = |model| {
            json!({
                "id": model, "object": "model", "created": 0, "owned_by": OWNER,
                "max_model_len": context_tokens, "meta": meta,
            })
        };
        json!({"object": "list", "data": models.iter().map(entry).collect::<Vec<_>>()})
    }

    /// A request's JSON, and the model that it asks for.
    async fn read(&self, request: Request<Incoming>) -> Result<(Value, String), Refusal> {
        let body: Value = serde_json::from_slice(&bytes_of(request).await?)
            .map_err(|error| bad(format!("the body is not JSON: {error}")))?;
        let models = &self.config.models;
        let model = models.iter().find(|model| body["model"].as_str().is_none_or(|asked| asked == *model));
        let Some(model) = model.cloned() else {
            let message =
                format!("there is no model {}; this server has {}", body["model"], models.join(", "));
            return Err((StatusCode::NOT_FOUND, message));
        };
        Ok((body, model))
    }

    fn draw_fault(&self) -> Option<Fault> {
        let fault = self.config.faults.pick(self.random.borrow_mut().random());
        fault.filter(|_| self.scheduler.requests() >= self.config.faults_above as usize)
    }

    /// Gives a request to the replica, after the time that each takes outside it.
    async fn submit(
        &self,
        input: u32,
        output: u32,
        prompt: impl FnOnce(u64) -> Option<fleet::Prompt>,
    ) -> Result<Seat, Refusal> {
        if self.config.profile.costs_ms.overhead > 0.0 {
            tokio::time::sleep(self.config.profile.overhead().to_duration()).await;
        }
        let request = self.scheduler.next_request();
        let (input, output, prompt) = (InputTokens(input), OutputTokens(output), prompt(request));
        let job = fleet::Job { request, input, output, prompt: prompt.as_ref(), ..fleet::Job::default() };
        self.scheduler.submit(job).map_err(|refusal| match refusal {
            QueueFull => (StatusCode::TOO_MANY_REQUESTS, "the queue is full".into()),
            LargerThanCache => bad("the request is too large for the KV cache".into()),
        })
    }

    async fn generate(&self, request: Request<Incoming>, is_chat: bool) -> Result<Response, Refusal> {
        let (body, model) = self.read(request).await?;
        let (input, output) = self.lengths(&body, is_chat).map_err(bad)?;
        let (fault, damage) = self.damage(self.draw_fault(), &body, is_chat);
        let is_stream = body["stream"] == true;
        refuse_for(fault.filter(|&fault| !is_stream || matches!(fault, Fault::Reject | Fault::Error)))?;
        let profile = &self.config.profile;
        let in_blocks = |request| {
            let mut writer = Writer::new(request, output, None);
            prompt::in_blocks(&body, is_chat, (0..output).map(|_| writer.next_token()), profile.block())
        };
        let seat =
            self.submit(input, output, |request| profile.prefix_cache.then(|| in_blocks(request))).await?;
        let with_usage = body["stream_options"]["include_usage"] == true;
        let writer = Writer::new(seat.request, output, damage);
        let answer =
            Answer { seat, model, is_chat, with_usage, input, output, fault, writer, sent: 0, ended: false };
        if is_stream {
            return Ok(respond("text/event-stream", Either::Right(answer)));
        }
        Ok(reply(&answer.whole().await))
    }

    /// Splits a fault into what makes the request fail and what corrupts its text. It is one or the other.
    fn damage(&self, fault: Option<Fault>, body: &Value, is_chat: bool) -> (Option<Fault>, Option<Damage>) {
        let may_leak = self.config.faults.has(Fault::Leak);
        let earlier = self.last_prompt.replace(if may_leak { last_words(body) } else { Vec::new() });
        let tool = body["tools"][0]["function"]["name"].as_str().unwrap_or("search");
        match fault {
            Some(Fault::Loop) => (None, Some(Damage::Loop)),
            Some(Fault::Gibberish) => (None, Some(Damage::Gibberish)),
            Some(Fault::BrokenToolCall) => (None, is_chat.then(|| Damage::BrokenCall(tool.into()))),
            Some(Fault::Leak) => (None, Some(Damage::Leak(earlier))),
            failure => (failure, None),
        }
    }

    /// A request's input and output tokens. A word counts as a token, and an answer runs to its limit or to
    /// the end of the context.
    fn lengths(&self, body: &Value, is_chat: bool) -> Result<(u32, u32), String> {
        let mut input = 0usize;
        prompt::each_token(body, is_chat, &mut |_| input += 1)?;
        let context = self.config.context_tokens;
        let input = u32::try_from(input).ok().filter(|&input| input < context);
        let input =
            input.ok_or_else(|| format!("the prompt does not fit the context of {context} tokens"))?;
        let limit =
            [&body["max_completion_tokens"], &body["max_tokens"]].into_iter().find(|it| !it.is_null());
        let limit = limit.map_or(Some(DEFAULT_OUTPUT_TOKENS), Value::as_u64).filter(|&limit| limit > 0);
        Ok((input, limit.ok_or("`max_tokens` must be 1 or more")?.min((context - input).into()) as u32))
    }
}

fn bad(message: String) -> Refusal {
    (StatusCode::BAD_REQUEST, message)
}

/// The status that a fault gives, where the reply cannot fail in any other way.
fn refuse_for(fault: Option<Fault>) -> Result<(), Refusal> {
    match fault {
        None => Ok(()),
        Some(Fault::Reject) => Err((StatusCode::TOO_MANY_REQUESTS, "a simulated rejection".into())),
        Some(_) => Err((StatusCode::INTERNAL_SERVER_ERROR, "a simulated fault".into())),
    }
}

async fn bytes_of(request: Request<Incoming>) -> Result<Bytes, Refusal> {
    let body = Limited::new(request.into_body(), MAX_REQUEST_BYTES).collect().await;
    Ok(body.map_err(|error| bad(format!("the body cannot be read: {error}")))?.to_bytes())
}

fn reply(json: &Value) -> Response {
    respond("application/json", Either::Left(Full::from(json.to_string())))
}

fn respond(content_type: &'static str, body: Either<Full<Bytes>, Answer>) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
