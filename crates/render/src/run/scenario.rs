//! Cost, energy and the estimate for a fleet, which are kept apart from what the requests themselves show.

use std::collections::BTreeSet;

use audit::{Answers, Cost, Price, Rent, RunReport, Scenario};
use words::{
    Code, Text, Unit, decimal, label, list, percent, replicas, run as say, sentences, unit as other,
};

use crate::document::{Block, headed, plain};
use crate::figures::{evidence, exact_percent, figure, or_dash};

pub(crate) fn assumed(report: &RunReport) -> Vec<Vec<Block>> {
    let Some(scenario) = &report.answers.scenario else { return Vec::new() };
    vec![plan(report, scenario), sensitivity(scenario)]
}

/// What a million good tokens cost as measured, if a price was given.
pub(crate) fn cost(report: &RunReport) -> Option<Text> {
    let rent = rented(&report.answers, report.has_finding(Code::FarBelowCapacity))?;
    Some(sentences([Some(rent), what_a_replica_is(report).filter(|_| estimate(report).is_none())]))
}

/// `is_light` if the load is far below capacity.
pub(crate) fn rented(answers: &Answers, is_light: bool) -> Option<Text> {
    let (rent, &Cost { unit, rent_per_lot: cost, .. }) = (answers.rent()?, answers.cost.as_ref()?);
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
        None => say::no_cost(unit.plural()),
        Some(_) if is_light => say::cost_at_most(shown, hourly, unit.lot()),
        Some(_) => say::cost_is(shown, hourly, unit.lot()),
    };
    Some(sentences([Some(million), month]))
}

/// What good tokens cost at the token prices, if those were given, and how that compares with renting.
pub(crate) fn bill(answers: &Answers) -> Option<Text> {
    let (bill, unit) = (answers.bill()?, answers.cost.as_ref()?.unit);
    let (cost, prices) = (bill.price_per_lot, prices(&bill.price));
    if cost.value.is_none() {
        return Some(if unit.is_tokens() { say::no_price() } else { other::no_price() });
    }
    let currency = bill.price.currency.as_ref().or(answers.rent().and_then(|rent| rent.currency.as_ref()));
    let shown = |cost| figure(cost, |amount| in_currency(currency, amount));
    let scenario = answers.scenario.as_ref();
    let rented = scenario.filter(|it| it.rent_per_lot.value.is_some());
    Some(sentences([
        Some(if unit.is_tokens() {
            say::price_is(shown(cost), prices)
        } else {
            other::price_is(shown(cost), unit.lot(), prices)
        }),
        Some(bill.billing.clone()),
        (bill.price.cached.is_some() && bill.billed_tokens.cached.is_none()).then(say::no_cached_counts),
        bill.price_per_month.value.map(|_| shown(bill.price_per_month)).map(if unit.is_tokens() {
            say::month_of_tokens
        } else {
            other::month_is
        }),
        rented.map(|it| {
            say::month_of_replicas(replicas(it.replicas_to_rent().into()), shown(bill.rent_per_month))
        }),
        rented.map(|it| match bill.break_even_per_month.value {
            Some(tokens) if unit.is_tokens() => say::break_even(decimal(tokens / 1e6)),
            Some(amount) => other::break_even(amount.round() as u64, unit.plural()),
            None => say::tokens_are_cheaper(shown(it.rent_per_lot), unit.lot()),
        }),
        rented.map(|_| say::assumes_same_attainment()),
    ]))
}

/// The prices with all the digits that they were given with.
pub(crate) fn prices(price: &Price) -> Text {
    let shown =
        |amount: f64| price.currency.as_ref().map_or(amount.to_string(), |name| format!("{amount} {name}"));
    let of_tokens =
        price.input.map(shown).map(|input| match (price.cached.map(shown), price.output.map(shown)) {
            (Some(cached), Some(output)) => say::prices_with_cached(input, cached, output),
            (None, Some(output)) => say::prices(input, output),
            (_, None) => other::input_price(input),
        });
    list([
        of_tokens,
        price.requests.map(shown).map(other::request_price),
        price.minute.map(shown).map(other::minute_price),
    ])
}

