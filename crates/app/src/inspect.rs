//! Listing the slowest, failed and wrongly answered requests of a run or a log, and showing one whole.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use audit::{Inspection, Keep};
use ledger::{Exchange, Metric, StoredRun};

use crate::compute::audit;
use crate::options::required;
use crate::spec::values::whole;
use crate::{AuditSpec, Context, Options, Outcome, Report, Result, Spec};

/// How long a list is when it is the only one, and when all are shown.
const ALONE: usize = 20;
const TOGETHER: usize = 5;

/// Which requests of which run or log to show.
pub struct InspectSpec {
    path: PathBuf,
    audit: AuditSpec,
    shown: Shown,
}

enum Shown {
    Lists { slowest: bool, by: Option<Metric>, failed: bool, wrong: bool, most: usize },
    Request(String),
}

impl Spec for InspectSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let shown = match options.text("request") {
            Some(id) => Shown::Request(id.trim().into()),
            None => {
                let by = options.get("by", Metric::named)?;
                let named = [
                    options.switch("slowest")? || by.is_some(),
                    options.switch("failed")?,
                    options.switch("wrong")?,
                ];
                let is_alone = named.iter().filter(|&&is_named| is_named).count() == 1;
                let [slowest, failed, wrong] = if named == [false; 3] { [true; 3] } else { named };
                let most = options.get("limit", whole::<1, 1_000_000>)?.map(|most| most as usize);
                Shown::Lists {
                    slowest,
                    by,
                    failed,
                    wrong,
                    most: most.unwrap_or(if is_alone { ALONE } else { TOGETHER }),
                }
            }
        };
        Ok(Self {
            shown,
            audit: AuditSpec::read(options)?,
            path: required("a run or a log", options.path("path")?)?,
        })
    }
}

/// Lists the requests that most need a look, or shows one whole.
pub fn inspect(spec: &InspectSpec, _: &Context) -> Result<Outcome> {
    let (report, path) = (audit(&spec.path, &spec.audit, Keep::Attempts)?, spec.path.display());
    if !report.source.contents().records {
        refuse!("{path} is only a summary, with no record of any request. Give the per-request log");
    }
    let mut inspection = Inspection::of(&report);
    match &spec.shown {
        &Shown::Lists { slowest, by, failed, wrong, most } => {
            inspection.by = by;
            inspection.slowest = slowest.then(|| report.slowest(by, most));
            inspection.failed = failed.then(|| report.failed(most));
            inspection.wrong = wrong.then(|| report.wrong(most));
        }
        Shown::Request(id) => {
            let missing = || invalid!("{path} has no request `{id}`. Leave out --request to list some ids");
            inspection.request = Some(report.whole_request(id).ok_or_else(missing)?);
        }
    }
    if inspection.is_run {
        add_stored_text(&spec.path, &mut inspection)?;
    }
    Ok(Report::Inspection(Box::new(inspection)).into())
}

/// Adds the prompts, answers and raw failures that a run stored, which a report does not keep.
fn add_stored_text(path: &Path, inspection: &mut Inspection) -> Result<()> {
    let mut run = StoredRun::open(path)?;
    let mut texts: HashMap<_, _> =
        inspection.shown().map(|request| (request.id.clone(), (None, None))).collect();
    while let Some(task) = run.next_task()? {
        if let Some((text, attempt)) =
            texts.get_mut(&task.id).zip(task.completing_attempt().or(task.attempts.last()))
        {
            let prompt = task.attempts.iter().find_map(|attempt| attempt.ending.prompt.clone());
            *text = (prompt, attempt.ending.text.clone());
        }
    }
    inspection.shown().for_each(|request| (request.prompt, request.answer) = texts[&request.id].clone());
    if let Some(whole) = &mut inspection.request {
        whole.exchanges = Exchange::read_all(&run.files()[0].with_file_name(""))?;
        whole.exchanges.retain(|exchange| exchange.task == whole.summary.id);
    }
    Ok(())
}
