//! Text from a server or a file stays text, and enums are spelled as JSON spells them.

/// Spells out control characters and direction overrides, which could otherwise rewrite the screen.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A text with a capital for its first letter.
pub(crate) fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// An enum's name in JSON.
pub(crate) fn json_name(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn control_sequences_are_spelled_out() {
        assert_eq!(super::printable("吞吐 \"a\"\x1b[2J\n\u{202e}"), r#"吞吐 "a"\u{1b}[2J\n\u{202e}"#);
    }
}
