//! One HPA's decisions, sync by sync.
//!
//! The arithmetic is in floats and in the controller's own order, since its rounding shows.

use std::collections::VecDeque;

use ledger::Nanos;
use serde::Deserialize;

use super::spec::{Metric, Rules, Select, Spec, Unit};

/// The flags of kube-controller-manager that bear on an HPA.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub downscale_window: Nanos,
    pub tolerance: f64,
    /// Whether the tolerance is compared with the ratio's distance from 1, as before Kubernetes 1.33. In floats,
    /// 1.1 is then outside a tolerance of 0.1.
    pub compares_distance: bool,
}

impl Settings {
    pub const DEFAULT: Self =
        Self { downscale_window: Nanos::from_secs(300), tolerance: 0.1, compares_distance: false };
}

/// The state of a pod, as the controller groups them.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PodState {
    Ready,
    Unready,
    Pending,
    Failed,
    Terminating,
}

/// One metric's values in thousandths: each pod's, or an external metric's series.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Values {
    Milli(Vec<Option<i64>>),
    Error(String),
}

/// The result of one sync, and the steps that led to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub replicas: u32,
    /// One for each metric, unless the count was out of bounds. `None` where the metric failed.
    pub proposals: Vec<Option<Proposal>>,
    /// The largest proposal, and what the stabilization windows made of it. `None` if the sync ended before that.
    pub recommended: Option<[u32; 2]>,
}

/// The replica count that one metric asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Proposal {
    pub replicas: u32,
    /// The metric over its target.
    pub ratio: f64,
    /// The ratio with assumed values for pods that are pending or have no metric, and how many those are.
    pub adjusted: Option<(f64, usize)>,
    pub is_tolerated: bool,
}

/// Kubernetes' controller for one HPA, with what it remembers between syncs.
pub struct Controller<'a> {
    spec: &'a Spec,
    settings: Settings,
    recommendations: VecDeque<(Nanos, u32)>,
    /// When pods were added or removed, and how many.
    scale_ups: Vec<(Nanos, u32)>,
    scale_downs: Vec<(Nanos, u32)>,
}

impl<'a> Controller<'a> {
    pub fn new(spec: &'a Spec, settings: Settings) -> Self {
        Self { spec, settings, recommendations: VecDeque::new(), scale_ups: vec![], scale_downs: vec![] }
    }

    /// Decides the replica count. `values` has one entry for each metric of the spec.
    pub fn sync(&mut self, now: Nanos, current: u32, pods: &[PodState], values: &[Values]) -> Decision {
        // The count at the first sync stands as a recommendation. From then on there is always one.
        if self.recommendations.is_empty() {
            self.recommendations.push_back((now, current));
        }
        let Spec { min_replicas, max_replicas, metrics, .. } = self.spec;
        let bounded = |count: u32| count.clamp(*min_replicas, *max_replicas);
        let replicas = if current == 0 { 0 } else { bounded(current) };
        let mut decision = Decision { replicas, ..Decision::default() };
        if current > 0 && replicas == current {
            let propose = |(metric, values)| self.propose(metric, current, pods, values);
            decision.proposals = metrics.iter().zip(values).map(propose).collect();
            // While any metric fails, the others may scale up but not down.
            if let Some(largest) = decision.proposals.iter().flatten().map(|it| it.replicas).max()
                && (largest >= current || !decision.proposals.contains(&None))
            {
                let stabilised = self.stabilise(now, current, largest);
                decision.recommended = Some([largest, stabilised]);
                decision.replicas = bounded(self.limit_rate(now, current, stabilised));
            }
        }
        self.record(now, current, decision.replicas);
        decision
    }

    fn tolerates(&self, ratio: f64) -> bool {
        let default = self.settings.tolerance;
        if self.settings.compares_distance {
            return (1.0 - ratio).abs() <= default;
        }
        let behavior = self.spec.behavior.as_ref();
        let down = behavior.and_then(|it| it.scale_down.tolerance).unwrap_or(default);
        let up = behavior.and_then(|it| it.scale_up.tolerance).unwrap_or(default);
        (1.0 - down..=1.0 + up).contains(&ratio)
    }

