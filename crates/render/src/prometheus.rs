//! A run's live figures as Prometheus text.

use audit::LiveFigures;
use ledger::{Outcome, Pattern};

use crate::text::json_name;

/// The page that `--export-metrics` serves.
pub fn prometheus(figures: &LiveFigures) -> String {
    let mut text = String::new();
    let mut family = |name: &str, kind: &str, help: &str, samples: Vec<(String, f64)>| {
        text += &format!("# HELP goodput_{name} {help}\n# TYPE goodput_{name} {kind}\n");
        text.extend(samples.into_iter().map(|(tail, value)| format!("goodput_{name}{tail} {value}\n")));
    };
    let one = |value: u64| vec![(String::new(), value as f64)];
    let outcomes = [Outcome::Completed, Outcome::Failed, Outcome::TimedOut, Outcome::Cancelled];
    let ended = |outcome| figures.ended.get(&outcome).map_or(0.0, |&count| count as f64);
    let outcomes = outcomes.map(|it| (format!("{{outcome=\"{}\"}}", json_name(it)), ended(it)));
    let load = figures.pattern.map(|pattern| match pattern {
        Pattern::Closed { concurrency } => ("{kind=\"concurrency\"}".into(), concurrency.into()),
        Pattern::Open { rate, .. } => ("{kind=\"rate\"}".into(), rate),
    });
    family("load", "gauge", "The planned concurrency, or mean rate.", load.into_iter().collect());
    let in_flight = figures.due - figures.ended.values().sum::<u64>();
    family(
        "tasks_in_flight",
        "gauge",
        "Requests in flight, including those waiting to be sent.",
        one(in_flight),
    );
    family("tasks_due_total", "counter", "Requests scheduled so far.", one(figures.due));
    family("tasks_ended_total", "counter", "Requests that ended.", outcomes.into());
    family("good_tasks_total", "counter", "Requests that met the SLO.", one(figures.good));
    family("missed_tasks_total", "counter", "Requests that missed the SLO.", one(figures.missed));
    let generated = one(figures.generated_tokens);
    family("output_tokens_total", "counter", "Output tokens of attempts that ended.", generated);
    family(
        "good_output_tokens_total",
        "counter",
        "Output tokens of requests that met the SLO.",
        one(figures.good_tokens),
    );
    for (metric, histogram) in &figures.latencies {
        let buckets =
            histogram.buckets.iter().map(|(bound, count)| (format!("_bucket{{le=\"{bound}\"}}"), *count));
        let totals =
            [("_bucket{le=\"+Inf\"}", histogram.count), ("_sum", histogram.sum), ("_count", histogram.count)];
        let samples = buckets.chain(totals.map(|(tail, value)| (tail.into(), value))).collect();
        family(&format!("{}_seconds", metric.key()), "histogram", "Latency of completed requests.", samples);
    }
    text
}
