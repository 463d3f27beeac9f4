//! A job's options as the user wrote them, before they are read into a spec.
//!
//! Flags, a TOML file, Python keywords and the parameters in a JSON report all arrive here, under the flags' names.
//! A spec takes each value out once and parses it. A name that no spec takes is an error.

pub(crate) mod rules;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;
use words::typed;

use self::rules::Rule;
use crate::error::{Error, Result};

/// The names of a choice's values. A value's later names are aliases.
pub type Choices<T> = &'static [(&'static str, T)];

/// Option names and their texts, as a JSON report stores them.
pub(crate) type Texts = BTreeMap<String, Vec<String>>;

/// The validated input of one job.
pub trait Spec: Sized {
    /// Takes this job's options out of `options`.
    fn read(options: &mut Options) -> Result<Self>;
}

/// Named values, given directly or in a config file.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Value>")]
pub struct Options {
    direct: BTreeMap<String, Vec<Item>>,
    from_file: BTreeMap<String, Vec<Item>>,
    file: Option<PathBuf>,
    /// What has been taken so far, for reports and scripts that must repeat it.
    taken: Vec<Taken>,
}

#[derive(Clone)]
enum Item {
    /// From a command line, where a path need not be UTF-8.
    Text(OsString),
    Data(Value),
}

#[derive(Clone)]
struct Taken {
    name: String,
    /// A switch has none.
    text: Option<OsString>,
    is_from_file: bool,
}

impl<K: AsRef<str>> FromIterator<(K, Value)> for Options {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(pairs: I) -> Self {
        let mut options = Self::default();
        pairs.into_iter().for_each(|(name, value)| options.add(name.as_ref(), value));
        options
    }
}

impl From<BTreeMap<String, Value>> for Options {
    fn from(values: BTreeMap<String, Value>) -> Self {
        Self::from_iter(values)
    }
}

impl Options {
    /// An option's name as its flag spells it: `Input_tokens` is `input-tokens`.
    pub fn name(key: &str) -> String {
        key.to_ascii_lowercase().replace('_', "-")
    }

    /// Adds a value, or each value of an array. A null adds nothing.
    pub fn add(&mut self, name: &str, value: Value) {
        let values = match value {
            Value::Null => return,
            Value::Array(values) => values,
            value => vec![value],
        };
        self.direct.entry(Self::name(name)).or_default().extend(values.into_iter().map(Item::Data));
    }

    /// Adds a value as it was typed.
    pub fn add_text(&mut self, name: &str, text: impl Into<OsString>) {
        self.direct.entry(Self::name(name)).or_default().push(Item::Text(text.into()));
    }

    /// Puts a value in place of whatever was given for that option.
    pub(crate) fn replace(&mut self, name: &str, text: &str) {
        self.split_off(&[name]);
        self.add_text(name, text);
    }

    /// Puts a config file's options beneath these. Those that cannot go with a direct option are dropped, and returned.
    pub fn add_file(&mut self, path: &Path, options: Self) -> Vec<String> {
        (self.file, self.from_file) = (Some(path.into()), options.direct);
        let displaced = rules::displaced(
            |name| self.direct.contains_key(name),
            |name| self.from_file.contains_key(name),
            self.has_agent_trace(),
        );
        displaced.into_iter().filter_map(|name| Some(self.from_file.remove_entry(name)?.0)).collect()
    }

    /// Whether `trace` names sessions of agents, whose load is usually a number of agents.
    pub(crate) fn has_agent_trace(&self) -> bool {
        self.clone().path("trace").is_ok_and(|path| path.is_some_and(|path| import::is_agent_trace(&path)))
    }

    /// Reads the options into a spec, and refuses any that it does not have.
    pub fn into_spec<S: Spec>(mut self) -> Result<S> {
        self.read_all(S::read)
    }

    /// As [`Self::into_spec`], with any function that reads a spec.
    pub(crate) fn read_all<S>(&mut self, read: impl FnOnce(&mut Self) -> Result<S>) -> Result<S> {
        self.check(rules::OTHERS)?;
        let spec = read(self)?;
        match self.names().next() {
            Some(name) => refuse!("there is no option `{name}`. The options are the flags that --help lists"),
            None => Ok(spec),
        }
    }

