//! The reports of a fit, a simulated fleet, a replayed autoscaler and a check of manifests.

use audit::RunReport;
use fleet::hpa::Replay;
use fleet::{Checked, Errors, FitReport, Severity};
use words::{Text, clauses, label, percent, replicas, scaling as say, signed_percent};

use crate::document::{Block, Document, findings, headed, plain, with_code};
use crate::figures::exact_percent;

/// An enum's name as a flag spells it.
pub(crate) fn flag_value(value: impl serde::Serialize) -> String {
    crate::text::json_name(value).replace('_', "-")
}

/// The report of `fit`: the profile, and its errors on runs that it did not see.
pub fn fit(FitReport { fitted, tested, findings: doubts }: &FitReport) -> Document {
    let replica = &fitted.replica;
    let errors = fitted.median_error.map_or_else(say::untested, |medians| {
        let [throughput, ttft, tpot, e2e] = medians.all().map(|error| format!("{:.1}%", error * 100.0));
        say::median_errors(throughput, ttft, tpot, e2e)
    });
    let [slots, budget, cache] =
        [replica.slots, replica.chunk_tokens.or(replica.token_budget), replica.kv_tokens]
            .map(|limit| limit.map_or_else(say::none_seen, plain));
    let span = |[least, most]: [u32; 2]| if least == most { plain(least) } else { label::range(least, most) };
    let range = fitted
        .measured
        .map(|it| say::range_is(span(it.input_tokens), span(it.output_tokens), it.batch, it.held_tokens));
    let memory = replica
        .memory
        .map(|it| say::memory_is(percent(it.idle), format!("{:.3}%", it.per_1k_tokens * 100.0)));
    let lines = [
        (say::fit(), Some(errors)),
        (say::measured_range(), range),
        (say::scheduler(), Some(plain(flag_value(replica.scheduler)))),
        (say::limits(), Some(say::limits_are(slots, budget, cache))),
        (words::server::memory(), memory),
    ];
    let names = [
        say::each_step,
        say::prefill_step,
        say::prompt_token,
        say::prompt_attention,
        say::each_sequence,
        say::held_tokens,
        say::overhead,
    ];
    let costs = names.into_iter().zip(replica.costs_ms.all());
    let costs = costs.map(|(name, millis)| vec![name(), plain(format!("{millis:.4}"))]);
    Document::new([
        Block::lines(lines),
        findings(doubts),
        table(say::held_out(), &fitted.held_out),
        table(say::tested(), tested),
        Block::table([say::costs(), words::server::milliseconds()], costs),
    ])
}

fn table(title: Text, all: &[Errors]) -> Vec<Block> {
    let row = |it: &Errors| {
        let errors = it.all().map(signed_percent).map(plain);
        [plain(&it.run), plain(it.requests)].into_iter().chain(errors).collect()
    };
    let header =
        vec![title, words::server::requests(), say::throughput(), label::ttft(), label::tpot(), label::e2e()];
    Block::table(header, all.iter().map(row))
}

pub(crate) fn simulation(report: &RunReport) -> Vec<Block> {
    let Some(fleet) = &report.simulation else { return Vec::new() };
    let most = fleet.replicas.iter().map(|change| change.1).max();
    let used = clauses([
        Some(say::fleet_used(fleet.replica_hours, fleet.mean_replicas, most)),
        fleet.peak_memory.map(|it| say::memory_peaked(percent(it))),
    ]);
    let needed = fleet.needed.map(|needed| {
        let count = needed.replicas.map_or_else(say::no_fleet, |count| replicas(count.into()));
        let derated = report.answers.scenario.as_ref().and_then(|it| {
            Some(say::by_derating(replicas(it.replicas_needed.value? as u64), exact_percent(it.derate)))
        });
        clauses([Some(say::needs(needed.tasks_per_s, count, exact_percent(needed.require))), derated])
    });
    Block::lines([(label::fleet(), Some(used)), (label::demand(), needed)])
}

/// The report of `hpa replay`: each sync's decision, and why.
pub fn replay(replay: &Replay) -> Document {
    let syncs = replay.decisions.iter().map(|it| {
        let differs = it.recorded.filter(|&recorded| recorded != it.to).map(say::recorded);
        let change = plain(format!("{:.0}s: {} → {}", it.t, it.from, it.to));
        Block::Line(change, clauses([Some(it.why.clone()), differs]))
    });
    let summary = say::syncs_differ(replay.decisions.len(), replay.mismatches.len());
    Document::new([vec![Block::Line(say::replayed(), summary)], syncs.collect()])
}

/// The report of `hpa check`: faults first, then warnings.
pub fn checked(checked: &Checked) -> Document {
    let [faults, warnings] = [Severity::Fault, Severity::Warning].map(|severity| {
        let own = checked.findings.iter().filter(|it| it.severity == severity);
        Vec::from_iter(own.map(|it| Block::Item(label::colon(&it.place, with_code(&it.message, it.code)))))
    });
    let counts =
        Block::Line(say::checked(), say::check_counts(checked.autoscalers, faults.len(), warnings.len()));
    Document::new([vec![counts], headed(say::faults(), faults), headed(say::warnings(), warnings)])
}
