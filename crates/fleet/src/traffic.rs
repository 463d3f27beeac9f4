//! Simulated requests, the response to each, and whether it met its SLO.

use audit::{Latency, Quality, Verdict};
use ledger::{InputTokens, Metric, Nanos, OutputTokens, Phase, Slo};

use crate::percentiles::PercentileTotals;
use crate::{Error, Listener, Peaks, Profile, Refusal, Replica, Result, Token};

/// One simulated request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Request {
    /// Its scheduled send time.
    pub due: Nanos,
    pub input: InputTokens,
    pub output: OutputTokens,
    /// The index of its traffic class, and so of its SLO.
    pub class: u16,
}

/// One stretch of traffic.
#[derive(Clone)]
pub struct Sample {
    /// In order of time, in an open loop.
    pub requests: Vec<Request>,
    /// The start and the end of the measurement window. Requests outside it are only load.
    pub window: [Nanos; 2],
    /// Seeds the router and the timing of scrapes.
    pub seed: u64,
}

impl Sample {
    /// The phase of a request that is scheduled at this time.
    pub fn phase(&self, due: Nanos) -> Phase {
        match self.window {
            [start, _] if due < start => Phase::Warmup,
            [_, end] if due < end => Phase::Measured,
            _ => Phase::Cooldown,
        }
    }

    pub fn in_window(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(|request| self.phase(request.due) == Phase::Measured)
    }

    /// The length of the window.
    pub fn seconds(&self) -> f64 {
        (self.window[1] - self.window[0]).secs()
    }
}

/// What the client saw of one request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Served {
    pub first_token: Option<Nanos>,
    /// `None` unless it completed.
    pub last_token: Option<Nanos>,
    /// The longest gap between its tokens.
    pub stall: Nanos,
    pub lost: Option<Loss>,
}

/// Why a request did not complete.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// Its replica did not accept it.
    Refused(Refusal),
    /// Its pod was stopped with `left` of its tokens still to generate.
    Killed { at: Nanos, left: u32 },
}

/// The response to each request, by its index. With `EVERY_TOKEN` it holds every token's time too, which is slower.
pub struct Responses<const EVERY_TOKEN: bool> {
    pub served: Vec<Served>,
    pub token_times: Vec<Vec<Nanos>>,
    /// When each request of a closed loop ended, which is when a user sends the next.
    pub(crate) endings: Vec<Nanos>,
}

impl<const EVERY_TOKEN: bool> Responses<EVERY_TOKEN> {
    pub fn new(requests: usize) -> Self {
        Self {
            served: vec![Served::default(); requests],
            token_times: vec![Vec::new(); if EVERY_TOKEN { requests } else { 0 }],
            endings: Vec::new(),
        }
    }

    /// Runs the replica until `at`, and then gives it the request.
    pub(crate) fn submit(&mut self, replica: &mut Replica, at: Nanos, number: usize, request: &Request) {
        replica.run_until(at, self);
        let submitted = replica.submit(number as u64, request.input, request.output, at);
        self.served[number].lost = submitted.err().map(Loss::Refused);
    }

    /// Plays the requests on one replica, at their scheduled times.
    pub(crate) fn play_open(&mut self, profile: &Profile, requests: &[Request]) {
        let mut replica = Replica::new(*profile);
        let overhead = profile.overhead();
        for (number, request) in requests.iter().enumerate() {
            self.submit(&mut replica, request.due + overhead, number, request);
        }
        replica.run_until(Nanos::MAX, self);
    }

    /// Plays the requests at `numbers` as a closed loop on one replica. The first `users` keep their times, and
    /// each later one is sent when another ends. Those that would be sent from `until` on get `Nanos::MAX`.
    pub(crate) fn play_closed(
        &mut self,
        profile: &Profile,
        requests: &mut [Request],
        numbers: impl Iterator<Item = usize>,
        users: usize,
        until: Nanos,
    ) -> Peaks {
        let mut replica = Replica::new(*profile);
        let overhead = profile.overhead();
        self.endings.clear();
        let mut taken = 0;
        for (place, number) in numbers.enumerate() {
            if place >= users {
                while self.endings.len() == taken && replica.take_step(Nanos::MAX, self) {}
                let Some(&due) = self.endings.get(taken).filter(|&&due| due < until) else {
                    requests[number].due = Nanos::MAX;
                    continue;
                };
                requests[number].due = due;
                taken += 1;
            }
            let arrival = requests[number].due + overhead;
            self.submit(&mut replica, arrival + Nanos(1), number, &requests[number]);
            // A user who is refused pauses before the next request.
            if self.served[number].lost.is_some() {
                self.endings.push(arrival + Nanos::from_millis(100));
            }
        }
        replica.run_until(Nanos::MAX, self);
        replica.peaks
    }
}

