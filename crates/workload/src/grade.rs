//! The quality gate: whether an answer is right.

mod calls;
mod command;
mod extract;
mod math;
mod requests;
mod word_errors;

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::Arc;

use ledger::{Grade, ToolCall};
use regex::Regex;
use serde_json::{Value, json};

pub use self::calls::{CallCheck, Expected, ExpectedCall};
pub use self::command::{Command, Verdict};
use self::extract::{bare, chosen_letter, folded, has_phrase, last_number, unfenced, yes_or_no};
pub use self::math::{final_answer, plain_number};
use crate::{Answer, ToolCache};

/// A JSON Schema must have one of these keywords, or any answer would fit it.
const CONSTRAINTS: [&str; 11] =
    ["type", "properties", "required", "items", "enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not"];

/// The quality check that a class's answers must pass to be good.
#[derive(Clone)]
pub struct Gate {
    /// Grades the requests that have no check of their own.
    pub command: Option<Command>,
    /// The least score from the command that passes.
    pub threshold: f64,
    /// The highest word error rate that passes.
    pub max_wer: f64,
    /// The share of requests that is graded.
    pub sample: f64,
    /// Set if its grader is `tool-call`, which can grade every request of a session.
    pub tools: Option<Arc<ToolCache>>,
}

/// A way to grade an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum GraderKind {
    Exact,
    Contains,
    Regex,
    Number,
    Choice,
    #[strum(serialize = "json-schema")]
    Schema,
    Math,
    #[strum(serialize = "yes-no")]
    YesNo,
    #[strum(serialize = "tool-call")]
    ToolCall,
    Wer,
    Command,
}

/// A built-in grader with one row's expected answers. An answer passes if it matches any of them.
pub enum Check {
    Exact(Vec<String>),
    Contains(Vec<String>),
    Regex(Vec<Regex>),
    /// Each number with how far off an answer may be.
    Number(Vec<(f64, f64)>),
    Choice(Vec<char>),
    /// The flag is set if the schema is of a whole tool call, with its `name` and `arguments`.
    Schema(Arc<jsonschema::Validator>, bool),
    Math(Vec<String>),
    YesNo(Vec<bool>),
    ToolCall(Box<CallCheck>),
    /// The words of each reference. An answer is held to the nearest.
    Wer(Vec<Vec<String>>),
}

impl GraderKind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromStr for GraderKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match &*text.to_lowercase().replace(['-', '_', ' '], "") {
            "exact" | "exactmatch" | "equals" | "match" => Self::Exact,
            "contains" | "includes" | "substring" => Self::Contains,
            "regex" | "regexp" | "pattern" => Self::Regex,
            "number" | "numeric" => Self::Number,
            "choice" | "multiplechoice" | "mcq" => Self::Choice,
            "jsonschema" | "schema" => Self::Schema,
            "math" => Self::Math,
            "yesno" | "boolean" => Self::YesNo,
            "toolcall" | "toolcalls" | "tooluse" | "functioncall" => Self::ToolCall,
            "wer" | "worderrorrate" => Self::Wer,
            "command" => Self::Command,
            _ => {
                return Err(
                    "use exact, contains, regex, number, choice, math, yes-no, json-schema, tool-call, wer or command".into(),
                );
            }
        })
    }
}

impl Gate {
    pub const DEFAULT_MAX_WER: f64 = 0.2;

    /// The gate as the manifest records it, given the checks of its dataset's rows.
    pub(crate) fn record<'a>(&self, checks: impl Iterator<Item = &'a Check>) -> ledger::Gate {
        let kinds: BTreeSet<_> =
            checks.map(Check::kind).chain(self.tools.as_ref().map(|_| GraderKind::ToolCall)).collect();
        let command = self.command.as_ref().map(|command| format!("command {}", command.digest));
        let is_by_words = command.is_none() && kinds.contains(&GraderKind::Wer);
        let threshold = if is_by_words { ((1.0 - self.max_wer) * 1e6).round() / 1e6 } else { self.threshold };
        let graders = kinds.into_iter().map(|kind| kind.name().to_owned()).chain(command).collect();
        ledger::Gate { graders, threshold, sample: self.sample }
    }
}

