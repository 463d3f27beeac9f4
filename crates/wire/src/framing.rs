//! JetStream's two ways of putting messages end to end: gRPC's length prefix, and bare JSON objects.

use crate::sse::MAX_EVENT_BYTES;

/// Splits a body into messages, holding any that has not all arrived.
#[derive(Default)]
pub(crate) struct Messages {
    held: Vec<u8>,
    /// How much of a JSON object has been scanned, and below, the scanner's state there.
    scanned: usize,
    depth: u32,
    in_string: bool,
    after_backslash: bool,
}

type Each<'a> = &'a mut dyn FnMut(&[u8]);

impl Messages {
    pub fn feed_prefixed(&mut self, bytes: &[u8], each: Each) -> Result<(), String> {
        self.held.extend_from_slice(bytes);
        let mut rest = &self.held[..];
        while let Some((&[is_compressed, length @ ..], after)) = rest.split_first_chunk::<5>() {
            let length = u32::from_be_bytes(length) as usize;
            if is_compressed != 0 || length > MAX_EVENT_BYTES {
                return Err(format!("a gRPC message is compressed, or longer than {MAX_EVENT_BYTES} bytes"));
            }
            let Some((message, after)) = after.split_at_checked(length) else { break };
            each(message);
            rest = after;
        }
        self.held.drain(..self.held.len() - rest.len());
        Ok(())
    }

    pub fn feed_objects(&mut self, bytes: &[u8], each: Each) -> Result<(), String> {
        self.held.extend_from_slice(bytes);
        let mut start = 0;
        for (at, &byte) in self.held.iter().enumerate().skip(self.scanned) {
            match byte {
                _ if std::mem::take(&mut self.after_backslash) => {}
                b'\\' if self.in_string => self.after_backslash = true,
                b'"' if self.depth > 0 => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' => self.depth += 1,
                _ if self.depth == 0 && byte.is_ascii_whitespace() => start = at + 1,
                _ if self.depth == 0 => return Err("the reply is not JetStream's JSON objects".into()),
                b'}' => {
                    self.depth -= 1;
                    if self.depth == 0 {
                        each(&self.held[start..=at]);
                        start = at + 1;
                    }
                }
                _ => {}
            }
        }
        self.held.drain(..start);
        self.scanned = self.held.len();
        if self.scanned > MAX_EVENT_BYTES {
            return Err(format!("an object is longer than {MAX_EVENT_BYTES} bytes"));
        }
        Ok(())
    }

    pub fn is_mid_message(&self) -> bool {
        !self.held.is_empty()
    }
}
