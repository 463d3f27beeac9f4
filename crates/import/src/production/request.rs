//! A request that the records show, and its form as a `Task`.

use ledger::{
    Attempt, Count, CountSource, Ending, Fault, FaultKind, FinishRules, InputTokens, Nanos, Outcome,
    OutputTokens, Quirk, SessionLink, Task,
};

use super::record::{Call, Record, Texts};
use crate::faults::fault;

/// One request, with all its attempts.
#[derive(Clone, Debug)]
pub struct Request {
    /// The attempt that decided it, and those that failed before.
    pub(super) last: Record,
    pub(super) earlier: Vec<Record>,
    /// How many labels the caller asked for.
    pub(super) labels: u16,
    /// When its first attempt began.
    pub(super) start: Nanos,
}

impl Request {
    pub(super) fn new(last: Record, earlier: Vec<Record>) -> Self {
        let starts = earlier.iter().chain([&last]).filter_map(|record| Some(record.call.as_ref()?.start));
        Self { start: starts.min().unwrap_or_default(), last, earlier, labels: 0 }
    }

    /// The [`Record::identity`] of its last attempt.
    pub fn identity(&self) -> u64 {
        self.last.identity()
    }

    /// When it ended, from the Unix epoch.
    pub fn end(&self) -> Nanos {
        self.last.end
    }

    pub(super) fn call(&self) -> &Call {
        self.last.call.as_ref().expect("a request is made of calls")
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = (&Record, &Call)> {
        self.earlier.iter().chain([&self.last]).filter_map(|record| Some((record, &**record.call.as_ref()?)))
    }

    /// Brings it into the processor's cache. A loop that does nothing else fetches many at once.
    pub(super) fn fetch(&self) {
        let (call, texts) = (self.call(), self.last.texts.as_bytes());
        let ends = [texts.first(), texts.get(texts.len() / 2), texts.last()].map(Option::<&u8>::copied);
        std::hint::black_box((call.first_chunk, call.start, call.outcome, ends));
    }

    /// Its task, with times from the Unix epoch. It has a session only if the source surely means one.
    pub fn task(&self) -> Task {
        let mut task = Task::default();
        self.fill(&mut task, Nanos::ZERO, self.call().is_session_sure && self.call().session != 0);
        task
    }

    /// Writes it over an earlier request's task, whose allocations it reuses. Times count from `origin`.
    pub(super) fn fill(&self, task: &mut Task, origin: Nanos, has_sessions: bool) {
        let mut texts = self.last.texts.iter();
        let own: [_; Texts::LABELS] = std::array::from_fn(|_| texts.next().flatten());
        match own[Texts::ID] {
            Some(id) => id.clone_into(&mut task.id),
            None => task.id = format!("{:016x}", self.identity()),
        }
        set(&mut task.origin.trace_id, own[Texts::TRACE]);
        task.labels.resize(self.labels.into(), None);
        task.labels.iter_mut().zip(texts).for_each(|(label, text)| set(label, text));
        match own[Texts::SESSION] {
            _ if !has_sessions => task.origin.session = None,
            Some(id) => id.clone_into(&mut task.origin.session.get_or_insert_default().id),
            None => task.origin.session = Some(SessionLink::alone(&task.id).into()),
        }
        task.due = self.start - origin;
        task.grade = None;
        let mut spare = task.attempts.pop().and_then(|attempt| attempt.ending.finish_reason);
        task.attempts.clear();
        let mut free_from = self.start;
        for (record, call) in self.calls() {
            // LiteLLM's record of a retry begins with the first try.
            let begun = if task.attempts.is_empty() { self.start } else { call.start.max(free_from) };
            let begun = begun.min(call.first_chunk.unwrap_or(record.end)) - origin;
            free_from = record.end;
            set(&mut spare, record.texts.get(Texts::FINISH));
            let ending = ending(record, call, begun, origin, spare.take());
            task.attempts.push(Attempt { ready: begun, begun, ending, ..Attempt::default() });
        }
    }
}

fn ending(record: &Record, call: &Call, sent: Nanos, origin: Nanos, finish_reason: Option<String>) -> Ending {
    let source = CountSource::Log;
    let mut ending = Ending {
        outcome: call.outcome,
        http_status: call.http_status,
        finish_reason,
        sent_ns: Some(sent),
        first_token_ns: call.first_chunk.map(|time| time - origin),
        ended_ns: call.has_end.then(|| record.end - origin),
        input: call.input.map(|tokens| Count { tokens: InputTokens(tokens), source }),
        output: call.output.map(|tokens| Count { tokens: OutputTokens(tokens), source }),
        cached_tokens: call.cached.map(InputTokens),
        reasoning_tokens: call.reasoning.map(OutputTokens),
        ..Ending::default()
    };
    if call.is_tokenless {
        ending.quirks.push(Quirk::Tokenless);
    }
    if call.is_cache_hit {
        ending.quirks.push(Quirk::ProxyCache);
    }
    if call.outcome == Outcome::Completed {
        FinishRules::default().apply(&mut ending);
        return ending;
    }
    let usual = match call.outcome {
        Outcome::Cancelled => "",
        Outcome::TimedOut => "timed out",
        _ => "the record is marked as an error",
    };
    // A proxy invents a finish reason for a stream that was cut.
    ending.finish_reason = None;
    fault(&mut ending, call.outcome, record.texts.get(Texts::ERROR).unwrap_or(usual));
    if call.outcome == Outcome::Cancelled {
        // No run stopped it: its client left.
        ending.error = Some(Fault::new(FaultKind::Other, usual));
    }
    ending
}

fn set(own: &mut Option<String>, text: Option<&str>) {
    match text {
        Some(text) => text.clone_into(own.get_or_insert_default()),
        None => *own = None,
    }
}
