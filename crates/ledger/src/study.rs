//! `study.json`: the plan of a sweep or a search, and the runs that it has begun. Each is a folder beside it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Error, Nanos};

pub const STUDY_FILE: &str = "study.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    pub format: u32,
    /// Each run's id is this and its number.
    pub id: String,
    pub axis: Axis,
    #[serde(flatten)]
    pub design: Design,
    /// What must be the same for it to be resumed.
    pub settings: BTreeMap<String, String>,
    /// In the order that they began, whether or not they ended.
    pub runs: Vec<StudyRun>,
}

/// What differs between the runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    Concurrency,
    Rate,
    InputTokens,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Design {
    Sweep { loads: Vec<f64>, repeats: u32, screen: Option<String>, require: Option<f64> },
    Search(SearchTerms),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchTerms {
    pub require: f64,
    pub start: f64,
    /// No higher load is tried.
    pub ceiling: f64,
    /// Trials are lengthened only while this lasts.
    pub budget_ns: Nanos,
    /// The user gave each trial's length.
    pub is_fixed: bool,
    pub duration_ns: Option<Nanos>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StudyRun {
    pub folder: String,
    pub load: f64,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Of a sweep. The rest are of a search.
    Stage,
    Bracket,
    Narrow,
    Lengthen,
    Confirm,
    /// One task at a time, which is the lightest load that there is.
    Alone,
}

impl Axis {
    pub fn key(self) -> &'static str {
        ["concurrency", "rate", "input_tokens"][self as usize]
    }
}

impl Study {
    /// `None` if the folder holds none.
    pub fn open(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(STUDY_FILE);
        path.is_file().then(|| crate::read::versioned(&path, "the plan of a sweep or a search")).transpose()
    }

    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        std::fs::create_dir_all(folder).map_err(|cause| Error::Write { path: folder.into(), cause })?;
        crate::save(
            &folder.join(STUDY_FILE),
            serde_json::to_string_pretty(self).expect("it has only string keys") + "\n",
        )
    }
}
