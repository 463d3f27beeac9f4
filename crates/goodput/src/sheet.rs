//! From a path and its parameters to a worksheet. `run`, `report`, `compare` and `verify` all come this way.

mod parameters;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use audit::{Audit, FileDigest, Keep, Meter, Plan, Provenance, Question, Subject, Worksheet};
use import::{Imported, Reader, Verdicts};
use ledger::{Closing, METRICS_FILE, Metrics, STUDY_FILE, StoredRun, Task};

pub use self::parameters::{Given, Judging, Parameters, ReadingArgs};
use crate::declared;
use crate::exit::Failure;
use crate::output::Format;

enum Source {
    Run(Box<StoredRun>),
    Log(Box<Imported>),
}

/// `locate` finds the files that a worksheet names, which may have moved since it was written.
pub fn compute(
    path: &Path,
    given: &Given<Parameters>,
    locate: &dyn Fn(&Path) -> PathBuf,
    keep: Keep,
) -> Result<Worksheet, Failure> {
    let Parameters { judging, reading, evidence, planning } = &given.values;
    let mut reader = Reader::new(reading.options());
    let source = Source::open(&locate(path), &mut reader)?;
    let mut verdicts = evidence.quality.as_ref().map(|path| reader.verdicts(&locate(path))).transpose()?;
    let claim = evidence.claim.as_ref().map(|claim| {
        let file = locate(Path::new(claim));
        reader.claim(file.to_str().filter(|_| file.exists()).unwrap_or(claim))
    });
    let claim = claim.transpose()?;
    let metrics = source.metrics(evidence.server_metrics.as_deref().map(locate), &mut reader)?;
    let question = Question {
        metrics: metrics.map(Arc::new),
        slo: judging.slo.clone(),
        slo_factor: None,
        window: judging.window,
        require: evidence.require,
        declared: declared::parse(&judging.set, &mut wire::Secrets::default()).map_err(Failure::usage)?,
        is_graded: verdicts.is_some(),
        keep,
    };

    let plan = Plan {
        replicas: planning.replicas,
        derate: planning.derate,
        demand: planning.demand,
        rent: planning.rent.clone(),
    };
    let has_scenario = !plan.is_empty() || planning.fleet.is_some();
    let other_slos = Plan::SLO_FACTORS.into_iter().filter(|_| has_scenario);
    let other_slos = other_slos.map(|factor| Question {
        slo_factor: Some(factor),
        metrics: None,
        keep: Keep::Nothing,
        ..question.clone()
    });
    let questions: Vec<_> = [question.clone()].into_iter().chain(other_slos).collect();
    let mut sheets = source.audit(questions, verdicts.as_mut())?;
    let mut sheet = sheets.remove(0);
    sheet.findings.extend(verdicts.and_then(|verdicts| verdicts.unmatched()));

    // Another run is judged by the same limits, over its own window.
    let slo = Some(sheet.slo.limits.clone()).filter(|_| sheet.slo.classes.is_empty());
    let beside = |path: &PathBuf, quality: Option<&PathBuf>, reader: &mut Reader| {
        let mut verdicts = quality.map(|path| reader.verdicts(&locate(path))).transpose()?;
        let question = Question { slo: slo.clone(), is_graded: verdicts.is_some(), ..Question::default() };
        Ok::<_, Failure>(
            Source::open(&locate(path), reader)?.audit(vec![question], verdicts.as_mut())?.remove(0),
        )
    };
    if let Some(claim) = claim {
        let others: Vec<_> = evidence
            .other_run
            .iter()
            .map(|path| beside(path, None, &mut reader))
            .collect::<Result<_, _>>()?;
        sheet.hold(&claim, &others);
    }
    if has_scenario {
        let fleet = planning
            .fleet
            .as_ref()
            .map(|path| beside(path, planning.fleet_quality.as_ref(), &mut reader))
            .transpose()?;
        sheet.plan(&plan, &sheets, fleet.as_ref()).map_err(Failure::usage)?;
    }
    let power = planning.power_log.as_ref().map(|path| reader.power(&locate(path))).transpose()?;
    if let Some(meter) = power.map(Meter::Power).or(planning.energy.map(Meter::Joules)) {
        let boundary = planning.energy_boundary.clone().filter(|boundary| !boundary.trim().is_empty()).ok_or_else(|| {
            Failure::usage("energy means nothing without its boundary. Say what the meter covers, as in --energy-boundary 'whole server, at the wall'")
        })?;
        sheet.meter(&meter, boundary).map_err(Failure::usage)?;
    }

    let files = reader
        .into_digests()
        .into_iter()
        .map(|(path, sha256)| FileDigest { path: path.display().to_string(), sha256 });
    sheet.source.provenance = Some(Provenance {
        tool: "goodput".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        path: path.display().to_string(),
        parameters: without_secrets(given.raw.clone()),
        files: files.collect(),
    });
    Ok(sheet)
}

