//! The ledger as the plain table, one attempt a row. It reads back to the same figures.

use audit::{Design, Evidence, Quality, TaskRow, Worksheet};
use ledger::{Attempt, CountSource, Nanos, Task};
use words::Code;

use crate::printable;

const UNSEEN_IN_ROWS: [Code; 20] = [
    Code::Interrupted,
    Code::Overloaded,
    Code::CutOff,
    Code::TornLedger,
    Code::ClientLimited,
    Code::UnverifiedCompletion,
    Code::MissingRecords,
    Code::MissingIds,
    Code::OneShard,
    Code::MissingShard,
    Code::UnfinishedShard,
    Code::LateShard,
    Code::RestartedShard,
    Code::LateStart,
    Code::RepeatedPrompts,
    Code::OverlongSkipped,
    Code::HiddenReasoning,
    Code::EarlyFirstToken,
    Code::OtherTraffic,
    Code::ThroughProxy,
];

struct Row<'a> {
    judged: &'a TaskRow,
    task: &'a Task,
    /// A task that was never sent has none.
    attempt: Option<(usize, &'a Attempt)>,
}

type Column<'a> = (&'static str, Box<dyn Fn(&Row) -> Option<String> + 'a>);

/// The worksheet has kept its attempts. A column that would be empty is left out.
pub fn plain_table(sheet: &Worksheet) -> Vec<u8> {
    let mut rows = Vec::new();
    for (judged, task) in sheet.rows().iter().filter_map(|row| Some((row, &**row.whole.as_ref()?))) {
        rows.extend(task.attempts.is_empty().then_some(Row { judged, task, attempt: None }));
        rows.extend((1..).zip(&task.attempts).map(|attempt| Row { judged, task, attempt: Some(attempt) }));
    }
    rows.sort_by_key(|row| row.task.due);
    let mut columns = columns(sheet);
    columns.retain(|(name, cell)| *name == "task_id" || rows.iter().any(|row| cell(row).is_some()));
    let mut table = csv::Writer::from_writer(Vec::new());
    let mut write = |cells: Vec<String>| table.write_record(cells).expect("a table is written to memory");
    write(columns.iter().map(|(name, _)| (*name).into()).collect());
    rows.iter()
        .for_each(|row| write(columns.iter().map(|(_, cell)| cell(row).unwrap_or_default()).collect()));
    table.into_inner().expect("a table is written to memory")
}

