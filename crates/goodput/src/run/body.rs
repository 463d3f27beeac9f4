//! The fields of a request, and giving way when a server rejects one that is ours.

use ledger::{Api, Ending, Target};
use serde_json::{Map, Value, json};
use wire::{Fields, Secrets};
use workload::Class;

use super::args::{Args, ForceLength};
use super::software::Software;

pub struct Body {
    extra: Map<String, Value>,
    limit_field: &'static str,
    ignore_eos: bool,
    must_ignore_eos: bool,
    /// JetStream has no such field.
    stream: Option<bool>,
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
            "messages" | "prompt" | "input" | "text_content" => "use --dataset for your own prompts",
            "max_tokens" | "max_completion_tokens" | "max_output_tokens" if !value.is_null() => {
                "use --output-tokens"
            }
            "stream" if *value != true => "use --no-stream",
            "n" | "best_of" if *value != 1 && !value.is_null() => "one task has one answer; leave it out",
            _ => continue,
        };
        return Err(format!("--extra-body sets `{field}`: {advice}"));
    }
    Ok(extra)
}

/// Flags that JetStream would ignore or refuse.
pub fn check_jetstream(args: &Args, api: Api) -> Result<(), String> {
    let flags = [
        ("--no-stream", args.server.no_stream),
        ("--force-length always", args.work.workload.force_length == ForceLength::Always),
        ("--extra-body", api == Api::Jetstream && !args.server.extra_body.is_empty()),
    ];
    let given = flags.into_iter().find(|&(_, is_given)| is_given && api.is_jetstream());
    given.map_or(Ok(()), |(flag, _)| {
        Err(format!("JetStream's requests have no place for {flag}. Leave it out"))
    })
}

impl Body {
    pub fn new(
        extra: Map<String, Value>,
        args: &Args,
        classes: &[Class],
        software: Software,
        api: Api,
    ) -> Self {
        let (force, streams) = (args.work.workload.force_length, !args.server.no_stream);
        let takes_ignore_eos = match api {
            Api::Chat | Api::Completions => software.takes_ignore_eos != Some(false),
            Api::Responses => software.takes_ignore_eos == Some(true),
            _ => false,
        };
        let wants_length = takes_ignore_eos && classes.iter().any(|class| !class.ends_naturally);
        Self {
            limit_field: match api {
                Api::Chat
                    if software.wants_completion_limit || extra.get("max_tokens") == Some(&Value::Null) =>
                {
                    "max_completion_tokens"
                }
                Api::Responses => "max_output_tokens",
                _ => "max_tokens",
            },
            ignore_eos: force == ForceLength::Always || force == ForceLength::Auto && wants_length,
            must_ignore_eos: force == ForceLength::Always,
            stream: (!api.is_jetstream()).then_some(streams),
            stream_options: streams && matches!(api, Api::Chat | Api::Completions),
            is_greedy: !api.is_jetstream() && classes.iter().any(|class| class.gate.is_some()),
            extra,
        }
    }

    pub fn fields(&self) -> Fields {
        let ours = [
            ("stream", json!(self.stream)),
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
