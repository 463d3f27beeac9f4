//! Prometheus' text format. Types are not read, since the vocabulary knows those of the names that it uses.

use std::borrow::Cow;

/// One line of Prometheus text.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample<'a> {
    pub name: &'a str,
    pub labels: Vec<(&'a str, Cow<'a, str>)>,
    pub value: f64,
}

/// Parses a whole scrape. One bad line fails it, since a sum that lacked that line would be wrong.
pub fn parse_samples(text: &str) -> Result<Vec<Sample<'_>>, String> {
    let lines =
        (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    lines
        .map(|(number, line)| sample(line).ok_or_else(|| format!("its line {number} is not Prometheus text")))
        .collect()
}

/// A timestamp or an exemplar may follow the value.
fn sample(line: &str) -> Option<Sample<'_>> {
    let (sample, rest) = selector(line)?;
    Some(Sample { value: rest.split_whitespace().next()?.parse().ok()?, ..sample })
}

/// Parses a metric's name and any labels, and returns the text after them.
pub(crate) fn selector(text: &str) -> Option<(Sample<'_>, &str)> {
    let (name, rest) = word(text)?;
    let mut sample = Sample { name, labels: Vec::new(), value: 0.0 };
    let Some(mut rest) = rest.strip_prefix('{') else { return Some((sample, rest)) };
    loop {
        rest = rest.trim_start_matches([',', ' ']);
        if let Some(after) = rest.strip_prefix('}') {
            return Some((sample, after));
        }
        let (label, after) = word(rest)?;
        let (value, after) = quoted(after.strip_prefix('=')?.trim_start().strip_prefix('"')?)?;
        sample.labels.push((label, value));
        rest = after;
    }
}

fn word(text: &str) -> Option<(&str, &str)> {
    let length = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_:.".contains(c)).unwrap_or(text.len());
    (length > 0).then(|| (&text[..length], text[length..].trim_start()))
}

/// Parses a label's value from just after its opening quote, and returns the text after the closing one.
fn quoted(text: &str) -> Option<(Cow<'_, str>, &str)> {
    let mut is_escaped = false;
    let end = text.bytes().position(|byte| {
        let ends = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    })?;
    let value = &text[..end];
    let rest = &text[end + 1..];
    if !value.contains('\\') {
        return Some((value.into(), rest));
    }
    let parts = value.split("\\\\").map(|part| part.replace("\\n", "\n").replace("\\\"", "\""));
    Some((parts.collect::<Vec<_>>().join("\\").into(), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_labels_values_timestamps_and_exemplars_are_read() {
        let text = "# TYPE a:b gauge\r\na:b{x=\"1} \\\"2\\\\\",y=\"\",} 1e3 1700000000\nc NaN\nd_bucket{le=\"+Inf\"} +Inf # {id=\"7\"} 0.5\n# EOF\n";
        let samples = parse_samples(text).unwrap();
        assert_eq!(
            samples[0],
            Sample { name: "a:b", labels: vec![("x", "1} \"2\\".into()), ("y", "".into())], value: 1000.0 }
        );
        assert!(samples[1].value.is_nan() && samples[2].value.is_infinite() && samples.len() == 3);
    }

    #[test]
    fn what_is_not_that_text_is_refused() {
        for text in ["<html>", "[{\"a\": 1}]", "a 1\nb{x=\"1", "a 1\nb", "Not found"] {
            assert!(parse_samples(text).is_err(), "{text}");
        }
    }
}
