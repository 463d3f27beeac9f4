//! Learning one replica's costs and limits from runs.

mod recordings;
mod runs;

use std::path::{Path, PathBuf};

use audit::RunReport;
use fleet::{FitReport, FitRequest, Router, Server, Settings, Slos};
use ledger::{Extrapolation, Nanos};
use words::{Code, Finding, finding, scaling as say};

pub(crate) use self::runs::{BUDGET, CACHE, Runs, SLOTS};
use crate::files::{self, FilesSpec, Form};
use crate::model::read_profile;
use crate::options::{Texts, required};
use crate::outcome::json;
use crate::spec::{READING, ROUTERS, replica_settings};
use crate::{AuditSpec, Context, Options, Outcome, Report, Result, Spec, Status};

/// Whether some traffic stayed within the range that a profile was measured on. The report has kept its attempts.
pub(crate) fn against_profile(report: &RunReport, profile: &Path) -> Result<Finding> {
    let fitted = read_profile(profile)?;
    if fitted.measured.is_none() {
        refuse!(
            "{} does not say what it was measured on. Give a profile that `goodput fit` wrote",
            profile.display()
        );
    }
    let loads = recordings::load_by_replica(report);
    if loads.values().all(Vec::is_empty) {
        refuse!(
            "no request has both its lengths, so there is nothing to compare with --profile. Leave that out"
        );
    }
    // Where the records name no replica, all are taken to have shared the load evenly.
    let sharing = if loads.keys().all(Option::is_none) { report.source.replicas() } else { 1 };
    let (parts, file) =
        (Extrapolation::parts(&fitted.departures(loads.values(), sharing)), profile.display().to_string());
    let is_part = report.source.log.as_ref().is_some_and(|log| log.misstates_load)
        || [Code::SampledRecords, Code::UnevenSampling, Code::UnknownSampling]
            .into_iter()
            .any(|code| report.has_finding(code));
    Ok(if !parts.is_empty() {
        finding::beyond_profile(file, parts)
    } else if is_part {
        Finding { code: Code::WithinProfile, message: words::production::lengths_within_profile(file) }
    } else {
        finding::within_profile(file)
    })
}

/// The runs to learn from and to test on, what is known of the replica, and where its profile goes.
pub struct FitSpec {
    runs: Vec<PathBuf>,
    tests: Vec<PathBuf>,
    audit: AuditSpec,
    replica: Settings,
    /// What spread the load of the runs that had several replicas.
    router: Option<Router>,
    out: PathBuf,
    /// Write the profile even if it predicts poorly.
    force: bool,
    reports: FilesSpec,
    /// The options that fit it again, besides `runs`.
    flags: Texts,
}

impl Spec for FitSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let reports = FilesSpec::read(options, &[Form::Markdown])?;
        let (runs, force) = (options.some_paths("runs")?, options.switch("force")?);
        let audit: AuditSpec = options.split_off(&[&["set", "slo"], READING].concat()).into_spec()?;
        let ((tests, replica, router, out), mut flags) = options.record(|options| {
            Ok((
                options.paths("test")?,
                replica_settings(options)?,
                options.choice("router", ROUTERS)?,
                options.path("out")?,
            ))
        })?;
        flags.extend(audit.masked_parameters());
        Ok(Self { runs, tests, audit, replica, router, out: required("--out", out)?, force, reports, flags })
    }
}

/// Fits a replica's profile and writes it. A fit that predicts too poorly fails, and is reported but not written.
pub fn fit(spec: &FitSpec, context: &Context) -> Result<Outcome> {
    let out = &spec.out;
    if out.metadata().is_ok_and(|file| file.len() > 0) && read_profile(out).is_err() {
        refuse!("{} exists, and is not a profile. Choose another --out", out.display());
    }
    let runs = Runs::read(&spec.runs, &spec.audit, &spec.replica)?;
    let tests = Runs::read(&spec.tests, &spec.audit, &spec.replica)?;
    let fact = |field| runs.fact(field, &spec.audit);
    ["hardware", "precision", "checkpoint"].into_iter().try_for_each(|field| fact(field).map(drop))?;
    let (model, server, devices) = (fact("model")?, fact("server")?, fact("devices")?);
    let sources = runs.reports.iter().flat_map(|report| &report.server).flat_map(|it| &it.sources);
    let mut names = sources.filter_map(|source| source.software.as_deref()).chain(server.as_deref());
    let slo = runs.reports.first().map(|report| report.slo.limits.clone()).unwrap_or_default();
    let progress =
        |share| context.advance(say::fitting(), Some(share), say::replaying(runs.recordings.len()));
    let request = FitRequest {
        stated: Settings {
            memory: spec.replica.memory.or_else(|| fleet::memory_line(&runs.memory)),
            ..spec.replica
        },
        is_jetstream: names.any(|name| Server::named(name) == Some(Server::Jetstream)),
        router: spec.router,
        slos: Slos::new([slo], Nanos::MAX),
        progress: &progress,
        cancel: &context.cancel,
    };
    let mut report = FitReport::new(&runs.recordings, &request)?;
    let fitted = &mut report.fitted;
    (fitted.model, fitted.server, fitted.devices) =
        (model, server, devices.and_then(|count| count.parse().ok()));
    report.manifest = runs.reports.iter().find_map(|run| run.source.manifest.clone());
    let is_simulated = runs.reports.iter().any(|run| run.has_finding(Code::Simulated));
    report.findings.extend(runs.findings.iter().cloned().chain(is_simulated.then(finding::simulated)));
    let router = report.router.or(spec.router).unwrap_or(Router::Random);
    for run in &tests.recordings {
        report.tested.push(run.errors(&report.fitted.replica, router, &request.slos).ok_or_else(|| {
            invalid!(
                "--test {}: none of it completed, or the profile cannot serve it. Leave it out",
                run.name
            )
        })?);
    }
    let (status, note) = if report.is_poor() && !spec.force {
        let note = format!(
            "error: the profile predicts too poorly to plan with, so it was not saved. \
             Check the settings, or fit on: goodput sweep --url URL {}",
            report.fitted.suggested_sweep().map(|(name, value)| format!("--{name} {value}")).join(" ")
        );
        (Status::Failed, note)
    } else {
        let _ = out.parent().map(std::fs::create_dir_all);
        ledger::save(out, json(&report.fitted))?;
        (Status::Passed, words::saved::wrote(out.display().to_string()).get(context.language).to_owned())
    };
    report.written_to = (status == Status::Passed).then(|| out.display().to_string());
    let paths: Vec<_> = spec.runs.iter().map(PathBuf::as_path).collect();
    let command = files::command("fit", &paths, &spec.flags) + if spec.force { " --force" } else { "" };
    let inputs: Vec<_> = spec.runs.iter().chain(&spec.tests).chain([out]).collect();
    spec.reports.write_markdown(|| render::fit(&report), &command, &inputs, context)?;
    Ok(Outcome { report: Report::Fit(Box::new(report)), status, folder: None, notes: vec![note] })
}
