//! One attempt from its beginning to its end. It takes bytes and times, and touches no socket.

use std::time::SystemTime;

use ledger::{Api, Count, CountSource, Ending, Fault, FaultKind, Nanos, Outcome, OutputTokens};
use wire::{Http2, Progress, RawText, Read, ReplyDecoder, RetryAfter};

use crate::clock::Arrival;
use crate::pacer::Ticket;
use crate::script::Prepared;
use crate::timeline::Timeline;

/// How long a server may take to end a reply that it has already finished, or already closed.
const AFTER_FINISH: Nanos = Nanos::from_secs(5);
const AFTER_DONE: Nanos = Nanos::from_millis(100);

/// A generous limit may never be reached, so no more room than this is set aside.
const MOST_RESERVED_EVENTS: u32 = 16 * 1024;

/// A task that has a slot, with its request.
pub(crate) struct Job {
    pub ticket: Ticket,
    pub prepared: Prepared,
    pub attempt: u32,
}

pub(crate) struct Flight {
    pub job: Job,
    pub begun: Nanos,
    pub sent: Option<Nanos>,
    pub connect: Nanos,
    pub resent: bool,
    /// The connection had been idle, so the server may have closed it before the request came.
    pub on_idle_connection: bool,
    /// When the connection closed, while it is not yet known whether the request was read.
    pub closed_at: Option<Nanos>,
    pub gaps_given_up: bool,
    /// When the latest bytes arrived.
    pub heard_at: Option<Nanos>,
    timeout_at: Nanos,
    decoder: ReplyDecoder,
    timeline: Timeline,
    /// The furthest progress, and when it was made.
    progress: (Progress, Nanos),
}

/// An attempt that has ended.
pub(crate) struct Landed {
    pub job: Job,
    pub ending: Ending,
    pub text: Option<RawText>,
    pub retry_after: Option<Nanos>,
    pub reusable: bool,
}

impl Flight {
    pub fn new(job: Job, begun: Nanos, timeout: Nanos) -> Self {
        Self {
            job,
            begun,
            sent: None,
            connect: Nanos::ZERO,
            resent: false,
            on_idle_connection: false,
            closed_at: None,
            gaps_given_up: false,
            heard_at: None,
            timeout_at: begun + timeout,
            decoder: ReplyDecoder::default(),
            timeline: Timeline::default(),
            progress: (Progress::Open, begun),
        }
    }

    /// Sets room aside for the whole reply. It comes after the write, which it must not delay.
    pub fn make_room(&mut self, api: Api, keep_text: bool) {
        let events = self.job.prepared.target_output.0.min(MOST_RESERVED_EVENTS) as usize;
        self.timeline.reserve(events);
        self.decoder = ReplyDecoder::new(api, keep_text.then(|| RawText::with_capacity(events * 8)));
    }

    pub fn feed(&mut self, http2: Option<&mut Http2>, bytes: &[u8], arrival: Arrival) -> Read {
        let floor = self.heard_at.or(self.sent).unwrap_or(self.begun);
        let arrival =
            Arrival { earliest: arrival.earliest.max(floor), latest: arrival.latest.max(floor), ..arrival };
        self.heard_at = Some(arrival.latest);
        let read = match http2 {
            Some(connection) => self.decoder.feed_http2(connection, bytes),
            None => self.decoder.feed(bytes),
        };
        self.timeline.add(read, arrival);
        if self.decoder.progress() > self.progress.0 {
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

    /// The server has said that it will close the connection after this reply.
    pub fn spends_connection(&self) -> bool {
        self.decoder.head().is_some_and(|head| !head.keep_alive)
    }

    /// When to stop waiting.
    pub fn deadline(&self) -> Nanos {
        match self.progress {
            (Progress::Open, _) => self.timeout_at,
            (Progress::Finished, at) => self.timeout_at.min(at + AFTER_FINISH),
            (_, at) => self.timeout_at.min(at + AFTER_DONE),
        }
    }

    /// Ends the attempt. `cause` is why the client stopped reading; a reply that was already
    /// complete, or had already failed, keeps its own outcome.
    pub fn land(mut self, now: Nanos, cause: Option<Fault>) -> Landed {
        let heard_at = self.heard_at.unwrap_or(now);
        let ended = if self.progress() == Progress::Open { now.max(heard_at) } else { heard_at };
        let settled = self.progress() >= Progress::Closing;
        self.timeline
            .add(self.decoder.close(), Arrival { earliest: heard_at, latest: heard_at, stamped: false });
        let reply = self.decoder.into_reply();
        let error =
            reply.verdict().map(|own| cause.filter(|_| !settled && reply.fault.is_none()).unwrap_or(own));
        let outcome = match error.as_ref().map(|fault| fault.kind) {
            None => Outcome::Completed,
            Some(FaultKind::Timeout) => Outcome::TimedOut,
            Some(FaultKind::Stopped) => Outcome::Cancelled,
            Some(_) => Outcome::Failed,
        };
        // An event holds at least one token, so a smaller count is a placeholder or was not the last.
        let usage = reply.usage.output.filter(|tokens| {
            error.is_none() && reply.usage_is_last && tokens.0 > 0 || tokens.0 >= reply.token_events
        });
        let events = Count { tokens: OutputTokens(reply.token_events), source: CountSource::Events };
        let input = reply.usage.input.map(|tokens| Count { tokens, source: CountSource::Usage });
        let own_input = self.job.prepared.input_tokens.filter(|_| error.is_none());
        let ending = Ending {
            outcome,
            error,
            http_status: reply.head.as_ref().map(|head| head.status),
            finish_reason: reply.finish_reason,
            connect_ns: self.connect,
            resent: self.resent,
            sent_ns: self.sent,
            ended_ns: Some(ended),
            input: input.or(own_input.map(|tokens| Count { tokens, source: CountSource::Tokenizer })),
            output: usage
                .map(|tokens| Count { tokens, source: CountSource::Usage })
                .or((!reply.unstreamed_text).then_some(events)),
            cached_tokens: reply.usage.cached,
            reasoning_tokens: reply.usage.reasoning,
            gaps_given_up: self.gaps_given_up,
            prompt: self.job.prepared.prompt.take(),
            ..self.timeline.into_ending(!reply.unstreamed_text)
        };
        let retry_after = reply.head.and_then(|head| head.retry_after).map(|after| match after {
            RetryAfter::Delay(delay) => delay.into(),
            RetryAfter::Date(date) => date.duration_since(SystemTime::now()).unwrap_or_default().into(),
        });
        Landed { job: self.job, ending, text: reply.text, retry_after, reusable: reply.reusable }
    }
}
