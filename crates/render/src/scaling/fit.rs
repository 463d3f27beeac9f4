//! The report of `fit`.

use fleet::{Errors, FitReport, Fitted, TOLERATED_ERRORS};
use ledger::Metric;
use words::{Text, clauses, label, percent, scaling as say, sentences, signed_percent};

use super::flag_value;
use crate::answer::{Answer, Step, Verdict};
use crate::command::Command;
use crate::describe;
use crate::document::{Block, Document, plain};
use crate::figures::exact_percent;
use crate::warnings::warnings;

/// The most runs whose errors the short report lists.
const SHORT: usize = 8;

/// The report of `fit`: the profile, and its errors on runs that it did not see.
pub fn fit(report: &FitReport) -> Document {
    let (fitted, warnings) = (&report.fitted, warnings(&report.findings));
    let errors = vec![table(say::held_out(), &fitted.held_out), table(say::tested(), &report.tested)];
    let is_short = fitted.held_out.len() + report.tested.len() <= SHORT;
    let (short, long) = if is_short { (errors, Vec::new()) } else { (Vec::new(), errors) };
    Document::new([answer(report).blocks()].into_iter().chain(short).chain([warnings.top]))
        .with_detail(long.into_iter().chain([settings(fitted), costs(fitted), warnings.rest]))
}

fn answer(report: &FitReport) -> Answer {
    let fitted = &report.fitted;
    let errors =
        fitted.median_error.map(|medians| medians.all().map(|error| format!("{:.1}%", error * 100.0)));
    let result = errors.as_ref().map_or_else(say::untested, |[rate, ttft, ..]| say::fit_predicts(rate, ttft));
    let poor = if report.written_to.is_some() { say::written_by_force } else { say::not_written };
    let each = errors.map(|errors| {
        let named = metrics().into_iter().zip(errors).zip(TOLERATED_ERRORS);
        clauses(named.map(|((name, error), most)| say::error_of(name, error, exact_percent(most))))
    });
    let span = |[least, most]: [u32; 2]| if least == most { plain(least) } else { label::range(least, most) };
    let range = fitted
        .measured
        .map(|it| say::range_is(span(it.input_tokens), span(it.output_tokens), it.batch, it.held_tokens));
    let verdict = match fitted.median_error {
        _ if report.written_to.is_none() => Some(Verdict::CheckFailed),
        Some(_) if !fitted.is_poor() => Some(Verdict::CheckPassed),
        _ => None,
    };
    let lines = [(say::errors(), each), (say::measured_range(), range)];
    Answer {
        verdict,
        headline: sentences([Some(result), fitted.is_poor().then(poor)]),
        lines: lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect(),
        next: next(report).into_iter().collect(),
    }
}

fn next(FitReport { fitted, written_to, manifest, .. }: &FitReport) -> Option<Step> {
    if fitted.is_poor() {
        let flags = fitted.suggested_sweep();
        let Some(manifest) = manifest.as_ref().filter(|manifest| manifest.simulation.is_none()) else {
            let flags = flags.map(|(name, value)| format!("--{name} {value}"));
            return Some(Step::advice(say::sweep_your_server(flags.join(" "))));
        };
        let server = Command::like("sweep", manifest).only(&["url", "model", "api", "api-key-env", "proxy"]);
        let sweep = flags.into_iter().fold(server, |command, (name, value)| command.flag(name, value));
        return Some(Step::run(say::sweep_and_refit(), sweep));
    }
    let range = fitted.measured?;
    let span =
        |[least, most]: [u32; 2]| if least == most { least.to_string() } else { format!("{least}..{most}") };
    let command = Command::new("simulate")
        .flag("profile", written_to.as_ref()?)
        .flag("replicas", 2)
        .flag("concurrency", range.batch.max(2))
        .flag("duration", "5m")
        .flag("input-tokens", span(range.input_tokens))
        .flag("output-tokens", span(range.output_tokens));
    Some(Step::run(say::simulate_it(), command))
}

/// The names of the four errors, in their order.
fn metrics() -> [Text; 4] {
    [
        say::throughput(),
        describe::metric(Metric::Ttft),
        describe::metric(Metric::Tpot),
        describe::metric(Metric::E2e),
    ]
}

fn table(title: Text, all: &[Errors]) -> Vec<Block> {
    let row = |it: &Errors| {
        [plain(&it.run), plain(it.requests)]
            .into_iter()
            .chain(it.all().map(signed_percent).map(plain))
            .collect()
    };
    Block::table([title, label::tasks_column()].into_iter().chain(metrics()), all.iter().map(row))
}

fn settings(Fitted { replica, .. }: &Fitted) -> Vec<Block> {
    let [slots, budget, cache] =
        [replica.slots, replica.chunk_tokens.or(replica.token_budget), replica.kv_tokens]
            .map(|limit| limit.map_or_else(say::none_seen, plain));
    let memory = replica
        .memory
        .map(|it| say::memory_is(percent(it.idle), format!("{:.3}%", it.per_1k_tokens * 100.0)));
    Block::lines([
        (say::scheduler(), Some(say::scheduler_is(flag_value(replica.scheduler)))),
        (say::limits(), Some(say::limits_are(slots, budget, cache))),
        (say::gpu_memory(), memory),
    ])
}

fn costs(fitted: &Fitted) -> Vec<Block> {
    let names = [
        say::each_step,
        say::prefill_step,
        say::prompt_token,
        say::prompt_attention,
        say::each_sequence,
        say::held_tokens,
        say::overhead,
    ];
    let rows = names.into_iter().zip(fitted.replica.costs_ms.all());
    let rows = rows.map(|(name, millis)| vec![name(), plain(format!("{millis:.4}"))]);
    Block::table([say::costs(), words::server::milliseconds()], rows)
}
