//! `goodput fit`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use audit::{Keep, Worksheet};
use fleet::{FitReport, Fitted, KnownSettings, Observed, Recording, Request, Server};
use ledger::{InputTokens, LEDGER_FILE, Outcome, Pattern, Phase, Series, Study, Task};

use crate::exit::Failure;
use crate::model::{self, Limits};
use crate::output::{self, Format};
use crate::run::load::drains_warmup;
use crate::sheet::{self, Flags, Given, ReadingArgs};

/// The settings that a log or --set may give, as servers name them.
const SLOTS: [&str; 5] = ["slots", "max_num_seqs", "max_batch_size", "max_running_requests", "parallel"];
const BUDGET: [&str; 4] =
    ["token_budget", "batched_tokens", "max_num_batched_tokens", "chunked_prefill_size"];
const CACHE: [&str; 3] = ["kv_tokens", "kv_cache_tokens", "max_total_tokens"];

/// Learn one replica's costs and limits from runs, for `simulate`, `hpa tune` and `serve`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  goodput fit runs/sweep --out profile.json
  goodput fit c1.json c8.json c32.json --slots 256 --kv-tokens 400000 --out profile.json")]
pub struct Args {
    /// Runs, sweeps or logs of one configuration, at several loads
    #[arg(required = true)]
    runs: Vec<PathBuf>,
    /// Where to write the profile
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// A run to predict with the finished profile, and not to fit on; may be repeated
    #[arg(long, value_name = "RUN")]
    test: Vec<PathBuf>,
    /// Declare what the runs do not say, such as server=vllm; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Write the profile even if it predicts poorly
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    reading: Given<ReadingArgs>,
}

type Runs = Vec<(Worksheet, Vec<Recording>)>;

pub fn execute(args: &Args) -> Result<ExitCode, Failure> {
    if args.out.metadata().is_ok_and(|file| file.len() > 0) && model::profile(&args.out).is_err() {
        return Err(Failure::usage(format!(
            "{} exists, and is not a profile. Choose another --out",
            args.out.display()
        )));
    }
    let mut flags = args.reading.raw.clone();
    flags.insert("set".into(), args.set.clone());
    let (runs, tests) = (read(&args.runs, &flags)?, read(&args.test, &flags)?);
    let setting = |fields: &[&str]| setting(&runs, fields);
    let number = |given: Option<u32>, fields: &[&str]| {
        Ok::<_, Failure>(if given.is_some() {
            given
        } else {
            setting(fields)?.and_then(|text| text.parse().ok()).filter(|&it| it > 0)
        })
    };
    for field in ["hardware", "devices", "precision", "checkpoint"] {
        setting(&[field])?;
    }
    let (model, server, limits) = (setting(&["model"])?, setting(&["server"])?, args.limits);
    let memory = runs.iter().filter_map(|(sheet, own)| {
        Some((own[0].mean_tokens_held(), (*sheet.server.as_ref()?.gauges.get(&Series::MemoryUsed)?)?.mean))
    });
    let scraped = runs.iter().flat_map(|(sheet, _)| &sheet.server).flat_map(|it| &it.sources);
    let scraped = scraped.filter_map(|source| source.software.as_deref());
    let known = KnownSettings {
        scheduler: limits.scheduler(),
        is_jetstream: scraped
            .chain(server.as_deref())
            .any(|name| Server::named(name) == Some(Server::Jetstream)),
        slots: number(limits.slots, &SLOTS)?,
        token_budget: number(limits.token_budget, &BUDGET)?,
        kv_tokens: number(limits.kv_tokens, &CACHE)?,
        memory: limits.memory.or_else(|| fleet::memory_line(&memory.collect::<Vec<_>>())),
    };
    let is_simulated = runs.iter().any(|(sheet, _)| sheet.has_finding(words::Code::Simulated));
    let recordings = |runs: Runs| runs.into_iter().flat_map(|(_, own)| own).collect::<Vec<_>>();
    let (mut fitted, mut findings) = Fitted::fit(&recordings(runs), known, &false.into())?;
    (fitted.model, fitted.server, fitted.replica.max_queue) = (model, server, limits.max_queue);
    findings.extend(is_simulated.then(words::finding::simulated));
    let predict = |run: &Recording| {
        run.errors(&fitted.replica, 0).ok_or_else(|| {
            Failure::usage(format!(
                "--test {}: none of it completed, or the profile cannot serve it. Leave it out",
                run.name
            ))
        })
    };
    let tested = recordings(tests).iter().map(predict).collect::<Result<_, _>>()?;
    let report = FitReport { fitted, tested, findings };
    args.format.print(&report, render::fit)?;
    if report.fitted.is_poor() && !args.force {
        let sweep = report.fitted.suggested_sweep();
        let message = format!(
            "this fit predicts too poorly to plan with, and was not written. Check the settings, or fit on: goodput sweep --url URL {sweep}"
        );
        return Err(Failure { code: ExitCode::from(1), message });
    }
    let _ = args.out.parent().map(std::fs::create_dir_all);
    ledger::save(&args.out, output::json(&report.fitted))?;
    output::note(&format!("Wrote {}", args.out.display()));
    Ok(ExitCode::SUCCESS)
}

