//! An HTTP/1.1 response, parsed from whatever bytes each read happened to bring.

use std::time::{Duration, SystemTime};

const MAX_HEAD_BYTES: usize = 64 * 1024;
/// The most headers that a response may have.
pub const MAX_HEADERS: usize = 128;

/// A response's status, and the few headers that a run acts on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Head {
    pub status: u16,
    /// The connection can carry another request.
    pub keep_alive: bool,

    pub retry_after: Option<RetryAfter>,
    /// Where a redirect points.
    pub location: Option<String>,
    /// The time by the server's clock, in whole seconds.
    pub date: Option<SystemTime>,
    /// The input tokens, which TEI's own routes report in a header.
    pub computed_tokens: Option<u32>,
}

impl Head {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

/// When the server asks to be called again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RetryAfter {
    Delay(Duration),
    Date(SystemTime),
}

/// A piece of a response. A body may come in any number of pieces.
#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    Head(Head),
    Body(&'a [u8]),
    End,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Head,
    Sized(u64),
    UntilClose,
    ChunkSize {
        size: Option<u64>,
        in_extension: bool,
    },
    Chunk(u64),
    AfterChunk,
    Trailers {
        line_has_text: bool,
    },
    Done,
}

const NEXT_CHUNK: State = State::ChunkSize { size: None, in_extension: false };

/// An incremental parser of one HTTP/1.1 response, which does not copy the body.
#[derive(Default)]
pub struct ResponseParser {
    state: State,
    /// A head that has not all arrived.
    held: Vec<u8>,
}

impl ResponseParser {
    /// Takes the next part off the front of `input`. `None` asks for more bytes, or follows the end.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Part<'a>>, String> {
        loop {
            match self.state {
                State::Done => return Ok(None),
                State::Sized(0) => {
                    self.state = State::Done;
                    return Ok(Some(Part::End));
                }
                _ if input.is_empty() => return Ok(None),
                State::Head => {
                    if let Some(head) = self.head(input)? {
                        return Ok(Some(Part::Head(head)));
                    }
                }
                State::UntilClose => return Ok(Some(Part::Body(std::mem::take(input)))),
                State::Sized(left) => {
                    let body = take(input, left);
                    self.state = State::Sized(left - body.len() as u64);
                    return Ok(Some(Part::Body(body)));
                }
                State::Chunk(left) => {
                    let body = take(input, left);
                    let left = left - body.len() as u64;
                    self.state = if left == 0 { State::AfterChunk } else { State::Chunk(left) };
                    return Ok(Some(Part::Body(body)));
                }
                framing => self.state = after_framing_byte(framing, take(input, 1)[0])?,
            }
        }
    }

    /// Whether the body has no length, and ends when the connection closes.
    pub fn ends_at_close(&self) -> bool {
        self.state == State::UntilClose
    }

    fn head(&mut self, input: &mut &[u8]) -> Result<Option<Head>, String> {
        let held_before = self.held.len();
        if held_before > 0 {
            self.held.extend_from_slice(input);
        }
        let bytes = if held_before > 0 { &self.held[..] } else { *input };
        let mut slots = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut slots);
        let parsed = response.parse(bytes).map_err(|error| format!("the reply is not HTTP/1.1 ({error})"))?;
        let httparse::Status::Complete(length) = parsed else {
            if bytes.len() > MAX_HEAD_BYTES {
                return Err(format!("the reply's headers are longer than {MAX_HEAD_BYTES} bytes"));
            }
            if held_before == 0 {
                self.held.extend_from_slice(input);
            }
            *input = &[];
            return Ok(None);
        };
        let (head, body) = interpret(&response)?;
        *input = &input[length - held_before..];
        self.held.clear();
        if head.status < 200 {
            return Ok(None);
        }
        self.state = body;
        Ok(Some(head))
    }
}

fn take<'a>(input: &mut &'a [u8], most: u64) -> &'a [u8] {
    let (taken, rest) = input.split_at(input.len().min(usize::try_from(most).unwrap_or(usize::MAX)));
    *input = rest;
    taken
}

fn after_framing_byte(state: State, byte: u8) -> Result<State, String> {
    let broken = || "the reply's chunked encoding is broken".to_owned();
    Ok(match (state, byte) {
        (_, b'\r') => state,
        (State::AfterChunk, b'\n') => NEXT_CHUNK,
        (State::ChunkSize { size: Some(0), .. }, b'\n') => State::Trailers { line_has_text: false },
        (State::ChunkSize { size: Some(size), .. }, b'\n') => State::Chunk(size),
        (State::ChunkSize { in_extension: true, .. }, _) => state,
        (State::ChunkSize { size: Some(size), .. }, b';' | b' ' | b'\t') => {
            State::ChunkSize { size: Some(size), in_extension: true }
        }
        (State::ChunkSize { size, .. }, _) => {
            let digit = char::from(byte).to_digit(16).ok_or_else(broken)?;
            let size = size.unwrap_or(0).checked_mul(16).ok_or_else(broken)? + u64::from(digit);
            State::ChunkSize { size: Some(size), in_extension: false }
        }
        (State::Trailers { line_has_text: false }, b'\n') => State::Sized(0),
        (State::Trailers { .. }, _) => State::Trailers { line_has_text: byte != b'\n' },
        _ => return Err(broken()),
    })
}

