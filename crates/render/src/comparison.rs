//! The report of `compare`: which side is better, and why.

mod gate;
mod next;

use std::path::Path;

use audit::{Change, Comparison, ComparisonVerdict, Side};
use ledger::{Quantity, Stat};
use words::{
    Code, Finding, Severity, Text, Unit, answer as heading, clauses, comparison as say, decimal, label,
    percent, phrase, requests, sentences, signed_percent,
};

use crate::answer::{Answer, Verdict};
use crate::describe;
use crate::document::{Block, Document, plain, with_code};
use crate::figures::{evidence, figure, format_of, or_dash};
use crate::run::causes;
use crate::study::{latency_name, with_source};
use crate::warnings::{Warnings, warnings_where};

/// With fewer good requests than this on both sides, their goodputs say too little to quote.
const FEW_GOOD: u64 = 10;
/// The most characters of a side's name.
const LONGEST_NAME: usize = 24;

/// The answer, each metric's change, and the two sides.
pub fn comparison(comparison: &Comparison) -> Document {
    let warnings = warnings(comparison);
    Document::new([answer(comparison).blocks(), changes(comparison), warnings.top])
        .with_detail([warnings.rest, sides(comparison)])
}

/// The comparison's own warnings, and those of each side that bear on its figures.
pub(crate) fn warnings(comparison: &Comparison) -> Warnings {
    let is_grave = |it: &&Finding| {
        it.code != Code::Simulated && (it.code.severity() == Severity::Fault || !it.code.effects().is_empty())
    };
    let of_sides =
        names(comparison).into_iter().zip([&comparison.a, &comparison.b]).flat_map(|(name, side)| {
            let own = side.findings.iter().filter(is_grave);
            own.map(move |it| Finding { code: it.code, message: label::colon(&name, &it.message) })
        });
    let all: Vec<_> = comparison.findings.iter().cloned().chain(of_sides).collect();
    warnings_where(&all, |finding| ![Code::LoadCapsBoth, Code::SideInDoubt].contains(&finding.code))
}

pub(crate) fn answer(comparison: &Comparison) -> Answer {
    let is_refused = comparison.verdict == ComparisonVerdict::Refused;
    let gate = comparison.gate.as_ref().filter(|_| !is_refused);
    let verdict = match gate.map(|gate| gate.regressed) {
        Some(Some(true)) => Some(Verdict::CheckFailed),
        Some(Some(false)) => Some(Verdict::CheckPassed),
        Some(None) => Some(Verdict::Inconclusive),
        None => is_refused.then_some(Verdict::Inconclusive),
    };
    let refusals = comparison.refusals.iter().map(|it| with_code(&it.message, it.code));
    let reasons: Vec<_> = if is_refused { refusals.collect() } else { misses(comparison) };
    let labels = [heading::why()].into_iter().chain(std::iter::repeat_with(Text::default));
    let mut lines = Vec::from_iter(gate.map(|_| (label::goodput(), self::verdict(comparison))));
    lines.extend(labels.zip(reasons));
    lines.extend(latencies(comparison).map(|text| (say::latency(), text)));
    if !is_refused {
        let [a, b] = names(comparison);
        lines.extend(crate::percentiles::lines_of_sides([(a, &comparison.a), (b, &comparison.b)]));
    }
    lines.extend(varied(comparison).map(|text| (say::varied(), text)));
    lines.extend((!is_refused).then(|| (heading::slo(), slos(comparison))));
    let headline = gate.map_or_else(|| self::verdict(comparison), |it| gate::headline(comparison, it));
    Answer {
        verdict,
        headline: with_source(headline, comparison.changes.first().into_iter().flat_map(|it| [it.a, it.b])),
        lines,
        next: next::steps(comparison),
    }
}

