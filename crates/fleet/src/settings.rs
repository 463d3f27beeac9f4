//! Choosing which settings of a real server to measure next. This starts no server and reads no clock.
//!
//! The replica model, fitted to the runs so far, predicts the capacity of every setting that it has a term for. What it
//! gets wrong, and the effect of the settings that it does not know, are learnt from the capacities that are measured.

mod belief;
mod prediction;
mod report;

use std::sync::atomic::AtomicBool;

use audit::SearchReport;
use ledger::Axis;

use self::belief::Belief;
use self::prediction::Predictor;
pub use self::report::{SettingResult, SettingState, SettingsReport};
use crate::{Recording, Settings, Slos};

/// With no more settings than this, each is measured.
const FEW: usize = 6;
/// Of a larger grid, at least so many are measured, and at most one in `GRID_SHARE` or else `FEW`.
const FEWEST_MEASURED: usize = 4;
const GRID_SHARE: usize = 7;
/// A setting is worth measuring if it has this chance of being better than the best so far by `WORTHWHILE`.
const LEAST_CHANCE: f64 = 0.05;
const WORTHWHILE: f64 = 0.02;
/// The most leaders that are measured again. One that then falls behind gives way to the next. One more is allowed if
/// none has held a load.
const MOST_FRESH: usize = 2;
/// The settings whose runs are fitted.
const FITTED_SETTINGS: usize = 4;

/// One combination of the values to try.
#[derive(Clone, Debug)]
pub struct Setting {
    /// For each thing that varies, the place of its value.
    pub places: Vec<usize>,
    /// The part of it that the model knows.
    pub known: Settings,
    /// What its capacity is divided by: its GPUs, unless every setting costs the same.
    pub gpus: f64,
}

/// One thing that varies.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub values: usize,
    /// Its values are numbers in order, so neighbours behave alike.
    pub is_ordered: bool,
    /// The model has a term for it.
    pub is_known: bool,
}

/// What a search of one setting found.
#[derive(Clone)]
pub struct Measurement {
    /// The load at its capacity, and what is compared: that load if it is a rate, or else the goodput there. `None` if
    /// no load passes.
    pub capacity: Option<[f64; 2]>,
    /// A few of its runs, for the fit.
    pub recordings: Vec<Recording>,
}

/// The next search to make.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NextSearch {
    pub setting: usize,
    /// The setting has been measured, and is to be again on fresh traffic.
    pub is_fresh: bool,
    /// The load to begin at, if anything is known of it.
    pub start: Option<f64>,
}

/// A tuning in progress.
pub struct Tuner {
    dimensions: Vec<Dimension>,
    settings: Vec<Setting>,
    axis: Axis,
    slos: Slos,
    require: f64,
    searches: Vec<Searched>,
    /// So many of them were made before values were added to the grid, and count toward no limit.
    carried_over: usize,
    /// The model's load and score for each setting, and how many searches it has seen.
    predicted: Option<Vec<[f64; 2]>>,
    fitted_on: usize,
}

struct Searched {
    setting: usize,
    is_fresh: bool,
    /// `None` if the server failed.
    found: Option<Measurement>,
}

impl Tuner {
    pub fn new(
        dimensions: Vec<Dimension>,
        settings: Vec<Setting>,
        axis: Axis,
        slos: Slos,
        require: f64,
    ) -> Self {
        Self {
            dimensions,
            settings,
            axis,
            slos,
            require,
            searches: Vec::new(),
            carried_over: 0,
            predicted: None,
            fitted_on: 0,
        }
    }

    /// The most searches that it makes of settings that start, with one for the winner on fresh traffic.
    pub fn usual_searches(&self) -> usize {
        self.most_measured() + 1
    }

    fn most_measured(&self) -> usize {
        // Nothing can be said of a value that the model does not know until it has been tried.
        let unknown =
            self.dimensions.iter().filter(|it| !it.is_known && !it.is_ordered).map(|it| it.values + 2).max();
        self.settings.len().div_ceil(GRID_SHARE).max(FEW).max(unknown.unwrap_or(0)).min(self.settings.len())
    }

    /// `found` is `None` if the server crashed or never started.
    pub fn record(&mut self, setting: usize, is_fresh: bool, found: Option<Measurement>) {
        self.searches.push(Searched { setting, is_fresh, found });
    }

    /// The searches so far were of a smaller grid, so this one may have as many again.
    pub fn carry_over(&mut self) {
        self.carried_over = self.searches.len();
    }

