//! Other tools' values that need more than a unit to become ours.

use super::Given;

/// Our flags for another tool's flag, with its value. `all` is everything that the user gave.
pub fn convert(Given { name, value }: &Given, all: &[Given]) -> Option<String> {
    let other = |name: &str| all.iter().find(|it| it.name == name).map(|it| it.value.as_str());
    // guidellm writes a value as kind=constant,rate=10.
    let field =
        |key: &str| value.split(',').find_map(|pair| pair.trim().strip_prefix(key)?.strip_prefix('='));
    let kind = field("kind").unwrap_or(value);
    Some(match name.as_str() {
        "host" | "port" => {
            format!(
                "--url http://{}:{}",
                other("host").unwrap_or("localhost"),
                other("port").unwrap_or("8000")
            )
        }
        "backend" if value.contains("target=") => format!("--url {}", field("target")?),
        "backend" | "backend-type" | "endpoint-type" | "request-type" => format!("--api {}", api(kind)?),
        "max-concurrency" if !value.is_empty() && other("request-rate").or(other("rate")).is_some() => {
            format!("--max-in-flight {value}")
        }
        "ramp-up-start-rps" | "ramp-up-end-rps" | "ramp-up-strategy" => {
            format!("--ramp {}..{}", other("ramp-up-start-rps")?, other("ramp-up-end-rps")?)
        }
        "top-p" | "top-k" | "min-p" | "frequency-penalty" | "presence-penalty" | "repetition-penalty"
        | "logprobs" => {
            format!(r#"--extra-body {{"{}":{}}}"#, name.replace('-', "_"), number(value)?)
        }
        "goodput" => format!(
            "--slo {}",
            value.split_whitespace().map(threshold).collect::<Option<Vec<_>>>()?.join(",")
        ),
        "constraint" if kind == "max_duration" => format!("--duration {}s", field("seconds")?),
        "constraint" if kind == "max_requests" => format!("--requests {}", field("count")?),
        "profile" | "rate-type" => match kind {
            "synchronous" => "--concurrency 1".into(),
            "concurrent" => format!("--concurrency {}", field("streams").or(other("rate"))?),
            "constant" | "poisson" => format!("--rate {} --arrival {kind}", field("rate").or(other("rate"))?),
            "throughput" => {
                format!("--rate inf --max-in-flight {}", field("max_concurrency").or(other("rate"))?)
            }
            _ => return None,
        },
        "data" if value.contains("prompt_tokens=") => {
            let output = field("output_tokens").map(|tokens| format!(" --output-tokens {tokens}"));
            format!("--input-tokens {}{}", field("prompt_tokens")?, output.unwrap_or_default())
        }
        "data" => format!("--dataset {}", field("path")?),
        _ => return None,
    })
}

fn api(theirs: &str) -> Option<&'static str> {
    match theirs {
        "openai" | "vllm" | "sglang" | "sglang-oai" | "lmdeploy" | "completions" | "text_completions" => {
            Some("completions")
        }
        "responses" => Some("responses"),
        "openai_http" => Some("chat"),
        _ => (theirs.starts_with("chat") || theirs.ends_with("-chat")).then_some("chat"),
    }
}

/// One `KEY:VALUE` of vLLM's or aiperf's `--goodput`.
fn threshold(pair: &str) -> Option<String> {
    let (key, value) = pair.split_once(':')?;
    let (ours, unit) = match key {
        "ttft" | "time_to_first_token" => ("ttft", "ms"),
        "tpot" | "inter_token_latency" => ("tpot", "ms"),
        "e2el" | "request_latency" => ("e2e", "ms"),
        "time_to_first_output_token" => ("answer", "ms"),
        "output_token_throughput_per_user" => ("speed", "tok/s"),
        _ => return None,
    };
    Some(format!("{ours}={}{unit}", number(value)?))
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}
