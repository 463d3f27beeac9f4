//! Each source of production records, as data. A new gateway is one more entry in [`FORMATS`].

use ledger::Outcome::{self, Cancelled, Failed, TimedOut};
use words::{Text, production as say};

use self::Field::*;
use self::Test::{Is, IsEmpty, IsNot};

/// What a source calls things, and what it cannot show. A list is separated by spaces, and a path by dots.
pub(super) struct Format {
    pub name: &'static str,
    /// The keys by which it is known. A record must have each, or for `a|b` either.
    pub marks: &'static str,
    /// Where each field may be, the likeliest place first. A field may have several lines.
    pub fields: &'static [&'static [(Field, &'static str)]],
    /// What some values say of a record. The first rule that applies decides.
    pub rules: &'static [(&'static str, Test, Meaning)],
    pub shape: Shape,
    pub failures: Failures,
    pub clock: Clock,
    /// It logs a stream that broke off cleanly as a success.
    pub hides_cuts: bool,
    /// It counts tokens itself where the server gives no usage, and does not say so.
    pub estimates_tokens: bool,
}

/// What a record may say of a request.
#[derive(Clone, Copy, PartialEq, Eq, strum::EnumCount)]
pub(super) enum Field {
    /// The record's own id.
    Id,
    /// The id that the attempts of one request share.
    Request,
    /// The id of the model's response, which two layers may both record.
    Response,
    Trace,
    Parent,
    Session,
    /// A session's id if the caller gave one, and otherwise a random one.
    MaybeSession,
    Start,
    FirstChunk,
    End,
    TtftSeconds,
    TtftMillis,
    Seconds,
    Millis,
    Input,
    Output,
    Cached,
    /// True if `Input` leaves out `Cached`, as in Anthropic's API.
    CacheApart,
    /// The input that was written to the cache, which is then left out too.
    CacheWritten,
    Reasoning,
    /// An object of counts, whose keys contain `input` or `output`.
    Usage,
    Model,
    Provider,
    Tenant,
    /// What tells apart the servers of one model. It is often an address, so only a hash of it is kept.
    Replica,
    Operation,
    Route,
    Method,
    Streamed,
    CacheHit,
    Finish,
    HttpStatus,
    /// The name of an error, which is kept.
    ErrorName,
    /// The message of an error, which may quote a prompt. Only a status in it is kept.
    ErrorText,
    /// Envoy's response flags.
    Flags,
}

/// Whether a value is among some words. A record with no value passes only the last test.
#[derive(Clone, Copy)]
pub(super) enum Test {
    Is(&'static str),
    IsNot(&'static str),
    IsEmpty,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    NoCall,
    /// It may or may not be a call, so it counts as malformed.
    Unknown,
    Ended(Outcome),
}

/// How a source's records relate to each other.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// A row for each attempt.
    Rows,
    /// A row for each HTTP request, of which only some are for a model.
    Routes,
    /// Rows that name their trace and their parent.
    Tree,
    /// A row that tells of a whole trace.
    Root,
    /// The attributes of OTLP spans.
    Spans,
}

/// Whether a failed request is in the records. The text says how it can be missing.
#[derive(Clone, Copy)]
pub(super) enum Failures {
    Kept,
    /// It depends on a setting, so only a failure among them shows that they are kept.
    IfAny(fn() -> Text),
    Dropped(fn() -> Text),
}

/// Where a source's times are taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Clock {
    /// In a client or a gateway, which sees chunks and not tokens.
    Outside,
    /// There too, and its ends are whole seconds.
    WholeSeconds,
    Engine,
}

const NO_CALL: Meaning = Meaning::NoCall;
const USUAL: Format = Format {
    name: "",
    marks: "",
    fields: &[],
    rules: &[],
    shape: Shape::Rows,
    failures: Failures::Kept,
    clock: Clock::Outside,
    hides_cuts: false,
    estimates_tokens: false,
};

