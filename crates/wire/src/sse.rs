//! Server-sent events: whole events out of a stream that is split anywhere.

/// The most that one event may hold, so that a runaway stream cannot fill memory.
pub(crate) const MAX_EVENT_BYTES: usize = 16 << 20;

/// One server-sent event.
pub(crate) struct Event<'a> {
    pub data: &'a [u8],
    /// It is named `error`, or its data came in an `error:` field, as older llama.cpp sends.
    pub is_error: bool,
}

/// Splits a body into events. Its buffers are reused, so a steady stream allocates nothing.
#[derive(Default)]
pub(crate) struct Framer {
    /// A line that has not all arrived.
    line: Vec<u8>,
    data: Vec<u8>,
    is_error: bool,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
}

impl Framer {
    pub fn feed(&mut self, mut bytes: &[u8], on_event: &mut impl FnMut(Event)) -> Result<(), String> {
        while let Some(&first) = bytes.first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                self.line.extend_from_slice(bytes);
                break;
            };
            // The usual event is one line in one read, and needs no copy.
            if let (Some(data), Some(rest)) =
                (bytes[..end].strip_prefix(b"data:"), bytes[end..].strip_prefix(b"\n\n"))
                && !self.is_mid_event()
            {
                emit(data, &mut self.is_error, on_event);
                bytes = rest;
                continue;
            }
            self.after_cr = bytes[end] == b'\r';
            self.end_line(&bytes[..end], on_event);
            bytes = &bytes[end + 1..];
        }
        if self.line.len() + self.data.len() > MAX_EVENT_BYTES {
            return Err(format!("an event is longer than {MAX_EVENT_BYTES} bytes"));
        }
        Ok(())
    }

    /// The body is over: an event that lacks only its blank line still counts.
    pub fn finish(&mut self, on_event: &mut impl FnMut(Event)) {
        self.end_line(&[], on_event);
        self.end_line(&[], on_event);
    }

    pub fn is_mid_event(&self) -> bool {
        !self.line.is_empty() || !self.data.is_empty()
    }

    fn end_line(&mut self, tail: &[u8], on_event: &mut impl FnMut(Event)) {
        let line = if self.line.is_empty() {
            tail
        } else {
            self.line.extend_from_slice(tail);
            &self.line
        };
        let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line);
        if line.is_empty() {
            emit(&self.data, &mut self.is_error, on_event);
            self.data.clear();
        } else if let Some(data) = line.strip_prefix(b"data:").or_else(|| line.strip_prefix(b"error:")) {
            self.is_error |= line[0] == b'e';
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.is_error = name.trim_ascii() == b"error";
        }
        self.line.clear();
    }
}

fn emit(data: &[u8], is_error: &mut bool, on_event: &mut impl FnMut(Event)) {
    let event = Event { data: data.trim_ascii(), is_error: std::mem::take(is_error) };
    if !event.data.is_empty() {
        on_event(event);
    }
}
