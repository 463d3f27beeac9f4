//! Spacing in a Chinese message that is put together from parts.
//!
//! Chinese has a space between its own characters and Latin ones, and none among its own. A message cannot know which
//! of them an argument will begin or end with, so the space is settled where they meet. Inside a part nothing changes.

/// Marks where two parts meet. It is a noncharacter, which Unicode keeps for such private use.
pub(crate) const SEAM: &str = "\u{fdd0}";

/// The text without its seams, and with the right space at each.
pub(crate) fn spaced(text: &str) -> String {
    let mut whole = String::with_capacity(text.len());
    for part in text.split(SEAM) {
        let (before, after) = (whole.trim_end_matches(' '), part.trim_start_matches(' '));
        match before.chars().next_back().zip(after.chars().next()).and_then(space_between) {
            Some(space) => {
                whole.truncate(before.len());
                whole.extend([space, after]);
            }
            None => whole.push_str(part),
        }
    }
    whole
}

/// `None` if neither is Chinese, so that the message's own spacing stands.
fn space_between((left, right): (char, char)) -> Option<&'static str> {
    let is_character = |c| matches!(c, '\u{4e00}'..='\u{9fff}');
    let is_punctuation = |c| matches!(c, '\u{3001}'..='\u{303f}' | '！'..='～');
    if is_punctuation(left) || is_punctuation(right) || is_character(left) && is_character(right) {
        Some("")
    } else if is_character(left) && right.is_ascii_alphanumeric()
        || left.is_ascii_graphic() && is_character(right)
    {
        Some(" ")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use crate::{Language, Text, all_of, label, percentile, run};

    #[test]
    fn a_space_separates_chinese_from_latin_whatever_the_arguments_are() {
        let within = |metric| label::within(metric, "1s");
        for (text, expected) in [
            (run::too_slow(2u64, label::ttft(), "1s"), "2 个 TTFT 超过 1s"),
            (run::too_slow(2u64, label::e2e(), "1s"), "2 个端到端延迟超过 1s"),
            (percentile::mean_of(label::ttft()), "平均 TTFT"),
            (percentile::mean_of(label::e2e()), "平均端到端延迟"),
            (all_of([within(label::ttft()), within(label::e2e())]), "TTFT ≤ 1s 且端到端延迟 ≤ 1s"),
            (label::imported(Text::plain("厂商 日志v2.csv")), "导入自厂商 日志v2.csv"),
        ] {
            assert_eq!(text.get(Language::Chinese), expected);
        }
    }
}