/// The first that fits a record is used. A stored [`Record`](super::Record) has its place here, so add at the end.
pub(super) static FORMATS: [Format; 13] = [
    Format {
        name: "SGLang spans",
        marks: "gen_ai.latency.e2e|gen_ai.latency.time_to_first_token \
                gen_ai.usage.cached_tokens|gen_ai.response.finish_reasons",
        fields: &[ENGINE, SPAN],
        shape: Shape::Spans,
        failures: Failures::Dropped(say::engine_drops),
        clock: Clock::Engine,
        ..USUAL
    },
    Format {
        name: "vLLM spans",
        marks: "gen_ai.latency.e2e|gen_ai.latency.time_to_first_token",
        fields: &[ENGINE, SPAN],
        shape: Shape::Spans,
        failures: Failures::Dropped(say::engine_drops),
        clock: Clock::Engine,
        ..USUAL
    },
    Format {
        name: "LiteLLM spans",
        marks: "litellm.call_id",
        fields: &[LITELLM_SPAN, SPAN],
        rules: SPAN_RULES,
        shape: Shape::Spans,
        hides_cuts: true,
        estimates_tokens: true,
        ..USUAL
    },
    Format { name: "OpenTelemetry spans", fields: &[SPAN], rules: SPAN_RULES, shape: Shape::Spans, ..USUAL },
    Format {
        name: "Langfuse",
        marks: "type id startTime|start_time traceId|trace_id \
                level|parentObservationId|parent_observation_id|usageDetails|usage_details",
        fields: &[LANGFUSE],
        rules: &[
            ("type", Is("SPAN EVENT AGENT TOOL CHAIN RETRIEVER EVALUATOR GUARDRAIL"), NO_CALL),
            ("type", IsNot("GENERATION EMBEDDING"), Meaning::Unknown),
            ("type", IsEmpty, Meaning::Unknown),
            ("level", Is("ERROR"), Meaning::Ended(Failed)),
        ],
        shape: Shape::Tree,
        failures: Failures::IfAny(say::langfuse_drops),
        ..USUAL
    },
    Format {
        name: "Langfuse",
        marks: "id timestamp sessionId|session_id bookmarked|htmlPath|projectId|project_id",
        fields: &[&[(Trace, "id"), (Start, "timestamp")], LANGFUSE],
        shape: Shape::Root,
        ..USUAL
    },
    Format {
        name: "LiteLLM spend logs",
        marks: "request_id startTime endTime spend|call_type|model_group",
        fields: &[&[(Id, "request_id")], LITELLM, &[(Request, "request_id")]],
        rules: LITELLM_RULES,
        failures: Failures::IfAny(say::spend_logs_drop),
        hides_cuts: true,
        estimates_tokens: true,
        ..USUAL
    },
    Format {
        name: "LiteLLM",
        marks: "startTime endTime call_type|litellm_call_id|model_group",
        fields: &[&[(Id, "id"), (Streamed, "stream model_parameters.stream")], LITELLM],
        rules: LITELLM_RULES,
        hides_cuts: true,
        estimates_tokens: true,
        ..USUAL
    },
    Format {
        name: "new-api",
        marks: "created_at type model_name use_time",
        fields: &[BILLING, NEW_API],
        rules: &[
            ("type", Is("0 1 3 4 6 7"), NO_CALL),
            ("type", IsNot("2 5"), Meaning::Unknown),
            ("type", IsEmpty, Meaning::Unknown),
            ("other.stream_status.end_reason", Is("client_gone"), Meaning::Ended(Cancelled)),
            ("other.stream_status.end_reason", Is("timeout"), Meaning::Ended(TimedOut)),
            ("other.stream_status.status", IsNot("ok"), Meaning::Ended(Failed)),
            ("type", Is("5"), Meaning::Ended(Failed)),
        ],
        failures: Failures::IfAny(say::new_api_drops),
        clock: Clock::WholeSeconds,
        estimates_tokens: true,
        ..USUAL
    },
    Format {
        name: "one-api",
        marks: "created_at type model_name elapsed_time|quota",
        fields: &[BILLING, &[(Millis, "elapsed_time")]],
        rules: &[
            ("type", Is("0 1 3 4 5"), NO_CALL),
            ("type", IsNot("2"), Meaning::Unknown),
            ("type", IsEmpty, Meaning::Unknown),
        ],
        failures: Failures::Dropped(say::one_api_drops),
        estimates_tokens: true,
        ..USUAL
    },
    Format {
        name: "Higress",
        marks: "ai_log",
        fields: &[HIGRESS, ACCESS_LOG],
        shape: Shape::Routes,
        ..USUAL
    },
    Format {
        name: "Envoy AI Gateway",
        marks: "start_time response_code gen_ai.request.model|gen_ai.usage.input_tokens|genai_model_name",
        fields: &[ENVOY, ACCESS_LOG],
        shape: Shape::Routes,
        ..USUAL
    },
    // The lines of other routes may lack a model's keys altogether.
    Format {
        name: "Envoy AI Gateway",
        marks: "start_time response_code response_flags|upstream_cluster|x-envoy-origin-path",
        fields: &[ENVOY, ACCESS_LOG],
        shape: Shape::Routes,
        ..USUAL
    },
];