/// Flags of `report`, by their names.
pub type Flags = BTreeMap<String, Vec<String>>;

pub fn requiring(share: Option<f64>) -> Flags {
    share.map(|share| ("require".to_owned(), vec![share.to_string()])).into_iter().collect()
}

pub fn of(path: &Path, flags: &Flags, keep: Keep) -> Result<Worksheet, Failure> {
    compute(path, &Given::parse(flags)?, &Path::to_path_buf, keep)
}

/// Writes a run's reports beside its ledger, which it reads from the file as anyone else would.
pub fn save(folder: &Path, flags: &Flags, format: Format) -> Result<Worksheet, Failure> {
    let sheet = of(folder, flags, Keep::Tasks)?;
    let context = render::Context { language: format.language(), command: &crate::files::command_of(&sheet) };
    format.save(folder, &sheet, render::worksheet, &render::worksheet_page(&sheet, context))?;
    Ok(sheet)
}

pub fn without_secrets(mut raw: BTreeMap<String, Vec<String>>) -> BTreeMap<String, Vec<String>> {
    let mut secrets = wire::Secrets::default();
    if let Some(pairs) = raw.get_mut("set").filter(|pairs| declared::parse(pairs, &mut secrets).is_ok()) {
        pairs.iter_mut().for_each(|pair| *pair = secrets.redact(pair));
    }
    raw
}

impl Source {
    fn open(path: &Path, reader: &mut Reader) -> Result<Self, Failure> {
        if path.join(STUDY_FILE).exists() {
            return Err(Failure::usage(format!(
                "{} holds a sweep or a search. Name one of the runs in it",
                path.display()
            )));
        }
        if !StoredRun::is_run(path) {
            return Ok(Self::Log(Box::new(reader.log(path)?)));
        }
        let run = StoredRun::open(path)?;
        run.files().iter().try_for_each(|file| reader.digest(file))?;
        Ok(Self::Run(Box::new(run)))
    }

    /// A run's own scrapes, with those of another file.
    fn metrics(&self, other: Option<PathBuf>, reader: &mut Reader) -> Result<Option<Metrics>, Failure> {
        let mut open = |path: PathBuf| Ok::<_, Failure>((Metrics::open(&path)?, reader.digest(&path)?).0);
        let (own, epoch) = match self {
            Self::Run(run) => (
                Some(run.files()[0].with_file_name(METRICS_FILE)).filter(|path| path.exists()),
                run.manifest.epoch(),
            ),
            Self::Log(imported) => (None, imported.log.epoch),
        };
        let own = own.map(&mut open).transpose()?;
        let Some(other) = other.map(open).transpose()? else { return Ok(own) };
        let epoch = epoch
            .or((!other.is_wall_clock).then(Default::default))
            .ok_or_else(|| Failure::usage(crate::prometheus::NO_CLOCK))?;
        Ok(Some(audit::joined_metrics(own, other, epoch)))
    }

    fn subject(&self) -> Subject {
        match self {
            Self::Run(run) => Subject::Run { manifest: Box::new(run.manifest.clone()), start: run.start },
            Self::Log(imported) => Subject::Log(Box::new(imported.log.clone())),
        }
    }

    /// Answers every question in one pass over the tasks.
    fn audit(
        self,
        questions: Vec<Question>,
        mut verdicts: Option<&mut Verdicts>,
    ) -> Result<Vec<Worksheet>, Failure> {
        let mut audits: Vec<_> =
            questions.into_iter().map(|question| Audit::new(self.subject(), question)).collect();
        let mut add = |task: &mut Task| {
            if let Some(verdicts) = &mut verdicts {
                verdicts.join(task);
            }
            audits.iter_mut().for_each(|audit| audit.add(task));
        };
        let closing = match self {
            Self::Run(mut run) => {
                while let Some(mut task) = run.next_task()? {
                    add(&mut task);
                }
                run.closing
            }
            Self::Log(imported) => {
                imported.each_task(add);
                Closing::default()
            }
        };
        Ok(audits.into_iter().map(|audit| audit.finish(&closing)).collect())
    }
}
