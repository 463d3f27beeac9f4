//! The cheapest autoscaling policy that keeps a promise, chosen on some traffic and reported on other.

mod batch;
mod course;
mod policy;
mod search;

use ledger::{Nanos, Slo};
use rayon::prelude::*;
use serde::Serialize;
use words::{Finding, Text, finding, percent};

pub use self::batch::BatchAdvice;
pub use self::course::Course;
pub use self::policy::Policy;
use crate::{
    Autoscaler, Fates, Fitted, Fleet, History, Peaks, Platform, Profile, Promises, Request, Server, Signal,
};

/// The cheapest of a thousand passes partly by luck. So one is chosen only if it misses this share of what is allowed.
const MARGIN: f64 = 0.6;
/// An autoscaler must save this share of a fixed fleet's cost to be worth having.
const WORTHWHILE: f64 = 0.03;
pub const LARGEST_FLEET: u32 = 4096;
/// A fleet begins at the size that the traffic of this time needs.
const OPENING: Nanos = Nanos::from_secs(120);

/// One stretch of traffic.
#[derive(Clone)]
pub struct Sample {
    pub requests: Vec<Request>,
    pub window: [Nanos; 2],
    pub seed: u64,
}

pub struct Terms {
    pub fitted: Fitted,
    pub server: Server,
    pub platform: Platform,
    pub promises: Promises,
    pub require: f64,
    pub min_replicas: u32,
    pub max_replicas: Option<u32>,
    /// Those that may be used, or all that the server has.
    pub signals: Vec<Signal>,
    /// The share of memory that a replica must stay under, headroom apart.
    pub memory_ceiling: f64,
    pub headroom: f64,
    /// The batch size is not to be changed.
    pub keeps_slots: bool,
    pub policies: usize,
    /// Every policy is tried on so many of the samples to choose on, and the most promising on all of them.
    pub screening: usize,
    pub present: Option<Autoscaler>,
    /// What the held-out traffic is.
    pub traffic: Text,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Outcome {
    pub attainment: f64,
    /// Of the worst of the samples.
    pub worst_attainment: f64,
    /// For one sample.
    pub replica_hours: f64,
    pub mean_replicas: f64,
    /// The highest share of memory that any replica reached, and the share of the samples in which one passed the ceiling.
    pub peak_memory: Option<f64>,
    pub out_of_memory_risk: Option<f64>,
    #[serde(skip)]
    peaks: Peaks,
}

#[derive(Debug, Serialize)]
pub struct Tried {
    pub policy: Policy,
    pub chosen_on: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Winner,
    Guide,
    Present,
    Fixed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub role: Role,
    /// The user's own HPA and a fixed fleet have none.
    pub policy: Option<Policy>,
    pub replicas: [u32; 2],
    pub slots: Option<u32>,
    pub chosen_on: Outcome,
    pub held_out: Outcome,
    pub meets: bool,
}

#[derive(Debug, Serialize)]
pub struct Tuning {
    pub format: u32,
    pub kind: &'static str,
    pub evidence: &'static str,
    /// One for each class.
    pub slo: Vec<Slo>,
    pub require: f64,
    pub held_out: Text,
    pub profile: Profile,
    /// The cheapest of the winner and the fixed fleet that meets it on the traffic that was held out.
    pub recommended: Option<Role>,
    pub candidates: Vec<Candidate>,
    pub batch: BatchAdvice,
    /// The best policy on each set of metrics, on the traffic that it was chosen on.
    pub by_metric: Vec<Tried>,
    pub policies_tried: usize,
    pub platform: Platform,
    pub findings: Vec<Finding>,
    /// The rest are for pictures: every policy's mean replicas and attainment, and the winner on one held-out sample.
    #[serde(skip)]
    pub tried: Vec<(f64, f64)>,
    #[serde(skip)]
    pub course: Course,
    /// What its first metric reads, and its target.
    #[serde(skip)]
    pub course_metric: (Signal, f64),
}

/// Plays fleets on samples.
struct Bench<'a> {
    terms: &'a Terms,
    platform: Platform,
    /// Each with the replicas that its opening needs.
    samples: Vec<(&'a Sample, u32)>,
}

impl Tuning {
    /// The share of the fixed fleet's cost that the best policy saves.
    pub fn saving(&self) -> Option<f64> {
        Some(
            1.0 - self.of(Role::Winner)?.held_out.mean_replicas
                / self.of(Role::Fixed)?.held_out.mean_replicas,
        )
    }

