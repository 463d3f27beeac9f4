//! The report of one run or log. The first lines answer the question, and the detail follows.

mod answer;
pub(crate) mod causes;
pub(crate) mod claims;
mod groups;
pub(crate) mod latency;
pub(crate) mod next;
mod outcomes;
mod payload;
pub(crate) mod scenario;
pub(crate) mod sessions;
mod setting;
pub(crate) mod slices;

use audit::{RequireVerdict, RunReport};
use ledger::Metric;
use words::{Code, Effect, Finding, Text, label, percent};

use crate::document::{Block, Document};
use crate::figures::figure;
use crate::warnings::{Warnings, warnings_where};

pub(crate) use self::answer::answer;
pub(crate) use self::causes::causes;
pub(crate) use self::claims::claims;
pub(crate) use self::outcomes::checks;
pub(crate) use self::setting::setting;

/// The report of one run or log.
pub fn run_report(report: &RunReport) -> Document {
    let warnings = warnings(report);
    // The claims take the place of the latencies in a short report.
    let (table, others) = match claims::split(report) {
        Some((first, rest)) => (first, vec![rest, latency::main(report)]),
        None => (latency::main(report), Vec::new()),
    };
    let [slices, more_slices] = slices::sections(report);
    let brief = [answer(report).blocks()].into_iter().chain(slices);
    Document::new(brief.chain([table, classes(report), warnings.top]))
        .with_detail([warnings.rest])
        .with_detail(more_slices)
        .with_detail(others)
        .with_detail(sessions::details(report))
        .with_detail(details(report))
        .with_detail(scenario::assumed(report))
}

pub(crate) fn warnings(report: &RunReport) -> Warnings {
    warnings_where(&other_findings(report), |finding| matters(report, finding))
}

/// Whether a finding could change how this run's answer is read. The others are only in the full report.
fn matters(report: &RunReport, finding: &Finding) -> bool {
    let is_settled = report.verdict().is_some_and(|verdict| verdict != RequireVerdict::Inconclusive);
    match finding.code {
        // The headline says so.
        Code::Simulated | Code::BeyondProfile => false,
        // The line on corruption says so.
        Code::VectorsDiffer
        | Code::CorruptedUnderLoad
        | Code::CorruptedWhenIdle
        | Code::CorruptionUnexplained => false,
        // The line on the cache says so.
        Code::CacheUnreported => report.cache.is_none(),
        // The line on the SLO shows it.
        Code::SloNarrowed => false,
        // These bear only on the server's own metrics, which the answer does not use.
        Code::ScrapeGaps | Code::CounterReset | Code::ServerCountsLess => false,
        // The answer uses our own metrics, and the other tool's are only in the full report.
        Code::ToolDiffers => false,
        Code::ScenarioUnsound => scenario::estimate(report).is_some(),
        // The verdict has allowed for the size of the sample.
        Code::FewSamples => !is_settled,
        // It can only count against the server.
        Code::SendLag => report.counts.misses.latency != Some(0),
        Code::ClumpedTokens => report.slo.all().any(|(_, slo)| slo.limit(Metric::Stall).is_some()),
        Code::PercentilesPass => {
            report.counts.misses.latency != Some(0) && !claims::are_all_that_is_asked(report)
        }
        _ => true,
    }
}

/// The findings that the headline does not state.
pub(crate) fn other_findings(report: &RunReport) -> Vec<Finding> {
    report.findings.iter().filter(|&finding| report.mishaps().all(|it| it != finding)).cloned().collect()
}

/// The sections of the full report that follow the main latencies.
pub(crate) fn details(report: &RunReport) -> Vec<Vec<Block>> {
    let counts = [outcomes::outcomes(report), outcomes::rates(report)];
    let server = report.server.iter().flat_map(|it| crate::server::sections(it, report.figures.units));
    let rest = [
        groups::table(label::turns(), &report.groups.turns, report),
        groups::table(words::server::replicas(), &report.groups.replicas, report),
        claims::tool_figures(report),
        checks(report),
        setting(report),
    ];
    counts.into_iter().chain(latency::others(report)).chain(server).chain(rest).collect()
}

pub(crate) fn classes(report: &RunReport) -> Vec<Block> {
    groups::table(label::classes(), &report.groups.classes, report)
}

/// The attainment, as an upper bound if failed requests may be missing.
pub(crate) fn attainment(report: &RunReport) -> Text {
    let share = figure(report.figures.attainment, percent);
    if report.has_effect(Effect::Survivors) { label::at_most(share) } else { share }
}
