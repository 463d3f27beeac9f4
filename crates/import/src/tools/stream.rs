//! Replies that a tool kept as they came, judged again by our own decoder.

use ledger::{CountSource, Ending, Outcome};
use wire::{Read, Reply, ReplyDecoder};

use super::output;

/// The reply that these pieces of a body make, and what each of them brought.
pub(super) fn decode(pieces: &[&str]) -> (Reply, Vec<Read>) {
    // A tool that keeps each event by itself may leave out the empty line after it.
    let gap = |at: usize| {
        let is_bare = pieces[at].ends_with(['}', ']']) && pieces.len() > 1;
        let is_followed = pieces.get(at + 1).is_none_or(|next| next.starts_with("data:"));
        if is_bare && is_followed && pieces[0].starts_with("data:") { "\n\n" } else { "" }
    };
    let length: usize = (0..pieces.len()).map(|at| pieces[at].len() + gap(at).len()).sum();
    let mut decoder = ReplyDecoder::new(ledger::Api::Chat, None);
    decoder.feed(format!("HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n").as_bytes());
    let reads = (0..pieces.len()).map(|at| decoder.feed([pieces[at], gap(at)].concat().as_bytes())).collect();
    decoder.close();
    (decoder.into_reply(), reads)
}

/// Gives an attempt that its tool called a success the outcome and the counts that its reply shows.
pub(super) fn judge(ending: &mut Ending, reply: &Reply) {
    ending.finish_reason = reply.finish_reason.clone();
    ending.quirks = reply.quirks.clone();
    if let Some(fault) = reply.verdict() {
        (ending.outcome, ending.error) = (Outcome::Failed, Some(fault));
    }
    ending.output = output(reply.usage.output.map(|tokens| tokens.0), CountSource::Usage).or(ending.output);
    (ending.cached_tokens, ending.reasoning_tokens) = (reply.usage.cached, reply.usage.reasoning);
}
