//! What to do after a comparison.

use audit::{Comparison, ComparisonVerdict, Side};
use words::{Code, Text, comparison as say};

use crate::answer::Step;
use crate::command::Command;

/// A difference in goodput that is not worth a longer run.
const NEGLIGIBLE: f64 = 0.05;

pub(super) fn steps(comparison: &Comparison) -> Vec<Step> {
    let Comparison { a, b, .. } = comparison;
    let [name_a, name_b] = super::names(comparison);
    let regressed = comparison.gate.as_ref().map(|gate| gate.regressed);
    let named = comparison.gate.as_ref().filter(|gate| super::gate::only_bare_share(gate).is_none());
    let in_doubt = || named.into_iter().flat_map(|gate| &gate.limits).filter(|it| it.regressed.is_none());
    let step = match comparison.verdict {
        ComparisonVerdict::Refused => accept_differences(comparison),
        _ if a.may_lack_failures || b.may_lack_failures => Step::advice(say::get_whole_logs()),
        _ if regressed == Some(Some(true)) => inspect(comparison, name_b, b),
        _ if in_doubt().any(|limit| limit.is_of_survivors) => inspect(comparison, name_b, b),
        _ if in_doubt().next().is_some() => Step::advice(say::settle_gate()),
        _ if comparison.capped_by_load => return capacities([a, b]),
        ComparisonVerdict::Better | ComparisonVerdict::Worse => {
            let a_misses_more = a.figures.attainment.value < b.figures.attainment.value;
            if a_misses_more { inspect(comparison, name_a, a) } else { inspect(comparison, name_b, b) }
        }
        _ if regressed == Some(Some(false)) => page(comparison),
        ComparisonVerdict::WithinNoise => Step::advice(match widest_difference(comparison) {
            Some(share) if share <= NEGLIGIBLE => say::choose_otherwise(format!("{:.1}%", share * 100.0)),
            _ => say::measure_longer(),
        }),
        ComparisonVerdict::Unknown => Step::advice(say::measure_longer()),
    };
    vec![step]
}

/// The largest difference in goodput that the margin of error allows.
fn widest_difference(comparison: &Comparison) -> Option<f64> {
    let goodput = comparison.changes.first()?;
    Some(goodput.change?.abs() + goodput.noise?)
}

/// The same comparison, with whatever it was refused for named in `--vary`, and one SLO for both.
fn accept_differences(comparison: &Comparison) -> Step {
    let is_refused_for = |code| comparison.refusals.iter().any(|finding| finding.code == code);
    if is_refused_for(Code::UnlikeUnits) {
        return Step::advice(words::unit::compare_alike());
    }
    if is_refused_for(Code::PartialLoad) {
        return Step::advice(say::measure_again());
    }
    let unvaried = comparison.differences.iter().filter(|it| !it.varied && it.field != "slo");
    let lengths = [(Code::UnlikeInput, "input"), (Code::UnlikeOutput, "output")];
    let lengths = lengths.into_iter().filter(|&(code, _)| is_refused_for(code)).map(|(_, field)| field);
    let mut fields: Vec<_> = unvaried.map(|it| &*it.field).chain(lengths).collect();
    fields.sort_unstable();
    fields.dedup();
    let slo = is_refused_for(Code::UnlikeSlo).then_some(&comparison.a.slo.limits);
    let command = again(comparison).flag_if("slo", slo);
    match &fields[..] {
        [] => Step::run(say::one_slo(), command),
        _ => Step::run(say::accept_differences(), command.repeat("vary", fields.join(","))),
    }
}

/// A search for each side, or one if the same command serves both.
fn capacities(sides: [&Side; 2]) -> Vec<Step> {
    let search = |side: &Side| {
        let manifest = side.manifest.as_ref().filter(|manifest| manifest.simulation.is_none())?;
        Some(Command::like("search", manifest).starting_at(manifest).flag_if("slo", side.slo.as_flag()))
    };
    let [Some(a), Some(b)] = sides.map(search) else { return vec![Step::advice(say::get_heavier_logs())] };
    let mut steps = vec![Step::run(say::find_capacity(), a), Step::run(say::and_the_other(), b)];
    steps.dedup_by(|second, first| second.command == first.command);
    steps
}

/// The report of one side, if some of its requests missed.
fn inspect(comparison: &Comparison, name: Text, side: &Side) -> Step {
    match &side.provenance {
        Some(provenance) if side.counts.misses.any > Some(0) => {
            Step::run(say::inspect(name), Command::audit("report", provenance).only(Command::JUDGING))
        }
        _ => page(comparison),
    }
}

fn page(comparison: &Comparison) -> Step {
    Step::run(say::write_page(), again(comparison).flag("html", "comparison.html"))
}

fn again(comparison: &Comparison) -> Command {
    let command = Command::new("compare").path(&comparison.a.path).path(&comparison.b.path);
    let flags =
        comparison.options.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
    flags.fold(command, |command, (name, value)| command.repeat(name, value))
}
