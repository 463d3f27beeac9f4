//! Requests as HTTP/1.1 bytes, made before they are needed. An HTTP/2 connection reframes them.

use std::io::Write;

use bytes::Bytes;
use ledger::Api;

use crate::{Endpoint, Secrets};

pub(crate) const GRPC: &str = "application/grpc";

/// The headers of every request to one server, and the secrets among them.
#[derive(Clone)]
pub struct Headers {
    fields: Vec<(String, String)>,
    /// The names of the headers that the user gave.
    pub given: Vec<String>,
    pub secrets: Secrets,
}

impl Headers {
    /// `key` is the API key, and `extra` holds `Name: value` lines. No error repeats a value.
    pub fn new(endpoint: &Endpoint, api: Api, key: Option<&str>, extra: &[String]) -> Result<Self, String> {
        let mut headers = Self { fields: Vec::new(), given: Vec::new(), secrets: Secrets::default() };
        headers.set("host", endpoint.authority());
        headers.set("user-agent", concat!("goodput/", env!("CARGO_PKG_VERSION")));
        headers.set("accept", "text/event-stream, application/json");
        headers.set("accept-encoding", "identity");
        if let Some(key) = key {
            if !is_header_value(key) {
                return Err(
                    "the API key holds a line break or another control character; set it again".into()
                );
            }
            // Azure takes a key in `api-key`, and only an Entra ID token as a bearer's.
            let is_azure_key = endpoint.may_be_azure() && !key.starts_with("eyJ");
            if is_azure_key {
                headers.set("api-key", key);
            }
            // Other servers have Anthropic's or Azure's routes, with their own kind of key.
            let has_own_header = is_azure_key && endpoint.is_on_azure()
                || api == Api::Anthropic && endpoint.host() == "api.anthropic.com";
            if !has_own_header {
                headers.set("authorization", &format!("Bearer {key}"));
            }
            if api == Api::Anthropic {
                headers.set("x-api-key", key);
            }
            headers.secrets.add(key);
        }
        if api == Api::Anthropic {
            headers.set("anthropic-version", "2023-06-01");
        }
        for basic in endpoint.proxy().into_iter().chain([endpoint]).filter_map(Endpoint::authorization) {
            headers.secrets.add_named("authorization", &basic);
        }
        if let Some(basic) = endpoint.authorization() {
            headers.set("authorization", &basic);
        }
        for (name, value) in endpoint.parameters() {
            // A key may stand alone, and its `+` has been read as a space.
            let (name, value) =
                if value.trim_matches('=').is_empty() { (String::new(), name) } else { (name, value) };
            headers.secrets.add_named(&name, &value.replace(' ', "+"));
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

    /// Whether a header of this name, in lower case, may be given a value of its own in each request.
    pub fn is_free(name: &str) -> bool {
        let is_needed = ["host", "connection", "accept", "accept-encoding", "authorization", "user-agent"]
            .contains(&name);
        !is_needed && split_header(&format!("{name}:")).is_ok_and(|(parsed, _)| parsed == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|(own, _)| own == name)
    }

    pub fn has_authorization(&self) -> bool {
        self.fields.iter().any(|(name, _)| name == "authorization" || name.ends_with("api-key"))
    }

    /// The same headers with another `accept`.
    pub fn accepting(&self, types: &str) -> Self {
        let mut headers = self.clone();
        headers.set("accept", types);
        headers
    }

    /// The names and values to send, with the proxy's credentials if it forwards the request.
    pub fn fields(&self, endpoint: &Endpoint) -> Vec<(String, String)> {
        let mut fields = self.fields.clone();
        if endpoint.is_forwarded()
            && let Some(value) = endpoint.proxy_authorization()
        {
            fields.push(("proxy-authorization".into(), value));
        }
        fields
    }

    /// Builds a request's first attempt, whose request id is `id` followed by `-1`. Its body is `body` and then `rest`.
    pub(crate) fn post(head: &str, content_type: &str, id: &str, body: &[u8], rest: Vec<Bytes>) -> Request {
        let length = body.len() + rest.iter().map(Bytes::len).sum::<usize>();
        let mut bytes =
            format!("{head}content-type: {content_type}\r\ncontent-length: {length}\r\nx-request-id: ")
                .into_bytes();
        let id_start = bytes.len();
        bytes.reserve(id.len() + body.len() + 8);
        for part in [id.as_bytes(), b"-1\r\n\r\n", body] {
            bytes.extend_from_slice(part);
        }
        let number_start = id_start + id.len() + 1;
        Request { bytes, rest, id_start, number: number_start..number_start + 1, span_end: None }
    }

    /// The gRPC request that asks JetStream whether it is live.
    pub fn health_check(&self, endpoint: &Endpoint) -> Vec<u8> {
        let head = self.post_head(endpoint, "/jetstream_proto.Orchestrator/HealthCheck");
        Self::post(&head, GRPC, "health", &[0; 5], Vec::new()).bytes
    }

    fn set(&mut self, name: &str, value: &str) {
        self.fields.retain(|(other, _)| other != name);
        self.fields.push((name.into(), value.into()));
    }

    /// The first line of a POST, and the headers that every such request has.
    pub(crate) fn post_head(&self, endpoint: &Endpoint, path: &str) -> String {
        let fields: String =
            self.fields(endpoint).iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        format!("POST {} HTTP/1.1\r\n{fields}", endpoint.request_target(path))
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
    if value == "***" {
        return Err("has *** where a report masked its value; put the real value back".into());
    }
    if ["content-length", "content-type", "transfer-encoding", "x-request-id"].contains(&name.as_str()) {
        return Err(format!("sets {name}, which goodput sets for each request; leave it out"));
    }
    Ok((name, value))
}

fn is_header_value(value: &str) -> bool {
    !value.chars().any(|c| c.is_control() && c != '\t')
}

/// A whole request as bytes, whose attempt number can be changed in place.
pub struct Request {
    bytes: Vec<u8>,
    /// The rest of its body, in pieces that other requests may share.
    rest: Vec<Bytes>,
    id_start: usize,
    number: std::ops::Range<usize>,
    /// Where the span id of its `traceparent` ends.
    span_end: Option<usize>,
}

impl Request {
    /// The head and the start of the body. That is all of a gRPC request, and of any that shares no text.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// All its bytes, in order.
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        [&self.bytes[..]].into_iter().chain(self.rest.iter().map(|piece| &piece[..]))
    }

    pub fn to_vec(&self) -> Vec<u8> {
        Vec::from_iter(self.pieces()).concat()
    }

    /// Takes the bytes of a request that will not be sent again.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        if self.rest.is_empty() { std::mem::take(&mut self.bytes) } else { self.to_vec() }
    }

    /// Roughly the memory that it holds, without the text that it shares.
    pub fn footprint(&self) -> usize {
        self.bytes.len() + size_of_val(&self.rest[..]) + self.rest.last().map_or(0, Bytes::len)
    }

    /// The value of `x-request-id`.
    pub fn id(&self) -> &str {
        str::from_utf8(&self.bytes[self.id_start..self.number.end]).expect("it was written as text")
    }

    /// Adds a W3C `traceparent` that asks to be sampled. Each attempt is a span of this trace, whose id ends in its
    /// number.
    pub fn in_trace(mut self, trace: u128) -> Self {
        let header = format!("traceparent: 00-{trace:032x}-{:08x}00000001-01\r\n", (trace >> 48) as u32);
        let start = self.id_start - "x-request-id: ".len();
        self.bytes.splice(start..start, header.bytes());
        self.span_end = Some(start + header.len() - "-01\r\n".len());
        self.id_start += header.len();
        self.number = self.number.start + header.len()..self.number.end + header.len();
        self
    }

    pub fn set_attempt(&mut self, number: u32) {
        if let Some(end) = self.span_end {
            write!(&mut self.bytes[end - 8..end], "{number:08x}").expect("a u32 has eight digits");
        }
        let digits = number.to_string();
        self.bytes.splice(self.number.clone(), digits.bytes());
        self.number.end = self.number.start + digits.len();
    }
}
