//! Where only a sample was graded, the rest are taken to pass as often as their class's sample did.

use std::collections::BTreeMap;

use ledger::Task;

use words::Unit;

use crate::window::Window;
use crate::work;
use crate::{Evidence, Figure, Figures, Quality, Verdict, WindowPlace};

/// The graded sample of each class.
#[derive(Default)]
pub(super) struct GradedSample(BTreeMap<Option<String>, Stratum>);

/// One class, weighed in requests and in their work, such as output tokens. It counts only those that nothing but a grade
/// could fail.
#[derive(Default)]
struct Stratum {
    unit: Unit,
    requests: Grades,
    work: Grades,
    /// The work that unsampled requests delivered in the window, whenever they were scheduled.
    unsampled_inside: f64,
}

#[derive(Clone, Copy, Default)]
struct Grades {
    sampled: f64,
    passed: f64,
    failed: f64,
    unsampled: f64,
}

impl Grades {
    fn add(&mut self, quality: Quality, weight: f64) {
        match quality {
            Quality::Unsampled => return self.unsampled += weight,
            Quality::Pass | Quality::NoGate => self.passed += weight,
            Quality::Fail => self.failed += weight,
            Quality::Unknown => {}
        }
        self.sampled += weight;
    }
}

impl GradedSample {
    pub fn add(&mut self, task: &Task, verdict: Verdict, place: WindowPlace, window: Window) {
        if let Some(attempt) = task.completing_attempt()
            && verdict.is_on_time()
            && task.corruption().is_none()
        {
            let (all, inside) = match task.unit() {
                Unit::Tokens => {
                    let tokens = attempt.ending.output.map_or(0, |count| count.tokens.0.into());
                    (tokens, window.split(attempt, tokens).0)
                }
                _ => (work::asked(task), if window.holds_end(attempt) { work::asked(task) } else { 0 }),
            };
            let stratum = self.0.entry(task.origin.class.clone()).or_default();
            stratum.unit = task.unit();
            if verdict.quality == Quality::Unsampled {
                stratum.unsampled_inside += inside as f64;
            }
            if place == WindowPlace::Entered {
                stratum.requests.add(verdict.quality, 1.0);
                stratum.work.add(verdict.quality, all as f64);
            }
        }
    }

    /// Narrows the figures, whose bounds allow every unsampled request to pass or to fail.
    /// `work` gives all the work of the window's requests in a unit.
    pub fn estimate(
        &self,
        figures: &mut Figures,
        entered: u64,
        work: impl Fn(Unit) -> Option<u64>,
        seconds: Option<f64>,
    ) {
        if self.0.values().all(|stratum| stratum.requests.unsampled + stratum.unsampled_inside == 0.0) {
            return;
        }
        self.narrow(&mut figures.attainment, |stratum| stratum.requests, Some(entered as f64));
        self.narrow(&mut figures.good_tasks_per_s, |stratum| stratum.requests, seconds);
        let narrow = |unit, share: &mut Figure, rate: &mut Figure| {
            let own = |stratum: &Stratum| if stratum.unit == unit { stratum.work } else { Grades::default() };
            let delivered =
                |stratum: &Stratum| Grades { unsampled: stratum.unsampled_inside, ..own(stratum) };
            self.narrow(share, own, work(unit).map(|all| all as f64));
            self.narrow(rate, delivered, seconds.map(|seconds| seconds / work::scale(unit)));
        };
        narrow(Unit::Tokens, &mut figures.good_output_share, &mut figures.goodput_tokens_per_s);
        if let Some(others) = &mut figures.others {
            narrow(Unit::Inputs, &mut others.good_inputs_share, &mut others.good_inputs_per_s);
            narrow(Unit::AudioSeconds, &mut others.good_audio_share, &mut others.good_audio_seconds_per_s);
        }
    }

    /// `whole` is the figure's denominator.
    fn narrow(&self, figure: &mut Figure, weigh: impl Fn(&Stratum) -> Grades, whole: Option<f64>) {
        let (Some(value), Some(at_most), Some(whole)) = (figure.value, figure.at_most, whole) else { return };
        let expected = |part: fn(Grades) -> f64| {
            let strata = self.0.values().map(&weigh).filter(|grades| grades.sampled > 0.0);
            strata.map(|grades| grades.unsampled * part(grades) / grades.sampled).sum::<f64>() / whole
        };
        let value = value + expected(|grades| grades.passed);
        let at_most = at_most - expected(|grades| grades.failed);
        let at_most = (at_most - value > 1e-9 * at_most).then_some(at_most);
        *figure = Figure { value: Some(value), at_most, evidence: figure.evidence.max(Evidence::Estimated) };
    }
}