type Fields = &'static [(Field, &'static str)];

/// The current GenAI conventions, the older ones, OpenInference, and what common instrumentations add.
const SPAN: Fields = &[
    (Response, "gen_ai.response.id gen_ai.request.id"),
    (Session, "gen_ai.conversation.id session.id langfuse.session.id"),
    (TtftSeconds, "gen_ai.response.time_to_first_chunk gen_ai.server.time_to_first_token"),
    (TtftMillis, "ai.response.msToFirstChunk"),
    (FirstChunk, "langfuse.observation.completion_start_time"),
    (Input, "gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens llm.token_count.prompt"),
    (Output, "gen_ai.usage.output_tokens gen_ai.usage.completion_tokens llm.token_count.completion"),
    (Cached, "gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_read_input_tokens"),
    (Cached, "gen_ai.usage.cached_tokens llm.token_count.prompt_details.cache_read"),
    (Reasoning, "gen_ai.usage.reasoning.output_tokens llm.token_count.completion_details.reasoning"),
    (Model, "gen_ai.request.model gen_ai.response.model llm.model_name embedding.model_name"),
    (Provider, "gen_ai.provider.name gen_ai.system llm.system llm.provider"),
    (Tenant, "tenant.id tenant_id enduser.id user.id"),
    (Operation, "gen_ai.operation.name openinference.span.kind llm.request.type"),
    (Route, "http.route url.path http.target url.full http.url"),
    (Streamed, "gen_ai.request.stream"),
    (Method, "http.request.method http.method"),
    (Finish, "gen_ai.response.finish_reasons llm.finish_reason gen_ai.completion.0.finish_reason"),
    (HttpStatus, "http.response.status_code http.status_code"),
    (ErrorName, "error.type"),
];

const SPAN_RULES: &[(&str, Test, Meaning)] = &[
    (
        "gen_ai.operation.name",
        Is("invoke_agent create_agent invoke_workflow execute_tool retrieval agent_step call_mcp_tool"),
        NO_CALL,
    ),
    ("openinference.span.kind", IsNot("LLM EMBEDDING RERANKER"), NO_CALL),
    ("traceloop.span.kind", Is("workflow task agent tool"), NO_CALL),
    ("error.type", IsNot(""), Meaning::Ended(Failed)),
];

const ENGINE: Fields = &[
    (TtftSeconds, "gen_ai.latency.time_to_first_token"),
    (Seconds, "gen_ai.latency.e2e"),
    (Replica, "service.instance.id k8s.pod.name host.name"),
];

const LITELLM_SPAN: Fields = &[
    (Request, "litellm.call_id"),
    (Cached, "metadata.usage_object.prompt_tokens_details.cached_tokens"),
    (
        Tenant,
        "metadata.user_api_key_team_alias litellm.team.alias metadata.user_api_key_team_id litellm.team.id",
    ),
    (
        Tenant,
        "metadata.user_api_key_alias metadata.user_api_key_user_id litellm.metadata.user_api_key_user_id",
    ),
    (HttpStatus, "litellm.provider.error.code error.code"),
];

const LITELLM: Fields = &[
    (Request, "litellm_call_id metadata.litellm_call_id"),
    (MaybeSession, "session_id trace_id"),
    (Start, "startTime"),
    (FirstChunk, "completionStartTime"),
    (End, "endTime"),
    (Input, "prompt_tokens"),
    (Output, "completion_tokens"),
    (Cached, "metadata.usage_object.prompt_tokens_details.cached_tokens"),
    (Cached, "metadata.usage_object.cache_read_input_tokens"),
    (Cached, "metadata.additional_usage_values.prompt_tokens_details.cached_tokens"),
    (Reasoning, "metadata.usage_object.completion_tokens_details.reasoning_tokens"),
    (Model, "model model_group"),
    (Tenant, "metadata.user_api_key_team_alias metadata.user_api_key_team_id team_id"),
    (Tenant, "metadata.user_api_key_alias end_user metadata.user_api_key_user_id user"),
    (Replica, "api_base"),
    (Operation, "call_type"),
    (CacheHit, "cache_hit"),
    (Finish, "response.choices.finish_reason"),
    (HttpStatus, "error_information.error_code metadata.error_information.error_code"),
    (ErrorName, "error_information.error_class metadata.error_information.error_class"),
];

