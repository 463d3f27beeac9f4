//! A study is a sweep or a search: runs of one workload at different loads. This reads one and sums it up.

mod imported;

use std::path::Path;

use audit::{
    AuditedRun, Entrant, Grid, GridSweep, Keep, Level, Pricing, Provenance, RunReport, Screen, SearchReport,
    Sweep,
};
use ledger::{Design, GRID_FILE, GridPlan, MANIFEST_FILE, STUDY_FILE, Shape, Slo, Study};

use crate::compute::audit;
use crate::files::{FilesSpec, Form};
use crate::{AuditSpec, Context, Error, Report, Result};

/// What a path holds, audited.
pub enum Audited {
    Run(Box<RunReport>),
    Study(Summary),
}

/// The report of a study, with those of its runs.
pub enum Summary {
    Sweep(Box<Sweep>, Vec<AuditedRun>),
    Search(Box<SearchReport>, Vec<AuditedRun>),
    /// The runs of each of its sweeps.
    Grid(Box<Grid>, Vec<Vec<AuditedRun>>),
}

/// How to judge the runs of a study.
#[derive(Clone, Copy)]
pub struct Judging<'a> {
    pub spec: &'a AuditSpec,
    pub keep: Keep,
    /// It replaces a sweep's own percentile check.
    pub screen: Option<&'a Screen>,
}

impl Audited {
    /// Audits a run, a log, a study of ours, or someone else's sweep.
    pub fn open(path: &Path, judging: Judging) -> Result<Self> {
        if path.join(ledger::TUNING_FILE).exists() {
            let folder = path.display();
            refuse!(
                "{folder} holds a tuning, whose report is report.html in it. Name one of the searches in it, or compare several"
            );
        }
        if let Some(summary) = Summary::open(path, judging)? {
            return Ok(Self::Study(summary));
        }
        match audit(path, judging.spec, judging.keep) {
            Ok(report) => Ok(Self::Run(Box::new(report))),
            Err(not_a_log) => imported::open(path, judging)?.map(Self::Study).ok_or(not_a_log),
        }
    }

    pub fn reports(&self) -> Vec<&RunReport> {
        match self {
            Self::Run(report) => vec![report],
            Self::Study(summary) => summary.reports(),
        }
    }

    /// It as a side of a ranking.
    pub fn entrant(&self, name: String) -> Result<Entrant> {
        Ok(match self {
            Self::Run(report) => Entrant::of_run(name, report),
            Self::Study(Summary::Sweep(sweep, runs)) => Entrant::of_sweep(name, sweep, runs),
            Self::Study(Summary::Search(search, runs)) => Entrant::of_search(name, search, runs),
            Self::Study(Summary::Grid(..)) => refuse!(
                "{name} has several request lengths, which are unlike work. Name the folder of one of its sweeps, or \
                 give a table of one length"
            ),
        })
    }
}

impl Summary {
    /// `None` if the folder holds no study of ours.
    fn open(folder: &Path, judging: Judging) -> Result<Option<Self>> {
        if let Some(plan) = GridPlan::open(folder)? {
            return Self::of_grid(folder, &plan, judging).map(Some);
        }
        let Some(study) = Study::open(folder)? else { return Ok(None) };
        // A search that is judged by a new SLO of percentiles needs no more attainment than they imply.
        let slo = judging.spec.slo.as_ref().filter(|_| matches!(study.design, Design::Search(_)));
        let spec = judging.spec.clone().or_require([slo.and_then(Slo::implied_attainment), None]);
        let runs = audit_runs(folder, &study, &spec, judging.keep)?;
        Self::new(folder, &study, runs, judging.screen).map(Some)
    }

