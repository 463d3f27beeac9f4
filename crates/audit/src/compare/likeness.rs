//! Whether two runs are alike in everything but what is meant to vary.

use std::collections::BTreeSet;

use ledger::Configuration;
use serde::Serialize;
use serde_json::Value;
use words::{Effect, Finding, Text, finding, list, phrase};

use crate::histogram::Histogram;
use crate::{Lengths, RunReport, Scope, UNNAMED_GATE};

/// Lengths that would have to move by more than this share of their mean are another workload.
const MAX_MOVED: f64 = 0.05;

/// The fields that say what was sent, and what counted its tokens.
pub(crate) const WORKLOAD: [&str; 9] = [
    "input",
    "output",
    "dataset",
    "traffic",
    "skipped_beyond",
    "system",
    "think_speed",
    "max_think",
    "tokenizer",
];

/// Names that `--vary` takes for several fields, or that bring another field with them.
const COVERS: [(&str, &[&str]); 11] = [
    ("batch", &["traffic", "input"]),
    ("images", &["traffic", "input"]),
    ("workload", &WORKLOAD),
    ("lengths", &["input", "output"]),
    ("concurrency", &["arrivals"]),
    ("rate", &["arrivals"]),
    ("load", &["arrivals", "concurrency"]),
    ("model", &["checkpoint", "server_details", "tokenizer"]),
    ("checkpoint", &["server_details"]),
    ("precision", &["server_details"]),
    ("server", &["server_details"]),
];

/// A setting that differs between the two sides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub field: String,
    pub a: String,
    pub b: String,
    /// `--vary` names it.
    pub varied: bool,
}

/// What a comparison allows and requires.
#[derive(Clone, Debug, Default)]
pub struct CompareOptions {
    /// The fields in which the runs may differ.
    pub vary: Vec<String>,
    pub max_regression: Option<super::MaxRegression>,
}

impl CompareOptions {
    /// Lets these fields differ too.
    pub(crate) fn varying<'a>(&self, fields: impl IntoIterator<Item = &'a str>) -> Self {
        let vary = self.vary.iter().cloned().chain(fields.into_iter().map(str::to_owned));
        Self { vary: vary.collect(), max_regression: None }
    }

    pub(crate) fn varies(&self, field: &str) -> bool {
        self.vary.iter().map(|name| Configuration::field(name)).any(|name| {
            name == field || COVERS.iter().any(|(cover, fields)| *cover == name && fields.contains(&field))
        })
    }
}

fn fields<'a>(a: &'a RunReport, b: &'a RunReport) -> BTreeSet<&'a str> {
    a.source.configuration.fields().chain(b.source.configuration.fields()).map(|(field, _)| field).collect()
}

pub(crate) fn check_names(a: &RunReport, b: &RunReport, terms: &CompareOptions) -> Result<(), String> {
    let mut known = fields(a, b);
    known.extend(COVERS.map(|(name, _)| name).into_iter().chain(["slo", "input", "output", "replicas"]));
    match terms.vary.iter().find(|name| !known.contains(&*Configuration::field(name))) {
        Some(name) => {
            Err(format!("--vary {name}: neither run has that setting. Their settings are {}", list(known)))
        }
        None => Ok(()),
    }
}

/// The fields that are known on both sides, and differ.
pub(crate) fn differences(a: &RunReport, b: &RunReport, terms: &CompareOptions) -> Vec<Difference> {
    let declared = fields(a, b).into_iter().filter_map(|field| {
        let (ours, theirs) = (a.source.configuration.get(field)?, b.source.configuration.get(field)?);
        // A gate with no name may be the one that the other side names.
        let may_be_same =
            field == "quality_gate" && [ours, theirs].contains(&UNNAMED_GATE) && a.slo.scope == b.slo.scope;
        // One version of goodput audits both, and a stored baseline must outlive an upgrade.
        let are_ours =
            field == "load_generator" && [ours, theirs].iter().all(|it| it.starts_with("goodput "));
        (!may_be_same && !are_ours).then(|| (field, ours.to_owned(), theirs.to_owned()))
    });
    let all = declared.chain([("slo", a.slo.per_request(), b.slo.per_request())]);
    let differing = all.filter(|(_, a, b)| !a.trim().eq_ignore_ascii_case(b.trim()));
    let difference = |(field, a, b): (&str, String, String)| {
        let parse = |text| serde_json::from_str::<Value>(text).ok().filter(Value::is_object);
        let Some((first, second)) = parse(&a).zip(parse(&b)) else {
            return Difference { field: field.to_owned(), a, b, varied: terms.varies(field) };
        };
        let values = differing_values("", &first, &second);
        let [a, b] = [0, 1]
            .map(|side| list(values.iter().map(|(path, it)| format!("{path}={}", it[side]))).to_string());
        // A server's details may repeat a setting that has a field of its own.
        let is_repeat = field == "server_details"
            && values.iter().all(|(path, _)| path.rsplit('.').next().is_some_and(|key| terms.varies(key)));
        Difference { field: field.to_owned(), a, b, varied: terms.varies(field) || is_repeat }
    };
    differing.map(difference).collect()
}

