//! Builds a request in each API's format.

use bytes::Bytes;
use ledger::{Api, OutputTokens, Target};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::dialect::jetstream;
use crate::request::GRPC;
use crate::translate::{self, anthropic, responses};
use crate::{Asked, Endpoint, File, Headers, Request, multipart};

const JSON: &str = "application/json";

/// The parts that all requests to one server share: headers, model and body fields.
#[derive(Clone)]
pub struct RequestTemplate {
    head: String,
    api: Api,
    model: String,
    fields: Fields,
}

/// The body fields that every request of a run has.
#[derive(Clone, Default)]
pub struct Fields {
    /// The fields that we add, such as `stream`.
    pub ours: Map<String, Value>,
    /// The user's fields. They override ours and a dataset row's, and a null removes a field.
    pub users: Map<String, Value>,
    /// The name of the field that holds the output limit.
    pub limit: Option<&'static str>,
    /// The name of the field that lists the texts to embed, or the documents to score.
    pub inputs: &'static str,
}

/// The parts of one request that differ from the others.
pub struct RequestParts<'a> {
    /// Set if it is not the run's model.
    pub model: Option<&'a str>,
    pub prompt: Prompt<'a>,
    pub limit: OutputTokens,
    /// Leave out `ignore_eos`, so that the answer may stop before its limit.
    pub ends_naturally: bool,
    /// The extra fields of a dataset's row.
    pub fields: Option<&'a Map<String, Value>>,
    /// The name and value of a header of its own.
    pub header: Option<(&'a str, &'a str)>,
    pub inserts: Inserts<'a>,
}

/// Long texts that are written from where they lie, and are never copied into a request.
#[derive(Clone, Copy, Default)]
pub struct Inserts<'a> {
    /// In the prompt, a number between two of these stands for that one of `texts`.
    pub mark: &'a str,
    /// Each in pieces, which are escaped for JSON already.
    pub texts: &'a [Vec<Bytes>],
}

impl Inserts<'_> {
    /// A JSON body as the pieces to write, with each text in its place.
    fn into_body(self, json: Bytes) -> Vec<Bytes> {
        let mut pieces = Vec::with_capacity(self.texts.iter().map(|text| text.len() + 1).sum::<usize>() + 1);
        let (mut marks, mut done) = (memchr::memmem::find_iter(&json, self.mark), 0);
        while let Some((open, close)) = marks.next().zip(marks.next()) {
            let number = str::from_utf8(&json[open + self.mark.len()..close]).ok();
            let Some(text) = number.and_then(|number| self.texts.get(number.parse::<usize>().ok()?)) else {
                continue;
            };
            pieces.push(json.slice(done..open));
            pieces.extend_from_slice(text);
            done = close + self.mark.len();
        }
        pieces.push(json.slice(done..));
        pieces
    }
}

