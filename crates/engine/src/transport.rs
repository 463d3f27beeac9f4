//! One non-blocking connection. TLS is driven by hand, so that the kernel's timestamps can be read beneath
//! it.

use std::io::{self, BufRead, ErrorKind, IoSlice, Write};
use std::os::fd::AsFd;

use ledger::{Nanos, TimestampSource};
use mio::net::TcpStream;
use rustls::ClientConnection;
use wire::{Http2, Request, ResponseParser};

use crate::address::{ServerAddress, read_tunnel_answer};
use crate::platform;

/// A connection that carries no request is read at most this often in a row. Only a flood takes more.
pub(crate) const MAX_IDLE_READS: usize = 16;

/// The most pieces of a request in one write. Systems take up to 1,024.
const MAX_PIECES: usize = 1024;

/// A worker's space for reads, shared by all its connections.
pub(crate) struct Buffers {
    raw: Box<[u8]>,
    plain: Vec<u8>,
}

impl Default for Buffers {
    fn default() -> Self {
        Self { raw: vec![0; 256 * 1024].into(), plain: Vec::new() }
    }
}

/// The result of one read, decrypted.
pub(crate) struct Received<'a> {
    pub bytes: &'a [u8],
    pub stamp: Option<Nanos>,
    /// The socket may hold more.
    pub filled: bool,
    /// Nothing follows these bytes.
    pub closed: bool,
}

/// A socket with the layers above it: any proxy tunnel, TLS and HTTP/2.
pub(crate) struct Transport {
    pub socket: TcpStream,
    tls: Option<Box<ClientConnection>>,
    pub http2: Option<Box<Http2>>,
    /// Parses the proxy's answer, until the tunnel is open.
    tunnel: Option<Box<ResponseParser>>,
    connected: bool,
    /// Unencrypted bytes to write before any request: the CONNECT request, or HTTP/2 frames.
    queue: Vec<u8>,
    /// The bytes of an unencrypted HTTP/1.1 request that are still to be written. TLS keeps its own queue.
    unsent: usize,
}

impl Transport {
    pub fn dial(address: &ServerAddress, stamps: TimestampSource) -> io::Result<Self> {
        let socket = TcpStream::connect(address.socket)?;
        // Some systems refuse options on a connection that has already failed, which `advance` then reports.
        let _ = socket.set_nodelay(true);
        if stamps == TimestampSource::Kernel {
            platform::ask_for_stamps(socket.as_fd())?;
        }
        let tls = address.tls.as_ref().map(|tls| tls.session().map(Box::new)).transpose()?;
        let http2 = address.is_grpc.then(|| Box::new(Http2::new(tls.is_some())));
        let tunnel = address.tunnel_request.as_ref().map(|_| Box::default());
        let queue = address.tunnel_request.clone().unwrap_or_default();
        Ok(Self { socket, tls, http2, tunnel, connected: false, queue, unsent: 0 })
    }

    /// Continues the TCP, proxy, TLS and HTTP/2 handshakes. True once a request can be written.
    pub fn advance(&mut self, buffers: &mut Buffers) -> io::Result<bool> {
        if !self.connected {
            if let Some(error) = self.socket.take_error()? {
                return Err(error);
            }
            self.connected = self.socket.peer_addr().is_ok();
        }
        for _ in 0..MAX_IDLE_READS {
            if !self.connected || !self.is_handshaking() {
                break;
            }
            self.flush(None)?;
            match self.receive(buffers)? {
                Some(Received { closed: true, .. }) => return Err(ErrorKind::ConnectionAborted.into()),
                Some(Received { bytes, .. }) => self.take_handshake_bytes(bytes)?,
                None => break,
            }
            self.flush(None)?;
        }
        Ok(self.connected && !self.is_handshaking())
    }

