//! Learning one replica's costs and limits from runs.

mod recordings;

use std::path::PathBuf;

use audit::{Keep, RunReport};
use fleet::{FitReport, Fitted, KnownSettings, Recording, Server};
use ledger::{LEDGER_FILE, Series, Study};
use words::Code;

use self::recordings::recordings;
use crate::compute::audit;
use crate::files::{self, FilesSpec, Form};
use crate::model::read_profile;
use crate::options::{Texts, required};
use crate::outcome::json;
use crate::spec::{READING, ReplicaSpec};
use crate::{AuditSpec, Context, Error, Options, Outcome, Report, Result, Spec, Status};

/// The settings that a log or `set` may give, under the names that servers have for them.
const SLOTS: &[&str] = &["slots", "max_num_seqs", "max_batch_size", "max_running_requests", "parallel"];
const BUDGET: &[&str] = &["token_budget", "batched_tokens", "max_num_batched_tokens", "chunked_prefill_size"];
const CACHE: &[&str] = &["kv_tokens", "kv_cache_tokens", "max_total_tokens"];

/// The runs to learn from and to test on, what is known of the replica, and where its profile goes.
pub struct FitSpec {
    runs: Vec<PathBuf>,
    tests: Vec<PathBuf>,
    audit: AuditSpec,
    replica: ReplicaSpec,
    out: PathBuf,
    /// Write the profile even if it predicts poorly.
    force: bool,
    reports: FilesSpec,
    /// The options that fit it again, besides `runs`.
    flags: Texts,
}

/// A run's report, and its recording for each replica.
type Run = (RunReport, Vec<Recording>);

impl Spec for FitSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let reports = FilesSpec::read(options, &[Form::Markdown])?;
        let (runs, force) = (options.some_paths("runs")?, options.switch("force")?);
        let audit: AuditSpec = options.split_off(&[&["set"], READING].concat()).into_spec()?;
        let ((tests, replica, out), mut flags) = options.record(|options| {
            Ok((options.paths("test")?, ReplicaSpec::read(options)?, options.path("out")?))
        })?;
        flags.extend(audit.masked_parameters());
        Ok(Self { runs, tests, audit, replica, out: required("--out", out)?, force, reports, flags })
    }
}

/// Fits a replica's profile and writes it. A fit that predicts too poorly fails, and is reported but not written.
pub fn fit(spec: &FitSpec, context: &Context) -> Result<Outcome> {
    let out = &spec.out;
    if out.metadata().is_ok_and(|file| file.len() > 0) && read_profile(out).is_err() {
        refuse!("{} exists, and is not a profile. Choose another --out", out.display());
    }
    let (runs, tests) = (read(&spec.runs, &spec.audit)?, read(&spec.tests, &spec.audit)?);
    for field in ["hardware", "devices", "precision", "checkpoint"] {
        setting(&runs, &[field])?;
    }
    let (model, server) = (setting(&runs, &["model"])?, setting(&runs, &["server"])?);
    let known = known_settings(&spec.replica, &runs, server.as_deref())?;
    let is_simulated = runs.iter().any(|(report, _)| report.has_finding(Code::Simulated));
    let manifest = runs.iter().find_map(|(report, _)| report.source.manifest.clone());
    let recordings: Vec<_> = runs.into_iter().flat_map(|(_, own)| own).collect();
    let (fitted, mut findings) = Fitted::fit(&recordings, known, &context.cancel)?;
    let mut fitted = Fitted { model, server, ..fitted };
    fitted.replica.max_queue = spec.replica.max_queue;
    findings.extend(is_simulated.then(words::finding::simulated));
    let mut tested = Vec::new();
    for run in tests.iter().flat_map(|(_, own)| own) {
        tested.push(run.errors(&fitted.replica, 0).ok_or_else(|| {
            invalid!(
                "--test {}: none of it completed, or the profile cannot serve it. Leave it out",
                run.name
            )
        })?);
    }
    let (status, note) = if fitted.is_poor() && !spec.force {
        let note = format!(
            "error: the profile predicts too poorly to plan with, so it was not saved. \
             Check the settings, or fit on: goodput sweep --url URL {}",
            fitted.suggested_sweep().map(|(name, value)| format!("--{name} {value}")).join(" ")
        );
        (Status::Failed, note)
    } else {
        let _ = out.parent().map(std::fs::create_dir_all);
        ledger::save(out, json(&fitted))?;
        (Status::Passed, words::saved::wrote(out.display().to_string()).get(context.language).to_owned())
    };
    let written_to = (status == Status::Passed).then(|| out.display().to_string());
    let report = FitReport { fitted, tested, findings, written_to, manifest };
    let paths: Vec<_> = spec.runs.iter().map(PathBuf::as_path).collect();
    let command = files::command("fit", &paths, &spec.flags) + if spec.force { " --force" } else { "" };
    let inputs: Vec<_> = spec.runs.iter().chain(&spec.tests).chain([out]).collect();
    spec.reports.write_markdown(|| render::fit(&report), &command, &inputs, context)?;
    Ok(Outcome { report: Report::Fit(Box::new(report)), status, folder: None, notes: vec![note] })
}

