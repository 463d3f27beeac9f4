//! Cost, energy and the estimate for a fleet, which are kept apart from what the requests themselves show.

use audit::{Answers, Demand, Price, Rent, RunReport, Scenario};
use words::{Code, Text, decimal, label, percent, replicas, run as say, sentences};

use crate::document::{Block, headed, plain};
use crate::figures::{evidence, exact_percent, figure, or_dash};

pub(crate) fn assumed(report: &RunReport) -> Vec<Vec<Block>> {
    let Some(scenario) = &report.answers.scenario else { return Vec::new() };
    vec![plan(report, scenario), sensitivity(scenario)]
}

/// What a million good tokens cost as measured, if a price was given.
pub(crate) fn cost(report: &RunReport) -> Option<Text> {
    rented(&report.answers, report.has_finding(Code::FarBelowCapacity))
}

/// `is_light` if the load is far below capacity.
pub(crate) fn rented(answers: &Answers, is_light: bool) -> Option<Text> {
    let (rent, cost) = (answers.rent()?, answers.cost.as_ref()?.rent_per_million_good_tokens);
    let (hourly, shown) = (money(rent, rent.per_hour), figure(cost, |amount| money(rent, amount)));
    // With token prices too, the bill sets the two months side by side.
    let planned =
        answers.scenario.as_ref().filter(|it| it.replicas_needed.value.is_some() && answers.bill().is_none());
    let month = planned.map(|it| {
        say::month_of_replicas(
            replicas(it.replicas_to_rent().into()),
            figure(it.rent_per_month(rent), |amount| money(rent, amount)),
        )
    });
    let million = match cost.value {
        None => say::no_cost(),
        Some(_) if is_light => say::cost_at_most(shown, hourly),
        Some(_) => say::cost_is(shown, hourly),
    };
    Some(sentences([Some(million), month]))
}

/// What good tokens cost at the token prices, if those were given, and how that compares with renting.
pub(crate) fn bill(answers: &Answers) -> Option<Text> {
    let bill = answers.bill()?;
    let (cost, prices) = (bill.price_per_million_good_tokens, prices(&bill.price));
    if cost.value.is_none() {
        return Some(say::no_price());
    }
    let currency = bill.price.currency.as_ref().or(answers.rent().and_then(|rent| rent.currency.as_ref()));
    let shown = |cost| figure(cost, |amount| in_currency(currency, amount));
    let scenario = answers.scenario.as_ref();
    let rented = scenario.filter(|it| it.rent_per_million_good_tokens.value.is_some());
    Some(sentences([
        Some(say::price_is(shown(cost), prices)),
        Some(bill.billing.clone()),
        (bill.price.cached.is_some() && bill.billed_tokens.cached.is_none()).then(say::no_cached_counts),
        bill.price_per_month.value.map(|_| say::month_of_tokens(shown(bill.price_per_month))),
        rented.map(|it| {
            say::month_of_replicas(replicas(it.replicas_to_rent().into()), shown(bill.rent_per_month))
        }),
        rented.map(|it| match bill.break_even_good_tokens_per_month.value {
            Some(tokens) => say::break_even(decimal(tokens / 1e6)),
            None => say::tokens_are_cheaper(shown(it.rent_per_million_good_tokens)),
        }),
        rented.map(|_| say::assumes_same_attainment()),
    ]))
}

/// The prices with all the digits that they were given with.
pub(crate) fn prices(price: &Price) -> Text {
    let shown =
        |amount: f64| price.currency.as_ref().map_or(amount.to_string(), |name| format!("{amount} {name}"));
    match price.cached {
        Some(cached) => say::prices_with_cached(shown(price.input), shown(cached), shown(price.output)),
        None => say::prices(shown(price.input), shown(price.output)),
    }
}

/// The replicas that the demand needs, or what the given ones deliver.
pub(crate) fn estimate(report: &RunReport) -> Option<Text> {
    let scenario = report.answers.scenario.as_ref().filter(|_| report.simulation.is_none())?;
    let text = demand(scenario).or((scenario.replicas > 1).then(|| fleet(scenario)))?;
    Some(sentences([text, say::not_measured()]))
}

