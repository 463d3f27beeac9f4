//! A run's settings in words, the same before it starts and in its report.

use audit::{AppliedSlo, Scope, SloSource};
use ledger::{
    Api, Arrival, Class, Configuration, Load, Manifest, Metric, Pattern, Slo, StopRule, Warmup, Workload,
};
use words::{Text, Unit, agents, clauses, label, list, requests, unit};

use crate::figures::exact_percent;

/// More steps of load than this are summed up, as those of a day are.
const LISTED_STEPS: usize = 6;

/// The short name of a latency.
pub(crate) fn metric(metric: Metric) -> Text {
    match metric {
        Metric::Ttft => Text::plain("TTFT"),
        Metric::Tpot => Text::plain("TPOT"),
        _ => label::metric(metric.key()),
    }
}

pub(crate) fn limits(slo: &Slo) -> Text {
    crate::percentiles::terms(slo)
}

/// The requests that have no SLO of their own.
pub(crate) fn others(applied: &AppliedSlo) -> Text {
    if applied.is_by_group { words::slices::other_groups() } else { label::other_classes() }
}

pub(crate) fn slo(applied: &AppliedSlo) -> Text {
    let shared = match (applied.is_by_class, applied.classes.is_empty()) {
        (true, _) => None,
        (false, true) => Some(limits(&applied.limits)),
        (false, false) => Some(label::colon(others(applied), limits(&applied.limits))),
    };
    let own = |(name, slo)| {
        let is_default =
            applied.defaulted.contains(name) && (applied.source != SloSource::Default || applied.is_by_class);
        label::colon(
            name,
            if is_default { label::noted(limits(slo), label::default_slo()) } else { limits(slo) },
        )
    };
    let all = clauses(applied.classes.iter().map(own).chain(shared));
    let all = if applied.checks_output { words::corruption::in_slo(all) } else { all };
    if applied.scope == Scope::LatencyAndQuality { label::with_quality(all) } else { all }
}

/// The SLO, with a note if it is only the default.
pub(crate) fn slo_with_source(applied: &AppliedSlo) -> Text {
    let is_default = applied.source == SloSource::Default && !applied.is_by_class;
    if is_default { label::noted(slo(applied), label::default_slo()) } else { slo(applied) }
}

/// Whether a good request must also pass a quality check.
pub(crate) fn scope(applied: &AppliedSlo) -> Text {
    match applied.scope {
        Scope::Latency if applied.checks_output => words::corruption::ungraded(),
        Scope::Latency => label::latency_only(),
        Scope::LatencyAndQuality => label::latency_and_quality(),
    }
}

/// One class of a workload: its prompts, lengths, turns and quality check.
pub fn class(class: &Class) -> Text {
    let output = |tokens| {
        if class.ends_naturally { label::tokens_out_at_most(tokens) } else { label::tokens_out(tokens) }
    };
    let is_traced = class.unit().is_tokens()
        && class.dataset.is_none()
        && class.lengths.is_none()
        && class.sessions.is_none()
        && (class.input_tokens.is_none() || class.output_tokens.is_none());
    let parts = list([
        class.api.and_then(|api| match api {
            Api::Embeddings => Some(unit::embeddings()),
            Api::Rerank => Some(unit::rerank()),
            Api::Transcriptions => Some(unit::transcriptions()),
            _ => None,
        }),
        class.dataset.as_ref().map(|file| {
            let from =
                if class.unit() == Unit::AudioSeconds { unit::audio_from } else { label::prompts_from };
            from(&file.path, words::rows(file.rows))
        }),
        class.batch.filter(|&count| count > 1).map(unit::batch),
        class.query_tokens.map(unit::query),
        class.images.map(|it| unit::images(it.count, format!("{}x{}", it.width, it.height))),
        class.cache_bust.then(label::cache_busted),
        class.lengths.as_ref().map(|file| label::lengths_from(&file.path)),
        class.sessions.as_ref().map(|file| agents::sessions_from(words::sessions(file.rows), &file.path)),
        is_traced.then(|| label::lengths_from(label::the_trace())),
        class.input_tokens.as_ref().map(label::tokens_in),
        class.output_tokens.as_ref().map(output),
        class.prefix.map(|prefix| label::shared_prefix(exact_percent(prefix.ratio), prefix.groups)),
        class
            .turns
            .as_ref()
            .filter(|turns| class.sessions.is_none() || *turns != "all")
            .map(label::turns_are),
        class.think_time.as_ref().map(label::think_time),
        class.model.as_ref().map(label::on_model),
        class.url.as_deref().map(words::recorded).map(unit::sent_to),
        class.gate.as_ref().map(|gate| label::graded_by(gate.graders.join("+"))),
    ]);
    let share = exact_percent((class.share * 1e3).round() / 1e3);
    class.name.as_ref().map_or(parts.clone(), |name| label::colon(label::noted(name, share), parts))
}