fn columns(sheet: &Worksheet) -> Vec<Column<'_>> {
    let (holds, is_fixed) = (sheet.holds(), sheet.window.design == Design::Fixed);
    let zero = sheet.origin() + Nanos::from_secs_f64(if is_fixed { sheet.window.start_s } else { 0.0 });
    let of_attempt = |name, cell: fn(&Attempt) -> Option<String>| -> Column {
        (name, Box::new(move |row| cell(row.attempt?.1)))
    };
    let instant = |name, time: fn(&Row) -> Option<Nanos>| -> Column {
        (name, Box::new(move |row| Some(seconds(time(row).filter(|_| holds.start_times)? - zero))))
    };
    let length = |name, time: fn(&Attempt) -> Option<Nanos>| -> Column {
        (
            name,
            Box::new(move |row| {
                row.attempt
                    .filter(|_| !holds.start_times)
                    .and_then(|(_, attempt)| Some(seconds(time(attempt)? - attempt.begun)))
            }),
        )
    };
    let constant = |name, value: Option<String>| -> Column { (name, Box::new(move |_| value.clone())) };
    let knows_length = is_fixed || !(holds.start_times && holds.end_times);
    let is_simulated = sheet.latency_ms.evidence == Evidence::Simulated;
    let mut columns: Vec<Column> = vec![
        ("task_id", Box::new(|row| Some(text(&row.task.id)))),
        ("attempt", Box::new(|row| Some(row.attempt.map_or(1, |(number, _)| number).to_string()))),
        instant("submitted_s", |row| {
            row.attempt.map(|(_, attempt)| attempt.ending.sent_ns.unwrap_or(attempt.begun))
        }),
        instant("first_token_s", |row| row.attempt?.1.ending.first_token_ns),
        instant("completed_s", |row| {
            row.attempt.map_or(row.task.cancelled_at, |(_, attempt)| attempt.ending.ended_ns)
        }),
        length("ttft_s", |attempt| attempt.ending.first_token_ns),
        length("latency_s", |attempt| attempt.ending.last_token_ns.or(attempt.ending.ended_ns)),
        (
            "status",
            Box::new(move |row| {
                holds.failures.then(|| {
                    code(row.attempt.map_or(row.judged.outcome, |(_, attempt)| attempt.ending.outcome))
                })
            }),
        ),
        of_attempt("error", |attempt| {
            Some(text(&attempt.ending.error.as_ref()?.message)).filter(|message| !message.is_empty())
        }),
        of_attempt("input_tokens", |attempt| Some(attempt.ending.input?.tokens.0.to_string())),
        of_attempt("output_tokens", |attempt| Some(attempt.ending.output?.tokens.0.to_string())),
        of_attempt("counted_by", |attempt| {
            attempt
                .ending
                .output
                .filter(|count| count.source == CountSource::Events && count.tokens.0 > 0)
                .map(|count| code(count.source))
        }),
        ("target_tokens", Box::new(|row| Some(row.task.target_output?.0.to_string()))),
        (
            "quality",
            Box::new(|row| {
                quality(row.judged.quality)
                    .filter(|_| {
                        row.attempt.is_some_and(|(_, it)| it.ending.outcome == ledger::Outcome::Completed)
                    })
                    .map(Into::into)
            }),
        ),
        ("phase", Box::new(|row| Some(code(row.task.phase)))),
        ("class", Box::new(|row| row.task.origin.class.as_deref().map(text))),
        ("due_s", Box::new(move |row| holds.due_times.then(|| seconds(row.task.due - zero)))),
        instant("first_answer_s", |row| row.attempt?.1.ending.first_answer_ns),
        instant("last_token_s", |row| row.attempt?.1.ending.last_token_ns),
        of_attempt("stall_s", |attempt| attempt.stall.map(seconds)),
        of_attempt("first_token_doubt_s", |attempt| attempt.first_token_doubt.map(seconds)),
        of_attempt("cached_tokens", |attempt| Some(attempt.ending.cached_tokens?.0.to_string())),
        (
            "tokens_in_window",
            Box::new(move |row| Some(row.attempt?.1.tokens_in_window.filter(|_| is_fixed)?.to_string())),
        ),
        constant(
            "window_s",
            sheet.window.seconds.filter(|_| knows_length).map(|length| seconds(Nanos::from_secs_f64(length))),
        ),
        (
            "slo",
            Box::new(|row| {
                Some(
                    row.task
                        .origin
                        .class
                        .as_ref()
                        .and_then(|class| sheet.slo.classes.get(class))
                        .unwrap_or(&sheet.slo.limits)
                        .to_string(),
                )
            }),
        ),
        constant("doubts", Some(doubts(sheet)).filter(|codes| !codes.is_empty())),
    ];
    columns.push(constant("evidence", is_simulated.then(|| code(Evidence::Simulated))));
    columns.extend(
        ["model", "checkpoint", "precision", "hardware"]
            .map(|field| constant(field, sheet.configuration.get(field).map(text))),
    );
    columns
}

/// The findings that the rows alone would not raise again.
fn doubts(sheet: &Worksheet) -> String {
    let codes =
        sheet.findings.iter().map(|finding| finding.code).filter(|code| UNSEEN_IN_ROWS.contains(code));
    let inherited = sheet.log.iter().flat_map(|log| &log.inherited).map(String::as_str);
    text(&codes.map(|code| code.as_str()).chain(inherited).collect::<Vec<_>>().join(" "))
}

pub(crate) fn quality(quality: Quality) -> Option<&'static str> {
    match quality {
        Quality::NoGate => None,
        Quality::Pass => Some("pass"),
        Quality::Fail => Some("fail"),
        Quality::Unknown | Quality::Unsampled => Some("unknown"),
    }
}

/// As the JSON spells it.
pub(crate) fn code(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}

/// Exact, which a float would not be.
fn seconds(Nanos(nanos): Nanos) -> String {
    let digits = format!(
        "{}{}.{:09}",
        if nanos < 0 { "-" } else { "" },
        (nanos / 1_000_000_000).abs(),
        (nanos % 1_000_000_000).abs()
    );
    digits.trim_end_matches('0').trim_end_matches('.').into()
}

/// A spreadsheet would run what begins as a formula does.
fn text(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
