//! Computing a JSON report again from its files.

use std::path::{Path, PathBuf};

use audit::Keep;
use serde_json::json;

use crate::options::required;
use crate::saved::SavedReport;
use crate::verification::Verification;
use crate::{AuditSpec, Context, Options, Outcome, Report, Result, Spec};

/// A JSON report or the run that holds one, and the folder where its files are now.
pub struct VerifySpec {
    path: PathBuf,
    files: Option<PathBuf>,
}

impl Spec for VerifySpec {
    fn read(options: &mut Options) -> Result<Self> {
        Ok(Self { path: required("a JSON report", options.path("path")?)?, files: options.path("files")? })
    }
}

/// Computes a JSON report again from its files, and names whatever differs.
pub fn verify(spec: &VerifySpec, _: &Context) -> Result<Outcome> {
    let path = if spec.path.is_dir() { spec.path.join("report.json") } else { spec.path.clone() };
    let saved = SavedReport::open(&path, spec.files.as_deref())?;
    let figures_only = saved.provenance.version != env!("CARGO_PKG_VERSION");
    let mut files: Vec<_> = saved.changed_files().collect();
    let (mut figures, mut unstated_findings) = (Vec::new(), Vec::new());
    match saved.recompute(&AuditSpec::stored(&saved.provenance.parameters)?, Keep::Nothing) {
        Ok(report) => {
            let read = report.source.provenance.iter().flat_map(|provenance| &provenance.files);
            let unlisted = read.filter(|file| !saved.lists(Path::new(&file.path)));
            files.extend(
                unlisted.map(|file| format!("{} is used now, and the worksheet does not list it", file.path)),
            );
            let stated = || saved.json["findings"].as_array().into_iter().flatten();
            let codes = report.findings.iter().map(|finding| finding.code);
            unstated_findings.extend(codes.filter(|code| !stated().any(|it| it["code"] == code.as_str())));
            figures = audit::mismatches(&saved.json, &json!(report), !figures_only);
        }
        Err(cause) => files.push(format!("it cannot be recomputed: {cause}")),
    }
    let verification = Verification {
        format: 1,
        verified: files.is_empty() && figures.is_empty(),
        files,
        figures,
        figures_only,
        unstated_findings,
        run_id: saved.json["run"]["id"].as_str().unwrap_or_default().into(),
        file_count: saved.provenance.files.len(),
    };
    Ok(Report::Verification(verification).into())
}
