//! Sliders that judge the requests again under other thresholds. The page's script does the judging.

use audit::{AppliedSlo, Figures, RunReport, WhatIf};
use words::{Phrase, Text, decimal, label, page, percent, phrase};

use super::layout::{Part, Section};
use crate::Context;
use crate::figures::figure;

/// The sliders and their table.
pub(super) struct Panel {
    pub model: String,
    /// Each threshold's name, its number of steps, the place of its own, and that in milliseconds.
    pub limits: Vec<(String, usize, usize, f64)>,
    pub header: [String; 5],
    pub rows: Vec<(String, String, String)>,
    /// The report's command, ending in `--slo`, to which the script adds the thresholds. It may be empty.
    pub command: String,
    pub for_a_verdict: String,
    pub is_trying: String,
    pub note: String,
    pub unknown: String,
    pub reset: String,
}

/// A row of the table: the figures as reported, and the runs that they are the mean of.
pub(super) struct WhatIfRow<'a> {
    pub name: Text,
    pub figures: &'a Figures,
    pub runs: Vec<&'a RunReport>,
}

impl<'a> WhatIfRow<'a> {
    pub fn of_run(name: impl Phrase, report: &'a RunReport) -> Self {
        Self { name: Text::plain(name), figures: &report.figures, runs: vec![report] }
    }
}

impl Context<'_> {
    pub(super) fn what_if(self, first_column: Text, rows: Vec<WhatIfRow>) -> Section {
        let sets: Vec<_> = rows.iter().map(|row| row.runs.clone()).collect();
        let model = WhatIf::new(&sets).filter(|model| !model.limits.is_empty());
        let panel = model.map(|model| Part::WhatIf(Box::new(self.panel(&model, first_column, &rows))));
        self.parts(page::what_if(), panel).of_kind("what-if")
    }

    fn panel(self, model: &WhatIf, first_column: Text, rows: &[WhatIfRow]) -> Panel {
        let limits = model.limits.iter().map(|limit| {
            let name = page::at_most(label::metric(limit.metric.key()));
            let name = if let Some(class) = &limit.class { label::colon(class, name) } else { name };
            let place = limit.steps.partition_point(|&step| step < limit.own);
            (self.say(name), limit.steps.len(), place, limit.own.millis())
        });
        let is_whole = rows.iter().flat_map(|row| &row.runs).all(|report| has_only_sliders(&report.slo));
        let rows = rows.iter().map(|WhatIfRow { name, figures, .. }| {
            let attainment = self.say(figure(figures.attainment, percent));
            (self.say(name), attainment, self.say(figure(figures.goodput(), decimal)))
        });
        let (attainment, goodput) = (page::attainment, page::goodput);
        let header =
            [first_column, attainment(), page::tried(attainment()), goodput(), page::tried(goodput())];
        let note = words::sentences([Some(page::what_if_note()), (!model.takes_any).then(page::steps_only)]);
        Panel {
            model: serde_json::to_string(model).expect("it has only string keys"),
            limits: limits.collect(),
            header: header.map(|text| self.say(text)),
            rows: rows.collect(),
            command: self.say(if is_whole { awaiting_slo(self.command) } else { None }),
            for_a_verdict: self.say(page::for_a_verdict()),
            is_trying: self.say(page::is_trying()),
            note: self.say(note),
            unknown: self.say(phrase::unknown()),
            reset: self.say(page::reset()),
        }
    }
}

/// Whether the sliders hold the whole SLO, so that one `--slo` can be written from them.
fn has_only_sliders(slo: &AppliedSlo) -> bool {
    slo.classes.is_empty() && slo.limits.percentiles().is_empty() && slo.limits.turnaround().is_none()
}

/// A report's command without its SLO, and ending in the flag for another.
fn awaiting_slo(command: &str) -> Option<String> {
    let words = shell_words::split(command).ok()?;
    let others =
        words.iter().filter(|word| !word.starts_with("--slo=")).map(|word| crate::command::quoted(word));
    Some(others.chain(["--slo ".into()]).collect::<Vec<_>>().join(" "))
}
