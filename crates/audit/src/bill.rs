//! What the requests of a window would cost at a vendor's prices.

mod billed;

use ledger::Units;
use serde::Serialize;
use words::{Text, Unit, phrase};

pub(crate) use self::billed::BilledTally;
pub use self::billed::BilledTokens;
use crate::{Cost, Demand, Evidence, Figure, Rent, RunReport, Scenario};

pub const HOURS_A_MONTH: f64 = 730.0;
const MILLION: f64 = 1e6;

/// A vendor's prices. The first three are of a million tokens.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Price {
    pub input: Option<f64>,
    /// Of input that the server's prefix cache served. Without it, that costs as much as other input.
    pub cached: Option<f64>,
    pub output: Option<f64>,
    /// Of a thousand requests that rerank. It is also that of embeddings, if `input` is not given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requests: Option<f64>,
    /// Of a minute of audio.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minute: Option<f64>,
    pub currency: Option<String>,
}

/// What good work costs at a [`Price`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bill {
    pub price: Price,
    pub billed_tokens: BilledTokens,
    #[serde(rename = "price_per_million_good_tokens")]
    pub price_per_lot: Figure,
    /// For the scenario's demand.
    pub price_per_month: Figure,
    /// For the replicas that the demand needs, or else the scenario's.
    pub rent_per_month: Figure,
    /// The good work a month whose price is the GPU cost of one replica. Unknown if a replica cannot deliver as much.
    #[serde(rename = "break_even_good_tokens_per_month")]
    pub break_even_per_month: Figure,
    pub billing: Text,
}

impl Price {
    /// A price and a rent that are set side by side must be in one currency.
    pub fn check_currency(&self, rent: Option<&Rent>) -> Result<(), String> {
        match (&self.currency, rent.and_then(|rent| rent.currency.as_ref())) {
            (Some(ours), Some(theirs)) if !ours.eq_ignore_ascii_case(theirs) => {
                Err(format!("--price is in {ours} and --rent in {theirs}. Give both in one currency"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses prices that leave some kind of request without one.
    pub fn check_for(&self, units: Units) -> Result<(), String> {
        let lack = units.each().find_map(|unit| match unit {
        Unit::Inputs => self.input.or(self.requests).is_none().then_some(
            "embeddings or rerank. Give that of a million input tokens, as in input=0.02, or of a thousand requests, as in requests=2"),
        Unit::AudioSeconds => self.minute.is_none().then_some("audio. Give that of a minute, as in minute=0.006"),
        Unit::Tokens | Unit::Requests => self.input.and(self.output).is_none().then_some(
            "text generation. Give the prices of a million tokens, as in input=1,output=3"),
    });
        lack.map_or(Ok(()), |lack| Err(format!("--price has no price for {lack}")))
    }

    /// What these tokens, requests and minutes cost.
    pub fn of(&self, billed: BilledTokens) -> Option<f64> {
        let billed = billed.under(Some(self));
        let [of_input, of_output] = [self.input, self.output].map(Option::unwrap_or_default);
        let input = billed.input.or((of_input == 0.0).then_some(0))? as f64;
        let cached = (billed.cached.unwrap_or(0) as f64).min(input);
        let of_input = (input - cached) * of_input + cached * self.cached.unwrap_or(of_input);
        Some((of_input + billed.output? as f64 * of_output) / MILLION + self.besides_tokens(billed))
    }

    /// The part of [`Self::of`] that is for requests and minutes.
    pub fn besides_tokens(&self, billed: BilledTokens) -> f64 {
        let billed = billed.under(Some(self));
        let of_requests = billed.priced_requests.unwrap_or(0) as f64 * self.requests.unwrap_or(0.0) / 1e3;
        of_requests + billed.audio_minutes.unwrap_or(0.0) * self.minute.unwrap_or(0.0)
    }
}

impl RunReport {
    /// Adds the bill to the cost. Any scenario comes first, since a month's bill is for its demand.
    pub fn add_bill(&mut self, price: &Price) -> Result<(), String> {
        let rent = self.rent();
        price.check_currency(rent)?;
        price.check_for(self.figures.units)?;
        let (tokens, unit) = (self.tokens.billed.under(Some(price)), self.unit);
        // The bill for each unit of good work. If none is sure to be good, it has no upper bound and is unknown.
        let per = |unit: Unit| {
            let (share, whole) = (self.figures.good_share_in(unit), tokens.work_in(unit));
            let of = |share: Option<f64>| {
                let good = share.zip(whole).map(|(share, whole)| share * whole);
                Figure::ratio(price.of(tokens), good, Evidence::Assumed)
            };
            let dearest = of(share.value);
            if dearest.value.is_some() { of(share.upper()).up_to(dearest) } else { Figure::UNKNOWN }
        };
        let cost = per(unit).times(unit.lot_size(), Evidence::Assumed);

        let scenario = self.answers.scenario.as_ref();
        let (per_unit, per_s) = match scenario.and_then(|scenario| scenario.demand).map(Demand::rate) {
            Some((rate, unit)) => (per(unit), rate),
            None => (Figure::UNKNOWN, 0.0),
        };
        let replica_month = rent.map(|rent| rent.per_hour * HOURS_A_MONTH);
        // The GPU cost counts only tokens that are sure to be good, so it is set against the dearer end.
        let rent_is_cheaper = scenario
            .and_then(|scenario| scenario.rent_per_lot.value)
            .is_some_and(|rented| Some(rented) < cost.upper());
        let break_even = replica_month.filter(|_| rent_is_cheaper);
        let rented = rent.zip(scenario).map(|(rent, scenario)| scenario.rent_per_month(rent));
        let billing = if unit.is_tokens() { phrase::what_is_billed() } else { words::unit::what_is_billed() };
        let bill = Bill {
            price: price.clone(),
            billed_tokens: BilledTokens {
                input: tokens.input.filter(|_| unit != Unit::AudioSeconds),
                output: tokens.output.filter(|_| self.figures.units.generates()),
                ..tokens
            },
            price_per_lot: cost,
            price_per_month: per_unit.times(per_s * 3600.0 * HOURS_A_MONTH, Evidence::Assumed),
            rent_per_month: rented.unwrap_or(Figure::UNKNOWN),
            break_even_per_month: Figure::ratio(break_even, per(unit).upper(), Evidence::Assumed),
            billing: billing.clone(),
        };
        let without_rent =
            || Cost { unit, rent: None, rent_per_lot: Figure::UNKNOWN, note: billing, bill: None };
        self.answers.cost.get_or_insert_with(without_rent).bill = Some(bill);
        Ok(())
    }
}

impl Scenario {
    /// The GPU cost of a month of those replicas.
    pub fn rent_per_month(&self, rent: &Rent) -> Figure {
        Figure::new(
            Some(rent.per_hour * HOURS_A_MONTH * f64::from(self.replicas_to_rent())),
            Evidence::Assumed,
        )
    }

    /// As many as the demand needs, since a month's bill for tokens is for all of it.
    pub fn replicas_to_rent(&self) -> u32 {
        self.replicas_needed.value.map_or(self.replicas, |needed| needed as u32)
    }
}