/// A log's settings. For a run it gives only those declared, since other lines say the rest.
pub(crate) fn settings(configuration: &Configuration, manifest: Option<&Manifest>) -> Text {
    let is_shown = |field: &str| {
        field != "quality_gate" && manifest.is_none_or(|manifest| manifest.declared.contains_key(field))
    };
    let fields = || configuration.fields().filter(|(field, _)| is_shown(field));
    let known = fields().filter_map(|(field, value)| Some(Text::plain(format!("{field}={}", value?))));
    let unknown = list(fields().filter(|(_, value)| value.is_none()).map(|(field, _)| field));
    clauses(known.chain(unknown.non_empty().map(label::undeclared)))
}

/// The model, the server's software and its address.
pub fn server(manifest: &Manifest) -> Text {
    let software = manifest.configuration().get("server").map_or_else(label::unknown_software, Text::plain);
    let target = &manifest.target;
    let address =
        if target.replicas.is_empty() { words::recorded(&target.url) } else { list(&target.replicas) };
    label::served(&target.model, software, address)
}

/// The concurrency or rate, the run's length, its warm-up, timeout and retries.
pub fn load(load: &Load, workload: &Workload) -> Text {
    let stop = match load.stop {
        StopRule::Requests(count) => requests(count),
        StopRule::Duration(length) => Text::plain(length.to_string()),
    };
    let warmup = match load.warmup {
        warmup if warmup.is_none() => label::no_warmup(),
        Warmup::Requests(count) => label::a_warmup(requests(count)),
        Warmup::Duration(length) => label::a_warmup(length.to_string()),
    };
    let system = workload.system.as_ref().map(|system| match system.sha256 {
        Some(_) => agents::written_system_prompt(system.tokens.0),
        None => agents::system_prompt(system.tokens.0),
    });
    let details = list([
        workload.think_speed.map(|speed| agents::waits_divided(speed.to_string())),
        workload.max_think_ns.map(|longest| agents::waits_capped(longest.to_string())),
        system,
    ]);
    let whole =
        label::load_is(pattern(load, workload), stop, warmup, load.timeout_ns.to_string(), load.retries);
    clauses([Some(whole), details.non_empty()])
}

pub(crate) fn pattern(load: &Load, workload: &Workload) -> Text {
    let (rate, arrival, cap) = match load.pattern {
        Pattern::Closed { concurrency } if workload.plays_sessions() => {
            let count = if concurrency == 1 { agents::one_agent() } else { agents::agents(concurrency) };
            return if workload.starts_midway { agents::started_midway(count) } else { count };
        }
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
    let mut text = match (workload.plays_sessions(), has_turns) {
        (true, _) => agents::session_rate(rate, arrival),
        (false, true) => label::open_conversations(rate, arrival),
        (false, false) => label::open_loop(rate, arrival),
    };
    if load.steps.len() > LISTED_STEPS {
        let rates = || load.steps.iter().flat_map(|step| [step.from, step.to]);
        text =
            label::in_many_steps(text, load.steps.len(), rates().reduce(f64::min), rates().reduce(f64::max));
    } else if !load.steps.is_empty() {
        text = label::in_steps(text, list(load.steps.iter().map(ToString::to_string)));
    }
    if let Some(bursts) = load.bursts {
        text = label::in_bursts(text, bursts.to_string());
    }
    if let Some(cap) = cap {
        text = label::capped(text, cap);
    }
    text
}
