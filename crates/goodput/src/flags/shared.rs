//! The flags that several commands have, each with one wording.

use clap::Arg;

use super::build::{option, repeated};

/// The defaults of `--slo`: for new requests, and for those that are stored.
pub const USUAL_SLO: &str = "ttft=2s,tpot=100ms";
pub const OWN_SLO: &str = "the run's own";

pub fn slo(default: &str) -> Arg {
    option("slo", "SLO").help(format!(
        "The SLO, as in e2e=12s or ttft:p99=1s. Separate several thresholds with commas.\n\n\
         A good request is within every plain threshold. The keys are ttft, tpot, e2e, stall (the longest gap \
         between tokens), answer (the first token after reasoning), speed (the fewest tokens a second, as in \
         speed=20) and turnaround (an agent's whole reply to a person).\n\n\
         A threshold on a percentile or the mean, as in tpot:mean=40ms, is judged over all requests and reported \
         apart from attainment. If it is missed, the command exits 1, unless it is `compare` or `inspect` \
         [default: {default}]"
    ))
}

pub fn require() -> Arg {
    share("require", "requests", "99%")
}

pub fn require_sessions() -> Arg {
    share("require-sessions", "sessions", "95%")
}

fn share(name: &'static str, counted: &str, example: &str) -> Arg {
    option(name, "SHARE").help(format!(
        "The share of {counted} that must meet the SLO, such as {example}. The command exits 1 unless that is \
         confirmed at 95% confidence"
    ))
}

/// The flags that group requests. `most` is the default limit on groups.
pub fn grouping(most: &str) -> Vec<Arg> {
    let limit =
        format!("The most groups. The requests of any that appear later share one more [default: {most}]");
    flags! {
        "Groups and periods":
        /// Group the requests by model, tenant or any field. It may be any column of a table. Separate several with commas.
        /// --require then applies to every group
        repeated("by", "FIELD,...");
        /// One group's own SLO, as in gpt-4o:ttft=1s,e2e=12s. It may be repeated
        repeated("group-slo", "NAME:SLO");
        option("max-groups", "N").help(limit);
    }
}

pub fn percentiles() -> Arg {
    option("percentiles", "P,...")
        .help("The percentiles to report, as in 50,90,99.9. They are also in the JSON, as percentiles_ms")
}

pub fn rent() -> Arg {
    option("rent", "PRICE/PERIOD")
        .help("The GPU cost of one replica, such as 2.50/h or '$1800/month', or of each of its GPUs, such as 2.50/gpu/h")
}

pub fn price() -> Arg {
    option("price", "PRICES")
        .help("A vendor's prices for a million tokens, such as input=1,output=3,cached=0.1. requests=2 is for a thousand rerank requests, and minute=0.006 for a minute of audio")
}

pub fn out() -> Arg {
    option("out", "DIR").help(
        "The folder for the results. It gets the reports and the ledger, which is the record of every request \
         [default: a new one in goodput-runs]",
    )
}

pub fn finish_reason() -> Arg {
    repeated("finish-reason", "REASON=good|bad").help(
        "Say whether an answer that ends with this finish reason is complete. `none=good` accepts a server that \
         never sends one. It may be repeated",
    )
}

pub fn metric_map() -> Arg {
    repeated("metric-map", "SERIES=METRIC").help(
        "Name the server's metric behind one of our series, as in waiting=my_queue_depth or \
         kv_used=kv_percent/100. It may be repeated",
    )
}
