//! From records to figures: decoded, saved, joined and judged. It reads no clock, and is told the time.

#[cfg(test)]
mod tests;

use std::io;

use audit::{AuditOptions, Monitor, RunReport};
use import::production::{Counts, Decoder, LiveJoiner, Record, Settled};
use ledger::{Log, Metric, Nanos, Task};
use render::Intake;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use simserver::{OtlpEncoding, Receipt};
use words::{Code, Finding, Text};

use super::lines::Chunk;
use super::spec::WatchSpec;
use super::store::{Store, check_fields};
use crate::Result;

/// The most spans in one body. A span can take far more memory than bytes on the wire.
const MOST_SPANS: usize = 200_000;

/// Everything that a `watch` knows.
pub struct Pipeline {
    decoder: Decoder,
    joiner: LiveJoiner,
    monitor: Monitor,
    store: Option<Store>,
    options: AuditOptions,
    windows: Vec<Nanos>,
    /// The requests that have been judged, those from before a restart too.
    pub requests: u64,
    /// Of the records that have been accepted.
    pub counts: Counts,
    /// The malformed, the repeated and the uncounted records from before a restart.
    earlier: [u64; 3],
    intake: Intake,
    /// Why the store cannot be written, while it cannot.
    pub store_fault: Option<String>,
}

/// Decoded records that are yet to be accepted.
#[derive(Default)]
pub struct Batch {
    records: Vec<Record>,
    pub counts: Counts,
    /// How far their file had been read.
    pub place: Option<Value>,
}

/// An OTLP request in JSON. One with no spans is valid, whatever else it has.
#[derive(Deserialize)]
struct Export {
    #[serde(rename = "resourceSpans")]
    spans: Option<IgnoredAny>,
}

impl Pipeline {
    /// Takes up whatever the spec's folder holds.
    pub fn new(spec: &WatchSpec, now: Nanos) -> Result<Self> {
        let joiner = LiveJoiner::new(&spec.reading, spec.join_wait);
        let mut pipeline = Self {
            decoder: Decoder::new(&spec.reading),
            monitor: Monitor::new(joiner.log(Counts::default()), spec.audit.clone(), spec.windows.clone()),
            joiner,
            store: None,
            options: spec.audit.clone(),
            windows: spec.windows.clone(),
            requests: 0,
            counts: Counts::default(),
            earlier: [0; 3],
            intake: Intake::default(),
            store_fault: None,
        };
        let Some(retention) = spec.retention.clone() else { return Ok(pipeline) };
        // A new filter on a field that was not saved would leave out all that was.
        check_fields(&retention.folder, &import::Options { by: Vec::new(), ..spec.reading.clone() })?;
        let mut latest = None;
        let replay = |at: Nanos, malformed, records: Vec<Record>| {
            // What waited before a pause was settled in it.
            pipeline.settle(latest.map_or(at, |latest| at.min(pipeline.joiner.settled_by(latest))));
            pipeline.counts += Counts { seen: records.len() as u64, malformed, ..Counts::default() };
            latest = (!records.is_empty()).then_some(at).or(latest);
            pipeline.joiner.add(records, at);
        };
        let store = Store::open(retention, &spec.reading, now, replay)?;
        pipeline.settle(latest.map_or(now, |latest| now.min(pipeline.joiner.settled_by(latest))));
        pipeline.monitor.reset_counters();
        Ok(Self {
            store: Some(store),
            earlier: [pipeline.counts.malformed, pipeline.joiner.repeated(), pipeline.joiner.uncounted()],
            ..pipeline
        })
    }

    pub fn place(&self) -> Option<&Value> {
        self.store.as_ref()?.place()
    }

    pub fn decode_lines(&mut self, chunk: &Chunk) -> Batch {
        let mut batch =
            self.decode(|decoder, records| chunk.lines().for_each(|line| decoder.line(line, records)));
        batch.counts.malformed += chunk.overlong;
        batch
    }

    /// Decodes and accepts an OTLP request.
    pub fn receive(&mut self, body: &[u8], encoding: OtlpEncoding, now: Nanos) -> Receipt {
        let mut is_whole = true;
        let mut batch = self.decode(|decoder, records| {
            is_whole = match encoding {
                OtlpEncoding::Json => {
                    body.is_empty()
                        || decoder.json(body, records) && body.trim_ascii_start().starts_with(b"{")
                }
                OtlpEncoding::Protobuf => decoder.protobuf(body, records),
            }
        });
        let is_empty = || serde_json::from_slice(body).is_ok_and(|it: Export| it.spans.is_none());
        if !is_whole || batch.counts.seen == 0 && batch.counts.unknown > 0 && !is_empty() {
            // Its sender is told, and its spans may have been requests.
            self.count_loss(now);
            return Receipt::Undecodable(
                "the body is no ExportTraceServiceRequest in the encoding that Content-Type names".into(),
            );
        }
        if batch.records.len() > MOST_SPANS {
            return Receipt::TooLarge(format!(
                "the body has more than {MOST_SPANS} spans. Send smaller batches"
            ));
        }
        batch.counts.unknown = 0;
        match (self.accept(&mut batch, now), batch.counts.malformed) {
            (Err(cause), _) => Receipt::Unavailable(format!("the spans cannot be saved: {cause}")),
            (Ok(()), 0) => Receipt::Accepted,
            (Ok(()), spans) => Receipt::Rejected {
                spans,
                reason: "these spans of model calls have no usable start and end".into(),
            },
        }
    }