    fn own_searches(&self) -> impl Iterator<Item = &Searched> {
        self.searches[self.carried_over..].iter()
    }

    /// `None` when the tuning is over. Without `has_time`, a large grid has only its winner still measured.
    pub fn next(&mut self, has_time: bool, cancel: &AtomicBool) -> Option<NextSearch> {
        self.refit(cancel);
        let belief = self.belief();
        let new = self
            .worth_measuring(&belief)
            .filter(|_| has_time || self.settings.len() <= FEW || self.leader(&belief).is_none());
        let (setting, is_fresh) = match new {
            Some(setting) => (setting, false),
            None => {
                let most = MOST_FRESH + usize::from(self.winner().is_none());
                let has_room = self.own_searches().filter(|it| it.is_fresh).count() < most;
                (self.leader(&belief).filter(|&leader| has_room && !self.is_retested(leader))?, true)
            }
        };
        Some(NextSearch { setting, is_fresh, start: self.start(setting, &belief) })
    }

    /// The best of the settings that held a load on fresh traffic.
    pub fn winner(&self) -> Option<usize> {
        let belief = self.belief();
        let retested = (0..self.settings.len()).filter(|&it| self.is_retested(it) && self.holds_a_load(it));
        retested.max_by(|&a, &b| belief.mean(a).total_cmp(&belief.mean(b)))
    }

    /// What a setting is expected to give for each GPU, as a share of the leader's. `None` before any load has passed.
    pub fn expected_shares(&self) -> Option<Vec<f64>> {
        let belief = self.belief();
        let best = belief.mean(self.winner().or_else(|| self.leader(&belief))?);
        Some((0..self.settings.len()).map(|setting| (belief.mean(setting) - best).exp()).collect())
    }

    fn searches_of(&self, setting: usize) -> impl DoubleEndedIterator<Item = &Searched> {
        self.searches.iter().filter(move |it| it.setting == setting)
    }

    fn is_retested(&self, setting: usize) -> bool {
        self.searches_of(setting).any(|it| it.is_fresh)
    }

    /// Its latest search found a capacity.
    fn holds_a_load(&self, setting: usize) -> bool {
        self.searches_of(setting).next_back().is_some_and(|it| it.capacity().is_some())
    }

    fn leader(&self, belief: &Belief) -> Option<usize> {
        let holding = (0..self.settings.len()).filter(|&setting| self.holds_a_load(setting));
        holding.max_by(|&a, &b| belief.mean(a).total_cmp(&belief.mean(b)))
    }

    fn worth_measuring(&self, belief: &Belief) -> Option<usize> {
        let mut untried =
            (0..self.settings.len()).filter(|&setting| self.searches_of(setting).next().is_none());
        if self.settings.len() <= FEW {
            return untried.next();
        }
        let measured = self.own_searches().filter(|it| !it.is_fresh && it.found.is_some()).count();
        let by = |merit: &dyn Fn(usize) -> f64| {
            untried.clone().rev().max_by(|&a, &b| merit(a).total_cmp(&merit(b)))
        };
        let Some(leader) = self.leader(belief) else {
            // Twice the usual number that give nothing show that the fault is not in the settings.
            return by(&|setting| self.novelty(setting))
                .filter(|_| self.own_searches().count() < 2 * self.most_measured());
        };
        let odds = |setting| self.chance_to_start(setting);
        let best = by(&|setting| belief.expected_gain(setting, leader) * odds(setting))?;
        let has_hope =
            untried.any(|setting| belief.chance_to_beat(setting, leader, WORTHWHILE) > LEAST_CHANCE);
        let is_wanted =
            measured + self.carried_over < FEWEST_MEASURED || has_hope && measured < self.most_measured();
        is_wanted.then_some(best)
    }

    /// With nothing measured, the middle of the grid comes first, and then whatever is furthest from what was tried.
    fn novelty(&self, setting: usize) -> f64 {
        let places = &self.settings[setting].places;
        let middle =
            Vec::from_iter(self.dimensions.iter().map(|it| if it.is_ordered { it.values / 2 } else { 0 }));
        let distance = |other: &[usize]| {
            let each = self.dimensions.iter().zip(places.iter().zip(other));
            each.map(|(dimension, (&a, &b))| dimension.distance(a, b)).sum::<f64>()
        };
        let nearest =
            self.searches.iter().map(|it| distance(&self.settings[it.setting].places)).reduce(f64::min);
        nearest.unwrap_or_else(|| -distance(&middle))
    }

