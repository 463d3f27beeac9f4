//! A row is one configuration under one promise. Figures of different rows are never mixed.

use ledger::{Configuration, Slo};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{LengthReport, Lengths};

pub(crate) fn digest(configuration: &Configuration, slo: &Slo, lengths: &LengthReport) -> String {
    // Where a log does not name its workload, the lengths stand for it, coarsely enough that repeats agree.
    let stand_in = |field, lengths: &Lengths| {
        let spread = [lengths.p10, lengths.p50.or(lengths.mean), lengths.p90];
        configuration
            .get(field)
            .is_none()
            .then(|| spread.map(|tokens| tokens.map(|tokens| (tokens.ln_1p() * 2.0).round())))
    };
    let fields =
        json!([configuration, slo, stand_in("input", &lengths.input), stand_in("output", &lengths.output)]);
    Sha256::digest(fields.to_string())[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}
