//! The options of a multiple-choice question, in any of the published layouts.

use std::collections::BTreeMap;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::record::{Record, Result, unpacked};
use crate::columns::{Name, is_among};
use crate::json;
use crate::table::simplified;

/// The letters A to P, which the `choice` grader knows.
const MOST: usize = 16;
/// What comes before the letter or number in the name of a column that holds one option.
const STEMS: &str = "option options opt op choice choices candidate alternative ending sol mcanswer 选项";
/// The same for columns that may as well hold other things: operands such as `a` and `b`, or further right answers.
const UNSURE_STEMS: [&str; 3] = ["", "answer", "ans"];

/// A question's options, which are lettered from A when they are sent.
#[derive(Default)]
pub(super) struct Choices {
    pub texts: Vec<String>,
    /// The file's own name for each, if it has one.
    pub labels: Vec<String>,
    /// The indices of those that the options themselves mark as right.
    pub right: Vec<usize>,
    /// The number that the columns' names give the first, which the answers need not follow.
    pub first: u32,
}

impl Choices {
    pub fn take(record: &mut Record) -> Result<Option<Self>> {
        let problem = r#"its choices are not a list of 2 to 16 texts. Write them as in ["red", "blue"]"#;
        let listed =
            record.take("choices").map(unpacked).filter(|it| json::text(it).is_some_and(|it| it != "[]"));
        let found = match listed {
            Some(value) => Some(Self::of_value(value).ok_or(problem)?),
            None => Self::of_columns(record).or_else(|| Self::of_right_and_wrong(record)),
        };
        let Some(mut choices) = found else { return Ok(None) };
        if !(2..=MOST).contains(&choices.texts.len()) {
            return Err(problem.into());
        }
        choices.strip_letters();
        Ok(Some(choices))
    }

    /// The options as they follow the question.
    pub fn listing(&self) -> String {
        let lines = ('A'..).zip(&self.texts).map(|(letter, text)| format!("\n{letter}. {text}"));
        lines.chain(["\nAnswer with the letter.".into()]).collect()
    }

    fn of_value(value: Value) -> Option<Self> {
        let texts = |list: &Value| list.as_array()?.iter().map(json::text).collect::<Option<Vec<_>>>();
        let labelled = |(labels, texts)| Self { texts, labels, ..Self::default() };
        match &value {
            Value::Array(options) if options.iter().all(Value::is_object) => {
                let part =
                    |option: &Value, keys: [&str; 3]| keys.iter().find_map(|&key| json::text(&option[key]));
                let pair = |it| {
                    Some((
                        part(it, ["label", "key", "id"]).unwrap_or_default(),
                        part(it, ["text", "value", "content"])?,
                    ))
                };
                options.iter().map(pair).collect::<Option<(Vec<_>, Vec<_>)>>().map(labelled)
            }
            Value::String(text) => Some(labelled((Vec::new(), split_at_letters(text)))),
            Value::Array(_) => Some(labelled((Vec::new(), texts(&value)?))),
            Value::Object(_) if value["text"].is_array() => {
                let (labels, texts) = (texts(&value["label"]).unwrap_or_default(), texts(&value["text"])?);
                (labels.len() <= texts.len()).then(|| labelled((labels, texts)))
            }
            Value::Object(_) if value["choices"].is_array() => {
                let marks = value["labels"].as_array()?.iter().map(|mark| *mark == 1);
                Self::shuffled(texts(&value["choices"])?.into_iter().zip(marks).collect())
            }
            Value::Object(options) if options.keys().all(|key| key.len() == 1) && !is_scores(options) => {
                Some(labelled(
                    options.iter().filter_map(|(key, text)| Some((key.clone(), json::text(text)?))).unzip(),
                ))
            }
            Value::Object(options) if is_scores(options) => Self::shuffled(
                options.iter().map(|(text, score)| (text.clone(), score.as_f64() == Some(1.0))).collect(),
            ),
            _ => None,
        }
    }

