//! The result of a worked answer, and whether two ways of writing a result agree. It does no algebra.

use std::sync::LazyLock;

use regex::Regex;

use super::extract::{last_number, pattern};

/// What the last `\boxed{…}` holds.
pub(super) fn boxed(text: &str) -> Option<&str> {
    let after = text[text.rfind(r"\boxed")? + r"\boxed".len()..].trim_start();
    let Some(inside) = after.strip_prefix('{') else { return after.split(['$', ' ', '\n']).next() };
    let mut depth = 1;
    let is_end = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    };
    Some(&inside[..inside.find(is_end)?])
}

/// The result that a text marks as such: after `####` on its last line, in a box, or after a closing "the answer is".
pub fn final_answer(text: &str) -> Option<&str> {
    static STATED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(?:answer is|answer:|答案[是为：])[\s:：*]*([^\n]+?)[\s.。*]*$"));
    let last_line = text.trim_end().lines().next_back()?;
    let marked = last_line.rsplit_once("####").map(|(_, result)| result);
    let stated = || Some(STATED.captures(last_line)?.get(1)?.as_str());
    marked.or_else(|| boxed(text)).or_else(stated).map(str::trim).filter(|result| !result.is_empty())
}

/// A result without the spacing, sizing and units that do not change it.
pub(super) fn normal_form(text: &str) -> String {
    static RULES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let rules = [
            (r"([0-9}])\s*\\(?:text|mbox)\{\s[^}]*\}(?:\^\{?[0-9]\}?)?\s*$", "$1"),
            (r"\\(?:text|textbf|mathrm|mathbf|mbox)\{([^{}]*)\}", "$1"),
            (r"\\left|\\right|\\[!,;()\[\]]|\^\{?\\circ\}?|°|\\?[$%]|\s", ""),
            (r"\\[dt]frac", r"\frac"),
            (r"\\frac([0-9])", r"\frac{$1}"),
            (r"(\\frac\{[^{}]*\}|\\sqrt|\^|_)([0-9a-z])", "$1{$2}"),
            (r"\{,\}", ","),
            (r"^[a-z]=|\.$", ""),
        ];
        rules.map(|(from, to)| (pattern(from), to)).into()
    });
    RULES.iter().fold(text.to_lowercase(), |text, (from, to)| from.replace_all(&text, *to).into_owned())
}

/// The value of a result that is one number or fraction and nothing else.
pub fn plain_number(text: &str) -> Option<f64> {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^[-−]?(?:(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]*)\.?[0-9]*(?:/[0-9]+|e[-+]?[0-9]+)?|\\frac\{[0-9]+\}\{[0-9]+\})$",
        )
    });
    let text = normal_form(text);
    if PLAIN.is_match(&text) { last_number(&text) } else { None }
}

/// Whether an answer's result is `expected`, which is in normal form. In prose, the result is the last number.
pub(super) fn agrees(answer: &str, expected: &str) -> bool {
    let result = final_answer(answer).unwrap_or(answer);
    let is_prose = boxed(answer).is_none() && !result.contains('\\');
    let value = if is_prose { last_number(result) } else { plain_number(result) };
    let is_same = |(a, b): (f64, f64)| (a - b).abs() <= b.abs() * 1e-12;
    normal_form(result) == expected || value.zip(plain_number(expected)).is_some_and(is_same)
}
