//! The policies that are searched, and which are near each other.

use serde::Serialize;

use super::{Setup, Terms};
use crate::hpa::{self, Behavior, Metric, Rules, Spec, Unit};
use crate::{Autoscaler, Feed, Server, Signal};

/// Queue sizes begin at 3 to 5. No share is above 0.9, which with the HPA's tolerance of a tenth could never scale up.
const QUEUE_TARGETS: [u32; 10] = [3000, 4000, 5000, 7000, 10_000, 15_000, 20_000, 30_000, 50_000, 100_000];
const SHARE_TARGETS: [u32; 17] =
    [50, 75, 100, 150, 200, 250, 300, 350, 400, 450, 500, 550, 600, 650, 700, 800, 900];
/// Under this, a queue's target needs a scale-up that is at least the usual one.
const SMALL_QUEUE: u32 = 10_000;
const DOWN_WINDOWS: [u32; 7] = [30, 60, 120, 300, 600, 1200, 1800];
/// From the gentlest: a window, and policies.
const UPS: [(u32, &[hpa::Policy]); 5] = [
    (60, &[hpa::Policy::new(1, Unit::Pods, 60), hpa::Policy::new(25, Unit::Percent, 60)]),
    (0, &[hpa::Policy::new(1, Unit::Pods, 30), hpa::Policy::new(25, Unit::Percent, 30)]),
    (0, &[hpa::Policy::new(2, Unit::Pods, 15), hpa::Policy::new(50, Unit::Percent, 15)]),
    (0, &hpa::Policy::USUAL_UP),
    (0, &[hpa::Policy::new(8, Unit::Pods, 15), hpa::Policy::new(300, Unit::Percent, 15)]),
];
const USUAL_UP: usize = 3;
const DOWNS: [&[hpa::Policy]; 4] = [
    &[hpa::Policy::new(1, Unit::Pods, 300), hpa::Policy::new(5, Unit::Percent, 300)],
    &[hpa::Policy::new(1, Unit::Pods, 60), hpa::Policy::new(10, Unit::Percent, 60)],
    &[hpa::Policy::new(2, Unit::Pods, 30), hpa::Policy::new(25, Unit::Percent, 30)],
    &hpa::Policy::USUAL_DOWN,
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "Spelled")]
pub struct Policy {
    /// In thousandths.
    pub(super) targets: Vec<(Signal, u32)>,
    pub slots: Option<u32>,
    pub replicas: [u32; 2],
    /// The scale-down window, and places in `UPS` and `DOWNS`. The guide's has no `behavior`.
    pub(super) pace: Option<(u32, usize, usize)>,
}

#[derive(Serialize)]
struct Spelled {
    targets: std::collections::BTreeMap<Signal, f64>,
    slots: Option<u32>,
    min_replicas: u32,
    max_replicas: u32,
    behavior: Option<Behavior>,
}

impl From<Policy> for Spelled {
    fn from(policy: Policy) -> Self {
        Self {
            targets: policy.targets().collect(),
            slots: policy.slots,
            min_replicas: policy.replicas[0],
            max_replicas: policy.replicas[1],
            behavior: policy.behavior(),
        }
    }
}

/// Those that may be searched, the queue first.
pub(super) fn signals(terms: &Terms) -> Result<Vec<Signal>, String> {
    let profile = &terms.fitted.replica;
    let lack = |signal: Signal| match signal {
        Signal::Kv | Signal::Memory if terms.server.metric(signal).is_none() => {
            Some("this --server has no such metric that follows its load")
        }
        Signal::Slots if profile.slots.is_none() && terms.keeps_slots => {
            Some("the profile has no number of slots; give --slots")
        }
        Signal::Kv if profile.kv_tokens.is_none() => {
            Some("the profile has no size of the KV cache; give --kv-tokens")
        }
        Signal::Memory if profile.memory.is_none() => {
            Some("the profile has no model of memory; give --memory")
        }
        Signal::Memory if targets(signal, terms).is_empty() => Some(
            "no target lies between the idle memory and --memory-ceiling, so it would never scale in time",
        ),
        _ => None,
    };
    if let Some((signal, cause)) = terms.signals.iter().find_map(|&signal| Some((signal, lack(signal)?))) {
        return Err(format!("--metric {} cannot be used: {cause}", format!("{signal:?}").to_lowercase()));
    }
    let all = [Signal::Queue, Signal::Slots, Signal::Kv, Signal::Memory].into_iter();
    Ok(all
        .filter(|signal| {
            if terms.signals.is_empty() { lack(*signal).is_none() } else { terms.signals.contains(signal) }
        })
        .collect())
}

