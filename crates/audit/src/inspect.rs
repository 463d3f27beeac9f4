//! The requests behind a report: the slowest, the failed and the wrongly answered, or one of them whole.

use ledger::{Attempt, Exchange, FaultKind, Metric, Nanos, Outcome, OutputCheck, Task, WordErrors};
use serde::Serialize;

use crate::{AppliedSlo, Latency, Quality, RequestStatus, RunReport, TaskRow};

/// What `inspect` found. A part that was not asked for is null.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Inspection {
    pub format: u32,
    pub kind: &'static str,
    pub slo: AppliedSlo,
    /// The requests scheduled in the window.
    pub tasks: u64,
    /// The latency that `slowest` is ranked by. If null, it is ranked by how far a request is over any threshold.
    pub by: Option<Metric>,
    pub slowest: Option<RequestList>,
    pub failed: Option<RequestList>,
    pub wrong: Option<RequestList>,
    pub request: Option<WholeRequest>,
    /// It is a run of goodput's own, which may have stored text and raw failures.
    #[serde(skip)]
    pub is_run: bool,
    #[serde(skip)]
    pub provenance: Option<crate::Provenance>,
}

/// The first few of some requests.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RequestList {
    /// How many there are. For the slowest, it is how many were over a threshold.
    pub count: u64,
    pub requests: Vec<RequestSummary>,
}

/// One request, as a list shows it. What is unknown is null.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RequestSummary {
    pub id: String,
    pub scheduled_s: Option<f64>,
    pub status: Outcome,
    pub good: Option<bool>,
    /// Why it is not good: see [`TaskRow::reasons`].
    pub reasons: Vec<String>,
    /// What `--check-output` found, if it is corrupted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_check: Option<OutputCheck>,
    pub ttft_ms: Option<f64>,
    pub answer_ms: Option<f64>,
    pub tpot_ms: Option<f64>,
    pub stall_ms: Option<f64>,
    pub e2e_ms: Option<f64>,
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    /// The texts or documents in its batch. This and the next four are present only where they apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dimensions: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audio_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub word_errors: Option<WordErrors>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upload_ms: Option<f64>,
    pub http_status: Option<u16>,
    pub error: Option<String>,
    pub class: Option<String>,
    pub turn: Option<u32>,
    /// Its row in the dataset or the trace.
    pub row: Option<u64>,
    /// Present in spans, and in a run with `--traceparent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<String>,
    /// This and `answer` are stored only by a run with `--save-text`.
    pub prompt: Option<String>,
    pub answer: Option<String>,
}

/// One request with all that is recorded of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WholeRequest {
    #[serde(flatten)]
    pub summary: RequestSummary,
    pub attempts: Vec<AttemptSummary>,
    /// Those of its failed attempts that the run kept raw.
    pub exchanges: Vec<Exchange>,
}

/// One attempt. Its times are in milliseconds from the request's scheduled send time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AttemptSummary {
    pub status: Outcome,
    pub sent_ms: Option<f64>,
    pub first_token_ms: Option<f64>,
    pub ended_ms: Option<f64>,
    pub output_tokens: Option<u32>,
    pub cached_tokens: Option<u32>,
    pub http_status: Option<u16>,
    pub finish_reason: Option<String>,
    pub error: Option<String>,
}

impl Inspection {
    /// An inspection with no list yet. The report must have kept its attempts.
    pub fn of(report: &RunReport) -> Self {
        Self {
            format: 1,
            kind: "requests",
            slo: report.slo.clone(),
            tasks: report.entered().count() as u64,
            by: None,
            slowest: None,
            failed: None,
            wrong: None,
            request: None,
            is_run: report.source.manifest.as_ref().is_some_and(|it| it.simulation.is_none()),
            provenance: report.source.provenance.clone(),
        }
    }

    /// Every request that it shows.
    pub fn shown(&mut self) -> impl Iterator<Item = &mut RequestSummary> {
        let lists = [&mut self.slowest, &mut self.failed, &mut self.wrong].into_iter().flatten();
        lists.flat_map(|list| &mut list.requests).chain(self.request.as_mut().map(|whole| &mut whole.summary))
    }
}

impl RunReport {
    /// The completed requests with the longest `by`, or else those furthest over a threshold.
    pub fn slowest(&self, by: Option<Metric>, most: usize) -> RequestList {
        let length = |latency| match latency {
            Latency::Known(time) => Some(time.secs()),
            Latency::Never => Some(f64::INFINITY),
            Latency::Undefined | Latency::Unknown => None,
        };
        let slowness = |row: &TaskRow| match by {
            Some(metric) => length(row.latency(metric)),
            None => {
                let limits = self.slo.of_class(row.class.as_deref()).limits();
                let ratios =
                    limits.filter_map(|(metric, limit)| Some(length(row.latency(metric))? / limit.secs()));
                ratios.reduce(f64::max).or(length(row.latency(Metric::E2e)))
            }
        };
        let completed = self.entered().filter(|row| row.status != RequestStatus::Incomplete);
        let mut ranked: Vec<_> = completed.filter_map(|row| Some((slowness(row)?, row))).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        RequestList {
            count: self.entered().filter(|row| row.status == RequestStatus::Late).count() as u64,
            requests: ranked.iter().take(most).map(|(_, row)| self.summary(row)).collect(),
        }
    }

