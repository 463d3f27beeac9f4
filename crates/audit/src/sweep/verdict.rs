//! A sweep's verdict, and the load levels that it turns on.

use super::{Stage, StageState, Sweep};
use crate::RequireVerdict;

impl Sweep {
    /// The shares of requests and of sessions that are required.
    pub fn required(&self) -> [Option<f64>; 2] {
        [self.require, self.require_sessions]
    }

    /// `None` if nothing was required. It fails only if every load is shown to, or lies above one that does.
    pub fn verdict(&self) -> Option<RequireVerdict> {
        if !self.is_judged() {
            return None;
        }
        let lightest_fails = self.stages.first().and_then(Stage::verdict) == Some(RequireVerdict::Fail);
        let best = self.stages.iter().filter_map(Stage::verdict).min();
        Some(match best {
            Some(RequireVerdict::Pass) => RequireVerdict::Pass,
            Some(RequireVerdict::Fail) if lightest_fails => RequireVerdict::Fail,
            _ => RequireVerdict::Inconclusive,
        })
    }

    /// The load to plan on: the highest that meets the requirement, or else the fastest that passes the percentile
    /// check.
    pub fn best(&self) -> Option<&Stage> {
        self.stage(if self.is_judged() { self.highest_required } else { self.fastest_passing })
    }

    /// The lightest load above the best that fails the requirement, or else the percentile check.
    pub fn first_failing(&self) -> Option<&Stage> {
        self.above_best().find(|stage| {
            if self.is_judged() { stage.verdict() == Some(RequireVerdict::Fail) } else { !stage.passes() }
        })
    }

    /// Of the loads between the best and the first that fails, which are neither confirmed nor ruled out, the one
    /// most worth a longer run: the heaviest that met the requirement as observed, or else the lightest.
    pub fn unconfirmed(&self) -> Option<&Stage> {
        let unsure =
            || self.above_best().filter(|stage| stage.verdict() == Some(RequireVerdict::Inconclusive));
        let is_below_failure = |stage: &&Stage| self.first_failing().is_none_or(|it| stage.load < it.load);
        let is_promising = |stage: &&Stage| {
            stage.figures.attainment.value >= self.require
                && stage.figures.session_attainment.value >= self.require_sessions
        };
        let below = || unsure().filter(is_below_failure);
        below().filter(is_promising).last().or(below().next()).or(unsure().find(|_| self.best().is_none()))
    }

    /// The loads that it would have run, had it not stopped. Those above an overload are skipped on purpose.
    pub fn unmeasured(&self) -> Vec<f64> {
        let wanted = self.stages.iter().take_while(|stage| stage.state != StageState::Overloaded);
        wanted.filter(|stage| stage.state == StageState::NotRun).map(|stage| stage.load).collect()
    }

    fn above_best(&self) -> impl Iterator<Item = &Stage> {
        let best = self.best().map(|stage| stage.load);
        self.stages.iter().filter(move |stage| stage.state != StageState::NotRun && Some(stage.load) > best)
    }
}

impl Stage {
    /// Whether it meets the requirement. A load that the server falls behind at fails, however many requests were
    /// good. `None` if it was not run, or nothing was required.
    pub fn verdict(&self) -> Option<RequireVerdict> {
        Some(match self.require? {
            _ if self.backlog_grows => RequireVerdict::Fail,
            RequireVerdict::Pass if !self.is_sustained() => RequireVerdict::Inconclusive,
            verdict => verdict,
        })
    }

    /// The requests that one run would need to settle an inconclusive verdict, if its attainment stayed as it is.
    pub fn requests_to_settle(&self) -> Option<u64> {
        let needed =
            self.runs.iter().filter_map(|run| Some(run.tasks.entered? + run.require.as_ref()?.more_tasks?));
        needed.max()
    }

    /// The mean over its runs of the requests that were scheduled in a second. Random arrivals move it off the set rate.
    pub fn offered_rate(&self) -> Option<f64> {
        crate::statistics::mean(self.runs.iter().filter_map(|run| run.offered_tasks_per_s))
    }

    /// The mean over its runs of the requests that the server completed in a second.
    pub fn achieved_rate(&self) -> Option<f64> {
        crate::statistics::mean(self.runs.iter().filter_map(|run| run.achieved_tasks_per_s))
    }
}
