//! A row's expected answer, in any of the published forms, as a check.

use serde_json::Value;
use workload::{Check, GraderKind, Item, ToolCache, final_answer, plain_number, text_of};

use super::choices::Choices;
use super::expected_calls;
use super::parts::surround;
use super::record::{Record, Result, unpacked};
use crate::json;

/// What spreadsheets and pandas write in a cell that has no value.
const NO_VALUES: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!", "<NA>"];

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
    pub expected: Value,
    /// The grader that the row, its options or the user chose.
    pub grader: Option<GraderKind>,
    tolerance: Option<String>,
    choices: Option<Choices>,
    /// The question is a problem to be worked out, as its columns show.
    pub is_problem: bool,
    /// Its column is `label`, whose small numbers stand for classes.
    pub is_label: bool,
    /// It stands among plain texts, so `true`, `3.14` and `(B)` are texts too.
    pub is_literal: bool,
}

/// What a number means as the answer to a question with options.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Numbering {
    /// It is the text of the right option.
    Text,
    From(u32),
}

impl Answer {
    /// A column that is named for a grader chooses that grader, and holds the answer.
    pub fn take(
        record: &mut Record,
        item: &Item,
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
        let has_answer = column.is_some()
            || ["expected", "response", "solution"].iter().any(|it| record.get(it).is_some());
        let may_be_calls = !has_answer || grading.usual == Some(GraderKind::ToolCall);
        let calls = record.take_others(|name| may_be_calls && expected_calls::is_column(name)).pop();
        let has_tools = item.fields.contains_key("tools");
        let is_of_calls = calls.is_some()
            || record.get("expected").is_some_and(|it| expected_calls::are_calls(it, has_tools))
            || !has_answer && has_tools;
        let usual = grading.usual.or(is_of_calls.then_some(GraderKind::ToolCall));
        let column = calls.map(|(_, calls)| ("tool_calls", calls)).or(column);
        let grader = match record.take_text("grader") {
            Some(name) => {
                Some(name.parse().map_err(|advice| format!("there is no grader `{name:.60}`; {advice}"))?)
            }
            None => implied.or(choices.as_ref().map(|_| GraderKind::Choice)).or(usual),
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
            (None, Some(GraderKind::Command | GraderKind::ToolCall)) => Value::Null,
            (Some(cell), Some(GraderKind::ToolCall)) => {
                if cell == "" {
                    Value::Null
                } else {
                    unpacked(cell)
                }
            }
            (None, _) => {
                return Err("it has no expected answer. Add `expected`, or name its column with --map expected=COLUMN".into());
            }
            (Some(cell), _) if record.is_text && implied != Some(GraderKind::Regex) => {
                Some(unpacked(cell.clone())).filter(|it| it.is_array() || spans(it).is_some()).unwrap_or(cell)
            }
            (Some(expected), _) => expected,
        };
        let tolerance = record.take_text("tolerance");
        Ok(Self { expected, grader, tolerance, choices, is_problem, is_label, is_literal: false })
    }

    /// Each of the answers that may be a number of an option, with the options.
    pub fn numbers(&self) -> impl Iterator<Item = (u32, &Choices)> {
        let choices = self.choices.as_ref().filter(|_| self.grader == Some(GraderKind::Choice));
        alternatives(&self.expected).iter().filter_map(move |value| {
            let (choices, text) = (choices?, json::text(value)?);
            let number = whole_number(&text).filter(|_| !choices.labels.contains(&text))?;
            Some((number, choices))
        })
    }

