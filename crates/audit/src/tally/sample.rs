//! Where only a sample was graded, the rest are taken to pass as often as their class's sample did.

use std::collections::BTreeMap;

use ledger::Task;

use crate::good::{Quality, Verdict};
use crate::window::{Place, Window};
use crate::{Evidence, Figure, Figures};

#[derive(Default)]
pub(super) struct Sample(BTreeMap<Option<String>, Stratum>);

/// Of the tasks that only their quality keeps from being good. Each pair is of tasks and of their tokens.
#[derive(Default)]
struct Stratum {
    sampled: [f64; 2],
    passed: [f64; 2],
    failed: [f64; 2],
    unsampled: [f64; 2],
    /// The tokens that unsampled tasks delivered in the window, whenever they fell due.
    inside: f64,
}

impl Sample {
    pub fn add(&mut self, task: &Task, verdict: Verdict, place: Place, window: Window) {
        let Some(attempt) = task.completing_attempt().filter(|_| verdict.is_on_time()) else { return };
        let tokens = attempt.ending.output.map_or(0, |count| count.tokens.0);
        let stratum = self.0.entry(task.origin.class.clone()).or_default();
        let add = |sums: &mut [f64; 2]| *sums = [sums[0] + 1.0, sums[1] + f64::from(tokens)];
        if verdict.quality == Quality::Unsampled {
            stratum.inside += window.split(attempt, tokens.into()).0 as f64;
        }
        match place {
            Place::Entered if verdict.quality == Quality::Unsampled => add(&mut stratum.unsampled),
            Place::Entered => {
                add(&mut stratum.sampled);
                match verdict.quality {
                    Quality::Fail => add(&mut stratum.failed),
                    Quality::Pass | Quality::NoGate => add(&mut stratum.passed),
                    Quality::Unknown | Quality::Unsampled => {}
                }
            }
            _ => {}
        }
    }

    /// Narrows bounds that count every unsampled task as either.
    pub fn estimate(
        &self,
        figures: &mut Figures,
        entered: u64,
        generated: Option<u64>,
        seconds: Option<f64>,
    ) {
        let narrow = |figure: &mut Figure, unit: usize, left: fn(&Stratum) -> f64, whole: Option<f64>| {
            let share = |of: fn(&Stratum) -> [f64; 2]| {
                let strata = self.0.values().filter(|stratum| stratum.sampled[unit] > 0.0);
                Some(
                    strata
                        .map(|stratum| left(stratum) * of(stratum)[unit] / stratum.sampled[unit])
                        .sum::<f64>()
                        / whole?,
                )
            };
            let (gain, loss) = (share(|stratum| stratum.passed), share(|stratum| stratum.failed));
            if let (Some(value), Some(at_most), Some(gain), Some(loss)) =
                (figure.value, figure.at_most, gain, loss)
            {
                let (value, at_most) = (value + gain, at_most - loss);
                let at_most = Some(at_most).filter(|at_most| at_most - value > 1e-9 * at_most);
                *figure = Figure {
                    value: Some(value),
                    at_most,
                    evidence: figure.evidence.max(Evidence::Estimated),
                };
            }
        };
        if self.0.values().any(|stratum| stratum.unsampled[0] + stratum.inside > 0.0) {
            narrow(&mut figures.attainment, 0, |stratum| stratum.unsampled[0], Some(entered as f64));
            narrow(&mut figures.good_tasks_per_s, 0, |stratum| stratum.unsampled[0], seconds);
            narrow(
                &mut figures.good_output_share,
                1,
                |stratum| stratum.unsampled[1],
                generated.map(|tokens| tokens as f64),
            );
            narrow(&mut figures.goodput_tokens_per_s, 1, |stratum| stratum.inside, seconds);
        }
    }
}
