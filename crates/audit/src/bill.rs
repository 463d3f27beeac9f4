//! What the requests of a window would cost at a vendor's token prices.

use ledger::Task;
use serde::Serialize;
use words::{Text, phrase};

use crate::sessions::cached_tokens;
use crate::token_sum::TokenSum;
use crate::{Cost, Demand, Evidence, Figure, Rent, RunReport, Scenario};

pub const HOURS_A_MONTH: f64 = 730.0;
const MILLION: f64 = 1e6;

/// The prices of a million tokens.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Price {
    pub input: f64,
    /// Of input that the server's prefix cache served. Without it, that costs as much as other input.
    pub cached: Option<f64>,
    pub output: f64,
    pub currency: Option<String>,
}

/// What good tokens cost at a [`Price`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bill {
    pub price: Price,
    pub billed_tokens: BilledTokens,
    pub price_per_million_good_tokens: Figure,
    /// For the scenario's demand.
    pub price_per_month: Figure,
    /// For the replicas that the demand needs, or else the scenario's.
    pub rent_per_month: Figure,
    /// The good tokens a month whose price is the GPU cost of one replica. Unknown if a replica cannot deliver as many.
    pub break_even_good_tokens_per_month: Figure,
    pub billing: Text,
}

/// The tokens of the attempts that are taken to be billed. A sum is unknown if any of them lacks its count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct BilledTokens {
    pub input: Option<u64>,
    /// The part of `input` that replies reported as cached. Unknown if none reported any count.
    pub cached: Option<u64>,
    pub output: Option<u64>,
    /// The requests that they were spent on, billed or not.
    #[serde(skip)]
    pub requests: Option<u64>,
}

#[derive(Default)]
pub(crate) struct BilledTally {
    input: TokenSum,
    cached: Option<u64>,
    output: TokenSum,
    requests: u64,
}

impl BilledTally {
    /// An attempt is billed if it completed or gave any output, whether or not its request was good.
    pub fn add(&mut self, task: &Task) {
        self.requests += 1;
        for ending in task.attempts.iter().map(|attempt| &attempt.ending) {
            // Without a count, only a refusal shows that there was no output.
            let was_refused = ending.http_status.is_some_and(|status| status >= 400);
            let gave_output = ending.output.map_or(!was_refused, |count| count.tokens.0 > 0);
            if ending.outcome != ledger::Outcome::Completed && !gave_output {
                continue;
            }
            // A stream that was cut off has no usage, but its prompt had the length that was asked for.
            let input = ending.input.map(|count| count.tokens).or(task.target_input).map(|tokens| tokens.0);
            let output = ending.output.map(|count| count.tokens.0);
            for (sum, tokens) in [(&mut self.input, input), (&mut self.output, output)] {
                match tokens {
                    Some(tokens) => sum.add(tokens.into(), ledger::CountSource::Usage),
                    None => sum.add_unknown(None),
                }
            }
            if let Some(cached) = input.and_then(|input| cached_tokens(ending, input)) {
                *self.cached.get_or_insert(0) += u64::from(cached);
            }
        }
    }

    pub fn report(&self) -> BilledTokens {
        let (input, output) = (self.input.most(), self.output.most());
        BilledTokens { input, cached: self.cached, output, requests: Some(self.requests) }
    }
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

    /// What these tokens cost.
    pub fn of(&self, tokens: BilledTokens) -> Option<f64> {
        let input = tokens.input.or((self.input == 0.0).then_some(0))? as f64;
        let cached = (tokens.cached.unwrap_or(0) as f64).min(input);
        let of_input = (input - cached) * self.input + cached * self.cached.unwrap_or(self.input);
        Some((of_input + tokens.output? as f64 * self.output) / MILLION)
    }
}

impl RunReport {
    /// Adds the bill to the cost. Any scenario comes first, since a month's bill is for its demand.
    pub fn add_bill(&mut self, price: &Price) -> Result<(), String> {
        let rent = self.rent();
        price.check_currency(rent)?;
        let tokens = self.tokens.billed;
        // The bill for each good token or request. If none is sure to be good, it has no upper bound and is unknown.
        let per = |share: Figure, whole: Option<u64>| {
            let of = |share: Option<f64>| {
                let good = share.zip(whole).map(|(share, whole)| share * whole as f64);
                Figure::ratio(price.of(tokens), good, Evidence::Assumed)
            };
            let dearest = of(share.value);
            if dearest.value.is_some() { of(share.upper()).up_to(dearest) } else { Figure::UNKNOWN }
        };
        let per_token = per(self.figures.good_output_share, tokens.output);
        let cost = per_token.times(MILLION, Evidence::Assumed);

        let scenario = self.answers.scenario.as_ref();
        let (per_unit, per_s) = match scenario.and_then(|scenario| scenario.demand) {
            Some(Demand::GoodTokensPerS(rate)) => (per_token, rate),
            Some(Demand::GoodTasksPerS(rate)) => (per(self.figures.attainment, tokens.requests), rate),
            None => (Figure::UNKNOWN, 0.0),
        };
        let replica_month = rent.map(|rent| rent.per_hour * HOURS_A_MONTH);
        // The GPU cost counts only tokens that are sure to be good, so it is set against the dearer end.
        let rent_is_cheaper = scenario
            .and_then(|scenario| scenario.rent_per_million_good_tokens.value)
            .is_some_and(|rented| Some(rented) < cost.upper());
        let break_even = replica_month.filter(|_| rent_is_cheaper);
        let rented = rent.zip(scenario).map(|(rent, scenario)| scenario.rent_per_month(rent));
        let bill = Bill {
            price: price.clone(),
            billed_tokens: tokens,
            price_per_million_good_tokens: cost,
            price_per_month: per_unit.times(per_s * 3600.0 * HOURS_A_MONTH, Evidence::Assumed),
            rent_per_month: rented.unwrap_or(Figure::UNKNOWN),
            break_even_good_tokens_per_month: Figure::ratio(break_even, per_token.upper(), Evidence::Assumed),
            billing: phrase::what_is_billed(),
        };
        let without_rent = || Cost {
            rent: None,
            rent_per_million_good_tokens: Figure::UNKNOWN,
            note: phrase::what_is_billed(),
            bill: None,
        };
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
