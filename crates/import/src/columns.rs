//! The account of a dataset's or trace's columns. Each is used, known by its name to be harmless, or named to the user.

use std::collections::BTreeSet;

use ledger::Caveat;

/// Last words of columns that only identify, file or rate a row. With a sentence in it, such a column is something else.
const LABELS: &str = "id uid uuid guid qid idx ind index no number key row unnamed name source src origin url \
    link split subset dataset task category categories subject topic domain subdomain subfield field cluster group \
    class classes type kind tag tags label lang language locale level difficulty grade score rating rank votes \
    version revision date year created updated at author user owner tenant customer team project app service region \
    country state ip hash sha md model models provider endpoint method stream streaming synthetic deleted redacted \
    toxic flagged turn round identifier ratio format status result impossible \
    编号 序号 来源 类别 分类 类型 语言 难度 标签 学科 领域 日期 作者 版本 模型 用户";
/// Words of columns that hold remarks on a row, of any length.
const REMARKS: &str = "license licence copyright citation attribution canary metadata meta explanation rationale cot \
    solution annotator annotators annotation annotations validator writer moderation detoxify emojis labels loss \
    备注 解析 许可证";
/// Words of columns that hold a remark if they are short, and may be the text to work on if they are long.
const NOTES: &str = "note notes comment comments remark remarks info header title 说明 标题";
/// Words that tell of dependencies, shared prefixes, adapters or lengths. No column with one is a label or a remark.
const LOAD: &str = "parent prefix cache cached block blocks lora adapter token tokens tok max";
/// Last words of what a request is made of, which matters even inside a remark such as `metadata`.
const CONTENT: &str = "prompt system context passage document documents history messages image images audio video \
    tools choices options len length limit delay temperature";
/// The most words in a label or a note.
const MOST_WORDS: usize = 30;
/// The most names that a warning lists, and the most that are kept.
const LISTED: usize = 12;
const KEPT: usize = 10_000;

/// A column's name in lower-case words, split at signs, digits and the humps of camel case.
pub(crate) struct Name(Vec<String>);

impl Name {
    pub fn new(name: &str) -> Self {
        let mut words = vec![String::new()];
        let mut is_after_lower = false;
        for c in name.chars().take(200) {
            if !c.is_alphabetic() || is_after_lower && c.is_uppercase() {
                words.push(String::new());
            }
            if let (true, Some(word)) = (c.is_alphabetic(), words.last_mut()) {
                word.extend(c.to_lowercase());
            }
            is_after_lower = c.is_lowercase();
        }
        words.retain(|word| !word.is_empty());
        Self(words)
    }

    /// Whether it has one of these words, which are separated by spaces.
    pub fn has(&self, words: &str) -> bool {
        self.0.iter().any(|word| is_among(word, words))
    }

    pub fn ends_in(&self, words: &str) -> bool {
        self.0.last().is_some_and(|word| is_among(word, words))
    }

    pub fn has_only(&self, words: &str) -> bool {
        !self.0.is_empty() && self.0.iter().all(|word| is_among(word, words))
    }

    /// Whether it names a part of a request, or a length.
    pub fn is_of_request(&self) -> bool {
        self.has(LOAD) || self.ends_in(CONTENT)
    }

    /// Whether a column of this name, with this value, says nothing of what is sent or when.
    pub fn is_harmless(&self, value: &str) -> bool {
        let is_sentence = words_in(value) > 2
            && (self.ends_in("task") || value.trim_end().ends_with(['.', '?', '!', '。', '？', '！']));
        // `batch_number` is an amount, where `row_number` is a label.
        let is_amount = self.has("num n of min batch") && self.ends_in("number no");
        let is_label =
            self.ends_in(LABELS) && !is_amount && !is_sentence || self.has("review") && self.ends_in("count");
        !self.is_of_request() && (self.has(REMARKS) || (is_label || self.has(NOTES)) && !is_long(value))
    }
}

/// Whether a text is too long for a label or a note.
pub(crate) fn is_long(text: &str) -> bool {
    words_in(text) > MOST_WORDS
}

/// It stops counting soon after [`MOST_WORDS`]. Two Chinese characters count as a word.
fn words_in(text: &str) -> usize {
    text.split_whitespace().take(40).count() + text.chars().take(400).filter(|&c| c >= '\u{2e80}').count() / 2
}

pub(crate) fn is_among(word: &str, words: &str) -> bool {
    words.contains(word) && words.split_ascii_whitespace().any(|other| other == word)
}

/// The columns of one file that were not used and may matter.
#[derive(Default)]
pub(crate) struct Unread(BTreeSet<String>);

impl Unread {
    pub fn add(&mut self, column: &str) {
        if self.0.len() < KEPT && !self.0.contains(column) {
            self.0.insert(column.into());
        }
    }

    /// Keeps what a second reading of the file left unread too, as when it is both the trace and the dataset.
    pub fn narrow_to(&mut self, other: &Self) {
        self.0.retain(|column| other.0.contains(column));
    }

    /// It lists first the columns that are likeliest to matter.
    pub fn caveat(&self, file: String) -> Option<Caveat> {
        let mut columns: Vec<_> = self.0.iter().collect();
        columns.sort_by_cached_key(|column| !Name::new(column).is_of_request());
        let printable = |column: &&String| column.chars().filter(|c| !c.is_control()).take(60).collect();
        let columns: Vec<_> = columns.iter().take(LISTED).map(printable).collect();
        (!columns.is_empty()).then_some(Caveat::UnreadColumns { file, columns, count: self.0.len() as u64 })
    }
}
