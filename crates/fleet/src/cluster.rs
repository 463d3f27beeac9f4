//! A fleet behind a router: pods that start, load, drain and are scraped, and an HPA that reads the scrapes.

use std::collections::VecDeque;

use ledger::Nanos;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::hpa::{Controller, PodState, Settings, Spec, Values};
use crate::names::{MetricSource, Signal};
use crate::traffic::{Loss, Responses};
use crate::{Gauges, Peaks, Profile, Replica, Request, Sample};

/// The most replicas that are simulated.
pub const LARGEST_FLEET: u32 = 4096;

/// How requests are spread over the ready replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Router {
    RoundRobin,
    Random,
    LeastOutstanding,
}

/// The cluster around the replicas: its router and its delays, which no autoscaling policy can change.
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
    pub const DEFAULT: Self = Self {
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

/// An HPA, and what its metrics measure.
#[derive(Clone, Debug)]
pub struct Autoscaler {
    pub spec: Spec,
    /// One for each of the spec's metrics.
    pub feeds: Vec<MetricSource>,
}

/// Replicas of one profile behind a router, with or without an autoscaler.
#[derive(Clone, Debug)]
pub struct Fleet {
    pub profile: Profile,
    pub platform: Platform,
    /// How many are ready at the start.
    pub replicas: u32,
    pub autoscaler: Option<Autoscaler>,
}

/// What a fleet cost during a simulation, and how it scaled.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The time paid for inside the window, from each pod's creation until it is gone.
    pub replica_seconds: f64,
    pub peaks: Peaks,
    pub syncs: Vec<HpaSync>,
}

/// The fleet just after one sync of the HPA.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct HpaSync {
    /// Seconds from the start of the window.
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
    server_scrapes: Scrapes,
    memory_scrapes: Scrapes,
}

/// One pod's scrapes of one kind.
struct Scrapes {
    next: Nanos,
    /// The time of each, what it saw, and the noise to add.
    taken: VecDeque<(Nanos, Gauges, f64)>,
}

/// The state of a fleet while traffic is played.
struct Cluster<'a, const EVERY_TOKEN: bool> {
    fleet: &'a Fleet,
    responses: Responses<EVERY_TOKEN>,
    window: [Nanos; 2],
    /// Oldest first, so those that are ready come first.
    pods: Vec<Pod>,
    random: ChaCha8Rng,
    history: History,
}

impl Fleet {
    /// Plays an open loop: each request is sent at its scheduled time, however the fleet keeps up.
    pub fn play<const EVERY_TOKEN: bool>(&self, sample: &Sample) -> (Responses<EVERY_TOKEN>, History) {
        let mut cluster = Cluster {
            fleet: self,
            responses: Responses::new(sample.requests.len()),
            window: sample.window,
            pods: Vec::new(),
            random: ChaCha8Rng::seed_from_u64(!sample.seed),
            history: History::default(),
        };
        // The router has its own generator, so that a policy does not change its draws by adding a pod.
        let mut routing = ChaCha8Rng::seed_from_u64(sample.seed);
        for _ in 0..self.replicas {
            cluster.add_pod(Nanos::ZERO, Nanos::ZERO);
        }
        let mut controller = self.autoscaler.as_ref().map(|it| Controller::new(&it.spec, Settings::DEFAULT));
        let mut next_sync = self.platform.sync_period_ns.scaled(cluster.random.random());
        let mut catch_up = |cluster: &mut Cluster<EVERY_TOKEN>, now: Nanos| {
            while next_sync <= now
                && let Some(controller) = &mut controller
            {
                cluster.sync(controller, next_sync);
                next_sync += self.platform.sync_period_ns;
            }
        };
        let overhead = self.profile.overhead();
        for (number, request) in sample.requests.iter().enumerate() {
            let at = request.due + overhead;
            catch_up(&mut cluster, at);
            let ready = cluster.pods.partition_point(|pod| pod.ready_at <= at);
            let place = match self.platform.router {
                Router::RoundRobin => number % ready,
                Router::Random => (routing.random::<f64>() * ready as f64) as usize,
                Router::LeastOutstanding => {
                    (0..ready).for_each(|place| cluster.advance(place, at));
                    let in_turn = (0..ready).map(|turn| (number + turn) % ready);
                    in_turn.min_by_key(|&place| cluster.pods[place].replica.outstanding()).unwrap_or(0)
                }
            };
            cluster.advance(place, at);
            cluster.responses.submit(&mut cluster.pods[place].replica, at, number, request);
        }
        catch_up(&mut cluster, sample.window[1]);
        while let Some(mut pod) = cluster.pods.pop() {
            pod.replica.run_until(Nanos::MAX, &mut cluster.responses);
            cluster.bill(&pod, Nanos::MAX);
        }
        (cluster.responses, cluster.history)
    }