impl Check {
    /// `None` for a command, which does its own checking, and for a [`CallCheck`], which needs the request. A tolerance
    /// is a number, or a share such as `1%`.
    pub fn new(kind: GraderKind, expected: &Value, tolerance: Option<&str>) -> Result<Option<Self>, String> {
        fn each<T>(expected: &Value, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
            let all = match expected {
                Value::Array(all) if !all.is_empty() => all,
                one => std::slice::from_ref(one),
            };
            let one = |value: &Value| match value {
                Value::String(text) if !text.trim().is_empty() => read(text),
                Value::Number(_) | Value::Bool(_) => read(&value.to_string()),
                Value::Object(_) => {
                    Err("it is an object. Give text, or set the grader to json-schema".into())
                }
                _ => Err("it is empty. Give the answer that is expected".into()),
            };
            all.iter().map(one).collect()
        }
        Ok(Some(match kind {
            GraderKind::Command | GraderKind::ToolCall => return Ok(None),
            GraderKind::Exact => Self::Exact(each(expected, |text| Ok(bare(text)))?),
            GraderKind::Contains => Self::Contains(each(expected, |text| Ok(folded(text)))?),
            GraderKind::Regex => Self::Regex(each(expected, |text| {
                Regex::new(text).map_err(|error| {
                    let error = error.to_string();
                    let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                    format!("it is not a valid regular expression ({cause}). Correct it")
                })
            })?),
            GraderKind::Number => Self::Number(each(expected, |text| {
                let number =
                    last_number(text).ok_or("it holds no number. Give one, or choose another grader")?;
                Ok((number, leeway(number, tolerance.unwrap_or("0"))?))
            })?),
            GraderKind::Choice => Self::Choice(each(expected, |text| {
                chosen_letter(&text.to_uppercase()).ok_or_else(|| {
                    "it is not a letter. Give A, B, C and so on, or the text of one of the choices".into()
                })
            })?),
            GraderKind::Wer => Self::Wer(each(expected, |text| {
                let words = Some(word_errors::words(text)).filter(|words| !words.is_empty());
                words.ok_or_else(|| "it has no word. Give the words that are spoken".into())
            })?),
            GraderKind::Math => Self::Math(each(expected, |text| Ok(math::normal_form(text)))?),
            GraderKind::YesNo => Self::YesNo(each(expected, |text| match text.trim() {
                "1" => Ok(true),
                "0" => Ok(false),
                text => yes_or_no(text).ok_or_else(|| "it is neither yes nor no. Give true or false".into()),
            })?),
            GraderKind::Schema => {
                let parsed = expected.as_str().and_then(|text| serde_json::from_str(text).ok());
                let schema = parsed.as_ref().unwrap_or(expected);
                if !CONSTRAINTS.iter().any(|&keyword| schema.get(keyword).is_some()) {
                    return Err(
                        "it is not a JSON Schema, or is one that accepts any answer. Give it a `type`".into(),
                    );
                }
                let validator = jsonschema::validator_for(schema).map_err(|error| {
                    format!("it is not a self-contained JSON Schema ({:.200}). Correct it", error.to_string())
                })?;
                let is_of_call =
                    ["name", "arguments"].iter().all(|&key| schema["properties"].get(key).is_some());
                Self::Schema(Arc::new(validator), is_of_call)
            }
        }))
    }

    /// Everything that a grade depends on besides the expected answer as it was written, for a dataset's
    /// digest.
    pub fn terms(&self) -> String {
        match self {
            Self::Number(numbers) => format!("{numbers:?}"),
            Self::ToolCall(check) => check.terms(),
            _ => self.kind().name().into(),
        }
    }

    /// The words in the shortest answer that passes. A word is at least a token.
    pub fn fewest_words(&self) -> usize {
        let (Self::Exact(texts) | Self::Contains(texts)) = self else { return 1 };
        texts.iter().map(|text| text.split(' ').count()).min().unwrap_or(1)
    }

