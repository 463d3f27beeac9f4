//! The few lines that a terminal redraws while a job runs, fitted to its width.

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;
use words::Text;

use crate::{View, printable};

const LABEL_WIDTH: usize = 12;
const BAR_WIDTH: usize = 20;
/// On a narrower terminal the bar is left out.
const ROOMY: usize = 64;
const GAP: &str = "   ";

/// What a job is doing now, and its figures so far.
#[derive(Clone, Debug, PartialEq)]
pub struct Panel {
    /// Which run of a sweep or a search this is.
    heading: Vec<Text>,
    phase: Line,
    fraction: Option<f64>,
    pub(super) below: Vec<Line>,
}

/// A label and short statements, which go on to further lines if they must.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Line {
    label: Text,
    parts: Vec<Text>,
    is_alarm: bool,
}

impl Panel {
    pub fn new(phase: Text, fraction: Option<f64>, status: Vec<Text>) -> Self {
        Self { heading: Vec::new(), phase: Line::new(phase, status), fraction, below: Vec::new() }
    }

    pub fn with_heading(self, heading: Vec<Text>) -> Self {
        Self { heading, ..self }
    }

    pub fn with_line(mut self, label: Text, text: Text) -> Self {
        self.below.push(Line::new(label, [text]));
        self
    }

    /// No line is wider than the view, or holds a control character of the server's.
    pub fn lines(&self, view: View) -> Vec<String> {
        let mut phase = self.phase.clone();
        if let Some(done) = self.fraction.map(|done| done.clamp(0.0, 1.0)) {
            let filled = (done * BAR_WIDTH as f64) as usize;
            let bar = format!("{}{} ", "█".repeat(filled), "░".repeat(BAR_WIDTH - filled));
            let bar = if view.width >= ROOMY { &bar } else { "" };
            phase.parts.insert(0, Text::plain(format!("{bar}{:.0}%", (done * 100.0).floor())));
        }
        let bold = Style::new().bold();
        let heading = fill(&self.heading, view, view.width).into_iter().map(|line| paint(&line, bold, view));
        let below = self.below.iter().flat_map(|line| line.lines(Style::new().dimmed(), view));
        heading.chain(phase.lines(bold, view)).chain(below).collect()
    }
}

impl Line {
    pub fn new(label: Text, parts: impl IntoIterator<Item = Text>) -> Self {
        Self { label, parts: parts.into_iter().collect(), is_alarm: false }
    }

    pub fn alarm(label: Text, text: Text) -> Self {
        Self { is_alarm: true, ..Self::new(label, [text]) }
    }

    fn lines(&self, label_style: Style, view: View) -> Vec<String> {
        let label_width = LABEL_WIDTH.min(view.width / 2);
        let label = clip(self.label.get(view.language), label_width.saturating_sub(1));
        let padding = " ".repeat(label_width.saturating_sub(display_width(&label)));
        let style = if self.is_alarm { AnsiColor::Red.on_default() } else { Style::new() };
        let mut lead = paint(&label, label_style, view) + &padding;
        let mut lines = fill(&self.parts, view, view.width - label_width);
        if lines.is_empty() {
            lines.push(String::new());
        }
        let led =
            |line: &String| std::mem::replace(&mut lead, " ".repeat(label_width)) + &paint(line, style, view);
        lines.iter().map(led).collect()
    }
}

/// Puts as many parts on each line as fit.
fn fill(parts: &[Text], view: View, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in parts.iter().flat_map(|part| in_two_lines(&printable(part.get(view.language)), width)) {
        match lines.last_mut() {
            Some(line) if display_width(line) + GAP.len() + display_width(&part) <= width => {
                *line += &format!("{GAP}{part}");
            }
            _ => lines.push(part),
        }
    }
    lines
}

/// A server's error may be of any length, and the panel must stay short.
fn in_two_lines(text: &str, width: usize) -> Vec<String> {
    let first = textwrap::wrap(text, width.max(1)).swap_remove(0);
    let rest = text.strip_prefix(first.as_ref()).unwrap_or_default().trim_start();
    [first.as_ref(), rest].into_iter().filter(|line| !line.is_empty()).map(|line| clip(line, width)).collect()
}

fn clip(text: &str, width: usize) -> String {
    if display_width(text) <= width {
        return text.into();
    }
    let mut used = 0;
    let fits = |letter: &char| {
        used += display_width(letter.encode_utf8(&mut [0; 4]));
        used < width
    };
    text.chars().take_while(fits).chain((width > 0).then_some('…')).collect()
}

pub(super) fn paint(text: &str, style: Style, view: View) -> String {
    if view.has_colour { format!("{style}{text}{style:#}") } else { text.into() }
}
