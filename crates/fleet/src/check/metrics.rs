//! Checks that the series behind a metric exist, and follow the load.

use rusty_promql_parser::{LabelMatchOp, VectorSelector};
use words::{Severity, manifests as say, trap};

use super::document::is_literal_name;
use super::found::Found;
use super::input::{Api, Input, Route};
use super::objects::Objects;
use super::scaler::{Kind, Scaler};
use super::workload::{ServerContainer, Version, Workload};
use crate::Server;
use crate::names::origin;
use crate::query::Query;
use crate::series::{Origin, Series};

/// A metric that vLLM renamed.
struct Renamed {
    old: &'static str,
    new: &'static str,
    /// The first release with the new name, and the first that hides the old one.
    added: Version,
    hidden: Version,
}

const RENAMED: [Renamed; 2] = [
    Renamed {
        old: "vllm:gpu_cache_usage_perc",
        new: "vllm:kv_cache_usage_perc",
        added: [0, 9, 2],
        hidden: [0, 11, 0],
    },
    Renamed {
        old: "vllm:time_per_output_token_seconds",
        new: "vllm:inter_token_latency_seconds",
        added: [0, 10, 2],
        hidden: [0, 12, 0],
    },
];

pub(super) fn check(scaler: &Scaler, input: &Input, objects: &Objects, found: &mut Found) {
    let (name, source) = (&input.metric.name, input.source());
    let query = Query::parse(&source);
    if input.query.is_some() {
        if query.is_broken() {
            return found.add(trap::broken_query(source));
        }
        if !query.is_understood() {
            found.not_checked(say::unread_query(&source));
        }
    }
    let workload = objects.workload(&scaler.target);
    let container = workload.and_then(|it| it.server());
    let is_read_raw = input.query.is_some() && input.route != Route::Stackdriver;
    let counter = query.undifferenced().into_iter().find(|it| is_read_raw && is_counter(it));
    for series in &input.series() {
        if counter != Some(series) || origin(series).is_some() {
            check_name(series, input, objects, found);
        }
        check_version(series, &source, scaler, workload, found);
        let stands_still =
            ["jetstream_transfer_backlog_size", "jetstream_generate_backlog_size"].contains(&&**series);
        found.add_if(stands_still, || trap::metric_stands_still(series));
    }
    let is_as_it_is = |part: &str| query.scaled_series().is_some_and(|(series, _)| series.contains(part));
    found.add_if(is_as_it_is("slots_available_percentage"), trap::metric_inverted);
    if input.query.is_none() {
        if input.route != Route::Adapter {
            return;
        }
        if is_counter(&source) {
            found.not_checked(say::rule_must_rate(name));
        }
        let may_be_a_mean = input.measure().is_some() && input.origins() != [Some(Origin::PoolMean)];
        return found.add_if(input.api != Api::Pods && input.metric.is_average && may_be_a_mean, || {
            trap::rule_unseen(name)
        });
    }
    found.add_if(counter.is_some(), || trap::counter_without_rate(counter));
    for series in query.rated().filter(|it| Series::named(it).is_some_and(|known| !known.is_counter)) {
        found.add(trap::rate_of_gauge(series));
    }
    for selector in query.selectors() {
        check_labels(selector, container, objects, found);
    }
    check_namespace(&query, scaler, found);
}

/// Whether a series is known to be a counter, or is named as only counters are.
fn is_counter(name: &str) -> bool {
    const ENDINGS: [&str; 7] = [
        "_bucket",
        "_requests_total",
        "_request_total",
        "_rq_total",
        "_tokens_total",
        "_seconds_total",
        "_seconds_count",
    ];
    let is_level =
        ["active", "pending", "running", "waiting", "flight", "queue"].iter().any(|it| name.contains(it));
    let by_name = || !is_level && ENDINGS.iter().any(|ending| name.ends_with(ending));
    Series::named(name).map_or_else(by_name, |known| known.is_counter)
}

fn check_name(series: &str, input: &Input, objects: &Objects, found: &mut Found) {
    if Series::named(series).is_some() {
        return;
    }
    if let Some(stored) = Series::with_colon(series) {
        // Without a query, the name is the one that an adapter gives, and `Input::source` has restored it.
        return found.add_if(!objects.may_make_series(series), || trap::no_such_series(series, stored));
    }
    let with_suffix = ["_total", "_bucket"].map(|suffix| format!("{series}{suffix}"));
    let stored = with_suffix.into_iter().find(|it| Series::named(it).is_some());
    match origin(series) {
        _ if input.query.is_some() && objects.may_make_series(series) => {
            found.not_checked(say::unread_series(series))
        }
        Some(Origin::Server(_)) if input.query.is_some() && stored.is_some() => {
            found.add(trap::no_such_series(series, stored));
        }
        // An adapter's rule may give a server's metric any name.
        Some(Origin::Server(_)) if input.query.is_some() || input.measure().is_none() => {
            found.add(trap::unknown_metric(series));
        }
        Some(_) => {}
        None if input.query.is_none() && input.route == Route::Adapter => {
            found.not_checked(say::unread_name(series))
        }
        None => found.not_checked(say::unread_series(series)),
    }
}