    pub fn kind(&self) -> GraderKind {
        match self {
            Self::Exact(_) => GraderKind::Exact,
            Self::Contains(_) => GraderKind::Contains,
            Self::Regex(_) => GraderKind::Regex,
            Self::Number(_) => GraderKind::Number,
            Self::Choice(_) => GraderKind::Choice,
            Self::Schema(..) => GraderKind::Schema,
            Self::ToolCall(_) => GraderKind::ToolCall,
            Self::Math(_) => GraderKind::Math,
            Self::Wer(_) => GraderKind::Wer,
            Self::YesNo(_) => GraderKind::YesNo,
        }
    }

    /// A grader of text sees each tool call after the text, as its name and then its arguments.
    pub fn grade(&self, Answer { text, calls }: &Answer) -> Grade {
        let answer = &calls.iter().fold(text.clone(), |text, call| text + &call.name + &call.arguments);
        let passes = match self {
            Self::Exact(expected) => expected.contains(&bare(answer)),
            Self::Contains(expected) => expected.iter().any(|part| has_phrase(&folded(answer), part)),
            Self::Regex(patterns) => patterns.iter().any(|pattern| pattern.is_match(answer.trim())),
            Self::Number(expected) => {
                last_number(math::boxed(answer).unwrap_or(answer)).is_some_and(|found| {
                    expected.iter().any(|(number, leeway)| (found - number).abs() <= *leeway)
                })
            }
            Self::Choice(letters) => chosen_letter(answer).is_some_and(|letter| letters.contains(&letter)),
            Self::Math(expected) => expected.iter().any(|expected| math::agrees(answer, expected)),
            Self::Wer(references) => return word_errors::grade(references, answer, Gate::DEFAULT_MAX_WER).0,
            Self::YesNo(expected) => yes_or_no(answer).is_some_and(|said| expected.contains(&said)),
            Self::Schema(schema, _) if calls.is_empty() => {
                serde_json::from_str(unfenced(answer)).is_ok_and(|json| schema.is_valid(&json))
            }
            Self::Schema(schema, is_of_call) => calls.iter().all(|call| fits(call, schema, *is_of_call)),
            Self::ToolCall(check) => check
                .fault(calls)
                .inspect(|fault| log::debug!("an answer fails tool-call: {fault}"))
                .is_none(),
        };
        if passes { Grade::Pass } else { Grade::Fail }
    }
}

fn fits(call: &ToolCall, schema: &jsonschema::Validator, is_of_call: bool) -> bool {
    call.parsed().is_some_and(|arguments| {
        schema.is_valid(&if is_of_call {
            json!({"name": call.name, "arguments": arguments})
        } else {
            arguments
        })
    })
}

