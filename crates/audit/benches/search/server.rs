//! Plays a load against a case's server on virtual time: `fleet`'s replica, with the faults that it lacks put around it.

use std::f64::consts::TAU;

use fleet::{Job, Listener, Replica, Token};
use ledger::{Arrival, Axis, InputTokens, Nanos, OutputTokens};
use workload::{LengthDistribution, Schedule};

use super::cases::Case;

/// One request, as far as it has come.
#[derive(Clone, Copy, Default)]
pub struct Request {
    pub due: Nanos,
    pub input: u32,
    pub output: u32,
    pub first_token: Option<Nanos>,
    /// One that ends with no token has failed.
    pub end: Option<Nanos>,
    /// The number of its session's first request, and its place in the session from 1.
    pub session: usize,
    pub turn: u32,
}

/// Follows a load, and says when to end it.
pub trait Watcher {
    fn sent(&mut self, _number: usize, _request: &Request) {}

    fn ended(&mut self, _number: usize, _request: &Request) {}

    fn is_done(&mut self, now: Nanos) -> bool;
}

/// A replica, whose own clock stands still while it pauses, and runs evenly while its speed drifts.
struct Unit {
    replica: Replica,
    own_clock: Nanos,
    step_end: Option<Nanos>,
}

/// The first and last tokens of one step.
#[derive(Default)]
struct Tokens(Vec<Token>);

impl Listener for Tokens {
    const HEARS_EVERY_TOKEN: bool = false;

    fn token(&mut self, token: Token) {
        self.0.push(token);
    }
}

/// Every request that was sent, and the time at the end. The load begins at `epoch` seconds of the server's drift.
pub fn play(
    case: &Case,
    load: (Axis, f64),
    epoch: f64,
    seed: u64,
    watcher: &mut impl Watcher,
) -> (Vec<Request>, Nanos) {
    let unit = |_| Unit { replica: Replica::new(case.profile), own_clock: Nanos::ZERO, step_end: None };
    let mut units: Vec<_> = (0..case.replicas).map(unit).collect();
    let mut random = workload::seeded(seed, "requests");
    let [input, output, lot] = [case.lengths[0], case.lengths[1], "1..60000"]
        .map(|text| text.parse::<LengthDistribution>().unwrap());
    let poisson = |rate, seed| Schedule::steady(rate, Arrival::Poisson, seed).arrivals().peekable();
    let mut pauses = case.pauses.map(|[apart, length]| (poisson(1.0 / apart, !seed), length));
    let mut arrivals = (load.0 == Axis::Rate).then(|| poisson(load.1, seed));
    // Each user that is ready to send, with the request that it last had.
    let mut ready: Vec<Option<Request>> = vec![None; if arrivals.is_some() { 0 } else { load.1 as usize }];
    let (mut requests, mut now, mut tokens) = (Vec::<Request>::new(), Nanos::ZERO, Tokens::default());
    while !watcher.is_done(now) {
        ready.extend(arrivals.as_mut().and_then(|times| times.next_if(|&due| due <= now)).map(|_| None));
        for before in std::mem::take(&mut ready) {
            let number = requests.len();
            let (session, turn) =
                before.filter(|it| it.turn < case.turns).map_or((number, 1), |it| (it.session, it.turn + 1));
            let [input, output, route, luck] = [&input, &output, &lot, &lot].map(|it| it.draw(&mut random));
            let mut request = Request { due: now, input, output, session, turn, ..Request::default() };
            watcher.sent(number, &request);
            let (input, output) = (InputTokens(input), OutputTokens(output));
            let job = Job { request: number as u64, input, output, ..Job::default() };
            let replica = &mut units[route as usize % case.replicas].replica;
            if f64::from(luck) <= case.failures * 60_000.0 || replica.submit(job, Nanos::ZERO).is_err() {
                request.end = Some(now);
                watcher.ended(number, &request);
            }
            requests.push(request);
        }
        for unit in units.iter_mut().filter(|unit| unit.step_end.is_none()) {
            let Some(own_end) = unit.replica.begin_step(&mut tokens) else { continue };
            let swing =
                case.drift.map_or(0.0, |[share, period]| share * (TAU * (epoch + now.secs()) / period).sin());
            let mut end = now + (own_end - unit.own_clock).scaled(1.0 + swing);
            if let Some((times, length)) = &mut pauses {
                while let Some(at) = times.next_if(|&at| at <= end) {
                    end = end.max(at + Nanos::from_secs_f64(*length));
                }
            }
            (unit.own_clock, unit.step_end) = (own_end, Some(end));
        }
        let next_arrival = arrivals.as_mut().and_then(|times| times.peek().copied());
        now = units.iter().filter_map(|unit| unit.step_end).chain(next_arrival).min().unwrap();
        for unit in units.iter_mut().filter(|unit| unit.step_end == Some(now)) {
            unit.step_end = None;
            unit.replica.end_step(&mut tokens);
        }
        for token in tokens.0.drain(..) {
            let request = &mut requests[token.request as usize];
            if case.is_streamed || token.is_last() {
                request.first_token.get_or_insert(now);
            }
            if token.is_last() {
                request.end = Some(now);
                watcher.ended(token.request as usize, request);
                ready.extend(arrivals.is_none().then_some(Some(*request)));
            }
        }
    }
    (requests, now)
}
