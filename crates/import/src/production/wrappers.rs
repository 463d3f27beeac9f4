//! What a request takes from the spans around its call. Those are nearer to the user, and saw more of the wait.

use ledger::{Nanos, Outcome};

use super::formats::Clock;
use super::record::{Call, Record};
use super::traces::Inside;

/// Spans that begin or end this close to a call do so with it. The rest is the work of tracing and logging.
pub(super) const WITH_THE_CALL: Nanos = Nanos::from_millis(250);

/// The last attempt of a request, as the spans around it are applied from the inside out.
pub(super) struct Wrapped<'a> {
    pub call: &'a mut Call,
    pub end: &'a mut Nanos,
    /// When the request began.
    pub start: Nanos,
    /// A call that was timed outside the engine is around it.
    pub has_client: bool,
}

impl Wrapped<'_> {
    /// Takes what a call or a route shows that holds no other request. If it has tools too, its later end or failure may
    /// be a tool's.
    pub fn take_from(&mut self, outer: &Record, inside: Inside) {
        let Inside { attempts: tries, has_tools, other_work_ended, .. } = inside;
        let failure = outer.failure().filter(|&failure| {
            !has_tools || outer.end - *self.end <= WITH_THE_CALL || failure == Outcome::TimedOut
        });
        if self.call.outcome == Outcome::Completed {
            self.call.outcome = failure.unwrap_or(Outcome::Completed);
        }
        if let Some(wrapper) = &outer.call {
            self.fill_in(wrapper);
            let is_client = wrapper.format().clock != Clock::Engine;
            if is_client && !self.has_client && self.call.format().clock == Clock::Engine && wrapper.has_end {
                self.time_at_client(wrapper, outer.end, tries);
            }
            self.has_client |= is_client;
        }
        if let Some(start) = outer.start().filter(|_| outer.is_call() || !has_tools) {
            // A route may go on with work that its user does not wait for.
            let works_on = !outer.is_call() && other_work_ended - *self.end > WITH_THE_CALL;
            if !has_tools && !works_on {
                self.wait_for(outer, start);
            }
            // A call that outlasts its wrapper may be on another clock, so only their lengths are compared.
            // But an HTTP span may end with the response's headers.
            let headers = self.call.start..=self.call.first_chunk.unwrap_or(self.call.start) + WITH_THE_CALL;
            let ends_at_headers = !outer.is_call() && headers.contains(&outer.end);
            let may_be_skewed = *self.end - outer.end > WITH_THE_CALL && !ends_at_headers;
            let (earlier, longer) = (self.start - start, (outer.end - start) - (*self.end - self.start));
            let waited = if may_be_skewed { earlier.min(longer) } else { earlier };
            if waited > WITH_THE_CALL {
                self.start = self.start - waited;
            }
        }
    }

    fn fill_in(&mut self, wrapper: &Call) {
        let (own, end) = (&mut *self.call, *self.end);
        own.input = own.input.or(wrapper.input);
        own.output = own.output.or(wrapper.output);
        own.cached = own.cached.or(wrapper.cached.filter(|&cached| Some(cached) <= own.input));
        if wrapper.is_unstreamed {
            own.first_chunk = None;
        } else if own.format().clock != Clock::Engine {
            own.first_chunk =
                own.first_chunk.or(wrapper.first_chunk.filter(|it| (own.start..=end).contains(it)));
        }
    }

    /// Moves an engine's times to the clock of its client, which saw the whole wait. The two clocks may differ, so the
    /// first token is kept where the engine's own durations allow it, and no sooner than the client's first chunk.
    fn time_at_client(&mut self, client: &Call, client_end: Nanos, tries: u32) {
        let (engine, end) = (&mut *self.call, *self.end);
        engine.first_chunk = engine.first_chunk.map(|first| {
            let (soonest, latest) = (client.start + (first - engine.start), client_end - (end - first));
            first.min(latest).max(soonest).max(client.first_chunk.unwrap_or_default()).min(client_end)
        });
        engine.first_chunk = engine.first_chunk.or(client.first_chunk);
        let is_first_try = self.start == engine.start;
        engine.start = if tries == 1 { client.start } else { engine.start.clamp(client.start, client_end) };
        self.start = if is_first_try { engine.start } else { self.start.min(client.start) };
        *self.end = client_end;
    }

    /// Takes a wrapper's later end and first chunk. Each must be later from its own start too, or its clock is ahead.
    fn wait_for(&mut self, outer: &Record, outer_start: Nanos) {
        let start = self.start;
        let is_later = |theirs: Nanos, own: Nanos| {
            (theirs - own).min(theirs - outer_start - (own - start)) > WITH_THE_CALL
        };
        if self.call.has_end && is_later(outer.end, *self.end) {
            *self.end = outer.end;
        }
        let their_first = outer.call.as_ref().and_then(|wrapper| wrapper.first_chunk);
        if let (Some(theirs), Some(own)) = (their_first, &mut self.call.first_chunk)
            && is_later(theirs, *own)
        {
            *own = theirs.min(*self.end);
        }
    }
}
