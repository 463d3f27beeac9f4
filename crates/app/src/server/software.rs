//! The servers that are recognised, and what each accepts.

use serde_json::Value;

/// What is known of one kind of server software.
#[derive(Clone, Copy, Default)]
pub struct Software {
    pub name: Option<&'static str>,
    /// The routes at which it describes itself, and has its Prometheus text.
    pub about: Option<&'static str>,
    pub metrics: Option<&'static str>,
    /// Whether it accepts `ignore_eos`. If that is unknown, the field is sent, and dropped if the server objects.
    pub takes_ignore_eos: Option<bool>,
    /// It refuses `max_tokens` in chat, at least for some models.
    pub wants_completion_limit: bool,
}

/// Hosted APIs, which accept only the fields of the API that they imitate.
const HOSTED: [&str; 10] = [
    "anthropic.com",
    "cerebras.ai",
    "deepseek.com",
    "generativelanguage.googleapis.com",
    "groq.com",
    "mistral.ai",
    "integrate.api.nvidia.com",
    "openrouter.ai",
    "together.xyz",
    "x.ai",
];

impl Software {
    pub const JETSTREAM: Self = Self::own("JetStream", None, None, false);
    /// TGI lists each model as its own owner, which proves little until its `/info` agrees.
    pub const TGI: Self = Self::own("TGI", Some("/info"), Some("/metrics"), false);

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
            takes_ignore_eos: Some(takes_ignore_eos),
            wants_completion_limit: false,
        }
    }

    /// Recognises a server by its host, and by an entry of its list of models.
    pub fn recognise(host: &str, model: &Value) -> Self {
        let is_under = |domain: &str| {
            host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let strict = Self { takes_ignore_eos: Some(false), ..Self::default() };
        let (like_openai, metrics) = (Self { wants_completion_limit: true, ..strict }, Some("/metrics"));
        match model["owned_by"].as_str().unwrap_or_default() {
            _ if is_under("openai.com") || is_under("openai.azure.com") => {
                Self { name: Some("OpenAI"), ..like_openai }
            }
            _ if HOSTED.into_iter().any(is_under) => strict,
            "llamacpp" => Self::own("llama.cpp", Some("/props"), metrics, true),
            "vllm" => Self::own("vLLM", Some("/version"), metrics, true),
            "sglang" => Self::own("SGLang", Some("/get_server_info"), metrics, true),
            "tensorrt_llm" => Self::own("TensorRT-LLM", Some("/version"), Some("/prometheus/metrics"), true),
            "library" => Self::own("Ollama", Some("/api/version"), None, false),
            simserver::OWNER => Self::own("goodput serve", None, metrics, true),
            // NIM's owner is one of OpenAI's, but only NIM gives a context.
            "system" if model["max_model_len"].is_number() => {
                Self { metrics: Some("/v1/metrics"), ..Self::default() }
            }
            // A gateway may list its models so too, so this gets no name.
            "openai" | "openai-internal" | "system" => like_openai,
            owner if model["id"] == owner => Self::TGI,
            _ => Self::default(),
        }
    }
}
