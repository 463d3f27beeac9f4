//! The requests among the records of one trace, or of one request id.
//!
//! A call that has another inside it only wraps that one. The innermost is the attempt.

use std::collections::BTreeSet;

use ledger::{Nanos, Outcome};

use super::Request;
use super::formats::Clock;
use super::record::{Call, Record, Role, Texts, hash};
use super::retries::{MOST_TRIES, is_retry, runs_beside};
use super::wrappers::Wrapped;

/// Parents are followed no further, so that a cycle ends.
const DEEPEST: usize = 256;

/// The records of one group, in the order of their ids and with no repeats. It is reused, for its allocations.
#[derive(Default)]
pub(super) struct Trace {
    parents: Vec<Option<usize>>,
    inside: Vec<Inside>,
    attempts: Vec<Attempt>,
    /// The calls in which an engine marked an inner span as failed.
    aborted: Vec<usize>,
}

/// What lies inside a span, at any depth.
#[derive(Clone, Copy, Default)]
pub(super) struct Inside {
    pub attempts: u32,
    completed: u32,
    /// The input length of any attempt. All the tries of a request have the same.
    input: Option<u32>,
    inputs_differ: bool,
    /// A hash of any attempt's model.
    model: Option<u64>,
    models_differ: bool,
    pub has_tools: bool,
    /// When the last span ended that is not brief, and is no call or route and holds none.
    pub other_work_ended: Nanos,
}

impl Inside {
    /// Whether its attempts may all be tries of the one request that `outer` stands for. A call may fall back to another
    /// model, while a route may call several in turn.
    fn may_be_tries_of(self, outer: &Record) -> bool {
        let are_alike = !self.inputs_differ && (outer.is_call() || !self.models_differ);
        let is_known = self.completed <= 1 || self.input.is_some();
        outer.can_wrap() && self.attempts > 1 && are_alike && is_known && !self.has_tools
    }
}

/// An innermost call. They sort into requests, each in the order of its attempts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Attempt {
    /// The id that its retries share.
    request: u64,
    end: Nanos,
    is_completed: bool,
    place: usize,
    /// The span around it shows that all with this id are tries of one request, even those that completed.
    is_surely_joined: bool,
    /// The id is a request's own, and not that of a span around it.
    is_named: bool,
}

impl Trace {
    /// Gives each request, with whether a client's span is around it. Returns how many more failed with no call to
    /// show it.
    pub fn settle(&mut self, records: &mut [Record], mut give: impl FnMut(Request, bool)) -> u64 {
        self.link(records);
        self.find_attempts(records);
        let untold = self.count_untold_failures(records);
        let attempts = std::mem::take(&mut self.attempts);
        for mut rest in attempts.chunk_by(|a, b| a.request == b.request) {
            // A client may send the same id with every request.
            let completed = rest.iter().filter(|it| it.is_completed).count();
            let is_id_reused = rest[0].is_named && (rest.len() > MOST_TRIES || completed > 1);
            while !rest.is_empty() {
                let is_retried = |pair: &&[Attempt]| {
                    let (tried, next) = (&records[pair[0].place], &records[pair[1].place]);
                    // A span around several requests may run them at once.
                    let may_follow = completed <= 1 || !runs_beside(tried, next);
                    pair[0].is_surely_joined || !is_id_reused && may_follow && is_retry(tried, next)
                };
                let (own, later) = rest.split_at(rest.windows(2).take_while(is_retried).count() + 1);
                rest = later;
                let (mut request, has_client) = self.request(records, own);
                if is_id_reused {
                    request.last.call.as_mut().expect("an attempt is a call").request = 0;
                }
                give(request, has_client);
            }
        }
        self.attempts = attempts;
        untold
    }

