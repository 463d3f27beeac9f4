//! A JSON report on disk, and the files that it was computed from.

use std::path::{Path, PathBuf};

use audit::{FileDigest, Keep, Provenance, RunReport, Screen};
use ledger::{GRID_FILE, STUDY_FILE};
use serde_json::Value;
use words::{Text, verification as say};

use crate::compute::audit_moved;
use crate::options::Texts;
use crate::study::{Audited, Judging, Summary};
use crate::{AuditSpec, Error, Result};

/// A JSON report, and where its files are now.
pub struct SavedReport {
    pub json: Value,
    pub provenance: Provenance,
    place: Place,
}

/// Where a report's files are.
#[derive(Clone)]
enum Place {
    /// At their recorded paths, taken from this folder.
    Under(PathBuf),
    /// All together in this folder.
    Inside(PathBuf),
    /// The folder of a sweep or a search has moved, with the runs in it.
    Moved { from: PathBuf, to: PathBuf },
}

impl SavedReport {
    /// Looks for the report's files in `folder`, or else where it says, or beside it.
    pub fn open(path: &Path, folder: Option<&Path>) -> Result<Self> {
        let refuse = |problem: &str| Error::in_file(path, problem);
        let json = import::Reader::worksheet(path)?;
        let mut json =
            json.filter(|json| json.get("provenance").is_some() || is_study(json)).ok_or_else(|| {
                refuse(
                    "it is not the JSON report of a run, a log, a sweep or a search. \
                 Give what `goodput report PATH --json` printed, or for a tuning one of the searches in it",
                )
            })?;
        if json["format"].as_u64() > Some(1) {
            return Err(refuse("it has a newer format than this goodput reads. Upgrade goodput"));
        }
        let home = path.parent().unwrap_or(Path::new("")).to_path_buf();
        if json.get("provenance").is_none() {
            let folder = folder.map_or(home, PathBuf::from);
            if !folder.join(STUDY_FILE).is_file() {
                return Err(refuse(
                    "it does not name its runs. Give the folder that holds them as --files DIR",
                ));
            }
            let provenance = upgrade_study(&mut json, &folder);
            return Ok(Self { json, provenance, place: Place::Under(PathBuf::new()) });
        }
        let provenance: Provenance = serde_json::from_value(json["provenance"].clone()).map_err(|error| {
            refuse(&format!("its `provenance` section is damaged ({error}). Restore it as it was written"))
        })?;

        let places = if is_study(&json) {
            Place::of_study(Path::new(&provenance.path), &home, folder, path.ends_with("report.json"))
        } else {
            Place::of_run(&home, folder, path.ends_with("report.json"))
        };
        let found = |place: &&Place| {
            provenance.files.iter().filter(|file| place.locate(Path::new(&file.path)).is_file()).count()
        };
        let place = places.iter().rev().max_by_key(found).expect("there are places to try").clone();
        Ok(Self { json, provenance, place })
    }

    /// It is the report of a sweep or a search.
    pub fn is_study(&self) -> bool {
        is_study(&self.json)
    }

    /// Sums up the sweep or the search again, with the options that the report records.
    pub fn recompute_study(&self) -> Result<Summary> {
        let mut parameters = self.provenance.parameters.clone();
        let screen = parameters.remove("screen").map(|texts| texts.join(",").parse()).transpose();
        let screen = screen.map_err(|problem| invalid!("the report's --screen cannot be used: {problem}"))?;
        let spec = AuditSpec::stored(&parameters)?;
        let mut summary = self.reopen_study(&spec, Keep::Nothing, screen.as_ref())?;
        summary.price(&spec.pricing())?;
        Ok(summary)
    }

    pub fn reopen_study(&self, spec: &AuditSpec, keep: Keep, screen: Option<&Screen>) -> Result<Summary> {
        let path: PathBuf = self.locate(Path::new(&self.provenance.path)).components().collect();
        let server_metrics = spec.server_metrics.as_ref().map(|path| self.locate(path));
        match Audited::open(
            &path,
            Judging { spec: &AuditSpec { server_metrics, ..spec.clone() }, keep, screen },
        )? {
            Audited::Study(summary) => Ok(summary),
            Audited::Run(_) => refuse!("{} holds no {STUDY_FILE}", path.display()),
        }
    }

    pub fn recompute(&self, spec: &AuditSpec, keep: Keep) -> Result<RunReport> {
        audit_moved(Path::new(&self.provenance.path), spec, keep, &|path| self.locate(path))
    }

    /// Whether the report lists this file. The runs of a study all have files of the same names, so there the whole
    /// path must match.
    pub fn lists(&self, path: &Path) -> bool {
        let name = if self.is_study() { path } else { path.file_name().map_or(path, Path::new) };
        self.provenance.files.iter().any(|file| self.locate(Path::new(&file.path)).ends_with(name))
    }

