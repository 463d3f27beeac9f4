//! Makes requests of records that come without end, in bounded memory.
//!
//! A trace waits by the time at which its records came, and not by their own dates. So records that are old, out of
//! order or future-dated join as they would in a file.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use ledger::{Log, Nanos, Outcome, Task};

use super::counted::{Counted, Recent};
use super::record::Texts;
use super::retries::OpenFailures;
use super::{Counts, Joiner, Record, Request};
use crate::Options;

/// The most records that wait. Beyond it, the traces that have waited longest are settled early.
const MOST_WAITING: usize = 100_000;
/// A failure that may be retried waits this many times as long, since the retry is recorded only when it ends.
const RETRY_WAITS: f64 = 4.0;
/// A trace that keeps getting records waits at most this many times as long.
const LONGEST_WAITS: f64 = 50.0;
/// The fewest of the latest records that a repeat is recognised among. A table of 2^20 places holds this many.
const REMEMBERED: usize = 900_000;

/// How many of a trace's latest records are searched for the first copy of a repeat.
const NEAREST: usize = 1000;

/// A [`Joiner`] that decides for itself when a trace is complete, and remembers what it has counted.
pub struct LiveJoiner {
    joiner: Joiner,
    wait: Nanos,
    waiting: HashMap<u64, Waiting>,
    /// Each waiting trace, under a time at which it was due to be settled.
    queue: BinaryHeap<Reverse<(Nanos, u64)>>,
    records: usize,
    identities: Recent,
    counted: Counted,
    failures: OpenFailures,
    repeated: u64,
    /// The repeats that may be further failures.
    alike_failures: u64,
    has_sessions: bool,
    /// Whether some request lacked each label of `--by`, and whether a span that had one came too late to give it.
    lacked_labels: Vec<bool>,
    pub has_late_labels: bool,
}

/// A request that is to be counted.
pub struct Settled {
    pub request: Request,
    /// The identity of the open failure that it takes the place of.
    pub retried: Option<u64>,
    /// It failed, and stays open to a retry until [`LiveJoiner::close_next`] gives its identity.
    pub is_open: bool,
}

struct Waiting {
    records: Vec<Record>,
    since: Nanos,
    until: Nanos,
}

impl LiveJoiner {
    /// A trace is settled when it has had no new record for `wait`.
    pub fn new(options: &Options, wait: Nanos) -> Self {
        Self {
            joiner: Joiner::new(options),
            wait,
            waiting: HashMap::new(),
            queue: BinaryHeap::new(),
            records: 0,
            identities: Recent::new(REMEMBERED),
            counted: Counted::new(REMEMBERED),
            failures: OpenFailures::default(),
            repeated: 0,
            alike_failures: 0,
            has_sessions: false,
            lacked_labels: vec![false; options.by.len()],
            has_late_labels: false,
        }
    }

    /// Takes records that came at `now`.
    pub fn add(&mut self, records: impl IntoIterator<Item = Record>, now: Nanos) {
        for record in records {
            let is_new = self.identities.insert(record.identity());
            self.repeated += u64::from(!is_new && record.is_call());
            // While the first copy waits, a later one may still complete it.
            let has_copy =
                |trace: &Waiting| trace.records.iter().rev().take(NEAREST).any(|it| it.id == record.id);
            if !is_new && !self.waiting.get(&record.group).is_some_and(has_copy) {
                self.alike_failures += u64::from(record.may_fail_twice());
                continue;
            }
            let may_be_retried = record
                .call
                .as_ref()
                .is_some_and(|call| call.request != 0 && call.outcome != Outcome::Completed);
            let until = now + if may_be_retried { self.wait.scaled(RETRY_WAITS) } else { self.wait };
            let trace = self.waiting.entry(record.group).or_insert_with(|| {
                self.queue.push(Reverse((until, record.group)));
                Waiting { records: Vec::with_capacity(1), since: now, until }
            });
            trace.until = trace.until.max(until).min(trace.since + self.wait.scaled(LONGEST_WAITS));
            trace.records.push(record);
            self.records += 1;
        }
    }

    /// The time after which whatever came at `now` is settled, unless its trace goes on.
    pub fn settled_by(&self, now: Nanos) -> Nanos {
        now + self.wait.scaled(RETRY_WAITS)
    }

