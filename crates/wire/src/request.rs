//! Requests as the bytes that go on the wire, made before they are needed.

use base64::Engine;
use ledger::{Api, OutputTokens};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Endpoint, Secrets};

/// The headers of every request to one server, and the secrets among them.
#[derive(Clone)]
pub struct Headers {
    fields: Vec<(String, String)>,
    /// The names of those that the user gave.
    pub given: Vec<String>,
    pub secrets: Secrets,
}

impl Headers {
    /// `extra` holds `Name: value` lines. No error repeats a value.
    pub fn new(endpoint: &Endpoint, api_key: Option<&str>, extra: &[String]) -> Result<Self, String> {
        let mut headers = Self { fields: Vec::new(), given: Vec::new(), secrets: Secrets::default() };
        headers.set("host", endpoint.authority());
        headers.set("user-agent", concat!("goodput/", env!("CARGO_PKG_VERSION")));
        headers.set("accept", "text/event-stream, application/json");
        headers.set("accept-encoding", "identity");
        if let Some(key) = api_key {
            if !is_header_value(key) {
                return Err(
                    "the API key holds a line break or another control character; set it again".into()
                );
            }
            headers.set("authorization", &format!("Bearer {key}"));
            headers.secrets.add(key);
        }
        if let Some((user, password)) = endpoint.credentials() {
            let encoded = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
            headers.set("authorization", &format!("Basic {encoded}"));
            headers.secrets.add(&encoded);
            headers.secrets.add(if password.is_empty() { &user } else { &password });
        }
        for (name, value) in endpoint.query_pairs() {
            headers.secrets.add_named(&name, &value);
        }
        for (position, line) in (1..).zip(extra) {
            let (name, value) =
                split_header(line).map_err(|problem| format!("--header number {position} {problem}"))?;
            headers.secrets.add_named(&name, value);
            headers.set(&name, value);
            headers.given.push(name);
        }
        Ok(headers)
    }

    pub fn has_authorization(&self) -> bool {
        self.fields.iter().any(|(name, _)| name == "authorization" || name.ends_with("api-key"))
    }

    /// A request that closes its connection.
    pub fn get(&self, endpoint: &Endpoint, path: &str) -> Vec<u8> {
        format!("{}connection: close\r\n\r\n", self.head("GET", endpoint, path)).into_bytes()
    }

    fn set(&mut self, name: &str, value: &str) {
        self.fields.retain(|(other, _)| other != name);
        self.fields.push((name.into(), value.into()));
    }

    fn head(&self, method: &str, endpoint: &Endpoint, path: &str) -> String {
        let fields: String = self.fields.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        format!("{method} {} HTTP/1.1\r\n{fields}", endpoint.with_query(path))
    }
}

fn split_header(line: &str) -> Result<(String, &str), String> {
    let is_name = |name: &str| {
        !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
    };
    let (name, value) = line
        .split_once([':', '='])
        .map(|(name, value)| (name.trim().to_ascii_lowercase(), value.trim()))
        .filter(|(name, value)| is_name(name) && is_header_value(value))
        .ok_or("is not a header; write one like \"X-Team: search\", on one line")?;
    if ["content-length", "content-type", "transfer-encoding", "x-request-id"].contains(&name.as_str()) {
        return Err(format!("sets {name}, which goodput sets for each request; leave it out"));
    }
    Ok((name, value))
}

fn is_header_value(value: &str) -> bool {
    !value.chars().any(|c| c.is_control() && c != '\t')
}

/// What every request of a run has.
#[derive(Clone)]
pub struct RequestTemplate {
    head: String,
    api: Api,
    model: String,
    fields: Fields,
}

#[derive(Clone, Default)]
pub struct Fields {
    pub ours: Map<String, Value>,
    /// They win over ours and a row's, and a null removes one.
    pub users: Map<String, Value>,
    /// The field that holds the limit on output.
    pub limit: Option<&'static str>,
}

