//! A fleet behind a router: pods that start, load, drain and are scraped, and an HPA that reads the scrapes.

use std::collections::VecDeque;

use ledger::Nanos;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::hpa::{Controller, PodState, Settings, Spec, Values};
use crate::{Fates, Gauges, Loss, Peaks, Profile, Replica, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Router {
    RoundRobin,
    Random,
    LeastOutstanding,
}

/// What the platform does, whatever the policy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Platform {
    pub router: Router,
    /// A new pod is pending for this long, then loads its model, and is then ready.
    pub startup_ns: Nanos,
    pub model_load_ns: Nanos,
    /// The longest that a pod which is removed may go on with its requests.
    pub drain_ns: Nanos,
    pub scrape_interval_ns: Nanos,
    /// From a scrape until the HPA can see it.
    pub metric_delay_ns: Nanos,
    pub memory_interval_ns: Nanos,
    /// The standard deviation of a sample of memory, as a share of all memory.
    pub memory_noise: f64,
    pub sync_period_ns: Nanos,
}

impl Platform {
    pub const USUAL: Self = Self {
        router: Router::Random,
        startup_ns: Nanos::from_secs(30),
        model_load_ns: Nanos::from_secs(60),
        drain_ns: Nanos::from_secs(300),
        scrape_interval_ns: Nanos::from_secs(15),
        metric_delay_ns: Nanos::from_secs(5),
        memory_interval_ns: Nanos::from_secs(60),
        memory_noise: 0.02,
        sync_period_ns: Nanos::from_secs(15),
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Queue,
    Running,
    Slots,
    Kv,
    Memory,
}

/// How one metric of an HPA is fed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Feed {
    pub signal: Signal,
    /// From our unit to the metric's.
    pub factor: f64,
    /// An external metric's query takes the mean of the pods, and not their sum.
    pub is_averaged: bool,
}

#[derive(Clone, Debug)]
pub struct Autoscaler {
    pub spec: Spec,
    /// One for each of its metrics.
    pub feeds: Vec<Feed>,
}

#[derive(Clone, Debug)]
pub struct Fleet {
    pub profile: Profile,
    pub platform: Platform,
    /// They are ready from the start.
    pub replicas: u32,
    pub autoscaler: Option<Autoscaler>,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// Inside the window, from each pod's creation until it is gone.
    pub replica_seconds: f64,
    pub peaks: Peaks,
    pub moments: Vec<Moment>,
}

/// Just after a sync of the HPA.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Moment {
    pub at_s: f64,
    pub replicas: u32,
    pub ready: u32,
    /// The first metric's mean, as the HPA saw it.
    pub metric: Option<f64>,
}

struct Pod {
    replica: Replica,
    created: Nanos,
    ready_at: Nanos,
    /// Of the server, and of its memory.
    scrapes: [Scrapes; 2],
}

struct Scrapes {
    next: Nanos,
    /// Each with its noise.
    taken: VecDeque<(Nanos, Gauges, f64)>,
}

struct World<'a, const EVERY_TOKEN: bool> {
    fleet: &'a Fleet,
    fates: &'a mut Fates<EVERY_TOKEN>,
    window: [Nanos; 2],
    /// Oldest first, so those that are ready come first.
    pods: Vec<Pod>,
    /// The router has its own, so that a policy does not change its draws by adding a pod.
    random: ChaCha8Rng,
    history: History,
}