impl<const EVERY_TOKEN: bool> Listener for Responses<EVERY_TOKEN> {
    const HEARS_EVERY_TOKEN: bool = EVERY_TOKEN;

    fn token(&mut self, token: Token) {
        let served = &mut self.served[token.request as usize];
        served.first_token.get_or_insert(token.at);
        if token.is_last {
            served.last_token = Some(token.at);
            served.stall = token.stall;
            self.endings.push(token.at);
        }
        if EVERY_TOKEN {
            self.token_times[token.request as usize].push(token.at);
        }
    }
}

impl Served {
    /// `None` if the request did not complete.
    pub(crate) fn latency(&self, request: &Request, metric: Metric) -> Option<Nanos> {
        let (first, last) = (self.first_token?, self.last_token?);
        Some(match metric {
            Metric::Ttft | Metric::Answer => first - request.due,
            Metric::Tpot => Latency::tpot(last - first, request.output.0).known().unwrap_or_default(),
            Metric::Stall => self.stall,
            Metric::E2e => last - request.due,
        })
    }
}

/// The SLO of each class of traffic. Simulated requests are judged against it by the audit's rule.
#[derive(Clone, Debug)]
pub struct Slos {
    pub(crate) by_class: Vec<Slo>,
    /// The same thresholds as flat lists, since a search judges millions of requests.
    limits: Vec<Vec<(Metric, Nanos)>>,
    /// Whether each class's SLO is its own, so that its percentiles are of that class alone.
    is_own: Vec<bool>,
    timeout: Nanos,
}

impl Slos {
    /// A request that takes longer than `timeout` misses whatever its SLO says.
    pub fn new(slos: impl IntoIterator<Item = Slo>, timeout: Nanos) -> Self {
        let by_class: Vec<_> = slos.into_iter().collect();
        let limits = by_class.iter().map(|slo| slo.limits().chain([(Metric::E2e, timeout)]).collect());
        Self { limits: limits.collect(), is_own: vec![false; by_class.len()], by_class, timeout }
    }

    /// Says of each class whether its SLO is its own, and not the run's.
    pub fn owned_by(self, is_own: impl IntoIterator<Item = bool>) -> Self {
        Self { is_own: is_own.into_iter().collect(), ..self }
    }

    /// What one sample's window says of the SLOs' percentiles.
    pub(crate) fn percentiles(&self, sample: &Sample, served: &[Served]) -> PercentileTotals {
        let mut totals = PercentileTotals::new(&self.by_class, &self.is_own, self.timeout);
        totals.add(sample, served, &self.is_own);
        totals
    }

    /// Fails if too many requests miss their SLO even with a replica to themselves, since then no fleet helps.
    pub(crate) fn check_idle(&self, profile: &Profile, requests: &[Request], require: f64) -> Result<()> {
        let tried = requests.iter().step_by(requests.len().div_ceil(2000).max(1));
        let miss_alone = |request: &Request| {
            let request = Request { due: Nanos::ZERO, ..*request };
            let mut responses = Responses::<false>::new(1);
            responses.play_open(profile, &[request]);
            self.judge(&request, &responses.served[0]).first_missed()
        };
        let misses: Vec<_> = tried.clone().filter_map(miss_alone).collect();
        let share = misses.len() as f64 / tried.len() as f64;
        let count = |metric: &Metric| misses.iter().filter(|missed| *missed == metric).count();
        if share > 1.0 - require + 1e-9
            && let Some(commonest) = Metric::ALL.into_iter().max_by_key(count)
        {
            return Err(Error::Infeasible(format!(
                "even on an idle replica {} of requests miss the SLO, most of them on {}, so no number of \
                 replicas is enough. Relax that threshold or --require",
                words::percent(share),
                commonest.key()
            )));
        }
        Ok(())
    }

    /// How many of the requests in the sample's window are good.
    pub(crate) fn count_good(&self, sample: &Sample, served: &[Served]) -> usize {
        let measured =
            sample.requests.iter().zip(served).filter(|(it, _)| sample.phase(it.due) == Phase::Measured);
        measured.filter(|(request, served)| self.is_good(request, served)).count()
    }

    pub(crate) fn is_good(&self, request: &Request, served: &Served) -> bool {
        self.judge(request, served).is_good() == Some(true)
    }

    fn judge(&self, request: &Request, served: &Served) -> Verdict {
        let latency = |metric| served.latency(request, metric).map_or(Latency::Never, Latency::Known);
        Verdict::new(self.limits[usize::from(request.class)].iter().copied(), latency, Quality::NoGate)
    }
}
