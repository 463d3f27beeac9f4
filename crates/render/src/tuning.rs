//! The report of `hpa tune`.

pub(crate) mod bad_days;
mod next;
pub(crate) mod policy;
pub(crate) mod tables;

use fleet::{Candidate, FleetCost, Role, Tuning, WORTHWHILE};
use words::{Code, Text, answer as heading, clauses, label, list, percent, scaling as say, sentences};

use self::policy::{bounds_and_rates, fixed_size, targets};
use crate::answer::{Answer, Verdict};
use crate::describe;
use crate::document::{Block, Document, plain};
use crate::run::scenario::{in_currency, prices};
use crate::study;
use crate::warnings::{Warnings, warnings_where};

/// The report of `hpa tune`: the advised policy, beside the other candidates.
pub fn tuning(tuning: &Tuning) -> Document {
    let warnings = warnings(tuning);
    // The larger changes are a table of the short report only if one is worth making.
    let levers = tables::levers(tuning);
    let is_worthwhile =
        tuning.levers.iter().any(|it| it.saving >= WORTHWHILE) || tuning.best_lever().is_some();
    let (brief_levers, full_levers) = if is_worthwhile {
        (levers, Vec::new())
    } else {
        let tried = list(tuning.levers.iter().map(|it| it.change.title())).non_empty();
        (Vec::from_iter(tried.map(words::bad_days::none_saves).map(Block::BriefNote)), levers)
    };
    let tables = [tables::candidates(tuning), bad_days::table(tuning, false), brief_levers];
    Document::new([answer(tuning).blocks()].into_iter().chain(tables).chain([warnings.top])).with_detail([
        advice(tuning),
        full_levers,
        tables::by_metric(tuning),
        warnings.rest,
    ])
}

/// Those that the answer has not told of.
pub(crate) fn warnings(tuning: &Tuning) -> Warnings {
    let told = [Code::WinnerMisses, Code::BatchChanges, Code::BadDayMissed, Code::LargerSaving];
    warnings_where(&tuning.findings, |finding| !told.contains(&finding.code))
}

pub(crate) fn answer(tuning: &Tuning) -> Answer {
    if tuning.is_of_part() {
        let headline = words::production::no_fleet_from_part();
        return Answer {
            verdict: Some(Verdict::Inconclusive),
            headline,
            lines: Vec::new(),
            next: Vec::new(),
        };
    }
    let advised = advised(tuning);
    let policy = advised.and_then(|it| it.policy.as_ref());
    let batch = advised.and_then(|it| it.slots).filter(|&slots| Some(slots) != tuning.batch.present);
    let mut slos = tuning.slo.clone();
    slos.dedup();
    let cold_starts = advised.and_then(|it| cold_starts(tuning, it));
    let lines = [
        (heading::why(), shortfall(tuning)),
        (say::policy(), policy.map(|it| sentences([Some(bounds_and_rates(it)), cold_starts]))),
        (words::bad_days::prefill_pool(), policy.and_then(|it| it.prefill.as_deref()).map(policy::whole)),
        (words::bad_days::schedule_label(), policy.and_then(policy::schedule)),
        (say::batch(), batch.map(|slots| say::set_batch(slots, present_batch(tuning)))),
        (words::bad_days::bad_days(), bad_days::summary(tuning)),
        (words::bad_days::safety(), bad_days::safety(tuning)),
        (
            if advised.is_some() { words::bad_days::cheaper() } else { words::bad_days::alternative() },
            cheaper(tuning),
        ),
        (heading::cost(), cost(tuning)),
        (heading::slo(), Some(say::slo_is(clauses(slos.iter().map(describe::limits)), target(tuning)))),
        (say::basis(), Some(say::validated_on(&tuning.held_out))),
    ];
    Answer {
        verdict: Some(if advised.is_some() { Verdict::Pass } else { Verdict::Fail }),
        headline: words::run::qualified(verdict(tuning), label::simulated()),
        lines: lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect(),
        next: next::steps(tuning),
    }
}

/// The change to the deployment that would save much.
fn cheaper(tuning: &Tuning) -> Option<Text> {
    let lever = tuning.best_lever()?;
    let (change, replicas) = (lever.change.title(), lever.advice.held_out.mean_replicas);
    let batch = lever.advice.slots.filter(|&slots| Some(slots) != tuning.batch.present);
    let gain = match tuning.recommended {
        Some(_) => words::bad_days::change_saves(change, replicas, percent(lever.saving)),
        None => words::bad_days::change_meets(change, replicas),
    };
    Some(sentences([Some(gain), batch.map(words::bad_days::needs_batch)]))
}

fn cold_starts(tuning: &Tuning, candidate: &Candidate) -> Option<Text> {
    let [least, most] =
        [tuning.platform.until_ready(), tuning.platform.reaction_time()].map(|it| it.to_string());
    Some(words::bad_days::cold_starts(
        words::times(candidate.held_out.cold_starts?.round() as u64),
        least,
        most,
    ))
}

/// An amount in the currency that was given.
fn money(tuning: &Tuning, amount: Option<f64>) -> Option<String> {
    let cost = tuning.cost.as_ref()?;
    let of_rent = cost.rent.as_ref().and_then(|it| it.currency.as_ref());
    Some(in_currency(of_rent.or(cost.price.as_ref().and_then(|it| it.currency.as_ref())), amount?))
}

