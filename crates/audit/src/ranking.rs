//! Any number of configurations or vendors, each at its best load, from the best to the worst.

mod decision;
mod likeness;
mod merit;
mod side;

use serde::Serialize;
use words::{Finding, Unit};

pub use self::decision::{Obstacle, Undecided};
pub use self::likeness::Varied;
use self::merit::Merit;
pub use self::merit::RankedBy;
pub use self::side::{Entrant, RankedSide, SideKind};
use crate::keys::keyed_by_unit;
use crate::{AppliedSlo, CompareOptions, Evidence, Figure, HOURS_A_MONTH, Holds, RequireVerdict};

/// The report of `compare` for more than two sides, or for sweeps, searches or prices.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ranking {
    pub format: u32,
    pub kind: &'static str,
    pub ranked_by: RankedBy,
    #[serde(skip_serializing_if = "Unit::is_tokens")]
    pub unit: Unit,
    /// The first side's.
    pub slo: AppliedSlo,
    pub require: Option<f64>,
    pub require_sessions: Option<f64>,
    /// Null unless the evidence puts one side ahead of all the others.
    pub winner: Option<String>,
    /// How much more goodput the first side has than the second, or how much less it costs, as a share of the second's.
    pub margin: Option<f64>,
    /// The winner's margin is within the noise, and it wins by its significantly higher attainment.
    pub wins_on_attainment: bool,
    /// Why there is no winner.
    pub undecided: Option<Undecided>,
    /// The best first. It is empty if the comparison is refused.
    pub ranking: Vec<RankedSide>,
    pub break_even: Option<BreakEven>,
    /// The settings in which the sides differ.
    pub differences: Vec<Varied>,
    /// Why the sides cannot be compared.
    pub refusals: Vec<Finding>,
    pub findings: Vec<Finding>,
    /// The command that makes it again, as its paths and its options. Whoever read them fills it in.
    #[serde(skip)]
    pub command: (Vec<String>, std::collections::BTreeMap<String, Vec<String>>),
    /// Its page or its workbook is being written, so it need not advise that.
    #[serde(skip)]
    pub has_files: bool,
}

/// The volume from which the cheapest rented side costs less than the cheapest that is paid by the token.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(remote = "Self")]
pub struct BreakEven {
    #[serde(skip)]
    pub unit: Unit,
    pub rented: String,
    pub bought: String,
    /// For each replica. Unknown if a replica cannot deliver as many, so that buying is always cheaper.
    #[serde(rename = "good_tokens_per_month")]
    pub good_per_month: Figure,
}

impl Ranking {
    /// Ranks sides that may have been measured differently, and refuses those whose workloads are unlike.
    pub fn of_unlike(entrants: Vec<Entrant>, terms: &CompareOptions) -> Result<Self, String> {
        let mut ranking = Self::unranked(entrants)?;
        (ranking.refusals, ranking.findings) = likeness::judge(&ranking.ranking, terms)?;
        if ranking.refusals.is_empty() {
            return Ok(ranking.ranked(None));
        }
        Ok(Self { ranking: Vec::new(), undecided: Some(Undecided::alone(Obstacle::Refused)), ..ranking })
    }

    /// Ranks sides that were all sent one workload, with any that was chosen beforehand first. There is at least one.
    pub fn of_alike(entrants: Vec<Entrant>, first: Option<&str>) -> Result<Self, String> {
        let mut ranking = Self::unranked(entrants)?;
        ranking.findings = likeness::judge(&ranking.ranking, &CompareOptions::default())?.1;
        Ok(ranking.ranked(first))
    }

    /// The sides that the first is not shown to be better than.
    pub fn rivals(&self) -> Vec<String> {
        decision::open_contests(&self.ranking, self.ranked_by).0.into_iter().map(|(name, ..)| name).collect()
    }

