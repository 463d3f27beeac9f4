//! Each row's check, and whether a right answer could pass it.

use ledger::Caveat;
use serde_json::Value;
use workload::{Check, GraderKind, Item, final_answer, plain_number, text_of};

use super::choices::Choices;
use super::item::Draft;
use super::parts::surround;
use super::record::{Record, Result, unpacked};
use crate::reader::file_name;
use crate::{Input, Reader, json};

/// An expected answer with more words than this is prose, which no model repeats word for word unless it is shown.
const MOST_WORDS: usize = 15;

/// How to grade the rows of a dataset.
#[derive(Clone, Copy)]
pub struct Grading {
    /// The grader of a row that names none. If `None`, the form of its expected answer chooses one.
    pub usual: Option<GraderKind>,
    /// Whether the user gave a command for rows that are graded by one.
    pub has_command: bool,
}

/// What a row says of its answer.
pub(super) struct Answer {
    expected: Value,
    /// The grader that the row, its options or the user chose.
    grader: Option<GraderKind>,
    tolerance: Option<String>,
    choices: Option<Choices>,
    /// The question is a problem to be worked out, as its columns show.
    is_problem: bool,
    /// Its column is `label`, whose small numbers stand for classes.
    is_label: bool,
}

/// What a number means as the answer to a question with options.
#[derive(Clone, Copy, PartialEq)]
enum Numbering {
    /// It is the text of the right option.
    Text,
    From(u32),
}

impl Answer {
    /// A column that is named for a grader chooses that grader, and holds the answer.
    pub fn take(
        record: &mut Record,
        choices: Option<Choices>,
        is_problem: bool,
        grading: Grading,
    ) -> Result<Self> {
        let is_label = record.column("expected") == "label";
        let is_solved = record.get("solution").and_then(Value::as_str).and_then(final_answer).is_some();
        let is_problem = is_problem || is_solved || record.column("expected") == "answernumber";
        // Beside an expected answer, a `schema` that is no JSON is a database's.
        let is_schema = record.get("expected").is_none()
            || record.get("schema").is_some_and(|it| unpacked(it.clone()).is_object());
        let column =
            record.take_first(&["exact", "contains", "regex", "schema"][..3 + usize::from(is_schema)]);
        let implied = column.as_ref().and_then(|(field, _)| field.parse().ok());
        let grader = match record.take_text("grader") {
            Some(name) => {
                Some(name.parse().map_err(|advice| format!("there is no grader `{name:.60}`; {advice}"))?)
            }
            None => implied.or(choices.as_ref().map(|_| GraderKind::Choice)).or(grading.usual),
        };
        let marked = choices.as_ref().filter(|it| !it.right.is_empty()).map(|it| match grader {
            Some(GraderKind::Choice) => it.right.iter().map(|&at| letter(at)).collect(),
            _ => it.right.iter().map(|&at| it.texts[at].clone()).collect(),
        });
        let written =
            || column.or_else(|| record.take_first(&["expected", "response", "solution"])).map(|it| it.1);
        let expected = match (marked.or_else(written), grader) {
            (_, Some(GraderKind::Command)) if !grading.has_command => {
                return Err("it is to be graded by a command. Give --grader-command".into());
            }
            (None, Some(GraderKind::Command)) => Value::Null,
            (None, _) => {
                return Err("it has no expected answer. Add `expected`, or name its column with --map expected=COLUMN".into());
            }
            (Some(cell), _) if record.is_text && implied != Some(GraderKind::Regex) => {
                Some(unpacked(cell.clone())).filter(|it| it.is_array() || spans(it).is_some()).unwrap_or(cell)
            }
            (Some(expected), _) => expected,
        };
        Ok(Self { expected, grader, tolerance: record.take_text("tolerance"), choices, is_problem, is_label })
    }

    /// Each of the answers that may be a number of an option, with the options.
    fn numbers(&self) -> impl Iterator<Item = (u32, &Choices)> {
        let choices = self.choices.as_ref().filter(|_| self.grader == Some(GraderKind::Choice));
        alternatives(&self.expected).iter().filter_map(move |value| {
            let (choices, text) = (choices?, json::text(value)?);
            let number = whole_number(&text).filter(|_| !choices.labels.contains(&text))?;
            Some((number, choices))
        })
    }

