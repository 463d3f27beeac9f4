//! From the searches of a tuning to its ranking.

use audit::{AuditedRun, Entrant, Evidence, Figure, Ranking, RequireVerdict, SearchReport};
use fleet::{SettingResult, SettingState, SettingsReport, Tuner};
use ledger::TuningStep;

use super::TuneSpec;
use crate::{Error, Result};

/// A step that is over.
pub struct Ended {
    pub setting: usize,
    pub step: TuningStep,
    /// `None` if the server failed.
    pub search: Option<(Box<SearchReport>, Vec<AuditedRun>)>,
}

pub fn report(spec: &TuneSpec, ended: &[Ended], tuner: &Tuner, is_complete: bool) -> Result<SettingsReport> {
    let settings = 0..spec.combinations.len();
    let latest = |setting: usize| ended.iter().rfind(|it| it.setting == setting);
    let winner = tuner.winner().filter(|_| is_complete);
    let entrants = settings.clone().filter_map(|setting| {
        let (search, runs) = latest(setting)?.search.as_ref()?;
        let mut entrant =
            Entrant::of_search(spec.name(setting), search, runs).standing_at(search.bracket().passes);
        entrant.pricing = spec.pricing.clone();
        Some(entrant).filter(Entrant::is_measured)
    });
    let (entrants, name) = (Vec::from_iter(entrants), winner.map(|setting| spec.name(setting)));
    let measured = (!entrants.is_empty()).then(|| Ranking::of_alike(entrants, name.as_deref()));
    let measured = measured.transpose().map_err(Error::invalid)?;
    let shares = tuner.expected_shares();
    let result = |setting: usize| {
        let values =
            spec.pairs(setting).into_iter().map(|(name, value)| (name.into(), spec.secrets.redact(value)));
        let mut result = SettingResult::new(spec.name(setting), values.collect(), spec.command_line(setting));
        let Some(Ended { step, search, .. }) = latest(setting) else {
            result.predicted_share =
                Figure::new(shares.as_ref().map(|all| all[setting]), Evidence::Simulated);
            return result;
        };
        (result.folder, result.is_fresh) =
            (Some(spec.out.join(&step.folder).display().to_string()), step.is_fresh);
        result.confirmed_load = search.as_ref().and_then(|(search, _)| search.bracket().shown);
        match measured.as_ref().and_then(|all| all.side(&result.name)) {
            Some(side) => result.measured_as(side),
            None => {
                let (state, verdict, failure) =
                    (SettingState::Failed, Some(RequireVerdict::Fail), step.failure.clone());
                SettingResult { state, verdict, failure, ..result }
            }
        }
    };
    let mut ranking: Vec<_> = settings.map(result).collect();
    let place = |it: &SettingResult| {
        measured.as_ref().and_then(|all| all.ranking.iter().position(|side| side.name == it.name))
    };
    let share = |it: &SettingResult| it.predicted_share.value.unwrap_or(0.0);
    ranking.sort_by(|a, b| (a.state, place(a)).cmp(&(b.state, place(b))).then(share(b).total_cmp(&share(a))));
    let [require, require_sessions] = spec.search.terms.required();
    Ok(SettingsReport {
        format: 1,
        kind: "tune",
        axis: spec.search.axis,
        require,
        require_sessions,
        command: winner.map(|setting| spec.command_line(setting)),
        as_good: measured.as_ref().filter(|_| winner.is_some()).map(Ranking::rivals).unwrap_or_default(),
        winner: name,
        is_complete,
        seconds: seconds(ended),
        ranking,
        findings: measured.iter().flat_map(|all| all.findings.clone()).collect(),
        measured,
    })
}

/// The length of all the runs.
pub fn seconds(ended: &[Ended]) -> f64 {
    ended.iter().flat_map(|it| &it.search).fold(0.0, |sum, (search, _)| sum + search.seconds)
}