/// An amount in the currency of the GPU cost.
pub(crate) fn money(rent: &Rent, amount: f64) -> String {
    in_currency(rent.currency.as_ref(), amount)
}

pub(crate) fn in_currency(currency: Option<&String>, amount: f64) -> String {
    let number = if amount < 1.0 { format!("{amount:.4}") } else { format!("{amount:.2}") };
    currency.map_or(number.clone(), |currency| format!("{number} {currency}"))
}

pub(crate) fn energy_used(report: &RunReport) -> Option<Text> {
    let energy = report.answers.energy.as_ref()?;
    let per_token = figure(energy.joules_per_good_token, decimal);
    let per_million = figure(energy.kwh_per_million_good_tokens, decimal);
    let watts = figure(energy.mean_watts, decimal);
    let text = label::energy_is(per_token, per_million, watts, &energy.boundary);
    Some(label::noted(text, evidence(energy.joules_per_good_token.evidence)))
}

fn fleet(scenario: &Scenario) -> Text {
    let goodput = figure(scenario.goodput_tokens_per_s, decimal);
    label::fleet_is(goodput, replicas(scenario.replicas.into()), exact_percent(scenario.derate))
}

pub(crate) fn demand(scenario: &Scenario) -> Option<Text> {
    let needed =
        scenario.replicas_needed.value.map_or_else(label::unknown_replicas, |count| replicas(count as u64));
    Some(match scenario.demand? {
        Demand::GoodTokensPerS(rate) => label::needs_for_tokens(rate, needed),
        Demand::GoodTasksPerS(rate) => label::needs_for_requests(rate, needed),
    })
}

fn plan(report: &RunReport, scenario: &Scenario) -> Vec<Block> {
    let rent = report.answers.cost.as_ref().zip(report.rent()).map(|(cost, rent)| {
        let money = |amount| money(rent, amount);
        let hourly = figure(scenario.rent_per_hour, money);
        let measured = figure(cost.rent_per_million_good_tokens, money);
        let planned = figure(scenario.rent_per_million_good_tokens, money);
        sentences([label::gpu_cost_is(hourly, measured, planned), cost.note.clone()])
    });
    let measured = scenario.measured_fleet.as_ref().map(|fleet| {
        let (goodput, efficiency) =
            (figure(fleet.goodput_tokens_per_s, decimal), figure(fleet.scaling_efficiency, percent));
        let text = label::fleet_gave(goodput, replicas(fleet.replicas.into()), efficiency, &fleet.run);
        label::colon(evidence(fleet.scaling_efficiency.evidence), text)
    });
    let lines = [
        (label::fleet(), Some(fleet(scenario))),
        (label::demand(), demand(scenario)),
        (label::gpu_cost(), rent),
        (label::measured_fleet(), measured),
    ];
    let assumptions = scenario.assumptions.iter().cloned().map(Block::Item);
    headed(label::scenario(&scenario.row), Block::lines(lines).into_iter().chain(assumptions))
}

fn sensitivity(scenario: &Scenario) -> Vec<Block> {
    let rents = scenario.sensitivity.first().map_or(&[][..], |first| &first.rent_per_million_good_tokens);
    let header = [label::sensitivity(), label::derating(), label::good_tokens_per_s()].into_iter();
    let header = header
        .chain(scenario.demand.map(|_| label::replicas_needed()))
        .chain(rents.iter().map(|(rent, _)| label::at_hourly_cost(rent)));
    let rows = scenario.sensitivity.iter().map(|case| {
        let cells = [
            plain(case.slo.to_string()),
            plain(exact_percent(case.derate)),
            figure(case.goodput_tokens_per_s, decimal),
        ];
        let needed = scenario.demand.map(|_| or_dash(case.replicas_needed.value, |count| count.to_string()));
        let rents = case.rent_per_million_good_tokens.iter().map(|(_, rent)| or_dash(rent.value, decimal));
        cells.into_iter().chain(needed).chain(rents).collect()
    });
    let note = (!rents.is_empty()).then(|| Block::Note(label::cost_columns()));
    [Block::Table { header: header.collect(), rows: rows.collect() }].into_iter().chain(note).collect()
}
