//! The word error rate of a transcript: the words to replace, add or remove, over the words of its reference.

use std::sync::LazyLock;

use ledger::{Grade, WordErrors};
use regex::Regex;

/// A word, or one character of a script that is written without spaces. A number keeps its decimal point, and a tag
/// such as `[music]` stays whole.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}";
    Regex::new(&format!(
        r"\[[^\[\]]{{0,40}}\]|[{unspaced}]|\d+(?:[.,]\d+)+|[\p{{L}}\p{{M}}\p{{N}}--[{unspaced}]]+"
    ))
    .expect("the pattern is valid")
});

/// The words of a text, whatever their case and punctuation.
pub(super) fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace(['\'', '’'], "");
    let spoken = WORD.find_iter(&text).map(|word| word.as_str()).filter(|word| !word.starts_with('['));
    spoken.map(|word| word.replace(',', "")).collect()
}

/// Grades an answer by the reference that it is nearest to. There must be one.
pub(super) fn grade(references: &[Vec<String>], answer: &str, max_wer: f64) -> (Grade, WordErrors) {
    let heard = words(answer);
    let count = |reference: &Vec<String>| {
        // A model that loops may write without end. Each word this far past the reference's length is an error.
        let read = heard.len().min(reference.len() * 4 + 100);
        let errors = strsim::generic_levenshtein(reference, &heard[..read].to_vec()) + heard.len() - read;
        WordErrors { errors: errors as u32, words: reference.len() as u32 }
    };
    let rate = |it: &WordErrors| f64::from(it.errors) / f64::from(it.words);
    let best = references.iter().map(count).min_by(|a, b| rate(a).total_cmp(&rate(b))).unwrap_or_default();
    (if rate(&best) <= max_wer + 1e-9 { Grade::Pass } else { Grade::Fail }, best)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errors(reference: &str, answer: &str) -> (u32, u32) {
        let WordErrors { errors, words } = grade(&[words(reference)], answer, 0.2).1;
        (errors, words)
    }

    #[test]
    fn each_word_that_is_replaced_added_or_left_out_is_one_error() {
        assert_eq!(errors("the cat sat on the mat", "the cat sit on mat today"), (3, 6));
        assert_eq!(errors("one two", ""), (2, 2));
        assert_eq!(errors("one two", &"one ".repeat(500)), (499, 2));
    }

    #[test]
    fn case_punctuation_and_tags_are_no_errors() {
        assert_eq!(errors("IT'S A WELL KNOWN 1200 OR 3.5", " It’s a well-known 1,200, or 3.5!"), (0, 7));
        assert_eq!(errors("ÇA VA", "ça [MUSIC PLAYING] va ?"), (0, 2));
    }

    #[test]
    fn a_script_without_spaces_is_counted_by_characters() {
        assert_eq!(errors("今天天气很好。", "今天 天汽很好"), (1, 6));
        assert_eq!(errors("用GPU推理", "用 gpu 推理"), (0, 4));
    }

    #[test]
    fn a_rate_at_the_limit_passes() {
        let reference = [words("a b c d e")];
        assert_eq!(grade(&reference, "a b c d x", 0.2).0, Grade::Pass);
        assert_eq!(grade(&reference, "a b c x x", 0.2).0, Grade::Fail);
    }
}