    /// Where each listed file is now.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.provenance.files.iter().map(|file| self.locate(Path::new(&file.path))).collect()
    }

    /// A sentence on each listed file that is missing or has changed.
    pub fn changed_files(&self) -> impl Iterator<Item = Text> {
        self.provenance.files.iter().filter_map(|file| self.check(file))
    }

    /// Its provenance, with the run or log where it is now. `None` if another of its files has moved, since the
    /// options name those where they were.
    pub fn provenance_in_place(&self) -> Option<Provenance> {
        let has_moved = |path: &String| {
            self.provenance.files.iter().any(|it| it.path == *path) && !Path::new(path).exists()
        };
        if self.provenance.parameters.values().flatten().any(has_moved) {
            return None;
        }
        let path: PathBuf = self.locate(Path::new(&self.provenance.path)).components().collect();
        path.exists().then(|| Provenance { path: path.display().to_string(), ..self.provenance.clone() })
    }

    fn locate(&self, path: &Path) -> PathBuf {
        let is_folder = self.provenance.files.iter().any(|file| Path::new(&file.path).parent() == Some(path));
        match &self.place {
            Place::Inside(folder) if is_folder => folder.join("."),
            place => place.locate(path),
        }
    }

    fn check(&self, file: &FileDigest) -> Option<Text> {
        let path = self.locate(Path::new(&file.path));
        let digest = || {
            if file.xxh128.is_some() {
                return import::Reader::xxh128(&path).ok();
            }
            let mut reader = import::Reader::default();
            reader.digest(&path).ok()?;
            reader.into_digests().pop().map(|(_, sha256)| sha256)
        };
        let Some(found) = path.is_file().then(digest).flatten() else {
            return Some(say::missing(&file.path));
        };
        (found != file.hash()).then(|| say::changed(path.display().to_string(), file.hash(), found))
    }
}

impl Place {
    /// Where to look for the files of a run or a log, the likeliest first. `home` holds the report.
    fn of_run(home: &Path, given: Option<&Path>, is_own_report: bool) -> Vec<Self> {
        let (beside, here) = (Self::Inside(home.into()), Self::Under(PathBuf::new()));
        match given {
            Some(folder) => vec![Self::Under(folder.into()), Self::Inside(folder.into())],
            // A run's own report is about the ledger beside it, even if the folder was copied.
            None if is_own_report => vec![beside, Self::Under(home.into()), here],
            None => vec![Self::Under(home.into()), here, beside],
        }
    }

    /// The same for a sweep or a search, whose folder was `recorded`.
    fn of_study(recorded: &Path, home: &Path, given: Option<&Path>, is_own_report: bool) -> Vec<Self> {
        let moved = |to: &Path| Self::Moved { from: recorded.into(), to: to.into() };
        let within = |folder: &Path| moved(&folder.join(recorded.file_name().unwrap_or_default()));
        match given {
            Some(folder) => vec![moved(folder), within(folder), moved(&folder.join(recorded))],
            // The original must not stand in for a copy that has lost a file.
            None if is_own_report && [STUDY_FILE, GRID_FILE].iter().any(|plan| home.join(plan).is_file()) => {
                vec![moved(home)]
            }
            None => vec![Self::Under(home.into()), Self::Under(PathBuf::new()), within(home), moved(home)],
        }
    }

    fn locate(&self, path: &Path) -> PathBuf {
        let name = path.file_name().unwrap_or_default();
        match self {
            Self::Under(folder) => folder.join(path),
            Self::Inside(folder) => folder.join(name),
            Self::Moved { from, to } => match path.strip_prefix(from) {
                Ok(inside) => to.join(inside).components().collect(),
                Err(_) if path.is_file() => path.into(),
                Err(_) => to.join(name),
            },
        }
    }
}

fn is_study(json: &Value) -> bool {
    matches!(json["kind"].as_str(), Some("sweep" | "search" | "grid"))
}

/// Version 0.1 gave a sweep or a search no provenance. This makes one, with no digests, from the options that show
/// in the report. It also moves `confirmed` to `retested`, which is all that it meant then.
fn upgrade_study(json: &mut Value, folder: &Path) -> Provenance {
    for axis in ["rate", "concurrency"] {
        if let Some(bracket) = json.get_mut(axis).and_then(Value::as_object_mut)
            && !bracket.contains_key("retested")
            && let Some(retested) = bracket.remove("confirmed")
        {
            bracket.insert("retested".into(), retested);
        }
    }
    let shown = [
        (
            "slo",
            if json["slo"]["source"] == "report" {
                json["slo"]["limits"].as_str().map(Into::into)
            } else {
                None
            },
        ),
        (
            "screen",
            if json["screen_is_default"] == false { json["screen"].as_str().map(Into::into) } else { None },
        ),
        ("require", json["require"].as_f64().map(|share| share.to_string())),
    ];
    let parameters: Texts =
        shown.into_iter().filter_map(|(name, text)| Some((name.into(), vec![text?]))).collect();
    let path = folder.display().to_string();
    Provenance { tool: "goodput".into(), version: "0.1".into(), path, parameters, files: Vec::new() }
}
