//! `tuning-plan.json`: the searches that `tune` has begun, each of one setting of a server. Each is a folder beside it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::study::{open_plan, save_plan};
use crate::{Result, TUNING_FILE};

/// A tuning of a server's settings, as far as it has got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TuningPlan {
    pub format: u32,
    /// What must be unchanged for it to be resumed, by the name of its flag.
    pub terms: BTreeMap<String, String>,
    /// How many settings its grid has, and how many steps were over when that last changed.
    pub settings: usize,
    pub carried_over: usize,
    /// In the order that they began.
    pub steps: Vec<TuningStep>,
}

/// One start of the server, and the search of its capacity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TuningStep {
    /// The setting, as in `slots=4 batch=512`.
    pub name: String,
    pub folder: String,
    /// It measures a setting again, on traffic that had no part in choosing it.
    pub is_fresh: bool,
    /// The first load to try.
    pub start: f64,
    /// The search ended, or the server failed.
    pub is_over: bool,
    pub failure: Option<ServerFailure>,
}

/// Why a setting has no capacity to rank.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerFailure {
    pub kind: FailureKind,
    /// The exit code of its command, if that ended. 128 and more is a signal's.
    pub exit_code: Option<i32>,
    /// What goodput saw, if the command had not ended.
    pub error: Option<String>,
    /// The last lines that the server wrote.
    pub log_tail: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// It ended before it was ready, or was not ready in time.
    NeverStarted,
    /// It ended under load.
    Crashed,
    /// It went on running, and refused the requests or stopped answering.
    Unmeasured,
}

impl TuningPlan {
    /// `None` if the folder holds none.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        open_plan(&folder.join(TUNING_FILE), "the plan of a tuning")
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        save_plan(folder, TUNING_FILE, self)
    }
}