/// Refuses a successful reply that has a `content-encoding`, since every request asks for none.
pub fn check_uncompressed(status: u16, content_encoding: Option<&str>) -> Result<(), String> {
    match content_encoding {
        Some(encoding) if status < 300 && !has_item(encoding, "identity") => {
            Err(format!("the reply is compressed ({encoding}), although the request asked for none"))
        }
        _ => Ok(()),
    }
}

fn has_item(list: &str, word: &str) -> bool {
    list.split(',').any(|item| item.trim().eq_ignore_ascii_case(word))
}

/// The head, and the state in which its body begins.
fn interpret(response: &httparse::Response) -> Result<(Head, State), String> {
    let header = |name: &str| {
        let found = response.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
        std::str::from_utf8(found.value).ok().map(str::trim)
    };
    let lists = |name, word| header(name).is_some_and(|list| has_item(list, word));
    let status = response.code.unwrap_or_default();
    check_uncompressed(status, header("content-encoding"))?;
    let body = if matches!(status, 204 | 304) {
        State::Sized(0)
    } else if lists("transfer-encoding", "chunked") {
        NEXT_CHUNK
    } else if let Some(length) = header("content-length") {
        State::Sized(length.parse().map_err(|_| "the reply's content-length is not a number")?)
    } else {
        State::UntilClose
    };
    let persistent = match response.version {
        Some(0) => lists("connection", "keep-alive"),
        _ => !lists("connection", "close"),
    };
    let delay = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    let retry_after = (header("retry-after-ms").and_then(|text| delay(text, 1e-3)))
        .or_else(|| delay(header("retry-after")?, 1.0))
        .map(RetryAfter::Delay)
        .or_else(|| httpdate::parse_http_date(header("retry-after")?).ok().map(RetryAfter::Date));
    let location = if (300..400).contains(&status) { header("location").map(str::to_owned) } else { None };
    let date = header("date").and_then(|text| httpdate::parse_http_date(text).ok());
    let computed_tokens = header("x-compute-tokens").and_then(|text| text.parse().ok());
    let keep_alive = persistent && body != State::UntilClose;
    Ok((Head { status, keep_alive, retry_after, location, date, computed_tokens }, body))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The head, the body and whether it ended, with the bytes fed `step` at a time.
    fn parse(response: &str, step: usize) -> Result<(Head, String, bool), String> {
        let (mut parser, mut whole) = (ResponseParser::default(), (Head::default(), String::new(), false));
        for mut piece in response.as_bytes().chunks(step) {
            while let Some(part) = parser.next(&mut piece)? {
                match part {
                    Part::Head(head) => whole.0 = head,
                    Part::Body(bytes) => whole.1.push_str(std::str::from_utf8(bytes).unwrap()),
                    Part::End => whole.2 = true,
                }
            }
        }
        Ok(whole)
    }

    #[test]
    fn each_framing_gives_the_body_at_any_read_size() {
        let chunked = "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n\
                       2;x=y\r\nhe\r\nA\r\nllo, world\r\n0\r\nTrailer: 1\r\n\r\n";
        let sized = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 12\r\n\r\nhello, world";
        let until_close = "HTTP/1.0 200 OK\r\n\r\nhello, world";
        for (response, keep_alive, ended) in
            [(chunked, true, true), (sized, false, true), (until_close, false, false)]
        {
            for step in 1..=response.len() {
                let (head, body, has_ended) = parse(response, step).unwrap();
                assert_eq!(
                    (head.status, head.keep_alive, &*body, has_ended),
                    (200, keep_alive, "hello, world", ended)
                );
            }
        }
    }

    #[test]
    fn retry_after_is_seconds_milliseconds_or_a_date() {
        let after =
            |header| parse(&format!("HTTP/1.1 429 No\r\n{header}\r\n\r\n"), 999).unwrap().0.retry_after;
        assert_eq!(after("Retry-After: 2"), Some(RetryAfter::Delay(Duration::from_secs(2))));
        assert_eq!(after("retry-after-ms: 250"), Some(RetryAfter::Delay(Duration::from_millis(250))));
        let date = SystemTime::UNIX_EPOCH + Duration::from_secs(86_400);
        assert_eq!(after("Retry-After: Fri, 02 Jan 1970 00:00:00 GMT"), Some(RetryAfter::Date(date)));
        assert_eq!(after("Retry-After: -1"), None);
    }

    #[test]
    fn what_is_not_http_is_an_error() {
        let chunked = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";
        for response in [
            "SSH-2.0-OpenSSH\r\n".to_owned(),
            format!("{chunked}zz\r\n"),
            format!("{chunked}1\r\nab\r\n"),
            format!("{chunked}fffffffffffffffff\r\n"),
            format!("HTTP/1.1 200 OK\r\nx: {}", "y".repeat(MAX_HEAD_BYTES)),
            "HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\n\r\n".to_owned(),
        ] {
            assert!(parse(&response, 4096).is_err(), "{response:.80}");
        }
    }
}
