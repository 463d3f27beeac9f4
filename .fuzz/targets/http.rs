//! A response parses alike wherever its bytes are split.
#![no_main]

use wire::{Part, ResponseParser};

/// The status, the body and whether it ended, unless it is refused.
fn parse<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Option<(u16, Vec<u8>, bool)> {
    let (mut parser, mut status, mut body) = (ResponseParser::default(), 0, Vec::new());
    for mut piece in pieces {
        while let Some(part) = parser.next(&mut piece).ok()? {
            match part {
                Part::Head(head) => status = head.status,
                Part::Body(bytes) => body.extend_from_slice(bytes),
                Part::End => return Some((status, body, true)),
            }
        }
    }
    Some((status, body, false))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [whole, split] = [bytes.len().max(1), bytes.len() % 7 + 1].map(|size| parse(bytes.chunks(size)));
    assert_eq!(whole.filter(|it| it.2), split.filter(|it| it.2));
});
