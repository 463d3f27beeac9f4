//! The parts of a page, as its template reads them. The template escapes every text, and each has been through
//! [`printable`].

use askama::Template;
use words::{Code, Language, Text, answer, label, page};

use super::cards::Card;
use super::chart::Chart;
use super::requests::Waterfall;
use super::what_if::Panel;
use crate::answer::{Answer, Verdict};
use crate::badge::Badge;
use crate::document::{Block, is_numeric};
use crate::warnings::Warnings;
use crate::{Context, printable};

/// A table's cell with more characters than this is prose, and wraps.
const LONGEST_LABEL: usize = 30;

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    language: &'static str,
    /// The user's own title, or nothing.
    title: String,
    about: String,
    verdict: String,
    /// A `kind`, here and elsewhere, is a class of the style sheet.
    verdict_kind: &'static str,
    headline: String,
    /// The answer's lines that come before its steps, and those that come after.
    reasons: Vec<(String, String)>,
    conditions: Vec<(String, String)>,
    /// Each step's advice, and its command or nothing.
    steps: Vec<(String, String)>,
    sections: Vec<Section>,
    next: String,
    copy: String,
    copied: String,
    style: &'static str,
    script: &'static str,
}

/// A heading and what is under it. One with no parts is left out of the page.
pub(super) struct Section {
    kind: &'static str,
    heading: String,
    /// It shows only its heading until the reader opens it.
    is_folded: bool,
    parts: Vec<Part>,
}

/// A table's cell: its kind and its text.
type Cell = (&'static str, String);

/// One piece of a section.
pub(super) enum Part {
    Heading(String),
    Line(String, String),
    /// Its text, and the code of its finding if it is one.
    Item(String, String),
    Note(String),
    /// Space between parts that do not belong together.
    Gap,
    Command(String),
    Folded(String, String),
    Table(Vec<Cell>, Vec<Vec<Cell>>),
    Cards(Vec<Card>),
    Waterfalls(Vec<Waterfall>),
    Charts(Vec<Chart>),
    WhatIf(Box<Panel>),
}

impl Section {
    pub fn of_kind(self, kind: &'static str) -> Self {
        Self { kind, ..self }
    }

    pub fn folded(self) -> Self {
        Self { kind: "folded", is_folded: true, ..self }
    }

    /// Adds another section's parts after its own.
    pub fn and(mut self, other: Self) -> Self {
        if !self.parts.is_empty() && !other.parts.is_empty() {
            self.parts.push(Part::Gap);
        }
        self.parts.extend(other.parts);
        self
    }
}

fn kind_of(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass | Verdict::CheckPassed => "pass",
        Verdict::Inconclusive => "inconclusive",
        Verdict::Fail | Verdict::CheckFailed => "fail",
    }
}

