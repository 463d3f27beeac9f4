//! One run against a server. Sweeps, searches and scheduler jobs are made of these.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use ledger::{Api, FinishRules, Manifest, Nanos, Shard, Slo, Statistic};
use wire::Secrets;

use super::audit::{declared, finish_reasons};
use super::load::PatternSpec;
use super::server::{MetricsSpec, ServerSpec};
use super::services;
use super::session_header::SessionHeader;
use super::values::{self, whole};
use super::workload::WorkloadSpec;
use crate::{Choices, Options, Result, Spec};

/// Whether to take arrival times from the kernel, where that works.
pub const TIMESTAMPS: Choices<bool> = &[("auto", true), ("read", false)];

/// The options that say nothing of the load, the requests' lengths or the time to take.
const ALLOW_QUICK: &str = "url model unlisted-model wait api no-stream proxy api-key-env header extra-body finish-reason \
                           slo out set save-text title percentiles temperature seed run-id tokenizer force-length \
                           metrics scrape-interval metric-map export-metrics workers timestamps session-header \
                           check-output idle-time traceparent";

/// What to send, to which server, and what to record.
pub struct RunSpec {
    pub(crate) server: ServerSpec,
    /// For each class, its own server, if it does not use that one.
    pub(crate) class_servers: Vec<Option<ServerSpec>>,
    pub(crate) workload: WorkloadSpec,
    pub(crate) metrics: MetricsSpec,
    pub(crate) record: RecordSpec,
    pub(crate) finish_reasons: FinishRules,
    pub(crate) session_header: SessionHeader,
    pub(crate) traceparent: bool,
    pub(crate) save_text: bool,
    /// Present if answers are checked for corruption: the most time to spend on the idle sample.
    pub(crate) idle_time: Option<Nanos>,
    /// The number of timed threads.
    pub(crate) workers: Option<u32>,
    pub(crate) kernel_timestamps: bool,
    /// This machine's part of the run, and when every part begins.
    pub(crate) shard: Option<Shard>,
    pub(crate) start_at: Option<Timestamp>,
    /// The options that another run like it would repeat, as flags, with secrets masked.
    pub(crate) flags: Vec<String>,
    /// Nothing says what to send or for how long, so the run is sized to the server, and ends in about a minute.
    pub(crate) is_quick: bool,
    /// Print the first request as a `curl` command, and send nothing.
    pub(crate) shows_request: bool,
}

/// Where a measured or simulated run is stored, and what its manifest and its report say.
pub struct RecordSpec {
    pub out: Option<PathBuf>,
    pub slo: Option<Slo>,
    pub percentiles: Vec<Statistic>,
    pub require: Option<f64>,
    pub require_sessions: Option<f64>,
    /// The user's description of the deployment. What a report should state, and the user has not, is `None`.
    pub declared: BTreeMap<String, Option<String>>,
}

impl Spec for RunSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let is_quick = options.names().all(|name| ALLOW_QUICK.split(' ').any(|allowed| allowed == name))
            && ServerSpec::named_api(options).is_none_or(Api::is_generation);
        let (shard, start_at) = (options.value::<Shard>("shard")?, options.get("start-at", values::instant)?);
        if shard.is_some() && !options.has("run-id") {
            refuse!(
                "--shard needs --run-id, the same on every machine, since the prompts are generated from it. Add one"
            );
        }
        let shows_request = options.switch("curl")?;
        if shows_request && options.has("dry-run") {
            refuse!("--curl shows one request, and --dry-run the whole load. Give one");
        }
        let spec = Self { shard, start_at, is_quick, shows_request, ..Self::read_unsharded(options)? };
        spec.check_divisible(spec.own_shard().count)?;
        Ok(spec)
    }
}

