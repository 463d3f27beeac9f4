//! Judges sessions. One is good if each of its requests in the window is good, and each turnaround is within its
//! threshold.

mod cache;
mod turnarounds;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use ledger::{Finish, Metric, Nanos, Outcome, Phase, SessionLink, Task, Trigger};

pub(crate) use self::cache::{HitTally, cached_tokens};
use self::turnarounds::{Links, Turnaround};
use crate::flow::RequestResult;
use crate::latency::Criteria;
use crate::require::Confidence;
use crate::samples::Samples;
use crate::{
    Figure, LatencyViews, RequestSpan, RunReport, SessionCounts, SessionTimeline, Sessions, TurnaroundMarks,
    Turnarounds, WindowPlace,
};

/// How many of the worst sessions a report shows.
const WORST: usize = 5;

/// What is kept of each request of a session, in the window or not. Other requests cost nothing here.
#[derive(Default)]
pub(crate) struct SessionTally {
    /// A request with no session is one by itself.
    takes_singles: bool,
    places: HashMap<Box<str>, u32>,
    sessions: Vec<Session>,
    requests: Vec<Request>,
    /// The steps that each request waited for, one list after another.
    after: Vec<u32>,
    /// The requests in the window that have ideal hits and no session.
    prompts: Vec<cache::Prompt>,
}

struct Session {
    /// How many requests the whole of it has.
    steps: Option<u32>,
    turnaround_limit: Option<Nanos>,
}

/// One request of a session.
struct Request {
    session: u32,
    agent: u32,
    step: Option<u32>,
    turn: Option<u32>,
    /// Its place in [`SessionTally::after`].
    after: Range<u32>,
    trigger: Option<Trigger>,
    /// What its finish reason says of the agent's next request: a tool call leads to a tool's result, and a reply that
    /// ends by itself is the final answer.
    leads_to: Option<Trigger>,
    /// It was not drawn for grading.
    is_unsampled: bool,
    is_completed: bool,
    is_warmup: bool,
    due: Nanos,
    /// From its scheduled send time to its last token, or else to the last that is known of it.
    wait: Nanos,
    /// It completed, and the records say when.
    is_timed: bool,
    /// `None` outside the window.
    result: Option<RequestResult>,
    prompt: Option<cache::Prompt>,
}

/// The verdict on one session.
struct Judged<'a> {
    requests: &'a [Request],
    turnarounds: Vec<Turnaround>,
    limit: Option<Nanos>,
    result: RequestResult,
    missed_requests: u64,
    slow_turnarounds: u64,
    is_cut: bool,
}

impl SessionTally {
    pub fn new(takes_singles: bool) -> Self {
        Self { takes_singles, ..Self::default() }
    }

    #[inline]
    pub fn add(&mut self, task: &Task, criteria: &Criteria, place: WindowPlace) {
        match &task.origin.session {
            Some(link) => self.add_linked(task, link, criteria, place),
            None if place != WindowPlace::Entered => {}
            None if self.takes_singles => {
                self.add_linked(task, &SessionLink::turn(task.id.clone(), 1, Some(1)), criteria, place)
            }
            None if task.origin.ideal_cached_tokens.is_some() => {
                self.prompts.extend(cache::Prompt::of(task, criteria))
            }
            None => {}
        }
    }

    fn add_linked(&mut self, task: &Task, link: &SessionLink, criteria: &Criteria, place: WindowPlace) {
        let session = self.places.get(link.id.as_str()).copied().unwrap_or_else(|| {
            self.sessions.push(Session { steps: link.steps, turnaround_limit: criteria.slo.turnaround() });
            self.places.insert(link.id.as_str().into(), self.places.len() as u32);
            self.places.len() as u32 - 1
        });
        let first_link = self.after.len() as u32;
        self.after.extend(&link.after);
        let e2e = criteria.timing(task).and_then(|timing| timing.read(Metric::E2e).latency.known());
        let reason = task.completing_attempt().and_then(|attempt| attempt.ending.finish_reason.as_deref());
        self.requests.push(Request {
            session,
            agent: link.agent,
            step: link.step,
            turn: task.origin.turn,
            after: first_link..self.after.len() as u32,
            trigger: link.trigger,
            leads_to: match reason {
                Some(reason) if Finish::is_tool_call(reason) => Some(Trigger::Tool),
                Some(reason) if Finish::is_natural_end(reason) => Some(Trigger::Person),
                _ => None,
            },
            is_unsampled: task.origin.unsampled,
            is_completed: task.outcome() == Outcome::Completed,
            is_warmup: task.phase == Phase::Warmup,
            due: task.due,
            wait: e2e.unwrap_or(task.last_seen() - task.due),
            is_timed: e2e.is_some(),
            result: (place == WindowPlace::Entered).then(|| RequestResult::of(task, criteria.judge(task))),
            prompt: cache::Prompt::of(task, criteria),
        });
    }