/// How far from `number` an answer may be.
fn leeway(number: f64, tolerance: &str) -> Result<f64, String> {
    let (text, scale) =
        tolerance.trim().strip_suffix('%').map_or((tolerance, 1.0), |share| (share, number.abs() / 100.0));
    let Ok(amount @ 0.0..=f64::MAX) = text.trim().replace(',', ".").parse() else {
        return Err("its tolerance is not a number or a share. Write one like 0.01 or 1%".into());
    };
    // Decimals are not exact in binary.
    Ok(amount * scale + number.abs() * 2.0 * f64::EPSILON)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_grades(kind: &str, expected: Value, tolerance: Option<&str>, right: &[&str], wrong: &[&str]) {
        let check = Check::new(kind.parse().unwrap(), &expected, tolerance).unwrap().unwrap();
        for (answers, grade) in [(right, Grade::Pass), (wrong, Grade::Fail), (&[""], Grade::Fail)] {
            for &text in answers {
                let answer = Answer { text: text.into(), calls: Vec::new() };
                assert_eq!(check.grade(&answer), grade, "{kind} {expected}: {text:?}");
            }
        }
    }

    #[test]
    fn text_is_matched_whatever_its_case_and_wrapping() {
        assert_grades(
            "exact",
            json!("New York"),
            None,
            &[" new  york.\n", "**New York**"],
            &["New York City"],
        );
        assert_grades(
            "contains",
            json!(["4", "four"]),
            None,
            &["It is 4.", "Four!"],
            &["42", "fourteen", "4.5", "0.4", "-4", "4,200"],
        );
        assert_grades("contains", json!("да"), None, &["Да."], &["когда"]);
        assert_grades("contains", json!("北京"), None, &["首都是北京市"], &["南京"]);
        assert_grades("regex", json!(r"^\d{4}$"), None, &["2026\n"], &["in 2026"]);
    }

    #[test]
    fn the_last_number_is_the_answer() {
        assert_grades(
            "number",
            json!("#### 1,250"),
            None,
            &["1000 + 250 = $1,250.", "1250.0", "1.25e3"],
            &["1250 or 3", "-1250"],
        );
        assert_grades(
            "number",
            json!(2),
            None,
            &["4/2", "2 m^3", r"\frac{6}{3}"],
            &["1/2", "9 m^2", r"\frac{1}{2}"],
        );
        assert_grades("number", json!(1e13), None, &["10{,}000{,}000{,}000{,}000"], &["10000000000001"]);
        assert_grades("number", json!(-3), None, &["5-8 = -3"], &["8-3"]);
        assert_grades("number", json!(200), Some("1%"), &["202", "198.5"], &["203"]);
    }

    #[test]
    fn a_choice_is_one_letter_and_a_list_of_them_is_none() {
        let right = [
            "A",
            "(a)",
            "A. Mars",
            "B is tempting. The answer is A.",
            "**Answer: A**",
            "答案是A",
            "The answer is A since it is red",
        ];
        let wrong = [
            "A planet like B",
            "A. Mars\nB. Venus",
            "The answer is A planet",
            "Answer: B",
            "Answer: A, B",
            "The answer is A or B",
        ];
        assert_grades("multiple_choice", json!("a"), None, &right, &wrong);
    }

    #[test]
    fn a_result_is_the_same_however_it_is_typeset() {
        let right = [r"So $\boxed{\dfrac12}$ of the 8 remain.", "The answer is 0.5.", "That leaves 1/2"];
        assert_grades(
            "math",
            json!(r"\frac{1}{2}"),
            None,
            &right,
            &[r"\boxed{2}, not 1/2", r"\boxed{\frac{1}{2"],
        );
        let right = [r"\boxed{x = 2 \sqrt3}", r"The answer is $2\sqrt{3}$."];
        assert_grades("math", json!(r"2\sqrt{3}"), None, &right, &[r"\boxed{3}", "2"]);
        assert_grades(
            "math",
            json!(3),
            None,
            &[r"\boxed{3^\circ}", r"\boxed{3\text{ cm}}"],
            &[r"\boxed{2\sqrt{3}}"],
        );
        assert_grades("number", json!(42), None, &[r"\boxed{42} in 6 rows"], &[r"\boxed{6} rows of 42"]);
    }

    #[test]
    fn yes_is_true_and_an_answer_that_says_both_is_neither() {
        let right =
            ["Yes, and no toll is due.", "**True**", "It has no gate, so the answer is yes.", "是的。"];
        assert_grades(
            "yes-no",
            json!(true),
            None,
            &right,
            &["No.", "Nobody knows", "Maybe yes, maybe no", "不是"],
        );
    }

    #[test]
    fn json_must_be_the_whole_answer_and_fit_its_schema() {
        let schema =
            json!({"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}}});
        let wrong = [r#"{"age": "3"}"#, "{}", r#"Sure: {"age": 3}"#];
        assert_grades("json-schema", schema, None, &[r#"{"age": 3}"#, "```json\n{\"age\": 3}\n```"], &wrong);
    }

    #[test]
    fn an_expectation_that_cannot_be_checked_is_refused() {
        for (kind, expected) in [
            ("contains", json!(" ")),
            ("exact", json!([])),
            ("regex", json!("(")),
            ("number", json!("many")),
            ("choice", json!(2)),
            ("schema", json!({"type": "thing"})),
            ("schema", json!({"age": 3})),
            ("schema", json!({"$ref": "other.json"})),
        ] {
            assert!(Check::new(kind.parse().unwrap(), &expected, None).is_err(), "{kind} {expected}");
        }
    }
}
