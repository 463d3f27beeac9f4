//! Keeps API keys and passwords out of everything that is stored or shown. Servers repeat them in their
//! errors.

mod spelling;
mod urls;

use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

/// What stands in place of a secret.
pub const MASK: &str = "[redacted]";

/// The values to mask, in whatever way a text escapes them.
#[derive(Clone, Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// A shorter value is a placeholder, and masking it would garble messages.
    const MIN_LENGTH: usize = 4;
    /// A shorter part of a cookie is a setting, such as `true` or `en-US`, unless its name says otherwise.
    const MIN_PART_LENGTH: usize = 6;

    pub fn add(&mut self, secret: &str) {
        // Also the token alone, out of "Bearer TOKEN".
        for part in [secret, secret.rsplit(' ').next().unwrap_or(secret)] {
            if part.len() >= Self::MIN_LENGTH {
                let encoded = [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD].map(|it| it.encode(part));
                self.0.extend(encoded.into_iter().chain([part.to_owned()]));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_all(&mut self, others: &Self) {
        self.0.extend(others.0.iter().cloned());
    }

    /// Adds the value of a header or a query parameter if its name suggests a secret, or if it looks like a key.
    /// A server may repeat a part alone: one cookie, or the password of basic authentication.
    pub fn add_named(&mut self, name: &str, value: &str) {
        self.add_urls(value);
        if !is_secret_parameter(name, value) {
            return;
        }
        self.add(value);
        for (name, part) in value.split([';', ',']).filter_map(|pair| pair.split_once('=')) {
            let part = part.trim_matches([' ', '"']);
            if part.len() >= Self::MIN_PART_LENGTH || is_secret_parameter(name.trim(), part) {
                self.add(part);
                self.add(&percent_decode_str(part).decode_utf8_lossy());
            }
        }
        if let Some(Ok(pair)) = value.strip_prefix("Basic ").map(|encoded| BASE64_STANDARD.decode(encoded))
            && let Some((user, password)) = String::from_utf8_lossy(&pair).split_once(':')
        {
            self.add(password);
            if password.is_empty() || looks_like_a_key(user) {
                self.add(user);
            }
        }
    }

    /// Adds the passwords and keys of the URLs in a text.
    fn add_urls(&mut self, text: &str) {
        for range in urls::secret_ranges(text) {
            self.add(&percent_decode_str(&text[range]).decode_utf8_lossy());
        }
    }

    /// Adds the strings that a JSON value holds under names like `api_key`, and the secrets of its URLs.
    pub fn add_fields(&mut self, value: &Value) {
        match value {
            Value::Object(fields) => {
                for (name, value) in fields {
                    match value {
                        Value::String(text) if names_a_secret(name) => self.add(text),
                        _ => self.add_fields(value),
                    }
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_fields(item)),
            Value::String(text) => self.add_urls(text),
            _ => {}
        }
    }

    /// Adds a declared setting's value if its name leaves no doubt that it is a secret, since masking a
    /// setting hides a difference between runs. The value may be a server's command line, with a secret among
    /// its flags.
    pub fn add_declared(&mut self, name: &str, value: &str) {
        let words: Vec<_> =
            value.split([' ', '=', ',', ';', '"', '\'']).filter(|word| !word.is_empty()).collect();
        self.add_urls(value);
        // A header or a login, as curl takes them. A `$` begins a variable's name.
        for pair in words.windows(2).filter(|pair| !pair[1].starts_with('$')) {
            let header = pair[0].strip_suffix(':').filter(|name| name.contains('-') && names_a_secret(name));
            match (pair[0], pair[1].split_once(':')) {
                ("-u" | "--user", Some((_, password))) if !password.starts_with('$') => self.add(password),
                ("Bearer", _) => self.add(pair[1]),
                _ if header.is_some() && pair[1] != "Bearer" => self.add(pair[1]),
                _ => {}
            }
        }
        let flags =
            words.windows(2).map(|pair| (pair[0], pair[1])).filter(|pair| pair.0.contains(['-', '_']));
        for (name, value) in flags.chain([(name, value)]) {
            let bare = name.to_ascii_lowercase().replace(['-', '_'], "");
            let is_other_key = bare.ends_with("key")
                && bare != "key"
                && !["api", "access", "secret", "private", "auth"].iter().any(|kind| bare.contains(kind));
            let is_number_or_flag = value.parse::<f64>().is_ok() || value.starts_with("--");
            if names_a_secret(name) && !is_other_key && !is_number_or_flag {
                self.add(value);
            }
        }
    }

    pub fn redact(&self, text: &str) -> String {
        if self.is_empty() {
            return text.to_owned();
        }
        let found = text.char_indices().filter_map(|(at, _)| {
            let length = self.0.iter().filter_map(|secret| spelling::length_at(&text[at..], secret)).max()?;
            Some(at..at + length)
        });
        masked(text, found)
    }

    /// Masks a message and then shortens it, in that order so that no cut leaves half a key. A gateway's message
    /// may quote a URL with a key of its own, which is masked too.
    pub fn redact_message(&self, text: &str) -> String {
        const MAX_LENGTH: usize = 500;
        let mut text = mask_urls(&self.redact(text.trim()));
        if text.len() > MAX_LENGTH {
            text.truncate(text.floor_char_boundary(MAX_LENGTH));
            text.push('…');
        }
        text
    }

    pub fn redact_fields(&self, mut fields: Map<String, Value>) -> Map<String, Value> {
        fields.values_mut().for_each(|value| self.redact_json(value));
        fields
    }

    fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|item| self.redact_json(item)),
            _ => {}
        }
    }
}

