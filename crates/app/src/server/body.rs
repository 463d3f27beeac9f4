//! The fields of a request's body, and dropping one of ours when the server rejects it.

use ledger::{Api, Ending, FaultKind};
use serde_json::{Map, Value, json};
use wire::Fields;
use workload::Class;

use super::inputs::InputsBody;
use super::software::Software;
use crate::spec::{ForceLength, ServerSpec};

/// The two fields that limit a chat's output. A server may know only one.
pub(super) const CHAT_LIMITS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

/// The fields that every request of a run has, besides its prompt and its length.
#[derive(Clone)]
pub struct Body {
    extra: Map<String, Value>,
    /// Present if the requests generate no text. The rest then does not apply.
    inputs: Option<InputsBody>,
    limit_field: &'static str,
    /// The other of [`CHAT_LIMITS`], until it has been tried.
    other_limit: Option<&'static str>,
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
        classes: &[&Class],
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
        let mut limits = match api {
            Api::Chat => CHAT_LIMITS.to_vec(),
            Api::Responses => vec!["max_output_tokens"],
            _ => vec!["max_tokens"],
        };
        if software.wants_completion_limit {
            limits.reverse();
        }
        // A field that the user has removed comes last.
        limits.sort_by_key(|field| extra.contains_key(*field));
        Self {
            inputs: (!api.is_generation()).then(|| InputsBody::new(server, software, api)),
            limit_field: limits[0],
            other_limit: limits.get(1).copied().filter(|field| !extra.contains_key(*field)),
            ignore_eos: force == ForceLength::Always || force == ForceLength::Auto && wants_length,
            must_ignore_eos: force == ForceLength::Always,
            stream: (!api.is_jetstream()).then_some(server.streams),
            stream_options: server.streams && matches!(api, Api::Chat | Api::Completions),
            is_greedy: !api.is_jetstream() && classes.iter().any(|class| class.gate.is_some()),
            extra,
        }
    }

    /// `path` is the route that the requests go to.
    pub fn fields(&self, path: &str) -> Fields {
        if let Some(inputs) = &self.inputs {
            return Fields { users: self.extra.clone(), ..inputs.fields(path) };
        }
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
            ..Fields::default()
        }
    }

    /// The field that limits the output, if another has yet to be tried in its place.
    pub(super) fn replaceable_limit(&self) -> Option<&'static str> {
        self.other_limit.map(|_| self.limit_field)
    }

    /// Changes a field of ours that the server's error names, and says what it did.
    pub fn adapt_to(&mut self, ending: &Ending) -> Option<&'static str> {
        if let (Some(inputs), Some(FaultKind::Malformed)) =
            (&mut self.inputs, ending.error.as_ref().map(|it| it.kind))
        {
            return inputs.stop_streaming();
        }
        let (Some(400 | 422), Some(fault)) = (ending.http_status, &ending.error) else { return None };
        let message = &fault.message;
        let names = |field: &str| message.contains(field) && !self.extra.contains_key(field);
        if let Some(inputs) = &mut self.inputs {
            inputs.adapt_to(ending.http_status == Some(422), names)
        } else if names("ignore_eos") && self.ignore_eos && !self.must_ignore_eos {
            self.ignore_eos = false;
            Some("The server rejects ignore_eos, so answers may end early.")
        } else if refuses_limit_field(message)
            && let Some(other) = self.other_limit.take()
        {
            self.limit_field = other;
            Some(if other == "max_tokens" {
                "The server wants max_tokens in place of max_completion_tokens."
            } else {
                "The server wants max_completion_tokens in place of max_tokens."
            })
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

/// Whether an error is about which field limits the output, and not about its value. A server that ignores the other
/// field would answer with no limit, so a wrong value must not change the field.
pub(super) fn refuses_limit_field(message: &str) -> bool {
    const OF_A_VALUE: &str = "too large|too big|too long|too small|too low|too high|at most|at least|less than|\
        greater than|larger than|more than|higher|exceed|range|between|maximum|minimum|positive|context|<=|>=|\
        above|below|范围|超过|大于|小于";
    const OF_A_FIELD: &str =
        "unsupported parameter|unrecognized|unknown field|unknown param|extra_forbidden|deprecated";
    let message = message.to_lowercase();
    let has = |phrases: &str| phrases.split('|').any(|words| message.contains(words));
    CHAT_LIMITS.iter().any(|field| message.contains(field)) && (has(OF_A_FIELD) || !has(OF_A_VALUE))
}