/// The one value that the runs have under any of these names.
fn setting(runs: &Runs, fields: &[&str]) -> Result<Option<String>, Failure> {
    let mut values = runs
        .iter()
        .filter_map(|(sheet, _)| fields.iter().find_map(|field| sheet.source.configuration.get(field)));
    let first = values.next();
    match values.find(|&other| Some(other) != first).zip(first) {
        Some((other, first)) => Err(Failure::usage(format!(
            "the runs differ in {}: {first} and {other}. Fit each configuration apart",
            fields[0]
        ))),
        None => Ok(first.map(str::to_owned)),
    }
}

fn read(paths: &[PathBuf], flags: &Flags) -> Result<Runs, Failure> {
    let mut all = Vec::new();
    for path in paths {
        let stages = Study::open(path)?.map(|study| {
            study
                .runs
                .iter()
                .map(|run| path.join(&run.folder))
                .filter(|it| it.join(LEDGER_FILE).exists())
                .collect()
        });
        for run in stages.unwrap_or_else(|| vec![path.clone()]) {
            let mut sheet = sheet::of(&run, flags, Keep::Attempts)?;
            let own = recordings(&run, &sheet)
                .map_err(|problem| Failure::usage(format!("{}: {problem}", run.display())))?;
            sheet.forget_rows();
            all.push((sheet, own));
        }
    }
    Ok(all)
}

/// One for each replica.
fn recordings(path: &Path, sheet: &Worksheet) -> Result<Vec<Recording>, &'static str> {
    if !sheet.source.contents().records || !sheet.source.contents().start_times {
        return Err(
            "it does not say when each request was sent, which a fit needs. Give a log with each request's times, or measure with `goodput sweep`",
        );
    }
    if sheet.has_finding(words::Code::OneShard) || sheet.has_finding(words::Code::MissingShard) {
        return Err("it lacks the requests of other shards, which shared the server. Merge them all first");
    }
    let manifest = sheet.source.manifest.as_ref();
    if sheet.source.replicas() > 1 && manifest.is_none_or(|it| it.target.replicas.is_empty()) {
        return Err("it does not say which replica served each request. Fit on runs against one");
    }
    // Calibration, and warm-up that drained, shared the server with nothing that is measured.
    let is_apart = |task: &Task| {
        task.phase == Phase::Warmup
            && manifest.is_some_and(|it| drains_warmup(&it.load) || task.kind == ledger::TaskKind::Probe)
    };
    let mut by_replica = BTreeMap::<_, Vec<_>>::new();
    for task in sheet.rows().iter().filter_map(|row| row.whole.as_deref()).filter(|task| !is_apart(task)) {
        by_replica
            .entry(task.origin.replica)
            .or_default()
            .extend(task.attempts.iter().filter_map(|attempt| load_of(task, attempt)));
    }
    by_replica.retain(|_, tasks| tasks.iter().any(|(_, observed)| observed.is_some()));
    let is_plain_loop = by_replica.len() == 1
        && manifest.is_none_or(|it| it.workload.classes.iter().all(|class| class.think_time.is_none()));
    let users =
        match manifest.map(|it| it.load.pattern).or(sheet.source.log.as_ref().and_then(|log| log.pattern)) {
            Some(Pattern::Closed { concurrency }) if is_plain_loop => Some(concurrency),
            _ => None,
        };
    let name = |replica: Option<u32>| {
        format!("{}{}", path.display(), replica.map(|it| format!("#{it}")).unwrap_or_default())
    };
    let all: Vec<_> =
        by_replica.into_iter().map(|(replica, tasks)| Recording::new(name(replica), tasks, users)).collect();
    Some(all).filter(|all| !all.is_empty()).ok_or("no request in it has a first token, an end and both lengths. Leave it out, or measure with `goodput sweep`")
}

/// One that was turned away was no load, and one that was cut off is played in full.
fn load_of(task: &Task, attempt: &ledger::Attempt) -> Option<(Request, Option<Observed>)> {
    let ending =
        Some(&attempt.ending).filter(|it| it.outcome != Outcome::Failed || it.first_token_ns.is_some())?;
    let is_complete = ending.outcome == Outcome::Completed;
    let input = ending.input.map(|count| count.tokens).or(task.target_input)?;
    let request = Request {
        due: ending.sent_ns.unwrap_or(attempt.begun),
        input: InputTokens(input.0.saturating_sub(ending.cached_tokens.map_or(0, |cached| cached.0))),
        output: ending.output.filter(|_| is_complete).map(|count| count.tokens).or(task.target_output)?,
        class: 0,
    };
    let times = ending.first_token_ns.zip(ending.last_token_ns.or(ending.ended_ns)).filter(|_| is_complete);
    Some((request, times.map(|(first_token, last_token)| Observed { first_token, last_token })))
}
