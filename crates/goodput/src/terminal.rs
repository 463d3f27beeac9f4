//! Results go to standard output, and everything else to standard error: progress as a bar on a terminal, and as a
//! plain line now and then elsewhere.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use app::{Error, Event};
use indicatif::{ProgressBar, ProgressStyle};

const PLAIN_EVERY: Duration = Duration::from_secs(5);
const BAR_STEPS: f64 = 1000.0;

/// What is on standard error so far.
#[derive(Default)]
pub struct Terminal {
    bar: Option<ProgressBar>,
    /// The phase of the last plain line of progress, and when it was written.
    last_plain: Option<(&'static str, Instant)>,
    has_written: bool,
}

impl Terminal {
    pub fn show(&mut self, event: Event) {
        match event {
            Event::Progress { phase, fraction, text } => self.progress(phase, fraction, text),
            Event::Note { text } => self.line(&text),
            Event::Warning { text } => self.line(&format!("warning: {text}")),
            Event::Fact { label, text } => self.line(&format!("{label:12}{text}")),
            Event::Stage { text } => {
                self.end_paragraph();
                self.line(&text);
            }
            Event::Started => self.last_plain = None,
        }
    }

    /// Writes a line in place of any bar.
    pub fn line(&mut self, text: &str) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
        // It may hold a server's text. A run goes on whether or not anyone can see it.
        let _ = writeln!(io::stderr(), "{}", render::printable(text));
        self.has_written = !text.is_empty();
    }

    pub fn end_paragraph(&mut self) {
        if self.has_written {
            self.line("");
        }
    }

    fn progress(&mut self, phase: &'static str, fraction: Option<f64>, text: String) {
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix:11} {bar:16} {wide_msg}");
            ProgressBar::new(BAR_STEPS as u64).with_style(style.expect("the template is valid"))
        });
        if !bar.is_hidden() {
            bar.set_prefix(phase);
            bar.set_position(fraction.map_or(bar.position(), |done| (done * BAR_STEPS) as u64));
            bar.set_message(text);
        } else if self.last_plain.is_none_or(|(last, at)| last != phase || at.elapsed() >= PLAIN_EVERY) {
            self.last_plain = Some((phase, Instant::now()));
            let done = fraction.map(|done| format!("{:.0}% ", done * 100.0)).unwrap_or_default();
            self.line(&format!("{phase:12}{done}{text}"));
        }
    }
}

/// Prints a result. A reader that has gone away, as `head` does, is no error.
pub fn print(text: &str) -> app::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::invalid(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Starts the debug log, at `debug` if `is_verbose`, and otherwise at the level that `RUST_LOG` gives.
pub fn start_log(is_verbose: bool) {
    let began = Instant::now();
    let mut logger = env_logger::Builder::from_env(env_logger::Env::new().default_filter_or("off"));
    if is_verbose {
        logger.filter_module("goodput", log::LevelFilter::Debug);
    }
    logger.format(move |out, record| {
        // Other libraries log URLs and raw bytes, which cannot be masked.
        if !record.target().starts_with("goodput") {
            return Ok(());
        }
        let message = render::printable(&app::mask_secrets(&record.args().to_string()));
        writeln!(
            out,
            "[{:8.3} {} {}] {message}",
            began.elapsed().as_secs_f64(),
            record.level(),
            record.target()
        )
    });
    logger.init();
}
