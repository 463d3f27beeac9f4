//! `study.json`: the plan of a sweep or a search, and the runs that it has begun. Each is a folder beside it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, GRID_FILE, Nanos, Result, STUDY_FILE};

/// A sweep or a search: a series of runs that differ in one setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    pub format: u32,
    /// Each run's id is this followed by the run's number.
    pub id: String,
    pub axis: Axis,
    #[serde(flatten)]
    pub design: Design,
    /// The settings that must be unchanged for the study to be resumed.
    pub settings: BTreeMap<String, String>,
    /// In the order that they began, whether or not they ended.
    pub runs: Vec<StudyRun>,
}

/// The setting that differs between a study's runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Axis {
    Concurrency,
    Rate,
    InputTokens,
}

/// How a study chooses its loads: from a list, or by searching for the highest that meets the SLO.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Design {
    Sweep {
        loads: Vec<f64>,
        repeats: u32,
        screen: Option<String>,
        require: Option<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        require_sessions: Option<f64>,
    },
    Search(SearchTerms),
}

/// The settings of a search for the highest load that meets the SLO.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchTerms {
    /// The share of what is counted that must meet the SLO.
    pub require: f64,
    #[serde(default, skip_serializing_if = "crate::record::is_default")]
    pub counted: Counted,
    /// The first load to try.
    pub start: f64,
    /// No higher load is tried.
    pub ceiling: f64,
    /// Trials are lengthened only until the search has taken this long.
    pub budget_ns: Nanos,
    /// The user set the length of every trial.
    pub is_fixed: bool,
    pub duration_ns: Option<Nanos>,
    /// Trials are aimed by an estimate of the capacity. Otherwise they halve the bracket, as fixed ones and those of
    /// version 0.1 do.
    #[serde(default, skip_serializing_if = "crate::record::is_default")]
    pub is_aimed: bool,
}

/// What a search requires a share of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Counted {
    #[default]
    Requests,
    /// `requests` is the share of those that is required as well.
    Sessions { requests: Option<f64> },
}

impl SearchTerms {
    /// The shares of requests and of sessions that are required.
    pub fn required(self) -> [Option<f64>; 2] {
        match self.counted {
            Counted::Requests => [Some(self.require), None],
            Counted::Sessions { requests } => [requests, Some(self.require)],
        }
    }

    /// The same search, for other shares. With neither, it is unchanged.
    pub fn requiring(self, [requests, sessions]: [Option<f64>; 2]) -> Self {
        match (requests, sessions) {
            (_, Some(require)) => Self { require, counted: Counted::Sessions { requests }, ..self },
            (Some(require), None) => Self { require, counted: Counted::Requests, ..self },
            (None, None) => self,
        }
    }
}

/// One run of a study.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StudyRun {
    pub folder: String,
    pub load: f64,
    pub purpose: Purpose,
}

/// Why a study made a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// A load level of a sweep. The other purposes belong to a search.
    Stage,
    /// To find one load that passes and one that fails.
    Bracket,
    /// To close in on the threshold between those two.
    Narrow,
    /// To get more requests at a load whose verdict is uncertain.
    Lengthen,
    /// To check the answer.
    Confirm,
    /// One request at a time, which is the lightest possible load.
    Alone,
}

/// `grid.json`: the request lengths of a sweep that varies them too. Each has a sweep of its own, in a folder beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GridPlan {
    pub format: u32,
    pub shapes: Vec<Shape>,
}

/// The request lengths of one sweep of a grid. A length that does not vary is null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shape {
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    /// The texts or documents in a request. Absent if that does not vary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<u32>,
}

impl Shape {
    /// The name of its sweep's folder, as in `input-256-output-64`.
    pub fn folder(self) -> String {
        let parts = [("input", self.input_tokens), ("output", self.output_tokens), ("batch", self.batch)];
        let parts = parts.into_iter().filter_map(|(name, size)| Some(format!("{name}-{}", size?)));
        parts.collect::<Vec<_>>().join("-")
    }
}

impl GridPlan {
    /// `None` if the folder holds none.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        open_plan(&folder.join(GRID_FILE), "the plan of a sweep")
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        save_plan(folder, GRID_FILE, self)
    }
}

impl Axis {
    pub fn key(self) -> &'static str {
        self.into()
    }
}

impl Study {
    /// `None` if the folder holds none.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        open_plan(&folder.join(STUDY_FILE), "the plan of a sweep or a search")
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        save_plan(folder, STUDY_FILE, self)
    }
}

pub(crate) fn open_plan<T: DeserializeOwned>(path: &Path, what: &'static str) -> Result<Option<T>> {
    path.is_file().then(|| crate::read::read_versioned(path, what)).transpose()
}

pub(crate) fn save_plan(folder: &Path, name: &str, plan: &impl Serialize) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(Error::writing(folder))?;
    crate::save::save_json(&folder.join(name), plan)
}
