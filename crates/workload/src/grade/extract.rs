//! Extracts what a model's answer says from its formatting.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const DIGITS: &str = r"(?:(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?|\B\.[0-9]+)(?:[eE][-+]?[0-9]+)?";

/// The text in lower case, with single spaces.
pub(super) fn folded(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The folded text without the quotes, emphasis or full stop that a model puts around a short answer.
pub(super) fn bare(text: &str) -> String {
    let is_wrapping = |c: char| "\"'`*“” ".contains(c);
    let folded = folded(text);
    let inner =
        folded.trim_start_matches(is_wrapping).trim_end_matches(|c| is_wrapping(c) || ".。!".contains(c));
    if inner.is_empty() { folded } else { inner.to_owned() }
}

/// Whether `text` contains `part` as whole words and numbers, so that neither 42 nor 4.5 contains 4.
pub(super) fn has_phrase(text: &str, part: &str) -> bool {
    // From Thai on in Unicode, most scripts have no spaces, and so no word boundaries.
    let is_word = |c: char| c.is_alphanumeric() && c < '\u{e00}';
    let is_digit = |c: char| c.is_ascii_digit();
    let mut starts = text.char_indices().map(|(at, _)| at).filter(|&at| text[at..].starts_with(part));
    starts.any(|at| {
        let (before, after) = (&text[..at], &text[at + part.len()..]);
        let is_signed = before.strip_suffix(['-', '−']).is_some_and(|rest| !rest.ends_with(is_word));
        let has_lead = before.strip_suffix(['.', ',']).is_some_and(|rest| rest.ends_with(is_digit));
        let has_tail = after.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(is_digit));
        !(part.starts_with(is_word) && before.ends_with(is_word)
            || part.ends_with(is_word) && after.starts_with(is_word)
            || part.starts_with(is_digit) && (is_signed || has_lead)
            || part.ends_with(is_digit) && has_tail)
    })
}

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("our own patterns are valid")
}

/// The last number in a text, since a worked answer ends in its result. A dash after a digit is a subtraction
/// or a range, and a unit's exponent is not a number.
pub(super) fn last_number(text: &str) -> Option<f64> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("({DIGITS})(?:/({DIGITS}))?")));
    static FRACTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\[dt]?frac\{([0-9.]+)\}\{([0-9.]+)\}"));
    static POWER: LazyLock<Regex> = LazyLock::new(|| pattern(r"([A-Za-z}])\^\{?-?[0-9]+"));
    let text = text.replace("{,}", ",");
    let text = FRACTION.replace_all(&text, "$1/$2");
    let text = POWER.replace_all(&text, "$1");
    let found = NUMBER.captures_iter(&text).last()?;
    let before = text[..found.get(0)?.start()].trim_end_matches('$').strip_suffix(['-', '−']);
    let is_negative = before.is_some_and(|before| !before.ends_with(|c: char| c.is_ascii_alphanumeric()));
    let part =
        |at: usize| found.get(at).map_or("1", |part| part.as_str()).replace(',', "").parse::<f64>().ok();
    let number = part(1)? / part(2)?;
    Some(if is_negative { -number } else { number })
}

/// The letter that an answer picks: the last that it calls its answer, else one that stands alone or opens it.
pub(super) fn chosen_letter(text: &str) -> Option<char> {
    static STATED: LazyLock<Regex> = LazyLock::new(|| {
        let lead = r"(?:(?i:answer\s*(?:is)?)|答案是?|\\boxed\{)[\s:：*(（]*";
        pattern(&format!(r"{lead}([A-P])(?:$|[^A-Za-z' ]| [^a-z]| (?:because|since|as|which)\b)"))
    });
    static ALONE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[\s*(（]*([A-Pa-p])(?:[\s*.)）]*$|[*.):）、]+\s)"));
    static ANOTHER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)(?:^|\s)\(?[A-P][.)]\s"));
    static LISTED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^[*)）]* *(?:[,/&、，和或]|or|and) *[*(（]*[A-H](?:$|[^A-Za-z' ]| (?:or|and)\b)")
    });
    let alone = || ALONE.captures(text).filter(|found| !ANOTHER.is_match(&text[found[0].len()..]));
    let is_single =
        |found: &Captures| found.get(1).is_some_and(|letter| !LISTED.is_match(&text[letter.end()..]));
    STATED.captures_iter(text).last().or_else(alone).filter(is_single)?[1].to_uppercase().chars().next()
}

/// Whether an answer says yes or no: as what it calls its answer, else as its first word, else as its last.
pub(super) fn yes_or_no(text: &str) -> Option<bool> {
    const WORD: &str = r"((?:yes|no|true|false)\b|不是|不对|是|否|对|错)";
    static PLACES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            format!(r"(?:answer\s*(?:is)?|答案[是为]?)\W*{WORD}"),
            format!(r"^\W*{WORD}"),
            format!(r"(?:[.:\n]|\bis)\W+{WORD}\W*$"),
        ]
        .map(|place| pattern(&place))
    });
    let text = text.to_lowercase();
    let found = PLACES.iter().find_map(|place| place.captures_iter(&text).last())?;
    Some(matches!(&found[1], "yes" | "true" | "是" | "对"))
}

/// The text inside a Markdown code block, where models often put JSON, or else the whole answer.
pub(super) fn unfenced(answer: &str) -> &str {
    let inside = answer.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(answer, |inside| inside.trim_start_matches("json"))
}
