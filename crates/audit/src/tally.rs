//! Running totals over a set of requests, and the figures that follow from them. An audit has one for all requests,
//! and one for each group.

mod counts;
mod endings;
mod latencies;
mod sample;
mod tokens;

use ledger::{Attempt, Metric, Outcome, Task, Units};
use words::Unit;

use self::counts::RequestTally;
use self::endings::EndingTally;
use self::latencies::LatencyTally;
use self::sample::GradedSample;
pub(crate) use self::tokens::TokenTally;
use crate::anomalies::{has_unknown_field, hides_reasoning, is_estimate};
use crate::bill::BilledTally;
use crate::latency::Criteria;
use crate::lengths::LengthTally;
use crate::payload::upload_time;
use crate::sessions::HitTally;
use crate::token_sum::OutputSums;
use crate::window::Window;
use crate::work::{self, WorkSums, WorkTally};
use crate::{
    AppliedSlo, Counts, Evidence, Figure, Figures, Latencies, LengthReport, OtherFigures, RunSource, Tokens,
    Verdict, WindowPlace,
};

/// The totals of the requests that were in flight during the window.
#[derive(Default)]
pub(crate) struct Tally {
    pub counts: RequestTally,
    pub endings: EndingTally,
    pub tokens: TokenTally,
    pub latencies: LatencyTally,
    window: Window,
    /// The kinds of its requests.
    units: Units,
    /// Present if some request of the run is not counted in tokens.
    work: Option<WorkTally>,
    lengths: LengthTally,
    hits: HitTally,
    billed: BilledTally,
    sample: Option<GradedSample>,
    /// Some request's TPOT rests on a count of events, or on tokens that were not streamed or not understood.
    has_estimated_tpot: bool,
    /// Such a request also has a limit on TPOT.
    is_judged_on_estimate: bool,
    keeps_only_totals: bool,
}

/// What every figure of a report rests on, besides the requests.
#[derive(Clone, Copy)]
pub(crate) struct Basis {
    /// The window's length, and the evidence for it.
    pub seconds: Option<f64>,
    pub window: Evidence,
    /// The evidence of the records themselves.
    pub records: Evidence,
    /// A request that failed would be among the records.
    pub has_failures: bool,
}

/// The figures of one tally.
pub(crate) struct Totals {
    pub counts: Counts,
    pub tokens: Tokens,
    pub figures: Figures,
    /// The figures before any estimate from a graded sample.
    pub bounds: Figures,
    pub latency_ms: Latencies,
    pub lengths: LengthReport,
}

impl Tally {
    pub fn new(source: &RunSource, window: Window) -> Self {
        let is_sampled = source.classes().iter().flat_map(|class| &class.gate).any(|gate| gate.sample < 1.0);
        let units = source.units();
        let work = (units != Units::default()).then(WorkTally::default);
        Self { window, units, work, sample: is_sampled.then(GradedSample::default), ..Self::default() }
    }

    /// For a group whose requests are all of this one's kind.
    pub fn like(self, task: &Task) -> Self {
        Self { units: Units::of([task.unit()]), ..self }
    }

    /// Whether a request's tokens belong in the figures of tokens. In a mix, only those of one kind do.
    #[inline]
    fn counts_tokens(&self, task: &Task) -> bool {
        task.unit() == self.units.leading()
    }

    /// Whether the times of its tokens belong in the percentiles.
    #[inline]
    pub fn times_tokens(&self, task: &Task) -> bool {
        self.counts_tokens(task) && task.unit() != Unit::Inputs
    }

