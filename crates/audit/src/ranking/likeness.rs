//! Whether the sides of a ranking were sent the same work. Their servers and their loads are meant to differ.

use std::collections::{BTreeMap, BTreeSet};

use ledger::{Axis, Pattern};
use serde::Serialize;
use words::{Code, Finding, finding, list, ranking as say};

use super::side::RankedSide;
use crate::compare::{WORKLOAD, check_names, differences, refusals, unequal};
use crate::{CompareOptions, RunReport};

/// The fields that say how requests were judged.
const JUDGING: [&str; 3] = ["quality_gate", "check_output", "slo"];
/// The fields that a list of differences has no use for: the load has a column, and the details repeat the others.
const UNLISTED: [&str; 3] = ["arrivals", "concurrency", "server_details"];

/// A setting in which the sides differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Varied {
    pub field: String,
    /// By each side's name. Null is unknown.
    pub values: BTreeMap<String, Option<String>>,
}

/// The reasons to refuse the ranking, and the warnings about it.
pub(super) fn judge(
    sides: &[RankedSide],
    terms: &CompareOptions,
) -> Result<(Vec<Finding>, Vec<Finding>), String> {
    let (mut refused, mut warned, first) = (Vec::new(), Vec::<Finding>::new(), typical(&sides[0]));
    let names = sides[1..].iter().map(|other| check_names(first, typical(other), terms));
    names.reduce(Result::or).unwrap_or(Ok(()))?;
    // Two sides may each be near the first and far from each other, so the shortest also meets the longest.
    let means: [fn(&RunReport) -> Option<f64>; 2] = [|it| it.lengths.input.mean, |it| it.lengths.output.mean];
    let extremes = means.into_iter().filter_map(|mean| {
        let mut known: Vec<_> =
            (0..sides.len()).filter_map(|at| Some((mean(typical(&sides[at]))?, at))).collect();
        known.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (shortest, longest) = (known.first()?.1, known.last()?.1);
        (shortest != longest).then_some((shortest.min(longest), shortest.max(longest)))
    });
    let pairs: BTreeSet<_> = (1..sides.len()).map(|at| (0, at)).chain(extremes).collect();
    for (one, other) in pairs.into_iter().map(|(a, b)| (&sides[a], &sides[b])) {
        let (a, b) = (typical(one), typical(other));
        let differing = differences(a, b, terms);
        let all = terms.varying(differing.iter().map(|it| &*it.field).filter(|field| !must_be_alike(field)));
        let of_pair =
            |it: Finding| Finding { message: say::of_pair(&one.name, &other.name, it.message), ..it };
        let found = refusals(a, b, &all).into_iter().filter(|it| it.code != Code::PartialLoad);
        refused.extend(found.chain(unlike_arrivals([one, other], terms)).map(of_pair));
        for finding in unequal(a, b, &all) {
            if warned.iter().all(|earlier| earlier.code != finding.code) {
                warned.push(finding);
            }
        }
    }
    let models: BTreeSet<_> = sides.iter().filter_map(|side| side.configuration.get("model")).collect();
    let is_graded = first.slo.scope == crate::Scope::LatencyAndQuality;
    if models.len() > 1 && !is_graded && !terms.varies("model") {
        warned.push(finding::unlike_models(list(models)));
    }
    let gpus_unknown = list(sides.iter().filter(|side| side.gpus.is_none()).map(|side| &side.name));
    if sides.iter().any(|side| side.gpus.is_some()) {
        warned.extend(gpus_unknown.non_empty().map(finding::unknown_gpus));
    }
    Ok((refused, warned))
}

/// Each vendor has its own tokenizer, so that may differ.
fn must_be_alike(field: &str) -> bool {
    field != "tokenizer" && WORKLOAD.contains(&field) || JUDGING.contains(&field)
}

/// A run that shows a side's lengths. Under overload only the short answers end, so a failing side gives its lightest.
fn typical(side: &RankedSide) -> &RunReport {
    if side.load.is_some() { &side.level().report } else { &side.levels[0].report }
}

/// A closed loop is gentler than random arrivals at the same rate, and even arrivals are too.
fn unlike_arrivals(sides: [&RankedSide; 2], terms: &CompareOptions) -> Option<Finding> {
    let arrivals = sides.map(|side| match typical(side).source.pattern()? {
        Pattern::Open { arrival, .. } => Some(say::open_loop(arrival.to_string())),
        Pattern::Closed { .. } => None,
    });
    let [ours, theirs] = match (arrivals, sides.map(|side| side.axis)) {
        ([Some(ours), Some(theirs)], _) => [ours, theirs],
        (_, [Some(ours), Some(theirs)]) => [ours, theirs]
            .map(|axis| if axis == Axis::Rate { say::any_open_loop() } else { say::closed_loop() }),
        _ => return None,
    };
    (ours != theirs && !terms.varies("arrivals"))
        .then(|| finding::unlike_configuration("arrivals", ours, theirs))
}

pub(super) fn varied(sides: &[RankedSide]) -> Vec<Varied> {
    let fields: BTreeSet<_> =
        sides.iter().flat_map(|side| side.configuration.fields()).map(|(field, _)| field).collect();
    let differs = |field: &&str| {
        let known: BTreeSet<_> = sides.iter().filter_map(|side| side.configuration.get(field)).collect();
        known.len() > 1 && !UNLISTED.contains(field)
    };
    let varied = |field: &str| {
        let values =
            sides.iter().map(|side| (side.name.clone(), side.configuration.get(field).map(str::to_owned)));
        Varied { field: field.into(), values: values.collect() }
    };
    fields.into_iter().filter(differs).map(varied).collect()
}