/// The values in which two JSON documents differ, each under its path.
fn differing_values<'a>(path: &str, a: &'a Value, b: &'a Value) -> Vec<(String, [&'a Value; 2])> {
    let Some((first, second)) = a.as_object().zip(b.as_object()) else {
        return Vec::from_iter((a != b).then(|| (path.to_owned(), [a, b])));
    };
    let keys: BTreeSet<_> = first.keys().chain(second.keys()).collect();
    let inside = |key: &String| if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
    keys.into_iter().flat_map(|key| differing_values(&inside(key), &a[key], &b[key])).collect()
}

pub(crate) fn refusals(a: &RunReport, b: &RunReport, terms: &CompareOptions) -> Vec<Finding> {
    if a.figures.units != b.figures.units {
        let [a, b] = [a, b].map(|report| words::all_of(report.figures.units.each()));
        return vec![finding::unlike_units(a, b)];
    }
    let [input, output] = unlike_lengths(a, b);
    let is_named = |field: &str| field == "input" && input.is_some() || field == "output" && output.is_some();
    let unvaried = differences(a, b, terms).into_iter().filter(|it| !it.varied && !is_named(&it.field));
    let mut found: Vec<_> = unvaried
        .map(|Difference { field, a, b, .. }| match &*field {
            "slo" => finding::unlike_slo(a, b),
            "quality_gate" => finding::unlike_quality_gate(words::recorded(&a), words::recorded(&b)),
            _ => finding::unlike_configuration(field, words::recorded(&a), words::recorded(&b)),
        })
        .collect();
    let partial =
        [("A", a), ("B", b)].into_iter().filter(|(_, report)| report.has_effect(Effect::PartialLoad));
    found.extend(partial.map(|(side, _)| finding::partial_load(side)));
    // Under one gate and one limit, a shorter answer that passes has done the same job.
    let is_same_job = share_a_gate(a, b) && a.lengths.output.target == b.lengths.output.target;
    if let Some([a, b]) = input
        && !terms.varies("input")
    {
        found.push(finding::unlike_input(a, b));
    }
    if let Some([a, b]) = output
        && !terms.varies("output")
        && !is_same_job
    {
        found.push(finding::unlike_output(a, b));
    }
    found
}

/// Each side's input lengths in words if they are unlike, and then the same for the output.
fn unlike_lengths(a: &RunReport, b: &RunReport) -> [Option<[Text; 2]>; 2] {
    let unlike = |[x, y]: [(&Histogram, &Lengths); 2]| {
        let is_unlike = match x.0.distance(y.0) {
            Some(distance) => distance.beyond_chance && distance.moved > MAX_MOVED,
            None => x.1.mean.zip(y.1.mean).is_some_and(|(x, y)| (x - y).abs() > 2.0 * MAX_MOVED * x.max(y)),
        };
        is_unlike.then(|| {
            [x, y].map(|(histogram, lengths)| match histogram.mean() {
                Some(mean) => {
                    let [p10, p50, p90] = [10, 50, 90]
                        .map(|at| histogram.percentile(at).map(|length| length.round().to_string()));
                    phrase::spread(p10, p50, p90, mean)
                }
                None => phrase::mean_only(lengths.mean),
            })
        })
    };
    [
        unlike([a, b].map(|report| (&report.detail.prompts, &report.lengths.input))),
        unlike([a, b].map(|report| (&report.lengths.output.histogram, &report.lengths.output))),
    ]
}

/// Why a good token of one may not be worth a good token of the other.
pub(crate) fn unequal(a: &RunReport, b: &RunReport, terms: &CompareOptions) -> impl Iterator<Item = Finding> {
    let precision =
        differences(a, b, terms).into_iter().find(|it| it.field == "precision" && !share_a_gate(a, b));
    precision
        .map(|it| finding::unchecked_precision(&it.a, &it.b))
        .into_iter()
        .chain(varied_terms(a, b, terms))
}

/// The user let the work or the SLO itself differ.
fn varied_terms(a: &RunReport, b: &RunReport, terms: &CompareOptions) -> Option<Finding> {
    let [input, output] = unlike_lengths(a, b);
    let lengths = [input.and(Some("input")), output.and(Some("output"))].into_iter().flatten();
    let declared = differences(a, b, terms);
    let declared =
        ["slo", "quality_gate"].into_iter().filter(|field| declared.iter().any(|it| it.field == *field));
    list(lengths.chain(declared).filter(|field| terms.varies(field))).non_empty().map(finding::varied_promise)
}

pub(super) fn unknowns(a: &RunReport, b: &RunReport) -> impl Iterator<Item = Finding> {
    let is_unknown = |report: &RunReport, field| {
        report.source.configuration.get(field).is_none_or(|value| value == UNNAMED_GATE)
    };
    let unknown = list(fields(a, b).into_iter().filter(|field| is_unknown(a, field) || is_unknown(b, field)));
    let lacks_lengths = [a, b]
        .iter()
        .filter(|report| report.figures.units.generates())
        .any(|report| report.lengths.input.p50.is_none() || report.lengths.output.p50.is_none());
    let fields = unknown.non_empty().map(finding::unknown_fields);
    fields.into_iter().chain(lacks_lengths.then(finding::unknown_lengths))
}

/// Both were graded, by a gate of the same name.
fn share_a_gate(a: &RunReport, b: &RunReport) -> bool {
    let are_graded = [a, b].iter().all(|report| report.slo.scope == Scope::LatencyAndQuality);
    let [ours, theirs] = [a, b].map(|report| report.source.configuration.get("quality_gate"));
    are_graded && ours.is_some_and(|name| name != UNNAMED_GATE) && ours == theirs
}
