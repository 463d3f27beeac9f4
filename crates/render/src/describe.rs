//! A run's settings in words, the same before it starts and in its report.

use audit::{Promise, Scope, SloSource};
use ledger::{Arrival, Class, Configuration, Load, Manifest, Pattern, Slo, StopRule, Warmup, Workload};
use words::{Text, all_of, clauses, label, list, tasks};

use crate::figures::exact_percent;

pub(crate) fn limits(slo: &Slo) -> Text {
    all_of(slo.limits().map(|(metric, limit)| format!("{} ≤ {limit}", metric.key())))
}

pub(crate) fn promise(promise: &Promise) -> Text {
    let own = promise.classes.iter().map(|(name, slo)| label::colon(name, limits(slo)));
    let usual = Some(limits(&promise.limits)).filter(|_| !promise.is_by_class);
    let usual = usual.map(|usual| {
        if promise.classes.is_empty() { usual } else { label::colon(label::other_classes(), usual) }
    });
    let all = clauses(own.chain(usual));
    if promise.scope == Scope::LatencyAndQuality { label::with_quality(all) } else { all }
}

/// The promise, and whether it is a default.
pub(crate) fn noted_promise(slo: &Promise) -> Text {
    if slo.source == SloSource::Default && !slo.is_by_class {
        label::noted(promise(slo), label::default_slo())
    } else {
        promise(slo)
    }
}

pub fn class(class: &Class) -> Text {
    let output = |tokens| {
        if class.ends_naturally { label::tokens_out_at_most(tokens) } else { label::tokens_out(tokens) }
    };
    let is_traced = class.dataset.is_none()
        && class.lengths.is_none()
        && (class.input_tokens.is_none() || class.output_tokens.is_none());
    let parts = list([
        class.dataset.as_ref().map(|file| label::prompts_from(&file.path, words::rows(file.rows))),
        class.cache_bust.then(label::cache_busted),
        class.lengths.as_ref().map(|file| label::lengths_from(&file.path)),
        is_traced.then(|| label::lengths_from(label::the_trace())),
        class.input_tokens.as_ref().map(label::tokens_in),
        class.output_tokens.as_ref().map(output),
        class.prefix.map(|prefix| label::shared_prefix(exact_percent(prefix.ratio), prefix.groups)),
        class.turns.as_ref().map(label::turns_are),
        class.think_time.as_ref().map(label::think_time),
        class.model.as_ref().map(label::on_model),
        class.gate.as_ref().map(|gate| label::graded_by(gate.graders.join("+"))),
    ]);
    let share = exact_percent((class.share * 1e3).round() / 1e3);
    class.name.as_ref().map_or(parts.clone(), |name| label::colon(label::noted(name, share), parts))
}

/// Of a run, only what was declared: the other lines say the rest.
pub(crate) fn settings(configuration: &Configuration, manifest: Option<&Manifest>) -> Text {
    let is_shown = |field: &str| {
        field != "quality_gate" && manifest.is_none_or(|manifest| manifest.declared.contains_key(field))
    };
    let fields = || configuration.fields().filter(|(field, _)| is_shown(field));
    let known = fields().filter_map(|(field, value)| Some(Text::plain(format!("{field}={}", value?))));
    let unknown = list(fields().filter(|(_, value)| value.is_none()).map(|(field, _)| field));
    clauses(known.chain((!unknown.is_empty()).then(|| label::undeclared(unknown))))
}

pub fn server(manifest: &Manifest) -> Text {
    let software = manifest.configuration().get("server").map_or_else(label::unknown_software, Text::plain);
    let target = &manifest.target;
    label::served(
        &target.model,
        software,
        if target.replicas.is_empty() { Text::plain(&target.url) } else { list(&target.replicas) },
    )
}

pub fn load(load: &Load, workload: &Workload) -> Text {
    let stop = match load.stop {
        StopRule::Requests(count) => tasks(count),
        StopRule::Duration(length) => Text::plain(length.to_string()),
    };
    let warmup = match load.warmup {
        warmup if warmup.is_none() => label::no_warmup(),
        Warmup::Requests(count) => label::a_warmup(tasks(count)),
        Warmup::Duration(length) => label::a_warmup(length.to_string()),
    };
    label::load_is(pattern(load, workload), stop, warmup, load.timeout_ns.to_string(), load.retries)
}

pub(crate) fn pattern(load: &Load, workload: &Workload) -> Text {
    let (rate, arrival, cap) = match load.pattern {
        Pattern::Closed { concurrency } => return label::closed_loop(concurrency),
        Pattern::Open { rate, arrival, max_in_flight } => (rate.to_string(), arrival, max_in_flight),
    };
    let arrival = match (arrival, &load.trace) {
        (_, Some(trace)) => label::a_trace(&trace.file.path, ((trace.speed * 1e3).round() / 1e3).to_string()),
        (Arrival::Gamma { shape }, _) => label::gamma(shape.to_string()),
        (Arrival::Poisson, _) => label::poisson(),
        _ => label::constant(),
    };
    let has_turns = workload.classes.iter().any(|class| class.turns.is_some());
    let open =
        if has_turns { label::open_conversations(rate, arrival) } else { label::open_loop(rate, arrival) };
    let open = if load.steps.is_empty() {
        open
    } else {
        label::in_steps(open, list(load.steps.iter().map(ToString::to_string)))
    };
    let open = load.bursts.map_or(open.clone(), |bursts| label::in_bursts(open, bursts.to_string()));
    cap.map_or(open.clone(), |cap| label::capped(open, cap))
}