    /// `screen` replaces the study's own.
    pub fn new(folder: &Path, study: &Study, runs: Vec<AuditedRun>, screen: Option<&Screen>) -> Result<Self> {
        let refusal = |problem: String| Error::in_file(&folder.join(STUDY_FILE), problem);
        if runs.is_empty() {
            return Err(refusal("none of its runs began. Repeat the command to resume".into()));
        }
        let provenance = joined(folder, Some(STUDY_FILE), provenances(&runs), screen)?;
        Ok(match &study.design {
            Design::Sweep { loads, screen: own, .. } => {
                let own = own.as_deref().map(str::parse).transpose().map_err(refusal)?;
                screen
                    .iter()
                    .try_for_each(|it| it.check_for(runs[0].1.figures.units))
                    .map_err(Error::invalid)?;
                let mut sweep = Sweep::new(study.axis, loads, screen.cloned().or(own), &runs);
                (sweep.common.provenance, sweep.common.plan) = (provenance, Some(study.clone()));
                Self::Sweep(sweep.into(), runs)
            }
            Design::Search(terms) => {
                let mut search = SearchReport::new(study.axis, *terms, &runs);
                (search.common.provenance, search.common.plan) = (provenance, Some(study.clone()));
                Self::Search(search.into(), runs)
            }
        })
    }

    fn of_grid(folder: &Path, plan: &GridPlan, judging: Judging) -> Result<Self> {
        let (mut sweeps, mut not_run) = (Vec::new(), Vec::new());
        for &shape in &plan.shapes {
            let own = folder.join(shape.folder());
            let has_begun = Study::open(&own)?.is_some_and(|study| begun(&own, &study).next().is_some());
            match if has_begun { Self::open(&own, judging)? } else { None } {
                Some(Self::Sweep(sweep, runs)) => sweeps.push((shape, *sweep, runs)),
                _ => not_run.push(shape),
            }
        }
        if sweeps.is_empty() {
            return Err(Error::in_file(
                &folder.join(GRID_FILE),
                "none of its runs began. Repeat the command to resume",
            ));
        }
        let of_sweeps = sweeps.iter().filter_map(|(_, sweep, _)| sweep.common.provenance.as_ref());
        let provenance = joined(folder, Some(GRID_FILE), of_sweeps, None)?;
        Ok(Self::grid(sweeps, not_run, provenance))
    }

    fn grid(
        sweeps: Vec<(Shape, Sweep, Vec<AuditedRun>)>,
        not_run: Vec<Shape>,
        provenance: Option<Provenance>,
    ) -> Self {
        let (sweeps, runs) =
            sweeps.into_iter().map(|(shape, sweep, runs)| (GridSweep { shape, sweep }, runs)).unzip();
        Self::Grid(Grid::new(sweeps, not_run, provenance).into(), runs)
    }

    pub fn reports(&self) -> Vec<&RunReport> {
        let runs = match self {
            Self::Sweep(_, runs) | Self::Search(_, runs) => std::slice::from_ref(runs),
            Self::Grid(_, runs) => runs,
        };
        runs.iter().flatten().map(|(_, report)| report).collect()
    }

    /// Adds the cost at the load to plan on, and gives the priced levels of each of its sweeps or its search.
    pub fn price(&mut self, pricing: &Pricing) -> Result<Vec<Vec<Level>>> {
        let priced = |mut levels: Vec<Level>| -> Result<_> {
            levels.iter_mut().try_for_each(|level| level.price(pricing)).map_err(Error::invalid)?;
            Ok(levels)
        };
        let of_sweep = |sweep: &mut Sweep, runs: &[AuditedRun]| {
            let levels = priced(Level::of_sweep(sweep, runs))?;
            let best = sweep.best().map(|stage| stage.load);
            sweep.common.price_at(best, &levels);
            Ok(levels)
        };
        match self {
            Self::Sweep(sweep, runs) => Ok(vec![of_sweep(sweep, runs)?]),
            Self::Grid(grid, runs) => {
                grid.sweeps.iter_mut().zip(runs).map(|(it, runs)| of_sweep(&mut it.sweep, runs)).collect()
            }
            Self::Search(search, runs) => {
                let levels = priced(Level::of_search(search, runs))?;
                search.common.price_at(search.final_load().or(search.bracket().passes), &levels);
                Ok(vec![levels])
            }
        }
    }

