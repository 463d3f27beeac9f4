//! One self-contained HTML page. The template escapes every text, and each has been through [`printable`].

mod chart;
mod comparison;
mod pictures;
mod scale;
mod server;
mod study;
mod tuning;
mod worksheet;

use askama::Template;
use audit::{Evidence, Figure, WhatIf, Worksheet};
use words::{Code, Finding, Language, Phrase, Text, decimal, label, page, percent, phrase};

use self::chart::Chart;
pub use self::comparison::comparison_page;
pub use self::study::{search_page, sweep_page};
pub use self::tuning::tuning_page;
pub use self::worksheet::worksheet_page;
use crate::document::Block;
use crate::figures::{evidence, figure};
use crate::printable;

/// What a page needs besides its figures.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub language: Language,
    /// It recomputes the page.
    pub command: &'a str,
}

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

struct Card {
    name: String,
    value: String,
    unit: String,
    evidence: String,
    kind: &'static str,
}

struct Section {
    kind: &'static str,
    heading: String,
    parts: Vec<Part>,
}

enum Part {
    Heading(String),
    Line(String, String),
    Item(String),
    Finding(String, Code),
    Note(String),
    Code(String),
    Folded(String, String),
    Table(Vec<String>, Vec<Vec<String>>),
    Bridges(Vec<pictures::Bridge>),
    Charts(Vec<Chart>),
    WhatIf(Box<Panel>),
}

struct Panel {
    model: String,
    /// Each limit's name, its number of steps, the place of its own, and that in milliseconds.
    limits: Vec<(String, usize, usize, f64)>,
    header: [String; 5],
    rows: Vec<(String, String, String)>,
    note: String,
    unknown: String,
    reset: String,
}

/// A row of the what-if table: its name, its attainment and goodput as reported, and its runs.
type Judged<'a> = (Text, [Figure; 2], Vec<&'a Worksheet>);

impl Context<'_> {
    fn say(self, text: impl Phrase) -> String {
        printable(&text.say(self.language))
    }

    fn page(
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
            style: include_str!("../templates/page.css"),
            script: include_str!("../templates/page.js"),
        };
        page.render().expect("a page is written to memory")
    }

    fn card(self, name: Text, value: Figure, format: impl Fn(f64) -> String, unit: Text) -> Card {
        Card {
            name: self.say(name),
            value: self.say(figure(value, format)),
            unit: self.say(unit),
            evidence: self.say(value.value.map(|_| evidence(value.evidence))),
            kind: if value.evidence == Evidence::Measured { "strong" } else { "weak" },
        }
    }

    fn section(
        self,
        kind: &'static str,
        heading: Option<Text>,
        blocks: impl IntoIterator<Item = Block>,
    ) -> Section {
        let say_all = |cells: &[Text]| cells.iter().map(|cell| self.say(cell)).collect();
        let parts = blocks.into_iter().map(|block| match block {
            Block::Heading(text) => Part::Heading(self.say(text)),
            Block::Line(label, text) => Part::Line(self.say(label), self.say(text)),
            Block::Item(text) => Part::Item(self.say(text)),
            Block::SubItem(text) => Part::Line(String::new(), self.say(text)),
            Block::Note(text) => Part::Note(self.say(text)),
            Block::Table { header, rows } => {
                Part::Table(say_all(&header), rows.iter().map(|row| say_all(row)).collect())
            }
        });
        Section { kind, heading: self.say(heading), parts: parts.collect() }
    }

    fn findings(self, all: &[Finding]) -> Section {
        let items = all.iter().map(|finding| Part::Finding(self.say(&finding.message), finding.code));
        Section { kind: "findings", heading: self.say(label::findings()), parts: items.collect() }
    }

    fn charts(self, heading: Text, charts: impl IntoIterator<Item = Option<Chart>>) -> Section {
        let charts =
            Some(charts.into_iter().flatten().collect::<Vec<_>>()).filter(|charts| !charts.is_empty());
        Section {
            kind: "",
            heading: self.say(heading),
            parts: charts.map(Part::Charts).into_iter().collect(),
        }
    }

    fn what_if(self, first_column: Text, rows: Vec<Judged>) -> Section {
        let sets: Vec<_> = rows.iter().map(|row| row.2.clone()).collect();
        let panel = WhatIf::new(&sets).map(|model| {
            let limits = model.limits.iter().map(|limit| {
                let name = page::at_most(label::metric(limit.metric.key()));
                let name = limit.class.as_ref().map_or(name.clone(), |class| label::colon(class, name));
                (
                    self.say(name),
                    limit.steps.len(),
                    limit.steps.partition_point(|&step| step < limit.own),
                    limit.own.millis(),
                )
            });
            let rows = rows.iter().map(|(name, [attainment, goodput], _)| {
                (self.say(name), self.say(figure(*attainment, percent)), self.say(figure(*goodput, decimal)))
            });
            let header = [
                first_column,
                label::attainment_column(),
                page::what_if_column(),
                label::goodput_column(),
                page::what_if_column(),
            ];
            Panel {
                model: serde_json::to_string(&model).expect("it has only string keys"),
                limits: limits.collect(),
                header: header.map(|text| self.say(text)),
                rows: rows.collect(),
                note: self.say(words::sentences([
                    Some(page::what_if_note()),
                    (!model.takes_any).then(page::steps_only),
                ])),
                unknown: self.say(phrase::unknown()),
                reset: self.say(page::reset()),
            }
        });
        Section {
            kind: "what-if",
            heading: self.say(page::what_if()),
            parts: panel.map(Box::new).map(Part::WhatIf).into_iter().collect(),
        }
    }

    fn ending(self, records: serde_json::Value) -> Section {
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
