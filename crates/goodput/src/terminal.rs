//! Results go to standard output, and everything else to standard error: progress as a panel that is redrawn on a
//! terminal, and as a plain line now and then elsewhere.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use app::{Error, Event, Progress};
use console::{Alignment, Term, measure_text_width, pad_str};
use render::{TableRow, View};
use words::{Language, Text};

const LABEL_WIDTH: usize = 12;
/// A plain line follows the last by a tenth of the job's time so far, within these bounds.
const PLAIN_SOONEST: Duration = Duration::from_secs(5);
const PLAIN_LATEST: Duration = Duration::from_secs(600);
const REDRAW_EVERY: Duration = Duration::from_millis(50);

/// What is on standard error so far.
#[derive(Default)]
pub struct Terminal {
    pub language: Language,
    /// The width of each line of the panel that is on the screen.
    drawn: Vec<usize>,
    /// When progress was first shown, and last.
    shown: Option<(Instant, Instant)>,
    /// The phases that have been shown. Each is shown at once the first time.
    phases: Vec<String>,
    /// The header of the table that is growing.
    header: Vec<String>,
    has_written: bool,
}

impl Terminal {
    pub fn show(&mut self, event: Event) {
        let screen = self.screen();
        match (event, screen) {
            (Event::Progress(progress), _) => self.progress(&progress, screen),
            (Event::Note { text }, _) => self.paragraph("", &text),
            (Event::Warning { title, text }, _) => self.paragraph(&title, &text),
            (Event::Fact { row: Some(row), .. }, Some((view, _))) => self.row(&row, view),
            (Event::Fact { title, text, .. }, _) => self.paragraph(&label(&title), &text),
            (Event::Stage { text }, None) => {
                self.end_paragraph();
                self.line(&text);
            }
            // The panel's heading says as much.
            (Event::Stage { .. } | Event::Started, _) => {}
        }
    }

    /// Writes a line in place of any panel. It may hold a server's text.
    pub fn line(&mut self, text: &str) {
        self.replace_panel(&(render::printable(text) + "\n"));
        self.has_written = !text.is_empty();
    }

    /// Writes a text after its lead. A terminal gets it wrapped between words, and a log gets one line.
    fn paragraph(&mut self, lead: &str, text: &str) {
        let Some((view, _)) = self.screen() else { return self.line(&format!("{lead}{text}")) };
        // Chinese may break anywhere, which would split the flags of a line that has nothing else.
        let language = if text.is_ascii() { Language::English } else { view.language };
        View { language, ..view }.wrap(lead, &Text::plain(text)).lines().for_each(|line| self.line(line));
    }

    /// Takes any panel away, and leaves a blank line after whatever stays.
    pub fn end_paragraph(&mut self) {
        if self.has_written { self.line("") } else { self.replace_panel("") }
    }

    /// The view and the height of a terminal that can be redrawn. A debug log's lines would break into the panel.
    fn screen(&self) -> Option<(View, usize)> {
        if !io::stderr().is_terminal() || console::is_dumb() || log::max_level() > log::LevelFilter::Off {
            return None;
        }
        let (rows, columns) = Term::stderr().size();
        let (has_colour, width) = (console::colors_enabled_stderr(), usize::from(columns).saturating_sub(1));
        Some((View { has_colour, width, ..View::short(self.language) }, rows.into()))
    }

    fn progress(&mut self, progress: &Progress, screen: Option<(View, usize)>) {
        let now = Instant::now();
        let (first, last) = self.shown.unwrap_or((now, now));
        let every = if screen.is_some() {
            REDRAW_EVERY
        } else {
            ((last - first) / 10).clamp(PLAIN_SOONEST, PLAIN_LATEST)
        };
        if !self.phases.contains(&progress.phase) {
            self.phases.push(progress.phase.clone());
        } else if now - last < every {
            return;
        }
        self.shown = Some((first, now));
        let Some((view, height)) = screen else {
            let done = progress.fraction.map(|done| format!("{:>3.0}%  ", (done * 100.0).floor()));
            return self.line(&(label(&progress.title) + &done.unwrap_or_default() + &progress.text));
        };
        let gap = self.has_written.then(String::new);
        // A line that scrolled off the screen could not be erased.
        let lines: Vec<_> =
            gap.into_iter().chain(progress.panel.lines(view)).take(height.saturating_sub(1)).collect();
        // Wrapping is off meanwhile, since terminals disagree on the width of some characters.
        self.replace_panel(&format!(
            "\x1b[?7l{}\x1b[?7h",
            lines.iter().map(|line| format!("{line}\n")).collect::<String>()
        ));
        self.drawn = lines.iter().map(|line| measure_text_width(line)).collect();
    }

    fn row(&mut self, row: &TableRow, view: View) {
        let (header, mut lines) = (row.header(view), row.lines(view));
        if header != self.header {
            self.end_paragraph();
            lines.splice(..0, header.clone());
            self.header = header;
        }
        self.replace_panel(&(lines.join("\n") + "\n"));
        self.has_written = true;
    }

    /// Erases the panel and writes, in one write so that nothing flickers.
    fn replace_panel(&mut self, text: &str) {
        let mut erase = String::new();
        if !self.drawn.is_empty() {
            // A terminal that has been narrowed has wrapped the lines.
            let columns = usize::from(Term::stderr().size().1).max(1);
            let rows: usize = self.drawn.drain(..).map(|width| width.div_ceil(columns).max(1)).sum();
            erase = format!("\r\x1b[{rows}A\x1b[J");
        }
        // A run goes on whether or not anyone can see it.
        let _ = io::stderr().write_all((erase + text).as_bytes());
    }
}

fn label(title: &str) -> String {
    format!("{} ", pad_str(title, LABEL_WIDTH - 1, Alignment::Left, None))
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
