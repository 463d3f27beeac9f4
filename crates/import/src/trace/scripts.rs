//! The sessions of a table as scripts, and the rows that no script can be made of.

use ledger::{Nanos, TraceFlaw};
use workload::{BlockIndex, Prompt, Script, Step, TraceRow, Wait};

use super::corpus::Corpus;
use super::sessions::Sessions;
use super::{LONGEST_DELAY, MAX_TOKENS, blocks};
use crate::{Input, Result};

/// A flaw in no more than one row of so many is counted, as large published traces may have. Any more are refused.
const RARE: usize = 100;

/// What a row's input length and ids describe.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lengths {
    /// The whole prompt, of which the ids or a column of prefixes say what is shared.
    Whole,
    /// The whole prompt, which holds the one before it unless it is shorter.
    WithHistory,
    /// What the turn adds to the conversation.
    Added,
}

/// Where the pause before a later turn is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pauses {
    Times,
    OwnRow,
    PreviousRow,
}

/// A table's rows, and how they are to be understood.
pub(super) struct Recording<'a> {
    pub input: &'a Input,
    pub sessions: &'a Sessions,
    pub rows: &'a [TraceRow],
    pub blocks: &'a [u64],
    pub block_tokens: u32,
    /// What each row shares with the one before it, if a column says so.
    pub prefixes: &'a [u32],
    pub lengths: Lengths,
    pub pauses: Pauses,
    /// Later turns follow tools' results, and not people's messages.
    pub is_agentic: bool,
}

