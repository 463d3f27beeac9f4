//! The pieces into which a container's runtime cuts a long line of its output.

use std::borrow::Cow;

use super::scan::Scanner;

const DOCKER: &[u8] = b"{\"log\":";
/// Docker cuts at 16 KiB. A shorter text with no line's end is from some other shipper, and is whole.
const LONG: usize = 16_000;

/// The text that a runtime's line holds, and whether more of it follows. `None` for any other line.
pub(super) fn piece(line: &[u8]) -> Option<(Cow<'_, [u8]>, bool)> {
    if let Some(value) = line.strip_prefix(DOCKER) {
        let text = Scanner::new(value).text()?;
        let goes_on = text.len() >= LONG && !text.ends_with(b"\n");
        return Some((text, goes_on));
    } else if !line.first()?.is_ascii_digit() {
        return None;
    }
    // Kubernetes writes a time, a stream, and P for a part or F for the last.
    let mut words = line.trim_ascii_end().splitn(4, |&byte| byte == b' ').skip(1);
    match (words.next()?, words.next()?) {
        (b"stdout" | b"stderr", tag @ (b"P" | b"F")) => {
            Some((words.next().unwrap_or_default().into(), tag == b"P"))
        }
        _ => None,
    }
}

/// Where the last line ends that is not followed by more of its text.
pub(super) fn end_of_whole_lines(bytes: &[u8]) -> Option<usize> {
    let mut end = memchr::memrchr(b'\n', bytes)?;
    loop {
        let before = memchr::memrchr(b'\n', &bytes[..end]);
        if piece(&bytes[before.map_or(0, |at| at + 1)..end]).is_none_or(|(_, goes_on)| !goes_on) {
            return Some(end + 1);
        }
        end = before?;
    }
}
