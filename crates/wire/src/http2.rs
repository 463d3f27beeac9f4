//! The client's side of an HTTP/2 connection that carries one stream at a time.
//!
//! The kernel timestamps packets, so streams that shared a connection would share their times. The `h2` crate
//! is not used because it hides which read brought which bytes.

use crate::Head;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;
const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;
const PADDED: u8 = 8;
const PRIORITY: u8 = 32;
const ENABLE_PUSH: u8 = 2;
const INITIAL_WINDOW_SIZE: u8 = 4;

/// The flow-control window that every peer allows until it says otherwise.
const FIRST_WINDOW: i64 = 65_535;
const MAX_FRAME: usize = 16_384;
/// The largest window there is, so that flow control never delays a reply.
const OUR_WINDOW: u32 = (1 << 31) - 1;
const MAX_HEADER_BYTES: usize = 64 * 1024;
/// A server that sends pings and never reads our answers is given up on past this many bytes.
const MAX_UNSENT: usize = 64 << 20;

/// What a frame means for the current stream.
pub(crate) enum Signal<'a> {
    Head(Head),
    Data(&'a [u8]),
    /// With gRPC's status and message, if it gave them.
    End(Option<(String, String)>),
    /// The server dropped the stream, for this reason.
    Dropped(String),
    /// Nothing, except that the frame came in the same read.
    Other,
}

type Listener<'a> = &'a mut dyn FnMut(Signal);

/// The state of one HTTP/2 connection. It parses and builds frames, and does no I/O.
#[derive(Default)]
pub struct Http2 {
    /// Frames that wait to be written to the socket.
    pub outbox: Vec<u8>,
    scheme: &'static str,
    held: Vec<u8>,
    fields: loona_hpack::Decoder<'static>,
    /// A header block whose last frame has not come, and whether it ends its stream.
    block: Vec<u8>,
    block_ends_stream: bool,
    has_settings: bool,
    is_going_away: bool,
    stream: u32,
    /// The part of the request's body that has not been sent.
    body: std::collections::VecDeque<u8>,
    /// How many bytes may be sent: on a new stream, on this stream, and on the connection.
    first_window: i64,
    stream_window: i64,
    window: i64,
    /// What has been received since the connection's window was last restored.
    received: u32,
}

impl Http2 {
    pub fn new(is_tls: bool) -> Self {
        let mut connection = Self {
            outbox: PREFACE.into(),
            scheme: if is_tls { "https" } else { "http" },
            first_window: FIRST_WINDOW,
            window: FIRST_WINDOW,
            ..Self::default()
        };
        connection.fields.set_max_allowed_table_size(4096);
        let settings =
            [&[0, ENABLE_PUSH, 0, 0, 0, 0, 0, INITIAL_WINDOW_SIZE][..], &OUR_WINDOW.to_be_bytes()].concat();
        connection.write(SETTINGS, 0, 0, &settings);
        connection.write(WINDOW_UPDATE, 0, 0, &(OUR_WINDOW - FIRST_WINDOW as u32).to_be_bytes());
        connection
    }

    /// Whether the server has sent its settings.
    pub fn is_open(&self) -> bool {
        self.has_settings
    }

    /// Whether another stream can be opened.
    pub fn takes_another(&self) -> bool {
        !self.is_going_away && self.body.is_empty() && self.stream < OUR_WINDOW - 2
    }

