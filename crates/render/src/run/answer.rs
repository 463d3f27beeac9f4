//! The first lines of the report of one run or log.

use audit::{ClaimVerdict, Evidence, RequireVerdict, Requirement, RunReport, State};
use words::{
    Code, Effect, Text, answer as common, clauses, decimal, label, list, percent, requests, run as say,
};

use super::{causes, claims, next, payload, scenario, sessions, slices};
use crate::answer::Answer;
use crate::figures::{count, evidence, exact_percent, figure};
use crate::scaling::simulation;
use crate::{describe, percentiles};

/// The answer for one run or log. It is about the vendor's claims, if those were all that was asked.
pub(crate) fn answer(report: &RunReport) -> Answer {
    // A PASS on percentiles that nobody asked about must not stand above a false claim.
    let is_aside = |verdict| {
        verdict == RequireVerdict::Pass
            && report.answers.required() == [None, None]
            && is_contradicted(report)
    };
    let verdict = report.verdict().filter(|&verdict| !is_aside(verdict)).map(Into::into);
    let mut lines = Vec::new();
    let mut add = |label: Text, text: Option<Text>| lines.extend(text.map(|text| (label, text)));
    let mishaps = words::sentences(report.mishaps().map(|finding| &finding.message)).non_empty();
    let headline = match (mishaps, claims::headline(report)) {
        (Some(mishaps), claims) => {
            add(words::claims::heading(), claims);
            mishaps
        }
        (None, Some(claims)) if verdict.is_none() => {
            add(common::why(), claims::why(report));
            claims
        }
        (None, claims) => {
            add(words::claims::heading(), claims);
            simulation::demand(report)
                .filter(|_| verdict.is_none())
                .or_else(|| slices::headline(report))
                .or_else(|| percentiles::headline(report))
                .or_else(|| sessions::headline(report))
                .unwrap_or_else(|| headline(report))
        }
    };
    add(label::demand(), simulation::demand(report).filter(|_| verdict.is_some()));
    // A buyer who checks claims and gives no SLO has not asked how the default one fares.
    if !claims::are_all_that_is_asked(report) {
        let is_about_claims = verdict.is_none() && !report.answers.claims.is_empty();
        percentiles::lines(report).into_iter().for_each(|(label, text)| add(label, Some(text)));
        let require = sessions::leading_requirement(report);
        add(if is_about_claims { say::misses() } else { common::why() }, why(report));
        add(words::corruption::heading(), report.output_check.as_ref().map(corruption));
        let deciding = slices::deciding_group(report).map(|(_, require)| require);
        add(say::confidence(), deciding.or(require).and_then(confidence));
        slices::lines(report).into_iter().for_each(|(label, text)| add(label, text));
        add(words::scaling::range(), simulation::range(report));
        add(words::production::profile(), profile_range(report));
        add(words::server::likely_limit(), bottleneck(report));
        sessions::lines(report).into_iter().for_each(|(label, text)| add(label, text));
        add(label::attainment(), attainment(report));
        add(label::goodput(), goodput(report));
        payload::lines(report).into_iter().for_each(|(label, text)| add(label, text));
        add(common::slo(), Some(describe::slo_with_source(&report.slo)));
    }
    add(say::tested(), tested(report));
    add(common::cost(), scenario::cost(report));
    add(say::price(), scenario::bill(&report.answers));
    add(say::estimate(), scenario::estimate(report));
    add(label::energy(), scenario::energy_used(report));
    add(label::fleet(), simulation::used(report));
    let caveats = caveats(report);
    let headline = if caveats.is_empty() { headline } else { say::qualified(headline, caveats) };
    Answer { verdict, headline, lines, next: next::steps(report) }
}

/// Whether the traffic is within the range of `--profile`.
fn profile_range(report: &RunReport) -> Option<Text> {
    let is_meant = |code| matches!(code, Code::BeyondProfile | Code::WithinProfile);
    report.findings.iter().find(|finding| is_meant(finding.code)).map(|finding| finding.message.clone())
}

fn headline(report: &RunReport) -> Text {
    let (tasks, goodput) = (report.counts.tasks, report.figures.goodput());
    let mut share = figure(report.figures.attainment, percent);
    if report.has_effect(Effect::Survivors) {
        share = say::at_most(share);
    }
    match (tasks.good, tasks.entered.unwrap_or(0), &report.answers.require) {
        _ if !report.source.contents().records => say::only_a_summary(),
        (_, 0, _) => say::no_requests(),
        (None, all, _) => say::none_judged(count(tasks.unjudged), requests(all)),
        (_, _, Some(require)) if require.verdict == RequireVerdict::Inconclusive => {
            say::not_confirmed(share, exact_percent(require.attainment))
        }
        (_, _, Some(require)) => say::against_requirement(share, exact_percent(require.attainment)),
        _ if goodput.value.is_some() => say::delivered(share, figure(goodput, decimal), report.unit),
        _ => say::met(share),
    }
}

