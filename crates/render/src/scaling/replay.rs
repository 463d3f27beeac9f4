//! The report of `hpa replay`.

use fleet::hpa::{Explained, Replay};
use words::{answer as heading, clauses, label, scaling as say, times};

use crate::answer::{Answer, Step};
use crate::document::{Block, Document, headed, plain};

/// The most decisions that the short report lists.
const SHORT: usize = 10;

/// The report of `hpa replay`: the decisions that matter, and in full every decision, each with its reasons.
pub fn replay(replay: &Replay) -> Document {
    let every = headed(say::every_decision(), replay.decisions.iter().map(decision));
    if replay.decisions.len() <= SHORT {
        return Document::new([answer(replay).blocks(), every]);
    }
    let notable: Vec<_> =
        replay.decisions.iter().filter(|it| it.from != it.to || differs(it).is_some()).collect();
    let more = (notable.len() > SHORT).then(|| Block::BriefNote(say::more_decisions(notable.len() - SHORT)));
    let first = notable.into_iter().take(SHORT).map(decision).chain(more);
    Document::new([answer(replay).blocks(), headed(say::notable_decisions(), first)]).with_detail([every])
}

fn answer(Replay { decisions, mismatches, .. }: &Replay) -> Answer {
    let headline = match decisions.iter().filter(|it| it.recorded.is_some()).count() {
        0 => say::nothing_recorded(decisions.len()),
        checked if mismatches.is_empty() => say::all_match(checked),
        checked => say::some_differ(mismatches.len(), checked),
    };
    let (first, last) = (decisions.first().map(|it| it.from), decisions.last().map(|it| it.to));
    let course = match decisions.iter().filter(|it| it.from != it.to).count() {
        0 => say::stayed(first),
        changes => {
            say::went(first, last, decisions.iter().map(|it| it.from.max(it.to)).max(), times(changes as u64))
        }
    };
    let why = mismatches.first().map(|&at| {
        let (change, reasons) = described(&decisions[at]);
        (heading::why(), label::colon(change, reasons))
    });
    let next = Vec::from_iter(why.is_some().then(|| Step::advice(say::check_controller())));
    Answer {
        verdict: None,
        headline,
        lines: [(say::replicas(), course)].into_iter().chain(why).collect(),
        next,
    }
}

/// The count that the recording has, if it is not ours.
fn differs(decision: &Explained) -> Option<u32> {
    decision.recorded.filter(|&recorded| recorded != decision.to)
}

fn described(decision: &Explained) -> (words::Text, words::Text) {
    let change = plain(format!("{:.0}s: {} → {}", decision.t, decision.from, decision.to));
    (change, clauses([Some(decision.why.clone()), differs(decision).map(say::recorded)]))
}

fn decision(decision: &Explained) -> Block {
    let (change, reasons) = described(decision);
    Block::Line(change, reasons)
}
