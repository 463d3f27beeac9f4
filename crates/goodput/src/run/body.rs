//! The fields of a request, and giving way when a server rejects one that is ours.

use ledger::{Ending, Target};
use serde_json::{Map, Value, json};
use wire::{Fields, Secrets};
use workload::Class;

use super::args::ForceLength;

pub struct Body {
    extra: Map<String, Value>,
    limit_field: &'static str,
    ignore_eos: bool,
    must_ignore_eos: bool,
    stream_options: bool,
    /// A gate should judge the model, and not its luck.
    is_greedy: bool,
}

/// The objects of `--extra-body`, merged. No error repeats them, as they may hold a key.
pub fn parse_extra(objects: &[String]) -> Result<Map<String, Value>, String> {
    let mut extra = Map::new();
    for text in objects {
        let object: Value = serde_json::from_str(text).unwrap_or_default();
        let Value::Object(fields) = object else {
            return Err(r#"--extra-body is not a JSON object; write one like '{"temperature": 0}'"#.into());
        };
        extra.extend(fields);
    }
    for (field, value) in &extra {
        let advice = match field.as_str() {
            "model" => "use --model",
            "messages" | "prompt" => "use --dataset for your own prompts",
            "max_tokens" | "max_completion_tokens" if !value.is_null() => "use --output-tokens",
            "stream" if *value != true => "tokens can be timed only in a stream; leave it out",
            "n" | "best_of" if *value != 1 && !value.is_null() => "one task has one answer; leave it out",
            _ => continue,
        };
        return Err(format!("--extra-body sets `{field}`: {advice}"));
    }
    Ok(extra)
}

impl Body {
    pub fn new(
        extra: Map<String, Value>,
        force: ForceLength,
        classes: &[Class],
        software: Option<&str>,
        is_chat: bool,
    ) -> Self {
        let wants_length = classes.iter().any(|class| !class.ends_naturally)
            && !matches!(software, Some("OpenAI" | "Ollama"));
        let uses_new_limit =
            is_chat && (software == Some("OpenAI") || extra.get("max_tokens") == Some(&Value::Null));
        Self {
            limit_field: if uses_new_limit { "max_completion_tokens" } else { "max_tokens" },
            ignore_eos: force == ForceLength::Always || force == ForceLength::Auto && wants_length,
            must_ignore_eos: force == ForceLength::Always,
            stream_options: true,
            is_greedy: classes.iter().any(|class| class.gate.is_some()),
            extra,
        }
    }

    pub fn fields(&self) -> Fields {
        let ours = [
            ("stream", json!(true)),
            ("stream_options", json!(self.stream_options.then(|| json!({"include_usage": true})))),
            ("ignore_eos", json!(self.ignore_eos.then_some(true))),
            ("temperature", json!(self.is_greedy.then_some(0))),
        ];
        Fields {
            ours: ours.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            users: self.extra.clone(),
            limit: Some(self.limit_field).filter(|field| !self.extra.contains_key(*field)),
        }
    }

    pub fn record(&self, target: &mut Target, secrets: &Secrets) {
        let fields = self.fields();
        (target.body, target.limit_field) =
            (secrets.redact_fields(fields.with([])), fields.limit.map(str::to_owned));
    }

    /// Changes a field of ours that the server's error names, and says what it did.
    pub fn give_way(&mut self, ending: &Ending) -> Option<&'static str> {
        let message =
            &ending.error.as_ref().filter(|_| matches!(ending.http_status, Some(400 | 422)))?.message;
        let names = |field: &str| message.contains(field) && !self.extra.contains_key(field);
        if names("ignore_eos") && self.ignore_eos && !self.must_ignore_eos {
            self.ignore_eos = false;
            Some("The server rejects ignore_eos, so answers may end early.")
        } else if names("max_completion_tokens")
            && self.limit_field == "max_tokens"
            && message.contains("support")
        {
            self.limit_field = "max_completion_tokens";
            Some("The server wants max_completion_tokens in place of max_tokens.")
        } else if names("stream_options") && self.stream_options {
            self.stream_options = false;
            Some("The server rejects stream_options, so it may not count tokens.")
        } else if names("temperature") && self.is_greedy {
            self.is_greedy = false;
            Some("The server rejects a temperature of 0, so answers may vary between runs.")
        } else {
            None
        }
    }
}
