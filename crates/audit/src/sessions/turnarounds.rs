//! A turnaround is the wait for the model from a person's message to the agent's final answer: the sum of the
//! latencies along the longest chain of requests that waited for each other. The time between them is the tools'.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use ledger::{Nanos, Trigger};

use super::Request;
use crate::TurnaroundMarks;

/// A log's rounding may put a request this long before the end of the one that it waited for.
const ROUNDING: Nanos = Nanos::from_millis(5);

/// What shows which request waited for which.
#[derive(Clone, Copy)]
pub(super) struct Links<'a> {
    /// The steps that each request waited for, where the records have steps.
    pub after: &'a [u32],
    /// With no times either, each request is taken to follow the one before it.
    pub has_timeline: bool,
}

/// One turnaround, as far as it was recorded.
#[derive(Default)]
pub(super) struct Turnaround {
    /// The places of its requests in the session, by scheduled send time.
    pub requests: Vec<usize>,
    pub chain: Nanos,
    /// Its longest part, if each request whose trigger is unknown follows a person. `chain` takes them to follow tools.
    pub least: Nanos,
    pub is_in_window: bool,
    /// Its beginning or its end was not measured.
    pub is_partial: bool,
    /// One of its requests in the window did not complete.
    pub has_failure: bool,
    /// One of its requests completed, and the records do not say when.
    pub lacks_times: bool,
}

impl Turnaround {
    /// `None` if the records cannot tell.
    pub fn is_within(&self, limit: Option<Nanos>) -> Option<bool> {
        match limit {
            Some(limit) if self.least > limit => Some(false),
            Some(limit) if self.chain > limit || self.lacks_times => None,
            _ => Some(true),
        }
    }
}

/// Gives each request its trigger from the best evidence that the records have for it, and leaves it unknown where they
/// have none. They are sorted by session.
pub(super) fn mark(requests: &mut [Request]) -> TurnaroundMarks {
    let shares_turn = |pair: &[Request]| {
        let key = |request: &Request| (request.session, request.agent, request.turn);
        pair[0].turn.is_some() && pair[0].is_completed && key(&pair[0]) == key(&pair[1])
    };
    // Turns that never repeat may only count the requests.
    let has_turns = requests.windows(2).any(shares_turn);
    let marks = if requests.iter().any(|request| request.trigger.is_some()) {
        TurnaroundMarks::Trigger
    } else if has_turns {
        TurnaroundMarks::Turn
    } else if requests.iter().any(|request| request.leads_to.is_some()) {
        TurnaroundMarks::FinishReason
    } else {
        TurnaroundMarks::Nothing
    };
    for session in requests.chunk_by_mut(|a, b| a.session == b.session) {
        let (main, mut latest) = (main_agent(session), None::<usize>);
        for at in 0..session.len() {
            let request = &session[at];
            // A subagent's task is written as a user's message, but no person wrote it.
            if request.agent != main {
                session[at].trigger = Some(Trigger::Tool);
                continue;
            }
            let person_if = |is_so: bool| if is_so { Trigger::Person } else { Trigger::Tool };
            let inferred = match latest.replace(at).map(|before| &session[before]) {
                None => Some(person_if(request.step <= Some(1))),
                Some(before) => match before.turn.zip(request.turn) {
                    Some((earlier, own)) if has_turns => Some(person_if(earlier != own)),
                    _ => before.leads_to,
                },
            };
            session[at].trigger = request.trigger.or(inferred);
        }
    }
    marks
}

/// A log may give the main agent a name like any other. It is then the one that began the session.
pub(super) fn main_agent(session: &[Request]) -> u32 {
    if session.iter().any(|request| request.agent == 0) { 0 } else { session[0].agent }
}

