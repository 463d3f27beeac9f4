//! What a search needs to know of one trial.

use ledger::Axis;
use words::Code;

use super::model::Recording;
use super::near_misses::NearMisses;
use super::requests::RequestSample;
use crate::percentiles::PercentileSample;
use crate::{LoadUnit, RunReport};

/// The results of one trial that decide the next. Where sessions are required, its counts, shares and mean are of those.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    pub tasks: f64,
    /// How many independent requests would say as much.
    pub effective_tasks: f64,
    pub near_misses: NearMisses,
    /// The least and the most that it can be. They are the same where every request can be judged.
    pub attainment: [f64; 2],
    /// One for each percentile of the SLO.
    pub percentiles: Vec<PercentileSample>,
    /// The server did not keep up.
    pub falls_behind: bool,
    /// It was too short to show whether the server keeps up.
    pub is_backlog_unknown: bool,
    /// A rate would be of the requests themselves, and not of conversations or sessions.
    pub is_paced: bool,
    /// A finding forbids it to pass, whatever its attainment.
    pub is_ruled_out: bool,
    /// The only such finding is that its backlog grew as its requests came faster, which random ones may by chance.
    pub is_only_rising: bool,
    pub window_seconds: f64,
    /// The time that the trial took, with warm-up and cool-down.
    pub spent_seconds: f64,
    pub mean_e2e_seconds: Option<f64>,
    pub requests: RequestSample,
    /// Present where a model can replay its requests.
    pub recording: Option<Recording>,
}

impl Observation {
    /// The report must have been audited with a required attainment.
    pub fn of(report: &RunReport) -> Self {
        let of_requests = Self::of_requests(report);
        let Some(required) = &report.answers.require_sessions else { return of_requests };
        let (sessions, attainment) = (report.sessions.as_ref(), report.figures.session_attainment);
        Self {
            tasks: sessions.map_or(0.0, |sessions| sessions.counts.entered as f64),
            effective_tasks: required.effective_tasks.unwrap_or(0.0),
            // A burst of slow requests is short beside a session.
            near_misses: NearMisses::default(),
            attainment: [attainment.value.unwrap_or(0.0), attainment.upper().unwrap_or(1.0)],
            mean_e2e_seconds: sessions.map(|sessions| sessions.mean_seconds),
            ..of_requests
        }
    }

    fn of_requests(report: &RunReport) -> Self {
        let checks = report.answers.percentile_slo.iter().flat_map(|slo| &slo.checks);
        let attainment = report.figures.attainment;
        let workload = report.source.manifest.as_ref().map(|manifest| &manifest.workload);
        Self {
            tasks: report.counts.tasks.entered.unwrap_or(0) as f64,
            effective_tasks: report.answers.require.as_ref().and_then(|it| it.effective_tasks).unwrap_or(0.0),
            near_misses: NearMisses::of(report),
            attainment: [attainment.value.unwrap_or(0.0), attainment.upper().unwrap_or(1.0)],
            percentiles: checks.map(|check| check.sample).collect(),
            falls_behind: report.falls_behind(),
            is_backlog_unknown: report.is_backlog_unknown(),
            is_paced: LoadUnit::of(Axis::Rate, workload) == LoadUnit::RequestRate,
            is_ruled_out: report.ruling_codes().next().is_some(),
            is_only_rising: report.ruling_codes().eq([Code::RisingLoad]),
            window_seconds: report.window.seconds.unwrap_or(0.0),
            spent_seconds: report.detail.run_seconds,
            mean_e2e_seconds: report.latency_ms.e2e.completed.mean.map(|millis| millis / 1e3),
            requests: RequestSample::of(report),
            recording: Recording::of(report),
        }
    }
}
