//! The metrics of `watch`. A figure that is unknown has no sample.

use std::collections::{BTreeMap, HashSet};

use audit::{Figure, GroupName, Snapshot, WindowFigures};
use ledger::Nanos;
use words::{Code, Effect};

use super::{Labels, Page};
use crate::text::json_name;
use crate::watch::window_name;

/// Labels of our own and of Prometheus', which a field must not take.
const TAKEN: [&str; 7] = ["group", "window", "outcome", "le", "job", "instance", "severity"];

/// What has become of the input of a `watch`, besides its requests.
#[derive(Clone, Default)]
pub struct Intake {
    pub malformed: u64,
    /// Lines that are no records, such as a gateway's own messages.
    pub unknown: u64,
    pub repeated: u64,
    /// Requests that a server failed before any model was called, which are in no window.
    pub uncounted: u64,
    /// The HTTP requests that were turned away, by their status.
    pub refused: BTreeMap<u16, u64>,
    /// The Unix time at which a request was last counted.
    pub latest: Option<Nanos>,
    /// Records cannot be saved, so none are accepted.
    pub is_stalled: bool,
    /// The warnings that apply to the records.
    pub warnings: Vec<Code>,
}

/// The page that `watch --export-metrics` serves.
pub fn watch_metrics(snapshot: &Snapshot, intake: &Intake) -> String {
    let (mut page, none) = (Page::default(), Labels::default());
    let groups = group_labels(snapshot).into_iter().zip(snapshot.groups.iter().map(|(_, series)| series));
    let series: Vec<_> = [(none.clone(), &snapshot.all)].into_iter().chain(groups).collect();
    let windows = series.iter().flat_map(|(labels, series)| {
        series.windows.iter().map(|window| (labels.with("window", &window_name(window.length)), window))
    });
    let windows: Vec<_> = windows.collect();
    let mut gauge = |name: &str, help: &str, read: &dyn Fn(&WindowFigures) -> Option<f64>| {
        page.family(
            name,
            help,
            windows.iter().filter_map(|(labels, window)| Some((labels.clone(), read(window)?))),
        );
    };
    let mut figure = |name: &str, help: &str, read: fn(&WindowFigures) -> Figure| {
        gauge(name, help, &|window| read(window).value);
        let help = "The most that it can be. It is absent unless some records leave it uncertain.";
        gauge(&format!("{name}_at_most"), help, &|window| read(window).at_most);
    };
    figure("attainment", "The share of requests that met the SLO.", |it| it.figures.attainment);
    figure("burn_rate", "The share of misses over the share that the target allows.", |it| it.burn_rate);
    figure("good_tokens_per_second", "Output tokens a second of requests that met the SLO.", |it| {
        it.figures.goodput_tokens_per_s
    });
    gauge("output_tokens_per_second", "Output tokens a second of all requests.", &|it| {
        it.figures.output_tokens_per_s.value
    });
    gauge("tasks_per_second", "Requests a second.", &|it| it.figures.entered_tasks_per_s.value);
    gauge("window_tasks", "Requests that ended in the window.", &|it| Some(it.requests as f64));
    gauge(
        "window_unjudged_tasks",
        "Those of them whose records do not show whether they met the SLO.",
        &|it| Some(it.unjudged as f64),
    );
    page.one("target_attainment", "The share of requests that should meet the SLO.", snapshot.target);

    // With groups, the counters have no series of all the requests, so that they can be summed.
    let counted = series.iter().skip(usize::from(!snapshot.by.is_empty()));
    page.counters(&Vec::from_iter(counted.map(|(labels, series)| (labels.clone(), series.counters))));

    let problems = [
        ("late", snapshot.late),
        ("repeated", intake.repeated),
        ("future", snapshot.future),
        ("malformed", intake.malformed),
        ("unknown", intake.unknown),
    ];
    let problems = problems.map(|(name, count)| (none.with("problem", name), count as f64));
    page.family(
        "watch_problem_records_total",
        "Records that were late, repeated, future-dated, malformed or of no known format.",
        problems,
    );
    page.one(
        "watch_uncounted_failures_total",
        "Requests that a server failed with no span of a model call, which are in no other metric.",
        intake.uncounted as f64,
    );
    let refused = intake
        .refused
        .iter()
        .map(|(status, &count)| (none.with("status", &status.to_string()), count as f64));
    page.family("watch_refused_total", "HTTP requests that were turned away.", refused);
    let warnings = intake.warnings.iter().map(|code| {
        let flatters =
            [Effect::Survivors, Effect::Understated, Effect::NoPass].iter().any(|&effect| code.has(effect));
        (none.with("code", code.as_str()).with("flatters", &flatters.to_string()), 1.0)
    });
    page.family(
        "watch_blind_spot",
        "A warning about the records, and whether attainment may be lower than they show.",
        warnings,
    );
    let evidence = snapshot.all.windows.last().map(|all| json_name(all.figures.attainment.evidence));
    page.family(
        "watch_evidence",
        "How attainment is known.",
        evidence.map(|name| (none.with("evidence", &name), 1.0)),
    );
    let seconds = |time: Option<Nanos>| time.map(|time| (none.clone(), time.secs()));
    page.family("watch_lag_seconds", "How far the windows are behind the clock.", seconds(snapshot.lag));
    page.family(
        "watch_last_record_timestamp_seconds",
        "When a request was last counted.",
        seconds(intake.latest),
    );
    page.one(
        "watch_stalled",
        "1 while records cannot be saved, and so are not accepted.",
        intake.is_stalled.into(),
    );
    page.0
}

/// Each group's name and fields as labels. Prometheus drops a whole page in which two series have the same.
fn group_labels(snapshot: &Snapshot) -> Vec<Labels> {
    let (mut taken, mut used) = (HashSet::from(TAKEN.map(String::from)), HashSet::new());
    let label = |field: &String| {
        let plain = field.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut name = if plain.starts_with(|c: char| c.is_ascii_alphabetic()) {
            plain
        } else {
            format!("field_{plain}")
        };
        while !taken.insert(name.clone()) {
            name.insert_str(0, "field_");
        }
        name
    };
    let names: Vec<_> = snapshot.by.iter().map(label).collect();
    let of_group = |group: &GroupName| {
        let mut name = group.to_string();
        while name.is_empty() || !used.insert(name.clone()) {
            name.push('\'');
        }
        let values = names.iter().zip(group.values().unwrap_or_default());
        let known = values.filter_map(|(label, value)| Some((label, value.as_ref()?)));
        known.fold(Labels::default().with("group", &name), |labels, (label, value)| labels.with(label, value))
    };
    snapshot.groups.iter().map(|(group, _)| *group).map(of_group).collect()
}