impl Fleet {
    /// The requests are in order of time. Pods are paid for inside the window.
    pub fn play<const EVERY_TOKEN: bool>(
        &self,
        requests: &[Request],
        window: [Nanos; 2],
        seed: u64,
        fates: &mut Fates<EVERY_TOKEN>,
    ) -> History {
        let mut world = World {
            fleet: self,
            fates,
            window,
            pods: Vec::new(),
            random: ChaCha8Rng::seed_from_u64(!seed),
            history: History::default(),
        };
        let mut routing = ChaCha8Rng::seed_from_u64(seed);
        (0..self.replicas).for_each(|_| world.add_pod(Nanos::ZERO, Nanos::ZERO));
        let mut controller =
            self.autoscaler.as_ref().map(|it| Controller::new(it.spec.clone(), Settings::STOCK));
        let (mut next_sync, overhead) =
            (self.platform.sync_period_ns.scaled(world.random.random()), self.profile.overhead());
        let mut catch_up = |world: &mut World<EVERY_TOKEN>, now: Nanos| {
            while let Some(controller) = controller.as_mut().filter(|_| next_sync <= now) {
                world.sync(controller, next_sync);
                next_sync += self.platform.sync_period_ns;
            }
        };
        for (number, request) in requests.iter().enumerate() {
            let at = request.due + overhead;
            catch_up(&mut world, at);
            let ready = world.pods.partition_point(|pod| pod.ready_at <= at);
            let place = match self.platform.router {
                Router::RoundRobin => number % ready,
                Router::Random => (routing.random::<f64>() * ready as f64) as usize,
                Router::LeastOutstanding => {
                    (0..ready).for_each(|place| world.advance(place, at));
                    (0..ready)
                        .map(|turn| (number + turn) % ready)
                        .min_by_key(|&place| world.pods[place].replica.outstanding())
                        .unwrap_or(0)
                }
            };
            world.advance(place, at);
            world.fates.submit(&mut world.pods[place].replica, at, number, request);
        }
        catch_up(&mut world, window[1]);
        while let Some(mut pod) = world.pods.pop() {
            pod.replica.run_until(Nanos::MAX, world.fates);
            world.bill(&pod, Nanos::MAX);
        }
        world.history
    }

    /// A closed loop, whose users each keep to one replica. It sets each request's time, or leaves it at `Nanos::MAX`.
    pub fn play_closed<const EVERY_TOKEN: bool>(
        &self,
        requests: &mut [Request],
        users: u32,
        until: Nanos,
        fates: &mut Fates<EVERY_TOKEN>,
    ) -> Peaks {
        let (count, replicas, users) = (requests.len(), self.replicas as usize, users as usize);
        let peaks = (0..replicas.min(users)).map(|replica| {
            let own = (0..count).filter(|number| number % users % replicas == replica);
            fates.play_closed(&self.profile, requests, own, (users - replica).div_ceil(replicas), until)
        });
        peaks.fold(Peaks::default(), Peaks::max)
    }
}

