//! What the candidates of a tuning cost in a month of traffic like that which they were validated on.

use audit::{BilledTokens, Evidence, Figure, HOURS_A_MONTH, Price, Rent};
use serde::Serialize;

use super::{Outcome, Tuning};
use crate::{Played, Slos};

/// The requests in some windows, their tokens, and the windows' length.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Volume {
    pub seconds: f64,
    requests: u64,
    good: u64,
    input: u64,
    cached: u64,
    output: u64,
    good_output: u64,
}

/// The GPU cost of one candidate.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FleetCost {
    pub rent_per_month: Figure,
    pub rent_per_million_good_tokens: Figure,
}

/// The prices that were given, and what the same traffic would cost from a vendor that always met the SLO.
#[derive(Clone, Debug, Serialize)]
pub struct TuningCost {
    pub rent: Option<Rent>,
    pub price: Option<Price>,
    pub price_per_month: Figure,
    pub price_per_million_good_tokens: Figure,
    /// Of the recommended candidate.
    #[serde(flatten)]
    pub recommended: FleetCost,
}

impl Volume {
    /// That of one sample's window.
    pub fn of(played: &Played, slos: &Slos) -> Self {
        let mut volume = Self { seconds: played.seconds(), ..Self::default() };
        for (request, served) in played.measured() {
            let good = u64::from(slos.is_good(request, served));
            volume.requests += 1;
            volume.good += good;
            volume.input += u64::from(request.input.0);
            volume.cached += u64::from(served.cached);
            volume.output += u64::from(request.output.0);
            volume.good_output += u64::from(request.output.0) * good;
        }
        volume
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            seconds: self.seconds + other.seconds,
            requests: self.requests + other.requests,
            good: self.good + other.good,
            input: self.input + other.input,
            cached: self.cached + other.cached,
            output: self.output + other.output,
            good_output: self.good_output + other.good_output,
        }
    }

    /// Every sample has a request in its window.
    pub fn attainment(self) -> f64 {
        self.good as f64 / self.requests as f64
    }

    fn months(self) -> f64 {
        self.seconds / 3600.0 / HOURS_A_MONTH
    }
}

impl Tuning {
    /// `rent` is for one replica.
    pub fn add_cost(&mut self, rent: Option<Rent>, price: Option<Price>) {
        if rent.is_none() && price.is_none() {
            return;
        }
        let assumed =
            |amount: Option<f64>| Figure::new(amount.filter(|it| it.is_finite()), Evidence::Assumed);
        let rented = |outcome: Option<Outcome>| {
            let month =
                rent.as_ref().zip(outcome).map(|(rent, it)| rent.per_hour * HOURS_A_MONTH * it.mean_replicas);
            let million = month
                .zip(outcome)
                .map(|(month, it)| month * it.volume.months() / it.volume.good_output as f64 * 1e6);
            FleetCost { rent_per_month: assumed(month), rent_per_million_good_tokens: assumed(million) }
        };
        if rent.is_some() {
            let levers = self.levers.iter_mut().map(|lever| &mut lever.advice);
            let unprotected = self.safety.iter_mut().map(|safety| &mut safety.unprotected);
            for candidate in self.candidates.iter_mut().chain(levers).chain(unprotected) {
                candidate.cost = Some(rented(Some(candidate.held_out)));
            }
        }
        let advised = self.recommended.and_then(|role| self.of(role)).map(|it| it.held_out);
        let volume @ Volume { input, cached, output, .. } =
            advised.unwrap_or(self.candidates[0].held_out).volume;
        let tokens = BilledTokens::of(input, cached, output);
        let bill = price.as_ref().and_then(|price| price.of(tokens));
        self.cost = Some(TuningCost {
            recommended: rented(advised),
            price_per_month: assumed(bill.map(|bill| bill / volume.months())),
            price_per_million_good_tokens: assumed(bill.map(|bill| bill / output as f64 * 1e6)),
            rent,
            price,
        });
    }
}