/// The turnarounds of one session, whose requests are sorted by scheduled send time. `steps` is its whole length.
pub(super) fn of(session: &[Request], links: Links, steps: Option<u32>) -> Vec<Turnaround> {
    let places: HashMap<u32, usize> =
        session.iter().enumerate().filter_map(|(at, request)| Some((request.step?, at))).collect();
    let has_steps = places.len() == session.len();
    // The earlier requests that one waited for. A damaged file cannot make a cycle of those.
    let waited_for = |at: usize| {
        let after = &links.after[session[at].after.start as usize..session[at].after.end as usize];
        after.iter().filter_map(|step| places.get(step).copied()).filter(move |&before| before < at)
    };
    let main = main_agent(session);
    let mut turnarounds = Vec::<Turnaround>::new();
    let mut owners = Vec::<usize>::with_capacity(session.len());
    let mut subagents = HashMap::new();
    for (at, request) in session.iter().enumerate() {
        let owner = if at == 0 || request.trigger == Some(Trigger::Person) {
            turnarounds.push(Turnaround::default());
            turnarounds.len() - 1
        } else if let Some(owner) = waited_for(at).map(|before| owners[before]).max() {
            owner
        } else if request.agent == main {
            turnarounds.len() - 1
        } else {
            *subagents.entry(request.agent).or_insert(turnarounds.len() - 1)
        };
        owners.push(owner);
        turnarounds[owner].requests.push(at);
    }

    let mut chains = vec![Nanos::ZERO; session.len()];
    // The longest chain through some of the requests. `is_over` says that the final answer is among them.
    let mut longest_chain = |own: &[usize], is_over: bool| {
        if has_steps {
            for &at in own {
                let before = waited_for(at).filter(|before| own.binary_search(before).is_ok());
                let before = before.map(|before| chains[before]).max().unwrap_or_default();
                chains[at] = before + session[at].measured_wait();
            }
        } else {
            chain_by_times(session, own, main, links.has_timeline, &mut chains);
        }
        // A subagent counts through the main agent's request that waited for it. One that runs on after the final
        // answer keeps nobody waiting, but in a turnaround that is cut short, that request may be yet to come.
        let is_main = |at: &&usize| session[**at].agent == main;
        let last_main = own.iter().rfind(is_main);
        let goes_on = last_main > own.iter().find(|at| !is_main(at));
        let is_main_last = last_main.is_some() && (is_over || goes_on);
        own.iter().filter(|at| is_main(at) || !is_main_last).map(|&at| chains[at]).max().unwrap_or_default()
    };
    // Each turn of a conversation is a whole turnaround, so a run that stops after one cuts none.
    let is_conversation = session.iter().all(|it| it.turn.is_some() && it.trigger == Some(Trigger::Person));
    let last = turnarounds.len() - 1;
    for (owner, turnaround) in turnarounds.iter_mut().enumerate() {
        let own = &turnaround.requests;
        let requests = || own.iter().map(|&at| &session[at]);
        let next = requests().rfind(|it| it.agent == main).and_then(|it| it.leads_to);
        let lacks_end = owner == last
            && match steps {
                Some(steps) => !places.contains_key(&steps) && !is_conversation,
                None => next == Some(Trigger::Tool),
            };
        let is_over = if has_steps { !lacks_end } else { next == Some(Trigger::Person) };
        turnaround.chain = longest_chain(own, is_over);
        turnaround.least = turnaround.chain;
        if requests().any(|it| it.trigger.is_none()) {
            let pieces = own.chunk_by(|_, &later| session[later].trigger.is_some());
            let shortest = pieces.map(|piece| longest_chain(piece, true)).max().unwrap_or_default();
            turnaround.least = shortest.min(turnaround.chain);
        }
        turnaround.is_in_window = requests().any(|it| it.result.is_some());
        turnaround.has_failure = requests().any(|it| it.result.is_some() && !it.is_completed);
        turnaround.lacks_times = requests().any(|it| it.is_completed && !it.is_timed && !it.is_warmup);
        let lacks_start = session[own[0]].trigger != Some(Trigger::Person);
        turnaround.is_partial =
            lacks_start || lacks_end || requests().any(|it| it.is_warmup || !it.is_completed);
    }
    turnarounds
}

/// Fills in the longest chain that ends with each of `own`, where only their times link them. A request may have waited
/// for any that had ended, except that a subagent at work waits only for itself and for the main agent.
fn chain_by_times(session: &[Request], own: &[usize], main: u32, has_timeline: bool, chains: &mut [Nanos]) {
    let mut running = BinaryHeap::<Reverse<(Nanos, usize)>>::new();
    let mut of_agent = HashMap::<u32, Nanos>::new();
    let mut of_any = Nanos::ZERO;
    for &at in own {
        let request = &session[at];
        while let Some(&Reverse((end, ended))) = running.peek()
            && (end <= request.due + ROUNDING || !has_timeline)
        {
            running.pop();
            let (agent, chain) = (session[ended].agent, chains[ended]);
            of_any = of_any.max(chain);
            of_agent.entry(agent).and_modify(|longest| *longest = chain.max(*longest)).or_insert(chain);
        }
        let before = match of_agent.get(&request.agent) {
            Some(&own_chain) if request.agent != main => {
                of_agent.get(&main).map_or(own_chain, |&it| it.max(own_chain))
            }
            _ => of_any,
        };
        chains[at] = before + request.measured_wait();
        running.push(Reverse((request.end(), at)));
    }
}

impl Request {
    /// Warm-up fills the cache, and its time counts nowhere.
    fn measured_wait(&self) -> Nanos {
        if self.is_warmup { Nanos::ZERO } else { self.wait }
    }
}
