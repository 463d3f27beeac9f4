//! A JSON report on disk, and the files that it was computed from.

use std::path::{Path, PathBuf};

use audit::{FileDigest, Keep, Provenance, RunReport};
use serde_json::Value;

use crate::compute::audit_moved;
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
}

impl SavedReport {
    /// Looks for the report's files in `folder`, or else where it says, or beside it.
    pub fn open(path: &Path, folder: Option<&Path>) -> Result<Self> {
        let refuse = |problem: &str| Error::in_file(path, problem);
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

    pub fn recompute(&self, spec: &AuditSpec, keep: Keep) -> Result<RunReport> {
        audit_moved(Path::new(&self.provenance.path), spec, keep, &|path| self.locate(path))
    }

    /// Whether the report lists a file of this name.
    pub fn lists(&self, path: &Path) -> bool {
        let name = path.file_name().map_or(path, Path::new);
        self.provenance.files.iter().any(|file| self.locate(Path::new(&file.path)).ends_with(name))
    }

    /// A sentence on each listed file that is missing or has changed.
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