/// How the two differ in goodput.
fn verdict(comparison: &Comparison) -> Text {
    let [a, b] = names(comparison);
    let Some(goodput) = comparison.changes.first() else { return say::refused(a, b) };
    let [theirs, ours] = [goodput.a, goodput.b].map(|rate| figure(rate, decimal));
    let good = comparison.a.tasks.good.zip(comparison.b.tasks.good);
    let difference = match (comparison.verdict, good) {
        _ if comparison.capped_by_load => {
            say::capped(a, b, goodput.change.map(signed_percent).map_or_else(phrase::unknown, plain))
        }
        (ComparisonVerdict::Better, _) if goodput.change.is_none() => {
            say::only_one_delivers(b, a, ours, comparison.unit)
        }
        (ComparisonVerdict::Better, _) => say::higher(b, a, size(goodput), ours, theirs, comparison.unit),
        (ComparisonVerdict::Worse, _) if goodput.b.upper() == Some(0.0) => {
            say::only_one_delivers(a, b, theirs, comparison.unit)
        }
        (ComparisonVerdict::Worse, _) => say::lower(b, a, size(goodput), ours, theirs, comparison.unit),
        (_, Some((first, second))) if first.max(second) < FEW_GOOD => say::too_few_good(a, first, b, second),
        (ComparisonVerdict::WithinNoise, _) => say::alike(b, a, ours, theirs, comparison.unit),
        _ => say::cannot_tell(b, a, ours, theirs, comparison.unit),
    };
    sentences([
        Some(difference),
        winner_misses_more(comparison),
        (!comparison.equal_capacity).then(|| say::not_equal_capacity(comparison.unit.plural())),
    ])
}

/// Goodput can be higher on the side whose users fare worse.
fn winner_misses_more(comparison: &Comparison) -> Option<Text> {
    let ([a, b], attainment) = (names(comparison), comparison.changes.get(1)?);
    let (name, ours, theirs) = match comparison.verdict {
        ComparisonVerdict::Better => (b, attainment.b, attainment.a),
        ComparisonVerdict::Worse => (a, attainment.a, attainment.b),
        _ => return None,
    };
    let is_lower = attainment.beyond_noise == Some(true) && ours.value < theirs.value;
    is_lower.then(|| say::but_misses_more(name, figure(ours, percent), figure(theirs, percent)))
}

/// A change without its sign.
fn size(change: &Change) -> Text {
    or_dash(change.change, |share| format!("{:.1}%", share.abs() * 100.0))
}

/// Each side's file or folder, with the letter that warnings and tables call it by.
fn names(comparison: &Comparison) -> [Text; 2] {
    let paths = [&comparison.a, &comparison.b].map(|side| Path::new(&side.path));
    let last = paths.map(|path| path.file_name());
    let folders = paths.map(|path| path.parent().and_then(Path::file_name));
    let [a, b] = if last[0] == last[1] { folders } else { last };
    [("A", a, &comparison.a), ("B", b, &comparison.b)].map(|(letter, name, side)| {
        if let Some(name) = &side.name {
            return plain(format!("{letter} ({name})"));
        }
        let name = name.map(|name| name.to_string_lossy()).filter(|_| a != b);
        match name.filter(|name| name.chars().count() <= LONGEST_NAME && !name.eq_ignore_ascii_case(letter)) {
            Some(name) => plain(format!("{letter} ({name})")),
            None => plain(letter),
        }
    })
}

/// Why requests missed on each side where some did.
fn misses(comparison: &Comparison) -> Vec<Text> {
    let sides = names(comparison).into_iter().zip([&comparison.a, &comparison.b]);
    let reasons = sides.map(|(name, side)| {
        let missed = side.counts.misses.any.filter(|&count| count > 0).zip(side.tasks.entered);
        let why = missed.map(|(missed, all)| {
            say::missed(&name, missed, requests(all), causes::causes(&side.counts, &side.slo))
        });
        sentences([why, side.may_lack_failures.then(|| say::may_lack_failures(&name))])
    });
    reasons.filter_map(Text::non_empty).collect()
}

/// How each mean latency differs. Where the load caps goodput, nothing else tells the two sides apart.
fn latencies(comparison: &Comparison) -> Option<Text> {
    let changes = comparison.changes.iter().filter(|_| comparison.capped_by_load);
    let all = clauses(changes.filter_map(|it| {
        let Quantity::Latency(metric, Some(Stat::Mean)) = it.figure else { return None };
        let (name, a, b) = (words::fragment::cause(metric.key()), it.a.value?, it.b.value?);
        Some(match it.beyond_noise {
            Some(true) if b < a => say::latency_lower(name, size(it), b, a),
            Some(true) => say::latency_higher(name, size(it), b, a),
            Some(false) => say::latency_alike(name, b, a),
            None => say::latency_untested(name, b, a),
        })
    }));
    all.non_empty().map(words::study::full_stop)
}

