//! What `sweep` and `search` share: a folder of runs that can be resumed, and its report.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use audit::{Audited, Keep, Screen, SearchReport, Sweep, Worksheet};
use ledger::{
    Axis, Design, MANIFEST_FILE, Manifest, Purpose, RunFolder, STUDY_FILE, StopRule, StoredRun, Study,
    StudyRun,
};
use render::{Context, Document};
use serde::Serialize;
use workload::Spread;

use crate::exit::{self, Failure, INTERRUPTED, interrupt_flag};
use crate::output;
use crate::run::{self, Args, Setup, Variation};
use crate::sheet::{self, Given, Parameters};

pub struct Driver<'a> {
    setup: Setup<'a>,
    base: Variation,
    folder: PathBuf,
    study: Study,
    pub runs: Vec<Audited>,
    interrupt: Arc<AtomicBool>,
    stops_overload: bool,
    is_announced: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Report {
    Sweep(Box<Sweep>),
    Search(Box<SearchReport>),
}

/// The run at one load.
pub fn vary(base: &Variation, axis: Axis, load: f64) -> Variation {
    match axis {
        Axis::Concurrency => Variation { concurrency: Some(load as u32), ..base.clone() },
        Axis::Rate => Variation { rate: Some(load), ..base.clone() },
        Axis::InputTokens => Variation { input: Some(Spread::fixed(load as u32)), ..base.clone() },
    }
}

impl<'a> Driver<'a> {
    /// Every one of `loads` is checked before any is sent.
    pub fn open(
        args: &'a Args,
        axis: Axis,
        design: Design,
        loads: &[f64],
        stops_overload: bool,
    ) -> Result<Self, Failure> {
        let mut base = Variation::of(&args.work);
        let folder = base.folder(args.record.out.as_ref());
        let earlier = Study::open(&folder)?;
        if earlier.is_none() {
            RunFolder::check_free(&folder)?;
        }
        let setup = Setup::new(args, &vary(&base, axis, loads[0]), Default::default())?;
        loads.iter().try_for_each(|&load| setup.plan(&vary(&base, axis, load)).map(drop))?;
        setup.check_rows(&vary(&base, axis, loads[0]))?;
        let settings = settings(args, &setup.plan(&vary(&base, axis, 1.0))?.manifest, &design);
        let mut study = Study {
            format: ledger::FORMAT,
            id: base.run_id.clone(),
            axis,
            design,
            settings,
            runs: Vec::new(),
        };
        if let Some(earlier) = earlier {
            check_same(&earlier, &study).map_err(|difference| {
                Failure::usage(format!(
                    "{} holds runs with {difference}. Repeat their flags to resume, or choose another --out",
                    folder.display()
                ))
            })?;
            (study.id, study.runs) = (earlier.id, earlier.runs);
        }
        let runs = audit_all(&folder, &study, &BTreeMap::new(), Keep::Tasks)?;
        if !runs.is_empty() {
            let ended = runs.iter().filter(|(_, sheet)| sheet.is_settled()).count();
            output::note(&format!(
                "Resuming {}, where {ended} of {} runs reached their end.",
                folder.display(),
                runs.len()
            ));
        }
        for (run, _) in runs.iter().filter(|_| setup.spends_rows()) {
            base.after = base.after.max(rows_spent(&folder.join(&run.folder))?);
        }
        study.save(&folder)?;
        Ok(Self {
            setup,
            base,
            folder,
            study,
            runs,
            interrupt: interrupt_flag(),
            stops_overload,
            is_announced: false,
        })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    /// `round` is added to the seed, so that runs of one round have the same draws, and repeats have new ones.
    pub fn run(
        &mut self,
        title: &str,
        load: f64,
        purpose: Purpose,
        round: u64,
        stop: Option<StopRule>,
    ) -> Result<&Worksheet, Failure> {
        let (axis, number, is_alone) =
            (self.study.axis, self.study.runs.len() + 1, purpose == Purpose::Alone);
        let base = Variation {
            run_id: format!("{}-{number}", self.study.id),
            seed: self.base.seed.wrapping_add(round),
            stop,
            is_alone,
            ..self.base.clone()
        };
        let plan = self.setup.plan(&vary(&base, axis, load))?;
        if !std::mem::replace(&mut self.is_announced, true) {
            run::announce(&plan, &self.setup);
        }
        output::note("");
        output::note(&format!("{title}: {}", render::load(&plan.manifest.load, &plan.manifest.workload)));
        let name = if is_alone { "alone".into() } else { format!("{}-{load}", axis.key().replace('_', "-")) };
        let run = StudyRun { folder: format!("{number:02}-{name}"), load, purpose };
        self.study.runs.push(run.clone());
        self.study.save(&self.folder)?;

        let out = self.folder.join(&run.folder);
        let sheet = run::perform(&self.setup, plan, &out, self.interrupt.clone(), self.stops_overload)?;
        output::note(&format!("{:12}{}", "Result", render::in_brief(&sheet)));
        if self.setup.spends_rows() {
            self.base.after = rows_spent(&out)?;
        }
        self.runs.push((run, sheet));
        Ok(&self.runs[self.runs.len() - 1].1)
    }

    pub fn finish(self) -> Result<ExitCode, Failure> {
        let format = self.setup.args.record.format;
        let report = Report::new(&self.folder, &self.study, &self.runs, None, None)?;
        let command = crate::files::command("report", &[&self.folder], &BTreeMap::new());
        let page = report.page(&self.runs, Context { language: format.language(), command: &command });
        format.save(&self.folder, &report, Report::lay_out, &page)?;
        output::note("");
        format.print(&report, Report::lay_out)?;
        output::saved(&self.folder);
        Ok(if self.is_interrupted() { ExitCode::from(INTERRUPTED) } else { report.exit_code() })
    }
}

impl Report {
    /// Of a stored sweep or search, under the reader's own promise, screen or requirement.
    pub fn recompute(
        folder: &Path,
        study: &Study,
        given: &Given<Parameters>,
        screen: Option<Screen>,
        keep: Keep,
    ) -> Result<(Self, Vec<Audited>), Failure> {
        if let Some(flag) = given
            .raw
            .keys()
            .find(|flag| !matches!(flag.as_str(), "slo" | "window" | "set" | "require" | "server-metrics"))
        {
            return Err(Failure::usage(format!(
                "--{flag} is for one run. Name one of the folders in {}",
                folder.display()
            )));
        }
        let runs = audit_all(folder, study, &given.raw, keep)?;
        Ok((Self::new(folder, study, &runs, screen, given.values.evidence.require)?, runs))
    }