    /// Sets an item's check, and adds to its prompt what that needs the model to know.
    fn settle(self, item: &mut Item, numbering: Numbering) -> Result<()> {
        let kind = self.grader.unwrap_or_else(|| self.likeliest_grader());
        let wanted = match (kind, &self.choices) {
            (GraderKind::Command | GraderKind::Schema | GraderKind::Regex, _) => self.expected.clone(),
            (GraderKind::Choice, Some(choices)) => each(&self.expected, |it| option(it, choices, numbering))?,
            _ => {
                let result =
                    |it: &Value| Ok(it.as_str().and_then(worked_result).map_or(it.clone(), Value::from));
                each(&spans(&self.expected).unwrap_or(self.expected.clone()), result)?
            }
        };
        item.check = Check::new(kind, &wanted, self.tolerance.as_deref()).map_err(|problem| {
            format!("the {} grader cannot use {:.60}: {problem}", kind.name(), wanted.to_string())
        })?;
        item.is_worked = kind == GraderKind::Math
            || self.choices.is_none()
                && (self.is_problem || self.expected.as_str().and_then(worked_result).is_some());
        item.expected = if kind == GraderKind::Choice { wanted } else { self.expected };
        let prompt = text_of(&item.messages).to_lowercase();
        let request = match kind {
            GraderKind::Math if !prompt.contains("boxed") => "\nPut your final answer in \\boxed{}.",
            GraderKind::YesNo if !has_word(&prompt, "yes") && !has_word(&prompt, "true") => {
                "\nAnswer yes or no."
            }
            _ => return Ok(()),
        };
        if let Some(question) = item.messages.iter_mut().rfind(|message| message["role"] == "user") {
            surround(question, "", request);
        }
        Ok(())
    }

    /// The grader for which the expected answer seems to be written.
    fn likeliest_grader(&self) -> GraderKind {
        let text = json::text(&self.expected).unwrap_or_default();
        let result = self.expected.as_str().and_then(worked_result);
        let is_number = !self.expected.is_array() && plain_number(result.unwrap_or(&text)).is_some();
        let has_latex =
            self.expected.is_string() && [r"\boxed", r"\frac", r"\sqrt"].iter().any(|it| text.contains(it));
        if spans(&self.expected).is_some() {
            GraderKind::Contains
        } else if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            GraderKind::YesNo
        } else if matches!(result.unwrap_or(&text).as_bytes(), [b'(', b'A'..=b'P', b')']) {
            GraderKind::Choice
        } else if is_number && !has_latex && (result.is_some() || self.is_problem || self.tolerance.is_some())
        {
            GraderKind::Number
        } else if has_latex || result.is_some() || self.is_problem && !text.contains(' ') {
            GraderKind::Math
        } else {
            GraderKind::Exact
        }
    }
}