/// What one task asks.
pub struct Ask<'a> {
    /// Where it is not the run's.
    pub model: Option<&'a str>,
    pub prompt: Prompt<'a>,
    pub limit: OutputTokens,
    /// The server is not asked to go on to the limit.
    pub ends_naturally: bool,
    /// Those of a dataset's row.
    pub fields: Option<&'a Map<String, Value>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Prompt<'a> {
    Messages(&'a [Value]),
    #[serde(rename = "prompt")]
    Text(&'a str),
}

impl Fields {
    pub fn with(&self, own: impl IntoIterator<Item = (String, Value)>) -> Map<String, Value> {
        let mut all: Map<_, _> = self.ours.clone().into_iter().chain(own).chain(self.users.clone()).collect();
        all.retain(|_, value| !value.is_null());
        all
    }
}

impl RequestTemplate {
    pub fn new(endpoint: &Endpoint, headers: &Headers, api: Api, model: &str, fields: Fields) -> Self {
        let head = headers.head("POST", endpoint, &endpoint.generation_path(api));
        Self { head, api, model: model.into(), fields }
    }

    pub fn takes_messages(&self) -> bool {
        self.api == Api::Chat
    }

    /// The first attempt of a task. Its request id is `id` followed by `-1`.
    pub fn request(&self, id: &str, ask: &Ask) -> Request {
        #[derive(Serialize)]
        struct Body<'a> {
            model: &'a str,
            #[serde(flatten)]
            fields: Map<String, Value>,
            #[serde(flatten)]
            prompt: Prompt<'a>,
        }
        let limit = self.fields.limit.map(|field| (field.to_owned(), ask.limit.0.into()));
        let unforced = ask.ends_naturally.then(|| ("ignore_eos".to_owned(), Value::Null));
        let fields = self
            .fields
            .with(unforced.into_iter().chain(ask.fields.cloned().into_iter().flatten()).chain(limit));
        let body = Body { model: ask.model.unwrap_or(&self.model), fields, prompt: ask.prompt };
        let body = serde_json::to_string(&body).expect("a request has only string keys");
        let (head, length) = (&self.head, body.len());
        let mut text =
            format!("{head}content-type: application/json\r\ncontent-length: {length}\r\nx-request-id: ");
        let id_start = text.len();
        text.reserve(id.len() + length + 8);
        text.extend([id, "-1\r\n\r\n", &body]);
        let number_start = id_start + id.len() + 1;
        Request { text, id_start, number: number_start..number_start + 1 }
    }
}

pub struct Request {
    text: String,
    id_start: usize,
    number: std::ops::Range<usize>,
}

impl Request {
    pub fn bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// The value of `x-request-id`.
    pub fn id(&self) -> &str {
        &self.text[self.id_start..self.number.end]
    }

    pub fn set_attempt(&mut self, number: u32) {
        let digits = number.to_string();
        self.text.replace_range(self.number.clone(), &digits);
        self.number.end = self.number.start + digits.len();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn endpoint() -> Endpoint {
        Endpoint::parse("http://host:81/v1?api-version=2").unwrap()
    }

    #[test]
    fn a_request_is_valid_http_and_json_whatever_the_attempt() {
        let headers = Headers::new(&endpoint(), Some("sk-abcd"), &["X-Team: a:b".into()]).unwrap();
        let fields = Fields { limit: Some("max_tokens"), ..Fields::default() };
        let template = RequestTemplate::new(&endpoint(), &headers, Api::Chat, "m\"1", fields);
        let prompt = Prompt::Messages(&[json!({"role": "user", "content": "say \"吞吐\"\n"})]);
        let mut request = template.request(
            "run-t5",
            &Ask { model: None, prompt, limit: OutputTokens(7), ends_naturally: false, fields: None },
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
            let error = Headers::new(&endpoint(), None, &[line.into()]).err().unwrap();
            assert!(error.contains("--header number 1") && !error.contains("sk-secret"), "{error}");
        }
    }
}