    /// Prices it, and writes the files that were asked for. `command` makes the report again.
    pub fn write(
        &mut self,
        files: &FilesSpec,
        pricing: &Pricing,
        command: &str,
        context: &Context,
    ) -> Result<()> {
        let (levels, page) = (self.price(pricing)?, context.page(command));
        let curves = match &*self {
            Self::Sweep(sweep, _) => {
                vec![render::Curve::of_study(&sweep.common, sweep.axis, &levels[0], pricing)]
            }
            Self::Search(search, _) => {
                vec![render::Curve::of_study(&search.common, search.axis, &levels[0], pricing)]
            }
            Self::Grid(grid, _) => render::Curve::of_grid(grid, &levels, pricing),
        };
        files.write(&self.reports(), context, |form| match form {
            Form::Html => Ok(self.page(page).into()),
            Form::Markdown => Ok(self.document().markdown(page).into()),
            Form::Workbook => render::levels_workbook(&self.document(), &curves, None, page),
            Form::Csv => Ok(render::levels_table(&curves)),
        })
    }

    pub fn page(&self, context: render::Context) -> String {
        match self {
            Self::Sweep(sweep, runs) => render::sweep_page(sweep, runs, context),
            Self::Search(search, runs) => render::search_page(search, runs, context),
            Self::Grid(grid, runs) => render::grid_page(grid, runs, context),
        }
    }

    fn document(&self) -> render::Document {
        match self {
            Self::Sweep(sweep, _) => render::sweep(sweep),
            Self::Search(search, _) => render::search(search),
            Self::Grid(grid, _) => render::grid(grid),
        }
    }
}

impl From<Summary> for Report {
    fn from(summary: Summary) -> Self {
        match summary {
            Summary::Sweep(sweep, _) => Self::Sweep(sweep),
            Summary::Search(search, _) => Self::Search(search),
            Summary::Grid(grid, _) => Self::Grid(grid),
        }
    }
}

fn provenances(runs: &[AuditedRun]) -> impl Iterator<Item = &Provenance> + Clone {
    runs.iter().filter_map(|(_, report)| report.source.provenance.as_ref())
}

/// A study's plan, if it has one, and the files of all its parts, with the options that every run was judged by.
fn joined<'a>(
    path: &Path,
    plan: Option<&str>,
    parts: impl Iterator<Item = &'a Provenance> + Clone,
    screen: Option<&Screen>,
) -> Result<Option<Provenance>> {
    let Some(first) = parts.clone().next() else { return Ok(None) };
    let mut reader = import::Reader::default();
    plan.map_or(Ok(()), |plan| reader.digest(&path.join(plan)))?;
    let own = crate::compute::provenance(path, &AuditSpec::default(), reader);
    let mut whole = Provenance { parameters: first.parameters.clone(), ..own };
    for file in parts.flat_map(|provenance| &provenance.files) {
        if !whole.files.contains(file) {
            whole.files.push(file.clone());
        }
    }
    whole.parameters.extend(screen.map(|screen| ("screen".into(), vec![screen.to_string()])));
    Ok(Some(whole))
}

/// The shares of requests and of sessions that a study was made for.
fn required_by(study: &Study) -> [Option<f64>; 2] {
    match study.design {
        Design::Sweep { require, require_sessions, .. } => [require, require_sessions],
        Design::Search(terms) => terms.required(),
    }
}

/// Its runs, but for one that was killed before it had a folder.
fn begun<'a>(folder: &'a Path, study: &'a Study) -> impl Iterator<Item = &'a ledger::StudyRun> {
    study.runs.iter().filter(|run| folder.join(&run.folder).join(MANIFEST_FILE).exists())
}

/// Audits each run of a study.
pub fn audit_runs(folder: &Path, study: &Study, spec: &AuditSpec, keep: Keep) -> Result<Vec<AuditedRun>> {
    let spec = spec.clone().or_require(required_by(study));
    begun(folder, study)
        .map(|run| Ok((run.clone(), audit(&folder.join(&run.folder), &spec, keep)?)))
        .collect()
}
