//! One HPA's decisions, sync by sync. The arithmetic is in floats and in the controller's own order, since its rounding shows.

use std::collections::VecDeque;

use ledger::Nanos;
use serde::Deserialize;

use super::{Metric, Rules, Select, Spec, Unit};

/// The controller's flags.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub downscale_window: Nanos,
    pub tolerance: f64,
    /// Before Kubernetes 1.33 it compared the distance from 1, by which 1.1 is outside a tenth.
    pub has_old_band: bool,
}

impl Settings {
    pub const STOCK: Self =
        Self { downscale_window: Nanos::from_secs(300), tolerance: 0.1, has_old_band: false };
}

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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub replicas: u32,
    /// One for each metric, unless the count was out of bounds. `None` where the metric failed.
    pub proposals: Vec<Option<Proposal>>,
    /// The largest proposal, and that after the windows. `None` if the sync ended before it.
    pub recommended: Option<[u32; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Proposal {
    pub replicas: u32,
    /// Of the metric to its target.
    pub ratio: f64,
    /// The same with stand-ins for pending and silent pods, and how many those are.
    pub cautious: Option<(f64, usize)>,
    pub is_tolerated: bool,
}

pub struct Controller {
    spec: Spec,
    settings: Settings,
    recommendations: VecDeque<(Nanos, u32)>,
    /// Upward, then downward.
    changes: [Vec<(Nanos, u32)>; 2],
    has_begun: bool,
}

impl Controller {
    pub fn new(spec: Spec, settings: Settings) -> Self {
        Self {
            spec,
            settings,
            recommendations: VecDeque::new(),
            changes: Default::default(),
            has_begun: false,
        }
    }

    pub fn sync(&mut self, now: Nanos, current: u32, pods: &[PodState], values: &[Values]) -> Decision {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.recommendations.push_back((now, current));
        }
        let bounds = |spec: &Spec, count: u32| count.clamp(spec.min_replicas, spec.max_replicas);
        let mut decision = Decision {
            replicas: if current == 0 { 0 } else { bounds(&self.spec, current) },
            ..Decision::default()
        };
        if current > 0 && decision.replicas == current {
            decision.proposals = self
                .spec
                .metrics
                .iter()
                .zip(values)
                .map(|(metric, values)| self.propose(metric, current, pods, values))
                .collect();
            let largest = decision.proposals.iter().flatten().map(|proposal| proposal.replicas).max();
            if let Some(largest) =
                largest.filter(|&largest| largest >= current || !decision.proposals.contains(&None))
            {
                let steady = self.stabilised(now, current, largest);
                decision.recommended = Some([largest, steady]);
                decision.replicas = bounds(&self.spec, self.limited(now, current, steady));
            }
        }
        self.record(now, current, decision.replicas);
        decision
    }

    fn tolerates(&self, ratio: f64) -> bool {
        let own = |rules: Option<&Rules>| {
            rules.and_then(|rules| rules.tolerance).unwrap_or(self.settings.tolerance)
        };
        let behavior = self.spec.behavior.as_ref();
        match self.settings.has_old_band {
            true => (1.0 - ratio).abs() <= self.settings.tolerance,
            false => {
                1.0 - own(behavior.map(|it| &it.scale_down)) <= ratio
                    && ratio <= 1.0 + own(behavior.map(|it| &it.scale_up))
            }
        }
    }

    fn propose(&self, metric: &Metric, current: u32, pods: &[PodState], values: &Values) -> Option<Proposal> {
        let Values::Milli(values) = values else { return None };
        let plain = |ratio: f64, wanted: f64| {
            let is_tolerated = self.tolerates(ratio);
            Proposal {
                replicas: if is_tolerated { current } else { wanted.ceil() as u32 },
                ratio,
                cautious: None,
                is_tolerated,
            }
        };
        let target = metric.target_milli;
        if !metric.is_per_pod {
            let (sum, target) =
                (values.iter().flatten().copied().reduce(i64::saturating_add)? as f64, target as f64);
            // A pod that is being deleted still counts, for as long as it is ready.
            let ready =
                pods.iter().filter(|state| matches!(state, PodState::Ready | PodState::Terminating)).count()
                    as f64;
            return Some(if metric.is_average {
                plain(sum / (target * f64::from(current)), sum / target)
            } else {
                plain(sum / target, sum / target * ready)
            });
        }
        let running = || {
            pods.iter().enumerate().filter(|(_, state)| matches!(state, PodState::Ready | PodState::Unready))
        };
        let measured = || running().filter_map(|(at, _)| *values.get(at)?);
        let (sum, count) = (measured().reduce(i64::saturating_add)?, measured().count());
        let (missing, pending) =
            (running().count() - count, pods.iter().filter(|&&state| state == PodState::Pending).count());
        let ratio_of = |sum: i64, count: usize| (sum / count as i64) as f64 / target as f64;
        let ratio = ratio_of(sum, count);
        if missing == 0 && (pending == 0 || ratio <= 1.0) {
            return Some(plain(ratio, ratio * count as f64));
        }
        let (added, each) = if ratio < 1.0 {
            (missing, target)
        } else if ratio > 1.0 {
            (missing + pending, 0)
        } else {
            (0, 0)
        };
        let cautious = ratio_of(sum.saturating_add(each.saturating_mul(added as i64)), count + added);
        let Proposal { replicas, is_tolerated, .. } = plain(cautious, cautious * (count + added) as f64);
        let turns = (ratio - 1.0) * (cautious - 1.0) < 0.0
            || (cautious - 1.0) * (f64::from(replicas) - f64::from(current)) < 0.0;
        Some(Proposal {
            replicas: if turns { current } else { replicas },
            ratio,
            cautious: Some((cautious, added)),
            is_tolerated,
        })
    }

    fn stabilised(&mut self, now: Nanos, current: u32, newest: u32) -> u32 {
        let window = |rules: &Rules| {
            rules.stabilization_window_seconds.map(|seconds| Nanos::from_secs(seconds.into()))
        };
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

    fn limited(&self, now: Nanos, current: u32, wanted: u32) -> u32 {
        let Some(behavior) = &self.spec.behavior else { return wanted.min(current.saturating_mul(2).max(4)) };
        let (rules, sign) =
            if wanted > current { (&behavior.scale_up, 1.0) } else { (&behavior.scale_down, -1.0) };
        let moves = rules.policies.iter().map(|policy| {
            let period = Nanos::from_secs(policy.period_seconds.into());
            let [added, removed] = self.changes.each_ref().map(|all| {
                all.iter()
                    .filter(|(at, _)| now - *at < period)
                    .map(|&(_, count)| f64::from(count))
                    .sum::<f64>()
            });
            let (base, value) = (f64::from(current) - added + removed, f64::from(policy.value));
            let limit = match policy.unit {
                Unit::Pods => base + sign * value,
                Unit::Percent if sign > 0.0 => (base * (1.0 + value / 100.0)).ceil(),
                Unit::Percent => (base * (1.0 - value / 100.0)).trunc(),
            };
            (sign * (limit - f64::from(current))) as u32
        });
        let allowed = match rules.select_policy {
            Select::Max => moves.max(),
            Select::Min => moves.min(),
            Select::Disabled => None,
        };
        let allowed = allowed.unwrap_or(0);
        wanted.clamp(current.saturating_sub(allowed), current.saturating_add(allowed))
    }

    /// A change takes the place of the last that its own direction has outlived, even if the other still counts it.
    fn record(&mut self, now: Nanos, before: u32, after: u32) {
        let Some(behavior) = self.spec.behavior.as_ref().filter(|_| before != after) else { return };
        let (rules, changes) = if after > before {
            (&behavior.scale_up, &mut self.changes[0])
        } else {
            (&behavior.scale_down, &mut self.changes[1])
        };
        let longest = Nanos::from_secs(
            rules.policies.iter().map(|policy| policy.period_seconds).max().unwrap_or(0).into(),
        );
        let change = (now, before.abs_diff(after));
        match changes.iter_mut().rfind(|(at, _)| now - *at >= longest) {
            Some(outlived) => *outlived = change,
            None => changes.push(change),
        }
    }
}