    /// Sets an item's check, and adds to its prompt what that needs the model to know.
    pub fn settle(self, item: &mut Item, numbering: Numbering, tools: &ToolCache) -> Result<()> {
        if let Some(text) = self.expected.as_str().map(str::trim).filter(|text| NO_VALUES.contains(text)) {
            return Err(format!(
                "its expected answer is `{text}`, which looks like a placeholder for a missing value. \
                 Correct it"
            ));
        }
        let kind = self.grader.unwrap_or_else(|| self.likeliest_grader());
        if kind == GraderKind::ToolCall {
            let check = expected_calls::check(item, &self.expected, self.tolerance.as_deref(), tools)?;
            (item.check, item.expected) = (Some(Check::ToolCall(check.into())), self.expected);
            return Ok(());
        }
        let wanted = match (kind, &self.choices) {
            (GraderKind::Command | GraderKind::Schema | GraderKind::Regex, _) => self.expected.clone(),
            (GraderKind::Choice, Some(choices)) => each(&self.expected, |it| option(it, choices, numbering))?,
            _ => {
                let result = |it: &Value| {
                    let Some(text) = it.as_str().map(|text| worked_result(text).unwrap_or(text)) else {
                        return Ok(it.clone());
                    };
                    Ok(if kind == GraderKind::Number { respelled(text) } else { text.into() }.into())
                };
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

    /// Whether its columns or its own form show that it is the result of some working.
    pub fn is_worked(&self) -> bool {
        self.is_problem || self.has_latex() || self.expected.as_str().and_then(worked_result).is_some()
    }

    fn has_latex(&self) -> bool {
        alternatives(&self.expected).iter().filter_map(Value::as_str).map(str::trim).any(|text| {
            [r"\boxed", r"\frac", r"\sqrt", r"\pi"].iter().any(|it| text.contains(it))
                || text.len() > 2 && text.starts_with('$') && text.ends_with('$')
        })
    }

    /// The grader for which the expected answer seems to be written.
    pub fn likeliest_grader(&self) -> GraderKind {
        let text = json::text(&self.expected).unwrap_or_default();
        let result = self.expected.as_str().and_then(worked_result);
        let is_plain = |text: &str| plain_number(text).is_some();
        let is_number = !self.expected.is_array()
            && (is_plain(result.unwrap_or(&text)) || self.tolerance.is_some() && is_plain(&respelled(&text)));
        let has_latex = self.has_latex();
        // No model writes 27 as 27.0.
        let needs_number =
            self.is_worked() || self.tolerance.is_some() || self.expected.is_f64() && text.ends_with(".0");
        let wants_number = needs_number || self.expected.is_f64() || text.ends_with(".0");
        if spans(&self.expected).is_some() {
            GraderKind::Contains
        } else if self.is_literal && !needs_number {
            GraderKind::Exact
        } else if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            GraderKind::YesNo
        } else if matches!(result.unwrap_or(&text).as_bytes(), [b'(', b'A'..=b'P', b')']) {
            GraderKind::Choice
        } else if is_number && !has_latex && wants_number {
            GraderKind::Number
        } else if has_latex || result.is_some() || self.is_problem && text.split(' ').count() <= 8 {
            GraderKind::Math
        } else {
            GraderKind::Exact
        }
    }
}

pub(super) fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|other| other == word)
}

fn letter(index: usize) -> String {
    char::from(b'A' + index as u8).into()
}

/// A number with full-width digits or a decimal comma, as a model writes it. `1,250` stays a thousand.
fn respelled(text: &str) -> String {
    let narrow =
        |c: char| if ('！'..='～').contains(&c) { char::from((u32::from(c) - 0xfee0) as u8) } else { c };
    let text: String = text.chars().map(narrow).collect();
    let with_point = text.replacen(',', ".", 1);
    let is_decimal = plain_number(&text).is_none() && with_point.trim().parse::<f64>().is_ok();
    if is_decimal { with_point } else { text }
}

/// pandas writes 2 as 2.0 in a column that has a blank.
fn whole_number(text: &str) -> Option<u32> {
    let number: f64 = respelled(text).trim().parse().ok()?;
    (f64::from(number as u32) == number).then_some(number as u32)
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
    let has_working = |result: &str| text.len() > result.len() + 40 || text.trim().contains('\n');
    final_answer(text)
        .filter(|result| is_marked && result.len() <= 200 || result.len() <= 30 && has_working(result))
}

/// The texts of an answer that is an object of alternatives, as in SQuAD and TriviaQA.
pub(super) fn spans(expected: &Value) -> Option<Value> {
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
