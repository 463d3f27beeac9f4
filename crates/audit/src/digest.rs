//! The `row` of a report: a digest of one configuration under one SLO. Figures of different rows are never mixed.

use ledger::{Configuration, Slo};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{LengthReport, Lengths};

pub(crate) fn row(configuration: &Configuration, slo: &Slo, lengths: &LengthReport) -> String {
    // Where a log does not name its workload, the lengths stand for it, coarsely enough that repeats agree.
    let stand_in = |field, lengths: &Lengths| {
        let coarse = |tokens: Option<f64>| Some((tokens?.ln_1p() * 2.0).round());
        let spread = [lengths.p10, lengths.p50.or(lengths.mean), lengths.p90].map(coarse);
        configuration.get(field).is_none().then_some(spread)
    };
    let fields = json!([
        configuration,
        Slo::per_request(slo.limits()),
        stand_in("input", &lengths.input),
        stand_in("output", &lengths.output)
    ]);
    Sha256::digest(fields.to_string())[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}
