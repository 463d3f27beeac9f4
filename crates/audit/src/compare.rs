//! Two rows side by side, or the reason why they cannot be.

mod attribution;
mod likeness;
mod noise;

use ledger::{Metric, Quantity, Stat};
use serde::Serialize;
use words::{Effect, Finding, finding, list};

pub use self::likeness::Difference;
pub(crate) use self::likeness::refusals;
use crate::checklist::UNNAMED_GATE;
use crate::{Figure, Figures, Promise, RunSummary, Scope, Tasks, Worksheet};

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

#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// The fields in which the rows may differ.
    pub vary: Vec<String>,
    /// The share by which B's goodput or attainment may fall.
    pub max_regression: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub format: u32,
    /// B's goodput against A's.
    pub verdict: Outcome,
    pub refusals: Vec<Finding>,
    /// False where a good token of one is not shown to be worth a good token of the other.
    pub equal_capacity: bool,
    pub gate: Option<Gate>,
    /// Empty if the comparison is refused.
    pub changes: Vec<Change>,
    pub differences: Vec<Difference>,
    pub attribution: attribution::Attribution,
    pub findings: Vec<Finding>,
    pub a: Side,
    pub b: Side,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Refused,
    Better,
    Worse,
    WithinNoise,
    /// Goodput or its noise is unknown.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Side {
    pub run: RunSummary,
    pub slo: Promise,
    pub tasks: Tasks,
    pub figures: Figures,
    pub lengths: crate::LengthReport,
    pub provenance: Option<crate::Provenance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    pub figure: Quantity,
    pub a: Figure,
    pub b: Figure,
    /// B over A, less one.
    pub change: Option<f64>,
    /// The change that chance would pass one time in twenty.
    pub noise: Option<f64>,
    pub beyond_noise: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Gate {
    pub max_regression: f64,
    /// Unknown where the evidence cannot tell, which does not pass.
    pub regressed: Option<bool>,
}

impl Comparison {
    pub fn passes(&self) -> bool {
        self.verdict != Outcome::Refused && self.gate.is_none_or(|gate| gate.regressed == Some(false))
    }
}

pub fn compare(a: &Worksheet, b: &Worksheet, terms: &Terms) -> Result<Comparison, String> {
    likeness::check_names(a, b, terms)?;
    let differences = likeness::differences(a, b, terms);
    let (attribution, attributed) = attribution::attribute(a, b);
    let mut findings = refusals(a, b, terms);
    if let Some(precision) = differences.iter().find(|difference| difference.field == "precision")
        && !share_a_gate(a, b)
    {
        findings.push(finding::unchecked_precision(&precision.a, &precision.b));
    }
    findings.extend(likeness::varied_promise(a, b, terms));
    findings.extend(attributed);
    findings.extend(likeness::unknowns(a, b));
    for (side, sheet) in [("A", a), ("B", b)] {
        if !sheet.findings.is_empty() {
            findings.push(finding::side_in_doubt(side, list(sheet.findings.iter().map(|it| it.code))));
        }
    }
    let (refusals, findings): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|it| it.code.has(Effect::NoComparison));
    let equal_capacity = refusals.is_empty() && !findings.iter().any(|it| it.code.has(Effect::Unequal));

    let changes =
        if refusals.is_empty() { COMPARED.map(|figure| change(a, b, figure)).into() } else { Vec::new() };
    let is_partial = a.has_effect(Effect::Survivors) || b.has_effect(Effect::Survivors);
    let verdict =
        match changes.first().map(|goodput| (goodput.beyond_noise, goodput.b.value > goodput.a.value)) {
            None => Outcome::Refused,
            _ if is_partial => Outcome::Unknown,
            Some((Some(true), true)) => Outcome::Better,
            Some((Some(true), false)) => Outcome::Worse,
            Some((Some(false), _)) => Outcome::WithinNoise,
            Some((None, _)) => Outcome::Unknown,
        };

    let gate = terms.max_regression.map(|max_regression| {
        let fell = |change: &Change| {
            let ends = |figure: Figure| Some([figure.value?, figure.at_most.or(figure.value)?]);
            let ([least, most], after) =
                (ends(change.a)?.map(|before| before * (1.0 - max_regression)), ends(change.b)?);
            // A fall past the limit that might be chance is not shown, and is not ruled out either.
            if after[0] >= most {
                Some(false)
            } else {
                (after[1] < least && change.beyond_noise?).then_some(true)
            }
        };
        let falls: Vec<_> = changes.iter().take(2).map(fell).collect();
        let is_shown = equal_capacity && !b.has_effect(Effect::Survivors) && !falls.contains(&None);
        Gate {
            max_regression,
            regressed: if falls.contains(&Some(true)) { Some(true) } else { is_shown.then_some(false) },
        }
    });

    Ok(Comparison {
        format: 1,
        verdict,
        refusals,
        equal_capacity,
        gate,
        changes,
        differences,
        attribution,
        findings,
        a: side(a),
        b: side(b),
    })
}

/// Both were graded, by a gate of the same name.
fn share_a_gate(a: &Worksheet, b: &Worksheet) -> bool {
    let [ours, theirs] = [a, b].map(|sheet| {
        let name = sheet.configuration.get("quality_gate").filter(|&name| name != UNNAMED_GATE);
        name.filter(|_| sheet.slo.scope == Scope::LatencyAndQuality)
    });
    ours.is_some() && ours == theirs
}

fn change(first: &Worksheet, second: &Worksheet, figure: Quantity) -> Change {
    let (a, b) = (first.figure(figure), second.figure(figure));
    let before = a.value.filter(|&value| value > 0.0);
    let reach = noise::reach_of_chance(first, second, figure);
    // The gap between the nearest ends, where a figure is only bounded.
    let gap = a.value.zip(b.value).map(|(x, y)| (y - a.at_most.unwrap_or(x)).max(x - b.at_most.unwrap_or(y)));
    let width: f64 = [a, b].iter().filter_map(|figure| Some(figure.at_most? - figure.value?)).sum();
    Change {
        figure,
        a,
        b,
        change: before.zip(b.value).map(|(before, after)| after / before - 1.0),
        noise: before.zip(reach).map(|(before, reach)| reach / before),
        beyond_noise: gap
            .zip(reach)
            .map(|(gap, reach)| gap > reach + 1e-9)
            .filter(|&is_beyond| is_beyond || reach >= Some(width)),
    }
}

fn side(sheet: &Worksheet) -> Side {
    let Worksheet { run, slo, tasks, figures, lengths, provenance, .. } = sheet;
    Side {
        run: run.clone(),
        slo: slo.clone(),
        tasks: *tasks,
        figures: *figures,
        lengths: lengths.clone(),
        provenance: provenance.clone(),
    }
}