    /// The requests of the traces that have waited long enough by `now`. `Nanos::MAX` settles all.
    pub fn settle(&mut self, now: Nanos) -> Vec<Settled> {
        while let Some(&Reverse((due, group))) = self.queue.peek()
            && (due <= now || self.records > MOST_WAITING)
        {
            self.queue.pop();
            match self.waiting.remove(&group) {
                Some(trace) if trace.until > due => {
                    self.queue.push(Reverse((trace.until, group)));
                    self.waiting.insert(group, trace);
                }
                Some(Waiting { mut records, .. }) => {
                    self.records -= records.len();
                    self.counted.dismiss(&mut records, |late| {
                        let mut labels = self.lacked_labels.iter().zip(late.texts.iter().skip(Texts::LABELS));
                        self.has_late_labels |= labels.any(|(&lacked, label)| lacked && label.is_some());
                    });
                    self.joiner.add(&mut records);
                }
                None => {}
            }
        }
        let mut requests = Vec::new();
        self.joiner.settle(|request| requests.push(request));
        requests.sort_by_key(Request::end);
        for call in requests.iter().map(Request::call).filter(|call| call.session != 0) {
            self.has_sessions =
                self.has_sessions || call.is_session_sure || self.counted.has_seen_session(call.session);
        }
        for request in &requests {
            let labels = request.last.texts.iter().skip(Texts::LABELS);
            self.lacked_labels.iter_mut().zip(labels).for_each(|(lacked, label)| *lacked |= label.is_none());
        }
        self.failures.join(requests, now)
    }

    /// The identity of an open failure that no retry can follow any more.
    pub fn close_next(&mut self, now: Nanos) -> Option<u64> {
        self.failures.close_next(now)
    }

    /// The requests that failed, or may have, and are no misses in any figure.
    pub fn uncounted(&self) -> u64 {
        self.joiner.survey().uncounted() + self.alike_failures + self.counted.late_wrappers
    }

    /// Writes a request over an earlier one's task. Each has a session, which means something only if
    /// [`Self::has_sessions`] in the end.
    pub fn fill(request: &Request, task: &mut Task) {
        request.fill(task, Nanos::ZERO, true);
    }

    pub fn has_sessions(&self) -> bool {
        self.has_sessions
    }

    /// The calls that came more than once.
    pub fn repeated(&self) -> u64 {
        self.repeated
    }

    /// What the requests so far show of their source.
    pub fn log(&self, counts: Counts) -> Log {
        let mut survey = self.joiner.survey().clone();
        (survey.repeated, survey.late_wrappers) = (self.repeated, self.counted.late_wrappers);
        survey.rejected += self.alike_failures;
        Log { epoch: Some(Nanos::ZERO), ..survey.log(counts) }
    }
}

#[cfg(test)]
mod tests {
    use super::super::record::{Call, Role};
    use super::*;

    fn span(id: u64, parent: u64, outcome: Option<Outcome>) -> Record {
        let call = outcome.map(|outcome| Box::new(Call { outcome, has_end: true, ..Call::default() }));
        Record { group: 77, id, parent, end: Nanos::from_secs(100 - id as i64), call, ..Record::default() }
    }

    /// Each batch comes at its second. Returns the attempts of each request.
    fn attempts(batches: &[(i64, &[Record])]) -> (Vec<usize>, u64) {
        let (mut joiner, mut requests) =
            (LiveJoiner::new(&Options::default(), Nanos::from_secs(5)), Vec::new());
        for &(second, records) in batches {
            requests.extend(joiner.settle(Nanos::from_secs(second)));
            joiner.add(records.iter().cloned(), Nanos::from_secs(second));
        }
        requests.extend(joiner.settle(Nanos::MAX));
        let retried = Vec::from_iter(requests.iter().filter_map(|it| it.retried));
        let kept = requests.iter().filter(|it| !retried.contains(&it.request.identity()));
        (kept.map(|it| it.request.calls().count()).collect(), joiner.repeated())
    }

    #[test]
    fn nested_spans_count_once_however_far_apart_they_come() {
        let done = Some(Outcome::Completed);
        let (client, http, engine) = ([span(1, 0, done)], [span(2, 1, None)], [span(3, 2, done)]);
        for gap in [1, 1000] {
            assert_eq!(attempts(&[(0, &engine), (gap, &http), (2 * gap, &client)]).0, [1]);
            assert_eq!(attempts(&[(0, &client), (0, &http), (gap, &engine)]).0, [1]);
            assert_eq!(attempts(&[(0, &engine), (gap, &engine)]), (vec![1], 1));
            assert_eq!(attempts(&[(0, &engine), (gap, &[span(9, 0, None)]), (gap, &engine)]), (vec![1], 1));
            assert_eq!(
                attempts(&[(0, &engine), (gap, &[span(4, 2, done)])]).0,
                [1, 1],
                "a call beside it is another"
            );
        }
    }