    /// Options in columns of their own, such as `A` to `D`, `option1` and `option2`, or `choice_a` and so on.
    fn of_columns(record: &mut Record) -> Option<Self> {
        let mut series = BTreeMap::<_, BTreeMap<u32, String>>::new();
        for (column, _) in &record.others {
            let name = simplified(column);
            let Some(last) = name.chars().next_back().filter(char::is_ascii_alphanumeric) else { continue };
            let stem = &name[..name.len() - 1];
            if is_among(stem, STEMS) || UNSURE_STEMS.contains(&stem) {
                let place = last.to_digit(10).unwrap_or_else(|| u32::from(last) - u32::from('a'));
                series
                    .entry((stem.to_owned(), last.is_alphabetic()))
                    .or_default()
                    .insert(place, column.clone());
            }
        }
        let expected = record.get("expected").and_then(json::text);
        let expected = expected.as_deref().map(str::trim);
        let letters = expected.map(|it| it.trim_matches(['(', ')', '[', ']', '"', '.']));
        let expects_letter = letters.is_some_and(|it| matches!(it.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z']));
        let expected_number = expected.and_then(|it| it.parse::<usize>().ok());
        let (first, columns) = series.into_iter().find_map(|((stem, is_lettered), columns)| {
            let first = u32::from(!is_lettered && !columns.contains_key(&0));
            // One cell may be empty, as when a spreadsheet takes the option "None" for a blank.
            let goes_on = |place: &u32| columns.contains_key(place) || columns.contains_key(&(place + 1));
            let run: Vec<_> =
                (first..).take_while(goes_on).map(|place| columns.get(&place).cloned()).collect();
            let fewest = if stem.is_empty() && !expects_letter { 3 } else { 2 };
            let own = || record.others.iter().filter(|(column, _)| columns.values().any(|it| it == column));
            let are_options = match (&*stem, is_lettered) {
                ("", true) => {
                    own().any(|(_, value)| json::text(value).is_some_and(|it| it.parse::<f64>().is_err()))
                        || expected_number.is_none_or(|number| number <= run.len())
                        || own().any(|(_, value)| json::text(value).as_deref() == expected)
                }
                ("answer" | "ans", true) => expected.is_some(),
                ("" | "answer" | "ans", false) => {
                    expects_letter || expected_number.is_some_and(|number| number <= run.len())
                }
                _ => true,
            };
            (run.iter().flatten().count() >= fewest && are_options).then_some((first, run))
        })?;
        let mut text = |column: Option<String>| {
            json::text(&record.take_others(|it| Some(it) == column.as_deref()).pop()?.1)
        };
        let texts =
            columns.into_iter().map(|column| text(column).unwrap_or_default().trim().into()).collect();
        Some(Self { texts, first, ..Self::default() })
    }

    /// A right answer beside wrong ones, as in GPQA and SciQ.
    fn of_right_and_wrong(record: &mut Record) -> Option<Self> {
        let right = json::text(record.get("expected").filter(|it| !it.is_array() && !it.is_object())?)?;
        let is_wrong = |column: &str| {
            let name = Name::new(column);
            name.has("incorrect wrong distractor distractors")
                && name.has_only("incorrect wrong distractor distractors answer answers best")
        };
        let mut options = vec![(right, true)];
        record.others.retain(|(column, value)| match is_wrong(column).then(|| unpacked(value.clone())) {
            Some(Value::Array(all)) => {
                options.extend(all.iter().filter_map(json::text).map(|text| (text, false)));
                false
            }
            // Several in one text have no sure separator.
            Some(one) if !column.ends_with('s') => {
                options.extend(json::text(&one).map(|text| (text, false)));
                false
            }
            _ => true,
        });
        if options.len() < 2 {
            return None;
        }
        record.take("expected");
        Self::shuffled(options)
    }

    /// Files that mark the right option list it first, so these are ordered by a hash of all their texts.
    fn shuffled(mut options: Vec<(String, bool)>) -> Option<Self> {
        options.sort();
        let all = options.iter().fold(Sha256::new(), |hash, (text, _)| hash.chain_update(text));
        options.sort_by_cached_key(|(text, _)| all.clone().chain_update(text).finalize().to_vec());
        let right: Vec<_> = (0..options.len()).filter(|&at| options[at].1).collect();
        let texts = options.into_iter().map(|(text, _)| text.trim().into()).collect();
        (!right.is_empty()).then(|| Self { texts, right, ..Self::default() })
    }

    /// Takes off letters that the texts have already, as in `(A) red`, which would be listed twice.
    fn strip_letters(&mut self) {
        let bare = |(letter, text): (char, &String)| {
            let rest = text.trim_start_matches(['(', '（']).strip_prefix(letter)?;
            Some(rest.strip_prefix(['.', ')', '）', '、', ':', '．'])?.trim_start().to_owned())
        };
        if let Some(texts) = ('A'..).zip(&self.texts).map(bare).collect() {
            self.texts = texts;
        }
    }
}

/// The options of one text such as `A) red B) blue`, or none if it does not open with the first letter.
fn split_at_letters(text: &str) -> Vec<String> {
    let after_mark = |rest: &str, letter: char| {
        let rest = rest.strip_prefix('(').unwrap_or(rest).strip_prefix(letter)?;
        Some(rest.trim_start_matches(' ').strip_prefix([')', '.', ':', '、', '．'])?.len())
    };
    let mut rest = text.trim();
    let (mut options, first) = (Vec::new(), if after_mark(rest, 'a').is_some() { 'a' } else { 'A' });
    for (letter, next) in (first..).zip((first..).skip(1)).take(MOST + 1) {
        let Some(left) = after_mark(rest, letter) else { break };
        rest = &rest[rest.len() - left..];
        let mut starts = rest.match_indices([' ', '\n']).map(|(at, _)| at + 1);
        let end = starts.find(|&at| after_mark(&rest[at..], next).is_some()).unwrap_or(rest.len());
        options.push(rest[..end].trim_matches([' ', '\n', ',']).to_owned());
        rest = &rest[end..];
    }
    options
}

/// Whether an object gives each option's text a score of 0 or 1, as BIG-bench and TruthfulQA do.
fn is_scores(options: &serde_json::Map<String, Value>) -> bool {
    options.values().all(|score| score.as_f64().is_some_and(|score| score == 0.0 || score == 1.0))
}
