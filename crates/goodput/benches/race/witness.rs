//! A server that does the same for every request, and notes when it really did.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection};

use crate::sockets::{now, receive, stamp_and_hurry, wait, watch};

pub const TOKENS: u32 = 256;
const FIRST_TOKEN: Duration = Duration::from_millis(100);
const GAP: Duration = Duration::from_millis(10);
/// From a request to its last token.
pub const REPLY: Duration = FIRST_TOKEN.saturating_add(GAP.saturating_mul(TOKENS - 1));
const DOOR: Token = Token(usize::MAX);

/// What the witness does with each request of the load.
pub struct Script {
    /// The start of such a request, in lower case.
    pub route: &'static str,
    /// It is written at once. The first of `writes` follows after `delay`, and the others `gap` apart.
    pub head: &'static str,
    pub writes: Vec<String>,
    pub delay: Duration,
    pub gap: Duration,
}

impl Script {
    /// After the first, tokens leave `per_write` at a time, at the same mean rate.
    pub fn chat(per_write: u32) -> Self {
        Self {
            route: "post /v1/chat/completions",
            head: "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n",
            writes: writes(per_write),
            delay: FIRST_TOKEN,
            gap: GAP * per_write,
        }
    }
}

/// One request that was answered in full.
#[derive(Clone, Copy, Default)]
pub struct Truth {
    pub arrived: Duration,
    pub first_token: Duration,
}

impl Truth {
    pub fn ttft_ms(&self) -> f64 {
        (self.first_token - self.arrived).as_secs_f64() * 1e3
    }
}

struct Client {
    socket: TcpStream,
    tls: Option<ServerConnection>,
    /// The head of the request that is coming. Of its body only the length is kept.
    request: Vec<u8>,
    body_length: usize,
    truth: Truth,
    /// Writes of the present answer.
    sent: usize,
}

/// With its certificate, for the clients to trust.
#[allow(deprecated, reason = "ring is the only provider built")]
pub fn tls() -> io::Result<(Arc<ServerConfig>, String)> {
    // The curve that most servers' certificates have.
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(io::Error::other)?;
    let certificate = rcgen::CertificateParams::new(["127.0.0.1".into()])
        .and_then(|it| it.self_signed(&key))
        .map_err(io::Error::other)?;
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    // As most servers agree keys. Left to choose, rustls asks for P-384, whose handshakes fill the core first.
    let provider = CryptoProvider { kx_groups: vec![ring::kx_group::X25519], ..ring::default_provider() };
    let config =
        ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().and_then(
            |builder| builder.with_no_client_auth().with_single_cert(vec![certificate.der().clone()], key),
        );
    Ok((Arc::new(config.map_err(io::Error::other)?), certificate.pem()))
}

pub fn serve(
    mut door: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    script: &Script,
    stop: &AtomicBool,
) -> io::Result<Vec<Truth>> {
    stamp_and_hurry(&door)?;
    let (mut poll, mut events, mut buffer) = (Poll::new()?, Events::with_capacity(256), vec![0; 1 << 16]);
    poll.registry().register(&mut door, DOOR, Interest::READABLE)?;
    let (mut clients, mut due, mut truths) = (Vec::<Option<Client>>::new(), BinaryHeap::new(), Vec::new());
    let (writes, gap, mut sealed) = (&script.writes, script.gap, Vec::new());
    while !stop.load(Ordering::Relaxed) {
        // A bounded turn, so that requests are still read when the tokens are behind.
        for _ in 0..256 {
            let Some(&Reverse((at, key))) = due.peek().filter(|Reverse((at, _))| *at <= now()) else { break };
            due.pop();
            let Some(client): &mut Option<Client> = &mut clients[key] else { continue };
            let bytes = seal(&mut client.tls, writes[client.sent].as_bytes(), &mut sealed)?;
            client.sent += 1;
            let leaving = now();
            if client.socket.write_all(bytes).is_err() {
                continue;
            }
            if client.sent == 1 {
                client.truth.first_token = leaving;
            }
            match client.sent {
                sent if sent == writes.len() => truths.push(client.truth),
                1 => due.push(Reverse((leaving + gap, key))),
                _ => due.push(Reverse((at + gap, key))),
            }
        }
        wait(&mut poll, &mut events, due.peek().map_or(Duration::MAX, |Reverse((at, _))| *at))?;
        for event in &events {
            if event.token() == DOOR {
                while let Ok((mut socket, _)) = door.accept() {
                    watch(&poll, &mut socket, clients.len())?;
                    clients.push(Some(Client {
                        socket,
                        tls: tls.clone().map(ServerConnection::new).transpose().map_err(io::Error::other)?,
                        request: Vec::new(),
                        body_length: 0,
                        truth: Truth::default(),
                        sent: 0,
                    }));
                }
            } else if let Some(client) = &mut clients[event.token().0] {
                match client.listen(script, &mut buffer) {
                    Ok(true) => due.push(Reverse((client.truth.arrived + script.delay, event.token().0))),
                    Ok(false) => {}
                    Err(_) => clients[event.token().0] = None,
                }
            }
        }
    }
    Ok(truths)
}