    pub fn add(&mut self, task: &Task, criteria: &Criteria, verdict: Verdict, place: WindowPlace) {
        self.count(task, verdict, place);
        if place != WindowPlace::Entered {
            return;
        }
        self.billed.add(task, criteria.is_rerank);
        self.endings.add(task, &criteria.finish_reasons);
        if !self.keeps_only_totals || self.latencies.is_rounded() {
            let add = if self.times_tokens(task) { LatencyTally::add } else { LatencyTally::add_end };
            add(&mut self.latencies, criteria.timing(task));
        }
        if let Some(Attempt { ending, .. }) = task.completing_attempt() {
            if !self.keeps_only_totals {
                self.lengths.payload.add(task, ending);
                if let Some(time) = upload_time(ending) {
                    self.latencies.add_upload(time);
                }
            }
            if !self.counts_tokens(task) {
                return;
            }
            if !self.keeps_only_totals {
                self.lengths.add(task, ending);
            }
            self.hits.add(ending);
            if is_estimate(ending) || hides_reasoning(ending) || has_unknown_field(ending) {
                self.has_estimated_tpot = true;
                self.is_judged_on_estimate |= criteria.slo.limit(Metric::Tpot).is_some();
            }
        }
    }

    /// Forgets the latencies and the lengths, and takes no more, so that its memory stops growing.
    pub fn keep_only_totals(&mut self) {
        (self.latencies, self.lengths, self.keeps_only_totals) =
            (Default::default(), Default::default(), true);
    }

    /// As [`Self::keep_only_totals`], but it goes on with rounded latencies.
    pub fn keep_rounded_latencies(&mut self) {
        self.latencies.round();
        (self.lengths, self.keeps_only_totals) = (Default::default(), true);
    }

    /// The part of [`Self::add`] whose memory does not grow with the number of requests.
    pub fn count(&mut self, task: &Task, verdict: Verdict, place: WindowPlace) {
        if let Some(sample) = &mut self.sample {
            sample.add(task, verdict, place, self.window);
        }
        self.tokens.carry(task, place, self.window);
        if self.counts_tokens(task) {
            self.tokens.add(task, verdict.is_good(), place, self.window);
        }
        if let Some(work) = self.work.as_mut().filter(|_| !task.unit().is_tokens()) {
            work.add(task, verdict.is_good(), place, self.window);
        }
        if place == WindowPlace::Entered {
            self.counts.add(task, verdict);
        }
    }

    /// The rates and shares of the requests that have been counted.
    pub fn figures_so_far(&self, basis: Basis) -> Figures {
        self.estimated(self.figures(basis, None), basis)
    }

    fn estimated(&self, mut figures: Figures, basis: Basis) -> Figures {
        if let Some(sample) = &self.sample {
            let work = |unit| self.sums(unit)?.1.generated.least();
            sample.estimate(&mut figures, self.counts.entered, work, basis.seconds);
        }
        figures
    }

    /// The work delivered inside the window, and that of its requests. `None` if it has no request of this kind.
    fn sums(&self, unit: Unit) -> Option<(OutputSums, OutputSums)> {
        let both = |sums: &WorkSums| (sums.inside, sums.of_entered);
        match unit {
            _ if !self.units.has(unit) => None,
            Unit::Inputs => Some(both(&self.work.as_ref()?.inputs)),
            Unit::AudioSeconds => Some(both(&self.work.as_ref()?.audio)),
            Unit::Tokens | Unit::Requests => Some((self.tokens.inside, self.tokens.of_entered)),
        }
    }

    /// All the work that was delivered inside the window, and the good part of it.
    fn delivered(&self, unit: Unit) -> [Option<u64>; 2] {
        let known_good = self.counts.known_good();
        match self.sums(unit) {
            Some((inside, _)) => [inside.generated.least(), known_good.and(inside.good.least())],
            None if unit == Unit::Requests => [Some(self.counts.ended(Outcome::Completed)), known_good],
            None => [None; 2],
        }
    }

    /// It takes the lengths out of the tally, and leaves the counts and the sorted latencies.
    pub fn take_totals(&mut self, slo: &AppliedSlo, basis: Basis) -> Totals {
        let latency_ms = self.latencies.report(basis.records);
        let bounds = self.figures(basis, latency_ms.tpot.completed.p50);
        let figures = self.estimated(bounds, basis);
        let ([generated, good], unit) = (self.delivered(Unit::Tokens), self.units.headline());
        let work = self.delivered(unit).map(|sum| sum.map(|sum| sum as f64 * work::scale(unit)));
        let (input, billed) = (self.tokens.input.least(), self.billed.report());
        let tokens = Tokens { input, generated, good, work, billed };
        let lengths = std::mem::take(&mut self.lengths).report();
        Totals { counts: self.counts.report(&slo.loosest()), tokens, figures, bounds, latency_ms, lengths }
    }