    fn unranked(mut entrants: Vec<Entrant>) -> Result<Self, String> {
        if entrants.iter().any(Entrant::is_sweep) {
            entrants.iter_mut().for_each(Entrant::screen);
        }
        let sides: Vec<_> = entrants.into_iter().map(RankedSide::new).collect::<Result<_, _>>()?;
        merit::check_currencies(&sides)?;
        let first = &sides[0].level().report;
        let [require, require_sessions] = first.answers.required();
        Ok(Self {
            format: 1,
            kind: "ranking",
            ranked_by: RankedBy::of(&sides),
            unit: first.unit,
            slo: first.slo.clone(),
            require,
            require_sessions,
            winner: None,
            margin: None,
            wins_on_attainment: false,
            undecided: None,
            break_even: None,
            differences: likeness::varied(&sides),
            ranking: sides,
            refusals: Vec::new(),
            findings: Vec::new(),
            command: Default::default(),
            has_files: false,
        })
    }

    fn ranked(mut self, first: Option<&str>) -> Self {
        let by = self.ranked_by;
        self.ranking.iter_mut().for_each(|side| side.score = by.score(side));
        self.ranking.sort_by(|a, b| {
            let [(a_holds, a), (b_holds, b)] =
                [a, b].map(|it| (it.level().holds.max(Holds::Likely), Merit::of(it, by)));
            let by_merit =
                b.as_observed().total_cmp(&a.as_observed()).then(b.unrounded().total_cmp(&a.unrounded()));
            a_holds.cmp(&b_holds).then(by_merit)
        });
        self.ranking.sort_by_key(|side| Some(&*side.name) != first);
        self.decide();
        self.break_even = self.find_break_even();
        self
    }

    /// Names the winner, or says what stands in the way. The sides are in their order.
    fn decide(&mut self) {
        let (by, leader) = (self.ranked_by, &self.ranking[0]);
        let second = self.ranking.get(1).filter(|side| side.level().holds != Holds::No);
        self.margin = second.and_then(|second| by.margin(leader.score, second.score));
        match decision::decide(&self.ranking, by) {
            Ok(on_attainment) => {
                (self.winner, self.wins_on_attainment) = (Some(leader.name.clone()), on_attainment)
            }
            Err(undecided) => (self.winner, self.undecided) = (None, Some(undecided)),
        }
    }

    fn find_break_even(&self) -> Option<BreakEven> {
        let cheapest = |cost: fn(&RankedSide) -> Option<f64>| {
            let standing = self.ranking.iter().filter(|side| side.level().holds <= Holds::Likely);
            let misses_often = |side: &RankedSide| side.verdict.is_none() && side.is_strained();
            let priced = standing.filter_map(|side| Some((side, cost(side)?)));
            priced.min_by(|a, b| misses_often(a.0).cmp(&misses_often(b.0)).then(a.1.total_cmp(&b.1)))
        };
        let (rented, at_capacity) = cheapest(|side| side.rented_cost().value)?;
        let (bought, price) = cheapest(|side| side.bought_cost().upper())?;
        let month = rented.level().report.rent()?.per_hour * HOURS_A_MONTH;
        Some(BreakEven {
            unit: self.unit,
            rented: rented.name.clone(),
            bought: bought.name.clone(),
            good_per_month: Figure::ratio(
                (at_capacity < price).then_some(month * self.unit.lot_size()),
                Some(price),
                Evidence::Assumed,
            ),
        })
    }

    /// Whether anything was required of its sides.
    pub fn is_judged(&self) -> bool {
        self.ranking.iter().any(|side| side.verdict.is_some())
    }

    /// It was not refused, and some side is confirmed to meet whatever is required.
    pub fn passes(&self) -> bool {
        self.ranking.iter().any(|side| side.verdict.is_none_or(|verdict| verdict == RequireVerdict::Pass))
    }

    pub fn side(&self, name: &str) -> Option<&RankedSide> {
        self.ranking.iter().find(|side| side.name == name)
    }
}

keyed_by_unit!(BreakEven);