/// What a reader of the headline alone must also know.
fn caveats(report: &RunReport) -> Text {
    let is_simulated =
        report.latency_ms.evidence == Evidence::Simulated || report.has_finding(Code::Simulated);
    list([
        is_simulated.then(label::simulated),
        report.client.as_ref().is_some_and(|client| client.limited).then(label::client_limited),
        (report.run.state == State::Interrupted).then(label::interrupted),
        (report.answers.required() != [None, None] && is_contradicted(report)).then(say::claim_contradicted),
    ])
}

fn is_contradicted(report: &RunReport) -> bool {
    report.answers.claims.iter().any(|claim| claim.verdict == ClaimVerdict::Contradicted)
}

/// Why requests missed, after the reason that the verdict is inconclusive, if it is.
fn why(report: &RunReport) -> Option<Text> {
    let unsettled =
        sessions::leading_requirement(report).filter(|it| it.verdict == RequireVerdict::Inconclusive);
    let unsettled = unsettled.filter(|_| report.mishaps().next().is_none()).map(|it| it.reason.clone());
    let of_sessions = report.sessions.as_ref().filter(|_| sessions::lead(report));
    let of_sessions = of_sessions.and_then(|it| sessions::why(&it.counts, &report.slo));
    words::sentences([unsettled, of_sessions, causes::why(&report.counts, &report.slo)]).non_empty()
}

fn corruption(output: &audit::OutputReport) -> Text {
    let of_texts = match (output.comparison(), output.checked_texts()) {
        (Some(finding), _) => Some(finding.message),
        (None, 0) => None,
        (None, checked) => Some(words::corruption::none_of(words::answers(checked))),
    };
    let of_vectors = output.vectors.as_ref().and_then(audit::VectorReport::described);
    words::sentences([of_texts, of_vectors]).non_empty().unwrap_or_else(words::corruption::none_checked)
}

fn confidence(require: &Requirement) -> Option<Text> {
    match require.verdict {
        RequireVerdict::Pass => Some(say::at_least_with_error(percent(require.lower?))),
        // Shares are rounded down, and no sample shows that the true one is zero.
        RequireVerdict::Fail => Some(say::at_most_with_error(percent(require.upper?.max(0.001)))),
        RequireVerdict::Inconclusive => None,
    }
}

/// The likely bottleneck, which is news only if requests were slow or were turned away.
fn bottleneck(report: &RunReport) -> Option<Text> {
    let is_loaded =
        |cause: &causes::Cause| matches!(cause.kind, causes::Kind::Slow(_) | causes::Kind::Overload);
    if report.had_outage() || !causes::ranked(&report.counts, &report.slo).iter().any(is_loaded) {
        return None;
    }
    crate::server::bottleneck(report.server.as_ref()?)
}

fn attainment(report: &RunReport) -> Option<Text> {
    let (tasks, output_share) = (report.counts.tasks, report.figures.good_output_share);
    let (good, all) = (tasks.good?, tasks.entered.filter(|&all| all > 0)?);
    Some(words::sentences([
        Some(say::good_of(good, requests(all), super::attainment(report))),
        sessions::other_verdict(report, &report.answers.require),
        output_share
            .value
            .filter(|_| good > 0 && report.unit.is_tokens())
            .map(|_| say::good_output(figure(output_share, percent))),
        tasks.unjudged.filter(|&count| count > 0).map(say::unjudged),
    ]))
}

fn goodput(report: &RunReport) -> Option<Text> {
    let (good, all) = (report.figures.goodput(), report.figures.throughput());
    match (good.value, all.value) {
        (Some(rate), _) => Some(words::sentences([
            Some(match ([good, all].map(|rate| figure(rate, decimal)), evidence(good.evidence)) {
                ([good, all], source) if report.unit.is_tokens() => say::goodput_of(good, all, source),
                ([good, all], source) => words::unit::goodput_of(good, all, report.unit, source),
            }),
            (rate > 0.0 && report.counts.tasks.good == Some(0)).then(say::from_earlier_requests),
        ])),
        (None, Some(_)) => {
            Some(say::throughput_only(figure(all, decimal), evidence(all.evidence), report.unit))
        }
        (None, None) => None,
    }
}

/// The model, the load and the lengths, without which no figure means anything.
fn tested(report: &RunReport) -> Option<Text> {
    let load = report.source.manifest.as_ref().map(|it| describe::pattern(&it.load, &it.workload));
    let load = match (load, report.window.seconds) {
        (Some(load), Some(seconds)) => Some(say::load_for(load, seconds)),
        (load, seconds) => load.or(seconds.map(say::lasting)),
    };
    let [input, output] =
        [&report.lengths.input, &report.lengths.output].map(|it| it.mean.map(|mean| mean.round() as u64));
    let lengths = match input {
        Some(input) => output.map(|output| say::mean_lengths(input, output)),
        None => output.map(say::mean_output),
    };
    let setting = |field| report.source.configuration.get(field).map(Text::plain);
    clauses([
        setting("model").map(say::model_named),
        setting("hardware"),
        load,
        lengths,
        payload::sizes(report),
    ])
    .non_empty()
}