impl<const EVERY_TOKEN: bool> World<'_, EVERY_TOKEN> {
    fn add_pod(&mut self, created: Nanos, ready_at: Nanos) {
        let scrapes = self.intervals().map(|every| Scrapes {
            next: every.map_or(Nanos::MAX, |every| ready_at + every.scaled(self.random.random())),
            taken: VecDeque::new(),
        });
        self.pods.push(Pod { replica: Replica::new(self.fleet.profile), created, ready_at, scrapes });
    }

    /// Of the two kinds of scrape, where the HPA reads them.
    fn intervals(&self) -> [Option<Nanos>; 2] {
        let reads = |is_memory: bool| {
            self.fleet
                .autoscaler
                .iter()
                .flat_map(|it| &it.feeds)
                .any(|feed| (feed.signal == Signal::Memory) == is_memory)
        };
        [
            reads(false).then_some(self.fleet.platform.scrape_interval_ns),
            reads(true).then_some(self.fleet.platform.memory_interval_ns),
        ]
    }

    fn advance(&mut self, place: usize, until: Nanos) {
        let (pod, platform) = (&mut self.pods[place], &self.fleet.platform);
        loop {
            let is_memory = pod.scrapes[1].next < pod.scrapes[0].next;
            let scrapes = &mut pod.scrapes[usize::from(is_memory)];
            pod.replica.run_until(scrapes.next.min(until), self.fates);
            if scrapes.next > until {
                return;
            }
            // Three even draws make a bell whose deviation is a half.
            let noise = if is_memory {
                (self.random.random::<[f64; 3]>().iter().sum::<f64>() - 1.5) * 2.0 * platform.memory_noise
            } else {
                0.0
            };
            scrapes.taken.push_back((scrapes.next, pod.replica.gauges(), noise));
            scrapes.next += if is_memory { platform.memory_interval_ns } else { platform.scrape_interval_ns };
        }
    }

    /// The newest sample that has come through.
    fn reading(&mut self, place: usize, feed: Feed, now: Nanos) -> Option<f64> {
        let (taken, seen_by) = (
            &mut self.pods[place].scrapes[usize::from(feed.signal == Signal::Memory)].taken,
            now - self.fleet.platform.metric_delay_ns,
        );
        taken.drain(..taken.partition_point(|sample| sample.0 <= seen_by).saturating_sub(1));
        let &(_, gauges, noise) = taken.front().filter(|sample| sample.0 <= seen_by)?;
        Some(
            feed.factor
                * match feed.signal {
                    Signal::Queue => gauges.waiting.into(),
                    Signal::Running => gauges.running.into(),
                    Signal::Slots => gauges.slots_used,
                    Signal::Kv => gauges.kv_used,
                    Signal::Memory => (self.fleet.profile.memory_at(gauges.tokens)? + noise).clamp(0.0, 1.0),
                },
        )
    }

    fn sync(&mut self, controller: &mut Controller, now: Nanos) {
        let (platform, count) = (self.fleet.platform, self.pods.len());
        (0..count).for_each(|place| self.advance(place, now));
        let state = |pod: &Pod| match now {
            _ if now >= pod.ready_at => PodState::Ready,
            _ if now >= pod.created + platform.startup_ns => PodState::Unready,
            _ => PodState::Pending,
        };
        let states: Vec<_> = self.pods.iter().map(state).collect();
        let autoscaler = self.fleet.autoscaler.as_ref().expect("there is a controller");
        let (mut values, mut first_mean) = (Vec::new(), None);
        for (&feed, metric) in autoscaler.feeds.iter().zip(&autoscaler.spec.metrics) {
            let readings: Vec<_> = (0..count).map(|place| self.reading(place, feed, now)).collect();
            let (sum, heard) =
                readings.iter().flatten().fold((0.0, 0.0), |(sum, heard), value| (sum + value, heard + 1.0));
            first_mean.get_or_insert((heard > 0.0).then(|| sum / heard));
            let external = (heard > 0.0).then(|| if feed.is_averaged { sum / heard } else { sum });
            let readings = if metric.is_per_pod { readings } else { vec![external] };
            values.push(Values::Milli(
                readings.into_iter().map(|value| Some((value? * 1e3 + 1e-6) as i64)).collect(),
            ));
        }
        let wanted = controller.sync(now, count as u32, &states, &values).replicas;
        (count as u32..wanted)
            .for_each(|_| self.add_pod(now, now + platform.startup_ns + platform.model_load_ns));
        // A ReplicaSet removes the newest first.
        for pod in self.pods.split_off(self.pods.len().min(wanted as usize)) {
            self.drain(pod, now);
        }
        let ready = self.pods.partition_point(|pod| pod.ready_at <= now) as u32;
        self.history.moments.push(Moment {
            at_s: (now - self.window[0]).secs(),
            replicas: wanted,
            ready,
            metric: first_mean.flatten(),
        });
    }

    /// It gets no more requests, so the rest of its life can be played at once.
    fn drain(&mut self, mut pod: Pod, now: Nanos) {
        let deadline = now + self.fleet.platform.drain_ns;
        pod.replica.run_until(deadline, self.fates);
        for (request, left) in pod.replica.unfinished() {
            self.fates.served[request as usize].lost = Some(Loss::Killed { at: deadline, left });
        }
        let gone = if pod.replica.outstanding() > 0 { deadline } else { now.max(pod.replica.now()) };
        self.bill(&pod, gone);
    }

    fn bill(&mut self, pod: &Pod, gone: Nanos) {
        let history = &mut self.history;
        history.replica_seconds +=
            (gone.min(self.window[1]) - pod.created.max(self.window[0])).secs().max(0.0);
        history.peaks = history.peaks.max(pod.replica.peaks);
    }
}
