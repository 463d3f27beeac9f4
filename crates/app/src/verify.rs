//! Computing a JSON report again from its files.

use std::path::{Path, PathBuf};

use audit::{Keep, Verification};
use ledger::STUDY_FILE;
use serde_json::{Value, json};
use words::{Code, verification as say};

use crate::files::{self, FilesSpec, Form};
use crate::options::{Texts, required};
use crate::saved::SavedReport;
use crate::{AuditSpec, Context, Options, Outcome, Report, Result, Spec};

/// A JSON report or the folder that holds one, and the folder where its files are now.
pub struct VerifySpec {
    path: PathBuf,
    files: Option<PathBuf>,
    reports: FilesSpec,
}

impl Spec for VerifySpec {
    fn read(options: &mut Options) -> Result<Self> {
        Ok(Self {
            reports: FilesSpec::read(options, &[Form::Markdown])?,
            path: required("a JSON report", options.path("path")?)?,
            files: options.path("files")?,
        })
    }
}

/// Computes a JSON report again from its files, and names whatever differs.
pub fn verify(spec: &VerifySpec, context: &Context) -> Result<Outcome> {
    let path = if spec.path.is_dir() { spec.path.join("report.json") } else { spec.path.clone() };
    if !path.exists() && spec.path.join(STUDY_FILE).is_file() {
        let folder = spec.path.display();
        refuse!("{folder} has no report.json to verify. `goodput report {folder} --json` prints one");
    }
    let saved = SavedReport::open(&path, spec.files.as_deref())?;
    let figures_only = saved.provenance.version != env!("CARGO_PKG_VERSION");
    // Only the sweeps and searches of an earlier version list no files.
    let files_checked = !(saved.is_study() && figures_only && saved.provenance.files.is_empty());
    let mut files: Vec<_> = saved.changed_files().collect();
    let (mut figures, mut unstated_findings) = (Vec::new(), Vec::new());
    match recompute(&saved) {
        Ok(report) => {
            if files_checked {
                let read = each(&report["provenance"]["files"], "path");
                let unlisted = read.filter(|file| !saved.lists(Path::new(file)));
                files.extend(unlisted.map(say::unlisted));
            }
            let is_stated = |code: &&str| each(&saved.json["findings"], "code").any(|stated| stated == *code);
            unstated_findings.extend(
                each(&report["findings"], "code").filter(|code| !is_stated(code)).filter_map(Code::named),
            );
            figures = audit::mismatches(&saved.json, &report, !figures_only);
        }
        Err(cause) => files.push(say::cannot_recompute(cause.to_string())),
    }
    let subject = match saved.json["kind"].as_str() {
        Some("sweep" | "grid") => say::the_sweep(),
        Some("search") => say::the_search(),
        _ => say::the_run(saved.json["run"]["id"].as_str()),
    };
    let verification = Verification {
        format: 1,
        verified: files.is_empty() && figures.is_empty(),
        files,
        figures,
        figures_only,
        files_checked,
        unstated_findings,
        subject,
        file_count: saved.provenance.files.len(),
        recomputed_from: saved.provenance_in_place(),
    };
    let folder = Vec::from_iter(spec.files.iter().map(|folder| folder.display().to_string()));
    let command = files::command("verify", &[&spec.path], &Texts::from([("files".into(), folder)]));
    let inputs: Vec<_> = saved.paths().into_iter().chain([path]).collect();
    spec.reports.write_markdown(|| render::verification(&verification), &command, &inputs, context)?;
    Ok(Report::Verification(Box::new(verification)).into())
}

fn recompute(saved: &SavedReport) -> Result<Value> {
    Ok(if saved.is_study() {
        json!(Report::from(saved.recompute_study()?))
    } else {
        json!(saved.recompute(&AuditSpec::stored(&saved.provenance.parameters)?, Keep::Nothing)?)
    })
}

/// The text under `key` in each object of a list.
fn each<'a>(list: &'a Value, key: &'a str) -> impl Iterator<Item = &'a str> {
    list.as_array().into_iter().flatten().filter_map(move |item| item[key].as_str())
}
