//! The report of `verify`.

use audit::{Mismatch, Verification};
use words::{Text, answer as heading, list, sentences, verification as say};

use crate::answer::{Answer, Step, Verdict};
use crate::command::Command;
use crate::document::{Block, Document, headed};

/// The most problems that the short report lists, and the most that the full one does.
const SHORT: usize = 8;
const FULL: usize = 40;

/// Whether a JSON report follows from its files, and whatever differs.
pub fn verification(verification: &Verification) -> Document {
    let values = verification.figures.iter().map(|Mismatch { key, stated, recomputed }| {
        let [stated, recomputed] = [stated, recomputed].map(|value| format!("{:.200}", value.to_string()));
        say::mismatch(key, stated, recomputed)
    });
    let count = verification.files.len() + verification.figures.len();
    let mut problems = verification.files.iter().cloned().chain(values).map(Block::Item);
    let mut first: Vec<_> = problems.by_ref().take(SHORT).collect();
    first.extend((count > SHORT).then(|| Block::BriefNote(say::more_in_full(count - SHORT))));
    let unlisted = (count > FULL).then(|| Block::Note(say::more_in_json(count - FULL)));
    Document::new([answer(verification).blocks(), headed(say::problems(), first)])
        .with_detail([headed(say::more_problems(), problems.take(FULL - SHORT).chain(unlisted))])
}

fn answer(verification: &Verification) -> Answer {
    let Verification { files, figures, figures_only, .. } = verification;
    let unstated = list(&verification.unstated_findings).non_empty();
    let report = |advice: Text| {
        let provenance = verification.recomputed_from.as_ref()?;
        Some(Step::run(advice, Command::audit("report", provenance)))
    };
    let (verdict, headline, lines, next) = if verification.verified {
        let hashes = if verification.files_checked {
            say::unchanged(verification.file_count)
        } else {
            say::no_digests()
        };
        let version = sentences([Some(say::other_version()), unstated.map(say::lacks_warnings)]);
        let lines =
            [(say::files(), hashes)].into_iter().chain(figures_only.then(|| (say::version(), version)));
        (Verdict::CheckPassed, say::verified(&verification.subject), lines.collect(), report(say::read_it()))
    } else if files.is_empty() {
        let why = figures_only
            .then(|| (heading::why(), unstated.map_or_else(say::since_corrected, say::finds_more)));
        let headline = if figures.len() == 1 { say::one_bad_value() } else { say::bad_values(figures.len()) };
        (Verdict::CheckFailed, headline, Vec::from_iter(why), report(say::recompute()))
    } else {
        (Verdict::CheckFailed, say::bad_files(), Vec::new(), Some(Step::advice(say::get_the_files())))
    };
    Answer { verdict: Some(verdict), headline, lines, next: next.into_iter().collect() }
}
