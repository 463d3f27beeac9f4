//! One attempt from its beginning to its end. It takes bytes and times, and touches no socket.

use std::time::SystemTime;

use ledger::{Count, CountSource, Ending, Fault, FaultKind, InputTokens, Nanos, Outcome, ServerDate, Upload};
use wire::{Capture, Http2, Progress, RawText, Read, ReplyDecoder, RetryAfter};

use crate::clock::Arrival;
use crate::pacer::Ticket;
use crate::requests::PreparedRequest;
use crate::timeline::Timeline;

/// How long a server may take to end the body after the finish reason, and after `[DONE]` or an error.
const AFTER_FINISH: Nanos = Nanos::from_secs(5);
const AFTER_DONE: Nanos = Nanos::from_millis(100);

/// A generous `max_tokens` may never be reached, so no more room than this is reserved.
const MAX_RESERVED_EVENTS: u32 = 16 * 1024;

/// A request that has a slot, and the number of its next attempt, from 1.
pub(crate) struct Job {
    pub ticket: Ticket,
    pub prepared: PreparedRequest,
    pub attempt: u32,
}

/// An attempt that is in flight.
pub(crate) struct Flight {
    pub job: Job,
    pub begun: Nanos,
    pub sent: Option<Nanos>,
    /// When the last byte of a request with images or audio was seen to have left.
    pub uploaded: Option<Nanos>,
    /// How long the attempt waited for its connection to open.
    pub connect: Nanos,
    pub resent: bool,
    /// The connection had been idle, so the server may have closed it before the request came.
    pub on_idle_connection: bool,
    /// When the connection closed, while it is not yet known whether the request was read.
    pub closed_at: Option<Nanos>,
    /// The worker was overloaded, and read several of this reply's tokens at once.
    pub gaps_given_up: bool,
    /// When the latest bytes arrived.
    pub heard_at: Option<Nanos>,
    /// When the reply's head had arrived, or its latest bytes until it has.
    head_at: Nanos,
    timeout_at: Nanos,
    decoder: ReplyDecoder,
    capture: Capture,
    timeline: Timeline,
    /// The progress, and when it was made. Tokens after a finish reason open the reply again.
    progress: (Progress, Nanos),
}

/// An attempt that has ended.
pub(crate) struct Finished {
    pub job: Job,
    pub ending: Ending,
    pub text: Option<RawText>,
    /// The unparsed body, if it is of vectors or scores.
    pub pooled: Vec<u8>,
    pub capture: Capture,
    pub retry_after: Option<Nanos>,
    pub reusable: bool,
}

/// The fault of an attempt that was still in flight when its stage ended.
pub(crate) fn stopped() -> Fault {
    Fault::new(FaultKind::Stopped, "the run stopped")
}

impl Flight {
    pub fn new(job: Job, begun: Nanos, timeout: Nanos) -> Self {
        Self {
            job,
            begun,
            sent: None,
            uploaded: None,
            connect: Nanos::ZERO,
            resent: false,
            on_idle_connection: false,
            closed_at: None,
            gaps_given_up: false,
            heard_at: None,
            head_at: begun,
            timeout_at: begun + timeout,
            decoder: ReplyDecoder::default(),
            capture: Capture::default(),
            timeline: Timeline::default(),
            progress: (Progress::Open, begun),
        }
    }

    /// Reserves memory for the whole reply. Called after the write, which it must not delay.
    pub fn reserve(&mut self, keep_text: bool) {
        let api = self.job.prepared.api;
        let events = self.job.prepared.target_output.0.min(MAX_RESERVED_EVENTS) as usize;
        self.timeline.reserve(events);
        self.capture = Capture::new();
        self.decoder = ReplyDecoder::new(api, keep_text.then(|| RawText::with_capacity(events * 8)));
    }

    pub fn feed(&mut self, http2: Option<&mut Http2>, bytes: &[u8], arrival: Arrival) -> Read {
        let floor = self.heard_at.or(self.sent).unwrap_or(self.begun);
        let arrival =
            Arrival { earliest: arrival.earliest.max(floor), latest: arrival.latest.max(floor), ..arrival };
        self.heard_at = Some(arrival.latest);
        if self.decoder.head().is_none() {
            self.head_at = arrival.latest;
        }
        let read = match http2 {
            Some(connection) => self.decoder.feed_http2(connection, bytes),
            None => {
                let read = self.decoder.feed(bytes);
                self.capture.add(bytes, self.decoder.head().map(|head| head.status));
                read
            }
        };
        self.timeline.add(read, arrival);
        if self.decoder.progress() != self.progress.0 {
            self.progress = (self.decoder.progress(), arrival.latest);
        }
        read
    }

