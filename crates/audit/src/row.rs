//! A row is one configuration under one promise. Figures of different rows are never mixed.

use ledger::{Manifest, Slo};
use serde_json::json;
use sha2::{Digest, Sha256};

/// Leaves out what differs between repeats of one measurement: the address, the salt, the seed and the length.
pub(crate) fn digest(manifest: &Manifest, slo: &Slo) -> String {
    let Manifest { target, server, declared, workload, load, client, .. } = manifest;
    let fields = json!([
        [target.model, target.api, target.body],
        server,
        declared,
        [workload.input_tokens, workload.output_tokens, workload.tokenizer],
        [load.pattern, load.retries, load.timeout_ns],
        [client.tool, client.version],
        slo,
    ]);
    Sha256::digest(fields.to_string())[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}
