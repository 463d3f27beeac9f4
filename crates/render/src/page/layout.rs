//! The parts of a page, as its template reads them. The template escapes every text, and each has been through
//! [`printable`].

use askama::Template;
use audit::{Evidence, Figure, Figures, RunReport, WhatIf};
use words::{Code, Finding, Language, Phrase, Text, decimal, label, page, percent, phrase};

use super::chart::Chart;
use crate::document::Block;
use crate::figures::{evidence, figure};
use crate::{Context, printable};

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    language: &'static str,
    title: String,
    /// These two are one sentence.
    verdict: String,
    conditions: String,
    cards: Vec<Card>,
    sections: Vec<Section>,
    style: &'static str,
    script: &'static str,
}

/// A headline figure. `kind`, here and below, is a class of the style sheet.
pub(super) struct Card {
    name: String,
    pub value: String,
    unit: String,
    evidence: String,
    kind: &'static str,
}

pub(super) struct Section {
    kind: &'static str,
    heading: String,
    pub parts: Vec<Part>,
}

/// One piece of a section.
pub(super) enum Part {
    Heading(String),
    Line(String, String),
    Item(String),
    Finding(String, Code),
    Note(String),
    Code(String),
    Folded(String, String),
    Table(Vec<String>, Vec<Vec<String>>),
    Waterfalls(Vec<Waterfall>),
    Charts(Vec<Chart>),
    WhatIf(Box<Panel>),
}

/// The what-if sliders and their table.
pub(super) struct Panel {
    model: String,
    /// Each limit's name, its number of steps, the place of its own, and that in milliseconds.
    limits: Vec<(String, usize, usize, f64)>,
    header: [String; 5],
    rows: Vec<(String, String, String)>,
    note: String,
    unknown: String,
    reset: String,
}

