//! The report of `compare`.

use audit::{Comparison, ComparisonVerdict, Side};
use ledger::{Metric, Quantity, Stat};
use words::{Text, clauses, label, phrase, signed_percent, study as say, tasks};

use crate::describe;
use crate::document::{Block, Document, finding, findings, plain};
use crate::figures::{evidence, exact_percent, figure, format_of, or_dash};

/// The verdict, each figure's change, and the two sides.
pub fn comparison(comparison: &Comparison) -> Document {
    Document::new([
        [Block::Line(say::verdict(), verdict(comparison))].into_iter().chain(terms(comparison)).collect(),
        changes(comparison),
        findings(&comparison.findings),
        sides(comparison),
    ])
}

pub(crate) fn verdict(comparison: &Comparison) -> Text {
    let change = comparison.changes.first().and_then(|goodput| goodput.change);
    let change = change.map(signed_percent).map_or_else(phrase::unknown, plain);
    let verdict = match comparison.verdict {
        ComparisonVerdict::Refused => say::refused(),
        _ if comparison.capped_by_load => clauses([say::capped(change), latencies(comparison)]),
        ComparisonVerdict::Better => say::better(change),
        ComparisonVerdict::Worse => say::worse(change),
        ComparisonVerdict::WithinNoise => say::within_noise(change),
        ComparisonVerdict::Unknown => say::cannot_tell(change),
    };
    let caveat = (comparison.refusals.is_empty() && !comparison.equal_capacity).then(say::not_equal_capacity);
    clauses([Some(verdict), caveat])
}

/// How each mean latency differs. Where the load caps goodput, nothing else tells the two sides apart.
fn latencies(comparison: &Comparison) -> Text {
    clauses(comparison.changes.iter().filter_map(|it| {
        let name = match it.figure {
            Quantity::Latency(Metric::E2e, Some(Stat::Mean)) => say::end_to_end(),
            Quantity::Latency(metric, Some(Stat::Mean)) => plain(metric.key().to_uppercase()),
            _ => return None,
        };
        let (a, b, share) = (it.a.value?, it.b.value?, format!("{:.1}%", it.change?.abs() * 100.0));
        Some(match it.beyond_noise {
            Some(true) if b < a => say::latency_lower(name, share, b, a),
            Some(true) => say::latency_higher(name, share, b, a),
            Some(false) => say::latency_alike(name, b, a),
            None => say::latency_untested(name, b, a),
        })
    }))
}

/// Why it is refused, the verdict of `--max-regression`, and what was meant to vary.
pub(crate) fn terms(comparison: &Comparison) -> Vec<Block> {
    let mut lines: Vec<_> = comparison.refusals.iter().map(finding).collect();
    lines.extend(comparison.gate.map(|gate| {
        let verdict = match gate.regressed {
            Some(true) => say::regressed(exact_percent(gate.max_regression)),
            Some(false) => say::not_regressed(exact_percent(gate.max_regression)),
            None => say::gate_not_shown(),
        };
        Block::Line(say::gate(), verdict)
    }));
    let varied = comparison.differences.iter().filter(|it| it.varied);
    let varied = clauses(varied.map(|it| say::differs(&it.field, &it.a, &it.b)));
    lines.extend(varied.non_empty().map(|varied| Block::Line(say::varied(), varied)));
    lines
}

pub(crate) fn changes(comparison: &Comparison) -> Vec<Block> {
    let rows = comparison.changes.iter().map(|it| {
        vec![
            plain(it.figure.to_string()),
            figure(it.a, format_of(it.figure)),
            figure(it.b, format_of(it.figure)),
            or_dash(it.change, signed_percent),
            or_dash(it.noise, |noise| format!("±{:.1}%", noise * 100.0)),
            it.beyond_noise.map_or(plain("-"), |is_beyond| if is_beyond { say::yes() } else { say::no() }),
            evidence(it.a.evidence.max(it.b.evidence)),
        ]
    });
    let header = vec![
        label::figure(),
        plain("A"),
        plain("B"),
        say::change(),
        say::noise(),
        say::beyond_noise(),
        label::evidence(),
    ];
    Block::table(header, rows)
}

pub(crate) fn sides(comparison: &Comparison) -> Vec<Block> {
    let line = |name: &str, side: &Side| {
        let path = side.provenance.as_ref().map(|provenance| plain(&provenance.path));
        let identity = label::run_is(&side.run.id, &side.run.row);
        let parts = [path, Some(identity), side.tasks.entered.map(tasks), Some(describe::slo(&side.slo))];
        Block::Line(plain(name), clauses(parts))
    };
    vec![line("A", &comparison.a), line("B", &comparison.b)]
}