    /// Saves a batch, and only then counts it. If it cannot be saved, it is left as it was.
    pub fn accept(&mut self, batch: &mut Batch, now: Nanos) -> io::Result<()> {
        if let Some(store) = &mut self.store
            && (!batch.records.is_empty()
                || batch.counts.malformed > 0
                || batch.place.is_some() && batch.place.as_ref() != store.place())
        {
            let saved = store.append(now, &batch.records, batch.counts.malformed, batch.place.clone());
            self.store_fault = saved.as_ref().err().map(ToString::to_string);
            saved?;
        }
        self.counts += batch.counts;
        self.joiner.add(batch.records.drain(..), now);
        self.settle(now);
        Ok(())
    }

    /// To be called about once a second.
    pub fn tidy(&mut self, now: Nanos) {
        if let Some(Err(cause)) = self.store.as_mut().map(|store| store.tidy(now)) {
            self.store_fault = Some(cause.to_string());
        }
    }

    /// Judges the requests whose records have waited long enough.
    pub fn settle(&mut self, now: Nanos) {
        self.settle_by(now, now);
    }

    pub fn refused(&mut self, status: u16, now: Nanos) {
        *self.intake.refused.entry(status).or_default() += 1;
        // A sender never tries again with a body that is too large, or of the wrong type.
        if matches!(status, 413 | 415) {
            self.count_loss(now);
        }
    }

    /// Counts records that are known to be lost as one that is malformed, which rules out a PASS.
    fn count_loss(&mut self, now: Nanos) {
        let counts = Counts { malformed: 1, ..Counts::default() };
        if self.accept(&mut Batch { counts, ..Batch::default() }, now).is_err() {
            self.counts += counts;
        }
    }

    /// The warnings that apply to the records so far.
    pub fn warnings(&self) -> Vec<Finding> {
        let judges_ttft = self.monitor.slo().all().any(|(_, slo)| slo.bears_on(Metric::Ttft));
        self.log().findings.into_iter().filter(|it| judges_ttft || it.code != Code::FirstChunkTtft).collect()
    }

    pub fn has_late_labels(&self) -> bool {
        self.joiner.has_late_labels
    }

    pub fn goal(&self) -> Text {
        render::watch_goal(self.monitor.slo(), self.monitor.target())
    }

    pub fn metrics(&self, now: Nanos) -> String {
        render::watch_metrics(&self.monitor.snapshot(now, &self.log()), &self.intake())
    }

    pub fn status(&self, now: Nanos) -> Text {
        render::watch_status(&self.monitor.snapshot(now, &self.log()), &self.intake())
    }

    /// The report of every request, and the counts of the records that were out of the ordinary.
    pub fn finish(mut self, now: Nanos) -> (RunReport, Option<Text>) {
        let mut last = self.decode(Decoder::end_lines);
        if self.accept(&mut last, now).is_err() {
            self.counts.malformed += 1;
        }
        self.settle_by(Nanos::MAX, now);
        self.tidy(now);
        let log = self.log();
        let problems = render::watch_problems(&self.monitor.snapshot(now, &log), &self.intake());
        (self.monitor.finish(log, self.joiner.has_sessions()), problems)
    }

    fn decode(&mut self, read: impl FnOnce(&mut Decoder, &mut Vec<Record>)) -> Batch {
        let mut records = Vec::new();
        read(&mut self.decoder, &mut records);
        Batch { records, counts: self.decoder.take_counts(), place: None }
    }

    fn settle_by(&mut self, deadline: Nanos, now: Nanos) {
        let (requests, mut task) = (self.joiner.settle(deadline), Task::default());
        if self.requests == 0 && !requests.is_empty() {
            // Only now is it known how exact the source's clock is.
            self.monitor = Monitor::new(self.log(), self.options.clone(), self.windows.clone());
        }
        for Settled { request, retried, is_open } in requests {
            LiveJoiner::fill(&request, &mut task);
            self.monitor.add(&mut task, now, retried, is_open.then(|| request.identity()));
            self.requests += u64::from(retried.is_none());
            self.intake.latest = Some(now);
        }
        while let Some(identity) = self.joiner.close_next(now) {
            self.monitor.close(identity);
        }
    }

    fn log(&self) -> Log {
        Log { run_id: "watch".into(), ..self.joiner.log(self.counts) }
    }

    fn intake(&self) -> Intake {
        let [malformed, repeated, uncounted] = self.earlier;
        Intake {
            malformed: self.counts.malformed - malformed,
            unknown: self.counts.unknown,
            repeated: self.joiner.repeated() - repeated,
            uncounted: self.joiner.uncounted() - uncounted,
            is_stalled: self.store_fault.is_some(),
            warnings: self.warnings().iter().map(|finding| finding.code).collect(),
            ..self.intake.clone()
        }
    }
}
