//! A fast path for streams. Most events differ from the one before only in their text, and comparing is
//! cheaper than parsing.

/// The bytes of an earlier event that held only one text, with that text cut out.
#[derive(Default)]
pub(crate) struct EventShape {
    around: Vec<u8>,
    cut_at: usize,
    /// Which of a chunk's texts it is.
    pub slot: usize,
    /// The index of the tool call, if the text is a fragment of one's arguments.
    pub call: Option<u32>,
}

impl EventShape {
    /// Remembers an event's shape. `text` must be a slice of `event`: the contents of one JSON string.
    pub fn learn(&mut self, event: &str, text: &str, slot: usize) {
        self.cut_at = text.as_ptr().addr() - event.as_ptr().addr();
        self.slot = slot;
        self.around.clear();
        self.around.extend_from_slice(&event.as_bytes()[..self.cut_at]);
        self.around.extend_from_slice(&event.as_bytes()[self.cut_at + text.len()..]);
    }

    /// The event's text, if it has this shape. Text with an escape in it is left to the parser.
    pub fn text_of<'a>(&self, event: &'a [u8]) -> Option<&'a str> {
        let (before, after) = self.around.split_at(self.cut_at);
        let text = event.strip_prefix(before)?.strip_suffix(after)?;
        let is_plain = text.iter().all(|&byte| byte >= b' ' && byte != b'"' && byte != b'\\');
        if is_plain && !text.is_empty() && !before.is_empty() { str::from_utf8(text).ok() } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_event_that_differs_in_its_text_alone_has_the_shape() {
        let (mut shape, event) = (EventShape::default(), r#"{"text":"ab","end":null}"#);
        assert_eq!(shape.text_of(b"[DONE]"), None);
        shape.learn(event, &event[9..11], 1);
        assert_eq!(shape.text_of(r#"{"text":"吞吐","end":null}"#.as_bytes()), Some("吞吐"));
        for other in [
            r#"{"text":"","end":null}"#,
            r#"{"text":"a","end":"x"}"#,
            r#"{"text":"a","error":"x","end":null}"#,
        ] {
            assert_eq!(shape.text_of(other.as_bytes()), None, "{other}");
        }
    }
}