    /// Opens a stream for a request that is written as HTTP/1.1 and has a body.
    pub fn begin(&mut self, request: &[u8]) {
        let split = memchr::memmem::find(request, b"\r\n\r\n").expect("a request has a head");
        let mut lines = str::from_utf8(&request[..split]).expect("its head is text").split("\r\n");
        let path = lines.next().and_then(|line| line.split(' ').nth(1)).unwrap_or("/");
        let named: Vec<_> = lines.filter_map(|line| line.split_once(": ")).collect();
        let host = named.iter().find(|(name, _)| *name == "host").map_or("", |field| field.1);
        let own = [(":method", "POST"), (":scheme", self.scheme), (":path", path), (":authority", host)];
        let dropped = ["host", "accept", "accept-encoding", "connection", "content-length"];
        let kept = named.into_iter().filter(|(name, _)| !dropped.contains(name));
        let block = literals(own.into_iter().chain([("te", "trailers")]).chain(kept));

        if self.received > 0 {
            let received = std::mem::take(&mut self.received);
            self.write(WINDOW_UPDATE, 0, 0, &received.to_be_bytes());
        }
        self.stream += if self.stream == 0 { 1 } else { 2 };
        let last = (block.len() - 1) / MAX_FRAME;
        for (at, part) in block.chunks(MAX_FRAME).enumerate() {
            let kind = if at == 0 { HEADERS } else { CONTINUATION };
            self.write(kind, if at == last { END_HEADERS } else { 0 }, self.stream, part);
        }
        self.body.extend(&request[split + 4..]);
        self.stream_window = self.first_window;
        self.send_body();
    }

    /// Takes bytes while no stream is open. False if the connection is of no more use.
    pub fn idle(&mut self, bytes: &[u8]) -> bool {
        self.feed(bytes, &mut |_| {}).is_ok() && !self.is_going_away
    }

    pub(crate) fn feed(&mut self, bytes: &[u8], listener: Listener) -> Result<(), String> {
        let mut held = std::mem::take(&mut self.held);
        held.extend_from_slice(bytes);
        let mut rest = &held[..];
        while let Some((&[a, b, c, kind, flags, stream @ ..], after)) = rest.split_first_chunk::<9>() {
            let length = u32::from_be_bytes([0, a, b, c]) as usize;
            let lacks_settings = !self.has_settings && kind != SETTINGS;
            if length > MAX_FRAME || lacks_settings || self.outbox.len() > MAX_UNSENT {
                return Err("the reply is not HTTP/2".into());
            }
            let Some((payload, after)) = after.split_at_checked(length) else { break };
            self.take(kind, flags, number(&stream).unwrap_or(0), payload, listener)
                .ok_or("an HTTP/2 frame is malformed")?;
            rest = after;
        }
        if !rest.is_empty() {
            listener(Signal::Other);
        }
        held.drain(..held.len() - rest.len());
        self.held = held;
        Ok(())
    }