    /// Adds the sessions and the cache to a report that has its other figures.
    pub fn finish(mut self, report: &mut RunReport) {
        // Where a log has no times, this keeps the order of its rows.
        self.requests.sort_by_key(|request| (request.session, request.due, request.step));
        let sessions = self.requests.chunk_by(|a, b| a.session == b.session);
        self.prompts.extend(sessions.flat_map(cache::prompts_in_window));
        cache::describe(&self.prompts, report);

        let marked_by = turnarounds::mark(&mut self.requests);
        let links = Links { after: &self.after, has_timeline: report.source.has_timeline() };
        let sessions = self.requests.chunk_by(|a, b| a.session == b.session);
        let mut judged: Vec<_> = sessions
            .filter(|requests| requests.iter().any(|request| request.result.is_some()))
            .map(|requests| Judged::new(requests, &self.sessions[requests[0].session as usize], links))
            .collect();
        if judged.is_empty() {
            return;
        }
        judged.sort_by_key(Judged::start);
        // The sessions that were drawn for grading are a fair sample of all, and the only ones that can be judged.
        let has_sample = judged.iter().any(Judged::is_sampled);
        let sample = judged.iter().filter(|session| session.is_sampled() || !has_sample);
        let results: Vec<_> = sample.map(|session| session.result).collect();
        let confidence = Confidence::of(&results);
        let counts = count(&judged, report.counts.tasks.good.is_some());
        let entered = judged.len() as f64;
        let evidence = report.figures.attainment.evidence;
        let share = |of: &[RequestResult]| {
            let count =
                counts.good.map(|_| results.iter().filter(|result| of.contains(result)).count() as f64);
            Figure::ratio(count, Some(results.len() as f64), evidence)
        };
        report.figures.session_attainment =
            share(&[RequestResult::Good]).up_to(share(&[RequestResult::Good, RequestResult::Unjudged]));

        let steps =
            judged.iter().map(|it| self.sessions[it.requests[0].session as usize].steps.map(f64::from));
        report.sessions = Some(Sessions {
            counts,
            lower: Some(confidence.lower()),
            upper: confidence.upper(),
            requests_in_window: judged.iter().flat_map(Judged::entered).count() as f64 / entered,
            requests_in_all: steps.sum::<Option<f64>>().map(|steps| steps / entered),
            turnarounds: sum_up_turnarounds(&judged, marked_by),
            mean_seconds: judged.iter().map(|it| (it.end() - it.start()).secs()).sum::<f64>() / entered,
            worst: self.worst(judged, report.origin()),
        });
        report.detail.session_results = results;
    }

    fn worst(&self, mut judged: Vec<Judged>, origin: Nanos) -> Vec<SessionTimeline> {
        judged.sort_by_cached_key(|it| {
            let misses = it.missed_requests + it.slow_turnarounds;
            Reverse((misses, it.result != RequestResult::Good, it.longest_turnaround()))
        });
        let timeline = |session: &Judged| {
            let named = self.places.iter().find(|&(_, &place)| place == session.requests[0].session);
            session.timeline(named.expect("each session has a name").0, origin)
        };
        judged.iter().take(WORST).map(timeline).collect()
    }
}

impl<'a> Judged<'a> {
    fn new(requests: &'a [Request], session: &Session, links: Links) -> Self {
        let is_all_recorded = session.steps.is_none_or(|steps| requests.len() >= steps as usize)
            && requests.iter().filter_map(|request| request.step).min().is_none_or(|first| first <= 1);
        let turnarounds = turnarounds::of(requests, links, session.steps);
        let limit = session.turnaround_limit;
        let in_window = || turnarounds.iter().filter(|turnaround| turnaround.is_in_window);
        let slow_turnarounds = in_window().filter(|it| it.is_within(limit) == Some(false)).count() as u64;
        let results = || requests.iter().filter_map(|request| request.result);
        let missed_requests = results().filter(|result| result.is_good() == Some(false)).count() as u64;
        let doubtful = results().filter(|&result| result == RequestResult::Doubtful).count() as u64;
        let is_unjudged = results().any(|result| result.is_good().is_none())
            || in_window().any(|it| it.is_within(limit).is_none());
        let result = if slow_turnarounds > 0 || missed_requests > doubtful {
            RequestResult::Missed
        } else if doubtful > 0 {
            RequestResult::Doubtful
        } else if is_unjudged {
            RequestResult::Unjudged
        } else {
            RequestResult::Good
        };
        let is_cut = !is_all_recorded || results().count() < requests.len();
        Self { requests, turnarounds, limit, result, missed_requests, slow_turnarounds, is_cut }
    }