impl Reader {
    /// Makes every row's check. It refuses a file in which most right answers would fail.
    pub(super) fn graded(
        &mut self,
        input: &Input,
        drafts: Vec<Draft>,
        grading: Grading,
    ) -> crate::Result<Vec<Item>> {
        let answers = || drafts.iter().filter_map(|draft| draft.answer.as_ref());
        let numbers: Vec<_> = answers().flat_map(Answer::numbers).collect();
        let numbering =
            self.numbering(input, &numbers, answers().all(|answer| answer.expected.is_number()))?;
        let are_all = |holds: fn(&Answer, &str) -> bool| {
            drafts.len() > 1
                && answers().all(|it| json::text(&it.expected).is_some_and(|text| holds(it, text.trim())))
        };
        let are_letters = are_all(|_, text| matches!(text.as_bytes(), [b'A'..=b'E']));
        let are_classes = are_all(|answer, text| answer.is_label && matches!(text.as_bytes(), [b'0'..=b'9']));

        let (mut items, mut unanswered, mut doubted) = (Vec::new(), Vec::new(), Vec::new());
        let mut is_chosen = grading.usual.is_some();
        for Draft { mut item, answer } in drafts {
            let Some(answer) = answer else { continue };
            if spans(&answer.expected).is_some_and(|all| all[0].is_null())
                && answer.grader != Some(GraderKind::Command)
            {
                unanswered.push(item.row);
                continue;
            }
            is_chosen |= answer.grader.is_some();
            answer.settle(&mut item, numbering).map_err(|problem| input.row_error(item.row, problem))?;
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
        let Some(&(first, obstacle)) = doubted.first() else { return Ok(items) };
        let rows = doubted.len() as u64;
        if doubted.len() * 2 > items.len()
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

/// Why a right answer would not pass a row's check.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    Prose,
    NoOptions,
    NoClasses,
}

impl Obstacle {
    /// The problem and the fix.
    fn explanation(self) -> (&'static str, &'static str) {
        match self {
            Self::Prose => (
                "the expected answer is long text that the grader must match word for word",
                "Give short answers, another --grader, or a --grader-command",
            ),
            Self::NoOptions => (
                "the expected answer is a letter, and the prompt shows no options",
                "Give them in a column `choices` or in columns A, B, C, or name theirs with --map choices=COLUMN",
            ),
            Self::NoClasses => (
                "the expected answer is the number of a class, and the prompt does not say what the numbers mean",
                "Name the classes in a column `choices`, or in the prompt",
            ),
        }
    }
}

fn obstacle(item: &Item, are_letters: bool, are_classes: bool) -> Option<Obstacle> {
    let prompt = text_of(&item.messages).split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    // Options always reach B, and `a` is a word.
    let shows_options = has_word(&prompt, "b");
    let is_prose = |text: &String| {
        let words = text.split(' ').count() + text.chars().filter(|&c| c >= '\u{2e80}').count() / 2;
        words > MOST_WORDS && !prompt.contains(text)
    };
    match item.check.as_ref()? {
        Check::Choice(_) if !shows_options => Some(Obstacle::NoOptions),
        Check::Exact(_) | Check::Contains(_) if are_letters && !shows_options => Some(Obstacle::NoOptions),
        Check::Exact(texts) if are_classes && !texts.iter().any(|it| has_word(&prompt, it)) => {
            Some(Obstacle::NoClasses)
        }
        Check::Exact(texts) | Check::Contains(texts) if texts.iter().all(is_prose) => Some(Obstacle::Prose),
        Check::Math(texts) if texts.iter().all(|text| text.len() > 200) => Some(Obstacle::Prose),
        _ => None,
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|other| other == word)
}

fn letter(index: usize) -> String {
    char::from(b'A' + index as u8).into()
}

/// pandas writes 2 as 2.0 in a column that has a blank.
fn whole_number(text: &str) -> Option<u32> {
    text.trim().trim_end_matches(".0").parse().ok()
}

fn alternatives(expected: &Value) -> &[Value] {
    expected.as_array().map_or(std::slice::from_ref(expected), Vec::as_slice)
}

/// Converts an expected answer, or each of a list of them.
fn each(expected: &Value, convert: impl Fn(&Value) -> Result<Value>) -> Result<Value> {
    match expected {
        Value::Array(all) => all.iter().map(convert).collect(),
        one => convert(one),
    }
}

/// The letter of the option that an answer names: by the file's label, by its letter, by its number or by its text.
fn option(expected: &Value, choices: &Choices, numbering: Numbering) -> Result<Value> {
    let written = json::text(expected).unwrap_or_default();
    let text = written.trim();
    let by_text = || choices.texts.iter().position(|it| it.trim().eq_ignore_ascii_case(text));
    let by_label = choices.labels.iter().position(|label| label == text);
    let index = match (by_label, text.as_bytes(), whole_number(text).zip(Some(numbering))) {
        (Some(index), ..) => Some(index),
        (_, &[letter @ (b'A'..=b'Z' | b'a'..=b'z')], _) => {
            let index = usize::from(letter.to_ascii_uppercase() - b'A');
            if index < choices.texts.len() {
                return Ok(expected.clone());
            }
            by_text()
        }
        (.., Some((number, Numbering::From(first)))) => number.checked_sub(first).map(|index| index as usize),
        (.., Some((number, Numbering::Text))) => {
            choices.texts.iter().position(|it| *it == number.to_string())
        }
        _ if by_text().is_none() && expected.is_string() && text.contains(char::is_alphabetic) => {
            // The grader finds a letter in `(B)` or in a worked answer, or says that it cannot.
            return Ok(expected.clone());
        }
        _ => by_text(),
    };
    let count = choices.texts.len();
    let problem = || {
        format!("its answer {text:.60} is none of its {count} options. Give the option's letter or its text")
    };
    Ok(letter(index.filter(|&index| index < count).ok_or_else(problem)?).into())
}

/// The result of an expected answer that shows its working, as those of GSM8K and MATH do.
fn worked_result(text: &str) -> Option<&str> {
    let is_marked = text.contains("####") || text.contains(r"\boxed");
    final_answer(text).filter(|result| {
        is_marked && result.len() <= 200 || result.len() <= 30 && text.len() > result.len() + 40
    })
}

/// The texts of an answer that is an object of alternatives, as in SQuAD and TriviaQA.
fn spans(expected: &Value) -> Option<Value> {
    let objects =
        alternatives(expected).iter().filter(|it| it.get("type").is_none_or(|_| it.get("aliases").is_some()));
    let lists = objects
        .flat_map(|it| ["text", "value", "Value", "aliases", "Aliases", "spans"].map(|key| it.get(key)));
    let lists: Vec<_> = lists.flatten().collect();
    let texts = lists
        .iter()
        .flat_map(|list| alternatives(list))
        .filter(|text| text.as_str().is_some_and(|it| !it.trim().is_empty()));
    (!lists.is_empty()).then(|| texts.cloned().collect())
}
