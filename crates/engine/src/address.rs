//! Finding a server's address once, before a run, so that no request waits for DNS.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::Duration;

use wire::{Endpoint, Part, ResponseParser};

use crate::tls::Tls;

const TIMEOUT: Duration = Duration::from_secs(10);

/// A server's resolved address, with what it takes to open a connection to it.
#[derive(Clone)]
pub struct ServerAddress {
    /// Where to connect: the proxy if there is one, else the server.
    pub(crate) socket: SocketAddr,
    /// The CONNECT request to send first, if the proxy has to open a tunnel.
    pub(crate) tunnel_request: Option<Vec<u8>>,
    pub(crate) tls: Option<Tls>,
    pub(crate) is_grpc: bool,
}

impl ServerAddress {
    /// Picks the first of the host's addresses that accepts a connection. The error names the cause and the fix.
    pub(crate) fn resolve(endpoint: &Endpoint) -> Result<Self, String> {
        let next_hop = endpoint.proxy().unwrap_or(endpoint);
        let (host, flag) = (next_hop.host(), next_hop.flag);
        let tls = endpoint.is_tls().then(|| Tls::new(&endpoint.host(), endpoint.is_grpc)).transpose()?;
        let sockets = look_up(host.clone(), next_hop.port())
            .map_err(|cause| format!("cannot find the host {host} ({cause}). Check {flag}"))?;
        log::debug!("{host} resolves to {sockets:?}");
        let timeout = TIMEOUT / sockets.len().clamp(1, 2) as u32;
        let mut cause = io::Error::other("it has no address");
        for socket in sockets {
            let Err(error) = TcpStream::connect_timeout(&socket, timeout) else {
                return Ok(Self {
                    socket,
                    tunnel_request: endpoint.tunnel_request(),
                    tls,
                    is_grpc: endpoint.is_grpc,
                });
            };
            log::debug!("cannot connect to {socket}: {error}");
            cause = error;
        }
        let url = next_hop.display("");
        Err(format!(
            "cannot connect to {url} ({cause}). Start the server, or correct the host and port in {flag}"
        ))
    }
}

/// The host's first few addresses. The system's resolver has no timeout, so it runs on a thread of its own.
fn look_up(host: String, port: u16) -> io::Result<Vec<SocketAddr>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send((host, port).to_socket_addrs()).is_ok())?;
    let found = receiver.recv_timeout(TIMEOUT).map_err(|_| io::ErrorKind::TimedOut)??;
    Ok(found.take(4).collect())
}

/// Reads more of a proxy's answer to CONNECT. Once the tunnel is open, returns the bytes after that answer.
pub(crate) fn read_tunnel_answer<'a>(
    parser: &mut ResponseParser,
    mut bytes: &'a [u8],
) -> io::Result<Option<&'a [u8]>> {
    match parser.next(&mut bytes).map_err(io::Error::other)? {
        Some(Part::Head(head)) if !head.is_success() => {
            let message = format!("the proxy refused a tunnel with HTTP {}", head.status);
            Err(io::Error::new(io::ErrorKind::PermissionDenied, message))
        }
        part => Ok(part.map(|_| bytes)),
    }
}
