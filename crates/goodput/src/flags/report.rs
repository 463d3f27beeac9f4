//! The commands that read runs and logs.

use clap::{Arg, Command};

use super::build::{command, format, option, path, repeated, switch};
use super::workload::reading;

pub fn report() -> Command {
    let own = flags! {
        /// The folder of a run, a sweep or a search, a table of requests (CSV, TSV, JSON Lines, xlsx,
        /// Parquet), or another tool's result
        path("path");
        /// For a sweep: limits on the percentiles of a whole run, such as ttft:p95=1s [default: its own]
        option("screen", "KEY:STAT=TIME,...");
        /// The percentiles to report
        option("percentiles", "P,...");
        /// Also write a workbook whose formulas follow its limits
        option("xlsx", "FILE");
        /// Also write the ledger as the plain table, one attempt a row
        option("csv", "FILE");
    };
    command("report", [own, format(), pages(), judging(), verdicts(), planning(), reading(), prometheus()])
        .about("Audit a run, or anyone's log, for any promise or window")
        .after_help(
            "Examples:
  goodput report runs/first --slo ttft=1s,e2e=12s --window 10s..70s
  goodput report runs/first --html first.html --xlsx first.xlsx --md first.md --lang zh
  goodput report vendor.csv --slo ttft=1s,e2e=12s --require 99% --claim output_tokens_per_s=900
  goodput report result.json --replicas 8 --derate 0.7 --rent 2.50/h --json > worksheet.json",
        )
}

pub fn compare() -> Command {
    let own = flags! {
        /// The baseline: a run, a log, or a worksheet that `report --json` wrote
        path("a");
        /// What is compared with it
        path("b");
        /// A field in which the two are meant to differ, such as hardware, precision, server or concurrency;
        /// may be repeated
        repeated("vary", "FIELD");
        /// Exit 1 if B's goodput or attainment is lower by more than this share, and beyond the noise
        option("max-regression", "SHARE");
        /// As --set, for A alone
        repeated("set-a", "KEY=VALUE");
        /// As --set, for B alone
        repeated("set-b", "KEY=VALUE");
    };
    command("compare", [own, judging(), format(), pages(), reading()])
        .about("Compare two runs or logs, or refuse if they are not alike")
        .after_help(
            "Examples:
  goodput compare runs/a100 runs/h100 --vary hardware
  goodput compare runs/main runs/candidate --vary server --max-regression 5%",
        )
}

pub fn verify() -> Command {
    let own = flags! {
        /// What `goodput report --json` printed, or the folder of a run, a sweep or a search
        path("path");
        /// The folder that holds its files now [default: where it says, else beside it]
        option("files", "DIR");
        /// Print the result as JSON
        switch("json");
    };
    command("verify", [own])
        .about("Recompute a JSON report from its files, and name whatever differs")
        .after_help(
            "Example:
  goodput report vendor.csv --json > audit.json
  goodput verify audit.json
  goodput verify runs/sweep",
        )
}

pub fn calc() -> Command {
    let own = flags! {
        /// A table from MindIE's ModelTest, llama-batched-bench or Splitwise, or one with these flags as its
        /// columns
        path("file").required(false);
        /// Prompts in the batch (B) [default: 1]
        option("batch", "N");
        /// Tokens in each prompt (In)
        option("input-tokens", "N");
        /// Tokens generated for each prompt (Out)
        option("output-tokens", "N");
        /// The time for the whole batch (T)
        option("total", "TIME");
        /// The time to the first token (F)
        option("first", "TIME");
        /// The stated time for each later token (D)
        option("per-token", "TIME");
    };
    command("calc", [own, format(), reading()])
        .about("Work out the token rates of a static batch, or of a table of them")
        .after_help(
            "Examples:
  goodput calc --batch 8 --input-tokens 128 --output-tokens 64 --total 1s --first 120ms --per-token 13ms
  goodput calc performance.csv",
        )
}

fn pages() -> Vec<Arg> {
    flags! {
        /// Also write a self-contained page
        option("html", "FILE");
        /// Also write Markdown, for a pull request
        option("md", "FILE");
    }
}

fn judging() -> Vec<Arg> {
    flags! {
        /// Limits that a good task meets, all at once: ttft, answer, tpot, stall, e2e [default: the run's
        /// own]
        option("slo", "KEY=TIME,...");
        /// The stretch to report on, from the end of warm-up or a log's first submit [default: the run's own]
        option("window", "[START..]END").allow_hyphen_values(true);
        /// Declare model, checkpoint, precision, hardware, devices, server, tokenizer, quality_gate or any
        /// setting; may be repeated
        repeated("set", "KEY=VALUE");
        /// Whether answers that end with this finish reason are whole, or with `none`, those that gave none; may
        /// be repeated
        repeated("finish-reason", "REASON=good|bad");
    }
}

fn verdicts() -> Vec<Arg> {
    flags! {
        "Verdicts":
        /// The attainment to be shown with 95% confidence. Exits 1 unless it is
        option("require", "SHARE");
        /// The share of sessions that must meet the SLO, such as 95%. Exits 1 unless that is confirmed at 95%
        /// confidence
        option("require-sessions", "SHARE");
        /// A table of task_id and quality (pass or fail), from an outside evaluator
        option("quality", "FILE");
        /// Series that --prometheus saved, or a metrics.jsonl, to lay over the requests
        option("server-metrics", "FILE");
        /// Figures to hold against the records: a file, or pairs such as
        /// output_tokens_per_s=900,ttft_p95=800ms
        option("claim", "FILE|PAIRS");
        /// Another run that a claimed figure may have come from; may be repeated
        repeated("other-run", "PATH");
    }
}

fn planning() -> Vec<Arg> {
    flags! {
        "Scenario, cost and energy":
        /// Plan for this many replicas
        option("replicas", "N");
        /// The share of the measured goodput to plan on, such as 0.7 [default: 1]
        option("derate", "SHARE");
        /// Find the replicas for this demand: good output tokens a second, or tasks as in 40tasks/s
        option("demand", "RATE");
        /// The rent of one replica, such as 2.50/h or '$1800/month'
        option("rent", "PRICE/PERIOD");
        /// A run of this configuration on several replicas, which gives the real scaling efficiency
        option("fleet", "PATH");
        /// As --quality, for that run
        option("fleet-quality", "FILE");
        /// The energy metered over the window, such as 1.2kWh or 350kJ
        option("energy", "ENERGY").aliases(["power", "watts", "tdp"]);
        /// A table of time and watts that covers the window
        option("power-log", "FILE");
        /// What the meter covers, such as 'whole server, at the wall'
        option("energy-boundary", "TEXT");
    }
}

fn prometheus() -> Vec<Arg> {
    flags! {
        "The server's metrics":
        /// A Prometheus server that holds the window's metrics. Any bearer token is read from
        /// PROMETHEUS_TOKEN
        option("prometheus", "URL");
        /// Labels that pick this deployment's series, as in 'namespace="llm",pod=~"vllm-.*"'; may be
        /// repeated, and any may match
        repeated("prometheus-labels", "MATCHERS");
        /// Where one of our series comes from, as in waiting=my_queue_depth; may be repeated
        repeated("metric-map", "SERIES=METRIC");
    }
}