/// One of memory lies above the idle share, or the fleet could never shrink, and sets off a scale-up before the ceiling.
pub(super) fn targets(signal: Signal, terms: &Terms) -> Vec<u32> {
    let idle = terms.fitted.replica.memory.map_or(0.0, |memory| memory.idle);
    let is_safe = |&target: &u32| {
        f64::from(target) / 1e3 * 0.9 > idle && f64::from(target) / 1e3 * 1.1 < terms.safe_memory()
    };
    match signal {
        Signal::Queue => QUEUE_TARGETS.into(),
        Signal::Memory => (1..=45).map(|step| step * 20).filter(is_safe).collect(),
        _ => SHARE_TARGETS.into(),
    }
}

impl Policy {
    /// Where the GKE guide starts: a queue of 5, or slots just under 1, and no `behavior`.
    pub(super) fn guide(signal: Signal, slots: Option<u32>, replicas: [u32; 2]) -> Self {
        let target = if signal == Signal::Queue { (signal, 5000) } else { (Signal::Slots, 950) };
        Self {
            targets: vec![if slots.is_some() { target } else { (Signal::Queue, 5000) }],
            slots,
            replicas,
            pace: None,
        }
    }

    pub(super) fn plain(targets: Vec<(Signal, u32)>, slots: Option<u32>, replicas: [u32; 2]) -> Self {
        Self { targets, slots, replicas, pace: Some((300, USUAL_UP, DOWNS.len() - 1)) }
    }

    pub fn targets(&self) -> impl Iterator<Item = (Signal, f64)> + Clone {
        self.targets.iter().map(|&(signal, milli)| (signal, f64::from(milli) / 1e3))
    }

    pub fn behavior(&self) -> Option<Behavior> {
        let rules = |window, policies: &[_]| Rules {
            stabilization_window_seconds: Some(window),
            policies: policies.into(),
            ..Rules::default()
        };
        self.pace.map(|(window, up, down)| Behavior {
            scale_up: rules(UPS[up].0, UPS[up].1),
            scale_down: rules(window, DOWNS[down]),
        })
    }

    /// In the server's own metrics. One with no share of slots has its count of running requests.
    pub fn autoscaler(&self, server: Server) -> Autoscaler {
        let metrics = self.targets.iter().map(|&(signal, milli)| {
            let is_counted = signal == Signal::Slots && server.metric(signal).is_none();
            let (signal, factor) =
                if is_counted { (Signal::Running, self.slots.unwrap_or(1)) } else { (signal, 1) };
            let name = server.metric(signal).unwrap_or_default().into();
            let metric = Metric {
                name,
                is_per_pod: signal != Signal::Memory,
                is_average: true,
                target_milli: i64::from(milli) * i64::from(factor),
            };
            (metric, Feed { signal, factor: 1.0, is_averaged: false })
        });
        let (metrics, feeds) = metrics.unzip();
        Autoscaler {
            spec: Spec {
                min_replicas: self.replicas[0],
                max_replicas: self.replicas[1],
                metrics,
                behavior: self.behavior(),
            },
            feeds,
        }
    }

    pub(super) fn setup(&self, terms: &Terms) -> Setup {
        (self.slots, Some(self.autoscaler(terms.server)), self.replicas)
    }

    /// Those that differ from it by a step in one thing, or that trade a replica of its minimum for a lower target.
    pub(super) fn neighbours(&self, terms: &Terms, fixed: u32) -> Vec<Self> {
        let (window, up, down) = self.pace.expect("the guide's is not searched");
        let beside = |place: usize, count: usize| {
            [place.checked_sub(1), Some(place + 1).filter(|&next| next < count)].into_iter().flatten()
        };
        let windows = beside(DOWN_WINDOWS.partition_point(|&it| it < window), DOWN_WINDOWS.len())
            .map(|at| (DOWN_WINDOWS[at], up, down));
        let paces = windows
            .chain(beside(up, UPS.len()).map(|up| (window, up, down)))
            .chain(beside(down, DOWNS.len()).map(|down| (window, up, down)));
        let mut all: Vec<_> = paces.map(|pace| Self { pace: Some(pace), ..self.clone() }).collect();
        let ([least, most], stride) = (self.replicas, (fixed / 16).max(1));
        for minimum in
            [least.saturating_sub(stride).max(terms.min_replicas), least, (least + stride).min(fixed)]
        {
            let moved = Self { replicas: [minimum, most], ..self.clone() };
            for (at, &(signal, target)) in self.targets.iter().enumerate().filter(|_| minimum <= least) {
                let ladder = targets(signal, terms);
                all.extend(beside(ladder.partition_point(|&it| it < target), ladder.len()).map(|step| {
                    let mut other = moved.clone();
                    other.targets[at].1 = ladder[step];
                    other
                }));
            }
            all.push(moved);
        }
        let is_too_slow = |it: &Self| {
            it.pace.is_some_and(|pace| pace.1 < USUAL_UP)
                && it.targets.iter().any(|&(signal, target)| signal == Signal::Queue && target < SMALL_QUEUE)
        };
        all.retain(|it| !is_too_slow(it));
        all
    }
}
