//! The result of `tune`.

use std::collections::BTreeMap;

use audit::{Figure, Figures, RankedSide, Ranking, RequireVerdict};
use ledger::{Axis, ServerFailure};
use serde::Serialize;
use words::Finding;

/// A server's settings, from the best to the worst.
#[derive(Debug, Serialize)]
pub struct SettingsReport {
    pub format: u32,
    pub kind: &'static str,
    pub axis: Axis,
    pub require: Option<f64>,
    pub require_sessions: Option<f64>,
    /// The best setting that held a load on fresh traffic. Null if none did, or the tuning stopped before that.
    pub winner: Option<String>,
    /// The server's command line with the winner's values.
    pub command: Option<String>,
    /// The measured settings that the winner is not shown to be better than.
    pub as_good: Vec<String>,
    /// It ended by itself, and was not interrupted.
    pub is_complete: bool,
    /// The length of all its runs.
    pub seconds: f64,
    /// The measured settings, then those that were not, and last those that failed.
    pub ranking: Vec<SettingResult>,
    pub findings: Vec<Finding>,
    /// The measured settings as sides. `None` if there are none.
    #[serde(skip)]
    pub measured: Option<Ranking>,
}

/// What is known of one setting.
#[derive(Debug, Serialize)]
pub struct SettingResult {
    /// As in `slots=4 batch=512`.
    pub name: String,
    pub settings: BTreeMap<String, String>,
    pub state: SettingState,
    /// The highest load that it was seen to hold, and the highest that is confirmed at 95% confidence.
    pub load: Option<f64>,
    pub confirmed_load: Option<f64>,
    /// Of `load`. It is `fail` if the server failed, and null if it was not measured.
    pub verdict: Option<RequireVerdict>,
    pub is_lower_bound: bool,
    pub figures: Figures,
    pub gpus: Option<u32>,
    pub goodput_per_gpu: Figure,
    pub cost: Option<audit::Cost>,
    /// Its figures are of a second search, on traffic that had no part in choosing it.
    pub is_fresh: bool,
    /// For one that was not measured: its expected capacity, as a share of the winner's.
    pub predicted_share: Figure,
    pub command: String,
    /// The folder of its latest search and its server's log.
    pub folder: Option<String>,
    pub failure: Option<ServerFailure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingState {
    Measured,
    /// It was not expected to win, or the tuning ended first.
    NotMeasured,
    Failed,
}

impl SettingResult {
    /// A setting of which nothing is known yet.
    pub fn new(name: String, settings: BTreeMap<String, String>, command: String) -> Self {
        Self {
            name,
            settings,
            state: SettingState::NotMeasured,
            load: None,
            confirmed_load: None,
            verdict: None,
            is_lower_bound: false,
            figures: Figures::unknown(),
            gpus: None,
            goodput_per_gpu: Figure::UNKNOWN,
            cost: None,
            is_fresh: false,
            predicted_share: Figure::UNKNOWN,
            command,
            folder: None,
            failure: None,
        }
    }

    pub fn measured_as(self, side: &RankedSide) -> Self {
        let &RankedSide { load, verdict, is_lower_bound, figures, gpus, goodput_per_gpu, .. } = side;
        let (state, cost) = (SettingState::Measured, side.cost.clone());
        Self { state, load, verdict, is_lower_bound, figures, gpus, goodput_per_gpu, cost, ..self }
    }
}