    #[test]
    fn a_retry_joins_its_failure_whether_or_not_that_has_been_counted() {
        let attempt = |id, outcome| {
            let mut record = span(id, 0, Some(outcome));
            record.call.as_mut().unwrap().request = 9;
            [record]
        };
        let (failed, retried) = (attempt(2, Outcome::Failed), attempt(1, Outcome::Completed));
        assert_eq!(attempts(&[(0, &failed), (19, &retried)]).0, [2]);
        assert_eq!(attempts(&[(0, &failed), (600, &retried)]).0, [2]);
    }

    #[test]
    fn what_waits_or_is_open_is_bounded_however_fast_records_come() {
        let mut joiner = LiveJoiner::new(&Options::default(), Nanos::from_secs(5));
        let (mut counted, mut closed) = (0, 0);
        for batch in 0..130 {
            let failure = |group| {
                let mut record = Record { group, id: group, ..span(1, 0, Some(Outcome::Failed)) };
                record.call.as_mut().unwrap().request = group;
                record
            };
            joiner.add((1..=1000).map(|at| failure(1000 * batch + at)), Nanos::ZERO);
            counted += joiner.settle(Nanos::ZERO).len();
            closed += std::iter::from_fn(|| joiner.close_next(Nanos::ZERO)).count();
        }
        assert_eq!([joiner.waiting.len(), counted, closed], [100_000, 30_000, 10_000]);
    }

    #[test]
    fn a_span_that_comes_after_its_call_was_counted_is_a_doubt_if_it_failed_or_waited_longer() {
        let (done, failed) = (Some(Outcome::Completed), Some(Outcome::TimedOut));
        let outer = |outcome, seconds| Record { end: Nanos::from_secs(seconds), ..span(1, 0, outcome) };
        let tool = Record { role: Role::Tool, ..span(3, 1, None) };
        for (inner, late, doubts) in [
            (done, vec![outer(done, 98)], 0),
            (done, vec![outer(done, 110)], 1),
            (done, vec![outer(failed, 98)], 1),
            (failed, vec![outer(failed, 110)], 0),
            (done, vec![outer(None, 110)], 0),
            (done, vec![tool, outer(done, 110)], 0),
        ] {
            let mut joiner = LiveJoiner::new(&Options::default(), Nanos::from_secs(5));
            let mut counted = 0;
            for records in [vec![span(2, 1, inner)], late.clone()] {
                joiner.add(records, Nanos::ZERO);
                counted += joiner.settle(Nanos::MAX).len();
            }
            assert_eq!((counted, joiner.uncounted()), (1, doubts), "{inner:?} {late:?}");
        }
    }

    #[test]
    fn a_late_span_is_judged_by_the_calls_inside_it_and_not_by_the_rest_of_its_trace() {
        let call = |[id, parent]: [u64; 2], [start, end]: [i64; 2], input| {
            let mut record =
                Record { end: Nanos::from_secs(end), ..span(id, parent, Some(Outcome::Completed)) };
            let call = record.call.as_mut().unwrap();
            (call.start, call.input) = (Nanos::from_secs(start), Some(input));
            record
        };
        let apart = [call([3, 2], [10, 12], 100), call([5, 4], [20, 22], 100)];
        let together = [call([3, 2], [10, 12], 100), call([5, 2], [20, 22], 100)];
        let fetch = Record { role: Role::FailedFetch, ..span(6, 1, None) };
        for (calls, late, doubts) in [
            (&apart, vec![call([2, 1], [10, 12], 100), call([4, 1], [20, 22], 100)], 0),
            (&apart, vec![call([2, 1], [10, 40], 100)], 1),
            (&apart, vec![call([2, 1], [0, 12], 100)], 1),
            (&apart, vec![span(2, 1, None), span(4, 1, None), call([1, 0], [0, 200], 200)], 0),
            (&apart, vec![fetch, span(1, 0, None)], 0),
            (&together, vec![call([2, 1], [0, 40], 200)], 0),
            // The usage of one call shows that the two were tries of one request.
            (&together, vec![call([2, 1], [10, 22], 100)], 1),
        ] {
            let mut joiner = LiveJoiner::new(&Options::default(), Nanos::from_secs(5));
            let mut counted = 0;
            for records in [calls.to_vec(), late.clone()] {
                joiner.add(records, Nanos::ZERO);
                counted += joiner.settle(Nanos::MAX).len();
            }
            assert_eq!((counted, joiner.uncounted()), (2, doubts), "{late:?}");
        }
    }
}
