//! From a run or a log to its report. Every job that reports on requests comes this way.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use audit::{
    Audit, AuditOptions, FileDigest, Interval, Keep, Meter, Provenance, RunReport, ScenarioInputs, Subject,
};
use import::{Imported, Labels, Reader, Verdicts};
use ledger::{GRID_FILE, LedgerSummary, LogContents, METRICS_FILE, Metrics, STUDY_FILE, StoredRun, Task};

use words::Unit;

use crate::files::command_of;
use crate::spec::EnergySource;
use crate::{AuditSpec, Context, Error, Outcome, Report, Result};

pub const NO_CLOCK: &str = "the requests have no wall-clock times, so they cannot be matched with the \
                            server's metrics. Give a log with dates or epoch times";

/// Where the requests come from.
enum Source {
    Run(Box<StoredRun>, Labels),
    Log(Box<Imported>),
}

/// Computes the report of one run or log. `keep` says how much of each request it holds on to.
pub fn audit(path: &Path, spec: &AuditSpec, keep: Keep) -> Result<RunReport> {
    audit_moved(path, spec, keep, &Path::to_path_buf)
}

/// As [`audit`], where `locate` finds files that may have moved since a JSON report named them.
pub fn audit_moved(
    path: &Path,
    spec: &AuditSpec,
    keep: Keep,
    locate: &dyn Fn(&Path) -> PathBuf,
) -> Result<RunReport> {
    let keep = if spec.profile.is_some() { Keep::Attempts } else { keep };
    let mut reader = Reader::new(spec.reading.clone());
    reader.quickly_hashed = Some(Vec::new());
    crate::watch::check_fields(&locate(path), &spec.reading)?;
    let mut source = Source::open(&locate(path), &mut reader)?;
    if let (Source::Log(imported), Some(_)) = (&mut source, spec.window) {
        imported.log.findings.retain(|finding| finding.code != words::Code::StrayDates);
    }
    let mut verdicts = spec.quality.as_ref().map(|path| reader.verdicts(&locate(path))).transpose()?;
    let claim = spec.claim.as_ref().map(|claim| {
        let file = locate(Path::new(claim));
        reader.claim(if file.exists() { file.to_str().unwrap_or(claim) } else { claim })
    });
    let claim = claim.transpose()?;
    let metrics = source.metrics(spec.server_metrics.as_deref().map(locate), &mut reader)?;
    let (metrics, is_graded) = (metrics.map(Arc::new), verdicts.is_some());
    let options = AuditOptions { metrics, is_graded, keep, window: source.window(spec)?, ..spec.options() };

    // A scenario shows how its figures move with a tighter or a looser SLO.
    let has_scenario = !spec.plan.is_empty() || spec.fleet.is_some();
    let mut all_options = vec![options.clone()];
    if has_scenario {
        let rest = AuditOptions { metrics: None, keep: Keep::Nothing, every: None, ..options };
        all_options.extend(
            ScenarioInputs::SLO_FACTORS
                .map(|factor| AuditOptions { slo_factor: Some(factor), ..rest.clone() }),
        );
    }
    source.check_slices(spec)?;
    source.check_slos(spec)?;
    let mut other_slos = source.audit(all_options, verdicts.as_mut())?;
    let mut report = other_slos.remove(0);
    check_slices(&report, spec)?;
    report.findings.extend(verdicts.and_then(|verdicts| verdicts.unmatched()));

    // Another run is judged by the same SLO, over its own window.
    let slo = report.slo.classes.is_empty().then(|| report.slo.limits.clone());
    let mut beside = |path: &PathBuf, quality: Option<&PathBuf>| -> Result<RunReport> {
        let mut verdicts = quality.map(|path| reader.verdicts(&locate(path))).transpose()?;
        let options = AuditOptions {
            slo: slo.clone(),
            is_graded: verdicts.is_some(),
            finish_reasons: spec.finish_reasons.clone(),
            ..AuditOptions::default()
        };
        Ok(Source::open(&locate(path), &mut reader)?.audit(vec![options], verdicts.as_mut())?.remove(0))
    };
    if let Some(claim) = claim {
        let others: Vec<_> = spec.other_runs.iter().map(|path| beside(path, None)).collect::<Result<_>>()?;
        report.check_claims(&claim.figures, &others);
        report.doubt_separators(&claim.ambiguous);
    }
    if has_scenario {
        let fleet = spec.fleet.as_ref().map(|path| beside(path, spec.fleet_quality.as_ref())).transpose()?;
        report.add_scenario(&spec.plan, &other_slos, fleet.as_ref()).map_err(Error::invalid)?;
    }
    if let Some(profile) = spec.profile.as_deref().map(locate) {
        report.findings.push(crate::fit::against_profile(&report, &profile)?);
        reader.digest(&profile)?;
    }
    if let Some(price) = &spec.price {
        report.add_bill(price).map_err(Error::invalid)?;
    }
    if let Some((source, boundary)) = &spec.energy {
        let meter = match source {
            EnergySource::Joules(joules) => Meter::Joules(*joules),
            EnergySource::PowerLog(path) => Meter::Power(reader.power(&locate(path))?),
        };
        report.add_energy(&meter, boundary.clone()).map_err(Error::invalid)?;
    }

    report.source.provenance = Some(provenance(path, spec, reader));
    Ok(report)
}