const LITELLM_RULES: &[(&str, Test, Meaning)] = &[
    ("call_type", Is("call_mcp_tool list_mcp_tools"), NO_CALL),
    ("status", IsNot("success"), Meaning::Ended(Failed)),
    ("metadata.status", Is("failure"), Meaning::Ended(Failed)),
    ("status", Is("success"), Meaning::Ended(Outcome::Completed)),
    ("error_information.error_class", IsNot(""), Meaning::Ended(Failed)),
];

/// Its `latency` is in seconds or milliseconds by the route of the export, so only timestamps are read.
const LANGFUSE: Fields = &[
    (Id, "id"),
    (Trace, "traceId trace_id"),
    (Parent, "parentObservationId parent_observation_id"),
    (Session, "sessionId session_id"),
    (Start, "startTime start_time"),
    (FirstChunk, "completionStartTime completion_start_time"),
    (End, "endTime end_time"),
    (Usage, "usageDetails usage_details"),
    (Input, "inputUsage usage.input promptTokens"),
    (Output, "outputUsage usage.output completionTokens"),
    (Model, "model provided_model_name providedModelName"),
    (Tenant, "metadata.tenant metadata.tenant_id userId user_id"),
    (Operation, "type"),
    (ErrorText, "statusMessage status_message"),
];

const BILLING: Fields = &[
    (Id, "id"),
    (Request, "request_id"),
    (End, "created_at"),
    (Input, "prompt_tokens"),
    (Output, "completion_tokens"),
    (Model, "model_name"),
    (Tenant, "username user_id"),
    (Streamed, "is_stream"),
];

const NEW_API: Fields = &[
    (Seconds, "use_time"),
    (TtftMillis, "other.frt"),
    (Cached, "other.cache_tokens"),
    (CacheApart, "other.claude"),
    (CacheWritten, "other.cache_creation_tokens"),
    (Route, "other.request_path"),
    (HttpStatus, "other.status_code"),
    (ErrorName, "other.error_code other.error_type"),
];

const ACCESS_LOG: Fields = &[
    (Request, "x-request-id request_id"),
    (Session, "session.id session_id x-session-id"),
    (Start, "start_time"),
    (Millis, "duration"),
    (Tenant, "tenant.id tenant_id x-tenant-id consumer x-user-id user.id"),
    (Route, "x-envoy-origin-path x-envoy-original-path path request_path url.path"),
    (Method, "method"),
    (HttpStatus, "response_code status status_code"),
    (Flags, "response_flags"),
    (Replica, "upstream_host"),
];

const ENVOY: Fields = &[
    (TtftMillis, "token_latency_ttft gen_ai.token_latency_ttft ttft_ms"),
    (Input, "gen_ai.usage.input_tokens genai_tokens_input llm_input_token input_tokens"),
    (Output, "gen_ai.usage.output_tokens genai_tokens_output llm_output_token output_tokens"),
    (Cached, "gen_ai.usage.cached_input_tokens gen_ai.usage.cache_read.input_tokens llm_cached_input_token"),
    (Model, "gen_ai.request.model gen_ai.response.model genai_model_name model"),
];

const HIGRESS: Fields = &[
    (Session, "ai_log.session_id"),
    (TtftMillis, "ai_log.llm_first_token_duration"),
    (Millis, "duration ai_log.llm_service_duration"),
    (Input, "ai_log.input_token"),
    (Output, "ai_log.output_token"),
    (Cached, "ai_log.cached_tokens ai_log.input_token_details.cached_tokens"),
    (Reasoning, "ai_log.reasoning_tokens ai_log.output_token_details.reasoning_tokens"),
    (Model, "ai_log.model"),
    (Tenant, "ai_log.consumer"),
];

/// The objects in which a label is also looked for, so that `--by team` finds `metadata.team`.
pub(super) const LABEL_PLACES: &str = "metadata. metadata.requester_metadata. metadata.spend_logs_metadata. litellm. litellm.metadata. other. ai_log.";

/// The fields that a label may name in every format.
pub(super) const LABELS: [(&str, Field); 6] = [
    ("replica", Replica),
    ("model", Model),
    ("tenant", Tenant),
    ("session", Session),
    ("session", MaybeSession),
    ("operation", Operation),
];

/// The fields that `--map` can move to another key, since a gateway's operator chooses its keys.
pub(super) const MAPPABLE: [(&str, Field); 10] = [
    ("http_status", HttpStatus),
    ("replica", Replica),
    ("model", Model),
    ("tenant", Tenant),
    ("session_id", Session),
    ("ttft_ms", TtftMillis),
    ("ttft_s", TtftSeconds),
    ("input_tokens", Input),
    ("output_tokens", Output),
    ("cached_tokens", Cached),
];
