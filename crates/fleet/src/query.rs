//! The little of PromQL's meaning that bears on an autoscaler.

use regex::Regex;

/// Without its labels, ranges and templates, whose signs mean nothing here.
fn bare(query: &str) -> String {
    pattern(r#""[^"]*"|\{(?:"[^"]*"|[^}])*\}|\[[^\]]*\]|<<[^>]*>>"#).replace_all(query, "").into_owned()
}

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// It gives one pod's figure, such as their mean, and not their total.
pub(crate) fn is_of_one_pod(query: &str) -> bool {
    let query = bare(query);
    let picks = pattern(r"^[\s(]*(avg|max|min)\s*(\(|by\b)").is_match(&query);
    let is_of_totals = pattern(r"\bsum\s*\(").is_match(&query) && !pattern(r"\bby\b").is_match(&query);
    picks && !is_of_totals || pattern(r"/\s*count\s*\(").is_match(&query)
}

/// Its value is not in its metric's unit. A mean and a share of memory are.
pub(crate) fn has_arithmetic(query: &str) -> bool {
    let query = pattern(r"/\s*count\s*\(").replace(&bare(query), "(").into_owned();
    query.contains(['(', ' ']) && query.contains(['+', '-', '*', '/']) && !query.contains("memory_total")
}

pub(crate) fn is_balanced(query: &str) -> bool {
    let query = bare(query);
    query.matches('(').count() == query.matches(')').count() && !query.contains(['{', '}', '[', ']', '"'])
}