impl Context<'_> {
    /// The whole page. `about` says what kind of report it is, and of what.
    pub(super) fn page(
        self,
        about: Text,
        answer: &Answer,
        sections: impl IntoIterator<Item = Section>,
    ) -> String {
        let (badge, headline) = Badge::of_answer(answer, self.language);
        // The next step must be on a phone's first screen, so only the reason and the cost come before it.
        let (mut reasons, mut conditions) = (Vec::new(), Vec::new());
        let reason_labels =
            [answer::why(), words::server::likely_limit(), words::study::confirmed_label(), answer::cost()];
        let mut is_reason = true;
        for (place, (label, text)) in answer.lines.iter().enumerate() {
            // A line with no label goes on from the one above.
            is_reason = place == 0 || reason_labels.contains(label) || is_reason && label.is_empty();
            let lines = if is_reason { &mut reasons } else { &mut conditions };
            lines.push((self.say(label), self.say(text)));
        }
        let page = Page {
            language: if self.language == Language::Chinese { "zh-Hans" } else { "en" },
            title: self.say(self.title),
            about: self.say(about),
            verdict: self.say(badge.as_ref().map(|it| &it.word)),
            verdict_kind: badge.map_or("", |it| kind_of(it.verdict)),
            headline: self.say(headline),
            reasons,
            conditions,
            steps: answer.next.iter().map(|step| (self.say(&step.advice), self.say(&step.command))).collect(),
            sections: sections.into_iter().filter(|section| !section.parts.is_empty()).collect(),
            next: self.say(answer::next()),
            copy: self.say(page::copy()),
            copied: self.say(page::copied()),
            style: include_str!("../../templates/page.css"),
            script: include_str!("../../templates/page.js"),
        };
        page.render().expect("a page is written to memory")
    }

    pub(super) fn parts(self, heading: Text, parts: impl IntoIterator<Item = Part>) -> Section {
        Section { kind: "", heading: self.say(heading), is_folded: false, parts: Vec::from_iter(parts) }
    }

    pub(super) fn section(self, heading: Text, blocks: impl IntoIterator<Item = Block>) -> Section {
        self.parts(heading, blocks.into_iter().filter_map(|block| self.part(block)))
    }

    /// A section of blocks that begin with their own heading, or have none.
    pub(super) fn headed(self, blocks: Vec<Block>) -> Section {
        let mut blocks = blocks.into_iter().peekable();
        match blocks.next_if(|block| matches!(block, Block::Heading(_))) {
            Some(Block::Heading(heading)) => self.section(heading, blocks),
            _ => self.section(Text::default(), blocks),
        }
    }

    fn part(self, block: Block) -> Option<Part> {
        Some(match block {
            Block::Headline(verdict, text) => {
                Part::Line(self.say(verdict.map(Verdict::word)), self.say(text))
            }
            Block::Heading(text) => Part::Heading(self.say(text)),
            Block::Line(label, text) => Part::Line(self.say(label), self.say(text)),
            Block::Item(text) => item(&self.say(text)),
            Block::SubItem(text) => Part::Line(String::new(), self.say(text)),
            Block::Note(text) => Part::Note(self.say(text)),
            // The page is the full report.
            Block::BriefNote(_) => return None,
            Block::Command(command) => Part::Command(self.say(command)),
            Block::Table { header, rows } => self.table(&header, &rows),
        })
    }

    fn table(self, header: &[Text], rows: &[Vec<Text>]) -> Part {
        let are_numeric: Vec<_> = (0..header.len()).map(|column| is_numeric(rows, column)).collect();
        let cell = |(text, &is_numeric): (&Text, &bool)| {
            let kind = match Badge::of_cell(text) {
                Some(badge) => kind_of(badge.verdict),
                None if is_numeric => "number",
                None if text.to_string().chars().count() > LONGEST_LABEL => "prose",
                None => "",
            };
            (kind, self.say(text))
        };
        let row = |cells: &[Text]| cells.iter().zip(&are_numeric).map(cell).collect();
        Part::Table(row(header), rows.iter().map(|cells| row(cells)).collect())
    }

    /// The warnings that matter most, and the others folded below them.
    pub(super) fn warnings(self, Warnings { top, rest }: Warnings) -> [Section; 2] {
        let mut rest = self.headed(rest).folded().of_kind("notes");
        rest.heading = self.say(label::noted(&rest.heading, rest.parts.len()));
        [self.headed(top).of_kind("warnings"), rest]
    }

    pub(super) fn charts(self, heading: Text, charts: impl IntoIterator<Item = Option<Chart>>) -> Section {
        let charts: Vec<_> = charts.into_iter().flatten().collect();
        self.parts(heading, (!charts.is_empty()).then_some(Part::Charts(charts)))
    }

    /// The section on where requests and tokens were lost.
    pub(super) fn losses(self, waterfalls: impl IntoIterator<Item = Option<Waterfall>>) -> Section {
        let waterfalls: Vec<_> = waterfalls.into_iter().flatten().collect();
        let has_any = !waterfalls.is_empty();
        let parts = [Part::Waterfalls(waterfalls), Part::Note(self.say(page::first_reason()))];
        self.parts(page::which_missed(), has_any.then_some(parts).into_iter().flatten())
    }

    /// The last section: the command that checks the page, and the run's records.
    pub(super) fn ending(self, records: serde_json::Value) -> Section {
        let text = serde_json::to_string_pretty(&records).expect("it is JSON");
        let lines: Vec<_> = text.lines().map(printable).collect();
        let parts = [
            Part::Note(self.say(page::recomputes())),
            Part::Command(self.say(self.command)),
            Part::Folded(self.say(page::manifest()), lines.join("\n")),
        ];
        self.parts(page::check_it(), parts)
    }
}

/// An item, with a finding's code set apart from its message.
fn item(text: &str) -> Part {
    match text.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((message, code)) if Code::named(code).is_some() => {
            Part::Item(message.trim_end().into(), code.into())
        }
        _ => Part::Item(text.into(), String::new()),
    }
}
