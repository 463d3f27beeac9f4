//! A chart's marks, placed for the template. The charting libraries that need no network draw at one size in fixed
//! colours, with nothing on hover.

use words::{Phrase, Text, page};

use super::scale::{Percent, Scale, tick};
use crate::Context;

/// A scale and its title.
pub(super) type Axis = (Scale, Text);

/// One chart, with its marks placed in percent of the plot.
#[derive(Default)]
pub(super) struct Chart {
    pub title: String,
    pub x_title: String,
    pub y_title: String,
    pub footnote: String,
    pub is_wide: bool,
    /// Some marks lie above the plot.
    pub has_strip: bool,
    pub height: u32,
    pub radius: f64,
    pub legend: Vec<(&'static str, String)>,
    pub x_ticks: Vec<(Percent, String)>,
    pub y_ticks: Vec<(Percent, String)>,
    /// Shaded areas behind the other marks.
    pub bands: Vec<Area>,
    pub bars: Vec<Area>,
    /// Invisible areas that show a tip on hover.
    pub columns: Vec<Area>,
    pub lines: Vec<(&'static str, String)>,
    pub dots: Vec<Dot>,
    pub rules: Vec<Rule>,
    pub notes: Vec<Note>,
    x: Scale,
    y: Scale,
}

/// A rectangle. A `kind`, here and below, is a class of the style sheet.
pub(super) struct Area {
    pub kind: &'static str,
    pub x: Percent,
    pub y: Percent,
    pub width: Percent,
    pub height: Percent,
    pub tip: String,
}

pub(super) struct Dot {
    pub kind: &'static str,
    pub x: Percent,
    pub y: Percent,
    pub tip: String,
}

/// A straight line across the plot, such as a limit.
pub(super) struct Rule {
    pub from: (Percent, Percent),
    pub to: (Percent, Percent),
}

/// A label beside a point.
pub(super) struct Note {
    pub x: Percent,
    pub y: Percent,
    pub text: String,
    pub is_before: bool,
}

impl Chart {
    pub fn new(context: Context, title: impl Phrase, (x, x_title): Axis, (y, y_title): Axis) -> Self {
        let named = |scale: Scale, name: Text| {
            context.say(if scale.is_logarithmic() { page::log_scale(name) } else { name })
        };
        let y_ticks = y.ticks().into_iter().map(|value| (Percent(100.0 - y.place(value)), tick(value)));
        Self {
            title: context.say(title),
            x_title: named(x, x_title),
            y_title: named(y, y_title),

            height: 170,
            radius: 4.0,

            x_ticks: x.ticks().into_iter().map(|value| (Percent(x.place(value)), tick(value))).collect(),
            y_ticks: y_ticks.collect(),
            x,
            y,
            ..Self::default()
        }
    }

    /// A point's place in the plot. A value beyond a scale lies at its edge.
    pub fn at(&self, (x, y): (f64, f64)) -> (Percent, Percent) {
        (Percent(self.x.place(x)), Percent(100.0 - self.y.place(y)))
    }

    /// A rectangle that rises from the bottom of the plot.
    pub fn area(&self, kind: &'static str, [from, to]: [f64; 2], top: f64, tip: String) -> Area {
        let ((x, y), (right, _)) = (self.at((from, top)), self.at((to, top)));
        Area { kind, x, y, width: Percent(right.0 - x.0), height: Percent(100.0 - y.0), tip }
    }

    pub fn line(&mut self, kind: &'static str, points: impl IntoIterator<Item = (f64, f64)>) {
        let places = points.into_iter().map(|point| self.at(point));
        let points: Vec<_> = places.map(|(x, y)| format!("{:.2},{:.2}", x.0, y.0)).collect();
        self.lines.push((kind, points.join(" ")));
    }

    pub fn dot(&mut self, kind: &'static str, point: (f64, f64), tip: String) {
        let (x, y) = self.at(point);
        self.dots.push(Dot { kind, x, y, tip });
    }

    pub fn note(&mut self, point: (f64, f64), text: String) {
        let (x, y) = self.at(point);
        self.notes.push(Note { x, y, text, is_before: x.0 > 60.0 });
    }

    /// Labels a point. Points that nearly coincide share a label.
    pub fn label(&mut self, point: (f64, f64), text: String) {
        let (x, y) = self.at(point);
        match self.notes.iter_mut().find(|note| (note.x.0 - x.0).abs() < 6.0 && (note.y.0 - y.0).abs() < 8.0)
        {
            Some(near) => near.text = format!("{}, {text}", near.text),
            None => self.note(point, text),
        }
    }

    /// Names a point from below, where no line runs.
    pub fn callout(&mut self, (x, y): (f64, f64), text: String) {
        self.rules.push(Rule { from: self.at((x, f64::MIN)), to: self.at((x, y)) });
        self.note((x, f64::MIN), text);
        let earlier = self.notes.len() - 1;
        self.notes[earlier].y.0 -= 7.0 * earlier as f64;
    }

    pub fn vertical_rule(&mut self, x: f64, text: String) {
        self.rules.push(Rule { from: self.at((x, f64::MIN)), to: self.at((x, f64::MAX)) });
        self.note((x, f64::MAX), text);
    }

    pub fn horizontal_rule(&mut self, y: f64, text: String) {
        self.rules.push(Rule { from: self.at((f64::MIN, y)), to: self.at((f64::MAX, y)) });
        self.note((f64::MIN, y), text);
        // Near the top, the label goes below its line, clear of the values that reach the top.
        if let Some(note) = self.notes.last_mut().filter(|note| note.y.0 < 15.0) {
            note.y.0 += 2000.0 / f64::from(self.height);
        }
    }

    /// Only whole numbers are marked, where the axis counts things.
    pub fn counting(mut self) -> Self {
        self.y_ticks.retain(|(_, name)| !name.contains('.') || name.ends_with('M'));
        self
    }
}
