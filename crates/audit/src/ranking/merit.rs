//! What sides are ranked by, and what each could score within the doubts of its measurement.

use serde::Serialize;

use super::side::{RankedSide, most};
use crate::scenario::whole_replicas;
use crate::{Figure, HOURS_A_MONTH};

/// The figure that orders a ranking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RankedBy {
    Goodput,
    /// Every side says how many GPUs it has.
    GoodputPerGpu,
    /// Of a million good tokens.
    Cost,
    /// Of the demand, with whole replicas where they are rented.
    MonthlyCost,
}

impl RankedBy {
    pub(super) fn of(sides: &[RankedSide]) -> Self {
        let is_priced = |side: &RankedSide| side.pricing.price.is_some() || side.pricing.plan.rent.is_some();
        match (sides.iter().any(is_priced), sides[0].pricing.plan.demand) {
            (true, Some(_)) => Self::MonthlyCost,
            (true, None) => Self::Cost,
            _ if sides.iter().all(|side| side.gpus.is_some()) => Self::GoodputPerGpu,
            _ => Self::Goodput,
        }
    }

    pub fn is_cost(self) -> bool {
        matches!(self, Self::Cost | Self::MonthlyCost)
    }

    /// A side that has both a rent and token prices pays the lower.
    pub(super) fn score(self, side: &RankedSide) -> Figure {
        match self {
            Self::Goodput => side.figures.goodput(),
            Self::GoodputPerGpu => side.goodput_per_gpu,
            _ => self.costs(side)[usize::from(self.is_bought(side))],
        }
    }

    /// Whether its score is by its token prices.
    pub fn is_bought(self, side: &RankedSide) -> bool {
        let [rented, bought] = self.costs(side).map(Figure::upper);
        let is_cheaper = bought.is_some_and(|bought| rented.is_none_or(|rented| bought <= rented));
        self.is_cost() && side.pricing.price.is_some() && (is_cheaper || side.pricing.plan.rent.is_none())
    }

    /// Rented, and then bought.
    fn costs(self, side: &RankedSide) -> [Figure; 2] {
        if self != Self::MonthlyCost {
            return [side.rented_cost(), side.bought_cost()];
        }
        let answers = &side.level().report.answers;
        let scenario = answers.scenario.as_ref().filter(|it| it.replicas_needed.value.is_some());
        let rented = scenario.zip(answers.rent()).map(|(scenario, rent)| scenario.rent_per_month(rent));
        [rented, answers.bill().map(|bill| bill.price_per_month)].map(|it| it.unwrap_or(Figure::UNKNOWN))
    }

    pub(super) fn margin(self, first: Figure, second: Figure) -> Option<f64> {
        let ratio =
            if self.is_cost() { first.upper()? / second.upper()? } else { first.value? / second.value? };
        Some(if self.is_cost() { 1.0 - ratio } else { ratio - 1.0 }).filter(|margin| margin.is_finite())
    }
}

/// A side's score as a number of which more is better, for any rate of good tokens that it may really have.
///
/// The rate is for each second, or for each unit of money where tokens are bought.
#[derive(Clone, Copy)]
pub(super) struct Merit {
    /// The least that its figures allow.
    pub rate: f64,
    /// The most that they allow at its own load, and at any.
    pub most_at_load: f64,
    pub most: f64,
    /// The standard error of the rate, as a share of it.
    pub error: Option<f64>,
    pub is_bought: bool,
    /// `None` if the score is unknown.
    per_rate: Option<f64>,
    /// A month's rent comes in steps of one replica's.
    step: Option<f64>,
}

impl Merit {
    pub fn of(side: &RankedSide, by: RankedBy) -> Self {
        let (level, score) = (side.level(), side.score);
        if by.is_bought(side) {
            let has_none = most(level) == 0.0;
            let most = score.value.map_or(if has_none { 0.0 } else { f64::INFINITY }, f64::recip);
            let (rate, per_rate) = (score.upper().map_or(0.0, f64::recip), score.value.and(Some(1.0)));
            return Self {
                rate,
                most_at_load: most,
                most,
                error: level.noise.cost,
                is_bought: true,
                per_rate,
                step: None,
            };
        }
        // A summary has no goodput. Its throughput is the most that it could be, and its doubts keep it from winning.
        let is_stated = level.report.is_self_reported();
        let rate = if is_stated { level.figures.throughput() } else { level.figures.goodput() }.value;
        let month = level
            .report
            .rent()
            .map(|rent| rent.per_hour * HOURS_A_MONTH)
            .filter(|_| by == RankedBy::MonthlyCost);
        let per_cost = |cost: Option<f64>| Some(1.0 / (cost? * rate?));
        let plan = &side.pricing.plan;
        let per_rate = match by {
            RankedBy::Goodput => rate.and(Some(1.0)),
            RankedBy::GoodputPerGpu => rate.and(side.gpus).map(|gpus| 1.0 / f64::from(gpus)),
            RankedBy::Cost => per_cost(score.value),
            RankedBy::MonthlyCost => {
                let worth = level.report.replicas_worth(plan.demand, plan.derate.unwrap_or(1.0));
                per_cost(worth.value.zip(month).map(|(replicas, month)| replicas * month))
            }
        };
        Self {
            rate: rate.unwrap_or(0.0),
            most_at_load: most(level),
            most: side.most_goodput(),
            error: if is_stated { Some(0.0) } else { level.noise.goodput },
            is_bought: false,
            per_rate,
            step: month,
        }
    }

    /// `None` if the score is unknown.
    pub fn at(&self, rate: f64) -> Option<f64> {
        let merit = self.per_rate? * rate.max(0.0);
        Some(self.step.map_or(merit, |step| 1.0 / (whole_replicas(1.0 / (merit * step)) * step)))
    }

    pub fn is_in_steps(&self) -> bool {
        self.step.is_some()
    }

    /// Of two that need as many replicas, the better has more room to spare.
    pub fn unrounded(&self) -> f64 {
        self.per_rate.unwrap_or(0.0) * self.rate
    }

    /// An unknown score is the lowest.
    pub fn as_observed(&self) -> f64 {
        self.at(self.rate).unwrap_or(-1.0)
    }
}

/// Amounts in two currencies cannot be ranked.
pub(super) fn check_currencies(sides: &[RankedSide]) -> Result<(), String> {
    let mut named = sides.iter().flat_map(|side| {
        let (price, rent) = (side.pricing.price.as_ref(), side.pricing.plan.rent.as_ref());
        let own = [price.and_then(|it| it.currency.as_ref()), rent.and_then(|it| it.currency.as_ref())];
        own.into_iter().flatten().map(|currency| (&side.name, currency))
    });
    let Some((name, currency)) = named.next() else { return Ok(()) };
    match named.find(|(_, other)| !other.eq_ignore_ascii_case(currency)) {
        Some((other, theirs)) => Err(format!(
            "{name} is priced in {currency} and {other} in {theirs}. Give every price in one currency"
        )),
        None => Ok(()),
    }
}
