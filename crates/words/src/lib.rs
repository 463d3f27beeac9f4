//! Everything that a report says, in English and Chinese. Internal to `goodput`: no API here is stable.
//!
//! An entry becomes a function. The compiler refuses one that lacks a language, or whose languages do not
//! both use every argument. Error messages are in English, and stay beside the code that raises them.

/// A [`Text`] from its two format strings and their arguments.
macro_rules! text {
    ($en:literal $zh:literal $($arg:ident)*) => {
        $crate::Text {
            en: format!($en $(, $arg = $arg.say($crate::Language::English))*),
            zh: $crate::chinese::spaced(&format!(
                $zh $(, $arg = format_args!("{0}{1}{0}", $crate::chinese::SEAM, $arg.say($crate::Language::Chinese)))*
            )),
        }
    };
}

/// Makes a function of each entry of the form `name(arguments) "English" "中文";`.
macro_rules! catalogue {
    ($($name:ident($($arg:ident),*) $en:literal $zh:literal;)*) => {
        $(pub fn $name($($arg: impl $crate::Phrase),*) -> $crate::Text {
            text!($en $zh $($arg)*)
        })*

        #[test]
        fn no_message_lacks_its_chinese() {
            $crate::tests::assert_translated(&[$([stringify!($name), $en, $zh]),*]);
        }
    };
}

#[macro_use]
mod findings;

pub mod agents;
pub mod answer;
pub mod bad_days;
pub mod batches;
pub mod book;
pub mod checklist;
mod chinese;
pub mod claims;
mod codes;
pub mod comparison;
pub mod corruption;
pub mod forecast;
pub mod fragment;
pub mod inspect;
pub mod label;
pub mod live;
pub mod manifests;
pub mod mishap;
mod numbers;
pub mod page;
pub mod percentile;
pub mod phrase;
pub mod production;
pub mod ranking;
mod recorded;
pub mod run;
pub mod saved;
pub mod scaling;
pub mod server;
pub mod sessions;
pub mod settings;
pub mod slices;
pub mod study;
pub mod typed;
pub mod unit;
pub mod verification;
pub mod watch;

use std::fmt;

use serde::Serialize;

pub use codes::{Code, finding, trap};
pub use findings::{Effect, Finding, Severity};
pub use numbers::{decimal, percent, signed_percent, whole};
pub use recorded::recorded;
pub use unit::Unit;

/// A language that reports are written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    English,
    Chinese,
}

/// One message in every language. JSON holds the English, so that a report verifies in any language.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Text {
    en: String,
    #[serde(skip)]
    zh: String,
}

impl Text {
    /// A name or a number, the same in every language.
    pub fn plain(text: impl Phrase) -> Self {
        Self { en: text.say(Language::English), zh: text.say(Language::Chinese) }
    }

    pub fn get(&self, language: Language) -> &str {
        match language {
            Language::English => &self.en,
            Language::Chinese => &self.zh,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.en.is_empty()
    }

    /// `None` if it is empty, as a list of nothing is.
    pub fn non_empty(self) -> Option<Self> {
        if self.is_empty() { None } else { Some(self) }
    }

    fn join<P: Phrase>(parts: impl IntoIterator<Item = P>, en: &str, zh: &str) -> Self {
        let parts = parts.into_iter().map(Self::plain).filter(|part| !part.is_empty());
        let (english, chinese): (Vec<_>, Vec<_>) = parts.map(|part| (part.en, part.zh)).unzip();
        let zh = chinese::spaced(&chinese.join(&format!("{0}{zh}{0}", chinese::SEAM)));
        Self { en: english.join(en), zh }
    }
}

/// Joins items with commas. In this and the next three, empty items are left out.
pub fn list<P: Phrase>(items: impl IntoIterator<Item = P>) -> Text {
    Text::join(items, ", ", "、")
}

/// Joins items with "and".
pub fn all_of<P: Phrase>(items: impl IntoIterator<Item = P>) -> Text {
    Text::join(items, " and ", " 且 ")
}

/// Joins items with semicolons.
pub fn clauses<P: Phrase>(items: impl IntoIterator<Item = P>) -> Text {
    Text::join(items, "; ", "；")
}

/// Joins whole sentences.
pub fn sentences<P: Phrase>(items: impl IntoIterator<Item = P>) -> Text {
    Text::join(items, " ", "")
}

/// A value that can be written into a message, in any language.
pub trait Phrase {
    fn say(&self, language: Language) -> String;
}

impl Phrase for Text {
    fn say(&self, language: Language) -> String {
        self.get(language).to_owned()
    }
}

/// Nothing is said of what is absent.
impl<P: Phrase> Phrase for Option<P> {
    fn say(&self, language: Language) -> String {
        self.as_ref().map(|phrase| phrase.say(language)).unwrap_or_default()
    }
}

impl<P: Phrase + ?Sized> Phrase for &P {
    fn say(&self, language: Language) -> String {
        (**self).say(language)
    }
}

macro_rules! same_in_every_language {
    ($($type:ty => $show:expr,)*) => {
        $(impl Phrase for $type {
            fn say(&self, _: Language) -> String {
                let show: fn(&$type) -> String = $show;
                show(self)
            }
        })*
    };
}

same_in_every_language! {
    str => str::to_owned,
    String => String::clone,
    Code => Code::to_string,
    u32 => |&number| whole(number.into()),
    u64 => |&number| whole(number),
    usize => |&number| whole(number as u64),
    f64 => |&number| decimal(number),
}

/// Makes a function that gives a count with its noun, as in "1 row" and "1,200 rows".
macro_rules! counted {
    ($($name:ident $one:literal $many:literal $zh:literal;)*) => {
        $(pub fn $name(count: u64) -> Text {
            let number = whole(count);
            let noun = if count == 1 { $one } else { $many };
            Text { en: format!("{number} {noun}"), zh: format!("{number} {}", $zh) }
        })*
    };
}

counted! {
    completed_requests "completed request" "completed requests" "个已完成的请求";
    attempts "attempt" "attempts" "次尝试";
    requests "request" "requests" "个请求";
    answers "answer" "answers" "个回答";
    responses "response" "responses" "个响应";
    sessions "session" "sessions" "个会话";
    rows "row" "rows" "行";
    records "record" "records" "条记录";
    lines "line" "lines" "行";
    replicas "replica" "replicas" "个副本";
    times "time" "times" "次";
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.en)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry is a name, its English and its Chinese. One that has no words of its own, as "{name} ≤ {time}", may be
    /// the same in both.
    pub(crate) fn assert_translated(entries: &[[&str; 3]]) {
        for [name, en, zh] in entries {
            let mut own_text = zh.split(['{', '}']).step_by(2);
            let has_no_words = own_text.all(|text| {
                text.split([' ', '/']).all(|it| it.len() < 3 || it == "token" || it == it.to_uppercase())
            });
            assert!(
                !en.is_empty() && !zh.is_empty() && (has_no_words || zh != en && !zh.is_ascii()),
                "{name}"
            );
        }
    }

    #[test]
    fn no_finding_lacks_its_chinese() {
        assert_translated(&[finding::ENTRIES, trap::ENTRIES].concat());
    }

    #[test]
    fn a_message_inside_another_follows_its_language() {
        let message = finding::empty_output(requests(1200)).message;
        assert!(message.get(Language::English).starts_with("1,200 requests completed"));
        assert!(message.get(Language::Chinese).starts_with("有 1,200 个请求"));
    }
}
