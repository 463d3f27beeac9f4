//! What a run is about to do, and how it is getting on: live on a terminal, and plain lines elsewhere.

use engine::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use ledger::{Deal, Nanos, Slo, StopRule, Workload};

use super::work::Sending;
use super::{Plan, Setup};
use crate::output;

const PLAIN_EVERY: Nanos = Nanos::from_secs(5);
const STEPS: f64 = 1000.0;

fn line(label: &str, text: impl std::fmt::Display) {
    output::note(&format!("{label:12}{text}"));
}

pub fn announce(Plan { manifest, sending, .. }: &Plan, setup: &Setup) {
    let key = setup.servers[0].key_variable.as_ref().map(|variable| format!(", with the key in {variable}"));
    line("Server", format!("{}{}", render::server(manifest), key.unwrap_or_default()));
    setup.exporters.iter().for_each(|exporter| line("Metrics", &exporter.url));
    setup
        .export
        .iter()
        .for_each(|export| line("Exporting", format!("http://{}/metrics", export.server.address)));
    let lacks_slo =
        manifest.slo.is_none() && manifest.workload.classes.iter().any(|class| class.slo.is_none());
    describe(sending, &manifest.workload, lacks_slo.then(|| format!("--slo {}", Slo::default())));
    manifest.shard.iter().for_each(|shard| line("Shard", format!("{shard} of that load")));
    setup.sharding.start_at.iter().for_each(|at| {
        let left = at.duration_since(jiff::Timestamp::now()).as_secs_f64();
        let when = if left < 0.0 { format!("which was {:.0}s ago", -left) } else { format!("in {left:.0}s") };
        line("Start", format!("{at}, {when}"));
    });
    sending
        .forecast
        .findings
        .iter()
        .for_each(|finding| output::note(&format!("warning: {}", finding.message)));
}

pub fn describe(sending: &Sending, workload: &Workload, other_default: Option<String>) {
    line("Load", render::load(&sending.load, workload));
    workload.classes.iter().for_each(|class| line("Tasks", render::class(class)));
    let defaults: Vec<_> = sending.defaults.0.iter().cloned().chain(other_default).collect();
    if !defaults.is_empty() {
        line("Defaults", defaults.join(" "));
    }
}

pub struct Display {
    stop: StopRule,
    bar: ProgressBar,
    /// When the last plain line was written, and in which phase.
    written: (Nanos, &'static str),
}

impl Display {
    pub fn new(stop: StopRule, deal: Deal) -> Self {
        let stop =
            if let StopRule::Requests(tasks) = stop { StopRule::Requests(deal.among(tasks)) } else { stop };
        let style =
            ProgressStyle::with_template("{prefix:11} {bar:16} {wide_msg}").expect("the template is valid");
        Self { stop, bar: ProgressBar::new(STEPS as u64).with_style(style), written: (Nanos::ZERO, "") }
    }

    pub fn note(&self, line: &str) {
        self.bar.suspend(|| output::note(line));
    }

    /// Called ten times a second, once the load has ended.
    pub fn show_grading(&mut self, ungraded: u64) {
        self.written.0 += Nanos::from_millis(100);
        if !self.bar.is_hidden() {
            self.bar.set_prefix("Grading");
            self.bar.set_message(format!("{ungraded} answers to go"));
        } else if ungraded > 0 && (self.written.1 != "Grading" || self.written.0 >= PLAIN_EVERY) {
            self.written = (Nanos::ZERO, "Grading");
            line("Grading", format!("{ungraded} answers to go"));
        }
    }

    pub fn show(&mut self, progress: Progress) {
        let Progress { now, start, measured_due, due, completed, not_completed, token_events, .. } = progress;
        let (phase, done) = match (start, self.stop) {
            (None, _) if due == 0 => return,
            (None, _) => ("Warming up", 0.0),
            (Some(start), StopRule::Duration(length)) if now >= start + length => ("Cool-down", 1.0),
            (Some(start), StopRule::Duration(length)) => ("Measuring", (now - start).secs() / length.secs()),
            (Some(_), StopRule::Requests(tasks)) => (
                "Measuring",
                measured_due.saturating_sub(due - completed - not_completed) as f64 / tasks as f64,
            ),
        };
        let counts = format!(
            "{:.0}s: {completed} completed, {not_completed} failed, {} open, {token_events} token events",
            now.secs(),
            due - completed - not_completed
        );
        if !self.bar.is_hidden() {
            self.bar.set_prefix(phase);
            self.bar.set_position((done * STEPS) as u64);
            self.bar.set_message(counts);
        } else if phase != self.written.1 || now - self.written.0 >= PLAIN_EVERY {
            self.written = (now, phase);
            let share = if phase == "Measuring" { format!("{:.0}% ", done * 100.0) } else { String::new() };
            output::note(&format!("{phase:12}{share}at {counts}"));
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
