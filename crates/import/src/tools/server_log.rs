//! vLLM's own times for each request, as `requests.jsonl`, with the engine's settings in `meta.json`.
//!
//! `arrival_time` is on another clock than the rest, so a request's scheduled time is when it was queued.

use ledger::{CountSource, Ending, Outcome, Quantity};
use words::finding;

use super::{Draft, input, output};
use crate::json::{self, Record, at};
use crate::{Imported, Input, Reader, Result};

pub(crate) fn read(reader: &mut Reader, file: &Input) -> Result<Imported> {
    let meta = reader.sibling(file, "requests.jsonl", "meta.json")?;
    let mut draft = Draft::new("vLLM request log", None);
    draft.set("model", at(&meta, "model"));
    draft.set("precision", at(&meta, "engine_kwargs/dtype"));
    draft.set("hardware", at(&meta, "hardware/device_name"));
    draft.set("devices", at(&meta, "hardware/device_count"));
    draft.set("dataset", at(&meta, "dataset_hash"));
    draft.set("tensor_parallel", at(&meta, "engine_kwargs/tensor_parallel_size"));
    draft.set("slots", at(&meta, "engine_kwargs/max_num_seqs"));
    draft.set("batched_tokens", at(&meta, "engine_kwargs/max_num_batched_tokens"));
    draft.set("kv_tokens", at(&meta, "kv_cache/num_kv_tokens"));
    draft.set_text("server", meta["vllm_version"].as_str().map(|version| format!("vLLM {version}")));
    draft.set_text("tokenizer", Some("the server's"));
    draft.report_all(&meta, &[(Quantity::Entered, "num_requests")]);

    json::each_record(file, &mut |record @ Record { value, .. }| {
        let sent = record.required("queued_ts", Record::seconds)?;
        let time = |key| Ok(record.seconds(key)?.filter(|time| time.0 > 0));
        let last = time("last_token_ts")?;
        let ending = Ending {
            outcome: if last.is_some() { Outcome::Completed } else { Outcome::Unfinished },
            sent_ns: Some(sent),
            first_token_ns: time("first_token_ts")?,
            last_token_ns: last,
            ended_ns: last,
            input: input(record.count("input_toks")?, CountSource::Usage),
            output: output(record.count("output_toks")?, CountSource::Usage),
            ..Ending::default()
        };
        draft.add(record, json::text(&value["request_id"]), ending).map(drop)
    })?;
    // The log has no failures of its own, so only the number sent can show that none is left out.
    draft.log.holds.failures = meta["num_requests"] == draft.tasks.len();
    draft.log.holds.due_times = true;
    draft.log.findings.push(finding::server_side_times());
    Ok(draft.finish())
}
