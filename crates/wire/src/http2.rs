//! The client's side of an HTTP/2 connection that carries one stream at a time.
//!
//! The kernel stamps packets, so streams that shared a connection would share their times. The `h2` crate hides which
//! read brought which bytes.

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

/// What every peer allows until it says otherwise.
const FIRST_WINDOW: i64 = 65_535;
const LONGEST_FRAME: usize = 16_384;
/// So wide that no reply waits for us.
const OUR_WINDOW: u32 = (1 << 31) - 1;
const LONGEST_HEADERS: usize = 64 * 1024;
/// A peer that asks for answers and reads none is not followed further.
const MOST_UNSENT: usize = 64 << 20;

/// What a frame means to the present stream.
pub(crate) enum Signal<'a> {
    Head(Head),
    Data(&'a [u8]),
    /// With gRPC's status and message, if it gave them.
    End(Option<(String, String)>),
    /// The server dropped it, for this reason.
    Dropped(String),
    /// Nothing, though it came in the same read.
    Aside,
}

type Listener<'a> = &'a mut dyn FnMut(Signal);

pub struct Http2 {
    /// What is to be written.
    pub outbox: Vec<u8>,
    scheme: &'static str,
    held: Vec<u8>,
    fields: loona_hpack::Decoder<'static>,
    /// Headers whose last frame has not come, and whether they end their stream.
    block: (Vec<u8>, bool),
    has_settings: bool,
    is_going_away: bool,
    stream: u32,
    /// The request's body, from what has not been sent.
    body: std::collections::VecDeque<u8>,
    /// What may be sent: on a new stream, on this one, and on the connection.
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
            held: Vec::new(),
            fields: loona_hpack::Decoder::new(),
            block: Default::default(),
            has_settings: false,
            is_going_away: false,
            stream: 0,
            body: Default::default(),
            first_window: FIRST_WINDOW,
            stream_window: 0,
            window: FIRST_WINDOW,
            received: 0,
        };
        connection.fields.set_max_allowed_table_size(4096);
        let settings =
            [&[0, ENABLE_PUSH, 0, 0, 0, 0, 0, INITIAL_WINDOW_SIZE][..], &OUR_WINDOW.to_be_bytes()].concat();
        connection.write(SETTINGS, 0, 0, &settings);
        connection.write(WINDOW_UPDATE, 0, 0, &(OUR_WINDOW - FIRST_WINDOW as u32).to_be_bytes());
        connection
    }

    /// The server has given its settings.
    pub fn is_open(&self) -> bool {
        self.has_settings
    }

    pub fn takes_another(&self) -> bool {
        !self.is_going_away && self.body.is_empty() && self.stream < OUR_WINDOW - 2
    }

    /// Opens a stream for a request of ours, which has a body.
    pub fn begin(&mut self, request: &[u8]) {
        let split = memchr::memmem::find(request, b"\r\n\r\n").expect("a request has a head");
        let mut lines = str::from_utf8(&request[..split]).expect("its head is text").split("\r\n");
        let path = lines.next().and_then(|line| line.split(' ').nth(1)).unwrap_or("/");
        let named: Vec<_> = lines.filter_map(|line| line.split_once(": ")).collect();
        let host = named.iter().find(|(name, _)| *name == "host").map_or("", |field| field.1);
        let own = [
            (":method", "POST"),
            (":scheme", self.scheme),
            (":path", path),
            (":authority", host),
            ("te", "trailers"),
        ];
        let is_kept = |(name, _): &(&str, &str)| {
            !["host", "accept", "accept-encoding", "connection", "content-length"].contains(name)
        };
        let fields = own.into_iter().chain(named.iter().copied().filter(is_kept));
        let block = literals(fields);

        if self.received > 0 {
            let received = std::mem::take(&mut self.received);
            self.write(WINDOW_UPDATE, 0, 0, &received.to_be_bytes());
        }
        self.stream += if self.stream == 0 { 1 } else { 2 };
        let last = (block.len() - 1) / LONGEST_FRAME;
        for (at, part) in block.chunks(LONGEST_FRAME).enumerate() {
            self.write(
                if at == 0 { HEADERS } else { CONTINUATION },
                if at == last { END_HEADERS } else { 0 },
                self.stream,
                part,
            );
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
            if length > LONGEST_FRAME
                || !self.has_settings && kind != SETTINGS
                || self.outbox.len() > MOST_UNSENT
            {
                return Err("the reply is not HTTP/2".into());
            }
            let Some((payload, after)) = after.split_at_checked(length) else { break };
            self.take(kind, flags, number(&stream).unwrap_or(0), payload, listener)
                .ok_or("an HTTP/2 frame is malformed")?;
            rest = after;
        }
        if !rest.is_empty() {
            listener(Signal::Aside);
        }
        held.drain(..held.len() - rest.len());
        self.held = held;
        Ok(())
    }

    fn take(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8], listener: Listener) -> Option<()> {
        let is_ours = stream == self.stream && stream > 0;
        match kind {
            DATA => {
                self.received = self.received.saturating_add(payload.len() as u32);
                if is_ours {
                    listener(Signal::Data(unpadded(payload, flags)?));
                    (flags & END_STREAM != 0).then(|| listener(Signal::End(None)));
                    return Some(());
                }
            }
            HEADERS | CONTINUATION => {
                let mut part = payload;
                if kind == HEADERS {
                    part = unpadded(payload, flags)?.get(if flags & PRIORITY != 0 { 5.. } else { 0.. })?;
                    self.block.1 = flags & END_STREAM != 0;
                }
                self.block.0.extend_from_slice(Some(part).filter(|_| self.block.0.len() < LONGEST_HEADERS)?);
                if flags & END_HEADERS != 0 {
                    // Every block is decoded, since each may change the table that the next refers to.
                    self.end_headers(&mut |signal| {
                        if is_ours {
                            listener(signal)
                        }
                    })?;
                }
            }
            RST_STREAM if is_ours => {
                listener(Signal::Dropped(format!("the server reset the stream ({})", cause(payload)?)))
            }
            GOAWAY => {
                self.is_going_away = true;
                if number(payload)? < self.stream {
                    listener(Signal::Dropped(format!(
                        "the server sent GOAWAY ({})",
                        cause(payload.get(4..)?)?
                    )));
                }
            }
            SETTINGS if flags & ACK == 0 => {
                for setting in
                    payload.chunks_exact(6).filter(|setting| setting[..2] == [0, INITIAL_WINDOW_SIZE])
                {
                    let window = i64::from(number(&setting[2..])?);
                    (self.stream_window, self.first_window) =
                        (self.stream_window + window - self.first_window, window);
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
        listener(Signal::Aside);
        Some(())
    }

    fn end_headers(&mut self, listener: Listener) -> Option<()> {
        let (block, ends_stream) = std::mem::take(&mut self.block);
        let (mut status, mut grpc_status, mut message) = (None, None, String::new());
        let text = |value: &[u8]| percent_encoding::percent_decode(value).decode_utf8_lossy().into_owned();
        let decoded = self.fields.decode_with_cb(&block, |name, value| match &*name {
            b":status" => status = text(&value).parse().ok(),
            b"grpc-status" => grpc_status = Some(text(&value)),
            b"grpc-message" => message = text(&value),
            _ => {}
        });
        decoded.ok()?;
        if let Some(status) = status.filter(|&status| status >= 200) {
            listener(Signal::Head(Head { status, keep_alive: true, ..Head::default() }));
        }
        if ends_stream {
            listener(Signal::End(grpc_status.map(|status| (status, message))));
        }
        Some(())
    }

    fn send_body(&mut self) {
        while !self.body.is_empty() && self.window.min(self.stream_window) > 0 {
            let length = self.body.len().min(LONGEST_FRAME).min(self.window.min(self.stream_window) as usize);
            let flags = if length == self.body.len() { END_STREAM } else { 0 };
            frame(&mut self.outbox, DATA, flags, self.stream, &self.body.make_contiguous()[..length]);
            self.body.drain(..length);
            (self.window, self.stream_window) =
                (self.window - length as i64, self.stream_window - length as i64);
        }
    }

    fn write(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
        frame(&mut self.outbox, kind, flags, stream, payload);
    }
}

fn frame(out: &mut Vec<u8>, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
    let length = (payload.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload]
        .iter()
        .for_each(|part| out.extend_from_slice(part));
}

/// Fields that enter no table, so that whatever size the server gives its own does not matter.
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

/// Of 31 bits.
fn number(bytes: &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.first_chunk()?) & OUR_WINDOW)
}

fn unpadded(payload: &[u8], flags: u8) -> Option<&[u8]> {
    if flags & PADDED == 0 {
        Some(payload)
    } else {
        payload.get(1..payload.len().checked_sub((*payload.first()?).into())?)
    }
}

fn cause(bytes: &[u8]) -> Option<String> {
    const NAMES: &str = "NO_ERROR PROTOCOL_ERROR INTERNAL_ERROR FLOW_CONTROL_ERROR SETTINGS_TIMEOUT STREAM_CLOSED \
        FRAME_SIZE_ERROR REFUSED_STREAM CANCEL COMPRESSION_ERROR CONNECT_ERROR ENHANCE_YOUR_CALM";
    let code = number(bytes)?;
    Some(NAMES.split(' ').nth(code as usize).map_or_else(|| format!("error {code}"), str::to_owned))
}
