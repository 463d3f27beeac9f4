//! A request and its reply as text, for people to read. Secrets are masked, and prompts and answers left out unless
//! they are to be stored.

mod textless;

use std::collections::VecDeque;
use std::sync::LazyLock;

use ledger::HttpRequest;
use regex::Regex;
use serde_json::{Map, Value};

use crate::{MASK, Secrets, mask_urls, multipart};

/// The most bytes kept of the start of a reply: enough for its head, or for an error's body too.
const HEAD_BYTES: usize = 1024;
const ERROR_BYTES: usize = 8 * 1024;
/// The most bytes kept of its end.
const TAIL_BYTES: usize = 1024;
/// A longer request is stored without its prompt.
const MAX_BODY_BYTES: usize = 256 * 1024;
const LEFT_OUT: &str = " bytes left out]";
const NOT_STORED: &str = "[not stored]";
/// The headers whose values are ours, and so hold nothing of the user's.
const OUR_HEADERS: [&str; 8] = [
    "host",
    "user-agent",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "x-request-id",
    "anthropic-version",
];

static COOKIE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?im)^(set-cookie:).*$").expect("the pattern is valid"));

/// The start and the end of a reply's bytes. It allocates nothing for a token.
#[derive(Default)]
pub struct Capture {
    start: Vec<u8>,
    end: VecDeque<u8>,
    total: usize,
}

impl Capture {
    pub fn new() -> Self {
        Self { start: Vec::new(), end: VecDeque::with_capacity(TAIL_BYTES), total: 0 }
    }

    /// Adds one read. `status` is the reply's, if its head came before this read or with it.
    pub fn add(&mut self, bytes: &[u8], status: Option<u16>) {
        let room = match status {
            _ if self.start.len() < self.total => 0,
            Some(200..=299) if self.total > 0 => 0,
            Some(200..=299) | None => HEAD_BYTES.saturating_sub(self.total),
            Some(_) => ERROR_BYTES.saturating_sub(self.total),
        };
        let (start, rest) = bytes.split_at(room.min(bytes.len()));
        self.start.extend_from_slice(start);
        let rest = &rest[rest.len().saturating_sub(TAIL_BYTES)..];
        self.end.drain(..(self.end.len() + rest.len()).saturating_sub(TAIL_BYTES));
        self.end.extend(rest);
        self.total += bytes.len();
    }

    /// The reply as it is stored.
    pub fn into_text(mut self, secrets: &Secrets, keeps_text: bool) -> String {
        let (mut start, mut end) = (&self.start[..], &*self.end.make_contiguous());
        let text = if start.len() + end.len() == self.total {
            String::from_utf8_lossy(&[start, end].concat()).into_owned()
        } else {
            // A cut could leave half of a secret, or half of an answer's field, which no mask would find.
            start = &start[..start.iter().rposition(u8::is_ascii_whitespace).map_or(0, |at| at + 1)];
            end = &end[memchr::memchr(b'\n', end).map_or(end.len(), |at| at + 1)..];
            let left_out = self.total - start.len() - end.len();
            let [start, end] = [start, end].map(String::from_utf8_lossy);
            format!("{start}\n[{left_out}{LEFT_OUT}\n{end}")
        };
        let text = mask_urls(&secrets.redact(&text));
        let text = if keeps_text { text } else { textless::without_text(&text) };
        COOKIE.replace_all(&text.replace("\r\n", "\n"), format!("$1 {MASK}")).into()
    }
}

