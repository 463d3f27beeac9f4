//! The server's address, found once before a run, and small requests to it that generate nothing.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::Duration;

use wire::{Endpoint, Head, Part, ResponseParser};

use crate::tls::{self, Tls};

const DEADLINE: Duration = Duration::from_secs(10);
const LARGEST_BODY: usize = 16 << 20;

#[derive(Clone)]
pub struct Peer {
    pub(crate) address: SocketAddr,
    pub(crate) tls: Option<Tls>,
}

pub struct Fetched {
    pub head: Head,
    pub body: Vec<u8>,
}

impl Peer {
    /// Picks the first of the host's addresses that takes a connection. No proxy is ever used.
    pub fn find(endpoint: &Endpoint) -> Result<Self, String> {
        let (host, port) = (endpoint.host(), endpoint.port());
        let tls = endpoint.is_tls().then(|| Tls::new(&host)).transpose()?;
        let addresses = within_deadline(move || (host, port).to_socket_addrs())
            .map_err(|cause| format!("cannot find the host {} ({cause}). Check --url", endpoint.host()))?;
        let addresses: Vec<_> = addresses.take(4).collect();
        let patience = DEADLINE / addresses.len().clamp(1, 2) as u32;
        let mut cause = io::Error::other("it has no address");
        for address in addresses {
            match TcpStream::connect_timeout(&address, patience) {
                Ok(_) => return Ok(Self { address, tls }),
                Err(error) => cause = error,
            }
        }
        Err(format!(
            "cannot connect to {} ({cause}). Start the server, or correct the host and port in --url",
            endpoint.display("")
        ))
    }

    /// The error names the cause and the fix.
    pub fn get(&self, request: Vec<u8>) -> Result<Fetched, String> {
        let peer = self.clone();
        within_deadline(move || peer.exchange(&request)).map_err(|error| match tls::explain(&error) {
            Some(explained) => explained,
            None if matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock) => {
                format!(
                    "no answer in {} s. Check that the server is ready, and the scheme in --url",
                    DEADLINE.as_secs()
                )
            }
            None => {
                let other = if self.tls.is_some() { "http" } else { "https" };
                format!("{error}. Check the port in --url, and whether it needs {other}://")
            }
        })
    }

    fn exchange(&self, request: &[u8]) -> io::Result<Fetched> {
        let socket = TcpStream::connect_timeout(&self.address, DEADLINE)?;
        socket.set_read_timeout(Some(DEADLINE))?;
        match &self.tls {
            Some(tls) => converse(rustls::StreamOwned::new(tls.session()?, socket), request),
            None => converse(socket, request),
        }
    }
}

fn converse(mut stream: impl Read + Write, request: &[u8]) -> io::Result<Fetched> {
    stream.write_all(request)?;
    let (mut parser, mut head, mut body) = (ResponseParser::default(), None, Vec::new());
    let mut buffer = [0; 16 * 1024];
    'reply: while body.len() <= LARGEST_BODY {
        let mut bytes = match stream.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => &buffer[..length],
            Err(_) if parser.ends_at_close() => break,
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
fn within_deadline<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(work()).is_ok())?;
    receiver.recv_timeout(DEADLINE).unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
}
