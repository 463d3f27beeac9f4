//! A run's folder, written by the test so that every time in it is exact.

use serde_json::{Value, json};

use super::outcome;
use crate::Place;

/// Nanoseconds in a millisecond. Times here are in milliseconds.
pub const MS: i64 = 1_000_000;

/// A request with one attempt. Its first token comes `ttft` after it is sent, and the others `gap` apart.
#[derive(Clone)]
pub struct Request {
    pub due: i64,
    /// For a slot under `--max-in-flight`.
    pub slot_wait: i64,
    pub send_lag: i64,
    pub ttft: i64,
    pub gap: i64,
    pub tokens: i64,
    /// These two replace fields of its `due` and `end` records.
    pub due_fields: Value,
    pub end_fields: Value,
    /// The fields of its `grade` record.
    pub grade: Option<Value>,
}

pub struct Run {
    pub manifest: Value,
    /// When warm-up ends. Requests that are due earlier belong to it.
    pub start: i64,
    pub requests: Vec<Request>,
    /// Any records but those of requests, the start and the stop.
    pub records: Vec<Value>,
    /// Why it stopped. A run that was killed has no reason.
    pub stop: Option<Value>,
}

pub fn count(tokens: i64) -> Value {
    json!({"tokens": tokens, "source": "usage"})
}

/// A class's quality check.
pub fn gate() -> Value {
    json!({"graders": ["exact"], "threshold": 1, "sample": 1})
}

pub fn json_lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn with_fields(mut record: Value, fields: &Value) -> Value {
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record
}

impl Request {
    /// It meets the run's SLO, and ends 190 ms after it is due.
    pub fn due_at(due: i64) -> Self {
        let (due_fields, end_fields) = (json!({}), json!({}));
        Self {
            due,
            slot_wait: 0,
            send_lag: 0,
            ttft: 100,
            gap: 10,
            tokens: 10,
            due_fields,
            end_fields,
            grade: None,
        }
    }

    fn sent(&self) -> i64 {
        self.due + self.slot_wait + self.send_lag
    }

    fn ended(&self) -> i64 {
        self.sent() + self.ttft + self.gap * (self.tokens - 1).max(0)
    }

    fn records(&self, id: &str, phase: &str) -> Vec<Value> {
        let ready = (self.due + self.slot_wait) * MS;
        let times: Vec<_> = (0..self.tokens).map(|n| (self.sent() + self.ttft + n * self.gap) * MS).collect();
        let due = json!({
            "type": "due", "task": id, "phase": phase, "due_ns": self.due * MS,
            "target_input_tokens": 100, "target_output_tokens": 10,
        });
        let begin = json!({
            "type": "begin", "task": id, "attempt": 1, "request_id": id, "ready_ns": ready, "begun_ns": ready,
        });
        let end = json!({
            "type": "end", "task": id, "attempt": 1, "grading": self.grade.is_some(), "outcome": "completed",
            "http_status": 200, "finish_reason": "length", "sent_ns": self.sent() * MS,
            "first_token_ns": times.first(), "first_answer_ns": times.first(), "last_token_ns": times.last(),
            "ended_ns": self.ended() * MS, "input": count(100), "output": count(self.tokens),
            "reads": self.tokens, "token_times_ns": times,
        });
        let mut records = vec![with_fields(due, &self.due_fields), begin, with_fields(end, &self.end_fields)];
        if let Some(grade) = &self.grade {
            records.push(with_fields(json!({"type": "grade", "task": id}), grade));
        }
        records
    }
}

impl Run {
    /// 200 requests, at ten a second, that raise no finding.
    pub fn healthy() -> Self {
        Self::at_rate(10, 200)
    }

    pub fn at_rate(per_second: i64, requests: i64) -> Self {
        let mut manifest: Value =
            serde_json::from_str(include_str!("../../format-1/run/manifest.json")).unwrap();
        manifest["server"] = json!({"simulated": false, "details": {}});
        manifest["workload"]["classes"] = json!([{"share": 1, "input_tokens": "100", "output_tokens": "10"}]);
        manifest["load"]["pattern"]["rate"] = json!(per_second);
        manifest["load"]["stop"] = json!({"requests": requests});
        manifest["slo"] = json!("ttft=1s");
        manifest["shard"] = Value::Null;
        let requests = (0..requests).map(|n| Request::due_at(n * 1000 / per_second)).collect();
        Self { manifest, start: 0, requests, records: Vec::new(), stop: Some(json!("complete")) }
    }

    /// Sets the value at a path such as `target/proxy`.
    pub fn with(mut self, path: &str, value: Value) -> Self {
        *path.split('/').fold(&mut self.manifest, |parent, key| &mut parent[key]) = value;
        self
    }

    /// Every request is graded, and passes.
    pub fn graded(self) -> Self {
        self.with("workload/classes", json!([{"share": 1, "gate": gate()}]))
            .every(1, |request| request.grade = Some(json!({"verdict": "pass"})))
    }

    /// Changes each request, which is given with its number.
    pub fn each(mut self, change: impl Fn(i64, &mut Request)) -> Self {
        for (number, request) in (0..).zip(&mut self.requests) {
            change(number, request);
        }
        self
    }

    /// Changes the first request, and then every `nth`.
    pub fn every(mut self, nth: usize, change: impl Fn(&mut Request)) -> Self {
        self.requests.iter_mut().step_by(nth).for_each(change);
        self
    }

    pub fn write(&self, place: &Place, folder: &str) {
        let mut records = vec![json!({"type": "header", "format": 1, "run": self.manifest["run_id"]})];
        records.extend(self.records.clone());
        records.push(json!({"type": "start", "at_ns": self.start * MS}));
        let shard = self.manifest["shard"]["index"].as_u64().unwrap_or(0) as usize;
        for (number, request) in self.requests.iter().enumerate() {
            let (prefix, phase) = if request.due < self.start { ('w', "warmup") } else { ('t', "measured") };
            records.extend(request.records(&format!("{prefix}{}", shard * 1000 + number), phase));
        }
        if let Some(reason) = &self.stop {
            let end = self.requests.iter().map(Request::ended).max().unwrap_or(0) * MS;
            let sent = self.requests.len();
            records.push(
                json!({"type": "stop", "at_ns": end, "reason": reason, "tasks": sent, "attempts": sent}),
            );
        }
        std::fs::create_dir_all(place.path(folder)).unwrap();
        place.write(&format!("{folder}/manifest.json"), self.manifest.to_string());
        place.write(&format!("{folder}/ledger.jsonl"), json_lines(&records));
    }

    #[track_caller]
    pub fn report(&self, flags: &str) -> Value {
        let place = Place::new();
        self.write(&place, "run");
        outcome(&place, &format!("report run {flags}"))
    }
}
