//! The report of `hpa check`.

use fleet::{Checked, Severity};
use words::{Code, Text, answer as heading, clauses, label, manifests, scaling as say};

use crate::answer::{Answer, Step, Verdict};
use crate::command::Command;
use crate::document::{Block, Document, headed, with_code};

/// The most problems that the short report lists.
const SHORT: usize = 6;

/// The report of `hpa check`: faults first, then warnings.
pub fn checked(checked: &Checked) -> Document {
    let [faults, warnings] = [Severity::Fault, Severity::Warning]
        .map(|severity| Vec::from_iter(checked.findings.iter().filter(|it| it.severity == severity)));
    let answer = answer(checked, faults.len(), warnings.len());
    let [mut faults, mut warnings] = [faults, warnings].map(|own| {
        // A problem that several objects have is told once.
        let firsts = own
            .iter()
            .enumerate()
            .filter(|(at, it)| own[..*at].iter().all(|earlier| earlier.message != it.message));
        Vec::from_iter(firsts.map(|(_, first)| {
            let places = clauses(own.iter().filter(|it| it.message == first.message).map(|it| &it.place));
            Block::Item(label::colon(places, with_code(&first.message, first.code)))
        }))
    });
    let other_faults = faults.split_off(faults.len().min(SHORT));
    let other_warnings = warnings.split_off(warnings.len().min(SHORT - faults.len()));
    let more = other_faults.len() + other_warnings.len();
    let more = Vec::from_iter((more > 0).then(|| Block::BriefNote(heading::more_warnings(more))));
    let rest: fn() -> Text = if warnings.is_empty() { heading::warnings } else { heading::other_warnings };
    Document::new([
        answer.blocks(),
        headed(say::faults(), faults),
        headed(heading::warnings(), warnings),
        more,
    ])
    .with_detail([headed(say::other_faults(), other_faults), headed(rest(), other_warnings)])
}

fn answer(checked: &Checked, faults: usize, warnings: usize) -> Answer {
    let again = checked.paths.iter().fold(Command::new("hpa check"), |command, path| command.path(path));
    let is_partial = checked
        .findings
        .iter()
        .any(|it| matches!(it.code, Code::NotChecked | Code::UnknownMetric | Code::RuleUnseen));
    let (verdict, headline, next) = match faults {
        0 if warnings == 0 => (Verdict::CheckPassed, say::no_faults(), Step::advice(say::simulate_hpa())),
        0 if is_partial => {
            (Verdict::CheckPassed, manifests::partly_checked(), Step::run(say::weigh_warnings(), again))
        }
        0 => (Verdict::CheckPassed, say::no_faults(), Step::run(say::weigh_warnings(), again)),
        1 => (Verdict::CheckFailed, say::has_one_fault(), Step::run(say::fix_faults(), again)),
        _ => (Verdict::CheckFailed, say::has_faults(faults), Step::run(say::fix_faults(), again)),
    };
    let lines = vec![(say::checked(), say::check_counts(checked.autoscalers, faults, warnings))];
    Answer { verdict: Some(verdict), headline, lines, next: vec![next] }
}
