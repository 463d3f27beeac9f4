//! The servers that are recognised, and what each accepts.

use serde_json::Value;
use wire::{Endpoint, Provider};

/// What is known of one kind of server software.
#[derive(Clone, Copy, Default)]
pub struct Software {
    pub name: Option<&'static str>,
    /// The routes at which it describes itself, and has its Prometheus text.
    pub about: Option<&'static str>,
    pub metrics: Option<&'static str>,
    /// Its metrics are on another port, which the user must name.
    pub has_metrics_port: bool,
    /// Whether it accepts `ignore_eos`. If that is unknown, the field is sent, and dropped if the server objects.
    pub takes_ignore_eos: Option<bool>,
    /// It refuses `max_tokens` in chat, at least for some models.
    pub wants_completion_limit: bool,
}

/// Hosted APIs, which accept only the fields of the API that they imitate.
const HOSTED: [&str; 9] = [
    "anthropic.com",
    "cerebras.ai",
    "deepseek.com",
    "groq.com",
    "mistral.ai",
    "integrate.api.nvidia.com",
    "openrouter.ai",
    "together.xyz",
    "x.ai",
];

impl Software {
    pub const JETSTREAM: Self = Self { has_metrics_port: true, ..Self::own("JetStream", None, None, false) };
    /// TGI lists each model as its own owner, which proves little until its `/info` agrees.
    pub const TGI: Self = Self::own("TGI", Some("/info"), Some("/metrics"), false);

    pub const TEI: Self = Self::own("TEI", Some("/info"), None, false);

    const fn own(
        name: &'static str,
        about: Option<&'static str>,
        metrics: Option<&'static str>,
        takes_ignore_eos: bool,
    ) -> Self {
        Self {
            name: Some(name),
            about,
            metrics,
            has_metrics_port: false,
            takes_ignore_eos: Some(takes_ignore_eos),
            wants_completion_limit: false,
        }
    }

    /// Recognises a server by its URL, and by an entry of its list of models.
    pub fn recognise(endpoint: &Endpoint, model: &Value) -> Self {
        let is_under = |domain: &str| endpoint.is_under(domain);
        let strict = Self { takes_ignore_eos: Some(false), ..Self::default() };
        let (like_openai, metrics) = (Self { wants_completion_limit: true, ..strict }, Some("/metrics"));
        match model["owned_by"].as_str().unwrap_or_default() {
            _ if is_under("openai.com") || is_under("openai.azure.com") => {
                Self { name: Some("OpenAI"), ..like_openai }
            }
            _ if endpoint.is_on_azure() => like_openai,
            _ if HOSTED.into_iter().any(is_under) || endpoint.provider == Some(Provider::Gemini) => strict,
            "llamacpp" => Self::own("llama.cpp", Some("/props"), metrics, true),
            "vllm" => Self::own("vLLM", Some("/version"), metrics, true),
            "sglang" => Self::own("SGLang", Some("/get_server_info"), metrics, true),
            "tensorrt_llm" => Self::own("TensorRT-LLM", Some("/version"), Some("/prometheus/metrics"), true),
            "lmdeploy" => Self::own("LMDeploy", None, metrics, true),
            "MindIE Server" => Self { name: Some("MindIE"), has_metrics_port: true, ..Self::default() },
            // Dynamo's owner is not Dynamo's alone, so it gets no name.
            "nvidia" => Self { metrics, ..Self::default() },
            "library" => Self::own("Ollama", Some("/api/version"), None, false),
            simserver::OWNER => Self::own("goodput serve", None, metrics, true),
            // NIM's owner is one of OpenAI's, but only NIM gives a context.
            "system" if model["max_model_len"].is_number() => {
                Self { metrics: Some("/v1/metrics"), ..Self::default() }
            }
            // A gateway may list its models so too, so this gets no name.
            "openai" | "openai-internal" | "system" => like_openai,
            owner if model["id"] == owner => Self::TGI,
            _ if endpoint.provider == Some(Provider::Azure) => strict,
            _ => Self::default(),
        }
    }
}
