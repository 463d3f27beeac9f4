//! The report of `fit`.

use fleet::{Errors, FitReport, Fitted, Metrics};
use ledger::Metric;
use words::{Text, clauses, label, percent, scaling as say, sentences, signed_percent};

use super::flag_value;
use super::simulation::measurement;
use crate::answer::{Answer, Step, Verdict};
use crate::command::Command;
use crate::describe;
use crate::document::{Block, Document, plain};
use crate::figures::{exact_percent, or_dash};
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
        .with_detail(long.into_iter().chain([settings(report), costs(fitted), warnings.rest]))
}

fn answer(report: &FitReport) -> Answer {
    let fitted = &report.fitted;
    let errors = fitted.median_error.map(|medians| {
        let named = metrics().into_iter().zip(medians.all()).zip(Metrics::TOLERATED);
        Vec::from_iter(named.filter_map(|((name, error), most)| Some((name, error?, most))))
    });
    let size = |error: f64| format!("{:.1}%", error * 100.0);
    let result = match errors.as_deref() {
        Some(errors) => say::fit_predicts(words::all_of(
            errors.iter().take(2).map(|(name, error, _)| say::error_in(size(*error), name)),
        )),
        None => say::untested(),
    };
    let poor = match (report.written_to.is_some(), fitted.is_poor()) {
        (true, true) => say::written_by_force,
        (true, false) => say::one_load_forced,
        (false, true) => say::not_written,
        (false, false) => say::one_load,
    };
    let each = |(name, error, most): (Text, f64, f64)| match error > most {
        true => say::error_of(name, size(error), exact_percent(most)),
        false => say::error_is(name, size(error)),
    };
    let each = errors.map(|errors| clauses(errors.into_iter().map(each)));
    let span = |[least, most]: [u32; 2]| if least == most { plain(least) } else { label::range(least, most) };
    let range = fitted
        .measured
        .map(|it| say::range_is(span(it.input_tokens), span(it.output_tokens), it.batch, it.held_tokens));
    let verdict = match fitted.median_error {
        _ if report.written_to.is_none() => Some(Verdict::CheckFailed),
        Some(_) if !report.is_poor() => Some(Verdict::CheckPassed),
        _ => None,
    };
    let lines = [
        (say::errors(), each),
        (say::measured_range(), range),
        (say::least_sure(), report.measure_next.map(measurement)),
    ];
    Answer {
        verdict,
        headline: sentences([Some(result), report.is_poor().then(poor)]),
        lines: lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect(),
        next: next(report).into_iter().collect(),
    }
}

fn next(report @ FitReport { fitted, written_to, manifest, .. }: &FitReport) -> Option<Step> {
    if report.is_poor() {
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

/// The names of the errors, in their order.
fn metrics() -> [Text; 7] {
    let [ttft, tpot, e2e] = [Metric::Ttft, Metric::Tpot, Metric::E2e].map(describe::metric);
    let tails = [&ttft, &tpot].map(say::tail);
    let [ttft_tail, tpot_tail] = tails;
    [say::throughput(), ttft, tpot, e2e, ttft_tail, tpot_tail, say::attainment()]
}

/// It leaves out the metrics that no run has, and end-to-end time and TPOT's tail, which say little more.
fn table(title: Text, all: &[Errors]) -> Vec<Block> {
    let shown: Vec<_> =
        [0, 1, 2, 4, 6].into_iter().filter(|&at| all.iter().any(|it| it.of.all()[at].is_some())).collect();
    let row = |it: &Errors| {
        let errors = shown.iter().map(|&at| or_dash(it.of.all()[at], signed_percent));
        [plain(&it.run)].into_iter().chain(errors).collect()
    };
    Block::table(
        [title].into_iter().chain(shown.iter().map(|&at| metrics()[at].clone())),
        all.iter().map(row),
    )
}

fn settings(FitReport { fitted: Fitted { replica, .. }, router, .. }: &FitReport) -> Vec<Block> {
    let [slots, budget, cache] =
        [replica.slots, replica.chunk_tokens.or(replica.token_budget), replica.kv_tokens]
            .map(|limit| limit.map_or_else(say::none_seen, plain));
    let memory = replica
        .memory
        .map(|it| say::memory_is(percent(it.idle), format!("{:.3}%", it.per_1k_tokens * 100.0)));
    Block::lines([
        (say::scheduler(), Some(say::scheduler_is(flag_value(replica.scheduler)))),
        (say::limits(), Some(say::limits_are(slots, budget, cache))),
        (words::sessions::prefix_cache(), Some(if replica.prefix_cache { say::on() } else { say::off() })),
        (say::router(), router.map(|router| say::router_is(flag_value(router)))),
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
        say::sqrt_batch,
        say::mixed_tokens,
        say::prefill_overlap,
        say::transfer_per_1k,
        say::transfer_latency,
    ];
    let transfer = fitted.replica.transfer_ms.into_iter().flat_map(|it| [it.per_1k, it.latency]);
    let rows = names.into_iter().zip(fitted.replica.costs_ms.all().into_iter().chain(transfer));
    let rows = rows
        .filter(|&(_, millis)| millis > 0.0)
        .map(|(name, millis)| vec![name(), plain(format!("{millis:.4}"))]);
    Block::table([say::costs(), words::server::milliseconds()], rows)
}
