//! Two runs side by side, or the reasons why they cannot be compared.

mod attribution;
mod gate;
mod headroom;
mod likeness;
mod noise;

use std::collections::BTreeMap;

use ledger::{Manifest, Metric, Quantity, Stat};
use serde::Serialize;
use words::{Effect, Finding, Unit, finding, list};

pub use self::gate::{MaxRegression, RegressionGate, RegressionLimit};
pub use self::likeness::CompareOptions;
pub(crate) use self::likeness::{Difference, WORKLOAD, check_names, differences, refusals, unequal};
pub(crate) use self::noise::{Noise, is_closed_loop};
use crate::{
    AppliedSlo, ChosenPercentiles, Counts, Figure, Figures, LengthReport, PercentileSlo, Provenance,
    RunReport, RunSummary, Tasks,
};

const COMPARED: [Quantity; 11] = [
    Quantity::Goodput,
    Quantity::Attainment,
    Quantity::GoodTaskRate,
    Quantity::OutputRate,
    Quantity::UserRate,
    Quantity::SuccessShare,
    Quantity::Latency(Metric::Ttft, Some(Stat::Mean)),
    Quantity::Latency(Metric::Ttft, Some(Stat::P95)),
    Quantity::Latency(Metric::Tpot, Some(Stat::Mean)),
    Quantity::Latency(Metric::E2e, Some(Stat::Mean)),
    Quantity::Latency(Metric::E2e, Some(Stat::P95)),
];

/// The report of `compare`: run B against run A.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub format: u32,
    #[serde(skip_serializing_if = "Unit::is_tokens")]
    pub unit: Unit,
    /// B's goodput against A's.
    pub verdict: ComparisonVerdict,
    /// Why the two cannot be compared.
    pub refusals: Vec<Finding>,
    /// False where a good token of one is not shown to be worth a good token of the other.
    pub equal_capacity: bool,
    /// Both sides kept up with an open loop, so goodput follows the offered load and says nothing of capacity.
    pub capped_by_load: bool,
    pub gate: Option<RegressionGate>,
    /// Empty if the comparison is refused.
    pub changes: Vec<Change>,
    pub differences: Vec<Difference>,
    /// Both of its parts are null if the comparison is refused.
    pub attribution: attribution::Attribution,
    pub findings: Vec<Finding>,
    pub a: Side,
    pub b: Side,
    /// The options that make the comparison again. Whoever read them fills them in.
    #[serde(skip)]
    pub options: BTreeMap<String, Vec<String>>,
}

/// Whether B's goodput differs significantly from A's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ComparisonVerdict {
    Refused,
    Better,
    Worse,
    WithinNoise,
    /// Goodput or its noise is unknown.
    Unknown,
}

/// What a comparison repeats of one side's report.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Side {
    pub run: RunSummary,
    pub slo: AppliedSlo,
    pub tasks: Tasks,
    pub figures: Figures,
    pub percentile_slo: Option<PercentileSlo>,
    pub percentiles_ms: ChosenPercentiles,
    pub lengths: LengthReport,
    pub provenance: Option<Provenance>,
    /// The run, log or JSON report, as the user named it. Whoever read it fills it in.
    #[serde(skip)]
    pub path: String,
    /// What the user calls it, if not by its path.
    #[serde(skip)]
    pub name: Option<String>,
    #[serde(skip)]
    pub counts: Counts,
    #[serde(skip)]
    pub manifest: Option<Manifest>,
    /// Its log may hold only the requests that succeeded.
    #[serde(skip)]
    pub may_lack_failures: bool,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

/// One figure on both sides.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    pub figure: Quantity,
    pub a: Figure,
    pub b: Figure,
    /// B over A, less one.
    pub change: Option<f64>,
    /// The size of change that chance alone would exceed one time in twenty.
    pub noise: Option<f64>,
    /// The change is statistically significant.
    pub beyond_noise: Option<bool>,
}

impl Comparison {
    pub fn passes(&self) -> bool {
        self.verdict != ComparisonVerdict::Refused
            && self.gate.as_ref().is_none_or(|gate| gate.regressed == Some(false))
    }
}

impl Change {
    pub fn is_significantly_worse(&self) -> bool {
        let is_higher = self.b.value > self.a.value;
        self.beyond_noise == Some(true) && is_higher == matches!(self.figure, Quantity::Latency(..))
    }
}