    /// The requests that did not complete. Each kind of failure comes once before any comes again.
    pub fn failed(&self, most: usize) -> RequestList {
        let mut seen = std::collections::HashMap::new();
        let failed = self.earliest_first(|row| row.status == RequestStatus::Incomplete);
        let numbered = failed.into_iter().map(|row| {
            let earlier: &mut u64 = seen.entry(row.reasons()).or_default();
            *earlier += 1;
            (*earlier, row)
        });
        let mut numbered: Vec<_> = numbered.collect();
        numbered.sort_by_key(|&(number, _)| number);
        self.list(&Vec::from_iter(numbered.into_iter().map(|(_, row)| row)), most)
    }

    /// The requests that failed the quality check, or whose output is corrupted.
    pub fn wrong(&self, most: usize) -> RequestList {
        self.list(&self.earliest_first(|row| row.quality == Quality::Fail), most)
    }

    /// One request by its id, from the window or not.
    pub fn whole_request(&self, id: &str) -> Option<WholeRequest> {
        let row = self.rows().iter().find(|row| &*row.id == id)?;
        let task = row.whole.as_deref()?;
        let attempts = task.attempts.iter().map(|attempt| attempt_summary(task, attempt)).collect();
        Some(WholeRequest { summary: self.summary(row), attempts, exchanges: Vec::new() })
    }

    fn earliest_first(&self, is_wanted: fn(&TaskRow) -> bool) -> Vec<&TaskRow> {
        let mut rows: Vec<_> = self.entered().filter(|row| is_wanted(row)).collect();
        rows.sort_by_key(|row| row.due);
        rows
    }

    fn list(&self, rows: &[&TaskRow], most: usize) -> RequestList {
        RequestList {
            count: rows.len() as u64,
            requests: rows.iter().take(most).map(|it| self.summary(it)).collect(),
        }
    }

    fn summary(&self, row: &TaskRow) -> RequestSummary {
        let (origin, reply) = (row.whole.as_ref().map(|task| &task.origin), row.reply());
        let millis = |metric| row.latency(metric).known().map(Nanos::millis);
        RequestSummary {
            id: row.id.to_string(),
            scheduled_s: self.source.contents().start_times.then(|| row.due.secs()),
            status: row.outcome,
            good: row.status.is_good(),
            trace_id: origin.and_then(|origin| origin.trace_id.clone()),
            reasons: row.reasons(),
            output_check: row.corruption.as_deref().cloned(),
            ttft_ms: millis(Metric::Ttft),
            answer_ms: millis(Metric::Answer),
            tpot_ms: millis(Metric::Tpot),
            stall_ms: millis(Metric::Stall),
            e2e_ms: millis(Metric::E2e),
            input_tokens: reply.and_then(|it| Some(it.input?.tokens.0)),
            output_tokens: reply.and_then(|it| Some(it.output?.tokens.0)),
            inputs: origin.and_then(|it| it.inputs),
            dimensions: reply.and_then(|it| it.dimensions),
            audio_s: origin.and_then(|it| it.audio_ns).map(Nanos::secs),
            word_errors: row.whole.as_ref().and_then(|task| task.word_errors),
            upload_ms: row.upload().map(Nanos::millis),
            http_status: reply.and_then(|it| it.http_status),
            error: row.error.as_deref().map(str::to_owned),
            class: row.class.as_deref().map(str::to_owned),
            turn: origin.and_then(|it| it.turn),
            row: origin.and_then(|it| it.row),
            prompt: None,
            answer: None,
        }
    }
}

impl TaskRow {
    /// Why it is not good, as keys: each latency that is over its threshold, `quality`, a kind of corruption, or
    /// how it failed, such as `http_429`, `timeout` or `truncated`.
    /// The last needs [`crate::Keep::Attempts`].
    pub fn reasons(&self) -> Vec<String> {
        if self.status == RequestStatus::Incomplete {
            let fault = self.reply().and_then(|reply| Some((reply.error.as_ref()?.kind, reply.http_status)));
            return vec![match (fault, self.outcome) {
                (_, Outcome::Completed) => "no_output".into(),
                (Some((FaultKind::Http, Some(status))), _) => format!("http_{status}"),
                (Some((FaultKind::Other | FaultKind::Stopped, _)) | None, outcome) => key(outcome),
                (Some((kind, _)), _) => key(kind),
            }];
        }
        let late = Metric::ALL.into_iter().filter(|&metric| self.is_over(metric)).map(Metric::key);
        let corruption = self.corruption.as_ref().and_then(|check| Some(check.corruption?.key()));
        late.chain(self.is_wrong.then_some("quality")).chain(corruption).map(str::to_owned).collect()
    }
}

fn key(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}

fn attempt_summary(task: &Task, Attempt { ending, .. }: &Attempt) -> AttemptSummary {
    let since_due = |time: Option<Nanos>| time.map(|time| (time - task.due).millis());
    AttemptSummary {
        status: ending.outcome,
        sent_ms: since_due(ending.sent_ns),
        first_token_ms: since_due(ending.first_token_ns),
        ended_ms: since_due(ending.ended_ns),
        output_tokens: ending.output.map(|count| count.tokens.0),
        cached_tokens: ending.cached_tokens.map(|tokens| tokens.0),
        http_status: ending.http_status,
        finish_reason: ending.finish_reason.clone(),
        error: ending.error.as_ref().map(|fault| fault.message.clone()),
    }
}