/// Refuses a report that would not show what was asked of its groups and periods.
fn check_slices(report: &RunReport, spec: &AuditSpec) -> Result<()> {
    if report.slices.has_too_many_periods {
        let most = words::whole(audit::MAX_PERIODS as u64);
        refuse!("--every would give more than {most} periods. Give a longer period, or a shorter --window");
    }
    if let Some(name) = spec.grouping.unused_slo(report) {
        let groups = report.slices.groups.iter().flatten();
        let names = words::list(groups.take(10).map(|group| &group.slice.name));
        refuse!(
            "--group-slo names {name}, and no request is in such a group. The largest groups are: {names}"
        );
    }
    Ok(())
}

/// What a report of `path` was computed from: the options, and the files that `reader` has read.
pub fn provenance(path: &Path, spec: &AuditSpec, mut reader: Reader) -> Provenance {
    let quickly_hashed = reader.quickly_hashed.take().unwrap_or_default();
    let file = |(path, hash): (PathBuf, _)| {
        let (sha256, xxh128) =
            if quickly_hashed.contains(&path) { (None, Some(hash)) } else { (Some(hash), None) };
        FileDigest { path: path.display().to_string(), sha256, xxh128 }
    };
    Provenance {
        tool: "goodput".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        path: path.display().to_string(),
        parameters: spec.masked_parameters(),
        files: reader.into_digests().into_iter().map(file).collect(),
    }
}

/// Writes a run's reports beside its ledger, which it reads from the file as anyone else would.
pub fn save_run(folder: &Path, spec: &AuditSpec, context: &Context) -> Result<Outcome> {
    let report = audit(folder, spec, Keep::Tasks)?;
    let page = render::run_page(&report, context.page(&command_of(&report)));
    Outcome::save(Report::Run(Box::new(report)), &page, folder, context)
}

impl Source {
    fn open(path: &Path, reader: &mut Reader) -> Result<Self> {
        if path.join(STUDY_FILE).exists() || path.join(GRID_FILE).exists() {
            refuse!("{} holds a sweep or a search. Name one of the runs in it", path.display());
        }
        if !StoredRun::is_run(path) {
            return Ok(Self::Log(Box::new(reader.log(path)?)));
        }
        let run = StoredRun::open(path)?;
        run.files().iter().try_for_each(|file| reader.digest(file))?;
        let labels = reader.labels_of_run(&run.manifest);
        Ok(Self::Run(Box::new(run), labels))
    }

    /// A run's own scrapes, with those of another file.
    fn metrics(&self, other: Option<PathBuf>, reader: &mut Reader) -> Result<Option<Metrics>> {
        let mut open = |path: PathBuf| -> Result<Metrics> {
            let metrics = Metrics::open(&path)?;
            reader.digest(&path)?;
            Ok(metrics)
        };
        let (own, epoch) = match self {
            Self::Run(run, _) => (
                Some(run.files()[0].with_file_name(METRICS_FILE)).filter(|path| path.exists()),
                run.manifest.epoch(),
            ),
            Self::Log(imported) => (None, imported.log.epoch),
        };
        let own = own.map(&mut open).transpose()?;
        let Some(other) = other.map(open).transpose()? else { return Ok(own) };
        if epoch.is_none() && other.is_wall_clock {
            refuse!("{NO_CLOCK}");
        }
        Ok(Some(audit::joined_metrics(own, other, epoch.unwrap_or_default())))
    }