    fn take_handshake_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some(parser) = &mut self.tunnel {
            let Some(rest) = read_tunnel_answer(parser, bytes)? else { return Ok(()) };
            self.tunnel = None;
            return self.take_handshake_bytes(rest);
        }
        if !self.take_idle_bytes(bytes) {
            return Err(io::Error::other("the server does not take HTTP/2"));
        }
        Ok(())
    }

    /// Takes bytes that came while no request was in flight, and says whether the connection is still usable.
    /// Only TLS and HTTP/2 may send any.
    pub fn take_idle_bytes(&mut self, bytes: &[u8]) -> bool {
        self.http2.as_mut().map_or(bytes.is_empty(), |http2| http2.idle(bytes))
    }

    /// Does all that comes before the first write, so that the send time can be read just before it.
    pub fn stage(&mut self, request: &Request) -> io::Result<()> {
        let mut length = request.pieces().map(<[u8]>::len).sum();
        match (&mut self.http2, &mut self.tls) {
            (Some(http2), _) => http2.begin(request.bytes()),
            (None, Some(tls)) => {
                while length > 0 {
                    match write_end(&mut tls.writer(), request, length)? {
                        0 => return Err(ErrorKind::WriteZero.into()),
                        written => length -= written,
                    }
                }
            }
            (None, None) => self.unsent = length,
        }
        self.take_frames()
    }

    /// Writes as much of the staged request as the socket takes.
    pub fn flush(&mut self, request: Option<&Request>) -> io::Result<()> {
        loop {
            // Frames wait in the outbox, which has a limit, while the server is not reading.
            if self.http2.is_some() && !self.has_unsent() {
                self.take_frames()?;
            }
            if !self.has_unsent() {
                break;
            }
            let written = match &mut self.tls {
                _ if !self.queue.is_empty() => {
                    self.socket.write(&self.queue).inspect(|&sent| drop(self.queue.drain(..sent)))
                }
                Some(tls) => tls.write_tls(&mut self.socket),
                None => {
                    let request = request.expect("a connection with unsent bytes has a request");
                    write_end(&mut self.socket, request, self.unsent).inspect(|sent| self.unsent -= sent)
                }
            };
            match written {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn take_frames(&mut self) -> io::Result<()> {
        let (Some(http2), None) = (&mut self.http2, &self.tunnel) else { return Ok(()) };
        match &mut self.tls {
            Some(tls) => tls.writer().write_all(&http2.outbox)?,
            None => self.queue.extend_from_slice(&http2.outbox),
        }
        http2.outbox.clear();
        Ok(())
    }

    pub fn has_unsent(&self) -> bool {
        !self.queue.is_empty()
            || self.tunnel.is_none() && self.tls.as_ref().map_or(self.unsent > 0, |tls| tls.wants_write())
    }

    /// One read. `None` if the socket is empty.
    pub fn receive<'a>(&mut self, buffers: &'a mut Buffers) -> io::Result<Option<Received<'a>>> {
        let Buffers { raw, plain } = buffers;
        let (length, stamp) = match platform::receive(self.socket.as_fd(), raw) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
            other => other?,
        };
        let mut received =
            Received { bytes: &raw[..length], stamp, filled: length == raw.len(), closed: length == 0 };
        if let Some(tls) = &mut self.tls
            && self.tunnel.is_none()
        {
            plain.clear();
            received.closed |= decrypt(tls, received.bytes, plain)?;
            received.bytes = plain;
        }
        Ok(Some(received))
    }

    fn is_handshaking(&self) -> bool {
        self.tunnel.is_some()
            || self.tls.as_ref().is_some_and(|tls| tls.is_handshaking())
            || self.http2.as_ref().is_some_and(|http2| !http2.is_open())
    }
}

/// One write of a request's last `left` bytes, straight from the pieces that it shares with others.
fn write_end(writer: &mut impl Write, request: &Request, left: usize) -> io::Result<usize> {
    let done = request.pieces().map(<[u8]>::len).sum::<usize>() - left;
    if request.pieces().nth(1).is_none() {
        return writer.write(&request.bytes()[done..]);
    }
    let mut pieces: Vec<_> = request.pieces().map(IoSlice::new).collect();
    let mut rest = &mut pieces[..];
    IoSlice::advance_slices(&mut rest, done);
    writer.write_vectored(&rest[..rest.len().min(MAX_PIECES)])
}

/// Appends the plain text of `records` to `plain`. True if the server has closed the session.
fn decrypt(tls: &mut ClientConnection, mut records: &[u8], plain: &mut Vec<u8>) -> io::Result<bool> {
    while !records.is_empty() {
        tls.read_tls(&mut records)?;
        let state = tls.process_new_packets().map_err(io::Error::other)?;
        let mut reader = tls.reader();
        while let Ok(piece @ [_, ..]) = reader.fill_buf() {
            let length = piece.len();
            plain.extend_from_slice(piece);
            reader.consume(length);
        }
        if state.peer_has_closed() {
            return Ok(true);
        }
    }
    Ok(false)
}