/// Checks a metric that vLLM renamed against the version in the image's tag. With no pods given, that is the latest.
fn check_version(
    series: &str,
    source: &str,
    scaler: &Scaler,
    workload: Option<&Workload>,
    found: &mut Found,
) {
    let container = workload.and_then(Workload::server);
    // AIBrix takes a metric's name without the server's prefix.
    let written = |name: &'static str| {
        if scaler.kind == Kind::AiBrix { name.trim_start_matches("vllm:") } else { name }
    };
    if container.is_some_and(|it| it.has("--show-hidden-metrics-for-version")) {
        return;
    }
    let version = container.and_then(ServerContainer::vllm_version);
    let may_be_older =
        workload.is_some() && version.is_none() && container.is_none_or(|it| it.server == Server::Vllm);
    for Renamed { old, new, added, hidden } in RENAMED {
        let show = |[major, minor, patch]: Version| format!("{major}.{minor}.{patch}");
        // A query that reads both names works with any release.
        if series.starts_with(old) && !source.contains(new) && version.is_none_or(|it| it >= hidden) {
            let severity = if may_be_older { Severity::Warning } else { Severity::Fault };
            found.add_as(severity, trap::metric_removed(old, show(hidden), written(new)));
        } else if series.starts_with(new) && !source.contains(old) && version.is_some_and(|it| it < added) {
            found.add(trap::metric_too_new(new, show(added), written(old)));
        }
    }
}

/// Checks the labels by which a query picks one model or one pool.
fn check_labels(
    selector: &VectorSelector,
    container: Option<&ServerContainer>,
    objects: &Objects,
    found: &mut Found,
) {
    let Some(series) = selector.name.as_deref() else { return };
    let right = match Origin::of(series) {
        Some(Origin::Server(Server::Vllm | Server::Sglang | Server::Jetstream)) => "model_name",
        Some(Origin::Server(_)) => "pod",
        Some(Origin::PoolMean) if series.contains("_average_") => "name",
        Some(Origin::PoolMean) => "inference_pool",
        _ => return,
    };
    let positive =
        selector.matchers.iter().filter(|it| matches!(it.op, LabelMatchOp::Equal | LabelMatchOp::RegexMatch));
    for matcher in positive.filter(|it| !["", ".*"].contains(&&*it.value) && !objects.may_add_label(&it.name))
    {
        let label = matcher.name.as_str();
        let is_a_guess = label.starts_with("model")
            || label.starts_with("served_model")
            || ["name", "inference_pool"].contains(&right)
                && ["name", "pool", "pool_name", "inference_pool"].contains(&label);
        found.add_if(is_a_guess && label != right, || trap::unknown_label(series, label, right));
        if let Some(served) = container.filter(|it| !it.may_hide_flags()).and_then(served_model)
            && (label, right, matcher.op) == ("model_name", "model_name", LabelMatchOp::Equal)
            && ![served, &matcher.value].iter().any(|it| it.contains(['$', '{', '<']))
        {
            found.add_if(served != matcher.value, || trap::other_model(&matcher.value, served));
        }
    }
}

/// The value that a server gives to `model_name`.
fn served_model<'a>(container: &'a ServerContainer) -> Option<&'a str> {
    let flags = ["--served-model-name", "--model", "--model-path", "serve"];
    container.flag(&flags).filter(|it| !it.starts_with('-') && container.server != Server::Jetstream)
}

/// A server's own series have the namespace of its pods.
fn check_namespace(query: &Query, scaler: &Scaler, found: &mut Found) {
    let Some(own) = &scaler.target.namespace else { return };
    let namespace = |selector: &VectorSelector| {
        let equal =
            |label| selector.matchers.iter().find(|it| it.name == label && it.op == LabelMatchOp::Equal);
        let value = &equal("exported_namespace").or(equal("namespace"))?.value;
        (is_literal_name(value) && value != own).then(|| value.clone())
    };
    let is_of_server =
        |it: &&VectorSelector| matches!(it.name.as_deref().and_then(Origin::of), Some(Origin::Server(_)));
    let others: Option<Vec<_>> = query.selectors().filter(is_of_server).map(namespace).collect();
    if let Some([other, ..]) = others.as_deref() {
        found.add(trap::other_namespace(other, own));
    }
}
