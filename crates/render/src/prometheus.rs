//! Live figures as Prometheus text: a run's, and those of `watch`.

mod watch;

use std::fmt::Write;

use audit::LiveFigures;
use ledger::{Outcome, Pattern};
use words::Unit;

pub use self::watch::{Intake, watch_metrics};
use crate::text::json_name;

/// A page of metrics in the text format.
#[derive(Default)]
struct Page(String);

/// The labels of a sample, as they are written between its braces.
#[derive(Clone, Default)]
struct Labels(String);

/// The page that a run's `--export-metrics` serves.
pub fn prometheus(figures: &LiveFigures) -> String {
    let (mut page, none) = (Page::default(), Labels::default());
    let load = figures.pattern.map(|pattern| match pattern {
        Pattern::Closed { concurrency } => (none.with("kind", "concurrency"), concurrency.into()),
        Pattern::Open { rate, .. } => (none.with("kind", "rate"), rate),
    });
    page.family("load", "The planned concurrency, or mean rate.", load);
    let in_flight = figures.due - figures.ended.values().sum::<u64>();
    page.one("tasks_in_flight", "Requests in flight, including those waiting to be sent.", in_flight as f64);
    page.one("tasks_due_total", "Requests scheduled so far.", figures.due as f64);
    page.counters(&[(none, figures)]);
    page.0
}

impl Page {
    /// A name that ends in `_total` is a counter's, and any other a gauge's.
    fn family(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (Labels, f64)>) {
        self.heading(name, if name.ends_with("_total") { "counter" } else { "gauge" }, help);
        samples.into_iter().for_each(|(labels, value)| self.sample(name, &labels, value));
    }

    fn one(&mut self, name: &str, help: &str, value: f64) {
        self.family(name, help, [(Labels::default(), value)]);
    }

    fn heading(&mut self, name: &str, kind: &str, help: &str) {
        let _ = writeln!(self.0, "# HELP goodput_{name} {help}\n# TYPE goodput_{name} {kind}");
    }

    fn sample(&mut self, name: &str, Labels(labels): &Labels, value: f64) {
        let (open, close) = if labels.is_empty() { ("", "") } else { ("{", "}") };
        let _ = writeln!(self.0, "goodput_{name}{open}{labels}{close} {value}");
    }

    /// The counts of requests and tokens, and the histograms of latencies.
    fn counters(&mut self, all: &[(Labels, &LiveFigures)]) {
        let ended = all.iter().flat_map(|(labels, figures)| {
            let usual = [Outcome::Completed, Outcome::Failed, Outcome::TimedOut, Outcome::Cancelled];
            let outcomes = usual
                .into_iter()
                .chain(figures.ended.contains_key(&Outcome::Unfinished).then_some(Outcome::Unfinished));
            outcomes.map(|it| {
                (
                    labels.with("outcome", &json_name(it)),
                    figures.ended.get(&it).map_or(0.0, |&count| count as f64),
                )
            })
        });
        self.family("tasks_ended_total", "Requests that ended.", ended);
        let mut counter = |name, help, count: fn(&LiveFigures) -> f64| {
            self.family(name, help, all.iter().map(|(labels, figures)| (labels.clone(), count(figures))));
        };
        counter("good_tasks_total", "Requests that met the SLO.", |it| it.good as f64);
        counter("missed_tasks_total", "Requests that missed the SLO.", |it| it.missed as f64);
        let units = all.first().map(|(_, figures)| figures.units).unwrap_or_default();
        if units.generates() {
            counter("output_tokens_total", "Output tokens of attempts that ended.", |it| {
                it.generated_tokens as f64
            });
            counter("good_output_tokens_total", "Output tokens of requests that met the SLO.", |it| {
                it.good_tokens as f64
            });
        }
        if units.has(Unit::Inputs) {
            counter("inputs_total", "Vectors and scores of completed requests.", |it| it.inputs[0] as f64);
            counter("good_inputs_total", "Vectors and scores of requests that met the SLO.", |it| {
                it.inputs[1] as f64
            });
        }
        if units.has(Unit::AudioSeconds) {
            counter("audio_seconds_total", "Audio of completed requests.", |it| it.audio_seconds[0]);
            counter("good_audio_seconds_total", "Audio of requests that met the SLO.", |it| {
                it.audio_seconds[1]
            });
        }
        for metric in all.iter().take(1).flat_map(|(_, figures)| figures.latencies.keys()) {
            let name = format!("{}_seconds", metric.key());
            self.heading(&name, "histogram", "Latency of completed requests.");
            let [bucket, sum, count] = ["bucket", "sum", "count"].map(|part| format!("{name}_{part}"));
            for (labels, histogram) in
                all.iter().filter_map(|(labels, it)| Some((labels, it.latencies.get(metric)?)))
            {
                for (bound, within) in &histogram.buckets {
                    self.sample(&bucket, &labels.with("le", &bound.to_string()), *within);
                }
                self.sample(&bucket, &labels.with("le", "+Inf"), histogram.count);
                self.sample(&sum, labels, histogram.sum);
                self.sample(&count, labels, histogram.count);
            }
        }
    }
}

impl Labels {
    fn with(&self, name: &str, value: &str) -> Self {
        let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        Self(format!("{}{}{name}=\"{value}\"", self.0, if self.0.is_empty() { "" } else { "," }))
    }
}
