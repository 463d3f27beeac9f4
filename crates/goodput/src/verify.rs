//! `goodput verify`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use audit::{FileDigest, Keep, Mismatch, Provenance, Worksheet};
use serde_json::{Value, json};

use crate::exit::{self, Failure};
use crate::output;
use crate::sheet::{self, Given, Parameters};

const MOST_LISTED: usize = 40;
const FIGURES_ONLY: &str =
    "It says that another version of goodput wrote it, so its row, findings and checklist were NOT checked";

/// Recompute a worksheet from its files, and name whatever differs
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  goodput report vendor.csv --json > worksheet.json\n  goodput verify worksheet.json"
)]
pub struct Args {
    /// What `goodput report --json` printed, or a run's report.json
    worksheet: PathBuf,
    /// The folder that holds its files now [default: where it says, else beside it]
    #[arg(long, value_name = "DIR")]
    files: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(args: Args) -> Result<ExitCode, Failure> {
    let path = if args.worksheet.is_dir() { args.worksheet.join("report.json") } else { args.worksheet };
    let saved = Saved::open(&path, args.files.as_deref())?;
    let parameters = Given::parse(&saved.provenance.parameters)?;
    let mut problems: Vec<_> = saved.changed_files().collect();
    let version = &saved.provenance.version;
    let is_other_version = version != env!("CARGO_PKG_VERSION");
    let mut unstated = Vec::new();
    let mismatches = match saved.recompute(&parameters, Keep::Nothing) {
        Ok(sheet) => {
            let read = sheet.source.provenance.iter().flat_map(|provenance| &provenance.files);
            let is_listed = |file: &&FileDigest| {
                saved
                    .provenance
                    .files
                    .iter()
                    .any(|it| saved.locate(Path::new(&it.path)).ends_with(name(&file.path)))
            };
            problems.extend(
                read.filter(|file| !is_listed(file))
                    .map(|file| format!("{} is used now, and the worksheet does not list it", file.path)),
            );
            let stated = || saved.json["findings"].as_array().into_iter().flatten();
            unstated.extend(
                sheet
                    .findings
                    .iter()
                    .map(|it| it.code.as_str())
                    .filter(|&code| !stated().any(|it| it["code"] == code)),
            );
            audit::mismatches(&saved.json, &json!(sheet), !is_other_version)
        }
        Err(failure) => {
            problems.push(format!("it cannot be recomputed: {}", failure.message));
            Vec::new()
        }
    };
    let is_verified = problems.is_empty() && mismatches.is_empty();
    output::result(&if args.json {
        output::json(
            &json!({"format": 1, "verified": is_verified, "files": problems, "figures": mismatches, "figures_only": is_other_version, "unstated_findings": unstated}),
        )
    } else if is_verified {
        let (run, files) = (&saved.json["run"], saved.provenance.files.len());
        let id = run["id"].as_str().unwrap_or_default();
        let caveat = match (is_other_version, unstated.join(", ")) {
            (false, _) => String::new(),
            (true, codes) if codes.is_empty() => format!(" {FIGURES_ONLY}."),
            (true, codes) => format!(" {FIGURES_ONLY}; it lacks these findings: {codes}."),
        };
        let line = format!(
            "VERIFIED: every figure of run {id} follows from its files ({files}), which are unchanged.{caveat}"
        );
        render::printable(&line) + "\n"
    } else {
        describe(&problems, &mismatches)
    })?;
    Ok(exit::shown(is_verified))
}

fn describe(problems: &[String], mismatches: &[Mismatch]) -> String {
    let figures = mismatches.iter().take(MOST_LISTED).map(|Mismatch { key, stated, recomputed }| {
        format!(
            "{key}: the worksheet says {:.200}, and the files give {:.200}",
            stated.to_string(),
            recomputed.to_string()
        )
    });
    let more = mismatches
        .len()
        .checked_sub(MOST_LISTED)
        .filter(|&more| more > 0)
        .map(|more| format!("and {more} more; --json lists all"));
    let lines = problems.iter().cloned().chain(figures).chain(more);
    lines.fold("NOT VERIFIED\n".into(), |text, line| format!("{text}  - {}\n", render::printable(&line)))
}

fn name(path: &str) -> &Path {
    Path::new(path).file_name().map_or(Path::new(path), Path::new)
}

/// A worksheet on disk, and where its files are now.
pub struct Saved {
    json: Value,
    pub provenance: Provenance,
    place: Place,
}

#[derive(Clone)]
enum Place {
    /// At their recorded paths, taken from this folder.
    Under(PathBuf),
    /// All together in this folder.
    Inside(PathBuf),
}

impl Saved {
    pub fn open(path: &Path, folder: Option<&Path>) -> Result<Self, Failure> {
        let refuse = |problem: &str| Failure::usage(format!("{}: {problem}", path.display()));
        let json = import::Reader::worksheet(path)?.filter(|json| json.get("provenance").is_some());
        let json = json
            .ok_or_else(|| refuse("it is not a worksheet. Give what `goodput report PATH --json` printed"))?;
        if json["format"].as_u64() > Some(1) {
            return Err(refuse("it has a newer format than this goodput reads. Upgrade goodput"));
        }
        let provenance: Provenance = serde_json::from_value(json["provenance"].clone()).map_err(|error| {
            refuse(&format!("its provenance is damaged ({error}). Restore it as it was written"))
        })?;

        let home = path.parent().unwrap_or(Path::new("")).to_path_buf();
        let (beside, here) = (Place::Inside(home.clone()), Place::Under(PathBuf::new()));
        let places = match folder {
            Some(folder) => vec![Place::Under(folder.into()), Place::Inside(folder.into())],
            // A run's own report is about the ledger beside it, even if the folder was copied.
            None if path.ends_with("report.json") => vec![beside, Place::Under(home), here],
            None => vec![Place::Under(home), here, beside],
        };
        let found = |place: &&Place| {
            provenance.files.iter().filter(|file| place.locate(Path::new(&file.path)).is_file()).count()
        };
        let place = places.iter().rev().max_by_key(found).expect("there are places to try").clone();
        Ok(Self { json, provenance, place })
    }

    pub fn recompute(&self, parameters: &Given<Parameters>, keep: Keep) -> Result<Worksheet, Failure> {
        sheet::compute(Path::new(&self.provenance.path), parameters, &|path| self.locate(path), keep)
    }

    pub fn changed_files(&self) -> impl Iterator<Item = String> {
        self.provenance.files.iter().filter_map(|file| self.check(file))
    }

    fn locate(&self, path: &Path) -> PathBuf {
        let is_folder = self.provenance.files.iter().any(|file| Path::new(&file.path).parent() == Some(path));
        match &self.place {
            Place::Inside(folder) if is_folder => folder.join("."),
            place => place.locate(path),
        }
    }

    fn check(&self, file: &FileDigest) -> Option<String> {
        let path = self.locate(Path::new(&file.path));
        let mut reader = import::Reader::default();
        if !path.is_file() || reader.digest(&path).is_err() {
            return Some(format!(
                "{} is missing. Put it beside the worksheet, or give --files DIR",
                file.path
            ));
        }
        let (_, found) = reader.into_digests().pop()?;
        (found != file.sha256).then(|| {
            format!("{} has changed: its SHA-256 was {}, and is {found}", path.display(), file.sha256)
        })
    }
}

impl Place {
    fn locate(&self, path: &Path) -> PathBuf {
        match self {
            Self::Under(folder) => folder.join(path),
            Self::Inside(folder) => folder.join(path.file_name().unwrap_or_default()),
        }
    }
}
