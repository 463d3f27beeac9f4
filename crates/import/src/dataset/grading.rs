//! What only a whole file can tell about its answers: how its options are numbered, which grader suits it, and
//! whether a right answer could pass.

use ledger::Caveat;
use workload::{Check, GraderKind, Item, ToolCache, plain_number, text_of};

use super::answers::{Answer, Grading, Numbering, has_word, spans};
use super::choices::Choices;
use super::item::Draft;
use crate::reader::file_name;
use crate::{Input, Reader, json};

/// An expected answer with more words than this is prose, which no model repeats word for word unless it is shown.
const MOST_WORDS: usize = 15;
/// So many words may be a name or a quotation in a few rows, and are free text if most rows have them.
const SENTENCE_WORDS: usize = 8;

impl Reader {
    /// Makes every row's check. It refuses a file in which most right answers would fail.
    pub(super) fn graded(
        &mut self,
        input: &Input,
        mut drafts: Vec<Draft>,
        grading: Grading,
    ) -> crate::Result<Vec<Item>> {
        liken(&mut drafts);
        let answers = || drafts.iter().filter_map(|draft| draft.answer.as_ref());
        let numbers: Vec<_> = answers().flat_map(Answer::numbers).collect();
        let numbering = self.numbering(
            input,
            &numbers,
            answers().all(|it| it.expected.is_number() || it.numbers().next().is_none()),
        )?;
        let are_all = |holds: fn(&Answer, &str) -> bool| {
            drafts.len() > 1
                && answers().all(|it| json::text(&it.expected).is_some_and(|text| holds(it, text.trim())))
        };
        let are_letters = are_all(|_, text| matches!(text.as_bytes(), [b'A'..=b'E']));
        let are_classes = are_all(|answer, text| answer.is_label && matches!(text.as_bytes(), [b'0'..=b'9']));

        let (mut items, mut unanswered, mut doubted) = (Vec::new(), Vec::new(), Vec::new());
        let (mut is_chosen, tools) = (grading.usual.is_some(), ToolCache::default());
        for Draft { mut item, answer } in drafts {
            let Some(answer) = answer else { continue };
            if spans(&answer.expected).is_some_and(|all| all[0].is_null())
                && !matches!(answer.grader, Some(GraderKind::Command | GraderKind::ToolCall))
            {
                unanswered.push(item.row);
                continue;
            }
            is_chosen |= answer.grader.is_some();
            answer
                .settle(&mut item, numbering, &tools)
                .map_err(|problem| input.row_error(item.row, problem))?;
            doubted.extend(obstacle(&item, are_letters, are_classes).map(|obstacle| (item.row, obstacle)));
            items.push(item);
        }
        if let Some(first) = unanswered.first() {
            if items.is_empty() {
                return Err(
                    input.row_error(*first, "its list of answers is empty, as in every row. Fill them in")
                );
            }
            let rows = words::rows(unanswered.len() as u64);
            self.note(
                &input.path,
                format!("a question that has no answer is left out ({rows}, from row {first})"),
            );
        }
        let are_most = doubted.len() * 2 > items.len();
        doubted.retain(|&(_, obstacle)| are_most || obstacle != Obstacle::Sentence);
        let Some(&(first, obstacle)) = doubted.first() else { return Ok(items) };
        let rows = doubted.len() as u64;
        if are_most
            && (!is_chosen || obstacle == Obstacle::NoOptions && grading.usual != Some(GraderKind::Exact))
        {
            let (problem, fix) = obstacle.explanation();
            let count = words::rows(rows);
            let problem = format!(
                "{problem}, so a right answer would fail. That holds for {count}. {fix}; --grader exact grades it as it is"
            );
            return Err(input.row_error(first, problem));
        }
        self.caveats.push(Caveat::UnmatchableAnswers { file: file_name(&input.path), rows, first });
        Ok(items)
    }