/// A row of the what-if table: the figures as reported, and the runs that they are the mean of.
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
    pub(super) fn page(
        self,
        title: Text,
        [verdict, conditions]: [Text; 2],
        cards: Vec<Card>,
        sections: Vec<Section>,
    ) -> String {
        let page = Page {
            language: if self.language == Language::Chinese { "zh-Hans" } else { "en" },
            title: self.say(title),
            verdict: self.say(verdict),
            conditions: self.say(conditions),
            cards,
            sections: sections.into_iter().filter(|section| !section.parts.is_empty()).collect(),
            style: include_str!("../../templates/page.css"),
            script: include_str!("../../templates/page.js"),
        };
        page.render().expect("a page is written to memory")
    }

    pub(super) fn card(self, name: Text, value: Figure, format: impl Fn(f64) -> String, unit: Text) -> Card {
        Card {
            name: self.say(name),
            value: self.say(figure(value, format)),
            unit: self.say(unit),
            evidence: self.say(value.value.map(|_| evidence(value.evidence))),
            kind: if value.evidence == Evidence::Measured { "strong" } else { "weak" },
        }
    }

    pub(super) fn section(
        self,
        kind: &'static str,
        heading: Option<Text>,
        blocks: impl IntoIterator<Item = Block>,
    ) -> Section {
        let say_all = |cells: &[Text]| cells.iter().map(|cell| self.say(cell)).collect();
        let parts = blocks.into_iter().map(|block| match block {
            Block::Headline(verdict, text) => {
                Part::Line(self.say(verdict.map(|it| it.word())), self.say(text))
            }
            Block::Command(command) => Part::Code(self.say(command)),
            Block::Heading(text) => Part::Heading(self.say(text)),
            Block::Line(label, text) => Part::Line(self.say(label), self.say(text)),
            Block::Item(text) => Part::Item(self.say(text)),
            Block::SubItem(text) => Part::Line(String::new(), self.say(text)),
            Block::Note(text) | Block::BriefNote(text) => Part::Note(self.say(text)),
            Block::Table { header, rows } => {
                Part::Table(say_all(&header), rows.iter().map(|row| say_all(row)).collect())
            }
        });
        Section { kind, heading: self.say(heading), parts: parts.collect() }
    }

    pub(super) fn findings(self, all: &[Finding]) -> Section {
        let items = all.iter().map(|finding| Part::Finding(self.say(&finding.message), finding.code));
        Section { kind: "findings", heading: self.say(label::findings()), parts: items.collect() }
    }

    pub(super) fn charts(self, heading: Text, charts: impl IntoIterator<Item = Option<Chart>>) -> Section {
        let charts: Vec<_> = charts.into_iter().flatten().collect();
        let parts = if charts.is_empty() { Vec::new() } else { vec![Part::Charts(charts)] };
        Section { kind: "", heading: self.say(heading), parts }
    }

    /// The section on where requests and tokens were lost.
    pub(super) fn losses(
        self,
        waterfalls: impl IntoIterator<Item = Option<Waterfall>>,
        chart: Option<Chart>,
    ) -> Section {
        let mut section = self.charts(page::where_it_went(), [chart]);
        let waterfalls: Vec<_> = waterfalls.into_iter().flatten().collect();
        if !waterfalls.is_empty() {
            section.parts.insert(0, Part::Waterfalls(waterfalls));
        }
        section
    }

    /// Sliders that judge the requests again under other limits.
    pub(super) fn what_if(self, first_column: Text, rows: Vec<WhatIfRow>) -> Section {
        let sets: Vec<_> = rows.iter().map(|row| row.runs.clone()).collect();
        let panel =
            WhatIf::new(&sets).map(|model| Part::WhatIf(Box::new(self.panel(&model, first_column, &rows))));
        Section { kind: "what-if", heading: self.say(page::what_if()), parts: Vec::from_iter(panel) }
    }

    fn panel(self, model: &WhatIf, first_column: Text, rows: &[WhatIfRow]) -> Panel {
        let limits = model.limits.iter().map(|limit| {
            let name = page::at_most(label::metric(limit.metric.key()));
            let name = if let Some(class) = &limit.class { label::colon(class, name) } else { name };
            let place = limit.steps.partition_point(|&step| step < limit.own);
            (self.say(name), limit.steps.len(), place, limit.own.millis())
        });
        let rows = rows.iter().map(|WhatIfRow { name, figures, .. }| {
            let attainment = self.say(figure(figures.attainment, percent));
            (self.say(name), attainment, self.say(figure(figures.goodput_tokens_per_s, decimal)))
        });
        let what_if = page::what_if_column;
        let header =
            [first_column, label::attainment_column(), what_if(), label::goodput_column(), what_if()];
        let note = words::sentences([Some(page::what_if_note()), (!model.takes_any).then(page::steps_only)]);
        Panel {
            model: serde_json::to_string(model).expect("it has only string keys"),
            limits: limits.collect(),
            header: header.map(|text| self.say(text)),
            rows: rows.collect(),
            note: self.say(note),
            unknown: self.say(phrase::unknown()),
            reset: self.say(page::reset()),
        }
    }

    /// The last section: the run's records, and the command that checks the page.
    pub(super) fn ending(self, records: serde_json::Value) -> Section {
        let text = serde_json::to_string_pretty(&records).expect("it is JSON");
        let lines: Vec<_> = text.lines().map(printable).collect();
        let parts = vec![
            Part::Folded(self.say(page::manifest()), lines.join("\n")),
            Part::Note(self.say(page::recomputes())),
            Part::Code(self.say(self.command)),
        ];
        Section { kind: "", heading: self.say(page::check_it()), parts }
    }
}

/// A chart of a total, less what each kind of miss takes from it.
pub(super) struct Waterfall {
    pub title: String,
    pub steps: Vec<Step>,
}

/// One bar of a waterfall.
pub(super) struct Step {
    pub kind: &'static str,
    pub name: String,
    pub value: String,
    pub tip: String,
    /// In percent of the total.
    pub left: f64,
    pub width: f64,
}