/// The text, with the password and the keys of each URL in it masked.
pub fn mask_urls(text: &str) -> String {
    masked(text, urls::secret_ranges(text))
}

/// The ranges are in the order of their starts. Those that overlap get one mask.
fn masked(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    let (mut shown, mut done) = (String::with_capacity(text.len()), 0);
    for range in ranges {
        if range.start >= done {
            shown.extend([&text[done..range.start], MASK]);
        }
        done = done.max(range.end);
    }
    shown + &text[done..]
}

fn names_a_secret(name: &str) -> bool {
    const ENDINGS: &str =
        "key token secret password passwd passphrase pwd jwt cookie signature sig credential credentials";
    let name = name.to_ascii_lowercase();
    name.contains("auth") || ENDINGS.split(' ').any(|ending| name.ends_with(ending))
}

/// Whether a header or a query parameter holds a secret. Azure Functions take their key as `code`.
fn is_secret_parameter(name: &str, value: &str) -> bool {
    names_a_secret(name)
        || ["code", "pass", "sas", "sid"].iter().any(|known| name.eq_ignore_ascii_case(known))
        || looks_like_a_key(value)
}

/// A long word is taken for a key. With a slash it may be a path or a model's name, so it must then be base64.
fn looks_like_a_key(value: &str) -> bool {
    let has = |kind: fn(&u8) -> bool| value.as_bytes().iter().any(kind);
    let is_base64 = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
    value.len() >= 20
        && !value.contains(' ')
        && (!value.contains('/') || value.ends_with('=') || is_base64 && is_mixed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_even_where_the_message_is_cut() {
        let mut secrets = Secrets::default();
        secrets.add_named("Authorization", "Bearer sk-0123456789");
        assert_eq!(secrets.redact("bad key sk-0123456789."), "bad key [redacted].");
        assert!(!secrets.redact_message(&format!("{}sk-0123456789", "x".repeat(495))).contains("sk-"));
    }

    #[test]
    fn a_key_is_found_however_it_is_escaped() {
        let mut secrets = Secrets::default();
        secrets.add("k/é+&9%z==");
        for spelling in [
            "k%2F%C3%A9%2B%269%25z%3D%3D",
            "k/%c3%a9%20%269%z%3d=",
            "k%252F%25C3%25A9%252B%25269%2525z%253D%253D",
            r"k\/\u00e9\u002B\u00269%z\x3d=",
            r"k\\\/é &9%z==",
            "k&#x2F;&#233;&plus;&amp;9%z==",
            "ay/DqSsmOSV6PT0",
        ] {
            assert_eq!(secrets.redact(&format!("<{spelling}>")), "<[redacted]>", "{spelling}");
        }
        assert_eq!(secrets.redact("k/é+&9%y== 100% \\ &"), "k/é+&9%y== 100% \\ &");
    }

    #[test]
    fn a_part_that_a_server_repeats_alone_is_masked() {
        let mut secrets = Secrets::default();
        secrets.add_named("cookie", "lang=en; sid=\"a1b2c3d4\"");
        secrets.add_named("authorization", "Basic bWU6aHVudGVyMg==");
        secrets.add("sk-0123456789abcdefghijklmnopqrstuvwxyz");
        assert_eq!(
            secrets.redact("en a1b2c3d4 me hunter2 SK-0123456789ABCDEFGHIJKLMNOP..."),
            "en [redacted] me [redacted] [redacted]..."
        );
    }

    #[test]
    fn only_the_secrets_of_a_url_are_masked() {
        for (text, shown) in [
            ("at 'http://me:p@ss@h/v1?a=1&sig=xyz'.", "at 'http://me:[redacted]@h/v1?a=1&sig=[redacted]'."),
            ("http://a,http://me:p/w#d@h:80", "http://a,http://me:[redacted]@h:80"),
            ("'me:pw@h:80/v1' http://a:b@h", "'me:[redacted]@h:80/v1' http://a:[redacted]@h"),
            ("https://ghp_0123456789abcdefghij@h", "https://[redacted]@h"),
        ] {
            assert_eq!(mask_urls(text), shown);
        }
        let plain =
            "ssh://git@h/r http://[::1]:80/@cf/m?api-version=2024-12-01-preview me@h vllm:v1@sha256:12 ://";
        assert_eq!(mask_urls(plain), plain);
    }

    #[test]
    fn of_declared_settings_only_the_keys_are_masked() {
        let mut secrets = Secrets::default();
        let settings = [
            ("server", "vllm serve m --api-key sk-12345 --port 8000"),
            ("check", "curl -u me:hunter2 -H 'X-Key: abcdef' -H \"X-Token: $TOKEN\""),
            ("routing_key", "session"),
            ("max_token", "8192"),
        ];
        settings.iter().for_each(|(name, value)| secrets.add_declared(name, value));
        assert_eq!(
            settings.map(|(_, value)| secrets.redact(value)),
            [
                "vllm serve m --api-key [redacted] --port 8000",
                "curl -u me:[redacted] -H 'X-Key: [redacted]' -H \"X-Token: $TOKEN\"",
                "session",
                "8192"
            ]
        );
    }

    #[test]
    fn ordinary_fields_are_left_alone() {
        let mut body =
            serde_json::json!({"stop": "</answer>", "extra": {"api_key": "hunter2"}, "max_tokens": 5});
        let mut secrets = Secrets::default();
        secrets.add_fields(&body);
        secrets.redact_json(&mut body);
        assert_eq!(
            body,
            serde_json::json!({"stop": "</answer>", "extra": {"api_key": MASK}, "max_tokens": 5})
        );
    }
}
