//! The ledger as a CSV table, one attempt a row. It reads back to the same figures.

use audit::{Evidence, Quality, RunReport, TaskRow, WindowDesign};
use ledger::{Attempt, CountSource, Finish, Metric, Nanos, Outcome, SessionLink, Task};
use words::{Code, Effect};

use crate::text::{json_name, printable};

/// Findings that forbid nothing, but that a reader of the table should know of and its rows cannot show.
const WORTH_PASSING_ON: [Code; 18] = [
    Code::CutOff,
    Code::TornLedger,
    Code::ClientLimited,
    Code::UnverifiedCompletion,
    Code::MissingRecords,
    Code::RepeatedPrompts,
    Code::OverlongSkipped,
    Code::HiddenReasoning,
    Code::HiddenTokens,
    Code::UnknownReplyFields,
    Code::AssumedFinish,
    Code::ClumpedTokens,
    Code::EarlyFirstToken,
    Code::OtherTraffic,
    Code::ThroughProxy,
    Code::RequestedTruncation,
    Code::ZeroVectors,
    Code::ImagesIgnored,
];
/// Findings that forbid a verdict, and that the rows raise again. The table names every other one that does.
const SEEN_IN_ROWS: [Code; 7] = [
    Code::NoTasks,
    Code::SurvivorsOnly,
    Code::ImplausibleTimes,
    Code::WarmupInside,
    Code::GrowingBacklog,
    Code::RisingLoad,
    Code::InputInOutput,
];

/// The columns that a table has even if they are empty. A reader knows our table by them.
const ALWAYS: [&str; 7] = ["task_id", "turn", "ttft_ms", "tpot_ms", "e2e_ms", "good", "reason"];

/// One attempt of one request.
struct Row<'a> {
    judged: &'a TaskRow,
    task: &'a Task,
    /// A request that was never sent has none.
    attempt: Option<(usize, &'a Attempt)>,
}

impl Row<'_> {
    /// Whether it is the attempt that completed the request, or else its last.
    fn is_deciding(&self) -> bool {
        self.attempt.zip(self.judged.reply()).is_none_or(|((_, it), reply)| std::ptr::eq(&it.ending, reply))
    }

    fn link(&self) -> Option<&SessionLink> {
        self.task.origin.session.as_deref()
    }

    fn outcome(&self) -> Outcome {
        self.attempt.map_or(self.judged.outcome, |(_, attempt)| attempt.ending.outcome)
    }
}

/// A column's name, and what gives its cell.
type Column<'a> = (&'static str, Box<dyn Fn(&Row) -> Option<String> + 'a>);

/// The report must have kept its attempts. A column that would be empty is left out.
pub fn plain_table(report: &RunReport) -> Vec<u8> {
    let mut rows = Vec::new();
    for (judged, task) in report.rows().iter().filter_map(|row| Some((row, &**row.whole.as_ref()?))) {
        if task.attempts.is_empty() {
            rows.push(Row { judged, task, attempt: None });
        }
        rows.extend((1..).zip(&task.attempts).map(|attempt| Row { judged, task, attempt: Some(attempt) }));
    }
    rows.sort_by_key(|row| row.task.due);
    let mut columns = columns(report);
    columns.retain(|(name, cell)| ALWAYS.contains(name) || rows.iter().any(|row| cell(row).is_some()));
    let mut table = csv::Writer::from_writer(Vec::new());
    let mut write = |cells: Vec<String>| table.write_record(cells).expect("a table is written to memory");
    write(columns.iter().map(|(name, _)| (*name).into()).collect());
    for row in &rows {
        write(columns.iter().map(|(_, cell)| cell(row).unwrap_or_default()).collect());
    }
    table.into_inner().expect("a table is written to memory")
}

fn column<'a>(name: &'static str, cell: impl Fn(&Row) -> Option<String> + 'a) -> Column<'a> {
    (name, Box::new(cell))
}