    /// The options that have not been taken.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.direct.keys().chain(self.from_file.keys()).map(String::as_str)
    }

    /// Whether the option is given and has not been taken.
    pub fn has(&self, name: &str) -> bool {
        self.names().any(|given| given == name)
    }

    /// The config file, if one was read.
    pub(crate) fn file(&self) -> Option<PathBuf> {
        self.file.clone()
    }

    /// Refuses options that exclude each other, or that lack one they need.
    pub(crate) fn check(&self, rules: &[Rule]) -> Result<()> {
        let Some((names, message)) = rules.iter().find_map(|rule| rule.broken(|name| self.has(name))) else {
            return Ok(());
        };
        match self.file.as_ref().zip(names.iter().find(|&&name| self.from_file.contains_key(name))) {
            Some((file, name)) => refuse!("{message} ({} sets `{name}`)", file.display()),
            None => refuse!("{message}"),
        }
    }

    /// Moves the named options into a set of their own.
    pub(crate) fn split_off(&mut self, names: &[&str]) -> Self {
        let part =
            |all: &mut BTreeMap<_, _>| names.iter().filter_map(|&name| all.remove_entry(name)).collect();
        let (direct, from_file) = (part(&mut self.direct), part(&mut self.from_file));
        Self { direct, from_file, file: self.file(), taken: Vec::new() }
    }

    /// Gives an option that was set under an alias its usual name.
    pub(crate) fn rename(&mut self, alias: &str, name: &str) {
        if let Some(items) = self.direct.remove(alias) {
            self.direct.entry(name.into()).or_default().extend(items);
        }
    }

    /// Adds each of `others` that is not here yet.
    pub(crate) fn inherit(&mut self, others: Self) {
        for (name, items) in others.direct.into_iter().chain(others.from_file) {
            self.direct.entry(name).or_insert(items);
        }
    }

    /// Takes an option that has one value. An array or a table is joined by commas, as it would be typed.
    pub fn get<T>(&mut self, name: &str, parse: impl Fn(&str) -> Parsed<T>) -> Result<Option<T>> {
        self.take_one(name).map(|taken| self.parse(&taken, parse)).transpose()
    }

    /// As [`Self::get`], for a type that parses itself.
    pub(crate) fn value<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>> {
        self.get(name, parsed)
    }

    /// Takes text that is checked elsewhere. An error from [`Self::get`] would repeat it, and it may hold a key.
    pub(crate) fn text(&mut self, name: &str) -> Option<String> {
        self.take_one(name).map(|taken| taken.lossy())
    }

    pub(crate) fn path(&mut self, name: &str) -> Result<Option<PathBuf>> {
        if self.direct.contains_key(name) {
            self.from_file.remove(name);
        }
        let (is_given, mut paths) = (self.has(name), self.paths(name)?);
        if is_given && paths.len() != 1 {
            refuse!("`{name}` takes one path, and has {}", paths.len());
        }
        Ok(paths.pop())
    }

    pub fn choice<T: Copy>(&mut self, name: &str, choices: Choices<T>) -> Result<Option<T>> {
        self.get(name, |text| choose(choices, text))
    }

    /// Takes an option that is on or off.
    pub fn switch(&mut self, name: &str) -> Result<bool> {
        let Some(taken) = self.take_one(name) else { return Ok(false) };
        let is_on = self.parse(&taken, |text| text.parse().map_err(|_| "give true or false".into()))?;
        self.taken.pop();
        if is_on {
            self.taken.push(Taken { text: None, ..taken });
        }
        Ok(is_on)
    }

    /// Takes an option that may be repeated. A config file's values come first.
    pub(crate) fn all<T>(&mut self, name: &str, parse: impl Fn(&str) -> Parsed<T>) -> Result<Vec<T>> {
        self.take_all(name, Item::texts).iter().map(|taken| self.parse(taken, &parse)).collect()
    }

    /// As [`Self::all`], where commas also separate the values.
    pub(crate) fn list<T>(&mut self, name: &str, parse: impl Fn(&str) -> Parsed<T>) -> Result<Vec<T>> {
        // A full-width comma may also be part of a name, as of a column.
        let split_wide = |text: &str| -> Vec<OsString> {
            let parts = || text.split(is_comma);
            let is_list = parts().all(|part| parse_typed(part, &parse).is_ok());
            if is_list { parts().map(OsString::from).collect() } else { vec![text.into()] }
        };
        let split = |item: &Item| item.joined().to_string_lossy().split(',').flat_map(split_wide).collect();
        self.take_all(name, split).iter().map(|taken| self.parse(taken, &parse)).collect()
    }

    /// As [`Self::text`], for an option that may be repeated.
    pub(crate) fn texts(&mut self, name: &str) -> Vec<String> {
        self.take_all(name, Item::texts).iter().map(Taken::lossy).collect()
    }

    pub(crate) fn paths(&mut self, name: &str) -> Result<Vec<PathBuf>> {
        let path = |taken: Taken| taken.text.filter(|text| !text.is_empty()).map(PathBuf::from);
        let paths: Option<_> = self.take_all(name, Item::texts).into_iter().map(path).collect();
        paths.ok_or_else(|| invalid!("`{name}` is empty. Give it a path, or leave it out"))
    }

    /// As [`Self::paths`], where there must be at least one.
    pub(crate) fn some_paths(&mut self, name: &str) -> Result<Vec<PathBuf>> {
        required("at least one path", Some(self.paths(name)?).filter(|paths| !paths.is_empty()))
    }

    /// Parses a list of values, and leaves only the first of them to be taken.
    pub(crate) fn keep_first<T>(
        &mut self,
        name: &str,
        parse: impl Fn(&str) -> Parsed<Vec<T>>,
    ) -> Result<Vec<T>> {
        let values = self.clone().get(name, parse)?.unwrap_or_default();
        if values.len() > 1 {
            let list = self.text(name).unwrap_or_default();
            self.add_text(name, list.split(is_comma).next().unwrap_or_default());
        }
        Ok(values)
    }

    /// Takes an option whose values are tables. On a command line, a table is written as JSON. Other text stays a string.
    pub(crate) fn tables(&mut self, name: &str) -> Vec<Value> {
        let items = self.from_file.get(name).into_iter().chain(self.direct.get(name)).flatten();
        let values = items.map(|item| match item {
            Item::Data(table @ Value::Object(_)) => table.clone(),
            _ => {
                let text = item.joined().to_string_lossy().into_owned();
                serde_json::from_str(&text).ok().filter(Value::is_object).unwrap_or(text.into())
            }
        });
        let values = values.collect();
        self.take_all(name, |item| match item {
            Item::Data(table @ Value::Object(_)) => vec![table.to_string().into()],
            _ => item.texts(),
        });
        values
    }

    /// Runs `read`, and also returns the text of each option that it took.
    pub(crate) fn record<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Texts)> {
        let earlier = self.taken.len();
        let (value, mut texts) = (read(self)?, Texts::new());
        for taken in &self.taken[earlier..] {
            texts.entry(taken.name.clone()).or_default().push(taken.lossy());
        }
        Ok((value, texts))
    }

    /// The config file's options that have been taken, or else the direct ones, as flags for others to run.
    pub(crate) fn as_flags(&self, from_file: bool) -> Vec<String> {
        let mut taken: Vec<_> = self.taken.iter().filter(|it| it.is_from_file == from_file).collect();
        taken.sort_by_key(|it| &it.name);
        let flag = |it: &Taken| match &it.text {
            Some(text) => format!("--{}={}", it.name, text.display()),
            None => format!("--{}", it.name),
        };
        taken.into_iter().map(flag).collect()
    }

    /// Each option that has been taken, with its text. A switch has none.
    pub(crate) fn taken(&self) -> impl Iterator<Item = (&str, Option<String>)> {
        self.taken.iter().map(|it| (it.name.as_str(), it.text.as_ref().map(|_| it.lossy())))
    }

    fn take_one(&mut self, name: &str) -> Option<Taken> {
        let (direct, from_file) = (self.direct.remove(name), self.from_file.remove(name));
        let is_from_file = direct.is_none();
        let texts: Vec<_> = direct.or(from_file)?.iter().map(Item::joined).collect();
        self.taken.push(Taken { name: name.into(), text: Some(texts.join(",".as_ref())), is_from_file });
        self.taken.last().cloned()
    }

    fn take_all(&mut self, name: &str, texts: impl Fn(&Item) -> Vec<OsString>) -> Vec<Taken> {
        let earlier = self.taken.len();
        for (items, is_from_file) in [(self.from_file.remove(name), true), (self.direct.remove(name), false)]
        {
            let texts = items.iter().flatten().flat_map(&texts);
            self.taken.extend(texts.map(|text| Taken { name: name.into(), text: Some(text), is_from_file }));
        }
        self.taken[earlier..].to_vec()
    }

    fn parse<T>(&self, taken: &Taken, parse: impl Fn(&str) -> Parsed<T>) -> Result<T> {
        let (name, text) = (&taken.name, taken.lossy());
        parse_typed(&text, parse).map_err(|problem| match &self.file {
            Some(file) if taken.is_from_file => Error::in_file(file, format!("{name}: {problem}")),
            _ => invalid!("invalid value '{text}' for --{name}: {problem}"),
        })
    }
}