    pub fn progress(&self) -> Progress {
        self.progress.0
    }

    pub fn token_events(&self) -> usize {
        self.timeline.len()
    }

    /// Whether the server has said that it will close the connection after this reply.
    pub fn will_close(&self) -> bool {
        self.decoder.head().is_some_and(|head| !head.keep_alive)
    }

    /// When to stop waiting.
    pub fn deadline(&self) -> Nanos {
        match self.progress {
            (Progress::Open, _) => self.timeout_at,
            // Some servers give a finish reason with the first token, however many follow.
            (Progress::Finished, _) if self.token_events() <= 1 && self.job.prepared.target_output.0 > 1 => {
                self.timeout_at
            }
            (Progress::Finished, at) => self.timeout_at.min(at + AFTER_FINISH),
            (_, at) => self.timeout_at.min(at + AFTER_DONE),
        }
    }

    /// Ends the attempt. `cause` is why the client stopped reading; a reply that was already
    /// complete, or had already failed, keeps its own outcome.
    pub fn finish(mut self, now: Nanos, cause: Option<Fault>) -> Finished {
        let heard_at = self.heard_at.unwrap_or(now);
        let ended = if self.progress() == Progress::Open { now.max(heard_at) } else { heard_at };
        let settled = self.progress() >= Progress::Closing;
        let arrival = Arrival { earliest: heard_at, latest: heard_at, stamped: false };
        self.timeline.add(self.decoder.close(), arrival);
        let mut reply = self.decoder.into_reply();
        if reply.api.is_generation() {
            reply.drop_inflated_count(self.job.prepared.target_output);
        }
        let error = match (reply.verdict(), cause) {
            (Some(_), Some(cause)) if !settled && reply.fault.is_none() && !reply.is_finished => Some(cause),
            (own, _) => own,
        };
        let outcome = match error.as_ref().map(|fault| fault.kind) {
            None => Outcome::Completed,
            Some(FaultKind::Timeout) => Outcome::TimedOut,
            Some(FaultKind::Stopped) => Outcome::Cancelled,
            Some(_) => Outcome::Failed,
        };
        let output = reply.output().filter(|_| !self.job.prepared.api.is_pooling());
        let in_head =
            reply.head.as_ref().and_then(|head| head.computed_tokens).filter(|_| reply.api.is_pooling());
        let input = match (reply.usage.input.or(in_head.map(InputTokens)), self.job.prepared.input_tokens) {
            (Some(tokens), _) => Some(Count { tokens, source: CountSource::Usage }),
            (None, Some(tokens)) if reply.ended_in_order() => {
                Some(Count { tokens, source: CountSource::Tokenizer })
            }
            (None, _) => None,
        };
        let date =
            reply.head.as_ref().and_then(|head| head.date?.duration_since(SystemTime::UNIX_EPOCH).ok());
        // A server may answer before the socket is next looked at. It had the whole request by then.
        let answered = self.timeline.first().or(self.heard_at).filter(|_| outcome == Outcome::Completed);
        let uploaded =
            self.uploaded.into_iter().chain(answered).min().filter(|_| self.job.prepared.is_upload);
        let bytes = || self.job.prepared.request.pieces().map(|piece| piece.len() as u64).sum();
        let upload = uploaded.map(|ended_ns| Upload { bytes: bytes(), ended_ns });
        let was_streamed = !reply.unstreamed_text && !self.job.prepared.api.is_pooling();
        let ending = Ending {
            upload,
            outcome,
            error,
            http_status: reply.head.as_ref().map(|head| head.status),
            finish_reason: reply.finish_reason,
            quirks: reply.quirks,
            connect_ns: self.connect,
            resent: self.resent,
            server_date: date
                .map(|date| ServerDate { unix_s: date.as_secs() as i64, heard_ns: self.head_at }),
            sent_ns: self.sent,
            ended_ns: Some(ended),
            input,
            output,
            cached_tokens: reply.usage.cached,
            reasoning_tokens: reply.usage.reasoning,
            gaps_given_up: self.gaps_given_up,
            prompt: self.job.prepared.prompt.take(),
            ..self.timeline.into_ending(was_streamed)
        };
        let retry_after = reply.head.and_then(|head| head.retry_after).map(|after| match after {
            RetryAfter::Delay(delay) => delay.into(),
            RetryAfter::Date(date) => date.duration_since(SystemTime::now()).unwrap_or_default().into(),
        });
        let (job, capture) = (self.job, self.capture);
        Finished {
            job,
            ending,
            text: reply.text,
            pooled: reply.pooled,
            capture,
            retry_after,
            reusable: reply.reusable,
        }
    }
}