fn varied(comparison: &Comparison) -> Option<Text> {
    let varied = comparison.differences.iter().filter(|it| it.varied);
    clauses(varied.map(|it| say::differs(&it.field, words::recorded(&it.a), words::recorded(&it.b))))
        .non_empty()
}

fn slos(comparison: &Comparison) -> Text {
    let [a, b] = [&comparison.a, &comparison.b].map(|side| describe::slo_with_source(&side.slo));
    if a == b { a } else { clauses([label::colon("A", a), label::colon("B", b)]) }
}

pub(crate) fn changes(comparison: &Comparison) -> Vec<Block> {
    let row = |it: &Change| {
        vec![
            metric_name(it.figure, comparison.unit),
            figure(it.a, format_of(it.figure)),
            figure(it.b, format_of(it.figure)),
            or_dash(it.change, signed_percent),
            or_dash(it.noise, |noise| format!("±{:.1}%", noise * 100.0)),
            it.beyond_noise.map_or(plain("-"), |is_beyond| if is_beyond { say::yes() } else { say::no() }),
            evidence(it.a.evidence.max(it.b.evidence)),
        ]
    };
    let mut rows: Vec<_> = comparison.changes.iter().map(row).collect();
    if let Some(at) = comparison.changes.iter().position(|it| it.figure == Quantity::Attainment)
        && comparison.unit.is_tokens()
    {
        let [a, b] = [&comparison.a, &comparison.b].map(|side| side.figures.good_output_share);
        let shares = [say::good_output(), figure(a, percent), figure(b, percent)];
        let rest = ["-"; 3].map(plain).into_iter().chain([evidence(a.evidence.max(b.evidence))]);
        rows.insert(at + 1, shares.into_iter().chain(rest).collect());
    }
    if let Some(goodput) = comparison.changes.first() {
        let source = evidence(goodput.a.evidence.max(goodput.b.evidence));
        for (name, [a, b]) in crate::percentiles::chosen_of_sides(&comparison.a, &comparison.b) {
            let name = say::in_ms(name);
            let applies = comparison.unit.is_tokens() || a != plain("-") || b != plain("-");
            if applies && rows.iter().all(|row| row[0] != name) {
                rows.push(
                    [name, a, b].into_iter().chain(["-"; 3].map(plain)).chain([source.clone()]).collect(),
                );
            }
        }
    }
    let header = [
        label::figure(),
        plain("A"),
        plain("B"),
        say::change(),
        say::margin(),
        say::significant(),
        label::evidence(),
    ];
    Block::table(header, rows)
}

/// `unit` is that of the comparison's goodput.
fn metric_name(quantity: Quantity, unit: Unit) -> Text {
    match quantity {
        Quantity::Goodput => say::goodput(Unit::Tokens),
        Quantity::GoodInputsRate => say::goodput(Unit::Inputs),
        Quantity::GoodAudioRate => say::goodput(Unit::AudioSeconds),
        Quantity::GoodTaskRate if unit == Unit::Requests => say::goodput(unit),
        Quantity::WordErrorRate => words::unit::word_error_row(),
        Quantity::Attainment => say::attainment(),
        Quantity::GoodTaskRate => say::good_requests(),
        Quantity::OutputRate | Quantity::InputsRate | Quantity::AudioRate | Quantity::TaskRate => {
            say::throughput(unit)
        }
        Quantity::UserRate => say::user_speed(),
        Quantity::SuccessShare => say::successful(),
        Quantity::Latency(metric, Some(stat)) => say::in_ms(latency_name(metric, stat.into())),
        other => plain(other.to_string()),
    }
}

pub(crate) fn sides(comparison: &Comparison) -> Vec<Block> {
    let line = |name: &str, side: &Side| {
        let path = side.provenance.as_ref().map(|provenance| plain(&provenance.path));
        let identity = label::run_is(&side.run.id, &side.run.row);
        let parts = [path, Some(identity), side.tasks.entered.map(requests), Some(describe::slo(&side.slo))];
        Block::Line(plain(name), clauses(parts))
    };
    vec![line("A", &comparison.a), line("B", &comparison.b)]
}