    /// The routes and fetches that failed with no span of a model call, and the wrappers that failed although all their requests
    /// completed.
    fn count_untold_failures(&self, records: &[Record]) -> u64 {
        let is_untold = |(record, inside): (&Record, &Inside)| match inside.attempts {
            0 => record.role == Role::FailedRoute,
            all => {
                all > 1
                    && all == inside.completed
                    && !inside.may_be_tries_of(record)
                    && !inside.has_tools
                    && record.failure().is_some()
            }
        };
        let untold = Vec::from_iter(records.iter().zip(&self.inside).map(is_untold));
        let failures = self.attempts.iter().filter(|it| !it.is_completed);
        let failed_in = BTreeSet::from_iter(failures.map(|it| it.end.secs() as i64));
        // A route inside a call is one of its tries, and so is one beside a call that failed with it.
        let is_a_try = |at: usize| {
            let second = records[at].end.secs() as i64;
            self.above(at).any(|it| records[it].is_call())
                || failed_in.range(second - 1..=second + 1).next().is_some()
        };
        let is_counted = |at: usize| {
            untold[at]
                && !self.above(at).any(|it| untold[it])
                && (self.inside[at].attempts > 0 || !is_a_try(at))
        };
        let count = (0..records.len()).filter(|&at| is_counted(at)).count() as u64;
        count.max(u64::from(self.attempts.is_empty() && ends_in_failed_fetch(records)))
    }

    fn link(&mut self, records: &[Record]) {
        let place = |id| records.binary_search_by_key(&id, |record| record.id).ok();
        let parent =
            |(at, record): (usize, &Record)| place(record.parent).or(place(0)).filter(|&it| it != at);
        self.parents.clear();
        self.parents.extend(records.iter().enumerate().map(parent));
        // Two instrumentations of one call may be side by side, or the span between them may be missing.
        let responses =
            records.iter().enumerate().filter_map(|(at, it)| Some((it.call.as_ref()?, it.end, at)));
        if responses.clone().filter(|(call, ..)| call.response != 0).nth(1).is_none() {
            return;
        }
        let mut responses: Vec<_> =
            responses.map(|(call, end, at)| (call.response, call.start, end, at)).collect();
        responses.sort_unstable();
        for pair in responses.windows(2) {
            let ((response, _, outer_end, outer), (same, start, _, inner)) = (pair[0], pair[1]);
            let is_above = |upper, lower| self.above(lower).any(|at| at == upper);
            if response != 0
                && response == same
                && start < outer_end
                && !is_above(outer, inner)
                && !is_above(inner, outer)
            {
                self.parents[inner] = Some(outer);
            }
        }
    }

