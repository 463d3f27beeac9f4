//! The rows of Python's `Result.requests()`: each request as the audit judged it.

use app::{Error, ReportSpec, Result};
use audit::{Keep, Quality, RequestStatus, RunReport, TaskRow, WindowPlace};
use ledger::{Ending, Metric, Nanos, Outcome, Task};
use serde_json::{Value, json};

/// Rows are sent this many at a time, so that neither side holds a million of them as JSON.
const BATCH: usize = 20_000;

/// A column's name, its type (`number`, `count`, `flag` or `text`), and its value in a row. Unknown is null.
type Column = (&'static str, &'static str, fn(&Request) -> Value);

const COLUMNS: &[Column] = &[
    ("id", "text", |it| json!(it.row.id)),
    ("scheduled_s", "number", |it| it.scheduled_s()),
    ("status", "text", |it| json!(it.row.outcome)),
    ("good", "flag", |it| json!(it.row.status.is_good())),
    ("ttft_ms", "number", |it| it.latency_ms(Metric::Ttft)),
    ("tpot_ms", "number", |it| it.latency_ms(Metric::Tpot)),
    ("e2e_ms", "number", |it| it.latency_ms(Metric::E2e)),
    ("input_tokens", "count", |it| it.of_reply(|reply| json!(reply.input.map(|count| count.tokens)))),
    ("output_tokens", "count", |it| it.of_reply(|reply| json!(reply.output.map(|count| count.tokens)))),
    ("cached_tokens", "count", |it| it.of_reply(|reply| json!(reply.cached_tokens))),
    ("reasoning_tokens", "count", |it| it.of_reply(|reply| json!(reply.reasoning_tokens))),
    ("target_tokens", "count", |it| json!(it.task.target_output)),
    ("counted_by", "text", |it| it.of_reply(|reply| json!(reply.output.map(|count| count.source)))),
    ("answer_ms", "number", |it| it.latency_ms(Metric::Answer)),
    ("stall_ms", "number", |it| it.latency_ms(Metric::Stall)),
    ("ended_s", "number", |it| it.ended_s()),
    ("miss", "text", |it| it.miss()),
    ("reason", "text", |it| json!(Some(it.row.reasons().join("+")).filter(|reason| !reason.is_empty()))),
    ("quality", "text", |it| it.quality()),
    ("attempts", "count", |it| json!(it.row.attempts)),
    ("http_status", "count", |it| it.of_reply(|reply| json!(reply.http_status))),
    ("finish_reason", "text", |it| it.of_reply(|reply| json!(reply.finish_reason))),
    ("error", "text", |it| json!(it.row.error)),
    ("class", "text", |it| json!(it.row.class)),
    ("turn", "count", |it| json!(it.task.origin.turn)),
    ("session_id", "text", |it| json!(it.row.session.as_ref().map(|link| &link.id))),
    ("agent", "count", |it| json!(it.row.session.as_ref().map(|link| link.agent))),
    ("trigger", "text", |it| json!(it.row.session.as_ref().and_then(|link| link.trigger))),
    ("ideal_cached_tokens", "count", |it| json!(it.task.ideal_cached())),
    ("replica", "count", |it| json!(it.task.origin.replica)),
    ("trace_id", "text", |it| json!(it.task.origin.trace_id)),
    ("inputs", "count", |it| json!(it.task.origin.inputs)),
    ("dimensions", "count", |it| it.of_reply(|reply| json!(reply.dimensions))),
    ("audio_s", "number", |it| json!(it.task.origin.audio_ns.map(Nanos::secs))),
    ("word_errors", "count", |it| json!(it.task.word_errors.map(|it| it.errors))),
    ("reference_words", "count", |it| json!(it.task.word_errors.map(|it| it.words))),
    ("images", "count", |it| json!(it.task.origin.images)),
    ("upload_bytes", "count", |it| it.of_reply(|reply| json!(reply.upload.map(|upload| upload.bytes)))),
    ("upload_ms", "number", |it| json!(it.row.upload().map(Nanos::millis))),
    ("phase", "text", |it| json!(it.task.phase)),
    ("in_window", "flag", |it| json!(it.row.place == WindowPlace::Entered)),
];

struct Request<'a> {
    report: &'a RunReport,
    row: &'a TaskRow,
    task: &'a Task,
}

/// Sends the rows of every run that `spec` covers. Returns the runs' reports, for Python to check against its own.
pub fn send_rows(spec: &ReportSpec, send: &dyn Fn(Value)) -> Result<Vec<RunReport>> {
    let reports = app::audit_all(spec, Keep::Attempts)?;
    for report in &reports {
        if !report.source.contents().records {
            return Err(Error::invalid("the log is a summary, with no record of any request"));
        }
        let kept =
            report.rows().iter().filter_map(|row| Some(Request { report, row, task: row.whole.as_ref()? }));
        let mut requests: Vec<_> = kept.collect();
        requests.sort_by_key(|request| request.row.due);
        if requests.is_empty() {
            send(batch(report, &[]));
        }
        for requests in requests.chunks(BATCH) {
            send(batch(report, requests));
        }
    }
    Ok(reports)
}

fn batch(report: &RunReport, requests: &[Request]) -> Value {
    let column = |&(name, kind, cell): &Column| {
        let mut column = json!({"name": name, "type": kind});
        // `json!` would copy every value.
        column["values"] = requests.iter().map(cell).collect();
        column
    };
    let mut batch = json!({"event": "rows", "run": report.run.id});
    batch["columns"] = COLUMNS.iter().map(column).collect();
    batch
}

impl Request<'_> {
    /// Reads the attempt that completed, or else the last one.
    fn of_reply(&self, cell: fn(&Ending) -> Value) -> Value {
        self.row.reply().map_or(Value::Null, cell)
    }

    fn latency_ms(&self, metric: Metric) -> Value {
        json!(self.row.latency(metric).known().map(Nanos::millis))
    }

    fn scheduled_s(&self) -> Value {
        if self.report.source.contents().start_times { json!(self.row.due.secs()) } else { Value::Null }
    }

    fn ended_s(&self) -> Value {
        let contents = self.report.source.contents();
        let is_known = contents.start_times && contents.end_times && self.row.outcome != Outcome::Unfinished;
        if is_known { json!(self.row.end.secs()) } else { Value::Null }
    }

    /// The first reason that it is not good, under its name in the report's `misses`.
    fn miss(&self) -> Value {
        match self.row.status {
            RequestStatus::Incomplete => json!("incomplete"),
            RequestStatus::Late => json!("latency"),
            RequestStatus::PoorQuality => json!("quality"),
            RequestStatus::Unjudged | RequestStatus::Good => Value::Null,
        }
    }

    fn quality(&self) -> Value {
        match self.row.quality {
            Quality::Pass => json!("pass"),
            Quality::Fail => json!("fail"),
            Quality::NoGate | Quality::Unknown | Quality::Unsampled => Value::Null,
        }
    }
}