impl Client {
    /// True when a whole request of the load has come.
    fn listen(&mut self, script: &Script, buffer: &mut [u8]) -> io::Result<bool> {
        let head = loop {
            let (bytes, stamp) = match receive(&self.socket, buffer) {
                Ok(([], _)) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
                other => other?,
            };
            if self.request.is_empty() {
                self.truth.arrived = stamp;
            }
            self.take(bytes)?;
            let Some(end) = self.request.windows(4).position(|bytes| bytes == b"\r\n\r\n") else { continue };
            let head = String::from_utf8_lossy(&self.request[..end]).to_ascii_lowercase();
            let length =
                head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
            self.body_length += self.request.drain(end + 4..).len();
            if self.body_length >= length.unwrap_or(0) {
                break head;
            }
        };
        let generates = head.starts_with(script.route);
        let (status, json) = match head.starts_with("get /v1/models") || head.starts_with("get /health") {
            true => ("200 OK", r#"{"object":"list","data":[{"id":"witness"}]}"#),
            false if head.starts_with("get /metrics") => ("200 OK", "vllm:num_requests_waiting 0\n"),
            false => ("404 Not Found", "{}"),
        };
        let reply = match generates {
            true => script.head.into(),
            false => format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{json}", json.len()),
        };
        (self.request, self.body_length, self.sent) = (Vec::new(), 0, 0);
        self.socket.write_all(seal(&mut self.tls, reply.as_bytes(), &mut Vec::new())?).map(|()| generates)
    }

    fn take(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let Some(tls) = &mut self.tls else { return self.request.write_all(bytes) };
        while !bytes.is_empty() && tls.read_tls(&mut bytes)? > 0 {
            let plain = tls.process_new_packets().map_err(io::Error::other)?.plaintext_bytes_to_read();
            tls.reader().take(plain as u64).read_to_end(&mut self.request)?;
        }
        self.socket.write_all(seal(&mut self.tls, &[], &mut Vec::new())?)
    }
}

/// The bytes for the socket, with any of a handshake that are due.
fn seal<'a>(
    tls: &mut Option<ServerConnection>,
    plain: &'a [u8],
    sealed: &'a mut Vec<u8>,
) -> io::Result<&'a [u8]> {
    let Some(tls) = tls else { return Ok(plain) };
    sealed.clear();
    tls.writer().write_all(plain)?;
    while tls.wants_write() {
        tls.write_tls(sealed)?;
    }
    Ok(sealed)
}

/// Every write of an answer, made beforehand. The events are as long as vLLM's.
fn writes(per_write: u32) -> Vec<String> {
    let chunk = |data: &str| format!("{:x}\r\ndata: {data}\n\n\r\n", data.len() + "data: \n\n".len());
    let event = |rest: &str| {
        let envelope = r#""id":"chatcmpl-5f0c1d2e3a4b5c6d7e8f9a0b1c2d3e4f","object":"chat.completion.chunk""#;
        chunk(&format!(r#"{{{envelope},"created":1800000000,"model":"witness",{rest}}}"#))
    };
    let token = |word: &str, finish: &str| {
        event(&format!(
            r#""choices":[{{"index":0,"delta":{{"content":" {word}"}},"logprobs":null,"finish_reason":{finish}}}]"#
        ))
    };
    let usage =
        event(&format!(r#""choices":[],"usage":{{"prompt_tokens":128,"completion_tokens":{TOKENS}}}"#));
    let last = token("end", r#""length""#) + &usage + &chunk("[DONE]") + "0\r\n\r\n";
    let words = ["one", "more", "word", "of", "a", "long", "answer"].into_iter().cycle();
    let events: Vec<_> =
        words.take(TOKENS as usize - 1).map(|word| token(word, "null")).chain([last]).collect();
    [&events[..1]].into_iter().chain(events[1..].chunks(per_write as usize)).map(<[_]>::concat).collect()
}
