//! The report of `hpa tune`.

use fleet::hpa::{Rules, Unit};
use fleet::{Candidate, Outcome, Policy, Role, Signal, Tuning};
use words::{Text, all_of, clauses, decimal, label, percent, replicas, scaling as say};

use crate::describe;
use crate::document::{Block, Document, findings, plain};
use crate::figures::{exact_percent, or_dash};
use crate::scaling::flag_value;

/// The report of `hpa tune`: the advised policy, beside the other candidates.
pub fn tuning(tuning: &Tuning) -> Document {
    let lead = [Block::Line(say::verdict(), verdict(tuning)), Block::Line(say::basis(), basis(tuning))];
    Document::new([
        lead.into_iter().chain(advice(tuning)).collect(),
        findings(&tuning.findings),
        candidates(tuning),
        by_metric(tuning),
    ])
}

pub(crate) fn verdict(tuning: &Tuning) -> Text {
    let Some(Candidate { policy, held_out, replicas: [count, _], .. }) =
        tuning.recommended.and_then(|role| tuning.of(role))
    else {
        return say::nothing_meets();
    };
    let (attainment, mean) = (percent(held_out.attainment), held_out.mean_replicas);
    match (policy, tuning.saving().filter(|&saving| saving > 0.0)) {
        (Some(policy), Some(saving)) => {
            say::autoscaling_saves(targets(policy), attainment, mean, percent(saving))
        }
        (Some(policy), None) => say::autoscaling_keeps(targets(policy), attainment, mean),
        (None, _) => say::stay_fixed(replicas((*count).into()), attainment),
    }
}

pub(crate) fn basis(tuning: &Tuning) -> Text {
    let mut slos = tuning.slo.clone();
    slos.dedup();
    let limits = clauses(slos.iter().map(describe::limits));
    say::on_held_out(limits, exact_percent(tuning.require), &tuning.held_out)
}

pub(crate) fn advice(tuning: &Tuning) -> Vec<Block> {
    let winner = tuning.of(Role::Winner);
    let policy = winner.and_then(|winner| winner.policy.as_ref()).map(|policy| {
        let mut parts = vec![targets(policy), say::bounds(policy.replicas[0], policy.replicas[1])];
        if let Some(behavior) = policy.behavior() {
            parts.push(say::scale_up(rules(&behavior.scale_up)));
            parts.push(say::scale_down(rules(&behavior.scale_down)));
        }
        clauses(parts)
    });
    let (batch, platform) = (&tuning.batch, &tuning.platform);
    let bound = match batch.bound_by {
        "slo" => say::bound_by_slo(),
        "memory" => say::bound_by_memory(),
        _ => say::bound_by_measured(),
    };
    let batch = clauses([
        Some(say::batch_is(batch.recommended, batch.present.map_or_else(say::none_seen, plain), bound)),
        batch.peak_memory.map(|share| say::full_replica_memory(percent(share))),
        winner
            .and_then(|it| it.slots)
            .filter(|&slots| slots != batch.recommended)
            .map(say::policy_keeps_batch),
    ]);
    let [startup, load, drain, scrape, delay] = [
        platform.startup_ns,
        platform.model_load_ns,
        platform.drain_ns,
        platform.scrape_interval_ns,
        platform.metric_delay_ns,
    ]
    .map(|time| time.to_string());
    let assumed = say::platform_is(flag_value(platform.router), startup, load, drain, scrape, delay);
    Block::lines([(say::policy(), policy), (say::batch(), Some(batch)), (say::assumes(), Some(assumed))])
}

pub(crate) fn signal(signal: Signal) -> Text {
    match signal {
        Signal::Queue => say::queue(),
        Signal::Running | Signal::Slots => say::slots(),
        Signal::Kv => say::kv(),
        Signal::Memory => say::memory(),
    }
}

fn targets(policy: &Policy) -> Text {
    all_of(policy.targets().map(|(own, target)| {
        let target = if own == Signal::Queue { target.to_string() } else { exact_percent(target) };
        say::target(signal(own), target)
    }))
}

fn rules(rules: &Rules) -> Text {
    let steps = rules.policies.iter().map(|it| {
        let unit = if it.unit == Unit::Percent { "%" } else { "" };
        say::pods_in(format!("{}{unit}", it.value), it.period_seconds)
    });
    say::rules_are(steps.reduce(say::either), rules.stabilization_window_seconds)
}

pub(crate) fn role(role: Role) -> Text {
    match role {
        Role::Winner => say::winner(),
        Role::Guide => say::guide(),
        Role::Present => say::present(),
        Role::Fixed => say::fixed(),
    }
}

pub(crate) fn candidates(tuning: &Tuning) -> Vec<Block> {
    let rows = tuning.candidates.iter().map(|it| {
        let name = match (it.role, &it.policy) {
            (Role::Guide, Some(policy)) => label::noted(say::guide(), targets(policy)),
            (other, _) => role(other),
        };
        (name, it.replicas, it.slots, &it.held_out)
    });
    vec![table(say::on_unseen(), rows.collect())]
}

pub(crate) fn by_metric(tuning: &Tuning) -> Vec<Block> {
    let best = tuning.by_metric.iter();
    let rows = best.map(|it| (targets(&it.policy), it.policy.replicas, it.policy.slots, &it.chosen_on));
    vec![table(say::best_on_each(tuning.policies_tried), rows.collect()), Block::Note(say::as_chosen())]
}

fn table(title: Text, rows: Vec<(Text, [u32; 2], Option<u32>, &Outcome)>) -> Block {
    let has_memory = rows.iter().any(|row| row.3.peak_memory.is_some());
    let header = [
        title,
        say::replicas_column(),
        say::batch_column(),
        label::mean(),
        say::replica_hours(),
        label::attainment_column(),
        say::worst_seed(),
        say::peak_memory(),
        say::memory_risk(),
    ];
    let width = if has_memory { header.len() } else { header.len() - 2 };
    let row = |(name, [least, most], slots, outcome): (Text, [u32; 2], Option<u32>, &Outcome)| {
        let bounds = if least == most { least.to_string() } else { format!("{least}-{most}") };
        let cost = [outcome.mean_replicas, outcome.replica_hours].map(|it| plain(decimal(it)));
        let shares = [outcome.attainment, outcome.worst_attainment].map(|it| plain(percent(it)));
        let memory = [outcome.peak_memory, outcome.out_of_memory_risk].map(|it| or_dash(it, percent));
        let sizes = [name, plain(bounds), slots.map_or(plain("-"), plain)];
        sizes.into_iter().chain(cost).chain(shares).chain(memory).take(width).collect()
    };
    Block::Table { header: header[..width].into(), rows: rows.into_iter().map(row).collect() }
}