/// What the user states of the replica, or else what the runs do.
fn known_settings(stated: &ReplicaSpec, runs: &[Run], server: Option<&str>) -> Result<KnownSettings> {
    let number = |stated: Option<u32>, fields| match stated {
        Some(_) => Ok::<_, Error>(stated),
        None => Ok(setting(runs, fields)?.and_then(|text| text.parse().ok()).filter(|&it| it > 0)),
    };
    let memory = runs.iter().filter_map(|(report, own)| {
        Some((own[0].mean_tokens_held(), (*report.server.as_ref()?.gauges.get(&Series::MemoryUsed)?)?.mean))
    });
    let sources = runs.iter().flat_map(|(report, _)| &report.server).flat_map(|it| &it.sources);
    let mut names = sources.filter_map(|source| source.software.as_deref()).chain(server);
    Ok(KnownSettings {
        scheduler: stated.scheduler,
        is_jetstream: names.any(|name| Server::named(name) == Some(Server::Jetstream)),
        slots: number(stated.slots, SLOTS)?,
        token_budget: number(stated.token_budget, BUDGET)?,
        kv_tokens: number(stated.kv_tokens, CACHE)?,
        memory: stated.memory.or_else(|| fleet::memory_line(&memory.collect::<Vec<_>>())),
    })
}

/// The one value that the runs have under any of these names.
fn setting(runs: &[Run], fields: &[&str]) -> Result<Option<String>> {
    let mut values = runs
        .iter()
        .filter_map(|(report, _)| fields.iter().find_map(|field| report.source.configuration.get(field)));
    let Some(first) = values.next() else { return Ok(None) };
    match values.find(|&other| other != first) {
        Some(other) => {
            refuse!(
                "the runs differ in {}: {first} and {other}. Fit each configuration separately",
                fields[0]
            )
        }
        None => Ok(Some(first.into())),
    }
}

/// A sweep or a search gives each of its runs.
fn read(paths: &[PathBuf], spec: &AuditSpec) -> Result<Vec<Run>> {
    let mut all = Vec::new();
    for path in paths {
        let runs = match Study::open(path)? {
            Some(study) => {
                let folders = study.runs.iter().map(|run| path.join(&run.folder));
                folders.filter(|folder| folder.join(LEDGER_FILE).exists()).collect()
            }
            None => vec![path.clone()],
        };
        for run in runs {
            let mut report = audit(&run, spec, Keep::Attempts)?;
            let own = recordings(&run, &report).map_err(|problem| Error::in_file(&run, problem))?;
            report.forget_rows();
            all.push((report, own));
        }
    }
    Ok(all)
}