    fn new(
        folder: &Path,
        study: &Study,
        runs: &[Audited],
        screen: Option<Screen>,
        require: Option<f64>,
    ) -> Result<Self, Failure> {
        let refuse =
            |problem: &str| Failure::usage(format!("{}: {problem}", folder.join(STUDY_FILE).display()));
        if runs.is_empty() {
            return Err(refuse("none of its runs began. Repeat the command to resume"));
        }
        Ok(match &study.design {
            Design::Sweep { loads, screen: own, .. } => {
                let own =
                    own.as_deref().map(str::parse).transpose().map_err(|problem: String| refuse(&problem))?;
                Self::Sweep(Sweep::new(study.axis, loads, screen.or(own), runs).into())
            }
            Design::Search(terms) => {
                let terms = ledger::SearchTerms { require: require.unwrap_or(terms.require), ..*terms };
                Self::Search(SearchReport::new(study.axis, terms, runs).into())
            }
        })
    }

    pub fn lay_out(&self) -> Document {
        match self {
            Self::Sweep(sweep) => render::sweep(sweep),
            Self::Search(search) => render::search(search),
        }
    }

    pub fn page(&self, runs: &[Audited], context: Context) -> String {
        match self {
            Self::Sweep(sweep) => render::sweep_page(sweep, runs, context),
            Self::Search(search) => render::search_page(search, runs, context),
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        exit::shown(match self {
            Self::Sweep(sweep) => sweep.require.is_none() || sweep.highest_required.is_some(),
            Self::Search(search) => search.bracket().passes.is_some(),
        })
    }
}

/// A run that was killed before it had a folder is left out.
fn audit_all(
    folder: &Path,
    study: &Study,
    given: &BTreeMap<String, Vec<String>>,
    keep: Keep,
) -> Result<Vec<Audited>, Failure> {
    let require = match study.design {
        Design::Sweep { require, .. } => require,
        Design::Search(terms) => Some(terms.require),
    };
    let mut raw = given.clone();
    if let Some(share) = require {
        raw.entry("require".into()).or_insert(vec![share.to_string()]);
    }
    let parameters = Given::parse(&raw)?;
    let begun = study.runs.iter().filter(|run| folder.join(&run.folder).join(MANIFEST_FILE).exists());
    begun
        .map(|run| {
            Ok((
                run.clone(),
                sheet::compute(&folder.join(&run.folder), &parameters, &Path::to_path_buf, keep)?,
            ))
        })
        .collect()
}

/// Stages, repeats, the screen and the budget may change. What would make the runs unlike each other may not.
fn settings(args: &Args, manifest: &Manifest, design: &Design) -> BTreeMap<String, String> {
    let configuration = manifest.configuration();
    let known = configuration.fields().filter_map(|(field, value)| Some((field, value?.to_owned())));
    let own = [
        ("command", Some(if matches!(design, Design::Search(_)) { "search" } else { "sweep" }.into())),
        ("slo", manifest.slo.as_ref().map(ToString::to_string)),
        ("seed", Some(manifest.workload.seed.to_string())),
        ("requests", args.work.load.requests.map(|tasks| tasks.to_string())),
        ("duration", args.work.load.duration.map(|length| length.to_string())),
    ];
    known
        .chain(own.into_iter().filter_map(|(key, value)| Some((key, value?))))
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

fn check_same(earlier: &Study, now: &Study) -> Result<(), String> {
    if earlier.axis != now.axis {
        return Err(format!("a varying {}", earlier.axis.key()));
    }
    let mut keys = earlier.settings.keys().chain(now.settings.keys());
    keys.find(|&key| earlier.settings.get(key) != now.settings.get(key)).map_or(Ok(()), |key| {
        let [then, now] = [earlier, now].map(|study| study.settings.get(key).map_or("none", String::as_str));
        Err(format!("another {key} ({then}, and now {now})"))
    })
}

/// The conversations that this run and those before it have taken from the datasets.
fn rows_spent(path: &Path) -> Result<u64, Failure> {
    let mut run = StoredRun::open(path)?;
    let mut spent = run.manifest.workload.first_row;
    while let Some(task) = run.next_task()? {
        spent +=
            u64::from(task.kind == ledger::TaskKind::Load && task.origin.turn.is_none_or(|turn| turn == 1));
    }
    Ok(spent)
}