    fn above(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[at], |&at| self.parents[at])
            .take(DEEPEST)
            .take_while(move |&it| it != at)
    }

    fn find_attempts(&mut self, records: &[Record]) {
        let is_call = |at: &usize| records[*at].is_call() || records[*at].role == Role::Counted;
        let (mut is_wrapper, mut aborted) = (vec![false; records.len()], std::mem::take(&mut self.aborted));
        aborted.clear();
        for at in 0..records.len() {
            if is_call(&at) {
                // Calls whose parents form a cycle have no outermost, so none of them wraps another.
                let has_top = self.above(at).last().is_none_or(|top| self.parents[top].is_none());
                self.above(at)
                    .find(is_call)
                    .filter(|_| has_top)
                    .into_iter()
                    .for_each(|it| is_wrapper[it] = true);
            } else if records[at].role == Role::Failed {
                let is_engine = |&it: &usize| {
                    records[it].call.as_ref().is_some_and(|it| it.format().clock == Clock::Engine)
                };
                aborted.extend(self.above(at).find(is_call).filter(is_engine));
            }
        }
        let places = || (0..records.len()).filter(|&at| records[at].is_waiting() && !is_wrapper[at]);
        self.inside = self.survey(records, places());
        let mut attempts = std::mem::take(&mut self.attempts);
        attempts.clear();
        attempts.extend(places().map(|at| self.attempt(records, at)));
        attempts.sort_unstable();
        (self.aborted, self.attempts) = (aborted, attempts);
    }

    fn survey(&self, records: &[Record], attempts: impl Iterator<Item = usize>) -> Vec<Inside> {
        let mut all = vec![Inside::default(); records.len()];
        for at in attempts {
            let Call { input, outcome, .. } = *call(&records[at]);
            let model = records[at].texts.get(Texts::MODEL).map(|name| hash(name.as_bytes()));
            for above in self.above(at) {
                let inside = &mut all[above];
                inside.attempts += 1;
                inside.completed += u32::from(outcome == Outcome::Completed);
                inside.inputs_differ |= inside.input.zip(input).is_some_and(|(other, own)| other != own);
                inside.input = inside.input.or(input);
                inside.models_differ |= inside.model.zip(model).is_some_and(|(other, own)| other != own);
                inside.model = inside.model.or(model);
            }
        }
        for (at, record) in records.iter().enumerate().filter(|(_, record)| !record.can_wrap()) {
            let is_other_work = record.role != Role::Brief && all[at].attempts == 0;
            for above in self.above(at) {
                all[above].has_tools |= record.role == Role::Tool;
                if is_other_work {
                    all[above].other_work_ended = all[above].other_work_ended.max(record.end);
                }
            }
        }
        all
    }

    fn attempt(&self, records: &[Record], at: usize) -> Attempt {
        // A client that gives up on a try sends it again, while the server goes on and completes it. That client's span
        // has failed, or has the usage of one try. One around several requests has their sum.
        let gave_up = |it: usize| {
            let input = records[it].input();
            records[it].failure().is_some() || input.is_some() && input == self.inside[it].input
        };
        let is_one_request = |&it: &usize| {
            self.inside[it].may_be_tries_of(&records[it]) && (self.inside[it].completed <= 1 || gave_up(it))
        };
        let outermost = self.above(at).filter(is_one_request).last();
        let wrappers = || self.above(at).filter(|&it| records[it].is_call());
        let names = [at].into_iter().chain(wrappers()).map(|it| call(&records[it]).request);
        let name = names.filter(|_| outermost.is_none()).find(|&it| it != 0);
        let request = name.unwrap_or_else(|| records[outermost.or(wrappers().next()).unwrap_or(at)].id);
        let is_completed = call(&records[at]).outcome == Outcome::Completed;
        let is_surely_joined =
            outermost.is_some_and(|it| self.inside[it].completed > 1 || records[it].failure().is_some());
        Attempt {
            request,
            end: records[at].end,
            is_completed,
            place: at,
            is_surely_joined,
            is_named: name.is_some(),
        }
    }

    /// Makes a request of its attempts, and says whether a client's span is around it.
    fn request(&self, records: &mut [Record], attempts: &[Attempt]) -> (Request, bool) {
        let mut earlier = Vec::with_capacity(attempts.len() - 1);
        for attempt in &attempts[..attempts.len() - 1] {
            let mut record = take(&mut records[attempt.place]);
            if let Some(abandoned) = record.call.as_mut().filter(|_| attempt.is_completed) {
                abandoned.outcome = Outcome::Cancelled;
            }
            earlier.push(record);
        }
        let at = attempts[attempts.len() - 1].place;
        let mut request = Request::new(take(&mut records[at]), earlier);
        let Record { call: Some(call), end, texts, .. } = &mut request.last else {
            unreachable!("an attempt is a call")
        };
        if self.aborted.contains(&at) {
            call.outcome = Outcome::Failed;
        }
        let mut wrapped = Wrapped { call, end, start: request.start, has_client: false };
        for above in self.above(at) {
            let (outer, inside) = (&records[above], self.inside[above]);
            let is_alone = inside.attempts as usize <= attempts.len();
            if is_alone && outer.can_wrap() {
                wrapped.take_from(outer, inside);
            }
            let from = match (is_alone, inside.has_tools) {
                (true, false) => Texts::FINISH,
                (true, true) => Texts::MODEL,
                (false, _) => Texts::SESSION,
            };
            texts.inherit(&outer.texts, from);
        }
        let Wrapped { call, start, has_client, .. } = wrapped;
        if call.session == 0 {
            call.session = texts.get(Texts::SESSION).map_or(0, |id| hash(id.as_bytes()));
        }
        request.start = start;
        (request, has_client)
    }
}

/// Whether a whole trace has a failed fetch, and no route that succeeded after it.
fn ends_in_failed_fetch(records: &[Record]) -> bool {
    let last =
        |is_meant: fn(Role) -> bool| records.iter().filter(|it| is_meant(it.role)).map(|it| it.end).max();
    let has_root = records.iter().any(|record| record.parent == 0);
    has_root && last(|role| role == Role::FailedFetch) > last(|role| matches!(role, Role::Route { .. }))
}

fn call(record: &Record) -> &Call {
    record.call.as_ref().expect("an attempt is a call")
}

/// Moves a call out, and leaves its ids.
fn take(record: &mut Record) -> Record {
    let Record { group, id, parent, end, .. } = *record;
    std::mem::replace(record, Record { group, id, parent, end, role: Role::Counted, ..Record::default() })
}