impl RunSpec {
    pub(crate) fn read_unsharded(options: &mut Options) -> Result<Self> {
        let earlier = options.taken().count();
        let (workload, mut secrets) = (WorkloadSpec::read_to_send(options)?, Secrets::default());
        if let Some(command) = &workload.grading.command {
            secrets.add_declared("", command);
        }
        let metrics = MetricsSpec::read(options)?;
        let mut record = RecordSpec::read(options, &mut secrets)?;
        let (mut server, class_servers) = services::read(options, &workload.classes, secrets)?;
        workload.check_slo(record.slo.as_ref())?;
        // Another endpoint's secrets never reach the server, so they mask nothing that is stored.
        for headers in metrics.named.iter().flatten().map(MetricsSpec::headers) {
            crate::secrets::hide(&headers.secrets);
            server.has_written_secret |= !headers.secrets.is_empty();
        }
        // A declared value may repeat the API key.
        record.declared.values_mut().flatten().for_each(|value| *value = server.secrets.redact(value));
        let mut spec = Self {
            server,
            class_servers,
            metrics,
            record,
            workload,
            finish_reasons: finish_reasons(options)?,
            session_header: options.get("session-header", str::parse)?.unwrap_or(SessionHeader::Usual),
            traceparent: options.switch("traceparent")?,
            save_text: options.switch("save-text")?,
            idle_time: idle_time(options)?,
            workers: options.get("workers", whole::<1, 256>)?,
            kernel_timestamps: options.choice("timestamps", TIMESTAMPS)?.unwrap_or(true),
            shard: None,
            start_at: None,
            flags: Vec::new(),
            is_quick: false,
            shows_request: false,
        };
        let own = options.taken().skip(earlier);
        spec.flags = own.filter_map(|(name, text)| stored_flag(name, text, &spec.server)).collect();
        let has_vectors = spec.workload.classes.iter().any(|class| class.api.is_some_and(Api::is_pooling));
        if has_vectors && spec.idle_time == Some(Nanos::ZERO) {
            refuse!(
                "--check-output compares vectors and scores with the idle server's, so --idle-time cannot be 0. Raise it"
            );
        }
        let lacks_url =
            spec.class_servers.iter().flatten().chain([&spec.server]).any(|it| it.replicas.is_empty());
        if lacks_url && !spec.workload.dry_run {
            refuse!("--url is required, as in --url http://localhost:8000. Only --dry-run works without it");
        }
        Ok(spec)
    }

    pub(crate) fn own_shard(&self) -> Shard {
        self.shard.unwrap_or(Shard::WHOLE)
    }

    /// Refuses a load that would leave some of so many shards with nothing to send.
    pub(crate) fn check_divisible(&self, shards: u32) -> Result<()> {
        let load = &self.workload.load;
        let (concurrency, note) = match load.pattern {
            PatternSpec::Closed { concurrency: None } => {
                (Some(PatternSpec::DEFAULT_CONCURRENCY), ", the default,")
            }
            ref pattern => (pattern.concurrency(), ""),
        };
        let totals = [
            ("--concurrency", concurrency.map(u64::from), note),
            ("--max-in-flight", load.max_in_flight.map(u64::from), ""),
            ("--requests", load.requests(), ""),
        ];
        for (flag, total, note) in totals {
            if let Some(total) = total.filter(|&total| total < shards.into()) {
                refuse!(
                    "{flag} {total}{note} is for all {shards} shards together, and leaves some with none. \
                     Raise it, or use fewer shards"
                );
            }
        }
        Ok(())
    }
}

impl RecordSpec {
    /// The shares of requests and of sessions that must be good.
    pub(crate) fn required(&self) -> [Option<f64>; 2] {
        [self.require, self.require_sessions]
    }

    /// Any secret among the declared values is added to `secrets`, and masked.
    pub(crate) fn read(options: &mut Options, secrets: &mut Secrets) -> Result<Self> {
        let unknown = Manifest::DECLARABLE.into_iter().map(|key| (key.to_owned(), None));
        let known =
            declared(&options.texts("set"), secrets)?.into_iter().map(|(key, value)| (key, Some(value)));
        Ok(Self {
            out: options.path("out")?,
            slo: options.value("slo")?,
            percentiles: options.get("percentiles", values::percentiles)?.unwrap_or_default(),
            require: options.get("require", values::required_share)?,
            require_sessions: options.get("require-sessions", values::required_share)?,
            declared: unknown.chain(known).collect(),
        })
    }
}

fn idle_time(options: &mut Options) -> Result<Option<Nanos>> {
    match (options.switch("check-output")?, options.value("idle-time")?) {
        (false, Some(_)) => refuse!("--idle-time goes with --check-output. Add it, or leave --idle-time out"),
        (checks, time) => Ok(checks.then(|| time.unwrap_or(Nanos::from_secs(60)))),
    }
}

/// An option as a manifest keeps it. `None` for one that belongs to a single run, or to its report.
fn stored_flag(name: &str, text: Option<String>, server: &ServerSpec) -> Option<String> {
    const LEFT_OUT: [&str; 7] = ["out", "run-id", "slo", "require", "require-sessions", "set", "wait"];
    if LEFT_OUT.contains(&name) {
        return None;
    }
    let Some(text) = text else { return Some(format!("--{name}")) };
    let text = match name {
        // Any of these may be a secret that does not look like one.
        "header" => format!("{}: ***", text.split(':').next().unwrap_or_default()),
        "grader-command" => "***".into(),
        "proxy" | "metrics" if text.contains(['@', '?', '#']) => "***".into(),
        "class" => wire::mask_urls(&server.secrets.redact(&text)),
        "url" if text.contains('@') => "***".into(),
        "url" => match text.split_once(['?', '#']) {
            Some((bare, _)) => format!("{}?***", server.secrets.redact(bare)),
            None => server.secrets.redact(&text),
        },
        _ => server.secrets.redact(&text),
    };
    Some(format!("--{name}={text}"))
}
