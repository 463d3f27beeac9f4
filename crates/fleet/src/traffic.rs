//! The requests that are played, and what became of each.

use ledger::{InputTokens, Metric, Nanos, OutputTokens, Slo};

use crate::{Listener, Peaks, Profile, Refusal, Replica, Token};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Request {
    pub due: Nanos,
    pub input: InputTokens,
    pub output: OutputTokens,
    /// Its place among the promises.
    pub class: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Served {
    pub first_token: Option<Nanos>,
    /// Only if it completed.
    pub last_token: Option<Nanos>,
    pub stall: Nanos,
    pub lost: Option<Loss>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    QueueFull,
    LargerThanCache,
    /// Its pod was stopped, with so many of its tokens yet to make.
    Killed {
        at: Nanos,
        left: u32,
    },
}

/// Each request's fate, and with `EVERY_TOKEN` the times of its tokens.
pub struct Fates<const EVERY_TOKEN: bool> {
    pub served: Vec<Served>,
    pub token_times: Vec<Vec<Nanos>>,
    /// Those that have ended since it was last looked at.
    endings: Vec<Nanos>,
}

impl<const EVERY_TOKEN: bool> Fates<EVERY_TOKEN> {
    pub fn new(requests: usize) -> Self {
        Self {
            served: vec![Served::default(); requests],
            token_times: vec![Vec::new(); if EVERY_TOKEN { requests } else { 0 }],
            endings: Vec::new(),
        }
    }

    /// It reaches the replica after the profile's overhead. False if it is refused.
    pub(crate) fn submit(
        &mut self,
        replica: &mut Replica,
        at: Nanos,
        number: usize,
        request: &Request,
    ) -> bool {
        replica.run_until(at, self);
        let refusal = replica.submit(number as u64, request.input, request.output, at).err();
        self.served[number].lost =
            refusal.map(|it| if it == Refusal::QueueFull { Loss::QueueFull } else { Loss::LargerThanCache });
        self.served[number].lost.is_none()
    }

    /// One replica, at the requests' own times.
    pub fn play_open(&mut self, profile: &Profile, requests: &[Request]) -> Peaks {
        let (mut replica, overhead) = (Replica::new(*profile), profile.overhead());
        (0..).zip(requests).for_each(|(number, request)| {
            _ = self.submit(&mut replica, request.due + overhead, number, request)
        });
        replica.run_until(Nanos::MAX, self);
        replica.peaks
    }

    /// One replica, whose first `users` requests keep their times. Each later one of `numbers` falls due when another ends,
    /// unless that is after `until`. Those that were never due are left at `Nanos::MAX`.
    pub fn play_closed(
        &mut self,
        profile: &Profile,
        requests: &mut [Request],
        numbers: impl Iterator<Item = usize>,
        users: usize,
        until: Nanos,
    ) -> Peaks {
        let (mut replica, overhead) = (Replica::new(*profile), profile.overhead());
        self.endings.clear();
        let mut taken = 0;
        for (place, number) in numbers.enumerate() {
            if place >= users {
                while self.endings.len() == taken && replica.take_step(Nanos::MAX, self) {}
                requests[number].due =
                    self.endings.get(taken).copied().filter(|&due| due < until).unwrap_or(Nanos::MAX);
                taken += usize::from(requests[number].due < Nanos::MAX);
            }
            let request = &requests[number];
            if request.due < Nanos::MAX
                && !self.submit(&mut replica, request.due + overhead + Nanos(1), number, request)
            {
                self.endings.push(request.due + overhead + Nanos::from_millis(100));
            }
        }
        replica.run_until(Nanos::MAX, self);
        replica.peaks
    }
}

impl<const EVERY_TOKEN: bool> Listener for Fates<EVERY_TOKEN> {
    const HEARS_EVERY_TOKEN: bool = EVERY_TOKEN;

    fn token(&mut self, token: Token) {
        let served = &mut self.served[token.request as usize];
        served.first_token.get_or_insert(token.at);
        if token.is_last {
            (served.last_token, served.stall) = (Some(token.at), token.stall);
            self.endings.push(token.at);
        }
        if EVERY_TOKEN {
            self.token_times[token.request as usize].push(token.at);
        }
    }
}

impl Served {
    /// `None` if it did not complete.
    pub fn latency(&self, request: &Request, metric: Metric) -> Option<Nanos> {
        let (first, last) = (self.first_token?, self.last_token?);
        Some(match metric {
            Metric::Ttft | Metric::Answer => first - request.due,
            Metric::Tpot => {
                Nanos(((last - first).0 as u64).div_ceil(u64::from(request.output.0.max(2) - 1)) as i64)
            }
            Metric::Stall => self.stall,
            Metric::E2e => last - request.due,
        })
    }
}

/// What makes a simulated task good. It is the audit's rule, without a ledger, since a search judges millions.
#[derive(Clone, Debug)]
pub struct Promises {
    pub(crate) slos: Vec<Slo>,
    limits: Vec<Vec<(Metric, Nanos)>>,
}

impl Promises {
    /// One for each class.
    pub fn new(slos: impl IntoIterator<Item = Slo>, timeout: Nanos) -> Self {
        let slos: Vec<_> = slos.into_iter().collect();
        Self {
            limits: slos.iter().map(|slo| slo.limits().chain([(Metric::E2e, timeout)]).collect()).collect(),
            slos,
        }
    }

    /// No fleet helps if too many requests miss with a replica to themselves.
    pub fn check_idle(&self, profile: &Profile, requests: &[Request], require: f64) -> Result<(), String> {
        let some: Vec<_> = requests.iter().step_by(requests.len().div_ceil(2000).max(1)).collect();
        let alone = |request: &&Request| {
            let (mut fates, request) = (Fates::<false>::new(1), Request { due: Nanos::ZERO, ..**request });
            fates.play_open(profile, &[request]);
            self.missed(&request, &fates.served[0])
        };
        let misses: Vec<_> = some.iter().filter_map(alone).collect();
        let share = misses.len() as f64 / some.len() as f64;
        let commonest = Metric::ALL
            .into_iter()
            .max_by_key(|metric| misses.iter().filter(|missed| *missed == metric).count());
        commonest.filter(|_| share > 1.0 - require + 1e-9).map_or(Ok(()), |metric| {
            let (key, share) = (metric.key(), words::percent(share));
            Err(format!("even on an idle replica {share} of the tasks miss, most of them on {key}, so no fleet can keep the promise. Relax that limit or --require"))
        })
    }

    /// The first limit that it misses.
    pub fn missed(&self, request: &Request, served: &Served) -> Option<Metric> {
        let limits = self.limits[usize::from(request.class)].iter();
        limits
            .copied()
            .find(|&(metric, limit)| served.latency(request, metric).is_none_or(|value| value > limit))
            .map(|(metric, _)| metric)
    }
}
