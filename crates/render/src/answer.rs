//! The answer that opens every report, in every format: the verdict, its reason, and what to do next.

use audit::RequireVerdict;
use words::{Text, answer};

use crate::command::Command;
use crate::document::Block;

/// Whether what was required holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Pass,
    Inconclusive,
    Fail,
    /// These two are for a check that is not of the SLO. Chinese has other words for it.
    CheckPassed,
    CheckFailed,
}

/// The first lines of a report.
pub(crate) struct Answer {
    /// `None` if nothing was required.
    pub verdict: Option<Verdict>,
    /// One sentence, with the number that matters most.
    pub headline: Text,
    /// Each has a label, such as the reason, the SLO or the cost.
    pub lines: Vec<(Text, Text)>,
    pub next: Vec<Step>,
}

/// Something for the reader to do next.
pub(crate) struct Step {
    pub advice: Text,
    pub command: Option<Text>,
}

impl Verdict {
    pub fn word(self) -> Text {
        match self {
            Self::Pass => answer::pass(),
            Self::Inconclusive => answer::inconclusive(),
            Self::Fail => answer::fail(),
            Self::CheckPassed => answer::check_passed(),
            Self::CheckFailed => answer::check_failed(),
        }
    }
}

impl From<RequireVerdict> for Verdict {
    fn from(verdict: RequireVerdict) -> Self {
        match verdict {
            RequireVerdict::Pass => Self::Pass,
            RequireVerdict::Inconclusive => Self::Inconclusive,
            RequireVerdict::Fail => Self::Fail,
        }
    }
}

impl Step {
    pub fn run(advice: Text, command: Command) -> Self {
        let advice = if command.is_masked() { words::run::fill_in(advice) } else { advice };
        let advice = if command.lacks_workload { words::run::add_workload(advice) } else { advice };
        Self { advice, command: Some(answer::in_this_language(command.without(&["lang"]).to_string())) }
    }

    /// A step that no command of ours can take.
    pub fn advice(advice: Text) -> Self {
        Self { advice, command: None }
    }
}

impl Answer {
    /// The answer as one section of a document.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = vec![Block::Headline(self.verdict, self.headline.clone())];
        blocks.extend(self.lines.iter().map(|(label, text)| Block::Line(label.clone(), text.clone())));
        for (index, step) in self.next.iter().enumerate() {
            let label = if index == 0 { answer::next() } else { Text::default() };
            blocks.push(Block::Line(label, step.advice.clone()));
            blocks.extend(step.command.clone().map(Block::Command));
        }
        blocks
    }
}