    pub fn of(&self, role: Role) -> Option<&Candidate> {
        self.candidates.iter().find(|candidate| candidate.role == role)
    }
}

impl Sample {
    fn play(&self, fleet: &Fleet, promises: &Promises) -> (Fates<false>, History, [usize; 2]) {
        let mut fates = Fates::new(self.requests.len());
        let history = fleet.play(&self.requests, self.window, self.seed, &mut fates);
        let entered = self
            .requests
            .iter()
            .zip(&fates.served)
            .filter(|(request, _)| (self.window[0]..self.window[1]).contains(&request.due));
        let counts = entered.fold([0; 2], |[good, all], (request, served)| {
            [good + usize::from(promises.missed(request, served).is_none()), all + 1]
        });
        (fates, history, counts)
    }
}

/// The fewest fixed replicas that keep `require` of all the samples' tasks good, if `most` do.
pub fn smallest_fleet(
    fleet: &Fleet,
    samples: &[&Sample],
    promises: &Promises,
    require: f64,
    most: u32,
) -> Option<u32> {
    let keeps = |replicas: u32| {
        let counts = samples
            .par_iter()
            .map(|sample| sample.play(&Fleet { replicas, autoscaler: None, ..*fleet }, promises).2);
        let [good, all] = counts.reduce(|| [0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
        good as f64 >= require * all as f64 - 1e-9
    };
    let doubling = std::iter::successors(Some(1), |&count: &u32| {
        (count < most).then(|| count.saturating_mul(2).min(most))
    });
    let mut high = doubling.into_iter().find(|&count| keeps(count))?;
    let mut low = high.next_power_of_two() / 2;
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if keeps(middle) { &mut high } else { &mut low }) = middle;
    }
    Some(high)
}

impl Terms {
    fn fixed(&self, slots: Option<u32>, replicas: u32) -> Fleet {
        Fleet {
            profile: Profile { slots, ..self.fitted.replica },
            platform: self.platform,
            replicas,
            autoscaler: None,
        }
    }

    /// What a policy must reach on the traffic that it is chosen on.
    fn strict(&self) -> f64 {
        1.0 - (1.0 - self.require) * MARGIN
    }

    fn is_met_by(&self, outcome: &Outcome) -> bool {
        outcome.attainment >= self.require - 1e-12
            && outcome.out_of_memory_risk.is_none_or(|risk| risk == 0.0)
    }

    fn safe_memory(&self) -> f64 {
        self.memory_ceiling * (1.0 - self.headroom)
    }
}

impl<'a> Bench<'a> {
    fn new(terms: &'a Terms, samples: &'a [Sample], slots: Option<u32>, most: u32) -> Self {
        let opening = |sample: &Sample| {
            let requests = sample.requests
                [..sample.requests.partition_point(|it| it.due < sample.window[0] + OPENING)]
                .into();
            smallest_fleet(
                &terms.fixed(slots, 1),
                &[&Sample { requests, ..*sample }],
                &terms.promises,
                terms.require,
                most,
            )
            .unwrap_or(most)
        };
        Self {
            terms,
            platform: terms.platform,
            samples: samples.iter().map(|sample| (sample, opening(sample))).collect(),
        }
    }

    fn fleet(&self, (slots, autoscaler, [least, most]): &Setup, opening: u32) -> Fleet {
        Fleet {
            platform: self.platform,
            autoscaler: autoscaler.clone(),
            ..self.terms.fixed(*slots, opening.clamp(*least, *most))
        }
    }