/// It fails only if `--vary` names a field that neither side has, or the gate a metric that they cannot have.
pub fn compare(a: &RunReport, b: &RunReport, terms: &CompareOptions) -> Result<Comparison, String> {
    check_names(a, b, terms)?;
    if let Some(allowed) = terms.max_regression.as_ref().filter(|_| a.figures.units == b.figures.units) {
        allowed.check_for(a.figures.units)?;
    }
    let differences = differences(a, b, terms);
    let mut findings = refusals(a, b, terms);
    findings.extend(unequal(a, b, terms));
    let (refusals, mut findings): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|it| it.code.has(Effect::NoComparison));
    let is_refused = !refusals.is_empty();
    let changes = if is_refused { Vec::new() } else { changes(a, b, terms) };
    let (attribution, attributed) =
        if is_refused { Default::default() } else { attribution::attribute(a, b) };
    let cap = headroom::load_caps_both(a, b, &changes);
    let capped_by_load = cap.is_some();
    findings.extend(cap.into_iter().chain(attributed));
    findings.extend(likeness::unknowns(a, b));
    for (side, report) in [("A", a), ("B", b)] {
        if !report.findings.is_empty() {
            findings.push(finding::side_in_doubt(side, list(report.findings.iter().map(|it| it.code))));
        }
    }
    let equal_capacity = !is_refused && !findings.iter().any(|it| it.code.has(Effect::Unequal));

    let verdict = match changes.first() {
        None => ComparisonVerdict::Refused,
        _ if a.has_effect(Effect::Survivors) || b.has_effect(Effect::Survivors) => ComparisonVerdict::Unknown,
        Some(goodput) => match goodput.beyond_noise {
            Some(true) if goodput.b.value > goodput.a.value => ComparisonVerdict::Better,
            Some(true) => ComparisonVerdict::Worse,
            Some(false) => ComparisonVerdict::WithinNoise,
            None => ComparisonVerdict::Unknown,
        },
    };
    let can_pass = equal_capacity && !b.has_effect(Effect::Survivors);
    let gate = terms.max_regression.as_ref().map(|allowed| allowed.judge(&changes, a.unit, can_pass));
    Ok(Comparison {
        format: 1,
        unit: a.unit,
        verdict,
        refusals,
        equal_capacity,
        capped_by_load,
        gate,
        changes,
        differences,
        attribution,
        findings,
        a: side(a),
        b: side(b),
        options: BTreeMap::new(),
    })
}

/// The usual figures, and then any others that the gate names.
fn changes(a: &RunReport, b: &RunReport, terms: &CompareOptions) -> Vec<Change> {
    let gated: Vec<_> = terms.max_regression.iter().flat_map(|it| it.limits(a.unit)).map(|it| it.0).collect();
    let units = a.figures.units;
    // A mix also has the goodput of each of its kinds.
    let of_kinds = units.each().map(|unit| Quantity::Goodput.in_unit(unit));
    let usual = COMPARED
        .into_iter()
        .map(|figure| figure.in_unit(a.unit))
        .chain(of_kinds)
        .chain([Quantity::WordErrorRate]);
    let applies = |&figure: &Quantity| match figure {
        Quantity::WordErrorRate => a.figure(figure).value.is_some(),
        Quantity::UserRate | Quantity::Latency(Metric::Ttft | Metric::Tpot, _) => {
            units.generates() || a.figure(figure).value.is_some()
        }
        _ => true,
    };
    let mut figures = Vec::new();
    for figure in usual.filter(applies).chain(gated.iter().copied()) {
        if !figures.contains(&figure) {
            figures.push(figure);
        }
    }
    let with_margin = |figure| {
        // A percentile's margin takes a sort of every request, so only a gate asks for it.
        let is_percentile = matches!(figure, Quantity::Latency(_, stat) if stat != Some(Stat::Mean));
        let margin =
            if is_percentile && !gated.contains(&figure) { None } else { noise::margin(a, b, figure) };
        change(a, b, figure, margin)
    };
    figures.into_iter().map(with_margin).collect()
}

fn change(first: &RunReport, second: &RunReport, figure: Quantity, margin: Option<f64>) -> Change {
    let (a, b) = (first.figure(figure), second.figure(figure));
    let before = a.value.filter(|&value| value > 0.0);
    // The gap between the nearest ends, where a figure is only bounded.
    let gap = a.value.zip(b.value).map(|(x, y)| (y - a.at_most.unwrap_or(x)).max(x - b.at_most.unwrap_or(y)));
    let width: f64 = [a, b].iter().filter_map(|figure| Some(figure.at_most? - figure.value?)).sum();
    let is_beyond = gap.zip(margin).map(|(gap, margin)| gap > margin + 1e-9);
    Change {
        figure,
        a,
        b,
        change: before.zip(b.value).map(|(before, after)| after / before - 1.0),
        noise: before.zip(margin).map(|(before, margin)| margin / before),
        beyond_noise: is_beyond.filter(|&is_beyond| is_beyond || margin >= Some(width)),
    }
}

fn side(report: &RunReport) -> Side {
    let RunReport { run, slo, counts, figures, lengths, source, .. } = report;
    Side {
        run: run.clone(),
        slo: slo.clone(),
        tasks: counts.tasks,
        figures: *figures,
        percentile_slo: report.answers.percentile_slo.clone(),
        percentiles_ms: report.percentiles_ms.clone(),
        lengths: lengths.clone(),
        provenance: source.provenance.clone(),
        path: String::new(),
        name: None,
        counts: counts.clone(),
        manifest: source.manifest.clone(),
        may_lack_failures: report.has_effect(Effect::Survivors),
        findings: report.findings.clone(),
    }
}