/// What a request gives the model.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Prompt<'a> {
    Messages(&'a [Value]),
    #[serde(rename = "prompt")]
    Text(&'a str),
    /// Texts to embed, or documents to score against a query.
    #[serde(skip)]
    Inputs {
        query: Option<&'a str>,
        texts: &'a [&'a str],
    },
    #[serde(skip)]
    Audio(File<'a>),
}

impl Fields {
    /// All the fields of a request that has `own` besides.
    pub fn with(&self, own: impl IntoIterator<Item = (String, Value)>) -> Map<String, Value> {
        let mut all: Map<_, _> = self.ours.clone().into_iter().chain(own).chain(self.users.clone()).collect();
        all.retain(|_, value| !value.is_null());
        all
    }
}

impl RequestTemplate {
    pub fn new(endpoint: &Endpoint, headers: &Headers, api: Api, model: &str, fields: Fields) -> Self {
        let head = headers.post_head(endpoint, &endpoint.generation_path(api));
        Self { head, api, model: model.into(), fields }
    }

    pub fn api(&self) -> Api {
        self.api
    }

    /// What the reply to a request with so many inputs must hold.
    pub fn asked(&self, inputs: u32) -> Asked {
        let Fields { ours, users, .. } = &self.fields;
        let number = |names: [&str; 2]| {
            let value = names.into_iter().find_map(|name| users.get(name).or(ours.get(name))?.as_u64());
            value.and_then(|value| u32::try_from(value).ok()).filter(|&value| value > 0)
        };
        let top = number(["top_n", "top_k"]).filter(|_| self.api == Api::Rerank);
        let dimensions = number(["dimensions", "output_dimension"]);
        Asked { api: self.api, inputs, results: top.unwrap_or(inputs).min(inputs), dimensions }
    }

    pub fn takes_messages(&self) -> bool {
        matches!(self.api, Api::Chat | Api::Responses | Api::Anthropic)
    }

    /// Whether a request may have [`Inserts`], which only JSON takes.
    pub fn takes_inserts(&self) -> bool {
        self.api != Api::Jetstream
    }

    /// Builds the first attempt of a request.
    pub fn request(&self, id: &str, parts: &RequestParts) -> Request {
        let own_head = parts.header.map(|(name, value)| format!("{}{name}: {value}\r\n", self.head));
        let head = own_head.as_ref().unwrap_or(&self.head);
        let (content_type, body) = match (self.api, parts.prompt) {
            (_, Prompt::Audio(file)) => {
                let body = multipart::body(&self.fields.with(self.named_model(parts)), file);
                return Headers::post(head, multipart::CONTENT_TYPE, id, &[], body);
            }
            (_, Prompt::Inputs { query, texts }) => (JSON, self.inputs(parts, query, texts)),
            (Api::Jetstream, Prompt::Text(text)) => (GRPC, jetstream::request(text, parts.limit)),
            _ => (JSON, self.json(parts).expect("a request has only string keys")),
        };
        if parts.inserts.texts.is_empty() {
            return Headers::post(head, content_type, id, &body, Vec::new());
        }
        Headers::post(head, content_type, id, &[], parts.inserts.into_body(body.into()))
    }

    /// The field `model`, unless the server has just one and does not name it.
    fn named_model(&self, parts: &RequestParts) -> Option<(String, Value)> {
        let model = parts.model.unwrap_or(&self.model);
        (model != Target::UNNAMED).then(|| ("model".into(), model.into()))
    }

    fn inputs(&self, parts: &RequestParts, query: Option<&str>, texts: &[&str]) -> Vec<u8> {
        let mut fields = self.fields.with(self.named_model(parts));
        fields.extend(query.map(|query| ("query".into(), query.into())));
        fields.insert(self.fields.inputs.into(), texts.into());
        serde_json::to_vec(&fields).expect("a request has only string keys")
    }

    fn json(&self, parts: &RequestParts) -> serde_json::Result<Vec<u8>> {
        #[derive(Serialize)]
        struct Body<'a> {
            #[serde(flatten)]
            fields: Map<String, Value>,
            #[serde(flatten)]
            prompt: Option<Prompt<'a>>,
        }
        let mut own = Map::new();
        if parts.ends_naturally {
            own.insert("ignore_eos".into(), Value::Null);
        }
        if !self.api.is_jetstream() {
            own.extend(parts.fields.cloned().unwrap_or_default());
            own.insert("model".into(), parts.model.unwrap_or(&self.model).into());
        }
        own.extend(self.fields.limit.map(|field| (field.to_owned(), parts.limit.0.into())));
        if self.api != Api::Anthropic {
            translate::remove_anthropics(translate::tools_in(&mut own));
        }
        let chat;
        let prompt = match (self.api, parts.prompt) {
            (Api::Anthropic, Prompt::Messages(messages)) => {
                anthropic::translate(messages, &mut own);
                None
            }
            (Api::Responses, Prompt::Messages(messages)) => {
                responses::translate(messages, &mut own);
                None
            }
            (Api::JetstreamHttp, Prompt::Text(text)) => {
                own.insert("text_content".into(), json!({"text": text}));
                None
            }
            (_, Prompt::Messages(messages)) => {
                chat = translate::for_chat(messages);
                Some(Prompt::Messages(&chat))
            }
            (_, text) => Some(text),
        };
        serde_json::to_vec(&Body { fields: self.fields.with(own), prompt })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint() -> Endpoint {
        Endpoint::parse("--url", "http://host:81/v1?api-version=2").unwrap()
    }

    #[test]
    fn a_request_is_valid_http_and_json_whatever_the_attempt() {
        let headers = Headers::new(&endpoint(), Api::Chat, Some("sk-abcd"), &["X-Team: a:b".into()]).unwrap();
        let fields = Fields { limit: Some("max_tokens"), ..Fields::default() };
        let template = RequestTemplate::new(&endpoint(), &headers, Api::Chat, "m\"1", fields);
        let prompt = Prompt::Messages(&[json!({"role": "user", "content": "say \"吞吐\"\n"})]);
        let mut request = template.request(
            "run-t5",
            &RequestParts {
                model: None,
                prompt,
                limit: OutputTokens(7),
                ends_naturally: false,
                fields: None,
                header: None,
                inserts: Inserts::default(),
            },
        );
        request.set_attempt(12);

        let mut slots = [httparse::EMPTY_HEADER; 16];
        let mut parsed = httparse::Request::new(&mut slots);
        let body = &request.bytes()[parsed.parse(request.bytes()).unwrap().unwrap()..];
        let header = |name| parsed.headers.iter().find(|header| header.name == name).unwrap().value;
        assert_eq!(parsed.path, Some("/v1/chat/completions?api-version=2"));
        assert_eq!(header("host"), b"host:81");
        assert_eq!(header("authorization"), b"Bearer sk-abcd");
        assert_eq!(header("x-team"), b"a:b");
        assert_eq!(header("x-request-id"), b"run-t5-12");
        assert_eq!(request.id(), "run-t5-12");
        assert_eq!(header("content-length"), body.len().to_string().as_bytes());
        assert_eq!(
            serde_json::from_slice::<Value>(body).unwrap(),
            json!({"model": "m\"1", "max_tokens": 7, "messages": [{"role": "user", "content": "say \"吞吐\"\n"}]})
        );
    }

    #[test]
    fn a_bad_header_is_refused_without_being_repeated() {
        for line in ["Bearer sk-secret", "X: sk-secret\r\nY: 1", "Content-Length: sk-secret"] {
            let error = Headers::new(&endpoint(), Api::Chat, None, &[line.into()]).err().unwrap();
            assert!(error.contains("--header number 1") && !error.contains("sk-secret"), "{error}");
        }
    }
}