/// Reads back the bytes of one of our requests, with its secrets masked. `None` if it is neither JSON nor a form. A form is
/// shown as JSON, with the name of its file.
pub fn shown_request(bytes: &[u8], is_tls: bool, secrets: &Secrets) -> Option<HttpRequest> {
    let (head, body) = bytes.split_at(memchr::memmem::find(bytes, b"\r\n\r\n")?);
    let (head, body) = (str::from_utf8(head).ok()?, &body[4..]);
    let (line, fields) = head.split_once("\r\n")?;
    let field = |line: &str| line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned()));
    let mut headers: Vec<_> = fields.lines().filter_map(field).collect();
    let header = |wanted| headers.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.clone());
    let body = match header("content-type")?.as_str() {
        "application/json" => str::from_utf8(body).ok()?,
        multipart::CONTENT_TYPE => &Value::Object(multipart::fields(body)).to_string(),
        _ => return None,
    };
    let url = match line.split(' ').nth(1)? {
        path if path.starts_with('/') => {
            format!("http{}://{}{path}", if is_tls { "s" } else { "" }, header("host")?)
        }
        through_proxy => through_proxy.into(),
    };
    for (_, value) in headers.iter_mut().filter(|(name, _)| !OUR_HEADERS.contains(&name.as_str())) {
        *value = secrets.redact(value);
    }
    // Only values are masked, since a key such as `token` is also part of a field's name.
    let fields: Map<String, Value> = serde_json::from_str(body).ok()?;
    let masked = secrets.redact_fields(fields.clone());
    let body = if masked == fields { body.into() } else { Value::Object(masked).to_string() };
    Some(HttpRequest { url: mask_urls(&secrets.redact(&url)), headers, body })
}

/// Takes out of a request what a run does not store: the user's header values and query, and unless `keeps_text`,
/// every text in the body but the model and the `common` fields, which the manifest has already.
pub fn for_storing(mut request: HttpRequest, common: &[String], keeps_text: bool) -> HttpRequest {
    for (_, value) in request.headers.iter_mut().filter(|(name, _)| !OUR_HEADERS.contains(&name.as_str())) {
        *value = MASK.into();
    }
    if let Some((path, _)) = request.url.split_once('?') {
        request.url = format!("{path}?{MASK}");
    }
    if !keeps_text || request.body.len() > MAX_BODY_BYTES {
        let mut fields: Map<String, Value> = serde_json::from_str(&request.body).unwrap_or_default();
        for (name, value) in &mut fields {
            if !(value.is_number() || value.is_boolean() || name == "model" || common.contains(name)) {
                *value = NOT_STORED.into();
            }
        }
        request.body = Value::Object(fields).to_string();
    }
    request
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(reads: &[&str], status: u16, keeps_text: bool) -> String {
        let (mut capture, mut secrets) = (Capture::new(), Secrets::default());
        secrets.add("sk-secret");
        reads.iter().for_each(|read| capture.add(read.as_bytes(), Some(status)));
        capture.into_text(&secrets, keeps_text)
    }

    #[test]
    fn an_error_is_kept_whole_without_its_secrets_or_the_prompt_that_it_repeats() {
        let reads = [
            "HTTP/1.1 400 No\r\nSet-Cookie: a=1\r\n\r\n",
            r#"{"error":"sk-secret","input":"my \"prompt\""}"#,
        ];
        assert_eq!(
            stored(&reads, 400, false),
            "HTTP/1.1 400 No\nSet-Cookie: [redacted]\n\n{\"error\":\"[redacted]\",\"input\":\"[not stored]\"}"
        );
        assert!(stored(&reads, 400, true).ends_with(r#""my \"prompt\""}"#));
    }

    #[test]
    fn a_long_stream_keeps_its_head_and_whole_lines_of_its_end() {
        let tokens = ["data: {\"content\":\"word\"}\n\n"; 500];
        let text = stored(
            &[&["HTTP/1.1 200 OK\r\n\r\n"][..], &tokens, &["data: {\"error\":\"oom\"}\n\n"]].concat(),
            200,
            false,
        );
        assert!(
            text.starts_with("HTTP/1.1 200 OK\n") && text.trim_end().ends_with("data: {\"error\":\"oom\"}"),
            "{text}"
        );
        assert!(text.contains(" bytes left out]\n") && !text.contains("word") && text.len() < 2000, "{text}");
    }
}