impl Recording<'_> {
    /// Adds a script for each session.
    pub fn add_to(&self, corpus: &mut Corpus) -> Result<()> {
        self.check(corpus)?;
        let mut steps = self.steps(corpus);
        let mut places = vec![0; self.rows.len()];
        for members in &self.sessions.members {
            let (first, link) = (&self.rows[members[0]], &self.sessions.links[members[0]]);
            let name = link.session.clone().unwrap_or_else(|| format!("row {}", first.number));
            let mut script = Script { name, start: link.has_time.then_some(first.at), ..Script::default() };
            for &row in members {
                places[row] = script.steps.len() as u32;
                let after = self.sessions.parents[row].map(|parent| places[parent]).into_iter().collect();
                script.steps.extend(steps[row].take().map(|step| Step { after, ..step }));
            }
            corpus.add(self.input, script)?;
        }
        Ok(())
    }

    fn ids(&self, row: usize) -> &[u64] {
        blocks::of(&self.rows[row], self.blocks)
    }

    /// Refuses or counts the rows whose parent, time or ids are wrong.
    pub fn check(&self, corpus: &mut Corpus) -> Result<()> {
        let number = |row: usize| u64::from(self.rows[row].number);
        for &row in &self.sessions.orphans {
            corpus.flaw(TraceFlaw::MissingParents, self.input, number(row));
        }
        let mut judge = |flaw, flawed: Vec<(usize, String)>| {
            if flawed.len() * RARE > self.rows.len() {
                return Err(self.input.row_error(number(flawed[0].0), &flawed[0].1));
            }
            flawed.iter().for_each(|&(row, _)| corpus.flaw(flaw, self.input, number(row)));
            Ok(())
        };
        let is_timed = |row: usize| self.sessions.links[row].has_time;
        let backward = self.sessions.steps().filter(|&(parent, row)| {
            is_timed(parent) && is_timed(row) && self.rows[row].at < self.rows[parent].at
        });
        let backward = backward.map(|(parent, row)| {
            let fix = "Correct its time, or the order of the session's turns";
            (
                row,
                format!(
                    "time runs backwards: it comes before row {}, which it follows. {fix}",
                    number(parent)
                ),
            )
        });
        judge(TraceFlaw::BackwardTimes, backward.collect())?;

        let hashed = (0..self.rows.len()).filter(|&row| !self.ids(row).is_empty());
        let hashed: Vec<_> =
            hashed.filter_map(|row| Some((row, self.rows[row].input.filter(|&it| it > 0)?))).collect();
        let room = |tokens| blocks::fitting(tokens, self.block_tokens);
        // Where most rows have too few, the ids cover only the shared start of each prompt.
        let short =
            hashed.iter().filter(|&&(row, tokens)| self.ids(row).len() < *room(tokens).start()).count();
        let misfits = hashed.iter().filter(|&&(row, tokens)| {
            let (ids, room) = (self.ids(row).len(), room(tokens));
            ids > *room.end() || ids < *room.start() && short * 2 <= hashed.len()
        });
        let problem = |&(row, tokens): &(usize, u32)| {
            (row, blocks::misfit(self.ids(row).len(), tokens, self.block_tokens))
        };
        judge(TraceFlaw::MisfitHashes, misfits.map(problem).collect())
    }

    /// Each row's step. They are made in order of time, so that a block is new to the request that sent it first.
    fn steps(&self, corpus: &mut Corpus) -> Vec<Option<Step>> {
        let mut times = vec![Nanos::ZERO; self.rows.len()];
        let mut order = self.sessions.members.concat();
        for &row in &order {
            times[row] = self.sessions.parents[row]
                .map_or(self.rows[row].at, |parent| times[parent] + self.wait(row).length());
        }
        order.sort_by_key(|&row| times[row]);
        let (mut steps, mut index) = (vec![None; self.rows.len()], BlockIndex::new(self.block_tokens));
        for row in order {
            let parent = self.sessions.parents[row].and_then(|parent| steps[parent].as_ref());
            steps[row] = Some(self.step(row, parent, &mut index, corpus));
        }
        steps
    }

    fn wait(&self, row: usize) -> Wait {
        let delay = |row: usize| Wait::AfterReply(self.sessions.links[row].delay.unwrap_or_default());
        match (self.sessions.parents[row], self.pauses) {
            (None, _) => Wait::AfterReply(Nanos::ZERO),
            (Some(parent), Pauses::Times) => {
                Wait::AfterSend((self.rows[row].at - self.rows[parent].at).clamp(Nanos::ZERO, LONGEST_DELAY))
            }
            (Some(_), Pauses::OwnRow) => delay(row),
            (Some(parent), Pauses::PreviousRow) => delay(parent),
        }
    }

    fn step(&self, row: usize, parent: Option<&Step>, index: &mut BlockIndex, corpus: &mut Corpus) -> Step {
        let TraceRow { number, input, output, .. } = self.rows[row];
        let (own, prefixes) = (input.unwrap_or(0).max(1), &mut corpus.scripts.prefixes);
        let (held, reply) = parent.map_or((0, 0), |parent| (parent.input, parent.output.unwrap_or(0)));
        let base = match parent.map(|parent| &parent.prompt) {
            Some(&Prompt::Synthetic(prompt)) => Some(prompt),
            _ => None,
        };
        let is_added = self.lengths == Lengths::Added;
        let input = if is_added { (held + reply + own).min(MAX_TOKENS) } else { own };
        let is_hashed = !self.blocks.is_empty() && (!is_added || parent.is_none());
        let shared = match self.prefixes.get(row) {
            Some(&prefix) if !is_added => prefix.min(held).min(input),
            _ if self.lengths != Lengths::Whole && input >= held => held,
            _ => 0,
        };
        let prompt = if is_hashed {
            Prompt::Synthetic(index.add(prefixes, self.ids(row), input))
        } else if is_added && self.blocks.is_empty() {
            Prompt::Appended { tokens: self.rows[row].input.map_or(0, |_| own), messages: 0..0 }
        } else {
            Prompt::Synthetic(prefixes.add(base, shared))
        };
        let is_reset = match self.sessions.parents[row] {
            // The last id may be of a block that was not full, which the next turn completes under another.
            Some(parent) if is_hashed => {
                let full = self.ids(parent).len().min((held / self.block_tokens) as usize);
                blocks::is_reset(&self.ids(parent)[..full], self.ids(row))
            }
            _ if self.lengths == Lengths::Whole && self.prefixes.is_empty() => false,
            _ => shared * 2 < held,
        };
        Step {
            row: number.into(),
            agent: 0,
            after: Vec::new(),
            wait: self.wait(row),
            is_from_person: parent.is_none() || !self.is_agentic,
            prompt,
            input,
            output: output.map(|tokens| tokens.max(1)),
            is_reset,
        }
    }
}
