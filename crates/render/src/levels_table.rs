//! A row for each load level, as CSV. The workbook has the same columns.

use audit::{Figure, Level};
use ledger::{Axis, Metric, Quantity, Stat};
use words::{Language, Text, Unit, book, comparison, label, ranking as say, study};

use crate::curve::{Curve, result};
use crate::figures::applies;
use crate::study::latency_name;
use crate::text::json_name;

/// The settings that identify a configuration and its version.
const SETTINGS: [&str; 12] = [
    "model",
    "checkpoint",
    "precision",
    "hardware",
    "server",
    "slots",
    "input",
    "output",
    "arrivals",
    "tokenizer",
    "quality_gate",
    "load_generator",
];

/// One cell of a level's row.
pub(crate) struct Field {
    /// Its column's name in the CSV of a run of tokens, and its heading for people.
    pub key: String,
    pub heading: Text,
    pub value: Value,
}

pub(crate) enum Value {
    Text(Option<Text>),
    Count(Option<f64>),
    Rate(Option<f64>),
    Share(Option<f64>),
    Money(Option<f64>),
}

/// The CSV of a sweep, a search or a ranking. What is unknown is empty.
pub fn levels_table(curves: &[Curve]) -> Vec<u8> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let rows = curves
        .iter()
        .flat_map(|curve| curve.levels.iter().map(move |level| (level.report.unit, fields(curve, level))));
    for (at, (unit, row)) in rows.enumerate() {
        if at == 0 {
            table
                .write_record(row.iter().map(|field| csv_key(&field.key, unit)))
                .expect("a table is written to memory");
        }
        let cells = row.iter().map(|field| match &field.value {
            Value::Text(text) => text.as_ref().map(|text| crate::table::text(text.get(Language::English))),
            Value::Count(it) | Value::Rate(it) | Value::Share(it) | Value::Money(it) => {
                it.map(|it| it.to_string())
            }
        });
        table.write_record(cells.map(Option::unwrap_or_default)).expect("a table is written to memory");
    }
    table.into_inner().expect("a table is written to memory")
}

fn csv_key(of_tokens: &str, unit: Unit) -> String {
    match of_tokens {
        "output_tokens_per_s" if unit == Unit::Requests => "completed_requests_per_s".into(),
        "output_tokens_per_s" => Quantity::OutputRate.in_unit(unit).to_string(),
        _ => unit.key(of_tokens),
    }
}