    /// Plays a closed loop whose users each keep to one replica. It sets each request's time, which is `Nanos::MAX`
    /// if it was never sent.
    pub(crate) fn play_closed<const EVERY_TOKEN: bool>(
        &self,
        requests: &mut [Request],
        users: u32,
        until: Nanos,
    ) -> (Responses<EVERY_TOKEN>, Peaks) {
        let (replicas, users) = (self.replicas as usize, users as usize);
        let mut responses = Responses::new(requests.len());
        let mut peaks = Peaks::default();
        for replica in 0..replicas.min(users) {
            let own = (0..requests.len()).filter(|number| number % users % replicas == replica);
            let own_users = (users - replica).div_ceil(replicas);
            peaks = peaks.max(responses.play_closed(&self.profile, requests, own, own_users, until));
        }
        (responses, peaks)
    }
}

impl<const EVERY_TOKEN: bool> Cluster<'_, EVERY_TOKEN> {
    fn add_pod(&mut self, created: Nanos, ready_at: Nanos) {
        let Fleet { profile, platform, autoscaler, .. } = self.fleet;
        let signals = autoscaler.iter().flat_map(|it| &it.feeds).map(|feed| feed.signal);
        // A pod is scraped only for what the HPA reads, and from a random time on.
        let mut scrapes = |is_read: bool, every: Nanos| Scrapes {
            next: if is_read { ready_at + every.scaled(self.random.random()) } else { Nanos::MAX },
            taken: VecDeque::new(),
        };
        let server_scrapes =
            scrapes(signals.clone().any(|it| it != Signal::Memory), platform.scrape_interval_ns);
        let memory_scrapes =
            scrapes(signals.clone().any(|it| it == Signal::Memory), platform.memory_interval_ns);
        let replica = Replica::new(*profile);
        self.pods.push(Pod { replica, created, ready_at, server_scrapes, memory_scrapes });
    }

    /// Runs one pod until then, and takes its scrapes on the way.
    fn advance(&mut self, place: usize, until: Nanos) {
        let pod = &mut self.pods[place];
        let platform = &self.fleet.platform;
        loop {
            let is_memory = pod.memory_scrapes.next < pod.server_scrapes.next;
            let scrapes = if is_memory { &mut pod.memory_scrapes } else { &mut pod.server_scrapes };
            pod.replica.run_until(scrapes.next.min(until), &mut self.responses);
            if scrapes.next > until {
                return;
            }
            // The sum of three uniform draws is nearly normal, with a standard deviation of a half.
            let noise = if is_memory {
                (self.random.random::<[f64; 3]>().iter().sum::<f64>() - 1.5) * 2.0 * platform.memory_noise
            } else {
                0.0
            };
            scrapes.taken.push_back((scrapes.next, pod.replica.gauges(), noise));
            scrapes.next += if is_memory { platform.memory_interval_ns } else { platform.scrape_interval_ns };
        }
    }

    /// One pod's value in the newest scrape that the HPA can see.
    fn metric_value(&mut self, place: usize, feed: MetricSource, now: Nanos) -> Option<f64> {
        let pod = &mut self.pods[place];
        let Scrapes { taken, .. } =
            if feed.signal == Signal::Memory { &mut pod.memory_scrapes } else { &mut pod.server_scrapes };
        let visible = taken.partition_point(|&(at, ..)| at <= now - self.fleet.platform.metric_delay_ns);
        taken.drain(..visible.checked_sub(1)?);
        let (_, gauges, noise) = taken[0];
        let value = match feed.signal {
            Signal::Queue => gauges.waiting.into(),
            Signal::Running => gauges.running.into(),
            Signal::Slots => gauges.slots_used,
            Signal::Kv => gauges.kv_used,
            Signal::Memory => (self.fleet.profile.memory_at(gauges.tokens)? + noise).clamp(0.0, 1.0),
        };
        Some(feed.factor * value)
    }

    /// Lets the HPA decide, and adds or removes pods.
    fn sync(&mut self, controller: &mut Controller, now: Nanos) {
        let platform = self.fleet.platform;
        let count = self.pods.len();
        (0..count).for_each(|place| self.advance(place, now));
        let state = |pod: &Pod| match now {
            _ if now >= pod.ready_at => PodState::Ready,
            _ if now >= pod.created + platform.startup_ns => PodState::Unready,
            _ => PodState::Pending,
        };
        let states: Vec<_> = self.pods.iter().map(state).collect();
        let autoscaler = self.fleet.autoscaler.as_ref().expect("there is a controller");
        let mut values = Vec::new();
        let mut first_mean = None;
        for (&feed, metric) in autoscaler.feeds.iter().zip(&autoscaler.spec.metrics) {
            let mut series: Vec<_> = (0..count).map(|place| self.metric_value(place, feed, now)).collect();
            let sum = series.iter().flatten().copied().reduce(|sum, value| sum + value);
            let mean = sum.map(|sum| sum / series.iter().flatten().count() as f64);
            first_mean.get_or_insert(mean);
            if !metric.is_per_pod {
                series = vec![if feed.is_averaged { mean } else { sum }];
            }
            let milli = series.into_iter().map(|value| Some((value? * 1e3 + 1e-6) as i64));
            values.push(Values::Milli(milli.collect()));
        }
        let replicas = controller.sync(now, count as u32, &states, &values).replicas;
        for _ in count as u32..replicas {
            self.add_pod(now, now + platform.startup_ns + platform.model_load_ns);
        }
        // A ReplicaSet removes the newest first.
        for pod in self.pods.split_off(self.pods.len().min(replicas as usize)) {
            self.drain(pod, now);
        }
        let ready = self.pods.partition_point(|pod| pod.ready_at <= now) as u32;
        let at_s = (now - self.window[0]).secs();
        self.history.syncs.push(HpaSync { at_s, replicas, ready, metric: first_mean.flatten() });
    }

    /// Finishes a pod that was removed. It gets no more requests, so the rest of its life can be played at once.
    fn drain(&mut self, mut pod: Pod, now: Nanos) {
        let deadline = now + self.fleet.platform.drain_ns;
        pod.replica.run_until(deadline, &mut self.responses);
        for (request, left) in pod.replica.unfinished() {
            self.responses.served[request as usize].lost = Some(Loss::Killed { at: deadline, left });
        }
        let gone = if pod.replica.outstanding() > 0 { deadline } else { now.max(pod.replica.now) };
        self.bill(&pod, gone);
    }

    /// Adds a pod's lifetime and peaks to the history.
    fn bill(&mut self, pod: &Pod, gone: Nanos) {
        let paid = gone.min(self.window[1]) - pod.created.max(self.window[0]);
        self.history.replica_seconds += paid.secs().max(0.0);
        self.history.peaks = self.history.peaks.max(pod.replica.peaks);
    }
}
