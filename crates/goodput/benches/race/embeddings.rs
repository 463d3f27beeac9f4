//! The race on embeddings: one vector for each request, whose whole reply leaves in one write.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::clients::Client;
use crate::race::{Options, Row, percentile};
use crate::witness::{Script, Truth};
use crate::witnessed::{Witnessed, witnessed};

pub const COLUMNS: [&str; 7] = [
    "CPU µs/request",
    "Peak MB",
    "Latency p99 error, ms",
    "Each request's error at p99, ms",
    "Send-gap p99 error, ms",
    "Rate error, %",
    "Witness busy, %",
];

pub fn script(dimensions: u32, options: &Options) -> Script {
    let values = (0..dimensions).map(|at| (at as f32).sin() / 23.0);
    let vector = if options.floats {
        // Servers print a float of 32 bits with the digits of one of 64.
        values.map(f64::from).collect::<Value>()
    } else {
        BASE64_STANDARD.encode(values.flat_map(f32::to_le_bytes).collect::<Vec<_>>()).into()
    };
    let usage = json!({"prompt_tokens": options.input_tokens, "total_tokens": options.input_tokens});
    let data = json!([{"object": "embedding", "index": 0, "embedding": vector}]);
    let body = json!({"object": "list", "model": "witness", "data": data, "usage": usage}).to_string();
    let reply = format!(
        "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    Script {
        route: "post /v1/embeddings",
        head: "",
        writes: vec![reply],
        delay: Duration::from_millis(10),
        gap: Duration::ZERO,
    }
}

pub fn race(client: &Client, options: &Options) -> io::Result<Row> {
    let (folder, requests) = (tempfile::tempdir()?, options.requests() as usize);
    let command = |server| client.command(server, options, folder.path());
    let Witnessed { mut truths, client_micros, peak_kb, witness_micros, .. } =
        witnessed(client.name(), folder.path(), options, requests, command)?;
    let reported = latencies(client, folder.path())?;
    if reported.len() != requests {
        return Err(io::Error::other(format!("{} has {} good requests", client.name(), reported.len())));
    }
    // A peer may try one request before its run.
    truths.sort_by_key(|truth| truth.arrived);
    let truths = &truths[truths.len() - requests..];
    let real = || truths.iter().map(Truth::ttft_ms);
    let gaps = || truths.windows(2).map(|pair| (pair[1].arrived - pair[0].arrived).as_secs_f64() * 1e3);
    let ideal_gap = 1e3 / f64::from(options.rate);
    Ok(vec![
        Some(client_micros / requests as f64),
        Some(peak_kb / 1024.0),
        Some((percentile(reported.iter().copied(), 0.99) - percentile(real(), 0.99)).abs()),
        Some(percentile(reported.iter().zip(real()).map(|(reported, real)| (reported - real).abs()), 0.99)),
        Some(percentile(gaps().map(|gap| (gap - ideal_gap).abs()), 0.99)),
        Some((ideal_gap * gaps().count() as f64 / gaps().sum::<f64>() - 1.0).abs() * 100.0),
        Some(witness_micros / 1e4 / f64::from(options.seconds)),
    ])
}

/// The milliseconds from each request's send to its end, in the order that they were sent.
fn latencies(client: &Client, folder: &Path) -> io::Result<Vec<f64>> {
    if let Client::VllmBench(_) = client {
        let report: Value = serde_json::from_slice(&fs::read(folder.join("report.json"))?)?;
        let seconds = report["latencies"].as_array().into_iter().flatten().filter_map(Value::as_f64);
        return Ok(seconds.map(|seconds| seconds * 1e3).collect());
    }
    let mut times = Vec::new();
    for line in fs::read_to_string(folder.join("ledger.jsonl"))?.lines() {
        let record: Value = serde_json::from_str(line)?;
        if record["outcome"] == "completed" {
            times.extend(record["sent_ns"].as_i64().zip(record["ended_ns"].as_i64()));
        }
    }
    times.sort_unstable();
    Ok(times.into_iter().map(|(sent, ended)| (ended - sent) as f64 / 1e6).collect())
}