    fn propose(&self, metric: &Metric, current: u32, pods: &[PodState], values: &Values) -> Option<Proposal> {
        let Values::Milli(values) = values else { return None };
        let plain = |ratio: f64, wanted: f64| {
            let is_tolerated = self.tolerates(ratio);
            let replicas = if is_tolerated { current } else { wanted.ceil() as u32 };
            Proposal { replicas, ratio, adjusted: None, is_tolerated }
        };
        let target = metric.target_milli;
        if !metric.is_per_pod {
            let sum = values.iter().flatten().copied().reduce(i64::saturating_add)? as f64;
            let target = target as f64;
            // A pod that is being deleted still counts, for as long as it is ready.
            let ready =
                pods.iter().filter(|it| matches!(it, PodState::Ready | PodState::Terminating)).count();
            return Some(if metric.is_average {
                plain(sum / (target * f64::from(current)), sum / target)
            } else {
                plain(sum / target, sum / target * ready as f64)
            });
        }
        let running = (0..pods.len()).filter(|&at| matches!(pods[at], PodState::Ready | PodState::Unready));
        let measured = running.clone().filter_map(|at| *values.get(at)?);
        let sum = measured.clone().reduce(i64::saturating_add)?;
        let count = measured.count();
        let missing = running.count() - count;
        let pending = pods.iter().filter(|&&state| state == PodState::Pending).count();
        let ratio_of = |sum: i64, count: usize| (sum / count as i64) as f64 / target as f64;
        let ratio = ratio_of(sum, count);
        if missing == 0 && (pending == 0 || ratio <= 1.0) {
            return Some(plain(ratio, ratio * count as f64));
        }
        // Pods with no value count as at the target in a scale-down, and as idle in a scale-up.
        let (added, each) = if ratio < 1.0 {
            (missing, target)
        } else if ratio > 1.0 {
            (missing + pending, 0)
        } else {
            (0, 0)
        };
        let adjusted = ratio_of(sum.saturating_add(each.saturating_mul(added as i64)), count + added);
        let Proposal { replicas, is_tolerated, .. } = plain(adjusted, adjusted * (count + added) as f64);
        let reverses = (ratio - 1.0) * (adjusted - 1.0) < 0.0
            || (adjusted - 1.0) * (f64::from(replicas) - f64::from(current)) < 0.0;
        let replicas = if reverses { current } else { replicas };
        Some(Proposal { replicas, ratio, adjusted: Some((adjusted, added)), is_tolerated })
    }

    /// Applies the stabilization windows to the newest recommendation.
    fn stabilise(&mut self, now: Nanos, current: u32, newest: u32) -> u32 {
        let window = |rules: &Rules| Some(Nanos::from_secs(rules.stabilization_window_seconds?.into()));
        let behavior = self.spec.behavior.as_ref();
        let up = behavior.and_then(|it| window(&it.scale_up)).unwrap_or_default();
        let down = behavior.and_then(|it| window(&it.scale_down)).unwrap_or(self.settings.downscale_window);
        while self.recommendations.pop_front_if(|(at, _)| now - *at >= up.max(down)).is_some() {}
        let inside = |window: Nanos| {
            self.recommendations.iter().filter(move |(at, _)| now - *at < window).map(|&(_, count)| count)
        };
        let (least, most) = (inside(up).fold(newest, u32::min), inside(down).fold(newest, u32::max));
        self.recommendations.push_back((now, newest));
        // With no `behavior`, a past spike goes on raising the count.
        if behavior.is_some() { current.max(least).min(most) } else { most }
    }

    /// Applies the policies that limit how fast the count may change.
    fn limit_rate(&self, now: Nanos, current: u32, wanted: u32) -> u32 {
        let Some(behavior) = &self.spec.behavior else { return wanted.min(current.saturating_mul(2).max(4)) };
        let (rules, sign) =
            if wanted > current { (&behavior.scale_up, 1.0) } else { (&behavior.scale_down, -1.0) };
        let moves = rules.policies.iter().map(|policy| {
            let period = Nanos::from_secs(policy.period_seconds.into());
            let in_period = |changes: &[(Nanos, u32)]| -> f64 {
                changes.iter().filter(|(at, _)| now - *at < period).map(|&(_, pods)| f64::from(pods)).sum()
            };
            let base = f64::from(current) - in_period(&self.scale_ups) + in_period(&self.scale_downs);
            let value = f64::from(policy.value);
            let limit = match policy.unit {
                Unit::Pods => base + sign * value,
                Unit::Percent if sign > 0.0 => (base * (1.0 + value / 100.0)).ceil(),
                Unit::Percent => (base * (1.0 - value / 100.0)).trunc(),
            };
            (sign * (limit - f64::from(current))) as u32
        });
        let allowed = match rules.select_policy {
            Select::Max => moves.max().unwrap_or(0),
            Select::Min => moves.min().unwrap_or(0),
            Select::Disabled => 0,
        };
        wanted.clamp(current.saturating_sub(allowed), current.saturating_add(allowed))
    }

    /// Remembers a change for `limit_rate`. As in Kubernetes, it overwrites the last one that has expired for its
    /// own direction's policies, even if those of the other direction still count it.
    fn record(&mut self, now: Nanos, before: u32, after: u32) {
        let (rules, changes) = match &self.spec.behavior {
            Some(behavior) if after > before => (&behavior.scale_up, &mut self.scale_ups),
            Some(behavior) if after < before => (&behavior.scale_down, &mut self.scale_downs),
            _ => return,
        };
        let periods = rules.policies.iter().map(|policy| policy.period_seconds);
        let longest = Nanos::from_secs(periods.max().unwrap_or(0).into());
        let change = (now, before.abs_diff(after));
        match changes.iter_mut().rfind(|(at, _)| now - *at >= longest) {
            Some(expired) => *expired = change,
            None => changes.push(change),
        }
    }
}