    fn figures(&self, basis: Basis, median_tpot_ms: Option<f64>) -> Figures {
        let Basis { seconds, window, records: base, has_failures } = basis;
        let estimated_if = |is_so: bool| if is_so { base.max(Evidence::Estimated) } else { base };
        // Output may lie in a field that was not understood.
        let counted = estimated_if(self.endings.unknown_fields.count > 0);
        let judged = estimated_if(self.is_judged_on_estimate);
        let tpot_evidence = estimated_if(self.has_estimated_tpot || self.latencies.is_rounded());
        // A log that leaves out its failures holds only a sample of the requests in the window.
        let entered = estimated_if(!has_failures);
        let RequestTally { unjudged, entered: tasks, .. } = self.counts;
        let known_good = self.counts.known_good();
        let good_tasks_per = |whole: Option<f64>, evidence| {
            let per = |good: Option<u64>| Figure::ratio(good.map(|good| good as f64), whole, evidence);
            per(known_good).up_to(per(known_good.map(|good| good + unjudged)))
        };
        let if_judged = |figure| if known_good.is_some() { figure } else { Figure::UNKNOWN };
        // The good share, the goodput and the throughput in one unit.
        let rates = |unit: Unit| {
            let Some((OutputSums { generated, good, maybe_good }, of_entered)) = self.sums(unit) else {
                return [Figure::UNKNOWN; 3];
            };
            let seconds = seconds.map(|seconds| seconds / work::scale(unit));
            let counted = if unit.is_tokens() { counted } else { base };
            let most_good = Figure::ratio(maybe_good.most().map(|tokens| tokens as f64), seconds, judged);
            [
                if_judged(of_entered.good_share(judged.max(entered))),
                if_judged(good.per_second(seconds, judged.max(counted).max(window)).up_to(most_good)),
                generated.per_second(seconds, counted.max(window)),
            ]
        };
        let others = self.work.as_ref().map(|&WorkTally { word_errors: [errors, words], .. }| {
            let [good_inputs_share, good_inputs_per_s, inputs_per_s] = rates(Unit::Inputs);
            let [good_audio_share, good_audio_seconds_per_s, audio_seconds_per_s] = rates(Unit::AudioSeconds);
            let completed = self.counts.ended(Outcome::Completed) as f64;
            OtherFigures {
                good_inputs_per_s,
                inputs_per_s,
                good_audio_seconds_per_s,
                audio_seconds_per_s,
                word_error_rate: Figure::ratio(
                    Some(errors as f64),
                    Some(words as f64),
                    estimated_if(self.sample.is_some()),
                ),
                good_inputs_share,
                good_audio_share,
                completed_tasks_per_s: Figure::ratio(Some(completed), seconds, base.max(window)),
            }
        });
        let [good_output_share, goodput_tokens_per_s, output_tokens_per_s] = rates(Unit::Tokens);
        Figures {
            attainment: good_tasks_per(Some(tasks as f64), judged.max(entered)),
            good_output_share,
            goodput_tokens_per_s,
            output_tokens_per_s,
            input_tokens_per_s: self.tokens.input.per_second(seconds, base.max(window)),
            user_tokens_per_s: Figure::ratio(
                Some(1000.0),
                median_tpot_ms.filter(|_| self.units.generates()),
                tpot_evidence,
            ),
            good_tasks_per_s: good_tasks_per(seconds, judged.max(window)),
            entered_tasks_per_s: Figure::ratio(Some(tasks as f64), seconds, entered.max(window)),
            cache_hit_share: self.hits.share(base),
            // These two take whole sessions, so the audit adds them for the run as a whole.
            session_attainment: Figure::UNKNOWN,
            ideal_cache_hit_share: Figure::UNKNOWN,
            others,
            units: self.units,
        }
    }
}