    /// The spec's window, counted from the start of the log.
    fn window(&self, spec: &AuditSpec) -> Result<Option<Interval>> {
        let Some(Interval { start, end }) = spec.window.filter(|_| spec.is_window_dated) else {
            return Ok(spec.window);
        };
        let epoch = if let Self::Log(imported) = self { imported.log.epoch } else { None };
        let Some(epoch) = epoch else {
            refuse!(
                "--window has dates, which only a log with dates can take. Give times from the start, as in 10s..70s"
            );
        };
        if end <= epoch {
            refuse!("--window ends before the log's first request. Check its dates and their offsets");
        }
        Ok(Some(Interval { start: start.max(epoch) - epoch, end: end - epoch }))
    }

    /// Refuses groups and periods that its records cannot have.
    fn check_slices(&self, spec: &AuditSpec) -> Result<()> {
        let (classes, holds) = match self {
            Self::Run(run, _) => (&run.manifest.workload.classes, LogContents::LEDGER),
            Self::Log(imported) => (&imported.log.classes, imported.log.holds),
        };
        if !holds.records && !spec.grouping.by.is_empty() {
            refuse!(
                "--by needs a record of each request, and this is only a summary. Ask for the per-request log"
            );
        }
        if spec.every.is_some() && !(holds.records && holds.start_times) {
            refuse!(
                "--every needs the time at which each request was sent, which the log lacks. If a column has it, name it with --map"
            );
        }
        let is_mix = classes.iter().any(|class| class.name.is_some());
        if is_mix && !spec.grouping.slos.is_empty() && spec.grouping.by != ["class"] {
            refuse!(
                "the classes of this mix decide each request's SLO. To give one another, use --by class with --group-slo"
            );
        }
        Ok(())
    }

    /// Refuses an SLO that no request could miss, since embeddings and rerank have no tokens to time.
    fn check_slos(&self, spec: &AuditSpec) -> Result<()> {
        let (units, classes) = match self {
            Self::Run(run, _) => (run.manifest.workload.units(), &run.manifest.workload.classes),
            Self::Log(imported) => (imported.log.units, &imported.log.classes),
        };
        let is_pooling = units.headline() == Unit::Inputs;
        let is_pooling_class = |name: &str| {
            classes.iter().any(|it| it.name.as_deref() == Some(name) && it.unit() == Unit::Inputs)
        };
        let of_groups = spec.grouping.slos.iter().filter(|(name, _)| is_pooling || is_pooling_class(name));
        let own = spec.slo.iter().filter(|_| is_pooling).map(|slo| ("--slo", slo));
        match own
            .chain(of_groups.map(|(_, slo)| ("--group-slo", slo)))
            .find(|(_, slo)| slo.only_e2e().is_none())
        {
            Some((flag, slo)) => refuse!(
                "{flag} has {slo}, but embeddings and rerank have no tokens to time. Give a threshold on the whole request, as in e2e=200ms or e2e:p99=200ms"
            ),
            None => Ok(()),
        }
    }

    fn subject(&self) -> Subject {
        match self {
            Self::Run(run, _) => Subject::Run { manifest: Box::new(run.manifest.clone()), start: run.start },
            Self::Log(imported) => Subject::Log(Box::new(imported.log.clone())),
        }
    }

    /// Answers every question in one pass over the requests.
    fn audit(
        self,
        all_options: Vec<AuditOptions>,
        mut verdicts: Option<&mut Verdicts>,
    ) -> Result<Vec<RunReport>> {
        let finish_rules = self.subject().finish_rules(&all_options[0]);
        let grouping = all_options[0].grouping.clone();
        let mut audits: Vec<_> =
            all_options.into_iter().map(|options| Audit::new(self.subject(), options)).collect();
        let mut add = |task: &mut Task| {
            task.attempts.iter_mut().for_each(|attempt| finish_rules.apply(&mut attempt.ending));
            if let Some(verdicts) = &mut verdicts {
                verdicts.join(task);
            }
            grouping.classify(task);
            audits.iter_mut().for_each(|audit| audit.add(task));
        };
        let closing = match self {
            Self::Run(mut run, labels) => {
                while let Some(mut task) = run.next_task()? {
                    if labels.apply(&mut task) {
                        add(&mut task);
                    }
                }
                run.closing
            }
            Self::Log(imported) => {
                imported.each_task(add);
                LedgerSummary::default()
            }
        };
        Ok(audits.into_iter().map(|audit| audit.finish(&closing)).collect())
    }
}
