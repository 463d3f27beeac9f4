//! A blocking HTTP client for what is not timed: discovery, scrapes and Prometheus queries.
//!
//! hyper speaks the protocol over a connection that is opened as the load's are: the same address, proxy and
//! certificate checks. It follows no redirect, and reads no proxy from the environment.

use std::error::Error;
use std::time::{Duration, Instant};
use std::{io, thread};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use ledger::Api;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use wire::{Endpoint, Headers, Http2, Progress, Reply, ReplyDecoder, ResponseParser};

use crate::address::{ServerAddress, read_tunnel_answer};
use crate::lock::joined;
use crate::tls;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 256 << 20;

/// Sends requests to one server, each on a new connection and with the same headers.
#[derive(Clone)]
pub struct HttpClient {
    endpoint: Endpoint,
    headers: Headers,
    pub address: ServerAddress,
}

/// A whole response, of any status. Its text is the server's, so redact it before showing it.
pub type HttpResponse = hyper::Response<Vec<u8>>;

/// Why a request got no response. The message names the cause and the fix, and holds no secret.
#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    /// The server did not finish its response in time.
    #[error("no answer in {seconds} s. Check that the server is ready, and the scheme in {flag}")]
    TimedOut { seconds: u64, flag: &'static str },
    /// The connection failed, or the server does not speak the protocol.
    #[error("{0}")]
    Failed(String),
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

impl HttpClient {
    /// Resolves the host and checks that it accepts a connection. The error names the cause and the fix.
    pub fn connect(endpoint: &Endpoint, headers: &Headers) -> Result<Self, String> {
        let address = ServerAddress::resolve(endpoint)?;
        Ok(Self { endpoint: endpoint.clone(), headers: headers.clone(), address })
    }

    /// Gets a path, which may have a query, and waits up to 10 seconds for all of the response.
    pub fn get(&self, path: &str) -> Result<HttpResponse, HttpError> {
        self.get_within(path, TIMEOUT)
    }

    pub fn get_within(&self, path: &str, timeout: Duration) -> Result<HttpResponse, HttpError> {
        let began = Instant::now();
        let result = self.block_on(timeout, self.fetch(path));
        let url = self.headers.secrets.redact(&self.endpoint.display(path));
        match &result {
            Ok(response) => log::debug!("GET {url}: {} in {:.1?}", response.status(), began.elapsed()),
            Err(error) => log::debug!("GET {url} failed after {:.1?}: {error}", began.elapsed()),
        }
        result
    }

    /// Asks JetStream whether it is live. The endpoint must be a gRPC one.
    pub fn grpc_health_check(&self) -> Result<Reply, HttpError> {
        let call = async {
            let mut stream = self.open().await?;
            let mut connection = Http2::new(self.endpoint.is_tls());
            let mut decoder = ReplyDecoder::new(Api::Jetstream, None);
            let mut buffer = [0; 4096];
            connection.begin(&self.headers.health_check(&self.endpoint));
            while decoder.progress() < Progress::Ended {
                stream.write_all(&std::mem::take(&mut connection.outbox)).await?;
                let Ok(length @ 1..) = stream.read(&mut buffer).await else { break };
                decoder.feed_http2(&mut connection, &buffer[..length]);
            }
            if !connection.is_open() {
                return Err(io::Error::other("it does not speak gRPC"));
            }
            Ok(decoder.into_reply())
        };
        self.block_on(TIMEOUT, call).inspect_err(|error| log::debug!("the gRPC health check failed: {error}"))
    }

    async fn fetch(&self, path: &str) -> io::Result<HttpResponse> {
        let mut request = hyper::Request::get(self.endpoint.request_target(path));
        for (name, value) in self.headers.fields(&self.endpoint) {
            // As bytes, since a value may be text that is not ASCII.
            request = request.header(name, value.into_bytes());
        }
        let request = request.header("connection", "close").body(String::new()).map_err(io::Error::other)?;
        let stream = TokioIo::new(self.open().await?);
        let handshake = http1::Builder::new().max_headers(wire::MAX_HEADERS).handshake(stream);
        let (mut sender, connection) = handshake.await.map_err(to_io_error)?;
        tokio::spawn(connection);
        read_body(sender.send_request(request).await.map_err(to_io_error)?).await
    }

    async fn open(&self) -> io::Result<Box<dyn Stream>> {
        let mut socket = tokio::net::TcpStream::connect(self.address.socket).await?;
        if let Some(request) = &self.address.tunnel_request {
            socket.write_all(request).await?;
            // A byte at a time, since what follows the proxy's answer comes from the server.
            let mut parser = ResponseParser::default();
            while read_tunnel_answer(&mut parser, &[socket.read_u8().await?])?.is_none() {}
        }
        Ok(match &self.address.tls {
            Some(tls) => Box::new(tls.connect(socket).await?),
            None => Box::new(socket),
        })
    }

    /// Runs an exchange on a thread of its own, since the caller's may already be inside an async runtime.
    fn block_on<T: Send>(
        &self,
        timeout: Duration,
        exchange: impl Future<Output = io::Result<T>> + Send,
    ) -> Result<T, HttpError> {
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(async { tokio::time::timeout(timeout, exchange).await? })
        };
        thread::scope(|scope| joined(thread::Builder::new().spawn_scoped(scope, run)?.join()))
            .map_err(|error| self.explain(&error, timeout))
    }

    fn explain(&self, error: &io::Error, timeout: Duration) -> HttpError {
        let flag = self.endpoint.flag;
        let other_scheme = if self.endpoint.is_tls() { "http" } else { "https" };
        let message = match error.kind() {
            io::ErrorKind::TimedOut => return HttpError::TimedOut { seconds: timeout.as_secs(), flag },
            io::ErrorKind::PermissionDenied => format!("{error}. Check --proxy and its credentials"),
            _ => tls::explain(error).unwrap_or_else(|| {
                format!("{error}. Check the port in {flag}, and whether it needs {other_scheme}://")
            }),
        };
        HttpError::Failed(self.headers.secrets.redact_message(&message))
    }
}