    /// Lower for a setting with a value that has only ever failed, such as a model that is missing.
    fn chance_to_start(&self, setting: usize) -> f64 {
        let failures = self.settings[setting].places.iter().enumerate().map(|(at, &place)| {
            let alike = || self.searches.iter().filter(|it| self.settings[it.setting].places[at] == place);
            if alike().any(|it| it.found.is_some()) { 0 } else { alike().count() as i32 }
        });
        0.2f64.powi(failures.max().unwrap_or(0))
    }

    fn start(&self, setting: usize, belief: &Belief) -> Option<f64> {
        let load_of =
            |setting| self.searches_of(setting).filter_map(Searched::capacity).next_back().map(|it| it[0]);
        let of_leader = load_of(self.leader(belief)?);
        match (self.axis, &self.predicted) {
            (Axis::Rate, _) => Some(belief.mean(setting).exp() * self.settings[setting].gpus),
            (_, Some(predicted)) => {
                load_of(setting).or(Some(predicted[setting][0]).filter(|&load| load > 0.0)).or(of_leader)
            }
            (_, None) => load_of(setting).or(of_leader),
        }
    }

    fn belief(&self) -> Belief {
        let scores = self.searches.iter().filter(|it| it.found.is_some()).map(|it| {
            (it.setting, it.capacity().map_or(0.0, |[_, score]| score) / self.settings[it.setting].gpus)
        });
        let predicted = self.predicted.as_ref().map(|all| Vec::from_iter(all.iter().map(|it| it[1])));
        Belief::new(&self.dimensions, &self.settings, predicted.as_deref(), &Vec::from_iter(scores))
    }

    /// Fits the model to the best settings that differ from the best of all only in what the model knows.
    fn refit(&mut self, cancel: &AtomicBool) {
        let has_use = self.settings.len() > FEW && self.dimensions.iter().any(|it| it.is_known);
        if !has_use || std::mem::replace(&mut self.fitted_on, self.searches.len()) == self.searches.len() {
            return;
        }
        let score =
            |it: &Searched| it.capacity().map_or(0.0, |[_, score]| score / self.settings[it.setting].gpus);
        let mut best: Vec<_> = self.searches.iter().filter(|it| it.found.is_some()).collect();
        best.sort_by(|a, b| score(b).total_cmp(&score(a)));
        let unknown = |it: &Searched| {
            let places = self.settings[it.setting].places.iter().zip(&self.dimensions);
            Vec::from_iter(places.filter(|(_, dimension)| !dimension.is_known).map(|(&place, _)| place))
        };
        let alike = best.iter().filter(|it| unknown(it) == unknown(best[0])).take(FITTED_SETTINGS);
        let recordings: Vec<_> =
            alike.flat_map(|it| &it.found).flat_map(|it| it.recordings.iter().cloned()).collect();
        let predictor = Predictor::fit(&recordings, self.axis, &self.slos, self.require, cancel);
        self.predicted = predictor.map(|it| it.capacities(&self.settings)).or(self.predicted.take());
    }
}

impl Measurement {
    /// `recordings_at` gives the last run at a load. Those that say most about the server are its lightest, and the two
    /// at its limit.
    pub fn of(search: &SearchReport, recordings_at: impl Fn(f64) -> Vec<Recording>) -> Self {
        let (bracket, lightest) =
            (search.bracket(), search.trials.iter().map(|it| it.run.load).reduce(f64::min));
        let mut loads = Vec::from_iter([lightest, bracket.passes, bracket.fails].into_iter().flatten());
        loads.dedup();
        // The estimate draws on every trial, and so is steadier than the last load to pass.
        let load = bracket.passes.map(|passes| search.estimate.map_or(passes, |estimate| estimate.value));
        let score = if search.axis == Axis::Rate { load } else { search.figures.goodput_tokens_per_s.value };
        Self {
            capacity: load.zip(score).map(Into::into),
            recordings: loads.into_iter().flat_map(recordings_at).collect(),
        }
    }
}

impl Searched {
    fn capacity(&self) -> Option<[f64; 2]> {
        self.found.as_ref()?.capacity
    }
}

impl Dimension {
    /// From 0 for the same value to 1 for its two ends, or for any two that have no order.
    fn distance(self, a: usize, b: usize) -> f64 {
        match a.abs_diff(b) {
            0 => 0.0,
            steps if self.is_ordered => steps as f64 / (self.values - 1) as f64,
            _ => 1.0,
        }
    }
}
