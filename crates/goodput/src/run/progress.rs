//! What a run is about to do, and how it is getting on: live on a terminal, and plain lines elsewhere.

use engine::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use ledger::{Manifest, Nanos, StopRule};

use super::discover::Access;
use super::plan::Defaults;
use crate::output;

const PLAIN_EVERY: Nanos = Nanos::from_secs(5);
const STEPS: f64 = 1000.0;

pub fn announce(manifest: &Manifest, server: &Access, Defaults(defaults): &Defaults) {
    let line = |label: &str, text: &str| output::note(&format!("{label:12}{text}"));
    let key = server
        .key_variable
        .as_ref()
        .map(|variable| format!(", with the key in {variable}"))
        .unwrap_or_default();
    let forced = if manifest.target.body.contains_key("ignore_eos") {
        " (forced with ignore_eos)"
    } else {
        " at most"
    };
    let (input, output) = (manifest.workload.input_tokens.0, manifest.workload.output_tokens.0);
    line("Server", &format!("{}{key}", render::server(manifest)));
    line("Load", &render::load(&manifest.load).to_string());
    line("Tasks", &format!("{input} tokens in, {output} out{forced}"));
    let slo = manifest.slo.is_none().then(|| format!("--slo {}", ledger::Slo::default()));
    let defaults: Vec<_> = defaults.iter().cloned().chain(slo).collect();
    if !defaults.is_empty() {
        line("Defaults", &defaults.join(" "));
    }
}

pub struct Display {
    stop: StopRule,
    bar: ProgressBar,
    /// When the last plain line was written, and in which phase.
    written: (Nanos, &'static str),
}

impl Display {
    pub fn new(stop: StopRule) -> Self {
        let style =
            ProgressStyle::with_template("{prefix:11} {bar:16} {wide_msg}").expect("the template is valid");
        Self { stop, bar: ProgressBar::new(STEPS as u64).with_style(style), written: (Nanos::ZERO, "") }
    }

    pub fn note(&self, line: &str) {
        self.bar.suspend(|| output::note(line));
    }

    pub fn show(&mut self, progress: Progress) {
        let Progress { now, start, measured_due, due, completed, not_completed, token_events } = progress;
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
            "{:.0}s: {completed} completed, {not_completed} failed, {} in flight, {token_events} token events",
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