/// The replicas that the demand needs, or what the given ones deliver.
pub(crate) fn estimate(report: &RunReport) -> Option<Text> {
    let scenario = report.answers.scenario.as_ref().filter(|_| report.simulation.is_none())?;
    let text = demand(scenario).or((scenario.replicas > 1).then(|| fleet(scenario)))?;
    Some(sentences([Some(text), what_a_replica_is(report), Some(say::not_measured())]))
}

/// `None` if all the classes went to one server.
fn what_a_replica_is(report: &RunReport) -> Option<Text> {
    let manifest = report.source.manifest.as_ref()?;
    let urls =
        manifest.workload.classes.iter().map(|class| class.url.as_ref().unwrap_or(&manifest.target.url));
    let servers = BTreeSet::from_iter(urls.map(|url| url.split('/').nth(2)));
    (servers.len() > 1).then(|| other::one_of_each(servers.len()))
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
    let per_token = figure(energy.joules_per_unit, decimal);
    let per_million = figure(energy.kwh_per_lot, decimal);
    let watts = figure(energy.mean_watts, decimal);
    let text = match energy.unit {
        Unit::Tokens => label::energy_is(per_token, per_million, watts, &energy.boundary),
        unit => other::energy_is(per_million, unit.lot(), watts, &energy.boundary),
    };
    Some(label::noted(text, evidence(energy.joules_per_unit.evidence)))
}

fn fleet(scenario: &Scenario) -> Text {
    let goodput = figure(scenario.goodput, decimal);
    label::fleet_is(
        goodput,
        replicas(scenario.replicas.into()),
        exact_percent(scenario.derate),
        scenario.unit,
    )
}

pub(crate) fn demand(scenario: &Scenario) -> Option<Text> {
    let needed =
        scenario.replicas_needed.value.map_or_else(label::unknown_replicas, |count| replicas(count as u64));
    Some(match scenario.demand?.rate() {
        (rate, Unit::Requests) => label::needs_for_requests(rate, needed),
        (rate, unit) => label::needs_for_tokens(rate, needed, unit),
    })
}

fn plan(report: &RunReport, scenario: &Scenario) -> Vec<Block> {
    let rent = report.answers.cost.as_ref().zip(report.rent()).map(|(cost, rent)| {
        let money = |amount| money(rent, amount);
        let hourly = figure(scenario.rent_per_hour, money);
        let measured = figure(cost.rent_per_lot, money);
        let planned = figure(scenario.rent_per_lot, money);
        sentences([label::gpu_cost_is(hourly, measured, planned, scenario.unit.lot()), cost.note.clone()])
    });
    let measured = scenario.measured_fleet.as_ref().map(|fleet| {
        let (goodput, efficiency) =
            (figure(fleet.goodput, decimal), figure(fleet.scaling_efficiency, percent));
        let text = label::fleet_gave(
            goodput,
            replicas(fleet.replicas.into()),
            efficiency,
            &fleet.run,
            scenario.unit,
        );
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
    let rents = scenario.sensitivity.first().map_or(&[][..], |first| &first.rent_per_lot);
    let header =
        [label::sensitivity(), label::derating(), label::good_tokens_per_s(scenario.unit.short_rate())]
            .into_iter();
    let header = header
        .chain(scenario.demand.map(|_| label::replicas_needed()))
        .chain(rents.iter().map(|(rent, _)| label::at_hourly_cost(rent)));
    let rows = scenario.sensitivity.iter().map(|case| {
        let cells =
            [plain(case.slo.to_string()), plain(exact_percent(case.derate)), figure(case.goodput, decimal)];
        let needed = scenario.demand.map(|_| or_dash(case.replicas_needed.value, |count| count.to_string()));
        let rents = case.rent_per_lot.iter().map(|(_, rent)| or_dash(rent.value, decimal));
        cells.into_iter().chain(needed).chain(rents).collect()
    });
    let note = (!rents.is_empty()).then(|| Block::Note(label::cost_columns(scenario.unit.lot())));
    [Block::Table { header: header.collect(), rows: rows.collect() }].into_iter().chain(note).collect()
}