async fn read_body(response: hyper::Response<Incoming>) -> io::Result<HttpResponse> {
    let (head, mut incoming) = response.into_parts();
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
    wire::check_uncompressed(head.status.as_u16(), header("content-encoding")).map_err(io::Error::other)?;
    // Such a body ends however the connection does. Many servers close TLS without announcing it.
    let ends_at_close = header("content-length").or(header("transfer-encoding")).is_none();
    let mut body = Vec::new();
    while body.len() <= MAX_BODY_BYTES {
        match incoming.frame().await {
            Some(Ok(frame)) => body.extend_from_slice(&frame.into_data().unwrap_or_default()),
            Some(Err(_)) if !ends_at_close => return Err(io::Error::other("the reply broke off")),
            _ => return Ok(HttpResponse::from_parts(head, body)),
        }
    }
    Err(io::Error::other("the reply is too long"))
}

/// Keeps the cause, which hyper's own message leaves out.
fn to_io_error(error: hyper::Error) -> io::Error {
    // A failure that comes before the request is written is wrapped in a cancellation.
    let error = error.source().and_then(|cause| cause.downcast_ref()).unwrap_or(&error);
    match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()) {
        Some(cause) => match tls::cause_of(cause) {
            Some(tls_error) => io::Error::other(tls_error.clone()),
            None => io::Error::new(cause.kind(), cause.to_string()),
        },
        None if error.is_incomplete_message() || error.is_canceled() => {
            io::Error::other("the server closed the connection without a reply")
        }
        None => io::Error::other(format!("the reply is not HTTP/1.1 ({error})")),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::sync::Mutex;

    use super::*;

    /// Answers one request with `reply`, or never if there is none. The thread returns the request's head.
    fn serve(reply: Option<&'static str>) -> (String, thread::JoinHandle<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let server = thread::spawn(move || {
            // The first connection is the one that checks the address.
            let mut socket = listener.incoming().nth(1).unwrap().unwrap();
            let lines = BufReader::new(&socket).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| reply.is_none() || !line.is_empty()).collect();
            let _ = socket.write_all(reply.unwrap_or_default().as_bytes());
            head.join("\n")
        });
        (address, server)
    }

    fn client(url: &str, proxy: Option<&str>) -> HttpClient {
        let proxy = proxy.map(|url| Endpoint::parse("--proxy", url).unwrap());
        let endpoint = Endpoint::parse("--url", url).unwrap().through(proxy);
        let headers = Headers::new(&endpoint, Api::Chat, Some("sk-12345"), &["X-Team: 搜索".into()]).unwrap();
        HttpClient::connect(&endpoint, &headers).unwrap()
    }

    fn get(reply: &'static str) -> Result<HttpResponse, HttpError> {
        client(&serve(Some(reply)).0, None).get("/")
    }

    #[test]
    fn plain_http_is_forwarded_by_a_proxy_with_every_header() {
        let (proxy, server) = serve(Some("HTTP/1.1 204 No Content\r\n\r\n"));
        client("model.invalid:81?v=2", Some(&format!("me:hunter2@{proxy}"))).get("/a?b=c").unwrap();
        let expected = [
            "GET http://model.invalid:81/a?b=c&v=2 HTTP/1.1",
            "host: model.invalid:81",
            concat!("user-agent: goodput/", env!("CARGO_PKG_VERSION")),
            "accept: text/event-stream, application/json",
            "accept-encoding: identity",
            "authorization: Bearer sk-12345",
            "x-team: 搜索",
            "proxy-authorization: Basic bWU6aHVudGVyMg==",
            "connection: close",
        ];
        assert_eq!(server.join().unwrap(), expected.join("\n"));
    }

    #[test]
    fn a_redirect_is_returned_and_a_body_may_end_at_the_close() {
        let response = get("HTTP/1.0 302 Found\r\nlocation: /b\r\n\r\nmoved").unwrap();
        assert_eq!((response.status().as_u16(), &response.body()[..]), (302, &b"moved"[..]));
    }

    #[test]
    fn a_bad_reply_is_named_without_any_secret() {
        for (reply, cause) in [
            ("", "the server closed the connection without a reply. Check the port in --url"),
            ("SSH-2.0-OpenSSH\r\n", "the reply is not HTTP/1.1"),
            ("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nabc", "the reply broke off"),
            ("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n", "the reply broke off"),
            ("HTTP/1.1 200 OK\r\ncontent-encoding: sk-12345\r\n\r\n", "the reply is compressed ([redacted])"),
        ] {
            let error = get(reply).unwrap_err();
            assert!(matches!(&error, HttpError::Failed(message) if message.starts_with(cause)), "{error}");
        }
    }

    #[test]
    fn the_debug_log_has_each_request_and_no_secret() {
        static LINES: Mutex<String> = Mutex::new(String::new());
        struct Capture;
        impl log::Log for Capture {
            fn enabled(&self, _: &log::Metadata) -> bool {
                true
            }
            fn log(&self, record: &log::Record) {
                *LINES.lock().unwrap() += &format!("{}\n", record.args());
            }
            fn flush(&self) {}
        }
        log::set_logger(&Capture).unwrap();
        log::set_max_level(log::LevelFilter::Debug);
        let (server, _) = serve(Some("HTTP/1.1 404 Not Found\r\n\r\n"));
        client(&format!("me:hunter2@{server}?key=abcd"), None).get("/sk-12345").unwrap();
        let lines = LINES.lock().unwrap().clone();
        assert!(lines.contains(&format!("GET http://{server}/[redacted]: 404 Not Found in ")), "{lines}");
        assert!(["hunter2", "abcd", "sk-12345"].iter().all(|secret| !lines.contains(secret)), "{lines}");
    }

    #[test]
    fn a_refused_tunnel_blames_the_proxy() {
        let (proxy, _) = serve(Some("HTTP/1.1 407 No\r\n\r\n"));
        let error = client("grpc://model.invalid:81", Some(&proxy)).grpc_health_check().unwrap_err();
        assert!(error.to_string().ends_with("HTTP 407. Check --proxy and its credentials"), "{error}");
    }

    #[test]
    fn silence_is_a_timeout_even_inside_a_callers_runtime() {
        let client = client(&serve(None).0, None);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let result = runtime.block_on(async { client.get_within("/", Duration::from_millis(50)) });
        assert!(matches!(result, Err(HttpError::TimedOut { .. })));
    }
}
