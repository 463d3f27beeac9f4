//! Keeps API keys and passwords out of everything that is stored or shown. Servers repeat them in their
//! errors.

use serde_json::{Map, Value};

const MASK: &str = "[redacted]";

/// The values to mask, longest first.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// A shorter value is a placeholder, and masking it would garble messages.
    const MIN_LENGTH: usize = 4;

    pub fn add(&mut self, secret: &str) {
        // Also the token alone, out of "Bearer TOKEN".
        for part in [secret, secret.rsplit(' ').next().unwrap_or(secret)] {
            if part.len() >= Self::MIN_LENGTH {
                self.0.push(part.to_owned());
            }
        }
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_all(&mut self, others: &Self) {
        others.0.iter().for_each(|secret| self.add(secret));
    }

    /// Adds the value of a header or a query parameter if its name suggests a secret, or if it is long enough
    /// to be a key.
    pub fn add_named(&mut self, name: &str, value: &str) {
        if names_a_secret(name) || value.len() >= 20 && !value.contains([' ', '/']) {
            self.add(value);
        }
    }

    /// Adds the strings that a JSON value holds under names like `api_key`.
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
            _ => {}
        }
    }

    /// Adds a declared setting's value if its name leaves no doubt that it is a secret, since masking a
    /// setting hides a difference between runs. The value may be a server's command line, with a secret among
    /// its flags.
    pub fn add_declared(&mut self, name: &str, value: &str) {
        let words: Vec<_> =
            value.split([' ', '=', ',', ';', '"', '\'']).filter(|word| !word.is_empty()).collect();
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
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    /// Masks a message and then shortens it, in that order so that no cut leaves half a key.
    pub fn redact_message(&self, text: &str) -> String {
        const MAX_LENGTH: usize = 500;
        let mut text = self.redact(text.trim());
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

fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let endings =
        ["key", "token", "secret", "password", "cookie", "signature", "sig", "credential", "credentials"];
    name.contains("auth") || endings.iter().any(|ending| name.ends_with(ending))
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
    fn of_declared_settings_only_the_keys_are_masked() {
        let mut secrets = Secrets::default();
        let settings = [
            ("server", "vllm serve m --api-key sk-12345 --port 8000"),
            ("routing_key", "session"),
            ("max_token", "8192"),
        ];
        settings.iter().for_each(|(name, value)| secrets.add_declared(name, value));
        assert_eq!(
            settings.map(|(_, value)| secrets.redact(value)),
            ["vllm serve m --api-key [redacted] --port 8000", "session", "8192"]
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