    /// What the numbers among a file's answers mean. All its rows together tell, where one alone cannot. An option's
    /// text is a string, so answers that `are_typed` as numbers are places wherever they can be.
    fn numbering(
        &mut self,
        input: &Input,
        numbers: &[(u32, &Choices)],
        are_typed: bool,
    ) -> crate::Result<Numbering> {
        if let Some(first) = self.options.setting("first_choice", 0..=1)? {
            return Ok(Numbering::From(first));
        }
        let are_texts = numbers.iter().all(|(number, choices)| choices.texts.contains(&number.to_string()));
        let are_places =
            are_typed && numbers.iter().all(|(number, choices)| *number as usize <= choices.texts.len());
        if numbers.is_empty() || are_texts && !are_places {
            return Ok(Numbering::Text);
        }
        let has_zero = numbers.iter().any(|&(number, _)| number == 0);
        let has_last = numbers.iter().any(|(number, choices)| *number as usize == choices.texts.len());
        if has_zero || has_last {
            return Ok(Numbering::From(u32::from(!has_zero)));
        }
        let first = numbers[0].1.first;
        self.caveats.push(Caveat::AssumedNumbering { file: file_name(&input.path), first });
        Ok(Numbering::From(first))
    }
}

/// Takes each answer to be like the rest of its file. Among problems to be worked out, one that looks plain is a result.
/// Among plain texts, one that looks like a number or a verdict is a text.
fn liken(drafts: &mut [Draft]) {
    let free = drafts.iter_mut().filter_map(|draft| draft.answer.as_mut()).filter(|it| it.grader.is_none());
    let answers: Vec<_> = free.collect();
    let count = |holds: &dyn Fn(&Answer) -> bool| answers.iter().filter(|it| holds(it)).count();
    let are_numbers = count(&|it| json::text(&it.expected).is_some_and(|text| plain_number(&text).is_some()))
        == answers.len();
    let worked = count(&|it| it.is_worked() || are_numbers && it.likeliest_grader() == GraderKind::Number);
    if worked * 5 > answers.len() {
        answers.into_iter().for_each(|answer| answer.is_problem = true);
    } else if count(&|it| it.likeliest_grader() == GraderKind::Exact) * 2 >= answers.len() {
        answers.into_iter().for_each(|answer| answer.is_literal = true);
    }
}

/// Why a right answer would not pass a row's check.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    Prose,
    Sentence,
    NoOptions,
    NoClasses,
}

impl Obstacle {
    /// The problem and the fix.
    fn explanation(self) -> (&'static str, &'static str) {
        match self {
            Self::Prose | Self::Sentence => (
                "the expected answer is long text that the grader must match word for word",
                "Give short answers, another --grader, or a --grader-command",
            ),
            Self::NoOptions => (
                "the expected answer is a letter, and the prompt shows no options",
                "Give them in a column `choices` or in columns A, B, C, or name theirs with --map choices=COLUMN",
            ),
            Self::NoClasses => (
                "the expected answer is the number of a class, and the prompt does not say what the numbers mean",
                "Name the classes in a column `choices`, or in the prompt, or give --grader yes-no",
            ),
        }
    }
}

fn obstacle(item: &Item, are_letters: bool, are_classes: bool) -> Option<Obstacle> {
    let prompt = text_of(&item.messages).split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    // Options always reach B, and `a` is a word.
    let shows_options = has_word(&prompt, "b");
    let free_words = |text: &String| {
        let words = text.split(' ').count() + text.chars().filter(|&c| c >= '\u{2e80}').count() / 2;
        if text.split(' ').all(|word| prompt.contains(word)) { 0 } else { words }
    };
    match item.check.as_ref()? {
        Check::Choice(_) if !shows_options => Some(Obstacle::NoOptions),
        Check::Exact(_) | Check::Contains(_) if are_letters && !shows_options => Some(Obstacle::NoOptions),
        Check::Exact(texts) if are_classes && !texts.iter().any(|it| has_word(&prompt, it)) => {
            Some(Obstacle::NoClasses)
        }
        Check::Exact(texts) | Check::Contains(texts) => match texts.iter().map(free_words).min()? {
            ..SENTENCE_WORDS => None,
            SENTENCE_WORDS..=MOST_WORDS => Some(Obstacle::Sentence),
            _ => Some(Obstacle::Prose),
        },
        Check::Math(texts) if texts.iter().all(|text| text.len() > 200) => Some(Obstacle::Prose),
        _ => None,
    }
}
