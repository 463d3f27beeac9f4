//! The server's address, found once before a run, and small requests to it that generate nothing.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use ledger::Api;
use wire::{Endpoint, Head, Http2, Part, Progress, Reply, ReplyDecoder, ResponseParser};

use crate::tls::{self, Tls};

const DEADLINE: Duration = Duration::from_secs(10);
const LARGEST_BODY: usize = 256 << 20;

#[derive(Clone)]
pub struct Peer {
    /// The proxy's, if there is one.
    pub(crate) address: SocketAddr,
    /// What asks that proxy for a tunnel.
    pub(crate) tunnel: Option<Vec<u8>>,
    pub(crate) tls: Option<Tls>,
    pub(crate) is_grpc: bool,
    flag: &'static str,
}

pub struct Fetched {
    pub head: Head,
    pub body: Vec<u8>,
}

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

impl Peer {
    /// Picks the first of the host's addresses that takes a connection.
    pub fn find(endpoint: &Endpoint) -> Result<Self, String> {
        let next_hop = endpoint.proxy().unwrap_or(endpoint);
        let (host, port, flag) = (next_hop.host(), next_hop.port(), next_hop.flag);
        let tls = endpoint.is_tls().then(|| Tls::new(&endpoint.host(), endpoint.is_grpc)).transpose()?;
        let addresses = within(DEADLINE, move || (host, port).to_socket_addrs())
            .map_err(|cause| format!("cannot find the host {} ({cause}). Check {flag}", next_hop.host()))?;
        let addresses: Vec<_> = addresses.take(4).collect();
        let patience = DEADLINE / addresses.len().clamp(1, 2) as u32;
        let mut cause = io::Error::other("it has no address");
        for address in addresses {
            match TcpStream::connect_timeout(&address, patience) {
                Ok(_) => {
                    return Ok(Self {
                        address,
                        tunnel: endpoint.tunnel(),
                        tls,
                        is_grpc: endpoint.is_grpc,
                        flag: endpoint.flag,
                    });
                }
                Err(error) => cause = error,
            }
        }
        Err(format!(
            "cannot connect to {} ({cause}). Start the server, or correct the host and port in {flag}",
            next_hop.display("")
        ))
    }

    /// The error names the cause and the fix.
    pub fn get(&self, request: Vec<u8>) -> Result<Fetched, String> {
        self.get_within(DEADLINE, request)
    }

    pub fn get_within(&self, patience: Duration, request: Vec<u8>) -> Result<Fetched, String> {
        self.converse(patience, move |stream, until| fetch(stream, &request, until))
    }

    /// One call over gRPC.
    pub fn call(&self, request: Vec<u8>) -> Result<Reply, String> {
        let mut connection = Http2::new(self.tls.is_some());
        self.converse(DEADLINE, move |stream, until| {
            let (mut decoder, mut buffer) = (ReplyDecoder::new(Api::Jetstream, None), [0; 4096]);
            connection.begin(&request);
            while decoder.progress() < Progress::Ended && Instant::now() < until {
                stream.write_all(&std::mem::take(&mut connection.outbox))?;
                let Ok(length @ 1..) = stream.read(&mut buffer) else { break };
                decoder.feed_http2(&mut connection, &buffer[..length]);
            }
            connection
                .is_open()
                .then(|| decoder.into_reply())
                .ok_or_else(|| io::Error::other("it does not speak gRPC"))
        })
    }

    fn converse<T: Send + 'static>(
        &self,
        patience: Duration,
        talk: impl FnOnce(&mut dyn Stream, Instant) -> io::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let (peer, until, flag) = (self.clone(), Instant::now() + patience, self.flag);
        within(patience, move || talk(&mut *peer.open(patience)?, until)).map_err(|error| match tls::explain(
            &error,
        ) {
            Some(explained) => explained,
            None if matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock) => {
                format!(
                    "no answer in {} s. Check that the server is ready, and the scheme in {flag}",
                    patience.as_secs()
                )
            }
            None if error.kind() == io::ErrorKind::PermissionDenied => {
                format!("{error}. Check --proxy and its credentials")
            }
            None => {
                let other = if self.tls.is_some() { "http" } else { "https" };
                format!("{error}. Check the port in {flag}, and whether it needs {other}://")
            }
        })
    }

    fn open(&self, patience: Duration) -> io::Result<Box<dyn Stream>> {
        let mut socket = TcpStream::connect_timeout(&self.address, patience)?;
        socket.set_read_timeout(Some(patience))?;
        if let Some(request) = &self.tunnel {
            socket.write_all(request)?;
            // A byte at a time, since what follows the proxy's answer is the server's.
            let (mut parser, mut byte) = (ResponseParser::default(), [0]);
            while socket.read_exact(&mut byte).and_then(|()| is_tunnel_open(&mut parser, &byte))?.is_none() {}
        }
        Ok(match &self.tls {
            Some(tls) => Box::new(rustls::StreamOwned::new(tls.session()?, socket)),
            None => Box::new(socket),
        })
    }
}

/// Once it is, the bytes that came after the proxy's answer.
pub(crate) fn is_tunnel_open<'a>(
    parser: &mut ResponseParser,
    mut bytes: &'a [u8],
) -> io::Result<Option<&'a [u8]>> {
    match parser.next(&mut bytes).map_err(io::Error::other)? {
        Some(Part::Head(head)) if !head.is_success() => Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            format!("the proxy refused a tunnel with HTTP {}", head.status),
        )),
        part => Ok(part.map(|_| bytes)),
    }
}

fn fetch(stream: &mut dyn Stream, request: &[u8], until: Instant) -> io::Result<Fetched> {
    stream.write_all(request)?;
    let (mut parser, mut head, mut body) = (ResponseParser::default(), None, Vec::new());
    let mut buffer = [0; 16 * 1024];
    'reply: loop {
        let mut bytes = match stream.read(&mut buffer) {
            _ if body.len() > LARGEST_BODY || Instant::now() > until => {
                return Err(io::Error::other("the reply is too long"));
            }
            Ok(0) if head.is_some() && !parser.ends_at_close() => {
                return Err(io::Error::other("the reply broke off"));
            }
            Ok(0) => break,
            Ok(length) => &buffer[..length],
            Err(error) if parser.ends_at_close() && error.kind() != io::ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        };
        while let Some(part) = parser.next(&mut bytes).map_err(io::Error::other)? {
            match part {
                Part::Head(parsed) => head = Some(parsed),
                Part::Body(piece) => body.extend_from_slice(piece),
                Part::End => break 'reply,
            }
        }
    }
    Ok(Fetched {
        head: head.ok_or_else(|| io::Error::other("the server closed the connection without a reply"))?,
        body,
    })
}

/// Neither the resolver nor a trickling reply has a deadline of its own.
fn within<T: Send + 'static>(
    patience: Duration,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(work()).is_ok())?;
    receiver.recv_timeout(patience).unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
}