fn columns(report: &RunReport) -> Vec<Column<'_>> {
    let (holds, is_fixed) = (report.source.contents(), report.window.design == WindowDesign::Fixed);
    let zero = report.origin() + Nanos::from_secs_f64(if is_fixed { report.window.start_s } else { 0.0 });
    let of_attempt =
        |name, cell: fn(&Attempt) -> Option<String>| column(name, move |row| cell(row.attempt?.1));
    // A log with start times gets instants, and one without gets durations.
    let instant = |name, time: fn(&Row) -> Option<Nanos>| {
        column(name, move |row| if holds.start_times { Some(seconds(time(row)? - zero)) } else { None })
    };
    let duration = |name, time: fn(&Attempt) -> Option<Nanos>| {
        column(name, move |row| {
            let (_, attempt) = row.attempt?;
            if holds.start_times { None } else { Some(seconds(time(attempt)? - attempt.begun)) }
        })
    };
    // What the audit made of a request is given once, on the row of the attempt that decided it.
    let judged = |name, cell: fn(&TaskRow) -> Option<String>| {
        column(name, move |row| if row.is_deciding() { cell(row.judged) } else { None })
    };
    let latency = |name, metric| {
        column(name, move |row| {
            let time = row.judged.latency(metric).known().filter(|_| row.is_deciding())?;
            Some(time.millis().to_string())
        })
    };
    let constant = |name, value: Option<String>| column(name, move |_| value.clone());
    let setting = |field| constant(field, report.source.configuration.get(field).map(text));
    let window = if is_fixed || !report.source.has_timeline() { report.window.seconds } else { None };
    let log_classes = report.source.log.as_ref().map_or(&[][..], |log| &log.classes);
    let is_simulated = report.latency_ms.evidence == Evidence::Simulated;
    vec![
        column("task_id", |row| Some(text(&row.task.id))),
        column("attempt", |row| Some(row.attempt.map_or(1, |(number, _)| number).to_string())),
        instant("submitted_s", |row| row.attempt.map(|(_, it)| it.ending.sent_ns.unwrap_or(it.begun))),
        instant("first_token_s", |row| row.attempt?.1.ending.first_token_ns),
        instant("completed_s", |row| row.attempt.map_or(row.task.cancelled_at, |(_, it)| it.ending.ended_ns)),
        duration("ttft_s", |attempt| attempt.ending.first_token_ns),
        duration("latency_s", |attempt| attempt.ending.last_token_ns.or(attempt.ending.ended_ns)),
        column("status", move |row| holds.failures.then(|| json_name(row.outcome()))),
        of_attempt("error", |attempt| {
            Some(text(&attempt.ending.error.as_ref()?.message)).filter(|message| !message.is_empty())
        }),
        column("finish_reason", |row| {
            let reason = row.attempt?.1.ending.finish_reason.as_deref()?;
            // In a session, it shows whether the turnaround goes on.
            let marks_turnaround = Finish::is_tool_call(reason) || Finish::is_natural_end(reason);
            let is_telling = row.judged.has_unknown_finish || row.link().is_some() && marks_turnaround;
            (is_telling && row.outcome() == Outcome::Completed).then(|| text(reason))
        }),
        of_attempt("input_tokens", |attempt| Some(attempt.ending.input?.tokens.0.to_string())),
        of_attempt("output_tokens", |attempt| Some(attempt.ending.output?.tokens.0.to_string())),
        of_attempt("counted_by", |attempt| {
            let count = attempt.ending.output?;
            (count.source == CountSource::Events && count.tokens.0 > 0).then(|| json_name(count.source))
        }),
        column("target_tokens", |row| Some(row.task.target_output?.0.to_string())),
        column("request_api", move |row| {
            let class = report
                .source
                .manifest
                .as_ref()
                .map_or(log_classes, |it| &it.workload.classes)
                .iter()
                .find(|it| it.name == row.task.origin.class);
            Some(class?.api.filter(|api| !api.is_generation())?.key().into())
        }),
        column("batch_inputs", |row| Some(row.task.origin.inputs?.to_string())),
        of_attempt("vector_dimensions", |attempt| Some(attempt.ending.dimensions?.to_string())),
        column("audio_length_s", |row| row.task.origin.audio_ns.map(seconds)),
        column("word_errors", |row| Some(row.task.word_errors?.errors.to_string())),
        column("reference_words", |row| Some(row.task.word_errors?.words.to_string())),
        of_attempt("upload_bytes", |attempt| Some(attempt.ending.upload?.bytes.to_string())),
        instant("uploaded_s", |row| Some(row.attempt?.1.ending.upload?.ended_ns)),
        column("quality", |row| {
            let grade = quality(row.judged.quality)?;
            (row.outcome() == Outcome::Completed).then(|| grade.into())
        }),
        column("phase", |row| Some(json_name(row.task.phase))),
        column("class", |row| row.task.origin.class.as_deref().map(text)),
        column("due_s", move |row| holds.due_times.then(|| seconds(row.task.due - zero))),
        instant("first_answer_s", |row| row.attempt?.1.ending.first_answer_ns),
        instant("last_token_s", |row| row.attempt?.1.ending.last_token_ns),
        of_attempt("stall_s", |attempt| attempt.stall.map(seconds)),
        of_attempt("first_token_doubt_s", |attempt| attempt.first_token_doubt.map(seconds)),
        of_attempt("cached_tokens", |attempt| Some(attempt.ending.cached_tokens?.0.to_string())),
        column("ideal_cached_tokens", |row| Some(row.task.ideal_cached()?.0.to_string())),
        column("session_id", |row| Some(text(&row.link()?.id))),
        column("agent", |row| Some(row.link()?.agent).filter(|&agent| agent > 0).map(|it| it.to_string())),
        column("trigger", |row| row.link()?.trigger.map(json_name)),
        column("session_step", |row| Some(row.link()?.step?.to_string())),
        column("session_steps", |row| Some(row.link()?.steps?.to_string())),
        column("after_steps", |row| {
            let steps: Vec<_> = row.link()?.after.iter().map(u32::to_string).collect();
            (!steps.is_empty()).then(|| steps.join(" "))
        }),
        column("tokens_in_window", move |row| {
            let tokens = row.attempt?.1.tokens_in_window?;
            is_fixed.then(|| tokens.to_string())
        }),
        constant("window_s", window.map(Nanos::from_secs_f64).map(seconds)),
        column("slo", |row| Some(report.slo.of_class(row.task.origin.class.as_deref()).to_string())),
        constant("doubts", Some(doubts(report)).filter(|codes| !codes.is_empty())),
        constant("evidence", is_simulated.then(|| json_name(Evidence::Simulated))),
        setting("model"),
        setting("checkpoint"),
        setting("precision"),
        setting("hardware"),
        of_attempt("http_status", |attempt| {
            attempt.ending.http_status.filter(|&status| status >= 300).map(|status| status.to_string())
        }),
        column("turn", |row| Some(row.task.origin.turn?.to_string())),
        latency("ttft_ms", Metric::Ttft),
        latency("tpot_ms", Metric::Tpot),
        latency("e2e_ms", Metric::E2e),
        judged("good", |row| Some(row.status.is_good()?.to_string())),
        judged("reason", |row| Some(row.reasons().join("+"))),
    ]
}

/// The findings that the rows alone would not raise again.
fn doubts(report: &RunReport) -> String {
    let forbids = |code: &Code| code.effects().iter().any(|&effect| effect != Effect::Bound);
    let is_named =
        |code: &Code| WORTH_PASSING_ON.contains(code) || forbids(code) && !SEEN_IN_ROWS.contains(code);
    let codes = report.findings.iter().map(|finding| finding.code).filter(is_named);
    let inherited = report.source.log.iter().flat_map(|log| &log.inherited).map(String::as_str);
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

/// A time in decimal seconds. It is exact, which a float would not be.
fn seconds(Nanos(nanos): Nanos) -> String {
    let sign = if nanos < 0 { "-" } else { "" };
    let digits = format!("{sign}{}.{:09}", (nanos / 1_000_000_000).abs(), (nanos % 1_000_000_000).abs());
    digits.trim_end_matches('0').trim_end_matches('.').into()
}

/// A text cell, quoted so that a spreadsheet does not run it as a formula.
pub(crate) fn text(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