    fn outcome(&self, setup: &Setup) -> Outcome {
        let (mut outcome, mut sums, mut too_full) =
            (Outcome { worst_attainment: 1.0, ..Outcome::default() }, [0.0; 4], 0.0);
        let (profile, count) = (&self.terms.fitted.replica, self.samples.len() as f64);
        for &(sample, opening) in &self.samples {
            let (_, History { replica_seconds, peaks, .. }, [good, all]) =
                sample.play(&self.fleet(setup, opening), &self.terms.promises);
            let parts =
                [good as f64, all as f64, replica_seconds, (sample.window[1] - sample.window[0]).secs()];
            sums = std::array::from_fn(|at| sums[at] + parts[at]);
            outcome.worst_attainment = outcome.worst_attainment.min(parts[0] / parts[1]);
            outcome.peaks = outcome.peaks.max(peaks);
            too_full += f64::from(profile.memory_at(peaks.tokens) > Some(self.terms.memory_ceiling));
        }
        let peak_memory = profile.memory_at(outcome.peaks.tokens);
        Outcome {
            attainment: sums[0] / sums[1],
            replica_hours: sums[2] / 3600.0 / count,
            mean_replicas: sums[2] / sums[3],
            peak_memory,
            out_of_memory_risk: peak_memory.map(|_| too_full / count),
            ..outcome
        }
    }
}

/// A fleet's batch size, its autoscaler and its bounds.
type Setup = (Option<u32>, Option<Autoscaler>, [u32; 2]);

/// Every sample has a request in its window. `progress` is told how many policies have been tried.
pub fn tune(
    terms: &Terms,
    choosing: &[Sample],
    held_out: &[Sample],
    progress: &(dyn Fn(usize) + Sync),
) -> Result<Tuning, String> {
    terms.promises.check_idle(&terms.fitted.replica, &choosing[0].requests, terms.require)?;
    let signals = policy::signals(terms)?;
    let batch = BatchAdvice::new(terms, &choosing[0])?;
    let (samples, most): (Vec<_>, _) =
        (choosing.iter().collect(), terms.max_replicas.unwrap_or(LARGEST_FLEET));
    let fewest = |require: f64| {
        let sizes = batch.options().into_iter().filter_map(|slots| {
            Some((smallest_fleet(&terms.fixed(slots, 1), &samples, &terms.promises, require, most)?, slots))
        });
        sizes.min_by_key(|&(replicas, _)| replicas)
    };
    let lean = fewest(terms.require).ok_or_else(|| {
        format!("even {}, always on, cannot keep {} of the tasks good. Raise --max-replicas, or relax the promise", words::replicas(most.into()), percent(terms.require))
    })?;
    let (fixed, fixed_slots) = fewest(terms.strict()).unwrap_or(lean);
    let fixed = fixed.max(terms.min_replicas);
    let most = terms.max_replicas.unwrap_or((2 * fixed).max(4));
    let [choosing, held_out] =
        [choosing, held_out].map(|samples| Bench::new(terms, samples, fixed_slots, most));

    let screening = Bench { samples: choosing.samples[..terms.screening].into(), ..choosing };
    let tried =
        search::search(&screening, &signals, &batch.options(), [terms.min_replicas, fixed, most], progress);
    let by_metric = search::best_of_each(terms, &search::shortlist(&choosing, &tried));
    let (winner, chosen_on) = search::preferred(terms, &by_metric);
    let guide = Policy::guide(signals[0], terms.fitted.replica.slots, [terms.min_replicas, most]);
    let present = terms.present.as_ref().map(|it| {
        (terms.fitted.replica.slots, Some(it.clone()), [it.spec.min_replicas, it.spec.max_replicas])
    });
    // A policy must beat the smallest fleet that is enough, not one that was given a margin.
    let fixed =
        [lean, (fixed, fixed_slots)].map(|(count, slots)| (slots, None, [count.max(terms.min_replicas); 2]));
    let fixed = fixed[usize::from(!terms.is_met_by(&held_out.outcome(&fixed[0])))].clone();
    let setups = [
        Some((Role::Winner, Some(winner.clone()), winner.setup(terms))),
        Some((Role::Guide, Some(guide.clone()), guide.setup(terms))),
        present.map(|setup| (Role::Present, None, setup)),
        Some((Role::Fixed, None, fixed)),
    ];
    let candidates = setups.into_par_iter().flatten().map(|(role, policy, setup)| {
        let (chosen_on, held_out) = (choosing.outcome(&setup), held_out.outcome(&setup));
        Candidate {
            role,
            policy,
            replicas: setup.2,
            slots: setup.0,
            chosen_on,
            held_out,
            meets: terms.is_met_by(&held_out),
        }
    });
    let candidates: Vec<_> = candidates.collect();
    let (won, fixed) = (&candidates[0], &candidates[candidates.len() - 1]);
    let saves = |outcome: Outcome, fixed: Outcome, share: f64| {
        outcome.mean_replicas < fixed.mean_replicas * (1.0 - share)
    };
    let is_worthwhile = won.meets && (saves(won.held_out, fixed.held_out, WORTHWHILE) || !fixed.meets);
    let advised = if is_worthwhile { won } else { fixed };
    let lucky = candidates.iter().find(|it| {
        it.meets
            && saves(it.held_out, advised.held_out, WORTHWHILE)
            && it.chosen_on.attainment < terms.require
    });

    let is_startup_bound = !saves(chosen_on, fixed.chosen_on, WORTHWHILE) && {
        let instant = Bench {
            platform: Platform { startup_ns: Nanos::ZERO, model_load_ns: Nanos::ZERO, ..terms.platform },
            ..screening
        };
        search::again(&instant, &tried)
            .into_iter()
            .any(|it| search::passes(terms, &it) && saves(it, fixed.chosen_on, 0.1))
    };
    let beyond = terms.fitted.beyond(&held_out.samples[0].0.requests, won.held_out.peaks);
    let findings = [
        (won.held_out.attainment < terms.require - 1e-12)
            .then(|| finding::winner_misses(percent(won.held_out.attainment), percent(terms.require))),
        (fixed.meets && !is_worthwhile)
            .then(|| finding::fixed_is_cheapest(words::replicas(fixed.replicas[0].into()))),
        lucky.map(|it| finding::cheaper_by_luck(percent(it.chosen_on.attainment))),
        is_startup_bound.then(|| {
            finding::startup_too_slow((terms.platform.startup_ns + terms.platform.model_load_ns).to_string())
        }),
        (winner.slots != terms.fitted.replica.slots).then(|| finding::batch_changes(winner.slots)),
        won.held_out
            .peak_memory
            .filter(|&peak| peak > terms.safe_memory())
            .map(|peak| finding::memory_risk(percent(peak), percent(terms.memory_ceiling))),
        ledger::Beyond::finding(&beyond),
    ];
    let ((sample, opening), Autoscaler { spec, feeds }) =
        (held_out.samples[0], winner.autoscaler(terms.server));
    Ok(Tuning {
        format: 1,
        kind: "tuning",
        evidence: "simulated",
        slo: terms.promises.slos.clone(),
        held_out: terms.traffic.clone(),
        profile: terms.fitted.replica,
        require: terms.require,
        recommended: if is_worthwhile { Some(Role::Winner) } else { fixed.meets.then_some(Role::Fixed) },
        course: Course::new(sample, &held_out.fleet(&winner.setup(terms), opening), &terms.promises),
        course_metric: (feeds[0].signal, spec.metrics[0].target_milli as f64 / 1e3),
        policies_tried: tried.len(),
        tried: tried.iter().map(|(_, outcome)| (outcome.mean_replicas, outcome.attainment)).collect(),
        platform: terms.platform,
        findings: findings.into_iter().flatten().collect(),
        candidates,
        batch,
        by_metric: by_metric.into_iter().map(|(policy, chosen_on)| Tried { policy, chosen_on }).collect(),
    })
}