    /// Handles one frame. `None` if it is malformed.
    fn take(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8], listener: Listener) -> Option<()> {
        let is_ours = stream == self.stream && stream > 0;
        match kind {
            DATA => {
                self.received = self.received.saturating_add(payload.len() as u32);
                if is_ours {
                    listener(Signal::Data(unpadded(payload, flags)?));
                    if flags & END_STREAM != 0 {
                        listener(Signal::End(None));
                    }
                    return Some(());
                }
            }
            HEADERS | CONTINUATION => {
                let mut part = payload;
                if kind == HEADERS {
                    part = unpadded(payload, flags)?.get(if flags & PRIORITY != 0 { 5.. } else { 0.. })?;
                    self.block_ends_stream = flags & END_STREAM != 0;
                }
                if self.block.len() >= MAX_HEADER_BYTES {
                    return None;
                }
                self.block.extend_from_slice(part);
                if flags & END_HEADERS != 0 {
                    // Every block is decoded, since each may change the table that the next refers to.
                    self.end_headers(is_ours, listener)?;
                }
            }
            RST_STREAM if is_ours => {
                listener(Signal::Dropped(format!("the server reset the stream ({})", cause(payload)?)))
            }
            GOAWAY => {
                self.is_going_away = true;
                if number(payload)? < self.stream {
                    let cause = cause(payload.get(4..)?)?;
                    listener(Signal::Dropped(format!("the server sent GOAWAY ({cause})")));
                }
            }
            SETTINGS if flags & ACK == 0 => {
                for setting in payload.chunks_exact(6).filter(|it| it[..2] == [0, INITIAL_WINDOW_SIZE]) {
                    let window = i64::from(number(&setting[2..])?);
                    self.stream_window += window - self.first_window;
                    self.first_window = window;
                }
                self.has_settings = true;
                self.write(SETTINGS, ACK, 0, &[]);
            }
            PING if flags & ACK == 0 => self.write(PING, ACK, 0, payload),
            WINDOW_UPDATE if stream == 0 => self.window += i64::from(number(payload)?),
            WINDOW_UPDATE if is_ours => self.stream_window += i64::from(number(payload)?),
            _ => {}
        }
        self.send_body();
        listener(Signal::Other);
        Some(())
    }

    fn end_headers(&mut self, is_ours: bool, listener: Listener) -> Option<()> {
        let block = std::mem::take(&mut self.block);
        let (mut status, mut grpc_status, mut message) = (None, None, String::new());
        let text = |value: &[u8]| percent_encoding::percent_decode(value).decode_utf8_lossy().into_owned();
        let decoded = self.fields.decode_with_cb(&block, |name, value| match &*name {
            b":status" => status = text(&value).parse().ok(),
            b"grpc-status" => grpc_status = Some(text(&value)),
            b"grpc-message" => message = text(&value),
            _ => {}
        });
        decoded.ok()?;
        if is_ours && let Some(status @ 200..) = status {
            listener(Signal::Head(Head { status, keep_alive: true, ..Head::default() }));
        }
        if std::mem::take(&mut self.block_ends_stream) && is_ours {
            listener(Signal::End(grpc_status.map(|status| (status, message))));
        }
        Some(())
    }

    fn send_body(&mut self) {
        while !self.body.is_empty() && self.window.min(self.stream_window) > 0 {
            let length = self.body.len().min(MAX_FRAME).min(self.window.min(self.stream_window) as usize);
            let flags = if length == self.body.len() { END_STREAM } else { 0 };
            frame(&mut self.outbox, DATA, flags, self.stream, &self.body.make_contiguous()[..length]);
            self.body.drain(..length);
            self.window -= length as i64;
            self.stream_window -= length as i64;
        }
    }

    fn write(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
        frame(&mut self.outbox, kind, flags, stream, payload);
    }
}

fn frame(out: &mut Vec<u8>, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
    let length = (payload.len() as u32).to_be_bytes();
    for part in [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload] {
        out.extend_from_slice(part);
    }
}

/// Encodes headers without HPACK's dynamic table, so that the size of the server's table does not matter.
fn literals<'a>(fields: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<u8> {
    let mut block = Vec::new();
    for (name, value) in fields {
        block.push(0);
        for text in [name, value] {
            block.extend(loona_hpack::encoder::encode_integer(text.len(), 7));
            block.extend_from_slice(text.as_bytes());
        }
    }
    block
}

/// Reads a 31-bit number.
fn number(bytes: &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.first_chunk()?) & OUR_WINDOW)
}

fn unpadded(payload: &[u8], flags: u8) -> Option<&[u8]> {
    if flags & PADDED == 0 {
        return Some(payload);
    }
    payload.get(1..payload.len().checked_sub((*payload.first()?).into())?)
}

/// The name of an HTTP/2 error code.
fn cause(bytes: &[u8]) -> Option<String> {
    const NAMES: &str = "NO_ERROR PROTOCOL_ERROR INTERNAL_ERROR FLOW_CONTROL_ERROR SETTINGS_TIMEOUT STREAM_CLOSED \
        FRAME_SIZE_ERROR REFUSED_STREAM CANCEL COMPRESSION_ERROR CONNECT_ERROR ENHANCE_YOUR_CALM";
    let code = number(bytes)?;
    Some(NAMES.split(' ').nth(code as usize).map_or_else(|| format!("error {code}"), str::to_owned))
}
