//! Finds the passwords and keys in the URLs of any text, with no need to know them beforehand.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::{is_secret_parameter, looks_like_a_key};

/// Where the text has them, in order. The URLs need not be valid, since an error may quote one that is not.
pub(super) fn secret_ranges(text: &str) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    for url in text.split(|c: char| c.is_whitespace() || "\"<>".contains(c)).flat_map(without_schemes) {
        let (credentials, rest) = split_credentials(url);
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        parts.extend([if looks_like_a_key(user) { user } else { "" }, password]);
        for parameter in rest.split(['?', '&', '#']).skip(1) {
            let parameter = parameter.trim_end_matches(['\'', '`', ')', ',', '.', ';', ':']);
            let (name, value) = parameter.split_once('=').unwrap_or(("", parameter));
            if is_secret_parameter(name, &percent_decode_str(value).decode_utf8_lossy()) {
                parts.push(value);
            }
        }
    }
    let range = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    };
    parts.into_iter().filter(|part| !part.is_empty()).map(range).collect()
}

/// The URLs in one word, each from after its scheme. With no scheme it takes a port to tell `user:password@host:80`
/// from an image's `name:tag@sha256:digest`.
fn without_schemes(word: &str) -> impl Iterator<Item = &str> {
    let port = word.rsplit_once('@').and_then(|(_, host)| host.split_once(':'));
    let is_bare = !word.contains("://")
        && port
            .is_some_and(|(host, port)| host != "sha256" && port.starts_with(|c: char| c.is_ascii_digit()));
    word.split("://").skip(usize::from(!is_bare))
}

/// What stands before the `@`, and the rest. A password may hold a `/` or a `#` that its owner did not escape.
fn split_credentials(url: &str) -> (&str, &str) {
    let authority = url.split(['/', '?', '#']).next().unwrap_or("");
    let has_no_port = authority.split_once(':').is_some_and(|(host, port)| {
        !host.starts_with('[') && !port.bytes().all(|byte| byte.is_ascii_digit())
    });
    match authority.rfind('@').or_else(|| if has_no_port { url.rfind('@') } else { None }) {
        Some(at) => url.split_at(at),
        None => ("", url),
    }
}
