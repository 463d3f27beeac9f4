//! The fields of a request's body, and dropping one of ours when the server rejects it.

use ledger::{Api, Ending, Target};
use serde_json::{Map, Value, json};
use wire::{Fields, Secrets};
use workload::Class;

use super::software::Software;
use crate::spec::{ForceLength, ServerSpec};

/// The fields that every request of a run has, besides its prompt and its length.
pub struct Body {
    extra: Map<String, Value>,
    limit_field: &'static str,
    ignore_eos: bool,
    must_ignore_eos: bool,
    /// `None` for JetStream, which has no such field.
    stream: Option<bool>,
    stream_options: bool,
    /// Graded answers are asked for at temperature 0, so that the grade is not luck.
    is_greedy: bool,
}

impl Body {
    pub fn new(
        server: &ServerSpec,
        force: ForceLength,
        classes: &[Class],
        software: Software,
        api: Api,
    ) -> Self {
        let extra = server.extra_body.clone();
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
            stream: (!api.is_jetstream()).then_some(server.streams),
            stream_options: server.streams && matches!(api, Api::Chat | Api::Completions),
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

    /// Writes the fields into the manifest, with their secrets masked.
    pub fn record(&self, target: &mut Target, secrets: &Secrets) {
        let fields = self.fields();
        target.body = secrets.redact_fields(fields.with([]));
        target.limit_field = fields.limit.map(str::to_owned);
    }

    /// Changes a field of ours that the server's error names, and says what it did.
    pub fn adapt_to(&mut self, ending: &Ending) -> Option<&'static str> {
        let (Some(400 | 422), Some(fault)) = (ending.http_status, &ending.error) else { return None };
        let message = &fault.message;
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
