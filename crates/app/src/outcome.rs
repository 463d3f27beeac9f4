//! What a job returns: its report, whether that passes, and where it was saved.

use std::path::{Path, PathBuf};

use audit::{
    BatchReport, Comparison, Forecast, Grid, Ranking, RequireVerdict, RunReport, SearchReport, Sweep,
    Verification,
};
use fleet::{Checked, FitReport, SettingsReport, Severity, Tuning, WhatIf};
use render::View;
use serde::Serialize;

use crate::context::Context;
use crate::error::Result;
use crate::options::Texts;

/// The result of a job.
pub struct Outcome {
    pub report: Report,
    pub status: Status,
    /// The folder that holds the ledgers and the reports, if the job wrote one.
    pub folder: Option<PathBuf>,
    /// What to tell the user after the report.
    pub notes: Vec<String>,
}

/// How a job that gave a report ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Whatever was required holds, or nothing was required.
    Passed,
    /// What was required is not confirmed.
    Failed,
    /// It was cancelled, and the report covers what was sent until then.
    Interrupted,
    /// The server went away or stopped accepting the key, or the disk filled. The report covers what there is.
    Unmeasured,
}

/// Each kind of report. It serializes to the JSON that programs rely on.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Report {
    Run(Box<RunReport>),
    Sweep(Box<Sweep>),
    Search(Box<SearchReport>),
    Grid(Box<Grid>),
    DryRun(Box<Forecast>),
    DrySweep {
        format: u32,
        stages: Vec<Forecast>,
    },
    Comparison(Box<Comparison>),
    Ranking(Box<Ranking>),
    Verification(Box<Verification>),
    Inspection(Box<audit::Inspection>),
    Batches(Box<BatchReport>),
    Fit(Box<FitReport>),
    WhatIf(Box<WhatIf>),
    Settings(Box<SettingsReport>),
    Tuning(Box<Tuning>),
    HpaCheck(Checked),
    HpaReplay(fleet::hpa::Replay),
    /// A run's first request, with its secrets masked.
    Request {
        format: u32,
        curl: String,
        request: ledger::HttpRequest,
    },
    /// A Kubernetes manifest or a Slurm script.
    Job {
        script: String,
        run_id: String,
        start_at: String,
    },
}

impl Report {
    pub fn json(&self) -> String {
        json(self)
    }

    /// The report for a terminal.
    pub fn text(&self, view: View) -> String {
        let document = match self {
            Self::Run(report) => render::run_report(report),
            Self::Sweep(sweep) => render::sweep(sweep),
            Self::Search(search) => render::search(search),
            Self::Grid(grid) => render::grid(grid),
            Self::Ranking(ranking) => render::ranking(ranking),
            Self::DryRun(forecast) => render::forecasts(std::slice::from_ref(forecast)),
            Self::DrySweep { stages, .. } => render::forecasts(stages),
            Self::Comparison(comparison) => render::comparison(comparison),
            Self::Inspection(inspection) => render::inspection(inspection),
            Self::Batches(batches) => render::batches(batches),
            Self::Fit(fit) => render::fit(fit),
            Self::WhatIf(ranking) => render::what_if(ranking),
            Self::Settings(settings) => render::settings(settings),
            Self::Tuning(tuning) => render::tuning(tuning),
            Self::HpaCheck(checked) => render::checked(checked),
            Self::HpaReplay(replay) => render::replay(replay),
            Self::Verification(verification) => render::verification(verification),
            Self::Request { curl, .. } => return format!("{curl}\n"),
            Self::Job { script, .. } => return script.clone(),
        };
        document.terminal(view)
    }

    /// What stopped a search, such as an outage.
    pub(crate) fn mishap(&self) -> Option<String> {
        let Self::Search(search) = self else { return None };
        search.common.mishap.as_ref().map(|finding| finding.message.to_string())
    }

    fn passes(&self) -> bool {
        match self {
            Self::Run(report) => report.verdict().is_none_or(|verdict| verdict == RequireVerdict::Pass),
            Self::Sweep(sweep) => sweep.verdict().is_none_or(|verdict| verdict == RequireVerdict::Pass),
            Self::Grid(grid) => grid.verdict().is_none_or(|verdict| verdict == RequireVerdict::Pass),
            Self::Ranking(ranking) => ranking.passes(),
            Self::Search(search) => search.bracket().passes.is_some(),
            Self::Comparison(comparison) => comparison.passes(),
            Self::Verification(verification) => verification.verified,
            Self::WhatIf(ranking) => ranking.winner.is_some(),
            Self::Settings(settings) => settings.winner.is_some(),
            Self::Tuning(tuning) => tuning.recommended.is_some(),
            Self::HpaCheck(checked) => checked.findings.iter().all(|it| it.severity != Severity::Fault),
            _ => true,
        }
    }
}

impl From<Report> for Outcome {
    fn from(report: Report) -> Self {
        let status = if report.passes() { Status::Passed } else { Status::Failed };
        Self { report, status, folder: None, notes: Vec::new() }
    }
}

impl Outcome {
    /// Saves a report in its folder as a page, as JSON and as text. On a full disk, the report is still returned.
    pub(crate) fn save(report: Report, page: &str, folder: &Path, context: &Context) -> Result<Self> {
        let page_file = folder.join("report.html");
        let saved = ledger::save(&page_file, page)
            .and_then(|()| ledger::save(&folder.join("report.json"), report.json()))
            .and_then(|()| {
                ledger::save(&folder.join("report.txt"), report.text(View::full(context.language)))
            });
        match saved {
            Err(cause) if cause.is_out_of_space() => {
                let notes = vec![format!("The report is not saved: {cause}")];
                return Ok(Self { report, status: Status::Unmeasured, folder: Some(folder.into()), notes });
            }
            saved => saved?,
        }
        let mut notes = vec![words::saved::page(page_file.display().to_string())];
        if !matches!(report, Report::Tuning(_) | Report::Settings(_)) {
            const EXAMPLE: &str = "ttft=1s,e2e=12s";
            let slo = match &report {
                Report::Run(run) => Some(&run.slo),
                Report::Sweep(sweep) => Some(&sweep.common.slo),
                Report::Search(search) => Some(&search.common.slo),
                Report::Grid(grid) => grid.sweeps.first().map(|it| &it.sweep.common.slo),
                _ => None,
            };
            let again = crate::files::command("report", &[folder], &Texts::new())
                + " --slo "
                + slo.map_or(EXAMPLE, |slo| slo.example(EXAMPLE));
            notes.push(words::saved::folder(folder.display().to_string(), again));
        }
        let notes = notes.iter().map(|note| note.get(context.language).into()).collect();
        Ok(Self { folder: Some(folder.into()), notes, ..report.into() })
    }
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("a report has only string keys") + "\n"
}

/// YAML with nothing folded over lines, where it would be hard to read and to search for.
pub(crate) fn yaml(documents: &[serde_json::Value]) -> String {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_multiple_with_options(documents, options).expect("it has only string keys")
}