/// A level's row. A figure that is only a range is given at its worse end.
pub(crate) fn fields(curve: &Curve, level: &Level) -> Vec<Field> {
    let field = |key: &str, heading, value| Field { key: key.into(), heading, value };
    let text = |text: Option<&str>| Value::Text(text.map(Text::plain));
    let count = |count: Option<u64>| Value::Count(count.map(|count| count as f64));
    let load_on = |axis| Value::Rate(level.load.filter(|_| curve.axis == Some(axis)));
    let (report, figures, tasks) = (&level.report, level.figures, level.tasks);
    let unit = report.unit;
    let (billed, scenario, bill) = (
        report.tokens.billed.under(curve.pricing.price.as_ref()),
        report.answers.scenario.as_ref(),
        report.answers.bill(),
    );
    let money = |figure: Option<Figure>| Value::Money(figure.and_then(Figure::upper));
    let needed = scenario.and_then(|it| it.replicas_needed.value);
    let rented_month =
        scenario.zip(report.rent()).filter(|_| needed.is_some()).map(|(it, rent)| it.rent_per_month(rent));
    let source = figures.throughput().evidence;
    let mut all = vec![
        field("name", words::scaling::configuration(), Value::Text(Some(curve.name.clone()))),
        field("load", say::load(), Value::Rate(level.load)),
        field("result", study::result(), Value::Text(Some(result(level, curve.levels.len() > 1)))),
        field("goodput_tokens_per_s", comparison::goodput(unit), Value::Rate(figures.goodput().value)),
        field("output_tokens_per_s", comparison::throughput(unit), Value::Rate(figures.throughput().value)),
        field("attainment", comparison::attainment(), Value::Share(figures.attainment.value)),
        field(
            "price_per_million_good_tokens",
            say::bought_cost(unit.lot()),
            money(bill.map(|it| it.price_per_lot)),
        ),
        field(
            "rent_per_million_good_tokens",
            say::rented_cost(unit.lot()),
            money(scenario.map(|it| it.rent_per_lot)),
        ),
        field("price_per_month", say::bought_month(), money(bill.map(|it| it.price_per_month))),
        field("rent_per_month", say::rented_month(), money(rented_month)),
        field("replicas_needed", label::replicas_needed(), Value::Count(needed)),
        field("good_output_share", comparison::good_output(), Value::Share(figures.good_output_share.value)),
        field(
            "good_requests_per_s",
            comparison::good_requests(),
            Value::Rate(figures.good_tasks_per_s.value),
        ),
        field("user_tokens_per_s", comparison::user_speed(), Value::Rate(figures.user_tokens_per_s.value)),
        field("replicas", book::replicas(), count(Some(report.source.replicas().into()))),
        field("devices", say::gpus_of_a_replica(), count(report.source.devices().map(u64::from))),
        field("goodput_per_gpu", say::goodput_of_a_gpu(unit), Value::Rate(level.goodput_per_gpu().value)),
        field("concurrency", study::concurrency(), load_on(Axis::Concurrency)),
        field("rate", study::rate(), load_on(Axis::Rate)),
        field("seconds", say::seconds(), Value::Rate(level.seconds)),
        field("requests", label::tasks_column(), count(tasks.entered)),
        field("good", say::good(), count(tasks.good)),
        field("completed", say::completed(), count(tasks.completed)),
        field("failed", say::failed(), count(tasks.failed)),
        field("timed_out", say::timed_out(), count(tasks.timed_out)),
        field("cancelled", say::cancelled(), count(tasks.cancelled)),
        field("unfinished", say::unfinished(), count(tasks.unfinished)),
        field("billed_input_tokens", say::billed_input(), count(billed.input)),
        field("billed_cached_tokens", say::billed_cached(), count(billed.cached)),
        field("billed_output_tokens", say::billed_output(), count(billed.output)),
    ];
    let is_left_out = |key: &str| match key {
        "good_output_share" => !unit.is_tokens(),
        "user_tokens_per_s" | "billed_cached_tokens" | "billed_output_tokens" => !figures.units.generates(),
        "good_requests_per_s" => unit == Unit::Requests,
        "billed_input_tokens" => unit == Unit::AudioSeconds,
        _ => false,
    };
    all.retain(|field| !is_left_out(&field.key));
    for metric in
        [Metric::Ttft, Metric::Tpot, Metric::E2e].into_iter().filter(|&it| applies(it, figures.units))
    {
        all.extend([Stat::P50, Stat::P95, Stat::P99].map(|stat| {
            let (key, heading) =
                (format!("{}_{}_ms", metric.key(), stat.key()), latency_name(metric, stat.into()));
            field(&key, comparison::in_ms(heading), Value::Rate(level.latency_ms[&metric].get(stat)))
        }));
    }
    all.extend(
        SETTINGS.map(|name| field(name, Text::plain(name), text(report.source.configuration.get(name)))),
    );
    let slos =
        report.slo.all().map(|(class, slo)| class.map_or(slo.to_string(), |name| format!("{name}: {slo}")));
    all.extend([
        field("slo", words::answer::slo(), text(Some(&slos.collect::<Vec<_>>().join("; ")))),
        field("evidence", label::evidence(), text(Some(&json_name(source)))),
        field("configuration_id", say::configuration_id(), text(Some(&report.run.row))),
        field("runs", say::run_ids(), text(Some(&level.runs.join(" ")))),
    ]);
    all
}