/// A month of the advice, beside a fixed fleet and beside buying the tokens.
fn cost(tuning: &Tuning) -> Option<Text> {
    let cost = tuning.cost.as_ref()?;
    let shown = |amount: audit::Figure| money(tuning, amount.value);
    let FleetCost { rent_per_month, rent_per_million_good_tokens } = cost.recommended;
    let fixed = tuning
        .of(Role::Fixed)
        .filter(|_| tuning.recommended == Some(Role::Winner))
        .and_then(|it| shown(it.cost?.rent_per_month));
    let all = [
        shown(rent_per_month).map(|month| say::fleet_costs(month, shown(rent_per_million_good_tokens))),
        fixed.map(say::fixed_fleet_costs),
        cost.price.as_ref().map(|price| {
            say::tokens_cost(
                prices(price),
                shown(cost.price_per_month),
                shown(cost.price_per_million_good_tokens),
            )
        }),
    ];
    sentences(all).non_empty()
}

fn target(tuning: &Tuning) -> Text {
    study::target(study::stated([Some(tuning.require), None], &tuning.slo), &tuning.slo[..1])
}

fn advised(tuning: &Tuning) -> Option<&Candidate> {
    tuning.of(tuning.recommended?)
}

fn verdict(tuning: &Tuning) -> Text {
    let Some(advised @ Candidate { policy, held_out, .. }) = advised(tuning) else {
        let meets = [Role::Winner, Role::Fixed].iter().any(|&it| tuning.of(it).is_some_and(|it| it.meets));
        return if meets { say::nothing_survives() } else { say::nothing_meets(target(tuning)) };
    };
    let (attainment, mean) = (percent(held_out.attainment), held_out.mean_replicas);
    match (policy.as_ref().filter(|it| it.scales()), tuning.saving().filter(|&saving| saving > 0.0)) {
        (Some(policy), Some(saving)) => {
            say::autoscaling_saves(targets(policy), attainment, mean, percent(saving))
        }
        (Some(policy), None) => say::autoscaling_keeps(targets(policy), attainment, mean),
        (None, Some(WORTHWHILE..)) if tuning.of(Role::Winner).is_some_and(|it| it.meets) => {
            words::bad_days::stay_fixed_for_bad_days(fixed_size(advised), attainment)
        }
        (None, Some(WORTHWHILE..)) => words::bad_days::stay_fixed_for_misses(fixed_size(advised), attainment),
        (None, _) => say::stay_fixed(fixed_size(advised), attainment),
    }
}

/// How near the two candidates came, where neither meets the SLO.
fn shortfall(tuning: &Tuning) -> Option<Text> {
    let (winner, fixed) = tuning.of(Role::Winner).zip(tuning.of(Role::Fixed))?;
    let [with_policy, without] = [winner, fixed].map(|it| percent(it.held_out.attainment));
    (!winner.meets && !fixed.meets).then(|| say::fell_short(with_policy, without, fixed_size(fixed)))
}

/// What the answer leaves out: the best policy if it is not the advice, the largest batch, and the assumptions.
pub(crate) fn advice(tuning: &Tuning) -> Vec<Block> {
    let policy_of = |role| tuning.of(role)?.policy.as_ref();
    let unadvised = policy_of(Role::Winner).filter(|_| tuning.recommended != Some(Role::Winner));
    let (batch, platform) = (&tuning.batch, &tuning.platform);
    let bound = match batch.bound_by {
        "slo" => say::bound_by_slo,
        "memory" => say::bound_by_memory,
        _ => say::bound_by_measured,
    };
    let chosen = tuning.of(Role::Winner).and_then(|it| it.slots);
    let batch = sentences([
        Some(bound(batch.recommended, present_batch(tuning))),
        batch.peak_memory.map(|share| say::full_replica_memory(percent(share))),
        chosen.filter(|&slots| slots != batch.recommended).map(say::policy_keeps_batch),
    ]);
    let [startup, load, drain, scrape, delay] = [
        platform.startup_ns,
        platform.model_load_ns,
        platform.drain_ns,
        platform.scrape_interval_ns,
        platform.metric_delay_ns,
    ]
    .map(|time| time.to_string());
    let assumed = say::platform_is(platform.router.flag_value(), startup, load, drain, scrape, delay);
    let slower =
        if tuning.knows_error { words::bad_days::slowest_fit } else { words::bad_days::assumed_error };
    let slower = (!tuning.bad_days.is_empty()).then(slower);
    Block::lines([
        (say::best_policy(), unadvised.map(policy::whole)),
        (words::bad_days::unprotected_label(), tables::unprotected(tuning)),
        (say::batch_bound(), Some(batch)),
        (say::assumes(), Some(sentences([Some(assumed), slower]))),
    ])
}

fn present_batch(tuning: &Tuning) -> Text {
    tuning.batch.present.map_or_else(say::none_seen, plain)
}

pub(crate) fn role(role: Role) -> Text {
    match role {
        Role::Winner => say::winner(),
        Role::Guide => say::guide(),
        Role::Present => say::present(),
        Role::Fixed => say::fixed(),
        Role::Unprotected => words::bad_days::unprotected(),
    }
}