    fn entered(&self) -> impl Iterator<Item = &'a Request> + use<'a> {
        self.requests.iter().filter(|request| request.result.is_some())
    }

    fn is_sampled(&self) -> bool {
        self.entered().all(|request| !request.is_unsampled)
    }

    fn turnarounds(&self) -> impl Iterator<Item = &Turnaround> {
        self.turnarounds.iter().filter(|turnaround| turnaround.is_in_window)
    }

    fn start(&self) -> Nanos {
        self.entered().next().map_or(Nanos::ZERO, |request| request.due)
    }

    fn end(&self) -> Nanos {
        self.entered().map(Request::end).max().unwrap_or_default()
    }

    fn longest_turnaround(&self) -> Option<Nanos> {
        self.turnarounds().map(|turnaround| turnaround.chain).max().filter(|&chain| chain > Nanos::ZERO)
    }

    fn timeline(&self, id: &str, origin: Nanos) -> SessionTimeline {
        let mut is_slow = vec![false; self.requests.len()];
        let slow = self.turnarounds().filter(|it| it.is_within(self.limit) == Some(false));
        slow.flat_map(|turnaround| &turnaround.requests).for_each(|&at| is_slow[at] = true);
        let main = turnarounds::main_agent(self.requests);
        let spans = self.requests.iter().zip(is_slow).filter_map(|(request, is_in_slow_turnaround)| {
            Some(RequestSpan {
                start_s: (request.due - origin).secs(),
                end_s: (request.end() - origin).secs(),
                is_subagent: request.agent != main,
                good: request.result?.is_good(),
                is_in_slow_turnaround,
                ttft_ms: request.prompt.and_then(|prompt| prompt.ttft).map(Nanos::millis),
                input_tokens: request.prompt.map(|prompt| prompt.input),
                cached_tokens: request.prompt.and_then(|prompt| prompt.cached),
            })
        });
        SessionTimeline {
            id: id.into(),
            good: self.result.is_good(),
            requests: self.entered().count() as u64,
            missed: self.missed_requests,
            longest_turnaround_ms: self.longest_turnaround().map(Nanos::millis),
            start_s: (self.start() - origin).secs(),
            end_s: (self.end() - origin).secs(),
            spans: spans.collect(),
        }
    }
}

impl Request {
    fn end(&self) -> Nanos {
        self.due + self.wait
    }
}

fn count(judged: &[Judged], is_good_known: bool) -> SessionCounts {
    let count = |is_so: fn(&Judged) -> bool| judged.iter().filter(|session| is_so(session)).count() as u64;
    SessionCounts {
        entered: judged.len() as u64,
        good: is_good_known.then(|| count(|it| it.result == RequestResult::Good)),
        missed: count(|it| it.result.is_good() == Some(false)),
        unjudged: count(|it| it.result == RequestResult::Unjudged),
        missed_on_request: count(|it| it.missed_requests > 0),
        missed_on_turnaround: count(|it| it.slow_turnarounds > 0),
        cut: count(|it| it.is_cut),
    }
}

fn sum_up_turnarounds(judged: &[Judged], marked_by: TurnaroundMarks) -> Turnarounds {
    let (mut samples, mut partial, mut upper_bounds) = (Samples::default(), 0, 0);
    for turnaround in judged.iter().flat_map(Judged::turnarounds) {
        if turnaround.has_failure || turnaround.lacks_times {
            samples.missing += 1;
        } else if turnaround.is_partial {
            partial += 1;
        } else {
            samples.push(turnaround.chain);
            upper_bounds += u64::from(turnaround.least < turnaround.chain);
        }
    }
    let is_unmarked = |session: &&Judged| {
        let is_open = |it: &Turnaround| !it.lacks_times && it.is_within(session.limit).is_none();
        session.result == RequestResult::Unjudged && session.turnarounds().any(is_open)
    };
    let has_limit = judged.iter().any(|session| session.limit.is_some());
    Turnarounds {
        marked_by,
        latency_ms: LatencyViews { upper_bounds, ..samples.views() },
        partial,
        over_limit: has_limit.then(|| judged.iter().map(|session| session.slow_turnarounds).sum()),
        unmarked_sessions: judged.iter().filter(is_unmarked).count() as u64,
    }
}