impl Item {
    /// A table gives one `key=value` for each of its keys.
    fn texts(&self) -> Vec<OsString> {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match self {
            Self::Text(text) => vec![text.clone()],
            Self::Data(Value::Object(pairs)) => {
                pairs.iter().map(|(key, value)| format!("{key}={}", plain(value)).into()).collect()
            }
            Self::Data(value) => vec![plain(value).into()],
        }
    }

    fn joined(&self) -> OsString {
        self.texts().join(",".as_ref())
    }
}

impl Taken {
    fn lossy(&self) -> String {
        self.text.as_deref().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// A parsed value, or what to give instead.
pub(crate) type Parsed<T> = std::result::Result<T, String>;

/// Parses text as it stands, or else with its full-width signs and Chinese units made plain. Text that is valid as it
/// stands, such as a name, is never changed.
fn parse_typed<T>(text: &str, parse: impl Fn(&str) -> Parsed<T>) -> Parsed<T> {
    parse(text).or_else(|problem| if text.is_ascii() { Err(problem) } else { parse(&typed::plain(text)) })
}

fn is_comma(c: char) -> bool {
    typed::narrow(c) == ','
}

pub(crate) fn parsed<T: FromStr<Err: Display>>(text: &str) -> Parsed<T> {
    text.parse().map_err(|problem: T::Err| problem.to_string())
}

pub(crate) fn choose<T: Copy>(choices: Choices<T>, text: &str) -> Parsed<T> {
    let found = choices.iter().find(|(name, _)| *name == text).map(|&(_, value)| value);
    found.ok_or_else(|| {
        format!("use one of {}", choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "))
    })
}

/// The value of an option that the job cannot do without.
pub(crate) fn required<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| invalid!("{name} is required. Add it; --help has examples"))
}
