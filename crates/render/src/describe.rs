//! A run's settings in words, the same before it starts and in its report.

use ledger::{Arrival, Load, Manifest, Pattern, Slo, StopRule, Warmup};

use crate::printable;

pub fn promise(slo: &Slo) -> String {
    let limits: Vec<_> = slo.limits().map(|(metric, limit)| format!("{} ≤ {limit}", metric.key())).collect();
    limits.join(" and ")
}

pub fn server(manifest: &Manifest) -> String {
    let Manifest { target, server, .. } = manifest;
    let software: Vec<_> =
        [&server.software, &server.version].into_iter().flatten().map(String::as_str).collect();
    let software = if software.is_empty() { "unknown software".into() } else { software.join(" ") };
    printable(&format!("{} on {software}, {}", target.model, target.url))
}

pub fn load(load: &Load) -> String {
    let pattern = match load.pattern {
        Pattern::Closed { concurrency } => format!("{concurrency} at a time"),
        Pattern::Open { rate, arrival, max_in_flight } => {
            let arrival = match arrival {
                Arrival::Poisson => "Poisson".into(),
                Arrival::Constant => "constant".into(),
                Arrival::Gamma { shape } => format!("gamma, shape {shape}"),
            };
            let cap = max_in_flight.map(|cap| format!(", at most {cap} in flight")).unwrap_or_default();
            format!("{rate} tasks/s ({arrival}){cap}")
        }
    };
    let stop = match load.stop {
        StopRule::Requests(tasks) => tasks_in_words(tasks),
        StopRule::Duration(length) => length.to_string(),
    };
    let warmup = match load.warmup {
        warmup if warmup.is_none() => "no warm-up".into(),
        Warmup::Requests(tasks) => format!("a warm-up of {}", tasks_in_words(tasks)),
        Warmup::Duration(length) => format!("a warm-up of {length}"),
    };
    format!("{pattern} for {stop}, after {warmup}; timeout {}, retries {}", load.timeout_ns, load.retries)
}

pub(crate) fn tasks_in_words(tasks: u64) -> String {
    format!("{} task{}", crate::numbers::whole(tasks), if tasks == 1 { "" } else { "s" })
}
