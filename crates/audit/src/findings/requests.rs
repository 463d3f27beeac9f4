//! Findings about the requests themselves: their verdicts, grades, prompts and lengths.

use ledger::{Metric, Nanos};
use words::{Finding, Unit, finding, fragment, list, percent, phrase, sentences, signed_percent};

use super::facts::{Facts, if_any};
use crate::statistics::upper_bound;
use crate::{GroupKey, Lengths, RunReport, RunSource};

impl Facts<'_> {
    pub(super) fn check_grading(&self, found: &mut Vec<Finding>) {
        let (anomalies, counts) = (self.anomalies, &self.tally.counts);
        if let Some((count, why)) = &anomalies.grader_faults {
            found.push(finding::grader_failed(words::answers(*count), why));
        }
        found.extend(if_any(counts.unsampled, words::completed_requests).map(finding::sampled_quality));
        found.extend(if_any(anomalies.cut_answers, words::answers).map(finding::cut_answers));
        if let Some((output, manifest)) =
            self.report.output_check.as_ref().zip(self.report.source.manifest.as_ref())
        {
            found.extend(
                output.findings(manifest.target.body.get("ignore_eos").is_some_and(|it| *it == true)),
            );
        }
        let (gated, others): (Vec<_>, Vec<_>) = self
            .report
            .source
            .classes()
            .iter()
            .filter(|class| class.unit() != Unit::Inputs)
            .partition(|class| class.gate.is_some());
        if !gated.is_empty() && !others.is_empty() {
            found.push(finding::ungraded_classes(list(others.iter().map(|class| &class.name))));
        }
    }

    pub(super) fn check_traffic(&self, found: &mut Vec<Finding>) {
        let (report, repeats) = (self.report, self.anomalies.repeated_prompts);
        let overall = report.figures.attainment.value;
        let level = self.required.or(overall.map(|all| all - 0.1));
        let is_hidden = |share: f64| level.is_some_and(|level| share < level && overall >= Some(level));
        let is_service = !report.unit.is_tokens();
        for group in report.groups.classes.iter().chain(&report.groups.replicas) {
            let share = group.figures.attainment.upper().filter(|&share| is_hidden(share));
            let count = group.tasks.entered.unwrap_or(0) as f64;
            let is_confirmed =
                share.zip(self.required).is_some_and(|(own, least)| upper_bound(own, count) < least);
            match (&group.key, share.map(percent)) {
                (GroupKey::Class(name), Some(share)) if is_service && is_confirmed => {
                    found.push(finding::service_part_fails(name, share))
                }
                (GroupKey::Class(name), Some(share)) => found.push(finding::class_misses(name, share)),
                (GroupKey::Replica(url), Some(share)) => found.push(finding::replica_misses(url, share)),
                _ => {}
            }
        }
        let raise = if repeats == self.anomalies.repeated_inputs {
            words::unit::repeated_inputs
        } else {
            finding::repeated_prompts
        };
        found.extend(if_any(repeats, words::requests).map(raise));
        let manifest = report.source.manifest.as_ref();
        found.extend(manifest.and_then(|it| it.workload.skipped_beyond).map(finding::overlong_skipped));
        found.extend(manifest.iter().flat_map(|it| &it.workload.caveats).map(ledger::Caveat::finding));

        let is_meant = manifest.is_some_and(|manifest| manifest.expects_cache_hits());
        let shared_ratio = match report.source.classes() {
            [only] if only.turns.is_none() => only.prefix.map(|prefix| prefix.ratio),
            _ => None,
        };
        match (report.lengths.cached_share, shared_ratio) {
            _ if !report.figures.units.generates() => {}
            (None, _) if is_meant && report.counts.tasks.completed > Some(0) => {
                found.push(finding::cache_unreported())
            }
            (Some(share), Some(ratio)) if share < ratio / 2.0 => {
                found.push(finding::cache_missed(percent(share), percent(ratio)))
            }
            // Real users' hits flatter nothing.
            _ if report.source.log.as_ref().is_some_and(|log| log.is_production) => {}
            // A session sends its history again with each request.
            (Some(_), None) if report.cache.is_some() && manifest.is_none() => {}
            (Some(share), ratio) if share > 0.25 + ratio.unwrap_or(0.0) && (ratio.is_some() || !is_meant) => {
                found.push(finding::cache_hits(percent(share)))
            }
            _ => {}
        }
    }

    pub(super) fn check_verdicts(&self, found: &mut Vec<Finding>) {
        let counts = &self.tally.counts;
        if counts.entered == 0 {
            found.push(finding::no_tasks());
        }
        let (unjudged, ungraded) = (counts.unjudged - counts.unsampled, counts.ungraded - counts.unsampled);
        if unjudged > 0 {
            let metrics = |has: &dyn Fn(Metric) -> bool| {
                list(
                    Metric::ALL
                        .into_iter()
                        .filter(|&metric| has(metric))
                        .map(Metric::key)
                        .map(fragment::cause),
                )
                .non_empty()
            };
            let lack = sentences([
                metrics(&|it| counts.unknown_limit[it] > counts.too_near[it]).map(phrase::lacks_times),
                metrics(&|it| counts.too_near[it] > 0).map(phrase::too_near),
                if_any(ungraded, words::requests).map(phrase::lacks_verdicts),
                if_any(counts.unknown_finish, words::requests).map(phrase::lacks_finish),
            ]);
            found.push(finding::unjudged_tasks(words::completed_requests(unjudged), lack));
        }
        // A finer step is worth a warning only where it leaves some request unjudged.
        let step = self.report.source.log.as_ref().map_or(Nanos::ZERO, |log| log.clock_steps.largest());
        if step >= Nanos::from_secs(1) || step > Nanos::ZERO && counts.too_near.0 != [0; 5] {
            found.push(finding::coarse_times(step.to_string()));
        }

        let answered = (counts.entered - counts.incomplete) as f64;
        let most_good = (counts.good + counts.unjudged) as f64 / counts.entered as f64;
        let worst_limit = 1.0 - counts.over_limit.0.into_iter().max().unwrap_or(0) as f64 / answered;
        let levels = self.required.into_iter().chain([0.99, 0.95, 0.9]);
        let misleading = levels
            .filter(|&level| worst_limit >= level - 1e-12 && most_good < level - 1e-12)
            .reduce(f64::max);
        if let Some(level) = misleading
            && counts.unknown_limit.0 == [0; 5]
            && self.report.slo.all().all(|(_, slo)| slo.percentiles().is_empty())
            && !self.was_cut_short()
        {
            let percentile = ((level * 1e6).round() / 1e4).to_string();
            found.push(finding::percentiles_pass(percentile, percent(most_good)));
        }
        if (1..100).contains(&counts.entered) {
            found.push(finding::few_samples(words::requests(counts.entered)));
        }
    }

    pub(super) fn check_lengths(&self, found: &mut Vec<Finding>) {
        let RunReport { lengths, source: RunSource { manifest, .. }, .. } = self.report;
        let ends_naturally = self.report.source.classes().iter().any(|class| class.ends_naturally);
        match off_target(&lengths.output, 0.01) {
            Some((mean, target)) if mean < target && ends_naturally => {}
            Some((mean, target)) if mean < target => {
                let advice = match manifest {
                    Some(manifest) if manifest.target.body.contains_key("ignore_eos") => {
                        phrase::ignored_eos()
                    }
                    Some(manifest) if manifest.workload.checks_output => words::corruption::not_forced(),
                    Some(_) => phrase::force_length(),
                    None => phrase::ends_sooner(),
                };
                let tasks = words::requests(lengths.output.below_target);
                found.push(finding::short_output(mean, target.round() as u64, tasks, advice));
            }
            Some(_) if self.anomalies.holding_input * 2 > lengths.output.above_target => {
                found.push(finding::input_in_output(words::requests(self.anomalies.holding_input)));
            }
            Some((mean, target)) => {
                let tasks = words::requests(lengths.output.above_target);
                found.push(finding::long_output(mean, target.round() as u64, tasks));
            }
            None => {}
        }
        if let Some((mean, target)) = off_target(&lengths.input, 0.02) {
            let change = signed_percent(mean / target - 1.0);
            found.push(finding::input_off_target(mean, target.round() as u64, change));
        }
        let could_be_calibrated = |class: &ledger::Class| match class.unit() {
            Unit::Tokens => true,
            Unit::Inputs => class.calibration.is_none() && self.anomalies.uncounted_inputs == 0,
            _ => false,
        };
        let has_synthetic = self.report.client.is_some()
            && self
                .report
                .source
                .classes()
                .iter()
                .any(|class| class.dataset.is_none() && could_be_calibrated(class));
        if let Some(manifest) = manifest
            && has_synthetic
            && manifest.workload.calibration.is_none()
        {
            let cause =
                if manifest.load.warmup.is_none() { phrase::no_warmup() } else { phrase::no_prompt_count() };
            found.push(finding::uncalibrated_lengths(cause));
        }
    }
}

/// The mean and the target, if they differ by more than the given share.
fn off_target(lengths: &Lengths, tolerance: f64) -> Option<(f64, f64)> {
    lengths.paired.filter(|(mean, target)| (mean - target).abs() > target * tolerance)
}
