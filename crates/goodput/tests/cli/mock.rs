//! A server that writes whatever bytes a test tells it to, and keeps what it was sent.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Request {
    pub line: String,
    pub headers: HashMap<String, String>,
    /// Null unless `bytes` are JSON.
    pub body: Value,
    pub bytes: Vec<u8>,
    /// Among the generation requests, from 0.
    pub number: usize,
    pub connection: usize,
    pub at: Instant,
}

impl Request {
    pub fn prompt(&self) -> &str {
        self.body["prompt"].as_str().or(self.body["messages"][0]["content"].as_str()).unwrap()
    }

    pub fn words(&self) -> u64 {
        self.prompt().split(' ').count() as u64
    }

    /// The words that both prompts open with.
    pub fn shares_with(&self, other: &Self) -> u64 {
        self.prompt().split(' ').zip(other.prompt().split(' ')).take_while(|(a, b)| a == b).count() as u64
    }

    pub fn limit(&self) -> u64 {
        self.body["max_tokens"].as_u64().or(self.body["max_completion_tokens"].as_u64()).unwrap()
    }
}

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

/// A script that returns an error closes its connection.
pub struct Wire(BufReader<Box<dyn Stream>>);

pub fn hang_up() -> io::Result<()> {
    Err(io::ErrorKind::ConnectionAborted.into())
}

pub fn pause(millis: u64) {
    std::thread::sleep(Duration::from_millis(millis));
}

impl Wire {
    pub fn raw(&mut self, text: &str) -> io::Result<()> {
        self.0.get_mut().write_all(text.as_bytes())?;
        self.0.get_mut().flush()
    }

    pub fn status(&mut self, status: &str, body: &Value) -> io::Result<()> {
        let body = body.to_string();
        self.raw(&format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len()))
    }

    pub fn text(&mut self, body: &str) -> io::Result<()> {
        self.raw(&format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()))
    }

    pub fn refuse(&mut self, status: &str, message: &str) -> io::Result<()> {
        self.status(status, &json!({"error": {"message": message}}))
    }

    pub fn open(&mut self) -> io::Result<()> {
        self.raw("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")
    }

    pub fn event(&mut self, data: impl std::fmt::Display) -> io::Result<()> {
        let event = format!("data: {data}\n\n");
        self.raw(&format!("{:x}\r\n{event}\r\n", event.len()))
    }

    pub fn delta(&mut self, delta: Value) -> io::Result<()> {
        self.event(json!({"choices": [{"delta": delta}]}))
    }

    pub fn tokens(&mut self, events: u64) -> io::Result<()> {
        (0..events).try_for_each(|_| self.delta(json!({"content": " a"})))
    }

    /// The finish reason, the usage if there is any, and `[DONE]`.
    pub fn finish(&mut self, usage: Option<(u64, u64)>) -> io::Result<()> {
        self.event(json!({"choices": [{"delta": {}, "finish_reason": "length"}]}))?;
        if let Some((input, output)) = usage {
            self.event(
                json!({"choices": [], "usage": {"prompt_tokens": input, "completion_tokens": output}}),
            )?;
        }
        self.event("[DONE]")?;
        self.end()
    }

    pub fn end(&mut self) -> io::Result<()> {
        self.raw("0\r\n\r\n")
    }

    /// A whole, correct answer.
    pub fn answer(&mut self, request: &Request) -> io::Result<()> {
        self.open()?;
        self.tokens(request.limit())?;
        self.finish(Some((request.words(), request.limit())))
    }

    /// Says no more until the client goes away.
    pub fn hang(&mut self) -> io::Result<()> {
        self.0.read_to_end(&mut Vec::new())?;
        hang_up()
    }

    fn read_request(&mut self, connection: usize) -> io::Result<Request> {
        let lines = self.0.by_ref().lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
        let lines = lines.collect::<io::Result<Vec<_>>>()?;
        let (line, headers) = lines.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
        let headers: HashMap<_, _> = headers
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        self.0.read_exact(&mut body)?;
        let (body, bytes) = (serde_json::from_slice(&body).unwrap_or_default(), body);
        Ok(Request { line: line.clone(), headers, body, bytes, number: 0, connection, at: Instant::now() })
    }
}

type Script = dyn Fn(&Request, &mut Wire) -> io::Result<()> + Send + Sync;

pub struct Mock {
    pub url: String,
    pub port: u16,
    seen: Arc<Mutex<Vec<Request>>>,
}

pub fn list_one_model(request: &Request, wire: &mut Wire) -> io::Result<()> {
    match request.line.starts_with("GET /v1/models") {
        true => wire.status("200 OK", &json!({"data": [{"id": "mock"}]})),
        false => wire.refuse("404 Not Found", "no such route"),
    }
}

impl Mock {
    pub fn healthy() -> Self {
        Self::new(|request, wire| wire.answer(request))
    }

    /// It reports as cached the longest opening, in blocks of four words, that it has seen before.
    pub fn caching() -> Self {
        let earlier = Mutex::new(Vec::new());
        Self::new(move |request, wire| {
            let mut earlier = earlier.lock().unwrap();
            let cached = earlier.iter().map(|other| request.shares_with(other) / 4 * 4).max().unwrap_or(0);
            earlier.push(request.clone());
            wire.open()?;
            wire.tokens(request.limit())?;
            let details = json!({"cached_tokens": cached});
            let usage = json!({"prompt_tokens": request.words(), "completion_tokens": request.limit(), "prompt_tokens_details": details});
            wire.event(json!({"choices": [], "usage": usage}))?;
            wire.finish(None)
        })
    }

    pub fn new(post: impl Fn(&Request, &mut Wire) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self::start(None, Arc::new(list_one_model), Arc::new(post))
    }

    pub fn start(tls: Option<Arc<rustls::ServerConfig>>, get: Arc<Script>, post: Arc<Script>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let url = if tls.is_some() {
            format!("https://localhost:{port}")
        } else {
            format!("http://127.0.0.1:{port}")
        };
        let seen: Arc<Mutex<Vec<Request>>> = Arc::default();
        let log = seen.clone();
        std::thread::spawn(move || {
            for (connection, socket) in listener.incoming().flatten().enumerate() {
                socket.set_nodelay(true).unwrap();
                let stream: Box<dyn Stream> = match &tls {
                    Some(tls) => Box::new(rustls::StreamOwned::new(
                        rustls::ServerConnection::new(tls.clone()).unwrap(),
                        socket,
                    )),
                    None => Box::new(socket),
                };
                let (mut wire, log, get, post) =
                    (Wire(BufReader::new(stream)), log.clone(), get.clone(), post.clone());
                std::thread::spawn(move || -> io::Result<()> {
                    loop {
                        let mut request = wire.read_request(connection)?;
                        if request.line.starts_with("GET") {
                            get(&request, &mut wire)?;
                            continue;
                        }
                        let mut log = log.lock().unwrap();
                        request.number = log.len();
                        log.push(request.clone());
                        drop(log);
                        post(&request, &mut wire)?;
                    }
                });
            }
        });
        Self { url, port, seen }
    }

    /// The generation requests so far.
    pub fn seen(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }
}
